"""The kinds of target, and the way to one from what the user typed."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from tfrepro.corpus.cases import Case, find_case, is_case, list_cases, require_unique_ids
from tfrepro.errors import UsageError
from tfrepro.model import Outcome, Result, RunSpec, Symptom, Verdict
from tfrepro.results.grid import Cell
from tfrepro.results.resume import resume_key
from tfrepro.source.script import Source
from tfrepro.storage import digest
from tfrepro.targets.case_runner import TestChoice, run_cases
from tfrepro.trials.lab import Lab
from tfrepro.trials.scripts import run_script
from tfrepro.trials.workspace import named_entries

_DETAIL_LIMIT = 20_000


class Target(ABC):
    test: str  # a test's name, with or without parameters; empty for all
    repeats_itself = False  # whether one run already has the statistics that its bug needs

    @property
    @abstractmethod
    def script(self) -> "Script":
        """Its code as one file, which for a case is repro.py."""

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
        shown = outcome.log if outcome.symptom or outcome.notes else [outcome.stdout.strip("\n")]
        return lab.result(
            outcome,
            flags,
            target=self.name,
            test=self.test or None,
            detail="\n".join(part[-_DETAIL_LIMIT:] for part in shown),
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


def resolve(names: Iterable[str], corpus: Path | None = None) -> list[Target]:
    """No names stand for the whole corpus."""
    names = list(dict.fromkeys(map(str, names)))
    if not names:
        return [CaseTests(case) for case in list_cases(corpus)]
    targets = [target for name in names for target in _resolve(name, corpus)]
    require_unique_ids(each.case.folder for each in targets if isinstance(each, CaseTests))
    return targets


def resolve_one(name: str | Path, corpus: Path | None = None) -> Target:
    target, *more = _resolve(str(name), corpus)
    if more:
        raise UsageError(f"{name} holds {1 + len(more)} cases: name one.")
    return target


def _resolve(name: str, corpus: Path | None) -> list[Target]:
    where, _, test = name.partition("::")
    path = Path(where)
    if path.is_file():
        source, case = Source(path), Case(path.parent.resolve())
        if is_case(path.parent) and path.match("test_*.py") and "tensorflow" not in source.packages:
            return [CaseTests(case, test)]
        if test and not source.needs_pytest:
            raise UsageError(f"{where} is a plain script, and has no test {test!r}: drop the `::`.")
        return [Script(source, test, doubt=case.doubt if path.name == "repro.py" else "")]
    if path.is_dir() and not is_case(path) and (cases := list_cases(path.resolve())):
        return [CaseTests(case, test) for case in cases]
    if path.suffix or "/" in where:
        if not path.exists():
            raise UsageError(f"{where} does not exist: check the path.")
        if not is_case(path):
            raise UsageError(f"{where} is no case: a case's folder has repro.py and test_*.py.")
    return [CaseTests(find_case(where, corpus), test)]
