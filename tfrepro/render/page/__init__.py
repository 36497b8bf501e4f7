"""The matrix as one HTML page that needs nothing else, and what every such page shares.

Data reach a page as JSON, and its script puts them in as text nodes only. The page's content
policy allows that one script and no request.
"""

import base64
import hashlib
import json
from collections import Counter
from collections.abc import Mapping, Sequence
from importlib.resources import files
from itertools import chain
from string import Template
from typing import Any

import msgspec

from tfrepro.corpus import search
from tfrepro.corpus.cases import FOUNDING_CASES, Case
from tfrepro.corpus.gpu_status import GpuStatus, gpu_statuses
from tfrepro.corpus.lookup import Entry, entry_of
from tfrepro.model import Result, Setup, Verdict
from tfrepro.render.markdown import link_of
from tfrepro.render.page import op_grid
from tfrepro.results.grid import Cell, build_grid, column_order, fold
from tfrepro.results.op_grid import Grid
from tfrepro.source.script import Source

# They differ in shape, so that no reader depends on colour.
_SIGNS = {"reproduced": "X", "clean": "o", "untestable": "-", "inconclusive": "?", "error": "!"}


def data_of(
    results: Sequence[Result], cases: Mapping[str, Case], grids: Sequence[Grid] = ()
) -> dict[str, Any]:
    """Gather all that the matrix's page shows."""
    setups = {result.setup.id: result.setup for result in results}
    columns = sorted({setup.label: setup for setup in setups.values()}.values(), key=column_order)
    grid = build_grid(results)
    entries = {target: entry_of(cases[target]) for target in grid if target in cases}
    newest = _newest(grid)
    statuses = gpu_statuses(results, cases)
    groups = {
        target: _group(cells, cases.get(target), newest, statuses.get(target))
        for target, cells in grid.items()
    }
    rows = []
    for target in sorted(grid, key=lambda target: groups[target]):
        _, heading = groups[target]
        row = {"id": target, "group": heading, "cells": _cells(grid[target])}
        if target in statuses:
            row["gpu_status"] = statuses[target]
        if target in cases:
            row |= _about(cases[target], entries[target], grid[target])
        rows.append(row)
    return {
        "signs": _SIGNS,
        "notRun": GpuStatus.NOT_RUN,
        "columns": [setup.label for setup in columns],
        "onGpu": [setup.label for setup in columns if setup.device == "gpu"],
        "setups": {key: _setup(setup) for key, setup in setups.items()},
        "rows": rows,
        "ops": op_grid.data_of(grids),
        "search": {
            "patterns": search.PATTERNS,
            "stops": sorted(search.STOPS),
            "limits": search.LIMITS,
            "index": msgspec.to_builtins(search.index_of(list(entries.values()))),
        },
    }


def matrix(data: object) -> str:
    """Write the matrix's page."""
    return fill("page.html", ["search.js", "page.js", "grid.js"], data)


def fill(template: str, scripts: Sequence[str], data: object) -> str:
    """Write a page, with its data, scripts and style inside it."""

    def read(name: str) -> str:
        return files(__name__).joinpath(name).read_text("utf-8")

    script = "\n".join(map(read, ["common.js", *scripts]))
    return Template(read(template)).substitute(
        data=json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"),
        script=script,
        style=read("page.css"),
        digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _setup(setup: Setup) -> dict[str, Any]:
    return {"python": setup.python, "pins": setup.pins, "machine": setup.machine, "gpu": setup.gpu}


def _newest(grid: Mapping[str, Sequence[Cell]]) -> str:
    """Give the label of the last release that half of the targets were run on."""
    cells = [cell for cell in chain(*grid.values()) if not cell.setup.version.is_devrelease]
    counts = Counter(cell.setup.label for cell in cells)
    usual = (cell.setup for cell in cells if 2 * counts[cell.setup.label] >= len(grid))
    last = max(usual, key=lambda setup: (setup.version, setup.is_plain), default=None)
    return last.label if last else ""


def _group(
    cells: Sequence[Cell], case: Case | None, newest: str, status: GpuStatus | None
) -> tuple[int, str]:
    """Give the rank and the heading of the group in which a row stands."""
    if case and case.id in FOUNDING_CASES:
        return 0, "The founding reports"
    if status:
        return 4 + list(GpuStatus).index(status), f"Cases for a GPU: {status}"
    if any(cell.setup.label == newest and cell.verdict == Verdict.REPRODUCED for cell in cells):
        if case and not case.url:
            return 2, f"Broken in {newest}, and not reported"
        return 1, f"Broken in {newest}"
    return 3, f"Not seen in {newest}" if newest else "Others"


def _about(case: Case, entry: Entry, cells: Sequence[Cell]) -> dict[str, Any]:
    ranges = {verdict.capitalize(): ", ".join(spans) for verdict, spans in fold(cells).items()}
    stated = {"APIs": ", ".join(entry.concerns.apis), "Trigger": entry.concerns.trigger}
    return {
        "title": case.title,
        "area": case.area,
        "url": link_of(case),
        "why": case.description.partition("\n")[2].partition("Workaround:")[0].strip(),
        "facts": stated | {"Workaround": entry.workaround} | ranges,
        "causes": entry.causes,
        "script": Source(case.repro).text,
    }


def _cells(cells: Sequence[Cell]) -> dict[str, Any]:
    return {
        cell.setup.label: {"verdict": cell.verdict, "tests": list(map(_test, cell.results))}
        for cell in cells
    }


def _test(result: Result) -> dict[str, Any]:
    described = {
        "test": result.test,
        "verdict": result.verdict,
        "control": result.control,
        "summary": result.summary,
        "example": result.example,
        "detail": result.detail,
        "figures": result.figures and _finite(result.figures),
        "rerun": result.rerun,
        "setup": result.setup.id,
    }
    return {key: value for key, value in described.items() if value}


def _finite(figures: object) -> Any:
    """Replace NaN and infinity. JSON lacks them, so one would make the whole page unreadable."""
    return json.loads(json.dumps(figures), parse_constant=lambda _: None)
