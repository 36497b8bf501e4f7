"""Verdicts as records: storing, merging and showing them."""

from tfrepro.results.records import Result, Setup
from tfrepro.results.store import merge, read_results, write_results

__all__ = ["Result", "Setup", "merge", "read_results", "write_results"]
