"""The matrix as a Markdown table."""

from collections.abc import Mapping, Sequence

from tfrepro.corpus.cases import Case
from tfrepro.corpus.gpu_status import GpuStatus, gpu_statuses, with_status
from tfrepro.model import Result, Verdict
from tfrepro.render import templates
from tfrepro.render.markdown import link_of
from tfrepro.results.grid import build_grid, fold


def rows_of(results: Sequence[Result], cases: Mapping[str, Case]) -> list[dict[str, str]]:
    """Gather what the table says of each target, as plain text."""
    rows, statuses = [], gpu_statuses(results, cases)
    for target, cells in build_grid(results).items():
        case = cases.get(target)
        spans = {verdict: ", ".join(ranges) for verdict, ranges in fold(cells).items()}
        others = [f"{verdict}: {text}" for verdict, text in spans.items() if not verdict.is_decided]
        failing = [cell for cell in cells if cell.verdict == Verdict.REPRODUCED]
        symptom = failing[-1].telling.symptom if failing else None
        rows.append(
            {
                "target": target,
                "link": link_of(case) or "",
                "title": case.title if case else "",
                "gpu_status": statuses.get(target, ""),
                "reproduced": spans.get(Verdict.REPRODUCED, ""),
                "clean": spans.get(Verdict.CLEAN, ""),
                "others": "; ".join(others),
                "symptom": symptom or "",
            }
        )
    return rows


def render(rows: Sequence[Mapping[str, str]]) -> str:
    """Write one table for the cases that a CPU can run, and one for each status on a GPU."""
    statuses = ["", *GpuStatus]
    return templates.render("matrix.md.j2", rows=rows, statuses=statuses, with_status=with_status)
