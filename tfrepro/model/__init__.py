"""The data that every layer shares. Nothing here starts a process or writes a file."""

from tfrepro.model.missing import Missing
from tfrepro.model.result import Result, Setup, overall
from tfrepro.model.runspec import Options, RunSpec
from tfrepro.model.symptom import Reproduced, Symptom
from tfrepro.model.verdict import Outcome, Verdict

__all__ = [
    "Missing",
    "Options",
    "Outcome",
    "Reproduced",
    "Result",
    "RunSpec",
    "Setup",
    "Symptom",
    "Verdict",
    "overall",
]
