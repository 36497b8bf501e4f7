"""How a triage judges its runs, against a scripted lab."""

import contextlib
import json
from dataclasses import replace
from pathlib import Path

import pytest
from scripted import crashes, fails, hangs, passes

from tfrepro.errors import ToolError, UsageError
from tfrepro.experiments import reduction
from tfrepro.model import Missing, Options, Outcome, Verdict
from tfrepro.releases import select
from tfrepro.triage import triage
from tfrepro.trials import machine

START = "import tensorflow as tf\n"
CODE = "unused = tf.ones(3)\ny = tf.reshape(tf.ones(6), [2, 4])\nprint('y:', y)"
MESSAGE = "Cannot reshape a tensor with six elements"
LOG = f"ValueError: {MESSAGE}"
TIMES = """import time
for name in ("small", "large"):
    start = time.time()
    tf.ones(1)
    print(name, time.time() - start)"""
COMPILED = "f = tf.function(lambda x: x + 1, jit_compile=True)\nprint(f(tf.ones(1)))"
WRONG_SUM = ("Wrong.", "print('sum:', tf.add(2, 3))", "sum: 7")  # its check is a guess


@pytest.fixture(autouse=True)
def without_waiting(monkeypatch):
    """Scripted timings need no quiet machine."""
    monkeypatch.setattr(machine, "exclusive", contextlib.nullcontext)


def report_of(words="It fails.", code=CODE, log=LOG, release="2.10.0"):
    text = f"TensorFlow version: {release}\n\n" if release else ""
    text += f"{words}\n\n```python\n{START}{code}\n```\n"
    return f"{text}\nOutput:\n```\n{log}\n```\n" if log else text


def triaged(text, **options):
    Path("report.md").write_text(text)
    return triage("report.md", trust=True, **options)


def quickly(text, **options):
    return triaged(text, quick=True, **options)


def as_reported(**more):
    return fails("ValueError", message=MESSAGE, **more)


def check_fails(message="it is as the report says"):
    return fails("BugShows", message=message, bases=("BugShows", "AssertionError"))


def lacks(missing, name="ImportError", message="it is not here"):
    return fails(name, message=message, missing=missing, excuse=f"it lacks: {message}")


def bug_between(first, fixed):
    def behave(run):
        has_it = not run.before(first) and run.before(fixed) and "tf.reshape" in run.text
        return as_reported() if has_it else passes()

    return behave


# The first verdict


@pytest.mark.parametrize(
    ("outcome", "verdict", "detail"),
    [
        (as_reported(), "reproduced", LOG),
        (passes(), "clean", ""),
        (fails("TypeError"), "inconclusive", "another way than reported: TypeError"),
        (lacks(Missing.FILE), "untestable", "it lacks"),
        (as_reported(missing=Missing.API, excuse="it is gone"), "reproduced", LOG),
        (as_reported(missing=Missing.FILE, excuse="no file"), "untestable", "no file"),
        (replace(fails("KeyError"), others=(as_reported().symptom,)), "reproduced", LOG),
        (Outcome(Verdict.INCONCLUSIVE, reason="it cannot tell"), "inconclusive", "cannot tell"),
    ],
)
def test_only_the_reported_failure_is_the_bug(scripted, outcome, verdict, detail):
    world = scripted(lambda run: outcome)
    found = quickly(report_of())
    assert (found.verdict, found.release) == (verdict, "2.10.0")
    assert detail in found.detail
    assert world.releases() == ["2.10.0"]


@pytest.mark.parametrize(
    ("words", "code", "outcome", "verdict"),
    [
        ("It fails.", CODE, fails("TypeError"), "reproduced"),
        ("It fails.", CODE, fails("TypeError", raised_by_script=True), "inconclusive"),
        ("It fails.", CODE, hangs(), "inconclusive"),
        ("It fails.", CODE, passes(), "inconclusive"),
        ("Look.", "assert tf.ones(1) == 2", fails("AssertionError"), "reproduced"),
        ("Look.", "assert tf.ones(1) == 2", fails("TypeError"), "inconclusive"),
        ("On a GPU it segfaults.", CODE, crashes(), "reproduced"),
        ("On a GPU it segfaults.", CODE, passes(), "untestable"),
        ("On a GPU it gives 5 instead of 6.", CODE, check_fails(), "untestable"),
        ("On a GPU it gives 5 instead of 6.", CODE, lacks(Missing.FILE), "untestable"),
    ],
)
def test_a_vague_or_doubtful_claim_needs_more(scripted, words, code, outcome, verdict):
    scripted(lambda run: outcome)
    assert quickly(report_of(words, code, log="")).verdict == verdict


def test_a_vague_claim_becomes_the_failure_that_was_seen(scripted):
    scripted(lambda run: fails("TypeError", message="Expected a list"))
    found = quickly(report_of(log=""))
    assert found.claim["text"] == "it raises TypeError: Expected a list"


