"""Reruns repeat, resuming reuses only what still holds, and no result or secret goes astray."""

import shlex
import signal
import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import OLD, command, eventually, real, result, results_of, tfrepro, write, write_case

import tfrepro as api
from tfrepro.cli import tfrepro as command_line
from tfrepro.model import Options, RunSpec
from tfrepro.model.secrets import is_secret
from tfrepro.results import read_results, write_results

HERE = Path(__file__)


@given(
    st.builds(
        Options,
        extras=st.sampled_from([(), ("scipy>=1", "six")]),
        variables=st.dictionaries(st.sampled_from(["A", "B_2"]), st.text("a ='\"-$", max_size=5)),
        data=st.sampled_from([(), (HERE, HERE.parent)]),
        timeout=st.none() | st.sampled_from([0.25, 30.0, 1234567.0]),
        memory=st.none() | st.integers(1, 10**12),
        fresh=st.booleans(),
        sandbox=st.booleans(),
    ),
    st.none() | st.text("a -'$", max_size=4),
)
def test_flags_give_back_what_they_came_from(options, expect):
    line = shlex.join(["a.py", *RunSpec("2.4.0", options, expect).flags])
    given = command_line.commands["run"].make_context("run", shlex.split(line)).params
    assert Options.parse(lambda flag: given[flag.name.replace("-", "_")]) == options
    assert (given["tf"], given["expect"]) == ("2.4.0", expect)


@real
@pytest.mark.parametrize("kind", ["script", "case"])
def test_a_rerun_command_repeats_the_run_and_stores_no_secret(tmp_path, kind):
    body = (
        "import os\ndef check(): raise KeyError(open('in.txt').read() + os.environ['HF_TOKEN'])\n"
    )
    if kind == "script":
        target = [write(tmp_path / "job/a.py", f"import tensorflow\n{body}check()"), "--expect=Key"]
    else:
        tests = "@pytest.mark.affects('>=99', symptom='Key')\ndef test_a(repro): repro.check()"
        target = [write_case(tmp_path / "mine1", body, tests), "--thorough"]
    flags = [
        "--data",
        write(tmp_path / "in.txt", "is "),
        "--timeout=50",
        "--fresh",
        "--env=HF_TOKEN=abc123xyz",
    ]
    outputs = ["--results=r.jsonl", "-o", "m.html", "-o", "m.md", "--json"]
    finished = tfrepro("matrix", *target, "--tf", OLD, *flags, *outputs, cwd=tmp_path)
    (first,) = results_of(finished)
    written = [(tmp_path / name).read_text() for name in ("r.jsonl", "m.html", "m.md")]
    assert "abc123xyz" not in "".join([finished.stdout, finished.stderr, *written])

    rerun = shlex.split(first["rerun"])[1:]
    assert {"--data", "--timeout", "--fresh", target[1].split("=")[0]} <= set(rerun)
    (second,) = results_of(tfrepro(*rerun, "--json", HF_TOKEN="abc123xyz"))
    assert (first["symptom"], first["rerun"]) == ("KeyError: 'is SECRET'", second["rerun"])
    assert second["symptom"] == first["symptom"]


@pytest.mark.parametrize(
    ("assignment", "secret"),
    [
        *(
            (each, True)
            for each in [
                "HF_TOKEN=abcd",
                "KAGGLE_KEY=abcd",
                "DB_PASS=abcd",
                "URL=a://b:c@d",
                f"X={'a1' * 16}",
            ]
        ),
        *(
            (each, False)
            for each in [
                "TOKENIZERS_PARALLELISM=no",
                "MAX_TOKEN_COUNT=128",
                "XLA_FLAGS=--xla_gpu_autotune_level=0",
                "KERAS_BACKEND=tensorflow",
            ]
        ),
    ],
)
def test_which_variables_are_secrets(assignment, secret):
    assert is_secret(*assignment.split("=", 1)) is secret


@pytest.mark.parametrize("own_interpreter", [False, True])
def test_resume_reuses_a_verdict_only_while_all_that_it_depends_on_stays(
    tmp_path, old, own_interpreter
):
    job = tmp_path / "job"
    script = write(job / "a.py", "import tensorflow, helper\nopen(open('which.txt').read()).read()")
    files = [
        script,
        write(job / "helper.py", ""),
        write(job / "a.csv", ""),
        write(tmp_path / "d", ""),
    ]
    write(job / "which.txt", "a.csv")
    where = {"python": old.environment.python} if own_interpreter else {"tf": OLD}
    where |= {"options": Options(data=(files[-1],)), "results": job / "r.jsonl", "resume": True}

    def runs(**more):
        new = []
        assert len(api.run([script], **where, **more, on_result=new.append)) == 1
        return bool(new)

    assert [runs(), runs()] == [True, False]
    for path in files[: 1 if own_interpreter else None]:
        path.write_text(path.read_text() + "\n1")
        assert runs(), path
    assert [runs(expect="KeyError"), runs()] == [True, False]


