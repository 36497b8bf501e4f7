"""How far a card has got with a case whose bug needs a GPU.

That follows from the case's marks and its results, so recording a card's results changes it.
"""

import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from enum import StrEnum
from pathlib import Path
from typing import Any

from tfrepro.corpus.cases import Case
from tfrepro.corpus.measured import cases_of, is_stale, measured_results
from tfrepro.model import Result, Verdict
from tfrepro.results.grid import in_order


class GpuStatus(StrEnum):
    """What is known of a bug that needs a GPU."""

    NOT_RUN = "not yet run on a GPU"
    NOT_SEEN = "run on a GPU, and not seen there"
    SEEN = "seen on a GPU"


def gpu_status_of(case: Case, more: Iterable[Result] = ()) -> GpuStatus | None:
    """Judge by its stored results and `more`. Give None for a case that needs no GPU.

    A card that ran only its controls, or reached no verdict, has not run it.
    """
    if not case.needs_a_gpu:
        return None
    verdicts = {
        result.verdict
        for result in (*measured_results(case), *more)
        if result.target == case.id and result.setup.device == "gpu"
        if not (result.control or is_stale(result, case))
    }
    if Verdict.REPRODUCED in verdicts:
        return GpuStatus.SEEN
    return GpuStatus.NOT_SEEN if Verdict.CLEAN in verdicts else GpuStatus.NOT_RUN


def gpu_statuses(results: Sequence[Result], cases: Mapping[str, Case]) -> dict[str, GpuStatus]:
    """Give the status of each target of these results that is a case for a GPU."""
    targets = sorted(cases.keys() & {result.target for result in results}, key=in_order)
    on_cards = [result for result in results if result.setup.device == "gpu"]
    found = {target: gpu_status_of(cases[target], on_cards) for target in targets}
    return {target: status for target, status in found.items() if status}


def gpu_statuses_in(results: Sequence[Result], corpus: Path | None) -> dict[str, GpuStatus]:
    """Do the same with the cases of a corpus, which scripts and projects can do without."""
    scripts = set(filter(os.path.isfile, {result.target for result in results}))
    of_cases = [r for r in results if r.test and not (r.command or r.target in scripts)]
    if not of_cases:
        return {}
    if all(result.location for result in of_cases):
        cases = [Case(Path(folder)) for folder in {str(r.location) for r in of_cases}]
        return gpu_statuses(of_cases, {case.id: case for case in cases})
    return gpu_statuses(of_cases, cases_of(of_cases, corpus))


def results_as_json(results: Sequence[Result], corpus: Path | None) -> list[dict[str, Any]]:
    """Give each result's JSON, with the `gpu_status` of its case."""
    statuses = gpu_statuses_in(results, corpus)
    return [result.to_json() | {"gpu_status": statuses.get(result.target)} for result in results]


def with_status(text: str, status: str | None) -> str:
    return f"{text} ({status})" if status else text


def counted(statuses: Iterable[GpuStatus]) -> str:
    """Say how many cases have each status, such as "29 not yet run on a GPU"."""
    counts = Counter(statuses)
    return "; ".join(f"{counts[status]} {status}" for status in GpuStatus if counts[status])


def left_out(statuses: Mapping[str, GpuStatus]) -> str:
    """Say which cases an answer neither claims nor clears."""
    numbers = counted(statuses.values())
    return f"Cases for a GPU, of which this says nothing: {numbers}. See `tfrepro list --gpu`."
