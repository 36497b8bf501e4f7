"""The matrix as one HTML page that needs nothing else.

Results reach the page as JSON, and its script puts them in as text nodes only. The page's content
policy allows that one script and no request.
"""

import base64
import hashlib
import json
from collections.abc import Mapping, Sequence
from importlib.resources import files
from string import Template
from typing import Any

from tfrepro.corpus.cases import Case
from tfrepro.corpus.causes import causes_of
from tfrepro.model import Result
from tfrepro.render.markdown import link_of
from tfrepro.results.grid import Cell, build_grid, column_order

# They differ in shape, so that no reader depends on colour.
_SIGNS = {"reproduced": "X", "clean": "o", "untestable": "-", "inconclusive": "?", "error": "!"}


def render(results: Sequence[Result], cases: Mapping[str, Case]) -> str:
    setups = {result.setup.id: result.setup for result in results}
    columns = sorted({setup.label: setup for setup in setups.values()}.values(), key=column_order)
    data = {
        "signs": _SIGNS,
        "columns": [setup.label for setup in columns],
        "onGpu": [setup.label for setup in columns if setup.device == "gpu"],
        "setups": {
            key: {"python": s.python, "pins": s.pins, "machine": s.machine, "gpu": s.gpu}
            for key, s in setups.items()
        },
        "rows": [
            _row(target, cells, cases.get(target)) for target, cells in build_grid(results).items()
        ],
    }
    script, style, page = (
        files(__name__).joinpath(f"page.{kind}").read_text("utf-8")
        for kind in ("js", "css", "html")
    )
    return Template(page).substitute(
        data=json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"),
        script=script,
        style=style,
        digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _row(target: str, cells: Sequence[Cell], case: Case | None) -> dict[str, Any]:
    about: dict[str, Any] = {}
    if case:
        about = {"title": case.title, "area": case.area, "url": link_of(case)}
        about["causes"] = list(map(str, causes_of(case)))
    described = {
        cell.setup.label: {"verdict": cell.verdict, "tests": [_test(each) for each in cell.results]}
        for cell in cells
    }
    return {"id": target, **about, "cells": described}


def _test(result: Result) -> dict[str, Any]:
    described = {
        "test": result.test,
        "verdict": result.verdict,
        "control": result.control,
        "summary": result.summary,
        "example": result.example,
        "detail": result.detail,
        # JSON has no NaN or infinity, and one would make the whole page unreadable.
        "figures": json.loads(json.dumps(result.figures), parse_constant=lambda _: None),
        "rerun": result.rerun,
        "setup": result.setup.id,
    }
    return {key: value for key, value in described.items() if value}
