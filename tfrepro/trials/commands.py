"""Runs a project's command. Under pytest each test has an outcome, and a crash costs one test."""

import contextlib
import os
import re
import weakref
from collections.abc import Collection, Generator, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from tfrepro.envs.layer import PYTEST
from tfrepro.errors import ToolError, Untestable
from tfrepro.model import Missing, Outcome, Result, Symptom, Verdict
from tfrepro.source.command import Command
from tfrepro.source.project import Tree
from tfrepro.trials import symptoms
from tfrepro.trials.judging import failing
from tfrepro.trials.lab import Lab
from tfrepro.trials.project_workspace import ProjectWorkspace
from tfrepro.trials.scripts import concluded, detail_of
from tfrepro.trials.symptoms import Raised
from tfrepro.trials.trial import LONGEST_OUTPUT, Trial, checked

WHOLE = ""  # names the outcome of a command without tests, or of one that never got to them
AFTERWARDS = "(after the tests)"

Named = tuple[str, Outcome]


def holds(outer: str, test: str) -> bool:
    """Say whether a test lies in this folder, file or class."""
    return outer == WHOLE or test.startswith((f"{outer}::", f"{outer}/"))


@dataclass(frozen=True)
class _News:
    """What a trial tells while it runs. Each kind has some of these fields."""

    kind: str
    test: str | None = None
    failure: Raised | None = None
    skipped: str | None = None
    seconds: float = 0.0
    code: int = 0
    status: int = 0
    variables: dict[str, str | None] = field(default_factory=dict)
    marks: dict[str, list[str]] = field(default_factory=dict)
    due: list[str] = field(default_factory=list)
    selection: list[str] = field(default_factory=list)
    ops: list[str] = field(default_factory=list)


class Runner:
    """Runs one command in any lab, and remembers what its runs have shown of it.

    The first run in a lab is a new process, which costs no more than a worker's import would. It
    shows which variables the project sets for TensorFlow, and later runs fork from a worker that
    has those.
    """

    def __init__(self, command: Command, files: Sequence[str] = ()) -> None:
        """Take the command. With `files` it is that of a host's pytest, which sends only these."""
        self.command, self._files = command, list(files)
        self.early_variables: Mapping[str, str] | None = None  # None where no fork would do
        self.marks: dict[str, list[str]] = {}  # of each test that the last run collected
        self.ops: set[str] = set()  # of the runs that were to log them
        self.inputs: tuple[str, ...] = ()  # the files that the last run read
        self._selection: list[str] = []
        self._visited: weakref.WeakSet[Lab] = weakref.WeakSet()

    @property
    def requirements(self) -> list[str]:
        # A shell script or a Makefile may call pytest, and must not find another Python's.
        if self.command.kind in ("pytest", "program"):
            return [PYTEST]
        return self.command.notebook.requirements if self.command.notebook else []

    def run(
        self,
        lab: Lab,
        *,
        only: Collection[str] | None = None,
        done: Collection[str] = (),
        first: str | None = None,
        expect: str | None = None,
        fresh: bool = False,
        timeout: float | None = None,
        logs_ops: bool = False,
    ) -> Generator[Named, None, None]:
        """Give each outcome as it arrives. `only` and `done` name tests, or what holds them."""
        finished = set(done)
        try:
            lab = lab.with_packages(self.requirements)
            with lab.project_workspace(self.command) as workspace:
                goes_on = WHOLE not in finished
                while goes_on:
                    forks = self.early_variables is not None and lab in self._visited and not fresh
                    self._visited.add(lab)
                    extra = (forks and self.early_variables) or {}
                    order = self._order(workspace, only, finished, first) | {"logs_ops": logs_ops}
                    starting = lab.trial(workspace, extra=extra, fresh=not forks, timeout=timeout)
                    with starting as trial:
                        run = _Run(self, trial, workspace, lab, learns=not forks)
                        for test, outcome in run.follow(order, is_empty_right=only is not None):
                            finished.add(test)
                            yield test, concluded(outcome, expect, lab, self.command.notebook)
                    goes_on = run.lost_a_test
                self.inputs = workspace.inputs()
        except (Untestable, ToolError, OSError) as error:
            yield AFTERWARDS if finished - {*done} else WHOLE, Outcome.of_error(error)

    def _order(
        self,
        workspace: ProjectWorkspace,
        only: Collection[str] | None,
        done: Collection[str],
        first: str | None,
    ) -> dict[str, Any]:
        words = list(map(workspace.as_seen_inside, self.command.argv))
        return {
            "kind": self.command.kind,
            "words": [str(workspace.script), *words[1:]] if self.command.notebook else words,
            "folder": str(workspace.work / self.command.folder),
            "roots": list(map(str, workspace.roots)),
            "choice": {
                "only": only and list(only),
                "done": list(done),
                "first": first,
                "files": self._files,
            },
        }

    def moved_to(self, folder: Path) -> "Runner":
        """Give the runner for a copy of the project, which can fork at once where this one can."""
        command = self.command
        words = [word.replace(f"{command.tree.root}/", "") for word in command.words]
        moved = Runner(Command(Tree(folder), words, command.folder))
        moved.early_variables, moved._visited = self.early_variables, self._visited
        return moved

    def words_for(self, test: str) -> list[str]:
        """Give the command that runs one of its tests."""
        if self._files:
            return ["pytest", test]
        is_all = test in (WHOLE, AFTERWARDS)
        return self.command.words if is_all else self.command.for_test(test, self._selection)

    def result(
        self, lab: Lab, test: str, outcome: Outcome, flags: Sequence[str], **fields: Any
    ) -> Result:
        is_told = not test or outcome.symptom  # what a passing test prints is of no interest
        with contextlib.suppress(Untestable, ToolError):
            lab = lab.with_packages(self.requirements) if lab.is_open else lab
        return lab.result(
            outcome,
            flags,
            target="pytest" if self._files else str(self.command),
            test=test or None,
            detail=detail_of(outcome) if is_told else None,
            command=self.words_for(test),
            **fields,
        )


