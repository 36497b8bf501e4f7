"""`diff` and `bisect` of a project's tests, in scripted labs."""

from pathlib import Path
from xml.etree import ElementTree

import pytest
from packaging.version import Version
from scripted import fails, passes, wrong_value
from support import needs

from tfrepro.bisect import bisect
from tfrepro.bugs.suite import Suite
from tfrepro.errors import Inconclusive, UsageError
from tfrepro.experiments import establish
from tfrepro.model import Missing, Outcome, Verdict
from tfrepro.targets import Project
from tfrepro.upgrade import formats, upgrade

pytestmark = needs("2.14.0", "2.22.0")

OLD, NEW = "2.14.0", "2.22.0"


@pytest.fixture
def suite(scripted, monkeypatch):
    """Makes a project of tests, each given as what it does in a run."""
    monkeypatch.setattr("tfrepro.bugs.suite._REPEATING_SECONDS", 0)

    def suite(build=lambda lab: None, **tests):
        world = scripted(
            lambda run: {f"test_a.py::test_{name}": test(run) for name, test in tests.items()},
            build=build,
        )
        Path("test_a.py").write_text("import tensorflow\n")
        return world

    return suite


def always(run):
    return passes()


def never(run):
    return fails(line=9)


def breaks_in(release, failure=None):
    return lambda run: passes() if run.before(release) else failure or fails()


def needs_keras_2(run):
    has_it = run.pins["keras"] < "3" or run.variables.get("TF_USE_LEGACY_KERAS") == "1"
    return passes() if has_it else fails(line=5, message="Keras 3 has no such optimizer")


def needs_numpy_1(run):
    is_old = run.pins["numpy"] == "<2" or Version(run.pins["numpy"]).major == 1
    return passes() if is_old else fails(line=6)


def moved(old=OLD, new=NEW, **more):
    found = upgrade(old, new, ["pytest"], **more)
    return found, {change.test.rpartition("test_")[2]: change for change in found.changes}


def test_each_change_gets_its_release_its_package_and_a_way_out(suite):
    world = suite(
        keras=needs_keras_2,
        numpy=needs_numpy_1,
        own=breaks_in("2.21"),
        mended=lambda run: fails() if run.before("2.15") else passes(),
        always=always,
        never=never,
    )
    found, changes = moved()
    assert {name: (c.change, c.after, c.package, c.way_out) for name, c in changes.items()} == {
        "mended": ("fixed", "2.15.0", "tensorflow", None),
        "keras": (
            "introduced",
            "2.16.1",
            "keras",
            "passes with tf-keras and TF_USE_LEGACY_KERAS=1",
        ),
        "numpy": ("introduced", "2.18.0", "numpy", "passes with numpy<2"),
        "own": ("introduced", "2.21.0", "tensorflow", None),
    }
    assert (found.newest_unchanged, found.exit_code) == ("2.15.1", 1)
    assert found.unchanged == ["test_a.py::test_always"]
    assert [test.test for test in found.failing_on_both] == ["test_a.py::test_never"]
    searched = [
        run.version for run in world.runs if not run.fresh and str(run.version) not in (OLD, NEW)
    ]
    assert len(searched) == len(set(searched))
    assert "3 broken, 1 fixed, 1 unchanged, 1 failing on both." in formats.as_text(found)
    assert "| breaks in 2.16.1 | Keras 3 |" in formats.as_markdown(found)
    assert len(ElementTree.fromstring(formats.as_junit(found)).findall(".//failure")) == 3
    formats.export(found, Path("report.md"))
    assert "### Failing on both ends" in Path("report.md").read_text()


def test_two_cures_are_tried_together(suite):
    def needs_both(run):
        return needs_keras_2(run) if needs_keras_2(run).symptom else needs_numpy_1(run)

    suite(both=needs_both, numpy=needs_numpy_1)
    way_out = moved()[1]["both"].way_out
    assert way_out == "passes with tf-keras and numpy<2 and TF_USE_LEGACY_KERAS=1"


def test_a_way_out_says_what_it_breaks_or_where_it_ends(suite):
    def modern(run):
        return fails() if run.pins["numpy"] == "<2" else passes()

    suite(modern=modern, numpy=needs_numpy_1)
    assert moved()[1]["numpy"].way_out.endswith(", but then test_a.py::test_modern fails")

    def build(lab):
        if lab.options.extras and str(lab.subject) == NEW:
            raise UsageError("it does not fit")

    suite(build, numpy=needs_numpy_1)
    assert moved()[1]["numpy"].way_out == "passes with numpy<2 on 2.18.0"


