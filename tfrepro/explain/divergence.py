"""Where the tensors of two runs first part, and whether one op is to blame for that."""

import contextlib
import functools
import itertools
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from tfrepro import progress
from tfrepro.errors import Inconclusive
from tfrepro.explain import records
from tfrepro.explain.experiment import Experiment
from tfrepro.explain.findings import Divergence
from tfrepro.explain.op_script import OpScript, script_of
from tfrepro.explain.recorder import Capture, Focus, Recorder, transplanting
from tfrepro.explain.records import Event, Parting
from tfrepro.measure.repro import Repro
from tfrepro.model import Reproduced
from tfrepro.question import new_question
from tfrepro.source.script import Source
from tfrepro.targets import Script
from tfrepro.trials.lab import Lab

_MOST_EXAMINED = 5  # each takes up to six runs
_MOST_TRANSPLANTS, _LARGEST_TRANSPLANT = 200, 10**6  # steps, and their values in all


@dataclass(frozen=True)
class Lead:
    """A parting that has stood up to a closer look."""

    parting: Parting
    call: Parting | None = None  # the function's call or the Session's run that it lies in
    foci: tuple[Focus, Focus] = (Focus(), Focus())
    script: OpScript | None = None  # if the op alone was seen to differ, in new processes
    size: str = ""


