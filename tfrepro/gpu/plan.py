"""What `tfrepro gpu` is going to do on a card: which stacks, which cases, and for how long."""

import contextlib
import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from tfrepro.corpus import list_cases
from tfrepro.corpus.cases import FOUNDING_CASES
from tfrepro.envs import cache
from tfrepro.envs.cards import Card
from tfrepro.envs.cuda import Stack
from tfrepro.envs.gpu_code import Support
from tfrepro.errors import Untestable
from tfrepro.gpu.durations import Duration, gpu_tests_of
from tfrepro.gpu.generations import GENERATIONS, Assessment, assess, toolkit_for
from tfrepro.model import Options
from tfrepro.model.units import format_size
from tfrepro.releases import Release, select
from tfrepro.releases.cuda import build_of
from tfrepro.targets import CaseTests, resolve

StackChoice = tuple[Release, Options]

BUDGET = 29 * 60.0  # for a first run, with its downloads

# In seconds. They are guesses: none was measured on a card.
_PROOF = 45.0
_COMPILATION = 20 * 60.0  # of a stack's PTX; reports give 5 to 35 minutes
_SMALL_KERNEL = 0.1  # what ptxas takes for one of the generated kernels
_BYTES_A_SECOND = 25 * 10**6


@dataclass(frozen=True)
class Step:
    release: Release
    options: Options
    fit: Assessment | None  # None if the release cannot use these options
    targets: list[str]
    seconds: float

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
        }


@dataclass(frozen=True)
class Plan:
    card: Card
    steps: list[Step]
    advice: list[str]  # on what is left out

    def __str__(self) -> str:
        lines = ["{}, capability {}.{}:".format(self.card.name, *self.card.capability)]
        for step in self.steps:
            if fit := step.fit:
                lines.append(
                    f"  TensorFlow {step.release} with CUDA {fit.toolkit} and cuDNN {fit.cudnn}: "
                    f"{_describe_targets(step.targets)}, {_minutes(step.seconds)}"
                )
                lines += (
                    []
                    if fit.support == Support.NATIVE and fit.starts_promptly
                    else [f"    {fit.why}"]
                )
        expected = f"Expected: {_minutes(self.seconds)} in all, judging by times on a CPU."
        return "\n".join([*lines, describe_downloads(self._stacks), expected, *self.advice])

    @property
    def download(self) -> int:
        return _missing_bytes(self._stacks)

    @property
    def seconds(self) -> float:
        return self.download / _BYTES_A_SECOND + sum(step.seconds for step in self.steps)

    @property
    def _stacks(self) -> list[StackChoice]:
        return [(step.release, step.options) for step in self.steps]


def choose_stacks(
    card: Card | None, tf: str | None, options: Options, *, ptx: bool = False
) -> list[StackChoice]:
    """The releases that `tf` names, or else one for each generation, with a toolkit for each."""
    if tf is not None:
        releases = select(tf)
    else:
        whole = (select(each.release)[0] for each in GENERATIONS if not each.needs_own_toolkit)
        releases = [each for each in whole if _offers(each, options.cuda)]
        if card and releases:
            fits = {release: assess(card, release.version, options.cuda) for release in releases}
            releases = _fitting(fits, ptx=ptx)
        if not releases:
            raise Untestable("No CUDA generation fits this card and --cuda: see `tfrepro doctor`.")

    def toolkit(release: Release) -> str | None:
        if options.cuda or card is None:
            return options.cuda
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
) -> Plan:
    """Whoever names targets or releases gets them all. Otherwise the plan keeps to its budget."""
    stacks = choose_stacks(card, tf, options, ptx=ptx)
    fits = {
        release: assess(card, release.version, own.cuda)
        for release, own in stacks
        if _offers(release, own.cuda, own.cuda_home)
    }
    if fits and all(fit.needs_newer_driver for fit in fits.values()):
        raise _cannot_run(max(fits), fits[max(fits)])
    cases = {} if targets else {case.id: CaseTests(case) for case in list_cases(corpus)}
    durations = {name: Duration(resolve([name], corpus)) for name in targets}
    durations |= {name: Duration([whole]) for name, whole in cases.items()}
    wanted = list(durations)
    chosen = {release: wanted for release, _ in stacks}
    if not (everything or targets or tf):
        gpu_tests = {
            name: {_name_of(each): Duration([each]) for each in gpu_tests_of(whole)}
            for name, whole in cases.items()
        }
        # As from an empty cache, so that a run which carries on has the same plan.
        native = [each for each in stacks if each[0] in fits and fits[each[0]].starts_promptly]
        downloading = sum(_downloads(native).values()) / _BYTES_A_SECOND
        chosen |= _within_budget(durations, gpu_tests, fits, BUDGET - downloading)
        durations |= {name: each for tests in gpu_tests.values() for name, each in tests.items()}

    def step(release: Release, own: Options) -> Step:
        if not (fit := fits.get(release)):
            return Step(release, own, None, chosen[release], 0)
        seconds = _PROOF + sum(durations[name].on(release.version) for name in chosen[release])
        seconds += _compiling(fit)
        return Step(release, replace(own, cuda=fit.toolkit), fit, chosen[release], seconds)

    # The newest first, since it has the most news for a run that is stopped.
    steps = [step(release, own) for release, own in reversed(stacks) if chosen[release]]
    advice = []
    if any(names != wanted for names in chosen.values()):
        advice.append(f"--all runs all {len(wanted)} cases on every stack.")
    if tf is None and (more := len(choose_stacks(card, tf, options, ptx=True)) - len(stacks)):
        advice.append(f"--ptx adds {_count(more, 'stack')} without native code for this card.")
    return Plan(card, steps, advice)


