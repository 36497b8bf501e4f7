"""What a script lacks is named, and a failure that is only near such a thing still counts."""

import pytest
from support import AVAILABLE, needs, real, write

from tfrepro.source.script import Source
from tfrepro.trials.lab import Lab
from tfrepro.trials.scripts import run_script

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
    "class A:\n    def go(self):\n        if not tf.test.gpu_device_name(): return 2\n"
    "exit(A().go())": "device",
    "def go():\n    if not tf.test.gpu_device_name(): return 2\n"
    "def main(): return go()\nexit(main())": "device",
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
        "def go():\n    if tf.test.gpu_device_name(): return 1\n    if tf.ones(1): return 1\n"
        "def main(): return go()\nexit(main())",
        "import sys\ndef exit():\n    if not tf.test.gpu_device_name(): return 1\nsys.exit(1)",
        "def main(n=2): return main(n - 1) if n else 1\nexit(main())",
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


def test_a_bare_status_is_shown_as_an_exit(run, newest):
    outcome = run("if not tf.test.gpu_device_name():\n    exit(3)", lab=newest)
    assert outcome.symptom.excuse.endswith("(see --device): SystemExit: 3")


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
