"""Carries out the stages of a plan, one after another, until they or the time are at an end."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tfrepro import progress
from tfrepro.bugs import Settings
from tfrepro.envs.cards import Card
from tfrepro.errors import ToolError, Untestable
from tfrepro.fuzz import Grid, grid
from tfrepro.gpu.deadline import Deadline, OutOfTime
from tfrepro.gpu.journal import CardJournal
from tfrepro.gpu.stages import CardStage, Kind
from tfrepro.matrix import Matrix
from tfrepro.model import Result, Verdict
from tfrepro.model.units import counted
from tfrepro.releases import Release
from tfrepro.results.resume import case_key
from tfrepro.targets import CaseTests, resolve
from tfrepro.targets.case_runner import TestChoice
from tfrepro.trials.lab import Lab
from tfrepro.trials.side_by_side import jobs_for, may_come_from_crowding


@dataclass(frozen=True)
class Undone:
    """A stage that was not finished, and the reason."""

    stage: CardStage
    why: str


@dataclass(kw_only=True)
class CardRun:
    """A run on a card, which carries out one stage after another."""

    card: Card
    corpus: Path | None
    settings: Settings
    choice: TestChoice  # its jobs and its shard are set for each stage
    jobs: int | None  # None for as many as fit
    grid_folder: Path
    journal: CardJournal
    deadline: Deadline
    on_result: Callable[[Result], None]

    def __post_init__(self) -> None:
        self.results: list[Result] = []
        self.grid: Grid | None = None
        self.undone: list[Undone] = []
        self.is_out_of_time = False
        self._unproven: set[Release] = set()

    def carry_out(self, stages: Sequence[CardStage]) -> None:
        for stage in stages:
            if self.is_out_of_time:
                self.undone.append(Undone(stage, "not started"))
                continue
            before = len(self.results)
            try:
                with self.deadline.enforced():
                    self._carry_out(stage)
            except OutOfTime:
                self.is_out_of_time = True
                self.undone.append(Undone(stage, self._why_cut(stage, len(self.results) - before)))

    def _carry_out(self, stage: CardStage) -> None:
        if stage.kind == Kind.GRID:
            self._fill_grid(stage)
            return
        if stage.kind == Kind.NAMED:  # a script may read files, so only the matrix can resume it
            self._test(stage)
            return
        contents = self._contents_of(stage)
        if (kept := self.journal.results_of_finished(stage, contents)) is not None:
            self.results += kept
            return
        before = len(self.results)
        if stage.kind == Kind.PROOF:
            self._prove(stage)
        else:
            self._test(stage)
        found = self.results[before:]
        has_errors = any(result.verdict == Verdict.ERROR for result in found)
        if not (has_errors or stage.release in self._unproven):
            self.journal.finish(stage, contents, found)

    def _contents_of(self, stage: CardStage) -> object:
        lab = Lab(stage.release, stage.options)
        fingerprints = [target.fingerprint for target in self._cases_in(stage)]
        return list(stage.targets), case_key(lab, str(fingerprints), thorough=self.choice.thorough)

    def _cases_in(self, stage: CardStage) -> list[CaseTests]:
        targets = resolve(stage.targets, self.corpus) if stage.targets else []
        return [target for target in targets if isinstance(target, CaseTests)]

    def _prove(self, stage: CardStage) -> None:
        progress.say(f"{stage.release}: {stage}")
        with Lab(stage.release, stage.options) as lab:
            try:
                lab.prepare()
            except (Untestable, ToolError) as reason:  # each of its tests will say so too
                progress.say(f"{stage.release}: {reason}")
                self._unproven.add(stage.release)

    def _fill_grid(self, stage: CardStage) -> None:
        if stage.release in self._unproven:
            self.undone.append(Undone(stage, "the stack did not pass its proof"))
            return
        try:
            self.grid = found = grid(
                str(stage.release),
                options=stage.options,
                output=self.grid_folder,
                shard=str(stage.shard) if stage.shard else None,
                jobs=self.jobs,
                corpus=self.corpus,
            )
        except (Untestable, ToolError) as reason:  # the results so far must still be written
            self.undone.append(Undone(stage, str(reason)))
            return
        if found.interrupted:  # the grid takes any interruption, and gives what it has
            raise OutOfTime if self.deadline.seconds_left <= 0 else KeyboardInterrupt
        if found.untried:
            why = "; ".join([f"{counted(found.untried, 'cell')} not tried", *found.obstacles])
            self.undone.append(Undone(stage, why))

    def _test(self, stage: CardStage) -> None:
        cases = self._cases_in(stage)
        folders = {tests.case.id: tests.case.folder for tests in cases}
        jobs = self._jobs_in(stage, cases)
        progress.say(f"{stage.release}: {stage}, {counted(jobs, 'trial')} at a time")
        doubted: list[str] = []

        def keep_unless_doubted(result: Result) -> None:
            is_a_test = result.target in folders and result.test
            if jobs > 1 and is_a_test and may_come_from_crowding(result):
                doubted.append(f"{folders[result.target]}::{result.test}")
            else:
                self._keep(result)

        choice = replace(self.choice, jobs=jobs, shard=stage.shard)
        choice = replace(choice, resume_from=self.journal.resume_from)
        matrix = Matrix(list(stage.targets), self.corpus, self.settings, choice, stage.options)
        matrix.run(str(stage.release), None, None, keep_unless_doubted, self.results.append)
        if doubted:
            tests = counted(len(doubted), "test")
            progress.say(f"{stage.release}: {tests} that lacked time or memory, now alone")
            alone = TestChoice(slow=choice.slow, thorough=choice.thorough)
            matrix = Matrix(doubted, self.corpus, Settings(), alone, stage.options)
            matrix.run(str(stage.release), None, None, self._keep)

    def _jobs_in(self, stage: CardStage, cases: Sequence[CaseTests]) -> int:
        if stage.release in self._unproven:
            return 1
        if self.jobs:
            return self.jobs
        if len(cases) < len(stage.targets):  # a script may time itself, or want the whole card
            return 1
        return min(jobs_for(self.card), len(cases))

    def _keep(self, result: Result) -> None:
        self.journal.add(result)
        self.results.append(result)
        self.on_result(result)

    def _why_cut(self, stage: CardStage, results: int) -> str:
        if stage.kind == Kind.PROOF:
            return "time ran out; a download that was cut starts anew, so allow for all of it"
        if stage.kind == Kind.GRID:
            return f"time ran out after {counted(len(self.grid.cells) if self.grid else 0, 'cell')}"
        return f"time ran out after {counted(results, 'result')}"
