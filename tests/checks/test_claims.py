"""The checks of a report's claims, on what the recorder tells of plain scripts."""

import builtins
import contextlib
import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tfrepro.checks.agreement import Disagrees
from tfrepro.checks.costs import Grows, Slower
from tfrepro.checks.findings import (
    CHANGED,
    CONTEXT,
    GONE,
    GUESSED,
    IDLE,
    OPEN,
    QUOTED,
    REFUSED,
    RIGHT,
    SHOWS,
    UNREACHED,
    Check,
    Finding,
    Transcript,
    weigh,
)
from tfrepro.checks.output import Announces, Logs, Prints
from tfrepro.checks.quoted import Entry
from tfrepro.checks.raising import Accepts, Crashes, Fails, Hangs, OwnCheckFails, Raises
from tfrepro.checks.values import Gives, IsFalse
from tfrepro.worker.instrumenting import RECORDER

NOT_CLEAN = (SHOWS, OPEN, IDLE, CHANGED, UNREACHED)


def run(code, check, **names):
    events, out = [], io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.suppress(Exception, SystemExit):
        recorder = check.recorder(events.append, **check.recording)
        recorder.run(code, "a.py", {"np": np, "fail": fail, **names})
    delattr(builtins, RECORDER)
    return Transcript(events, out.getvalue(), "")


def state(check, code, **names):
    return check.judge(run(code, check, **names)).state


def fail(error):
    if error:
        raise error


def caught(*calls):
    return "".join(f"try:\n    {call}\nexcept Exception:\n    pass\n" for call in calls)


@pytest.mark.parametrize(
    ("told", "value", "right"),
    [
        ({"wrong": ["0"], "right": ["2.996"]}, "tf.Tensor(0.0, shape=(), dtype=float32)", SHOWS),
        ({"wrong": ["0"], "right": ["2.996"]}, 2.9957323, RIGHT),
        ({"wrong": ["0"], "right": ["2.996"]}, 7.0, CHANGED),
        ({"wrong": ["0"], "right": ["0.5"]}, np.full(3, 0.5), RIGHT),
        ({"wrong": ["1"], "right": ["2"]}, np.ones(512), SHOWS),
        ({"wrong": ["3.5"]}, 7.0, GONE),
        ({"wrong": ["nan"]}, np.array([1, np.nan, 0]), SHOWS),
        ({"wrong": ["nan"]}, np.append(np.ones(9999), np.nan), SHOWS),
        ({"wrong": ["nan"]}, np.array([1.0, 2, 0]), RIGHT),
        ({"wrong": ["nan"]}, 'Tensor("add:0", shape=(2,))', IDLE),
        ({"wrong": ["none"]}, None, SHOWS),
        ({"wrong": ["-inf"]}, np.array([1, -np.inf]), SHOWS),
        ({"right": ["[1, 2]"]}, np.array([2, 1]), SHOWS),
        ({"right": ["[1, 2]"]}, np.array([[1], [2]]), RIGHT),
        ({"right": ["(None, 3)"]}, "(?, 3)", RIGHT),
        ({"wrong": ["float32"], "right": ["float64"]}, "<dtype: 'float64'>", RIGHT),
        ({"wrong": ["-0.0"], "right": ["0.0"], "tolerance": 0}, 0.0, RIGHT),
        ({"wrong": ["-0.0"], "right": ["0.0"], "tolerance": 0}, -0.0, SHOWS),
        ({"wrong": ["16777217"], "right": ["16777216"]}, 16777216, RIGHT),
        ({"wrong": ["[[1, 2], [3, 4]]"]}, np.array([[1, 2], [3, 4]]), SHOWS),
        ({"wrong": ["[[1, 2], [3, 4]]"]}, np.array([1, 2, 3, 4]), GONE),
    ],
)
def test_stated_values_are_compared_as_numbers(told, value, right):
    assert state(Gives(at=["print(x)"], **told), "print(x)", x=value) == right


def test_a_value_that_the_script_calls_expected_is_no_result():
    code = "print('expected', 2, 'got', 0)"
    assert state(Gives(wrong=["0"], right=["2"], at=[code]), code) == SHOWS


def test_a_nan_amid_a_long_loop_is_not_taken_for_cured():
    code = "for n in range(100):\n    print(np.nan if n == 70 else 1.0)"
    check = Gives(wrong=["nan"], at=[code.split("\n")[1].strip()])
    assert state(check, code) in NOT_CLEAN


