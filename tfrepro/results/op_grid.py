"""The op grid as data: its cells, its file, the shipped ones, and what changes between two.

A file is JSON Lines. A `setup` line comes before the `op` lines with its key, so files can be
concatenated, and a line that was cut short loses only its op. See docs/reference/formats.md.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

import msgspec
from packaging.version import Version

from tfrepro import progress
from tfrepro.errors import UsageError
from tfrepro.model import Setup
from tfrepro.results.store import read_bytes, unpacked_lines

FORMAT = 1
SHIPPED = Path(__file__).with_name("grids")
MODES = ("eager", "function", "xla", "gradient")
VERDICTS = ("right", "wrong", "refused", "undefined")

_OPENING = b'{"tfrepro_grid":'

CellVerdict = Literal["right", "wrong", "refused", "undefined"]
Place = tuple[str, str, str]  # an op, a type and a mode


class GridCell(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The verdict of one op, for one type and one mode."""

    op: str
    dtype: str
    mode: str
    verdict: CellVerdict
    inputs: tuple[str, ...] = ()  # the kinds that passed, or the one that showed it wrong
    summary: str = ""  # why it is not right
    script: str | None = None
    case: str | None = None  # the one that it seems to repeat
    gpu_status: str | None = None  # of that case, if it is one for a GPU
    ran_on: str | None = None  # in a card's grid: "gpu", or "cpu" for a kernel on the host
    cpu: CellVerdict | None = None  # where a card is wrong: the CPU's verdict on the same input

    @property
    def place(self) -> Place:
        return self.op, self.dtype, self.mode

    def changed(self, **fields: Any) -> "GridCell":
        return msgspec.structs.replace(self, **fields)

    def to_json(self) -> dict[str, Any]:
        return msgspec.structs.asdict(self)


@dataclass
class Grid:
    """The cells that were tried in one setup."""

    setup: Setup
    cells: list[GridCell] = field(default_factory=list)
    # The rest describe a run, and are not stored.
    untried: int = 0
    obstacles: list[str] = field(default_factory=list)  # why, unless the time ran out
    file: Path | None = None
    seconds: float = 0.0
    interrupted: bool = False

    @property
    def wrong(self) -> list[GridCell]:
        return [cell for cell in self.cells if cell.verdict == "wrong"]

    @property
    def differences(self) -> list[GridCell]:
        """The cells that a card gets wrong, and the CPU does not."""
        return [cell for cell in self.wrong if cell.cpu not in (None, "wrong")]

    @property
    def on_the_host(self) -> int:
        """How many cells of a card's grid are right without having run on the card."""
        return sum(cell.ran_on == "cpu" for cell in self.cells)

    @property
    def counts(self) -> dict[str, int]:
        found = Counter(cell.verdict for cell in self.cells)
        return dict.fromkeys(VERDICTS, 0) | {str(name): count for name, count in found.items()}

    def to_json(self) -> dict[str, Any]:
        return {
            "release": self.setup.release,
            "device": self.setup.device,
            "counts": self.counts,
            "untried": self.untried,
            "obstacles": self.obstacles,
            "file": self.file and str(self.file),
            "seconds": round(self.seconds, 1),
            "interrupted": self.interrupted,
            "cells": [cell.to_json() for cell in self.cells],
            "differences": [cell.to_json() for cell in self.differences],
        }

    def __str__(self) -> str:
        counts = [f"{count} {verdict}" for verdict, count in self.counts.items()]
        if self.untried:
            counts.append(f"{self.untried} not tried")
        return ", ".join(counts)


class _Line(msgspec.Struct):
    tfrepro_grid: int
    key: str  # a hash of all that the verdicts depend on
    setup: Setup | None = None
    cells: list[GridCell] = []


class _Version(msgspec.Struct):
    tfrepro_grid: int


def setup_record(key: str, setup: Setup) -> dict[str, Any]:
    return {"tfrepro_grid": FORMAT, "key": key, "setup": asdict(setup)}


def cells_record(key: str, cells: Sequence[GridCell]) -> dict[str, Any]:
    return {"tfrepro_grid": FORMAT, "key": key, "cells": msgspec.to_builtins(cells)}


def _holds_a_grid(path: Path) -> bool:
    lines, _ = unpacked_lines(read_bytes(path))
    return bool(lines) and lines[0].startswith(_OPENING)


