"""What a maintainer is given to run: one script, or a command among a project's files."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from tfrepro.bugs import Settings, Sighting
from tfrepro.model import Outcome, Result
from tfrepro.model.logs import without_colours
from tfrepro.report import logs
from tfrepro.results.privacy import Scrubber
from tfrepro.targets import CaseTests, Target

SCRIPT = "repro.py"


@dataclass(frozen=True)
class FailedTest:
    """The test of a case that a script was made from."""

    target: CaseTests
    result: Result
    is_measured: bool  # whether it fails for a cost, which the script then measures too


@dataclass(frozen=True, kw_only=True)
class Reproducer:
    """A target as it will be posted, and how to look for its bug."""

    target: Target
    settings: Settings
    variables: Mapping[str, str]
    notes: Sequence[str] = ()  # for the user, and not for the issue
    failed_test: FailedTest | None = None

    @property
    def is_measured(self) -> bool:
        return bool(self.failed_test and self.failed_test.is_measured)

    def plain(self, text: str) -> str:
        """Name the user's files as the reader will have them, and take out what is private."""
        folder = self.target.folder
        if self.target.script:
            text = text.replace(str(self.target.source.path), SCRIPT)
            text = text.replace(f'File "{folder}/', 'File "')
        text = logs.from_the_folder(text, folder.resolve())
        return Scrubber(dict(self.variables))(without_colours(text))


@dataclass(frozen=True, kw_only=True)
class Attachments:
    """What goes with an issue."""

    script: str  # the text of repro.py
    copies: Sequence[Path]  # files and folders to put beside it
    outcome: Outcome  # the run whose log is posted
    is_unfiltered: bool = False  # whether that run had traceback filtering turned off
    pins: Mapping[str, str]
    needed: Sequence[str] = ()  # requirements beyond the release's own environment
    dropped: Sequence[str] = ()  # requirements that it turned out to do without
    sources: Mapping[str, str] = field(default_factory=dict)  # a project's files, to quote
    remarks: Sequence[str] = ()  # for the issue
    notes: Sequence[str] = ()  # for the user


def outcome_of(sighting: Sighting) -> Outcome:
    """Give the run in which a bug showed. Its symptom is the bug, even if others came first."""
    assert sighting.outcome, "a confirmed bug keeps its run"
    return replace(sighting.outcome, symptom=sighting.symptom or sighting.outcome.symptom)
