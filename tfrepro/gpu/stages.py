"""The stages of a run on a card, the most telling first, and what of them fits a budget.

The newest stack is proved, and runs the founding cases, the GPU cases and the grid. Each older
stack follows. Last come the other cases, whose bugs a CPU shows too.
"""

import enum
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from tfrepro.corpus.cases import FOUNDING_CASES, Case
from tfrepro.corpus.durations import UNMEASURED_ON_A_CARD, nearest_results, seconds_on_a_card
from tfrepro.corpus.measured import measured_results
from tfrepro.envs.gpu_code import Support
from tfrepro.gpu.generations import Assessment
from tfrepro.model import Missing, Options, Verdict
from tfrepro.model.units import counted
from tfrepro.releases import Release
from tfrepro.results.resume import Shard
from tfrepro.targets import CaseTests, Target

# In seconds. They are guesses: none was measured on a card.
_PROOF = 45.0
_GRID = 8 * 60.0
_COMPILATION = 20 * 60.0  # of all of a stack's PTX; reports give 5 to 35 minutes
_SMALL_KERNEL = 0.1  # what ptxas takes for one generated kernel, of which the grid uses most


class Kind(enum.Enum):
    """What a stage runs. The value names it in a sentence."""

    PROOF = "the proof"
    FOUNDING = "the founding cases"
    GPU_CASES = "the GPU cases"
    GRID = "the grid"
    REST = "the other cases"
    NAMED = "what you named"


# The share of a stage's time in which one trial has the card alone. Guesses too.
_ALONE = {Kind.FOUNDING: 0.6, Kind.GPU_CASES: 1 / 3, Kind.REST: 0.25}


@dataclass(frozen=True)
class CardStage:
    """One part of a run on a card, on one release."""

    kind: Kind
    release: Release
    options: Options
    targets: Mapping[str, float] = field(default_factory=dict)  # in order, with their seconds
    other_seconds: float = 0.0
    speed: float = 1.0  # of its targets, against one trial at a time
    shard: Shard | None = None  # if the stage is still to be split when it runs

    @property
    def seconds(self) -> float:
        parts = self.shard.count if self.shard else 1
        return (self.other_seconds + sum(self.targets.values()) / self.speed) / parts

    @property
    def is_empty(self) -> bool:
        return not self.targets and self.kind not in (Kind.PROOF, Kind.GRID)

    def __str__(self) -> str:
        tests = sum("::" in name for name in self.targets)
        counts = {"target": len(self.targets) - tests, "test": tests}
        amounts = " and ".join(counted(number, noun) for noun, number in counts.items() if number)
        return f"{self.kind.value} ({amounts})" if amounts else self.kind.value

    def to_json(self) -> dict[str, Any]:
        return {
            "stage": self.kind.name.lower(),
            "release": str(self.release),
            "targets": list(self.targets),
            "seconds": round(self.seconds),
        }


def proof_stage(release: Release, options: Options, fit: Assessment | None) -> CardStage:
    return CardStage(Kind.PROOF, release, options, other_seconds=_PROOF + compiling_seconds(fit))


def compiling_seconds(fit: Assessment | None) -> float:
    """Guess how long the driver compiles before a stack without native code can start."""
    if not fit or fit.support != Support.PTX:
        return 0
    # CUDA 12 loads lazily. Before it, the two cold starts of tf7755 compile everything again.
    return _COMPILATION if fit.toolkit.startswith("12.") else 3 * _COMPILATION


def grid_stage(release: Release, options: Options, fit: Assessment | None) -> CardStage:
    compiling = _SMALL_KERNEL * fit.ptx_only if fit else 0
    return CardStage(Kind.GRID, release, options, other_seconds=_GRID + compiling)


def named_stage(
    release: Release, options: Options, named: Mapping[str, Sequence[Target]]
) -> CardStage:
    seconds = {
        name: sum(_seconds_of(target, release) for target in targets)
        for name, targets in named.items()
    }
    return CardStage(Kind.NAMED, release, options, seconds)


