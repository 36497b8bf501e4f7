"""The host's start counts in every command's time, so slow libraries load only where needed."""

import subprocess
import sys

import pytest

SLOW = {"bs4", "hypothesis", "numpy", "pypi_simple", "pytest", "rattler", "requests"}
FOR_TEXT = {"jinja2", "markdown_it", "rich"}


def imported_by(*arguments):
    line = [sys.executable, "-X", "importtime", *arguments]
    finished = subprocess.run(line, capture_output=True, text=True, check=True)
    modules = {row.rpartition("|")[2].strip() for row in finished.stderr.splitlines()}
    assert "tfrepro" in modules
    return modules


@pytest.mark.parametrize(
    "line", ["--help", "list --affects 2.15.1 --json", "search cumprod", "show tf8569"]
)
def test_a_look_up_imports_nothing_that_runs_trials(line):
    modules = imported_by("-m", "tfrepro", *line.split())
    assert modules & {*SLOW, *FOR_TEXT, "tfrepro.envs", "tfrepro.trials"} == set()


@pytest.mark.parametrize(
    "tool", ["matrix", "bisect", "minimize", "report", "triage", "upgrade", "diagnose"]
)
def test_a_tool_starts_without_slow_libraries(tool):
    assert imported_by("-c", f"import tfrepro.{tool}") & SLOW == set()
