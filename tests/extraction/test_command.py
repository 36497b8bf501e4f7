"""Projects become scripts, on real releases. Each script is run again by a plain Python."""

import json
import re
import subprocess
from pathlib import Path

import pytest
from support import NEWEST, needs, real, tfrepro, write

from tfrepro import Options
from tfrepro.errors import Inconclusive
from tfrepro.minimize import minimize
from tfrepro.report import report

pytestmark = real

PRIVATE = re.compile(r"(?i)acme|secret|4711|0\.8125")


@pytest.fixture
def project(tmp_path, monkeypatch):
    def make(**files):
        root = tmp_path / "project"
        write(root / "pyproject.toml", "")
        for name, text in files.items():
            write(root / ".".join(name.rsplit("_", 1)), text)
        monkeypatch.chdir(root)
        return root

    return make


def extracted(command, bad, **arguments):
    found = minimize(command.split(), bad, Path("../out.py"), **arguments)
    assert found.held_back is None
    text = found.output.read_text()
    assert not PRIVATE.search(text), text
    return found, text


def run_plainly(script, release, tmp_path):
    python = tfrepro("env", "path", release).stdout.strip()
    (empty := tmp_path / "empty").mkdir(exist_ok=True)
    return subprocess.run([python, script.resolve()], cwd=empty, capture_output=True, text=True)


def test_a_late_failure_in_training_starts_from_the_step_before(project, tmp_path):
    project(
        rows_csv="\n".join(str(4711 if row == 300 else row % 7) for row in range(320)),
        acme_py='''
            import tensorflow as tf

            class AcmeNet(tf.keras.Model):
                """A secret."""

                def __init__(self, shops):
                    super().__init__(name="acme")
                    self.acme_table = tf.keras.layers.Embedding(shops, 4)

                def call(self, acme_ids):
                    return tf.reduce_sum(self.acme_table(acme_ids) * 0.8125)
        ''',
        train_py="""
            import tensorflow as tf
            from acme import AcmeNet

            net, optimizer = AcmeNet(7), tf.keras.optimizers.SGD()

            @tf.function
            def acme_step(ids):
                with tf.GradientTape() as tape:
                    loss = net(ids)
                optimizer.apply_gradients(zip(tape.gradient(loss, net.weights), net.weights))

            for line in open("rows.csv"):
                acme_step(tf.constant([int(line)]))
        """,
    )
    found, _ = extracted("python -m train", NEWEST)
    assert found.lines <= 4
    assert found.own_values == []
    assert "is not in [0" in run_plainly(found.output, NEWEST, tmp_path).stderr


def test_a_function_that_needs_autograph_is_carried_by_its_source(project, tmp_path):
    project(
        acme_py="""
            import tensorflow as tf

            def acme_widen(secret, piece):
                return tf.concat([secret, piece], 0)

            class Collector:
                def __init__(self, rounds):
                    self.rounds, self.is_loud = rounds, False

                @tf.function
                def collect(self, acme_rows):
                    if self.is_loud:
                        tf.print("secret")
                    whole = acme_rows
                    for _ in tf.range(self.rounds):
                        whole = acme_widen(whole, acme_rows)
                    return whole
        """,
        test_it_py="""
            import pytest
            import tensorflow as tf
            from acme import Collector

            @pytest.fixture
            def rows():
                return tf.fill([30, 5], 0.8125)

            def test_rows(rows):
                assert rows.shape[0] == 30

            @pytest.mark.parametrize("rounds", [4])
            def test_collect(rows, rounds):
                collector = Collector(rounds)
                collector.collect(rows)
        """,
    )
    found, text = extracted("pytest", NEWEST)
    assert found.lines <= 7
    assert "if " not in text
    assert "before the loop" in run_plainly(found.output, NEWEST, tmp_path).stderr


