import json
from pathlib import Path

import pytest

from tfrepro.errors import UsageError
from tfrepro.source.script import Source


@pytest.mark.parametrize(
    ("name", "text", "needs_pytest"),
    [
        ("test_a.py", "def test_a(tmp_path): pass", True),
        ("a_test.py", "print(1)\ndef test_a(): pass", True),
        ("a.py", "import tensorflow as tf\ntf.random.set_seed(1)\ndef test_a(): pass", True),
        ("a.py", "class Sums(tf.test.TestCase):\n def test_a(self): pass", True),
        ("a.py", "def test_a(): pass\nif __name__ == '__main__': pytest.main([__file__])", True),
        ("test_a.py", "def test_a(): pass\ntest_a()", False),
        ("test_a.py", "class T(TestCase):\n def test_a(self): pass\ntf.test.main()", False),
        ("test_a.py", "def test_step(x): pass\nfor x in data: train(x)", False),
        ("a.py", "def test(): pass\nprint(1)", False),
        ("test_a.py", "assert 1", False),
    ],
)
def test_which_files_are_for_pytest(name, text, needs_pytest):
    assert Source(Path(name), text.encode()).needs_pytest is needs_pytest


def notebook(*sources):
    cells = [{"cell_type": "code", "source": each.splitlines(True)} for each in sources]
    return Source(Path("a.ipynb"), json.dumps({"nbformat": 4, "cells": cells}).encode())


def test_python_that_looks_like_a_magic_is_kept():
    code = 'x = (7\n%len("ab"))\ny = """\n!kept\n"""\nz = (x\n!= 1)  # it\'s\n!ls\nw = 2'
    names = {}
    exec(notebook(code, "%%bash\nrm x", "from __future__ import annotations").text, names)
    assert [names[name] for name in "xyzw"] == [1, "\n!kept\n", False, 2]


def test_a_notebook_asks_for_well_known_packages_only():
    lines = "%pip install -q scipy tensorflow==2.4 ./mine\n!pip install 'six>=1' -i http://a/b"
    assert notebook(lines).requirements == ["scipy"]


@pytest.mark.parametrize(
    "content", ['{"cells": [{"cell_type": "code", "sou', "{}", '{"cells": []}', ""]
)
def test_a_notebook_with_nothing_to_run_is_refused(tmp_path, content):
    (tmp_path / "a.ipynb").write_text(content)
    with pytest.raises(UsageError, match="notebook"):
        Source(tmp_path / "a.ipynb")
