"""The labs of one command. Each setup gets one lab, so each release is imported once."""

import contextlib
import threading
from collections.abc import Callable, Iterable
from typing import Self

from tfrepro.model import Options
from tfrepro.trials import machine
from tfrepro.trials.lab import Lab, Subject

_BYTES_OF_A_LAB = 2 * 10**9  # a worker takes a quarter of that, and the rest is for its trials
_FEWEST_OPEN, _MOST_OPEN = 4, 12


class Labs:
    """A pool of labs. When too many are open, it closes those that have been idle longest.

    A closed lab starts again when it is used, so a caller may keep one as long as it likes.
    """

    def __init__(self, options: Options | None = None) -> None:
        self.options = options or Options()
        self._labs: list[Lab] = []
        self._guessed: set[Lab] = set()
        self._kept: set[Lab] = set()
        self._lock = threading.RLock()
        affordable = machine.memory_limit() // _BYTES_OF_A_LAB
        self._most_open = max(_FEWEST_OPEN, min(_MOST_OPEN, affordable))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        with contextlib.ExitStack() as stack:
            for lab in self._labs:
                stack.callback(lab.close)

    def of(self, subject: Subject, options: Options | None = None) -> Lab:
        """Give the lab for a release or an interpreter, by default with the pool's options."""
        options = options or self.options
        with self._lock:
            self._close_the_idle()
            for lab in self._labs:
                if _is_the_same(lab.subject, subject) and lab.options == options:
                    return lab
            self._labs.append(Lab(subject, options))
            return self._labs[-1]

    def keep_open(self, lab: Lab) -> None:
        """Spare a lab that will be needed again, however long it is idle."""
        self._kept.add(lab)

    def look_ahead(self, guesses: Iterable[Lab], start: Callable[[Lab], None]) -> None:
        """Use idle cores to `start` the labs that may be needed next, the likeliest first.

        An import that an earlier guess began, and that is not guessed again, is given up.
        """
        guesses = list(guesses)
        with self._lock:
            for lab in self._guessed.difference(guesses):
                lab.give_up_starting()
            self._guessed.intersection_update(guesses)
            for lab in guesses[: self._most_open - 2]:
                if sum(other.is_starting for other in self._labs) >= machine.cores():
                    return
                start(lab)
                self._guessed.add(lab)

    def _close_the_idle(self) -> None:
        open_labs = [lab for lab in self._labs if lab.is_open and lab not in self._kept]
        idle = {lab: since for lab in open_labs if (since := lab.idle_since) is not None}
        too_many = max(0, len(open_labs) - self._most_open)
        for lab in sorted(idle, key=idle.__getitem__)[:too_many]:
            lab.close()


def _is_the_same(one: Subject, other: Subject) -> bool:
    """Compare subjects. Releases are equal by version, even if one is held to another Python."""
    return one == other and getattr(one, "wheels", None) == getattr(other, "wheels", None)
