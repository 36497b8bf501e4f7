"""What an upgrade does to a project, as data."""

from dataclasses import dataclass, field
from typing import Any

from tfrepro.errors import Inconclusive
from tfrepro.model.documents import to_document


@dataclass(frozen=True, kw_only=True)
class Change:
    """One test that behaves otherwise from some release on."""

    test: str  # or the command, if it has no tests
    change: str  # "introduced", "fixed" or "changed"
    before: str  # the last release on the way that behaves like the old one
    after: str
    symptom: str  # after the change, or before a fix
    file: str | None = None
    line: int | None = None
    package: str | None = None  # to blame; None if no swap could tell
    versions: tuple[str | None, str | None] = (None, None)  # of that package, before and after
    suspects: list[str] = field(default_factory=list)  # that were not ruled out, if none is blamed
    way_out: str | None = None  # it was tried, and the test passed
    untestable: list[str] = field(default_factory=list)  # between the two, so it may be in those
    is_slowdown: bool = False  # then `before` and `after` are the ends of the upgrade


@dataclass(frozen=True, kw_only=True)
class SetApart:
    """A test that says nothing about the upgrade."""

    test: str
    reason: str
    file: str | None = None
    line: int | None = None


@dataclass(frozen=True, kw_only=True)
class SilentBug:
    """A known wrong result in an op that the project runs."""

    case: str
    title: str
    url: str | None
    ops: list[str]  # those of the case that the project ran


@dataclass(frozen=True, kw_only=True)
class Upgrade:
    """The answer of `tfrepro diff` with a command."""

    old: str
    new: str
    command: str
    changes: list[Change]
    failing_on_both: list[SetApart]
    undecided: list[SetApart]
    unchanged: list[str]  # the tests that pass on both ends, and got no slower
    silent_bugs: list[SilentBug]
    packages: dict[str, tuple[str | None, str | None]]  # Python, Keras and NumPy, if they change
    departures: dict[str, list[str]]  # on each end, the project's pins that did not hold
    misfits_on: list[str] = field(default_factory=list)  # the ends that some pin does not fit
    # Keep this last: `output.stamps` knows the document by how it begins and ends.
    newest_unchanged: str | None  # the furthest release on which all passes that did on the old

    @property
    def exit_code(self) -> int:
        if any(change.change == "introduced" for change in self.changes):
            return 1
        return 0 if self.newest_unchanged == self.new else Inconclusive.exit_code

    def to_json(self) -> dict[str, Any]:
        document: dict[str, Any] = to_document(self)
        return document
