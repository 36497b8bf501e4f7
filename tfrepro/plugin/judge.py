"""Gives each test of a case its verdict, and the pytest outcome that goes with it."""

import json
import shlex
from collections.abc import Generator
from dataclasses import replace
from pathlib import Path
from typing import Any

import pytest
from packaging.utils import canonicalize_name
from packaging.version import Version

from tfrepro.corpus.cases import Case
from tfrepro.corpus.marks import Marks, Needs, in_ranges
from tfrepro.corpus.measured import measured_results
from tfrepro.errors import TfreproError
from tfrepro.model import Missing, Outcome, Reproduced, Result, Symptom, Verdict
from tfrepro.model.missing import Lacking
from tfrepro.model.runspec import parse_extra
from tfrepro.plugin.collection import case_in, key_of, lab_of, marks_of, name_of
from tfrepro.plugin.examples import Examples
from tfrepro.releases import catalogue
from tfrepro.releases.selectors import in_baseline
from tfrepro.trials import machine
from tfrepro.trials.judging import failing
from tfrepro.trials.lab import Lab
from tfrepro.trials.stack_faults import may_be_the_stack_s

_MARKS = pytest.StashKey[Marks]()
_WAITED = pytest.StashKey[float]()
_EXAMPLES = pytest.StashKey[Examples]()


class CaseJudge:
    """The pytest plugin that turns the end of a case's test into a result."""

    def __init__(self, failing_calls: str | None) -> None:
        self._failing_calls = failing_calls  # the folder in which `tfrepro report` wants them

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        if lab := lab_of(item):
            item.stash[_MARKS] = marks = marks_of(item)
            for needs in marks.needs:
                _require(needs, lab)
            lab.prepare()
            item.stash[_WAITED] = machine.waited()

    @pytest.hookimpl(wrapper=True)
    def pytest_pyfunc_call(self, pyfuncitem: pytest.Function) -> Generator[None, Any, Any]:
        __tracebackhide__ = True
        handle = getattr(pyfuncitem.obj, "hypothesis", None)
        if not (handle and lab_of(pyfuncitem)):
            return (yield)
        thorough = pyfuncitem.config.getoption("--tf-thorough")
        limit = None if thorough else pyfuncitem.stash[_MARKS].examples
        examples = Examples(shrink=thorough, fixtures=set(pyfuncitem.funcargs), limit=limit)
        pyfuncitem.stash[_EXAMPLES] = examples
        with examples.watching(handle):
            return (yield)
        return True  # the search was stopped at its limit

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_teardown(
        self, item: pytest.Item, nextitem: pytest.Item | None
    ) -> Generator[None, None, None]:
        try:
            return (yield)
        finally:
            if (lab := lab_of(item)) and lab is not lab_of(nextitem):
                lab.close()

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        lab, raised = lab_of(item), call.excinfo
        # pytest is slow to format a traceback, and those of our own errors are never shown.
        if lab and raised and call.when != "teardown" and isinstance(raised.value, TfreproError):
            call.excinfo = None
        try:
            report = yield
        finally:
            call.excinfo = raised
        if lab:
            result = None
            if call.when == "call" or (call.when == "setup" and call.excinfo):
                result, note = _judge(item, lab, call, report)
                _set_outcome(item, report, result, note)
                if self._failing_calls and call.excinfo and result.verdict == Verdict.REPRODUCED:
                    from tfrepro.plugin.failing_call import FailingCall  # it imports NumPy

                    FailingCall.of(item, call.excinfo.value).save(Path(self._failing_calls), result)
            # As text, so that xdist can carry it.
            report.tfrepro = result and json.dumps(result.to_json())  # type: ignore[attr-defined]
        return report


