"""Real reports. Each script is then run by a bare interpreter, as a maintainer would."""

import json
import re
import subprocess
from pathlib import Path

import pytest
from support import NEWEST, local_server, needs, real, tfrepro, write, write_case

from tfrepro import Options
from tfrepro.errors import Inconclusive, UsageError
from tfrepro.intake import import_report
from tfrepro.releases import select
from tfrepro.report import nightly, report
from tfrepro.storage import cache_folder
from tfrepro.trials import lab

pytestmark = [real, needs("1.0.1", "1.3.0")]

LBETA = """import os
import tensorflow as tf
unrelated = [tf.constant(number) for number in range(3)]
print(os.getcwd(), os.environ.get("MY_TOKEN"))
tf.lbeta(tf.placeholder(tf.float32, [2, 3, None]))
"""


@pytest.fixture
def reported(tmp_path, old):
    def reported(target, **arguments):
        folder = tmp_path / "out é"
        found = report(target, "1.0.1", folder, **{"nightly": False, "explain": False, **arguments})
        command = [old.environment.python, "repro.py"]
        alone = subprocess.run(command, cwd=folder, env={}, capture_output=True, text=True)
        assert alone.returncode
        script = (folder / "repro.py").read_text()
        assert "tfrepro" not in script
        assert "pytest" not in script
        return found, script, (folder / "issue.md").read_text(), alone.stderr

    return reported


def test_a_script(reported, tmp_path):
    variables = {"MY_TOKEN": "a-private-value", "OMP_NUM_THREADS": "1"}
    script = write(tmp_path / "a.py", LBETA)
    found, written, text, log = reported(
        script, notebook=True, options=Options(variables=variables)
    )
    assert "ValueError" in log
    assert 'os.environ["OMP_NUM_THREADS"] = "1"' in written
    assert f"```python\n{written}```" in text
    for wanted in (
        "### Issue type\n\nBug",
        "`OMP_NUM_THREADS=1`",
        "issues/8391",
        'File "repro.py"',
    ):
        assert wanted in text
    for private in ("a-private-value", str(tmp_path), str(cache_folder()), f"{Path.home()}/"):
        assert not any(private in path.read_text() for path in found.files)
    _, _, requirements, notebook = found.files
    assert {"tensorflow==1.0.1", "numpy==1.12.0"} <= set(requirements.read_text().split())
    cells = json.loads(notebook.read_text())["cells"]
    assert "".join(cells[1]["source"]) == f"%%writefile repro.py\n{written}"


def test_what_a_script_read_goes_with_it(reported, tmp_path):
    write(tmp_path / "job/data/size.txt", "3")
    write(tmp_path / "job/private.txt", "")
    text = LBETA.replace("[2, 3, None]", "[2, int(open('data/size.txt').read()), None]")
    found, *_, log = reported(write(tmp_path / "job/a.py", text))
    assert [path.name for path in found.files[3:]] == ["data"]
    assert "ValueError" in log


def test_one_command_goes_from_a_long_script_to_a_report(reported, tmp_path):
    script = write(tmp_path / "a.py", LBETA)
    _, written, text, _ = reported(script, good="1.3.0", bisect=True, minimize=True, explain=True)
    assert len(written.split()) < 12
    assert text.startswith("# tf.lbeta raises ValueError: ")
    assert "**Fixed in TensorFlow 1.1.0:** 1.0.1 fails with ValueError, and 1.1.0 works" in text
    assert re.search(r"`lbeta`, at `tensorflow/python/ops/special_math_ops.py:\d+`\n", text)
    cited = re.findall(r'repro\.py(?:", line |:)(\d+)|line (\d+) of', text)
    assert {"".join(each) for each in cited} == {str(len(written.splitlines()))}
    assert not re.search(r"tfrepro|--[a-z]", text)


NOTEBOOK = [
    ("markdown", "# Topic model\nIt breaks on TF 1.0.1. See cell 3."),
    ("code", "%pip install -q tqdm"),
    ("code", "import tensorflow as tf\nimport tqdm\ndisplay(tqdm.trange)"),
    ("code", "tf.lbeta(tf.placeholder(tf.float32, [2, 3, None]))"),
]


