"""Time every command, from the shell and from Python, and write docs/measurements.md.

Run it on an idle machine. Each row is stored as it ends, and the page is written anew from the
stored rows of this machine and this commit. Exits with 1 if a row fails or misses its target.
"""

import argparse
import fnmatch
import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import jinja2
from speed_rows import ROOT, ROWS, Row, write_inputs
from uv import find_uv_bin

from tfrepro.releases import select
from tfrepro.releases.settings import configured_index
from tfrepro.trials.machine import cores, this_machine

PAGE = ROOT / "docs/measurements.md"
STORE = ROOT / ".measurements.json"
TEMPLATE = Path(__file__).with_name("measurements.md.jinja")
RELEASE = "2.22.0"  # whose import is the unit
COLD = "cold"
COLD_ROUNDS = 3
COLD_TARGETS = {"seconds": 0.6, "megabytes": 0.67}  # as shares of plain uv's
QUICK_SECONDS = 1.5  # what takes less is repeated, since one run of it is mostly noise
REPEATS = 5
TARGET_ROUNDS = 3
# These fill the caches of both corpora.
WARM_UP = "tfrepro list --affects 2.15.1 && tfrepro search leak && tfrepro list --corpus many"
VARIABLES = os.environ | {
    "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
    "PYTHONDONTWRITEBYTECODE": "",
}
TIMED_CALL = """\
import time
from pathlib import Path
import {modules}
started = time.perf_counter()
assert {call}
print(time.perf_counter() - started)
"""

Figures = dict[str, Any]


class Failed(Exception):
    """A command did not do the work that was to be timed."""


