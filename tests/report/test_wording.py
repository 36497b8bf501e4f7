"""Titles, and whose bug it is. Nothing here runs TensorFlow."""

from dataclasses import replace
from pathlib import Path

import pytest
from support import write

from tfrepro.model import Symptom
from tfrepro.model.symptom import CallFrame, Frame
from tfrepro.report import origin, wording
from tfrepro.report.culprit import find_culprit
from tfrepro.report.last_run import unfiltered
from tfrepro.source.script import Source
from tfrepro.targets import resolve_one

IMPORTS = "import tensorflow as tf\nimport keras\nfrom keras import ops\n"
RUNS_A_FUNCTION = "tensorflow/python/eager/polymorphic_function/polymorphic_function.py"
IN_KERAS, IN_TENSORFLOW = "keras/src/ops/numpy.py", "tensorflow/python/ops/array_ops.py"


def failing(code, name, *files, kind="exception", message="", function="inner"):
    """The script, failing on its last line in these files of a library."""
    script = Source(Path("repro.py"), (IMPORTS + code).encode())
    line = len(script.text.splitlines())
    calls = [CallFrame("repro.py", line, "<module>", is_users=True)]
    calls += [CallFrame(file, 1, function, package=file.partition("/")[0]) for file in files]
    symptom = Symptom(kind, name, message, bases=(name,), calls=tuple(calls))
    symptom = symptom.at([script.frame_at(line)])
    return find_culprit(script, symptom), symptom


@pytest.mark.parametrize(
    ("code", "name", "files", "is_in_keras"),
    [
        ("ops.tile(1, 2)", "KeyError", [IN_KERAS], True),
        ("ops.tile(1, 2)", "ValueError", [IN_KERAS, IN_TENSORFLOW], True),
        ("ops.tile(1, 2)", "InternalError", [IN_KERAS, IN_TENSORFLOW], False),
        ("keras.Model().fit()", "ValueError", ["keras/src/trainer.py", IN_TENSORFLOW], False),
        ("tf.tile(keras.Input([1]))", "ValueError", [IN_TENSORFLOW], False),
        ("assert ops.tile(1, 2) == 1", "AssertionError", [], True),
        ("assert tf.keras.ops.tile(1, 2) == 1", "AssertionError", [], True),
        ("f = tf.keras.ops.tile\nassert f(1, tf.int32) == 1", "AssertionError", [], True),
        ("assert tf.tile(1, 2) == 1", "AssertionError", [], False),
    ],
)
def test_whose_bug_it_is(code, name, files, is_in_keras):
    assert failing(code, name, *files)[0].is_in_keras == is_in_keras


def test_a_crash_is_tensorflow_s():
    culprit, _ = failing("ops.tile(1, 2)", "SIGSEGV", IN_KERAS, IN_TENSORFLOW, kind="signal")
    assert not culprit.is_in_keras
    assert culprit.raiser.file == IN_TENSORFLOW


@pytest.mark.parametrize(
    ("code", "files", "heading", "title"),
    [
        (
            "with tf.GradientTape() as tape:\n  tape.gradient(tf.constant(1), 1)",
            [IN_TENSORFLOW],
            "Heat equation",
            "tf.GradientTape.gradient raises AssertionError (Heat equation)",
        ),
        (
            "@tf.function\ndef f(x):\n  tf.cond(x, lambda: tf.tanh(x))",
            [IN_TENSORFLOW],
            "",
            "tf.cond raises AssertionError in a tf.function",
        ),
        (
            "y = ops.tile(tf.ones(2), 2)\nassert y == tf.constant(1)",
            [],
            "",
            "keras.ops.tile gives a wrong result",
        ),
        (
            "model = keras.Sequential()\nmodel.fit()\nmodel(1)",
            [IN_KERAS],
            "",
            "keras.Sequential raises AssertionError",
        ),
        ("tf.cond(1)", [IN_TENSORFLOW], "A nested cond fails", "A nested cond fails"),
    ],
)
def test_the_title(code, files, heading, title):
    entered = "__call__" if code.endswith("model(1)") else "cond" if "cond" in code else "gradient"
    culprit, symptom = failing(code, "AssertionError", *files, function=entered)
    does = wording.conduct(culprit, symptom, "symptom")
    assert wording.title(culprit, does, symptom, heading) == title


@pytest.mark.parametrize(
    ("code", "call"),
    [
        ("@tf.function\ndef f(x):\n  return tf.linalg.det(x)\nf(tf.eye(2))", "tf.linalg.det"),
        ("tf.abs(tf.function(tf.linalg.det)(tf.eye(2)))", "tf.linalg.det"),
        ("layer = keras.layers.Dense(1)\nlayer(tf.eye(2))", "keras.layers.Dense"),
        ("print(keras.layers.Dense(1)(tf.eye(2)))", "keras.layers.Dense"),
    ],
)
def test_what_makes_the_argument_of_a_failing_object_is_not_blamed(code, call):
    file = RUNS_A_FUNCTION if "tf.function" in code else IN_KERAS
    assert failing(code, "InternalError", file, function="__call__")[0].call == call


