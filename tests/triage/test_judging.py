"""How a triage comes to its first verdict, against a scripted lab."""

from dataclasses import replace

import pytest
from scripted import crashes, fails, hangs, passes
from triage.acting import (
    CODE,
    LOG,
    MESSAGE,
    START,
    SUM,
    WRONG_SUM,
    adds,
    as_reported,
    bug_between,
    by_itself,  # noqa: F401
    lacks,
    played,
    quickly,
    raised,
    report_of,
    reshapes,
    shown,
    triaged,
)

from tfrepro.errors import ToolError, UsageError
from tfrepro.model import Missing, Outcome, Verdict

TIMES = """import time
for name in ("small", "large"):
    start = time.time()
    tf.ones(1)
    print(name, time.time() - start)"""
COMPILED = "f = tf.function(lambda x: x + 1, jit_compile=True)\nprint(f(tf.ones(1)))"
IDLE_WORDS = [
    "I am stuck, please help.",
    "My whole project hangs on this.",
    "Sorry for the slow reply.",
    "This error is driving me mad.",
    "I have plenty of memory.",
]


@pytest.mark.parametrize(
    ("outcome", "verdict", "detail"),
    [
        (as_reported(), "reproduced", LOG),
        (passes(), "clean", ""),
        (fails("TypeError"), "inconclusive", "another way: TypeError"),
        (lacks(Missing.FILE), "untestable", "it lacks"),
        (as_reported(missing=Missing.API, excuse="it is gone"), "reproduced", LOG),
        (as_reported(missing=Missing.FILE, excuse="no file"), "untestable", "no file"),
        (replace(fails("KeyError"), others=(as_reported().symptom,)), "reproduced", LOG),
        (passes(events=(raised("y", ValueError(MESSAGE), is_caught=True),)), "reproduced", LOG),
    ],
)
def test_only_the_reported_failure_is_the_bug(scripted, outcome, verdict, detail):
    scripted(lambda run: outcome)
    found = quickly(report_of())
    assert (found.verdict, found.release) == (verdict, "2.10.0")
    assert detail in found.detail


@pytest.mark.parametrize("has_the_bug", [True, False])
def test_a_quoted_error_takes_one_run(scripted, has_the_bug):
    world = scripted(lambda run: reshapes(run, has_the_bug))
    quickly(report_of())
    assert [run.recording["recorder"] for run in world.runs] == ["Recorder"]


@pytest.mark.parametrize(
    ("words", "code", "outcome", "verdict"),
    [
        ("It fails.", CODE, fails("TypeError"), "reproduced"),
        ("It fails.", CODE, passes(), "inconclusive"),
        ("It fails.", CODE, fails("NameError"), "inconclusive"),
        ("It fails.", CODE, hangs(), "inconclusive"),
        ("Look.", CODE, crashes(), "reproduced"),
        ("Look.", CODE, passes(), "inconclusive"),
        ("Look.", "print(1 +", passes(), "untestable"),
        ("Look.", "def f():\n    return tf.ones(1)", passes(), "inconclusive"),
        ("On a GPU it segfaults.", CODE, crashes(), "reproduced"),
        ("On a GPU it segfaults.", CODE, passes(), "untestable"),
        ("On a GPU it gives 5 instead of 6.", CODE, lacks(Missing.FILE), "untestable"),
    ],
)
def test_a_vague_or_doubtful_claim_needs_more(scripted, words, code, outcome, verdict):
    scripted(lambda run: outcome)
    assert quickly(report_of(words, code, log="")).verdict == verdict


@pytest.mark.parametrize(
    ("words", "error", "verdict"),
    [("Look.", AssertionError(), "reproduced"), ("Look.", TypeError("no"), "inconclusive")],
)
def test_a_script_s_own_check_is_a_claim(scripted, words, error, verdict):
    scripted(lambda run: played(run, {"assert": error}))
    assert quickly(report_of(words, "assert tf.ones(1) == 2", log="")).verdict == verdict


@pytest.mark.parametrize("total", [70, 50])
def test_what_the_cpu_prints_is_no_answer_about_a_gpu(scripted, total):
    scripted(lambda run: adds(run, total))
    assert (
        quickly(report_of("On a GPU it gives 70 instead of 50.", SUM, "")).verdict == "untestable"
    )


