"""`tfrepro explain` on real releases. Most are of 1.x, which imports in a second."""

import json
import subprocess
import sys
from types import SimpleNamespace

import pytest
from support import AVAILABLE, CALLS_TENSORFLOW, needs, real, tfrepro, write

from tfrepro.bugs import Settings
from tfrepro.destinations import is_ours
from tfrepro.envs import open_environment
from tfrepro.explain import explain
from tfrepro.explain.divergence import RecordedRuns
from tfrepro.explain.experiment import Experiment
from tfrepro.source.script import Source
from tfrepro.targets import Script
from tfrepro.trials.lab import Lab
from tfrepro.worker import grafting


def explained(folder, script, *flags):
    write(folder / "bug.py", script)
    finished = tfrepro("explain", "bug.py", "--json", *flags, cwd=folder)
    assert finished.returncode == 0, finished.stderr + finished.stdout
    return json.loads(finished.stdout)


def python(release, folder, *arguments):
    with open_environment(AVAILABLE[release]) as environment:
        command = [environment.python, *arguments]
        return subprocess.run(command, cwd=folder, capture_output=True, text=True)


@real
@needs("1.0.1", "1.1.0", "1.2.1", "1.3.0")
def test_a_fix_is_found_by_bisecting_and_its_patch_stands_alone(tmp_path):
    script = """
        import tensorflow as tf
        x = tf.constant([[2.0, 3.0]])
        assert tf.Session().run(tf.gradients(tf.reduce_prod(x, -1), x))[0].tolist() == [[3, 2]]
    """
    found = explained(tmp_path, script, "--good=1.3.0", "--bad=1.1.0")
    cause = found["cause"]
    assert (found["good"], found["bad"], found["patched"]) == ("1.3.0", "1.2.1", "1.1.0")
    assert (cause["file"], cause["functions"]) == (
        "tensorflow/python/ops/math_grad.py",
        ["_ProdGrad"],
    )
    assert "Apache License" in (tmp_path / found["patch"]).read_text()
    assert python("1.1.0", tmp_path, "bug.py").returncode == 1
    assert python("1.1.0", tmp_path, "-c", "import patch, bug").returncode == 0
    assert "is for tensorflow 1.1.0" in python("1.0.1", tmp_path, "-c", "import patch").stderr
    assert is_ours(tmp_path / found["patch"])  # so the same command may replace it


@real
@needs("1.1.0", "1.2.0")
def test_an_op_in_a_session_is_named_with_its_line_its_step_and_a_script(tmp_path):
    script = """\
        import numpy as np
        import tensorflow as tf
        x = tf.placeholder(tf.float16, [None])
        mean = tf.reduce_mean(x * tf.Variable(np.float16(1)))
        with tf.Session() as session:
            session.run(tf.global_variables_initializer())
            for length in (10, 100, 70000):
                print(session.run(mean, {x: np.full(length, 0.01, "float16")}))
    """
    found = explained(tmp_path, script, "--good=1.1.0", "--bad=1.2.0", "--on=output")
    cause, first = found["cause"], found["divergence"]
    assert (cause["kind"], cause["ops"], cause["is_guess"]) == ("native", ["Mean"], False)
    assert [first[key] for key in ("file", "line", "op", "step")] == ["bug.py", 4, "Mean", 3]
    assert python("1.2.0", tmp_path, first["script"]).stdout == "1.2.0 0.0\n"


@real
@needs("1.1.0", "1.2.0")
def test_the_op_behind_a_crash_is_named(tmp_path):
    finished = tfrepro("explain", "tf7417", "--good=1.2.0", "--bad=1.1.0", "-o", tmp_path)
    assert "Cause: the native code of SparseTensorDenseMatMul." in finished.stdout


