"""Gathers the results where pytest reports: on disk as they arrive, and in a table at the end."""

import json
import os
from collections.abc import Sequence
from pathlib import Path

import pytest

from tfrepro.corpus.gpu_status import gpu_statuses_in, with_status
from tfrepro.model import Outcome, Result, Verdict, overall
from tfrepro.output.scrubbing import Scrub, for_terminal
from tfrepro.plugin import is_case_file
from tfrepro.plugin.collection import case_in
from tfrepro.results.grid import build_grid, tally
from tfrepro.results.store import Encoder, ResultLog
from tfrepro.trials.lab import Lab


class Reporter:
    """The pytest plugin that logs each result, and prints their table."""

    def __init__(
        self, config: pytest.Config, labs: Sequence[Lab], log: Path | None, pipe: int | None
    ) -> None:
        self._config, self._labs = config, labs
        self._results: list[Result] = []
        self._others_passed = False
        self._log = ResultLog(log) if log else None
        self._pipe = None
        self._encoder = Encoder()
        if pipe is not None:
            os.set_inheritable(pipe, False)
            self._pipe = open(pipe, "wb", closefd=False)  # noqa: SIM115  (lives as long as we do)

    @pytest.hookimpl(tryfirst=True)  # before pytest shows the report, or writes it
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if data := getattr(report, "tfrepro", None):
            result = Result.from_json(json.loads(data))
            self._record(result)
            self._scrub(report, result.rerun)
        elif not hasattr(report, "tfrepro"):
            self._others_passed |= report.passed and report.when == "call"
            if report.failed:
                self._record_breakdown(report)

    def _scrub(self, report: pytest.TestReport, rerun: str) -> None:
        """Take the secrets out of a report, which pytest prints and also puts into --junitxml."""
        scrub = Scrub(for_a_file=bool(self._config.getoption("xmlpath", None)))
        if isinstance(report.longrepr, str):
            parts = report.longrepr.split(rerun)
            report.longrepr = scrub.command(rerun).join(map(scrub.text, parts))
        elif isinstance(report.longrepr, tuple):
            path, line, reason = report.longrepr
            report.longrepr = (scrub.text(path), line, scrub.text(reason))
        if hasattr(report, "wasxfail"):
            report.wasxfail = scrub.text(report.wasxfail)
        report.sections = [(title, scrub.text(text)) for title, text in report.sections]

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self._record_breakdown(report)

    def _record_breakdown(self, report: pytest.CollectReport | pytest.TestReport) -> None:
        """Record an error for a case whose file does not import, or whose xdist worker died."""
        path = self._config.rootpath / report.fspath
        for lab in self._labs if is_case_file(path) else ():
            cause = report.longreprtext.strip().rpartition("\n")[2].removeprefix("E").strip()
            case, outcome = (
                case_in(path.parent),
                Outcome(Verdict.ERROR, reason=f"{path.name} broke: {cause}"),
            )
            where = {"target": case.id, "location": case.location, "detail": report.longreprtext}
            self._record(lab.result(outcome, lab.spec().flags, **where))

    def _record(self, result: Result) -> None:
        self._results.append(result)
        if self._log:
            self._log.add(result)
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
        terminalreporter.section("verdicts")
        statuses = gpu_statuses_in(self._results, None)
        for target, cells in build_grid(self._results).items():
            for cell in cells:
                heading = f"{target} on {cell.setup.label}: {cell.verdict}"
                heading = with_status(heading, statuses.get(target))
                terminalreporter.line(for_terminal(heading), bold=True)
                for verdict, title, seen in cell.rows():
                    text = f"\n{' ' * 15}".join(filter(None, [title, seen]))
                    terminalreporter.line(for_terminal(f"  {verdict:13}{text}"))
        terminalreporter.line(tally(self._results))
        if self._tested_nothing:
            terminalreporter.line("Nothing could be tested, so this run is not a pass.", red=True)
