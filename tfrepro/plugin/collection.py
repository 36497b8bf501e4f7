"""Turns each test of a case into one for each release, and picks those that are to run."""

import functools
import inspect
import json
import os
import re
from collections.abc import Generator, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pytest

from tfrepro.corpus.cases import Case, require_unique_ids
from tfrepro.corpus.durations import durations
from tfrepro.corpus.marks import Marks
from tfrepro.errors import UsageError
from tfrepro.model import Result
from tfrepro.plugin import examples, is_case_file
from tfrepro.results.resume import Shard, case_key
from tfrepro.trials.lab import Lab

LAB = "_tfrepro_lab"  # the fixture that is parametrised by release

# The assertions that take times, and a helper that is handed the fixture.
_TIMES = r"""not_slower|no_slow_start|usually_passes|["']time["']|:\n[\s\S]*\bexpect[,)]"""

case_in = functools.cache(Case)  # so that a case's files are read once


def label_of(lab: Lab) -> str:
    return "own" if isinstance(lab.subject, Path) else str(lab.subject)


def lab_of(item: pytest.Item | None) -> Lab | None:
    """Give the lab that a test runs in, or None if it is not a test of a case."""
    lab = item.callspec.params.get(LAB) if item and hasattr(item, "callspec") else None
    return lab if isinstance(lab, Lab) else None


def name_of(item: pytest.Item, lab: Lab) -> str:
    """Give the test's name and parameters without the release, so that it is the same on all."""
    name, label = item.nodeid.partition("::")[2], label_of(lab)
    return name.replace(f"[{label}]", "", 1).replace(f"[{label}-", "[", 1)


def marks_of(item: pytest.Item) -> Marks:
    parameters = item.callspec.params if hasattr(item, "callspec") else {}
    return Marks.parse(((m.name, m.args, m.kwargs) for m in item.iter_markers()), parameters)


def key_of(item: pytest.Item, lab: Lab) -> str:
    thorough = item.config.getoption("--tf-thorough")
    return case_key(lab, case_in(item.path.parent).contents, thorough=thorough)


def may_time(item: pytest.Item) -> bool:
    """Guess whether it measures time. That only orders the tests: a lock keeps timed work alone."""
    if not (isinstance(item, pytest.Function) and lab_of(item) and "expect" in item.fixturenames):
        return False
    return bool(re.search(_TIMES, inspect.getsource(item.function)))


class Collector:
    """The pytest plugin that makes a test for each release, and picks those that run."""

    def __init__(
        self,
        labs: Sequence[Lab],
        orders: Mapping[str, Any],
        shard: Shard | None,
        finished: Mapping[str, list[Result]],
    ) -> None:
        """Take the labs, and the `orders` of `tfrepro run` if that is the caller."""
        self._labs, self._orders, self._shard, self._finished = labs, orders, shard, finished
        self._asked: dict[Path, set[str]] = {}
        for folder, test in orders.get("selections", ()):
            self._asked.setdefault(Path(folder), set()).add(test)

    @pytest.hookimpl(tryfirst=True)
    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        is_a_test_file = collection_path.parent in self._asked and collection_path.match(
            "test_*.py"
        )
        return not (is_a_test_file or collection_path in self._asked) if self._asked else None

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
        try:
            require_unique_ids(item.path.parent for item in items if lab_of(item))
        except UsageError as error:
            raise pytest.UsageError(str(error)) from None
        slow = config.getoption("--tf-slow") or "slow" in config.getoption("markexpr")
        others = self._of_other_shards(items)
        unwanted = [item for item in items if item in others or not self._wants(item, slow=slow)]
        if unwanted:
            config.hook.pytest_deselected(items=unwanted)
        # Release by release, so that one environment at a time is alive and held in the cache.
        rank = {member: index for index, member in enumerate([None, *self._labs, *self._asked])}
        dropped = set(unwanted)
        # A timed test stops all other jobs, so those come last and let the rest run side by side.
        has_jobs = hasattr(config, "workerinput")
        items[:] = sorted(
            (item for item in items if item not in dropped),
            key=lambda item: (
                rank[lab_of(item)],
                has_jobs and may_time(item),
                rank.get(item.path.parent, 0),
            ),
        )
        if self._orders.get("marks"):
            self._send_marks(items)

    def _of_other_shards(self, items: list[pytest.Item]) -> set[pytest.Item]:
        others: set[pytest.Item] = set()
        if self._shard is None:
            return others
        for lab in self._labs:
            cases = {item: case_in(item.path.parent) for item in items if lab_of(item) is lab}
            version = None if isinstance(lab.subject, Path) else lab.subject.version
            own = self._shard.share_of(durations(set(cases.values()), version))
            others |= {item for item, case in cases.items() if case.id not in own}
        return others

    def _wants(self, item: pytest.Item, *, slow: bool) -> bool:
        if (lab := lab_of(item)) is None:
            return True
        case, test = case_in(item.path.parent), name_of(item, lab)
        exact = {test, item.nodeid.partition("::")[2]}
        if self._asked:
            asked = self._asked.get(case.folder, set())
            if not asked & {"", test.partition("[")[0], *exact}:
                return False
            slow = slow or bool(asked & exact)
        earlier = {result.key for result in self._finished.get(f"{case.id}::{test}", ())}
        return (slow or not item.get_closest_marker("slow")) and not (
            earlier and key_of(item, lab) in earlier
        )

    def _send_marks(self, items: list[pytest.Item]) -> None:
        with os.fdopen(self._orders["pipe"], "w", closefd=False) as pipe:
            for item in items:
                if lab := lab_of(item):
                    name = f"{case_in(item.path.parent).id}::{name_of(item, lab)}"
                    try:
                        print(json.dumps([name, asdict(marks_of(item))], default=str), file=pipe)
                    except UsageError:
                        print(json.dumps([name, {}]), file=pipe)  # a malformed mark says nothing
