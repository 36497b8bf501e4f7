"""Findings of what grows along a loop, and of who holds it."""

import ast
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from tfrepro.corpus.matching import KnownBugs
from tfrepro.diagnose.findings import Finding
from tfrepro.diagnose.known_bugs import advice_of, bug_behind
from tfrepro.diagnose.record import Holder, Kept, LineRecord, Point, ProcessRecord
from tfrepro.model.units import format_number, format_size
from tfrepro.source.script import Source
from tfrepro.worker.growth import late_rise, later_half

# In the later half of a loop. A leak that the corpus knows in this very op needs less proof.
_LEAST_BYTES = 4_000_000
_LEAST_KNOWN_BYTES, _LEAST_KNOWN_BLOCKS = (300_000, 100), (1000, 0.5)  # in all, and a step
_LEAST_HANDLES, _LEAST_GRAPHS, _LEAST_KEPT = 8, 20, 4

_LEAST_PREDICTIONS = 8

_GATHERS = r"(?s)[\[{(].*\bfor\b.*\bin\b|\b(list|tuple|map|map_fn|scan)\("
_KEEPS = ("append", "appendleft", "extend", "add", "insert", "update", "setdefault", "put")
_LET_GO = {
    "graphs": "Drop each graph when it is done with, or build one and feed it.",
    "sessions": "Close each Session, as a `with` block does, and drop it.",
    "files": "Close each file, as a `with` block does.",
    "threads": "Join each thread, or use a pool of a fixed size.",
    "tape": "Record one step on a tape: move the `with` block inside the loop.",
}
_DROP = "Close or drop each one when it is done with."
_KEEP_LESS = "Keep a number or a summary in its place, bound it, or write it to disk."
_WHAT_IS_KEPT = {
    "tensors": "tensors that this function returned",
    "closures": "objects that these generators refer to",
}


@dataclass(frozen=True)
class _Rise:
    """The later half of a line's steps, in which one gauge rose steadily."""

    line: LineRecord
    first: Point
    last: Point
    gauge: str
    amount: int

    @property
    def bytes(self) -> int:
        is_a_count = self.gauge == "blocks"
        return max(0, self.last.resident - self.first.resident) if is_a_count else self.amount

    @property
    def steps(self) -> int:
        return self.last.steps - self.first.steps

    def overlaps(self, other: "_Rise") -> bool:
        return self.first.time <= other.last.time and other.first.time <= self.last.time

    def covers(self, time: float) -> bool:
        return self.line.points[0].time <= time <= 2 * self.last.time - self.first.time


