"""Finds the plan for a call that the good release refuses, and that the bad one lets pass."""

import builtins
import itertools
import re
from dataclasses import replace

from tfrepro.extraction.bench import Bench
from tfrepro.extraction.search import smallest
from tfrepro.model import Symptom
from tfrepro.model.symptom import stable_words
from tfrepro.replay.plan import Plan
from tfrepro.replay.record import PROGRAM, Record
from tfrepro.replay.starts import plans_for

_NOT_RAISED = re.compile(r"DID NOT RAISE|not raised")  # by pytest, and by unittest and NumPy
_LAST_CALLS, _MOST_PLANS = 3, 4


def misses_an_error(symptom: Symptom) -> bool:
    return symptom.is_own_check and bool(_NOT_RAISED.search(symptom.message))


def class_of(error: Symptom) -> str:
    """Write the code that names an exception's class. Empty if a script could not name it."""
    if "OpError" in error.bases:
        return f'_library("tensorflow.errors", "{error.name}")'
    return error.name if hasattr(builtins, error.name) else ""


def plan_for_a_refusal(record: Record, symptom: Symptom, bench: Bench) -> Plan | None:
    """Give a plan that fails unless its last call raises the error that the project waited for."""

    def refusal_of(plan: Plan) -> Symptom | None:
        assert bench.good
        refusal = bench.run(plan.content, bench.good).symptom
        is_awaited = refusal and any(name in symptom.message for name in refusal.bases)
        return refusal if is_awaited and not bench.run(plan.content, bench.bad).symptom else None

    calls = [step for step in record.steps_of(PROGRAM) if step.is_library and not step.error]
    for call in reversed(calls[-_LAST_CALLS:]):
        for plan in itertools.islice(plans_for(record, (call,)), _MOST_PLANS):
            bench.tries += 1
            if not ((first := refusal_of(plan)) and class_of(first)):
                continue

            def holds(smaller: Plan, first: Symptom = first) -> bool:
                refusal = refusal_of(smaller)
                return bool(refusal and stable_words(refusal.cause) == stable_words(first.cause))

            return replace(smallest(plan, holds, bench), caught=class_of(first), must_raise=True)
    return None
