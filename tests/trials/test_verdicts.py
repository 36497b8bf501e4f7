"""Ordinary scripts, tests and notebooks, which were not written for tfrepro."""

import json
import os
import textwrap

import pytest
from support import AVAILABLE, OLD, needs, real, write

from tfrepro import Options
from tfrepro.errors import ToolError
from tfrepro.source.script import Source
from tfrepro.trials import sandbox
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
        "%matplotlib inline\n!touch ran\nimport tensorflow as tf",
        "%%writefile helper.py\nSIZE = 3",
        "%%time\nimport helper\n%env MODE=fast\ndisplay(helper.SIZE, os.environ['MODE'])",
        "if True:\n    %time assert not os.path.exists('ran') and helper.SIZE == 4",
    ]
    cells = [{"cell_type": "code", "source": source} for source in sources]
    path = write(tmp_path / "a.ipynb", json.dumps({"cells": cells}))
    outcome = run_script(old, Source(path))
    assert (outcome.verdict, outcome.stdout) == ("reproduced", "3 fast\n")
    assert outcome.notes == ("in code cell 4", "not run: !touch ran")


LACKS = {
    "gpus = tf.config.list_physical_devices('GPU')\nprint(gpus[0])": "device",
    "assert len(tf.config.list_logical_devices('GPU')) > 0, 'none'": "device",
    "name = tf.test.gpu_device_name()\nif not name:\n    raise SystemError": "device",
    "tf.config.experimental.get_memory_info('GPU:0')": "device",
    "tf.config.set_soft_device_placement(False)\nwith tf.device('GPU'): tf.ones(2) * 2": "device",
    "import argparse as a\np = a.ArgumentParser()\np.add_argument('n')\np.parse_args()": "argument",
    "from absl import app\n"
    "app.flags.DEFINE_string('a', None, 'a', required=1)\napp.run(id)": "argument",
    "import sys\nsize = int(sys.argv[1])": "argument",
    "import sys\nif len(sys.argv) < 2:\n    sys.exit('usage')": "argument",
    "def f(gpus): gpus[0]\nf(tf.config.list_physical_devices('GPU'))": "device",
    "import optparse\noptparse.OptionParser().error('give a file')": "argument",
    "import os\nroot = os.getenv('DATA')\nos.path.join(root, 'a')": "variable",
    "try:\n    import absent\nexcept ImportError:\n    raise SystemExit('install it')": "package",
    "import subprocess\nsubprocess.check_call('no-such-program', shell=True)": "program",
    "input()": "input",
    "import json, sys\njson.load(sys.stdin)": "input",
    "import os\nos.environ['DATA_ROOT']": "variable",
    "list(tf.data.Dataset.list_files('absent/*.csv'))": "file",
    "tf.compat.v1.placeholder(tf.float32)": "graph mode",
    "getattr(tf, 'Session')": "api",
    "tf.py_function(lambda: __import__('absent'), [], [])": "package",
    "import os, sys\nos.close(1)\nprint(1)": "descriptors",
    "import os, sys\nif not os.path.exists('a.h5'):\n    sys.exit('download it')": "file",
    "from pathlib import Path\ndata = Path('data')\nassert data.is_dir()": "file",
    "import glob\nfiles = sorted(glob.glob('a/*.png'))\ntf.io.read_file(files[0])": "file",
    "try:\n    open('a.txt')\nexcept OSError as error:\n    print(error); exit(1)": "file",
    "import unittest\nunittest.TestCase().assertTrue(tf.test.gpu_device_name())": "device",
    "def main():\n    if not tf.test.gpu_device_name():\n        return 2\n"
    "    return 0 if tf.ones(1) else 1\nexit(main())": "device",
    "def fit(): return tf.ones(1)\nif not tf.test.gpu_device_name(): exit('cannot fit')": "device",
    "import sys\ndef usage(): return __file__\nif not sys.argv[1:]:\n    exit(usage())": "argument",
    "tf.train.load_checkpoint('model-1')": "file",
    "tf.lite.Interpreter(model_path='a.tflite')": "file",
    "import sys\nassert sys.version_info >= (3, 99)": "python",
    "import subprocess\nsubprocess.run(['no-such-program'])": "program",
    "import shutil\nif not shutil.which('no-such-program'):\n    exit(1)": "program",
    "from absl import app\ndef main(_): raise app.UsageError('a path')\napp.run(main)": "argument",
}


@pytest.mark.parametrize(("body", "missing"), LACKS.items())
def test_what_is_missing_is_named_also_in_a_helper(run, newest, tmp_path, body, missing):
    write(tmp_path / "helper.py", f"import tensorflow as tf\n{body}")
    for outcome in (run(body, lab=newest), run("import helper", lab=newest)):
        assert outcome.verdict == "untestable", outcome.symptom
        assert outcome.symptom.missing == missing