def test_an_error_that_the_script_raises_itself_is_no_unnamed_failure(scripted):
    own = raised("raise TypeError('no data')", TypeError("no data")) | {"is_own": True}
    scripted(lambda run: replace(fails("TypeError"), events=(own,)))
    code = f"{CODE}\nraise TypeError('no data')"
    assert quickly(report_of(code=code, log="")).verdict == "inconclusive"


def test_a_vague_claim_becomes_the_failure_that_was_seen(scripted):
    scripted(lambda run: played(run, {"tf.reshape": TypeError("Expected a list")}))
    assert quickly(report_of(log="")).claim["text"] == "it raises TypeError: Expected a list"


def test_a_message_that_the_prose_quotes_is_claimed(scripted):
    scripted(lambda run: reshapes(run, True))
    found = quickly(report_of(f"Why does it tell me {MESSAGE}?", log=""))
    assert (found.verdict, found.claim["kind"]) == ("reproduced", "exception")


def test_a_script_that_never_ends_is_tried_again_for_a_hang(scripted):
    stuck = fails("SIGALRM", message="", kind="signal")
    scripted(lambda run: stuck if run.recording["options"].get("patience") else hangs())
    found = quickly(report_of("Look.", log=""))
    assert (found.verdict, found.claim["kind"]) == ("reproduced", "hang")


@pytest.mark.parametrize(("holds", "verdict"), [(False, "reproduced"), (True, "clean")])
def test_the_user_s_claim_takes_the_place_of_the_report_s(scripted, holds, verdict):
    answer = {"kind": "condition", "place": "", "holds": holds}
    world = scripted(lambda run: played(run, {}, answer))
    found = quickly(report_of(), claim="y == 6")
    assert (found.verdict, found.claim["kind"]) == (verdict, "expression")
    assert world.runs[0].recording["options"] == {"condition": "y == 6"}


@pytest.mark.parametrize(("code", "runs"), [(CODE, 1), (f"tf.random.normal([1])\n{CODE}", 7)])
def test_only_a_script_that_draws_numbers_is_repeated(scripted, code, runs):
    world = scripted(lambda run: reshapes(run, run.number == 7))
    found = quickly(report_of(code=code))
    assert (len(world.runs), found.verdict) == (runs, "reproduced" if runs == 7 else "clean")


def test_a_failure_of_our_own_is_no_verdict(scripted):
    scripted(lambda run: Outcome(Verdict.ERROR, reason="the worker is lost"))
    with pytest.raises(ToolError, match="the worker is lost"):
        quickly(report_of())


# Witnesses and idle words


@pytest.mark.parametrize("idle", ["", *IDLE_WORDS])
@pytest.mark.parametrize(("total", "verdict"), [(70, "reproduced"), (50, "clean")])
def test_idle_words_change_no_verdict(scripted, idle, total, verdict):
    scripted(lambda run: adds(run, total))
    found = quickly(report_of(f"{WRONG_SUM[0]} {idle}", SUM, log=""))
    assert (found.verdict, found.claim["kind"]) == (verdict, "value")


@pytest.mark.parametrize("idle", IDLE_WORDS)
def test_idle_words_alone_never_make_a_pass(scripted, idle):
    scripted(lambda run: adds(run, 70))
    assert quickly(report_of(idle, SUM, log="")).verdict == "inconclusive"


@pytest.mark.parametrize("idle", IDLE_WORDS)
def test_idle_words_do_not_keep_a_fixed_bug_open(scripted, idle):
    scripted(lambda run: adds(run, 70 if run.before("2.14") else 50))
    found = triaged(report_of(f"{WRONG_SUM[0]} {idle}", SUM, log=""))
    assert (found.verdict, found.latest.verdict) == ("reproduced", "clean")


@pytest.mark.parametrize(("shows_before", "verdict"), [("2.10", "clean"), ("1", "inconclusive")])
def test_other_output_is_a_pass_only_if_some_release_prints_the_quote(
    scripted, shows_before, verdict
):
    scripted(lambda run: adds(run, 70 if run.before(shows_before) else 50))
    found = quickly(report_of("Wrong.", SUM, "sum: 70"))
    assert (found.verdict, found.release) == (verdict, "2.10.0")


