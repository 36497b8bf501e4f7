"""Finds where a sequence of versions changes state. It knows nothing of processes.

`ask(version)` gives any value to compare, or None if the version cannot tell. All that is known is
in `seen`. A *gap* is a pair of neighbours there that differ, and every step narrows one.
"""

import itertools
from collections import deque
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass

from packaging.version import Version

State = Hashable | None

_MOST_GUESSES = 7  # three steps ahead

# 1.15 was branched off after 2.0, so it may have changes that 2.0 lacks.
_LATE_LINE, _EARLY_LINE, _NEXT_LINE = (1, 15), (2, 0), (2, 1)


def line_of(version: Version) -> tuple[int, int]:
    return version.major, version.minor


def first_of_each_line(versions: Iterable[Version]) -> list[Version]:
    return [next(line) for _, line in itertools.groupby(sorted(versions), line_of)]


@dataclass(frozen=True)
class Gap:
    """Two versions, and all that lies between them."""

    before: Version
    after: Version

    def within(self, versions: Iterable[Version]) -> list[Version]:
        return sorted(version for version in versions if self.before < version < self.after)


class Search:
    """The versions that were asked, and the steps that choose the next."""

    def __init__(
        self,
        finals: Sequence[Version],
        ask: Callable[[Version], State],
        *,
        is_built: Callable[[Version], bool] = lambda version: False,
        on_step: Callable[[Gap, int], None] = lambda gap, steps: None,
        look_ahead: Callable[[list[Version], list[Version]], None] = lambda due, guesses: None,
        has_late_line: bool = True,
    ) -> None:
        """`look_ahead` hears which versions will be asked next, and which may be.

        What it does with that never changes the order of the questions, or the answer.
        """
        self._look_ahead = look_ahead
        self._has_late_line = has_late_line  # only TensorFlow has
        self.seen: dict[Version, State] = {}
        self.finals = sorted(finals)
        self.mainline = first_of_each_line(finals)
        self._ask, self._is_built, self._on_step = ask, is_built, on_step

    def probe(self, version: Version) -> State:
        if version not in self.seen:
            self.seen[version] = self._ask(version)
        return self.seen[version]

    def probe_all(self, versions: Sequence[Version], then: Gap | None = None) -> None:
        """Ask each version in turn. `then` is the gap that is likely to be narrowed afterwards."""
        due = [version for version in dict.fromkeys(versions) if version not in self.seen]
        guesses = self._next_splits(then, then.within(self.mainline)) if then else []
        for position, version in enumerate(due):
            self._look_ahead(due[position:], guesses)
            self.probe(version)

    @property
    def late_line_is_ahead(self) -> bool:
        """Whether 1.15 behaves like 2.1, while 2.0 behaves like 1.14 and earlier."""
        known = {version: state for version, state in self.seen.items() if state is not None}
        last = {line_of(version): known[version] for version in sorted(known)}
        earlier = [state for line, state in last.items() if line < _LATE_LINE]
        late, early, following = map(last.get, (_LATE_LINE, _EARLY_LINE, _NEXT_LINE))
        is_ahead = late == following and late != early and earlier[-1:] == [early]
        return self._has_late_line and None not in (late, early) and is_ahead

    def gaps(self) -> list[Gap]:
        aside = _LATE_LINE if self.late_line_is_ahead else None
        known = sorted(
            v for v, state in self.seen.items() if state is not None and line_of(v) != aside
        )
        return [Gap(a, b) for a, b in itertools.pairwise(known) if self.seen[a] != self.seen[b]]

    def search_outward(self, start: Version, direction: int) -> Version | None:
        """Find a release that differs from `start`, in strides that double."""
        state, ahead = self.seen[start], self._lines_beyond(start, direction)
        strides: list[int] = [2**power - 1 for power in range(len(ahead).bit_length())]
        if ahead and len(ahead) - 1 not in strides:
            strides.append(len(ahead) - 1)
        # Positions: the furthest one like `start`, and the first untestable one after it.
        same, silent = -1, None
        for step, position in enumerate(strides):
            untried = [ahead[later] for later in strides[step:] if ahead[later] not in self.seen]
            self._look_ahead([], untried)
            found = self.probe(ahead[position])
            if found is None:
                silent = position if silent is None else silent
            elif found == state:
                same, silent = position, None
            else:
                return ahead[position]
        # A stride may have jumped from the bug straight to releases that lack the API.
        while silent is not None and silent - same > 1:
            middle = (same + silent) // 2
            # Either half may be next, unless it has nothing left in it.
            halves = [(same, middle), (middle, silent)]
            guesses = [ahead[(low + high) // 2] for low, high in halves if high - low > 1]
            self._look_ahead([ahead[middle]], guesses)
            found = self.probe(ahead[middle])
            if found not in (None, state):
                return ahead[middle]
            if found is None:
                silent = middle
            else:
                same = middle
        return None

    def _lines_beyond(self, start: Version, direction: int) -> list[Version]:
        """List the lines on one side of a version, the nearest first."""
        if direction < 0:
            return [version for version in reversed(self.mainline) if version < start]
        ahead = [version for version in self.mainline if version > start]
        if self.finals[-1] > max([start, *ahead]):
            ahead.append(self.finals[-1])
        return ahead

    def search_between_kinds(self, kind_of: Callable[[Version], Hashable]) -> None:
        """Look for a good release between two that fail in different ways, and so by two bugs."""
        while not self.gaps():
            known = sorted(version for version, state in self.seen.items() if state is not None)
            unlike = [Gap(a, b) for a, b in itertools.pairwise(known) if kind_of(a) != kind_of(b)]
            untried = next(filter(None, (self._untried(gap, self.mainline) for gap in unlike)), [])
            if not untried:
                return
            self.probe(untried[len(untried) // 2])

    def narrow_by_lines(self) -> None:
        """Get from n lines to neighbours in ceil(log2 n) probes, if all are testable."""
        self.narrow(self.mainline)

    def narrow_by_patches(self) -> None:
        if self._has_late_line:
            self._look_around_the_late_line()
        while due := [version for gap in self.gaps() for version in self._patches_beside(gap)]:
            self._look_ahead(due[:1], due[1:])
            self.probe(due[0])

    def narrow(self, candidates: Sequence[Version]) -> None:
        """Halve the gaps, until no candidate within one is untried."""
        while gap := next((gap for gap in self.gaps() if self._untried(gap, candidates)), None):
            untried = self._untried(gap, candidates)
            self._on_step(gap, len(untried).bit_length())
            split, *guesses = self._next_splits(gap, untried)
            self._look_ahead([split], guesses)
            self.probe(split)

    def _untried(self, gap: Gap, candidates: Sequence[Version]) -> list[Version]:
        return [version for version in gap.within(candidates) if version not in self.seen]

    def _next_splits(self, gap: Gap, untried: list[Version]) -> list[Version]:
        """Give the version that halves the gap, then those that halve each half, newer first."""
        splits: list[Version] = []
        parts = deque([untried])
        while parts and len(splits) < _MOST_GUESSES:
            if part := parts.popleft():
                splits.append(self._split(gap, part))
                position = part.index(splits[-1])
                parts += [part[position + 1 :], part[:position]]
        return splits

    def _split(self, gap: Gap, untried: list[Version]) -> Version:
        """Choose a version near the middle, and one that is built if that costs no extra step."""
        if silent := gap.within(self.seen):
            # Untestable releases come in stretches, so close in on the edges of the stretch first.
            below = [version for version in untried if version < silent[0]]
            above = [version for version in untried if version > silent[-1]]
            untried = max(below, above, key=len) or untried
        # Any choice will do that leaves at most 2**(steps - 1) - 1 on each side.
        most = 2 ** (len(untried).bit_length() - 1) - 1
        positions = [p for p in range(len(untried)) if max(p, len(untried) - 1 - p) <= most]
        middle = (len(untried) - 1) / 2
        return untried[
            min(positions, key=lambda p: (not self._is_built(untried[p]), abs(p - middle)))
        ]

    def _patches_beside(self, gap: Gap) -> list[Version]:
        untried = self._untried(gap, self.finals)
        earlier = [version for version in untried if line_of(version) == line_of(gap.before)]
        later = [version for version in untried if line_of(version) == line_of(gap.after)]
        if earlier and earlier == later:
            return [self._split(gap, untried)]
        # A line's last patch has all its backports, so one probe settles most lines.
        return earlier[-1:] + later[:1]

    def _look_around_the_late_line(self) -> None:
        lines = ((1, 14), _LATE_LINE, _EARLY_LINE, _NEXT_LINE)
        if any(line_of(gap.before) in lines and line_of(gap.after) in lines for gap in self.gaps()):
            tried = Gap(min(self.seen), max(self.seen))
            self.probe_all([line for line in tried.within(self.mainline) if line_of(line) in lines])
            self.narrow_by_lines()