@real
def test_resume_runs_a_case_again_once_it_has_changed(tmp_path):
    case = write_case(tmp_path / "mine1", "def check(): pass", "def test_a(repro): repro.check()")
    arguments = {"targets": [case], "tf": OLD, "results": tmp_path / "r.jsonl", "resume": True}
    api.run(**arguments)
    write(case / "repro.py", "import tensorflow\ndef check(): assert 0")
    assert [each.verdict for each in api.run(**arguments)] == ["reproduced"]


@pytest.fixture
def own_python(old, tmp_path, monkeypatch):
    """With a cache of its own, a run that blocks takes no turns with other tests' timed trials."""
    python = old.environment.python
    monkeypatch.setenv("TFREPRO_CACHE", str(tmp_path / ".cache"))
    return python


def test_ctrl_c_keeps_and_shows_what_had_finished(tmp_path, own_python):
    slow = write(tmp_path / "slow.py", "import tensorflow, time\ntime.sleep(300)")
    quick, stored = write(tmp_path / "quick.py", "import tensorflow"), tmp_path / "r.jsonl"
    line = command("run", slow, quick, "--python", own_python, "-j", 2, "--results", stored)
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as running:
        eventually(lambda: stored.exists() and "quick.py" in stored.read_text())
        running.send_signal(signal.SIGINT)
        assert "1 clean" in running.communicate(timeout=60)[0]
    assert (running.returncode, [each.target for each in read_results(stored)]) == (
        130,
        [str(quick)],
    )


def test_ctrl_c_in_a_case_keeps_its_results_and_says_that_some_are_missing(tmp_path, own_python):
    tests = "def test_a(repro): repro.nap(0)\ndef test_b(repro): repro.nap(300)"
    case = write_case(tmp_path / "mine1", "import time\ndef nap(n): time.sleep(n)", tests)
    stored = tmp_path / "r.jsonl"
    line = command("run", case, "--python", own_python, "-j", 2, "--results", stored)
    with subprocess.Popen(line, stderr=subprocess.PIPE, text=True) as running:
        eventually(lambda: stored.exists() and "test_a" in stored.read_text())
        running.send_signal(signal.SIGINT)
        assert "Some tests did not run" in running.communicate(timeout=60)[1]
    assert (running.returncode, [each.test for each in read_results(stored)]) == (130, ["test_a"])


def test_a_result_file_that_is_written_to_keeps_what_it_had(tmp_path):
    write_results(tmp_path / "all.jsonl", [result("tf1")])
    write_results(tmp_path / "new.jsonl", [result("tf2")])
    assert tfrepro("results", "new.jsonl", "-o", "all.jsonl", cwd=tmp_path).returncode == 0
    assert [each.target for each in read_results(tmp_path / "all.jsonl")] == ["tf1", "tf2"]
    for content in ('{"level": "info"}\n', '{"tfrepro":1,"kind":"x"}\n{"tfrepro":2}\n'):
        other = write(tmp_path / "other.jsonl", content)
        assert tfrepro("results", "new.jsonl", "-o", other, cwd=tmp_path).returncode == 2
        assert other.read_text() == content


@pytest.mark.parametrize("encoding", ["ascii", "utf-8"])
def test_any_text_can_be_shown_and_written(tmp_path, encoding):
    text = "KeyError: \udc80 \N{SNOWMAN}"
    write_results(tmp_path / "r.jsonl", [result(text, verdict="reproduced", symptom=text)])
    for flags in ([], ["-o", "m.md", "-o", "m.html"]):
        finished = tfrepro("results", "r.jsonl", *flags, cwd=tmp_path, PYTHONIOENCODING=encoding)
        assert (finished.returncode, finished.stderr) == (0, "")
        assert "\\u2500" not in finished.stdout
    assert "KeyError: \\udc80 \N{SNOWMAN}" in (tmp_path / "m.md").read_text()


def test_a_case_without_a_report_mark_gets_a_hint(tmp_path):
    write(tmp_path / "mine1/repro.py", "")
    write(tmp_path / "mine1/test_a.py", "def test_a(repro): pass")
    (found,) = api.run([tmp_path / "mine1"], OLD)
    assert (found.verdict, "pytest.mark.report(URL)" in found.reason) == ("error", True)
