"""Failures as plain data: a script's own, and those of its tests, futures and child processes."""

import concurrent.futures
import os
import re
import subprocess
import sys
import time
import traceback
from typing import Any, Callable, Dict, List, Optional

from . import calls, owners

_WORKER = os.path.dirname(__file__)
_STARTERS = re.compile(r"/(_pytest|pluggy)/|\b(runpy|importlib)\b|/unittest/case\.py")
_MOST_UNREAD = 20
_NO_SUCH_PROGRAM = 127  # from a shell
_INHERITED_TEST = "test_session"  # a helper of tf.test.TestCase that runners take for a test


def describe(error: BaseException, trace: Any = None, depth: int = 3) -> Dict[str, Any]:
    trace = trace or error.__traceback__
    while trace and trace.tb_next and _only_starts_it(trace.tb_frame.f_code.co_filename):
        trace = trace.tb_next
    while trace and os.path.dirname(trace.tb_frame.f_code.co_filename) == _WORKER:
        trace = trace.tb_next
    try:
        message = str(error)
    except Exception:
        message = "<the exception's __str__ failed>"
    cause = error.__cause__ or error.__context__
    return {
        "types": [kind.__name__ for kind in type(error).__mro__],
        "message": message,
        "traceback": "".join(traceback.format_exception(type(error), error, trace)),
        "frames": [
            (frame.f_code.co_filename, line or 0, frame.f_code.co_name)
            for frame, line in traceback.walk_tb(trace)
            if not owners.is_ours(frame)
        ],
        "remote": str(cause) if type(cause).__name__.endswith("RemoteTraceback") else "",
        "cause": describe(cause, None, depth - 1) if cause and depth else None,
        "excess": vars(error).get("excess", 0) if type(error).__name__ == "BugShows" else 0,
        "lacks_eager": _lacks_eager(),
        "time": time.monotonic(),
    }


def _only_starts_it(file: str) -> bool:
    return file.startswith(_WORKER) or bool(_STARTERS.search(file))


def _lacks_eager() -> bool:
    """Say whether this is a release before 2.0 on which nothing has turned eager execution on."""
    is_old = str(getattr(sys.modules.get("tensorflow"), "__version__", "2")) < "2"
    eager = getattr(sys.modules.get("tensorflow.python.eager.context"), "executing_eagerly", bool)
    return is_old and not eager()


class Tests:
    """Tallies what unittest or pytest runs. To pytest it is a plugin."""

    def __init__(self) -> None:
        self.tally: Optional[Dict[str, List[Any]]] = None  # until a runner starts
        self._stdout = sys.stdout

    def _start(self) -> Dict[str, List[Any]]:
        self.tally = self.tally or {"passed": [], "skipped": [], "failed": []}
        return self.tally

    def _add(self, kind: str, test: str, what: Any = None) -> None:
        if not test.endswith(_INHERITED_TEST):
            self._start()[kind].append(what)

    def watch_unittest(self, on_start: Callable[[], None]) -> None:
        """Record the failures of unittest's tests.

        Every runner's result, absl's too, passes its news up to unittest.TestResult.
        """
        import unittest

        def failed(test: Any, *details: Any) -> None:
            if details[-1]:  # None for a subtest that passed
                self._add("failed", test.id(), describe(*details[-1][1:]))

        def before(name: str, listen: Any) -> None:
            original = getattr(unittest.TestResult, name)

            def method(result: Any, *args: Any, **kwargs: Any) -> Any:
                listen(*args, *kwargs.values())
                return original(result, *args, **kwargs)

            setattr(unittest.TestResult, name, method)

        before("startTestRun", self._start)
        before("startTest", lambda test: on_start())
        before("startTest", lambda test: calls.trace_anew())
        before("addSuccess", lambda test: self._add("passed", test.id()))
        before("addSkip", lambda test, reason: self._add("skipped", test.id(), str(reason)))
        before("addExpectedFailure", lambda test, _: self._add("skipped", test.id(), "it may fail"))
        for name in ("addError", "addFailure", "addSubTest"):
            before(name, failed)

    def run_pytest(self, selection: str) -> None:
        import pytest

        self._start()
        sys.stdout = sys.stderr  # where pytest's own report goes from now on
        plugins = ["-p", "no:cacheprovider", "-p", "no:faulthandler"]
        sys.exit(int(pytest.main([selection, "-q", "-s", "--tb=short", *plugins], [self])))

    def pytest_sessionstart(self) -> None:
        sys.stdout = self._stdout

    def pytest_runtest_call(self) -> None:
        calls.trace_anew()

    def pytest_exception_interact(self, node: Any, call: Any) -> None:
        error = call.excinfo.value
        if type(error).__name__ == "CollectError":
            error = error.__cause__ or error.__context__ or error
        self._add("failed", node.nodeid, describe(error))

    def pytest_collectreport(self, report: Any) -> None:
        self.pytest_runtest_logreport(report)

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.skipped:
            reason = report.longrepr[-1] if isinstance(report.longrepr, tuple) else "it may fail"
            self._add("skipped", report.nodeid, str(reason))
        elif report.passed and getattr(report, "when", "") == "call":
            self._add("passed", report.nodeid)


def watch_futures() -> Dict[Any, Dict[str, Any]]:
    """Record each failure of a pool's task from now on, until somebody asks for its result."""
    unread: Dict[Any, Dict[str, Any]] = {}
    future: Any = concurrent.futures.Future
    set_exception = future.set_exception

    def failing(task: Any, error: Any) -> None:
        if error and len(unread) < _MOST_UNREAD:
            unread[task] = describe(error)
        set_exception(task, error)

    def reading(method: Any) -> Any:
        def read(task: Any, timeout: Optional[float] = None) -> Any:
            try:
                return method(task, timeout)
            finally:
                unread.pop(task, None)

        return read

    future.set_exception = failing
    future.result, future.exception = reading(future.result), reading(future.exception)
    return unread


def watch_children() -> Dict[Any, Dict[str, Any]]:
    """Record each child process from now on that is waited for and has failed."""
    failed: Dict[Any, Dict[str, Any]] = {}
    popen: Any = subprocess.Popen
    waitpid, system = os.waitpid, os.system
    handle_status, communicate = popen._handle_exitstatus, popen.communicate

    def record(child: Any, status: int) -> int:
        if os.WIFSIGNALED(status):
            failed[child] = {"code": -os.WTERMSIG(status), "stderr": ""}
        elif os.WIFEXITED(status) and os.WEXITSTATUS(status):
            failed[child] = {"code": os.WEXITSTATUS(status), "stderr": ""}
            if os.WEXITSTATUS(status) == _NO_SUCH_PROGRAM and owners.user_asks(("subprocess",)):
                calls.missed("program", "a shell's command")
        return status

    def watched_waitpid(pid: int, options: int) -> Any:
        child, status = waitpid(pid, options)
        return child, record(child, status)

    def watched_status(process: Any, status: int, *args: Any, **kwargs: Any) -> None:
        handle_status(process, record(process.pid, status), *args, **kwargs)

    def watched_communicate(process: Any, *args: Any, **kwargs: Any) -> Any:
        streams = communicate(process, *args, **kwargs)
        if process.pid in failed:
            text: Any = (streams[1] or streams[0] or "")[-20000:]
            is_text = isinstance(text, str)
            failed[process.pid]["stderr"] = text if is_text else text.decode(errors="replace")
        return streams

    os.waitpid = watched_waitpid
    os.system = lambda command: record(object(), system(command))
    popen._handle_exitstatus, popen.communicate = watched_status, watched_communicate
    return failed
