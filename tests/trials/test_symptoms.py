"""The frames of a symptom, from a failure as the worker describes it."""

import pytest
from support import real, write

from tfrepro.model.symptom import CallFrame
from tfrepro.source.script import Source
from tfrepro.trials.symptoms import Raised, of_exception
from tfrepro.worker.owners import OURS

pytestmark = real  # a workspace needs an environment

SESSION = "/env/lib/python3.6/site-packages/tensorflow/python/client/session.py"


@pytest.fixture
def workspace(old, tmp_path):
    script = write(tmp_path / "a.py", "import tensorflow as tf\ny = tf.sort(x)\nsession.run(y)\n")
    with old.workspace(Source(script)) as workspace:
        yield workspace


@pytest.mark.parametrize(
    "heading", ["Original stack trace for 'sort':", "Stack trace for op definition: "]
)
@pytest.mark.parametrize("start", [0, 1], ids=["whole paths", "without their first slash"])
def test_where_an_op_was_made_is_kept_apart_from_where_it_ran(workspace, heading, start):
    script = str(workspace.script)
    message = (
        f"no good\n\n{heading}\n"
        f'  File "{OURS[start:]}/boot.py", line 17, in <module>\n'
        f'  File "{script[start:]}", line 2, in <module>\n'
    )
    frames = [(script, 3, "<module>"), (SESSION, 9, "run")]
    symptom = of_exception(Raised(["InvalidArgumentError"], message, frames), workspace)
    assert symptom.calls == (
        CallFrame("a.py", 3, "<module>", is_users=True),
        CallFrame("tensorflow/python/client/session.py", 9, "run", package="tensorflow"),
    )
    assert symptom.other_calls == (CallFrame("a.py", 2, "<module>", is_users=True),)
    assert [frame.text for frame in symptom.made_at] == ["y = tf.sort(x)"]
    assert symptom.statement == "session.run(y)"
