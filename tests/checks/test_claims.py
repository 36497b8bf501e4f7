"""The checks that go into scripts, on plain values."""

import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tfrepro.checks.blocks import BugShows, Inconclusive
from tfrepro.checks.costs import NotSlower, Steady
from tfrepro.checks.raising import FareAlike, MayRefuse, Raises, ShouldRaise
from tfrepro.checks.values import Agree, Announces, Prints


def verdict(check, block):
    try:
        with check:
            block(check)
    except BugShows:
        return "reproduced"
    except Inconclusive:
        return "inconclusive"
    return "clean"


def raising(error):
    def block(_):
        raise error

    return block


@pytest.mark.parametrize(
    ("told", "printed", "right"),
    [
        ({"logged": ["g: [0.5 1.  0.5]"]}, "g: [0.50000001, 1.0, 0.5]", "reproduced"),
        ({"logged": ["g: [0.5 1. 0.5]"], "right": ["0.5"]}, "g: [0.5 0.5 0.5]", "clean"),
        (
            {"wrong": ["0"], "right": ["2.996"]},
            "tf.Tensor(0.0, shape=(), dtype=float32)",
            "reproduced",
        ),
        ({"wrong": ["0"], "right": ["2.996"]}, "2.9957323", "clean"),
        ({"wrong": ["0"], "right": ["2.996"]}, "7.0", "inconclusive"),
        ({"wrong": ["nan"]}, "[1. nan 0.]", "reproduced"),
        ({"wrong": ["nan"]}, "[1. 2. 0.]", "clean"),
        ({"wrong": ["0", "nan"]}, "[nan]", "inconclusive"),
        ({"wrong": ["none"]}, "gradient: None", "reproduced"),
        ({"wrong": ["nan"]}, 'Tensor("add:0", shape=(2,))', "inconclusive"),
        ({"right": ["[1, 2]"]}, "[2 1]", "reproduced"),
        ({"right": ["(2, 3)"], "part": "shape"}, "tf.Tensor([], shape=(2, 3, 0))", "reproduced"),
        ({"right": ["(None, 3)"], "part": "shape"}, "(?, 3)", "clean"),
        (
            {"wrong": ["float32"], "right": ["float64"], "part": "type"},
            "<dtype: 'float64'>",
            "clean",
        ),
        ({"wrong": ["-0.0"], "right": ["0.0"], "exact": True}, "0.0", "clean"),
        ({"wrong": ["16777217"], "right": ["16777216"]}, "16777216", "clean"),
        ({"wrong": ["-inf"]}, "[1. -inf]", "reproduced"),
        ({"logged": ["m: [[1 2] [3 4]]"]}, "m: [1 2 3 4]", "clean"),
        ({"wrong": ["[[1, 2], [3, 4]]"]}, "[[1 2]\n [3 4]]", "reproduced"),
        ({"wrong": ["[[1, 2], [3, 4]]"]}, "[1 2 3 4]", "inconclusive"),
        ({"right": ["[[1, 2], [3, 4]]"]}, "[1 2 3 4]", "inconclusive"),
        ({"right": ["[1, 2]"]}, "[[1]\n [2]]", "clean"),
        ({"logged": ["3s - <A at 0x7f01>: 7"]}, "20ms - <A at 0x7fa2>: 7", "reproduced"),
    ],
)
def test_printed_values_are_compared_as_numbers(told, printed, right):
    assert verdict(Prints(**told), lambda claim: claim.print(printed)) == right


@given(st.lists(st.floats(-1e6, 1e6, width=32, allow_subnormal=False), min_size=1, max_size=5))
def test_an_array_is_known_however_it_is_printed(values):
    as_a_list = str([float(each) for each in values])
    printed = np.array2string(np.array(values, "float32"), floatmode="unique", precision=None)
    assert verdict(Prints(wrong=[as_a_list]), lambda claim: claim.print(printed)) == "reproduced"


@pytest.mark.parametrize(
    ("one", "other", "right"),
    [
        ([1.0, np.nan], [1.0000001, np.nan], "clean"),
        ([1.0, np.nan], [1.0, 0.0], "reproduced"),
        ([np.inf], [-np.inf], "reproduced"),
        (np.float16([1000]), np.float32([1001]), "clean"),
        ([1e6, 1e-3], [1e6, 2e-3], "inconclusive"),
        ([2**60], [2**60 + 1], "reproduced"),
        ([1, 2, 3], [1, 2], "reproduced"),
        ([1, 2, 3], 6, "inconclusive"),
        (np.arange(6).reshape(2, 3), np.arange(6).reshape(3, 2), "reproduced"),
        (np.arange(6).reshape(2, 3), np.arange(6), "inconclusive"),
        ([[1, 2]], [1, 3], "reproduced"),
        ([b"a"], [b"a"], "clean"),
    ],
)
def test_two_sides_agree_up_to_rounding(one, other, right):
    assert verdict(Agree(), lambda c: (c.side(0, 0, one), c.side(0, 1, other))) == right