@pytest.mark.parametrize(
    "body",
    [
        "gpus = tf.config.list_physical_devices('GPU')\n"
        "with tf.device('/GPU:0' if gpus else '/CPU:0'):\n    y = tf.ones(1)\nassert y == 2",
        "import sys\nn = int(sys.argv[1]) if sys.argv[1:] else 2\nassert tf.ones(n).shape == [3]",
        "import os\nos.environ['A'] = '1'\ntf.ones(2)[5]",
        "import argparse\nargs = argparse.ArgumentParser().parse_args()\nassert not args",
        "try:\n    tf.ones(2)[5]\nexcept Exception as error:\n    raise SystemExit(error)",
        "try:\n    import absent\nexcept ImportError:\n    tf.reshape(tf.ones(3), [2])",
        "import os\ntf.train.Checkpoint().write('a')\nassert os.path.exists('a.meta')",
        "import os\nif os.path.exists('.'):\n    raise SystemExit(1)",
        "def gpu(): return tf.test.gpu_device_name()\nif tf.ones(1):\n    exit('not the gpu')",
        "assert tf.io.gfile.exists('absent')",
        "import os\nassert os.path.exists(tf.sysconfig.get_include() + '/absent.h')",
        "import os\nthreads = len(os.listdir('/proc/self/task'))\nassert threads == 0",
        "import sys\nn = len(sys.argv)\ntotal = tf.add(n, 1)\nassert total == n",
        "import os\nlimit = os.environ.get('LIMIT', 0)\nif tf.ones(1) > limit:\n    exit(1)",
        "import sys\nright = 3 if sys.version_info > (3,) else 4\nassert tf.add(1, 1) == right",
        "@tf.function\ndef f(x):\n    return [each for each in x]\nf(tf.ones(2))",
    ],
)
def test_a_failure_that_is_only_near_such_a_thing_counts(run, newest, body):
    assert run(body, lab=newest).verdict == "reproduced"


MAIN = """
    import sys
    from absl import app
    def main(argv=None):
        try:
            import {module}
        except ImportError:
            print("install it first")
            return 1
        if len(tf.config.list_physical_devices("GPU")) < {cards}:
            print(f"needs {{{cards}}} cards", file=sys.stderr)
            return 1
        if tf.add(1, 1) != 3:
            print("a wrong sum")
            return 1
        return 0
    {stop}
"""


@pytest.mark.parametrize(
    ("module", "cards", "missing"), [("absent", 0, "package"), ("os", 9, "device"), ("os", 0, "")]
)
@pytest.mark.parametrize(
    "stop",
    ["sys.exit(main(sys.argv))", "code = main()\n    raise SystemExit(code)", "app.run(main)"],
)
def test_a_status_is_traced_to_the_return_that_gave_it(run, newest, stop, module, cards, missing):
    outcome = run(MAIN.format(module=module, cards=cards, stop=stop), lab=newest)
    assert outcome.symptom.missing == missing
    assert outcome.verdict == ("untestable" if missing else "reproduced")


def test_a_script_that_catches_a_failure_and_exits_has_that_failure(run):
    body = "try:\n    {}[1]\nexcept Exception:\n    raise SystemExit('it failed')"
    outcome = run(body)
    assert (outcome.symptom.name, outcome.symptom.line) == ("KeyError", 3)
    assert outcome.stderr.endswith("it failed\n")
    assert run(body, expect="SystemExit: it failed").verdict == "reproduced"


def test_a_lone_surrogate_in_an_exit_s_message_is_spelled_out(run):
    assert run(r"raise SystemExit('a \udcff')").stderr.endswith("a \\udcff\n")


@needs("1.15.5")
@real
def test_what_an_old_release_lacks(tmp_path):
    lacks = {
        "def f(x: list[int]): pass": "python",
        "def f(x: int | None): pass": "python",
        "'a'.removeprefix('a')": "python",
        "from functools import cache": "python",
        "import walrus": "python",
        "for x in tf.data.Dataset.range(2): pass": "eager mode",
        "tf.ones(2).numpy()": "eager mode",
        "float(tf.constant(1.0))": "eager mode",
        "total = tf.reduce_sum([1, 1])\nassert total == 2": "eager mode",
        "assert tf.Session().run(tf.reduce_sum([1, 1])) == 3": "",
    }
    write(tmp_path / "walrus.py", "print(x := 1)")
    with Lab(AVAILABLE["1.15.5"]) as lab:
        scripts = {
            b: Source(tmp_path / "a.py", f"import tensorflow as tf\n{b}".encode()) for b in lacks
        }
        assert {b: run_script(lab, s).symptom.missing for b, s in scripts.items()} == lacks


CHILD = "import subprocess, sys\nchild = [sys.executable, 'child.py']\n"


@pytest.mark.parametrize(
    ("body", "child", "missing"),
    [
        ("subprocess.check_call(child)", "import absent", "package"),
        ("subprocess.check_call(child)", "assert 0", ""),
        ("assert not subprocess.run(child, stderr=subprocess.PIPE).returncode", "input()", "input"),
        (
            "subprocess.check_call(child)",
            "import argparse\np = argparse.ArgumentParser()\np.add_argument('n')\np.parse_args()",
            "argument",
        ),
        (
            "import multiprocessing as m, child\nm.Pool(1).apply(child.f)",
            "import tensorflow as tf\ndef f(): tf.nothing",
            "api",
        ),
        (
            "import multiprocessing as m, child\np = m.Process(target=child.f)\np.start()\n"
            "p.join()\nassert not p.exitcode",
            "import tensorflow as tf\ndef f(): tf.nothing",
            "api",
        ),
    ],
)
def test_what_a_child_process_lacks_is_named(run, tmp_path, body, child, missing):
    write(tmp_path / "child.py", child)
    assert run(CHILD + body).symptom.missing == missing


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
def test_a_failure_beside_the_script_is_shown(run, body, note):
    outcome = run(body)
    assert (outcome.verdict, len(outcome.notes)) == ("clean", 1)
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
    try:
        sandbox.require()
    except ToolError as reason:
        pytest.skip(str(reason))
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
