"""`tfrepro fuzz`, on a real bug: 1.15 drops a `relu` that comes before `argmin`."""

import json
import signal
import subprocess

import pytest
from support import OLD, command, eventually, needs, real, results_of, tfrepro

from tfrepro.errors import Untestable, UsageError
from tfrepro.fuzz import fuzz
from tfrepro.fuzz.scripts import save_script

NARROW = ("--tf", "1.15.5", "--ops", "relu,argmin,negative", "--seed", 3, "--no-costs", "--json")
NARROW += ("--timeout", 2)  # 1.15 also hangs on two negations in a loop


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    folder = tmp_path_factory.mktemp("findings é")
    finished = tfrepro("fuzz", *NARROW, "--programs", 150, "--jobs", 2, "-o", folder)
    assert finished.returncode == 1, finished.stderr
    return json.loads(finished.stdout)


@needs("1.15.5")
@real
def test_a_real_bug_is_found_and_matched_with_its_case(found):
    assert found["programs"] == 150
    finding, hang = found["findings"]
    assert hang["kind"] == "hang"
    assert finding["known"] == "tf116436"
    assert finding["symptom"].startswith("AssertionError: got")
    assert "in a Session without the optimiser" in finding["right"]


@needs("1.3.0", "1.15.5")
@real
def test_other_commands_take_the_script_as_it_is(found, tmp_path):
    script = found["findings"][0]["script"]
    verdicts = results_of(tfrepro("run", script, "--tf", "1.3.0", "--json"))
    assert [each["verdict"] for each in verdicts] == ["clean"]

    reported = tfrepro(
        "report", script, "--tf", "1.15.5", "--no-nightly", "-o", tmp_path / "report"
    )
    assert reported.returncode == 0, reported.stderr
    assert "AssertionError: got" in (tmp_path / "report" / "issue.md").read_text()

    imported = tfrepro("import", script, "-o", tmp_path / "case")
    assert imported.returncode == 0, imported.stderr
    (repro,) = (tmp_path / "case").rglob("repro.py")
    assert "tf.argmin(" in repro.read_text()


@needs("1.15.5")
@real
def test_the_seed_repeats_and_ctrl_c_keeps_what_was_found(found, tmp_path):
    endless = command("fuzz", *NARROW, "--minutes", 10, "-o", tmp_path)
    with subprocess.Popen(
        endless, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as run:
        try:
            eventually(lambda: "Known as" in run.stderr.readline() or run.poll() is not None)
        finally:
            run.send_signal(signal.SIGINT)
        campaign = json.loads(run.communicate()[0])
    assert (run.returncode, campaign["interrupted"]) == (130, True)
    (kept,) = tmp_path.iterdir()
    assert [each["script"] for each in campaign["findings"]] == [str(kept)]
    with open(found["findings"][0]["script"]) as first:
        assert kept.read_text() == first.read()


def test_an_earlier_script_is_never_overwritten(tmp_path):
    names = [save_script(tmp_path, "value", text).name for text in ("one", "two", "one")]
    assert names == ["value.py", "value_2.py", "value.py"]
    assert (tmp_path / "value.py").read_text() == "one"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"minutes": 0}, "--minutes is 0"),
        ({"minutes": float("nan")}, "--minutes is nan"),
        ({"jobs": -1}, "--jobs is -1"),
        ({"ops": ["relu", ""]}, "no op ''"),
        ({"modes": ["graph"]}, "no mode 'graph'"),
        ({"against": OLD}, "the release under test"),
        ({"against": "2.19.0,2.20.0"}, "for one release"),
        ({"output": __file__}, "Cannot write in"),
    ],
)
def test_wrong_usage_is_named(arguments, message, tmp_path):
    with pytest.raises(UsageError, match=message):
        fuzz(OLD, **{"output": tmp_path / "new"} | arguments)
    assert not list(tmp_path.iterdir())


@needs("1.0.1")
@real
def test_a_mode_that_the_release_lacks_is_untestable(tmp_path):
    with pytest.raises(Untestable, match="none of these modes"):
        fuzz(OLD, modes=["xla"], output=tmp_path)
