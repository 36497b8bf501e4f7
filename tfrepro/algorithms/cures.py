"""Finds a smallest set of changes that cures a bug, where some of them break something else."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

Change = TypeVar("Change", bound=Hashable)

_MOST_ADDITIONS = 4


@dataclass(frozen=True)
class Broke:
    """The run failed in another way. That may point at changes to drop, or at others to add."""

    suspects: frozenset[Hashable] = frozenset()
    lacking: tuple[Any, ...] = ()


class CureSearch(Generic[Change]):
    """`attempt` says whether these changes cure the bug. It may raise, to end the search."""

    def __init__(self, attempt: Callable[[Sequence[Change]], bool | Broke]) -> None:
        self.cure: list[Change] | None = None  # the smallest so far
        self.cleared: set[Change] = set()  # they ran, and the bug still showed
        self._attempt = attempt
        self._seen: dict[frozenset[Change], bool | Broke] = {}

    def run(self, groups: Iterable[Sequence[Change]]) -> list[Change] | None:
        """Try each group, unless all of it is cleared. Within one, the likeliest come first.

        Adding what a group lacks is cheap, so all get that before any is taken apart.
        """
        groups = list(groups)
        for mend in (self._try_with_what_it_lacks, self._try_what_works_of):
            for group in groups:
                if not self.cleared.issuperset(group):
                    mend(list(group))
                if self.cure is not None:
                    self._reduce()
                    return self.cure
        return None

    def _try(self, changes: Sequence[Change]) -> bool | Broke:
        if (key := frozenset(changes)) not in self._seen:
            self._seen[key] = self._attempt(changes)
        result = self._seen[key]
        if result is False:
            self.cleared |= key
        elif result is True and (self.cure is None or len(changes) < len(self.cure)):
            self.cure = list(changes)
        return result

    def _try_with_what_it_lacks(self, changes: list[Change]) -> None:
        for _ in range(1 + _MOST_ADDITIONS):
            if not isinstance(result := self._try(changes), Broke):
                return
            changes = list(dict.fromkeys([*changes, *result.lacking]))

    def _try_what_works_of(self, changes: list[Change]) -> None:
        while changes and self.cure is None and isinstance(result := self._try(changes), Broke):
            suspects = result.suspects.intersection(changes) or {self._first_to_break(changes)}
            changes = [change for change in changes if change not in suspects]

    def _first_to_break(self, changes: list[Change]) -> Change:
        """Find the first change with which the run breaks, in log2 n attempts."""
        works, breaks = 0, len(changes)
        while breaks - works > 1 and self.cure is None:
            middle = (works + breaks) // 2
            is_broken = isinstance(self._try(changes[:middle]), Broke)
            works, breaks = (works, middle) if is_broken else (middle, breaks)
        return changes[breaks - 1]

    def _reduce(self) -> None:
        """Drop ever shorter runs, from the end, until no single change can go.

        For k changes that matter, that takes about 2k log2 n attempts.
        """
        size = len(self.cure or ())
        while cure := self.cure:
            size = (min(size, len(cure)) + 1) // 2
            for end in range(len(cure), 0, -size):
                dropped = set(cure[max(0, end - size) : end])
                self._try([change for change in self.cure or () if change not in dropped])
            if size == 1 and self.cure == cure:
                return
