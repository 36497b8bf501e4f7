"""Reports, and the events that a scripted lab tells of their scripts."""

import ast
import contextlib
import re
from dataclasses import replace
from pathlib import Path

import pytest
from scripted import fails, passes

from tfrepro.triage import triage
from tfrepro.trials import machine

START = "import tensorflow as tf\n"
CODE = "unused = tf.ones(3)\ny = tf.reshape(tf.ones(6), [2, 4])\nprint('y:', y)"
MESSAGE = "Cannot reshape a tensor with six elements"
LOG = f"ValueError: {MESSAGE}"
SUM = "unused = tf.ones(3)\ntotal = tf.add(20, 30)\nprint('sum:', total)"
WRONG_SUM = ("It prints 70 instead of 50.", SUM, "")


@pytest.fixture(autouse=True)
def by_itself(monkeypatch):
    """Scripted timings need no quiet machine, and no link leads to GitHub."""
    monkeypatch.setattr(machine, "exclusive", contextlib.nullcontext)
    monkeypatch.setenv("GITHUB_API_URL", "none, unless the test sets it")


def report_of(words="It fails.", code=CODE, log=LOG, release="2.10.0", title=""):
    text = f"# {title}\n\n" if title else ""
    text += f"TensorFlow version: {release}\n\n" if release else ""
    text += f"{words}\n\n```python\n{START}{code}\n```\n"
    return f"{text}\nOutput:\n```\n{log}\n```\n" if log else text


def triaged(text, **options):
    Path("report.md").write_text(text)
    return triage("report.md", trust=True, **options)


def quickly(text, **options):
    return triaged(text, quick=True, **options)


def as_reported(**more):
    return fails("ValueError", message=MESSAGE, **more)


def lacks(missing, name="ImportError", message="it is not here"):
    return fails(name, message=message, missing=missing, excuse=f"it lacks: {message}")


def played(run, script, *more, **outcome):
    """Tell a run as a recorder would.

    `script` maps a piece of a statement to what that statement prints, or to the error it raises.
    """
    events, errors, lines = [], [], run.text.splitlines()
    for statement in ast.parse(run.text).body:
        place = lines[statement.lineno - 1].partition("#")[0].strip()
        act = next((act for piece, act in script.items() if piece in place), None)
        if isinstance(act, Exception):
            errors.append(fails(type(act).__name__, statement.lineno, str(act)))
            events.append(raised(place, act))
        elif not isinstance(statement, ast.Import):
            events += [] if act is None else [shown(place, act)]
            events.append({"kind": "done", "place": place, "seconds": outcome.get("seconds", 0.01)})
    stdout = "".join(f"{event['text']}\n" for event in events if event["kind"] == "shown")
    ending = errors[0] if errors else passes()
    return replace(ending, events=(*events, *more), **{"stdout": stdout, **outcome})


def raised(place, error, *, is_caught=False):
    classes = [kind.__name__ for kind in type(error).__mro__]
    facts = {"message": str(error), "places": [place], "is_caught": is_caught, "is_own": False}
    return {"kind": "raised", "place": place, "classes": classes, **facts}


def shown(place, text):
    label, _, rest = text.rpartition(": ")
    value = {"label": label, "words": " ".join(re.findall(r"\w+", place)[1:]), "text": rest}
    if re.fullmatch(r"-?[\d.]+|nan", rest):
        value |= {"numbers": [rest], "shape": [], "dtype": "float32"}
    return {"kind": "shown", "place": place, "how": "print", "text": text, "values": [value]}


def reshapes(run, has_the_bug):
    """Play `CODE`."""
    if has_the_bug and "tf.reshape" in run.text:
        return played(run, {"tf.reshape": ValueError(MESSAGE)})
    return played(run, {"print('y": "y: 8"})


def adds(run, total):
    """Play `SUM`."""
    return played(run, {"print(": f"sum: {total if 'tf.add(' in run.text else 0}"})


def bug_between(first, fixed):
    return lambda run: reshapes(run, not run.before(first) and run.before(fixed))
