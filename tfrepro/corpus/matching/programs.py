"""Evidence from a generated program that was shrunk, so that all that is left in it matters."""

import re
from collections.abc import Sequence, Set
from dataclasses import dataclass

from packaging.version import Version

from tfrepro.corpus.lookup import Entry
from tfrepro.corpus.marks import in_ranges
from tfrepro.corpus.matching.matcher import KnownBugs, Likeness
from tfrepro.corpus.matching.usage import Usage

# The parts of TensorFlow that a program can be handed to, by the name in their APIs.
_CARRIERS = frozenset({"Dataset", "vectorized_map", "saved_model"})
_LOUD = r"^((?!Assertion)\w+Error|SIG|Timeout)"  # a symptom that is no failed comparison


@dataclass(frozen=True, kw_only=True)
class ShrunkProgram:
    """A minimal program. It is like a case that fails in the same way, in the same ops."""

    release: Version
    usage: Usage
    labels: Sequence[str]  # of its statements
    kin: Sequence[Set[str]]  # for each statement, its op and those that share its code
    lone_apis: Set[str] | None  # if it is a single call, the APIs of all that call's kin
    carriers: Set[str]  # without which it does not fail
    needs_optimiser: bool
    symptom: str | None  # of an error, a crash or a hang; None for a failed comparison
    has_message: bool  # as an error or a crash has
    is_of_cost: bool

    def likeness(self, entry: Entry, known: KnownBugs) -> Likeness | None:
        if entry.is_of_cost != self.is_of_cost or carriers_of(entry) != self.carriers:
            return None
        stated = entry.concerns.all_names
        named = [not stated.isdisjoint(kin) for kin in self.kin]
        if not (self._has_the_ops_of(entry, named) and self._fails_as(entry, known.device)):
            return None
        exactly_named = sum(label in stated for label in self.labels)
        return exactly_named, sum(named), entry.concerns.when.order

    def _has_the_ops_of(self, entry: Entry, named: list[bool]) -> bool:
        if self.lone_apis is not None:
            # An API may serve several ops. A trigger or a message tells which one is meant.
            is_told_apart = bool(entry.concerns.when.test) or self.has_message or any(named)
            return is_told_apart and _has_every_api(self.lone_apis, entry)
        if self.needs_optimiser:  # a rewrite is known by the op that it starts from
            return named[-1]
        used = {*entry.concerns.all_names, *entry.calls}
        return any(named) and not any(map(used.isdisjoint, self.kin))

    def _fails_as(self, entry: Entry, device: str) -> bool:
        """Say whether one of the case's marks has this symptom on this release."""
        for pattern, ranges in entry.gpu_symptoms if device == "gpu" else entry.symptoms:
            if self.symptom is None:
                shows = not _is_loud(pattern, entry)
            else:
                shows = re.search(pattern, self.symptom) is not None
            # A case that no card has shown may be in any release.
            is_unmeasured = device == "gpu" and not any(ranges)
            if shows and (is_unmeasured or in_ranges(self.release, ranges)):
                return True
        return False


def carriers_of(entry: Entry) -> frozenset[str]:
    """Name the parts of TensorFlow that a program must be handed to for the case to show."""
    return _CARRIERS.intersection(re.split(r"[.|]", "|".join(entry.concerns.apis)))


def is_a_carrier(api: str) -> bool:
    """Say whether an API is one that programs are handed to, and no op of theirs."""
    return any(carrier in api for carrier in _CARRIERS)


def _has_every_api(apis: Set[str], entry: Entry) -> bool:
    called = set(map(_without_modules, apis))
    needed = [api.split("|") for api in entry.concerns.apis if not is_a_carrier(api)]
    return bool(needed) and all(called.intersection(map(_without_modules, api)) for api in needed)


def _without_modules(api: str) -> str:
    """Drop the modules under which one function has several names."""
    return re.sub(r"^tf\.(compat\.v1\.)?((math|nn|linalg)\.)?", "", api).lower()


def _is_loud(pattern: str, entry: Entry) -> bool:
    """Say whether a mark's symptom is an error or a crash, and no failed comparison."""
    seen = (message for message in entry.messages if re.search(pattern, message))
    return any(re.search(_LOUD, text) for text in (pattern, *seen))
