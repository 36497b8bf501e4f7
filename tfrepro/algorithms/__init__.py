"""Searches over a callable. They know nothing of processes, and are tested by simulation."""