@pytest.mark.parametrize("is_imported", [False, True])
def test_a_notebook_needs_no_flags_and_loses_what_it_no_longer_uses(
    tmp_path, monkeypatch, is_imported
):
    """A small release without the bug stands in for the latest."""
    monkeypatch.setattr(lab, "select", lambda name: select(name.replace("latest", "1.3.0")))
    cells = [{"cell_type": kind, "source": text, "outputs": []} for kind, text in NOTEBOOK]
    error = {"output_type": "error", "ename": "ValueError", "evalue": ""}
    cells[-1]["outputs"].append(error)
    target = write(tmp_path / "a.ipynb", json.dumps({"cells": cells, "nbformat": 4}))
    if is_imported:
        target = import_report(target, tmp_path / "case").folder
    found = report(target, None, tmp_path / "out", minimize=True, nightly=False)
    text = found.files[0].read_text()
    assert found.release == "1.0.1"
    assert found.title.startswith("tf.lbeta raises ValueError")
    assert "Topic model" in text or is_imported
    assert "cell 3" not in text
    assert "the latest release" in text
    for said in (*(path.read_text() for path in found.files), *found.notes):
        assert "tqdm" not in said


def test_a_package_that_is_still_needed_stays(tmp_path):
    script = write(tmp_path / "a.py", LBETA.replace("unrelated", "__import__('pytz')\nunrelated"))
    found = report(
        script, "1.0.1", tmp_path / "out", nightly=False, options=Options(extras=("pytz",))
    )
    assert "pytz==" in found.files[2].read_text()
    assert re.search(r"Also installed.*pytz", found.files[0].read_text())


@needs(NEWEST)
def test_an_error_in_keras_goes_to_keras_with_its_frames(tmp_path):
    code = "import tensorflow as tf\ntf.keras.layers.GRU(1)(tf.ones([2]))\n"
    script = write(tmp_path / "a.py", code)
    found = report(script, NEWEST, tmp_path / "out", nightly=False, explain=False)
    text = found.files[0].read_text()
    assert found.tracker == "https://github.com/keras-team/keras/issues"
    assert found.title.startswith("tf.keras.layers.GRU raises ")
    log = text.partition("### Source code / logs")[2]
    assert log.startswith(
        '\n\n```shell\nTraceback (most recent call last):\n  File "repro.py", line 2'
    )
    assert "keras/src/layers/layer.py" in log
    assert "exec(" not in text


@needs(NEWEST)
def test_the_title_names_the_property_that_raised_and_not_the_call_around_it(tmp_path):
    code = """\
        import tensorflow as tf
        model = tf.keras.Sequential([tf.keras.Input((3,)), tf.keras.layers.Dense(2)])
        tf.keras.Model(model.inputs, model.output)
    """
    script = write(tmp_path / "a.py", code)
    found = report(script, NEWEST, tmp_path / "out", nightly=False, explain=False)
    assert found.title.startswith("tf.keras.Sequential.output raises AttributeError")
    assert re.search(r"at `keras/src/ops/operation.py:\d+`", found.files[0].read_text())


@needs(NEWEST)
def test_a_bug_of_xla_gets_its_pass_its_workaround_and_its_hlo(tmp_path):
    found = report("tf57744", NEWEST, tmp_path / "out", nightly=False)
    assert "`set XLA_FLAGS=--xla_disable_hlo_passes=algsimp`" in found.files[0].read_text()
    assert " power(" in (tmp_path / "out/hlo.txt").read_text()
    assert "Attach hlo.txt." in found.left_to_do


@pytest.mark.parametrize(("release", "answer"), [("1.0.1", "Yes, on 1.0.1."), ("1.3.0", "No: ")])
def test_the_nightly_answer_comes_from_a_run(reported, tmp_path, monkeypatch, release, answer):
    """A small release stands in for the nightly, which is a large download."""
    monkeypatch.setattr(nightly, "select", lambda _: select(release))
    found, _, text, _ = reported(write(tmp_path / "a.py", LBETA), nightly=True)
    assert found.nightly.startswith(answer)
    assert f"Nightly?\n\n{answer}" in text


def test_a_nightly_that_cannot_be_had_is_said_to_be_untested(tmp_path, old, empty_cache):
    script = write(tmp_path / "a.py", LBETA)
    with local_server(lambda path: (404, "text/plain", b"")) as index:
        python = ("--python", old.environment.python)
        finished = tfrepro("report", script, *python, cwd=tmp_path, UV_DEFAULT_INDEX=index)
    assert finished.returncode == 0, finished.stderr
    text = (tmp_path / "report/issue.md").read_text()
    assert "Nightly?\n\nNot tested: " in text
    assert "### Source\n\nsource" in text
    assert index not in text
    assert "tensorflow==1.0.1" in (tmp_path / "report/requirements.txt").read_text()