class _Run:
    """One trial of a command, which lasts until its end or its first crash."""

    def __init__(
        self, runner: Runner, trial: Trial, workspace: ProjectWorkspace, lab: Lab, *, learns: bool
    ) -> None:
        self._runner, self._trial, self._workspace, self._learns = runner, trial, workspace, learns
        self._options = lab.options
        self._current: str | None = None  # the test that runs, or the file that is imported
        self._due: list[str] | None = None
        self._told: set[str] = set()
        self._last: _News | None = None  # how pytest or a program ended
        self.lost_a_test = False

    def follow(self, order: Mapping[str, Any], *, is_empty_right: bool) -> Iterator[Named]:
        self._trial.stdout.kept_at_each_end = LONGEST_OUTPUT // 2
        for message in self._trial.run_command(order):
            if isinstance(message, Outcome):
                yield from self._end(message, is_empty_right or bool(order["choice"]["done"]))
            elif named := self._hear(checked(message, _News)):
                self._told.add(named[0])
                yield named

    def _hear(self, news: _News) -> Named | None:
        runner = self._runner
        runner.ops.update(news.ops)
        if news.kind == "import" and self._learns:
            runner.early_variables = self._for_a_worker(news.variables)
        elif news.kind == "started":
            self._current = news.test
        elif news.kind == "collected":
            runner.marks, runner._selection, self._due = news.marks, news.selection, news.due
            self._trial.take_output()
        elif news.kind == "finished":
            self._current = None
            return news.test or WHOLE, self._trial.unless_refused(self._outcome_of(news))
        elif news.kind in ("ended", "broke", "program"):
            self._last = self._last or news
        return None

    def _for_a_worker(self, variables: Mapping[str, str | None]) -> dict[str, str] | None:
        """Give the variables if a worker may start with them, or else None.

        A worker outlives the workspace, and a sandboxed project has no say in how one starts.
        """
        usable = {k: v for k, v in variables.items() if v is not None and "tfrepro-" not in v}
        return None if usable != variables or (usable and self._options.sandbox) else usable

    def _outcome_of(self, news: _News) -> Outcome:
        trial = self._trial
        symptom = news.failure and trial.symptom_of_exception(news.failure)
        stdout, stderr = trial.take_output()
        outcome = Outcome(Verdict.UNTESTABLE if news.skipped else Verdict.CLEAN)
        if symptom:
            outcome = failing(symptom)
            stderr += symptom.traceback
        return replace(
            outcome,
            reason=news.skipped or outcome.reason,
            stdout=stdout,
            stderr=self._workspace.as_seen_outside(stderr),
            seconds=news.seconds,
            hash_seed=trial.hash_seed,
        )

    def _end(self, outcome: Outcome, is_empty_right: bool) -> Iterator[Named]:
        if self._runner.command.kind != "pytest":
            yield WHOLE, self._of_a_command(outcome)
            return
        if self._current is not None and not self._last:
            self.lost_a_test = True
            left = Symptom("exit", "Exit", "status 0, in the middle of the test", bases=("Exit",))
            yield self._current, outcome if outcome.symptom else failing(left)
            return
        missed = [test for test in self._due or () if test not in self._told]
        for test in missed:
            yield test, Outcome(Verdict.INCONCLUSIVE, reason="pytest stopped before its end")
        has_begun = self._told or (self._due is not None and (missed or is_empty_right))
        name = AFTERWARDS if has_begun else WHOLE
        if outcome.symptom:
            yield name, outcome
        elif self._last and self._last.failure:
            broke = symptoms.of_exception(self._last.failure, self._workspace)
            yield name, Outcome(Verdict.UNTESTABLE, broke, f"pytest itself broke: {broke}")
        elif name == WHOLE or (self._last and self._last.status == 4 and WHOLE not in self._told):
            is_explained = bool(self._told) and "no collectors" in outcome.stderr
            if not is_explained or self._runner._selection[1:]:
                verdict = Verdict.INCONCLUSIVE if self._told else Verdict.UNTESTABLE
                yield name, replace(outcome, verdict=verdict, reason=_why_none_ran(outcome.stderr))

    def _of_a_command(self, outcome: Outcome) -> Outcome:
        if self._last and self._last.code:
            return self._of_a_program(outcome, self._last.code)
        if not (symptom := outcome.symptom):
            return outcome
        if symptom.name == "SystemExit" and symptom.gist.isdigit() and not symptom.excuse:
            # As by exit(main()), which is also all that a console script does.
            is_passed_on = re.search(r"(?i)^$|exit\(\s*[^\d\s]", symptom.statement)
            printed = self._last_printed() if is_passed_on else None
            return failing(printed or symptom, outcome)
        if symptom.kind == "timeout" and not self._options.timeout:
            reason = (
                f"it has {symptom.message}, and may only be long: give --timeout, "
                "past which it counts as a hang"
            )
            return replace(outcome, verdict=Verdict.INCONCLUSIVE, symptom=None, reason=reason)
        return outcome

    def _of_a_program(self, outcome: Outcome, code: int) -> Outcome:
        """Judge a program that is no Python, by its status and by what it printed."""
        log = str(self._trial.stderr)
        crash = symptoms.crash_of(symptoms.Child(code, ""))
        symptom = symptoms.of_exit(-crash or code, log)
        if not crash and (printed := self._last_printed()):
            symptom = printed
        elif code in (126, 127):
            reason = f"a program cannot be started: {log.strip().rpartition(os.linesep)[2]}"
            symptom = replace(symptom, missing=Missing.PROGRAM, excuse=reason)
        return replace(failing(symptom, outcome), notes=())

    def _last_printed(self) -> Symptom | None:
        trial = self._trial
        printed = list(symptoms.printed_in(str(trial.stderr), self._workspace, trial.observed))
        return printed[-1][1] if printed else None