@pytest.mark.parametrize(
    ("told", "printed", "right"),
    [
        ({"logged": ["g: [0.5 1.  0.5]"]}, "g: [0.50000001, 1.0, 0.5]", SHOWS),
        ({"logged": ["g: [0.5 1.]"], "right": ["g: [0.5 0.5]"]}, "g: [0.5 0.5]", RIGHT),
        ({"logged": ["g: [0.5 1.]"], "right": ["g: [0.5 0.5]"]}, "g: [7. 7.]", CHANGED),
        ({"logged": ["m: [[1 2] [3 4]]"]}, "m: [1 2 3 4]", GONE),
        ({"logged": ["3s - <A at 0x7f01>: 7"]}, "20ms - <A at 0x7fa2>: 7", SHOWS),
        ({"logged": ["y 1.23456"]}, "y 1.23465", SHOWS),
        ({"logged": ["y 1.23456"], "witnessed": True}, "y 1.2349", CHANGED),
        ({"logged": ["a 1\nb 2"]}, "a 2\nb 1", GONE),
        ({"logged": ["loss nan"], "is_random": True}, "loss 0.1234", GONE),
        ({"logged": ["loss 0.9876"], "is_random": True}, "loss 0.1234", IDLE),
        ({"logged": ["some other words"]}, "y 1", IDLE),
        ({"right": ["y 2"]}, "y 1", SHOWS),
    ],
)
def test_quoted_output_is_compared_line_by_line(told, printed, right):
    assert state(Prints(**told), "print(x)", x=printed) == right


FLOATS = st.floats(-1e6, 1e6, width=32, allow_subnormal=False)


def spellings(values):
    array = np.array(values, "float32")
    plain = np.array2string(array, floatmode="unique", precision=None)
    listed = str(array.tolist())
    return [
        plain,
        listed,
        f"array({listed}, dtype=float32)",
        f"tf.Tensor({plain}, shape=({len(array)},), dtype=float32)",
        f"<tf.Tensor: id=7, shape=({len(array)},), dtype=float32, numpy=array({listed})>",
    ]


@given(st.lists(FLOATS, min_size=1, max_size=5), st.integers(0, 4), st.integers(0, 4))
def test_an_array_is_known_however_it_is_spelt_and_another_is_not(values, one, other):
    quote = Entry(spellings(values)[one])
    assert quote.quotes(Entry(spellings(values)[other]))
    assert not quote.quotes(Entry(spellings([*values[:-1], 2 * abs(values[-1]) + 1])[other]))
    assert not quote.quotes(Entry(spellings([*values, 1])[other]))


@given(st.floats(1, 1e4), st.integers(2, 6))
def test_a_number_is_compared_to_the_digits_that_are_quoted(number, decimals):
    assert Entry(f"y: {number:.{decimals}f}").quotes(Entry(f"y = {number!r}"))


def agreement(one, other, **told):
    lines = ["print('eager:', one)", "print('xla:', other)"]
    return state(Disagrees(at=lines, **told), "\n".join(lines), one=one, other=other)


@pytest.mark.parametrize(
    ("one", "other", "right"),
    [
        ([1.0, np.nan], [1.0000001, np.nan], RIGHT),
        ([1.0, np.nan], [1.0, 0.0], SHOWS),
        ([np.inf], [-np.inf], SHOWS),
        (np.float16([1000]), np.float32([1001]), RIGHT),
        ([2**60], [2**60 + 1], SHOWS),
        ([1, 2, 3], [1, 2], SHOWS),
        ([1, 2, 3], 6, IDLE),
        (np.arange(6).reshape(2, 3), np.arange(6).reshape(3, 2), SHOWS),
        (np.arange(6).reshape(2, 3), np.arange(6), IDLE),
        ([[1, 2]], [1, 3], SHOWS),
        ([b"a"], [b"a"], RIGHT),
        ([b"a"], [b"b"], SHOWS),
        ((5, 3), (None, 3), RIGHT),
        ((5, 3), (None, 4), SHOWS),
    ],
)
def test_two_sides_agree_up_to_rounding(one, other, right):
    assert agreement(one, other) == right


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ([1e6, 1e-3], [1e6, 2e-3]),
        (np.tile([1.0, 2.0], 256), np.tile([2.0, 1.0], 256)),
    ],
)
def test_sides_that_plainly_differ_are_never_said_to_agree(one, other):
    assert agreement(one, other) in NOT_CLEAN


