"""Finds which of the user's files a script would destroy, if it ran without containment."""

import contextlib
from pathlib import Path

from tfrepro.errors import Untestable
from tfrepro.source.script import Source
from tfrepro.trials.lab import Lab


def damage_by(source: Source, lab: Lab, timeout: float | None) -> set[Path]:
    """Run it once, and give the files and folders that it removed or overwrote."""
    lab, damaged = lab.with_packages(source.requirements), set()
    with (
        contextlib.suppress(Untestable),
        lab.workspace(source, is_inspected=True) as workspace,
        lab.trial(workspace, extra=source.early_variables, timeout=timeout) as trial,
    ):
        trial.run_script()
        damaged = workspace.damaged()
    return damaged
