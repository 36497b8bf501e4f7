"""The search and the repeating of trials, against simulated histories."""

import math
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from packaging.version import Version

from tfrepro.algorithms.boundaries import Gap, Search, first_of_each_line, line_of
from tfrepro.algorithms.repetition import Repeater, trials_to_notice

FINALS = [Version(f"2.{minor}.{patch}") for minor in range(23) for patch in range(1 + minor % 4)]
LINES = first_of_each_line(FINALS)


def searched(ask, ends=(FINALS[0], LINES[-1]), finals=FINALS, **options):
    search = Search(finals, ask, **options)
    for end in ends:
        search.probe(end)
    search.narrow_by_lines()
    before_patches = len(search.seen)
    search.narrow_by_patches()
    return search, before_patches


def neighbours(release):
    return Gap(FINALS[FINALS.index(release) - 1], release)


@given(st.data(), st.booleans(), st.sets(st.sampled_from(LINES)))
def test_a_steady_change_is_placed_within_the_bound(data, is_fix, built):
    count = data.draw(st.integers(2, len(LINES)))
    change = data.draw(st.sampled_from([each for each in FINALS[1:] if each <= LINES[count - 1]]))
    search, probes = searched(
        lambda version: (version >= change) != is_fix,
        ends=(LINES[0], LINES[count - 1]),
        is_built=built.__contains__,
    )
    assert search.gaps() == [neighbours(change)]
    assert probes <= math.ceil(math.log2(count)) + 2


def test_what_is_built_is_preferred_where_it_costs_no_step():
    search, _ = searched(lambda version: version.minor > 20, is_built=LINES[14].__eq__)
    assert list(search.seen)[2] == LINES[14]


@given(st.sampled_from(LINES[1:]), st.sets(st.sampled_from(LINES[1:-1])))
def test_untestable_releases_are_stepped_around_and_listed(change, silent):
    lines = set(map(line_of, silent))
    search, _ = searched(lambda version: None if line_of(version) in lines else version >= change)
    (gap,) = search.gaps()
    assert gap.before < change <= gap.after
    assert {line_of(version) for version in gap.within(FINALS)} <= lines
    assert all(search.seen[version] is None for version in gap.within(LINES))


@given(st.lists(st.booleans(), min_size=len(LINES), max_size=len(LINES)))
def test_trying_every_line_finds_every_boundary(history):
    search, _ = searched(lambda version: history[version.minor], ends=LINES)
    changes = [line for line in LINES[1:] if history[line.minor] != history[line.minor - 1]]
    assert search.gaps() == list(map(neighbours, changes))


@given(st.integers(0, 21), st.integers(0, 21))
def test_an_end_that_is_left_out_is_found_outward(first_testable, last_clean):
    def ask(version):
        return None if version.minor < first_testable else version.minor > last_clean

    search = Search(FINALS, ask)
    search.probe(FINALS[-1])
    found = search.search_outward(FINALS[-1], -1)
    assert ask(found) is False if first_testable <= last_clean else found is None


def test_the_line_that_was_branched_off_late_makes_no_false_boundary():
    finals = [
        Version(each)
        for each in ["1.13.1", "1.14.0", "1.15.0", "1.15.5", "2.0.0", "2.1.0", "2.2.0"]
    ]

    def is_fixed(version):
        return line_of(version) == (1, 15) or version >= Version("2.1")

    search, _ = searched(is_fixed, (finals[0], finals[-1]), finals)
    assert search.gaps() == [Gap(Version("2.0.0"), Version("2.1.0"))]
    assert search.late_line_is_ahead


def place_a_flaky_bug(change, rate, chance):
    repeater = Repeater(0.99, looks=lambda: 10)

    def ask(version, at_least=1):
        return repeater.ask(
            version, lambda: version >= change and chance.random() < rate, lambda: at_least
        )

    search = Search(FINALS, ask)
    search.seen[LINES[-1]] = ask(LINES[-1], at_least=30)
    search.probe(LINES[0])
    while True:
        search.narrow_by_lines()
        search.narrow_by_patches()
        gaps = search.gaps()
        if not gaps or not ask(gaps[0].before, at_least=10):
            return gaps, repeater
        search.seen[gaps[0].before] = True


@pytest.mark.no_cover  # tracing would treble its time
@pytest.mark.parametrize("rate", [0.3, 0.9])
def test_a_flaky_bug_is_placed_right_99_times_in_100(rate):
    chance = random.Random(0)
    changes = chance.choices(LINES[1:], k=1000)
    right = sum(place_a_flaky_bug(each, rate, chance)[0] == [neighbours(each)] for each in changes)
    assert right >= 990


def test_a_steady_bug_is_not_repeated():
    _, repeater = place_a_flaky_bug(LINES[5], 1, random.Random(0))
    assert (repeater.is_flaky, repeater.passes_needed) == (False, 1)


@pytest.mark.parametrize("good", range(1, 20))
def test_a_good_release_between_two_kinds_of_failure_is_not_jumped_over(good):
    lines = [Version(f"3.{minor}") for minor in range(21)]
    search = Search(lines, lambda version: version.minor != good)
    search.probe(lines[-1])
    search.search_outward(lines[-1], -1)
    search.search_between_kinds(lambda version: version.minor < good)
    assert search.seen[lines[good]] is False


@pytest.mark.parametrize("confidence", [0.9, 0.99, 0.9999])
def test_even_a_slow_script_is_repeated_until_a_flaky_bug_is_unlikely_to_pass_for_steady(
    confidence,
):
    trials = trials_to_notice(60, confidence)
    rates = [step / 100 for step in range(1, 100)]
    worst = max(rate**trials * (1 - rate) ** (trials + 1) for rate in rates)
    assert 3 * worst < 1 - confidence
