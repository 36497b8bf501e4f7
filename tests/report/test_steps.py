"""What a report concludes from its trials, against scripted labs."""

import getpass
from dataclasses import replace
from pathlib import Path

import pytest
from scripted import SCRIPT, fails, passes, wrong_value
from support import write, write_case

from tfrepro import Options
from tfrepro.errors import Inconclusive, ToolError, UsageError
from tfrepro.model.symptom import CallFrame
from tfrepro.releases import select
from tfrepro.report import nightly, report
from tfrepro.report.issue import KERAS_TRACKER, TENSORFLOW_TRACKER
from tfrepro.trials import machine

FILTER = "keras/src/utils/traceback_utils.py"


def in_exp(run):
    """Fail in TensorFlow, at the call of tf.exp if the script still has it."""
    line = run.line_of("tf.exp")
    if line is None:
        return passes()
    return fails("InvalidArgumentError", line, file="repro.py", bases=("OpError",))


def from_2_10_to_2_19(run):
    return in_exp(run) if run.before("2.20") and not run.before("2.10") else passes()


def report_of(target, tf="2.15.0", **arguments):
    found = report(target, tf, Path("out"), **{"nightly": False, "explain": False, **arguments})
    return found, Path("out/issue.md").read_text()


def fresh_runs(world):
    return sorted((str(run.version), run.text == SCRIPT) for run in world.runs if run.fresh)


def test_a_script_is_seen_once_in_a_new_process(scripted):
    world = scripted(in_exp)
    found, text = report_of(world.script(), notebook=True)
    assert found.title == "tf.exp raises InvalidArgumentError: it broke"
    assert fresh_runs(world) == [("2.15.0", True)]
    assert SCRIPT in text
    assert found.files[-1].name == "repro.ipynb"


def test_a_switch_is_named_without_a_good_release(scripted):
    world = scripted(lambda run: passes() if "remapping" in run.prelude else in_exp(run))
    found, text = report_of(world.script(), explain=True)
    assert found.cause.switch == "Grappler's remapping"
    assert "**Workaround, tried on 2.15.0:** `call tf.config.optimizer" in text
    assert "remapping" in found.address
    assert any(run.fresh and "remapping" in run.prelude for run in world.runs)


def test_a_switch_that_cures_only_forks_is_not_offered(scripted):
    def behave(run):
        return passes() if "remapping" in run.prelude and not run.fresh else in_exp(run)

    found, text = report_of(scripted(behave).script(), explain=True)
    assert (found.cause, found.notes) == (None, [])
    assert "Workaround" not in text


def test_a_failure_of_the_search_for_the_cause_costs_no_report(scripted, monkeypatch):
    monkeypatch.setattr("tfrepro.explain.find_cause", lambda *_: 1 / 0)
    found, text = report_of(scripted(in_exp).script(), explain=True)
    assert SCRIPT in text
    assert "division by zero" in found.notes[0]


def test_a_bug_of_forks_alone_makes_no_report(scripted):
    world = scripted(lambda run: passes() if run.fresh else in_exp(run))
    for minimize in (False, True):
        with pytest.raises(Inconclusive, match="try --fresh"):
            report_of(world.script(), minimize=minimize)
    assert not Path("out").exists()


@pytest.mark.parametrize("cores", [1, 16])
def test_only_the_short_script_is_confirmed_and_on_each_side(scripted, monkeypatch, cores):
    monkeypatch.setattr(machine, "cores", lambda: cores)
    world = scripted(from_2_10_to_2_19)
    _, text = report_of(world.script(), bisect=True, minimize=True)
    assert "**Introduced in TensorFlow 2.10.0:** 2.9.3 works, and 2.10.0 fails with" in text
    assert "**Fixed in TensorFlow 2.20.0:**" in text
    assert "tf.print" not in text
    assert "longer script" not in text
    sides = ["2.10.0", "2.15.0", "2.19.1", "2.20.0", "2.9.3"]
    assert fresh_runs(world) == [(release, False) for release in sides]


def test_a_short_script_that_differs_at_a_boundary_is_said_to(scripted):
    def behave(run):
        is_short = run.line_of("tf.print") is None
        return in_exp(run) if is_short and run.before("2.10") else from_2_10_to_2_19(run)

    world = scripted(behave)
    _, text = report_of(world.script(), bisect=True, minimize=True)
    assert "tried with a longer script. On 2.9.3, the one below behaves otherwise" in text
    assert ("2.9.3", True) in fresh_runs(world)


@pytest.mark.parametrize("minimize", [False, True])
def test_a_boundary_that_only_forks_have_is_not_posted(scripted, minimize):
    def behave(run):
        return passes() if run.fresh and run.before("2.11") else from_2_10_to_2_19(run)

    found, text = report_of(scripted(behave).script(), bisect=True, minimize=minimize)
    assert "Introduced" not in text
    assert any("try --fresh" in note for note in found.notes)


