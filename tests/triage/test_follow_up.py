"""What follows the first verdict, and the reply, against a scripted lab."""

import json
import re

import pytest
from packaging.version import Version
from scripted import crashes, fails, passes
from support import in_process, write
from triage.acting import (
    CODE,
    LOG,
    SUM,
    WRONG_SUM,
    adds,
    bug_between,
    by_itself,  # noqa: F401
    lacks,
    played,
    quickly,
    report_of,
    reshapes,
    triaged,
)

from tfrepro.corpus import list_cases
from tfrepro.errors import ToolError
from tfrepro.experiments import reduction
from tfrepro.model import Missing, Options
from tfrepro.releases import index, select
from tfrepro.triage import session
from tfrepro.trials import machine

OUR_TERMS = r"(?i)\b(?:claim|verdict|inconclusive|untestable|clean|reproduced|bug)s?\b|--[a-z]"
KERAS_CODE = f"import keras\n{CODE}"


@pytest.mark.parametrize("cores", [1, 16])
def test_a_whole_triage_finds_both_ends_on_any_machine(scripted, monkeypatch, cores):
    for module in (machine, reduction):
        monkeypatch.setattr(module, "cores", lambda: cores)
    world = scripted(bug_between("2.5", "2.14"))
    found = triaged(report_of())

    assert found.summary == "Reproduces on 2.10.0; introduced in 2.5.0; fixed in 2.14.0."
    assert (found.latest.release, found.latest.verdict) == (str(*select("latest")), "clean")
    assert "unused" not in found.minimal.read_text()
    assert json.loads(json.dumps(found.to_json()))["script"] == "triaged_report/repro.py"
    sides = {side.release for boundary in found.boundaries for side in boundary.sides}
    assert sides <= set(world.releases(fresh=True))


def test_a_boundary_that_only_forks_show_is_taken_back(scripted):
    scripted(lambda run: reshapes(run, run.before("2.14") and not run.fresh))
    found = triaged(report_of())
    assert (found.verdict, found.boundaries, found.minimal) == ("reproduced", [], None)
    assert any("behaves otherwise in a new process" in note for note in found.notes)


def test_a_bug_of_a_pinned_package_is_not_bisected(scripted):
    scripted(lambda run: reshapes(run, run.pins.get("scipy") == "1.8.0"))
    found = triaged(report_of("```\npip install scipy==1.8.0\n```", f"import scipy\n{CODE}"))
    assert (found.verdict, found.boundaries) == ("reproduced", [])
    assert "On 2.10.0 it shows with scipy==1.8.0, and not without." in found.notes


def test_a_hang_is_bisected_and_not_shrunk(scripted):
    stuck = fails("SIGALRM", message="", kind="signal")
    world = scripted(lambda run: stuck if run.before("2.11") else passes())
    found = triaged(report_of("It hangs.", log=""))
    assert found.summary == "Reproduces as far back as 2.0.0; fixed in 2.11.0."
    assert (found.minimal, found.behaviours[0].text) == (None, "hangs")
    assert sorted(world.releases(fresh=True)) == ["2.10.1", "2.11.0"]


def test_a_script_that_is_slow_as_a_whole_is_bisected(scripted):
    scripted(lambda run: played(run, {}, seconds=0.1 if run.before("2.9") else 1.0))
    words = "It worked in TF 2.8.0, but is slow in TF 2.10.0."
    found = triaged(report_of(words, log="", release=None, title="It is slow"))
    assert [boundary.headline for boundary in found.boundaries] == ["introduced in 2.9.0"]


@pytest.mark.parametrize("fixed", ["2.14", "99"])
def test_the_claim_s_names_survive_shrinking(scripted, fixed):
    scripted(lambda run: adds(run, 70 if run.before(fixed) else 50))
    script = triaged(report_of(*WRONG_SUM)).reply.read_text().split("```")[1]
    assert ("total = tf.add(" in script, "unused" in script) == (True, False)


def test_the_names_of_the_user_s_claim_survive_shrinking(scripted):
    def behave(run):
        holds = "tf.add(" not in run.text or not run.before("2.14")
        return played(run, {}, {"kind": "condition", "place": "", "holds": holds})

    scripted(behave)
    minimal = triaged(report_of(*WRONG_SUM), claim="total == 50").minimal.read_text()
    assert ("total = tf.add(" in minimal, "unused = " in minimal) == (True, False)


@pytest.mark.parametrize("trouble", [KeyboardInterrupt(), ToolError("The disk is full.")])
def test_the_verdict_outlives_what_stops_the_rest(scripted, trouble):
    def behave(run):
        if run.before("2.11"):
            return reshapes(run, True)
        raise trouble

    scripted(behave)
    found = triaged(report_of())
    assert found.summary == "Reproduces on 2.10.0."
    assert found.interrupted is isinstance(trouble, KeyboardInterrupt)
    assert len(found.notes) == 1
    assert "It behaves as described on TensorFlow 2.10.0." in found.reply.read_text()


# Keras


