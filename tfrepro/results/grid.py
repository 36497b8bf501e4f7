"""Results as a grid of targets by releases, and its rows folded into ranges."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from tfrepro.corpus.cases import in_order
from tfrepro.results.records import Result, Setup, overall
from tfrepro.trials.verdicts import Verdict

# They differ in shape, so that no reader depends on colour.
SIGNS = {
    Verdict.REPRODUCED: "X",
    Verdict.CLEAN: "o",
    Verdict.UNTESTABLE: "-",
    Verdict.INCONCLUSIVE: "?",
    Verdict.ERROR: "!",
}


@dataclass(frozen=True)
class Cell:
    setup: Setup
    results: list[Result]

    @property
    def verdict(self) -> Verdict:
        return overall(self.results)

    @property
    def telling(self) -> Result:
        """The result that gave the cell its verdict."""
        verdict = self.verdict
        return min(self.results, key=lambda r: (r.verdict != verdict, r.control, not r.summary))


def column_order(setup: Setup) -> tuple[object, ...]:
    return not setup.is_plain, setup.label.removeprefix(setup.release), setup.version


def build_grid(results: Iterable[Result]) -> dict[str, list[Cell]]:
    """For each target, its cells from the oldest release to the newest."""
    rows: dict[str, dict[str, Cell]] = defaultdict(dict)
    for result in results:
        cell = rows[result.target].setdefault(result.setup.label, Cell(result.setup, []))
        cell.results.append(result)
    return {
        target: sorted(rows[target].values(), key=lambda cell: column_order(cell.setup))
        for target in sorted(rows, key=in_order)
    }


def span(setups: Sequence[Setup]) -> str:
    return setups[0].label if len(setups) == 1 else f"{setups[0].release}..{setups[-1].label}"


def fold(cells: Sequence[Cell]) -> dict[Verdict, list[str]]:
    """For each verdict, the runs of measured releases that have it, such as 1.14.0..2.1.0."""
    ranges: dict[Verdict, list[str]] = {verdict: [] for verdict in Verdict}
    runs = itertools.groupby(cells, key=lambda c: (c.verdict, column_order(c.setup)[:2]))
    for (verdict, _), run in runs:
        ranges[verdict].append(span([cell.setup for cell in run]))
    return {verdict: spans for verdict, spans in ranges.items() if spans}
