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
