"""Reads and records the results that cases carry in their folders."""

import functools
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from tfrepro import progress
from tfrepro.corpus.cases import MEASURED_FILE, Case, default_corpus, is_case, list_cases
from tfrepro.errors import UsageError
from tfrepro.model import Result, Verdict
from tfrepro.model.runspec import TENSORFLOWS, parse_extra
from tfrepro.releases import packed
from tfrepro.results import merge, read_results
from tfrepro.results.grid import Cell, build_grid
from tfrepro.results.store import update_results
from tfrepro.storage import digest, state_of

SHARED_FILE = "results.jsonl.gz"  # one file for a whole corpus, as the first release had it
_MAIN_PACKAGES = (*TENSORFLOWS, "keras", "numpy", "protobuf")


def measured_results(case: Case) -> list[Result]:
    """Read the case's results, and warn of those that were measured before it last changed."""
    results, stale = current_results(case)
    if stale:
        warn_of_stale_results(case, stale)
    return results


def current_results(case: Case) -> tuple[list[Result], int]:
    """Read the results of the case as it is now, and count the stale ones that are left out."""
    own = _by_target(case.folder / MEASURED_FILE).get(case.id, [])
    shared = _by_target(case.folder.parent / SHARED_FILE).get(case.id, [])
    found = own + [result for result in shared if result.fingerprint or not own]
    current = [result for result in found if not is_stale(result, case)]
    stale = len(found) - len(current)
    if own and shared:
        current = merge(current)
    return current, stale


@functools.cache  # so that it is said once
def warn_of_stale_results(case: Case, count: int) -> None:
    progress.say(
        f"{case.id} has changed since it was measured, so {count} stale results are left out: "
        "measure it again, and store that with `tfrepro results FILE --record`."
    )


def plain_cells(case: Case) -> list[Cell]:
    """Give its results on a CPU with no added packages, from the oldest release to the newest."""
    cells = build_grid(measured_results(case)).get(case.id, [])
    return [cell for cell in cells if cell.setup.is_plain]


def telling_cells(case: Case, cells: Iterable[Cell]) -> list[Cell]:
    """Keep the cells that can show its bug: a card's if it needs one, and else the plain ones."""
    if case.needs_a_gpu:
        return [cell for cell in cells if cell.setup.device == "gpu"]
    return [cell for cell in cells if cell.setup.is_plain]


def is_stale(result: Result, case: Case) -> bool:
    return result.fingerprint is not None and result.fingerprint != case.fingerprint


def _by_target(path: Path) -> dict[str, list[Result]]:
    """Read a result file, if it is there."""
    return _read(path, digest(state_of([path]))) if path.exists() else {}


@functools.lru_cache(maxsize=4096)
def _read(path: Path, state: str) -> dict[str, list[Result]]:
    found = defaultdict(list)
    for result in read_results(path):
        found[result.target].append(result)
    return dict(found)


def require_results(corpus: Path, cases: Sequence[Case]) -> None:
    """Raise `UsageError` if the corpus was never measured."""
    if any((case.folder / MEASURED_FILE).exists() for case in cases):
        return
    if not _by_target(corpus.absolute() / SHARED_FILE):
        raise UsageError(
            f"{corpus} has no results: store some with `tfrepro results FILE --record`."
        )


def stored_results(corpus: Path | None = None) -> list[Result]:
    """Read a whole corpus's results. Raises `UsageError` if it was never measured."""
    folder, cases = corpus or default_corpus(), list_cases(corpus)
    require_results(folder, cases)
    results = []
    for case in cases:
        results += measured_results(case)
    return results + results_of_removed_cases(folder, cases)


def results_of_removed_cases(corpus: Path, cases: Sequence[Case]) -> list[Result]:
    """Read what the corpus's shared file has of other cases than these."""
    shared = _by_target(corpus.absolute() / SHARED_FILE)
    results = []
    for target in sorted(shared.keys() - {case.id for case in cases}):
        results += shared[target]
    return results


def cases_of(results: Iterable[Result], corpus: Path | None) -> dict[str, Case]:
    """Give by id the corpus's cases, and those whose folders the results name."""
    folders = {Path(result.location) for result in results if result.location}
    cases = [*list_cases(corpus), *(Case(folder) for folder in folders if is_case(folder))]
    return {case.id: case for case in cases}


def load(paths: Sequence[Path], corpus: Path | None = None) -> list[Result]:
    """Merge result files and corpora. With no paths, give the corpus's own results."""
    if not paths:
        return stored_results(corpus)
    results = []
    for path in paths:
        results += stored_results(path) if path.is_dir() else read_results(path)
    results = merge(results)
    cases = cases_of(results, corpus)
    changed = set()
    for result in results:
        if result.target in cases and is_stale(result, cases[result.target]):
            changed.add(result.target)
    if changed:
        progress.say(
            f"Stale, as these have changed since they were run: {', '.join(sorted(changed))}"
        )
    return _without_renamed_tests(results, cases)


def _without_renamed_tests(results: list[Result], cases: Mapping[str, Case]) -> list[Result]:
    """Drop the results of tests that a case no longer has, if it was run again since.

    Results without a fingerprint cannot tell `merge` that a test was renamed, but its case can.
    """

    @functools.cache
    def exists(target: str, test: str | None) -> bool:
        return not test or target not in cases or cases[target].has_test(test)

    last_run = {}
    for result in sorted(results, key=lambda result: result.time):
        if exists(result.target, result.test):
            last_run[result.target, result.setup.label] = result.time
    kept = []
    for result in results:
        is_newest = last_run.get((result.target, result.setup.label), "") < result.time
        if is_newest or exists(result.target, result.test):
            kept.append(result)
    return kept


def record(results: Sequence[Result], corpus: Path | None = None) -> list[Path]:
    """Merge results into the folders of their cases, and give the files that were written."""
    pack = packed.current()
    if pack and (corpus or default_corpus()).is_relative_to(pack.folder):
        raise UsageError("A pack's corpus cannot change: record in a checkout, or give --corpus.")
    cases = cases_of(results, corpus)
    written = []
    for target, cells in build_grid(results).items():
        if target not in cases:
            continue
        case = cases[target]
        new = [result for cell in cells for result in cell.results if _belongs_to(case, result)]
        if new:
            known = [*measured_results(case), *new]
            update_results(case.folder / MEASURED_FILE, functools.partial(_kept, case, known))
            written.append(case.folder / MEASURED_FILE)
    if not written:
        raise UsageError("None of these results is of a case as it is now: run `matrix` again.")
    return written


def _belongs_to(case: Case, result: Result) -> bool:
    """Say whether the result is of the case as it is now, and no failure to run it at all."""
    if result.verdict == Verdict.ERROR and not result.test:
        return False
    return not is_stale(result, case) and case.has_test(result.test or "")


def _kept(case: Case, known: list[Result], stored: list[Result]) -> list[Result]:
    """Merge in what is `stored` by now, which another process may have added to."""
    own = [result for result in stored if result.target == case.id]
    current = [result for result in own if not is_stale(result, case)]
    return [_for_keeping(result, case) for result in merge([*current, *known])]


def _for_keeping(result: Result, case: Case) -> Result:
    """Shorten it for version control. The release's day settles the packages that are left out."""
    wanted = {*_MAIN_PACKAGES, *(parse_extra(extra).name.lower() for extra in result.setup.extras)}
    pins = {name: version for name, version in result.setup.pins.items() if name in wanted}
    setup = replace(result.setup, pins=pins)
    return replace(result.compact(), setup=setup, fingerprint=case.fingerprint)