def test_a_message_that_the_prose_quotes_is_claimed(scripted):
    scripted(lambda run: as_reported())
    found = quickly(report_of(f"Why does it tell me {MESSAGE}?", log=""))
    assert (found.verdict, found.claim["kind"]) == ("reproduced", "exception")


def test_the_user_s_claim_takes_the_place_of_the_report_s(scripted):
    scripted(lambda run: check_fails("y == 6 is false") if "y == 6" in run.text else passes())
    found = quickly(report_of(), claim="y == 6")
    assert (found.verdict, found.detail) == ("reproduced", "y == 6 is false")


@pytest.mark.parametrize(("code", "runs"), [(CODE, 1), (f"tf.random.normal([1])\n{CODE}", 7)])
def test_only_a_script_that_draws_numbers_is_repeated(scripted, code, runs):
    world = scripted(lambda run: as_reported() if run.number == 7 else passes())
    found = quickly(report_of(code=code))
    assert (len(world.runs), found.verdict) == (runs, "reproduced" if runs == 7 else "clean")


def test_a_failure_of_our_own_is_no_verdict(scripted):
    scripted(lambda run: Outcome(Verdict.ERROR, reason="the worker is lost"))
    with pytest.raises(ToolError, match="the worker is lost"):
        quickly(report_of())


# Other scripts and other readings


@pytest.mark.parametrize(
    ("other", "verdict"), [(as_reported(), "reproduced"), (fails("KeyError"), "inconclusive")]
)
def test_a_pass_waits_for_the_report_s_other_scripts(scripted, other, verdict):
    texts = []

    def behave(run):
        texts.append(run.text)
        return passes() if run.text == texts[0] else other

    scripted(behave)
    found = quickly(f"```\n{START}print(tf.add(2, 3))\n```\n\n{report_of('And:')}")
    assert (found.verdict, len(set(texts))) == (verdict, 2)


