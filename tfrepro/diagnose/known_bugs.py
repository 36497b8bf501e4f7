"""Findings of known bugs: the conditions that the watcher looks for, and those that it saw."""

from collections.abc import Iterator, Set
from typing import Any

from tfrepro.corpus.lookup import Entry
from tfrepro.corpus.matching import KnownBugs, Usage, WatchedTrouble
from tfrepro.diagnose.findings import Finding
from tfrepro.diagnose.record import LineRecord, ProcessRecord

_MODES_BUT_EAGER = ("any", "graph", "optimiser", "xla")


def conditions_to_watch(known: KnownBugs) -> list[dict[str, Any]]:
    """List the triggers of the release's bugs, as the watcher takes them."""
    fields = ("order", "mode", "op", "inside", "test")
    conditions = []
    for entry in known.affecting.values():
        when = entry.concerns.when
        if when.op and (when.test or not entry.concerns.finding):
            conditions.append({"case": entry.id} | {name: getattr(when, name) for name in fields})
    return conditions


def bug_behind(
    known: KnownBugs, finding: str, ops: Set[str], line: LineRecord | None = None
) -> Entry | None:
    """Find the case whose bug a finding is, with these ops and on this line."""
    met = {hit.name for hit in line.triggers if hit.met} if line else set()
    usage = Usage(
        ops=ops,
        modes=_MODES_BUT_EAGER if line and not line.ops else None,
        meets_condition=lambda entry: entry.id in met,
    )
    return known.likeliest(WatchedTrouble(finding, usage))


def triggered_bugs(known: KnownBugs, record: ProcessRecord) -> Iterator[Finding]:
    """Yield a finding for each silent bug whose trigger the watcher saw."""
    for line in record.lines:
        for hit in line.triggers:
            entry = known.affecting[hit.name]
            concerns = entry.concerns
            if concerns.finding or (concerns.when.common and not hit.met):
                continue
            ran = " and ".join(op for op in concerns.when.ops if op in record.ops)
            if hit.met:
                seen = f"{entry.title}. {ran} ran here, and the condition held"
            else:
                seen = (
                    f"possible. {entry.title}. {ran} ran here, but the condition could not be seen"
                )
            yield Finding(
                kind="known-bug",
                file=line.file,
                line=line.line,
                evidence=f"{seen}: {concerns.trigger}.",
                advice=advice_of(entry),
                case=entry.id,
                possible=not hit.met,
            )


def advice_of(entry: Entry) -> str:
    return f"Workaround: {entry.workaround} It affects {', '.join(entry.affects)}."
