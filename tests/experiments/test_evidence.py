"""Establishing a bug, and judging variants and other labs by it, in scripted labs."""

import pytest
from scripted import SCRIPT, crashes, fails, hangs, passes, wrong_value

from tfrepro.bugs import Settings, Status, new_bug
from tfrepro.errors import Inconclusive, ToolError
from tfrepro.experiments import confirm, confirmed, establish, holds, settle, shrink
from tfrepro.model import Missing, Outcome, Verdict

BAD, GOOD = "2.21.0", "2.22.0"
VARIANT = SCRIPT + "# variant\n"


def established(world, good=GOOD, **settings):
    ends = world.lab(BAD), good and world.lab(good)
    return establish(new_bug(Settings(**settings)), world.target(), *ends)


def on_the_bad(outcome):
    return lambda run: outcome(run) if run.before(GOOD) else passes()


def is_variant(run):
    return "variant" in run.text


def test_a_steady_failure_is_established_in_forks_and_confirmed_in_one_new_process_a_side(scripted):
    world = scripted(on_the_bad(lambda run: wrong_value()))
    bug = established(world)
    assert (bug.actual, bug.expected) == (
        "AssertionError: 1 != 2",
        f"it runs to its end, as on {GOOD}",
    )
    assert not world.releases(fresh=True)
    assert confirmed(bug, world.target(VARIANT)).shown.is_fresh
    assert sum(run.fresh for run in world.runs) == 2


@pytest.mark.parametrize(
    ("behave", "message"),
    [
        (lambda run: passes(), f"On {BAD}, the script shows no bug"),
        (lambda run: crashes(), f"On {GOOD}, the script fails too"),
        (lambda run: fails(missing=Missing.API), f"On {BAD}, the script is untestable"),
        (
            lambda run: crashes() if run.before(GOOD) else fails(missing=Missing.API),
            f"On {GOOD}, the script is untestable",
        ),
    ],
)
def test_no_bug_is_established_without_a_contrast(scripted, behave, message):
    with pytest.raises(Inconclusive, match=message):
        established(scripted(behave))


def test_our_own_failure_is_no_verdict(scripted):
    with pytest.raises(ToolError, match="the disk is full"):
        established(scripted(lambda run: Outcome(Verdict.ERROR, reason="the disk is full")))


@pytest.mark.parametrize(
    ("variant", "is_the_bug"),
    [
        (fails(message="shape [7] is not allowed"), True),
        (fails(message="something else entirely"), False),
        (fails(line=2, message="shape [3] is not allowed"), False),
        (fails("TypeError", message="shape [3] is not allowed"), False),
        (passes(), False),
    ],
)
def test_a_variant_must_fail_in_the_same_place_and_words(scripted, variant, is_the_bug):
    original = fails(message="shape [3] is not allowed")
    world = scripted(on_the_bad(lambda run: variant if is_variant(run) else original))
    assert holds(established(world), world.target(VARIANT)) is is_the_bug


def test_a_variant_that_fails_on_the_good_release_too_does_not_hold(scripted):
    world = scripted(lambda run: crashes() if run.before(GOOD) or is_variant(run) else passes())
    assert not holds(established(world), world.target(VARIANT))


def test_on_a_third_release_other_words_are_the_same_bug(scripted):
    world = scripted(on_the_bad(lambda run: fails(message="old" if run.before(BAD) else "new")))
    bug = established(world)
    assert settle(bug, bug.target, world.lab("2.10.0")).shows


def test_a_bug_that_only_forks_show_is_not_confirmed(scripted):
    world = scripted(on_the_bad(lambda run: passes() if run.fresh else crashes()))
    bug = established(world)
    assert confirmed(bug, bug.target) is None
    assert confirm(bug, bug.target, world.lab(BAD)).verdict == "inconclusive"


def test_a_flaky_bug_needs_more_hits_and_more_passes(scripted):
    world = scripted(on_the_bad(lambda run: passes() if run.number % 3 else crashes()))
    bug = established(world)
    assert "flaky" in bug.notes[0]
    assert bug.repeats.hits == 2
    assert sum(not run.before(GOOD) for run in world.runs) == bug.repeats.passes > 10
    assert holds(bug, world.target(VARIANT))
    assert confirmed(bug, world.target(VARIANT))
    assert bug.stricter().repeats.hits == 6


def test_one_lucky_pass_in_a_new_process_does_not_clear_a_lab(scripted):
    def behave(run):
        is_lucky = run.before(BAD) and run.number == 1
        return passes() if is_lucky else crashes()

    world = scripted(on_the_bad(behave))
    bug = established(world)
    assert confirm(bug, bug.target, world.lab("2.20.0")).shows


def test_of_two_racing_ops_either_may_fail_first(scripted):
    world = scripted(
        on_the_bad(lambda run: fails(message="gather" if run.number % 4 else "scatter"))
    )
    bug = established(world)
    assert len(bug.signatures) == 2
    assert confirmed(bug, world.target(VARIANT))


