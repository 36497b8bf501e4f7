"""`minimize` from end to end, in scripted labs."""

from pathlib import Path

import pytest
from scripted import SCRIPT, crashes, passes

from tfrepro.errors import Inconclusive, ToolError, UsageError
from tfrepro.minimize import minimize
from tfrepro.model import Outcome, Verdict

ENDS = {"tf": "2.21.0", "good": "2.22.0"}


def fails_at_exp(run):
    line = run.line_of("tf.exp")
    return crashes(line) if line and run.before("2.22") else passes()


def test_the_result_is_written_beside_the_script(scripted):
    found = minimize(scripted(fails_at_exp).script(), **ENDS)
    assert (found.output, found.lines_before) == (Path("script_minimal.py"), 5)
    assert "tf.exp()" in found.output.read_text()
    assert Path("script.py").read_text() == SCRIPT


def test_the_lab_that_refuses_the_variants_is_asked_first(scripted):
    text = "import tensorflow as tf\n" + "".join(f"x = {n}\n" for n in range(30)) + "tf.exp(x)\n"

    def behave(run):
        if run.before("2.22") or run.text.count("x = ") < 30:
            return crashes(run.line_of("tf.exp"))
        return passes()

    world = scripted(behave)
    minimize(world.script(text), jobs=1, **ENDS)
    refused = [run for run in world.runs if run.text.count("x = ") < 30]
    assert 0 < sum(run.before("2.22") for run in refused) < len(refused) / 10


def test_after_a_failure_of_ours_the_best_so_far_is_kept(scripted):
    def behave(run):
        return Outcome(Verdict.ERROR, reason="No disk.") if run.fresh else fails_at_exp(run)

    with pytest.raises(ToolError, match="No disk"):
        minimize(scripted(behave).script(), **ENDS)
    assert "tf.print" not in Path("script_minimal.py").read_text()


@pytest.mark.parametrize(("needs_it", "note"), [(False, "were taken out"), (True, "has kept that")])
def test_a_home_folder_is_taken_out_unless_the_bug_needs_it(scripted, needs_it, note):
    path = "/home/somebody/data.csv"

    def behave(run):
        has_a_path = path in run.text if needs_it else "data.csv" in run.text
        return fails_at_exp(run) if has_a_path else passes()

    script = scripted(behave).script(f"import tensorflow as tf\ntf.exp({path!r})\n")
    found = minimize(script, **ENDS)
    assert note in found.notes[-1]
    assert ("somebody" in found.output.read_text()) is needs_it


def test_a_script_that_only_checks_the_version_is_refused(scripted):
    def behave(run):
        return crashes(2) if run.before("2.22") or "'2.21.0'" in run.text else passes()

    script = scripted(behave).script("import tensorflow as tf\ntf.exp(tf.__version__)\n")
    with pytest.raises(Inconclusive, match="checks the version"):
        minimize(script, **ENDS)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"on": "time"}, "give --good"),
        ({"tf": "2.21.0", "good": "2.21.0"}, "give two releases"),
        ({"output": Path("script.py")}, "is the script itself"),
    ],
)
def test_a_senseless_request_is_refused(scripted, arguments, message):
    with pytest.raises(UsageError, match=message):
        minimize(scripted(fails_at_exp).script(), **arguments)
