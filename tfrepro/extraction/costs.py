"""Finds the plan for a slowdown: the line that has lost most of the time, or taken the memory."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from tfrepro.bugs.sampling import Sampler
from tfrepro.errors import Untestable
from tfrepro.extraction.bench import Bench, alone
from tfrepro.extraction.search import smallest
from tfrepro.replay.plan import Plan
from tfrepro.replay.record import PROGRAM, Record, Step
from tfrepro.replay.starts import plans_for, with_made_up_data
from tfrepro.trials import machine

_LEAST_SHARE = 0.2  # of all that was lost, for a line to be the same slowdown
_ENOUGH_SECONDS = 0.6  # for a loop in a script
_MOST_PLANS = 10  # for one line


def plan_for_a_cost(record: Record, good: Record, bench: Bench) -> Plan | None:
    """Give the smallest plan that costs clearly more on the bad release."""
    factor = bench.settings.factor
    for step in _costlier_steps(record, good):
        for start in itertools.islice(_made_up_first(plans_for(record, (step,))), _MOST_PLANS):
            plan = _as_often_as_it_ran(start, bench)
            bench.tries += 1
            ratio = min(_ratio(plan, bench), _ratio(plan, bench))
            if ratio > factor:
                least = math.sqrt(ratio * factor)  # so that what is left is no lesser effect

                def holds(smaller: Plan, least: float = least) -> bool:
                    return all(_ratio(smaller, bench) >= least for _ in range(2))

                return smallest(plan, holds, bench)
            if bench.is_out_of_time():
                return None
    return None


def _made_up_first(plans: Iterator[Plan]) -> Iterator[Plan]:
    """Later on, one noisy timing would be enough to keep the user's data."""
    for plan in plans:
        if plan.own_count:
            yield with_made_up_data(plan)
        yield plan


def _costs_of_lines(record: Record) -> dict[tuple[str, int], float]:
    sites = {step.site: step for step in record.steps_of(PROGRAM)}
    costs: dict[tuple[str, int], float] = defaultdict(float)
    for step in sites.values():
        costs[step.file, step.line] += step.cost
    return costs


def _costlier_steps(record: Record, good: Record) -> Iterator[Step]:
    """Give a step of each line that has a large share in the loss, the largest first."""
    usual = _costs_of_lines(good)
    lost = {line: cost - usual[line] for line, cost in _costs_of_lines(record).items()}
    for line in sorted(lost, key=lambda line: -lost[line]):
        if lost[line] <= 0 or lost[line] < _LEAST_SHARE * sum(lost.values()):
            return
        steps = [s for s in record.steps_of(PROGRAM) if (s.file, s.line) == line and s.code]
        done = [step for step in steps if not step.error] or steps
        yield max(done, key=lambda step: (step.cost, step.own_cost))


def _as_often_as_it_ran(plan: Plan, bench: Bench) -> Plan:
    step = plan.target
    if step.loop:
        return replace(plan, replaced={step.id: step.loop})
    rounds = step.runs
    if bench.settings.on == "time" and step.cost > _ENOUGH_SECONDS:
        rounds = math.ceil(rounds * _ENOUGH_SECONDS / step.cost)
    return replace(plan, rounds=rounds if rounds < 10 else int(float(f"{rounds:.1g}")))


def _ratio(plan: Plan, bench: Bench) -> float:
    assert bench.good
    sampler = Sampler(alone(plan.content), bench.settings)
    try:
        with machine.exclusive():
            return sampler.sample(bench.bad, bench.timeout) / sampler.sample(
                bench.good, bench.timeout
            )
    except Untestable:
        return 0.0
