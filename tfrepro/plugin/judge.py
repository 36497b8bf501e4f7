"""Gives each test of a case its verdict, and the pytest outcome that goes with it."""

import functools
import json
from collections.abc import Generator
from dataclasses import replace
from pathlib import Path
from typing import Any

import pytest
from packaging.version import Version

from tfrepro.corpus.cases import RESULTS_FILE, default_corpus, id_of
from tfrepro.errors import TfreproError
from tfrepro.plugin import marks
from tfrepro.plugin.collection import lab_of, name_of
from tfrepro.plugin.examples import Examples
from tfrepro.plugin.rules import Finding, classify, expectation, on_unknown_ground
from tfrepro.releases.selectors import in_baseline
from tfrepro.results import Result, read_results
from tfrepro.results.machine import setup_of
from tfrepro.trials import Verdict, quiet
from tfrepro.trials.lab import Lab

_AFFECTS = pytest.StashKey[list[marks.Affects]]()
_WAITED = pytest.StashKey[float]()
_EXAMPLES = pytest.StashKey[Examples]()


class Judge:
    def __init__(self, scenes: str | None) -> None:
        self._scenes = scenes  # the folder in which `tfrepro report` wants failures described

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        if lab := lab_of(item):
            item.stash[_AFFECTS] = marks.affects_of(item)
            marks.check_needs(item, lab)
            lab.prepare()
            item.stash[_WAITED] = quiet.waited()

    @pytest.hookimpl(wrapper=True)
    def pytest_pyfunc_call(self, pyfuncitem: pytest.Function) -> Generator[None, Any, Any]:
        __tracebackhide__ = True
        handle = getattr(pyfuncitem.obj, "hypothesis", None)
        if not (handle and lab_of(pyfuncitem)):
            return (yield)
        thorough = pyfuncitem.config.getoption("--tf-thorough")
        limit = None if thorough else marks.example_limit(pyfuncitem)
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
        report = yield
        if lab := lab_of(item):
            result = None
            if call.when == "call" or (call.when == "setup" and call.excinfo):
                result, note = _judge(item, lab, call, report)
                _set_outcome(item, report, result, note)
                if self._scenes and call.excinfo and result.verdict == Verdict.REPRODUCED:
                    from tfrepro.plugin.scenes import Scene  # it imports NumPy, which is slow

                    Scene.of(item, call.excinfo.value).save(Path(self._scenes), result)
            # As text, so that xdist can carry it.
            report.tfrepro = result and json.dumps(result.to_json())  # type: ignore[attr-defined]
        return report


def _judge(
    item: pytest.Item, lab: Lab, call: pytest.CallInfo[None], report: pytest.TestReport
) -> tuple[Result, str]:
    error = call.excinfo.value if call.excinfo else None
    affects = item.stash.get(_AFFECTS, [])
    control = item.get_closest_marker("control") is not None
    if isinstance(error, pytest.skip.Exception):
        finding = Finding(Verdict.UNTESTABLE, reason=error.msg)
    else:
        failure = AssertionError(error.msg) if isinstance(error, pytest.fail.Exception) else error
        finding = classify(failure, affects, control=control)
        if lab.options.device == "gpu" and not any("gpu" in mark.devices for mark in affects):
            finding = on_unknown_ground(finding)
    symptom, folder = finding.symptom, item.path.parent
    fixtures = getattr(item, "funcargs", None) or {}
    examples = item.stash.get(_EXAMPLES, None)
    seeds = fixtures["repro"]._hash_seeds if "repro" in fixtures else []
    waited = quiet.waited() - item.stash.get(_WAITED, quiet.waited())
    result = Result(
        target=id_of(folder),
        test=name_of(item, lab),
        control=control,
        setup=setup_of(lab),
        verdict=finding.verdict,
        symptom=str(symptom) if symptom else None,
        line=symptom.line if symptom else None,
        reason=finding.reason,
        example=examples.failing if examples else None,
        figures=fixtures["expect"].figures[-3:] if "expect" in fixtures else [],
        hash_seed=seeds[-1] if seeds else None,
        seconds=round(call.duration - waited, 3),
        location=None if folder.parent == default_corpus() else str(folder),
    )
    note = ""
    if result.verdict.is_decided:
        result, note = _weigh(result, affects, lab.version, folder.parent)
    if result.verdict == Verdict.ERROR or result.surprise:
        own_fault = error and not isinstance(error, TfreproError)
        trace = report.longreprtext if own_fault else symptom.traceback if symptom else ""
        result = replace(result, detail="\n".join(filter(None, [note, trace.rstrip()])) or None)
    return result, note


def _weigh(
    result: Result, affects: list[marks.Affects], version: Version, corpus: Path
) -> tuple[Result, str]:
    """Hold a verdict against the marks."""
    expected = expectation(affects, version, result.setup.device)
    result = replace(result, expected=expected.verdict)
    if expected.verdict in (None, result.verdict):
        return result, ""
    leeway = expected.leeway
    unusual_patch = version.micro > 0 and not in_baseline(version)
    if not leeway and unusual_patch and (result.target, version) not in _measured(corpus):
        leeway = f"the case was never measured on {version}"
    if result.verdict == Verdict.REPRODUCED:
        note = f"Reproduced on {version}, outside `affects`"
        advice = "a regression, or the range is too narrow"
    else:
        note = f"Clean on {version}, inside `affects`"
        advice = "fixed, so update the range"
    surprise = "warning" if leeway else "contradiction"
    return replace(result, surprise=surprise), f"{note}: {leeway or advice}."


@functools.cache
def _measured(corpus: Path) -> set[tuple[str, Version]]:
    path = corpus / RESULTS_FILE
    results = read_results(path) if path.exists() else []
    return {(result.target, result.setup.version) for result in results}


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