class Leaks:
    """The leaks in one process's record."""

    def __init__(
        self, record: ProcessRecord, known: KnownBugs, source_of: Callable[[str], Source | None]
    ) -> None:
        self._record, self._known, self._source_of = record, known, source_of

    def findings(self) -> Iterator[Finding]:
        lost: list[Finding] = []
        for line in self._record.lines:
            for kept in line.kept:
                lost += self._lost(line, kept)
        yield from lost
        for gauge in ("threads", "descriptors"):
            for rise in _one_for_each_loop(self._rises(gauge)):
                if rise.amount >= _LEAST_HANDLES:
                    yield self._of_handles(gauge, rise)
        memory: list[_Rise] = []
        for gauge in ("allocated", "resident", "blocks"):  # the first that shows it is the best
            for rise in _one_for_each_loop(self._rises(gauge)):
                if any(map(rise.overlaps, memory)):
                    continue
                found = self._held_by_the_program(rise)
                if not found and not lost:
                    found = self._native(rise)
                if found:
                    memory.append(rise)
                    yield found

    def _rises(self, gauge: str) -> Iterator[_Rise]:
        for line in self._record.lines:
            amount = int(late_rise([getattr(point, gauge) for point in line.points]))
            if not (line.file and amount):
                continue
            first, last = line.points[later_half(len(line.points))], line.points[-1]
            rise = _Rise(line, first, last, gauge, amount)
            if gauge != "resident" or self._is_in_use(rise):
                yield rise

    def _is_in_use(self, rise: _Rise) -> bool:
        """Say whether a rise of resident memory is matched by what the program allocated.

        An allocator with pools takes memory in leaps, and then fills it steadily.

        If the last leap came before the rise, only the tensors that fill the pool show it.
        """
        held = (holder.size for _, holder in self._holders(rise) if holder.kind == "tensors")
        return max([rise.last.allocated - rise.first.allocated, *held]) >= rise.amount / 2

    def _lost(self, line: LineRecord, kept: Kept) -> Iterator[Finding]:
        least = _LEAST_GRAPHS if kept.models else _LEAST_KEPT
        if kept.alive < max(least, 0.75 * kept.among):
            return
        case = bug_behind(self._known, f"leak: {kept.name}", self._record.ops)
        since = "their Sessions closed" if kept.name == "generators" else "the program let them go"
        what = _WHAT_IS_KEPT.get(kept.name, f"{kept.name} from this line")
        among = f"the last {kept.among}" if kept.made > kept.among else kept.among
        yield Finding(
            kind="leak",
            file=line.file,
            line=line.line,
            evidence=f"{kept.alive} of {among} {what} are still alive after {since}. "
            "The library holds them.",
            advice=advice_of(case) if case else "Make one and reuse it, or use a process for each.",
            case=case.id if case else None,
        )

    def _culprit(self, rise: _Rise) -> LineRecord | None:
        gauge = "allocated" if rise.gauge == "resident" else rise.gauge
        blamed = []
        for index, line in enumerate(self._record.lines):
            for blame in line.blamed:
                if blame.name == gauge and rise.covers(blame.at):
                    blamed.append((blame.times, blame.at, index))
        return self._record.lines[max(blamed)[2]] if blamed else None

    def _holders(self, rise: _Rise) -> list[tuple[str, Holder]]:
        """List the variables that grew during a rise, each with its file, the largest first."""
        held = []
        for line in self._record.lines:
            held += [(line.file, holder) for holder in line.holders if rise.covers(holder.at)]
        return sorted(held, key=lambda pair: -pair[1].share)

    def _of_handles(self, gauge: str, rise: _Rise) -> Finding:
        line = self._culprit(rise) or rise.line
        own_kind = {"threads": "threads", "descriptors": "files"}[gauge]
        holders = (
            holder
            for _, holder in self._holders(rise)
            if holder.kind in (own_kind, "sessions") or _is_opaque(holder)
        )
        holder = next(holders, None)
        case = None if holder else bug_behind(self._known, f"leak: {gauge}", line.ops)
        if holder:
            who, advice = (
                f"The program holds them in `{holder.name}`.",
                _LET_GO.get(holder.kind, _DROP),
            )
        elif line.steps:
            who = "The library holds them, for what this line makes."
            advice = advice_of(case) if case else "Make it once, before the loop, or close it."
        else:
            who, advice = "The program's own code makes them here.", _LET_GO[own_kind]
        return Finding(
            kind="leak",
            file=line.file,
            line=line.line,
            evidence=f"The process's {gauge} rose from {getattr(rise.first, gauge)} to "
            f"{getattr(rise.last, gauge)} over the loop's last {rise.steps} steps, "
            f"{format_number(rise.amount / rise.steps)} a step. {who}",
            advice=advice,
            case=case.id if case else None,
        )

    def _held_by_the_program(self, rise: _Rise) -> Finding | None:
        is_large = rise.bytes >= _LEAST_BYTES
        builds = rise.last.variables > rise.first.variables or rise.last.traces > rise.first.traces
        for file, holder in self._holders(rise):
            are_many = holder.kind in ("graphs", "sessions") and holder.length >= _LEAST_GRAPHS
            is_like_it = holder.share >= 0.4 or (_is_opaque(holder) and not builds)
            if are_many or (is_large and is_like_it):
                keeper = _line_that_fills(holder.name, self._source_of(file))
                line = self._culprit(rise) or rise.line
                return Finding(
                    kind="leak",
                    file=file if keeper else line.file,
                    line=keeper or line.line,
                    evidence=f"{_growth_of(rise)} The program holds it: {_contents_of(holder)}.",
                    advice=_LET_GO.get(holder.kind, _DROP if _is_opaque(holder) else _KEEP_LESS),
                    bytes=rise.bytes,
                )
        return None

    def _native(self, rise: _Rise) -> Finding | None:
        """Report memory that no variable of the program's holds.

        Memory that goes with new graphs is theirs, and a finding of another kind if any.
        """
        # A rise that began late may not have been followed, but a known leak names its own line.
        in_the_loop = (other.line for other in self._rises(rise.gauge) if other.overlaps(rise))
        suspects = (
            line for line in in_the_loop if bug_behind(self._known, "leak: memory", line.ops, line)
        )
        line = self._culprit(rise) or next(suspects, None)
        if line is None:
            return None
        ops = line.ops or (self._record.ops if line.first else set())
        case = bug_behind(self._known, "leak: memory", ops, line)
        is_large = rise.bytes >= _LEAST_BYTES and rise.last.graph_ops == rise.first.graph_ops
        least, least_a_step = _LEAST_KNOWN_BLOCKS if rise.gauge == "blocks" else _LEAST_KNOWN_BYTES
        is_known = case and rise.amount >= max(least, least_a_step * rise.steps)
        is_large = is_large and not self._gathers_results(line)
        is_the_program_s = any(holder.share >= 0.4 for _, holder in self._holders(rise))
        if is_the_program_s or not (is_large or is_known):
            return None
        who = "The library holds it" if line.steps else "This line makes it"
        return Finding(
            kind="leak",
            file=line.file,
            line=line.line,
            evidence=f"{_growth_of(rise)} {who}: no variable of the program's grew by as much.",
            advice=advice_of(case)
            if case
            else "Take what this line makes out of the loop. If it is TensorFlow's doing, "
            "`tfrepro bisect --on memory` finds a release without it.",
            case=case.id if case else None,
            bytes=rise.bytes,
        )

    def _gathers_results(self, line: LineRecord) -> bool:
        """Say whether something without a name fills as it should: a comprehension, or a cache."""
        reads_input = line.reads or any(run.reads_input for run in line.first)
        if reads_input and any(op.startswith("CacheDataset") for op in self._record.ops):
            return True
        if any(count.calls < _LEAST_PREDICTIONS for count in line.predicts):
            return True
        places = (place for blame in line.blamed for place in blame.stack)
        sources = ((self._source_of(file), number) for file, number in places)
        code = (source.frame_at(number).text for source, number in sources if source)
        return any(re.search(_GATHERS, text) for text in code)


