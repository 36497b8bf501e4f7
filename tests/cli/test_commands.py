import json
import os
import re
import shutil
import subprocess
import sys

import pytest
from support import (
    CALLS_TENSORFLOW,
    OLD,
    ROOT,
    in_process,
    local_server,
    needs,
    real,
    results_of,
    tfrepro,
    write,
    write_case,
)
from uv import find_uv_bin

from tfrepro.cli import tfrepro as command_line
from tfrepro.errors import UsageError
from tfrepro.releases.connection import Connection
from tfrepro.releases.settings import configured_index
from tfrepro.results import read_results

CHECK = "def check(right):\n    assert right"
KNOWN = "@pytest.mark.affects('>=0.12')\ndef test_known(repro): repro.check(False)\n"
CONTROL = "@pytest.mark.control\ndef test_control(repro): repro.check(True)\n"
UNTESTABLE = "@pytest.mark.needs(tf='>=99')\ndef test_future(repro): pass\n"


@pytest.mark.parametrize(
    ("tests", "run", "matrix"),
    [
        (KNOWN + CONTROL, 1, 0),
        (KNOWN.replace("False", "True"), 0, 1),
        (UNTESTABLE + CONTROL, 125, 125),
        (KNOWN + "def test_broken(): 1 / 0", 128, 128),
        ("import no_such_module", 128, 128),
    ],
)
@real
def test_exit_codes(tmp_path, tests, run, matrix):
    case = write_case(tmp_path / "mine1", CHECK, tests)
    codes = [tfrepro(command, case, "--tf", OLD).returncode for command in ("run", "matrix")]
    assert codes == [run, matrix]


@real
def test_json_is_one_document_whatever_scripts_print(tmp_path):
    text = CALLS_TENSORFLOW + "print('noise')\nassert False, '[bold]\\x1b]0;title\\x07'"
    scripts = [write(tmp_path / "bad.py", text), write(tmp_path / "good.py", "import tensorflow")]
    bad, good = results_of(tfrepro("matrix", *scripts, "--tf", OLD, "--json", "--jobs", 2))

    assert {"target", "test", "control", "release", "device", "verdict", "symptom"} <= bad.keys()
    assert [(each["verdict"], each["release"]) for each in (bad, good)] == [
        ("reproduced", OLD),
        ("clean", OLD),
    ]
    shown = tfrepro("run", scripts[0], "--tf", OLD).stdout
    assert "[bold]" in shown
    assert "\x1b" not in shown


@real
def test_ways_to_name_a_test(tmp_path):
    tests = "@pytest.mark.parametrize('n', [1, 2])\ndef test_n(n): assert n\n" + CONTROL
    case = write_case(tmp_path / "mine1_words", CHECK, tests)

    def chosen(target):
        finished = tfrepro("run", target, "--tf", OLD, "--json", "--corpus", tmp_path)
        return [(each["target"], each["test"]) for each in results_of(finished)]

    assert len(chosen("mine1")) == 3
    assert chosen(f"{case}::test_n") == [("mine1", "test_n[1]"), ("mine1", "test_n[2]")]
    assert chosen(f"{case}/test_mine1_words.py::test_n[{OLD}-2]") == [("mine1", "test_n[2]")]


@real
def test_your_own_interpreter(tmp_path):
    python = tfrepro("env", "path", OLD).stdout.strip()
    case = write_case(tmp_path / "mine1", CHECK, KNOWN)
    (found,) = results_of(tfrepro("run", case, "--python", python, "--json"))
    assert (found["release"], found["verdict"], found["surprise"]) == (OLD, "reproduced", None)

    script = write(tmp_path / "a.py", "print(1)\nimport tensorflow")
    without = tfrepro("run", script, "--python", sys.executable)
    assert (without.returncode, "cannot import TensorFlow" in without.stdout) == (128, True)


@real
def test_resume_runs_only_what_is_missing(tmp_path):
    case = write_case(tmp_path / "mine1", CHECK, KNOWN + CONTROL)
    stored = tmp_path / "results.jsonl"
    arguments = [
        case,
        write(tmp_path / "a.py", "import tensorflow"),
        "--tf",
        OLD,
        "--results",
        stored,
    ]
    tfrepro("run", *arguments)
    first = read_results(stored)
    stored.write_bytes(stored.read_bytes()[:-20])  # as if killed while it wrote the last one

    resumed = tfrepro("run", *arguments, "--resume", "--json")
    assert (resumed.returncode, len(results_of(resumed))) == (1, 3)
    assert read_results(stored)[:2] == first[:2]
    assert [each.name for each in read_results(stored)] == [each.name for each in first]