def test_an_exact_agreement_minds_the_last_bit_and_the_sign_of_zero():
    def judged(*sides):
        return verdict(Agree(exact=True), lambda c: [c.side(0, *n) for n in enumerate(sides)])

    assert judged([np.nan, 0.0], [np.nan, 0.0]) == "clean"
    assert judged(0.0, -0.0) == "reproduced"
    assert judged(1.0, np.nextafter(1, 2)) == "reproduced"


def test_an_unknown_batch_size_fits_any_shape():
    def judged(*shapes):
        return verdict(Agree(part="shape"), lambda c: [c.side(0, *n) for n in enumerate(shapes)])

    assert judged((5, 3), (None, 3)) == "clean"
    assert judged((5, 3), (None, 4)) == "reproduced"
    assert judged((None, 3), (None, None)) == "inconclusive"


@pytest.mark.parametrize(
    ("errors", "right"),
    [
        ([None, ValueError("bad")], "reproduced"),
        ([None, None], "clean"),
        ([ValueError("bad"), ValueError("bad")], "clean"),
        ([None, NameError("x")], "inconclusive"),
    ],
)
def test_two_cases_should_both_raise_or_both_run(errors, right):
    def block(claim):
        for error in errors:
            try:
                raising(error)(claim) if error else claim.ran_through()
            except Exception:
                claim.caught()

    assert verdict(FareAlike(""), block) == right


def test_a_side_that_never_ran_is_no_agreement():
    assert verdict(Agree(), lambda claim: claim.side(0, 0, [1])) == "inconclusive"


def test_only_the_error_that_was_asked_for_is_the_fix():
    assert verdict(ShouldRaise("ValueError"), lambda claim: claim.ran_through()) == "reproduced"
    assert verdict(ShouldRaise("ValueError"), raising(ValueError("negative"))) == "clean"
    assert verdict(ShouldRaise(), lambda _: None) == "inconclusive"
    with pytest.raises(KeyError):
        verdict(ShouldRaise("ValueError"), raising(KeyError("other")))


@pytest.mark.parametrize(
    "lack", [NameError("x"), AttributeError("no `nn`"), TypeError("unexpected keyword argument")]
)
def test_a_script_that_never_reached_the_op_has_not_shown_a_crash_to_be_fixed(lack):
    assert verdict(MayRefuse(), raising(ValueError("must be positive"))) == "clean"
    with pytest.raises(type(lack)):
        verdict(MayRefuse(), raising(lack))


def test_a_caught_error_still_counts():
    def catching(error):
        def block(claim):
            try:
                raise error
            except Exception:
                claim.caught()

        return block

    with pytest.raises(ValueError, match="bad axis"):
        verdict(Raises("^ValueError: bad"), catching(ValueError("bad axis")))
    assert verdict(Raises("^ValueError: bad"), catching(KeyError("k"))) == "inconclusive"


def test_a_script_may_judge_for_itself():
    assert verdict(Announces("MISMATCH"), lambda _: print("MISMATCH at 3")) == "reproduced"
    assert verdict(Announces("MISMATCH"), lambda _: print("all equal")) == "clean"


@pytest.mark.parametrize(
    ("timings", "right"),
    [
        ({"int32": 0.9, "float32": 0.1}, "reproduced"),
        ({"int32": 0.1, "float32": 0.9}, "clean"),
        ({"int32": 0.11, "float32": 0.1}, "clean"),
        ({"int32": 0.9}, "inconclusive"),
    ],
)
def test_the_side_that_is_said_to_be_slow_must_be_the_slow_one(timings, right):
    def block(claim):
        for name, seconds in timings.items():
            print(name, claim.took("matmul", seconds))

    assert verdict(NotSlower(2, slow="int32", fast="float32"), block) == right


@given(st.integers(20, 400), st.integers(0, 4), st.randoms(use_true_random=False))
def test_a_warm_up_or_one_jump_is_no_growth(steps, fifth, random):
    def judged(level):
        def block(claim):
            claim.steps = steps
            claim.readings = [(n, level(n) + random.uniform(0, 5e4)) for n in range(1, steps + 1)]

        return verdict(Steady("memory"), block)

    assert judged(lambda n: 5e7 * n / steps) == "reproduced"
    assert judged(lambda n: 5e8 * min(1, 6 * n / steps)) == "clean"
    assert judged(lambda n: 5e8 * (n > steps * fifth / 5)) != "reproduced"


def test_an_endless_loop_is_ended_and_that_proves_nothing():
    def block(claim):
        while True:
            claim.step()
            time.sleep(0.002)

    assert verdict(Steady("memory", seconds=0.05), block) == "inconclusive"
