"""Measure the op grid on a CPU, and store it with the package.

    python scripts/measure_grids.py FOLDER RELEASE... [--ops NAMES] [--modes NAMES]

FOLDER takes the scripts and the tables, so after a stop the same command carries on. With --ops
or --modes, only those cells are run, and the stored grid keeps its others.
"""

import argparse
import gzip
from dataclasses import replace
from pathlib import Path

from tfrepro.fuzz import Grid, grid
from tfrepro.fuzz.ops import OPS
from tfrepro.output import files
from tfrepro.results import op_grid

KEPT_PINS = ("tensorflow", "tensorflow-cpu", "keras", "numpy")


def store(found: Grid) -> Path:
    """Leave out the scripts, which a user makes anew with --ops."""
    path = op_grid.SHIPPED / f"{found.setup.release}.jsonl.gz"
    earlier = op_grid.read_grids(path)[0].cells if path.exists() else []
    cells = {cell.place: cell.changed(script=None) for cell in (*earlier, *found.cells)}
    pins = {name: pin for name, pin in found.setup.pins.items() if name in KEPT_PINS}
    records = [op_grid.setup_record(found.setup.release, replace(found.setup, pins=pins))]
    for op in OPS.values():
        row = [cell for cell in cells.values() if cell.op == op.name and cell.dtype in op.dtypes]
        records.append(op_grid.cells_record(found.setup.release, row))
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(gzip.compress(files.json_lines(records), mtime=0))
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("releases", nargs="+")
    parser.add_argument("--ops", type=lambda names: names.split(","))
    parser.add_argument("--modes", type=lambda names: names.split(","))
    given = parser.parse_args()
    for release in given.releases:
        found = grid(release, output=given.folder / release, ops=given.ops, modes=given.modes)
        if found.untried or not found.setup.is_plain:
            raise SystemExit(f"{found.setup.label}: {found}. Only a whole, plain grid is stored.")
        print(f"{store(found).name}: {found}, in {found.seconds:.0f} s", flush=True)


if __name__ == "__main__":
    main()