@needs("2.21.0", "2.22.0")
def test_a_wrong_value_is_reported_as_a_plain_comparison(project, tmp_path):
    project(
        rates_txt=" ".join("0" if month == 17 else "0.8125" for month in range(40)),
        acme_py="""
            import tensorflow as tf

            def sensitivity(rates):
                with tf.GradientTape() as tape:
                    tape.watch(rates)
                    months = tf.reduce_sum(tf.math.cumprod(rates))
                return tape.gradient(months, rates)
        """,
        test_it_py="""
            import numpy as np
            import tensorflow as tf
            import acme

            def test_each_month_matters():
                rates = tf.constant(np.loadtxt("rates.txt"), tf.float32)
                assert float(acme.sensitivity(rates)[17]) > 0
        """,
    )
    out = tmp_path / "out"
    ends = {"good": "2.22.0", "nightly": False, "explain": False}
    found = report(["pytest", "test_it.py"], "2.21.0", out, minimize=True, **ends)
    assert sorted(path.name for path in found.files) == ["issue.md", "repro.py", "requirements.txt"]
    assert not PRIVATE.search("".join(path.read_text() for path in found.files))
    lines = [line for line in (out / "repro.py").read_text().splitlines() if line]
    assert len(lines) <= 8
    assert lines[-1].startswith("np.testing.assert_allclose(")
    assert "AssertionError" in run_plainly(out / "repro.py", "2.21.0", tmp_path).stderr
    assert run_plainly(out / "repro.py", "2.22.0", tmp_path).returncode == 0


@needs("2.21.0", "2.22.0")
def test_a_value_that_a_callback_rejects_is_compared_without_the_training(project):
    project(
        acme_py="""
            import tensorflow as tf

            class Guard(tf.keras.callbacks.Callback):
                def on_epoch_end(self, epoch, logs=None):
                    rates = tf.constant([0.8125, 0.0])
                    with tf.GradientTape() as tape:
                        tape.watch(rates)
                        months = tf.math.cumprod(rates)
                    if float(tape.gradient(months, rates)[1]) == 0:
                        raise RuntimeError("secret")
        """,
        run_py="""
            import acme, tensorflow as tf

            model = tf.keras.Sequential([tf.keras.layers.Dense(1)])
            model.compile("sgd", "mse")
            model.fit(tf.ones([2, 1]), tf.ones([2]), callbacks=[acme.Guard()])
        """,
    )
    _, text = extracted("python run.py", "2.21.0", good="2.22.0")
    assert "keras" not in text
    assert text.splitlines()[-1].startswith("np.testing.assert_allclose(")


@needs("2.15.1", "2.22.0")
def test_results_of_random_weights_are_compared_with_each_other(project, tmp_path):
    """The list's class differs between the releases too, which is not what the test is about."""
    project(
        acme_py="""
            import tensorflow as tf

            class Tower(tf.keras.Model):
                def __init__(self):
                    super().__init__()
                    self.acme_blocks = [tf.keras.layers.Dense(1)]

                def call(self, x):
                    return self.acme_blocks[0](x)
        """,
        run_py="""
            import acme, numpy as np, tensorflow as tf

            saved, loaded, rows = acme.Tower(), acme.Tower(), tf.fill([1, 1], 0.8125)
            before = saved(rows)
            path = tf.train.Checkpoint(net=saved).save("secret")
            tf.train.Checkpoint(net=loaded).restore(path)
            np.testing.assert_allclose(loaded(rows), before)
        """,
    )
    found, text = extracted("python run.py", "2.22.0", good="2.15.1")
    assert ".restore(" in text
    assert text.count("class ") == 1
    assert "Not equal to tolerance" in run_plainly(found.output, "2.22.0", tmp_path).stderr
    assert run_plainly(found.output, "2.15.1", tmp_path).returncode == 0


def test_a_name_goes_though_the_error_quotes_a_letter_of_it(project):
    project(
        acme_py="""
            import keras

            def total():
                return keras.metrics.Metric().add_weight("acme_total", initializer="zeros")
        """,
        run_py="import acme\nacme.total()\n",
    )
    found, _ = extracted("python run.py", NEWEST)
    assert "to a shape" in found.symptom
    assert found.own_values == ["'zeros'"]


