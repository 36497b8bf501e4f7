"""Applies passes until none helps. It knows nothing of processes."""

import itertools
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any, Generic, Protocol, Self, TypeVar


class Reducible(Protocol):
    """A program that can be edited, and measured for size."""

    @property
    def content(self) -> bytes: ...

    @property
    def size(self) -> tuple[float, ...]: ...

    def edited(self, edit: Any) -> Self | None: ...


Program = TypeVar("Program", bound=Reducible)
Pass = Callable[[Program], Iterable[Any]]  # offers edits
Candidate = tuple[int, Program]  # with the position of its edit in a pass


class Reducer(Generic[Program]):
    """Keeps the first edit that holds, so the result does not depend on the number of jobs."""

    def __init__(
        self,
        start: Program,
        holds: Callable[[Program], bool],
        *,
        allows: Callable[[Program, Any], bool] = lambda program, edit: True,
        out_of_time: Callable[[], bool] = lambda: False,
        on_step: Callable[[Program], None] = lambda program: None,
        jobs: int = 1,
    ) -> None:
        self.steps = [start]  # each is smaller than the one before, and held when it was tried
        self.tries = 0
        self._holds, self._allows = holds, allows
        self._out_of_time, self._on_step, self._jobs = out_of_time, on_step, jobs
        self._refused: set[bytes] = set()

    @property
    def best(self) -> Program:
        return self.steps[-1]

    def run(self, tiers: Sequence[Sequence[Pass[Program]]]) -> bool:
        """Run each tier once all before it are stuck. Give False if time ran out first."""
        pool = ThreadPoolExecutor(self._jobs)
        try:
            tier = 0
            while tier < len(tiers) and not self._out_of_time():
                before = self.best
                for edits_of in tiers[tier]:
                    self._run_pass(edits_of, pool)
                tier = tier + 1 if self.best is before else 0
            return not self._out_of_time()
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def step_back(self, is_sound: Callable[[Program], bool]) -> None:
        """Return to the last sound step, in log2 n checks. The first is, and the last is not."""
        sound, unsound = 0, len(self.steps) - 1
        while unsound - sound > 1:
            middle = (sound + unsound) // 2
            sound, unsound = (middle, unsound) if is_sound(self.steps[middle]) else (sound, middle)
        self._refused.add(self.steps[unsound].content)
        del self.steps[sound + 1 :]

    def _run_pass(self, edits_of: Pass[Program], pool: ThreadPoolExecutor) -> None:
        """Try its edits. After a success, go on from that position, where others have moved up."""
        position = 0
        while found := self._first_that_holds(self._candidates(edits_of, position), pool):
            position, program = found
            self.steps.append(program)
            self._on_step(program)

    def _first_that_holds(
        self, candidates: Iterator[Candidate[Program]], pool: ThreadPoolExecutor
    ) -> Candidate[Program] | None:
        for (position, program), held in self._answers(candidates, pool):
            self.tries += 1
            if held:
                return position, program
            self._refused.add(program.content)
        return None

    def _answers(
        self, candidates: Iterator[Candidate[Program]], pool: ThreadPoolExecutor
    ) -> Iterator[tuple[Candidate[Program], bool]]:
        """Say of each candidate in turn whether it holds, while the next ones are being tried."""
        if self._jobs == 1:  # a try then stays in this thread, where Ctrl-C can reach it
            for position, program in candidates:
                yield (position, program), self._holds(program)
            return
        ahead: deque[tuple[Candidate[Program], Future[bool]]] = deque()
        while True:
            # Twice as many as can run, so that a slow try leaves no job idle.
            for position, program in itertools.islice(candidates, 2 * self._jobs - len(ahead)):
                ahead.append(((position, program), pool.submit(self._holds, program)))
            if not ahead:
                return
            candidate, future = ahead.popleft()
            held = future.result()
            if held:  # the later ones are edits of a program that is no longer the best
                wait([later for _, later in ahead if not later.cancel()])
            yield candidate, held

    def _candidates(self, edits_of: Pass[Program], start: int) -> Iterator[Candidate[Program]]:
        best = self.best
        offered: set[bytes] = set()
        if self._out_of_time():
            return
        for position, edit in itertools.islice(enumerate(edits_of(best)), start, None):
            if self._out_of_time():
                return
            program = best.edited(edit) if self._allows(best, edit) else None
            is_new = program and not any(program.content in s for s in (offered, self._refused))
            if program and is_new and program.size < best.size:
                offered.add(program.content)
                yield position, program
