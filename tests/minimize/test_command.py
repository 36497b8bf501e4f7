"""Real minimisations, on the early releases, which fork and import quickly."""

import signal
import subprocess

import pytest
from support import command, counter, needs, real, tfrepro, write

from tfrepro import Options
from tfrepro.errors import Inconclusive, UsageError
from tfrepro.minimize import minimize

pytestmark = [real, needs("1.0.1", "1.3.0", "1.15.5")]

START = """import json
import numpy as np
import tensorflow as tf
settings = {"rate": 0.1, "steps": 3}
for step in range(settings["steps"]):
    print(json.dumps(settings))
"""
# tf10315: until 1.4, a third of the image comes out empty.
CROP = """
def cropped(side, fraction):
    image = tf.ones([side, side, 3], name="image")
    return tf.Session().run(tf.image.central_crop(image, fraction))
"""


@pytest.fixture
def shrink(tmp_path):
    def shrink(body, **arguments):
        script = write(tmp_path / "my script.py", START + body)
        found = minimize(script, "1.0.1", tmp_path / "out.py", **arguments)
        assert script.read_text() == START + body
        text = found.output.read_text()
        assert "json" not in text
        assert found.lines == len([line for line in text.splitlines() if line])
        return found, text

    return shrink


def test_a_crash_shrinks_and_is_still_gone_on_the_good_release(tmp_path):
    output = tmp_path / "out.py"
    finished = tfrepro("minimize", "tf7417", "--tf", "1.0.1", "-o", output)
    assert finished.returncode == 0, finished.stderr
    assert "Confirmed in a new process: SIGABRT" in finished.stdout
    assert "lines after" in finished.stderr
    assert len([line for line in output.read_text().splitlines() if line]) <= 10
    assert "SIGABRT" in tfrepro("run", output, "--tf", "1.0.1").stdout
    assert "SIGABRT" not in tfrepro("run", output, "--tf", "1.3.0").stdout


def test_an_exception_keeps_its_place_and_a_tensor_becomes_its_value(shrink):
    body = """
order = np.argsort([5, 1, 3])
index = int(order.sum()) + len(settings)
tf.Session().run(tf.gather(tf.ones([2]), index))
"""
    found, text = shrink(body)
    assert found.lines == 2
    assert "is not in" in found.symptom
    assert "tf.gather(" in text
    assert "np" not in text


def test_a_wrong_value_shrinks_with_a_good_release(shrink):
    found, text = shrink(CROP + "assert cropped(30, 0.33).shape[0] > 5\n", good="1.15.5")
    assert found.lines <= 3
    assert "central_crop" in text
    assert not found.notes
    assert tfrepro("run", found.output, "--tf", "1.15.5").returncode == 0


def test_without_one_the_comparison_keeps_all_that_it_depends_on(shrink):
    body = "expected = [10, 10]\nexpected.append(3)\n"
    body += "np.testing.assert_allclose(cropped(30, 0.33).shape, expected, atol=1)\n"
    found, text = shrink(CROP + body)
    assert "expected = [10, 10]\nexpected.append(3)" in text
    assert "--good" in found.notes[0]
    assert tfrepro("run", found.output, "--tf", "1.15.5").returncode == 0


def test_it_does_not_slide_into_a_version_check(shrink):
    # Without its second use, `offset` alone would make the script fail on 1.0.1.
    body = """
offset = 100 if tf.__version__ < "1.2" else 0
least = 5 + offset
side = cropped(30, 0.33).shape[0]
assert side + offset > least
"""
    _, text = shrink(CROP + body, good="1.15.5")
    assert "central_crop" in text


def test_a_failing_test_stays_that_test(shrink):
    body = """
class T(tf.test.TestCase):
    def test_crop(self):
        self.assertGreater(cropped(30, 0.33).shape[0], 5)
tf.test.main()
"""
    found, text = shrink(CROP + body)
    assert "not greater than" in found.symptom
    assert "central_crop" in text


def test_a_hang(shrink):
    body = """
queue = tf.FIFOQueue(10, tf.int32)
session = tf.Session()
session.run(tf.constant(1) + 1)
session.run(queue.dequeue())
"""
    found, text = shrink(body, options=Options(timeout=2), jobs=4)
    assert found.symptom.startswith("Timeout")
    assert found.lines <= 3
    assert ".dequeue()" in text


def test_a_flaky_bug(shrink, tmp_path):
    # Every second run, so that the test itself is not flaky.
    with counter() as count:
        body = f"tf.Session().run(tf.gather([1], {count} % 2))"
        found, text = shrink(body, jobs=1, minutes=0.05)
    assert "flaky" in found.notes[0]
    assert "tf.gather" in text


def test_a_difference_in_output(shrink):
    body = CROP + 'print("kept", cropped(30, 0.33).shape, object())\nprint(tf.__version__)\n'
    found, text = shrink(body, good="1.15.5", on="output")
    assert found.lines <= 3
    assert "central_crop" in text
    assert "__version__" not in text


def test_a_slowdown(shrink):
    body = "import time\ntime.sleep(0 if hasattr(tf, 'estimator') else 0.1)\n"
    found, text = shrink(body, good="1.3.0", on="time")
    assert found.lines <= 3
    assert "time.sleep(" in text
    assert "rounds" in found.symptom


@pytest.mark.parametrize(
    ("body", "arguments", "message"),
    [
        ("", {}, "shows no bug"),
        ("tf.no_such_thing", {}, "is untestable: this release lacks"),
        ("assert 0", {"expect": "KeyError"}, "fails in another way"),
        ("assert tf.ones(1) is None", {"good": "1.3.0"}, "On 1.3.0, .* fails too"),
        ("assert tf.__version__ > '1.2'", {"good": "1.3.0"}, "never called"),
        ("tf.ones(1)\nassert tf.__version__ > '1.2'", {"good": "1.3.0"}, "checks the version"),
        ("", {"good": "1.3.0", "on": "output"}, "prints the same"),
        ("print(np.random.rand())", {"good": "1.3.0", "on": "output"}, "seed its random"),
        ("", {"good": "1.3.0", "on": "time"}, "not clearly over"),
    ],
)
def test_without_a_bug_nothing_is_written(shrink, tmp_path, body, arguments, message):
    with pytest.raises(Inconclusive, match=message):
        shrink(body, **arguments)
    assert [path.name for path in tmp_path.iterdir()] == ["my script.py"]


@pytest.mark.parametrize(
    ("content", "output", "arguments", "message"),
    [
        ("print 'x'", "out.py", {}, "does not parse"),
        ("", "a.py", {}, "the script itself"),
        ("", "no/out.py", {}, "does not exist"),
        ("", "out.py", {"on": "time"}, "give --good"),
        ("", "out.py", {"good": "1.0.1"}, "both 1.0.1"),
    ],
)
def test_bad_input(tmp_path, content, output, arguments, message):
    with pytest.raises(UsageError, match=message):
        minimize(write(tmp_path / "a.py", content), "1.0.1", tmp_path / output, **arguments)


def test_ctrl_c_keeps_the_best_so_far(tmp_path):
    body = "import time\ntf.Session().run(tf.gather([1], time.sleep(0.5) or 5))\n"
    script, output = write(tmp_path / "a.py", START + body), tmp_path / "out.py"
    arguments = command("minimize", script, "--tf", "1.0.1", "-o", output)
    with subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True) as running:
        next(line for line in running.stderr if "lines after" in line)
        running.send_signal(signal.SIGINT)
        assert "not confirmed" in running.stderr.read()
    assert running.returncode == 130
    assert "tf.gather" in output.read_text()
    assert "json" not in output.read_text()