@pytest.mark.parametrize(("total", "verdict"), [(70, "reproduced"), (50, "clean")])
def test_the_reporter_s_release_is_the_witness_for_the_user_s(scripted, total, verdict):
    world = scripted(lambda run: adds(run, 70 if run.before("2.11") else total))
    found = quickly(report_of("Wrong.", SUM, "sum: 70"), tf="2.16.1")
    assert (found.verdict, found.release) == (verdict, "2.16.1")
    assert verdict == "reproduced" or world.releases() == ["2.16.1", "2.10.0"]


def test_a_third_value_is_neither_the_bug_nor_its_fix(scripted):
    scripted(lambda run: adds(run, 70 if run.before("2.14") else 90))
    assert triaged(report_of(*WRONG_SUM)).latest.verdict == "inconclusive"


def test_a_guess_that_holds_yields_to_a_quote_that_held_earlier(scripted):
    scripted(bug_between("2.0", "2.10"))
    found = quickly(report_of("It fails. It should raise an error."))
    assert (found.verdict, found.claim["kind"]) == ("clean", "exception")


def test_another_error_on_the_newest_release_is_not_the_bug(scripted):
    def behave(run):
        return reshapes(run, False) if run.before("2.16") else fails("TypeError")

    scripted(behave)
    found = triaged(report_of(log=""))
    assert (found.verdict, found.latest.verdict) == ("inconclusive", "inconclusive")


def test_a_quote_that_shows_only_on_the_newest_release_settles_the_first(scripted):
    scripted(lambda run: adds(run, 50 if run.before("2.16") else 70))
    found = triaged(report_of("Wrong.", SUM, "sum: 70"))
    assert (found.verdict, found.latest.verdict) == ("clean", "reproduced")
    assert [boundary.headline for boundary in found.boundaries] == ["introduced in 2.16.1"]


def test_a_result_that_the_prose_names_needs_no_grammar(scripted):
    scripted(lambda run: adds(run, 731))
    found = quickly(report_of("Miksi 731?", SUM, log=""))
    assert (found.verdict, found.claim["text"]) == ("reproduced", "it prints `sum: 731`")


def test_each_of_several_complaints_has_its_own_verdicts(scripted):
    def behave(run):
        error = {"tf.reshape": ValueError(MESSAGE)} if run.before("2.14") else {}
        return played(run, {"print('sum": "sum: 70", **error})

    scripted(behave)
    code = f"{SUM}\ntf.reshape(tf.ones(6), [2, 4])"
    found = triaged(report_of(f"{WRONG_SUM[0]} And the last line fails.", code))
    verdicts = {each.kind: (each.verdict, each.latest) for each in found.complaints}
    assert verdicts == {"exception": ("reproduced", "clean"), "value": ("reproduced",) * 2}
    assert (found.latest.verdict, found.minimal) == ("reproduced", None)
    assert f"happens on 2.10.0, and does not happen on {found.latest.release}" in (
        found.reply.read_text()
    )


# Other scripts and other readings


@pytest.mark.parametrize(
    ("other", "verdict"), [(as_reported(), "reproduced"), (fails("KeyError"), "inconclusive")]
)
def test_a_pass_waits_for_the_report_s_other_scripts(scripted, other, verdict):
    world = scripted(lambda run: passes() if run.text == world.runs[0].text else other)
    found = quickly(f"```\n{START}print(tf.add(2, 3))\n```\n\n{report_of('And:')}")
    assert (found.verdict, len({run.text for run in world.runs})) == (verdict, 2)


@pytest.mark.parametrize(
    ("start", "without", "verdict"),
    [
        ("import torch\ntorch.ones(1)", as_reported(), "reproduced"),
        ("import torch\ntorch.ones(1)", passes(), "clean"),
        ("import torch\ntorch.ones(1)", fails("KeyError"), "inconclusive"),
        ("import os\nos.environ['KERAS_BACKEND'] = 'torch'", as_reported(), "reproduced"),
        ("import os\nos.environ['KERAS_BACKEND'] = 'torch'", passes(), "untestable"),
    ],
)
def test_a_script_is_tried_without_the_framework_that_it_lacks(scripted, start, without, verdict):
    no_torch = lacks(Missing.PACKAGE, "ModuleNotFoundError", "No module named 'torch'")

    def behave(run):
        lines = [line for line in run.text.splitlines() if not line.startswith("#")]
        return no_torch if any("torch" in line for line in lines) else without

    scripted(behave)
    assert quickly(report_of(code=f"{start}\n{CODE}")).verdict == verdict


