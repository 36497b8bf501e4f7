"""What a case's results say of a release, also of one that it was not measured on."""

import functools
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from packaging.version import Version

from tfrepro.errors import UsageError
from tfrepro.model import Result, Verdict
from tfrepro.releases import select
from tfrepro.results.grid import Cell, build_grid

CHANGES = {
    "fixed": "Fixed",
    "introduced": "Broken",
    "appears": "Broken, in something that could not be tested before",
    "unknown": "Cannot tell",
    "remains": "In both",
}


class CaseVerdict(NamedTuple):
    """The verdict of a whole case on one release."""

    release: str
    version: str  # the release, or 0 where an interpreter named none
    device: str
    verdict: Verdict
    symptom: str | None


@dataclass(frozen=True)
class ReleaseStatus:
    """Whether a release has a case's bug, and how that is known."""

    verdict: Verdict  # inconclusive where the neighbours disagree
    measured: bool
    basis: tuple[str, ...]  # the releases whose results it rests on
    symptom: str | None = None
    device: str = "cpu"

    def __str__(self) -> str:
        if self.device == "gpu":
            return "measured on a GPU"
        return "measured" if self.measured else f"inferred from {' and '.join(self.basis)}"


@dataclass(frozen=True)
class StatusChange:
    """What moving from one release to another does to a case's bug."""

    case: str
    change: str  # one of CHANGES
    before: ReleaseStatus
    after: ReleaseStatus


def version_of(selector: str) -> Version:
    """Name one release, without asking the index."""
    releases = select(selector, offline=True)
    if len(releases) > 1:
        raise UsageError(f"{selector!r} names {len(releases)} releases: give one.")
    return releases[0].version


def verdicts_by_case(results: Iterable[Result]) -> dict[str, list[CaseVerdict]]:
    return {case: _case_verdicts(cells) for case, cells in build_grid(results).items()}


def _case_verdicts(cells: Iterable[Cell]) -> list[CaseVerdict]:
    """Sum up the cells that speak of a release itself: the plain ones, and those of a card."""
    verdicts = []
    for cell in cells:
        setup = cell.setup
        if setup.is_plain or setup.device == "gpu":
            where = (setup.release, str(setup.version), setup.device)
            verdicts.append(CaseVerdict(*where, cell.verdict, cell.telling.symptom))
    return verdicts


def status_on(
    version: Version, verdicts: Sequence[CaseVerdict], *, needs_a_gpu: bool
) -> ReleaseStatus | None:
    """Give a case's status on a release, or None if its results say nothing of that."""
    if needs_a_gpu:
        return _status_on_a_card(version, verdicts)
    usable = (Verdict.REPRODUCED, Verdict.CLEAN, Verdict.UNTESTABLE)
    known = {}
    for seen in verdicts:
        if seen.device == "cpu" and seen.verdict in usable:
            known[_parse(seen.version)] = seen
    basis = [known[neighbour] for neighbour in _nearest(version, list(known))]
    if not basis:
        return None
    verdict = basis[0].verdict
    if verdict != basis[-1].verdict:
        verdict = Verdict.INCONCLUSIVE
    symptom = basis[0].symptom if verdict == Verdict.REPRODUCED else None
    return ReleaseStatus(verdict, version in known, tuple(seen.release for seen in basis), symptom)


@functools.cache
def _parse(version: str) -> Version:
    return Version(version)


def _nearest(version: Version, known: list[Version]) -> list[Version]:
    """Give the version itself if it is known, and else its neighbour on each side."""
    if version in known:
        return [version]
    # A patch release is cut from its own line, so the next line says nothing about it.
    same_line = [other for other in known if other.release[:2] == version.release[:2]]
    candidates = sorted(same_line or known)
    older = [other for other in candidates if other < version]
    newer = [other for other in candidates if other > version]
    return older[-1:] + newer[:1]


def _status_on_a_card(version: Version, verdicts: Sequence[CaseVerdict]) -> ReleaseStatus | None:
    """Infer nothing from other releases: each has its own CUDA, and few were run."""
    own = [seen for seen in verdicts if seen.device == "gpu" and _parse(seen.version) == version]
    for verdict in (Verdict.REPRODUCED, Verdict.CLEAN):
        for seen in own:
            if seen.verdict == verdict:
                return ReleaseStatus(verdict, True, (seen.release,), seen.symptom, "gpu")
    return None


def statuses(
    release: str, verdicts: Mapping[str, Sequence[CaseVerdict]], for_a_gpu: Container[str] = ()
) -> dict[str, ReleaseStatus]:
    """Give each case's status on the release. Those `for_a_gpu` have one only from a card."""
    version = version_of(release)
    found = {}
    for case in verdicts:
        status = status_on(version, verdicts[case], needs_a_gpu=case in for_a_gpu)
        if status:
            found[case] = status
    return found


def diff(
    old: str,
    new: str,
    verdicts: Mapping[str, Sequence[CaseVerdict]],
    for_a_gpu: Container[str] = (),
) -> list[StatusChange]:
    """Say what moving from one release to another does to the bugs that either may have."""
    before, after = statuses(old, verdicts, for_a_gpu), statuses(new, verdicts, for_a_gpu)
    changes = []
    for case in before:
        if case not in after:
            continue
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
        changes.append(StatusChange(case, change, before[case], after[case]))
    return changes
