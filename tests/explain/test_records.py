"""Where two records part, against simulated runs."""

import dataclasses
import random

from hypothesis import given
from hypothesis import strategies as st

from tfrepro.explain import records
from tfrepro.explain.records import TensorEvent, Value, find_discrepancies, first_windows


def value(number):
    return Value(repr(number), "float32[]", abs(number), number)


def run(length, *, at=None, by=1.0, draws=(), noise=0):
    """A loop over five lines, where each step takes the last one's result.

    Step `at` is off by a factor. With `noise`, it also runs ops whose results it does not use.
    """
    chance, state, count = random.Random(noise), 1.0, 0
    for index in range(length):
        place = {"file": "a.py", "line": index % 5 + 1, "step": index // 5 + 1, "error": ""}
        if noise and chance.random() < 0.3:
            yield TensorEvent(count, "Shape", [value(state)], [Value("3", "int32[1]")], **place)
            count += 1
        before, state = state, (state + 1) * (by if index == at else 1)
        is_random = index in draws
        yield TensorEvent(
            count, "Mul", [value(before)], [value(state)], is_random=is_random, **place
        )
        count += 1


def first(bad, good):
    found = find_discrepancies(*first_windows(bad, good))[0]
    return found.kind, 5 * (found.bad.step - 1) + found.bad.line - 1


steps, noises = st.integers(0, 59), st.integers(0, 50)


@given(noises)
def test_ops_that_only_one_release_runs_are_no_difference(noise):
    assert find_discrepancies(list(run(60, noise=noise)), list(run(60))) == []


@given(steps, noises, st.sampled_from([(2.0, "op"), (1 + 1e-7, "rounding")]))
def test_the_step_that_is_off_is_named_with_its_kind(at, noise, fault):
    by, kind = fault
    assert first(run(60, at=at, by=by, noise=noise), run(60)) == (kind, at)


@given(steps, noises)
def test_another_draw_is_another_random_stream(at, noise):
    assert first(run(60, at=at, by=2, draws=[at], noise=noise), run(60, draws=[at])) == (
        "random",
        at,
    )


def test_a_late_difference_is_found_through_a_small_window(monkeypatch):
    monkeypatch.setattr(records, "WINDOW", 100)
    windows = first_windows(run(3000, at=2717, by=2, noise=1), run(3000))
    assert max(map(len, windows)) <= 100
    assert first(*windows) == ("op", 2717)


@given(steps)
def test_the_op_that_gained_the_time_is_named(at):
    good = [dataclasses.replace(each, seconds=1e-3) for each in run(60)]
    bad = [dataclasses.replace(e, seconds=1.0) if e.line == at % 5 + 1 else e for e in good]
    slowed, _, share = records.most_slowed(bad, good)
    assert (slowed.line, share) == (at % 5 + 1, 1)
