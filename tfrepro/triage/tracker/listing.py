"""The reports of a folder or of a list of issues, before any is read."""

import functools
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from tfrepro.errors import UsageError
from tfrepro.intake.report import BugReport, read_report, report_of
from tfrepro.output import stamps
from tfrepro.storage import digest, state_of

_SUFFIXES = (".md", ".markdown", ".txt", ".py", ".ipynb")


@dataclass(frozen=True)
class Listed:
    """One report of many."""

    name: str  # the same on any machine: its path within the folder, or its address
    version: str  # changes when the report does
    read: Callable[[], BugReport]
    file: str | None = None
    url: str | None = None
    title: str = ""

    @property
    def id(self) -> str:
        """A name for its files."""
        words = re.sub(r"\W+", "-", self.name.removeprefix("https://github.com/"), flags=re.ASCII)
        return f"{words.strip('-')[-60:]}-{digest(self.name)[:6]}".lstrip("-")


def reports_in(folder: Path, output: Path) -> Iterator[Listed]:
    """Give the reports in a folder and below it, apart from what is hidden and what is ours."""
    found = []
    for path in sorted(folder.rglob("*")):
        name = path.relative_to(folder)
        is_aside = any(part.startswith((".", "triaged_")) for part in name.parts)
        is_ours = path.resolve().is_relative_to(output.resolve() / "replies")  # even if edited
        if path.suffix.lower() in _SUFFIXES and path.is_file() and not (is_aside or is_ours):
            found += [] if stamps.is_recognised(path) else [path]
    if not found:
        raise UsageError(f"{folder} has no reports: they are {', '.join(_SUFFIXES)} files.")
    for path in found:
        read = functools.partial(read_report, path)
        yield Listed(str(path.relative_to(folder)), digest(state_of([path])), read, file=str(path))


def issues_at(address: str) -> Iterator[Listed]:
    from tfrepro.intake.github_lists import ListedIssue, list_issues  # slow to import

    def read(issue: ListedIssue) -> BugReport:
        return report_of(issue.thread())

    for issue in list_issues(address):
        read_it = functools.partial(read, issue)
        yield Listed(issue.url, issue.updated_at, read_it, url=issue.url, title=issue.title)
