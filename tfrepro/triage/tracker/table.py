"""The table of many reports, as Markdown and as a page."""

from collections.abc import Sequence
from typing import Any

from tfrepro.render import page
from tfrepro.render.templates import render
from tfrepro.triage.tracker.rows import Status, TrackedReport

HEADINGS: dict[Status, str] = {
    "fixed": "Fixed, and can be closed",
    "still there": "Still there",
    "as reported": "As reported, and not tried on the newest release",
    "duplicate": "The same bug as another",
    "needs information": "Needs information",
}


def data_of(rows: Sequence[TrackedReport], notes: Sequence[str]) -> dict[str, Any]:
    """Gather what both forms show, in the order of the headings."""
    order = list(HEADINGS)
    return {
        "counts": counts_of(rows),
        "notes": list(notes),
        "changes": [f"{row.name}: {row.change}" for row in rows if row.change],
        "rows": [
            {
                "status": HEADINGS[row.status],
                "name": row.name,
                "url": row.url,
                "title": row.title,
                "behaviours": list(map(str, row.behaviours)),
                "remark": _remark_on(row),
            }
            for row in sorted(rows, key=lambda row: order.index(row.status))
        ],
    }


def counts_of(rows: Sequence[TrackedReport]) -> str:
    counts = {
        heading: sum(row.status == status for row in rows) for status, heading in HEADINGS.items()
    }
    return " ".join(f"{heading}: {count}." for heading, count in counts.items() if count)


def _remark_on(row: TrackedReport) -> str:
    same = f"The same as {row.same_as}. " if row.same_as else ""
    return same + row.summary + (f" To ask: {row.needs}." if row.needs else "")


def as_markdown(data: dict[str, Any]) -> str:
    return render("tracker.md.j2", **data)


def as_page(data: dict[str, Any]) -> str:
    return page.fill("tracker.html", ["tracker.js"], data)
