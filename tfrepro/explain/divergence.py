"""Where the tensors of two runs first differ, and whether one op is to blame for that."""

import contextlib
import functools
import itertools
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from tfrepro import progress
from tfrepro.bugs import new_bug
from tfrepro.checks.arrays import difference, zeros_differ
from tfrepro.errors import Inconclusive
from tfrepro.experiments import confirmed, establish
from tfrepro.explain import records
from tfrepro.explain.experiment import Experiment
from tfrepro.explain.findings import Divergence
from tfrepro.explain.op_script import OpScript, script_of
from tfrepro.explain.recorder import Capture, Focus, Recorder, transplanting
from tfrepro.explain.records import Discrepancy, TensorEvent
from tfrepro.measure.repro import Repro
from tfrepro.model import Reproduced
from tfrepro.source.script import Source
from tfrepro.targets import Script
from tfrepro.trials.lab import Lab

_MOST_EXAMINED = 5  # each takes up to six runs
_UNLIKE_API = ("TypeError", "AttributeError", "KeyError")  # the op is called otherwise there
_MOST_TRANSPLANTS, _LARGEST_TRANSPLANT = 200, 10**6  # steps, and their values in all


@dataclass(frozen=True)
class OpFinding:
    """A discrepancy that has stood up to a closer look."""

    discrepancy: Discrepancy
    call: Discrepancy | None = None  # the function's call or the Session's run that it lies in
    foci: tuple[Focus, Focus] = (Focus(), Focus())
    script: OpScript | None = None  # if the op alone was seen to differ, in new processes
    size: str = ""


