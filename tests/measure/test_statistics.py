"""Seeded simulations of the rules, with heavy tails and drift."""

import itertools
import math
import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tfrepro.measure.comparison import compare, fails_usually
from tfrepro.measure.expect import _confirmed
from tfrepro.measure.growth import measure_growth
from tfrepro.measure.sequential import (
    FALSE_ALARM_RISK,
    MISS_RISK,
    Budget,
    sample_until_decided,
    wins_needed,
)
from tfrepro.model import Reproduced, Symptom


def noisy_machine(rng):
    """A timer factory: speed drifts and jumps, and one sample in five is pre-empted for long."""
    state = {"speed": 1.0}

    def timer(cost):
        def sample():
            state["speed"] *= math.exp(rng.gauss(0.002, 0.02)) * (2 if rng.random() < 0.01 else 1)
            stall = rng.paretovariate(1.1) if rng.random() < 0.2 else 0
            return state["speed"] * (cost * rng.lognormvariate(0, 0.1) + stall)

        return sample

    return timer


def sides(cost, factor, runs):
    rng = random.Random(1)
    timers = (noisy_machine(rng) for _ in range(runs))
    return [compare(timer(cost), timer(1), factor, Budget(), rng).ratio for timer in timers]


@pytest.mark.parametrize("risk", [FALSE_ALARM_RISK, MISS_RISK])
def test_exact_risk_of_looking_after_every_round(risk):
    """Fair coin flips are the worst case: an effect that is right at its bound."""
    undecided, alarmed = np.array([1.0]), 0.0
    for rounds in range(1, 601):
        undecided = np.convolve(undecided, [0.5, 0.5])
        needed = wins_needed(rounds, risk)
        alarmed += undecided[needed:].sum()
        undecided[needed:] = 0
    assert risk / 10 < alarmed <= risk


def test_identical_work_is_not_called_slower():
    assert sum(estimate.side == "above" for estimate in sides(1, 1.2, 3000)) <= 3


def test_a_slowdown_of_one_half_is_caught():
    assert sum(estimate.side == "above" for estimate in sides(1.5, 1.2, 300)) >= 285


def test_a_hundredfold_effect_is_settled_within_15_rounds():
    rng = random.Random(2)
    for _ in range(200):
        estimate = sample_until_decided(lambda: 100 * rng.lognormvariate(0, 0.5), 5, Budget())
        assert (estimate.side, estimate.rounds <= 15) == ("above", True)


def test_intervals_cover_the_true_effect():
    assert sum(estimate.low <= 1 <= estimate.high for estimate in sides(1, 1.2, 500)) >= 490


def test_the_budget_ends_in_no_answer():
    samples = itertools.cycle([0, 2])
    assert sample_until_decided(samples.__next__, 1, Budget(rounds=50)).side is None
    short = Budget(seconds=5, patience=5)
    slow = sample_until_decided(samples.__next__, 1, short, itertools.count().__next__)
    assert (slow.side, slow.rounds, slow.ran_out_of_time) == (None, short.rounds_in_any_case, True)


def test_sampling_goes_on_while_the_evidence_grows_and_not_otherwise():
    """A round takes a second, and each side has 25% noise."""
    rng, budget = random.Random(3), Budget(rounds=1000, patience=600)

    def estimates(effect):
        def ratio():
            return effect * rng.lognormvariate(0, 0.25) / rng.lognormvariate(0, 0.25)

        return [
            sample_until_decided(ratio, 1.5, budget, itertools.count().__next__) for _ in range(200)
        ]

    assert sum(estimate.side == "above" for estimate in estimates(1.9)) >= 198
    assert np.median([estimate.rounds for estimate in estimates(1.5)]) < 200


@pytest.mark.parametrize(("excess", "runs"), [(2.5, 3), (1.2, 12), (0, 12)])
def test_only_a_glaring_excess_cuts_a_script_s_runs_short(excess, runs):
    def script():
        raise Reproduced(Symptom("exception", "BugShows", "90 times, bound 2", excess=excess))

    side, text = fails_usually(script, Budget())
    assert side == "above"
    assert text.endswith(f"in {runs} of {runs} runs")


def growth_of(level, steps=160, bound=1.0):
    done = 0

    def advance(count):
        nonlocal done
        done += count
        return level(done)

    return measure_growth(advance, steps, 5, bound)


@given(slope=st.floats(2, 1e6), jump_at=st.integers(0, 200), seed=st.integers(0, 99))
def test_a_slope_is_growth_even_with_noise_and_a_jump(slope, jump_at, seed):
    rng = random.Random(seed)
    growth = growth_of(lambda n: slope * (n + rng.uniform(-1, 1)) + 1e9 * (n > jump_at))
    assert growth.side == "above"
    assert growth.per_step == pytest.approx(slope, rel=0.2)


@given(jump_at=st.integers(0, 1200), size=st.floats(0, 1e9))
def test_one_jump_is_no_growth(jump_at, size):
    assert growth_of(lambda n: size * (n > jump_at)).side == "below"


@given(scale=st.floats(1, 120), size=st.floats(1, 1e9))
def test_a_warm_up_is_no_growth(scale, size):
    assert growth_of(lambda n: size * (1 - math.exp(-n / scale))).side != "above"


@given(period=st.integers(1, 40), height=st.floats(3, 1e3))
def test_a_staircase_is_never_called_steady(period, height):
    assert growth_of(lambda n: height * period * (n // period)).side != "below"


@pytest.mark.parametrize(
    ("pairs", "side"),
    [("-", "below"), ("+++", "above"), ("+--", "below"), ("++-++", "above"), ("+-+-+-+", None)],
)
def test_a_small_effect_must_show_in_several_pairs_of_trials(pairs, side):
    signs = list(pairs)

    def measure():
        ratio = 1.5 if signs.pop(0) == "+" else 1.0
        return compare(lambda: ratio, lambda: 1.0, 1.2, Budget(), random.Random(0))

    assert _confirmed(measure, 1.2)[1] == side
    assert not signs
