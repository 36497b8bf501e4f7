"""`@given` with no ceremony: short repeatable runs, in which noise is never a flaky-test error."""

import contextlib
import functools
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from tfrepro.errors import Inconclusive
from tfrepro.model import Reproduced
from tfrepro.storage import cache_folder

_EXAMPLES = 10
_THOROUGH_EXAMPLES = 200


@contextlib.contextmanager
def default_settings(module: Path, *, thorough: bool) -> Iterator[None]:
    """Set hypothesis's defaults while one module is imported: `@given` takes them then."""
    if b"hypothesis" not in module.read_bytes():
        yield
        return
    from hypothesis import HealthCheck, Phase, configuration, settings

    if not Path(".hypothesis").exists():  # leave no litter in the user's folder
        configuration.set_hypothesis_home_dir(cache_folder("hypothesis"))
    previous = settings.get_current_profile_name()
    settings.register_profile(
        "tfrepro",
        max_examples=_THOROUGH_EXAMPLES if thorough else _EXAMPLES,
        phases=[Phase.explicit, Phase.generate, Phase.shrink],
        derandomize=not thorough,
        database=None,
        deadline=None,
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
    )
    settings.load_profile("tfrepro")
    try:
        yield
    finally:
        settings.load_profile(previous)


class _Stop(BaseException):
    """Ends the search. Hypothesis would replay and shrink any `Exception`."""


class Examples:
    """Stands between hypothesis and a test. The bug shows if some example shows it."""

    def __init__(self, *, shrink: bool, fixtures: set[str], limit: int | None) -> None:
        self._remaining = limit
        self.failing: str | None = None  # the last failing example, which is the smallest
        self._shrink = shrink
        self._fixtures = fixtures
        self._failure: BaseException | None = None
        self._undecided: Inconclusive | None = None

    @contextlib.contextmanager
    def watching(self, handle: Any) -> Iterator[None]:
        from hypothesis.errors import Flaky, HypothesisDeprecationWarning

        test = handle.inner_test
        handle.inner_test = functools.wraps(test)(lambda *a, **k: self._try(test, *a, **k))
        try:
            with warnings.catch_warnings(action="ignore", category=HypothesisDeprecationWarning):
                yield
        except (_Stop, Flaky) as stop:
            if self._failure:
                raise self._failure from None
            if isinstance(stop, Flaky):
                raise
        finally:
            handle.inner_test = test
        if self._undecided:
            raise self._undecided

    def _try(self, test: Callable[..., None], /, *args: Any, **kwargs: Any) -> None:
        __tracebackhide__ = True
        from hypothesis.errors import HypothesisException

        if self._remaining is not None:
            if self._remaining == 0:
                raise _Stop
            self._remaining -= 1
        drawn = ", ".join(f"{k}={v!r}" for k, v in kwargs.items() if k not in self._fixtures)
        try:
            _confirmed(functools.partial(test, *args, **kwargs))
        except Inconclusive as undecided:
            self._undecided = Inconclusive(f"{undecided} (with {drawn})")
        except HypothesisException:
            raise  # such as assume()'s
        except Exception as failure:
            self._failure, self.failing = failure, drawn
            if self._shrink and isinstance(failure, Reproduced | AssertionError):
                raise
            raise _Stop from None


def _confirmed(example: Callable[[], None]) -> None:
    """Many examples are many chances of a false alarm, so a noisy figure must fail twice."""
    __tracebackhide__ = True
    try:
        example()
    except Reproduced as first:
        if not first.symptom.noisy:
            raise
        example()
        raise Inconclusive(f"it showed once in two tries: {first}") from None
