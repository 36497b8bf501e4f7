"""Sends a repository's ordinary tests to the releases that --tf names.

The host never imports their files. Each release's own pytest lists their tests and runs them, and
the items here only stand for those.
"""

import contextlib
import functools
import importlib.util
import json
import os
import re
import types
from collections.abc import Generator, Iterator, Sequence
from pathlib import Path
from typing import Any

import pytest

from tfrepro.model import Outcome, Result, Verdict
from tfrepro.plugin import is_case_file
from tfrepro.plugin.collection import lab_of, label_of
from tfrepro.source.command import Command
from tfrepro.source.project import Tree, import_roots, modules_named
from tfrepro.source.script import Source
from tfrepro.trials.commands import AFTERWARDS, Named, Runner, holds
from tfrepro.trials.lab import Lab

_IS_TENSORFLOW = re.compile(r"tensorflow|keras|tf_")


def needs_a_release(path: Path, root: Path) -> bool:
    """Say whether a file, or code of the project that it imports, needs what the host lacks."""
    folders = [
        *(parent for parent in path.parents if parent.is_relative_to(root)),
        *import_roots(root),
    ]
    files = [path]
    for file in files:  # it grows meanwhile
        for name in _imports_of(file):
            if name == "tfrepro" and file == path:
                return False
            own = next(modules_named(name, [file.parent, *folders]), None)
            if own:
                found = sorted(own.rglob("*.py")) if own.is_dir() else [own]
                files += [module for module in found if module not in files]
            elif _IS_TENSORFLOW.match(name) or (file == path and not _is_installed(name)):
                return True
    return False


@functools.cache
def _imports_of(file: Path) -> list[str]:
    source = Source(file, file.read_bytes().replace(b"\0", b""))
    lazy = re.findall(r"""(?:importorskip|import_module)\(['"](tensorflow|keras)""", source.text)
    return sorted({*source.packages, *lazy}, key=lambda name: (name != "tfrepro", name))


def _is_installed(name: str) -> bool:
    with contextlib.suppress(ValueError):
        return importlib.util.find_spec(name) is not None
    return True


def spare_the_host(config: pytest.Config) -> None:
    """Pass over a conftest.py that needs a release. No hook comes early enough for that."""
    manager: Any = config.pluginmanager
    import_conftest = manager._importconftest

    def unless_it_needs_one(path: Path, *args: Any, **kwargs: Any) -> Any:
        variables = dict(os.environ)
        try:
            return import_conftest(path, *args, **kwargs)
        except Exception as failure:
            is_an_import = isinstance(failure.__cause__, ImportError)
            if is_an_import and needs_a_release(Path(path), config.rootpath):
                os.environ.clear()  # what it set before it failed must not reach the cases
                os.environ.update(variables)
                return types.ModuleType("conftest")
            raise

    manager._importconftest = unless_it_needs_one


