"""The tests that end otherwise on a card than in the stored results of a CPU."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tfrepro.corpus.measured import cases_of, measured_results
from tfrepro.model import Result, Verdict


@dataclass(frozen=True)
class Difference:
    """A test that ended otherwise on the card than on a CPU, with the same release."""

    case: str
    test: str | None
    release: str
    cpu: Verdict
    gpu: Verdict
    summary: str  # of the side on which something was seen


def compare(
    on_the_card: Sequence[Result], on_a_cpu: Sequence[Result]
) -> tuple[int, list[Difference]]:
    """Count the tests that can be compared, and list those that differ."""
    stored = {(result.name, result.release): result for result in on_a_cpu}
    compared, differences = 0, []
    for gpu in on_the_card:
        cpu = stored.get((gpu.name, gpu.release))
        # Untestable with a symptom: it ran, and failed in a way that is not its bug.
        fails_otherwise = gpu.verdict == Verdict.UNTESTABLE and gpu.symptom
        if cpu and (
            gpu.verdict == Verdict.REPRODUCED
            or (cpu.verdict.is_decided and (gpu.verdict.is_decided or fails_otherwise))
        ):
            compared += 1
            if gpu.verdict != cpu.verdict:
                seen = (cpu if gpu.verdict == Verdict.CLEAN else gpu).summary
                differences.append(
                    Difference(gpu.target, gpu.test, gpu.release, cpu.verdict, gpu.verdict, seen)
                )
    return compared, differences


def stored_beside(results: Sequence[Result], corpus: Path | None) -> list[Result]:
    """Give what the same cases carry from a CPU, for the same releases."""
    ran = {(result.target, result.release) for result in results}
    cases = cases_of(results, corpus)
    beside = []
    for name in sorted(cases.keys() & {result.target for result in results}):
        for stored in measured_results(cases[name]):
            if stored.setup.is_plain and (stored.target, stored.release) in ran:
                beside.append(stored)
    return beside