def _require(needs: Needs, lab: Lab) -> None:
    """Raise `Untestable` if a `needs` mark is not met."""
    if needs.device and needs.device != lab.options.device:
        kind = Missing.MARKED_GPU if needs.device == "gpu" else Missing.MARKED_NEED
        raise Lacking(f"needs --device {needs.device}", kind)
    ranges = (needs.tf,) if isinstance(needs.tf, str) else tuple(needs.tf or ())
    if ranges and not in_ranges(lab.version, ranges):
        raise Lacking(f"needs TensorFlow {' or '.join(ranges)}", Missing.MARKED_NEED)
    if needs.cores and machine.cores() < needs.cores:
        raise Lacking(f"needs {needs.cores} cores", Missing.MARKED_NEED)
    if needs.cpu and needs.cpu not in machine.this_cpu()[1]:
        raise Lacking(f"needs a CPU with {needs.cpu}", Missing.MARKED_NEED)
    if missing := [package for package in needs.packages if _lacks(lab, package)]:
        flags = shlex.join(part for package in missing for part in ("--with", package))
        raise Lacking(f"needs more packages: add {flags}", Missing.MARKED_NEED)


def _lacks(lab: Lab, package: str) -> bool:
    wanted, pins = parse_extra(package), lab.environment.pins
    version = pins.get(canonicalize_name(wanted.name))
    # What the user's own interpreter holds is not known, and there the import will tell.
    return bool(pins) and not (version and wanted.specifier.contains(version, prereleases=True))


def classify(error: BaseException | None, marks: Marks, device: str) -> Outcome:
    """Give the verdict of a test that raised this."""
    match error:
        case None:
            return Outcome(Verdict.CLEAN)
        case pytest.skip.Exception():
            return Outcome(Verdict.UNTESTABLE, reason=error.msg or "")
        case Reproduced():
            return _classify_symptom(error.symptom, marks, device)
        case AssertionError() | pytest.fail.Exception():
            message = str(error).partition("\nassert ")[0]  # without pytest's account of it
            symptom = Symptom("exception", "AssertionError", message, bases=("AssertionError",))
            return _classify_symptom(symptom, marks, device)
        case TfreproError() | OSError():
            return Outcome.of_error(error)
    return Outcome(Verdict.ERROR, reason=f"the test itself broke: {type(error).__name__}: {error}")


def _classify_symptom(symptom: Symptom, marks: Marks, device: str) -> Outcome:
    if symptom.missing == Missing.EVIDENCE:
        return Outcome(Verdict.INCONCLUSIVE, reason=symptom.excuse, lacked=symptom.missing)
    if symptom.excuse and not marks.names(symptom):
        return failing(symptom)
    # A stray exception is likelier the case's fault than a new bug. All else is a finding.
    speaks_for_itself = symptom.kind != "exception" or "AssertionError" in symptom.bases
    is_foreseen = marks.names(symptom) or any(mark.symptom is None for mark in marks.affects)
    if device == "gpu" and marks.control and (not is_foreseen or may_be_the_stack_s(symptom)):
        reason = f"a control fails on this card, which shows no bug: {symptom}"
        return Outcome(Verdict.UNTESTABLE, symptom, reason)
    if device == "cpu" and marks.affects and not marks.on(device):
        return Outcome(Verdict.ERROR, symptom, f"on a CPU this is a control, but: {symptom}")
    if is_foreseen or (speaks_for_itself and not (marks.affects or marks.control)):
        return Outcome(Verdict.REPRODUCED, symptom)
    if device == "gpu" and not marks.has_range_on(device):
        return Outcome(Verdict.UNTESTABLE, symptom, f"it fails in another way here: {symptom}")
    is_plain_control = marks.control and not marks.affects
    cause = "a control must pass, but" if is_plain_control else "no `affects` mark foresees this"
    return Outcome(Verdict.ERROR, symptom, f"{cause}: {symptom}")


