"""`diff` without a project: what stored results say of an upgrade."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypedDict

from tfrepro.cli.answers import Text
from tfrepro.corpus import measured, statuses
from tfrepro.corpus.caching import CaseCache
from tfrepro.corpus.gpu_status import GpuStatus, gpu_statuses_in, left_out
from tfrepro.corpus.histories import stored_verdicts
from tfrepro.corpus.listing import CaseFilter, CaseSummary, choose_cases, summary_of
from tfrepro.releases import select
from tfrepro.render.layout import Styled, Table
from tfrepro.render.op_grid import describe_changes
from tfrepro.results import op_grid
from tfrepro.upgrade import majors


class KnownChanges(TypedDict):
    """The cases, packages and ops that differ between two releases."""

    old: str
    new: str
    changes: list[statuses.StatusChange]
    packages: Any
    gpu_cases_left_out: dict[str, GpuStatus]
    grid: op_grid.GridComparison | None


def look_up(old: str, new: str, files: Sequence[Path], corpus: Path | None) -> KnownChanges:
    """Compare two releases by the results and grids in `files`, or else by the corpus's."""
    result_files, own_grids = op_grid.sort_files(files)
    verdicts, for_a_gpu = _read_verdicts(result_files, corpus)
    changes = statuses.diff(old, new, verdicts, for_a_gpu)
    before = statuses.statuses(old, verdicts, for_a_gpu)
    after = statuses.statuses(new, verdicts, for_a_gpu)
    on_both = before.keys() & after.keys()
    old_release, new_release = select(old, offline=True)[0], select(new, offline=True)[0]
    return KnownChanges(
        old=str(old_release),
        new=str(new_release),
        changes=changes,
        packages=majors.between(old_release, new_release),
        gpu_cases_left_out={case: for_a_gpu[case] for case in for_a_gpu if case not in on_both},
        grid=op_grid.compare(old_release.version, new_release.version, own_grids),
    )


def _read_verdicts(
    files: Sequence[Path], corpus: Path | None
) -> tuple[dict[str, list[statuses.CaseVerdict]], dict[str, GpuStatus]]:
    """Give each measured case's verdicts, and the status of those that need a GPU."""
    if files:
        results = measured.load(files, corpus)
        return statuses.verdicts_by_case(results), gpu_statuses_in(results, corpus)
    cache = CaseCache(corpus)
    verdicts = stored_verdicts(cache)
    for_a_gpu = {}
    for case in cache.read(CaseSummary, summary_of):
        if case.gpu_status and case.id in verdicts:
            for_a_gpu[case.id] = case.gpu_status
    return verdicts, for_a_gpu


def describe(known: KnownChanges, corpus: Path | None) -> Text:
    yield f"From {known['old']} to {known['new']}"
    yield majors.in_words(known["packages"])
    yield from _describe_cases(known, corpus)
    if known["gpu_cases_left_out"]:
        yield f"\n{left_out(known['gpu_cases_left_out'])}"
    if known["grid"]:
        yield ""
        yield from describe_changes(known["grid"])
    elif known["old"] != known["new"]:
        yield (
            "\nNo ops are compared, for want of a grid of each release: `tfrepro fuzz --grid` "
            "makes one, and --results takes it."
        )


def _describe_cases(known: KnownChanges, corpus: Path | None) -> Text:
    old, new = known["old"], known["new"]
    titles = {case.id: case.title for case in choose_cases(CaseFilter(), corpus).cases}
    for kind, heading in statuses.CHANGES.items():
        changes = [change for change in known["changes"] if change.change == kind]
        if kind == "remains":
            yield f"\n{heading}: {len(changes)}. See `tfrepro list --affects {new}`."
        elif changes:
            yield f"\n{heading}: {len(changes)}"
            table = Table("id", "title", f"on {old}", f"on {new}")
            for change in changes:
                case, title = Styled(change.case, whole=True), titles.get(change.case, "")
                table.add_row(case, title, str(change.before), str(change.after))
            yield table
        elif kind in ("fixed", "introduced"):
            yield f"\n{heading}: 0"