# Controls


@pytest.mark.parametrize(
    ("switch", "how"),
    [
        ("without_xla(", "without XLA"),
        ("without_passes(", "without the graph optimiser"),
        ("eagerly(", "eagerly"),
        ("TF_ENABLE_ONEDNN_OPTS", "without oneDNN"),
    ],
)
def test_other_values_with_a_switch_are_the_bug(scripted, switch, how):
    def behave(run):
        return played(run, {"print": "1.0" if switch in f"{run.prelude}{run.variables}" else "0.0"})

    scripted(behave)
    found = quickly(report_of("Odd.", COMPILED, log=""))
    assert (found.verdict, found.claim["text"]) == (
        "reproduced",
        f"it prints `0.0`, and {how} `1.0`",
    )


@pytest.mark.parametrize(
    ("code", "prints"),
    [
        (COMPILED, lambda run: "1.0001" if run.prelude else "1.0002"),
        (COMPILED, lambda run: str(run.number)),
        (COMPILED, lambda run: "this" if run.prelude else "that"),
        (COMPILED, lambda run: TypeError("no") if run.prelude else "0"),
        (f"tf.random.set_seed(1)\n{COMPILED}", lambda run: "1" if run.prelude else "0"),
    ],
    ids=["rounding", "unsteady", "no values", "an error", "other random numbers"],
)
def test_other_output_with_a_switch_is_not_enough(scripted, code, prints):
    scripted(lambda run: played(run, {"print": prints(run)}))
    assert quickly(report_of("Odd.", code, log="")).verdict == "inconclusive"


@pytest.mark.parametrize(
    ("words", "verdict"),
    [
        ("It worked in TF 2.14.0.", "reproduced"),
        ("The result is wrong.", "reproduced"),
        ("Is this right?", "inconclusive"),
    ],
)
def test_another_release_is_a_control_if_the_words_point_to_one(scripted, words, verdict):
    scripted(lambda run: adds(run, 70 if run.before("2.14") else 50))
    found = quickly(report_of(words, SUM, log=""))
    assert (found.verdict, found.release) == (verdict, "2.10.0")


def timed(**seconds):
    events = []
    for name, took in seconds.items():
        events.append({"kind": "took", "place": "print", "code": "tf.ones(1)", "seconds": took})
        events.append(shown("print(name, time.time() - start)", f"{name}: {took}"))
    return passes(events=tuple(events))


@pytest.mark.parametrize(
    ("is_slow", "verdict"),
    [
        (lambda run: run.number % 12, "reproduced"),
        (lambda run: run.number <= 2, "clean"),
        (lambda run: run.number % 2, "inconclusive"),
    ],
)
def test_a_timing_is_judged_by_most_runs(scripted, is_slow, verdict):
    scripted(lambda run: timed(small=0.1, large=0.2 if is_slow(run) else 0.1))
    found = quickly(report_of("The large one is slower than the small one.", TIMES, log=""))
    assert (found.claim["kind"], found.verdict) == ("slow", verdict)


@pytest.mark.parametrize(
    ("words", "is_fast", "ending"),
    [
        ("It worked in TF 2.8.0.", lambda run: run.before("2.9"), "on 2.8.0 0.1 s"),
        ("It is fine without XLA.", lambda run: "without_xla(" in run.prelude, "without XLA 0.1 s"),
    ],
)
def test_a_script_that_times_nothing_is_timed_against_a_control(scripted, words, is_fast, ending):
    scripted(lambda run: played(run, {}, seconds=0.1 if is_fast(run) else 1.0))
    found = quickly(report_of(words, COMPILED, log="", title="It is slow"))
    assert (found.verdict, found.claim["text"]) == ("reproduced", f"it takes 1 s, and {ending}")


