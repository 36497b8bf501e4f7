"""The pool of labs, on real releases."""

import threading

import psutil
import pytest
from support import AVAILABLE, CALLS_TENSORFLOW, OLD, needs, real

from tfrepro.experiments.evidence import start_soon
from tfrepro.model import Options
from tfrepro.source.script import Source
from tfrepro.targets import Script
from tfrepro.trials import machine, pool, runtime
from tfrepro.trials.pool import Labs


def workers():
    children = psutil.Process().children(recursive=True)
    return {child.pid for child in children if child.status() != psutil.STATUS_ZOMBIE}


def test_one_setup_has_one_lab():
    release, labs = AVAILABLE[OLD], Labs()
    assert labs.of(release) is labs.of(release, Options())
    assert labs.of(release) is not labs.of(release, Options(variables={"A": "1"}))
    assert labs.of(release) is not labs.of(release.on_python("3.99"))


@real
def test_a_trial_uses_the_import_that_began_ahead_of_it(run, old):
    old.prepare()
    before = workers()
    with Labs() as labs:
        lab = labs.of(old.subject)
        lab.start_soon()
        assert run("pass", lab).verdict == "clean"
        assert len(lab._runtime.workers) == 1
    assert workers() <= before


def script_that_starts_with(tmp_path, start, body=""):
    path = tmp_path / "script.py"
    path.write_text(f"import os, sys\n{start}\nimport tensorflow as tf\n{body}\n{CALLS_TENSORFLOW}")
    return Script(Source(path))


@real
@pytest.mark.parametrize(
    ("start", "imported_with"),
    [
        ("", [set()]),
        ("os.environ['TF_CPP_MIN_LOG_LEVEL'] = '3'", [{("TF_CPP_MIN_LOG_LEVEL", "3")}]),
        ("os.environ['PYTHONHASHSEED'] = '7'", []),  # too late in a script, and not in a worker
        ("print('first')", []),
    ],
)
def test_only_an_import_that_the_script_can_use_is_made_ahead(old, tmp_path, start, imported_with):
    old.prepare()
    script = script_that_starts_with(tmp_path, start)
    with Labs() as labs:
        lab = labs.of(old.subject)
        start_soon(script, lab)
        lab._runtime._head_start.join()
        assert script.run(lab).verdict == "clean"
        assert [extra for imports, extra in lab._runtime.workers if imports] == imported_with


@real
@needs("2.22.0")
def test_a_script_whose_variable_breaks_the_import_is_judged_as_in_a_new_process(tmp_path):
    script = script_that_starts_with(tmp_path, "os.environ['KERAS_BACKEND'] = 'unheard_of'")
    with Labs() as labs:
        lab = labs.of(AVAILABLE["2.22.0"])
        start_soon(script, lab)
        outcomes = [script.run(lab, fresh=fresh) for fresh in (False, True)]
    assert [outcome.verdict for outcome in outcomes] == ["reproduced", "reproduced"]
    assert outcomes[0].symptom.name == outcomes[1].symptom.name


@real
def test_an_import_that_is_given_up_leaves_nothing_and_can_begin_again(run, newest, monkeypatch):
    newest.prepare()
    monkeypatch.setattr(machine, "cores", lambda: 2)
    before = workers()
    with Labs() as labs:
        lab = labs.of(newest.subject)
        labs.look_ahead([lab], lambda lab: lab.start_soon())
        while workers() <= before:
            assert lab.is_starting
        labs.look_ahead([], lambda lab: lab.start_soon())
        assert not lab.is_starting
        assert workers() <= before
        assert run("pass", lab).verdict == "clean"


@real
@needs("1.0.1")
def test_the_lab_that_was_idle_longest_is_closed_but_never_a_busy_one(old, tmp_path, monkeypatch):
    monkeypatch.setattr(pool, "_FEWEST_OPEN", 2)
    monkeypatch.setattr(pool, "_MOST_OPEN", 2)
    with Labs() as labs:
        busy, idle, recent = (labs.of(old.subject, Options(timeout=limit)) for limit in (1, 2, 3))
        with busy.workspace(Source(tmp_path / "a.py", b"", alone=True)):
            for lab in (busy, idle, recent):
                lab.prepare()
            labs.of(old.subject)
            assert [lab.is_open for lab in (busy, idle, recent)] == [True, False, True]


@real
def test_a_lab_that_closes_during_its_build_stays_closed(old, monkeypatch):
    old.prepare()
    has_begun, may_go_on, really_open = (
        threading.Event(),
        threading.Event(),
        runtime.open_environment,
    )

    def open_slowly(*release, **options):
        has_begun.set()
        may_go_on.wait()
        return really_open(*release, **options)

    monkeypatch.setattr(runtime, "open_environment", open_slowly)
    with Labs() as labs:
        lab = labs.of(old.subject)
        lab.start_soon()
        has_begun.wait()
    may_go_on.set()
    lab._runtime._head_start.join()
    assert not lab.is_open


@real
def test_a_worker_with_a_trial_is_not_closed_to_make_room(old, tmp_path, monkeypatch):
    monkeypatch.setattr(runtime, "_MOST_WORKERS", 1)
    source = Source(tmp_path / "a.py", CALLS_TENSORFLOW.encode(), alone=True)
    with Labs() as labs:
        lab = labs.of(old.subject)
        with lab.workspace(source) as workspace, lab.trial(workspace) as trial:
            lab.worker(preload=False)
            assert trial.run_script().verdict == "clean"