@pytest.mark.parametrize(
    ("start", "without", "verdict"),
    [
        ("import torch\ntorch.ones(1)", as_reported(), "reproduced"),
        ("import torch\ntorch.ones(1)", passes(), "clean"),
        ("import torch\ntorch.ones(1)", fails("KeyError"), "untestable"),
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


@pytest.mark.parametrize(
    ("needed", "name"),
    [
        (["without_xla"], "XLA"),
        (["without_passes"], "the graph optimiser"),
        (["without_xla", "without_passes"], "XLA and the graph optimiser"),
        (["TF_ENABLE_ONEDNN_OPTS"], "oneDNN"),
    ],
)
def test_other_values_with_a_switch_off_are_the_bug(scripted, needed, name):
    def behave(run):
        if "Prints" in run.text:
            return check_fails()
        is_off = all(part in f"{run.prelude} {run.variables}" for part in needed)
        return passes(stdout="[1.]\n" if is_off else "[0.]\n")

    scripted(behave)
    found = quickly(report_of("Odd.", COMPILED, log=""))
    assert found.verdict == "reproduced"
    assert found.claim["text"] == f"it prints `[0.]`, and without {name} `[1.]`"


@pytest.mark.parametrize(
    "prints",
    [
        lambda run: "1.0001" if run.prelude else "1.0002",
        lambda run: str(run.number),
        lambda run: "this" if run.prelude else "that",
        lambda run: "1\n2" if run.prelude else "0",
        lambda run: "1" if run.prelude and not run.fresh else "0",
    ],
    ids=["rounding", "unsteady", "no values", "other lines", "only in forks"],
)
def test_other_output_with_a_switch_off_is_not_enough(scripted, prints):
    scripted(lambda run: check_fails() if "Prints" in run.text else passes(stdout=prints(run)))
    assert quickly(report_of("Odd.", COMPILED, log="")).verdict == "inconclusive"


@pytest.mark.parametrize(
    ("behave", "verdict"),
    [
        (lambda run: passes() if run.number % 12 == 0 else check_fails(), "reproduced"),
        (lambda run: check_fails() if run.number == 1 else passes(), "clean"),
        (lambda run: check_fails() if run.number % 2 else passes(), "inconclusive"),
        (lambda run: lacks(Missing.FILE), "untestable"),
    ],
)
def test_a_timing_is_judged_by_most_runs(scripted, behave, verdict):
    scripted(behave)
    found = quickly(report_of("The large one is slower than the small one.", TIMES, log=""))
    assert (found.claim["kind"], found.verdict) == ("slow", verdict)


# The releases and their packages


@pytest.mark.parametrize(("shows_before", "verdict"), [("2.10", "clean"), ("1", "inconclusive")])
def test_a_guessed_check_passes_only_if_some_release_fails_it(scripted, shows_before, verdict):
    scripted(lambda run: check_fails() if run.before(shows_before) else passes())
    found = quickly(report_of(*WRONG_SUM))
    assert (found.verdict, found.release) == (verdict, "2.10.0")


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
    assert "No version of scipy==9 fits TensorFlow 2.10.0, so it ran without." in found.notes


def test_a_bug_of_a_pinned_package_is_not_bisected(scripted):
    scripted(lambda run: as_reported() if run.pins.get("scipy") == "1.8.0" else passes())
    found = triaged(report_of("```\npip install scipy==1.8.0\n```", f"import scipy\n{CODE}"))
    assert (found.verdict, found.boundaries) == ("reproduced", [])
    assert "On 2.10.0 it shows with scipy==1.8.0, and not without." in found.notes


# A whole triage


@pytest.mark.parametrize("cores", [1, 16])
def test_a_whole_triage_finds_both_ends_on_any_machine(scripted, monkeypatch, cores):
    for module in (machine, reduction):
        monkeypatch.setattr(module, "cores", lambda: cores)
    world = scripted(bug_between("2.5", "2.14"))
    found = triaged(report_of())

    assert found.summary == "Reproduces on 2.10.0; introduced in 2.5.0; fixed in 2.14.0."
    assert (found.latest.release, found.latest.verdict) == (str(*select("latest")), "clean")
    assert "unused" not in found.minimal.read_text()
    reply = found.reply.read_text()
    assert found.minimal.read_text().strip() in reply
    assert f"On 2.10.0 (reproduced):\n\n```text\n{LOG}\n```" in reply
    assert json.loads(json.dumps(found.to_json()))["script"] == "triaged_report/repro.py"
    sides = [side.release for boundary in found.boundaries for side in boundary.sides]
    anew = [str(run.version) for run in world.runs if run.fresh]
    assert sorted(anew) == sorted([*sides, "2.10.0"])


def test_a_boundary_that_only_forks_show_is_taken_back(scripted):
    scripted(lambda run: as_reported() if run.before("2.14") and not run.fresh else passes())
    found = triaged(report_of())
    assert (found.verdict, found.boundaries, found.minimal) == ("reproduced", [], None)
    assert any("behaves otherwise in a new process" in note for note in found.notes)


def test_with_no_good_release_what_the_check_sees_is_kept(scripted):
    scripted(lambda run: check_fails() if "Prints" in run.text else passes())
    code = "unused = tf.ones(3)\ntotal = tf.add(2, 3)\nprint('sum:', total)"
    found = triaged(report_of("It prints 5 instead of 6.", code, log=""))
    assert "still does on" in found.summary
    minimal = found.minimal.read_text()
    assert ("tf.add(2, 3)" in minimal, "unused" in minimal) == (True, False)


def test_a_hang_is_bisected_and_not_shrunk(scripted):
    stuck = fails("SIGALRM", message="", kind="signal")
    world = scripted(lambda run: stuck if run.before("2.11") else passes())
    found = triaged(report_of("It hangs.", log=""))
    assert (found.summary, found.minimal) == (
        "Reproduces as far back as 2.0.0; fixed in 2.11.0.",
        None,
    )
    assert sorted(world.releases(fresh=True)) == ["2.10.1", "2.11.0"]


def test_a_script_that_is_slow_as_a_whole_is_timed_against_a_good_release(scripted):
    scripted(lambda run: passes(seconds=0.1 if run.before("2.9") else 1.0))
    text = "# It is slow\n\nIt worked in TF 2.8.0, but is slow in TF 2.10.0."
    found = triaged(report_of(text, log="", release=None))
    assert found.claim["text"] == "it takes over 1.5 times as long as on 2.8.0"
    assert [boundary.headline for boundary in found.boundaries] == ["introduced in 2.9.0"]


@pytest.mark.parametrize("trouble", [KeyboardInterrupt(), ToolError("The disk is full.")])
def test_the_verdict_outlives_what_stops_the_rest(scripted, trouble):
    def behave(run):
        if run.before("2.11"):
            return as_reported()
        raise trouble

    scripted(behave)
    found = triaged(report_of())
    assert found.summary == "Reproduces on 2.10.0."
    assert found.interrupted is isinstance(trouble, KeyboardInterrupt)
    assert len(found.notes) == 1


def test_a_reply_is_short_and_keeps_secrets_and_markup_out(scripted):
    secret, reason = "a-very-secret-value", "it cannot tell @someone"
    lines = [*map(str, range(20)), secret, f"Inconclusive: {reason}"]
    scripted(lambda run: Outcome(Verdict.INCONCLUSIVE, reason=reason, stdout="\n".join(lines)))
    found = quickly(report_of(), options=Options(variables={"MY_TOKEN": secret}))
    reply = found.reply.read_text()
    assert f"There is no answer on 2.10.0: `{reason}`" in reply
    assert found.output.splitlines()[:2] == ["...", "9"]
    assert (secret in reply, reply.count(reason)) == (False, 1)


def test_a_second_triage_gets_a_folder_of_its_own(scripted):
    scripted(lambda run: passes())
    folders = [str(quickly(report_of()).reply.parent) for _ in range(2)]
    assert folders == ["triaged_report", "triaged_report_2"]