def run(
    command: str | list[Any], folder: Path = ROOT, statuses: Iterable[int] = (0,), **variables: str
) -> str:
    """Run a line of shell or a list of words, and return its stdout."""
    finished = subprocess.run(
        command,
        shell=isinstance(command, str),
        cwd=folder,
        env=VARIABLES | variables,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    if finished.returncode not in statuses:
        printed = (finished.stdout + finished.stderr)[-2000:]
        raise Failed(f"{command} exited with {finished.returncode}:\n{printed}")
    return finished.stdout


def seconds_of(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def interpreter() -> Path:
    return Path(run(f"tfrepro env path {RELEASE}").strip())


def time_the_import() -> float:
    command = [interpreter(), "-c", "import tensorflow"]
    return seconds_of(lambda: run(command))


def environments() -> set[str]:
    listed = json.loads(run("tfrepro env list --json"))["environments"]
    return {environment["name"] for environment in listed}


def time_warm(time_once: Callable[[], float], folder: Path) -> float:
    """Time some work, and do so again if it had to build an environment or was very quick."""

    def time_and_tidy() -> float:
        try:
            return time_once()
        finally:
            for written in folder.glob("out*"):
                if written.is_dir():
                    shutil.rmtree(written)
                else:
                    written.unlink()

    for _ in range(REPEATS):
        before = environments()
        seconds = time_and_tidy()
        if seconds < QUICK_SECONDS:
            return statistics.median(time_and_tidy() for _ in range(REPEATS))
        if environments() <= before:
            return seconds
    raise Failed("Each run built an environment. Is TFREPRO_CACHE_SIZE too small?")


def time_row(row: Row, inputs: Path) -> Figures:
    folder = inputs / row.folder

    def from_the_shell() -> float:
        return seconds_of(lambda: run(f"tfrepro {row.command}", folder, row.statuses))

    def from_python() -> float:
        modules = {"tfrepro", *re.findall(r"(tfrepro\.\w+)\.\w+\(", row.call)}
        program = TIMED_CALL.format(modules=", ".join(sorted(modules)), call=row.call)
        return float(run([sys.executable, "-c", program], folder).split()[-1])

    # A machine's speed drifts, so the unit is taken anew beside each time.
    imports, shell = [time_the_import()], []
    for _ in range(TARGET_ROUNDS if row.target else 1):
        shell.append(time_warm(from_the_shell, folder))
        imports.append(time_the_import())
    figures = {"shell": statistics.median(shell), "unit": statistics.median(imports)}
    if row.call:
        figures["python"] = time_warm(from_python, folder)
    return figures


def time_cold(inputs: Path) -> Figures:
    """Go from an empty cache to a first verdict, with tfrepro and with plain uv."""
    python, script = interpreter().resolve(), inputs / "cumprod.py"
    requirement = select(RELEASE)[0].cpu_wheel().requirement

    def with_tfrepro(folder: Path) -> None:
        # uv does not read pip's folders of wheels, so they would help only this side.
        settings = {"TFREPRO_CACHE": str(folder / "cache"), "PIP_FIND_LINKS": ""}
        run(f"tfrepro run cumprod.py --tf {RELEASE}", folder, **settings)

    def with_uv(folder: Path) -> None:
        uv, settings = find_uv_bin(), {"UV_CACHE_DIR": str(folder / "cache")}
        if index := configured_index():
            settings["UV_DEFAULT_INDEX"] = index
        run([uv, "venv", "--python", python, "env"], folder, **settings)
        run([uv, "pip", "install", "--python", "env", requirement], folder, **settings)
        run([folder / "env/bin/python", "cumprod.py"], folder)

    def measure(work: Callable[[Path], None]) -> Figures:
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            shutil.copy(script, folder)
            seconds = seconds_of(lambda: work(folder))
            kilobytes = int(run(["du", "-sk", folder]).split()[0])  # hard links count once
        return {"seconds": seconds, "megabytes": kilobytes * 1024 / 1e6}

    rounds = [
        {"uv": measure(with_uv), "tfrepro": measure(with_tfrepro)} for _ in range(COLD_ROUNDS)
    ]
    figures: Figures = {"uv": {}, "tfrepro": {}}
    for tool, medians in figures.items():
        for key in COLD_TARGETS:
            medians[key] = statistics.median(measured[tool][key] for measured in rounds)
    return figures


def misses_its_target(name: str, figures: Figures) -> bool:
    if name == COLD:
        ours, plain = figures["tfrepro"], figures["uv"]
        return any(ours[key] > share * plain[key] for key, share in COLD_TARGETS.items())
    target = next(row.target for row in ROWS if row.name == name)
    return target is not None and figures["shell"] > target * figures["unit"]


def origin() -> dict[str, str]:
    """Say which machine this is, and which commit last changed what is timed."""
    timed = "tfrepro cases benchmarks docs/examples pyproject.toml"
    commit = run(f"git log -1 --format=%h -- {timed}").strip()
    if run(f"git status --porcelain -- {timed}"):
        commit += ", with uncommitted changes"
    return {"machine": f"{cores()} cores of {this_machine()['cpu']}", "commit": commit}


def stored_figures(here: dict[str, str]) -> dict[str, Figures]:
    """Read the rows of earlier runs, unless those were of another machine or commit."""
    if not STORE.exists():
        return {}
    stored = json.loads(STORE.read_text())
    return stored["figures"] if stored["origin"] == here else {}


def save(here: dict[str, str], figures: dict[str, Figures], page: Path) -> None:
    STORE.write_text(json.dumps({"origin": here, "figures": figures}, indent=1))
    template = jinja2.Template(
        TEMPLATE.read_text(),
        trim_blocks=True,
        keep_trailing_newline=True,
        undefined=jinja2.StrictUndefined,
    )
    text = template.render(
        **here,
        release=RELEASE,
        rows=ROWS,
        figures=figures,
        cold_rounds=COLD_ROUNDS,
        quick_seconds=QUICK_SECONDS,
        repeats=REPEATS,
        target_rounds=TARGET_ROUNDS,
    )
    page.write_text(text)


def chosen_names(patterns: list[str]) -> list[str]:
    """List the rows that the patterns name. `bisect` stands for `bisect-*`."""
    if not patterns:
        return [row.name for row in ROWS if not row.on_request] + [COLD]
    names = [row.name for row in ROWS] + [COLD]
    chosen = []
    for pattern in patterns:
        matches = fnmatch.filter(names, pattern) or fnmatch.filter(names, f"{pattern}-*")
        if not matches:
            sys.exit(f"There is no row {pattern!r}: choose from {', '.join(names)}.")
        chosen += matches
    return list(dict.fromkeys(chosen))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", help="such as bisect, list-small, cold or '*-large'")
    parser.add_argument("--resume", action="store_true", help="skip the rows that are stored")
    parser.add_argument("--page", type=Path, default=PAGE, help="write this file instead")
    arguments = parser.parse_args()
    names = chosen_names(arguments.rows)

    here = origin()
    figures = stored_figures(here)
    if arguments.resume:
        names = [name for name in names if name not in figures]
    time_the_import()  # the first one reads the disk

    rows, status = {row.name: row for row in ROWS}, 0
    with tempfile.TemporaryDirectory() as scratch:
        inputs = Path(scratch)
        write_inputs(inputs)
        run(WARM_UP, inputs)
        for name in names:
            try:
                found = time_cold(inputs) if name == COLD else time_row(rows[name], inputs)
            except Failed as failure:
                print(f"{name} FAILED: {failure}", flush=True)
                figures.pop(name, None)
                status = 1
            else:
                figures[name] = found
                print(name, re.sub(r"(\.\d\d)\d+", r"\1", json.dumps(found)), flush=True)
                if misses_its_target(name, figures[name]):
                    print(f"{name} MISSED its target", flush=True)
                    status = 1
            save(here, figures, arguments.page)
    return status


if __name__ == "__main__":
    sys.exit(main())