@pytest.fixture
def keras_versions(monkeypatch):
    versions = ["3.0.5", "3.4.1", "3.6.0", "3.7.0", "3.8.0", "3.9.0", "3.11.2", "3.13.2", "3.16.0"]
    monkeypatch.setattr(index, "versions_of", lambda *_: dict.fromkeys(map(Version, versions)))


def keras_between(first, fixed):
    def behave(run):
        return reshapes(
            run, Version(first) <= Version(run.pins.get("keras") or "2") < Version(fixed)
        )

    return behave


@pytest.mark.usefixtures("keras_versions")
def test_a_bug_of_keras_is_bisected_over_keras_s_versions(scripted):
    scripted(keras_between("2", "3.8.0"))
    found = triaged(report_of(code=KERAS_CODE, release="2.18.0"))
    assert "fixed in 2.18.1 (Keras 3.8.0)" in found.summary
    reply = found.reply.read_text()
    assert "It stopped with Keras 3.8.0, and so with TensorFlow 2.18.1." in reply
    assert "https://github.com/keras-team/keras/compare/v3.7.0...v3.8.0" in reply
    assert "On TensorFlow 2.18.0 with Keras 3.6.0:" in reply


@pytest.mark.usefixtures("keras_versions")
def test_a_bug_of_only_the_reported_keras_is_bisected_too(scripted):
    scripted(keras_between("3.7.0", "3.8.0"))
    found = triaged(report_of("Keras version: 3.7.0", KERAS_CODE, release="2.18.0"))
    assert (found.verdict, found.keras) == ("reproduced", "3.7.0")
    assert [(each.package, each.after) for each in found.boundaries] == [("keras", "3.8.0")]
    assert "Keras 3.8.0" in found.summary.replace("keras", "Keras")


@pytest.mark.usefixtures("keras_versions")
def test_a_bug_of_tensorflow_is_not_put_down_to_keras(scripted):
    scripted(bug_between("2.0", "2.18.1"))
    found = triaged(report_of(code=KERAS_CODE, release="2.18.0"))
    assert [(each.after, list(each.within)) for each in found.boundaries] == [("2.18.1", [])]


# What the script does


def test_releases_that_behave_alike_are_folded(scripted):
    scripted(bug_between("2.5", "2.14"))
    found = triaged(report_of())
    assert [each.text for each in found.behaviours] == [
        "prints y: 8",
        f"raises {LOG}",
        "prints y: 8",
    ]
    assert [each.releases for each in found.behaviours[1:]] == [
        "2.5.0 to 2.13.1",
        f"2.14.0 to {found.latest.release}",
    ]


def test_with_no_verdict_it_still_says_what_the_script_does(scripted):
    def behave(run):
        return (
            fails("TypeError") if run.before("2.4") else adds(run, 70 if run.before("2.14") else 50)
        )

    scripted(behave)
    found = triaged(report_of("Is this right?", SUM, log=""))
    assert (found.verdict, found.boundaries) == ("inconclusive", [])
    assert found.behaviours[0].text == "raises TypeError: it broke"
    assert [(each.releases.split()[0], each.text) for each in found.behaviours[1:]] == [
        ("2.4.0", "prints sum: 70"),
        ("2.14.0", "prints sum: 50"),
    ]


def test_rounding_makes_no_new_range(scripted):
    scripted(lambda run: adds(run, "0.33333" + str(run.version.minor)))
    assert len(triaged(report_of("Is this right?", SUM, log="")).behaviours) == 1


def test_the_command_says_what_the_script_does(scripted, tmp_path):
    scripted(bug_between("2.5", "2.14"))
    shown = in_process("triage", write(tmp_path / "r.md", report_of()), "--trust")
    assert f"2.5.0 to 2.13.1: raises {LOG}" in shown


# The reply


def test_the_reply_has_the_table_and_the_short_script_with_both_outputs(scripted):
    scripted(lambda run: adds(run, 70 if run.before("2.14") else 50))
    found = triaged(report_of(*WRONG_SUM))
    reply = found.reply.read_text()
    assert (
        "It behaves as described on TensorFlow 2.10.0. It stopped with TensorFlow 2.14.0." in reply
    )
    assert "| 2.0.0 to 2.13.1 | `prints sum: 70` |" in reply
    assert "On TensorFlow 2.10.0 with Keras 2.10.0:\n\n```text\nsum: 70\n```" in reply
    assert "```text\nsum: 50\n```" in reply
    assert "This shorter script does the same" in reply
    assert ("Could you add" in reply, "tfrepro" in reply) == (False, False)


def test_the_reply_says_what_was_assumed_and_not_tried(scripted):
    scripted(lambda run: lacks(Missing.API) if run.before("2.4") else reshapes(run, True))
    reply = triaged(report_of(release="2.10.0-dev20220601")).reply.read_text()
    assert "What was assumed:\n\n- The release 2.10.0 is the nearest to the reported" in reply
    assert re.search(r"could not be tried on 2\.[0-3]\.", reply)


