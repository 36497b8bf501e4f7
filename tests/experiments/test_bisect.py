"""`bisect` from end to end, in scripted labs."""

import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from packaging.version import Version
from scripted import SCRIPT, crashes, fails, hangs, passes, wrong_value

from tfrepro.bisect import bisect
from tfrepro.errors import ToolError, Untestable, UsageError
from tfrepro.model import Missing, Outcome, Verdict
from tfrepro.releases import catalogue, index
from tfrepro.trials import machine

FINALS = [
    str(release)
    for release in catalogue.shipped()
    if release.runs_here and not release.version.is_prerelease and release.version >= Version("2.1")
]
ENDS = {"bad": "2.10.0", "good": "2.22.0"}

pytestmark = pytest.mark.skipif("2.1.0" not in FINALS, reason="needs wheels of all 2.x releases")


def changes(found):
    return [(boundary.before, boundary.after, boundary.change) for boundary in found.boundaries]


def fixed_in(release, failure=None):
    return lambda run: (failure or wrong_value()) if run.before(release) else passes()


@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from(FINALS[1:]), st.sampled_from([2, 16]))
def test_any_fix_is_placed_by_the_same_steps_on_any_number_of_cores(
    scripted, monkeypatch, release, cores
):
    answers = []
    for count in (1, cores):
        monkeypatch.setattr(machine, "cores", lambda count=count: count)
        world = scripted(fixed_in(release))
        found = bisect(world.script(), bad=FINALS[0], good=FINALS[-1])
        answers.append((found, world.releases(fresh=False)))
    assert answers[0] == answers[1]
    before = FINALS[FINALS.index(release) - 1]
    assert changes(found) == [(before, release, "fixed")]
    assert sorted(world.releases(fresh=True)) == sorted([before, release])


def wrong_then_crashing(line_of_the_crash):
    def behave(run):
        if run.before("2.14"):
            return wrong_value(line=4)
        return crashes(line_of_the_crash) if run.before("2.20") else passes()

    return behave


@pytest.mark.parametrize("line_of_the_crash", [3, 4, 5])
@pytest.mark.parametrize("ends", [ENDS, {"bad": "2.10.0"}, {}])
def test_a_wrong_value_then_a_crash_then_a_fix_are_told_as_that(scripted, ends, line_of_the_crash):
    found = bisect(scripted(wrong_then_crashing(line_of_the_crash)).script(), **ends)
    if not ends and line_of_the_crash == 5:  # then the wrong value may only hide the crash
        assert changes(found)[-1] == ("2.19.1", "2.20.0", "fixed")
        return
    assert [change[:2] for change in changes(found)] == [("2.13.1", "2.14.0"), ("2.19.1", "2.20.0")]
    first_line = found.to_markdown().splitlines()[0]
    assert " to 2.13.1 it gives a wrong value. From 2.14.0 to 2.19.1 it crashes with" in first_line
    assert "untestable" not in found.to_markdown()


def test_a_crash_that_becomes_a_proper_error_is_a_change(scripted):
    world = scripted(lambda run: crashes() if run.before("2.16") else fails("InvalidArgumentError"))
    found = bisect(world.script(), **ENDS)
    assert changes(found) == [("2.15.1", "2.16.1", "changed")]
    assert "The good end does not pass: 2.22.0 fails with InvalidArgumentError" in found.notes[0]


def test_a_failure_that_hides_the_bug_does_not_pass_for_its_introduction(scripted):
    world = scripted(lambda run: wrong_value() if run.before("2.16") else fails(line=2))
    assert changes(bisect(world.script(), **ENDS)) == [("2.15.1", "2.16.1", "changed")]


def test_a_release_too_old_to_reach_the_bug_is_no_boundary(scripted):
    def behave(run):
        return fails("TypeError", line=2) if run.before("2.4") else fixed_in("2.20")(run)

    found = bisect(scripted(behave).script(), bad="2.10.0")
    assert changes(found) == [("2.19.1", "2.20.0", "fixed")]
    assert "it fails elsewhere, at script.py:2" in found.tried[0].detail


def test_two_hangs_in_other_places_are_not_told_apart(scripted):
    def behave(run):
        return hangs(line=3 if run.before("2.18") else 2) if run.before("2.20") else passes()

    (boundary,) = bisect(scripted(behave).script(), **ENDS).boundaries
    assert (boundary.before, boundary.untestable[0]) == ("2.17.1", "2.18.0")
    assert boundary.headline == "fixed in 2.18.0 or 2.19.0 or 2.20.0"


