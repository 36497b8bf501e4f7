"""The script that is written for a report gives its verdict under plain Python."""

import ast
import subprocess
import sys

import pytest
from support import needs

from tfrepro.checks.costs import Grows, Slower
from tfrepro.checks.findings import GUESSED
from tfrepro.checks.output import Logs, Prints
from tfrepro.checks.raising import Accepts, Crashes, OwnCheckFails, Raises
from tfrepro.checks.values import Gives
from tfrepro.claims.claim import Claim
from tfrepro.claims.reading import Reading, expression_claim
from tfrepro.claims.writing import script_of, symptom_of

GIVES = Gives(wrong=["0"], right=["2"], at=["print(x)"])
LEAKS = "kept = []\nfor _ in range(200):\n    kept.append(b'x' * 500000)"
TIMES = "clock = iter([0, 9, 0, 1]).__next__\n" + "t = clock()\nprint(clock() - t)\n" * 2


def reading_of(code, *checks):
    return Reading(code, tuple(Claim("value", "it is wrong", "", check) for check in checks))


@pytest.fixture
def ran(tmp_path):
    def ran(reading, python=sys.executable):
        (tmp_path / "repro.py").write_text(script_of(reading), encoding="utf-8")
        command = [python, "-E", "repro.py"]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=200)

    return ran


def ending(finished):
    return finished.returncode, "BugShows: " in "".join(finished.stderr.splitlines()[-1:])


SHOWN, PASSED, SKIPPED, BROKEN = (1, True), (0, False), (125, False), (1, False)
ENDINGS = [
    ("x = 0\nprint(x)", GIVES, SHOWN),
    ("x = 2\nprint(x)", GIVES, PASSED),
    ("x = 7\nprint(x)", GIVES, SKIPPED),
    ("print(x)", GIVES, BROKEN),
    ("import sys\nx = 0\nprint(x)\nsys.exit(0)", GIVES, SHOWN),
    ("import os\nos.write(1, b'y 1')", Prints(logged=["y: 1.0"]), SHOWN),
    ("print('y', 2)", Prints(logged=["y 1"]), SKIPPED),
    ("print('y', 2)", Prints(logged=["y 1"], witnessed=True), PASSED),
    ("import os\nos.write(2, b'W] too late')", Logs(pattern="too late"), SHOWN),
    ("int('1')", Accepts(at=["int('1')"]), SHOWN),
    ("int('a')", Accepts(at=["int('a')"]), PASSED),
    ("int('a')", Crashes(), PASSED),
    ("import sys\nsys.exit(0)\nint('a')", Accepts(at=["int('a')"]), SKIPPED),
    (TIMES, Slower(), SHOWN),
    (LEAKS, Grows(recording={"loops": ["for _ in range(200):"]}), SHOWN),
]


@pytest.mark.parametrize(("code", "check", "right"), ENDINGS)
def test_it_fails_where_the_bug_is_and_skips_where_nothing_is_settled(ran, code, check, right):
    assert ending(ran(reading_of(code, check))) == right


@needs("1.0.1")
def test_it_does_so_on_python_3_6_too(ran, old):
    endings = [ending(ran(reading_of(*case[:2]), old.environment.python)) for case in ENDINGS]
    assert endings == [case[2] for case in ENDINGS]


@pytest.mark.parametrize(
    "start",
    [
        '"""Doc."""\nfrom __future__ import division',
        '"""\n# The report\'s code\n"""',
        "# The report's code",
        "import os; y = 1",
        "import os\nos.environ['A'] = '1'\nos.chdir('..')",
        "re = sys = type = len = time = weigh = RIGHT = SHOWS = 3",
        "from time import time",
        "from numpy import *",
        "class Recorder: pass",
        "class Entry: pass",
        "Finding = Transcript = None",
        "s = 'é\u2028\x0c'",
    ],
)
def test_no_start_of_a_script_confuses_its_check(ran, start):
    finished = ran(reading_of(f"{start}\nx = 0\nprint(x)", GIVES))
    assert (ending(finished), finished.stdout) == (SHOWN, "0\n"), finished.stderr[-500:]


def test_what_the_script_writes_is_passed_on_once(ran):
    code = "import sys\nprint('y', 1)\nprint('late', file=sys.stderr)"
    finished = ran(reading_of(code, Prints(logged=["y 1"]), Logs(pattern="late")))
    assert (finished.stdout, finished.stderr.splitlines()[0]) == ("y 1\n", "late")


def test_a_script_that_fails_by_itself_gets_no_check():
    raises = Raises(pattern="^ValueError")
    for checks in ([], [raises], [OwnCheckFails()], [raises, Crashes(role=GUESSED)]):
        assert script_of(reading_of("int('a')\n", *checks)) == "int('a')\n"
    assert symptom_of(reading_of("int('a')", raises)) == "^ValueError"
    assert symptom_of(reading_of("int('a')", GIVES)) == "^BugShows"
    assert "|SIGSEGV|" in symptom_of(reading_of("int('a')", Crashes()))


@pytest.mark.parametrize(("condition", "right"), [("x == 1  # so", PASSED), ("x == 2", SHOWN)])
def test_the_users_condition_is_checked_at_the_end(ran, condition, right):
    assert ending(ran(Reading("x = 1", (expression_claim(condition),)))) == right


@pytest.mark.parametrize("between", ["\n", "\r", "\x0c", "\u2028", "\0", "'", '"""', "\\"])
def test_a_strangers_text_enters_only_as_a_literal_or_a_comment(between):
    text = f"y 1{between}), stranger(), ({between}"
    script = script_of(Reading("print(1)", (Claim("value", text, text, Prints(logged=[text])),)))
    nodes = list(ast.walk(ast.parse(script.encode())))
    assert "stranger" not in {node.id for node in nodes if isinstance(node, ast.Name)}
    assert text in [node.value for node in nodes if isinstance(node, ast.Constant)]