@pytest.mark.parametrize(
    ("one", "other", "right"),
    [([np.nan, 0.0], [np.nan, 0.0], RIGHT), (0.0, -0.0, SHOWS), (1.0, np.nextafter(1, 2), SHOWS)],
)
def test_an_exact_agreement_minds_the_last_bit_and_the_sign_of_zero(one, other, right):
    assert agreement(one, other, tolerance=0) == right


@pytest.mark.parametrize(
    ("code", "told", "right"),
    [
        ("print(np.allclose(1, 2))", {}, SHOWS),
        ("print(np.allclose(1, 1))", {}, RIGHT),
        ("print('diff', 0.5)", {"differ": True}, SHOWS),
        ("print('diff', 1e-3)", {"differ": True}, OPEN),
        ("print('diff', np.nan)", {"differ": True}, SHOWS),
        ("print('before', 1)\nprint('after', 2)", {}, IDLE),
        ("print('before', 1)\nprint('after', 2)", {"differ": True}, SHOWS),
        ("print('eager', 1)", {}, IDLE),
        ("print('eager', 1)", {"witnessed": True}, OPEN),
        ("print('eager', 1)\nprint('xla', 1 / 0)", {"witnessed": True}, UNREACHED),
    ],
)
def test_only_values_that_were_meant_to_agree_are_compared(code, told, right):
    assert state(Disagrees(at=code.split("\n"), **told), code) == right


BAD, OTHER = "fail(ValueError('bad axis'))", "fail(KeyError('k'))"
REPORTED = Raises(pattern="^ValueError: bad")
SHOULD_RAISE = Accepts(asked=["ValueError"], candidates=["fail(error)"])


@pytest.mark.parametrize(
    ("check", "code", "right"),
    [
        (REPORTED, BAD, SHOWS),
        (REPORTED, caught(BAD), SHOWS),
        (REPORTED, caught(OTHER), UNREACHED),
        (REPORTED, "1", RIGHT),
        (REPORTED.but(role=GUESSED), "1", GONE),
        (REPORTED.but(ignoring=[OTHER]), caught(OTHER), RIGHT),
        (REPORTED.but(at=["1"]), f"1\n{OTHER}", RIGHT),
        (REPORTED.but(asked=["KeyError"]), OTHER, REFUSED),
        (REPORTED.but(on_one_side=True), caught(BAD, "1"), SHOWS),
        (REPORTED.but(on_one_side=True), caught(BAD, BAD), GONE),
        (Raises(pattern="^KeyError", at=[BAD], words=["bad", "axis", "given"]), BAD, CHANGED),
        (Fails(), OTHER, SHOWS),
        (Fails(), "undefined", UNREACHED),
        (Fails(), "assert False", UNREACHED),
        (Fails(role=GUESSED), "1", GONE),
        (OwnCheckFails(), "assert 1 == 2", SHOWS),
        (OwnCheckFails(), "np.testing.assert_allclose(1, 2)", SHOWS),
        (OwnCheckFails(), "if True:\n    raise RuntimeError('differs')", SHOWS),
        (OwnCheckFails(), "assert 1 == 1", RIGHT),
        (OwnCheckFails(), f"assert {BAD}", UNREACHED),
        (OwnCheckFails(), "assert undefined == 1", UNREACHED),
        (Crashes(), "1", RIGHT),
        (Crashes(), BAD, REFUSED),
        (Crashes(), "undefined", UNREACHED),
        (Crashes(), "np.nn", UNREACHED),
        (Crashes(), "fail(axis=1)", UNREACHED),
        (Crashes(role=GUESSED), "1", GONE),
        (Crashes(role=GUESSED, may_be_an_error=True), BAD, UNREACHED),
        (SHOULD_RAISE, "error = None\nfail(error)", SHOWS),
        (SHOULD_RAISE, "error = ValueError()\nfail(error)", REFUSED),
        (SHOULD_RAISE, "error = TypeError()\nfail(error)", CHANGED),
        (SHOULD_RAISE, "error = KeyError()\nfail(error)", UNREACHED),
        (SHOULD_RAISE, "1", OPEN),
        (Accepts(candidates=[BAD, "1"]), caught(BAD, "1"), GONE),
        (Accepts(candidates=[BAD, "1"], contrast="bad axis"), caught(BAD, "1"), SHOWS),
        (Announces(alarms=["MISMATCH"]), "print('MISMATCH at', 3)", SHOWS),
        (Announces(alarms=["MISMATCH"]), "print('all equal')", RIGHT),
        (Announces(alarms=["MISMATCH"]), OTHER, UNREACHED),
        (Prints(logged=["y 1"], witnessed=True), OTHER, UNREACHED),
        (Gives(wrong=["nan"], at=["print(1)"]), f"{OTHER}\nprint(1)", UNREACHED),
        (IsFalse(recording={"condition": "x == 1"}), "x = 2", SHOWS),
        (IsFalse(recording={"condition": "x == 1"}), "x = 1", RIGHT),
        (IsFalse(recording={"condition": "x == 1"}), "y = 1", UNREACHED),
        (IsFalse(recording={"condition": "x == 1"}), "raise SystemExit", OPEN),
    ],
    ids=str,
)
def test_each_check_tells_its_complaint_from_any_other_trouble(check, code, right):
    assert state(check, code) == right