def _why_none_ran(stderr: str) -> str:
    complaints = re.findall(r"(?m)^(?:ERROR: (?!usage)|.*?: error: )(.*)", stderr)
    if not complaints:
        return "no test ran: check the selection"
    reason = f"pytest says: {complaints[0]}"
    if re.search("unrecognized arguments|plugin|Unknown config", complaints[0]):
        reason += " (-r and --with add plugins)"
    return reason


def summed_up(tests: Mapping[str, Outcome]) -> Outcome:
    """Give one outcome for a whole run, which has each test's in `tests`."""
    if not tests:
        return Outcome(Verdict.UNTESTABLE, reason="no test ran: check the selection")
    outcomes = list(tests.values())
    # A failure that was excused, or a test that was never reached, keeps the rest from passing.
    open_ = [
        outcome
        for outcome in outcomes
        if outcome.symptom or outcome.verdict == Verdict.INCONCLUSIVE
    ]
    open_ += [outcome for outcome in outcomes if outcome.verdict == Verdict.ERROR]
    telling = min(open_ or outcomes, key=lambda outcome: list(Verdict).index(outcome.verdict))
    if len(outcomes) == 1:
        return replace(telling, tests=dict(tests))
    return replace(
        telling,
        others=tuple(
            outcome.symptom for outcome in outcomes if outcome.symptom and outcome is not telling
        ),
        stdout="".join(outcome.stdout for outcome in outcomes),
        seconds=sum(outcome.seconds for outcome in outcomes),
        tests=dict(tests),
    )
