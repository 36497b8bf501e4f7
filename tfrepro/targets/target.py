"""What every target can do, so that a tool need not ask which kind it has."""

from abc import ABC, abstractmethod
from collections.abc import Generator, Hashable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from tfrepro.corpus.cases import Case
from tfrepro.errors import UsageError
from tfrepro.model import Options, Outcome, Result, RunSpec, Symptom
from tfrepro.source.script import Source
from tfrepro.targets.case_runner import TestChoice
from tfrepro.trials.lab import Lab

if TYPE_CHECKING:
    from tfrepro.targets.script import Script


class Target(ABC):
    """Something that can be run in a lab, and gives an outcome for each of its tests."""

    test: str  # a test's name, with or without parameters; empty for all
    source: Source  # its code, for what is learned by reading
    case: Case | None = None  # if it is the tests of one
    repeats_itself = False  # whether one run already has the statistics that its bug needs

    # What it is

    @property
    @abstractmethod
    def name(self) -> str:
        """The name under which its results are kept."""

    @property
    @abstractmethod
    def fingerprint(self) -> str:
        """A hash of its contents."""

    @property
    def folder(self) -> Path:
        """The folder that a symptom's `file` and an outcome's `inputs` are relative to."""
        return self.source.path.parent

    @property
    def requirements(self) -> list[str]:
        """The packages that running it takes."""
        return self.source.requirements

    @property
    def early_variables(self) -> Mapping[str, str]:
        """The variables that it is known to set before it imports TensorFlow."""
        return self.source.early_variables

    @property
    def has_tests(self) -> bool:
        """Whether it is a suite, in which each test may have a bug of its own."""
        return False

    @property
    def script(self) -> "Script | None":
        """Its code as one file, which for a case is repro.py. A project has none."""
        return None

    @property
    def needs_extracting(self) -> bool:
        """Whether a script that is to stand alone must first be made from a record of its calls."""
        return False

    @property
    def program(self) -> "Target":
        """What runs when its output or its cost is asked about."""
        return self.script or self

    def require_script(self) -> "Script":
        """Give its code as one file, or raise `UsageError`."""
        if self.script is None:
            raise UsageError(
                f"`{self.name}` runs a whole project, and this takes one script: name it."
            )
        return self.script

    def require_python(self) -> None:
        """Raise `UsageError` if it is one file, and that does not parse."""
        if self.script:
            self.source.require_python()

    def require_its_device(self, options: Options | None, on: str) -> None:  # noqa: B027
        """Raise `Untestable` if its bug is known not to show on the device of the options."""

    # One run

    def variables_of_its_worker(self, lab: Lab) -> Mapping[str, str] | None:
        """Give those of the worker that its first run forks from, or None if there is none."""
        return None

    @abstractmethod
    def run(
        self,
        lab: Lab,
        *,
        expect: str | None = None,
        fresh: bool = False,
        timeout: float | None = None,
        whole_output: bool = False,
    ) -> Outcome:
        """Run it once. The outcome sums up those of its tests, which are in `tests`."""

    def narrowed(self, tests: Sequence[str] | None) -> Self:
        """Keep only these tests of a suite, or with None all."""
        return self

    @abstractmethod
    def places_of(self, symptom: Symptom) -> set[Hashable]:
        """Say where a failure is. Two failures that share a place are the same bug."""

    @abstractmethod
    def files_to_post(self, outcome: Outcome) -> list[Path]:
        """List what a reader needs of its folder to repeat that run, beyond the script itself."""

    # Results, as they are stored

    def spec_in(self, lab: Lab, expect: str | None, choice: TestChoice) -> RunSpec:
        """Describe its run, without the flags that mean nothing to it."""
        return lab.spec(expect)

    @abstractmethod
    def key(self, lab: Lab, spec: RunSpec, inputs: Iterable[str] = ()) -> str:
        """Hash all that a verdict depends on, for a run that read these entries of its folder."""

    @abstractmethod
    def result(self, lab: Lab, outcome: Outcome, flags: list[str], **fields: Any) -> Result:
        """Make the record of a whole run."""

    @abstractmethod
    def can_reuse(self, test: str) -> bool:
        """Tell whether a stored result of this test would spare it work."""

    def filtered(self, keyword: str) -> Self:
        """Apply `-k`, if that changes what it is. A case's tests are chosen as they run."""
        return self

    @classmethod
    @abstractmethod
    def results_of(
        cls,
        targets: Sequence[Self],
        lab: Lab,
        expect: str | None,
        choice: TestChoice,
        done: Sequence[Result],
    ) -> Generator[Result, None, None]:
        """Run targets of this kind, and give each test's result as it arrives.

        They come together since each kind has its own way to share the work. Tests with a result
        in `done` are left out, and so are those of other shards.
        """
