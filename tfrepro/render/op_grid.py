"""The op grid in words, for the terminal."""

from collections.abc import Iterable

from tfrepro.results.op_grid import Grid, GridCell


def describe(grid: Grid) -> list[str]:
    """List the wrong cells by op. On a card, those that the CPU gets right come last."""
    differences = grid.differences
    lines = describe_cells(cell for cell in grid.wrong if cell not in differences)
    if differences:
        lines += ["", "Wrong on the GPU only:", *describe_cells(differences)]
    lines += ["", f"{grid.setup.label}: {grid}."]
    if on_the_host := sum(cell.ran_on == "cpu" for cell in grid.cells):
        lines.append(f"{on_the_host} of the right ones have a kernel that runs on the host.")
    lines += [f"Not tried: {obstacle}" for obstacle in grid.obstacles]
    if grid.untried:
        lines.append("To carry on, run the same command again.")
    return [*lines, f"The table is in {grid.file}."]


def describe_cells(cells: Iterable[GridCell]) -> list[str]:
    lines, last_op = [], None
    for cell in cells:
        if cell.op != last_op:
            lines.append(last_op := cell.op)
        known = f" (known as {cell.case})" if cell.case else ""
        lines.append(f"  {cell.dtype}, {cell.mode}, {cell.inputs[0]} input: {cell.summary}")
        lines.append(f"    {cell.script}{known}")
    return lines
