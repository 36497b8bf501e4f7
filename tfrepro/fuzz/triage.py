"""From a failing program to a finding: shrink it, place it, group it, confirm it and write it."""

import contextlib
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tfrepro import progress
from tfrepro.corpus import Case
from tfrepro.errors import ToolError
from tfrepro.fuzz import costs, scripts, shrink
from tfrepro.fuzz.bench import Bench, Subject
from tfrepro.fuzz.causes import Cause
from tfrepro.fuzz.costs import CostQuestion
from tfrepro.fuzz.findings import Campaign, Finding, save_script
from tfrepro.fuzz.known import known_as
from tfrepro.fuzz.oracles import Fault, Judge
from tfrepro.fuzz.program import Program, label, walk
from tfrepro.fuzz.render import render
from tfrepro.fuzz.setups import MODES, Setup
from tfrepro.trials import Symptom, Verdict
from tfrepro.trials.scripts import run_script
from tfrepro.trials.source import Source

# For each of the two stages of shrinking. They count runs and not seconds, so that a seed repeats.
_MOST_RUNS = {"eager": 150, "xla": 25}
_MOST_GRAPH_RUNS = 60
_MOST_SLOW_RUNS = 6  # where each run takes seconds
_SYMPTOMS = {"crash": r"^(SIG|Exit)", "hang": r"^(Timeout|OutOfMemory)"}
_COMPLAINTS = {
    "value": "gives a wrong value",
    "shape": "gives a wrong shape or type",
    "static shape": "has a false static shape",
    "exception": "raises an error",
    "crash": "crashes",
    "hang": "never ends",
}


@dataclass(frozen=True)
class Suspect:
    program: Program
    setup: Setup
    fault: Fault


