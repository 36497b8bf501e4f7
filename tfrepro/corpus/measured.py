"""The results that cases carry in their folders, and what those say of a release."""

import functools
from collections import defaultdict
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from packaging.version import Version

from tfrepro import progress
from tfrepro.corpus.cases import MEASURED_FILE, Case, default_corpus, is_case, list_cases
from tfrepro.errors import UsageError
from tfrepro.model import Result, Verdict
from tfrepro.model.runspec import TENSORFLOWS, parse_extra
from tfrepro.releases import packed, select
from tfrepro.results import merge, read_results
from tfrepro.results.grid import Cell, build_grid
from tfrepro.results.store import update_results
from tfrepro.storage import digest, state_of

SHARED_FILE = "results.jsonl.gz"  # one file for a whole corpus, as the first release had it
_MAIN_PACKAGES = (*TENSORFLOWS, "keras", "numpy", "protobuf")


@dataclass(frozen=True)
class Status:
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


def measured_results(case: Case) -> list[Result]:
    """The case's results, without those that were measured before it last changed."""
    own = _by_target(case.folder / MEASURED_FILE).get(case.id, [])
    shared = _by_target(case.folder.parent / SHARED_FILE).get(case.id, [])
    found = own + [result for result in shared if result.fingerprint or not own]
    current = [result for result in found if not is_stale(result, case)]
    if stale := len(found) - len(current):
        progress.say(
            f"{case.id} has changed since it was measured, so {stale} stale results are left out: "
            "measure it again, and store that with `tfrepro results FILE --record`."
        )
    return merge(current) if own and shared else current


def plain_cells(case: Case) -> list[Cell]:
    """Its results on a CPU with no added packages, from the oldest release to the newest."""
    return [c for c in build_grid(measured_results(case)).get(case.id, []) if c.setup.is_plain]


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


def stored_results(corpus: Path | None = None) -> list[Result]:
    """Read a whole corpus's results. Raises `UsageError` if it was never measured."""
    corpus, cases = corpus or default_corpus(), list_cases(corpus)
    shared = _by_target(corpus.absolute() / SHARED_FILE)
    if not (shared or any((case.folder / MEASURED_FILE).exists() for case in cases)):
        raise UsageError(
            f"{corpus} has no results: store some with `tfrepro results FILE --record`."
        )
    orphans = (shared[target] for target in sorted(shared.keys() - {case.id for case in cases}))
    return [result for results in (*map(measured_results, cases), *orphans) for result in results]


def cases_of(results: Iterable[Result], corpus: Path | None) -> dict[str, Case]:
    """By id, the corpus's cases and those whose folders the results name."""
    folders = {Path(result.location) for result in results if result.location}
    cases = [*list_cases(corpus), *(Case(folder) for folder in folders if is_case(folder))]
    return {case.id: case for case in cases}


def load(paths: Sequence[Path], corpus: Path | None = None) -> list[Result]:
    """Merge result files and corpora. With no paths, give the corpus's own results."""
    if not paths:
        return stored_results(corpus)
    results = merge(r for p in paths for r in (stored_results if p.is_dir() else read_results)(p))
    cases = cases_of(results, corpus)
    changed = {r.target for r in results if r.target in cases and is_stale(r, cases[r.target])}
    if changed:
        progress.say(
            f"Stale, as these have changed since they were run: {', '.join(sorted(changed))}"
        )

    @functools.cache
    def exists(target: str, test: str | None) -> bool:
        return not (test and target in cases) or cases[target].has_test(test)

    # Results without a fingerprint cannot tell `merge` that a test was renamed, but its case can.
    ordered = sorted(results, key=lambda each: each.time)
    last_run = {(r.target, r.setup.label): r.time for r in ordered if exists(r.target, r.test)}
    return [
        r
        for r in results
        if exists(r.target, r.test) or last_run.get((r.target, r.setup.label), "") < r.time
    ]


def record(results: Sequence[Result], corpus: Path | None = None) -> list[Path]:
    """Merge results into the folders of their cases, and give the files that were written."""
    if (pack := packed.current()) and (corpus or default_corpus()).is_relative_to(pack.folder):
        raise UsageError("A pack's corpus cannot change: record in a checkout, or give --corpus.")
    cases, written = cases_of(results, corpus), []
    for target, cells in build_grid(results).items():
        case = cases.get(target)
        given = (r for cell in cells for r in cell.results if r.verdict != Verdict.ERROR or r.test)
        new = [r for r in given if case and not is_stale(r, case) and case.has_test(r.test or "")]
        if case and new:
            known = [*measured_results(case), *new]
            update_results(case.folder / MEASURED_FILE, functools.partial(_kept, case, known))
            written.append(case.folder / MEASURED_FILE)
    if not written:
        raise UsageError("None of these results is of a case as it is now: run `matrix` again.")
    return written


def _kept(case: Case, known: list[Result], stored: list[Result]) -> list[Result]:
    """Merge in what is `stored` by now, which another process may have added to."""
    current = [r for r in stored if r.target == case.id and not is_stale(r, case)]
    return [_for_keeping(result, case) for result in merge([*current, *known])]


def _for_keeping(result: Result, case: Case) -> Result:
    """Shorten it for version control. The release's day settles the packages that are left out."""
    wanted = {*_MAIN_PACKAGES, *(parse_extra(each).name.lower() for each in result.setup.extras)}
    pins = {name: version for name, version in result.setup.pins.items() if name in wanted}
    setup = replace(result.setup, pins=pins)
    return replace(result.compact(), setup=setup, fingerprint=case.fingerprint)


def version_of(selector: str) -> Version:
    """Name one release, without asking the index."""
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


def _status_on_a_card(version: Version, cells: Sequence[Cell]) -> Status | None:
    """Infer nothing from other releases: each has its own CUDA, and few were run."""
    own = [c for c in cells if c.setup.device == "gpu" and c.setup.version == version]
    for verdict in (Verdict.REPRODUCED, Verdict.CLEAN):
        if cell := next((cell for cell in own if cell.verdict == verdict), None):
            return Status(verdict, True, (cell.setup.release,), cell.telling.symptom, "gpu")
    return None


def statuses(
    release: str, results: Iterable[Result], for_a_gpu: Container[str] = ()
) -> dict[str, Status]:
    """Each case's status on the release. Those `for_a_gpu` have one only from a card."""
    version = version_of(release)
    found = {
        case: (_status_on_a_card if case in for_a_gpu else status_on)(version, cells)
        for case, cells in build_grid(results).items()
    }
    return {case: status for case, status in found.items() if status}


def diff(
    old: str, new: str, results: Sequence[Result], for_a_gpu: Container[str] = ()
) -> list[Change]:
    """What moving from one release to another does to the bugs that either may have."""
    before, after = statuses(old, results, for_a_gpu), statuses(new, results, for_a_gpu)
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
