"""Tables on narrow and wide terminals, and in pipes."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import as_text, result

from tfrepro.output import streams
from tfrepro.render import terminal
from tfrepro.render.layout import Styled, Table

TEST = "tests/test_training.py::TestCheckpoints::test_a_restored_model_predicts[mixed float16-3]"
texts = st.lists(st.text("abc-_/[]", min_size=1, max_size=40), max_size=8).map(" ".join)


@given(st.lists(st.tuples(texts, texts, texts), max_size=4), st.integers(1, 200))
def test_no_word_is_broken_or_lost(rows, width):
    table = Table()
    for row in rows:
        table.add_row(*row)
    shown = as_text(table, width)
    assert sorted(shown.split()) == sorted(" ".join(map(" ".join, rows)).split())
    assert " \n" not in shown


@pytest.mark.parametrize("width", [30, 50, 80, 200])
def test_prose_is_wrapped_to_fit_and_columns_line_up(width):
    table = Table("id", "title")
    table.add_row(Styled("tf1", whole=True), "word " * 30)
    table.add_row(Styled("keras12345", whole=True), "word")
    lines = as_text(table, width).splitlines()
    assert max(map(len, lines)) <= width
    assert {line.index("word") for line in lines[2:]} == {len("keras12345  ")}


@pytest.mark.parametrize("width", [20, 80, 200])
@pytest.mark.parametrize("is_a_terminal", [False, True])
def test_a_test_s_id_stays_whole(monkeypatch, capsys, width, is_a_terminal):
    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.setenv("COLUMNS", str(width))
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("FORCE_COLOR", raising=False)
    monkeypatch.setattr("sys.stdout.isatty", lambda: is_a_terminal)
    results = [result("a_project_with_a_long_name", verdict="reproduced", test=TEST)]
    streams.draw(terminal.verdict_table(results))
    streams.draw(terminal.range_table(results))
    shown = capsys.readouterr().out
    assert ("\x1b[" in shown) is is_a_terminal
    shown = re.sub(r"\x1b\[\d+(;\d+)*m", "", shown)
    assert f"  reproduced  {TEST}\n" in shown
    assert "a_project_with_a_long_name  reproduced" in shown
