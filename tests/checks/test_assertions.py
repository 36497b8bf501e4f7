"""The stand-ins for `expect`, and the rule of growth that they share."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tfrepro.checks.assertions import approx, assert_repeatable, assert_steady, assert_steady_time
from tfrepro.worker.growth import steady_rise

GROWING = [lambda n: 10 * n, lambda n: n**2, lambda n: n**3]
STEADY = [
    lambda n: 1,
    lambda n: 1 + 1000 * (n > 30),
    lambda n: 1 + 1000 * (n > 80),
    lambda n: 1 + 1000 * min(n, 20),
]


def check_results(level):
    assert_steady(map(level, itertools.count()).__next__, None, 100, warmup=3, per_step=0.25)


def check_times(level):
    costs, spent = map(level, itertools.count()), []
    assert_steady_time(lambda: spent.append(next(costs)), 100, 3, 1.25, clock=lambda: sum(spent))


@pytest.mark.parametrize("check", [check_results, check_times])
def test_a_slope_fails_and_a_jump_or_a_warm_up_passes(check):
    for level in STEADY:
        check(level)
    for level in GROWING:
        with pytest.raises(AssertionError, match="grows"):
            check(level)


@given(st.lists(st.integers(2, 5), min_size=2, max_size=4), st.integers(0, 3), st.integers(-5, 0))
def test_each_stretch_must_add_its_share(gains, index, loss):
    assert steady_rise([0, *itertools.accumulate(gains)]) == sum(gains)
    gains[index % len(gains)] = loss
    assert steady_rise([0, *itertools.accumulate(gains)]) == 0


def test_a_run_that_gives_another_shape_is_no_repetition():
    results = iter([{"y": np.zeros(2)}, {"y": np.zeros(2)}, {"y": np.zeros(())}])
    with pytest.raises(AssertionError, match="run 3 against run 1: the shape is"):
        assert_repeatable(lambda: results.__next__, runs=3, tolerance=0)


@pytest.mark.parametrize("found", [np.ones(2), np.ones([2, 2]), np.array([1, 1.1])])
@pytest.mark.parametrize("expected", [1, np.ones(2), np.array([1, 1.1])])
def test_approx_agrees_with_pytest_s(found, expected):
    assert (found == approx(expected)) is (found == pytest.approx(expected))
