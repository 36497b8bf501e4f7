"""Results as a grid of targets by releases, and its rows folded into ranges."""

import functools
import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from tfrepro.model import Result, Setup, Verdict, overall

_MOST_PASSING_ROWS = 20


def in_order(name: str) -> list[str]:
    """Make a sort key that puts tf7755 before tf10315."""
    return [part.zfill(12) if part.isdigit() else part for part in re.split(r"(\d+)", name)]


@dataclass(frozen=True)
class Cell:
    """The results of one target in one setup."""

    setup: Setup
    results: list[Result]

    @functools.cached_property
    def standing(self) -> list[Result]:
        """For each test, the newest verdict. A machine that has none hides no other machine's."""

        def weight(result: Result) -> tuple[bool, bool, str]:
            return result.verdict != Verdict.ERROR, result.verdict.is_decided, result.time

        best = {result.test: result for result in sorted(self.results, key=weight)}
        broken = best.get(None)  # the case as a whole
        if broken and any(
            r.test and r.setup.hardware != broken.setup.hardware for r in self.results
        ):
            del best[None]
        return [result for result in self.results if best.get(result.test) is result]

    @property
    def verdict(self) -> Verdict:
        return overall(self.standing)

    @property
    def telling(self) -> Result:
        """The result that gave the cell its verdict."""
        verdict = self.verdict
        return min(self.standing, key=lambda r: (r.verdict != verdict, r.control, not r.summary))

    def rows(self) -> Iterator[tuple[Verdict, str, str]]:
        """Give each test's verdict, title and figures. Like untestable ones share a row.

        So do a project's passing tests, if they are many.
        """
        groups: dict[object, list[Result]] = defaultdict(list)
        passed = sum(bool(r.command) and r.verdict == Verdict.CLEAN for r in self.results)
        folds = passed > _MOST_PASSING_ROWS
        for result in self.results:
            if folds and result.verdict == Verdict.CLEAN:
                groups[None].append(result)
            elif result.verdict == Verdict.UNTESTABLE:
                groups[result.reason].append(result)
            else:
                groups[id(result)].append(result)
        for result, *more in groups.values():
            notes = [
                f"and {len(more)} more" if more else "",
                "(control)" if result.control else "",
                "(not as marked)" if result.surprise else "",
            ]
            seen = result.summary + (f" (with {result.example})" if result.example else "")
            if result.command and result.line:
                seen = f"{result.file}:{result.line}: {seen}"
            if result.test or seen:
                yield result.verdict, " ".join(filter(None, [result.test, *notes])), seen


def tally(results: Sequence[Result]) -> str:
    counts = Counter(result.verdict for result in results)
    text = ", ".join(f"{counts[verdict]} {verdict}" for verdict in Verdict if counts[verdict])
    if contradictions := sum(result.surprise == "contradiction" for result in results):
        text += f"; {contradictions} against their `affects` marks"
    return text or "Nothing was run."


def column_order(setup: Setup) -> tuple[object, ...]:
    return not setup.is_plain, setup.label.removeprefix(setup.release), setup.version


def build_grid(results: Iterable[Result]) -> dict[str, list[Cell]]:
    """Give each target its cells, from the oldest release to the newest."""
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
    """Give each verdict the runs of measured releases that have it, such as 1.14.0..2.1.0."""
    ranges: dict[Verdict, list[str]] = {verdict: [] for verdict in Verdict}
    runs = itertools.groupby(cells, key=lambda c: (c.verdict, column_order(c.setup)[:2]))
    for (verdict, _), run in runs:
        ranges[verdict].append(span([cell.setup for cell in run]))
    return {verdict: spans for verdict, spans in ranges.items() if spans}