def test_a_wrong_value_is_tried_without_onednn(suite):
    def rounds(run):
        is_off = run.variables.get("TF_ENABLE_ONEDNN_OPTS") == "0"
        return passes() if is_off or run.before("2.21") else wrong_value()

    suite(rounds=rounds)
    assert moved()[1]["rounds"].way_out == "passes with TF_ENABLE_ONEDNN_OPTS=0"


def test_tensorflow_is_not_blamed_while_a_suspect_is_untried(suite):
    def build(lab):
        if lab.options.extras:
            raise UsageError("it does not fit")

    suite(build, own=breaks_in("2.18"))
    change = moved()[1]["own"]
    assert (change.package, change.suspects) == (None, ["tensorflow", "numpy"])


def test_a_flaky_test_and_one_without_a_verdict_are_set_apart(suite):
    suite(
        flaky=lambda run: passes() if run.before(NEW) or run.number % 2 == 0 else fails(),
        gpu=breaks_in(NEW, Outcome(Verdict.UNTESTABLE, reason="no card")),
        always=always,
    )
    found, changes = moved()
    assert (changes, found.newest_unchanged) == ({}, NEW)
    assert [test.reason[:11] for test in found.undecided] == ["it is flaky", "on 2.22.0: "]


def test_a_test_that_fails_only_among_the_others_is_not_called_flaky(suite):
    suite(late=lambda run: passes() if run.only or run.before("2.21") else fails(), always=always)
    assert moved()[1]["late"].after == "2.21.0"


def test_a_package_that_a_release_no_longer_brings_is_a_break(suite):
    suite(lost=breaks_in("2.21", fails("ImportError", missing=Missing.PACKAGE)), always=always)
    assert moved()[1]["lost"].change == "introduced"


def test_a_way_back_is_a_move_too(suite):
    suite(new=lambda run: fails() if run.before("2.20") else passes())
    found, changes = moved(NEW, OLD)
    assert (changes["new"].before, changes["new"].after) == ("2.20.0", "2.19.1")
    assert "The oldest release that the project can use unchanged: 2.20.0." in formats.as_text(
        found
    )


def test_a_slower_test_is_found(suite):
    suite(slower=lambda run: passes(seconds=1 if run.before(NEW) else 4), always=always)
    found, changes = moved(on="time")
    assert [(name, change.is_slowdown) for name, change in changes.items()] == [("slower", True)]
    assert "1 slower, 1 unchanged" in formats.as_text(found)


def test_nothing_is_claimed_where_nothing_ran(suite):
    suite(a=lambda run: fails(missing=Missing.PACKAGE))
    with pytest.raises(Inconclusive, match="nothing could be judged"):
        moved()


def test_a_bisection_watches_the_tests_that_change(suite):
    suite(first=breaks_in("2.16"), second=breaks_in("2.20", fails(line=7)), never=never)
    found = bisect(["pytest"], OLD, NEW)
    assert [(b.after, b.change) for b in found.boundaries] == [
        ("2.16.1", "introduced"),
        ("2.20.0", "introduced"),
    ]
    assert "script.py:7: ValueError: it broke (test_a.py::test_second)" in found.to_markdown()
    assert [stretch.behaviour for stretch in found.stretches] == [
        "works",
        "fails 1 test",
        "fails 2 tests",
    ]
    assert "test_a.py::test_never" in found.notes[0]
    assert found.command.endswith("-- pytest")


def test_a_test_that_only_forks_fail_names_no_boundary(suite):
    suite(forked=lambda run: passes() if run.fresh else breaks_in("2.20")(run))
    assert not bisect(["pytest"], OLD, NEW).boundaries


def test_a_suite_is_established_on_the_tests_that_break(suite):
    world = suite(broken=breaks_in(NEW), never=never)
    project = Project.running(["pytest"])
    bug = establish(Suite(), project, world.lab(NEW), world.lab(OLD))
    assert bug.watched == ("test_a.py::test_broken",)
    with pytest.raises(Inconclusive, match="No test passes on"):
        establish(Suite(), project, world.lab(OLD), world.lab(NEW))
