"""Result files, and what several results add up to."""

from tfrepro.model import Result, Setup
from tfrepro.results.store import merge, read_results, write_results

__all__ = ["Result", "Setup", "merge", "read_results", "write_results"]
