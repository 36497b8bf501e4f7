"""Makes a plan that has the bug smaller, and takes the user's values out of it."""

import time
from collections.abc import Callable, Sequence

from tfrepro import progress
from tfrepro.algorithms.reduction import Pass, Reducer
from tfrepro.extraction.bench import Bench
from tfrepro.replay import passes, privacy
from tfrepro.replay.plan import Plan
from tfrepro.trials.machine import cores

_MOST_JOBS = 4


def smallest(
    plan: Plan,
    holds: Callable[[Plan], bool],
    bench: Bench,
    tiers: Sequence[Sequence[Pass[Plan]]] | None = None,
    more_passes: Sequence[Pass[Plan]] = (),
) -> Plan:
    """Apply the passes until none helps, or the time is up."""
    started, steps = time.monotonic(), len(plan.selection.code)

    def show(smaller: Plan) -> None:
        nonlocal steps
        if len(smaller.selection.code) < steps:
            steps, seconds = len(smaller.selection.code), time.monotonic() - started
            progress.say(f"{steps} steps after {reducer.tries} tries, {seconds:.0f} s")

    reducer = Reducer(
        plan,
        holds,
        out_of_time=bench.is_out_of_time,
        on_step=show,
        jobs=1 if bench.settings.is_of_cost else bench.jobs or min(cores(), _MOST_JOBS),
    )
    of_the_steps = [
        passes.start_deeper,
        *more_passes,
        passes.drop_effects,
        passes.spell_out_results,
    ]
    of_the_steps += [
        passes.drop_updates,
        passes.drop_methods,
        passes.skip_constructors,
        passes.open_callbacks,
        passes.skip_steps,
    ]
    usual: list[list[Pass[Plan]]] = [
        [privacy.make_up_data, *of_the_steps, passes.drop_arguments],
        [passes.shrink_sizes, privacy.make_up_data],
        [privacy.keep_few_values, privacy.round_values, privacy.make_up_constants],
        [privacy.rename_members],
    ]
    for tier in tiers or usual:  # one after the other, since a later one seldom helps an earlier
        reducer.run([tier])
    bench.tries += reducer.tries
    return reducer.best
