"""Makes one script of a project for the report, or failing that, the smallest project."""

import tempfile
from pathlib import Path

from tfrepro import extraction
from tfrepro.bugs import Settings
from tfrepro.report import steps
from tfrepro.report.reproducer import SCRIPT
from tfrepro.report.steps import ReportEvidence
from tfrepro.source.script import Source
from tfrepro.targets import Script, Target
from tfrepro.trials.lab import Lab
from tfrepro.trials.pool import Labs


def see_it_in_one_script(
    target: Target,
    settings: Settings,
    bad: Lab,
    good: Lab | None,
    labs: Labs,
    scratch: Path,
    minutes: float,
    *,
    attach_data: bool,
) -> ReportEvidence:
    """Extract the bug, and see it in what will be posted. Raises `Inconclusive` otherwise."""
    found = extraction.extract(target, settings, bad, good, labs, minutes, attach_data=attach_data)
    folder = Path(tempfile.mkdtemp(dir=scratch))
    if isinstance(found, extraction.Extracted):
        bug, notes = found.shrunk.bug, found.notes
        (folder / SCRIPT).write_bytes(found.shrunk.script.source.content)
        posted: Target = Script(Source(folder / SCRIPT))
        settings, bad, good = bug.settings, bug.shown.lab, bug.good.lab if bug.good else None
        labs.options = bad.options  # other releases need the project's packages no more
    elif target.script:
        posted, notes = target, [found.note]
    else:
        posted = extraction.smallest_project(
            found.seen, bad, good, folder, found.minutes_left
        ).project
        notes = [*found.seen.notes, found.note]
    is_minimal = posted is not target
    evidence = steps.see_the_bug(
        posted, settings, bad, good, thorough=False, will_shrink=not is_minimal
    )
    evidence.is_minimal = is_minimal
    evidence.stands_for = None if target.script else posted  # a script's prose describes its bug
    evidence.notes += notes
    return evidence