def test_a_control_that_is_quick_because_it_fails_is_none(scripted):
    def behave(run):
        error = {"print": TypeError("no")} if run.before("2.9") else {}
        return played(run, error, seconds=0.1 if error else 1.0)

    scripted(behave)
    found = quickly(report_of("It worked in TF 2.8.0.", COMPILED, log="", title="It is slow"))
    assert found.verdict == "inconclusive"


def test_a_leak_with_no_loop_is_seen_by_repeating_the_last_statement(scripted):
    def behave(run):
        again, rate = run.recording["options"]["again"], 10**5 * run.before("2.14")
        readings = [[step, step / 100, 10**8 + rate * step] for step in range(1, 1001, 10)]
        return played(run, {}, {"kind": "loop", "place": again, "readings": readings})

    scripted(behave)
    found = triaged(report_of("Look.", "tf.add(2, 3)", log="", title="Memory leak in add"))
    assert (found.claim["kind"], found.boundaries[-1].headline) == ("growth", "fixed in 2.14.0")
    assert found.behaviours[0].text.startswith("memory goes from")
    assert "The last statement was run again and again." in found.reply.read_text()


# The releases and their packages


def test_with_no_release_it_goes_back_until_the_bug_shows(scripted):
    scripted(bug_between("2.0", "2.15"))
    found = quickly(report_of(release=None))
    assert found.verdict == "reproduced"
    assert f"The release {found.release} is found by a search" in found.notes[0]


def test_a_search_that_finds_nothing_is_not_clean(scripted):
    world = scripted(lambda run: lacks(Missing.API) if run.before("2.15") else passes())
    found = quickly(report_of(release=None))
    assert (found.verdict, "give --tf" in found.detail) == ("inconclusive", True)
    assert sum(run.before("2.15") for run in world.runs) == 1


def test_a_search_stops_at_what_no_release_has(scripted):
    world = scripted(lambda run: lacks(Missing.FILE))
    assert quickly(report_of(release=None)).verdict == "untestable"
    assert len(world.releases()) == 1


def test_a_nightly_is_tried_on_both_sides(scripted):
    world = scripted(lambda run: passes())
    found = quickly(report_of(release="2.10.0-dev20220601"))
    assert world.releases() == ["2.10.0", "2.9.0"]
    assert "the nearest to the reported" in found.notes[0]


def test_the_user_s_release_comes_before_the_report_s(scripted):
    scripted(lambda run: passes())
    assert quickly(report_of(), tf="2.4.0").release == "2.4.0"


def test_packages_that_do_not_fit_are_left_out_and_named(scripted):
    def build(lab):
        if "scipy==9" in lab.options.extras:
            raise UsageError("It does not fit.")

    scripted(lambda run: as_reported(), build=build)
    found = quickly(report_of("```\npip install scipy==9\n```", f"import scipy\n{CODE}"))
    assert found.packages == ["scipy"]
    assert any("scipy==9 does not fit TensorFlow 2.10.0" in note for note in found.notes)


def test_a_second_triage_gets_a_folder_of_its_own(scripted):
    scripted(lambda run: passes())
    folders = [str(quickly(report_of()).reply.parent) for _ in range(2)]
    assert folders == ["triaged_report", "triaged_report_2"]


@pytest.mark.parametrize(
    ("title", "verdict"), [("reshape fails", "reproduced"), ("An odd shape", "inconclusive")]
)
def test_any_error_on_a_release_that_nobody_named_needs_the_title(scripted, title, verdict):
    scripted(lambda run: reshapes(run, True))
    report = report_of("In another library it raises.", log="", release="", title=title)
    assert quickly(report).verdict == verdict


@pytest.mark.parametrize(("release", "verdict"), [("2.10.0", "reproduced"), ("2.12.0", "clean")])
def test_a_log_line_in_the_title_is_the_complaint_and_not_the_output(scripted, release, verdict):
    message = "Local rendezvous is aborting with status: End of sequence"
    line = f"2024-02-15 08:27:36.782604: W tensorflow/core/a.cc:404] {message}\n"
    scripted(lambda run: played(run, {"print(": "sum: 50"}, stderr=line * run.before("2.12")))
    report = report_of("See below.", SUM, "sum: 50", title=message)
    assert quickly(report, tf=release).verdict == verdict
