"""Looks for bugs that nobody has reported. `tfrepro.fuzz.strategies` draws the programs."""

from tfrepro.fuzz.campaign import fuzz
from tfrepro.fuzz.findings import Campaign, Finding
from tfrepro.fuzz.program import Program
from tfrepro.fuzz.testing import check_outputs, source_of

__all__ = ["Campaign", "Finding", "Program", "check_outputs", "fuzz", "source_of"]
