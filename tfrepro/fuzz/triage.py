"""From a failing program to a finding: shrink it, place it, group it, confirm it and write it."""

import contextlib
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from tfrepro import progress
from tfrepro.bugs import Failure, Settings
from tfrepro.corpus.lookup import Entry
from tfrepro.errors import ToolError
from tfrepro.experiments.evidence import shown_anew
from tfrepro.fuzz import costs, patterns, scripts, shrink
from tfrepro.fuzz.bench import Bench, FuzzedRelease
from tfrepro.fuzz.causes import ShrunkFailure, known_as
from tfrepro.fuzz.costs import CostProbe
from tfrepro.fuzz.oracles import Fault, Oracle
from tfrepro.fuzz.patterns import BugPattern
from tfrepro.fuzz.pipelines import Pipeline
from tfrepro.fuzz.program import Program, label, walk
from tfrepro.fuzz.render import render
from tfrepro.fuzz.setups import MODES, Execution
from tfrepro.model import Symptom, Verdict
from tfrepro.model.documents import to_document
from tfrepro.source.script import Source
from tfrepro.targets import Script
from tfrepro.trials.scripts import run_script

# For each of the two stages of shrinking. They count runs and not seconds, so that a seed repeats.
_MOST_RUNS = {"eager": 150, "xla": 25, "dataset": 40, "saved-model": 25}
_MOST_GRAPH_RUNS = 60
_MOST_SLOW_RUNS = 6  # where each run takes seconds
_EITHER = "Either may be the wrong one."


@dataclass
class Finding:
    """A bug that a campaign found, with the script that shows it."""

    script: Path
    title: str
    symptom: str  # of the script, in a new process
    kind: str
    release: str
    wrong: list[str]  # the setups that fail
    right: list[str]
    known: str | None  # the case that it seems to repeat
    count: int = 1  # programs that failed for this cause

    def to_json(self) -> dict[str, Any]:
        document: dict[str, Any] = to_document(self)
        return document


@dataclass
class Campaign:
    """What a campaign ran, and what it found."""

    release: str
    seed: int
    against: str | None = None
    programs: int = 0
    runs: int = 0  # a program runs in several setups
    unsupported: int = 0  # runs that TensorFlow declined
    cost_probes: int = 0
    unconfirmed: int = 0  # failures that did not come again alone, or in a new process
    seconds: float = 0.0
    interrupted: bool = False
    findings: list[Finding] = field(default_factory=list)

    def to_json(self) -> dict[str, Any]:
        document: dict[str, Any] = to_document(replace(self, seconds=round(self.seconds, 1)))
        return document

    def __str__(self) -> str:
        new = sum(finding.known is None for finding in self.findings)
        return (
            f"{self.programs} programs in {self.seconds:.0f} s: "
            f"{new} new, {len(self.findings) - new} known, {self.unconfirmed} unconfirmed"
        )


@dataclass(frozen=True)
class Suspect:
    """A failure that has not yet been shrunk or confirmed."""

    program: Program
    setup: Execution
    fault: Fault
    witness: Execution | None = None  # what judged it, if NumPy could not