@real
def test_shards_split_the_work_without_overlap(tmp_path):
    for number in range(4):
        write_case(tmp_path / f"mine{number}", CHECK, "def test_it(): assert True")
    parts = [
        tfrepro("matrix", tmp_path, "--tf", OLD, "--shard", f"{k}/3", "--json") for k in (1, 2, 3)
    ]
    targets = [[each["target"] for each in results_of(part)] for part in parts]
    assert sorted(sum(targets, [])) == [f"mine{number}" for number in range(4)]  # noqa: RUF017
    assert max(map(len, targets)) < 4


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "tf775"], "did you mean tf7755?"),
        (["show", "sbnet"], "did you mean sbnet7?"),
        (["run", "missing.py"], "missing.py does not exist"),
        (["run", "tf7755", "--tf", "2.15.9"], "nearest release is 2.15.1"),
        (["run", "tf7755", "--env", "A"], "NAME=VALUE"),
        (["run", "tf7755", "--data", "missing.csv"], "missing.csv does not exist"),
        (["run", "tf7755", "--python", "missing"], "not a program"),
        (["run", "tf7755", "--timeout", "0"], "more than 0"),
        (["run", "tf7755", "--memory", "lots"], "not a size"),
        (["run", "tf7755", "--resume"], "--results"),
        (["run", "tf7755", "--shard", "3/2"], "K/N"),
        (["run", "tf7755", "--expect", "("], "no regular expression"),
        (["run", "tf7755", "--cuda", "11.2"], "--device gpu"),
        (["run", "tf7755::test_nothing", "--tf", OLD], "has no test"),
        (["run", "tf7755", "-k", "nothing", "--tf", OLD], "No test matches -k"),
        (["matrix", "tf7755", "--on", "memory", "--tf", OLD], "two or more"),
        (["matrix", "tf7755", "--on", "time", "-k", "a", "--slow"], "takes no -k or --slow"),
        (["env", "path", "2.4.0,2.5.0"], "give one"),
        (["doctor", "--tf", "1.0.0", "--sm", "pascal"], "like 61"),
        (["new", "../escape"], "cannot name a case"),
    ],
)
def test_bad_input_gets_one_sentence(tmp_path, monkeypatch, capsys, arguments, message):
    monkeypatch.chdir(tmp_path)
    with local_server(lambda path: (404, "text/plain", b"")) as index:
        monkeypatch.setenv("UV_DEFAULT_INDEX", index)
        with pytest.raises(UsageError, match=re.escape(message)) as refusal:
            command_line.main(arguments, standalone_mode=False)
    assert "\n" not in str(refusal.value)
    assert capsys.readouterr() == ("", "")


def test_a_malformed_keyword_is_wrong_usage():
    finished = tfrepro("run", "tf7755", "-k", "and and", "--tf", OLD)
    assert (finished.returncode, finished.stdout) == (2, "")
    assert finished.stderr.endswith("is no expression: write it like 'a and not b'.\n")


def test_list_and_show():
    (case,) = json.loads(in_process("list", "tfprof", "impossible", "--json"))["cases"]
    assert (case["id"], case["url"]) == (
        "tf8569",
        "https://github.com/tensorflow/tensorflow/issues/8569",
    )
    assert case["title"] in in_process("show", "tf8569")


@real
def test_a_new_case_runs_and_overwrites_nothing(tmp_path):
    assert tfrepro("new", "tf1_sum", cwd=tmp_path).returncode == 0
    assert tfrepro("run", "cases/tf1_sum", "--tf", OLD, cwd=tmp_path).returncode == 0
    assert "exists already" in tfrepro("new", "tf1_other", cwd=tmp_path).stderr


@needs("1.15.5")
@pytest.mark.parametrize("source", ["wheel", "git"])
@real
def test_installed_outside_the_checkout(tmp_path, source):
    index = {"UV_DEFAULT_INDEX": address} if (address := configured_index()) else {}
    variables = index | Connection().variables()

    def call(*line, cwd=tmp_path):
        subprocess.run(line, cwd=cwd, env=os.environ | variables, check=True, capture_output=True)

    copy = tmp_path / "copy"
    shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns(".*", "__pycache__", "dist"))
    if source == "wheel":
        call(find_uv_bin(), "build", "--python", sys.executable, cwd=copy)  # by way of the sdist
        package = next(copy.glob("dist/*.whl"))
    else:
        call("git", "init", cwd=copy)
        call("git", "add", ".", cwd=copy)
        call(
            "git",
            "-c",
            "user.name=test",
            "-c",
            "user.email=test@example.org",
            "commit",
            "-m",
            "all",
            cwd=copy,
        )
        package = f"git+{copy.as_uri()}"
    call(find_uv_bin(), "venv", "--python", sys.executable, "venv")
    call(find_uv_bin(), "pip", "install", "--python", "venv", package)
    shutil.rmtree(copy)

    line = [
        "venv/bin/tfrepro",
        "run",
        "sbnet7",
        "--tf",
        "1.15.5",
        "-k",
        "size and reported",
        "--json",
    ]
    finished = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True)
    assert [each["verdict"] for each in results_of(finished)] == ["reproduced"]
