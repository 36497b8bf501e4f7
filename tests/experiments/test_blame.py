"""The search for the smallest change of a setup that flips a bug, in scripted labs."""

import pytest
from packaging.version import Version
from scripted import crashes, fails, passes

from tfrepro.bugs import Failure
from tfrepro.errors import UsageError
from tfrepro.experiments import blame, establish
from tfrepro.experiments.packages import swap_of
from tfrepro.experiments.switches import switches_for

BAD, GOOD = "2.21.0", "2.22.0"
SWITCHES = switches_for(Version(BAD), Version(GOOD))


def blamed(world, groups, **more):
    bug = establish(Failure(), world.target(), world.lab(BAD), world.lab(GOOD))
    return blame(bug, bug.target, world.labs, bug.bad, bug.good, groups, **more)


def cured_by(cures):
    return lambda run: crashes() if run.before(GOOD) and not cures(run) else passes()


@pytest.mark.parametrize(
    ("cures", "name", "advice"),
    [
        (lambda run: "without_xla" in run.prelude, "XLA", "jit_compile=False"),
        (lambda run: "folding" in run.prelude, "Grappler's constant_folding", "folding': False"),
        (lambda run: run.variables.get("TF_ENABLE_ONEDNN_OPTS") == "1", "oneDNN", "OPTS=1"),
        (
            lambda run: "remapping" in run.prelude and "loop_opt" in run.prelude,
            "Grappler's remapping and Grappler's loop_optimization",
            ", and call",
        ),
    ],
)
def test_the_smallest_set_of_switches_is_found(scripted, cures, name, advice):
    cause = blamed(scripted(cured_by(cures)), SWITCHES).cause
    assert cause.intervention.name == name
    assert advice in cause.intervention.advice


def test_one_run_clears_a_whole_group(scripted):
    world = scripted(cured_by(lambda run: False))
    found = blamed(world, SWITCHES)
    assert found.cause is None
    assert "Grappler's remapping" in found.cleared
    assert len(found.tried) == len(SWITCHES)
    assert not world.releases(fresh=True)


@pytest.mark.parametrize(
    "cures",
    [
        lambda run: "without_xla" in run.prelude and not run.fresh,
        lambda run: "without_xla" in run.prelude or run.fresh,
    ],
    ids=["only in a fork", "a new process has no bug anyway"],
)
def test_a_flip_must_hold_in_new_processes(scripted, cures):
    found = blamed(scripted(cured_by(cures)), SWITCHES)
    assert found.cause is None
    assert "XLA" not in found.cleared


def test_a_switch_that_breaks_something_else_is_neither_blamed_nor_cleared(scripted):
    def behave(run):
        return fails(line=2) if "without_xla" in run.prelude else cured_by(lambda run: False)(run)

    found = blamed(scripted(behave), SWITCHES)
    assert (found.cause, found.tried[0].effect) == (None, "untestable")


def test_a_cause_that_is_not_sound_is_passed_over(scripted):
    world = scripted(cured_by(lambda run: "xla" in run.prelude or "deterministic" in run.prelude))
    found = blamed(world, SWITCHES, is_sound=lambda switch: switch.name != "XLA")
    assert found.cause.intervention.name == "determinism"


def test_what_the_bad_release_cannot_take_is_tried_the_other_way_round(scripted):
    def build(lab):
        if "scipy==2" in lab.options.extras:
            raise UsageError("it does not fit")

    def behave(run):
        return crashes() if run.before(GOOD) or run.pins.get("scipy") == "1" else passes()

    found = blamed(scripted(behave, build=build), [[swap_of("scipy", bad="1", good="2")]])
    assert [tried.effect for tried in found.tried] == ["uninstallable", "flips"]
    assert found.cause.host.title == GOOD


def test_an_old_release_gets_only_the_switches_that_it_has():
    groups = switches_for(Version("1.15.5"), Version("2.0.0"))
    advice = {switch.name: switch.advice for group in groups for switch in group}
    assert not advice.keys() & {"XLA", "oneDNN", "determinism"}
    assert "enable_v2_behavior" in advice["2.x behaviour"]
    assert "rewrite_options has remapping=OFF" in advice["Grappler's remapping"]