def _judge(
    item: pytest.Item, lab: Lab, call: pytest.CallInfo[None], report: pytest.TestReport
) -> tuple[Result, str]:
    """Give the test's result, and the sentence on a surprise."""
    error = call.excinfo.value if call.excinfo else None
    marks, case, device = (
        item.stash.get(_MARKS, Marks()),
        case_in(item.path.parent),
        lab.options.device,
    )
    outcome = classify(error, marks, device)
    expected = surprise = None
    note = trace = ""
    if outcome.verdict.is_decided:
        expected, surprise, note = weigh(outcome.verdict, marks, case, lab.version, device)
    if outcome.verdict == Verdict.ERROR or surprise:
        is_own_fault = error and not isinstance(error, TfreproError)
        trace = report.longreprtext if is_own_fault else getattr(outcome.symptom, "traceback", "")
    fixtures = getattr(item, "funcargs", None) or {}
    examples = item.stash.get(_EXAMPLES, None)
    seeds = fixtures["repro"]._hash_seeds if "repro" in fixtures else []
    seconds = call.duration - machine.waited() + item.stash.get(_WAITED, machine.waited())
    result = lab.result(
        replace(outcome, seconds=seconds, hash_seed=seeds[-1] if seeds else None),
        lab.spec(thorough=item.config.getoption("--tf-thorough")).flags,
        target=case.id,
        test=name_of(item, lab),
        control=marks.is_control(device) or (device == "cpu" and case.needs_a_gpu),
        trials=len(seeds),
        example=examples.failing if examples else None,
        figures=fixtures["expect"].figures[-3:] if "expect" in fixtures else [],
        expected=expected,
        surprise=surprise,
        detail="\n".join(filter(None, [note, trace.rstrip()])),
        location=case.location,
        fingerprint=case.fingerprint,
        key=key_of(item, lab),
    )
    return result, note


def weigh(
    verdict: Verdict, marks: Marks, case: Case, version: Version, device: str
) -> tuple[Verdict | None, str | None, str]:
    """Hold a verdict against the marks: what they expect, the surprise, and its sentence."""
    expected = marks.expectation(version, device)
    if expected.verdict in (None, verdict):
        return expected.verdict, None, ""
    leeway = expected.leeway
    if not leeway and _is_beside_a_boundary(marks, case, version, device):
        leeway = f"the case was never measured on {version}, which lies at an end of its range"
    if verdict == Verdict.REPRODUCED:
        note = f"Reproduced on {version}, outside `affects`"
        advice = "a regression, or the range is too narrow"
    else:
        note = f"Clean on {version}, inside `affects`"
        advice = "fixed, so update the range"
    return (
        expected.verdict,
        "warning" if leeway else "contradiction",
        f"{note}: {leeway or advice}.",
    )


def _is_beside_a_boundary(marks: Marks, case: Case, version: Version, device: str) -> bool:
    """Say whether it is an unmeasured patch release between neighbours whose marks differ.

    Only there can a backport explain a surprise.
    """
    known = {release.version for release in catalogue.known() if in_baseline(release.version)}
    known |= {result.setup.version for result in measured_results(case)}
    if not version.micro or in_baseline(version) or version in known:
        return False
    next_line = Version(f"{version.major}.{version.minor + 1}")
    below = max((other for other in known if other < version), default=version)
    above = min((other for other in known if other > version), default=next_line)
    return len({marks.expectation(neighbour, device).verdict for neighbour in (below, above)}) > 1


def _set_outcome(item: pytest.Item, report: pytest.TestReport, result: Result, note: str) -> None:
    item.user_properties.append(("verdict", str(result.verdict)))
    if result.verdict == Verdict.ERROR or result.surprise == "contradiction":
        example = result.example and f"Example: {result.example}"
        parts = [result.detail, result.summary, example, f"Rerun: {result.rerun}"]
        report.outcome, report.longrepr = "failed", "\n".join(filter(None, parts))
    elif result.verdict == Verdict.CLEAN:
        report.outcome = "passed"
    else:
        reason = f"{result.verdict}: {result.summary}"
        report.outcome = "skipped"
        report.longrepr = (str(item.path), (item.location[1] or 0) + 1, reason)
        if result.verdict == Verdict.REPRODUCED:
            report.wasxfail = reason
    if result.surprise == "warning":
        item.warn(pytest.PytestWarning(note))