class FindingMaker:
    """Follows up one release's failures. With `other`, only those that the other gets right."""

    def __init__(
        self,
        subject: FuzzedRelease,
        other: FuzzedRelease | None,
        campaign: Campaign,
        folder: Path,
        cases: Sequence[Entry],
    ) -> None:
        self._subject, self._other = subject, other
        self._campaign, self._folder, self._cases = campaign, folder, cases
        self._causes: list[tuple[ShrunkFailure, Finding]] = []

    def look_into(self, suspect: Suspect, *, hurry: bool = False) -> BugPattern | None:
        """Shrink and publish a failure, and say where more of its kind are likely.

        In a `hurry`, only the program's structure is shrunk.
        """
        cause = self._explanation(suspect) or self._follow_up(suspect, hurry)
        # A hang may be the machine's doing, and then a seed's programs would depend on that.
        if cause is None or cause.fault.kind == "hang":
            return None
        return patterns.of_finding(cause, suspect.program)

    def _explanation(self, suspect: Suspect) -> ShrunkFailure | None:
        for cause, finding in self._causes:
            if cause.explains(suspect.program, suspect.fault, suspect.setup):
                finding.count += 1
                return cause
        return None

    def _follow_up(self, suspect: Suspect, hurry: bool) -> ShrunkFailure | None:
        """Give the cause, if it makes a finding or joins one."""
        earlier = len(self._causes)
        with contextlib.ExitStack() as stack:
            subjects = filter(None, (self._subject, self._other))
            benches = [stack.enter_context(Bench(subject)) for subject in subjects]
            isolated = self._isolate(suspect, hurry, *benches)
        if isolated:
            self._publish_fault(isolated)
        return self._causes[-1][0] if len(self._causes) > earlier else None

    def probe_cost(self, probe: CostProbe) -> None:
        """Probe a loop's cost, and follow it up if it grows."""
        self._campaign.cost_probes += 1
        symptom = self._grows(probe)
        if not symptom:
            return
        if self._other and self._probe(probe, self._other):
            return
        quantity = "memory" if symptom.matches("memory grows|^OutOfMemory") else "time"
        fault = Fault("cost", str(symptom), f"{quantity} {probe.axis}")
        if self._is_repeat(ShrunkFailure(probe.program, fault, (probe.setup,))):
            return

        def fails(program: Program) -> bool:
            simpler = replace(probe, program=program)
            return bool(simpler.loop and self._grows(simpler))

        passes = (shrink.lower_order, shrink.skip_statements)
        program = shrink.shrink(probe.program, fails, passes, _MOST_SLOW_RUNS)
        cause = ShrunkFailure(program, fault, (probe.setup,))
        if not self._is_repeat(cause):
            growth = "slows down with" if probe.repeated else f"takes {quantity} that outgrows its"
            body = replace(probe, program=program).body(self._subject.dialect)
            self._publish(cause, f"{growth} {probe.axis}", body, costs.COMPLAINT)

    def _grows(self, probe: CostProbe) -> Symptom | None:
        """Give the symptom if a cost grows. Other failures may come from undefined values."""
        symptom = self._probe(probe, self._subject)
        return symptom if symptom and symptom.matches(costs.COMPLAINT) else None

    def _probe(self, probe: CostProbe, subject: FuzzedRelease) -> Symptom | None:
        body = probe.body(subject.dialect)
        text = scripts.assemble("A probe", "", probe.setup, body, costs.MODULES)
        source = Source(self._folder / "probe.py", text.encode(), alone=True)
        timeout = subject.lab.options.timeout or costs.TIMEOUT
        outcome = run_script(subject.lab, source, extra=probe.setup.variables, timeout=timeout)
        if outcome.verdict == Verdict.ERROR:
            raise ToolError(outcome.reason)
        return outcome.symptom

    def _isolate(
        self, suspect: Suspect, hurry: bool, bench: Bench, other: Bench | None = None
    ) -> ShrunkFailure | None:
        """Shrink the suspect to its cause. None if it is no new finding."""
        setup, fault = suspect.setup, suspect.fault

        def oracle_on(bench: Bench, program: Program) -> Oracle:
            if suspect.witness and fault.kind == "disagreement":
                return Oracle(program, bench.run(program, suspect.witness))
            if other and fault.kind == "disagreement":
                return Oracle(program, other.run(program, setup))
            return Oracle(program)

        def fails(program: Program) -> bool:
            nonlocal fault
            found = oracle_on(bench, program).fault_in(bench.run(program, setup))
            if not (found and fault.is_like(found)):
                return False
            if other and not oracle_on(other, program).accepts(other.run(program, setup)):
                return False
            fault = found
            return True

        if not fails(suspect.program):  # alone, in a new child
            self._give_up(suspect.program, fault)
            return None
        if setup.mode == "dataset" and fault.kind != "hang":
            setup = _with_plainer_pipeline(Suspect(suspect.program, setup, fault), bench)
        program = shrink.shrink(suspect.program, fails, shrink.STRUCTURE, _most_runs(setup, fault))
        if self._is_repeat(ShrunkFailure(program, fault, (setup,))):
            return None
        cause = _place(Suspect(program, setup, fault), bench)
        if self._is_repeat(cause):  # some are known only by where they fail
            return None
        if fault.kind != "hang" and not hurry:
            if not other:  # which has been seen to work in this setup only
                simplest = min(cause.modes, key=list(MODES).index)
                setup = replace(setup, mode=simplest)
            passes = shrink.STRUCTURE + shrink.DETAIL
            if fails(program):
                program = shrink.shrink(program, fails, passes, _most_runs(setup, fault))
                cause = _place(Suspect(program, setup, fault), bench)
        return None if self._is_repeat(cause) else cause

    def _is_repeat(self, cause: ShrunkFailure) -> bool:
        is_placed = bool(cause.right) or len(cause.wrong) > 1
        known = known_as(cause, self._subject.lab.version, self._cases) if is_placed else None
        for earlier, finding in self._causes:
            is_one_case = known and known == finding.known and cause.fault.is_like(earlier.fault)
            if is_one_case or earlier.is_same_as(cause):
                finding.count += 1
                # Kept, so that the next program with these ops need not be shrunk.
                variant = replace(cause, wrong=earlier.wrong, right=earlier.right)
                self._causes.append((variant, finding))
                return True
        return False

    def _give_up(self, program: Program, fault: Fault) -> None:
        self._campaign.unconfirmed += 1
        progress.say(f"Unconfirmed, since it did not come again: {program} {fault.text}")

    def _publish_fault(self, cause: ShrunkFailure) -> None:
        code = render(cause.program, cause.wrong[0], self._subject.dialect)
        body = scripts.checking(code, cause.fault, Oracle(cause.program, cause.fault.witness))
        complaint = scripts.COMPLAINTS[cause.fault.kind]
        self._publish(cause, complaint, body, scripts.symptom_of(cause.fault))

    def _publish(self, cause: ShrunkFailure, complaint: str, body: str, expected: str) -> None:
        lab, is_cost = self._subject.lab, cause.fault.kind == "cost"
        steps = list(dict.fromkeys(map(label, walk(cause.program.statements))))[-4:]
        of = ["", "The gradient of ", "The second gradient of "][cause.program.order]
        title = f"{of}{' then '.join(steps)} {complaint} {cause.wrong[0]}"
        modules = costs.MODULES if is_cost else ()
        body = scripts.renumbered(body, cause.program)
        text = scripts.assemble(title, self._story(cause), cause.wrong[0], body, modules)
        text = scripts.tidied(text)
        words = [cause.fault.kind, *steps, *["gradient"][: cause.program.order]]
        stem = re.sub(r"\W+", "_", "_".join(words)).lower()
        script = Script(Source(self._folder / f"{stem}.py", text.encode(), alone=True))
        timeout = (lab.options.timeout or costs.TIMEOUT) if is_cost else self._subject.timeout
        limited = replace(script, timeout=timeout)
        bug = Failure(settings=Settings(expect=expected))
        if not (symptom := shown_anew(bug, limited, lab, times=2 if is_cost else 1)):
            self._give_up(cause.program, cause.fault)
            return
        seen = replace(cause.fault, text=f"{symptom.name}: {symptom.message}")
        finding = Finding(
            script=scripts.save_script(self._folder, stem, text),
            title=title,
            symptom=str(symptom),
            kind=cause.fault.kind,
            release=str(lab.version),
            wrong=list(map(str, cause.wrong)),
            right=list(map(str, cause.right)),
            known=known_as(replace(cause, fault=seen), lab.version, self._cases),
        )
        self._campaign.findings.append(finding)
        self._causes.append((cause, finding))
        status = f"Known as {finding.known}" if finding.known else "New"
        progress.say(f"{status}: {title} ({finding.script})")

    def _story(self, cause: ShrunkFailure) -> str:
        device = " on a GPU" if self._subject.dialect.on_gpu else ""
        story = f"Found by fuzzing TensorFlow {self._subject.lab.version}{device}."
        wrong, right = (", ".join(map(str, setups)) for setups in (cause.wrong, cause.right))
        if cause.fault.kind == "disagreement":
            right = right or (f"on {self._other.lab.version}" if self._other else "otherwise")
            return f"{story} What it gives {wrong} is not what it gives {right}. {_EITHER}"
        story += f" It fails {wrong}." + (f" It works {right}." if right else "")
        return story + (f" It works on {self._other.lab.version}." if self._other else "")


