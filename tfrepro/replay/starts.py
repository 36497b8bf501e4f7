"""The first plans to try for a step: from the barest to the most faithful."""

from collections.abc import Iterator
from dataclasses import replace

from tfrepro.replay.effects import effects_in
from tfrepro.replay.plan import Plan
from tfrepro.replay.record import PROGRAM, Record, Step
from tfrepro.replay.selection import is_seldom_needed

_MANY_VALUES = 100_000  # which make a script slow to write and to read


def plans_for(record: Record, chain: tuple[Step, ...], *, is_seeded: bool = True) -> Iterator[Plan]:
    """Offer plans that make the last step of the chain. No two give the same script."""
    offered = set()
    for plan in _all_plans(record, chain, is_seeded):
        for variant in _with_less_data(plan), plan:
            if variant.content not in offered:
                offered.add(variant.content)
                yield variant


def _all_plans(record: Record, chain: tuple[Step, ...], is_seeded: bool) -> Iterator[Plan]:
    effects = effects_in(record)
    likely = effects.candidates(is_generous=False, is_seeded=is_seeded)
    possible = effects.candidates(is_generous=True, is_seeded=is_seeded)
    depths = range(len(chain) - 1, -1, -1)
    starts = [replace(from_depth(record, chain, depth), is_seeded=is_seeded) for depth in depths]
    for start in starts:  # a variable costs another import of TensorFlow, and seldom matters
        yield from_recent_values(replace(start, effects=effects.blocks(), sets_variables=False))
        yield from_recent_values(replace(start, effects=likely, sets_variables=False))
    for start in starts:
        plan = replace(start, effects=likely)
        yield from with_weights(from_recent_values(plan))
        yield from_the_sources(plan)
        yield from_the_sources(replace(plan, follows_plain_values=True))
    for start in starts:
        plan = replace(start, effects=possible)
        yield from_recent_values(plan)
        yield from_the_sources(replace(plan, dropped=frozenset(), follows_plain_values=True))
    everything = frozenset(step.id for step in record.steps.values() if step.sources)
    for depth in depths:
        for chosen in likely, possible:
            shorter = from_depth(record, chain[: depth + 1], 0)
            yield from_recent_values(replace(shorter, effects=chosen, gathered=everything))


def from_depth(record: Record, chain: tuple[Step, ...], depth: int) -> Plan:
    """Start a plan inside a callback, whose steps are then made directly."""
    seldom = frozenset(
        (step.id, name)
        for step in record.steps.values()
        for name in (*step.traces, *step.sources)
        if is_seldom_needed(name)
    )
    on_the_way = {(scope.owner, scope.name) for s in chain if (scope := record.scopes.get(s.scope))}
    return Plan(
        record=record,
        chain=chain[depth:],
        opened=frozenset(step.scope for step in chain[: depth + 1] if step.scope),
        dropped=seldom - on_the_way,
    )


def from_recent_values(plan: Plan) -> Plan:
    """Spell out the values that the last steps were given, and so forget how they came about."""
    selection, data = plan.selection, dict(plan.data)
    for step in selection.steps:
        is_a_variable = step.seen and step.kind == "call" and "Variable" in (step.code or "")
        # What a tape has seen must still be worked out under it.
        is_fixed = step in plan.chain or step.id in plan.after or (step.within and step.site)
        is_known = step.id in plan.record.values and selection.home_of(step) == PROGRAM
        if (step.is_concrete or is_a_variable) and is_known and not is_fixed:
            data[step.id] = plan.datum_for(step)
    return from_the_sources(replace(plan, data=data))


def from_the_sources(plan: Plan) -> Plan:
    """Work values out as the project did, but for those that need a file or another package."""
    data, replaced = dict(plan.data), dict(plan.replaced)
    lacking: set[int] = set()
    for step in plan.selection.steps:
        if step.id in data or not _lacks_something(step, lacking, plan.record):
            continue
        if step.is_concrete and step not in plan.chain:
            data[step.id] = plan.datum_for(step)
            continue
        lacking.add(step.id)
        if step.stand_in and step not in plan.chain:
            replaced[step.id] = step.stand_in
    return replace(plan, data=data, replaced=replaced)


def _lacks_something(step: Step, lacking: set[int], record: Record) -> bool:
    # A dataset that is worked on reads its files only in the end, and perhaps in a callback.
    inner = (each for scope in step.callbacks for each in record.steps_of(scope))
    reads_files = step.stand_in and any(".read_file(" in (each.code or "") for each in inner)
    return bool(
        step.original
        or "_unknown(" in (step.code or "")
        or reads_files
        or lacking.intersection(step.refs)
    )


def with_weights(plan: Plan) -> Iterator[Plan]:
    """Give the plan's models the weights that they had when the record was made."""
    models = frozenset(step.id for step in plan.selection.steps if step.weights)
    if models:
        yield replace(plan, restored=models)
        yield replace(plan, restored=models, warms_up=True)


def _with_less_data(plan: Plan) -> Plan:
    return plan if plan.own_count < _MANY_VALUES else with_made_up_data(plan)


def with_made_up_data(plan: Plan) -> Plan:
    made_up = {number: datum.made_up("ones") for number, datum in plan.selection.data.items()}
    return replace(plan, data=made_up)