def _is_opaque(holder: Holder) -> bool:
    """Say whether it holds the library's own objects, such as iterators, whose size is unknown."""
    return holder.kind in ("objects", "tape") and not holder.size


def _contents_of(holder: Holder) -> str:
    if holder.kind == "tape":
        return f"`{holder.name}` goes on recording"
    amounts = []
    if holder.length > 1:
        amounts.append(f"{holder.length} {holder.kind}")
    if holder.size > 10**5:
        amounts.append(f"about {format_size(holder.size)}")
    return f"`{holder.name}` had grown to {', '.join(amounts)} when it was last counted"


def _growth_of(rise: _Rise) -> str:
    if rise.gauge == "blocks":
        return (
            f"Python's allocations rose steadily by {rise.amount} over the loop's last "
            f"{rise.steps} steps, and resident memory by {format_size(rise.bytes)}."
        )
    return (
        f"Memory rose steadily by {format_size(rise.amount)} over the loop's last {rise.steps} "
        f"steps, {format_size(rise.amount / rise.steps)} a step."
    )


def _one_for_each_loop(rises: Iterable[_Rise]) -> list[_Rise]:
    """Keep one rise for each loop.

    Every line of a loop sees its growth. The one with the fewest steps is in no inner loop.
    """
    found: list[_Rise] = []
    ordered = sorted(rises, key=lambda rise: -rise.amount)
    for rise in ordered:
        if not any(map(rise.overlaps, found)):
            alike = (o for o in ordered if o.overlaps(rise) and o.amount >= 0.7 * rise.amount)
            found.append(min(alike, key=lambda rise: rise.line.steps))
    return found


def _line_that_fills(holder: str, source: Source | None) -> int | None:
    """Find the last statement that adds to a variable of this name."""
    name = re.findall(r"\w+", holder.partition("[")[0])[-1]

    def is_it(node: ast.AST) -> bool:
        while isinstance(node, ast.Subscript):
            node = node.value
        return name in (getattr(node, "attr", None), getattr(node, "id", None))

    def fills(node: ast.AST) -> bool:
        match node:
            case ast.Call(func=ast.Attribute(value=owner, attr=method)):
                return method in _KEEPS and is_it(owner)
            case ast.AugAssign(target=target) | ast.Assign(targets=[ast.Subscript() as target]):
                return is_it(target)
            case ast.Assign(targets=[target], value=value):
                return is_it(target) and any(map(is_it, ast.walk(value)))
        return False

    lines = [getattr(node, "lineno", 0) for node in (source.nodes if source else ()) if fills(node)]
    return max(lines, default=None)
