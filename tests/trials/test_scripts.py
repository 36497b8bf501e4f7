"""A script gets the right verdict, and behaves as under plain `python script.py`."""

import subprocess

import pytest
from support import AVAILABLE, OLD, needs, write

from tfrepro.errors import UsageError
from tfrepro.source.script import Source
from tfrepro.trials import Options
from tfrepro.trials.lab import Lab
from tfrepro.trials.scripts import run_script


@pytest.mark.parametrize("fresh", [False, True])
@pytest.mark.parametrize(
    ("body", "verdict", "name", "line"),
    [
        ("print(1)", "clean", None, None),
        ("raise SystemExit(0)", "clean", None, None),
        ("import os; os._exit(0)", "clean", None, None),
        ("x = 1\nassert (x ==\n  2), 'no'", "reproduced", "AssertionError", 3),
        ("raise SystemExit(3)", "reproduced", "SystemExit", 2),
        ("import os; os._exit(3)", "reproduced", "Exit", None),
        ("import ctypes\nctypes.string_at(0)", "reproduced", "SIGSEGV", 3),
        ("import os\nos.abort()", "reproduced", "SIGABRT", 3),
        ("import time\ntime.sleep(60)", "reproduced", "Timeout", 3),
    ],
)
def test_endings(run, body, verdict, name, line, fresh):
    outcome = run(body, fresh=fresh, timeout=1 if name == "Timeout" else None)
    symptom = outcome.symptom
    assert (outcome.verdict, symptom and symptom.name, symptom and symptom.line) == (
        verdict,
        name,
        line,
    )


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("tf.no_such_op(1)", "lacks `no_such_op`"),
        ("tf.reduce_sum(\n[1],\nno_such_argument=1)", "lacks the argument `no_such_argument`"),
        ("import no_such_module", "module is missing"),
        ("open('no_such_file.csv')", "input file is missing"),
        ("def (:", "cannot parse"),
        ("xrange(3)", "script itself"),
        ("import unittest\nraise unittest.SkipTest('not here')", "not here"),
    ],
)
@pytest.mark.parametrize("lab", ["old", "newest"])
def test_what_tensorflow_is_not_to_blame_for(run, request, lab, body, reason):
    outcome = run(body, lab=request.getfixturevalue(lab))
    assert outcome.verdict == "untestable"
    assert reason in outcome.reason


@needs("1.0.1")
def test_syntax_too_new_for_the_python(run):
    assert run("print(x := 1)").verdict == "untestable"


@pytest.mark.parametrize("body", ["gradient = None\ngradient.numpy()", "import json\njson.load(1)"])
def test_an_attribute_error_that_is_no_missing_api_counts(run, body):
    outcome = run(body)
    assert outcome.verdict == "reproduced", outcome.reason


def test_expect_decides_between_reproduced_and_untestable(run):
    assert run("tf.nothing", expect="AttributeError.*nothing").verdict == "reproduced"
    assert run("assert False", expect="SIGSEGV").verdict == "untestable"
    assert run("pass", expect="SIGSEGV").verdict == "clean"


def test_autograph_finds_the_source_and_its_errors_are_located(run, newest):
    body = """
        @tf.function
        def f(x):
            if x > 0:
                x = x * 2
            return LAST
        print(int(f(tf.constant(2))))
        """
    assert run(body.replace("LAST", "x"), lab=newest).stdout == "4\n"
    missing = run(body.replace("LAST", "tf.no_such_op(x)"), lab=newest)
    assert (missing.verdict, missing.symptom.line) == ("untestable", 6)


def test_a_fork_prints_what_plain_python_prints(old, tmp_path):
    write(tmp_path / "beside.py", "WORD = 'imported'")
    script = write(
        tmp_path / "script.py",
        """
        import tensorflow, atexit, ctypes, os, pickle, signal, sys, threading, time, beside
        class Thing:
            def __del__(self):
                print("deleted")
        print(__name__, os.path.basename(__file__), len(sys.argv))
        print(beside.WORD, repr(sys.stdin.read()))
        print(pickle.loads(pickle.dumps(Thing)), signal.getsignal(signal.SIGCHLD))
        thing = Thing()
        atexit.register(print, "at exit")
        threading.Thread(target=lambda: (time.sleep(0.2), print("late"))).start()
        """,
    )
    plain = subprocess.run(
        [old.environment.python, "-u", script], capture_output=True, text=True, input=""
    )
    assert plain.stdout.endswith("late\nat exit\ndeleted\n")
    assert run_script(old, Source(script)).stdout == plain.stdout


