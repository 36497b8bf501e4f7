"""Checks are copied into scripts, whole and with nothing else."""

import ast
import subprocess
import sys
from collections import Counter

import pytest
from support import needs

from tfrepro.source import copying
from tfrepro.source.copying import copy_checks, name_in_copy, names_taken_by
from tfrepro.source.names import DEFINITIONS, Names

OFFERED = [node.name for node in copying._library() if isinstance(node, DEFINITIONS)]
CLAIM = """
run = Transcript([], "[1.0, 2.0]", "")
raise BugShows(Prints(logged=["[1, 2]"]).judge(run).detail)
"""


@pytest.mark.parametrize("taken", [frozenset(), frozenset("*")])
def test_each_copy_stands_alone_and_needs_no_annotations(taken):
    for name in OFFERED:
        text = str(copy_checks(f"{name}, {name_in_copy(name, taken)}", taken))
        names = Names(ast.parse(text, feature_version=(3, 6)))
        assert not names.undefined, name
        assert {name, name_in_copy(name, taken)} & names.defined
        assert "typing" not in text
        assert "from ." not in text


def test_defaults_are_spaced_as_they_are_without_annotations():
    assert "def unequal(one, other, of_each=0, of_largest=0):" in str(copy_checks("unequal"))


def test_no_two_modules_define_one_name():
    defining = (node for node in copying._library() if not copying.is_import(node))
    names = Counter(name for node in defining for name in copying.names_bound_by(node))
    assert [name for name, count in names.items() if count > 1] == []


def test_only_what_is_used_is_copied_and_comments_stay():
    copied = copy_checks("assert_not_slower(step, than=other, factor=2)")
    assert copied.imports == ["import statistics", "import time"]
    assert Names(ast.parse(str(copied))).defined == {
        *("statistics", "time", "seconds", "assert_not_slower")
    }
    assert "# two to warm up" in str(copied)


@pytest.mark.parametrize(
    "script",
    [
        "import re",
        "re = math = sys = len = any = split_text = is_number = is_number_ = 3",
        "from time import time",
        "from numpy import *\nfrom os import *",
    ],
)
def test_a_script_and_its_check_keep_their_own_meanings_of_a_name(script):
    copied = copy_checks(CLAIM, names_taken_by(ast.parse(script)))
    before, after = {}, {}
    exec(script, before)
    with pytest.raises(AssertionError, match=r"it prints \[1.0, 2.0\]"):
        exec(f"{script}\n{copied}\n{script}\n{CLAIM}", after)
    after = {}
    exec(f"{script}\n{copied}", after)
    assert all(after[name] is value for name, value in before.items())


def test_a_module_that_a_script_forgot_to_import_stays_missing():
    assert "import re as re_" in copy_checks(CLAIM, names_taken_by(ast.parse("re.sub"))).imports


def ends_with(python, code):
    program = f"{copy_checks(code)}\n{code}".encode()
    return subprocess.run([python, "-"], input=program, capture_output=True).stderr.decode()


def test_a_copy_runs_by_itself():
    assert "BugShows: it prints [1.0, 2.0]" in ends_with(sys.executable, CLAIM)


@needs("1.0.1")
def test_a_copy_of_everything_runs_on_python_3_6(old):
    code = f"{', '.join(OFFERED)}\n{CLAIM}"
    assert "BugShows: it prints [1.0, 2.0]" in ends_with(old.environment.python, code)
