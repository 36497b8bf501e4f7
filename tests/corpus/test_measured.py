"""The results in a case's folder, and what is computed from them."""

import json
from dataclasses import replace

import pytest
from support import in_process, result, tfrepro, write_case

from tfrepro.corpus import Case, measured
from tfrepro.errors import UsageError
from tfrepro.results import read_results, write_results

TEST = '@pytest.mark.affects("<2.1", symptom="KeyError")\ndef test_a(repro): repro.check(2)\n'


@pytest.fixture
def case(tmp_path):
    folder = write_case(tmp_path / "mine1", "def check(n): assert n", TEST)
    shown = result("mine1", "2.0.0", "reproduced", symptom="KeyError: 1", expected="reproduced")
    measured.record([shown, result("mine1", "2.1.0", expected="clean")], tmp_path)
    return folder


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@pytest.mark.parametrize(
    ("file", "old", "new", "is_stale"),
    [
        ("repro.py", "assert n", "assert not n", True),
        ("test_mine1.py", "check(2)", "check(3)", True),
        ("test_mine1.py", "def test_a", "@pytest.mark.env(A='1')\ndef test_a", True),
        ("repro.py", "A case.", "A better title.", False),
        ("repro.py", ": assert n", ":  # why\r\n    assert (n)", False),
        ("test_mine1.py", "<2.1", "<2.2", False),
    ],
)
def test_stale_results_are_noticed_and_left_out(case, capsys, file, old, new, is_stale):
    edit(case / file, old, new)
    assert len(measured.measured_results(Case(case))) == (0 if is_stale else 2)
    assert ("mine1 has changed since" in capsys.readouterr().err) is is_stale


def test_results_of_an_earlier_version_are_not_recorded(case):
    with pytest.raises(UsageError, match="as it is now"):
        measured.record([result("mine1", fingerprint="other")], case.parent)


def test_a_corpus_s_shared_file_moves_into_its_cases(tmp_path):
    case = write_case(tmp_path / "mine1", "", TEST)
    write_results(
        tmp_path / "results.jsonl.gz", [result("mine1", "2.0.0"), result("mine1", "2.1.0")]
    )
    assert tfrepro("results", "--record", "--corpus", tmp_path).returncode == 0
    (tmp_path / "results.jsonl.gz").unlink()
    stored = read_results(case / "measured.jsonl")
    assert [(r.release, r.fingerprint) for r in stored] == [
        (r, Case(case).fingerprint) for r in ("2.0.0", "2.1.0")
    ]


@pytest.mark.parametrize(("old", "new"), [("<2.1", "<2.2"), ("KeyError", "ValueError")])
def test_propose_holds_results_against_the_marks_as_they_are_now(case, old, new):
    def proposed():
        found = json.loads(in_process("propose", "--corpus", case.parent, "--json"))
        return [each["marks"] for each in found["proposals"]]

    assert proposed() == []
    edit(case / "test_mine1.py", old, new)
    assert proposed() == [['@pytest.mark.affects("<2.1", symptom="KeyError")']]


def test_a_renamed_test_goes_once_its_case_has_run_again(case):
    old = result("mine1", verdict="reproduced", test="test_old", time="2026-01-01")
    elsewhere = replace(old, setup=replace(old.setup, release="2.4.0"))
    write_results(
        path := case.parent / "r.jsonl", [old, elsewhere, result("mine1", time="2026-01-02")]
    )
    assert {(r.test, r.release) for r in measured.load([path], case.parent)} == {
        ("test_a", "2.0.0"),
        ("test_old", "2.4.0"),
    }


def test_every_python_gives_a_case_the_same_fingerprint(tmp_path):
    code = (
        'def check(n, *, k=b"a"):\n    for a, b in [(1, 2.0)]: print(f"{a!r:>{n}} {b:.2f}", n[1:])'
    )
    assert Case(write_case(tmp_path / "mine1", code, TEST)).fingerprint == "2af7b2a10e81"


@pytest.mark.parametrize(
    ("file", "old", "new", "runs_again"),
    [
        ("repro.py", "A case.", "A better title.", False),
        ("test_mine1.py", "example.org/1", "example.org/2", False),
        ("test_mine1.py", "KeyError", "IndexError", True),
        ("repro.py", "assert n", "assert not n", True),
    ],
)
def test_resuming_survives_an_edit_that_changes_no_result(case, file, old, new, runs_again):
    before = Case(case).contents
    edit(case / file, old, new)
    assert (Case(case).contents != before) is runs_again


def listed(tmp_path, history, flag, arguments):
    """`history` is like "2.0.0:x 2.1.0:.", with x for reproduced and ? for untestable."""
    folder = write_case(tmp_path / "mine1", "", TEST)
    edit(folder / "test_mine1.py", '/1")', f'/1", {arguments})')
    verdicts = {"x": "reproduced", ".": "clean", "?": "untestable"}
    cells = (each.split(":") for each in history.split())
    measured.record([result("mine1", release, verdicts[sign]) for release, sign in cells], tmp_path)
    return json.loads(in_process("list", flag, "--json", "--corpus", tmp_path))["cases"]


@pytest.mark.parametrize(
    ("history", "came_back"),
    [
        ("2.0.0:x 2.1.0:. 2.2.0:x 2.3.0:.", True),
        ("2.0.0:x 2.0.1:. 2.0.2:x", True),
        ("2.0.0:. 2.1.0:x 2.2.0:.", False),
        ("2.0.0:x 2.1.0:? 2.2.0:x", False),
        ("2.2.0:x 2.2.3:. 2.3.0:x 2.3.1:.", False),  # a backport
    ],
)
def test_bugs_that_came_back(tmp_path, history, came_back):
    assert bool(listed(tmp_path, history, "--came-back", "")) is came_back


@pytest.mark.parametrize(
    ("history", "arguments", "is_listed"),
    [
        ("2.0.0:. 2.1.0:x", "upstream='closed'", True),
        ("2.0.0:x 2.1.0:.", "upstream='closed'", False),
        ("2.1.0:x", "upstream='open'", False),
        ("2.1.0:x", "upstream='closed', pitfall=True", False),
        ("2.1.0:x", "upstream='closed', change=True", False),
    ],
)
def test_closed_reports_that_still_reproduce(tmp_path, history, arguments, is_listed):
    assert bool(listed(tmp_path, history, "--closed", arguments)) is is_listed


def test_an_intended_change_says_so_wherever_its_title_stands(case):
    edit(case / "test_mine1.py", '/1")', '/1", change=True)')
    for command in (["list"], ["diff", "2.0.0", "2.1.0"], ["search", "case"], ["show", "mine1"]):
        shown = in_process(*command, "--corpus", case.parent)
        assert "an intended change" in " ".join(shown.split()), command