def _compiling(fit: Assessment) -> float:
    if fit.support != Support.PTX:
        return _SMALL_KERNEL * fit.ptx_only
    # CUDA 12 loads lazily. Before it, the two cold starts of tf7755 compile everything again.
    return _COMPILATION if fit.toolkit.startswith("12.") else 3 * _COMPILATION


def _name_of(tests: CaseTests) -> str:
    return "::".join(filter(None, [tests.case.id, tests.test]))


def _within_budget(
    cases: dict[str, Duration],
    gpu_tests: dict[str, dict[str, Duration]],
    fits: dict[Release, Assessment],
    budget: float,
) -> dict[Release, list[str]]:
    """Every stack gets the tests that need a GPU. Whole cases fill the time, newest stack first."""

    def taken_anyway(release: Release, case: str) -> float:
        return sum(each.on(release.version) for each in gpu_tests[case].values())

    def rank(release: Release, case: str) -> tuple[bool, bool, float]:
        # A bug that shows on a CPU is the likeliest to differ.
        shows = release.version in cases[case].shows_on
        is_first = bool(gpu_tests[case]) or case in FOUNDING_CASES
        return not is_first, not shows, cases[case].on(release.version)

    counted = sorted(each for each in fits if fits[each].starts_promptly) or sorted(fits)[-1:]
    spent = sum(
        _PROOF
        + _SMALL_KERNEL * fits[each].ptx_only
        + sum(taken_anyway(each, case) for case in cases)
        for each in counted
    )
    whole = set()
    newest_first = reversed(counted)
    queue = [(r, c) for r in newest_first for c in sorted(cases, key=functools.partial(rank, r))]
    for release, case in queue:
        spent += cases[case].on(release.version) - taken_anyway(release, case)
        if spent > budget:
            break
        whole.add((release, case))
    return {
        release: [
            name
            for case in cases
            for name in ([case] if (release, case) in whole else gpu_tests[case])
        ]
        for release in fits
    }


def describe_downloads(stacks: Sequence[StackChoice]) -> str:
    refusals = []
    for release, options in stacks:
        try:
            Stack.choose(release, options.cuda, options.cuda_home)
        except Untestable as reason:
            refusals.append(str(reason))
    missing = _missing_bytes(stacks)
    text = (
        f"About {format_size(missing)} to download ({_minutes(missing / _BYTES_A_SECOND)} at "
        f"{_BYTES_A_SECOND * 8 // 10**6} Mbit/s), into a cache of {format_size(cache.budget())}."
    )
    return "\n".join([*refusals, text if missing else "Nothing to download."])


def _missing_bytes(stacks: Sequence[StackChoice]) -> int:
    return sum(size for name, size in _downloads(stacks).items() if not cache.find(name))


def _downloads(stacks: Sequence[StackChoice]) -> dict[str, int]:
    """By cache entry, since stacks may share a toolkit."""
    sizes: dict[str, int] = {}
    for release, options in stacks:
        with contextlib.suppress(Untestable):
            sizes |= Stack.choose(release, options.cuda, options.cuda_home).downloads
    return sizes


def _offers(release: Release, toolkit: str | None, home: Path | None = None) -> bool:
    try:
        Stack.choose(release, toolkit, home)
    except Untestable:
        return False
    return True


def _describe_targets(names: Sequence[str]) -> str:
    tests = sum("::" in name for name in names)
    counts = {"target": len(names) - tests, "test": tests}
    return " and ".join(_count(number, noun) for noun, number in counts.items() if number)


def _minutes(seconds: float) -> str:
    return _count(math.ceil(seconds / 60), "minute")


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"
