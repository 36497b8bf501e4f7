"""Findings of time: graphs that grow, functions traced anew, costly calls and a slow start.

docs/reference/diagnose.md lists the healthy habits that the thresholds keep clear of.
"""

import statistics
from collections.abc import Callable, Iterator

from tfrepro.corpus.matching import KnownBugs
from tfrepro.diagnose.findings import Finding, Kind, percent
from tfrepro.diagnose.record import (
    ArgumentChange,
    Calls,
    Count,
    FirstRun,
    LineRecord,
    ProcessRecord,
)
from tfrepro.model.units import format_number, format_seconds, format_size

_LEAST_ROUNDS = 8
_LEAST_UNROLLED, _LEAST_UNROLLING_SECONDS = 200, 1.0
_LEAST_TRACES, _LEAST_BUCKETS = 6, 10
_LEAST_SHARE, _ALWAYS_COSTLY = 0.1, 5.0
_LEAST_ELEMENTS, _LEAST_WAITS = 200, 8
_SLOW_START, _SLOW_PLAIN_START, _SLOW_UNROLLING, _SLOW_IMPORT = 10.0, 3.0, 1.5, 30.0

_PAD = "Pad to a few fixed sizes"
_BY_CHANGE = {
    "function": (
        "Each call goes to a new tf.function, which has no traces yet.",
        "Make the tf.function once, outside the loop.",
    ),
    "shape": (
        "`{argument}` has a new shape {often}, such as {before} and then {after}.",
        f"{_PAD}, or give an input_signature with None for the axes that vary.",
    ),
    "dtype": (
        "`{argument}` has a new dtype {often}, such as {before} and then {after}.",
        "Cast it to one dtype before the call.",
    ),
    "type": (
        "`{argument}` has a new type {often}, such as {before} and then {after}.",
        "Convert it to one type before the call.",
    ),
    "length": (
        "`{argument}` is a Python collection with a new length {often}.",
        "Pass one tensor, and give an input_signature with None for its length.",
    ),
    "object": (
        "`{argument}` is a new {after} {often}.",
        "Pass the same object each time, or pass the tensors that it holds.",
    ),
    "size": (
        "`{argument}` decides a shape, and has a new value {often}.",
        "Compute on a fixed size and mask the rest, or leave this function uncompiled.",
    ),
    "value": (
        "`{argument}` is a {what} with a new value {often}, such as {before} and then {after}.",
        "Pass a tensor.",
    ),
}
_FEED_THE_PIPELINE = (
    "Give map num_parallel_calls=tf.data.AUTOTUNE, cache() what is the same in each epoch, "
    "and end the pipeline with prefetch()."
)