def test_an_error_before_the_line_that_should_raise_is_not_the_fix():
    assert state(SHOULD_RAISE.but(at=["fail(error)"]), f"{BAD}\nfail(error)") in NOT_CLEAN


@pytest.mark.parametrize(
    ("check", "stderr", "death", "right"),
    [
        (Crashes(), "", "SIGSEGV", SHOWS),
        (Crashes(), "", "SIGKILL", UNREACHED),
        (Hangs(recording={"patience": 10}), "", "SIGALRM", SHOWS),
        (Hangs(recording={"patience": 10}), "", "SIGSEGV", UNREACHED),
        (REPORTED, "", "Timeout", UNREACHED),
        (Logs(pattern=r"out\s+of range"), "W a.cc:1] out  of range", "", SHOWS),
        (Logs(pattern="out of range"), "W a.cc:1] all is well", "", GONE),
        (Logs(pattern="out of range"), "", "SIGABRT", UNREACHED),
    ],
)
def test_a_death_and_a_log_line_are_read_from_outside(check, stderr, death, right):
    assert check.judge(Transcript([], "", stderr, death)).state == right


@pytest.mark.parametrize(
    ("timings", "right"),
    [
        ({"int32": 0.9, "float32": 0.1}, SHOWS),
        ({"int32": 0.1, "float32": 0.9}, RIGHT),
        ({"int32": 0.11, "float32": 0.1}, RIGHT),
        ({"int32": 0.9}, IDLE),
        ({"one": 0.9, "other": 0.1}, SHOWS),
        ({"one": 0.3, "other": 0.1}, OPEN),
        ({"one": 0.11, "other": 0.1}, GONE),
    ],
)
def test_the_side_that_is_said_to_be_slow_must_be_the_slow_one(timings, right):
    code = "for name in names:\n    start = clock()\n    print(name, clock() - start)"
    clock = iter([reading for seconds in timings.values() for reading in (0, seconds)]).__next__
    check = Slower(factor=2, slow="int32", fast="float32")
    assert state(check, code, names=timings, clock=clock) == right


@pytest.mark.parametrize(("seconds", "right"), [(9, SHOWS), (1, GONE)])
def test_a_lone_timing_is_held_against_the_reported_seconds(seconds, right):
    code = "start = clock()\nprint(clock() - start)"
    assert state(Slower(seconds=3), code, clock=iter([0, seconds]).__next__) == right


def growth(steps, level, **told):
    readings = [(n, level(n), level(n)) for n in range(1, steps + 1)]
    return Grows(**told).judge(Transcript([{"kind": "loop", "readings": readings}], "", "")).state


@given(st.integers(20, 400), st.integers(0, 4), st.randoms(use_true_random=True))
def test_a_warm_up_or_one_jump_is_no_growth(steps, fifth, random):
    def judged(level):
        return growth(steps, lambda n: level(n) + random.uniform(0, 5e4))

    assert judged(lambda n: 5e7 * n / steps) == SHOWS
    assert judged(lambda n: 5e8 * min(1, 6 * n / steps)) == GONE
    assert judged(lambda n: 5e8 * (n > steps * fifth / 5)) != SHOWS


def test_the_time_of_a_step_may_grow_too():
    assert growth(100, lambda n: n * n, quantity="time") == SHOWS
    assert growth(100, lambda n: n, quantity="time") == GONE


