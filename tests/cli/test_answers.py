import json
from dataclasses import dataclass
from pathlib import Path

from packaging.version import Version

from tfrepro.cli.answers import show_answer


@dataclass
class Written:
    file: Path
    release: Version


def test_json_is_one_document_and_the_text_is_not_made(capsys):
    text = iter(["never shown"])
    show_answer({"found": [Written(Path("a/b.py"), Version("2.1"))]}, text, as_json=True)
    assert json.loads(capsys.readouterr().out) == {"found": [{"file": "a/b.py", "release": "2.1"}]}
    assert list(text) == ["never shown"]


def test_a_secret_that_spans_lines_is_hidden(capsys, monkeypatch):
    lines = ["first-half-of-it-31415", "second-half-of-it-27182"]
    monkeypatch.setenv("SERVICE_TOKEN", "\n".join(lines))
    show_answer(None, ["It printed:", *lines], as_json=False)
    shown = capsys.readouterr().out
    assert shown.startswith("It printed:\n")
    assert "half-of-it" not in shown