class Sender:
    """The pytest plugin that runs ordinary test files in the releases."""

    def __init__(self, config: pytest.Config, labs: Sequence[Lab]) -> None:
        self.config, self.labs = config, labs
        self._root = config.rootpath
        self._files: list[str] = []  # that are sent, from the root on
        self._listed: dict[Lab, dict[str, list[str]]] = {}  # each test with its marks
        self._outcomes: dict[Lab, dict[str, Outcome]] = {lab: {} for lab in labs}
        self._running: dict[Lab, Generator[Named, None, None]] = {}
        self._selected: list[Test] = []

    def _sends(self, path: Path) -> bool:
        if not path.is_relative_to(self._root) or is_case_file(path):
            return False
        above = (
            parent / "conftest.py" for parent in path.parents if parent.is_relative_to(self._root)
        )
        files = (path, *(conftest for conftest in above if conftest.is_file()))
        return "tfrepro" not in _imports_of(path) and any(
            needs_a_release(f, self._root) for f in files
        )

    @pytest.hookimpl(tryfirst=True)
    def pytest_pycollect_makemodule(self, module_path: Path, parent: pytest.Collector) -> Any:
        if not self._sends(module_path):
            return None
        self._files.append(str(module_path.relative_to(self._root)))
        return File.from_parent(parent, path=module_path, sender=self)

    @functools.cached_property
    def _tree(self) -> Tree:
        return Tree(self._root)

    def _runner(self, files: Sequence[str]) -> Runner:
        """Make the runner of these files, with the project's options and not the host's plugins."""
        given, folder = self.config.invocation_params.args, self.config.invocation_params.dir
        pairs = zip(["", *given], given, strict=False)
        words = [word for last, word in pairs if not (word.startswith("-p") or last == "-p")]
        start = folder.relative_to(self._root) if folder.is_relative_to(self._root) else Path()
        return Runner(Command(self._tree, ["pytest", *words], start), files)

    def tests_of(self, file: str, lab: Lab) -> dict[str, list[str]]:
        """List a file's tests on that release. A file that does not import there is one test."""
        listed = self._listed.setdefault(lab, {})
        if file not in listed:
            # pytest meets the files folder by folder, and each listing costs an import.
            files = [name for name in self._likely_files() if name not in listed]
            runner = self._runner(files)
            early = dict(runner.run(lab, only=[]))
            lab.close()
            listed |= {name: [] for name in files} | runner.marks
            for name in files:
                for test, outcome in early.items():
                    if test == name or holds(test, name):
                        self._outcomes[lab][name] = outcome
                        break
        if file in self._outcomes[lab]:
            return {file: []}
        return {name: marks for name, marks in listed.items() if holds(file, name)}

    def _likely_files(self) -> list[str]:
        """List the files met so far, and the others in the folders that are to be searched."""
        start, patterns = self.config.invocation_params.dir, self.config.getini("python_files")
        named = [(start / word.partition("::")[0]).resolve() for word in self.config.args]
        files = list(self._files)
        for path in self._tree.entries:
            is_asked_for = any(map(path.match, patterns)) and any(map(path.is_relative_to, named))
            if is_asked_for and path.is_file() and self._sends(path):
                files.append(str(path.relative_to(self._root)))
        return list(dict.fromkeys(files))

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        """Order the tests release by release, after the tests that stay here."""
        items.sort(key=lambda item: self.labs.index(item.lab) if isinstance(item, Test) else -1)

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self._selected = [item for item in session.items if isinstance(item, Test)]

    def pytest_report_collectionfinish(self, items: Sequence[pytest.Item]) -> list[str]:
        staying = sum(not (isinstance(item, Test) or lab_of(item)) for item in items)
        if not staying:
            return []
        return [f"tfrepro: {staying} stay on the host, as they use no TensorFlow"]

    def result_of(self, item: "Test") -> Result:
        lab, outcomes = item.lab, self._outcomes[item.lab]
        is_shared_out = hasattr(self.config, "workerinput")  # xdist's others take the rest
        batch = [item] if is_shared_out else [other for other in self._selected if other.lab is lab]
        due = [member.test for member in batch if member.test not in outcomes]
        runner = self._runner(list(dict.fromkeys(t.partition("::")[0] for t in due or [item.test])))
        if item.test in due and (is_shared_out or lab not in self._running):
            self._running[lab] = runner.run(lab, only=due)
        while item.test not in outcomes and (named := next(self._running[lab], None)):
            outcomes[named[0]] = named[1]
        if item is batch[-1] and lab in self._running:
            outcomes |= dict(self._running.pop(lab))
        lost = Outcome(Verdict.INCONCLUSIVE, reason="it was listed, but not found a second time")
        causes = (outcome for name, outcome in outcomes.items() if holds(name, item.test))
        outcome = outcomes.get(item.test) or next(causes, lost)
        if item is batch[-1] and outcome.verdict == Verdict.CLEAN:
            outcome = outcomes.get(AFTERWARDS, outcome)  # as pytest does with a session's teardown
        result = runner.result(lab, item.test, outcome, lab.spec().flags)
        if item is batch[-1] and not is_shared_out:
            lab.close()
        return result

    def pytest_unconfigure(self) -> None:
        for run in self._running.values():
            run.close()

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if isinstance(item, Test) and call.when == "call" and (result := item.result):
            report.tfrepro = json.dumps(result.to_json())  # type: ignore[attr-defined]
            report.duration = result.seconds
            item.user_properties.append(("verdict", str(result.verdict)))
            if result.verdict == Verdict.UNTESTABLE and not result.symptom:
                report.outcome, report.longrepr = "skipped", (str(item.path), 1, result.summary)
            elif result.verdict != Verdict.CLEAN:
                parts = [result.summary, result.detail, f"Rerun: {result.rerun}"]
                report.outcome, report.longrepr = "failed", "\n\n".join(filter(None, parts))
        return report


class File(pytest.File):
    """A file of tests that is collected in the releases, and not on the host."""

    def __init__(self, *, sender: Sender, **node: Any) -> None:
        super().__init__(**node)
        self._sender = sender

    def collect(self) -> Iterator[pytest.Item | pytest.Collector]:
        sender, file = self._sender, os.path.relpath(self.path, self.config.rootpath)
        tests = [
            (test, marks, lab)
            for lab in sender.labs
            for test, marks in sender.tests_of(file, lab).items()
        ]
        return _children(self, sender, file, tests)


class Class(pytest.Collector):
    """A class of tests in such a file."""

    def __init__(self, *, children: Any, **node: Any) -> None:
        super().__init__(**node)
        self._children = children

    def collect(self) -> Iterator[pytest.Item | pytest.Collector]:
        yield from self._children(self)


def _children(
    parent: pytest.Collector, sender: Sender, prefix: str, tests: list[tuple[str, list[str], Lab]]
) -> Iterator[pytest.Item | pytest.Collector]:
    """Rebuild the classes too, so that a node id selects as it would without --tf."""
    classes = set()
    for test, marks, lab in tests:
        path, bracket, parameters = test.removeprefix(prefix).removeprefix("::").partition("[")
        name, is_nested, _ = path.partition("::")
        if not is_nested:
            name = f"{name or 'import'}[{label_of(lab)}{f'-{parameters}' if bracket else ']'}"
            yield Test.from_parent(
                parent, name=name, sender=sender, test=test, marks=marks, lab=lab
            )
        elif name not in classes:
            classes.add(name)
            inside = [entry for entry in tests if holds(f"{prefix}::{name}", entry[0])]
            children = functools.partial(
                _children, sender=sender, prefix=f"{prefix}::{name}", tests=inside
            )
            yield Class.from_parent(parent, name=name, children=children)


class Test(pytest.Item):
    """One test of such a file on one release."""

    def __init__(
        self, *, sender: Sender, test: str, marks: list[str], lab: Lab, **node: Any
    ) -> None:
        super().__init__(**node)
        self._sender, self.test, self.lab = sender, test, lab
        self.result: Result | None = None
        # Only those that -m asks about, since skips and the like are the release's to evaluate.
        asked = set(re.findall(r"\w+", self.config.getoption("markexpr")))
        for name in (asked - {"skip", "skipif", "xfail"}).intersection(marks):
            self.add_marker(name)

    def runtest(self) -> None:
        self.result = self._sender.result_of(self)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name
