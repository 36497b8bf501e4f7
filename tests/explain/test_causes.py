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
# The smaller function is compiled too, and is innocent.
MAXIMUM_OF_NAN = """\
    import numpy as np
    import tensorflow as tf
    x = tf.function(lambda x: -x, jit_compile=True)(tf.constant([1, np.nan, 8, 2, -1]))
    @tf.function(jit_compile=True)
    def largest(x):
        return tf.reduce_max(x)
    assert np.isnan(largest(x))
"""


def explain(folder, script, good, bad):
    write(folder / "bug.py", script)
    ends = [f"--good={good}", f"--bad={bad}"] if good else [f"--bad={bad}"]
    finished = tfrepro("explain", "bug.py", *ends, "--json", cwd=folder)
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


@needs("2.22.0")
def test_a_flag_of_xla_is_found_without_a_good_release(tmp_path):
    found = explain(tmp_path, MAXIMUM_OF_NAN, good=None, bad="2.22.0")
    variable = found["cause"]["workaround"].removeprefix("set ")
    assert variable == "XLA_FLAGS=--xla_cpu_enable_fast_min_max=false"
    assert tfrepro("run", "bug.py", "--tf=2.22.0", "--env", variable, cwd=tmp_path).returncode == 0
    hlo = (tmp_path / found["hlo"]).read_text()
    assert " maximum(" in hlo
    assert " negate(" not in hlo
    assert "/" not in hlo  # no path of this machine


@needs("1.1.0", "1.2.0")
def test_a_package_is_the_cause_between_two_of_its_own_versions(tmp_path):
    script = CALLS_TENSORFLOW + "import numpy\nassert not hasattr(numpy, 'isin')\n"  # new in 1.13
    found = explain(tmp_path, script, good="1.1.0", bad="1.2.0")
    cause = found["cause"]
    assert (cause["kind"], cause["package"], cause["is_guess"]) == ("package", "numpy", False)
    assert list(map(Version, cause["versions"])) == [Version("1.12.1"), Version("1.13.0")]
    assert found["patch"] is None
