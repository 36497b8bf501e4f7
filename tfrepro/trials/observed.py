"""What the worker saw a program do, in order: what it missed, and when it called TensorFlow."""

import contextlib
import math
import re
from collections import defaultdict
from dataclasses import dataclass
from typing import Literal, Self

import msgspec

from tfrepro.worker.events import MARK

_EVENT = re.compile(f"{MARK}([^{MARK}\n]*)\n")


class Event(msgspec.Struct, array_like=True, frozen=True):
    """One thing that the worker saw a program do."""

    kind: Literal[
        "imported",  # TensorFlow
        "worked",  # it called TensorFlow, and not just to ask about the machine or set the scene
        "ran",  # a line. These are told from the start or a miss, up to the next work
        "raised",  # on such a line
        "missed",  # it looked for something, and found nothing
        "counted",  # it looked, and found some, which may be too few
        "placed",  # it asked for its ops to run on an accelerator
        "hid",  # the GPU from TensorFlow
        "showed",  # the GPU to a session
    ]
    what: str  # the kind of thing that was looked for, as `Symptom.missing` names it
    name: str
    places: list[tuple[str, int]]  # the user's files and lines, from the outermost to the innermost
    in_a_child: bool
    time: float


_decode = msgspec.json.Decoder(Event).decode


@dataclass(frozen=True)
class Observations:
    """The events of one run, in order."""

    events: tuple[Event, ...] = ()

    @classmethod
    def read(cls, stream: str) -> Self:
        events = []
        for text in _EVENT.findall(stream):
            with contextlib.suppress(msgspec.DecodeError):
                events.append(_decode(text))
        return cls(tuple(events))

    def until(self, time: float) -> "Observations":
        return Observations(tuple(event for event in self.events if event.time <= time))

    def of_kind(self, *kinds: str) -> list[Event]:
        return [event for event in self.events if event.kind in kinds]

    @property
    def has_worked(self) -> bool:
        return bool(self.of_kind("worked"))

    @property
    def since_the_last_work(self) -> "Observations":
        last = max((event.time for event in self.of_kind("worked")), default=-math.inf)
        return Observations(tuple(event for event in self.events if event.time > last))

    @property
    def lines(self) -> dict[str, set[int]]:
        """The lines that are known to have run, by file."""
        found = defaultdict(set)
        for event in self.events:
            for file, line in event.places:
                found[file].add(line)
        return found


NOTHING = Observations()


def without_events(stream: str) -> str:
    """Leave faulthandler's part of the stream."""
    return _EVENT.sub("", stream)
