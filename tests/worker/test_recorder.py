"""A recorder tells what a script does, and changes none of it."""

import json
import signal
import subprocess
import sys

import pytest
from support import ROOT, needs

# Runs each script with each recorder, or plainly. A recorder patches its process, and signals it.
DRIVER = """
import contextlib, io, json, sys
sys.path.append(sys.argv[1])
from worker import cost_recorders

def outcome(code, recorder, options):
    names, events, out, end = {"__name__": "__main__"}, [], io.StringIO(), None
    with contextlib.redirect_stdout(out):
        try:
            if recorder:
                getattr(cost_recorders, recorder)(events.append, **options).run(code, "a.py", names)
            else:
                exec(compile(code, "a.py", "exec"), names)
        except BaseException as error:
            end = [type(error).__name__, str(error), repr(error.__context__)]
    return {"behaviour": [out.getvalue(), end, sorted(names)], "events": events}

print(json.dumps([outcome(*job) for job in json.load(sys.stdin)]))
"""
RECORDERS = ["Recorder", "GrowthRecorder", "TimingRecorder"]
NUMPY = "import numpy as np\n"
SCRIPTS = {
    "prints": "print(); print('a', 1, None, [1, 'b'], sep='|', end='!'); print(print('x'))",
    "percent": "t = (1, 2)\nprint('%d %d' % t, '%5.1f%% %r' % (1, 'a'), '%(a)s' % {'a': t})",
    "format": "print('{1} {0:>4} {a} {{}}'.format(1, 2, a=3), '{}{}'.format(*'ab'), format(1))",
    "sums of text": "print('a' + 'b' + str(1), '-' * 3, 'a{}'.format(1).upper(), b'%d' % 1)",
    "f-strings": "w = 6\nprint(f'{w!r:>{w}} {{}} {w / 7:.2f}' 'end', f'{f\"{w}\"}', f'')",
    "stars": "print(*iter([1, 2]), 3, *'ab', **{'sep': '-'})\nprint('%s%s' % (*'a', 1))",
    "order": "n = iter(range(9))\nprint(next(n), '%d' % next(n), f'{next(n)}', end=str(next(n)))",
    "pprint": "import pprint\npprint.pprint({'b': 1, 'a': 2}, None, 2)",
    "future": '"""Doc."""\nfrom __future__ import division, print_function\nprint(1 / 2, __doc__)',
    "docstrings": """
class A:
    "Of A."
    def f(self):
        "Of f."
print(A.__doc__, A.f.__doc__)""",
    "try": """
def f(n):
    for i in range(4):
        try:
            if i == 0: continue
            if i == n: break
            if i == 3: return 'early'
            1 / (i - 1)
        except ZeroDivisionError as error:
            print('caught', error)
        else:
            print('else', i)
        finally:
            print('finally', i)
    else:
        return 'exhausted'
print(f(2), f(9))""",
    "loops": "for i in (1, 2):\n    pass\nelse:\n    print(i)\nwhile i:\n    i -= 1\n    break",
    "chained errors": "try:\n    {}[1]\nexcept KeyError:\n    raise ValueError('second')",
    "raised again": "try:\n    1 / 0\nexcept Exception:\n    print('seen')\n    raise",
    "an error of its own": "print(1)\n[][0]\nprint(2)",
    "an outer handler": """
import contextlib
with contextlib.suppress(IndexError):
    [][0]
    print('never')
print('on')""",
    "StopIteration": """
try:
    next(iter(()))
except StopIteration:
    print('stop')
next(iter(()))""",
    "generators": """
def g():
    try:
        print('got', (yield 1))
        yield from (2, 3)
    except KeyError:
        yield 'thrown'
    finally:
        print('closed')
it = g()
print(next(it), it.send('x'), it.throw(KeyError()))
it.close()
left = (n for n in range(3))
left
print(n for n in ()) if not left else print(list(left))""",
    "classes": """
class A:
    __x = 1
    for n in range(2):
        print(__x, n)
    def print(self, *values):
        return values
class B(A):
    def print(self, value):
        print(super().print(value), __class__.__name__)
    def on_epoch_end(self, epoch):
        return epoch
B().print(B().on_epoch_end(2))""",
    "async": """
import asyncio
async def one():
    return 1
async def main():
    try:
        print('one', await one(), f'{await one()}')
    except KeyError:
        pass
loop = asyncio.new_event_loop()
loop.run_until_complete(main())
loop.close()""",
    "main": "if __name__ == '__main__':\n    x = y = 1\n    a, *b = 1, 2\n    print(x, y, a, b)",
    "exit": "import sys\ntry:\n    sys.exit(3)\nexcept Exception:\n    print('no')\nprint('never')",
    "semicolons": "a = 1; a += 1; print(a); assert a == 1, 'two'; print('never')",
    "own print": "import sys\ndef print(*a):\n    sys.stdout.write(repr(a))\nprint('a', 1)",
    "own names": "type = str = len = repr = 1\nfrom time import time\ntime = 2\nprint(type, time)",
    "timers": """
import time, timeit
start = time.time()
print(time.time() - start >= 0, len(timeit.repeat('1', number=1, repeat=2)))""",
    "odd values": NUMPY
    + """
for v in (np.zeros((0, 2)), np.array(['a']), np.ones(999), [[1], [2, 3]], 2**70, 1j, np.float32):
    print(v)
masked = np.ma.masked_invalid([1.0, np.nan])
print(masked, np.matrix([[1, 2]]), np.array([None]), [np.ones((2, 2)), np.ones(3)])""",
    "freed values": """
class A:
    def __del__(self):
        print('freed')
a = A()
print('%.2s' % a)
del a
print('after')""",
    "a value with no text": """
class A:
    def __str__(self):
        raise NotImplementedError
    def __repr__(self):
        return 'A()'
print('%r' % A(), f'{A()!r}')""",
    "a large sum": "print(" + " + ".join(["1"] * 200) + ")",
}