@pytest.mark.parametrize(
    ("code", "file", "function", "call"),
    [
        ("tf.abs(tf.linalg.det(1))", "gen_linalg_ops", "matrix_determinant", "matrix_determinant"),
        ("tf.linalg.det(tf.ones(1))", "gen_linalg_ops", "matrix_determinant", "tf.linalg.det"),
        ("tf.exp(tf.linalg.expm(1))", "linalg_impl", "matrix_exponential", "matrix_exponential"),
        ("tf.abs(tf.gather(1, 2))", "array_ops", "gather_v2", "tf.gather"),
        ("tf.gather(tf.abs(1), 2)", "array_ops", "gather_v2", "tf.gather"),
        ("tf.add(x + y, 1)", "override_binary_operator", "binary_op_wrapper", ""),
        ("tf.abs(x.nothing)", "tensor", "__getattr__", ""),
        ("tf.abs(build().fit())", "trainer", "fit", "fit"),
        ("keras.Sequential([keras.layers.Dense()])", "dense", "__init__", "keras.layers.Dense"),
        ("keras.layers.Dense(1)(keras.layers.GRU(1)(x))", "layer", "__call__", ""),
    ],
)
def test_the_first_frame_tells_what_a_line_entered(code, file, function, call):
    culprit, _ = failing(code, "ValueError", f"tensorflow/python/{file}.py", function=function)
    assert culprit.call == call


@pytest.mark.parametrize(
    ("code", "name", "call"),
    [
        ("tf.exp(1)\ntf.abs(tf.nothing)", "AttributeError", ""),
        ("y = tf.exp(1)\ndef unused():\n  tf.abs(1)\nassert y", "AssertionError", "tf.exp"),
        ("y = tf.exp(1)\nif DEBUG:\n  tf.abs(1)\nassert y", "AssertionError", "tf.exp"),
        ("def used():\n  return tf.abs(1)\nassert used()", "AssertionError", "tf.abs"),
    ],
)
def test_a_call_that_may_not_have_run_is_not_named(code, name, call):
    assert failing(code, name)[0].call == call


def test_the_one_frame_that_a_filter_leaves_is_not_taken_for_the_first():
    code, files = "tf.abs(tf.Variable(None))", ("tensorflow/traceback_utils.py", IN_TENSORFLOW)
    _, symptom = failing(code, "ValueError", *files, function="deep_inside")
    symptom = replace(symptom, traceback="raise e.with_traceback(filtered_tb) from None")
    assert find_culprit(Source(Path("repro.py"), (IMPORTS + code).encode()), symptom).call == ""


def test_a_call_after_the_failed_check_is_not_named():
    script = Source(Path("repro.py"), f"{IMPORTS}y = tf.exp(1)\nassert y\ntf.abs(y)".encode())
    symptom = Symptom("exception", "AssertionError", bases=("AssertionError",))
    assert find_culprit(script, symptom.at([script.frame_at(5)])).call == "tf.exp"


def test_an_op_that_xla_refuses_is_blamed_where_it_was_made():
    code = "@tf.function(jit_compile=True)\ndef f(x):\n  return tf.size(tf.as_string(x))\n"
    code += "f(tf.eye(2))"
    message = '{{node AsString_1}} The op is created at: \nFile "repro.py", line 6, in f'
    _, symptom = failing(code, "InternalError", IN_TENSORFLOW, message=message, function="__call__")
    symptom = replace(symptom, made_at=(Frame("repro.py", 6),))
    culprit = find_culprit(Source(Path("repro.py"), (IMPORTS + code).encode()), symptom)
    assert (culprit.call, culprit.context) == ("tf.as_string", "under XLA")


def test_a_docstring_loses_what_is_true_only_here(tmp_path):
    docstring = '"""A sum is wrong.\n\nIt is 3. See line 32, and run tfrepro.\nLike fuzz12."""'
    target = resolve_one(write(tmp_path / "a.py", docstring))
    assert origin.prose_of(target) == origin.Prose("A sum is wrong", ("It is 3.",))


def test_the_releases_that_a_script_names(tmp_path):
    target = resolve_one(write(tmp_path / "a.py", '"""Since TF 2.15, with NumPy 1.14."""'))
    assert origin.releases_named_by(target) == ["2.15.1", "2.15.0"]


def test_turning_the_filter_off_moves_no_line():
    code = "x = 'é'; import tensorflow as tf  # a\ndef f():\n    from keras import (\nops)\nf()\n"
    changed = Source(Path("a.py"), unfiltered(Source(Path("a.py"), code.encode())))
    assert changed.text.count("disable_traceback_filtering") == 2
    assert changed.tree.body[-1].lineno == 5