def case_stages(
    release: Release, options: Options, cases: Sequence[Case], jobs: int = 1
) -> list[CardStage]:
    """Sort the corpus into the founding cases, the GPU cases and the rest."""

    def rank(case: Case) -> tuple[bool, float]:
        # Of the rest, a bug that shows on a CPU is the likeliest to differ. Then the quickest.
        is_quiet = _kind_of(case) == Kind.REST and not _shows_on_a_cpu(case, release)
        return is_quiet, _seconds_of(CaseTests(case), release)

    ranked = sorted(cases, key=rank)
    stages = []
    for kind in (Kind.FOUNDING, Kind.GPU_CASES, Kind.REST):
        wholes = [CaseTests(case) for case in ranked if _kind_of(case) == kind]
        speed = 1 / (_ALONE[kind] + (1 - _ALONE[kind]) / jobs)
        stages.append(
            CardStage(kind, release, options, _with_seconds(wholes, release), speed=speed)
        )
    return stages


def _seconds_of(target: Target, release: Release) -> float:
    if target.case is None:
        return UNMEASURED_ON_A_CARD
    return seconds_on_a_card(target.case, target.test, release.version)


def _shows_on_a_cpu(case: Case, release: Release) -> bool:
    stored = nearest_results(case, release.version)
    return any(result.verdict == Verdict.REPRODUCED for result in stored)


def _tests_that_need_a_gpu(case: Case) -> list[CaseTests]:
    """List the tests that no CPU can run. Of a case that was never measured, all may be such."""
    if not any(needs.device == "gpu" for needs in case.marks.needs):
        return []
    functions = set()
    for result in measured_results(case):
        if result.test and result.missing == Missing.MARKED_GPU:
            functions.add(result.test.partition("[")[0])
    return [CaseTests(case, name) for name in sorted(functions)] or [CaseTests(case)]


def _kind_of(case: Case) -> Kind:
    if case.id in FOUNDING_CASES:
        return Kind.FOUNDING
    needs_a_card = any(needs.device == "gpu" for needs in case.marks.needs)
    has_a_bug_of_cards = any(mark.devices == ("gpu",) for mark in case.marks.affects)
    return Kind.GPU_CASES if needs_a_card or has_a_bug_of_cards else Kind.REST


def _with_seconds(chosen: Iterable[CaseTests], release: Release) -> dict[str, float]:
    seconds = {}
    for tests in chosen:
        name = f"{tests.case.id}::{tests.test}" if tests.test else tests.case.id
        seconds[name] = _seconds_of(tests, release)
    return seconds


def in_order(stages: Iterable[CardStage]) -> list[CardStage]:
    newest_first = sorted(stages, key=lambda stage: stage.release, reverse=True)
    releases = list(dict.fromkeys(stage.release for stage in newest_first))

    def place(stage: CardStage) -> tuple[bool, int, int]:
        return stage.kind == Kind.REST, releases.index(stage.release), list(Kind).index(stage.kind)

    return sorted(newest_first, key=place)


def within_budget(
    stages: Sequence[CardStage], cases: Sequence[Case], budget: float
) -> list[CardStage]:
    """Cut ordered stages down to the budget.

    The newest stack keeps all but the rest. An older one keeps its proof, and those tests of the
    founding cases that need a GPU. Other cases are taken, in their order, while there is time.
    """
    newest = stages[0].release
    founding = [case for case in cases if case.id in FOUNDING_CASES]
    founding_tests = [tests for case in founding for tests in _tests_that_need_a_gpu(case)]

    def least_of(stage: CardStage) -> CardStage:
        if stage.release == newest and stage.kind != Kind.REST:
            return stage
        kept = founding_tests if stage.kind == Kind.FOUNDING else []
        speed = 1.0 if kept else stage.speed  # those tests are timed
        return replace(stage, targets=_with_seconds(kept, stage.release), speed=speed)

    cut = [least_of(stage) for stage in stages]
    left = budget - sum(stage.seconds for stage in cut)
    for index, stage in enumerate(stages):
        if cut[index].targets:
            continue
        taken = {}
        for name, seconds in stage.targets.items():
            left -= seconds / stage.speed
            if left >= 0:
                taken[name] = seconds
        cut[index] = replace(stage, targets=taken)
    return cut


def share_of(stage: CardStage, shard: Shard) -> CardStage:
    """Give a shard's part of a stage. Each proves its own card."""
    if stage.kind == Kind.PROOF:
        return stage
    if stage.kind in (Kind.GRID, Kind.NAMED):  # what they hold is known only when they run
        return replace(stage, shard=shard)
    own = shard.share_of(stage.targets)
    return replace(
        stage, targets={name: stage.targets[name] for name in stage.targets if name in own}
    )
