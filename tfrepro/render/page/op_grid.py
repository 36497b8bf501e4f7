"""The op grids as the page's script takes them: a digit for a cell, and each sentence once."""

import shlex
from collections.abc import Sequence
from typing import Any

from tfrepro.results.op_grid import MODES, VERDICTS, Grid, GridCell


def data_of(grids: Sequence[Grid]) -> dict[str, Any]:
    """Pack the grids for the page."""
    dtypes = sorted({cell.dtype for grid in grids for cell in grid.cells}, key=_by_width)
    texts: dict[str, int] = {}
    described = [_describe(grid, dtypes, texts) for grid in grids]
    return {
        "dtypes": dtypes,
        "modes": MODES,
        "verdicts": VERDICTS,
        "grids": described,
        "texts": list(texts),
    }


def _by_width(dtype: str) -> tuple[bool, str, int]:
    family = dtype.rstrip("0123456789")
    return "float" not in family, family, int(dtype.removeprefix(family) or 0)


def _describe(grid: Grid, dtypes: Sequence[str], texts: dict[str, int]) -> dict[str, Any]:
    digits: dict[str, list[str]] = {}
    notes = {}
    for cell in grid.cells:
        row = digits.setdefault(cell.op, [" "] * (len(dtypes) * len(MODES)))
        place = dtypes.index(cell.dtype) * len(MODES) + MODES.index(cell.mode)
        row[place] = str(VERDICTS.index(cell.verdict))
        if note := _note(cell):
            notes[" ".join(cell.place)] = [
                texts.setdefault(note, len(texts)),
                cell.case,
                cell.gpu_status,
            ]
    setup = grid.setup
    return {
        "label": setup.label,
        "counts": str(grid),
        "ops": {op: "".join(row).rstrip() for op, row in digits.items()},
        "notes": notes,
        "rerun": shlex.join(["tfrepro", "fuzz", "--grid", *setup.flags]),
        "setup": {name: getattr(setup, name) for name in ("python", "pins", "machine", "gpu")},
    }


def _note(cell: GridCell) -> str:
    if cell.verdict == "wrong":
        on_the_cpu = f" The CPU is {cell.cpu} there." if cell.cpu else ""
        return f"On {cell.inputs[0]} input: {cell.summary.rstrip('.')}.{on_the_cpu}"
    return "Its kernel runs on the host." if cell.ran_on == "cpu" else cell.summary
