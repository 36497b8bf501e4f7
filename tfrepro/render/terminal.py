"""Results as tables for a terminal."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from rich.console import Group, RenderableType

from tfrepro.corpus import Case
from tfrepro.corpus.gpu_status import GpuStatus, counted, gpu_statuses, with_status
from tfrepro.model import Result, Setup, Verdict
from tfrepro.output.scrubbing import for_terminal
from tfrepro.render.layout import Styled, StyledLine, Table
from tfrepro.results.grid import Cell, build_grid, fold, tally

_STYLES = {
    Verdict.ERROR: "bold magenta",
    Verdict.REPRODUCED: "red",
    Verdict.CLEAN: "green",
    Verdict.INCONCLUSIVE: "yellow",
    Verdict.UNTESTABLE: "dim",
}
_LONGEST_GIST = 100  # characters
_LONGEST_REPEATED = 80  # a longer message is shown for the first release that has it


def styled(verdict: Verdict) -> Styled:
    return Styled(verdict, _STYLES[verdict])


def verdict_table(
    results: Sequence[Result], statuses: Mapping[str, GpuStatus] = {}
) -> RenderableType:
    """Show every test, under its target and release, with the figures behind its verdict."""
    parts: list[RenderableType] = []
    for target, cells in build_grid(results).items():
        first_seen: dict[tuple[str, str], str] = {}
        for cell in cells:
            heading = Styled(f"{target} on {cell.setup.label}: ", "bold")
            parts.append(StyledLine(heading, styled(cell.verdict)))
            if target in statuses and cell.setup.device == "cpu":
                parts.append(StyledLine(f"  {_cpu_half([cell], statuses[target])}"))
            parts += _test_rows(cell, first_seen)
    return Group(*parts, StyledLine(_tally(results, statuses)))


def _test_rows(cell: Cell, first_seen: dict[tuple[str, str], str]) -> list[RenderableType]:
    """List a cell's tests. `first_seen` gathers where each long message was shown."""
    rows = list(cell.rows())
    table = Table(indent=2)
    for verdict, title, seen in rows:
        if len(seen) > _LONGEST_REPEATED:
            label = first_seen.setdefault((title, seen), cell.setup.label)
            if label != cell.setup.label:
                seen = f"as on {label}"
        if title:
            table.add_row(styled(verdict), Styled(title, whole=True))
        if seen:
            table.add_row("" if title else styled(verdict), Styled(seen, "dim"))
    return [table, StyledLine()] if rows else []


def _cpu_half(cells: Sequence[Cell], status: GpuStatus) -> str:
    """Say what a CPU could tell of a case for a GPU."""
    verdicts = {result.verdict for cell in cells for result in cell.standing}
    need = with_status("needs --device gpu", status)
    has_passed = verdicts - {Verdict.UNTESTABLE} == {Verdict.CLEAN}
    return f"the CPU half passed; the bug {need}" if has_passed else f"the bug {need}"


def _tally(results: Sequence[Result], statuses: Mapping[str, GpuStatus]) -> str:
    """Count apart the cases for a GPU, whose controls would swell the clean tests."""
    if not statuses:
        return tally(results)
    others = []
    for result in results:
        is_the_cpu_half = result.target in statuses and result.setup.device != "gpu"
        if not is_the_cpu_half or result.verdict not in (Verdict.CLEAN, Verdict.UNTESTABLE):
            others.append(result)
    for_a_gpu = f"Cases for a GPU: {counted(statuses.values())}."
    return f"{tally(others)}\n{for_a_gpu}" if others else for_a_gpu


def brief(results: Sequence[Result], cases: Mapping[str, Case]) -> RenderableType:
    """Say for each target what its report claimed, and in a line or two what each release did."""
    parts: list[RenderableType] = []
    statuses = gpu_statuses(results, cases)
    for target, cells in build_grid(results).items():
        case = cases.get(target)
        parts.append(StyledLine(Styled(f"{target}: {case.title}." if case else target, "bold")))
        if case and case.url:
            parts.append(StyledLine(Styled(f"  {case.url}", "dim")))
        table = Table(indent=2)
        for cell in cells:
            label = Styled(cell.setup.label, whole=True)
            table.add_row(label, styled(cell.verdict), _gist(cell, statuses.get(target)))
        parts += [table, StyledLine()]
    return Group(*parts)


