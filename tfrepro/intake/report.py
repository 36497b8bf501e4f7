"""All that can be read from a report without running it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

from packaging.requirements import Requirement

from tfrepro.claims.claim import Claim, Doubt, DoubtKind
from tfrepro.claims.failures import ReportedFailure
from tfrepro.claims.reading import Reading, read_claims
from tfrepro.intake import folder, gaps, indentation, repairs, versions
from tfrepro.intake.extraction import Extract
from tfrepro.intake.linked_code import extract_or_fetch
from tfrepro.intake.thread import Notes, Thread, decode, read_bytes
from tfrepro.source.pip_lines import read_installs

_ADDRESS = re.compile(r"(?i)[a-z]+://|(www\.)?github\.com/")
_MOST_SCRIPTS = 4
_FIRST_DAY_OF_2X = date(2019, 9, 30)
_GRAPH_MODE = r"Session\(|placeholder\(|tf\.contrib|tf\.get_variable|enable_eager_execution"
_GUESSED = Doubt(
    DoubtKind.WEAK_SCRIPT,
    "its indentation was lost, and more than one reading of it parses",
)


@dataclass(frozen=True, kw_only=True)
class BugReport:
    """All that was read from a report."""

    thread: Thread
    path: Path | None
    original: bytes  # if it was a file or stdin
    found: Extract
    title: str
    releases: versions.Mentions
    day: date | None
    packages: list[Requirement]  # of its pip lines
    codes: list[str]  # the main script in each way that it may be indented
    notes: Notes

    @property
    def failure(self) -> ReportedFailure | None:
        return self.found.failure

    @property
    def program(self) -> Path | None:
        """Its file, if that is itself a script or a notebook, which may use what lies beside it."""
        return self.path if self.path and self.path.suffix in (".py", ".ipynb") else None

    @property
    def is_eager(self) -> bool:
        """Whether its script counts on 2.x. On 1.x that only builds a graph, and proves nothing."""
        is_of_1x = any(release < "2" for release in self.releases.bad[:1])
        if not self.releases.bad and (day := versions.day_of_old_keras(self.releases.keras)):
            is_of_1x = day < _FIRST_DAY_OF_2X
        return not is_of_1x and not re.search(_GRAPH_MODE, self.codes[0])

    def reading_of(self, code: str, claim: Claim | None = None) -> Reading:
        """Pair a script with what the report may be claiming of it, or with the user's `claim`."""
        if claim:
            return Reading(code, (claim,))
        reading = read_claims(self.found.lines, code, self.failure)
        return replace(reading, doubt=reading.doubt or (_GUESSED if self.codes[1:] else None))

    def other_codes(self) -> Iterator[str]:
        """Give the report's other scripts that are not said to work."""
        for code in self.found.suspects[: _MOST_SCRIPTS - 1]:
            yield mended(code, Notes())[0]

    def titled(self, script: str) -> str:
        return folder.with_title(script, self.thread.title)


def read_report(source: str | Path) -> BugReport:
    """Read a file, "-" for stdin, or the address of a GitHub issue."""
    thread, name, original = _read(source)
    path = Path(source) if original and source != "-" else None
    return report_of(thread, name=name, path=path, original=original)


def report_of(
    thread: Thread, *, name: str = "", path: Path | None = None, original: bytes = b""
) -> BugReport:
    """Read a thread that is at hand. If it only links its code, that is fetched."""
    notes, name = Notes(), name or thread.url or "The report"
    is_python = path is not None and path.suffix == ".py"
    found = extract_or_fetch(thread, name, notes, is_python=is_python)
    installs = read_installs(found.commands)
    releases = versions.mentions_in(found.text, found.lines, installs.tensorflows)
    notes.is_for_old_keras = versions.day_of_old_keras(releases.keras) is not None
    codes = mended(found.code, notes)
    gaps.note_commands(found.commands, installs, notes)
    return BugReport(
        thread=thread,
        path=path,
        original=original,
        found=found,
        title=found.title,
        releases=releases,
        day=thread.day or versions.day_in(found.text),
        packages=installs.packages,
        codes=codes,
        notes=notes,
    )


def _read(source: str | Path) -> tuple[Thread, str, bytes]:
    """Give the report, its name for messages, and its bytes if it has any of its own."""
    if isinstance(source, str) and _ADDRESS.match(source):
        from tfrepro.intake.github import fetch_thread  # slow to import, and seldom needed

        thread = fetch_thread(source)
        return thread, str(thread.url), b""
    path, name = (None, "The input") if source == "-" else (Path(source), str(source))
    content = read_bytes(path, name)
    return Thread([decode(content, name)]), name, content


def mended(code: str, notes: Notes) -> list[str]:
    """Mend a script. There is one result, unless its indentation is lost and has to be guessed."""
    code = repairs.mend_syntax(code, notes)
    readings = indentation.readings_of(code)
    if len(readings) == 1:
        notes.changed("Put back the indentation, in the only way that parses.")
    elif readings:
        notes.left("Check the indentation: it was lost, and `tfrepro triage` tries other readings.")
    first, *others = readings or [code]
    return [repairs.mend_names(first, notes), *(repairs.mend_names(c, Notes()) for c in others)]
