"""Finds the plan for two results that should be equal, as a model's before and after it is saved.

With random weights, neither has a right value that a script could spell. That they agree on the
good release, in two runs with different weights, cannot be chance.
"""

from dataclasses import replace

from tfrepro.extraction.bench import Bench
from tfrepro.extraction.checks import tensors_behind
from tfrepro.extraction.differences import TOLERANCES, Tolerance, Value, difference, probing
from tfrepro.extraction.search import smallest
from tfrepro.extraction.values import values_on
from tfrepro.replay.effects import effects_in
from tfrepro.replay.plan import Plan
from tfrepro.replay.record import Record, Step
from tfrepro.replay.starts import from_depth, from_the_sources
from tfrepro.trials.lab import Lab

_APART, _EQUAL = TOLERANCES[0], Tolerance(1e-4, 0)
_CHECK = '_library("numpy", "").testing.assert_allclose({}, {}, rtol=0.001)'  # between the two


def plan_for_two_results(record: Record, check: Step, bench: Bench) -> Plan | None:
    """Give a plan that ends by comparing the two results that the failed check was given."""
    results = sorted(tensors_behind(record, check), key=lambda step: step.order)
    if len(results) != 2 or any(record.values[step.id].dtype.kind != "f" for step in results):
        return None
    first, last = results

    def both_on(lab: Lab | None, plan: Plan) -> tuple[Value | None, Value | None]:
        values = values_on(lab, plan, bench)
        return values.get(first.id), values.get(last.id)

    def agreed_value(plan: Plan) -> Value | None:
        one, other = both_on(bench.good, plan)
        return one if other and not difference(one, other, _EQUAL) else None

    def holds(plan: Plan) -> bool:
        if difference(*both_on(bench.bad, plan), _APART) != "items":
            return False
        once = agreed_value(plan)
        return bool(once) and difference(once, agreed_value(plan), _APART) == "items"

    for is_generous in False, True:
        plan = replace(
            from_depth(record, record.chain_to(last), 0),
            effects=effects_in(record).candidates(is_generous=is_generous, is_seeded=False),
            after={step.id: probing(step.name, step.id) for step in results},
            is_seeded=False,
        )
        bench.tries += 1
        if holds(plan := from_the_sources(plan)):
            after = {first.id: "pass", last.id: _CHECK.format(last.name, first.name)}
            return replace(smallest(plan, holds, bench), after=after)
    return None
