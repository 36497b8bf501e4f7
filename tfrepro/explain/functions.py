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
from tfrepro.bugs import Status
from tfrepro.explain.experiment import Experiment, has_keras_3, versions_in
from tfrepro.explain.grafts import Graft, LibraryDifferences
from tfrepro.explain.patch import patch_of
from tfrepro.trials.trial import Prelude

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
    """The grafts that flip the bug, and the patch that applies them."""

    grafts: list[Graft]
    patch: str  # empty if the grafts only work the other way, and bring the bug back
    is_smallest: bool


class FunctionSearch:
    """Finds the fewest changed functions whose other version flips the bug."""

    def __init__(
        self, experiment: Experiment, likeliest: Collection[str] = (), *, backwards: bool = False
    ) -> None:
        """`likeliest` names the functions to try first.

        `backwards`, it grafts the bad release's into the good one until the bug comes back.
        """
        self._experiment, self._likeliest, self._backwards = experiment, likeliest, backwards
        good, bad = experiment.libraries
        if backwards:
            self._host, donor = experiment.good, experiment.bad
            self._differences = LibraryDifferences(bad, good)
        else:
            self._host, donor = experiment.bad, experiment.good
            self._differences = LibraryDifferences(good, bad)
        self._versions = versions_in(self._host), versions_in(donor)
        grafts = self._differences.grafts
        if has_keras_3(self._host) != has_keras_3(
            donor
        ):  # Keras 3 is another library under the same names
            grafts = [graft for graft in grafts if not graft.home.name.startswith("keras")]
        self.grafts = sorted(grafts, key=self._unlikeliness)
        self.is_finished = True
        self.last_break = ""  # how the latest graft that could not be judged made the run fail
        self._search = CureSearch(self._attempt)

    @property
    def untried(self) -> list[Graft]:
        """The grafts that broke every run that they were in, and so are not ruled out."""
        return [graft for graft in self.grafts if graft not in self._search.cleared]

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
            is_confirmed = self._experiment.brings_it_back(
                self._host.beginning_with(Prelude(patch))
            )
            grafts, patch = [graft.reversed() for graft in grafts], ""
        return Cure(grafts, patch, self.is_finished) if is_confirmed else None

    def _groups(self) -> Iterator[Sequence[Graft]]:
        by_file = defaultdict(list)
        for graft in self.grafts:
            by_file[graft.home.file].append(graft)
        likeliest = [graft for graft in self.grafts if graft.name in self._likeliest]
        yield likeliest
        if self._backwards:  # the others were cleared on the way there
            files = dict.fromkeys(graft.home.file for graft in likeliest)
            yield from (by_file[file] for file in files)
            yield [graft for file in files for graft in by_file[file]]
            return
        yield from itertools.islice(by_file.values(), _FILES_TRIED_FIRST)
        ordinary = [graft for graft in self.grafts if not _MACHINERY.search(graft.home.file)]
        everything = [ordinary, self.grafts]
        yield from (group for group in everything if len(group) <= _MOST_TAKEN_APART)
        yield from by_file.values()
        yield from ([graft] for graft in self.grafts)
        yield from everything

    def _attempt(self, grafts: Sequence[Graft]) -> bool | Broke:
        if time.monotonic() > self._deadline:
            raise _OutOfTime
        sighting = self._experiment.after(self._patch(grafts), self._host)
        if sighting.status in (Status.SHOWS, Status.ABSENT):
            return bool(sighting.shows) if self._backwards else sighting.is_absent
        failure = sighting.outcome.symptom if sighting.outcome else None
        if failure is None:
            return Broke()
        self.last_break = str(failure)
        # The patch compiles each piece under a name that says what it is.
        pieces = [re.fullmatch(r"<patch (\S+) (\S*)>", call.file) for call in failure.calls]
        place = next((piece.groups() for piece in reversed(pieces) if piece), None)
        suspects = frozenset(
            graft
            for graft in grafts
            if any(
                (piece.module, piece.name) == place for piece in self._differences.pieces_of(graft)
            )
        )
        return Broke(suspects, self._concerned_by(f"{failure.traceback}\n{failure.message}"))

    def _concerned_by(self, log: str) -> tuple[Graft, ...]:
        """Pick the grafts that add or drop a name which the error has, or call one it names."""
        end = log.strip()[-600:]
        names = set(re.findall(r"(?:attribute|argument:?|name) '(\w+)'", end)[-1:])
        names.update(re.findall(r"\.(\w+) = .*\n.*can't set attribute", end))
        called = set(re.findall(r"\b(?!__)(\w+)\(\) (?:takes|missing|got)", end))
        found = tuple(
            graft
            for graft in self.grafts
            if names & (graft.words[0] ^ graft.words[1])
            or called & (graft.words[0] | graft.words[1])
        )
        if len(found) <= _MOST_ADDED:
            return found
        return tuple(graft for graft in found if graft.definition.attribute in names)[:_MOST_ADDED]

    def _patch(self, grafts: Sequence[Graft]) -> str:
        return patch_of(self._differences.pieces(grafts), *self._versions)

    def _unlikeliness(self, graft: Graft) -> tuple[float, str]:
        """Rank a graft. Only the order of the experiments depends on this."""
        target, symptom = self._experiment.target, self._experiment.symptom
        said = target.source.text if target.script else ""
        failure = symptom.traceback + symptom.message if symptom else ""
        words = _words(graft.definition.attribute)
        score = 2 * len(words & _words(said + failure)) / max(1, len(words))
        calls = (*symptom.calls, *symptom.other_calls) if symptom else ()
        function, file = graft.definition.attribute, graft.home.file
        if any(call.function == function and call.file.endswith(file) for call in calls):
            score += 1
        score += 2 * (not _MACHINERY.search(graft.home.file)) + bool(graft.good and graft.bad)
        return -score, graft.home.file


@functools.lru_cache(maxsize=8)
def _words(text: str) -> set[str]:
    return {word.lower()[:4] for word in re.findall(r"[A-Z]?[a-z]{3,}", text)}
