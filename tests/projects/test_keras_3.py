"""The upgrade that most projects face: `tf.keras` becomes Keras 3 with TensorFlow 2.16."""

import json

from support import needs, real, tfrepro

TESTS = """
    import tensorflow as tf

    def test_optimizer():
        tf.keras.optimizers.legacy.SGD()

    def test_sum():
        assert int(tf.add(1, 2)) == 3
"""


@real
@needs("2.15.1", "2.22.0")
def test_legacy_keras_is_the_way_out(project):
    root = project({"test_shop.py": TESTS})
    finished = tfrepro("diff", "2.15.1", "2.22.0", "--json", "--", "pytest", cwd=root)
    assert finished.returncode == 1, finished.stderr
    found = json.loads(finished.stdout)
    (change,) = found["changes"]
    assert (change["test"], change["change"]) == ("test_shop.py::test_optimizer", "introduced")
    assert (change["before"], change["after"]) == ("2.15.1", "2.16.1")
    assert (change["file"], change["line"], change["package"]) == ("test_shop.py", 4, "keras")
    assert "tf-keras" in change["way_out"]
    assert "TF_USE_LEGACY_KERAS=1" in change["way_out"]
    assert found["unchanged"] == ["test_shop.py::test_sum"]
    assert found["newest_unchanged"] == "2.15.1"