def read_grids(*paths: Path, key: str | None = None) -> list[Grid]:
    """Give a grid for each release and device in the files. Of two verdicts, the later stands."""
    setups: dict[str, Setup] = {}
    grids: dict[tuple[str, str | None], tuple[Setup, dict[Place, GridCell]]] = {}
    for line in (line for path in paths for line in _lines_of(Path(path))):
        if line.setup:
            setups[line.key] = line.setup
        elif (setup := setups.get(line.key)) and key in (None, line.key):
            _, cells = grids.setdefault((setup.label, setup.gpu.get("card")), (setup, {}))
            cells.update((cell.place, cell) for cell in line.cells)
    found = [Grid(setup, list(cells.values())) for setup, cells in grids.values()]
    return sorted(found, key=lambda grid: (grid.setup.version, grid.setup.label))


def _lines_of(path: Path) -> Iterator[_Line]:
    lines, _ = unpacked_lines(read_bytes(path))
    if lines and not lines[0].startswith(_OPENING):
        raise UsageError(f"{path} holds no grid: give a file from `tfrepro fuzz --grid`.")
    damaged = 0
    for text in filter(bytes.strip, lines):
        try:
            if msgspec.json.decode(text, type=_Version).tfrepro_grid > FORMAT:
                raise UsageError(f"{path} has a grid of a newer tfrepro: upgrade.")
            yield msgspec.json.decode(text, type=_Line)
        except (msgspec.DecodeError, UnicodeDecodeError):
            damaged += 1
    if damaged:
        progress.say(f"{path}: passed over {damaged} damaged line(s), each of one op at most.")


def shipped_grids(line: str = "*") -> list[Grid]:
    """Read the grids that come with tfrepro: all, or those of a line such as 2.15."""
    return read_grids(*sorted(SHIPPED.glob(f"{line}.*.jsonl.gz")))


def sort_files(paths: Iterable[Path]) -> tuple[list[Path], list[Grid]]:
    """Read the grids among the files, and give the other paths back."""
    others: list[Path] = []
    with_grids: list[Path] = []
    for path in paths:
        (with_grids if path.is_file() and _holds_a_grid(path) else others).append(path)
    return others, read_grids(*with_grids)


@dataclass(frozen=True)
class CellChange:
    """A cell whose verdict differs between two grids."""

    before: GridCell
    after: GridCell

    @property
    def summary(self) -> str:
        return self.after.summary or self.before.summary

    @property
    def case(self) -> str | None:
        return self.after.case or self.before.case

    def to_json(self) -> dict[str, Any]:
        return {
            **dict(zip(("op", "dtype", "mode"), self.after.place, strict=True)),
            "before": self.before.verdict,
            "after": self.after.verdict,
            "summary": self.summary,
            "case": self.case,
        }


@dataclass(frozen=True)
class GridComparison:
    """Two grids, side by side."""

    old: Grid
    new: Grid

    @property
    def changes(self) -> list[CellChange]:
        """The cells that both have tried, and with different verdicts."""
        before = {cell.place: cell for cell in self.old.cells}
        pairs = ((before[cell.place], cell) for cell in self.new.cells if cell.place in before)
        return [CellChange(was, now) for was, now in pairs if was.verdict != now.verdict]

    def to_json(self) -> dict[str, Any]:
        changes = [change.to_json() for change in self.changes]
        return {"old": self.old.setup.label, "new": self.new.setup.label, "changes": changes}


def compare(old: Version, new: Version, own: Sequence[Grid] = ()) -> GridComparison | None:
    """Pick a grid for each release, one's `own` first. None unless there are two."""
    grids = list(own)
    if all(grid.setup.is_plain for grid in own):  # a card's table is not held against a CPU's
        lines = (f"{version.major}.{version.minor}" for version in (old, new))
        grids += [grid for line in lines for grid in shipped_grids(line)]
    before, after = _nearest(old, grids), _nearest(new, grids)
    if before and after and before.setup.version != after.setup.version:
        return GridComparison(before, after)
    return None


def _nearest(version: Version, grids: Iterable[Grid]) -> Grid | None:
    """Pick the grid of this release, or else that of the nearest patch of its line."""
    of_the_line = [grid for grid in grids if grid.setup.version.release[:2] == version.release[:2]]

    def distance(grid: Grid) -> tuple[bool, int]:
        return grid.setup.version != version, abs(grid.setup.version.micro - version.micro)

    return min(of_the_line, key=distance, default=None)
