"""What each case's stored results come to, from the cache where it can."""

import msgspec

from tfrepro.corpus import measured, standing
from tfrepro.corpus.caching import CaseCache
from tfrepro.corpus.cases import Case
from tfrepro.corpus.statuses import CaseVerdict, verdicts_by_case
from tfrepro.results.grid import in_order


class CaseHistory(msgspec.Struct, frozen=True):
    """A case's verdict on each release, and what follows from them."""

    verdicts: list[CaseVerdict]
    stale_results: int
    outlives_its_report: bool
    came_back: bool


def read_histories(cache: CaseCache) -> dict[str, CaseHistory]:
    """Give each case's history by its id, and warn of stale results."""
    histories = {}
    for case, history in zip(cache.cases, cache.read(CaseHistory, _history_of), strict=True):
        if history.stale_results:
            measured.warn_of_stale_results(case, history.stale_results)
        histories[case.id] = history
    return histories


def stored_verdicts(cache: CaseCache) -> dict[str, list[CaseVerdict]]:
    """Give what `verdicts_by_case` gives for the corpus's stored results."""
    measured.require_results(cache.folder, cache.cases)
    verdicts = verdicts_by_case(measured.results_of_removed_cases(cache.folder, cache.cases))
    for case, history in read_histories(cache).items():
        if history.verdicts:
            verdicts[case] = history.verdicts
    return {case: verdicts[case] for case in sorted(verdicts, key=in_order)}


def _history_of(case: Case) -> CaseHistory:
    results, stale_results = measured.current_results(case)
    return CaseHistory(
        verdicts=verdicts_by_case(results).get(case.id, []),
        stale_results=stale_results,
        outlives_its_report=standing.outlives_its_report(case),
        came_back=standing.came_back(case),
    )