def drive(jobs, python=sys.executable):
    return subprocess.run(
        [python, "-B", "-c", DRIVER, ROOT / "tfrepro"],
        input=json.dumps(jobs),
        capture_output=True,
        text=True,
        timeout=300,
    )


def outcomes(jobs, python=sys.executable):
    finished = drive(jobs, python)
    assert finished.returncode == 0, finished.stderr
    return json.loads(finished.stdout)


def events_of(code, *kinds, recorder="Recorder", **options):
    (outcome,) = outcomes([(code, recorder, options)])
    return [event for event in outcome["events"] if event["kind"] in kinds]


def behaviours_on(python):
    keys = [(name, recorder) for name in SCRIPTS for recorder in ("", *RECORDERS)]
    found = outcomes([(SCRIPTS[name], recorder, {}) for name, recorder in keys], python)
    return {key: outcome["behaviour"] for key, outcome in zip(keys, found, strict=True)}


@pytest.fixture(scope="module")
def behaviours():
    return behaviours_on(sys.executable)


@pytest.mark.parametrize("name", SCRIPTS)
def test_a_script_behaves_as_it_does_unwatched(behaviours, name):
    printed, end, _ = plain = behaviours[name, ""]
    assert printed or end[0] != "SyntaxError"
    assert [behaviours[name, recorder] for recorder in RECORDERS] == [plain] * len(RECORDERS)


@needs("1.0.1")
def test_it_does_so_on_python_3_6_too(old):
    found = behaviours_on(old.environment.python)
    assert [key for key, behaviour in found.items() if behaviour != found[key[0], ""]] == []


@needs("1.0.1")
def test_it_goes_on_after_a_refusal_and_raises_that_at_the_end(old):
    code = "import tensorflow as tf\ntf.reshape([1], [2])\nprint('on')\n[][0]\nprint('never')"
    (outcome,) = outcomes([(code, "Recorder", {})], old.environment.python)
    printed, end, _ = outcome["behaviour"]
    errors = [(e["classes"][0], e["is_own"]) for e in outcome["events"] if e["kind"] == "raised"]
    assert (printed, end[0]) == ("on\n", "ValueError")
    assert errors == [("ValueError", False), ("IndexError", True)]


@needs("1.0.1")
def test_patience_ends_a_script_that_is_stuck_and_no_loop_that_goes_on(old):
    def status(code):
        job = (f"import time, tensorflow\n{code}", "Recorder", {"patience": 3})
        return drive([job], old.environment.python).returncode

    assert status("time.sleep(200)") == -signal.SIGALRM
    assert status("for _ in range(70):\n    time.sleep(0.05)") == 0


