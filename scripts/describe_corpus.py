"""Rewrite the tables of docs/reference/corpus.md from the cases and their results."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from tfrepro.corpus import Case, list_cases
from tfrepro.corpus.gpu_status import counted, gpu_status_of
from tfrepro.corpus.lookup import entry_of
from tfrepro.corpus.standing import came_back, outlives_its_report
from tfrepro.render.markdown import escape, link_of

PAGE = Path(__file__).parent.parent / "docs" / "reference" / "corpus.md"
MARKER = "<!-- What follows is written by scripts/describe_corpus.py. -->\n"


def table(cases: Iterable[Case]) -> str:
    rows = ["| Case | Bug | Reproduces on |", "|---|---|---|"]
    for case in cases:
        entry = entry_of(case)
        ranges = ", ".join(entry.affects) or entry.gpu_status or ""
        name = f"[{case.id}]({link_of(case)})" if case.url else case.id
        rows.append(f"| {name} | {escape(case.title)} | {ranges} |")
    return "\n".join(rows)


def described(everything: list[Case]) -> str:
    for_a_gpu = {case: status for case in everything if (status := gpu_status_of(case))}
    cases = [case for case in everything if case not in for_a_gpu]
    reported = sum(bool(case.url) for case in cases)
    pitfalls, changes = sum(case.pitfall for case in cases), [c for c in cases if c.change]
    areas = Counter(case.area for case in cases).most_common()
    return f"""
## Size

{len(cases)} cases show on a CPU: {reported} of public reports, and {len(cases) - reported} from
[fuzzing](../fuzzing.md). {pitfalls} are pitfalls, and {len(changes)} intended changes.

By area: {", ".join(f"{area} {count}" for area, count in areas)}.

[Cases for a GPU](#cases-for-a-gpu) are counted apart: {counted(for_a_gpu.values())}.

## Closed upstream, and still there

{table(filter(outlives_its_report, cases))}

## Fixed, and back again

{table(filter(came_back, cases))}

## Changes that break upgrades

{table(changes)}

## Cases for a GPU

{table(for_a_gpu)}
"""


if __name__ == "__main__":
    PAGE.write_text(PAGE.read_text().partition(MARKER)[0] + MARKER + described(list_cases()))
