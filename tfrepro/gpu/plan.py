"""What `tfrepro gpu` is going to do on a card: which stacks, which stages, and for how long."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from tfrepro.corpus import Case, list_cases
from tfrepro.envs.cards import Card
from tfrepro.envs.cuda import Stack
from tfrepro.envs.gpu_code import Support
from tfrepro.errors import Untestable
from tfrepro.gpu import downloads, stages
from tfrepro.gpu.downloads import StackChoice, describe_downloads
from tfrepro.gpu.generations import GENERATIONS, Assessment, assess, toolkit_for
from tfrepro.gpu.stages import CardStage
from tfrepro.model import Options
from tfrepro.model.units import counted, minutes
from tfrepro.releases import Release, packed, select
from tfrepro.releases.cuda import build_of
from tfrepro.results.resume import Shard
from tfrepro.targets import resolve
from tfrepro.trials.side_by_side import jobs_for

__all__ = ["Plan", "StackChoice", "StackStep", "choose_stacks", "describe_downloads", "make_plan"]

BUDGET = 29 * 60.0  # for a first run, with its downloads
_LEEWAY = 60.0  # beyond it, rather than lose a whole stack


@dataclass(frozen=True)
class StackStep:
    """All that one stack does."""

    release: Release
    options: Options
    fit: Assessment | None  # None if the release cannot use these options
    stages: list[CardStage]

    @property
    def targets(self) -> list[str]:
        return [name for stage in self.stages for name in stage.targets]

    @property
    def seconds(self) -> float:
        return sum(stage.seconds for stage in self.stages) if self.fit else 0

    def describe(self) -> list[str]:
        if not (fit := self.fit):
            return []
        lines = [f"  TensorFlow {self.release} with CUDA {fit.toolkit} and cuDNN {fit.cudnn}"]
        if not (fit.support == Support.NATIVE and fit.starts_promptly):
            lines.append(f"    {fit.why}")
        return lines + [f"    {minutes(stage.seconds):>11}  {stage}" for stage in self.stages]

    def to_json(self) -> dict[str, Any]:
        return {
            "release": str(self.release),
            "cuda": self.options.cuda,
            "cudnn": self.fit and self.fit.cudnn,
            "native": bool(self.fit and self.fit.starts_promptly),
            "support": self.fit and self.fit.support,
            "ptx_only": self.fit and self.fit.ptx_only,
            "targets": self.targets,
            "seconds": round(self.seconds),
            "stages": [stage.to_json() for stage in self.stages],
        }


@dataclass(frozen=True)
class Plan:
    """The stacks and stages of a run on one card."""

    card: Card
    steps: list[StackStep]  # the newest stack first
    advice: list[str]  # on what is left out

    def __str__(self) -> str:
        lines = ["{}, capability {}.{}:".format(self.card.name, *self.card.capability)]
        lines += [line for step in self.steps for line in step.describe()]
        expected = (
            f"Expected: {minutes(self.seconds)} in all. Cases are judged by their times on a CPU, "
            "and the time of the grid and of the proof is a guess."
        )
        return "\n".join([*lines, describe_downloads(self._stacks), expected, *self.advice])

    @property
    def stages(self) -> list[CardStage]:
        """List them as they run."""
        return stages.in_order(stage for step in self.steps for stage in step.stages)

    @property
    def download(self) -> int:
        return downloads.missing_bytes(self._stacks)

    @property
    def seconds(self) -> float:
        return self.download / downloads.BYTES_A_SECOND + sum(step.seconds for step in self.steps)

    @property
    def _stacks(self) -> list[StackChoice]:
        return [(step.release, step.options) for step in self.steps]


def choose_stacks(
    card: Card | None, tf: str | None, options: Options, *, ptx: bool = False
) -> list[StackChoice]:
    """Take the releases that `tf` names, or one for each generation, with a toolkit for each."""
    if tf is not None:
        releases = select(tf)
    elif packed.current():  # its stacks were chosen when it was made
        releases = select("all")
    else:
        buildable = (generation for generation in GENERATIONS if not generation.needs_own_toolkit)
        releases = [select(generation.release)[0] for generation in buildable]
        releases = [release for release in releases if _offers(release, options.cuda)]
        if card and releases:
            fits = {release: assess(card, release.version, options.cuda) for release in releases}
            releases = _fitting(fits, ptx=ptx)
        if not releases:
            raise Untestable("No CUDA generation fits this card and --cuda: see `tfrepro doctor`.")

    def toolkit(release: Release) -> str | None:
        if options.cuda or card is None or packed.current():
            return options.cuda or packed.toolkit_of(release.version)
        return toolkit_for(card, build_of(release.version).toolkits)

    return [(release, replace(options, cuda=toolkit(release))) for release in releases]


def _fitting(fits: dict[Release, Assessment], *, ptx: bool) -> list[Release]:
    """Pick the stacks that start promptly. A card that is newer than all gets the newest."""
    usable = [release for release, fit in fits.items() if fit.support != Support.NONE]
    prompt = [release for release in usable if fits[release].starts_promptly]
    if chosen := usable if ptx else prompt:
        return chosen
    newest = max(fits)
    if fits[newest].needs_newer_driver:
        raise _cannot_run(newest, fits[newest])
    if newest in usable and fits[newest].cudnn_knows_the_card:
        return [newest]
    if usable:
        raise Untestable(
            f"No stack has native code for this card. With {usable[-1]}, the newest: "
            f"{fits[usable[-1]].why}. --tf {usable[-1]} tries that one, and --ptx all."
        )
    return []


def _cannot_run(release: Release, fit: Assessment) -> Untestable:
    return Untestable(f"TensorFlow {release} cannot run on this card: {fit.why}.")


def make_plan(
    card: Card,
    targets: Sequence[str],
    tf: str | None,
    options: Options,
    *,
    corpus: Path | None = None,
    ptx: bool = False,
    everything: bool = False,
    keyword: str | None = None,
    shard: Shard | None = None,
    jobs: int | None = None,
) -> Plan:
    """Plan all that is asked for. Only a run that names nothing is cut to the budget."""
    steps = [_bare_step(card, *stack) for stack in choose_stacks(card, tf, options, ptx=ptx)]
    steps.sort(key=lambda step: step.release, reverse=True)
    if all(step.fit and step.fit.needs_newer_driver for step in steps) and steps[0].fit:
        raise _cannot_run(steps[0].release, steps[0].fit)

    advice = _advice_on_stacks(card, options, steps) if tf is None else []
    if targets or keyword:
        planned = _named_stages(steps, targets, corpus)
    else:
        cases = list_cases(corpus)
        planned = whole = _corpus_stages(steps, cases, jobs or jobs_for(card))
        if not (everything or tf or shard):
            planned = _within_budget(steps, whole, cases, ptx=ptx)
        if planned != whole:
            stacks = "its stack" if len(steps) == 1 else f"all {len(steps)} stacks"
            advice.insert(0, f"--all runs all {len(cases)} cases on {stacks}.")
    if shard:
        planned = [stages.share_of(stage, shard) for stage in planned]
    for step in steps:
        own = (stage for stage in planned if stage.release == step.release)
        step.stages.extend(stage for stage in own if not stage.is_empty)
    return Plan(card, [step for step in steps if step.stages], advice)


def _bare_step(card: Card, release: Release, options: Options) -> StackStep:
    if not _offers(release, options.cuda, options.cuda_home):
        return StackStep(release, options, None, [])
    fit = assess(card, release.version, options.cuda)
    return StackStep(release, replace(options, cuda=fit.toolkit), fit, [])


def _corpus_stages(steps: Sequence[StackStep], cases: Sequence[Case], jobs: int) -> list[CardStage]:
    found = []
    for step in steps:
        found.append(stages.proof_stage(step.release, step.options, step.fit))
        found += stages.case_stages(step.release, step.options, cases, jobs)
        if step is steps[0] and step.release.version.major >= 2:  # it needs eager mode
            found.append(stages.grid_stage(step.release, step.options, step.fit))
    return stages.in_order(found)


def _named_stages(
    steps: Sequence[StackStep], names: Sequence[str], corpus: Path | None
) -> list[CardStage]:
    """Give each stack one stage for the names, or for all the cases that -k chooses among."""
    named = {name: resolve([name], corpus) for name in names}
    cases = [] if names else list_cases(corpus)
    found = []
    for step in steps:
        stage = stages.named_stage(step.release, step.options, named)
        if cases:
            parts = stages.case_stages(step.release, step.options, cases)
            stage = replace(
                stage, targets={k: v for part in parts for k, v in part.targets.items()}
            )
        # The first test that needs the stack proves it. Where none does, nothing is downloaded.
        proof = stages.proof_stage(step.release, step.options, step.fit)
        found.append(replace(stage, other_seconds=proof.seconds))
    return found


def _within_budget(
    steps: Sequence[StackStep], whole: list[CardStage], cases: Sequence[Case], *, ptx: bool
) -> list[CardStage]:
    """Cut the stages down. Where even the least of them is too long, the oldest stacks go."""
    for count in range(len(steps), 0, -1):
        kept = steps[:count]
        budget = BUDGET - _downloading_seconds(kept)
        if ptx:  # whoever asks for the compiling gets it on top
            budget += sum(stages.compiling_seconds(step.fit) for step in kept)
        theirs = [stage for stage in whole if stage.release >= kept[-1].release]
        cut = stages.within_budget(theirs, cases, budget)
        if ptx or sum(stage.seconds for stage in cut) <= budget + _LEEWAY:
            break
    return cut


def _downloading_seconds(steps: Sequence[StackStep]) -> float:
    """Reckon as from an empty cache, so that a run which carries on has the same plan."""
    stacks = [(step.release, step.options) for step in steps]
    return sum(downloads.sizes_by_entry(stacks).values()) / downloads.BYTES_A_SECOND


def _advice_on_stacks(card: Card, options: Options, steps: Sequence[StackStep]) -> list[str]:
    advice, planned = [], [step.release for step in steps]
    if more := len(choose_stacks(card, None, options, ptx=True)) - len(planned):
        advice.append(f"--ptx adds {counted(more, 'stack')} without native code for this card.")
    newest = select(GENERATIONS[-1].release)[0]
    if newest not in planned and (fit := assess(card, newest.version)).needs_newer_driver:
        advice.append(str(_cannot_run(newest, fit)))
    return advice


def _offers(release: Release, toolkit: str | None, home: Path | None = None) -> bool:
    try:
        Stack.choose(release, toolkit, home)
    except Untestable:
        return False
    return True
