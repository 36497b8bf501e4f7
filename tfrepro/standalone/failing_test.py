"""Runs a case to learn which test shows its bug, and what a script of that test needs."""

import re
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

from tfrepro.errors import Inconclusive, ToolError
from tfrepro.model import Result, Verdict
from tfrepro.results.grid import Cell
from tfrepro.targets import CaseTests
from tfrepro.targets.case_runner import TestChoice
from tfrepro.trials.lab import Lab

if TYPE_CHECKING:  # it imports pytest and NumPy, which only a case needs
    from tfrepro.plugin.failing_call import FailingCall


def failing_test(selection: CaseTests, lab: Lab, *, thorough: bool) -> tuple[Result, "FailingCall"]:
    """Run a case's tests, and give the first that shows its bug, with the call that failed."""
    from tfrepro.plugin.failing_call import FailingCall

    with tempfile.TemporaryDirectory() as folder:
        results = selection.results(lab, TestChoice(thorough=thorough, failing_calls=Path(folder)))
        for result in results:
            if result.verdict == Verdict.REPRODUCED:
                return result, FailingCall.load(Path(folder), result)
    cell = Cell(results[0].setup, results)
    seen = f"On {lab.subject}, {selection.case.id} is {cell.verdict}"
    if cell.verdict == Verdict.ERROR:
        raise ToolError(f"{seen}: {cell.telling.summary}")
    cause = "" if cell.verdict == Verdict.CLEAN else f" ({cell.telling.summary})"
    raise Inconclusive(f"{seen}{cause}: `tfrepro show` says where its bug is.")


def symptom_pattern(result: Result, call: "FailingCall") -> str:
    """Give the pattern for the way in which the test's script must fail."""
    name = re.escape(result.failure.name if result.failure else "")
    return rf"^(?:AssertionError|{name})\b" if call.assertion else rf"^{name}\b"


def timeout_of_the_script(call: "FailingCall", lab: Lab) -> float | None:
    """Give the test's own time-out, unless the user gave one, and the time to load repro.py."""
    return call.timeout + 2 if call.timeout and not lab.options.timeout else None