def test_children_draw_their_own_random_numbers(run):
    body = "import numpy, random\nprint(numpy.random.rand(), random.random())"
    first, second = (run(body).stdout.split() for _ in range(2))
    assert not set(first) & set(second)


def test_the_recorded_hash_seed_is_the_real_one(run, old):
    outcome = run("print(hash('a'))")
    with Lab(old.subject, Options(variables={"PYTHONHASHSEED": outcome.hash_seed})) as again:
        assert run("print(hash('a'))", lab=again, fresh=True).stdout == outcome.stdout
    assert run("print(hash('a'))", fresh=True).stdout != outcome.stdout


def test_what_comes_before_the_import_really_does(run):
    body = "import sys\nprint('tensorflow' in sys.modules)\nimport tensorflow"
    assert run(body, prefix="").stdout == "False\n"


@needs("1.0.1")  # oneDNN is for x86-64
def test_a_variable_set_before_the_import_is_in_time(run, newest):
    prefix = "import os\nos.environ['TF_ENABLE_ONEDNN_OPTS'] = '{}'\nimport tensorflow\n"
    body = "from tensorflow.python.framework import test_util\nprint(test_util.IsMklEnabled())"
    # The time-out is shorter than the import, which must not count.
    outputs = [run(body, lab=newest, prefix=prefix.format(on), timeout=2.5).stdout for on in "01"]
    assert outputs == ["False\n", "True\n"]


@pytest.mark.parametrize(
    ("text", "forks"),
    [
        ('"""Doc."""\nimport os, numpy as np\nfrom tensorflow import nn', True),
        ("import os\nos.environ['A'] = '1'\nimport tensorflow", True),
        ("import os\nos.environ['A'] = '2'\nimport tensorflow", False),
        ("import keras\nimport tensorflow", True),
        ("import os\nos.environ['KERAS_BACKEND'] = 'jax'\nimport keras", False),
        ("import scipy\nimport tensorflow", False),
        ("import numpy\nnumpy.random.seed(1)\nimport tensorflow", False),
        ("def main():\n    import tensorflow", False),
    ],
)
def test_which_scripts_can_fork(tmp_path, text, forks):
    assert Source(tmp_path / "a.py", text.encode()).can_fork({"A": "1"}) is forks


@pytest.mark.parametrize(
    "encode",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("# plain", "# coding: latin-1").encode("latin-1"),
    ],
)
def test_files_as_editors_save_them(old, tmp_path, encode):
    path = tmp_path / "dossier à moi" / "répro 1.py"
    path.parent.mkdir()
    path.write_bytes(encode("# plain\nimport tensorflow, os\nprint('grün')\nos.abort()\n"))
    outcome = run_script(old, Source(path))
    assert (outcome.stdout, outcome.symptom.line, outcome.symptom.statement) == (
        "grün\n",
        4,
        "os.abort()",
    )


def test_utf_16_is_refused_by_name(tmp_path):
    with pytest.raises(UsageError, match="UTF-16"):
        Source(tmp_path / "a.py", "pass".encode("utf-16"))


def test_each_trial_has_its_own_folder_with_the_data(run, tmp_path):
    data = write(tmp_path / "input.txt", "given")
    body = (
        "import os\nprint(sorted(os.listdir()), open('input.txt').read())\nopen('input.txt', 'w')"
    )
    with Lab(AVAILABLE[OLD], Options(data=(data,))) as lab:
        outputs = {run(body, lab=lab).stdout for _ in range(2)}
    assert outputs == {"['input.txt', 'script.py'] given\n"}
    assert data.read_text() == "given"


def test_tokens_do_not_reach_a_script(run, monkeypatch):
    for name in ("GITHUB_TOKEN", "TF_TOKEN_app", "OMP_NUM_THREADS"):
        monkeypatch.setenv(name, "1")
    with Lab(AVAILABLE[OLD], Options(variables={"GIVEN": "1"})) as lab:
        seen = run("import os\nprint(*os.environ)", lab=lab).stdout.split()
    assert {"OMP_NUM_THREADS", "GIVEN"} <= set(seen)
    assert not [name for name in seen if "TOKEN" in name]
