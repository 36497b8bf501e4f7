"""The matrix as Markdown."""

import re
from collections.abc import Mapping, Sequence
from urllib.parse import quote

from tfrepro.corpus.cases import Case
from tfrepro.corpus.causes import causes_of
from tfrepro.corpus.gpu_status import GpuStatus, gpu_status_of, gpu_statuses, with_status
from tfrepro.model import Result, Verdict
from tfrepro.output.scrubbing import for_terminal
from tfrepro.results.grid import build_grid, fold


def code(text: str) -> str:
    """A code span. In one, nothing is markup, a link or a mention."""
    text = _in_one_line(text)
    fence = "`" * (1 + _longest_backticks(text))
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`" if text else ""


def _in_one_line(text: str) -> str:
    """Scrub it too: once it is Markdown, the writer could not know a secret in it."""
    return " ".join(for_terminal(text).split())


def fenced(text: str, language: str = "") -> str:
    fence = "`" * max(3, 1 + _longest_backticks(text))
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"


def _longest_backticks(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)


def escape(text: str) -> str:
    # GitHub finds mentions and references after rendering, so only an invisible gap stops those.
    text = re.sub(r"(@(?=\w)|#(?=\d))", "\\1\N{WORD JOINER}", _in_one_line(text))
    return re.sub(r"([\\`*_\[\]<>|&~$#!])", r"\\\1", text)


def in_a_cell(text: str) -> str:
    return code(text).replace("|", "\\|")


def list_of_cases(cases: Sequence[Case]) -> list[str]:
    """Each with its causes. One without an address is left out: its id means nothing elsewhere."""
    lines = []
    for case in filter(link_of, cases):
        title = with_status(case.title, gpu_status_of(case))
        lines += [f"- {link_of(case)}: {escape(title)}", *list_of_causes(case, "  ")]
    return lines


def list_of_causes(case: Case, indent: str = "") -> list[str]:
    return [f"{indent}- {escape(str(each))}" for each in causes_of(case)]


def link_of(case: Case | None) -> str | None:
    url = case.url if case else None
    is_web = isinstance(url, str) and url.startswith(("https://", "http://"))
    return quote(for_terminal(str(url)), safe=":/?#=&%") if is_web else None


def rows_of(results: Sequence[Result], cases: Mapping[str, Case]) -> list[dict[str, str]]:
    """Gather what the table says of each target, as plain text."""
    rows, statuses = [], gpu_statuses(results, cases)
    for target, cells in build_grid(results).items():
        case = cases.get(target)
        spans = {verdict: ", ".join(ranges) for verdict, ranges in fold(cells).items()}
        others = [f"{verdict}: {text}" for verdict, text in spans.items() if not verdict.is_decided]
        symptoms = [cell.telling.symptom for cell in cells if cell.verdict == Verdict.REPRODUCED]
        rows.append(
            {
                "target": target,
                "link": link_of(case) or "",
                "title": case.title if case else "",
                "gpu_status": statuses.get(target, ""),
                "reproduced": spans.get(Verdict.REPRODUCED, ""),
                "clean": spans.get(Verdict.CLEAN, ""),
                "others": "; ".join(others),
                "symptom": symptoms[-1] or "" if symptoms else "",
            }
        )
    return rows


def table(rows: Sequence[Mapping[str, str]]) -> str:
    lines = ["A range `a..b` stands for the releases in it that were measured."]
    for status in ("", *GpuStatus):
        if chosen := [row for row in rows if row["gpu_status"] == status]:
            heading = ["", f"## Cases for a GPU: {len(chosen)} {status}"] if status else []
            lines += [*heading, "", *_lines_of(chosen)]
    return "\n".join([*lines, ""])


def _lines_of(rows: Sequence[Mapping[str, str]]) -> list[str]:
    lines = [
        "| Case | Reproduced | Clean | No verdict | Latest symptom |",
        "|---|---|---|---|---|",
    ]
    for row in rows:
        name = in_a_cell(row["target"])
        if row["link"]:
            name = f"[{name}]({row['link']})"
        if row["title"]:
            name += f" {escape(row['title'])}"
        name = with_status(name, row["gpu_status"])
        ranges = [escape(row[column]) for column in ("reproduced", "clean", "others")]
        lines.append(f"| {' | '.join([name, *ranges, in_a_cell(row['symptom'])])} |")
    return lines
