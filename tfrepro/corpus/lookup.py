"""An entry for each case, with all that it is looked up by. It is cached until that changes."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import msgspec
from packaging.version import Version

from tfrepro.corpus.caching import CaseCache
from tfrepro.corpus.cases import Case
from tfrepro.corpus.causes import causes_of
from tfrepro.corpus.concerns import Concerns, concerns_of, observed_in, workaround_of
from tfrepro.corpus.gpu_status import GpuStatus, gpu_status_of
from tfrepro.corpus.marks import in_ranges
from tfrepro.corpus.measured import measured_results, telling_cells
from tfrepro.model import Result, Verdict
from tfrepro.results.grid import build_grid, fold
from tfrepro.source.script import Source

COSTS = ("TooSlow", "SlowStart", "Growth")


class KnownFailure(msgspec.Struct, frozen=True, array_like=True):
    """One way in which a case was seen to fail."""

    name: str
    message: str

    def __str__(self) -> str:
        return f"{self.name}: {self.message}" if self.message else self.name


class CaseMatch(msgspec.Struct, frozen=True):
    """What a search says of a case."""

    id: str
    title: str
    affects: list[str]  # the measured releases that show it, such as 2.5.0..2.21.0
    workaround: str
    gpu_status: GpuStatus | None  # if its bug needs a GPU
    apis: Sequence[str]
    trigger: str
    ops: list[str]  # that its script was seen to use


class Entry(msgspec.Struct, frozen=True, kw_only=True):
    """All that a case is looked up by."""

    id: str
    folder: str
    title: str
    description: str
    url: str | None
    area: str
    pitfall: bool
    workaround: str
    concerns: Concerns
    affects: list[str]  # the measured releases that show it, such as 2.5.0..2.21.0
    ranges: dict[str, list[str]]  # by device, what its marks say
    symptoms: list[tuple[str, list[str]]]  # the pattern and the ranges of each mark for a CPU
    gpu_symptoms: list[tuple[str, list[str]]]  # and for a GPU, where no range may be known
    failures: list[KnownFailure]  # one of each wording
    calls: list[str]  # the attributes that its script names
    ops: list[str]  # that its script was seen to use
    causes: list[str]
    gpu_status: GpuStatus | None = None  # if its bug needs a GPU

    def is_in(self, version: Version, device: str = "cpu") -> bool:
        """Say whether its marks claim the bug for this version."""
        return in_ranges(version, self.ranges.get(device, ()))

    def can_show_on(self, device: str) -> bool:
        return device == "gpu" or self.gpu_status is None

    @property
    def case(self) -> Case:
        return Case(Path(self.folder))

    @property
    def messages(self) -> list[str]:
        """Each of its failures, in a line."""
        return list(map(str, self.failures))

    @property
    def kinds(self) -> set[str]:
        return {kind_of(failure.name) for failure in self.failures}

    @property
    def is_of_cost(self) -> bool:
        return bool(self.concerns.finding) or not self.kinds.isdisjoint(COSTS)

    def as_match(self) -> CaseMatch:
        return CaseMatch(
            id=self.id,
            title=self.title,
            affects=self.affects,
            workaround=self.workaround,
            gpu_status=self.gpu_status,
            apis=self.concerns.apis,
            trigger=self.concerns.trigger,
            ops=self.ops,
        )


def kind_of(name: str) -> str:
    """Give a symptom's name, or one word for all signals: a crash may end in any of them."""
    return "signal" if name.startswith("SIG") else name


def code_of(script: str) -> str:
    """Leave out the docstring, which may name what the code does not use."""
    return script.split('"""', 2)[-1] if script.startswith('"""') else script


def calls_in(script: str) -> set[str]:
    """Find the attributes that a script names."""
    return set(re.findall(r"\.([A-Za-z_]\w*)", code_of(script)))


def entry_of(case: Case) -> Entry:
    """Read a case's files and results."""
    results, observed = measured_results(case), observed_in(case)
    cells = telling_cells(case, build_grid(results).get(case.id, []))
    on_a_cpu = [] if case.needs_a_gpu else _symptoms(case, "cpu")
    on_a_gpu = _symptoms(case, "gpu")
    return Entry(
        id=case.id,
        folder=str(case.folder),
        title=case.title,
        description=case.description,
        url=case.url,
        area=case.area or "",
        pitfall=case.pitfall,
        workaround=workaround_of(case),
        concerns=concerns_of(case),
        affects=fold(cells).get(Verdict.REPRODUCED, []),
        ranges={"cpu": _all_ranges(on_a_cpu), "gpu": _all_ranges(on_a_gpu)},
        symptoms=on_a_cpu,
        gpu_symptoms=on_a_gpu,
        failures=_distinct_failures(results),
        calls=sorted(calls_in(Source(case.repro).text)),
        ops=observed.ops if observed else [],
        causes=list(map(str, causes_of(case))),
        gpu_status=gpu_status_of(case),
    )


def _symptoms(case: Case, device: str) -> list[tuple[str, list[str]]]:
    return [(mark.symptom or "", list(mark.ranges)) for mark in case.marks.on(device)]


def _all_ranges(symptoms: Iterable[tuple[str, list[str]]]) -> list[str]:
    all_ranges: list[str] = []
    for _, ranges in symptoms:
        all_ranges += filter(None, ranges)
    return all_ranges


def _distinct_failures(results: Iterable[Result]) -> list[KnownFailure]:
    """Keep one failure of each wording. Numbers and addresses do not make a new one."""
    by_wording = {}
    for result in results:
        if result.failure and result.verdict == Verdict.REPRODUCED:
            failure = KnownFailure(result.failure.name, result.failure.message)
            wording = re.sub(r"0x\w+|[^A-Za-z]+", " ", str(failure))[:150]
            by_wording[wording] = failure
    return list(by_wording.values())


def entries_of(corpus: Path | None = None) -> list[Entry]:
    """Give an entry for each case of the corpus."""
    return CaseCache(corpus).read(Entry, entry_of)
