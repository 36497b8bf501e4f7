"""Runs a case to learn which test shows its bug, and what a script of that test needs."""

import re
import tempfile
from dataclasses import replace
from pathlib import Path

from tfrepro.errors import Inconclusive, ToolError
from tfrepro.model import Result, Verdict
from tfrepro.plugin.failing_call import FailingCall
from tfrepro.results.grid import Cell
from tfrepro.targets import CaseTests
from tfrepro.targets.case_runner import TestChoice
from tfrepro.trials.lab import Lab


def failing_test(selection: CaseTests, lab: Lab, *, thorough: bool) -> tuple[Result, FailingCall]:
    with tempfile.TemporaryDirectory() as folder:
        results = selection.results(lab, TestChoice(thorough=thorough, failing_calls=Path(folder)))
        if shown := next((each for each in results if each.verdict == Verdict.REPRODUCED), None):
            return shown, FailingCall.load(Path(folder), shown)
    cell = Cell(results[0].setup, results)
    seen = f"On {lab.subject}, {selection.case.id} is {cell.verdict}"
    if cell.verdict == Verdict.ERROR:
        raise ToolError(f"{seen}: {cell.telling.summary}")
    cause = "" if cell.verdict == Verdict.CLEAN else f" ({cell.telling.summary})"
    raise Inconclusive(f"{seen}{cause}: `tfrepro show` says where its bug is.")


def symptom_pattern(result: Result, call: FailingCall) -> str:
    name = re.escape(result.failure.name if result.failure else "")
    return rf"^(?:AssertionError|{name})\b" if call.assertion else rf"^{name}\b"


def with_timeout(lab: Lab, call: FailingCall) -> None:
    """A test's own time-out starts once repro.py is loaded, and a script's before."""
    if call.timeout and not lab.options.timeout:
        lab.options = replace(lab.options, timeout=call.timeout + 2)
