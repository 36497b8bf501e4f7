"""Finds the plan that ends in the project's own check, where no plain comparison can be made.

Only a good release can tell a wrong value from a wrong check. So a plan must give the check the
very values that the project gave it, and no data can be made up.
"""

from dataclasses import replace

import numpy as np

from tfrepro.extraction.bench import Bench
from tfrepro.extraction.differences import probing, values_in, with_the_probe
from tfrepro.extraction.search import smallest
from tfrepro.replay import passes, privacy
from tfrepro.replay.effects import effects_in
from tfrepro.replay.plan import Plan
from tfrepro.replay.record import Record, Step
from tfrepro.replay.starts import from_depth, from_the_sources, with_weights


def plan_for_a_check(record: Record, check: Step, bench: Bench) -> Plan | None:
    """Give a plan whose last statement is the check that failed."""
    tensors = tensors_behind(record, check)

    def holds(plan: Plan) -> bool:
        probed = replace(plan, after={step.id: probing(step.name, step.id) for step in tensors})
        outcome = bench.run(with_the_probe(probed.tree), bench.bad)
        values = values_in(outcome.stdout)
        if not (outcome.symptom and outcome.symptom.is_own_check):
            return False
        for step in tensors:
            recorded = record.values[step.id].astype(float).ravel()
            found = values[step.id].array if step.id in values else None
            if found is None or found.shape != recorded.shape:
                return False
            if not np.allclose(found, recorded, rtol=1e-5, atol=0, equal_nan=True):
                return False
        return bench.passes_on_the_good(plan.content)

    for is_generous in False, True:
        effects = effects_in(record).candidates(is_generous=is_generous)
        start = from_the_sources(
            replace(from_depth(record, record.chain_to(check), 0), effects=effects)
        )
        for plan in [start, *with_weights(start)]:
            bench.tries += 1
            if holds(plan):
                tiers = [[passes.drop_effects, passes.drop_methods, passes.open_callbacks]]
                tiers.append([privacy.rename_members])
                return smallest(plan, holds, bench, tiers if tensors else tiers[1:])
    return None


def tensors_behind(record: Record, step: Step) -> list[Step]:
    """List the nearest results that a step depends on, and whose numbers were recorded."""
    found = []
    for ref in map(record.steps.__getitem__, step.refs):
        value = record.values.get(ref.id)
        if value is not None and value.dtype.kind in "iuf" and ref.kind != "data":
            found.append(ref)
        elif ref.kind == "read":
            found += tensors_behind(record, ref)
    return found
