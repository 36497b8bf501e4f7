"""Rewrite the tables of docs/corpus.md from the cases and their results."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from tfrepro.corpus import Case, list_cases
from tfrepro.corpus.measured import plain_cells
from tfrepro.corpus.standing import came_back, outlives_its_report
from tfrepro.model import Verdict
from tfrepro.render.markdown import escape, link_of
from tfrepro.results.grid import fold

PAGE = Path(__file__).parent.parent / "docs" / "corpus.md"
MARKER = "<!-- What follows is written by scripts/describe_corpus.py. -->\n"


def table(cases: Iterable[Case]) -> str:
    rows = ["| Case | Bug | Reproduces on |", "|---|---|---|"]
    for case in cases:
        ranges = ", ".join(fold(plain_cells(case)).get(Verdict.REPRODUCED, []))
        name = f"[{case.id}]({link_of(case)})" if case.url else case.id
        rows.append(f"| {name} | {escape(case.title)} | {ranges} |")
    return "\n".join(rows)


def described(cases: list[Case]) -> str:
    reported = sum(bool(case.url) for case in cases)
    pitfalls, changes = sum(case.pitfall for case in cases), [c for c in cases if c.change]
    areas = Counter(case.area for case in cases).most_common()
    return f"""
## Size

There are {len(cases)} cases: {reported} of public reports, and {len(cases) - reported} from
[fuzzing](fuzzing.md). {pitfalls} are pitfalls, and {len(changes)} intended changes.

By area: {", ".join(f"{area} {count}" for area, count in areas)}.

## Closed upstream, and still there

{table(filter(outlives_its_report, cases))}

## Fixed, and back again

{table(filter(came_back, cases))}

## Changes that break upgrades

{table(changes)}
"""


if __name__ == "__main__":
    PAGE.write_text(PAGE.read_text().partition(MARKER)[0] + MARKER + described(list_cases()))