@needs("1.0.1")
def test_a_call_in_a_child_process_is_named_as_the_obstacle(project):
    project(
        acme_py="import tensorflow as tf\ndef add(size): tf.ones([size]) + tf.ones([3])",
        run_py="import acme, multiprocessing\nmultiprocessing.Pool(1).map(acme.add, [2])\n",
    )
    found = minimize(["python", "run.py"], "1.0.1", Path("../out"))
    assert "child process" in found.held_back


# tf7417: until 1.2, an index out of range aborts the process.
SPARSE = """
    import tensorflow as tf

    def acme_product(column):
        matrix = tf.SparseTensor([[0, 1], [0, column]], [0.8125, 0.8125], [2, 4])
        return tf.sparse_tensor_dense_matmul(matrix, tf.ones([4, 3]))
"""


@needs("1.0.1", "1.3.0")
def test_a_crash_that_became_an_error_is_caught_in_the_script(project, tmp_path):
    project(
        acme_py=SPARSE,
        run_py="""
            import tensorflow as tf, acme

            with tf.Session() as session:
                for column in range(6):
                    try:
                        session.run(acme.acme_product(column))
                    except tf.errors.InvalidArgumentError:
                        pass
        """,
    )
    found, _ = extracted("python run.py", "1.0.1", good="1.3.0")
    assert found.lines <= 7
    assert "Check failed" in run_plainly(found.output, "1.0.1", tmp_path).stderr
    assert run_plainly(found.output, "1.3.0", tmp_path).returncode == 0


@needs("1.0.1")
def test_a_hang_is_found_in_a_second_run(project):
    project(
        acme_py="""
            import tensorflow as tf

            def acme_wait(items):
                queue = tf.FIFOQueue(5, tf.float32)
                session = tf.Session()
                for item in items:
                    session.run(queue.enqueue(item))
                return session.run(queue.dequeue())
        """,
        run_py="import acme\nacme.acme_wait([0.8125])\nacme.acme_wait([])\n",
    )
    found, text = extracted("python run.py", "1.0.1", options=Options(timeout=1.5))
    assert "Timeout" in found.symptom
    assert "dequeue" in text
    assert "enqueue" not in text


@needs("1.0.1")
def test_without_a_good_release_a_check_keeps_its_values_and_says_so(project):
    project(
        acme_py="import tensorflow as tf\ndef double(x): return tf.Session().run(x * tf.ones([]))",
        run_py="import acme\nassert acme.double(3.5) == 7\n",
    )
    found, text = extracted("python run.py", "1.0.1")
    assert re.search(r"assert .*3\.5.* == 7", text)
    assert found.own_values == ["3.5", "7"]


@needs("1.0.1")
def test_what_no_script_can_have_gives_the_smallest_project_without_its_data(project):
    root = project(
        rows_csv="4711",
        unused_py="",
        acme_py="""
            import json
            import tensorflow as tf

            def never_called():
                return 1

            def export():
                size = len(open("rows.csv").read())
                return json.dumps(tf.Session().run(tf.ones([size])))
        """,
        run_py="import acme, unused\nprint('starting')\nacme.export()\n",
    )
    finished = tfrepro("minimize", "--tf", "1.0.1", "--json", "--", "python", "run.py", cwd=root)
    answer = json.loads(finished.stdout)
    assert "dumps, at acme.py:10" in answer["held_back"]
    folder = root / answer["output"]
    assert "never_called" not in (folder / "acme.py").read_text()
    assert "starting" not in (folder / "run.py").read_text()
    assert not (folder / "rows.csv").exists()
    assert any("rows.csv" in note and "--attach-data" in note for note in answer["notes"])
    assert "never_called" in (root / "acme.py").read_text()


@needs("1.0.1", "1.3.0")
@pytest.mark.parametrize(
    ("last_line", "message"),
    [("", "shows no bug"), ("tf.Session().run(tf.gather([1], 5))", "fails too")],
)
def test_a_project_without_the_bug_gives_nothing(project, last_line, message):
    root = project(acme_py="", run_py=f"import acme, tensorflow as tf\ntf.ones(1)\n{last_line}")
    with pytest.raises(Inconclusive, match=message):
        minimize(["python", "run.py"], "1.0.1", good="1.3.0")
    assert not (root / "minimal.py").exists()
