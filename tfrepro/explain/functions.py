"""Grafts the good release's Python into the bad one, until the smallest cure is left."""

import contextlib
import functools
import itertools
import re
import time
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from tfrepro import progress
from tfrepro.algorithms.cures import Broke, CureSearch
from tfrepro.explain.experiment import Experiment, versions_in
from tfrepro.explain.grafts import Differences, Graft
from tfrepro.explain.patch import patch_of
from tfrepro.targets import Script

# Every program runs these, and they are the most entangled with native code.
_MACHINERY = re.compile(
    r"python/(framework|eager|util|client|platform|autograph|profiler|distribute|track\w+|types)/"
    r"|/core/function/|/(tree|common)/"
)
_FILES_TRIED_FIRST, _MOST_ADDED = 2, 12
_MOST_TAKEN_APART = 60  # of more grafts at once, too many break


class _OutOfTime(Exception):
    pass


@dataclass(frozen=True)
class Cure:
    grafts: list[Graft]
    patch: str  # empty if the grafts only work the other way, and bring the bug back
    is_smallest: bool


class FunctionSearch:
    def __init__(
        self, experiment: Experiment, likeliest: Collection[str] = (), *, backwards: bool = False
    ) -> None:
        """`likeliest` names the functions to try first.

        `backwards`, it grafts the bad release's into the good one until the bug comes back.
        """
        self._experiment, self._likeliest, self._backwards = experiment, likeliest, backwards
        order = -1 if backwards else 1
        self._host, donor = (experiment.bad, experiment.good)[::order]
        self._differences = Differences(*experiment.libraries[::order])
        self._versions = versions_in(self._host), versions_in(donor)
        bad, good = (each.get("keras", "2")[0] for each in self._versions)
        grafts = self._differences.grafts
        if bad != good:  # Keras 3 is another library under the same names
            grafts = [each for each in grafts if not each.home.name.startswith("keras")]
        self.grafts = sorted(grafts, key=self._unlikeliness)
        self.is_finished = True
        self._search = CureSearch(self._attempt)

    @property
    def untried(self) -> list[Graft]:
        """Those that no run got through with."""
        return [each for each in self.grafts if each not in self._search.cleared]

    def run(self, seconds: float) -> Cure | None:
        """Give a cure that was confirmed in a new process."""
        if self.grafts:
            progress.say(f"Grafting the {len(self.grafts)} changed definitions that ran")
        self._deadline, self.is_finished = time.monotonic() + seconds, False
        with contextlib.suppress(_OutOfTime):
            self._search.run(self._groups())
            self.is_finished = True
        if not (grafts := self._search.cure):
            return None
        progress.say(f"Confirming {len(grafts)} of them in a new process")
        patch = self._patch(grafts)
        if not self._backwards:
            is_confirmed = self._experiment.confirms(patch)
        else:
            is_confirmed = self._experiment.brings_it_back(patch, self._host)
            grafts, patch = [each.reversed() for each in grafts], ""
        return Cure(grafts, patch, self.is_finished) if is_confirmed else None

    def _groups(self) -> Iterator[Sequence[Graft]]:
        by_file = defaultdict(list)
        for each in self.grafts:
            by_file[each.home.file].append(each)
        yield (likeliest := [each for each in self.grafts if each.name in self._likeliest])
        if self._backwards:  # the others were cleared on the way there
            files = dict.fromkeys(each.home.file for each in likeliest)
            yield from (by_file[file] for file in files)
            yield [each for file in files for each in by_file[file]]
            return
        yield from itertools.islice(by_file.values(), _FILES_TRIED_FIRST)
        everything = [[e for e in self.grafts if not _MACHINERY.search(e.home.file)], self.grafts]
        yield from (each for each in everything if len(each) <= _MOST_TAKEN_APART)
        yield from by_file.values()
        yield from ([each] for each in self.grafts)
        yield from everything

    def _attempt(self, grafts: Sequence[Graft]) -> bool | Broke:
        if time.monotonic() > self._deadline:
            raise _OutOfTime
        side = self._experiment.side(self._patch(grafts), self._host)
        if side.is_good is not None:
            return side.is_good is not self._backwards
        frames = re.findall(r"<patch (\S+) (\S*)>", side.log)
        is_innermost_first = "most recent call first" in side.log  # as after a crash
        place = next(iter(frames[:1] if is_innermost_first else frames[-1:]), None)
        needing = (
            graft
            for graft in grafts
            if any((p.module, p.name) == place for p in self._differences.pieces_of(graft))
        )
        return Broke(frozenset(needing), self._concerned_by(side.log))

    def _concerned_by(self, log: str) -> tuple[Graft, ...]:
        """The grafts that add or drop a name which the error has, or call the function it names."""
        end = log.strip()[-600:]
        names = set(re.findall(r"(?:attribute|argument:?|name) '(\w+)'", end)[-1:])
        names.update(re.findall(r"\.(\w+) = .*\n.*can't set attribute", end))
        called = set(re.findall(r"\b(?!__)(\w+)\(\) (?:takes|missing|got)", end))
        found = tuple(
            each
            for each in self.grafts
            if names & (each.words[0] ^ each.words[1]) or called & (each.words[0] | each.words[1])
        )
        if len(found) <= _MOST_ADDED:
            return found
        return tuple(each for each in found if each.definition.attribute in names)[:_MOST_ADDED]

    def _patch(self, grafts: Sequence[Graft]) -> str:
        return patch_of(self._differences.pieces(grafts), *self._versions)

    def _unlikeliness(self, graft: Graft) -> tuple[float, str]:
        """Only the order of the experiments depends on this."""
        target, symptom = self._experiment.target, self._experiment.symptom
        said = target.source.text if isinstance(target, Script) else ""
        failure = symptom.traceback + symptom.message if symptom else ""
        words = _words(graft.definition.attribute)
        score = 2 * len(words & _words(said + failure)) / max(1, len(words))
        score += f"in {graft.definition.attribute}\n" in failure and graft.home.file in failure
        score += 2 * (not _MACHINERY.search(graft.home.file)) + bool(graft.good and graft.bad)
        return -score, graft.home.file


@functools.lru_cache(maxsize=8)
def _words(text: str) -> set[str]:
    return {word.lower()[:4] for word in re.findall(r"[A-Z]?[a-z]{3,}", text)}
