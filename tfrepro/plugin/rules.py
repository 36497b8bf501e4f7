"""The verdict table: from what a test raised and what its marks say, to its verdict."""

from collections.abc import Sequence
from dataclasses import dataclass

from packaging.version import Version

from tfrepro.errors import Inconclusive, TfreproError, Untestable, describe_os_error
from tfrepro.plugin.marks import Affects, in_ranges
from tfrepro.trials import Reproduced, Symptom, Verdict
from tfrepro.trials.symptoms import excuse


@dataclass(frozen=True)
class Finding:
    verdict: Verdict
    symptom: Symptom | None = None
    reason: str | None = None


def classify(error: BaseException | None, marks: Sequence[Affects], *, control: bool) -> Finding:
    match error:
        case None:
            return Finding(Verdict.CLEAN)
        case Reproduced():
            return _classify_symptom(error.symptom, marks, control=control)
        case AssertionError():
            message = str(error).partition("\nassert ")[0]  # without pytest's account of it
            symptom = Symptom("exception", "AssertionError", message, bases=("AssertionError",))
            return _classify_symptom(symptom, marks, control=control)
        case Untestable():
            return Finding(Verdict.UNTESTABLE, reason=str(error))
        case Inconclusive():
            return Finding(Verdict.INCONCLUSIVE, reason=str(error))
        case TfreproError():
            return Finding(Verdict.ERROR, reason=str(error))
        case OSError():
            return Finding(Verdict.ERROR, reason=describe_os_error(error))
    return Finding(Verdict.ERROR, reason=f"the test itself broke: {type(error).__name__}: {error}")


def _classify_symptom(symptom: Symptom, marks: Sequence[Affects], *, control: bool) -> Finding:
    if any(mark.symptom and symptom.matches(mark.symptom) for mark in marks):
        return Finding(Verdict.REPRODUCED, symptom)
    if reason := excuse(symptom):
        return Finding(Verdict.UNTESTABLE, symptom, reason)
    if marks:
        foreseen = any(mark.symptom is None for mark in marks)
    elif control:
        return Finding(Verdict.ERROR, symptom, f"a control must pass, but: {symptom}")
    else:
        foreseen = _speaks_for_itself(symptom)
    if foreseen:
        return Finding(Verdict.REPRODUCED, symptom)
    return Finding(Verdict.ERROR, symptom, f"no `affects` mark foresees this: {symptom}")


def on_unknown_ground(finding: Finding) -> Finding:
    """On a device for which no range is known, a failure that no mark foresees breaks nothing."""
    symptom = finding.symptom
    if finding.verdict != Verdict.ERROR or symptom is None:
        return finding
    if _speaks_for_itself(symptom):
        return Finding(Verdict.REPRODUCED, symptom)
    return Finding(Verdict.UNTESTABLE, symptom, f"it fails in another way here: {symptom}")


def _speaks_for_itself(symptom: Symptom) -> bool:
    """A stray exception is likelier the case's fault than a new bug. All else is a finding."""
    return symptom.kind != "exception" or "AssertionError" in symptom.bases


@dataclass(frozen=True)
class Expectation:
    verdict: Verdict | None  # None where no range is known
    leeway: str | None = None  # why the other verdict would be no contradiction


def expectation(marks: Sequence[Affects], version: Version, device: str) -> Expectation:
    marks = [mark for mark in marks if device in mark.devices]
    if device == "gpu" and not marks:
        return Expectation(None)
    inside = [mark for mark in marks if in_ranges(version, mark.ranges)]
    verdict = Verdict.REPRODUCED if inside else Verdict.CLEAN
    # Outside its ranges too, a mark that depends on the machine cannot be sure.
    causes = [mark.depends_on for mark in inside or marks if mark.depends_on]
    if inside and all(mark.flaky for mark in inside):
        return Expectation(verdict, "the bug is flaky")
    return Expectation(verdict, f"it depends on {causes[0]}" if causes else None)