def test_a_hang_gets_twice_the_time_to_reach_its_statement_and_in_the_end_all_of_it(scripted):
    world = scripted(on_the_bad(lambda run: hangs(line=3 if (run.timeout or 9) > 1.5 else 2)))
    bug = established(world)
    assert bug.timeout == 4
    assert bug.stricter().timeout == 16
    assert confirmed(bug, world.target(VARIANT))
    assert {run.timeout for run in world.runs if run.fresh} == {None}


def test_a_time_out_in_company_is_tried_again_alone(scripted):
    def behave(run):
        if run.before(GOOD):
            return crashes()
        is_first = sum(seen.fresh and not seen.before(GOOD) for seen in world.runs) == 1
        return hangs() if run.fresh and is_first else passes()

    world = scripted(behave)
    assert confirmed(established(world), world.target(VARIANT))


def printing(bad, good):
    return lambda run: passes(stdout=(bad if run.before(GOOD) else good)(run))


def test_a_variant_of_an_output_must_keep_the_first_token_that_differs(scripted):
    def prints(original, **variants):
        return lambda run: variants.get(run.text.split()[-1], original)

    bad = prints("a 0.5", short="0.5", other="a 7", same="0.5", moved="1 0.5")
    world = scripted(printing(bad, prints("a 0.25", short="0.25", same="0.5", moved="2 0.25")))
    bug = established(world, on="output")
    assert (bug.actual, bug.expected) == ("it prints a 0.5", f"as on {GOOD}, it prints a 0.25")
    for name in ("other", "same", "moved"):
        assert not holds(bug, world.target(f"{SCRIPT}# {name}"))
    assert confirmed(bug, world.target(f"{SCRIPT}# short")).actual == "it prints 0.5"


@pytest.mark.parametrize(
    ("bad", "message"),
    [(lambda run: "1", "prints the same"), (lambda run: str(run.number + 1), "seed its random")],
)
def test_an_output_must_differ_and_be_steady(scripted, bad, message):
    with pytest.raises(Inconclusive, match=message):
        established(scripted(printing(bad, lambda run: "1")), on="output")


def test_a_third_output_is_neither_the_bug_nor_its_absence(scripted):
    outputs = {"2.19.0": passes(stdout="3"), "2.18.0": crashes(), BAD: passes(stdout="1")}
    world = scripted(lambda run: outputs.get(str(run.version), passes(stdout="2")))
    bug = established(world, on="output")
    found = [settle(bug, bug.target, world.lab(f"2.{line}.0")).status for line in (18, 19, 20, 21)]
    assert found == [Status.UNKNOWN, Status.OTHER, Status.ABSENT, Status.SHOWS]


def taking(seconds):
    return lambda run: passes(seconds=seconds(run) if run.before(GOOD) else 1)


def test_a_variant_of_a_slowdown_must_keep_most_of_it(scripted):
    world = scripted(taking(lambda run: 2 if is_variant(run) else 9))
    bug = established(world, on="time")
    assert "8.8" in bug.actual
    assert GOOD in bug.expected
    assert not holds(bug, world.target(VARIANT))
    assert holds(bug.stricter(), world.target(SCRIPT + "# as slow"))
    assert confirmed(bug, world.target(SCRIPT + "# as slow")).shown.outcome.seconds == 9


def test_a_third_release_goes_with_the_end_whose_cost_is_nearer(scripted):
    world = scripted(taking(lambda run: {19: 2, 20: 5}.get(run.version.minor, 9)))
    bug = established(world, on="time")
    assert [settle(bug, bug.target, world.lab(name)).shows for name in ("2.19.0", "2.20.0")] == [
        False,
        True,
    ]


@pytest.mark.parametrize(
    ("behave", "message"),
    [(taking(lambda run: 1.2), "not clearly over"), (lambda run: crashes(), "cannot be compared")],
)
def test_a_cost_must_be_clearly_over_the_factor(scripted, behave, message):
    with pytest.raises(Inconclusive, match=message):
        established(scripted(behave), on="time")


def fails_at_exp(run):
    line = run.line_of("tf.exp")
    return crashes(line) if line and run.before(GOOD) else passes()


@pytest.mark.parametrize("jobs", [1, 4])
def test_the_smallest_script_does_not_depend_on_the_number_of_jobs(scripted, jobs):
    world = scripted(fails_at_exp)
    bug = established(world)
    shrunk = shrink(bug, bug.target, jobs=jobs)
    assert shrunk.script.source.text.split() == ["import", "tensorflow", "as", "tf", "tf.exp()"]
    assert shrunk.finished
    assert sum(run.fresh for run in world.runs) == 2


def test_a_step_that_new_processes_do_not_bear_out_is_taken_back(scripted):
    def behave(run):
        return passes() if run.fresh and not run.line_of("ones") else fails_at_exp(run)

    bug = established(scripted(behave))
    assert "ones" in shrink(bug, bug.target).script.source.text


def test_without_a_good_release_all_that_a_check_depends_on_is_kept(scripted):
    def behave(run):
        line = run.line_of("assert")
        return wrong_value(line) if line else passes()

    bug = established(scripted(behave), good=None)
    shrunk = shrink(bug, bug.target)
    assert "tf.ones(3)" in shrunk.script.source.text
    assert "tf.print" not in shrunk.script.source.text
    assert "Give --good" in shrunk.advice[0]
