import gzip
import json
from dataclasses import replace

import pytest
from support import ROOT, result

from tfrepro.errors import UsageError
from tfrepro.model import Missing, Symptom
from tfrepro.model.result import for_a_result
from tfrepro.model.symptom import CallFrame, Frame
from tfrepro.results import merge, read_results, write_results
from tfrepro.results.grid import build_grid
from tfrepro.results.privacy import fit_to_share
from tfrepro.results.store import ResultLog

RESULTS = [
    result("tf1", "1.0.1", "reproduced", symptom="AssertionError: é\n", line=3),
    result("tf1", "2.0.0", figures=[{"kind": "time", "text": "2x", "subject": [0.1]}]),
    result("tf2", "2.0.0", "untestable", reason="no", setup={"pins": {"numpy": "1.17.2"}}),
]

# As the first release wrote it. Every later one must still read it.
FORMAT_1 = """\
{"tfrepro":1,"kind":"setup","id":"a","release":"2.1.0","device":"cpu","python":"3.6.15",\
"pins":{"numpy":"1.18.1"},"machine":{"cores":2}}
{"tfrepro":1,"kind":"result","target":"tf1","test":"test_a[2]","setup":"a","verdict":"reproduced",\
"symptom":"SIGSEGV","line":7,"expected":"reproduced","seconds":0.5,"time":"2026-12-25T10:00:00Z"}
"""


@pytest.mark.parametrize("name", ["r.jsonl", "r.jsonl.gz"])
def test_results_come_back_whole(tmp_path, name):
    write_results(tmp_path / name, RESULTS)
    assert read_results(tmp_path / name) == RESULTS


def failed_in_a_library():
    symptom = Symptom(
        "exception",
        "KeyError",
        "'hunter2' in /home/ann/a.h5",
        traceback="Traceback",
        missing=Missing.FILE,
        calls=(
            CallFrame("a.py", 3, "f", is_users=True),
            CallFrame("keras/b.py", 9, "g", package="keras"),
        ),
    ).at([Frame("a.py", 3, "load('hunter2')")])
    failure = for_a_result(symptom, lambda text: text.replace("hunter2", "***"))
    fields = {"symptom": str(failure), "failure": failure, "missing": Missing.FILE}
    return result(verdict="untestable", **fields)


def test_a_failure_is_stored_with_its_frames_and_without_secrets(tmp_path):
    write_results(tmp_path / "r.jsonl", [failed_in_a_library()])
    (stored,) = read_results(tmp_path / "r.jsonl")
    assert "hunter2" not in (tmp_path / "r.jsonl").read_text()
    assert stored.missing is stored.failure.missing is Missing.FILE
    assert stored.failure.stack == (Frame("a.py", 3, "load('***')"),)
    assert [call.package for call in stored.failure.calls] == ["", "keras"]
    assert stored.to_json()["failure"]["calls"][1]["function"] == "g"


def test_a_shared_failure_has_no_frames_and_no_paths():
    (shared,) = fit_to_share([failed_in_a_library()])
    assert shared.failure == Symptom("exception", "KeyError", "'***' in .../a.h5")
    assert shared.symptom == str(shared.failure)


def test_a_kind_from_a_later_version_costs_only_its_data(tmp_path):
    added = '"failure":{"kind":"new","name":"SIGSEGV"},"missing":"new","line"'
    (tmp_path / "r.jsonl").write_text(FORMAT_1.replace('"line"', added))
    (stored,) = read_results(tmp_path / "r.jsonl")
    assert (stored.failure, stored.line) == (Symptom("signal", "SIGSEGV"), 7)


@pytest.mark.parametrize(
    "pattern", ["tests/released/results.jsonl", "cases/tf61885*/measured.jsonl"]
)
def test_results_without_data_gain_it_and_lose_nothing(tmp_path, pattern):
    (path,) = ROOT.glob(pattern)
    stored = read_results(path)
    failed = [old for old in stored if old.symptom]
    assert failed
    assert all(old.symptom.startswith(old.failure.name) for old in failed)
    assert all(old.symptom.endswith(old.failure.message) for old in failed)
    write_results(tmp_path / "r.jsonl", stored)

    def records(file):
        lines = map(json.loads, file.read_text().splitlines())
        return [line | {"setup": "", "missing": ""} for line in lines if line["kind"] == "result"]

    assert records(tmp_path / "r.jsonl") == records(path)


@pytest.mark.parametrize(
    ("reason", "missing"),
    [
        ("needs --device gpu", Missing.MARKED_GPU),
        ("needs 4 cores", Missing.MARKED_NEED),
        ("it needs a GPU", Missing.NOTHING),
    ],
)
def test_an_older_result_says_whether_its_marks_kept_it_from_running(reason, missing):
    assert result(verdict="untestable", reason=reason).missing is missing


