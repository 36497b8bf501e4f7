"""Makes a plan that has the bug smaller, and takes the user's values out of it."""

import time
from collections.abc import Callable, Sequence

from tfrepro import progress
from tfrepro.algorithms.reduction import Pass, Reducer
from tfrepro.extraction.bench import Bench
from tfrepro.model.units import counted
from tfrepro.replay import passes, privacy
from tfrepro.replay.plan import Plan
from tfrepro.trials.machine import cores

_MOST_JOBS = 4
_GRACE = 60.0  # seconds past the deadline, for the last tier

# One after the other, since a later tier seldom helps an earlier one.
TIERS: list[list[Pass[Plan]]] = [
    [
        privacy.make_up_data,
        passes.start_deeper,
        passes.drop_effects,
        passes.spell_out_results,
        passes.drop_updates,
        passes.drop_methods,
        passes.skip_constructors,
        passes.open_callbacks,
        passes.skip_steps,
        passes.drop_arguments,
    ],
    [passes.shrink_sizes, privacy.make_up_data],
    [privacy.keep_few_values, privacy.round_values],
    [privacy.rename_members, privacy.make_up_constants],
]


def smallest(
    plan: Plan,
    holds: Callable[[Plan], bool],
    bench: Bench,
    tiers: Sequence[Sequence[Pass[Plan]]] = TIERS,
) -> Plan:
    """Apply each tier until it helps no more. The last runs even if the time is up."""
    started, steps, deadline = time.monotonic(), len(plan.selection.code), bench.deadline

    def show(smaller: Plan) -> None:
        nonlocal steps
        if len(smaller.selection.code) < steps:
            steps, seconds = len(smaller.selection.code), time.monotonic() - started
            tries = counted(reducer.tries, "try", "tries")
            progress.say(f"{counted(steps, 'step')} after {tries}, {seconds:.0f} s")

    reducer = Reducer(
        plan,
        holds,
        out_of_time=lambda: time.monotonic() > deadline,
        on_step=show,
        jobs=1 if bench.settings.is_of_cost else bench.jobs or min(cores(), _MOST_JOBS),
    )
    for tier in tiers[:-1]:
        reducer.run([tier])
    deadline = max(deadline, time.monotonic() + _GRACE)  # so that the user's names do go
    reducer.run(tiers[-1:])
    bench.tries += reducer.tries
    return reducer.best
