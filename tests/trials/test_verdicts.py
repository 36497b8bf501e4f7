"""Ordinary scripts, tests and notebooks, which were not written for tfrepro."""

import json
import os
import textwrap

import pytest
from support import AVAILABLE, OLD, need_a_sandbox, real, write

from tfrepro import Options
from tfrepro.source.script import Source
from tfrepro.trials.lab import Lab
from tfrepro.trials.scripts import run_script

TESTS = """
    import unittest
    class T(tf.test.TestCase):
        def test_a(self):
            {}
        def test_b(self):
            {}
    {}
"""


@pytest.mark.parametrize("lab", ["old", "newest"])
@pytest.mark.parametrize(
    ("first", "second", "runner", "verdict", "name", "line"),
    [
        (
            "pass",
            "self.assertAllClose([1.0], [2.0])",
            "tf.test.main()",
            "reproduced",
            "AssertionError",
            7,
        ),
        ("tf.nothing", "{}[1]", "unittest.main()", "reproduced", "KeyError", 7),
        ("self.fail()", "pass", "unittest.main(exit=False)", "reproduced", "AssertionError", 5),
        (
            "with self.subTest(): 1 / 0",
            "pass",
            "tf.test.main()",
            "reproduced",
            "ZeroDivisionError",
            5,
        ),
        ("import os; os.abort()", "pass", "tf.test.main()", "reproduced", "SIGABRT", 5),
        ("tf.nothing", "pass", "tf.test.main()", "untestable", "AttributeError", 5),
        ("self.skipTest('no')", "self.skipTest('no')", "tf.test.main()", "untestable", None, None),
        (
            "pass",
            "pass",
            "unittest.TextTestRunner().run(unittest.TestSuite())",
            "untestable",
            None,
            None,
        ),
        ("self.skipTest('no')", "pass", "unittest.main()", "clean", None, None),
    ],
)
@real
def test_a_runner_s_verdict_is_its_tests(
    run, request, lab, first, second, runner, verdict, name, line
):
    outcome = run(TESTS.format(first, second, runner), lab=request.getfixturevalue(lab))
    seen = outcome.symptom
    assert (outcome.verdict, seen and seen.name, seen and seen.line) == (verdict, name, line)


@pytest.mark.parametrize(
    ("body", "verdict", "name", "line"),
    [
        (
            "def test_a(tmpdir):\n    assert tmpdir\ndef test_b():\n    assert 0",
            "reproduced",
            "AssertionError",
            6,
        ),
        (
            "@pytest.mark.parametrize('n', [1, 0])\ndef test_a(n):\n    1 / n",
            "reproduced",
            "ZeroDivisionError",
            5,
        ),
        (
            "def test_a():\n    with pytest.raises(KeyError):\n        pass",
            "reproduced",
            "Failed",
            None,
        ),
        (
            "class T(tf.test.TestCase):\n    def test_a(self): self.fail()",
            "reproduced",
            "AssertionError",
            4,
        ),
        ("def test_a(): assert 0\npytest.main([__file__])", "reproduced", "AssertionError", 3),
        ("import absent\ndef test_a(): pass", "untestable", "ModuleNotFoundError", 3),
        ("def test_a(absent): pass", "untestable", "FixtureLookupError", None),
        ("def test_a(): pytest.skip('no')", "untestable", None, None),
        ("def test_a(): print('said')", "clean", None, None),
    ],
)
def test_a_file_for_pytest_runs_under_pytest(run, body, verdict, name, line):
    outcome = run(
        "import pytest\n"
        + body.replace("\npytest.main", "\nif __name__ == '__main__': pytest.main")
    )
    seen = outcome.symptom
    assert (outcome.verdict, seen and seen.name) == (verdict, name), outcome.stderr
    assert line in (None, seen and seen.line)
    assert outcome.stdout == "said\n" * (verdict == "clean")


def test_a_notebook_runs_as_its_cells(old, tmp_path):
    sources = [
        "%matplotlib inline\n!touch ran\nimport tensorflow as tf; tf.ones(1)",
        "%%writefile helper.py\nSIZE = 3",
        "%%time\nimport helper\n%env MODE=fast\ndisplay(helper.SIZE, os.environ['MODE'])",
        "if True:\n    %time assert not os.path.exists('ran') and helper.SIZE == 4",
    ]
    cells = [{"cell_type": "code", "source": source} for source in sources]
    path = write(tmp_path / "a.ipynb", json.dumps({"cells": cells}))
    outcome = run_script(old, Source(path))
    assert (outcome.verdict, outcome.stdout) == ("reproduced", "3 fast\n")
    assert outcome.notes == ("in code cell 4", "not run: !touch ran")


