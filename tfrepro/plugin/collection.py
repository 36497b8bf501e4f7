"""Turns each test of a case into one for each release, and picks those that are to run."""

from collections.abc import Generator, Sequence
from pathlib import Path

import pytest

from tfrepro.corpus.cases import id_of
from tfrepro.plugin import examples, is_case_file
from tfrepro.results.machine import setup_of
from tfrepro.results.resume import Finished, Shard
from tfrepro.trials.lab import Lab

LAB = "_tfrepro_lab"  # the fixture that is parametrised by release


def label_of(lab: Lab) -> str:
    return "own" if isinstance(lab.subject, Path) else str(lab.subject)


def lab_of(item: pytest.Item | None) -> Lab | None:
    """None for what is not a test of a case."""
    lab = item.callspec.params.get(LAB) if item and hasattr(item, "callspec") else None
    return lab if isinstance(lab, Lab) else None


def name_of(item: pytest.Item, lab: Lab) -> str:
    """The test's name and parameters without the release, so that it is the same on each."""
    name, label = item.nodeid.partition("::")[2], label_of(lab)
    return name.replace(f"[{label}]", "", 1).replace(f"[{label}-", "[", 1)


class Collector:
    def __init__(
        self,
        labs: Sequence[Lab],
        *,
        selections: Sequence[Sequence[str]] | None,
        shard: Shard | None,
        finished: Finished,
    ) -> None:
        self._labs = labs
        self._selections = selections
        self._shard = shard
        self._finished = {lab: finished.of(setup_of(lab)) for lab in labs}

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        if isinstance(collector, pytest.Module) and is_case_file(collector.path):
            with examples.default_settings(
                collector.path, thorough=collector.config.getoption("--tf-thorough")
            ):
                return (yield)
        return (yield)

    @pytest.hookimpl(tryfirst=True)  # so that the release comes first in the test's id
    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        test = metafunc.definition
        if test.get_closest_marker("report") and is_case_file(test.path):
            if LAB not in metafunc.fixturenames:
                metafunc.fixturenames.append(LAB)
            metafunc.parametrize(LAB, self._labs, ids=label_of)

    def pytest_collection_modifyitems(
        self, config: pytest.Config, items: list[pytest.Item]
    ) -> None:
        slow = config.getoption("--tf-slow") or "slow" in config.getoption("markexpr")
        unwanted = [item for item in items if not self._wants(item, slow=slow)]
        if unwanted:
            config.hook.pytest_deselected(items=unwanted)
        # Release by release, so that one environment at a time is alive and held in the cache.
        position = {lab: index for index, lab in enumerate([None, *self._labs])}
        dropped = set(unwanted)
        items[:] = sorted((i for i in items if i not in dropped), key=lambda i: position[lab_of(i)])

    def _wants(self, item: pytest.Item, *, slow: bool) -> bool:
        if (lab := lab_of(item)) is None:
            return True
        case, test = id_of(item.path.parent), name_of(item, lab)
        exact = {test, item.nodeid.partition("::")[2]}
        if self._selections is not None:
            asked = {name for folder, name in self._selections if Path(folder) == item.path.parent}
            if not asked & {"", test.partition("[")[0], *exact}:
                return False
            slow = slow or bool(asked & exact)
        return (
            (slow or not item.get_closest_marker("slow"))
            and (self._shard is None or self._shard.takes(case))
            and f"{case}::{test}" not in self._finished[lab]
        )
