"""Which part of a run is this process's to do: its shard, less what is finished."""

import re
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from tfrepro.errors import UsageError
from tfrepro.model import Result, RunSpec, Verdict
from tfrepro.model.secret_forms import HIDDEN
from tfrepro.output.scrubbing import Scrub
from tfrepro.results.store import read_results
from tfrepro.storage import digest, state_of
from tfrepro.trials.lab import Lab


@dataclass(frozen=True)
class Shard:
    """One of `count` shares of a run, numbered from 1."""

    number: int
    count: int

    @classmethod
    def parse(cls, text: str) -> Self:
        match = re.fullmatch(r"(\d+)/(\d+)", text.strip())
        if not match or not 1 <= int(match[1]) <= int(match[2]):
            raise UsageError(f"--shard {text!r} is no shard: write K/N, with K from 1 to N.")
        return cls(int(match[1]), int(match[2]))

    def __str__(self) -> str:
        return f"{self.number}/{self.count}"

    def takes(self, target: str) -> bool:
        """Say whether a target of unknown cost is this shard's, by a hash of its name."""
        return zlib.crc32(target.encode()) % self.count == self.number - 1

    def share_of(self, costs: Mapping[str, float]) -> set[str]:
        """Deal the costliest first, each to the part that has least so far.

        Every shard deals alike, so they agree without talking to each other.
        """
        loads, own = [0.0] * self.count, set()
        for name in sorted(costs, key=lambda name: (-costs[name], name)):
            lightest = loads.index(min(loads))
            loads[lightest] += costs[name]
            if lightest == self.number - 1:
                own.add(name)
        return own


def resume_key(lab: Lab, spec: RunSpec, contents: object, inputs: Iterable[Path] = ()) -> str:
    """Hash all that a verdict depends on: how it ran, the target's `contents`, and its data."""
    files = [*spec.options.data, *spec.options.requirements, *inputs]
    return digest(spec.flags, lab.build, contents, state_of(files))


def case_key(lab: Lab, contents: str, *, thorough: bool) -> str:
    """Give the resume key that all tests of a case share."""
    return resume_key(lab, lab.spec(thorough=thorough), contents)


def finished_in(path: Path | None, targets: Iterable[str] = ()) -> dict[str, list[Result]]:
    """Give, by name, the results that a resumed run may reuse if their key still holds.

    A file has the names of `targets` in scrubbed form, so they are given back their own.
    """
    found: dict[str, list[Result]] = {}
    if not (path and path.is_file()):
        return found
    results, scrub = read_results(path), Scrub(for_a_file=True)
    own_names = {scrub.text(name): name for name in targets}
    for result in results:
        # By now a busy card may be free, or a part of its stack mended.
        may_pass = result.setup.device == "gpu" and result.verdict == Verdict.UNTESTABLE
        is_nameless = HIDDEN in (result.test or "")  # no test of the run could be told to be it
        if result.key and result.verdict != Verdict.ERROR and not (may_pass or is_nameless):
            named = replace(result, target=own_names.get(scrub.text(result.target), result.target))
            found.setdefault(named.name, []).insert(0, named)
    return found