class Comparison:
    """The records of both releases."""

    def __init__(self, experiment: Experiment) -> None:
        self._experiment = experiment
        progress.say("Recording the tensors of both runs")
        self._labs = experiment.bad, experiment.good
        self._captures: dict[tuple[int, int, Focus], Capture] = {}
        self._recorders = [Recorder(experiment, lab) for lab in self._labs]
        self._windows = records.first_windows(*(each.whole for each in self._recorders))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for each in self._recorders:
            each.whole.close()

    @property
    def is_faithful(self) -> bool:
        """Whether both runs went as they do unwatched."""
        return all(each.is_faithful for each in self._recorders)

    @functools.cached_property
    def lead(self) -> Lead | None:
        """The first parting that is more than rounding, or else the first."""
        return self._first_of(records.find_partings(*self._windows))

    def _first_of(
        self, partings: list[Parting], call: Parting | None = None, look: str = ""
    ) -> Lead | None:
        def lead_of(parting: Parting) -> Lead:
            if not call:
                return Lead(parting)
            events = zip(
                (parting.bad, parting.good), (call.bad, call.good), self._windows, strict=True
            )
            ours, theirs = (
                Focus() if event in outside else Focus(outer.number, look)
                for event, outer, outside in events
            )
            return Lead(parting, call, (ours, theirs))

        large = [each for each in partings if each.kind != "rounding"][:_MOST_EXAMINED]
        small = [each for each in partings if each.kind == "rounding"][:2]
        leads = (self._examine(lead_of(each)) for each in large)
        found = next((each for each in leads if each and each.parting.kind != "rounding"), None)
        others = (self._examine(lead_of(each)) for each in small + large[:1])
        return found or next(filter(None, others), None)

    def _examine(self, lead: Lead) -> Lead | None:
        parting = lead.parting
        are_calls = parting.bad.is_call and parting.good.is_call
        if are_calls and parting.kind != "input" and not lead.call:
            return self._inside(parting) or self._sized(lead)
        lead = self._sized(lead)
        if parting.is_one_op and (script := self._script_of(lead)):
            if self._differs_alone(script):
                return replace(lead, script=script)
            # Alone it agrees, so the difference came from its inputs or from its neighbours.
            is_rewritten = lead.call and parting.bad.inputs == parting.good.inputs
            return lead if is_rewritten else None
        return lead

    def _inside(self, call: Parting) -> Lead | None:
        progress.say(f"Looking inside the {call.bad.op} at line {call.bad.line}")
        for look in ("apart", "in place"):
            ours, theirs = self._opened(call.bad, call.good, look)
            partings = records.find_partings(
                records.draws_for(call.bad, self._windows[0]) + ours,
                records.draws_for(call.good, self._windows[1]) + theirs,
            )
            # An error that the whole call did not have comes of taking it apart.
            partings = [
                each
                for each in partings
                if each.bad.error in ("", call.bad.error)
                and each.good.error in ("", call.good.error)
            ]
            if call.kind != "rounding" and call.bad.inputs == call.good.inputs and look == "apart":
                partings = [each for each in partings if each.kind != "rounding"] or partings
            if found := self._first_of(partings, call, look):
                return found
        return None

    def _opened(self, bad: Event, good: Event, look: str) -> tuple[list[Event], list[Event]]:
        ours, theirs = self._recorders
        return ours.open(Focus(bad.number, look)), theirs.open(Focus(good.number, look))

    def _captured(self, side: int, number: int, focus: Focus) -> Capture:
        if (key := (side, number, focus)) not in self._captures:
            self._captures[key] = (
                self._recorders[side].capture([number], focus).get(number, Capture())
            )
        return self._captures[key]

    def _sized(self, lead: Lead) -> Lead:
        events, values = (lead.parting.bad, lead.parting.good), lead.parting.values
        if not values:
            ends = (
                f"{e.error or 'a result'} on {lab.title}"
                for e, lab in zip(events, self._labs, strict=True)
            )
            return replace(lead, size=", and ".join(ends))
        arrays: list[Any] = []
        for side, (event, value) in enumerate(zip(events, values, strict=True)):
            if value in event.outputs:
                outputs = self._captured(side, event.number, lead.foci[side]).outputs
                arrays += outputs[event.outputs.index(value) :][:1]
        if len(arrays) == 2:
            return replace(lead, size=size_of_difference(*arrays))
        return replace(lead, size=f"a {values[0].type} has other values")

    def _script_of(self, lead: Lead) -> OpScript | None:
        call = self._captured(0, lead.parting.bad.number, lead.foci[0]).call
        bad, good = (lab.version for lab in self._labs)
        about = f"{lead.parting.bad.op} does not behave alike on TensorFlow {bad} and {good}."
        return script_of(call, min(bad, good).release, about) if call else None

    def _differs_alone(self, script: OpScript) -> bool:
        progress.say("Running that op alone, in new processes")
        with tempfile.TemporaryDirectory() as folder:
            source = script.write(Path(folder))
            bad, good = (self._result_of(source, lab) for lab in self._labs)
        return bad != good and not {bad, good} & {"TypeError", "AttributeError", "KeyError"}

    def _result_of(self, source: Source, lab: Lab) -> str:
        with lab.workspace(source) as workspace:
            try:
                found = Repro(lab, workspace).using(fresh=True, timeout=30).result()
            except Reproduced as failure:
                return failure.symptom.name
        parts = found if isinstance(found, list | tuple) else [found]
        return repr([(np.shape(each), np.asarray(each).tolist()) for each in parts])

    def is_all_of_it(self, lead: Lead) -> bool:
        """Whether the bug goes when that step is given the good release's results."""
        outer = (lead.call or lead.parting).bad
        pairs = [
            (bad, good)
            for bad, good in records.twins(*self._windows)
            if (bad.place, bad.op) == (outer.place, outer.op)
        ][:_MOST_TRANSPLANTS]
        captures = self._recorders[1].capture([good.number for _, good in pairs], Focus())
        outputs = itertools.chain.from_iterable(each.outputs for each in captures.values())
        if sum(map(np.size, outputs)) > _LARGEST_TRANSPLANT:
            return False
        endings = {
            bad.number: {"result": found.result, "error": found.error, "runs": not bad.error}
            for bad, good in pairs
            if (found := captures.get(good.number))
        }
        progress.say(f"Giving {self._labs[0].title} the other release's results of that op")
        return self._experiment.confirms(transplanting(endings))

    def slowed_op(self) -> tuple[Lead, bool] | None:
        """The op that is slower by itself, and whether it has most of the time that ops gained."""
        if not (found := records.most_slowed(*self._windows)):
            return None
        bad, good, share = found
        lead = Lead(Parting("op", bad, good, None))
        if bad.is_call:
            if not (found := records.most_slowed(*self._opened(bad, good, "timed"))):
                return None
            foci = Focus(bad.number, "timed"), Focus(good.number, "timed")
            lead, share = (
                Lead(Parting("op", *found[:2], None), lead.parting, foci),
                share * found[2],
            )
        if not (script := self._script_of(lead)):
            return None
        progress.say(f"Timing {lead.parting.bad.op} alone")
        question = new_question(replace(self._experiment.question.settings, workload="prepare"))
        with tempfile.TemporaryDirectory() as folder, contextlib.suppress(Inconclusive):
            alone = Script(script.write(Path(folder)))
            question.establish(alone, *self._labs)
            if question.confirm(alone, *self._labs):
                return replace(lead, script=script, size=question.actual), share > 0.5
        return None

    def describe(self, lead: Lead) -> Divergence:
        parting, event = lead.parting, lead.parting.bad
        outer = (lead.call or parting).bad
        grown = None
        if parting.kind == "rounding":
            grown = records.last_distance(*(each.whole for each in self._recorders))
        located = event if event.file else outer
        return Divergence(
            file=located.file or None,
            line=located.line or None,
            op=event.op,
            kind=parting.kind,
            good_op=parting.good.op,
            layer=event.layer or outer.layer or None,
            weight=event.weight or None,
            step=outer.step,
            size=lead.size,
            grows_to=grown[1] if grown else None,
            inside=outer.op if lead.foci[0].number is not None else None,
            is_hidden=event.is_call and parting.kind != "input",
            differs_alone=bool(lead.script),
        )


def size_of_difference(bad: Any, good: Any) -> str:
    """Say how two arrays differ, by the pair of values that are furthest apart."""
    bad, good = np.asarray(bad), np.asarray(good)
    if bad.shape != good.shape:
        return f"the shape is {bad.shape} against {good.shape}"
    unlike = np.asarray((bad != good) & ((bad == bad) | (good == good)))
    if not unlike.any():
        return "only the signs of zeros differ"
    ours, theirs, by, at = bad[unlike], good[unlike], "", 0
    if bad.dtype.kind in "iufc":
        with np.errstate(all="ignore"):
            apart = np.abs(ours.astype(complex) - theirs.astype(complex))
        at = int(np.argmax(apart))
        by = f", by up to {apart[at]:.2g}" * bool(np.isfinite(apart[at]))
    count = "it differs" if bad.size == 1 else f"{unlike.sum()} of {bad.size} values differ"
    return f"{count}{by}: {str(ours[at])[:100]} against {str(theirs[at])[:100]}"
