"""Reads `--tf`, `--python` and `--good`: the lab with the bug, and one without it."""

from pathlib import Path

from tfrepro.bugs import Settings
from tfrepro.errors import UsageError
from tfrepro.trials.lab import Lab, one_subject
from tfrepro.trials.pool import Labs


def labs_to_compare(
    labs: Labs, settings: Settings, tf: str | None, python: str | Path | None, good: str | None
) -> tuple[Lab, Lab | None]:
    """Give the bad lab, and the good one if it is named. Nothing is built yet."""
    settings.require_a_change()
    if settings.on != "symptom" and good is None:
        raise UsageError(f"--on {settings.on} compares two releases: give --good.")
    bad = one_subject(tf, python)
    if good is None:
        return labs.of(bad), None
    other = one_subject(good, None)
    if bad == other:
        raise UsageError(f"--tf and --good are both {bad}: give two releases.")
    return labs.of(bad), labs.of(other)
