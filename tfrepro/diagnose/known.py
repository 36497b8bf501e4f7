"""What the corpus knows of one release: bugs to watch for, and cases that show each finding."""

from collections.abc import Iterator, Set
from dataclasses import replace
from typing import Any

from packaging.version import Version

from tfrepro.corpus.lookup import Entry
from tfrepro.diagnose.findings import Finding
from tfrepro.diagnose.record import Line, Record


class Known:
    def __init__(self, entries: list[Entry], version: Version, device: str) -> None:
        self._entries, self._device = entries, device
        self.affecting = {each.id: each for each in entries if each.is_in(version, device)}

    @property
    def conditions(self) -> list[dict[str, Any]]:
        """For the watcher."""
        fields = ("order", "mode", "op", "inside", "test")
        return [
            {"case": each.id} | {name: getattr(each.concerns.when, name) for name in fields}
            for each in self.affecting.values()
            if each.concerns.when.op and (each.concerns.when.test or not each.concerns.finding)
        ]

    def behind(self, finding: str, ops: Set[str], line: Line | None = None) -> Entry | None:
        """The case whose bug a finding is, on this release and with these ops."""
        met = {hit.name for hit in line.triggers if hit.met} if line else set()
        fitting = [
            each
            for each in self.affecting.values()
            if each.concerns.demonstrates(finding)
            and (not each.concerns.when.op or not ops.isdisjoint(each.concerns.when.ops))
            and (not each.concerns.when.test or each.id in met)
            and not (each.concerns.when.mode == "eager" and line and not line.ops)
        ]
        return max(fitting, key=_narrowness, default=None)

    def showing(self, finding: str, ops: Set[str] = frozenset(), code: str = "") -> str | None:
        """A case that demonstrates such a finding, on this release if there is one."""
        cases = [entry for entry in self._entries if entry.concerns.demonstrates(finding)]
        # A case for a GPU is cited on a CPU only if the finding is one that no CPU case has.
        cases = [entry for entry in cases if entry.can_show_on(self._device)] or cases
        fitting = [entry for entry in cases if ops >= {*entry.concerns.when.ops}]

        def rank(entry: Entry) -> tuple[bool, ...]:
            names = (name for api in entry.concerns.names for name in api)
            is_named = any(f"{name}(" in code for name in names)
            return entry.id in self.affecting, bool(entry.concerns.when.op), is_named, entry.pitfall

        return max(fitting, key=rank).id if fitting else None

    def with_gpu_status(self, finding: Finding) -> Finding:
        cited = (entry.gpu_status for entry in self._entries if entry.id == finding.case)
        return replace(finding, gpu_status=next(cited, None))

    def bugs(self, record: Record) -> Iterator[Finding]:
        for line in record.lines:
            for hit in line.triggers:
                entry = self.affecting[hit.name]
                concerns = entry.concerns
                if concerns.finding or (concerns.when.common and not hit.met):
                    continue
                ran = " and ".join(op for op in concerns.when.ops if op in record.ops)
                seen = (
                    f"{ran} ran here, and the condition held: {concerns.trigger}."
                    if hit.met
                    else f"{ran} ran here, but the condition could not be seen: {concerns.trigger}."
                )
                yield Finding(
                    kind="known-bug",
                    file=line.file,
                    line=line.line,
                    evidence=f"{'' if hit.met else 'possible. '}{entry.title}. {seen}",
                    advice=advice_of(entry),
                    case=entry.id,
                    possible=not hit.met,
                )


def _narrowness(entry: Entry) -> tuple[bool, bool]:
    return bool(entry.concerns.when.test), bool(entry.concerns.when.op)


def advice_of(entry: Entry) -> str:
    return f"Workaround: {entry.workaround} It affects {', '.join(entry.affects)}."