def test_the_mark_claims_nothing_beyond_the_releases_tried(scripted):
    found = bisect(scripted(fixed_in("2.20")).script(), **ENDS)
    assert found.affects == '@pytest.mark.affects(">=2.10,<2.20")'
    assert "starts at 2.10.0: nothing is known of older" in found.notes[-1]
    world = scripted(lambda run: passes() if run.before("2.5") else crashes())
    assert bisect(world.script(), good="2.1.0", bad="2.8.4").affects.endswith('(">=2.5,<=2.8.4")')
    assert bisect(world.script(), good="2.1.0", bad="latest").affects.endswith('(">=2.5")')


def test_only_the_packages_that_matter_are_named(scripted):
    world = scripted(fixed_in("2.16"))
    found = bisect(world.script(), **ENDS)
    assert len(found.boundaries[0].differences) > 10
    assert set(found.boundaries[0].suspects) <= {"python", "numpy"}
    assert "grpcio" not in found.to_markdown()
    found = bisect(world.script(SCRIPT + "tf.keras.Model()\n"), **ENDS)
    assert "Keras 2.15.0 to 3." in found.to_markdown()


def test_it_says_when_there_were_no_nightlies(scripted, monkeypatch):
    monkeypatch.setattr("tfrepro.experiments.axes.select", lambda name: _without_nightlies(name))
    found = bisect(scripted(fixed_in("2.12.0rc0")).script(), nightly=True, **ENDS)
    assert found.boundaries[0].after == "2.12.0rc0"
    assert "no nightlies between 2.11.1 and 2.12.0rc0" in found.to_markdown()


def _without_nightlies(name):
    from tfrepro.releases import select

    return [] if name == "nightly" else select(name)


def test_a_backport_is_named(scripted):
    found = bisect(scripted(fixed_in("2.15.1")).script(), **ENDS)
    assert found.boundaries[0].backport_of == "2.16.1"


@pytest.mark.parametrize(
    ("behave", "ends", "message"),
    [
        (lambda run: passes(), ENDS, "it passes on every"),
        (lambda run: crashes(), {}, "it fails on every"),
        (lambda run: fails(missing=Missing.API), {}, "untestable on every release"),
        (lambda run: fails(missing=Missing.API), ENDS, "The end 2.10.0 is untestable"),
        (lambda run: Outcome(Verdict.INCONCLUSIVE, reason="noise"), {}, "inconclusive: noise"),
        (lambda run: passes() if run.fresh else fixed_in("2.20")(run), ENDS, "only forks fail"),
        (lambda run: crashes(2) if run.fresh else fixed_in("2.20")(run), ENDS, "behaves otherwise"),
    ],
)
def test_no_boundary_is_explained(scripted, behave, ends, message):
    found = bisect(scripted(behave).script(), **ends)
    assert (found.boundaries, found.affects) == ([], None)
    assert message in found.notes[0]


def test_ends_the_other_way_round_are_noticed(scripted):
    found = bisect(scripted(fixed_in("2.20")).script(), good="2.10.0", bad="2.22.0")
    assert "the other way round" in found.notes[0]


def test_in_an_upgrade_an_api_that_is_gone_is_a_break(scripted):
    world = scripted(lambda run: passes() if run.before("2.16") else fails(missing=Missing.API))
    assert changes(bisect(world.script(), good="2.10.0", bad="2.22.0")) == [
        ("2.15.1", "2.16.1", "introduced")
    ]
    world = scripted(fixed_in("2.16", fails(missing=Missing.API)))
    assert not bisect(world.script(), **ENDS).boundaries


def test_every_line_finds_a_bug_that_came_back(scripted):
    world = scripted(lambda run: passes() if 12 <= run.version.minor < 14 else crashes())
    found = bisect(world.script(), every=True, **ENDS)
    assert [change[1:] for change in changes(found)] == [
        ("2.12.0", "fixed"),
        ("2.14.0", "introduced"),
    ]
    assert found.command.endswith("--good 2.22.0 --bad 2.10.0 --all")


def test_a_bug_that_is_rare_on_one_release_still_counts_there(scripted):
    def behave(run):
        is_rare = run.version.minor == 19
        return passes() if is_rare and run.number % 4 else fixed_in("2.20")(run)

    found = bisect(scripted(behave).script(), **ENDS)
    assert changes(found) == [("2.19.1", "2.20.0", "fixed")]
    assert "flaky" in found.notes[0]