def test_a_bug_on_every_release_has_no_boundary(scripted):
    found, text = report_of(scripted(in_exp).script(), bisect=True)
    assert "No release was found on which it behaves otherwise." in text
    assert found.notes[0].startswith("No boundary")


def test_a_slip_of_the_script_needs_a_release_that_passes(scripted):
    def behave(run):
        return fails("KeyError", 1, file="repro.py") if run.before("2.20") else passes()

    script = scripted(behave).script()
    with pytest.raises(Inconclusive, match="Nothing shows that TensorFlow is to blame"):
        report_of(script)
    assert "Fixed in TensorFlow 2.20.0" in report_of(script, bisect=True)[1]


def test_a_check_of_the_version_is_no_bug(scripted):
    def behave(run):
        is_old = run.before("2.20") or "2.15.0" in run.text
        return fails("AssertionError", 2, file="repro.py") if is_old else passes()

    script = scripted(behave).script("import tensorflow as tf\nassert tf.__version__ > '2.2'\n")
    with pytest.raises(Inconclusive, match="checks the version"):
        report_of(script, good="2.20.0")


def test_without_a_release_those_that_the_script_names_are_tried(scripted):
    script = scripted(from_2_10_to_2_19).script(f'"""Seen with TF 2.12.1."""\n{SCRIPT}')
    found, text = report_of(script, None)
    assert found.release == "2.12.1"
    assert "the latest release" in text


def test_older_releases_are_searched_only_when_asked(scripted):
    script = scripted(from_2_10_to_2_19).script()
    with pytest.raises(Inconclusive, match="With --bisect, older releases are searched"):
        report_of(script, None)
    assert report_of(script, None, bisect=True)[0].release == "2.19.1"


@pytest.mark.parametrize(
    ("there", "answer"),
    [
        (in_exp, "Yes, on 2.21.0."),
        (lambda run: passes(), "No: it does not show on 2.21.0."),
        (lambda run: fails("KeyError", 1), "Not tested: it fails in another way there: KeyError"),
    ],
)
def test_the_nightly_s_answer(scripted, monkeypatch, there, answer):
    monkeypatch.setattr(nightly, "select", lambda _: select("2.21.0"))
    world = scripted(lambda run: in_exp(run) if run.before("2.21") else there(run))
    assert report_of(world.script(), nightly=True)[0].nightly.startswith(answer)
    assert "2.21.0" in world.started


def test_a_nightly_that_cannot_be_built_is_not_tested(scripted, monkeypatch):
    def build(lab):
        if lab.title == "2.21.0":
            raise ToolError("no answer from index.example.org")

    monkeypatch.setattr(nightly, "select", lambda _: select("2.21.0"))
    found, text = report_of(scripted(in_exp, build=build).script(), nightly=True)
    assert found.nightly.startswith("Not tested")
    assert "example.org" not in text


def test_only_packages_that_the_bug_needs_are_posted(scripted):
    world = scripted(lambda run: in_exp(run) if "pytz" in run.pins else fails("ImportError", 1))
    found, _ = report_of(world.script(), options=Options(extras=("pytz==1", "tqdm==2")))
    pins = found.files[2].read_text()
    assert "pytz==1" in pins
    assert "tqdm" not in pins


def in_keras(file, line, *files):
    """Fail at a line of the user's file, in these files of the library."""
    outcome = fails("ValueError", line, file=file, raiser=f"{files[-1]}:call")
    inside = [CallFrame(path, 1, "call", package="keras") for path in files]
    symptom = replace(outcome.symptom, calls=(CallFrame(file, line, is_users=True), *inside))
    stderr = "".join(f'  File "{path}", line 1, in call\n' for path in files)
    return replace(outcome, symptom=symptom, stderr=stderr)


KERAS = "import tensorflow as tf\ntf.keras.layers.GRU(1)(tf.ones([2]))\n"


def test_hidden_frames_are_fetched_by_one_more_fork(scripted):
    def behave(run):
        if "disable_traceback_filtering" in run.text:
            return in_keras("repro.py", 2, FILTER, "keras/src/layers/layer.py")
        return in_keras("repro.py", 2, FILTER)

    world = scripted(behave)
    _, text = report_of(world.script(KERAS), "2.20.0")
    assert "keras/src/layers/layer.py" in text
    assert "traceback filtering turned off" in text
    assert "exec(" not in text
    assert len(fresh_runs(world)) == 1