@pytest.mark.parametrize(
    ("report", "behave", "asked"),
    [
        (report_of("Odd.", SUM, ""), lambda run: adds(run, 70), "the output that you expect"),
        (report_of(release=None), lambda run: passes(), "the versions of TensorFlow and Keras"),
        (report_of(), lambda run: passes(), "pip freeze"),
        (report_of(), lambda run: lacks(Missing.FILE), "makes its own data"),
        (report_of(), lambda run: lacks(Missing.PACKAGE), "the packages that the script needs"),
        (report_of(code="print(1 +"), lambda run: passes(), "a script that runs by itself"),
        (report_of("On a GPU it segfaults.", log=""), lambda run: passes(), "on a CPU"),
        (
            report_of(),
            lambda run: reshapes(run, True) if run.before("2.14") else fails("KeyError"),
            "whether it still happens for you",
        ),
    ],
    ids=["vague", "no release", "passes", "file", "package", "fragment", "GPU", "another error"],
)
def test_with_no_answer_the_reply_asks_in_the_reporter_s_words(scripted, report, behave, asked):
    scripted(behave)
    reply = triaged(report).reply.read_text()
    assert re.search(f"Could you add .*{asked}", reply)
    assert not re.findall(OUR_TERMS, reply)


@pytest.mark.parametrize(
    ("report", "behave"),
    [
        (report_of(), bug_between("2.5", "2.14")),
        (report_of(), bug_between("2.5", "2.10")),
        (report_of(), bug_between("2.12", "99")),
        (report_of("It segfaults.", log=""), lambda run: crashes()),
        (
            report_of(code=f"if tf.add(2, 3) != 5:\n    print('Wrong sum')\n{CODE}"),
            lambda run: played(run, {"if ": "Wrong sum", "tf.reshape": ValueError(LOG[12:])}),
        ),
    ],
    ids=["fixed", "fixed before", "began later", "crash", "an alarm and an error"],
)
def test_a_reply_has_none_of_our_terms(scripted, report, behave):
    scripted(behave)
    assert not re.findall(OUR_TERMS, triaged(report).reply.read_text())


@pytest.mark.parametrize(
    ("case_id", "lead"),
    [
        ("tf59279", "This looks like a known pitfall"),
        ("tf75196", "This looks like an intended change"),
        ("tf116436", "A report that may be related"),
    ],
)
def test_the_reply_says_what_the_corpus_knows(scripted, monkeypatch, case_id, lead):
    (case,) = [case for case in list_cases() if case.id == case_id]
    monkeypatch.setattr(session, "find_duplicates", lambda *_: [case])
    scripted(lambda run: reshapes(run, True))
    assert re.search(f"{lead}.*{case.url}", quickly(report_of()).reply.read_text())


def test_a_like_case_of_the_corpus_is_found(scripted):
    code = "f = tf.function(lambda x: tf.argmin(tf.nn.relu(x)))\nprint('index:', f([2.0, 1.0]))"
    scripted(lambda run: played(run, {"print": f"index: {int(run.before('2.22'))}"}))
    found = triaged(report_of("It prints 1 instead of 0.", code, "", "2.21.0", "Another index"))
    assert found.duplicates == ["tf116436"]


@pytest.mark.parametrize(("second", "is_rounding"), [("0.3000001", True), ("0.4", False)])
def test_the_reply_says_if_it_is_only_rounding(scripted, second, is_rounding):
    code = "print('a:', tf.add(0.1, 0.2))\nprint('b:', tf.multiply(0.1, 3))"
    scripted(lambda run: played(run, {"'a:'": "a: 0.3", "'b:'": f"b: {second}"}))
    found = quickly(report_of("The two results differ.", code, f"a: 0.3\nb: {second}"))
    assert found.verdict == "reproduced"
    assert ("floating-point rounding" in found.reply.read_text()) is is_rounding


def test_a_reply_is_short_and_keeps_secrets_and_markup_out(scripted):
    secret, markup = "a-very-secret-value", "@someone | <img src=x> ``` #12"
    text = "\n".join([*map(str, range(20)), secret, markup])
    scripted(lambda run: played(run, {"print": text}))
    found = quickly(report_of("Odd.", SUM, ""), options=Options(variables={"MY_TOKEN": secret}))
    assert found.output.splitlines()[:2] == ["...", "10"]
    assert secret not in json.dumps(found.to_json())
    assert not any(secret in path.read_text() for path in found.reply.parent.iterdir())
    outside_code = re.sub(r"(?s)(?<!`)(`+)(?!`).*?(?<!`)\1(?!`)", "", found.reply.read_text())
    assert not re.search("@someone|<img|#12", outside_code)


@pytest.mark.parametrize("before", ["", "x " * 95], ids=["whole", "where the line is cut"])
def test_a_secret_that_the_script_prints_stays_out_of_the_case(scripted, tmp_path, before):
    secret = "a-very-secret-value"
    text = f"{before}{secret} sum: 731"
    scripted(lambda run: played(run, {"print": text}))
    report = write(tmp_path / "r.md", report_of("Why 731?", SUM, ""))
    flags = ["--quick", "--trust", "--json", "--env", f"MY_TOKEN={secret}", "-o", "case"]
    written = {"stdout": in_process("triage", report, *flags)}
    written |= {path.name: path.read_text() for path in (tmp_path / "case").iterdir()}
    assert [name for name, text in written.items() if secret[:7] in text] == []