def _most_runs(setup: Execution, fault: Fault) -> int:
    return _MOST_SLOW_RUNS if fault.kind == "hang" else _MOST_RUNS.get(setup.mode, _MOST_GRAPH_RUNS)


def _with_plainer_pipeline(suspect: Suspect, bench: Bench) -> Execution:
    oracle, setup = Oracle(suspect.program, suspect.fault.witness), suspect.setup

    def fails(pipeline: Pipeline) -> bool:
        outcome = bench.run(suspect.program, replace(setup, pipeline=pipeline))
        return suspect.fault.is_like(oracle.fault_in(outcome))

    while plainer := next(filter(fails, setup.pipeline.simpler()), None):
        setup = replace(setup, pipeline=plainer)
    return setup


def _place(suspect: Suspect, bench: Bench) -> ShrunkFailure:
    """Try the other setups, to learn which part of TensorFlow is at fault."""
    oracle, found = Oracle(suspect.program, suspect.fault.witness), suspect.setup
    wrong, right = [found], []

    def attempt(setup: Execution) -> None:
        outcome = bench.run(suspect.program, setup)
        if suspect.fault.is_like(oracle.fault_in(outcome)):
            wrong.append(setup)
        elif oracle.accepts(outcome):
            right.append(setup)

    modes = bench.subject.dialect.modes
    for mode in modes if suspect.fault.kind != "hang" else modes[:1]:
        if mode != found.mode:
            attempt(replace(found, mode=mode))
    if bench.subject.dialect.on_gpu:
        attempt(replace(found, on_cpu=not found.on_cpu))
    needs_setting = False
    if found.onednn is not None:
        opposite = replace(found, onednn=not found.onednn)
        attempt(opposite)
        needs_setting = opposite not in wrong
        wrong = [setup for setup in wrong if setup != opposite]

    def shown(setups: Sequence[Execution]) -> tuple[Execution, ...]:
        return tuple(setup if needs_setting else replace(setup, onednn=None) for setup in setups)

    return ShrunkFailure(suspect.program, suspect.fault, shown(wrong), shown(right))