CASE = """
import time
import numpy as np
def doubled(values):
    return tf.Session().run(tf.minimum(tf.constant(values) * 2, 40))
def check(value):
    assert doubled(value) == 2 * value
def unused():
    pass
def waiting(seconds):
    return lambda: time.sleep(seconds)
def adding():
    return lambda: tf.constant(1)
"""
TESTS = """
import numpy as np
from hypothesis import given, strategies as st
def check(found, wanted):
    assert list(found) == pytest.approx(wanted)
@pytest.mark.parametrize("value", [1, 30, 50])
def test_parameter(repro, value):
    repro.check(value)
@given(value=st.integers(0, 10_000))
def test_example(repro, value):
    repro.check(value=value)
@pytest.mark.env(MODE="fast")
@pytest.mark.parametrize("values", [np.array([1, 25], "int32")], ids=["array"])
def test_on_the_host(repro, values):
    check(repro.using(timeout=50).doubled(values), 2 * values)
def test_time(repro, expect):
    expect.not_slower(repro.waiting.workload(0.02), than=repro.waiting.workload(0), factor=3)
def test_growth(repro, expect):
    expect.steady(repro.adding.workload(), "graph_nodes", steps=16)
"""


@pytest.mark.parametrize(
    ("test", "line"),
    [
        ("test_parameter", "check(30)"),
        ("test_parameter[50]", "check(50)"),
        ("test_example", "check(value=21)"),
        ("test_on_the_host", 'test_on_the_host(values=np.array([1, 25], dtype="int32"))'),
        ("test_time", "assert_not_slower(waiting(0.02), than=waiting(0), factor=3)"),
        ("test_growth", "assert_steady(adding(), graph_node_count, steps=16, warmup=3,"),
    ],
)
def test_a_case_gets_its_failing_arguments_and_its_assertion(reported, tmp_path, test, line):
    case = write_case(tmp_path / "ours1", CASE, TESTS)
    found, script, text, log = reported(f"{case}::{test}", thorough=test == "test_example")
    assert line in script
    assert "unused" not in script
    assert "AssertionError" in log
    assert not found.notes
    assert ('os.environ["MODE"] = "fast"' in script) == (test == "test_on_the_host")
    assert ("rounds), bound 3x" in text) == (test == "test_time")
    assert ("Issue type\n\nPerformance" in text) == (test in ("test_time", "test_growth"))


def test_without_the_bug_no_report_is_written(tmp_path):
    for target, message in [(write(tmp_path / "a.py", LBETA), "no bug"), ("tf8391", "is clean")]:
        with pytest.raises(Inconclusive, match=message):
            report(target, "1.3.0", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_nothing_is_overwritten(tmp_path):
    script = write(tmp_path / "repro.py", LBETA)
    with pytest.raises(UsageError, match="exists already"):
        report(script, "1.0.1", tmp_path)
    assert script.read_text() == LBETA


SLIPS = [
    "config = {'lr': 0.1}\nx = tf.constant(1.0)\nprint(x * config['learning_rate'])",
    "x = tf.constant(1.0)\nsizes = [1]\ntf.ones(sizes[1])",
    "x = tf.constant(1.0)\nassert tf.__version__ == '9'",
    "import json\nx = tf.constant(1.0)\njson.loads('{')",
]


@pytest.mark.parametrize("body", SLIPS)
def test_the_script_s_own_slip_makes_no_issue(tmp_path, body):
    script = write(tmp_path / "a.py", f"import tensorflow as tf\n{body}")
    with pytest.raises(Inconclusive, match="Nothing shows that TensorFlow is to blame"):
        report(script, "1.0.1", tmp_path / "out", nightly=False)
    assert not (tmp_path / "out").exists()


def test_a_none_from_tensorflow_is_evidence(tmp_path):
    body = "x = tf.ones(1)\n(gradient,) = tf.gradients(tf.stop_gradient(x), x)\ngradient.op"
    script = write(tmp_path / "a.py", f"import tensorflow as tf\n{body}")
    assert report(script, "1.0.1", tmp_path / "out", nightly=False).files


@needs(NEWEST)
def test_with_legacy_keras_turned_off_a_project_s_error_goes_to_keras_too(tmp_path, monkeypatch):
    write(tmp_path / "job/a.py", "import tensorflow as tf\ntf.keras.layers.GRU(1)(tf.ones([2]))\n")
    monkeypatch.chdir(tmp_path / "job")
    options = Options(variables={"TF_USE_LEGACY_KERAS": "0"})
    how = {"nightly": False, "explain": False, "options": options}
    found = report(["python", "a.py"], NEWEST, tmp_path / "out", **how)
    assert found.title.startswith("tf.keras.layers.GRU raises ")  # though its frames are hidden
    assert found.tracker == "https://github.com/keras-team/keras/issues"
