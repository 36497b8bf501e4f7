"""Wakes the plugin up: reads the options, and registers its parts."""

import json
import os
from pathlib import Path

import pytest

from tfrepro import progress
from tfrepro.corpus.marks import DESCRIPTIONS
from tfrepro.errors import TfreproError, UsageError
from tfrepro.model import Options
from tfrepro.output.scrubbing import for_terminal
from tfrepro.plugin import fixtures
from tfrepro.plugin.collection import Collector, case_in
from tfrepro.plugin.judge import CaseJudge
from tfrepro.plugin.ordinary import Sender
from tfrepro.plugin.reporter import Reporter
from tfrepro.results.resume import Shard, finished_in
from tfrepro.trials.early_import import lab_for
from tfrepro.trials.lab import subjects_of


def activate(config: pytest.Config) -> None:
    for line in DESCRIPTIONS:
        config.addinivalue_line("markers", line)
    _show_progress(config)
    # Set when `tfrepro run` is the caller: where results go, and which tests it wants.
    sheet = os.environ.get("TFREPRO_ORDERS")
    orders = json.loads(Path(sheet).read_text()) if sheet else {}
    get = config.getoption
    try:
        results = get("--tf-results") and Path(get("--tf-results"))
        if get("--tf-resume") and not results:
            raise UsageError("--tf-resume carries on from a file: name it with --tf-results.")
        options = Options.parse(lambda flag: get(f"--tf-{flag.name}"))
        labs = [
            lab_for(subject, options) for subject in subjects_of(get("--tf"), get("--tf-python"))
        ]
        shard = Shard.parse(get("--tf-shard")) if get("--tf-shard") else None
        finished = finished_in(results if get("--tf-resume") else None)
        if not (hasattr(config, "workerinput") or orders.get("marks")):
            reporter = Reporter(config, labs, None if orders else results, orders.get("pipe"))
            config.pluginmanager.register(reporter, "tfrepro-reporter")
    except TfreproError as error:
        raise pytest.UsageError(for_terminal(str(error))) from None
    for cleanup in (case_in.cache_clear, *(lab.close for lab in labs)):
        config.add_cleanup(cleanup)
    config.pluginmanager.register(Collector(labs, orders, shard, finished), "tfrepro-cases")
    config.pluginmanager.register(CaseJudge(orders.get("failing_calls")), "tfrepro-judge")
    config.pluginmanager.register(fixtures, "tfrepro-fixtures")
    if not orders and (get("--tf") is not None or get("--tf-python")):
        config.pluginmanager.register(Sender(config, labs), "tfrepro-sender")


def _show_progress(config: pytest.Config) -> None:
    """Print progress past pytest's capture, since a build takes a while."""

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