def test_a_value_is_told_with_its_label_however_it_is_formatted():
    forms = ["'a:', x", "'a: %s' % x", "'a: %s' % (x,)", "'a: {}'.format(x)", "f'a: {x}'"]
    code = NUMPY + "x = np.float32([[np.nan, -0.0]])\n" + "\n".join(f"print({f})" for f in forms)
    values = [value for e in events_of(code, "shown")[1:] for value in e["values"]]
    told = [(v["label"].strip(), v["numbers"], v["shape"], v["dtype"]) for v in values]
    assert told == [("a:", ["nan", "-0.0"], [1, 2], "float32")] * len(forms)


def test_an_event_says_where_and_how_a_value_was_shown():
    code = "x = 1  # one\nx + 1\nprint('title')\nprint(x)\nobject()\ndef f():\n    y = 3\nf()"
    assert [(e["place"], e["how"], e["text"]) for e in events_of(code, "shown")] == [
        ("x = 1", "variable", "1"),
        ("x + 1", "expression", "2"),
        ("print('title')", "banner", "title"),
        ("print(x)", "print", "1"),
    ]


def test_an_error_is_told_once_whether_or_not_it_is_caught():
    code = "def f(n):\n    return 1 / n\nfor n in (1, 0):\n    try:\n        f(n)\n"
    code += "    except Exception:\n        pass\nif n == 0:\n    f(0)"
    passed, caught, last = events_of(code, "passed", "raised")
    assert (passed["kind"], passed["place"]) == ("passed", "f(n)")
    assert (caught["is_caught"], caught["places"]) == (True, ["f(n)", "return 1 / n"])
    assert (last["is_caught"], last["place"]) == (False, "f(0)")
    assert last["classes"][:2] == ["ZeroDivisionError", "ArithmeticError"]


def test_an_error_that_a_with_block_expects_is_not_told_as_uncaught():
    code = "import unittest\nwith unittest.TestCase().assertRaises(ValueError):\n    int('a')"
    assert [e["place"] for e in events_of(code, "raised") if not e["is_caught"]] == []


def test_of_a_long_loop_it_tells_the_first_prints_and_the_last():
    texts = [e["text"] for e in events_of("for n in range(9999):\n    print(n)", "shown")]
    assert (texts[:2], texts[-1]) == (["0", "1"], "9998")
    assert len(texts) < 100


def test_an_error_is_told_however_much_was_told_before():
    code = "".join(f"x{n} = {n}\n" for n in range(2000)) + "int('a')"
    assert [event["place"] for event in events_of(code, "raised")] == ["int('a')"]


def test_a_condition_is_evaluated_at_the_end():
    (event,) = events_of("x = 1\nx = 2", "condition", condition="x == 2")
    assert event["holds"]


def test_an_endless_loop_is_ended_past_its_handlers_and_its_sleep():
    code = "import time\nwhile True:\n    try:\n        time.sleep(999)\n"
    code += "    except Exception:\n        pass\nprint(1)"
    loop, after = events_of(code, "loop", "shown", recorder="GrowthRecorder", loops=["while True:"])
    assert (loop["is_cut"], after["text"]) == (True, "1")


def test_a_long_statement_is_read_by_the_clock_and_then_ends_the_script():
    code = "from worker import cost_recorders\ncost_recorders._SECONDS_UNSEEN = 0.1\n"
    code += "import threading\nthreading.Event().wait(60)\nprint(1)"
    kinds, place = ("loop", "raised"), "threading.Event().wait(60)"
    (loop,) = events_of(code, *kinds, recorder="GrowthRecorder", again=place)
    assert (loop["is_sampled"], len(loop["readings"])) == (True, 50)


def test_a_script_with_no_loop_has_a_statement_run_again():
    code = "left = list(range(50))\nleft.pop()"
    (loop,) = events_of(code, "loop", recorder="GrowthRecorder", again="left.pop()")
    assert loop["place"] == "left.pop()"
    assert 40 < loop["readings"][-1][0] <= 50


def test_a_scripts_own_timings_are_told_and_the_forms_are_timed():
    code = "time = iter([1, 3]).__next__\nstart = time()\nsum([1])\nprint(time() - start)"
    took, timed = events_of(code, "took", "timed", recorder="TimingRecorder", forms=["start", "?"])
    assert (took["seconds"], timed["code"]) == (2, "start")
    assert "sum([1])" in took["code"]
