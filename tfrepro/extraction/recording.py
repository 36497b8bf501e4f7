"""Runs a target under `worker/replay`, and gives the record of its calls."""

import contextlib
from dataclasses import dataclass
from typing import Any

from tfrepro.bugs import Settings
from tfrepro.errors import ToolError
from tfrepro.experiments.interventions import calling
from tfrepro.model import Outcome, Verdict
from tfrepro.replay.record import Record
from tfrepro.targets import Target
from tfrepro.trials.lab import DEFAULT_TIMEOUT, Lab
from tfrepro.trials.trial import Prelude

_NO_LIMIT = 30 * 24 * 3600.0
_SLOWED_BY = 2  # the recorder, where TensorFlow does most of the work


@dataclass(frozen=True)
class Recording:
    """One run, and what was recorded of it up to its first failure."""

    outcome: Outcome
    record: Record | None


class _HasArrived(Exception):
    """The record is here, and the rest of the run is known."""


def time_limit(target: Target, lab: Lab) -> float:
    """Give a run its seconds. Without --timeout, a project may take as long as it takes."""
    return lab.options.timeout or (DEFAULT_TIMEOUT if target.script else _NO_LIMIT)


def record(
    target: Target, lab: Lab, settings: Settings, *, uses_autograph: bool = False
) -> Recording:
    """Run the target once. A crash or a hang takes a second run, up to the call that never ends."""
    meter = settings.on if settings.is_of_cost else "time"
    timeout = _SLOWED_BY * time_limit(target, lab)
    found: Record | None = None
    last_call: int | None = None

    def run(stop_at: int | None) -> Outcome:
        def hear(note: Any) -> None:
            nonlocal found, last_call
            match note:
                case int():
                    last_call = note
                case {"record": str(text), "values": dict(values)} if found is None:
                    found = Record(text, values, target.early_variables)
                    if stop_at:
                        raise _HasArrived

        code = calling("replay", f"start(note, {meter!r}, {stop_at}, {uses_autograph})")
        watched = lab.beginning_with(Prelude(code, hear, alters=False, waits=False))
        outcome = target.run(watched, expect=settings.expect, timeout=timeout, whole_output=True)
        if outcome.verdict == Verdict.ERROR:
            raise ToolError(f"On {lab.title}: {outcome.reason}")
        return outcome

    outcome = run(None)
    if found is None and outcome.symptom and last_call:
        with contextlib.suppress(_HasArrived):
            run(last_call)
    return Recording(outcome, found)
