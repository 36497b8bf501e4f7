"""What the watcher reports of one process. Times are seconds since TensorFlow was imported."""

import os
from typing import Literal

from msgspec import Struct


class Point(Struct):
    """The gauges and the totals at one moment."""

    steps: int
    time: float
    allocated: int
    blocks: int
    resident: int
    threads: int
    descriptors: int
    graph_ops: int = 0
    traces: int = 0
    variables: int = 0
    runs: int = 0  # of a Session or a function


class Count(Struct):
    """Calls of one costly kind."""

    count: int = 0
    seconds: float = 0
    largest: int = 0  # input
    working: float = 0  # the part of `seconds` in which a graph ran
    waits: int = 0
    calls: int = 0  # of any size


class Growth(Struct):
    """The ops that a line adds to a graph, round after round."""

    rounds: int = 0
    ops: int = 0
    seconds: float = 0
    size: int = 0  # of the graph
    early: list[float] = []  # the first runs that followed, and the last
    late: list[float] = []
    maker: tuple[str, int] | None = None  # the one line that made all the ops


class ArgumentChange(Struct):
    """How one argument differed between the calls that traced or compiled a function."""

    argument: str
    what: str
    count: int
    example: tuple[str, str]


class Calls(Struct):
    """A line's calls of one tf.function."""

    name: str
    calls: int = 0
    traces: int = 0
    compilations: int = 0  # without a trace
    seconds: float = 0  # of the calls that did either
    last: int = 0  # of those
    changes: list[ArgumentChange] = []


class FirstRun(Struct):
    """The slowest of a line's first runs of a graph."""

    seconds: float = 0
    at: float = 0
    tracing: float = 0
    warm: float | None = None
    compiles: bool = False
    reads_input: bool = False
    is_plain: bool = False  # a function of the user's that builds no model, and imports little
    driver: int = 0  # bytes that CUDA's compute cache gained


class Waits(Struct):
    """How long a line's runs waited for their input."""

    runs: int = 0
    seconds: float = 0
    samples: list[tuple[float, float]] = []  # each a wait, and its run's time


class Kept(Struct):
    """Things of one kind that a line made, and how many of them are still alive."""

    name: str
    made: int = 0
    models: int = 0  # how many came with new variables
    alive: int = 0
    among: int = 0


class BlamedGauge(Struct):
    """A line on which a gauge rose, while its steps were followed."""

    name: str  # of the gauge
    at: float
    times: int
    stack: list[tuple[str, int]]  # the user's lines, as it was looked at


class Holder(Struct):
    """A variable of the program's that grew."""

    name: str
    kind: str
    length: int
    size: float
    share: float  # of the memory that was gained while it was looked at
    at: float


class Hit(Struct):
    """A known bug's trigger that a line came upon."""

    name: str  # of the case
    met: bool = False  # otherwise its condition could not be seen


class LineRecord(Struct):
    """All that was counted and timed on one of the user's lines."""

    file: str
    line: int
    steps: int
    ops: set[str]
    points: list[Point]
    growth: list[Growth] = []
    unrolled: list[Growth] = []
    calls_of: list[Calls] = []
    first: list[FirstRun] = []
    waits: list[Waits] = []
    reads: list[Count] = []
    elements: list[Count] = []
    scalars: list[Count] = []
    arrays: list[Count] = []
    predicts: list[Count] = []
    kept: list[Kept] = []
    blamed: list[BlamedGauge] = []
    holders: list[Holder] = []
    triggers: list[Hit] = []

    @property
    def loop_seconds(self) -> float:
        """Estimate how long the loop around this line ran, from the steps that were timed."""
        if not self.points:
            return 0
        first, last = self.points[0], self.points[-1]
        return (last.time - first.time) * self.steps / max(1, last.steps - first.steps)


class ProcessRecord(Struct):
    """The watcher's report on one process."""

    pid: int
    folder: str
    end: Literal["ended", "stopped"] | None
    imported_after: float
    seconds: float
    lines: list[LineRecord]
    timeline: list[Point]
    faults: list[str]  # of the watcher itself

    @property
    def ops(self) -> set[str]:
        return {op for line in self.lines for op in line.ops}

    def name_of(self, file: str) -> str:
        """Name a file in or beside the trial's folder as the user knows it."""
        is_near = file.startswith(os.path.dirname(self.folder) + os.sep)
        return os.path.relpath(file, self.folder) if is_near else file
