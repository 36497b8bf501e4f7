"""Results in the terminal. Whatever a script said goes in as `plain` text, never as markup."""

import io
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console, Group, RenderableType
from rich.table import Table
from rich.text import Text

from tfrepro.corpus.cases import in_order
from tfrepro.results.grid import build_grid, column_order, fold
from tfrepro.results.records import Result, overall
from tfrepro.trials.verdicts import Verdict

_STYLES = {
    Verdict.ERROR: "bold magenta",
    Verdict.REPRODUCED: "red",
    Verdict.CLEAN: "green",
    Verdict.INCONCLUSIVE: "yellow",
    Verdict.UNTESTABLE: "dim",
}


def plain(text: str, style: str = "") -> Text:
    """Text that cannot move the cursor or retitle the window."""
    uncoloured = re.sub(r"\x1b\[[\d;]*m", "", text)
    return Text(re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "\ufffd", uncoloured), style)


def table(*headers: str) -> Table:
    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for header in headers:
        grid.add_column(header, overflow="fold", no_wrap=header == "id")
    return grid


def styled(verdict: Verdict) -> Text:
    return Text(verdict, _STYLES[verdict])


def verdict_table(results: Iterable[Result]) -> RenderableType:
    """Every test, under its target and release, with the figures behind its verdict."""
    ordered = sorted(results, key=lambda r: (in_order(r.target), column_order(r.setup)))
    parts: list[RenderableType] = []
    for (target, label), group in itertools.groupby(ordered, lambda r: (r.target, r.setup.label)):
        members = list(group)
        parts.append(plain(f"{target} on {label}: ", "bold") + styled(overall(members)))
        rows = Table.grid(padding=(0, 1))
        rows.add_column(width=14, no_wrap=True)
        rows.add_column(overflow="fold")
        for result, more in _without_repeats(members):
            if result.test or result.summary:
                rows.add_row(Text("  ") + styled(result.verdict), _describe(result, more))
        parts += [rows, Text()] if rows.row_count else []
    return Group(*parts, tally(ordered))


def _without_repeats(results: Sequence[Result]) -> Iterable[tuple[Result, int]]:
    """Tests that could not run for one reason take one row."""

    def kind(result: Result) -> object:
        return result.reason if result.verdict == Verdict.UNTESTABLE else id(result)

    groups: dict[object, list[Result]] = {}
    for result in results:
        groups.setdefault(kind(result), []).append(result)
    return ((first, len(rest)) for first, *rest in groups.values())


def _describe(result: Result, more: int) -> Text:
    notes = [
        f"and {more} more" if more else "",
        "(control)" if result.control else "",
        "(not as marked)" if result.surprise else "",
    ]
    title = " ".join(filter(None, [result.test, *notes]))
    seen = result.summary + (f" (with {result.example})" if result.example else "")
    return Text("\n").join(plain(*part) for part in ((title, ""), (seen, "dim")) if part[0])


def range_table(results: Sequence[Result]) -> RenderableType:
    """Each target's verdicts, folded into ranges of releases."""
    rows = table("target", "verdict", "releases")
    rows.columns[1].min_width = len(Verdict.INCONCLUSIVE)
    for target, cells in build_grid(results).items():
        for position, (verdict, spans) in enumerate(fold(cells).items()):
            name = "" if position else target
            rows.add_row(plain(name, "bold"), styled(verdict), plain(", ".join(spans)))
    return Group(rows, Text(), tally(results))


def tally(results: Sequence[Result]) -> Text:
    counts = Counter(result.verdict for result in results)
    text = ", ".join(f"{counts[verdict]} {verdict}" for verdict in Verdict if counts[verdict])
    if contradictions := sum(result.surprise == "contradiction" for result in results):
        text += f"; {contradictions} against their `affects` marks"
    return Text(text or "Nothing was run.")


def explanations(results: Iterable[Result]) -> RenderableType:
    """The tracebacks of what needs attention. One cause, such as a failed build, is told once."""
    parts: list[RenderableType] = []
    told = set()
    for result in results:
        cause = (result.release, result.summary, result.detail)
        if (result.detail or result.verdict == Verdict.ERROR) and cause not in told:
            told.add(cause)
            parts.append(plain(f"{result.name} on {result.setup.label}", "bold underline"))
            body = [result.detail, result.summary if result.test or result.reason else None]
            parts.append(plain("\n".join([*filter(None, body), f"Rerun: {result.rerun}", ""])))
    return Group(*parts)


def as_text(renderable: RenderableType, width: int) -> str:
    file = io.StringIO()
    Console(file=file, width=width, color_system=None).print(renderable)
    return "".join(f"{line.rstrip()}\n" for line in file.getvalue().splitlines())
