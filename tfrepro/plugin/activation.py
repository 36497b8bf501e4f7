"""Wakes the plugin up: reads the options, and registers its parts."""

import json
import os
from pathlib import Path

import pytest

from tfrepro import progress
from tfrepro.errors import TfreproError, UsageError
from tfrepro.plugin import fixtures, marks
from tfrepro.plugin.collection import Collector
from tfrepro.plugin.judge import Judge
from tfrepro.plugin.reporter import Reporter
from tfrepro.results.resume import Finished, Shard
from tfrepro.trials.head_start import lab_for
from tfrepro.trials.lab import subjects_of
from tfrepro.trials.pytest_flags import from_flags


def activate(config: pytest.Config) -> None:
    for line in marks.DESCRIPTIONS:
        config.addinivalue_line("markers", line)
    _show_progress(config)
    # Set when `tfrepro run` is the caller: where results go, and which tests it wants.
    runner = json.loads(os.environ.get("TFREPRO_RUNNER", "{}"))
    get = config.getoption
    try:
        results = get("--tf-results") and Path(get("--tf-results"))
        if get("--tf-resume") and not results:
            raise UsageError("--tf-resume carries on from a file: name it with --tf-results.")
        options = from_flags(get)
        labs = [lab_for(each, options) for each in subjects_of(get("--tf"), get("--tf-python"))]
        collector = Collector(
            labs,
            selections=runner.get("selections"),
            shard=Shard.parse(get("--tf-shard")) if get("--tf-shard") else None,
            finished=Finished(results if get("--tf-resume") else None),
        )
        if not hasattr(config, "workerinput"):
            reporter = Reporter(
                config, journal=None if runner else results, pipe=runner.get("pipe")
            )
            config.pluginmanager.register(reporter, "tfrepro-reporter")
    except TfreproError as error:
        raise pytest.UsageError(str(error)) from None
    for lab in labs:
        config.add_cleanup(lab.close)
    config.pluginmanager.register(collector, "tfrepro-cases")
    config.pluginmanager.register(Judge(scenes=runner.get("scenes")), "tfrepro-judge")
    config.pluginmanager.register(fixtures, "tfrepro-fixtures")


def _show_progress(config: pytest.Config) -> None:
    """A build takes a while, and must not hide behind pytest's capture."""

    def say(text: str) -> None:
        capture = config.pluginmanager.get_plugin("capturemanager")
        if capture is None:
            plain(text)
            return
        with capture.global_and_fixture_disabled():
            plain(text)

    def restore() -> None:
        progress.redirect(plain)

    plain = progress.redirect(say)
    config.add_cleanup(restore)
