"""Shares the ops among processes, each with its own lab.

Threads would not do: the reference takes as long as TensorFlow, and holds Python's lock. Nor would
`multiprocessing`, whose children run the caller's script again.
"""

import contextlib
import os
import sys
import time
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from multiprocessing.connection import Connection, Pipe, wait
from pathlib import Path

from tfrepro.corpus.lookup import Entry
from tfrepro.errors import TfreproError, ToolError, describe_os_error
from tfrepro.fuzz.bench import Bench, FuzzedRelease
from tfrepro.fuzz.op_grid.evidence import CellConfirmer
from tfrepro.fuzz.op_grid.judge import Judge, Row
from tfrepro.fuzz.ops import OPS
from tfrepro.model import Options
from tfrepro.processes import supervised
from tfrepro.trials.lab import Subject
from tfrepro.trials.pool import Labs

_GRACE = 5.0  # seconds to close a lab
_LONGEST_WAIT = 3600.0
_START = f"import sys; from {__name__} import serve; serve(int(sys.argv[1]))"

Task = tuple[str, Sequence[str]]  # an op, and the modes in which it is due


@dataclass(frozen=True)
class JobSettings:
    """What a job's process needs to open its lab and judge ops."""

    subject: Subject
    options: Options
    folder: Path  # for scripts
    cases: Sequence[Entry]


def rows_of(
    tasks: Sequence[Task], settings: JobSettings, jobs: int, deadline: float
) -> Generator[Row, None, None]:
    """Give each row as it is finished, until `time.monotonic` reaches the deadline."""
    waiting = list(reversed(tasks))
    with contextlib.ExitStack() as stack:
        busy = [_start(stack) for _ in range(min(jobs, len(tasks)))]
        try:
            for line in busy:
                line.send(settings)
                line.send(waiting.pop())
            while busy and (left := deadline - time.monotonic()) > 0:
                ready = wait(busy, min(left, _LONGEST_WAIT))
                for line in [line for line in busy if line in ready]:
                    answer = line.recv()
                    if isinstance(answer, TfreproError):
                        raise answer
                    if waiting:
                        line.send(waiting.pop())
                    else:
                        busy.remove(line)
                    yield answer
        except (EOFError, ConnectionError):
            raise ToolError("A job of the grid was lost: run again, to carry on.") from None


def _start(stack: contextlib.ExitStack) -> Connection:
    ours, theirs = Pipe()
    stack.enter_context(ours)
    with theirs:
        command = [sys.executable, "-P", "-c", _START, str(theirs.fileno())]
        variables = os.environ | {"OPENBLAS_NUM_THREADS": "1"}  # the jobs fill the cores already
        process = supervised(command, grace=_GRACE, pass_fds=[theirs.fileno()], env=variables)
        stack.enter_context(process)
    return ours


def serve(descriptor: int) -> None:
    """Answer tasks until interrupted. This runs in a job's process."""
    with contextlib.suppress(KeyboardInterrupt, EOFError), Connection(descriptor) as line:
        settings: JobSettings = line.recv()
        try:
            with Labs(settings.options) as labs:
                lab = labs.of(settings.subject)
                subject = FuzzedRelease.survey(lab, list(OPS.values()), checks_parts=True)
                with Bench(subject) as bench:
                    judge = Judge(bench, CellConfirmer(bench, settings.folder, settings.cases))
                    while True:
                        name, modes = line.recv()
                        line.send(judge.row(OPS[name], modes))
        except TfreproError as error:
            line.send(error)
        except OSError as error:
            line.send(ToolError(describe_os_error(error)))
