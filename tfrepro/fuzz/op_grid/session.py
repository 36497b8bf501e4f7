"""`tfrepro fuzz --grid`: find what is still due, have it run, and keep each op as it arrives."""

import contextlib
import math
import time
from collections.abc import Iterable, Sequence
from pathlib import Path

from tfrepro import destinations, progress
from tfrepro.corpus.lookup import entries_of
from tfrepro.errors import Untestable, UsageError
from tfrepro.fuzz.op_grid.jobs import JobSettings, Task, rows_of
from tfrepro.fuzz.ops import named
from tfrepro.fuzz.ops.op import Op
from tfrepro.model import Options
from tfrepro.output import files
from tfrepro.results import op_grid
from tfrepro.results.op_grid import MODES, Grid, GridCell, Place
from tfrepro.results.resume import Shard, resume_key
from tfrepro.storage import digest
from tfrepro.trials.lab import Lab, one_subject
from tfrepro.trials.pool import Labs
from tfrepro.trials.side_by_side import jobs_for

_SECONDS_BETWEEN_LINES = 15


def grid(
    tf: str | None = None,
    *,
    output: str | Path = "findings",
    minutes: float | None = None,
    ops: Iterable[str] | None = None,
    modes: Iterable[str] | None = None,
    shard: str | None = None,
    jobs: int | None = None,
    python: str | Path | None = None,
    options: Options | None = None,
    corpus: Path | None = None,
) -> Grid:
    """Run each op by type and mode, and write the table and its scripts into `output`.

    The arguments are those of `tfrepro fuzz --grid`. It carries on from a table that is there. On
    Ctrl-C it returns what it has.
    """
    started = time.monotonic()
    for name, amount in {"--minutes": minutes, "--jobs": jobs}.items():
        if amount is not None and not amount > 0:
            raise UsageError(f"{name} is {amount:g}: give a number above 0.")
    chosen_ops, chosen_modes = _share(named(ops), shard), _checked(modes)
    folder, cases = Path(output), entries_of(corpus)
    destinations.check_folder(folder)
    with Labs(options) as labs:
        lab = labs.of(one_subject(tf, python))
        if lab.version.major < 2:
            raise Untestable(f"The grid needs eager mode, which {lab.version} lacks: use 2.0 on.")
        lab.prepare()
        table = _Table(lab, folder)
        settings = JobSettings(lab.subject, lab.options, folder, cases)
        found = Grid(lab.setup)
        tasks = table.due(chosen_ops, chosen_modes)
        deadline = started + 60 * (minutes or math.inf)
        try:
            _work(tasks, settings, jobs or jobs_for(lab.card), deadline, table, found)
        except KeyboardInterrupt:
            found.interrupted = True
    places = [place for op in chosen_ops for place in _places(op, chosen_modes)]
    found.cells = [table.cell_at(place) for place in places if place in table.cells]
    found.untried = len(places) - len(found.cells)
    found.file = table.path if table.path.exists() else None
    found.seconds = time.monotonic() - started
    return found


class _Table:
    """The file in which a run keeps its cells, and those that it has for this very setup."""

    def __init__(self, lab: Lab, folder: Path) -> None:
        device = "-gpu" if lab.card else ""
        self.path = folder / f"grid-{lab.version}{device}.jsonl"
        destinations.check_folder(folder, replacing=[self.path.name])
        folder.mkdir(parents=True, exist_ok=True)
        setup = lab.setup
        self._key = resume_key(lab, lab.spec(), [setup.pins, setup.machine, _code_of_the_grid()])
        self._opening = [op_grid.setup_record(self._key, setup)]
        self._log = files.Log(self.path)
        self.cells: dict[Place, GridCell] = {}
        for earlier in op_grid.read_grids(self.path, key=self._key) if self.path.exists() else []:
            for cell in earlier.cells:
                if not cell.script or (folder / cell.script).is_file():
                    self.cells[cell.place] = cell

    def due(self, ops: Sequence[Op], modes: Sequence[str]) -> list[Task]:
        tasks: list[Task] = []
        for op in ops:
            missing = {place[2] for place in _places(op, modes) if place not in self.cells}
            if missing:
                tasks.append((op.name, [mode for mode in modes if mode in missing]))
        if done := len(ops) - len(tasks):
            progress.say(f"{self.path} has {done} of these ops already. Delete it to start anew.")
        return tasks

    def add(self, cells: Sequence[GridCell]) -> None:
        records, self._opening = [*self._opening, op_grid.cells_record(self._key, cells)], []
        self._log.add(lambda _: records)
        self.cells.update((cell.place, cell) for cell in cells)

    def cell_at(self, place: Place) -> GridCell:
        """Return a cell, with its script named from the current folder and not from the table's."""
        cell = self.cells[place]
        return cell.changed(script=str(self.path.with_name(cell.script))) if cell.script else cell


def _work(
    tasks: Sequence[Task],
    settings: JobSettings,
    jobs: int,
    deadline: float,
    table: _Table,
    found: Grid,
) -> None:
    if not tasks or time.monotonic() > deadline:
        return
    progress.say(
        f"The grid on {found.setup.label}: {len(tasks)} ops, {min(jobs, len(tasks))} at a time"
    )
    last_line = time.monotonic()
    with contextlib.closing(rows_of(tasks, settings, jobs, deadline)) as rows:
        for done, row in enumerate(rows, 1):
            table.add(row.cells)
            found.obstacles = list(dict.fromkeys([*found.obstacles, *row.obstacles]))
            if time.monotonic() > last_line + _SECONDS_BETWEEN_LINES:
                last_line = time.monotonic()
                progress.say(f"{done} of {len(tasks)} ops")


def _places(op: Op, modes: Sequence[str]) -> list[Place]:
    return [(op.name, dtype, mode) for dtype in op.dtypes for mode in modes]


def _share(ops: list[Op], shard: str | None) -> list[Op]:
    if shard is None:
        return ops
    own = Shard.parse(shard).share_of({op.name: len(op.dtypes) for op in ops})
    return [op for op in ops if op.name in own]


def _checked(modes: Iterable[str] | None) -> list[str]:
    chosen = list(MODES if modes is None else modes)
    for mode in chosen or [""]:
        if mode not in MODES:
            raise UsageError(f"The grid has no mode {mode!r}: choose among {', '.join(MODES)}.")
    return [mode for mode in MODES if mode in chosen]


def _code_of_the_grid() -> str:
    """Hash what decides the inputs and the verdicts, so that a mended oracle runs anew."""
    return digest([path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py"))])
