"""What stored results say of a release, measured there or inferred from its neighbours."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from packaging.version import Version

from tfrepro.corpus.cases import RESULTS_FILE, default_corpus
from tfrepro.errors import UsageError
from tfrepro.releases import select
from tfrepro.results.grid import Cell, build_grid
from tfrepro.results.records import Result
from tfrepro.results.store import read_results
from tfrepro.trials.verdicts import Verdict


@dataclass(frozen=True)
class Status:
    verdict: Verdict  # inconclusive where the neighbours disagree
    measured: bool
    basis: tuple[str, ...]  # the releases whose results it rests on
    symptom: str | None = None

    def __str__(self) -> str:
        return "measured" if self.measured else f"inferred from {' and '.join(self.basis)}"


@dataclass(frozen=True)
class Change:
    case: str
    change: str  # one of CHANGES
    before: Status
    after: Status


CHANGES = {
    "fixed": "Fixed",
    "introduced": "Broken",
    "appears": "Broken, in something that could not be tested before",
    "unknown": "Cannot tell",
    "remains": "In both",
}


def stored_results(corpus: Path | None = None) -> list[Result]:
    path = (corpus or default_corpus()) / RESULTS_FILE
    if not path.exists():
        raise UsageError(f"{path} does not exist: write it with `tfrepro results FILE -o {path}`.")
    return read_results(path)


def version_of(selector: str) -> Version:
    """One release, without asking the index."""
    releases = select(selector, offline=True)
    if len(releases) > 1:
        raise UsageError(f"{selector!r} names {len(releases)} releases: give one.")
    return releases[0].version


def status_on(version: Version, cells: Sequence[Cell]) -> Status | None:
    usable = (Verdict.REPRODUCED, Verdict.CLEAN, Verdict.UNTESTABLE)
    known = {c.setup.version: c for c in cells if c.setup.is_plain and c.verdict in usable}
    if version in known:
        neighbours = [known[version]]
    else:
        # A patch release is cut from its own line, so the next line says nothing about it.
        line = [each for each in known if each.release[:2] == version.release[:2]] or list(known)
        below = max((each for each in line if each < version), default=None)
        above = min((each for each in line if each > version), default=None)
        neighbours = [known[each] for each in (below, above) if each]
    if not neighbours:
        return None
    verdicts = {cell.verdict for cell in neighbours}
    verdict = verdicts.pop() if len(verdicts) == 1 else Verdict.INCONCLUSIVE
    symptom = neighbours[0].telling.symptom if verdict == Verdict.REPRODUCED else None
    return Status(verdict, version in known, tuple(c.setup.release for c in neighbours), symptom)


def statuses(release: str, results: Iterable[Result]) -> dict[str, Status]:
    """Each case's status on the release."""
    version = version_of(release)
    found = {case: status_on(version, cells) for case, cells in build_grid(results).items()}
    return {case: status for case, status in found.items() if status}


def diff(old: str, new: str, results: Sequence[Result]) -> list[Change]:
    """What moving from one release to another does to the bugs that either may have."""
    before, after = statuses(old, results), statuses(new, results)
    changes = []
    for case in (case for case in before if case in after):
        match before[case].verdict, after[case].verdict:
            case Verdict.REPRODUCED, Verdict.REPRODUCED:
                change = "remains"
            case Verdict.REPRODUCED, Verdict.CLEAN:
                change = "fixed"
            case Verdict.CLEAN, Verdict.REPRODUCED:
                change = "introduced"
            case Verdict.UNTESTABLE, Verdict.REPRODUCED:
                change = "appears"
            case ((Verdict.CLEAN | Verdict.UNTESTABLE), (Verdict.CLEAN | Verdict.UNTESTABLE)):
                continue
            case _:
                change = "unknown"
        changes.append(Change(case, change, before[case], after[case]))
    return changes
