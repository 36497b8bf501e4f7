"""The `repro` fixture: a case's repro.py, seen from the host."""

import contextlib
import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from tfrepro.errors import Untestable, UsageError
from tfrepro.measure.comparison import Timer
from tfrepro.model import Reproduced
from tfrepro.trials.lab import Lab
from tfrepro.trials.trial import Trial
from tfrepro.trials.workspace import Workspace

# Long enough to swamp the clock and the wake-up, and short enough to seldom be pre-empted.
_SAMPLE_SECONDS = 0.002
# A comparison that drags on is a noisy one, so its samples double in length, up to 32 ms.
_ROUNDS_TO_DOUBLE, _MOST_DOUBLINGS = 15, 4


@dataclass(frozen=True)
class Repro:
    """`repro.f(...)` calls repro.py's function `f` in a trial of its own."""

    _lab: Lab
    _workspace: Workspace
    _variables: Mapping[str, str] = field(default_factory=dict)
    _timeout: float | None = None
    _fresh: bool = False
    _hash_seeds: list[str] = field(default_factory=list)  # of its trials so far

    def using(
        self, *, timeout: float | None = None, fresh: bool = False, env: Mapping[str, str] = {}
    ) -> "Repro":
        """Give the same, with another time-out, a new process for each trial, or more variables."""
        return replace(
            self,
            _timeout=timeout or self._timeout,
            _fresh=fresh or self._fresh,
            _variables={**self._variables, **env},
        )

    def __call__(self) -> None:
        """Run repro.py as a whole, as `python repro.py` does."""
        __tracebackhide__ = True
        with self._trial(self._timeout) as trial:
            outcome = trial.run_script()
        if outcome.symptom:
            raise Reproduced(outcome.symptom)
        if outcome.reason:
            raise Untestable(outcome.reason)

    def __getattr__(self, name: str) -> "Function":
        if name.startswith("_"):
            raise AttributeError(name)
        if not self._workspace.source.defines(name):
            raise AttributeError(f"{self._workspace.source.path} defines no function {name!r}")
        return Function(self, name)

    def __repr__(self) -> str:
        return "repro"

    @contextlib.contextmanager
    def _trial(self, timeout: float | None = None, call: Sequence[str] = ()) -> Iterator[Trial]:
        with self._lab.trial(
            self._workspace, extra=self._variables, fresh=self._fresh, timeout=timeout, call=call
        ) as trial:
            self._hash_seeds.append(trial.hash_seed)
            yield trial

    @contextlib.contextmanager
    def _loaded(self, name: str, *arguments: Any) -> Iterator[Trial]:
        words = [value for value in arguments if isinstance(value, str)]  # such as an op's name
        with self._trial(call=[name, *words]) as trial:
            trial.load()
            trial.timeout = self._timeout or trial.timeout
            yield trial


@dataclass(frozen=True)
class Function:
    """A function of repro.py. Each call runs in a trial of its own."""

    _repro: Repro
    _name: str

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        with self._repro._loaded(self._name, *args, *kwargs.values()) as trial:
            return trial.call(self._name, *args, **kwargs)

    def workload(self, *args: Any, **kwargs: Any) -> "Workload":
        """Describe, for `expect`, a call that sets up and returns the step to be measured."""
        return Workload(self._repro, self._name, args, kwargs)


@dataclass(frozen=True)
class Workload:
    """A call that sets something up, and returns the step to be measured."""

    _repro: Repro
    name: str
    args: tuple[Any, ...]
    kwargs: Mapping[str, Any]

    def __repr__(self) -> str:
        arguments = [repr(value) for value in self.args]
        arguments += [f"{name}={value!r}" for name, value in self.kwargs.items()]
        return f"{self.name}({', '.join(arguments)})"

    @contextlib.contextmanager
    def _started(self, watching: str | None = None) -> Iterator[Trial]:
        with self._repro._loaded(self.name, *self.args, *self.kwargs.values()) as trial:
            device = self._repro._lab.options.device
            if watching:
                trial.request("watch", quantity=watching, device=device)
            call = {"name": self.name, "args": self.args, "kwargs": dict(self.kwargs)}
            if not trial.request("prepare", **call, device=device):
                raise UsageError(f"{self} is no workload: it must return the step to measure.")
            yield trial


def single_steps(trial: Trial, count: int) -> list[float]:
    """Run `count` steps, and give the seconds of each."""
    return [float(seconds) for seconds in trial.request("time", steps=count)]


def warmed_timer(trial: Trial) -> Timer:
    """Warm a trial up, and give a timer that takes its n-th sample on the n-th core.

    A process tends to stay on its core, and one core can be slower than another for minutes.
    """
    if min(single_steps(trial, 2)) < _SAMPLE_SECONDS:
        single_steps(trial, 8)
    rounds = itertools.count()

    def sample() -> float:
        number = next(rounds)
        seconds = _SAMPLE_SECONDS * 2 ** min(number // _ROUNDS_TO_DOUBLE, _MOST_DOUBLINGS)
        return float(trial.request("sample", core=number, at_least=seconds))

    return sample