class RecordedRuns:
    """The records of both releases."""

    def __init__(self, experiment: Experiment) -> None:
        self._experiment = experiment
        progress.say("Recording the tensors of both runs")
        self._labs = experiment.bad, experiment.good
        self._captures: dict[tuple[int, int, Focus], Capture] = {}
        self._recorders = [Recorder(experiment, lab) for lab in self._labs]
        self._windows = records.first_windows(*(recorder.whole for recorder in self._recorders))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for recorder in self._recorders:
            recorder.whole.close()

    @property
    def is_faithful(self) -> bool:
        """Whether both runs went as they do unwatched."""
        return all(recorder.is_faithful for recorder in self._recorders)

    @functools.cached_property
    def finding(self) -> OpFinding | None:
        """The first discrepancy that is more than rounding, or else the first."""
        return self._first_of(records.find_discrepancies(*self._windows))

    def _first_of(
        self, discrepancies: list[Discrepancy], call: Discrepancy | None = None, look: str = ""
    ) -> OpFinding | None:
        """Examine the discrepancies in turn. One that is more than rounding comes first."""
        large = [found for found in discrepancies if found.kind != "rounding"][:_MOST_EXAMINED]
        small = [found for found in discrepancies if found.kind == "rounding"][:2]
        for discrepancy in large:
            finding = self._examine(self._placed(discrepancy, call, look))
            if finding and finding.discrepancy.kind != "rounding":
                return finding
        for discrepancy in small + large[:1]:
            if finding := self._examine(self._placed(discrepancy, call, look)):
                return finding
        return None

    def _placed(self, discrepancy: Discrepancy, call: Discrepancy | None, look: str) -> OpFinding:
        """Note which call each run must open to get at the discrepancy."""
        if not call:
            return OpFinding(discrepancy)
        bad_events, good_events = self._windows
        ours = Focus() if discrepancy.bad in bad_events else Focus(call.bad.number, look)
        theirs = Focus() if discrepancy.good in good_events else Focus(call.good.number, look)
        return OpFinding(discrepancy, call, (ours, theirs))

    def _examine(self, finding: OpFinding) -> OpFinding | None:
        discrepancy = finding.discrepancy
        are_calls = discrepancy.bad.is_call and discrepancy.good.is_call
        if are_calls and discrepancy.kind != "input" and not finding.call:
            return self._inside(discrepancy) or self._sized(finding)
        finding = self._sized(finding)
        if discrepancy.is_one_op and (script := self._script_of(finding)):
            if self._differs_alone(script):
                return replace(finding, script=script)
            # Alone it agrees, so the difference came from its inputs or from its neighbours.
            is_rewritten = finding.call and discrepancy.bad.inputs == discrepancy.good.inputs
            return finding if is_rewritten else None
        return finding

    def _inside(self, call: Discrepancy) -> OpFinding | None:
        progress.say(f"Looking inside the {call.bad.op} at line {call.bad.line}")
        for look in ("apart", "in place"):
            ours, theirs = self._opened(call.bad, call.good, look)
            discrepancies = records.find_discrepancies(
                records.draws_for(call.bad, self._windows[0]) + ours,
                records.draws_for(call.good, self._windows[1]) + theirs,
            )
            # An error that the whole call did not have comes of taking it apart.
            discrepancies = [
                inner
                for inner in discrepancies
                if inner.bad.error in ("", call.bad.error)
                and inner.good.error in ("", call.good.error)
            ]
            if call.kind != "rounding" and call.bad.inputs == call.good.inputs and look == "apart":
                large = [inner for inner in discrepancies if inner.kind != "rounding"]
                discrepancies = large or discrepancies
            if found := self._first_of(discrepancies, call, look):
                return found
        return None

    def _opened(
        self, bad: TensorEvent, good: TensorEvent, look: str
    ) -> tuple[list[TensorEvent], list[TensorEvent]]:
        ours, theirs = self._recorders
        return ours.open(Focus(bad.number, look)), theirs.open(Focus(good.number, look))

    def _captured(self, side: int, number: int, focus: Focus) -> Capture:
        key = side, number, focus
        if key not in self._captures:
            captures = self._recorders[side].capture([number], focus)
            self._captures[key] = captures.get(number, Capture())
        return self._captures[key]

    def _sized(self, finding: OpFinding) -> OpFinding:
        events, values = (
            (finding.discrepancy.bad, finding.discrepancy.good),
            finding.discrepancy.values,
        )
        if not values:
            ends = (
                f"{event.error or 'a result'} on {lab.title}"
                for event, lab in zip(events, self._labs, strict=True)
            )
            return replace(finding, size=", and ".join(ends))
        arrays: list[Any] = []
        for side, (event, value) in enumerate(zip(events, values, strict=True)):
            if value in event.outputs:
                outputs = self._captured(side, event.number, finding.foci[side]).outputs
                arrays += outputs[event.outputs.index(value) :][:1]
        if len(arrays) == 2:
            return replace(finding, size=difference(*arrays) or "only the signs of zeros differ")
        return replace(finding, size=f"a {values[0].type} has other values")

    def _script_of(self, finding: OpFinding) -> OpScript | None:
        call = self._captured(0, finding.discrepancy.bad.number, finding.foci[0]).call
        bad, good = (lab.version for lab in self._labs)
        about = (
            f"{finding.discrepancy.bad.op} does not behave alike on TensorFlow {bad} and {good}."
        )
        return script_of(call, min(bad, good).release, about) if call else None

    def _differs_alone(self, script: OpScript) -> bool:
        progress.say("Running that op alone, in new processes")
        with tempfile.TemporaryDirectory() as folder:
            source = script.write(Path(folder))
            bad_error, bad = self._run_alone(source, self._labs[0])
            good_error, good = self._run_alone(source, self._labs[1])
        if bad_error in _UNLIKE_API or good_error in _UNLIKE_API:
            return False
        return bad_error != good_error or bool(difference(bad, good)) or zeros_differ(bad, good)

    def _run_alone(self, source: Source, lab: Lab) -> tuple[str, list[Any]]:
        """Run an op's script, and give the name of its failure, or else its outputs."""
        with lab.workspace(source) as workspace:
            try:
                found = Repro(lab, workspace).using(fresh=True, timeout=30).result()
            except Reproduced as failure:
                return failure.symptom.name, []
        return "", list(found) if isinstance(found, list | tuple) else [found]

    def is_all_of_it(self, finding: OpFinding) -> bool:
        """Say whether the bug goes when that step is given the good release's results."""
        outer = (finding.call or finding.discrepancy).bad
        pairs = [
            (bad, good)
            for bad, good in records.twins(*self._windows)
            if (bad.place, bad.op) == (outer.place, outer.op)
        ][:_MOST_TRANSPLANTS]
        captures = self._recorders[1].capture([good.number for _, good in pairs], Focus())
        outputs = itertools.chain.from_iterable(capture.outputs for capture in captures.values())
        if sum(map(np.size, outputs)) > _LARGEST_TRANSPLANT:
            return False
        endings = {}
        for bad, good in pairs:
            if capture := captures.get(good.number):
                endings[bad.number] = {
                    "result": capture.result,
                    "error": capture.error,
                    "runs": not bad.error,
                }
        progress.say(f"Giving {self._labs[0].title} the other release's results of that op")
        return self._experiment.confirms(transplanting(endings))

    def slowed_op(self) -> tuple[OpFinding, bool] | None:
        """Find the op that is slower by itself, and say whether it has most of the lost time."""
        if not (found := records.most_slowed(*self._windows)):
            return None
        bad, good, share = found
        finding = OpFinding(Discrepancy("op", bad, good, None))
        if bad.is_call:
            if not (found := records.most_slowed(*self._opened(bad, good, "timed"))):
                return None
            foci = Focus(bad.number, "timed"), Focus(good.number, "timed")
            inner_bad, inner_good, inner_share = found
            inner = Discrepancy("op", inner_bad, inner_good, None)
            finding = OpFinding(inner, finding.discrepancy, foci)
            share *= inner_share
        if not (script := self._script_of(finding)):
            return None
        progress.say(f"Timing {finding.discrepancy.bad.op} alone")
        bug = new_bug(replace(self._experiment.settings, workload="prepare"))
        with tempfile.TemporaryDirectory() as folder, contextlib.suppress(Inconclusive):
            alone = Script(script.write(Path(folder)))
            if slower := confirmed(establish(bug, alone, *self._labs), alone):
                return replace(finding, script=script, size=slower.actual), share > 0.5
        return None

    def describe(self, finding: OpFinding) -> Divergence:
        """Put a finding in the terms of the user's script."""
        discrepancy, event = finding.discrepancy, finding.discrepancy.bad
        outer = (finding.call or discrepancy).bad
        grown = None
        if discrepancy.kind == "rounding":
            grown = records.last_distance(*(recorder.whole for recorder in self._recorders))
        located = event if event.file else outer
        return Divergence(
            file=located.file or None,
            line=located.line or None,
            op=event.op,
            kind=discrepancy.kind,
            good_op=discrepancy.good.op,
            layer=event.layer or outer.layer or None,
            weight=event.weight or None,
            step=outer.step,
            size=finding.size,
            grows_to=grown[1] if grown else None,
            inside=outer.op if finding.foci[0].number is not None else None,
            is_hidden=event.is_call and discrepancy.kind != "input",
            differs_alone=bool(finding.script),
        )
