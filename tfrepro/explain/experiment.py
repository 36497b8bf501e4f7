"""One bug between two labs, and the ways to tamper with them or to watch them."""

import contextlib
import copy
import functools
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from tfrepro.explain.library import Library
from tfrepro.question import Settings, new_question
from tfrepro.question.base import Side
from tfrepro.question.symptom import SymptomQuestion
from tfrepro.targets import Target
from tfrepro.trials.lab import Lab
from tfrepro.trials.trial import Prelude

_SLACK_WHILE_WATCHED, _SLACK_FOR_A_HANG = 20, 3


def calling(module: str, call: str) -> str:
    """A prelude that makes one call into a module of the worker."""
    return f"from _tfrepro import {module}\n{module}.{call}"


class Experiment:
    def __init__(self, target: Target, settings: Settings, good: Lab, bad: Lab) -> None:
        """Raises `Inconclusive` unless the bug shows on `bad` and not on `good`."""
        self.target, self.good, self.bad = target, good, bad
        self.question = new_question(settings)
        if isinstance(self.question, SymptomQuestion):
            self.question.counts_removals = good.version < bad.version
        self.question.establish(target, bad, good)
        self._is_real: bool | None = None  # whether it shows outside a fork too
        shown = self.question.shown
        self.symptom = shown.symptom if shown and settings.on == "symptom" else None

    def side(self, code: str = "", lab: Lab | None = None, *, fresh: bool = False) -> Side:
        """Run this code and then the target, by default on the bad release."""
        lab = lab or self.bad
        with _beginning_with(lab, Prelude(code)) if code else contextlib.nullcontext():
            return self.question.side_of(self.target, lab, self.bad, self.good, fresh=fresh)

    def confirms(self, code: str = "", lab: Lab | None = None) -> bool:
        """Whether it cures the bug in a new process, where the bug shows without it."""
        if self._is_real is None and self.question.can_share_the_machine:
            with ThreadPoolExecutor() as pool:  # each import takes seconds, and one core
                control = pool.submit(self._shows_in_a_new_process)
                is_cured = self.side(code, lab, fresh=True).is_good
                self._is_real = control.result()
        else:
            is_cured = self.side(code, lab, fresh=True).is_good
            if is_cured and self._is_real is None:
                self._is_real = self._shows_in_a_new_process()
        return bool(is_cured and self._is_real)

    def closes_the_gap(self, code: str) -> bool:
        """What makes both releases cheaper, such as more threads, explains no difference."""
        if not self.question.settings.is_of_cost:
            return True
        with _beginning_with(self.good, Prelude(code)):
            return bool(self.side(code, fresh=True).is_good)

    def brings_it_back(self, code: str, lab: Lab) -> bool:
        """Whether the bug shows in a new process there, where it does not on the good release."""
        shows = self.side(code, lab, fresh=True).is_good is False
        return shows and bool(self.side(lab=self.good, fresh=True).is_good)

    def _shows_in_a_new_process(self) -> bool:
        question = copy.copy(self.question)
        with Lab(self.bad.subject, self.bad.options) as lab:
            sides = (
                question.side_of(self.target, lab, self.bad, self.good, fresh=True)
                for _ in range(3)
            )
            return any(each.is_good is False for each in sides)

    def watch(self, lab: Lab, code: str, listener: Callable[[Any], None]) -> None:
        with self._with_slack(), _beginning_with(lab, Prelude(code, listener)):
            self.question.run_once(self.target, lab)

    def is_unmoved_by(self, lab: Lab, code: str, listener: Callable[[Any], None]) -> bool:
        """Watch a run, and say whether it went as it does unwatched. A cost never does."""
        if self.question.settings.is_of_cost:
            self.watch(lab, code, listener)
            return True
        with self._with_slack(), _beginning_with(lab, Prelude(code, listener)):
            side = self.question.side_of(self.target, lab, self.bad, self.good, fresh=False)
        return side.is_good is (lab is self.good)

    @contextlib.contextmanager
    def _with_slack(self) -> Iterator[None]:
        usual, hangs = self.question.timeout, self.symptom and self.symptom.kind == "timeout"
        slack = _SLACK_FOR_A_HANG if hangs else _SLACK_WHILE_WATCHED
        self.question.timeout = usual and slack * usual
        try:
            yield
        finally:
            self.question.timeout = usual

    @functools.cached_property
    def libraries(self) -> tuple[Library, Library]:
        """The good release's and the bad one's, each with what ran there."""
        return self._traced(self.good), self._traced(self.bad)

    def _traced(self, lab: Lab) -> Library:
        whole = lab.with_packages(self.target.requirements)
        library = Library(whole.environment.sites)
        self.watch(lab, calling("call_log", "start(note)"), lambda call: library.note_call(*call))
        return library

    @property
    def runs_keras(self) -> bool:
        return any(name.startswith("keras") for each in self.libraries for name in each.ran)


def versions_in(lab: Lab) -> dict[str, str]:
    """Of the packages that can be patched, by the names that import them."""
    pins = lab.environment.pins
    found = {
        "keras": pins.get("keras") or pins.get("keras-nightly"),
        "tf_keras": pins.get("tf-keras"),
    }
    return {"tensorflow": lab.worker().greeting["tensorflow"]} | {
        k: v for k, v in found.items() if v
    }


@contextlib.contextmanager
def _beginning_with(lab: Lab, prelude: Prelude) -> Iterator[None]:
    lab._prelude = prelude
    try:
        yield
    finally:
        lab._prelude = None
