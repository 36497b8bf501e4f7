"""Draws programs in batches. The key alone decides what is in one."""

import random

from hypothesis import configuration, given, settings
from hypothesis import strategies as st

from tfrepro.errors import UsageError
from tfrepro.fuzz.program import Program
from tfrepro.storage import cache_folder

_BYTES_FOR_A_PROGRAM = 8192
_TRIES_FOR_A_PROGRAM = 50


def draw_batch(strategy: st.SearchStrategy[Program], key: str, size: int) -> list[Program]:
    """Hypothesis's own engine spends two examples in three on near copies of earlier ones, which
    suits a short test and wastes a campaign. So this feeds the strategy with random bytes."""
    configuration.set_hypothesis_home_dir(cache_folder("hypothesis"))  # no litter where we run
    drawn: list[Program] = []

    @settings(database=None, deadline=None)
    @given(strategy)
    def collect(program: Program) -> None:
        drawn.append(program)

    source = random.Random(key)
    for _ in range(size * _TRIES_FOR_A_PROGRAM):
        collect.hypothesis.fuzz_one_input(source.randbytes(_BYTES_FOR_A_PROGRAM))  # type: ignore[attr-defined]
        if len(drawn) == size:
            return drawn
    raise UsageError("Hardly any valid program can be made of these ops: allow more of them.")
