"""A target that is a case of the corpus, or some of its tests."""

import functools
from collections.abc import Generator, Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from tfrepro.corpus.cases import Case
from tfrepro.corpus.gpu_status import gpu_status_of
from tfrepro.errors import Untestable, UsageError
from tfrepro.model import Options, Outcome, Result, RunSpec, Symptom, Verdict
from tfrepro.results.grid import Cell
from tfrepro.results.resume import case_key
from tfrepro.source.script import Source
from tfrepro.targets.case_runner import TestChoice, run_cases
from tfrepro.targets.script import Script
from tfrepro.targets.target import Target
from tfrepro.trials.lab import Lab


@dataclass(frozen=True)
class CaseTests(Target):
    """Tests that run on the host, and judge what a case's repro.py does in the environment."""

    case: Case = field()  # without `field`, the None of other targets would be its default
    test: str = ""
    repeats_itself = True

    @property
    def name(self) -> str:
        return self.case.id

    @property
    def fingerprint(self) -> str:
        return self.case.contents  # with its marks, which decide what counts as its bug

    @functools.cached_property
    def source(self) -> Source:  # type: ignore[override]
        return Source(self.case.repro)

    @property
    def script(self) -> Script:
        return Script(self.source)

    def require_its_device(self, options: Options | None, on: str) -> None:
        if on != "symptom" or (options and options.device == "gpu"):
            return  # output and costs can be compared anywhere
        if self.case.needs_a_gpu and not self.case.marks_above(self.test).on("cpu"):
            raise Untestable(
                f"The bug of {self.name} ({gpu_status_of(self.case)}) cannot show on a CPU, where "
                "its tests are controls: add --device gpu on a machine with a card."
            )

    def run(
        self,
        lab: Lab,
        *,
        expect: str | None = None,
        fresh: bool = False,
        timeout: float | None = None,
        whole_output: bool = False,
    ) -> Outcome:
        """Run the tests in a new process. They bring their own symptoms and time limits."""
        results = self.results(lab, TestChoice())
        cell = Cell(results[0].setup, results)
        whole = _outcome_of(replace(cell.telling, verdict=cell.verdict))
        tests = {result.test or "": _outcome_of(result) for result in results}
        return replace(whole, tests=tests)

    def results(self, lab: Lab, choice: TestChoice) -> list[Result]:
        """Run the tests, and give the result of each. Raises `UsageError` if there is none."""
        if results := list(run_cases([(self.case, self.test)], lab, choice)):
            return results
        raise no_such_test(self)

    def places_of(self, symptom: Symptom) -> set[Hashable]:
        """Give one place for all failures: the marks have said already that they are its bug."""
        return {self.name}

    def files_to_post(self, outcome: Outcome) -> list[Path]:
        return self.script.files_to_post(outcome)

    def spec_in(self, lab: Lab, expect: str | None, choice: TestChoice) -> RunSpec:
        return lab.spec(thorough=choice.thorough)

    def key(self, lab: Lab, spec: RunSpec, inputs: Iterable[str] = ()) -> str:
        return case_key(lab, self.fingerprint, thorough=spec.thorough)

    def result(self, lab: Lab, outcome: Outcome, flags: list[str], **fields: Any) -> Result:
        fields |= {"test": self.test or None, "location": self.case.location}
        return lab.result(outcome, flags, target=self.name, **fields)

    def can_reuse(self, test: str) -> bool:
        return self.test in ("", test, test.partition("[")[0])

    @classmethod
    def results_of(
        cls,
        targets: Sequence[Self],
        lab: Lab,
        expect: str | None,
        choice: TestChoice,
        done: Sequence[Result],
    ) -> Generator[Result, None, None]:
        """Run all the cases under one pytest, which itself skips what is done or not its share."""
        return run_cases([(target.case, target.test) for target in targets], lab, choice)


def no_such_test(target: Target) -> UsageError:
    """Make the error for a test that a case lacks."""
    return UsageError(f"{target.name} has no test {target.test!r}: `tfrepro show` lists them.")


def _outcome_of(result: Result) -> Outcome:
    if result.verdict == Verdict.REPRODUCED and (failure := result.failure):
        return Outcome(result.verdict, Symptom("bound", failure.name, failure.message))
    if result.verdict == Verdict.ERROR and result.symptom:
        # It fails, but not as the case knows its bug to.
        return Outcome(Verdict.UNTESTABLE, reason=result.summary)
    return Outcome(result.verdict, reason=result.summary)
