"""The op grid in words, for the terminal."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from tfrepro.results.op_grid import Grid, GridCell, GridComparison

# A change is of the first kind that takes its two verdicts.
_KINDS_OF_CHANGE: dict[str, Callable[[str, str], bool]] = {
    "Cells that go wrong": lambda before, after: after == "wrong",
    "Cells that are refused now": lambda before, after: after == "refused",
    "Cells that are mended": lambda before, after: (before, after) == ("wrong", "right"),
    "Cells that gain a kernel": lambda before, after: before == "refused",
    "Cells that only one of the two could judge": lambda before, after: True,
}


def describe(grid: Grid) -> list[str]:
    """List the wrong cells by op. On a card, those that the CPU gets right come last."""
    differences = grid.differences
    lines = describe_cells(cell for cell in grid.wrong if cell not in differences)
    if differences:
        lines += ["", "Wrong on the GPU only:", *describe_cells(differences)]
    lines += ["", f"{grid.setup.label}: {grid}."]
    if on_the_host := grid.on_the_host:
        lines.append(f"{on_the_host} of the right ones have a kernel that runs on the host.")
    lines += [f"Not tried: {obstacle}" for obstacle in grid.obstacles]
    if grid.untried:
        lines.append("To carry on, run the same command again.")
    if grid.file:
        lines.append(f"The table is in {grid.file}.")
    return lines


def describe_cells(cells: Iterable[GridCell]) -> list[str]:
    """List cells under the name of their op."""
    lines, last_op = [], None
    for cell in cells:
        if cell.op != last_op:
            lines.append(cell.op)
            last_op = cell.op
        known = f" (known as {cell.case})" if cell.case else ""
        if cell.gpu_status:
            known = f" (like {cell.case}, which is {cell.gpu_status})"
        lines.append(f"  {cell.dtype}, {cell.mode}, {cell.inputs[0]} input: {cell.summary}")
        if cell.script or known:
            lines.append(f"    {cell.script or ''}{known}")
    return lines


def describe_changes(comparison: GridComparison) -> list[str]:
    """Give a line for the cells of an op that changed alike, under the kind of change."""
    old, new = comparison.old.setup.label, comparison.new.setup.label
    changes = comparison.changes
    lines = [f"Ops, by the grids of {old} and {new}: {len(changes)} cells change"]
    for heading, belongs in _KINDS_OF_CHANGE.items():
        chosen = [
            change for change in changes if belongs(change.before.verdict, change.after.verdict)
        ]
        changes = [change for change in changes if change not in chosen]
        alike = defaultdict(list)
        for change in chosen:
            alike[change.after.op, change.before.verdict, change.after.verdict].append(change)
        if chosen:
            lines += ["", f"{heading}: {len(chosen)}"]
        for (op, before, after), group in alike.items():
            known = sorted({change.case for change in group if change.case})
            cases = f" (known as {', '.join(known)})" if known else ""
            lines.append(
                f"  {op}, {_places([change.after for change in group])}: {before} to {after}{cases}"
            )
            if "wrong" in (before, after):
                lines.append(f"    {group[0].summary}")
    return lines


def _places(cells: Sequence[GridCell]) -> str:
    """Name cells briefly, as in "eager and xla in float32, float64; gradient in complex64"."""
    dtypes_by_mode = defaultdict(list)
    for cell in cells:
        dtypes_by_mode[cell.mode].append(cell.dtype)
    modes_by_dtypes = defaultdict(list)
    for mode, dtypes in dtypes_by_mode.items():
        modes_by_dtypes[", ".join(dtypes)].append(mode)
    return "; ".join(
        f"{' and '.join(modes)} in {dtypes}" for dtypes, modes in modes_by_dtypes.items()
    )
