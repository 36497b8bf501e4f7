"""What every target can do, and the two kinds that are one file or one case."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, replace

from tfrepro.corpus.cases import Case
from tfrepro.errors import UsageError
from tfrepro.model import Outcome, Result, RunSpec, Symptom, Verdict
from tfrepro.results.grid import Cell
from tfrepro.results.resume import resume_key
from tfrepro.source.script import Source
from tfrepro.storage import digest
from tfrepro.targets.case_runner import TestChoice, run_cases
from tfrepro.trials.lab import Lab
from tfrepro.trials.scripts import detail_of, run_script
from tfrepro.trials.workspace import named_entries


class Target(ABC):
    test: str  # a test's name, with or without parameters; empty for all
    repeats_itself = False  # whether one run already has the statistics that its bug needs

    @property
    @abstractmethod
    def script(self) -> "Script":
        """Its code as one file, which for a case is repro.py."""

    @property
    def requirements(self) -> list[str]:
        """The packages that running it takes."""
        return self.script.source.requirements

    @property
    @abstractmethod
    def fingerprint(self) -> str:
        """A hash of its contents."""

    @abstractmethod
    def run(
        self,
        lab: Lab,
        *,
        expect: str | None = None,
        fresh: bool = False,
        timeout: float | None = None,
    ) -> Outcome: ...

    @abstractmethod
    def places_of(self, symptom: Symptom) -> set[Hashable]:
        """Say where a failure is. Two failures that share a place are the same bug."""


@dataclass(frozen=True, eq=False)
class Script(Target):
    """A file that runs inside the environment, by itself or under the environment's pytest."""

    source: Source
    test: str = ""
    # If it was edited: from the first line of a statement to the lines that it came from.
    origins: Callable[[int], Iterable[int]] | None = None
    doubt: str = ""  # why a pass is not `clean`

    @property
    def script(self) -> "Script":
        return replace(self, doubt="") if self.doubt else self

    @property
    def name(self) -> str:
        return str(self.source.path)

    @property
    def fingerprint(self) -> str:
        return digest(self.source.content, [each.content for each in self.source.local_sources])

    def run(
        self,
        lab: Lab,
        *,
        expect: str | None = None,
        fresh: bool = False,
        timeout: float | None = None,
        whole_output: bool = False,
    ) -> Outcome:
        # With these set already, a script that sets them before its import can be forked.
        extra = self.source.early_variables if self.origins and not fresh else {}
        outcome = run_script(
            lab,
            self.source,
            test=self.test,
            expect=expect,
            fresh=fresh,
            timeout=timeout,
            extra=extra,
            whole_output=whole_output,
        )
        if self.doubt and outcome.verdict == Verdict.CLEAN:
            return replace(outcome, verdict=Verdict.INCONCLUSIVE, reason=self.doubt)
        return outcome

    def places_of(self, symptom: Symptom) -> set[Hashable]:
        """The innermost statement of the user's code, or without one the symptom's name."""
        if symptom.line is None:
            return {symptom.name}
        origins = self.origins if symptom.file == self.source.path.name else None
        return {(symptom.file, n) for n in (origins(symptom.line) if origins else [symptom.line])}

    def key(self, lab: Lab, spec: RunSpec, inputs: Iterable[str]) -> str:
        """The resume key of a run that read these entries of the script's folder."""
        folder = self.source.path.parent
        contents = (self.fingerprint, named_entries(self.source, folder))
        return resume_key(lab, spec, contents, (folder / name for name in inputs))

    def result(self, lab: Lab, outcome: Outcome, flags: list[str], **fields: object) -> Result:
        return lab.result(
            outcome,
            flags,
            target=self.name,
            test=self.test or None,
            detail=detail_of(outcome),
            fingerprint=self.fingerprint,
            **fields,
        )


@dataclass(frozen=True)
class CaseTests(Target):
    """Tests that run on the host, and judge what a case's repro.py does in the environment."""

    case: Case
    test: str = ""
    repeats_itself = True

    @property
    def script(self) -> Script:
        return Script(Source(self.case.repro))

    @property
    def fingerprint(self) -> str:
        return self.case.contents  # with its marks, which decide what counts as its bug

    def results(self, lab: Lab, choice: TestChoice) -> list[Result]:
        if results := list(run_cases([(self.case, self.test)], lab, choice)):
            return results
        raise self.no_such_test()

    def no_such_test(self) -> UsageError:
        return UsageError(f"{self.case.id} has no test {self.test!r}: `tfrepro show` lists them.")

    def run(
        self,
        lab: Lab,
        *,
        expect: str | None = None,
        fresh: bool = False,
        timeout: float | None = None,
    ) -> Outcome:
        """Run the tests, and sum them up. That always takes a new process."""
        results = self.results(lab, TestChoice())
        cell = Cell(results[0].setup, results)
        outcome = Outcome(cell.verdict, reason=cell.telling.summary)
        if cell.verdict == Verdict.REPRODUCED:
            name, _, message = cell.telling.summary.partition(": ")
            return Outcome(cell.verdict, Symptom("bound", name, message))
        if cell.verdict == Verdict.ERROR and cell.telling.symptom:
            # It fails, but not as the case knows its bug to.
            return replace(outcome, verdict=Verdict.UNTESTABLE)
        return outcome

    def places_of(self, symptom: Symptom) -> set[Hashable]:
        """The marks have said already that a failure is this case's bug."""
        return {self.case.id}
