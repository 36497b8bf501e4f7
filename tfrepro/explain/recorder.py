"""Runs the target on one release under worker/tensor_log.py, and keeps what that tells."""

import json
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec

from tfrepro.errors import ToolError
from tfrepro.experiments.interventions import calling
from tfrepro.explain.experiment import Experiment
from tfrepro.explain.records import TensorEvent
from tfrepro.source.literals import literal
from tfrepro.trials.lab import Lab


@dataclass(frozen=True)
class Focus:
    """A call that is taken apart, and how. Without a number, the run as a whole."""

    number: int | None = None
    look: str = ""


@dataclass
class Capture:
    """One step in full."""

    call: dict[str, Any] | None = None
    outputs: Sequence[Any] = ()
    result: Any = None
    error: str = ""


class Record:
    """The steps of one run, on disk."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile("w+")  # noqa: SIM115  (see `close`)

    def note(self, line: str | None) -> None:
        if line is None:  # a flaky bug takes several runs, and the last one counts
            self._file.truncate(self._file.seek(0))
        else:
            print(line, file=self._file)

    def __iter__(self) -> Iterator[TensorEvent]:
        self._file.seek(0)
        begun: dict[str, Any] | None = None
        try:
            for facts in map(json.loads, self._file):
                if "number" in facts:
                    begun = facts
                elif begun:
                    yield msgspec.convert(begun | facts, TensorEvent)
                    begun = None
            if begun:  # it crashed, or hung
                yield msgspec.convert(begun, TensorEvent)
        except (ValueError, TypeError) as error:
            raise ToolError(f"A trial's record of tensors makes no sense: {error}.") from error

    def close(self) -> None:
        self._file.close()


class Recorder:
    """Records the steps of one release's runs."""

    def __init__(self, experiment: Experiment, lab: Lab) -> None:
        self._experiment, self._lab = experiment, lab
        self.whole = Record()
        self.is_faithful = experiment.is_unmoved_by(lab, _start(), self.whole.note)

    def open(self, focus: Focus) -> list[TensorEvent]:
        record = Record()
        self._experiment.watch(self._lab, _start(focus=focus.number, look=focus.look), record.note)
        events = list(record)
        record.close()
        return events

    def capture(self, numbers: Sequence[int], focus: Focus) -> dict[int, Capture]:
        found: dict[int, Capture] = {}

        def note(facts: dict[str, Any] | None) -> None:
            if facts and "number" in facts:
                found[facts["number"]] = Capture(facts["call"])
            elif facts:
                vars(next(reversed(found.values()))).update(facts)

        code = _start(focus=focus.number, look=focus.look, captured=list(numbers))
        self._experiment.watch(self._lab, code, note)
        return found


def transplanting(endings: Mapping[int, Mapping[str, Any]]) -> str:
    """Write a prelude under which these steps end as they are told to."""
    return f"import numpy as np\n{_start(transplants=dict(endings))}"


def _start(**arguments: Any) -> str:
    return calling("tensor_log", f"start(note, folder, **{literal(arguments)})")
