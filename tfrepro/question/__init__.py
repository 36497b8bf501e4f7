"""What is asked of a target: does it fail, what does it print, or what does it cost?

The tools only choose where to ask.
"""

import re
from dataclasses import replace

from tfrepro import progress
from tfrepro.errors import UsageError
from tfrepro.question.base import MODES, Answer, Question, Settings
from tfrepro.question.cost import CostQuestion, default_workload
from tfrepro.question.output import OutputQuestion
from tfrepro.question.suite import SuiteQuestion
from tfrepro.question.symptom import SymptomQuestion
from tfrepro.targets import CaseTests, Project, Target

__all__ = ["Answer", "Question", "Settings", "for_target", "new_question"]


def new_question(settings: Settings) -> Question:
    """Make a question that is yet to be asked. Raises `UsageError` for senseless settings."""
    try:
        re.compile(settings.expect or "")
    except re.error as error:
        raise UsageError(
            f"{settings.expect!r} is no regular expression ({error}): escape it."
        ) from None
    if settings.on not in MODES:
        raise UsageError(f"--on {settings.on} is unknown: choose {', '.join(MODES)}.")
    if settings.expect is not None and settings.on != "symptom":
        raise UsageError(
            f"--expect names a symptom, and --on {settings.on} asks for none: drop it."
        )
    if settings.workload and not settings.is_of_cost:
        raise UsageError("--workload names what to measure: add --on time or --on memory.")
    if not (settings.factor >= 1 and settings.patience > 0 and 0 < settings.confidence < 1):
        raise UsageError(
            "--factor must be 1 or more, --patience above 0, and --confidence in 0..1."
        )
    kinds = {"symptom": SymptomQuestion, "output": OutputQuestion}
    return kinds.get(settings.on, CostQuestion)(settings)


def for_target(target: Target, settings: Settings) -> tuple[Target, Question]:
    """The question, and what it is asked of. A case's output and cost are those of its repro.py."""
    if isinstance(target, CaseTests):
        if settings.expect is not None:
            raise UsageError(
                "--expect is for plain scripts: a case names its symptom in `affects`."
            )
        if settings.is_of_cost and not settings.workload:
            settings = replace(settings, workload=default_workload(target.case))
            measured = settings.workload or "repro.py as a whole"
            progress.say(f"Measuring {measured}; --workload names another.")
    settings.require_a_change()
    question = new_question(settings)
    if isinstance(target, Project):
        is_of_tests = target.has_tests and settings.on == "symptom"
        return target, SuiteQuestion(settings) if is_of_tests else question
    return target if settings.on == "symptom" else target.program, question
