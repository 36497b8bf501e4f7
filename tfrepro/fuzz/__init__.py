"""Looks for bugs that nobody has reported. `tfrepro.fuzz.strategies` draws the programs."""

from tfrepro.fuzz.campaign import fuzz
from tfrepro.fuzz.program import Program
from tfrepro.fuzz.testing import check_outputs, source_of
from tfrepro.fuzz.triage import Campaign, Finding

__all__ = ["Campaign", "Finding", "Program", "check_outputs", "fuzz", "source_of"]