def test_a_few_steps_or_none_prove_nothing():
    assert growth(2, lambda n: 0) == OPEN
    assert growth(1, lambda n: 0, quantity="time") == OPEN
    assert Grows().judge(Transcript([], "", "")).state == OPEN


def found(state, role=QUOTED, witnessed=False, is_asked_for=False):
    return Check(role=role, witnessed=witnessed), Finding(state, is_asked_for=is_asked_for)


@pytest.mark.parametrize(
    ("findings", "right"),
    [
        ([], ("inconclusive", None)),
        ([found(IDLE)], ("inconclusive", None)),
        ([found(RIGHT), found(SHOWS)], ("reproduced", 1)),
        ([found(SHOWS, GUESSED), found(SHOWS)], ("reproduced", 1)),
        ([found(RIGHT), found(SHOWS, GUESSED)], ("reproduced", 1)),
        ([found(SHOWS, CONTEXT)], ("reproduced", 0)),
        ([found(SHOWS, CONTEXT), found(RIGHT)], ("clean", 1)),
        ([found(GONE)], ("inconclusive", 0)),
        ([found(GONE, witnessed=True)], ("clean", 0)),
        ([found(GONE), found(RIGHT, GUESSED)], ("inconclusive", 0)),
        ([found(RIGHT), found(UNREACHED)], ("inconclusive", 1)),
        ([found(REFUSED), found(UNREACHED)], ("clean", 0)),
        ([found(RIGHT), found(CHANGED, witnessed=True)], ("inconclusive", 1)),
        ([found(GONE, witnessed=True), found(SHOWS, GUESSED)], ("inconclusive", 1)),
        ([found(RIGHT, is_asked_for=True), found(SHOWS, GUESSED)], ("clean", 0)),
    ],
)
def test_findings_are_weighed_into_one_verdict(findings, right):
    assert weigh(findings) == right


STATES = st.sampled_from([SHOWS, RIGHT, REFUSED, GONE, CHANGED, UNREACHED, OPEN, IDLE])
ROLES = st.sampled_from([QUOTED, GUESSED, CONTEXT])
FINDINGS = st.lists(st.builds(found, STATES, ROLES, st.booleans(), st.booleans()), max_size=5)


@given(FINDINGS, st.sampled_from([QUOTED, GUESSED]), st.booleans())
def test_one_more_finding_moves_the_verdict_only_as_it_should(findings, role, witnessed):
    assert weigh([*findings, found(OPEN, role, witnessed)])[0] != "clean"
    assert weigh([*findings, found(SHOWS, QUOTED, witnessed)])[0] == "reproduced"
    assert weigh([*findings, found(IDLE, role, witnessed)]) == weigh(findings)


@given(FINDINGS)
def test_a_verdict_has_its_reason_whatever_the_order(findings):
    verdict, number = weigh(findings)
    assert weigh(findings[::-1])[0] == verdict
    if verdict != "inconclusive":
        check, finding = findings[number]
        reasons = [RIGHT, REFUSED, *[GONE] * check.witnessed] if verdict == "clean" else [SHOWS]
        assert finding.state in reasons


def test_an_error_is_not_the_failure_if_the_report_asks_for_one():
    code = "fail(ValueError('too small'))"
    assert state(Fails(), code) == SHOWS
    assert state(Fails(wants_another=True), code) == OPEN


@pytest.mark.parametrize(("second", "right"), [(None, SHOWS), (ValueError("no"), REFUSED)])
def test_each_line_that_was_seen_to_accept_must_come_to_refuse(second, right):
    code, lines = caught("fail(one)", "fail(other)"), ["fail(one)", "fail(other)"]
    seen = Accepts(at=lines).judge(run(code, Accepts(), one=None, other=None))
    check = Accepts(**seen.sharper, witnessed=True)
    assert state(check, code, one=second, other=ValueError("no")) == right


def test_a_value_in_place_of_a_graphs_tensor_is_no_fix():
    check = Prints(logged=['Tensor("Mean:0", shape=(), dtype=float32)'], witnessed=True)
    assert state(check, "print('tf.Tensor(0.69, shape=(), dtype=float32)')") == CHANGED


def test_of_several_results_the_one_of_the_right_length_is_meant():
    check = Gives(right=["[2, 2, 2]"], at=["print([1])", "print([1, 2, 3])"])
    assert check.judge(run("print([1])\nprint([1, 2, 3])", check)).sharper["wrong"] == ["[1, 2, 3]"]


