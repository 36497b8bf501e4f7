"""Finds the plan for a call that raises, crashes or hangs."""

import ast
from dataclasses import replace

from tfrepro.extraction.bench import Bench
from tfrepro.extraction.refusals import class_of
from tfrepro.extraction.sameness import SameFailure
from tfrepro.extraction.search import smallest
from tfrepro.model import Symptom
from tfrepro.replay import passes
from tfrepro.replay.plan import Plan
from tfrepro.replay.record import Record
from tfrepro.replay.starts import plans_for

_LEAST_HANG = 3.0  # seconds
_MOST_PARED = 2


def plan_for_a_failure(record: Record, symptom: Symptom, bench: Bench) -> tuple[Plan, str] | None:
    """Give the smallest plan that fails as the project did, and passes on the good release.

    With it comes a pattern that its error must go on matching.
    """
    search = _Search(record, symptom, bench)
    first = search.first_plan()
    if first is None:
        return None
    search.is_the_same.insist_on(search.shows(first))
    return smallest(first, search.holds, bench), search.is_the_same.pattern


class _Search:
    def __init__(self, record: Record, symptom: Symptom, bench: Bench) -> None:
        self._record, self._symptom, self._bench = record, symptom, bench
        self.is_the_same = SameFailure(record, symptom)

    def shows(self, plan: Plan) -> Symptom | None:
        bench, timeout = self._bench, None
        if not _uses_the_library(plan):
            return None
        if self._symptom.kind == "timeout" and bench.good:  # without one, only --timeout can tell
            usual = bench.run(plan.content, bench.good)
            if usual.symptom:
                return None
            timeout = min(bench.timeout, _LEAST_HANG + 4 * usual.seconds)
        seen = bench.run(plan.content, bench.bad, timeout).symptom
        return seen if self.is_the_same(plan, seen) else None

    def holds(self, plan: Plan) -> bool:
        return bool(self.shows(plan)) and self._bench.passes_on_the_good(plan.content)

    def first_plan(self) -> Plan | None:
        """Find a plan that holds, and whose error quotes as many of the same names as can be."""
        best, most = None, -1
        only_showing = []
        for plan in plans_for(self._record, self._record.failing):
            if self._bench.is_out_of_time() or most == len(self.is_the_same.quoted):
                break
            self._bench.tries += 1
            if self._symptom.kind != "exception":
                plan = _allowing_a_refusal(plan, self._bench)
            seen = self.shows(plan)
            if seen and (count := len(self.is_the_same.quoted_in(seen))) > most:
                if found := self._with_another_end(plan):
                    best, most = found, count
                else:
                    only_showing.append(plan)
        if best:
            return best
        return next(filter(None, map(self._pared, only_showing[:_MOST_PARED])), None)

    def _with_another_end(self, plan: Plan) -> Plan | None:
        """The good release goes on where the record ends, and may need a callback's result."""
        variants = [plan, replace(plan, ending="input"), replace(plan, ending="nothing")]
        variants += [replace(variant, follows_plain_values=True) for variant in variants]
        tried = set()
        for variant in variants:
            is_new = variant.content not in tried
            tried.add(variant.content)
            if is_new and self._bench.passes_on_the_good(variant.content) and self.shows(variant):
                return variant
        return None

    def _pared(self, plan: Plan) -> Plan | None:
        """It may also trip over what the record never got to use. Drop such things, and try it."""
        tiers = [[passes.drop_arguments, passes.drop_methods, passes.drop_effects]]
        pared = smallest(plan, lambda smaller: bool(self.shows(smaller)), self._bench, tiers)
        return self._with_another_end(pared)


def _allowing_a_refusal(plan: Plan, bench: Bench) -> Plan:
    """Catch the error with which the good release refuses the input, as the project must have."""
    refusal = bench.run(plan.content, bench.good).symptom if bench.good else None
    return replace(plan, caught=class_of(refusal)) if refusal else plan


def _uses_the_library(plan: Plan) -> bool:
    imports = (
        node for node in ast.walk(plan.tree) if isinstance(node, ast.Import | ast.ImportFrom)
    )
    return any("tensorflow" in (text := ast.unparse(node)) or "keras" in text for node in imports)