@pytest.mark.parametrize(
    ("body", "note"),
    [
        (
            "import threading\nthreading.Thread(target=lambda: 1 / 0).start()",
            "a thread failed at script.py:3: Zero",
        ),
        (
            "import multiprocessing as m, os\nm.Process(target=os.abort).start()",
            "a child process failed: SIGABRT",
        ),
        (
            "import multiprocessing as m\nm.Process(target=lambda: {}[1]).start()",
            "script.py:3: KeyError",
        ),
        ("import subprocess\nsubprocess.call(['sh', '-c', 'kill -SEGV $$'])", "SIGSEGV"),
        ("import os\nos.system('kill -ABRT $$')", "SIGABRT"),
        (
            "import concurrent.futures as c\npool = c.ThreadPoolExecutor(1)\n"
            "pool.submit(lambda: {}[1]).exception()\npool.submit(lambda: 1 / 0)",
            "a task failed at script.py:5: Zero",
        ),
        (
            "import asyncio as a\nasync def f(): 1 / 0\na.ensure_future(f())\n"
            "a.get_event_loop().run_until_complete(a.sleep(0.01))",
            "a task failed at script.py:3: Zero",
        ),
    ],
)
def test_a_failure_beside_the_script_counts_and_is_named(run, body, note):
    outcome = run(body)
    assert (outcome.verdict, len(outcome.notes)) == ("reproduced", 1)
    assert note in outcome.notes[0]


@pytest.mark.parametrize(
    ("then", "verdict"),
    [
        ("pass", "clean"),
        ("files = [open('f%d' % n, 'w') for n in range(30)]", "clean"),
        ("os.abort()", "untestable"),
        ("1 / 0", "untestable"),
    ],
)
def test_a_script_that_closes_its_descriptors_gets_no_verdict_against_tensorflow(
    run, then, verdict
):
    assert run(f"import os\nos.closerange(3, 1024)\n{then}").verdict == verdict


@pytest.mark.parametrize("fresh", [False, True])
def test_memory_below_the_import_s_own_is_untestable(run, fresh):
    with Lab(AVAILABLE[OLD], Options(memory=30 * 10**6)) as lab:
        outcome = run("import time\ntime.sleep(0.2)", lab=lab, fresh=fresh)
    assert (outcome.verdict, "raise --memory" in outcome.reason) == ("untestable", True)


def test_the_sandbox_shows_the_script_s_folder_and_names_the_network(run, tmp_path):
    need_a_sandbox()
    write(tmp_path / "data/a.csv", "1")
    write(tmp_path / ".env", "private")
    body = "import glob, os, urllib.request as u\nprint(glob.glob('*/*'), os.path.exists('.env'))\n"
    with Lab(AVAILABLE[OLD], Options(sandbox=True)) as lab:
        outcome = run(
            body + "u.urlopen('http://127.0.0.1:9')", lab=lab
        )  # the sandbox's own loopback
    assert (outcome.stdout, outcome.symptom.missing) == ("['data/a.csv'] False\n", "network")


def test_a_script_reads_its_folder_and_leaves_it_as_it_was(old, tmp_path):
    for name in ("job/data/a.csv", "job/log.txt", "job/unread.txt", "common/b.txt"):
        write(tmp_path / name, "1")
    body = """
        import tensorflow as tf, os
        print(tf.gfile.Glob("data/*.csv"), open("../common/b.txt").read(), open("log.txt").read())
        for name in ("new.txt", "data/new.csv", "log.txt", "../common/b.txt"):
            open(name, "a").write("2")
        """
    script = write(tmp_path / "job/a.py", textwrap.dedent(body))
    before = {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}
    first, second = (run_script(old, Source(script)) for _ in range(2))
    assert first.stdout == second.stdout == "['data/a.csv'] 1 1\n"
    assert {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")} == before
    assert {"../common", "data", "log.txt"} <= set(first.inputs)


def test_a_crowded_folder_still_gives_the_script_its_own_data(run, tmp_path):
    for number in range(1200):
        write(tmp_path / ("images" if number % 2 else "clutter") / f"{number}.txt", "")
    outcome = run("import os\nprint(len(os.listdir('images')))\nopen('images/cache', 'w')")
    assert (outcome.stdout, len(os.listdir(tmp_path / "images"))) == ("600\n", 600)


def test_the_place_of_a_failure_is_the_innermost_statement_of_any_of_the_user_s_files(
    run, tmp_path
):
    write(tmp_path / "lib/ops.py", "import json\ndef f():\n    json.loads(\n'{')")
    seen = run("from lib import ops\nops.f()").symptom
    assert [(each.file, each.line) for each in seen.stack] == [("script.py", 3), ("lib/ops.py", 3)]
    assert (seen.file, seen.line, seen.raiser) == ("lib/ops.py", 3, "json/decoder.py:raw_decode")


def test_a_script_that_catches_a_failure_and_exits_has_that_failure(run):
    body = "try:\n    {}[1]\nexcept Exception:\n    raise SystemExit('it failed')"
    outcome = run(body)
    assert (outcome.symptom.name, outcome.symptom.line) == ("KeyError", 3)
    assert outcome.stderr.endswith("it failed\n")
    assert run(body, expect="SystemExit: it failed").verdict == "reproduced"


def test_a_lone_surrogate_in_an_exit_s_message_is_spelled_out(run):
    assert run(r"raise SystemExit('a \udcff')").stderr.endswith("a \\udcff\n")