@real
@needs("1.1.0", "1.2.0")
def test_a_difference_that_nothing_explains_has_no_cause(tmp_path):
    write(tmp_path / "bug.py", CALLS_TENSORFLOW + "assert tf.__version__ == '1.1.0'\n")
    flags = ["--good=1.1.0", "--bad=1.2.0", "--json"]
    finished = tfrepro("explain", "bug.py", *flags, cwd=tmp_path)
    found = json.loads(finished.stdout)
    assert (finished.returncode, found["cause"]["kind"], found["patch"]) == (125, "unknown", None)


@real
@needs("1.2.1", "1.3.0")
def test_what_could_not_be_grafted_is_named(tmp_path):
    script = """
        import tensorflow as tf
        x = tf.constant([[2.0, 3.0]])
        tf.gradients(tf.reduce_prod(x, 1), x)
        assert tf.__version__ == '1.3.0'
    """
    write(tmp_path / "bug.py", script)
    found = explain(tmp_path / "bug.py", "1.3.0", "1.2.1", minutes=0, output=tmp_path)
    assert "_ProdGrad in tensorflow/python/ops/math_grad.py" in found.not_grafted
    assert any(found.not_grafted[0] in line for line in found.lines)


def test_a_patch_knows_a_nightly_by_either_spelling_and_no_other(monkeypatch):
    monkeypatch.setitem(sys.modules, "built", SimpleNamespace(__version__="2.22.0-dev20260626"))
    grafting.require(built="2.22.0-dev20260626")
    grafting.require(built="2.22.0.dev20260626")
    for other in ("2.22.0", "2.22.0-dev20260627", "2.2.20-dev20260626"):
        with pytest.raises(ImportError):
            grafting.require(built=other)


def test_a_patch_of_the_users_own_is_not_overwritten(tmp_path):
    write(tmp_path / "bug.py", "import tensorflow\n")
    mine = write(tmp_path / "patch.py", "# mine\n")
    finished = tfrepro("explain", "bug.py", "--good=2.22.0", "--bad=2.21.0", cwd=tmp_path)
    assert (finished.returncode, mine.read_text()) == (2, "# mine\n")
    assert "give another folder with -o" in finished.stderr


FIT = """\
    import numpy as np
    import tensorflow as tf
    tf.keras.utils.set_random_seed(3)
    rows = np.linspace(-1, 1, 96, dtype="float32").reshape(32, 3)
    model = tf.keras.Sequential([tf.keras.Input([3]), tf.keras.layers.Dense(1)])
    model.compile("adam", "mse")
    print(model.fit(rows, rows[:, :1] ** 2, batch_size=8, verbose=0).history)
"""
POOL = """\
    import tensorflow as tf
    @tf.function
    def pool(x):
        return tf.math.unsorted_segment_max(x + 1, [0, 0, 0], 1) * 2
    for middle in (2.0, 3.0, float("nan")):
        print(pool(tf.constant([6, middle, 1])).numpy())
"""
COMPILED = """\
    import tensorflow as tf
    @tf.function(jit_compile=True)
    def distance(t):
        square = t * t
        return tf.abs(square) - 1
    print(distance(tf.constant([50000, 3])).numpy())
"""


@pytest.fixture(scope="module")
def previous():
    with Lab(AVAILABLE["2.21.0"]) as lab:
        yield lab


@needs("2.21.0", "2.22.0")
@pytest.mark.parametrize(
    ("script", "line", "step", "words"),
    [
        (FIT, 7, 1, "another random stream: shuffling"),
        (POOL, 4, 3, "UnsortedSegmentMax inside"),
        (COMPILED, 5, 1, "Abs inside"),
    ],
    ids=["fit", "function", "compiled"],
)
def test_the_first_tensor_that_differs_is_named(
    previous, newest, tmp_path, script, line, step, words
):
    target = Script(Source(write(tmp_path / "bug.py", script)))
    with RecordedRuns(Experiment(target, Settings(on="output"), previous, newest)) as comparison:
        first = comparison.describe(comparison.finding)
        assert comparison.is_faithful
    assert (first.line, first.step) == (line, step)
    assert words in " ".join(first.lines)
