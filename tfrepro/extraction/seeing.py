"""Sees a project's bug on the bad release and not on the good one, and records it meanwhile."""

import math
from dataclasses import dataclass, replace

from tfrepro import progress
from tfrepro.bugs import Settings
from tfrepro.bugs.base import no_bug
from tfrepro.bugs.printed import Printed
from tfrepro.errors import Inconclusive
from tfrepro.extraction.recording import Recording, record, time_limit
from tfrepro.model import Missing, Outcome, Symptom, Verdict
from tfrepro.model.symptom import stable_words
from tfrepro.replay.record import Record
from tfrepro.targets import Target
from tfrepro.threads import in_background
from tfrepro.trials.commands import AFTERWARDS, WHOLE
from tfrepro.trials.lab import Lab

_SHORT_RUN = 20.0  # seconds, up to which a run is repeated without the recorder
_FIRST_WORDS = 8  # of a message, by which two runs are seen to fail alike
# What an upgrade has taken away is a break, where a good release has it.
_REMOVALS = (Missing.API, Missing.PACKAGE)


@dataclass(frozen=True)
class ProjectBug:
    """A bug as it was seen in the project."""

    target: Target  # of a suite, only the test that has it
    outcome: Outcome
    record: Record | None
    good_record: Record | None = None
    notes: tuple[str, ...] = ()

    @property
    def symptom(self) -> Symptom | None:
        return self.outcome.symptom


def see(target: Target, settings: Settings, bad: Lab, good: Lab | None) -> ProjectBug:
    """Raises `Inconclusive` unless the bug shows on the bad release, and not on the good one."""
    progress.say(f"Recording what {target.name} does in TensorFlow {bad.title}")
    if not (bad.options.timeout or target.script):
        progress.say("It has no time limit: if the bug is a hang, give --timeout")
    if settings.is_of_cost:
        assert good
        return _see_a_cost(target, settings, bad, good)
    timeout = time_limit(target, bad)
    may_share = not bad.options.writable and bad.options.device == "cpu"

    def run_on_the_good() -> Outcome | None:
        return target.run(good, timeout=timeout, whole_output=True) if good else None

    beside = in_background(run_on_the_good) if may_share else None
    recording = record(target, bad, settings)
    there = beside.result() if beside else run_on_the_good()
    if settings.on == "output":
        assert good
        assert there
        return _see_an_output(target, recording, there, bad, good)
    return _see_a_failure(target, settings, recording, there, bad, good)


def _see_a_failure(
    target: Target,
    settings: Settings,
    recording: Recording,
    there: Outcome | None,
    bad: Lab,
    good: Lab | None,
) -> ProjectBug:
    timeout = time_limit(target, bad)
    outcome = recording.outcome
    if not _failing(outcome, good) or outcome.seconds < _SHORT_RUN:
        plain = target.run(bad, expect=settings.expect, timeout=timeout)
        if not _failing(plain, good) and not _failing(outcome, good):
            if plain.verdict == Verdict.CLEAN:
                raise no_bug(
                    target,
                    bad,
                    "shows no bug: check --tf, or if it only prints or is slow, give --good with "
                    "--on output or --on time.",
                )
            raise no_bug(target, bad, f"is {plain.verdict}: {plain.summary}")
        if _places(plain) != _places(outcome):  # the recorder has changed what happens
            recording = record(target, bad, settings, uses_autograph=True)
            if _places(plain) != _places(recording.outcome):
                recording = Recording(plain, None)
        outcome = recording.outcome
    failing = _failing(outcome, good)
    if not failing:
        raise no_bug(target, bad, "fails only while its calls are recorded, or only now and then.")
    if good and there:
        broken = [test for test in failing if _passes(there, test)]
        if not broken:
            seen = there.tests.get(failing[0], there)
            what = "fails too" if seen.verdict == Verdict.REPRODUCED else f"is {seen.verdict}"
            advice = "`tfrepro bisect` finds a good release."
            raise no_bug(target, good, f"{what} ({seen.summary}): {advice}")
        failing = broken
    test, notes = failing[0], []
    if len(failing) > 1:
        notes.append(
            f"{len(failing)} tests fail, and this is of {test}: select another for its own."
        )
    if len(outcome.tests) > 1 and test not in (WHOLE, AFTERWARDS):
        alone = record(target.narrowed([test]), bad, settings)
        if _failing(alone.outcome, good):
            return ProjectBug(
                target.narrowed([test]), alone.outcome, alone.record, notes=tuple(notes)
            )
    is_the_first = test == next(name for name, each in outcome.tests.items() if each.symptom)
    found = recording.record if is_the_first else None
    return ProjectBug(
        target, replace(outcome.tests[test], inputs=outcome.inputs), found, notes=tuple(notes)
    )


def _failing(run: Outcome, good: Lab | None) -> list[str]:
    return [
        test
        for test, outcome in run.tests.items()
        if outcome.verdict == Verdict.REPRODUCED
        or (good and outcome.symptom and outcome.symptom.missing in _REMOVALS)
    ]


def _passes(run: Outcome, test: str) -> bool:
    """Tell whether a test passed. A file that does not load stands for its tests."""
    if test in run.tests:
        return run.tests[test].verdict == Verdict.CLEAN
    return any(outcome.verdict == Verdict.CLEAN for outcome in run.tests.values())


def _places(run: Outcome) -> set[tuple[object, ...]]:
    """Say how each test fails, and in which of its own statements."""
    places = set()
    for test, outcome in run.tests.items():
        if symptom := outcome.symptom:
            outermost = () if symptom.hit_a_limit else symptom.stack[:1]
            words = (
                () if symptom.is_own_check or symptom.hit_a_limit else stable_words(symptom.cause)
            )
            places.add((test, symptom.name, *outermost, *words[:_FIRST_WORDS]))
    return places


def _see_an_output(
    target: Target, recording: Recording, there: Outcome, bad: Lab, good: Lab
) -> ProjectBug:
    outcome = recording.outcome
    for lab, run in (bad, outcome), (good, there):
        if not run.verdict.is_decided:
            raise no_bug(target, lab, f"is {run.verdict}: {run.summary}.")
    wrong, right = (
        Printed.of(outcome.stdout, str(bad.version)),
        Printed.of(there.stdout, str(good.version)),
    )
    if wrong.is_like(right) and bool(outcome.symptom) == bool(there.symptom):
        raise no_bug(target, bad, f"prints the same as on {good.title}.")
    return ProjectBug(target, outcome, recording.record)


def _see_a_cost(target: Target, settings: Settings, bad: Lab, good: Lab) -> ProjectBug:
    """Record it on both. That only says where to look: the script is then measured properly."""
    recordings = [record(target, lab, settings) for lab in (bad, good)]
    costs = []
    for lab, recording in zip((bad, good), recordings, strict=True):
        if recording.outcome.verdict != Verdict.CLEAN:
            raise no_bug(
                target, lab, f"is {recording.outcome.verdict}: {recording.outcome.summary}."
            )
        sites = (
            {step.site: step.cost for step in recording.record.steps.values()}
            if recording.record
            else {}
        )
        costs.append(sum(sites.values()))
    if not costs[0] > math.sqrt(settings.factor) * costs[1]:
        raise Inconclusive(
            f"On {bad.title}, the command's calls of TensorFlow take about the {settings.on} that "
            f"they take on {good.title}, or less."
        )
    return ProjectBug(target, recordings[0].outcome, recordings[0].record, recordings[1].record)