class Triage:
    """For one release. With `other`, a failure counts only if that release gets it right."""

    def __init__(
        self,
        subject: Subject,
        other: Subject | None,
        campaign: Campaign,
        folder: Path,
        cases: Sequence[Case],
    ) -> None:
        self._subject, self._other = subject, other
        self._campaign, self._folder, self._cases = campaign, folder, cases
        self._causes: list[tuple[Cause, Finding]] = []

    def look_into(self, suspect: Suspect, *, hurry: bool = False) -> None:
        """In a `hurry`, only the program's structure is shrunk."""
        for cause, finding in self._causes:
            if cause.explains(suspect.program, suspect.fault, suspect.setup):
                finding.count += 1
                return
        with contextlib.ExitStack() as stack:
            subjects = filter(None, (self._subject, self._other))
            benches = [stack.enter_context(Bench(each)) for each in subjects]
            isolated = self._isolate(suspect, hurry, *benches)
        if isolated:
            self._publish_fault(isolated)

    def ask(self, question: CostQuestion) -> None:
        """Probe a loop's cost, and follow it up if it grows."""
        self._campaign.cost_probes += 1
        if not (symptom := self._grows(question)):
            return
        if self._other and self._probe(question, self._other):
            return
        quantity = "memory" if symptom.matches("memory grows|^OutOfMemory") else "time"
        fault = Fault("cost", str(symptom), f"{quantity} {question.axis}")
        if self._is_repeat(Cause(question.program, fault, (question.setup,))):
            return

        def fails(program: Program) -> bool:
            simpler = replace(question, program=program)
            return bool(simpler.loop and self._grows(simpler))

        passes = (shrink.lower_order, shrink.skip_statements)
        program = shrink.shrink(question.program, fails, passes, _MOST_SLOW_RUNS)
        cause = Cause(program, fault, (question.setup,))
        if not self._is_repeat(cause):
            growth = (
                "slows down with" if question.repeated else f"takes {quantity} that outgrows its"
            )
            body = replace(question, program=program).body(self._subject.dialect)
            self._publish(cause, f"{growth} {question.axis}", body, costs.COMPLAINT)

    def _grows(self, question: CostQuestion) -> Symptom | None:
        """Any other failure is left alone: a longer loop may reach values that are undefined."""
        symptom = self._probe(question, self._subject)
        return symptom if symptom and symptom.matches(costs.COMPLAINT) else None

    def _probe(self, question: CostQuestion, subject: Subject) -> Symptom | None:
        body = question.body(subject.dialect)
        text = scripts.assemble("A probe", "", question.setup, body, costs.MODULES)
        source = Source(self._folder / "probe.py", text.encode())
        timeout = subject.lab.options.timeout or costs.TIMEOUT
        variables = question.setup.variables
        with (
            subject.lab.folder_for(source) as folder,
            subject.lab.trial(source, folder, extra=variables, timeout=timeout) as trial,
        ):
            return trial.run_script()[0]

    def _isolate(
        self, suspect: Suspect, hurry: bool, bench: Bench, other: Bench | None = None
    ) -> Cause | None:
        """None if it is no new finding."""
        setup, fault = suspect.setup, suspect.fault

        def fails(program: Program) -> bool:
            nonlocal fault
            judge = Judge(program)
            found = judge.fault_in(bench.run(program, setup))
            if not (found and fault.is_like(found)):
                return False
            if other and not judge.accepts(other.run(program, setup)):
                return False
            fault = found
            return True

        if not fails(suspect.program):  # alone, in a new child
            self._give_up(suspect.program, fault)
            return None
        program = shrink.shrink(suspect.program, fails, shrink.STRUCTURE, _most_runs(setup, fault))
        if self._is_repeat(Cause(program, fault, (setup,))):
            return None
        cause = _place(Suspect(program, setup, fault), bench)
        if fault.kind != "hang" and not hurry:
            if not other:  # which has been seen to work in this setup only
                simplest = min(cause.modes, key=list(MODES).index)
                setup = replace(setup, mode=simplest)
            passes = shrink.STRUCTURE + shrink.DETAIL
            if fails(program):
                program = shrink.shrink(program, fails, passes, _most_runs(setup, fault))
                cause = _place(Suspect(program, setup, fault), bench)
        return None if self._is_repeat(cause) else cause

    def _is_repeat(self, cause: Cause) -> bool:
        for earlier, finding in self._causes:
            if earlier.is_same_as(cause):
                finding.count += 1
                # Kept, so that the next program with these ops need not be shrunk.
                variant = replace(cause, wrong=earlier.wrong, right=earlier.right)
                self._causes.append((variant, finding))
                return True
        return False

    def _give_up(self, program: Program, fault: Fault) -> None:
        self._campaign.unconfirmed += 1
        progress.say(f"Unconfirmed, since it did not come again: {program} {fault.text}")

    def _publish_fault(self, cause: Cause) -> None:
        code = render(cause.program, cause.wrong[0], self._subject.dialect)
        body = scripts.checking(code, cause.fault, Judge(cause.program))
        expected = _SYMPTOMS.get(cause.fault.kind, "^AssertionError")
        if cause.fault.kind == "exception":
            expected = "^" + re.escape(cause.fault.text.partition(":")[0])
        self._publish(cause, _COMPLAINTS[cause.fault.kind], body, expected)

    def _publish(self, cause: Cause, complaint: str, body: str, expected: str) -> None:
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
        source = Source(self._folder / f"{stem}.py", text.encode())
        timeout = (lab.options.timeout or costs.TIMEOUT) if is_cost else self._subject.timeout
        for _ in range(1 + is_cost):
            run = run_script(lab, source, expect=expected, fresh=True, timeout=timeout)
            if run.verdict is Verdict.ERROR:
                raise ToolError(run.reason)
            if run.verdict is not Verdict.REPRODUCED:
                self._give_up(cause.program, cause.fault)
                return
        assert run.symptom
        seen = replace(cause.fault, text=f"{run.symptom.name}: {run.symptom.message}")
        finding = Finding(
            script=save_script(self._folder, stem, text),
            title=title,
            symptom=str(run.symptom),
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

    def _story(self, cause: Cause) -> str:
        device = " on a GPU" if self._subject.dialect.on_gpu else ""
        story = f"Found by fuzzing TensorFlow {self._subject.lab.version}{device}."
        story += f" It fails {', '.join(map(str, cause.wrong))}."
        story += f" It works {', '.join(map(str, cause.right))}." if cause.right else ""
        return story + (f" It works on {self._other.lab.version}." if self._other else "")


def _most_runs(setup: Setup, fault: Fault) -> int:
    return _MOST_SLOW_RUNS if fault.kind == "hang" else _MOST_RUNS.get(setup.mode, _MOST_GRAPH_RUNS)


def _place(suspect: Suspect, bench: Bench) -> Cause:
    """Try the other setups, to learn which part of TensorFlow is at fault."""
    judge, found = Judge(suspect.program), suspect.setup
    wrong, right = [found], []

    def attempt(setup: Setup) -> None:
        outcome = bench.run(suspect.program, setup)
        if suspect.fault.is_like(judge.fault_in(outcome)):
            wrong.append(setup)
        elif judge.accepts(outcome):
            right.append(setup)

    modes = bench.subject.dialect.modes
    for mode in modes if suspect.fault.kind != "hang" else modes[:1]:
        if mode != found.mode:
            attempt(replace(found, mode=mode))
    if bench.subject.dialect.on_gpu:
        attempt(replace(found, on_cpu=not found.on_cpu))
    needs_setting = False
    if found.onednn is not None:
        attempt(opposite := replace(found, onednn=not found.onednn))
        needs_setting = opposite not in wrong
        wrong = [each for each in wrong if each != opposite]

    def shown(setups: Sequence[Setup]) -> tuple[Setup, ...]:
        return tuple(each if needs_setting else replace(each, onednn=None) for each in setups)

    return Cause(suspect.program, suspect.fault, shown(wrong), shown(right))
