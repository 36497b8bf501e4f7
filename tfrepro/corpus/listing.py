"""Chooses cases by their words and by their results, from the cache where it can."""

from dataclasses import dataclass
from pathlib import Path

import msgspec

from tfrepro.corpus import measured
from tfrepro.corpus.caching import CaseCache
from tfrepro.corpus.cases import Case
from tfrepro.corpus.gpu_status import GpuStatus, gpu_status_of
from tfrepro.corpus.histories import read_histories
from tfrepro.corpus.statuses import ReleaseStatus, status_on, version_of
from tfrepro.model import Verdict
from tfrepro.model.documents import to_document


class CaseSummary(msgspec.Struct, frozen=True):
    """What a list says of a case."""

    id: str
    title: str
    url: str | None
    area: str | None
    pitfall: bool
    change: bool
    upstream: str | None
    folder: str
    gpu_status: GpuStatus | None  # if its bug needs a GPU


@dataclass(frozen=True, kw_only=True)
class CaseFilter:
    """What the cases of a list must have in common."""

    words: tuple[str, ...] = ()
    area: str | None = None
    affects: str | None = None  # a release
    closed: bool = False
    came_back: bool = False
    gpu: bool = False


@dataclass(frozen=True)
class CaseList:
    """The cases that passed a filter."""

    cases: list[CaseSummary]
    statuses: dict[str, ReleaseStatus]  # by id, on the release that was asked about
    gpu_cases_left_out: dict[str, GpuStatus]  # which the filter can neither claim nor clear

    def to_json(self) -> dict[str, object]:
        """Give each case's status beside its other keys."""
        cases = to_document(self.cases)
        for case in cases:
            case.update(to_document(self.statuses.get(case["id"], {})))
        return {"cases": cases, "gpu_cases_left_out": self.gpu_cases_left_out}


def summary_of(case: Case) -> CaseSummary:
    return CaseSummary(
        id=case.id,
        title=case.title,
        url=case.url,
        area=case.area,
        pitfall=case.pitfall,
        change=case.change,
        upstream=case.upstream,
        folder=str(case.folder),
        gpu_status=gpu_status_of(case),
    )


def choose_cases(wanted: CaseFilter, corpus: Path | None = None) -> CaseList:
    """List the cases that pass every part of the filter."""
    cache = CaseCache(corpus)
    cases = cache.read(CaseSummary, summary_of)
    if wanted.words or wanted.area is not None:
        matching = _matching_ids(wanted, cache)
        cases = [case for case in cases if case.id in matching]
    if wanted.gpu:
        cases = [case for case in cases if case.gpu_status]
    if wanted.affects is None and not wanted.closed and not wanted.came_back:
        return CaseList(cases, {}, {})
    return _choose_by_results(wanted, cases, cache)


def _matching_ids(wanted: CaseFilter, cache: CaseCache) -> set[str]:
    """Find the cases of the area whose text, APIs or messages have every word."""
    also = {}
    if wanted.words:
        from tfrepro.corpus.lookup import Entry, entry_of

        for entry in cache.read(Entry, entry_of):
            also[entry.id] = " ".join([*entry.concerns.apis, *entry.messages])
    return {
        case.id
        for case in cache.cases
        if case.matches(wanted.words, wanted.area, also=also.get(case.id, ""))
    }


def _choose_by_results(wanted: CaseFilter, cases: list[CaseSummary], cache: CaseCache) -> CaseList:
    version = None
    if wanted.affects is not None:
        measured.require_results(cache.folder, cache.cases)
        version = version_of(wanted.affects)
    histories = read_histories(cache)
    chosen, statuses, left_out = [], {}, {}
    for case in cases:
        history = histories[case.id]
        status = None
        if version is not None:
            status = status_on(version, history.verdicts, needs_a_gpu=bool(case.gpu_status))
        if case.gpu_status and (wanted.closed or wanted.came_back or status is None):
            left_out[case.id] = case.gpu_status
            continue
        if wanted.closed and not history.outlives_its_report:
            continue
        if wanted.came_back and not history.came_back:
            continue
        if version is None:
            chosen.append(case)
        elif status and status.verdict in (Verdict.REPRODUCED, Verdict.INCONCLUSIVE):
            chosen.append(case)
            statuses[case.id] = status
    return CaseList(chosen, statuses, left_out)
