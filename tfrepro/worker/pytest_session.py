"""Runs a project's tests under the environment's pytest, and tells the host of each as it goes."""

import os
import sys
import time
from typing import Any, Callable, Dict, Generator, List, Optional

import pytest

from . import failures

Wrapper = Generator[None, Any, None]  # of a hook, whose outcome it is sent

# Output goes to the host as it is written, or a crash would take its last words with it.
_FLAGS = ["--capture=no", "--tb=no", "--continue-on-collection-errors", "--maxfail=0"]
# A debugger would wait for ever, and the failures of xdist's workers would arrive as mere text.
_SETTINGS = {"usepdb": False, "trace": False, "numprocesses": 0, "dist": "no", "distload": False}
_INHERITED_TEST = "::test_session"  # a helper of tf.test.TestCase that pytest takes for a test


def run_pytest(
    arguments: List[str],
    project: str,
    tell: Callable[[str, Dict[str, Any]], None],
    watch_crashes: Callable[[], None],
    **choice: Any,
) -> None:
    recorder = ProjectPlugin(project, tell, watch_crashes, **choice)
    end = arguments.index("--") if "--" in arguments else len(arguments)
    sys.stdout = open(os.devnull, "w")  # noqa: SIM115  (pytest's own report keeps it)
    status = pytest.main([*arguments[:end], *_FLAGS, *arguments[end:]], [recorder])
    tell("ended", {"status": int(status)})


class ProjectPlugin:
    """The pytest plugin that chooses a project's tests, and tells the host how each one ends."""

    def __init__(
        self,
        project: str,
        tell: Callable[[str, Dict[str, Any]], None],
        watch_crashes: Callable[[], None],
        only: Optional[List[str]],
        done: List[str],
        files: Optional[List[str]],
        first: Optional[str],
    ) -> None:
        """Set it up. With `files`, the arguments are those of another pytest, which selects."""
        self._project, self._tell, self._watch_crashes = project, tell, watch_crashes
        self._only, self._done, self._files = only, set(done), files
        self._first = first
        self._stdout = sys.stdout
        self._root = project
        self._reports: List[Any] = []

    def _name(self, node: Any) -> str:
        """Give a test's id from the project's folder on, wherever pytest has put its root."""
        path, colons, rest = str(node.nodeid).partition("::")
        path = str(getattr(node, "path", None) or node.fspath)
        return os.path.relpath(path, self._project) + colons + rest

    def _fail(self, test: str, error: BaseException) -> None:
        if type(error).__name__ in ("CollectError", "ConftestImportFailure"):
            error = error.__cause__ or error.__context__ or error
        self._tell("finished", {"test": test, "failure": failures.describe(error)})

    @pytest.hookimpl(hookwrapper=True)
    def pytest_load_initial_conftests(self, parser: Any, args: List[str]) -> Wrapper:
        outcome = yield
        if outcome.excinfo:
            self._fail("", outcome.excinfo[1])
        elif self._files:
            unknown = parser.parse_known_and_unknown_args(args)[1]
            args[:] = [argument for argument in args if argument not in unknown]

    @pytest.hookimpl(hookwrapper=True)
    def pytest_cmdline_main(self, config: Any) -> Wrapper:
        vars(config.option).update(_SETTINGS)
        if self._files:
            vars(config.option).update(keyword="", markexpr="", deselect=None, collectonly=False)
            config.args = [os.path.join(self._project, file) for file in self._files]
        yield

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self) -> None:
        sys.stdout = self._stdout

    def pytest_internalerror(self, excinfo: Any) -> None:
        self._tell("broke", {"failure": failures.describe(excinfo.value)})

    @pytest.hookimpl(tryfirst=True)
    def pytest_make_collect_report(self, collector: Any) -> Any:
        if not isinstance(collector, pytest.File):
            return None
        if self._name(collector) in self._done:  # importing it may be what crashed
            return sys.modules["_pytest.reports"].CollectReport(
                collector.nodeid, "passed", None, []
            )
        self._start(collector)
        return None

    def pytest_exception_interact(self, node: Any, call: Any) -> None:
        if isinstance(node, pytest.Collector):
            name = "" if node is node.session else self._name(node)
            self._fail("" if name == "." else name, call.excinfo.value)

    def pytest_collectreport(self, report: Any) -> None:
        if report.skipped:
            path = os.path.join(self._root, report.nodeid)
            test = os.path.relpath(path, self._project)
            self._tell("finished", {"test": test, "skipped": _why_skipped(report)})
        self._tell("started", {"test": None})

    def pytest_collection(self, session: Any) -> None:
        self._root = str(getattr(session.config, "rootpath", None) or session.config.rootdir)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_collection_modifyitems(self, config: Any, items: List[Any]) -> Wrapper:
        yield
        named = {self._name(item): item for item in items}
        tests = {
            name: [mark.name for mark in item.iter_markers()]
            for name, item in named.items()
            if not _is_inherited(name, item)
        }
        only = set(tests if self._only is None else self._only)
        below = tuple(test + gap for test in only - tests.keys() for gap in ("::", "/"))
        due = [name for name in tests if name in only or name.startswith(below) or "" in only]
        due = [name for name in due if name not in self._done]
        due.sort(key=lambda name: name != self._first)
        selection = [str(path) for path in config.option.file_or_dir]
        self._tell("collected", {"marks": tests, "due": due, "selection": selection})
        items[:] = [named[name] for name in due]

    def _start(self, node: Any) -> None:
        self._watch_crashes()  # pytest, absl and tests put their own handlers in place of ours
        self._tell("started", {"test": self._name(node)})

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item: Any) -> Wrapper:
        self._reports = []
        self._start(item)
        started = time.perf_counter()
        outcome = yield
        if outcome.excinfo:  # such as pytest.exit()
            return
        news: Dict[str, Any] = {"test": self._name(item), "seconds": time.perf_counter() - started}
        failed = [report for report in self._reports if report.failed]
        ran = [report for report in self._reports if report.passed and report.when == "call"]
        skipped = [report for report in self._reports if report.skipped]
        if failed:
            news["failure"] = getattr(failed[0], "described", None) or _without_exception(failed[0])
        elif not ran:
            news["skipped"] = _why_skipped(skipped[0]) if skipped else "it was only set up"
        self._tell("finished", news)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: Any, call: Any) -> Wrapper:
        outcome = yield
        report = outcome.get_result()
        # On the report, so that it comes back from a plugin that forks for each test.
        if report.failed and call.excinfo:
            report.described = failures.describe(call.excinfo.value)
            # pytest's account of each operand stays in the traceback.
            report.described["message"] = report.described["message"].partition("\n +  ")[0]
            if not isinstance(item, pytest.Function):  # a doctest's failure has no message
                report.described["message"] = report.longreprtext

    def pytest_runtest_logreport(self, report: Any) -> None:
        self._reports.append(report)


def _is_inherited(name: str, item: Any) -> bool:
    module = getattr(getattr(item, "obj", None), "__module__", None) or ""
    return name.endswith(_INHERITED_TEST) and module.startswith(("tensorflow", "contextlib"))


def _why_skipped(report: Any) -> str:
    if hasattr(report, "wasxfail"):
        return f"it is expected to fail: {report.wasxfail}".rstrip(": ")
    return str(report.longrepr[-1] if isinstance(report.longrepr, tuple) else report.longrepr)


def _without_exception(report: Any) -> Dict[str, Any]:
    """Describe a failure that a plugin has declared, such as a strict xfail's pass."""
    file, line, function = report.location
    frames = [(file, (line or 0) + 1, function)]
    return {"types": ["Failed"], "message": report.longreprtext, "frames": frames}