def test_a_change_of_wording_is_noted(scripted):
    def behave(run):
        return fixed_in("2.20", fails(message="old" if run.before("2.12") else "new"))(run)

    assert (
        "The symptom changes between 2.10.0 and"
        in bisect(scripted(behave).script(), **ENDS).notes[0]
    )


def test_an_interrupted_search_carries_on(scripted):
    def breaks_off(run):
        is_an_end = str(run.version) in ENDS.values()
        return fixed_in("2.20")(run) if is_an_end else Outcome(Verdict.ERROR, reason="No disk.")

    with pytest.raises(ToolError, match="carries on from here"):
        bisect(scripted(breaks_off).script(), **ENDS)
    world = scripted(fixed_in("2.20"))
    assert changes(bisect(world.script(), **ENDS)) == [("2.19.1", "2.20.0", "fixed")]
    assert not set(ENDS.values()) & set(world.releases())


def test_each_output_gets_its_boundary(scripted):
    world = scripted(lambda run: passes(stdout=f"same\nvalue {run.version.minor // 7}"))
    found = bisect(world.script(), on="output", **ENDS)
    assert [change[1:] for change in changes(found)] == [
        ("2.14.0", "changed"),
        ("2.21.0", "changed"),
    ]
    assert [side.detail for side in found.boundaries[0].sides] == ["value 1", "value 2"]


@pytest.mark.parametrize(("old", "new", "change"), [(1, 5, "introduced"), (5, 1, "fixed")])
def test_a_step_in_cost_is_placed(scripted, old, new, change):
    world = scripted(lambda run: passes(seconds=old if run.before("2.18") else new))
    assert changes(bisect(world.script(), on="time", **ENDS)) == [("2.17.1", "2.18.0", change)]


def test_a_gradual_change_in_cost_names_no_release(scripted):
    world = scripted(lambda run: passes(memory=int(1e9 * 1.1**run.version.minor)))
    found = bisect(world.script(), on="memory", **ENDS)
    assert not found.boundaries
    assert "changes gradually" in found.notes[0]


def numpy_is_old(run):
    return Version(run.pins["numpy"]) < Version("2.0.1")


def test_a_package_is_blamed_and_then_searched(scripted, monkeypatch):
    versions = ["1.26.4", "2.0.0", "2.0.1", "2.0.2"]
    monkeypatch.setattr(index, "versions_of", lambda *_: dict.fromkeys(map(Version, versions)))
    world = scripted(lambda run: wrong_value() if numpy_is_old(run) else passes())
    found = bisect(world.script(), blame=True, **ENDS)
    (boundary,) = found.boundaries
    assert boundary.blamed == ["numpy"] == found.to_json()["boundaries"][0]["blamed"]
    assert boundary.within[0].headline == "fixed in NumPy 2.0.1"
    assert "**The change is in NumPy, not in TensorFlow.**" in found.to_markdown()
    assert "numpy/compare/v2.0.0...v2.0.1" in found.to_markdown()
    assert json.loads(json.dumps(found.to_json()))["probes"] == len(found.tried)
    alone = bisect(world.script(), "2.0", "1.26", package="numpy", tf="2.18.0")
    assert changes(alone) == [("2.0.0", "2.0.1", "fixed")]
    with pytest.raises(UsageError, match="has no numpy 3"):
        bisect(world.script(), "3", package="numpy")


def test_a_package_that_could_not_be_tried_is_not_cleared(scripted):
    def build(lab):
        if any(extra.startswith("keras") for extra in lab.options.extras):
            raise UsageError("no such version")
        if lab.subject.cpu_wheel().other_python:
            raise Untestable("no such wheel")

    found = bisect(scripted(fixed_in("2.16"), build=build).script(), blame=True, **ENDS)
    assert "so the change is in TensorFlow or keras or python." in found.to_markdown()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"tf": "2.20.0"}, "add --package"),
        ({"package": "keras", "blame": True}, "give one of them"),
        ({"good": "2.20.0", "bad": "2.20.0"}, "give two releases"),
        ({"expect": "("}, "no regular expression"),
        ({"on": "output", "expect": "x"}, "drop it"),
        ({"on": "smell"}, "is unknown"),
        ({"workload": "f"}, "add --on time"),
        ({"on": "time", "workload": "1 +"}, "is no call"),
        ({"on": "time", "factor": 1}, "is no change"),
        ({"confidence": 2}, "--confidence in"),
    ],
)
def test_a_senseless_request_is_refused_before_anything_runs(scripted, arguments, message):
    world = scripted(lambda run: passes())
    with pytest.raises(UsageError, match=message):
        bisect(world.script(), **arguments)
    assert not world.runs
