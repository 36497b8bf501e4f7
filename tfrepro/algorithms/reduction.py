"""Applies passes until none helps. It knows nothing of processes."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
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
        candidates = self._candidates(edits_of, 0)
        while batch := list(itertools.islice(candidates, self._jobs)):
            self.tries += len(batch)
            programs = [program for _, program in batch]
            # Alone, a try stays in this thread, where Ctrl-C can reach it.
            if len(programs) == 1:
                answers = [self._holds(programs[0])]
            else:
                answers = list(pool.map(self._holds, programs))
            outcomes = list(zip(batch, answers, strict=True))
            self._refused.update(program.content for (_, program), held in outcomes if not held)
            if found := next((tried for tried, held in outcomes if held), None):
                position, program = found
                self.steps.append(program)
                self._on_step(program)
                candidates = self._candidates(edits_of, position)

    def _candidates(self, edits_of: Pass[Program], start: int) -> Iterator[tuple[int, Program]]:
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