def test_format_1_opens(tmp_path):
    (tmp_path / "r.jsonl").write_text(FORMAT_1)
    (found,) = read_results(tmp_path / "r.jsonl")
    assert (found.name, found.verdict, found.symptom) == ("tf1::test_a[2]", "reproduced", "SIGSEGV")
    assert (found.release, found.setup.pins, found.line) == ("2.1.0", {"numpy": "1.18.1"}, 7)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"tfrepro":1,"kind":"result","tar', "cut short"),
        ('{"level": "info"}', "not written by tfrepro"),
        ('{"tfrepro":2,"kind":"result"}', "needs a newer tfrepro"),
        ('{"tfrepro":1,"kind":"result","target":5,"setup":"a","verdict":"clean"}', "damaged"),
    ],
)
def test_a_bad_line_is_named_and_the_good_ones_are_kept(tmp_path, capsys, line, message):
    (tmp_path / "r.jsonl").write_text(FORMAT_1 + line)
    assert len(read_results(tmp_path / "r.jsonl")) == 1
    said = capsys.readouterr().err
    assert "line 3 is" in said
    assert message in said


def test_a_truncated_archive_keeps_its_start(tmp_path, capsys):
    many = [result(f"tf{number}", symptom=str(hash(str(number)))) for number in range(3000)]
    write_results(path := tmp_path / "r.jsonl.gz", many)
    path.write_bytes(path.read_bytes()[:-2000])
    kept = read_results(path)
    assert kept == many[: len(kept)]
    assert 1000 < len(kept) < 3000
    assert "cut short" in capsys.readouterr().err


@pytest.mark.parametrize(
    "content", [b"a,b\n1,2\n", b"\x89PNG\x00\xff", gzip.compress(b"text", mtime=0)]
)
def test_a_foreign_file_is_refused_and_left_alone(tmp_path, content):
    (path := tmp_path / "r.jsonl").write_bytes(content)
    with pytest.raises(UsageError, match="holds no results"):
        read_results(path)
    with pytest.raises(UsageError):
        ResultLog(path)
    assert path.read_bytes() == content


def test_a_log_carries_on_after_a_half_written_line(tmp_path):
    (path := tmp_path / "r.jsonl").write_text(FORMAT_1 + '{"tfrepro":1,"ki')
    ResultLog(path).add(RESULTS[0])
    assert read_results(path)[1:] == RESULTS[:1]


def test_merging_keeps_each_machine_and_the_latest_verdict():
    here, there = ({"machine": {"cores": cores}} for cores in (2, 64))
    first = result(setup=here, time="2026-01-01")
    second = result(verdict="reproduced", setup=here, time="2026-01-02")
    failed = result(verdict="error", setup=here, time="2026-01-03")
    other = result(setup=there, time="2026-01-01")
    merged = merge([failed, second, other, first])
    assert len(merged) == 2
    assert second in merged
    assert other in merged


def test_compact_results_hold_no_paths():
    told = result(symptom="OSError: /home/ann/x/a.h5 on /job:localhost/device:CPU:0")
    short = replace(told, detail='File "/home/ann/r.py"', location="/home/ann").compact()
    assert "ann" not in json.dumps(short.to_json())
    assert short.symptom == "OSError: .../a.h5 on /job:localhost/device:CPU:0"


@pytest.mark.parametrize(
    ("older", "newer", "cell"),
    [
        ("clean", "error", "clean"),
        ("error", "reproduced", "reproduced"),
        ("reproduced", "clean", "clean"),
        ("reproduced", "untestable", "reproduced"),
    ],
)
@pytest.mark.parametrize("broken_test", ["test_a", None])
def test_a_cell_of_several_machines_has_the_newest_verdict(older, newer, cell, broken_test):
    results = [
        result(
            verdict=each,
            test=broken_test if each == "error" else "test_a",
            setup={"machine": {"cores": day}},
            time=f"2026-01-0{day}",
        )
        for day, each in enumerate([older, newer], 1)
    ]
    assert [each.verdict for each in build_grid(merge(results))["tf1"]] == [cell]


def test_results_of_an_earlier_version_of_a_case_give_way():
    old = result(verdict="reproduced", test="test_old", fingerprint="a", time="2026-01-01")
    new = result(test="test_new", fingerprint="b", time="2026-01-02")
    failed = result(verdict="error", fingerprint="c", time="2026-01-03")
    assert merge([new, old]) == [new]
    assert new in merge([failed, new, old])
