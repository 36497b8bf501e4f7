"""Where the scripts of plans are tried: alone, and without the project's packages."""

import time
from dataclasses import dataclass, replace
from pathlib import Path

from tfrepro.bugs import Settings
from tfrepro.errors import ToolError
from tfrepro.model import Outcome, Verdict
from tfrepro.model.runspec import name_of
from tfrepro.source.script import Source
from tfrepro.targets import Script
from tfrepro.trials.lab import Lab
from tfrepro.trials.pool import Labs

SCRIPT = "repro.py"
_PARTS_OF_THE_LIBRARY = ("keras", "tf-keras", "numpy", "h5py", "protobuf", "ml-dtypes")


def alone(content: bytes) -> Script:
    """Make the target for a script that runs in an empty folder."""
    return Script(Source(Path(SCRIPT), content, alone=True), origins=lambda line: [line])


def without_the_project(lab: Lab, labs: Labs) -> Lab:
    """Give the lab with only the release, and the versions of its parts that were asked for."""
    options = lab.options
    if isinstance(lab.subject, Path):
        return lab
    plain = replace(options, extras=(), requirements=(), data=())
    extras = tuple(each for each in options.extras if name_of(each) in _PARTS_OF_THE_LIBRARY)
    if options.requirements:
        usual, pins = labs.of(lab.subject, plain).environment.pins, lab.environment.pins
        changed = [name for name in _PARTS_OF_THE_LIBRARY if pins.get(name) != usual.get(name)]
        extras = tuple(f"{name}=={pins[name]}" for name in changed if name in pins)
    return labs.of(lab.subject, replace(plain, extras=extras))


@dataclass
class Bench:
    """The labs, and the time, for one search."""

    bad: Lab
    good: Lab | None
    settings: Settings
    deadline: float
    timeout: float  # for one script
    jobs: int | None = None
    tries: int = 0

    def is_out_of_time(self) -> bool:
        return time.monotonic() > self.deadline

    def run(self, content: bytes, lab: Lab, timeout: float | None = None) -> Outcome:
        outcome = alone(content).run(lab, timeout=timeout or self.timeout, whole_output=True)
        if outcome.verdict == Verdict.ERROR:
            raise ToolError(f"On {lab.title}: {outcome.reason}")
        return outcome

    def passes_on_the_good(self, content: bytes) -> bool:
        if self.good is None:
            return True
        outcome = self.run(content, self.good)
        # A script that only looks a name up is not `clean`, since it has called nothing.
        return outcome.symptom is None and outcome.verdict != Verdict.UNTESTABLE
