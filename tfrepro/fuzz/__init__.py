"""Looks for bugs that nobody has reported. `tfrepro.fuzz.strategies` draws the programs."""

from tfrepro.fuzz.campaign import fuzz
from tfrepro.fuzz.op_grid.session import grid
from tfrepro.fuzz.program import Program
from tfrepro.fuzz.testing import check_outputs, source_of
from tfrepro.fuzz.triage import Campaign, Finding
from tfrepro.results.op_grid import Grid, GridCell

__all__ = [
    "Campaign",
    "Finding",
    "Grid",
    "GridCell",
    "Program",
    "check_outputs",
    "fuzz",
    "grid",
    "source_of",
]
