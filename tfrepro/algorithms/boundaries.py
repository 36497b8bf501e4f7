"""Finds where a sequence of versions changes state. It knows nothing of processes.

`ask(version)` gives any value to compare, or None if the version cannot tell. All that is known is
in `seen`. A *gap* is a pair of neighbours there that differ, and every step narrows one.
"""

import itertools
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass

from packaging.version import Version

State = Hashable | None

# 1.15 was branched off after 2.0, so it may have changes that 2.0 lacks.
_LATE_LINE, _EARLY_LINE, _NEXT_LINE = (1, 15), (2, 0), (2, 1)


def line_of(version: Version) -> tuple[int, int]:
    return version.major, version.minor


def first_of_each_line(versions: Iterable[Version]) -> list[Version]:
    return [next(line) for _, line in itertools.groupby(sorted(versions), line_of)]


@dataclass(frozen=True)
class Gap:
    before: Version
    after: Version

    def within(self, versions: Iterable[Version]) -> list[Version]:
        return sorted(version for version in versions if self.before < version < self.after)


class Search:
    def __init__(
        self,
        finals: Sequence[Version],
        ask: Callable[[Version], State],
        *,
        is_built: Callable[[Version], bool] = lambda version: False,
        on_step: Callable[[Gap, int], None] = lambda gap, steps: None,
        has_late_line: bool = True,
    ) -> None:
        self._has_late_line = has_late_line  # only TensorFlow has
        self.seen: dict[Version, State] = {}
        self.finals = sorted(finals)
        self.mainline = first_of_each_line(finals)
        self._ask, self._is_built, self._on_step = ask, is_built, on_step

    def probe(self, version: Version) -> State:
        if version not in self.seen:
            self.seen[version] = self._ask(version)
        return self.seen[version]

    @property
    def late_line_is_ahead(self) -> bool:
        """Whether 1.15 behaves like 2.1, while 2.0 behaves like 1.14 and earlier."""
        known = {version: state for version, state in self.seen.items() if state is not None}
        last = {line_of(version): known[version] for version in sorted(known)}
        earlier = [state for line, state in last.items() if line < _LATE_LINE]
        late, early, following = map(last.get, (_LATE_LINE, _EARLY_LINE, _NEXT_LINE))
        is_ahead = late == following != early and earlier[-1:] == [early]
        return self._has_late_line and None not in (late, early) and is_ahead

    def gaps(self) -> list[Gap]:
        aside = _LATE_LINE if self.late_line_is_ahead else None
        known = sorted(
            v for v, state in self.seen.items() if state is not None and line_of(v) != aside
        )
        return [Gap(a, b) for a, b in itertools.pairwise(known) if self.seen[a] != self.seen[b]]

    def search_outward(self, start: Version, direction: int) -> Version | None:
        """The first release found to differ from `start`, in strides that double."""
        state = self.seen[start]
        ahead = [v for v in self.mainline[::direction] if (v > start, v < start)[direction < 0]]
        if direction > 0 and self.finals[-1] > max([start, *ahead]):
            ahead.append(self.finals[-1])
        # Positions: the furthest one like `start`, and the first untestable one after it.
        same, silent = -1, None
        strides = [2**power - 1 for power in range(len(ahead).bit_length())]
        for position in dict.fromkeys([*strides, len(ahead) - 1] if ahead else []):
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
            found = self.probe(ahead[middle])
            if found not in (None, state):
                return ahead[middle]
            same, silent = (same, middle) if found is None else (middle, silent)
        return None

    def search_between_kinds(self, kind_of: Callable[[Version], Hashable]) -> None:
        """Two releases that fail in different ways may have two bugs, and a good one between."""
        while not self.gaps():
            known = sorted(version for version, state in self.seen.items() if state is not None)
            unlike = [Gap(a, b) for a, b in itertools.pairwise(known) if kind_of(a) != kind_of(b)]
            lines = ([v for v in gap.within(self.mainline) if v not in self.seen] for gap in unlike)
            if not (untried := next(filter(None, lines), None)):
                return
            self.probe(untried[len(untried) // 2])

    def narrow_by_lines(self) -> None:
        """From n lines to neighbours in ceil(log2 n) probes, if all are testable."""
        self.narrow(self.mainline)

    def narrow_by_patches(self) -> None:
        if self._has_late_line:
            self._look_around_the_late_line()
        while due := [version for gap in self.gaps() for version in self._patches_beside(gap)]:
            self.probe(due[0])

    def narrow(self, candidates: Sequence[Version]) -> None:
        while True:
            for gap in self.gaps():
                if untried := [each for each in gap.within(candidates) if each not in self.seen]:
                    self._on_step(gap, len(untried).bit_length())
                    self.probe(self._split(gap, untried))
                    break
            else:
                return

    def _split(self, gap: Gap, untried: list[Version]) -> Version:
        """Any choice that leaves at most 2**(steps - 1) - 1 on each side costs no extra step."""
        if silent := gap.within(self.seen):
            # Untestable releases come in stretches, so close in on the edges of the stretch first.
            below = [each for each in untried if each < silent[0]]
            above = [each for each in untried if each > silent[-1]]
            untried = max(below, above, key=len) or untried
        most = 2 ** (len(untried).bit_length() - 1) - 1
        positions = [p for p in range(len(untried)) if max(p, len(untried) - 1 - p) <= most]
        middle = (len(untried) - 1) / 2
        return untried[
            min(positions, key=lambda p: (not self._is_built(untried[p]), abs(p - middle)))
        ]

    def _patches_beside(self, gap: Gap) -> list[Version]:
        untried = [each for each in gap.within(self.finals) if each not in self.seen]
        earlier = [each for each in untried if line_of(each) == line_of(gap.before)]
        later = [each for each in untried if line_of(each) == line_of(gap.after)]
        if earlier and earlier == later:
            return [self._split(gap, untried)]
        # A line's last patch has all its backports, so one probe settles most lines.
        return earlier[-1:] + later[:1]

    def _look_around_the_late_line(self) -> None:
        lines = ((1, 14), _LATE_LINE, _EARLY_LINE, _NEXT_LINE)
        if any(line_of(gap.before) in lines and line_of(gap.after) in lines for gap in self.gaps()):
            for version in self.mainline:
                if line_of(version) in lines and min(self.seen) < version < max(self.seen):
                    self.probe(version)
            self.narrow_by_lines()