@pytest.mark.parametrize(("jit", "right"), [(2.0, SHOWS), (1.1, GONE), (0.5, OPEN)])
def test_a_side_that_is_only_hinted_at_never_makes_a_timing_right(jit, right):
    events = [
        {"kind": "timed", "code": code, "seconds": seconds}
        for code, seconds in (("no_jit(x)", 1.0), ("jit(x)", jit))
    ]
    check = Slower(slow="jit", fast="no", is_hinted=True)
    assert check.judge(Transcript(events, "", "")).state == right


def test_the_error_counts_only_at_the_line_where_it_was_seen():
    code = caught("fail(eager)", "fail(compiled)")
    check, error = Raises(pattern="^KeyError", at=["fail(compiled)"], witnessed=True), KeyError
    assert state(check, code, eager=None, compiled=error()) == SHOWS
    assert state(check, code, eager=error(), compiled=error()) == CHANGED


@pytest.mark.parametrize(("each", "right"), [(9e6, SHOWS), (7e5, OPEN), (1e5, GONE)])
def test_a_leak_is_gone_only_if_little_of_it_is_left(each, right):
    readings = [[step, step, 2e8 + each * step] for step in range(1, 101)]
    run = Transcript([{"kind": "loop", "readings": readings}], "", "")
    assert Grows(rate=1e7).judge(run).state == right


@pytest.mark.parametrize(("seconds", "right"), [(1.0, OPEN), (0.2, RIGHT)])
def test_a_draw_is_no_fix_for_what_should_be_faster(seconds, right):
    pairs = (("plain(x)", 1.0), ("lean(x)", seconds))
    events = [{"kind": "timed", "code": code, "seconds": time} for code, time in pairs]
    check = Slower(slow="lean", fast="plain", should_win=True)
    assert check.judge(Transcript(events, "", "")).state == right


def test_one_of_two_quoted_outputs_neither_shows_the_bug_nor_its_absence():
    assert state(Prints(logged=["nan", "-inf"]), "print(np.nan)") == OPEN


def test_a_check_of_numerics_shows_the_nan_that_it_stops():
    error = ValueError("loss : Tensor had NaN values")
    assert state(Gives(wrong=["nan"]), "fail(error)", error=error) == SHOWS


@pytest.mark.parametrize(("may_be_refused", "right"), [(True, REFUSED), (None, UNREACHED)])
def test_an_error_in_place_of_a_wrong_value_is_right_if_one_was_asked_for(may_be_refused, right):
    code = "print(fail(ValueError('too small')))"
    check = Gives(wrong=["nan"], at=[code], witnessed=True, may_be_refused=may_be_refused)
    assert state(check, code) == right


def test_a_paste_may_be_cut_off_in_its_last_line():
    code = "for name in ('weights', 'biases', 'convolution'):\n    print('conv/' + name)"
    assert state(Prints(logged=["conv/weights\nconv/biases\nconv/con"]), code) == SHOWS


@pytest.mark.parametrize(("witnessed", "right"), [(True, REFUSED), (None, UNREACHED)])
def test_a_runtime_error_cures_a_crash_that_was_seen(witnessed, right):
    error = RuntimeError("the session is closed")
    assert state(Crashes(witnessed=witnessed), "fail(error)", error=error) == right


def test_an_error_that_is_only_reworded_is_not_the_better_one():
    code, told = "fail(ValueError('the size is bad here'))", {"words": ["bad", "size", "the"]}
    check = Raises(pattern="^ValueError: bad size", at=[code], wants_another=True, **told)
    assert state(check, code) == SHOWS


@pytest.mark.parametrize(("second", "right"), [("(3, 4)", SHOWS), ("(1, 1)", GONE)])
def test_the_control_of_a_report_is_not_its_bug(second, right):
    places = ["print((1, 1))", f"print({second}, end='')"]
    assert state(Gives(wrong=["(1, 1)", "(3, 4)"], at=places), "\n".join(places)) == right


@pytest.mark.parametrize(("first", "right"), [(ValueError("no"), SHOWS), (None, CHANGED)])
def test_two_cases_that_both_run_through_no_longer_differ(first, right):
    check = Accepts(at=["fail(None)"], beside_an_error=True)
    assert state(check, caught("fail(first)", "fail(None)"), first=first) == right