class Slowness:
    """The losses of time in one process's record."""

    def __init__(
        self, record: ProcessRecord, known: KnownBugs, code_at: Callable[[str, int], str]
    ) -> None:
        self._record, self._known, self._code_at = record, known, code_at

    def findings(self) -> Iterator[Finding]:
        for line in self._record.lines:
            yield from self._growth(line)
            yield from self._unrolling(line)
            for calls in line.calls_of:
                yield from self._retracing(line, calls)
            costly = [*self._predicting(line), *self._converting(line), *self._waiting(line)]
            yield from costly[:1]
            for first in line.first:
                yield from self._slow_start(line, first)

    def _finding(
        self, kind: Kind, line: LineRecord, topic: str, seconds: float, evidence: str, advice: str
    ) -> Finding:
        code = self._code_at(line.file, line.line)
        only_op = line.ops if len(line.ops) == 1 else set()
        example = self._known.example_of(f"{kind}: {topic}" if topic else kind, only_op, code)
        return Finding(
            kind=kind,
            file=line.file,
            line=line.line,
            evidence=evidence,
            advice=advice,
            case=example.id if example else None,
            seconds=round(seconds, 3),
        )

    def _cost(self, seconds: float) -> str:
        return f"{format_seconds(seconds)}, {percent(seconds, self._record.seconds)} of the run"

    def _matters(self, seconds: float, share: float = _LEAST_SHARE) -> bool:
        return seconds >= min(_ALWAYS_COSTLY, share * self._record.seconds)

    def _growth(self, line: LineRecord) -> Iterator[Finding]:
        for growth in line.growth:
            if growth.rounds < _LEAST_ROUNDS:
                continue
            early, late = statistics.median(growth.early), statistics.median(growth.late)
            ops = growth.ops / growth.rounds
            factor = f" ({format_number(late / early)}x)" if early else ""
            noun = "op" if ops == 1 else "ops"
            evidence = (
                f"It adds {format_number(ops)} {noun} a step to a graph that is "
                f"being run, for {growth.rounds} steps, and the graph now has {growth.size}. "
                f"The next run took {format_seconds(early)} at first, and "
                f"{format_seconds(late)} at the end{factor}."
            )
            advice = (
                "Build these ops once, before the loop, and feed what changes to a placeholder. "
                "Graph.finalize() then guards against a relapse."
            )
            makers = (
                other for other in self._record.lines if (other.file, other.line) == growth.maker
            )
            seconds = max(0, growth.seconds - growth.rounds * early)
            yield self._finding("graph-growth", next(makers, line), "", seconds, evidence, advice)

    def _unrolling(self, line: LineRecord) -> Iterator[Finding]:
        for growth in line.unrolled:
            whole = sum(part.seconds for other in self._record.lines for part in other.unrolled)
            if growth.rounds < _LEAST_UNROLLED or whole < _LEAST_UNROLLING_SECONDS:
                continue
            if growth.seconds < whole / 4:  # another line is more to blame
                continue
            ops = format_number(growth.ops / growth.rounds)
            evidence = (
                f"A Python loop is unrolled into one function's graph: this line adds {ops} ops "
                f"a step for {growth.rounds} steps. Tracing them took {self._cost(growth.seconds)}."
            )
            advice = "Loop over tf.range, or call the function from a loop outside it."
            yield self._finding("graph-growth", line, "", growth.seconds, evidence, advice)

    def _retracing(self, line: LineRecord, calls: Calls) -> Iterator[Finding]:
        times, change = calls.traces + calls.compilations, next(iter(calls.changes), None)
        is_of_shape = change is None or change.what in ("shape", "size", "dtype")
        least = _LEAST_BUCKETS if is_of_shape and 2 * times < calls.calls else _LEAST_TRACES
        has_settled = calls.last <= calls.calls / 2 and not self._matters(calls.seconds, 0.5)
        if times < least or has_settled:
            return
        is_xla = calls.compilations >= calls.traces
        done = "compiled by XLA" if is_xla else "traced"
        cause, advice = _cause_of(change, times, is_xla=is_xla)
        share = percent(calls.seconds, line.loop_seconds)
        evidence = (
            f"{calls.name}() was {done} {times} times in {calls.calls} calls. That took "
            f"{format_seconds(calls.seconds)}, {share} of the loop's time. "
        )
        yield self._finding("retracing", line, "", calls.seconds, evidence + cause, advice)

    def _predicting(self, line: LineRecord) -> Iterator[Finding]:
        for calls in line.predicts:
            overhead = calls.seconds - calls.working
            is_a_habit = calls.count >= 9 or (calls.count >= 3 and self._matters(overhead, 0.15))
            if is_a_habit and overhead >= 3 * calls.working and self._matters(overhead):
                rows = "one row" if calls.largest == 1 else f"at most {calls.largest} rows"
                evidence = (
                    f"predict() was called {calls.count + 1} times on {rows}. A call took "
                    f"{format_seconds(calls.seconds / calls.count)}, of which the model ran for "
                    f"{format_seconds(calls.working / calls.count)}. "
                    f"The rest came to {self._cost(overhead)}."
                )
                advice = "Stack the rows and predict once, or call predict_on_batch() or the model."
                yield self._finding("slow-call", line, "predict", overhead, evidence, advice)

    def _converting(self, line: LineRecord) -> Iterator[Finding]:
        def costly(counts: list[Count], least: int) -> list[Count]:
            return [
                count for count in counts if count.count >= least and self._matters(count.seconds)
            ]

        for slices in costly(line.elements, _LEAST_ELEMENTS):
            evidence = (
                f"A tensor is read element by element: {slices.count} slicing ops took "
                f"{self._cost(slices.seconds)}."
            )
            advice = "Call .numpy() once and use the array, or compute on the whole tensor."
            yield self._finding("slow-call", line, "elements", slices.seconds, evidence, advice)
        for scalars in costly(line.scalars, _LEAST_ELEMENTS) if not line.ops else ():
            evidence = (
                f"{scalars.count} numbers were made into tensors one at a time, which took "
                f"{self._cost(scalars.seconds)}."
            )
            advice = "Gather them in a NumPy array, and convert that once."
            yield self._finding("slow-call", line, "arrays", scalars.seconds, evidence, advice)
        for arrays in costly(line.arrays, 1):
            if arrays.largest < 10_000:
                continue
            evidence = (
                f"A list of arrays, with up to {arrays.largest} numbers, is converted element by "
                f"element. {arrays.count} such conversions took {self._cost(arrays.seconds)}."
            )
            advice = "Call np.stack() on the list first."
            yield self._finding("slow-call", line, "arrays", arrays.seconds, evidence, advice)

    def _waiting(self, line: LineRecord) -> Iterator[Finding]:
        for reads in line.reads:
            others = sum(other.steps for other in self._record.lines if other is not line)
            has_a_step = others >= reads.count / 2 or bool(line.calls_of)
            is_usual = reads.waits >= max(_LEAST_WAITS, reads.count / 4)
            # Of the loop, since what the program does before and after it says nothing of a step.
            holds_it_up = reads.seconds >= min(_ALWAYS_COSTLY, 0.4 * line.loop_seconds)
            if is_usual and has_a_step and holds_it_up and self._matters(reads.seconds):
                evidence = (
                    f"The step waited for its input pipeline in {reads.waits} of {reads.count} "
                    f"reads, for {self._cost(reads.seconds)}."
                )
                yield self._finding(
                    "slow-call", line, "input", reads.seconds, evidence, _FEED_THE_PIPELINE
                )
        for runs in line.waits:
            if len(runs.samples) < 3:
                continue
            share = statistics.median(waited / whole for waited, whole in runs.samples)
            seconds = share * runs.seconds
            if share >= 0.5 and self._matters(seconds, 0.3):
                evidence = (
                    f"The step waited for its input pipeline for {share:.0%} of its time, in "
                    f"{len(runs.samples)} profiled steps of {runs.runs}. "
                    f"That comes to about {self._cost(seconds)}."
                )
                yield self._finding(
                    "slow-call", line, "input", seconds, evidence, _FEED_THE_PIPELINE
                )

    def _slow_start(self, line: LineRecord, first: FirstRun) -> Iterator[Finding]:
        parts = _parts_of(first)
        seconds, foremost = sum(parts.values()), max(parts, key=parts.__getitem__)
        lines = self._record.lines
        unrolls = any(
            growth.rounds >= _LEAST_UNROLLED for other in lines for growth in other.unrolled
        )
        usual = _SLOW_PLAIN_START if first.is_plain or first.driver else _SLOW_START
        is_long = seconds >= (_SLOW_UNROLLING if unrolls else usual)
        if not is_long or seconds < max(10 * (first.warm or 0), min(30, self._record.seconds / 3)):
            return
        shares = (f"{name} {format_seconds(part)}" for name, part in parts.items() if part >= 0.01)
        later = f", and a later one {format_seconds(first.warm)}" if first.warm else ""
        evidence = (
            f"The first step took {format_seconds(first.seconds)}{later}: {', '.join(shares)}."
        )
        if first.driver:
            evidence += f" The driver's compute cache grew by {format_size(first.driver)}."
        advice = {
            "tracing": "Trace less: loop over tf.range, and do repeated work in one batched op.",
            "XLA": "Compile a smaller function, loop over tf.range, or drop jit_compile.",
            "driver": "Use a build with native code for this card, or keep the compute cache on "
            "and large enough (CUDA_CACHE_MAXSIZE).",
        }.get(foremost, "Make the graph smaller, and keep large constants out of it.")
        if first.reads_input and not first.driver and foremost != "tracing":
            advice += " A large shuffle buffer also fills before the first step."
        yield self._finding("slow-start", line, foremost, seconds, evidence, advice)

    def slow_import(self, file: str, line: int) -> Iterator[Finding]:
        seconds = self._record.imported_after
        if seconds >= _SLOW_IMPORT:
            yield Finding(
                kind="slow-start",
                file=file,
                line=line,
                evidence=f"It took {format_seconds(seconds)} until TensorFlow was imported.",
                advice="`python -X importtime` names the module. Keep the packages on a local "
                "disk, where Python may write their bytecode.",
                seconds=round(seconds, 3),
            )


