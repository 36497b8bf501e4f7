"""The search for a smallest cure, against simulated libraries."""

import math

from hypothesis import given
from hypothesis import strategies as st

from tfrepro.algorithms.cures import Broke, CureSearch

CHANGES = list(range(120))
some = st.sampled_from(CHANGES)


def searched(needed, breaking=frozenset(), *, points_at_them=False):
    attempts = []

    def attempt(changes):
        attempts.append(changes)
        if broken := breaking.intersection(changes):
            return Broke(frozenset([min(broken)] * points_at_them))
        return bool(needed) and needed <= set(changes)

    search = CureSearch(attempt)
    return search.run([CHANGES]), search, len(attempts)


@given(st.sets(some, min_size=1, max_size=4))
def test_just_what_is_needed_is_left_within_the_bound(needed):
    cure, _, attempts = searched(needed)
    assert set(cure) == needed
    assert attempts <= 2 * len(needed) * math.ceil(math.log2(len(CHANGES))) + len(needed) + 1


@given(st.sets(some, min_size=1, max_size=3), st.frozensets(some, max_size=6), st.booleans())
def test_changes_that_break_something_else_do_not_hide_the_cure(needed, breaking, points):
    cure, _, _ = searched(needed, breaking - needed, points_at_them=points)
    assert set(cure) == needed


@given(st.lists(some, min_size=2, max_size=5, unique=True))
def test_a_change_gets_the_others_that_it_lacks(chain):
    def attempt(changes):
        if chain[0] not in changes:
            return False
        lacking = [each for each in chain if each not in changes]
        return Broke(lacking=(lacking[0],)) if lacking else True

    assert set(CureSearch(attempt).run([each] for each in CHANGES)) == set(chain)


@given(st.frozensets(some, max_size=6), st.booleans())
def test_without_a_cure_all_that_can_run_is_cleared(breaking, points):
    cure, search, _ = searched(set(), breaking, points_at_them=points)
    assert cure is None
    assert search.cleared == set(CHANGES) - breaking
