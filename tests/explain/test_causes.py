"""`tfrepro explain` names a switch and a package as the cause, on real releases."""

import json

from packaging.version import Version
from support import CALLS_TENSORFLOW, needs, real, tfrepro, write

pytestmark = real

# Grappler drops the ReLU before an argmin, although it makes all negative entries equal.
ARGMIN_OF_RELU = """\
    import tensorflow as tf
    @tf.function
    def first_zero(x):
        return tf.argmin(tf.nn.relu(x), 1)
    assert first_zero(tf.constant([[4, -0.5, -9, 1]])).numpy().tolist() == [1]
"""


def explain(folder, script, good, bad):
    write(folder / "bug.py", script)
    finished = tfrepro("explain", "bug.py", f"--good={good}", f"--bad={bad}", "--json", cwd=folder)
    assert finished.returncode == 0, finished.stderr + finished.stdout
    return json.loads(finished.stdout)


@needs("2.21.0", "2.22.0")
def test_a_switch_is_the_cause_and_its_workaround(tmp_path):
    found = explain(tmp_path, ARGMIN_OF_RELU, good="2.22.0", bad="2.21.0")
    cause = found["cause"]
    assert (cause["kind"], cause["is_guess"]) == ("switch", False)
    assert cause["switch"] == "Grappler's arithmetic_optimization"
    assert "set_experimental_options({'arithmetic_optimization': False})" in cause["workaround"]
    assert found["patch"] is None


@needs("1.1.0", "1.2.0")
def test_a_package_is_the_cause_between_two_of_its_own_versions(tmp_path):
    script = CALLS_TENSORFLOW + "import numpy\nassert not hasattr(numpy, 'isin')\n"  # new in 1.13
    found = explain(tmp_path, script, good="1.1.0", bad="1.2.0")
    cause = found["cause"]
    assert (cause["kind"], cause["package"], cause["is_guess"]) == ("package", "numpy", False)
    assert list(map(Version, cause["versions"])) == [Version("1.12.1"), Version("1.13.0")]
    assert found["patch"] is None
