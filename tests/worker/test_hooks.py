"""Listeners on plain functions, and the entrances of real releases."""

import inspect
import pickle
import sys
import types

import pytest
from support import needs, real

from tfrepro.model import Verdict
from tfrepro.releases import select
from tfrepro.source.script import Source
from tfrepro.targets import Script
from tfrepro.trials.lab import Lab
from tfrepro.worker import hooks

HEARD = """
import inspect
import tensorflow as tf
from _tfrepro import entrances, hooks

heard, absent = [], []
for name, entrance in sorted(vars(entrances).items()):
    if isinstance(entrance, entrances.Entrance):
        note = lambda *args, name=name: heard.append(name)
        if not entrance.listen(hooks.before(note)):
            absent.append(name)
assert absent in ([], ["NEW_OPERATION"]), absent  # newer releases make an Operation natively

for hook in entrances.FAST_EAGER_OP.listen(lambda original: lambda *args: original(*args)):
    assert inspect.isfunction(hook.owner.TFE_Py_FastPathExecute)  # the cheapest to call

tf.compat.v1.enable_eager_execution()
x = tf.constant(1.0)
del heard[:]
tf.negative(x)
assert heard == ["FAST_EAGER_OP"], heard
assert tf.function(lambda x: x + 1, autograph=False)(x).numpy() == 2
assert heard.count("CALL_FUNCTION") == heard.count("TRACE") == 1, heard
with tf.Graph().as_default(), tf.compat.v1.Session() as session:
    assert session.run(tf.constant(3)) == 3
for name in ("NEW_SESSION", "SESSION_RUN", "CLOSE_SESSION"):
    assert heard.count(name) == 1, (name, heard)
"""


@pytest.fixture
def module(monkeypatch):
    made = types.ModuleType("hooked")
    monkeypatch.setitem(sys.modules, "hooked", made)
    exec("class Kind:\n    half = staticmethod(lambda x: x / 2)\nlength = len", vars(made))
    exec("def double(x): return 2 * x", vars(made))
    return made


def test_the_last_listener_is_called_first(module):
    heard = []
    hooks.install(module, "double", hooks.before(lambda x: heard.append("first")))
    hooks.install(module, "double", hooks.before(lambda x: heard.append("last")))
    hooks.install(module, "double", hooks.after(lambda result, x: result + x))
    assert (module.double(2), heard) == (6, ["last", "first"])
    assert list(inspect.signature(module.double).parameters) == ["x"]


def test_a_hook_that_another_has_wrapped_stays(module):
    original = module.double
    inner = hooks.Hook(module, "double", hooks.after(lambda result, x: result + 1))
    outer = hooks.Hook(module, "double", hooks.after(lambda result, x: -result))
    inner.remove()
    assert module.double(2) == -5
    outer.remove()
    inner.remove()
    assert module.double is original


def test_a_hook_is_used_as_the_function_was(module):
    for path in ("Kind.half", "length", "double", "Missing.name", "Kind.missing"):
        hooks.install(module, path, hooks.before(lambda *_: None))
    assert module.Kind().half(4) == 2
    assert not hasattr(module.Kind, "missing")
    for function in (module.length, module.double):
        assert pickle.loads(pickle.dumps(function)) is function


@real
@pytest.mark.parametrize(
    "release", [pytest.param("1.15.5", marks=needs("1.15.5")), "2.15.1", "latest"]
)
def test_a_release_has_each_entrance_and_a_call_is_heard_once(release, tmp_path):
    path = tmp_path / "heard.py"
    path.write_text(HEARD)
    with Lab(select(release)[0]) as lab:
        outcome = Script(Source(path)).run(lab)
    assert outcome.verdict == Verdict.CLEAN, outcome
