"""What counts as a steady rise, and the points that it is judged by."""

import itertools
import random
import threading
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st
from packaging.version import Version

from tfrepro.corpus.matching import KnownBugs
from tfrepro.diagnose.leaks import Leaks
from tfrepro.diagnose.record import Holder, LineRecord, Point, ProcessRecord
from tfrepro.worker.growth import late_rise
from tfrepro.worker.watch.lines import Clock, Series

counts = st.integers(16, 32)


@given(counts, st.integers(0, 10**6))
def test_a_leak_shows_through_noise_and_a_late_start(count, seed):
    noise = random.Random(seed)
    start = noise.randrange(count // 2)
    values = [100 * max(0, step - start) + noise.uniform(-20, 20) for step in range(count)]
    assert late_rise(values) > 0.9 * 100 * (count - 1 - count // 2)


@given(counts, st.integers(1, 31))
def test_a_leap_or_a_buffer_that_has_filled_is_no_leak(count, at):
    assert late_rise([1000 * (step >= at) + step % 2 for step in range(count)]) == 0
    assert late_rise([min(step, at % (count // 2)) for step in range(count)]) == 0


def test_garbage_that_is_collected_is_no_leak():
    for count, period, phase in itertools.product(range(16, 33), range(2, 8), range(7)):
        assert late_rise([(step + phase) % period for step in range(count)]) == 0


def test_a_leak_shows_through_a_collection():
    assert late_rise([step - 8 * (step >= 28) for step in range(32)]) == 7


@given(st.integers(16, 5000))
def test_a_series_stays_small_even_and_recent(steps):
    series = Series(32)
    for step in range(1, steps + 1):
        if series.is_due():
            series.add(step)
    assert 16 <= len(series.points) < 32
    assert {b - a for a, b in itertools.pairwise(series.points)} == {series.stride}
    assert steps - series.points[-1] < series.stride


def test_the_clock_stands_still_in_a_pause_for_every_thread():
    clock, times = Clock(), []
    clock.reset()

    def read_in_a_pause():
        with clock.paused():
            time.sleep(0.01)
            times.append(clock.now())

    with clock.paused():
        times.append(clock.now())
        read_in_a_pause()
        other = threading.Thread(target=read_in_a_pause)
        other.start()
        other.join()
        times.append(clock.now())
    assert times == [times[0]] * 4
    assert clock.now() > times[0]
    assert clock.spent >= 0.02


@pytest.mark.parametrize(("held", "kinds"), [(100_000_000, ["leak"]), (120_000, [])])
def test_a_pool_that_fills_is_a_leak_if_the_program_holds_as_much(held, kinds):
    """The pool was allocated before the later half, so only the resident size rises in it."""
    points = [Point(n, n, 200_000_000, 0, 4_000_000 * n, 1, 1) for n in range(25)]
    holder = Holder("maps", "tensors", length=400, size=held, share=140, at=20)
    line = LineRecord("a.py", 4, 25, set(), points, holders=[holder])
    record = ProcessRecord(1, "", "ended", 0, 25, [line], [], [])
    leaks = Leaks(record, KnownBugs([], Version("2.22.0"), "cpu"), lambda _: None)
    assert [each.kind for each in leaks.findings()] == kinds