def _cause_of(change: ArgumentChange | None, times: int, *, is_xla: bool) -> tuple[str, str]:
    if change is None:
        return (
            "No argument was seen to change.",
            "Look for a captured value or a setting that differs from call to call.",
        )
    cause, advice = _BY_CHANGE.get(change.what, _BY_CHANGE["value"])
    if is_xla and change.what == "shape":
        advice = f"{_PAD}: XLA compiles for each shape, whatever the signature."
    often = "each time" if change.count >= times - 1 else f"{change.count} times"
    before, after = (value if len(value) <= 24 else f"{value[:21]}..." for value in change.example)
    if change.what == "Python float":
        before, after = (f"{float(value):g}" for value in change.example)
    facts = {"argument": change.argument, "what": change.what, "before": before, "after": after}
    return cause.format(often=often, **facts), advice


def _parts_of(first: FirstRun) -> dict[str, float]:
    """Split up what a first run took beyond a later one. Without one, the rest may be real work."""
    rest = max(0, first.seconds - first.tracing - (first.warm or 0))
    if first.driver:
        return {"tracing": first.tracing, "driver": rest}
    name = "XLA" if first.compiles else "optimiser"
    if first.reads_input:
        name += " and input"
    return {"tracing": first.tracing, name: rest if first.warm is not None else 0}


def start_of(record: ProcessRecord) -> dict[str, float]:
    """Say where the time went before the first step of the busiest loop."""
    start = {"import": record.imported_after}
    loops = [line for line in record.lines if line.first]
    if loops:
        first = max(loops, key=lambda line: line.steps).first[0]
        start |= {"the program": first.at} | _parts_of(first)
    return {name: round(seconds, 3) for name, seconds in start.items()}