@pytest.mark.parametrize("is_a_project", [False, True])
@pytest.mark.parametrize(("legacy", "tracker"), [("0", KERAS_TRACKER), ("1", TENSORFLOW_TRACKER)])
def test_scripts_and_projects_agree_on_whose_keras_it_is(scripted, is_a_project, legacy, tracker):
    def behave(run):
        if is_a_project:
            return {"": in_keras("script.py", 2, "keras/src/layers/layer.py")}
        return in_keras("repro.py", run.line_of("GRU"), "keras/src/layers/layer.py")

    script = scripted(behave).script(KERAS)
    target = ["python", script.name] if is_a_project else script
    options = Options(variables={"TF_USE_LEGACY_KERAS": legacy})
    assert report_of(target, "2.20.0", options=options)[0].tracker == tracker


def test_a_project_s_report_is_of_a_test_that_passes_on_the_good_release(scripted):
    def behave(run):
        broken = fails(line=2, file="test_a.py") if run.before("2.20") else passes()
        return {"test_a.py::test_new": broken}

    def with_an_old_failure(run):
        is_the_first_look = run.number == 1
        always = {"test_a.py::test_old": fails(line=1, file="test_a.py")}
        return (always if is_the_first_look else {}) | behave(run)

    scripted(with_an_old_failure)
    write(Path("test_a.py"), "def test_old(): pass\ndef test_new(): pass\n")
    write(Path("customers.csv"), "never read")
    found, text = report_of(["pytest"], good="2.20.0")
    assert found.notes[0].startswith("2 tests fail, and the report is of test_a.py::test_new")
    assert "'test_a.py::test_new'" in text
    assert [path.name for path in Path("out/project").iterdir()] == ["test_a.py"]
    compile(Path("out/repro.py").read_text(), "repro.py", "exec")


def test_a_change_of_output_is_quoted(scripted):
    world = scripted(lambda run: passes(stdout="`1`\n" if run.before("2.20") else "2\n"))
    _, text = report_of(world.script(), good="2.20.0", on="output", bisect=True)
    assert "as on 2.20.0, it prints 2" in text
    assert "On 2.19.1: `` `1` ``. On 2.20.0: `2`." in text


def test_a_case_that_only_runs_its_script_is_reported_as_that(scripted):
    world = scripted(lambda run: wrong_value())
    tests = '@pytest.mark.affects(symptom="AssertionError")\ndef test_a(repro):\n    repro()\n'
    case = write_case(Path("ours1").absolute(), SCRIPT, tests)
    assert "AssertionError: 1 != 2" in report_of(case)[0].symptom
    assert world.releases() == ["2.15.0"]
    with pytest.raises(UsageError, match="has no test"):
        report(f"{case}::test_b", "2.15.0", Path("other"))


@pytest.mark.parametrize("needs_the_name", [False, True])
def test_a_user_s_name_is_kept_only_if_the_bug_needs_it(scripted, monkeypatch, needs_the_name):
    monkeypatch.setattr(getpass, "getuser", lambda: "zq9")
    world = scripted(
        lambda run: in_exp(run) if "zq9" in run.text or not needs_the_name else passes()
    )
    found, _ = report_of(world.script(f"{SCRIPT}print('zq9')\n"))
    assert ("zq9" in Path("out/repro.py").read_text()) == needs_the_name
    assert ("it has kept that" in found.notes[0]) == needs_the_name


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"on": "output"}, "give --good"),
        ({"good": "2.15.0"}, "are both 2.15.0"),
        ({"tf": None, "python": "python3", "bisect": True}, "give --tf in place of --python"),
        ({"target": ["python", "script.py"], "notebook": True}, "takes one script"),
    ],
)
def test_wrong_usage_runs_nothing(scripted, arguments, message):
    world = scripted(in_exp)
    with pytest.raises(UsageError, match=message):
        report_of(**{"target": world.script(), **arguments})
    assert not world.runs


def test_a_release_that_only_forks_call_good_does_not_cost_the_report(scripted):
    def behave(run):
        has_it = not run.before("2.16") or (run.fresh and not run.before("2.15"))
        return in_exp(run) if has_it else passes()

    _, text = report_of(scripted(behave).script(), "2.21.0", bisect=True, minimize=True)
    assert "**Introduced in TensorFlow 2.15.0:**" in text
    assert "tf.print" not in text


def test_a_boundary_that_does_not_hold_is_not_told_as_none(scripted):
    def behave(run):
        return passes() if run.before("2.16") or (run.fresh and run.before("2.17")) else in_exp(run)

    _, text = report_of(scripted(behave).script(), "2.21.0", bisect=True)
    assert "Where it changes could not be confirmed." in text
    assert "No release was found" not in text


def test_the_nightly_s_answer_comes_from_a_new_process(scripted, monkeypatch):
    monkeypatch.setattr(nightly, "select", lambda name: select("2.22.0"))
    world = scripted(lambda run: in_exp(run) if run.before("2.22") or run.fresh else passes())
    assert report_of(world.script(), nightly=True)[0].nightly.startswith("Yes")
