"""Gathers the results where pytest reports: on disk as they arrive, and in a table at the end."""

import json
import os
from pathlib import Path

import pytest

from tfrepro.corpus.cases import id_of
from tfrepro.plugin import is_case_file
from tfrepro.results import Result, Setup
from tfrepro.results.records import overall
from tfrepro.results.store import Encoder, Journal
from tfrepro.trials import Verdict


class Reporter:
    def __init__(self, config: pytest.Config, *, journal: Path | None, pipe: int | None) -> None:
        self._config = config
        self._results: list[Result] = []
        self._others_passed = False
        self._journal = Journal(journal) if journal else None
        self._pipe = None
        self._encoder = Encoder()
        if pipe is not None:
            os.set_inheritable(pipe, False)
            self._pipe = open(pipe, "wb", closefd=False)  # noqa: SIM115  (lives as long as we do)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if data := getattr(report, "tfrepro", None):
            self._record(Result.from_json(json.loads(data)))
        elif not hasattr(report, "tfrepro"):
            self._others_passed |= report.passed and report.when == "call"
            if report.failed:
                self._record_breakdown(report)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self._record_breakdown(report)

    def _record_breakdown(self, report: pytest.CollectReport | pytest.TestReport) -> None:
        """A case whose file does not import, or whose xdist worker died, must not just vanish."""
        path = self._config.rootpath / report.fspath
        if is_case_file(path):
            subject = self._config.getoption("--tf") or self._config.getoption("--tf-python")
            cause = report.longreprtext.strip().rpartition("\n")[2].removeprefix("E").strip()
            result = Result(
                target=id_of(path.parent),
                setup=Setup(release=subject or "latest"),
                verdict=Verdict.ERROR,
                reason=f"{path.name} broke: {cause}",
                location=str(path.parent),
                detail=report.longreprtext,
            )
            self._record(result)

    def _record(self, result: Result) -> None:
        self._results.append(result)
        if self._journal:
            self._journal.add(result)
        if self._pipe:
            self._pipe.write(self._encoder.encode(result).encode())
            self._pipe.flush()

    @pytest.hookimpl(tryfirst=True)
    def pytest_report_teststatus(self, report: pytest.TestReport) -> tuple[str, str, str] | None:
        data = getattr(report, "tfrepro", None)
        is_error = data and json.loads(data)["verdict"] == Verdict.ERROR
        return ("error", "E", "ERROR") if is_error else None

    @property
    def _tested_nothing(self) -> bool:
        decided = overall(self._results) not in (Verdict.UNTESTABLE, Verdict.INCONCLUSIVE)
        only_controls = all(r.control and r.verdict.is_decided for r in self._results)
        return not (decided or only_controls or self._others_passed)

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if session.exitstatus == pytest.ExitCode.OK and self._tested_nothing:
            session.exitstatus = pytest.ExitCode.NO_TESTS_COLLECTED

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if not self._results or self._pipe:
            return
        from tfrepro.results import terminal  # rich is slow to import

        terminalreporter.section("verdicts")
        width = self._config.get_terminal_writer().fullwidth
        terminalreporter.write(terminal.as_text(terminal.verdict_table(self._results), width))
        if self._tested_nothing:
            terminalreporter.line("Nothing could be tested, so this run is not a pass.", red=True)
