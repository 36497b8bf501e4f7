"""A target that is one file: a script, a notebook, or tests that import TensorFlow themselves."""

import sys
from collections.abc import Callable, Generator, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from tfrepro.model import Outcome, Result, RunSpec, Symptom, Verdict
from tfrepro.results.resume import resume_key
from tfrepro.source.script import Source
from tfrepro.storage import digest
from tfrepro.targets.case_runner import TestChoice
from tfrepro.targets.target import Target
from tfrepro.threads import as_they_finish
from tfrepro.trials.lab import Lab
from tfrepro.trials.scripts import detail_of, run_script
from tfrepro.trials.variables import SAME_WHENEVER_SET
from tfrepro.trials.workspace import named_entries

_ALWAYS_THERE = {"tensorflow", "keras", "numpy", "__future__", *sys.stdlib_module_names}


@dataclass(frozen=True, eq=False)
class Script(Target):
    """A file that runs inside the environment, by itself or under the environment's pytest."""

    source: Source
    test: str = ""
    # If it was edited: from the first line of a statement to the lines that it came from.
    origins: Callable[[int], Iterable[int]] | None = None
    timeout: float | None = None  # seconds for a whole run, in place of the lab's
    doubt: str = ""  # why a pass is not `clean`

    @property
    def name(self) -> str:
        return str(self.source.path)

    @property
    def fingerprint(self) -> str:
        return digest(self.source.content, [module.content for module in self.source.local_sources])

    @property
    def script(self) -> "Script":
        return replace(self, doubt="") if self.doubt else self

    @property
    def needs_extracting(self) -> bool:
        """Whether it imports another module or package, or names a file beside it."""
        source = self.source
        beside = set(named_entries(source, self.folder)) - {source.path.name}
        return bool(source.local_modules or beside or source.packages - _ALWAYS_THERE)

    def variables_of_its_worker(self, lab: Lab) -> Mapping[str, str] | None:
        """Give those that the script sets before its import, so that it can still be forked."""
        early = self.source.early_variables
        if not self.origins:  # only an edited script is sure to be confirmed in a new process
            early = {name: early[name] for name in early.keys() & SAME_WHENEVER_SET}
        return early if self.source.can_fork({**lab.spec().options.variables, **early}) else None

    def run(
        self,
        lab: Lab,
        *,
        expect: str | None = None,
        fresh: bool = False,
        timeout: float | None = None,
        whole_output: bool = False,
    ) -> Outcome:
        extra = None if fresh else self.variables_of_its_worker(lab)
        outcome = run_script(
            lab,
            self.source,
            test=self.test,
            expect=expect,
            fresh=fresh,
            timeout=timeout or self.timeout,
            extra=extra or {},
            whole_output=whole_output,
        )
        if self.doubt and outcome.verdict == Verdict.CLEAN:
            outcome = replace(outcome, verdict=Verdict.INCONCLUSIVE, reason=self.doubt)
        return replace(outcome, tests={self.test: outcome})

    def places_of(self, symptom: Symptom) -> set[Hashable]:
        """Give the innermost statement of the user's code, or without one the symptom's name."""
        if symptom.line is None:
            return {symptom.name}
        if self.origins and symptom.file == self.source.path.name:
            return {(symptom.file, line) for line in self.origins(symptom.line)}
        return {(symptom.file, symptom.line)}

    def files_to_post(self, outcome: Outcome) -> list[Path]:
        """List its own modules, and what it names in its folder and has read there."""
        read = set(outcome.inputs) & set(named_entries(self.source, self.folder))
        return sorted({*self.source.local_modules, *(self.folder / name for name in read)})

    def key(self, lab: Lab, spec: RunSpec, inputs: Iterable[str] = ()) -> str:
        contents = (self.fingerprint, named_entries(self.source, self.folder))
        return resume_key(lab, spec, contents, (self.folder / name for name in inputs))

    def result(self, lab: Lab, outcome: Outcome, flags: list[str], **fields: Any) -> Result:
        return lab.result(
            outcome,
            flags,
            target=self.name,
            test=self.test or None,
            detail=detail_of(outcome),
            fingerprint=self.fingerprint,
            **fields,
        )

    def can_reuse(self, test: str) -> bool:
        return test == self.test

    @classmethod
    def results_of(
        cls,
        targets: Sequence[Self],
        lab: Lab,
        expect: str | None,
        choice: TestChoice,
        done: Sequence[Result],
    ) -> Generator[Result, None, None]:
        """Run the scripts side by side, as forks of one worker."""
        finished = {(result.target, result.test or "") for result in done}
        due = [
            script
            for script in targets
            if choice.takes(script.name) and (script.name, script.test) not in finished
        ]

        def result_of(script: Script) -> Result:
            outcome = script.run(lab, expect=expect)
            spec = script.spec_in(lab, expect, choice)
            key = script.key(lab, spec, outcome.inputs)
            return script.result(lab, outcome, spec.flags, key=key)

        return as_they_finish(result_of, due, choice.jobs)
