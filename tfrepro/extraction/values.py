"""Finds the plan for a wrong value: a step behind a failed check that two releases differ in.

Values come from running each plan on both releases, so they stay right as data is made up.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from tfrepro.extraction.bench import Bench
from tfrepro.extraction.differences import (
    TOLERANCES,
    Aspect,
    Tolerance,
    Value,
    check_of,
    difference,
    probing,
    values_in,
    with_the_probe,
)
from tfrepro.extraction.search import TIERS, smallest
from tfrepro.replay.effects import effects_in
from tfrepro.replay.plan import Change, Plan
from tfrepro.replay.record import Record, Step
from tfrepro.replay.starts import from_depth, from_the_sources, plans_for, with_weights
from tfrepro.trials.lab import Lab

_MOST_CANDIDATES = 3
_ASKS_FOR_A_CLASS = re.compile(r"(?i)__class__|\btype\(|isinstance")


def plan_for_a_value(
    record: Record, suspects: Sequence[Step], complaint: str, bench: Bench
) -> Plan | None:
    """Give a plan that ends in a plain comparison.

    The `suspects` gave what the project found wrong, and the `complaint` is its check and message.
    """
    # Without seeds, only what the releases compute can differ steadily, and not their random draws.
    for is_seeded in False, True:
        for survey in _surveys(record, suspects, is_seeded):
            if bench.is_out_of_time():
                return None
            for step, search in _differing(survey, suspects, complaint, bench)[:_MOST_CANDIDATES]:
                if found := search.first_plan(survey, step):
                    return search.with_its_check(smallest(found, search.holds, bench, _TIERS))
    return None


def _surveys(record: Record, suspects: Sequence[Step], is_seeded: bool) -> Iterator[Plan]:
    """Offer plans that print the result of every step that the suspects depend on."""
    if not suspects:
        return
    chain = record.chain_to(max(suspects, key=lambda step: step.order))
    offered = set()
    for is_generous in False, True:
        effects = effects_in(record).candidates(is_generous=is_generous, is_seeded=is_seeded)
        for depth in sorted({0, len(chain) - 1}):
            plan = replace(from_depth(record, chain, depth), effects=effects, is_seeded=is_seeded)
            plan = replace(plan, after={step.id: "pass" for step in suspects})
            plan = from_the_sources(_without_random_draws(plan))
            behind = replace(plan, effects=frozenset()).selection
            probed = [
                s for s in behind.steps if s.kind in ("call", "read") and s.id not in behind.data
            ]
            plan = replace(plan, after={step.id: probing(step.name, step.id) for step in probed})
            for survey in [*list(with_weights(plan))[::-1], plan]:
                if survey.content not in offered:
                    offered.add(survey.content)
                    yield survey


def _without_random_draws(plan: Plan) -> Plan:
    if plan.is_seeded:
        return plan
    drawn = [s for s in plan.selection.steps if s.is_concrete and "random" in (s.code or "")]
    return replace(plan, data={step.id: plan.datum_for(step) for step in drawn})


def values_on(lab: Lab | None, plan: Plan, bench: Bench) -> dict[int, Value]:
    assert lab
    return values_in(bench.run(with_the_probe(plan.tree), lab).stdout)


def _differing(
    survey: Plan, suspects: Sequence[Step], complaint: str, bench: Bench
) -> list[tuple[Step, "_Search"]]:
    """List the steps that steadily give another value on the good release, the earliest first."""
    bench.tries += 1
    wrong, right = (values_on(lab, survey, bench) for lab in (bench.bad, bench.good))
    again = values_on(bench.good, survey, bench)
    # Many a class has another name on another release. That counts only if nothing else does, and
    # the project has complained of a class.
    for tolerance, with_types in [*((each, False) for each in TOLERANCES), (TOLERANCES[0], True)]:
        aspects = {}
        for step in survey.selection.steps:
            aspect = difference(wrong.get(step.id), right.get(step.id), tolerance)
            if aspect == "type" and not (with_types and _is_about(wrong[step.id].type, complaint)):
                continue
            if aspect and not difference(again.get(step.id), right[step.id], tolerance):
                aspects[step.id] = aspect
        if not any(step.id in aspects for step in suspects):
            continue  # what never reaches the check is not its bug
        # The check saw the last difference. An earlier one of another aspect may well be harmless.
        telling = [number for number in aspects if not _is_a_truth(right[number])] or [*aspects]
        last = aspects[telling[-1]]
        alike = [survey.record.steps[number] for number in telling if aspects[number] == last]
        return [(step, _Search(bench, last, tolerance)) for step in alike]
    return []


def _is_about(kind: str, complaint: str) -> bool:
    """Tell whether a complaint names this class, or asks for any."""
    return kind in re.findall(r"\w+", complaint) or bool(_ASKS_FOR_A_CLASS.search(complaint))


def _is_a_truth(value: Value) -> bool:
    return value.dtype == "bool" or value.text in ("True", "False")


def _aimed_at(plan: Plan, step: Step) -> Change:
    chain = [each for each in plan.record.chain_to(step) if each.scope not in plan.opened]
    if step.scope in plan.opened or not chain:
        chain = [step]
    return {"chain": tuple(chain), "after": {step.id: probing(step.name, step.id)}}


def _earlier(plan: Plan) -> Iterator[Change]:
    """Compare the result of an earlier step."""
    selection = plan.selection
    for step in selection.steps:
        is_worked_out = step.id not in selection.data and step.kind in ("call", "read")
        if step.seen and is_worked_out and step is not plan.target and not selection.home_of(step):
            yield {"chain": (step,), "after": {step.id: probing(step.name, step.id)}}


_TIERS = [[_earlier, *TIERS[0]], *TIERS[1:]]


class _Search:
    """Looks for plans whose last step differs in one way."""

    def __init__(self, bench: Bench, aspect: Aspect, tolerance: Tolerance) -> None:
        self._bench, self._aspect, self._tolerance = bench, aspect, tolerance

    def first_plan(self, survey: Plan, step: Step) -> Plan | None:
        aim = _aimed_at(survey, step)
        starts = plans_for(survey.record, survey.record.chain_to(step), is_seeded=survey.is_seeded)
        barest = (
            replace(plan, after=aim["after"]) for plan, _ in zip(starts, range(2), strict=False)
        )
        for plan in [*barest, survey.edited(aim)]:
            self._bench.tries += 1
            if self.holds(plan):
                return plan
        return None

    def holds(self, plan: Plan) -> bool:
        return self._values(plan) is not None

    def _values(self, plan: Plan) -> tuple[Value, Value] | None:
        """Give the wrong value and the right one, if they steadily differ as they should."""
        bench, number = self._bench, plan.target.id
        if not (wrong := values_on(bench.bad, plan, bench).get(number)):
            return None
        assert bench.good
        outcome = bench.run(with_the_probe(plan.tree), bench.good)
        right = values_in(outcome.stdout).get(number)
        if outcome.symptom or difference(wrong, right, self._tolerance) != self._aspect:
            return None
        # The good release must repeat itself as closely as the check will ask.
        strict = Tolerance(self._tolerance.relative / 10, 0)
        again = values_on(bench.good, plan, bench).get(number)
        if again is None or right is None or difference(again, right, strict):
            return None
        return wrong, right

    def with_its_check(self, plan: Plan) -> Plan | None:
        if not (values := self._values(plan)):
            return None
        check = check_of(plan.target.name, *values, self._tolerance)
        return replace(plan, after={plan.target.id: check})
