"""Writes a new case that already runs."""

import json
import re
from pathlib import Path

from tfrepro.corpus.cases import Case, id_of, list_cases
from tfrepro.errors import UsageError
from tfrepro.output import files

_TRACKERS = {"tf": "tensorflow/tensorflow", "keras": "keras-team/keras"}

_REPRO = '''"""Say in one line what goes wrong.

Then say why it does.

Workaround: say what to do instead.
"""

import numpy as np
import tensorflow as tf

v1 = getattr(tf.compat, "v1", tf)


def check_sum(size):
    values = np.arange(size, dtype="float32")
    with v1.Session(graph=tf.Graph()) as session:
        actual = session.run(tf.reduce_sum(values))
    np.testing.assert_allclose(actual, values.sum())


if __name__ == "__main__":
    check_sum(size=7)
'''

_TEST = """import pytest

pytestmark = pytest.mark.report({url})


# Once it shows the bug, run `tfrepro matrix` with --results, and take marks from `tfrepro propose`.
@pytest.mark.parametrize("size", [2, 7])
def test_sum_equals_numpy(repro, size):
    repro.check_sum(size)


@pytest.mark.control
def test_sum_of_one_value(repro):
    repro.check_sum(size=1)
"""


def new_case(name: str, corpus: Path, *, url: str | None = None) -> Case:
    """`name` is an id such as tf61885, or an id and a few words: tf61885_constant_lost."""
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name):
        raise UsageError(f"{name!r} cannot name a case: write it like tf61885_constant_lost.")
    folder = corpus.absolute() / name
    case_id = id_of(folder)
    taken = [
        case.folder
        for case in (list_cases(corpus) if corpus.exists() else [])
        if case.id == case_id
    ]
    if taken or folder.exists():
        raise UsageError(f"{[*taken, folder][0]} exists already: choose another id.")
    numbered = re.fullmatch(r"([a-z]+)(\d+)", case_id)
    if url is None and numbered and numbered[1] in _TRACKERS:
        url = f"https://github.com/{_TRACKERS[numbered[1]]}/issues/{numbered[2]}"
    test = _TEST.format(url=_literal(url))
    files.create_all(folder, {"repro.py": _REPRO.encode(), f"test_{case_id}.py": test.encode()})
    return Case(folder)


def _literal(url: str | None) -> str:
    return json.dumps(url) if url else "None"
