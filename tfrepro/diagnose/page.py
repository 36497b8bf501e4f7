"""What the page of a diagnosis draws: the run's curves, and the source around each finding."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from tfrepro.diagnose.findings import Diagnosis
from tfrepro.diagnose.record import ProcessRecord
from tfrepro.source.script import Source

_GAUGES = {
    "resident": ("Resident memory", "bytes"),
    "allocated": ("Allocated memory", "bytes"),
    "graph_ops": ("Ops added to graphs", "count"),
    "traces": ("Functions traced", "count"),
    "threads": ("Threads", "count"),
    "descriptors": ("Open descriptors", "count"),
}
_SHOWN_WHOLE, _CONTEXT = 200, 12  # lines


def data_of(
    found: Diagnosis, records: Sequence[ProcessRecord], source_of: Callable[[str], Source | None]
) -> dict[str, Any]:
    """Gather all that the page shows."""
    sources = []
    for file in dict.fromkeys(finding.file for finding in found.findings):
        if source := source_of(file):
            marked = [finding.line for finding in found.findings if finding.file == file]
            sources.append({"file": file, "lines": _lines_near(source, marked)})
    longest = max(records, key=lambda record: record.seconds, default=None)
    charts = list(_charts(longest)) if longest else []
    return found.to_json() | {"summary": found.summary, "charts": charts, "sources": sources}


def _lines_near(source: Source, marked: Sequence[int]) -> list[tuple[int, str]]:
    lines = source.text.rstrip().split("\n")
    reach = _CONTEXT if len(lines) > _SHOWN_WHOLE else _SHOWN_WHOLE
    near = []
    for number, text in enumerate(lines, 1):
        if any(abs(number - mark) <= reach for mark in marked):
            near.append((number, text))
    return near


def _charts(record: ProcessRecord) -> Iterator[dict[str, Any]]:
    # A line that runs graphs marks a loop's steps better than one that makes many small calls.
    loops = [line for line in record.lines if len(line.points) > 8]
    if line := max(loops, key=lambda loop: (bool(loop.first), loop.steps), default=None):
        steps = [
            (round(b.time, 2), (b.time - a.time) / (b.steps - a.steps))
            for a, b in itertools.pairwise(line.points)
        ]
        yield {"title": f"Step time at {line.file}:{line.line}", "unit": "seconds", "points": steps}
    # A short run has too few beats of the clock, so the loop's own points join them.
    points = sorted(
        [*record.timeline, *(line.points if line else ())], key=lambda point: point.time
    )
    for name, (title, unit) in _GAUGES.items():
        values = [(round(point.time, 3), getattr(point, name)) for point in points]
        yield {"title": title, "unit": unit, "points": values}
