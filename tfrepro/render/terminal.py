"""Results in the terminal. Whatever a script said goes in as `plain` text, never as markup."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from rich import box
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from tfrepro.corpus import Case
from tfrepro.corpus.gpu_status import GpuStatus, counted, gpu_statuses, with_status
from tfrepro.model import Result, Setup, Verdict
from tfrepro.output.scrubbing import for_terminal
from tfrepro.results.grid import Cell, build_grid, fold, tally

_STYLES = {
    Verdict.ERROR: "bold magenta",
    Verdict.REPRODUCED: "red",
    Verdict.CLEAN: "green",
    Verdict.INCONCLUSIVE: "yellow",
    Verdict.UNTESTABLE: "dim",
}


def plain(text: str, style: str = "") -> Text:
    return Text(for_terminal(text), style)


def table(*headers: str) -> Table:
    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for header in headers:
        grid.add_column(header, overflow="fold", no_wrap=header == "id")
    return grid


def styled(verdict: Verdict) -> Text:
    return Text(verdict, _STYLES[verdict])


def verdict_table(
    results: Sequence[Result], statuses: Mapping[str, GpuStatus] = {}
) -> RenderableType:
    """Every test, under its target and release, with the figures behind its verdict."""
    parts: list[RenderableType] = []
    for target, cells in build_grid(results).items():
        for cell in cells:
            parts.append(plain(f"{target} on {cell.setup.label}: ", "bold") + styled(cell.verdict))
            if target in statuses and cell.setup.device == "cpu":
                parts.append(plain(f"  {_cpu_half([cell], statuses[target])}"))
            rows = Table.grid(padding=(0, 1))
            rows.add_column(width=14, no_wrap=True)
            rows.add_column(overflow="fold")
            for verdict, title, seen in cell.rows():
                lines = (plain(*part) for part in ((title, ""), (seen, "dim")) if part[0])
                rows.add_row(Text("  ") + styled(verdict), Text("\n").join(lines))
            parts += [rows, Text()] if rows.row_count else []
    return Group(*parts, Text(_tally(results, statuses)))


def _cpu_half(cells: Sequence[Cell], status: GpuStatus) -> str:
    """Say what a CPU could tell of a case for a GPU."""
    verdicts = {result.verdict for cell in cells for result in cell.standing}
    need = with_status("needs --device gpu", status)
    has_passed = verdicts - {Verdict.UNTESTABLE} == {Verdict.CLEAN}
    return f"the CPU half passed; the bug {need}" if has_passed else f"the bug {need}"


def _tally(results: Sequence[Result], statuses: Mapping[str, GpuStatus]) -> str:
    """Count apart the cases for a GPU, whose controls would swell the clean tests."""
    others = [
        result
        for result in results
        if result.target not in statuses
        or result.setup.device == "gpu"
        or result.verdict not in (Verdict.CLEAN, Verdict.UNTESTABLE)
    ]
    lines = [tally(others)] if others or not statuses else []
    if statuses:
        lines.append(f"Cases for a GPU: {counted(statuses.values())}.")
    return "\n".join(lines)


def brief(results: Sequence[Result], cases: Mapping[str, Case]) -> RenderableType:
    """For each target what its report claimed, and in a line or two what each release did."""
    parts: list[RenderableType] = []
    statuses = gpu_statuses(results, cases)
    for target, cells in build_grid(results).items():
        case = cases.get(target)
        parts.append(plain(f"{target}: {case.title}." if case else target, "bold"))
        parts += [plain(f"  {case.url}", "dim")] if case and case.url else []
        rows = Table.grid(padding=(0, 2))
        for width in (max(len(cell.setup.label) for cell in cells) + 2, len(Verdict.INCONCLUSIVE)):
            rows.add_column(min_width=width, no_wrap=True)
        for cell in cells:
            gist = _gist(cell, statuses.get(target))
            rows.add_row(plain(f"  {cell.setup.label}"), styled(cell.verdict), plain(gist))
        parts += [rows, Text()]
    return Group(*parts)


def _gist(cell: Cell, status: GpuStatus | None) -> str:
    if status and cell.setup.device == "cpu" and cell.verdict == Verdict.UNTESTABLE:
        return _cpu_half([cell], status)
    passed = Counter(r.control for r in cell.standing if r.verdict == Verdict.CLEAN)
    if cell.verdict == Verdict.CLEAN:
        return f"not seen: {passed.total()} of {len(cell.standing)} tests ran and passed"
    text = for_terminal(cell.telling.summary).removeprefix("AssertionError: ")  # before it is cut
    if cell.verdict == Verdict.UNTESTABLE and passed[True]:
        return f"{text}; {passed[True]} control{'s' * (passed[True] > 1)} passed here"
    return text if len(text) <= 100 else f"{text[:97]}..."


def range_table(
    results: Sequence[Result], statuses: Mapping[str, GpuStatus] = {}
) -> RenderableType:
    """Each target's verdicts, folded into ranges of releases."""
    rows = table("target", "verdict", "releases")
    rows.columns[1].min_width = len(Verdict.INCONCLUSIVE)
    for target, cells in build_grid(results).items():
        for position, (verdict, spans) in enumerate(fold(cells).items()):
            name = "" if position else target
            rows.add_row(plain(name, "bold"), styled(verdict), plain(", ".join(spans)))
        if on_a_cpu := [c for c in cells if target in statuses and c.setup.device == "cpu"]:
            rows.add_row("", "", plain(_cpu_half(on_a_cpu, statuses[target])))
        # A clean script has a summary only if a thread or a child failed, or a test was skipped.
        noted = [c for c in cells if c.verdict == Verdict.CLEAN and not c.telling.test]
        if noted := [cell for cell in noted if cell.telling.summary]:
            where = ", ".join(fold(noted)[Verdict.CLEAN])
            rows.add_row("", "", plain(f"on {where}, {noted[-1].telling.summary}", "dim"))
    return Group(rows, Text(), Text(_tally(results, statuses)))


def explanations(results: Iterable[Result]) -> RenderableType:
    """The tracebacks of what needs attention. One cause, such as a failed build, is told once."""
    parts: list[RenderableType] = []
    told = set()
    for result in results:
        # Many tests of a project may fail at one line, each on its own way there.
        where = (result.file, result.line) if result.command and result.line else result.detail
        cause = (result.release, result.summary, where)
        if (result.detail or result.verdict == Verdict.ERROR) and cause not in told:
            told.add(cause)
            name = (result.command and result.test) or result.name
            parts.append(plain(f"{name} on {result.setup.label}", "bold underline"))
            is_told = not result.reason and (result.command or not result.test)
            body = [result.detail, None if is_told else result.summary]
            parts.append(plain("\n".join([*filter(None, body), f"Rerun: {result.rerun}", ""])))
    return Group(*parts)


def departures(setups: Iterable[Setup]) -> list[str]:
    """Say for each release which of a project's pins did not hold."""
    found = {setup.release: setup.departures for setup in setups if setup.departures}
    return [f"On {release}, {'; '.join(pins)}." for release, pins in found.items()]
