import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from packaging.version import Version
from support import as_text, in_process, needs, result

from tfrepro.corpus import statuses
from tfrepro.corpus.marks import in_ranges
from tfrepro.corpus.proposals import propose, ranges_of
from tfrepro.render import table, terminal

VERSIONS = [Version(f"2.{minor}.{patch}") for minor in range(6) for patch in range(3)]


def row(target, verdicts, symptom="AssertionError: no"):
    return [
        result(target, release, verdict, symptom=symptom if verdict == "reproduced" else None)
        for release, verdict in verdicts.items()
    ]


@given(st.dictionaries(st.sampled_from(VERSIONS), st.booleans(), min_size=1))
def test_proposed_ranges_hold_exactly_the_releases_that_show_the_bug(shows):
    ranges = tuple(ranges_of(shows))
    assert {version: in_ranges(version, ranges) for version in shows} == shows


def test_a_change_of_symptom_gets_a_mark_of_its_own():
    results = row("tf1", {"2.0.0": "clean", "2.1.0": "reproduced"}, "SIGSEGV")
    results += row("tf1", {"2.2.0": "reproduced", "2.2.1": "clean", "2.3.0": "clean"})
    (proposal,) = propose(results, {})
    assert proposal.marks == [
        '@pytest.mark.affects(">=2.1,<2.2", symptom="SIGSEGV")',
        '@pytest.mark.affects(">=2.2,<2.2.1", symptom="AssertionError")',
    ]


@pytest.mark.parametrize(
    ("release", "verdict", "known"),
    [
        ("2.13.0", "reproduced", "measured"),
        ("2.13.1", "reproduced", "inferred from 2.13.0"),
        ("2.14.0", "inconclusive", "inferred from 2.13.0 and 2.15.0"),
        ("2.16.1", "clean", "inferred from 2.15.0"),
    ],
)
def test_measured_is_told_from_inferred(release, verdict, known):
    results = row("tf1", {"2.13.0": "reproduced", "2.15.0": "clean"})
    status = statuses.statuses(release, statuses.verdicts_by_case(results))["tf1"]
    assert (status.verdict, str(status)) == (verdict, known)


def test_diff():
    pairs = ["reproduced clean", "clean reproduced", "untestable reproduced", "clean clean"]
    results = [
        each
        for number, pair in enumerate(pairs)
        for each in row(f"tf{number}", dict(zip(["2.13.0", "2.15.0"], pair.split(), strict=True)))
    ]
    found = statuses.diff("2.13.0", "2.15.0", statuses.verdicts_by_case(results))
    changes = {change.case: change.change for change in found}
    assert changes == {"tf0": "fixed", "tf1": "introduced", "tf2": "appears"}


@needs("2.15.1", "2.22.0")
def test_the_shipped_results_answer_without_a_download(empty_cache):
    listed = json.loads(in_process("list", "--affects", "2.15.1", "--json"))["cases"]
    assert {"sbnet7", "tf61885"} <= {case["id"] for case in listed}
    assert "tf8569" not in {case["id"] for case in listed}
    assert {case["measured"] for case in listed} == {True, False}
    shown = in_process("diff", "2.15.1", "2.22.0")
    assert all(word in shown for word in ("Fixed: ", "Broken: ", "measured", "inferred"))
    assert [path.name for path in empty_cache.iterdir()] == ["lookup"]  # the search index


def test_the_terminal_matrix_is_folded_and_fits_80_columns():
    verdicts = {str(v): "reproduced" if 1 <= v.minor <= 3 else "clean" for v in VERSIONS}
    assert "2.1.0..2.3.2" in as_text(terminal.range_table(row("tf1", verdicts)), 80)
    lines = in_process("results").splitlines()
    assert len(lines) > 100
    assert max(map(len, lines)) <= 80


def test_what_a_script_printed_stays_text():
    printed = "E: <img src=x> | `a` ``b`` @someone [x](y) [bold]\x1b]0;title\x07\n# heading"
    results = row("a|b.py", {"2.0.0": "reproduced"}, printed)
    html = MarkdownIt("commonmark").enable("table").render(table.render(table.rows_of(results, {})))
    assert html.count("<td>") == 5
    assert "<code>E: &lt;img src=x&gt; | `a` ``b`` @someone [x](y)" in html
    shown = as_text(terminal.verdict_table(results), 200)
    assert "[bold]" in shown
    assert "\x1b" not in shown


def test_a_failure_beside_a_clean_script_is_shown_in_the_folded_matrix_too():
    beside = result("a.py", test=None, figures=[{"kind": "note", "text": "a thread failed"}])
    assert "on 2.0.0, a thread failed" in as_text(terminal.range_table([beside]), 80)