def _gist(cell: Cell, status: GpuStatus | None) -> str:
    if status and cell.setup.device == "cpu" and cell.verdict == Verdict.UNTESTABLE:
        return _cpu_half([cell], status)
    passed = [result for result in cell.standing if result.verdict == Verdict.CLEAN]
    if cell.verdict == Verdict.CLEAN:
        return f"not seen: {len(passed)} of {len(cell.standing)} tests ran and passed"
    text = for_terminal(cell.telling.summary).removeprefix("AssertionError: ")  # before it is cut
    controls = sum(result.control for result in passed)
    if cell.verdict == Verdict.UNTESTABLE and controls:
        noun = "control" if controls == 1 else "controls"
        return f"{text}; {controls} {noun} passed here"
    return text if len(text) <= _LONGEST_GIST else f"{text[: _LONGEST_GIST - 3]}..."


def range_table(
    results: Sequence[Result], statuses: Mapping[str, GpuStatus] = {}
) -> RenderableType:
    """Show each target's verdicts, folded into ranges of releases."""
    table = Table("target", "verdict", "releases")
    for target, cells in build_grid(results).items():
        name = target
        for verdict, spans in fold(cells).items():
            table.add_row(Styled(name, "bold", whole=True), styled(verdict), ", ".join(spans))
            name = ""
        on_a_cpu = [cell for cell in cells if cell.setup.device == "cpu"]
        if target in statuses and on_a_cpu:
            table.add_row("", "", _cpu_half(on_a_cpu, statuses[target]))
        noted = [cell for cell in cells if _is_clean_with_a_note(cell)]
        if noted:
            where = ", ".join(fold(noted)[Verdict.CLEAN])
            table.add_row("", "", Styled(f"on {where}, {noted[-1].telling.summary}", "dim"))
    return Group(table, StyledLine(), StyledLine(_tally(results, statuses)))


def _is_clean_with_a_note(cell: Cell) -> bool:
    """Say whether a script passed, though a thread or a child failed or a test was skipped."""
    return cell.verdict == Verdict.CLEAN and not cell.telling.test and bool(cell.telling.summary)


def explanations(results: Iterable[Result]) -> RenderableType:
    """Show the tracebacks of what needs attention. A cause, such as a failed build, comes once."""
    by_cause: dict[object, list[Result]] = {}
    for result in results:
        if result.detail or result.verdict == Verdict.ERROR:
            by_cause.setdefault(_cause_of(result), []).append(result)
    parts: list[RenderableType] = []
    for alike in by_cause.values():
        parts += _explanation(alike)
    return Group(*parts)


def _cause_of(result: Result) -> object:
    """Give a key that is equal for results whose explanations would say the same."""
    if result.command and result.line:  # many tests may fail at one line, each on its own way
        return result.summary, result.file, result.line
    if result.verdict == Verdict.REPRODUCED and result.line:  # library frames differ by release
        return result.name, result.summary, result.file, result.line
    return result.release, result.summary, result.detail


def _explanation(alike: Sequence[Result]) -> Iterator[RenderableType]:
    result = alike[0]
    name = result.test if result.command and result.test else result.name
    yield StyledLine(Styled(f"{name} on {result.setup.label}", "bold underline"))
    if result.detail:
        yield StyledLine(result.detail)
    if result.summary and not _is_told_by_its_detail(result):
        yield StyledLine(result.summary)
    yield StyledLine(f"Rerun: {result.rerun}")
    _, *other_setups = dict.fromkeys(other.setup.label for other in alike)
    if other_setups:
        yield StyledLine(f"It ends likewise on {', '.join(other_setups)}.")
    yield StyledLine()


def _is_told_by_its_detail(result: Result) -> bool:
    """Say whether the traceback ends in all that the summary would say."""
    if result.reason:
        return False
    if result.command or not result.test:
        return True
    failure = result.failure
    if not failure or failure.kind != "exception" or result.summary != result.symptom:
        return False
    return f"{failure.name}:" in (result.detail or "")


def departures(setups: Iterable[Setup]) -> list[str]:
    """Say for each release which of a project's pins did not hold."""
    found = {setup.release: setup.departures for setup in setups if setup.departures}
    return [f"On {release}, {'; '.join(pins)}." for release, pins in found.items()]
