"""Cases whose bug needs a GPU: before a card has run them, and after."""

import json

import pytest
from packaging.version import Version
from support import in_process, result, tfrepro, write_case

from tfrepro.corpus import Case, find_case, measured
from tfrepro.corpus.gpu_status import GpuStatus, gpu_status_of
from tfrepro.corpus.lookup import entries_of
from tfrepro.corpus.marks import Affects, Marks
from tfrepro.corpus.matching import FailingScript, KnownBugs, ScriptHistory
from tfrepro.errors import Untestable
from tfrepro.model import Reproduced, Symptom
from tfrepro.model.older_results import symptom_in
from tfrepro.plugin.judge import classify
from tfrepro.render.markdown import list_of_cases
from tfrepro.targets import CaseTests

NOT_RUN = "not yet run on a GPU"
MARK = '@pytest.mark.affects(symptom="InternalError", device="gpu")'
SYMPTOM = "InternalError: the frobnicating kernel could not be launched on this stream"
SCRIPT = "def check(): tf.frobnicate(1)"


def on_a_card(release, verdict, **fields):
    symptom = SYMPTOM if verdict == "reproduced" else None
    return result("mine1", release, verdict, setup={"device": "gpu"}, symptom=symptom, **fields)


@pytest.fixture
def corpus(tmp_path):
    """Give a corpus with a case for a GPU and a plain one, both measured on a CPU."""
    folder = write_case(tmp_path / "cases" / "mine1", SCRIPT, f"{MARK}\ndef test_a(): pass")
    (tests,) = Case(folder).test_files
    more = '/1", upstream="closed", apis=["tf.frobnicate"], finding="leak")'
    tests.write_text(tests.read_text().replace('/1")', more))
    write_case(folder.with_name("mine2"), "", '@pytest.mark.affects("<2.1")\ndef test_a(): pass')
    results = [result("mine1", release, control=True) for release in ("2.0.0", "2.1.0")]
    results += [result("mine2", "2.0.0", "reproduced"), result("mine2", "2.1.0")]
    measured.record(results, folder.parent)
    return folder.parent


def said(corpus, *command):
    return " ".join(in_process(*command, "--corpus", corpus).split())


def answer(corpus, *command):
    return json.loads(in_process(*command, "--corpus", corpus, "--json"))


@pytest.mark.parametrize(
    ("tests", "needs_a_gpu"),
    [
        (f"{MARK}\ndef test_a(): pass", True),
        (f"shared = {MARK[1:]}\n@shared\ndef test_a(): pass", True),
        (f'{MARK}\ndef test_a(): pass\n@pytest.mark.affects("<2")\ndef test_b(): pass', False),
        ('@pytest.mark.affects("<2", device="any")\ndef test_a(): pass', False),
        (f"@pytest.mark.control\n{MARK}\ndef test_a(): pass", False),
        ("def test_a(): pass", False),
    ],
)
def test_the_marks_say_whether_a_bug_needs_a_gpu(tmp_path, tests, needs_a_gpu):
    assert Case(write_case(tmp_path / "mine1", "", tests)).needs_a_gpu is needs_a_gpu


def test_of_the_founding_cases_only_the_slow_start_needs_one():
    names = ("sbnet7", "tf7755", "tf8569")
    assert [name for name in names if find_case(name).needs_a_gpu] == ["tf7755"]


@pytest.mark.parametrize(
    ("results", "status"),
    [
        ([], NOT_RUN),
        ([on_a_card("2.1.0", "clean", control=True)], NOT_RUN),
        ([on_a_card("2.1.0", "untestable")], NOT_RUN),
        ([on_a_card("2.1.0", "reproduced", fingerprint="of an earlier version")], NOT_RUN),
        ([on_a_card("2.1.0", "clean")], GpuStatus.NOT_SEEN),
        ([on_a_card("2.1.0", "clean"), on_a_card("2.0.0", "reproduced")], GpuStatus.SEEN),
    ],
)
def test_only_a_card_s_verdict_changes_the_status(corpus, results, status):
    assert gpu_status_of(Case(corpus / "mine1"), results) == status


@pytest.mark.parametrize(
    ("command", "key"),
    [
        (["list"], "cases"),
        (["list", "--gpu"], "cases"),
        (["show", "mine1"], "cases"),
        (["search", "frobnicate"], "cases"),
        (["results"], "results"),
    ],
)
def test_it_is_said_in_text_and_in_json(corpus, command, key):
    assert NOT_RUN in said(corpus, *command)
    rows = answer(corpus, *command)[key]
    statuses = {row.get("id") or row["target"]: row["gpu_status"] for row in rows}
    assert statuses == {"mine1": NOT_RUN} | ({"mine2": None} if len(command) == 1 else {})


@pytest.mark.parametrize(
    "command",
    [
        ["list", "--affects", "2.0.0"],
        ["list", "--closed"],
        ["list", "--came-back"],
        ["diff", "2.0.0", "2.1.0"],
    ],
)
def test_a_question_about_releases_neither_claims_nor_clears_it(corpus, command):
    text, found = said(corpus, *command), answer(corpus, *command)
    assert "mine1" not in text
    assert f"says nothing: 1 {NOT_RUN}." in text
    assert found.pop("gpu_cases_left_out") == {"mine1": NOT_RUN}
    assert "mine1" not in json.dumps(found)


def test_its_controls_are_not_counted_as_clean(corpus, tmp_path):
    assert said(corpus, "results").endswith(f"1 reproduced, 1 clean Cases for a GPU: 1 {NOT_RUN}.")
    said(corpus, "results", "-o", tmp_path / "matrix.md")
    others, apart = (tmp_path / "matrix.md").read_text().split(f"## Cases for a GPU: 1 {NOT_RUN}")
    assert "mine1" not in others
    assert f"({NOT_RUN}) |  |  | untestable: 2.0.0..2.1.0 |" in apart
    assert list_of_cases([Case(corpus / "mine1")])[0].endswith(f"({NOT_RUN})")


def test_a_card_that_finds_it_clean_leaves_it_without_a_range(corpus):
    measured.record([on_a_card("2.1.0", "clean")], corpus)
    assert f"claims no range: {GpuStatus.NOT_SEEN}" in said(corpus, "search", "frobnicate")
    assert answer(corpus, "propose")["proposals"] == []


def test_a_card_speaks_only_for_the_releases_that_it_ran(corpus):
    measured.record([on_a_card("2.0.0", "reproduced"), on_a_card("2.2.0", "clean")], corpus)
    assert "measured on a GPU" in said(corpus, "list", "--gpu", "--affects", "2.0.0")
    between = answer(corpus, "list", "--affects", "2.1.0")
    assert (between["cases"], between["gpu_cases_left_out"]) == ([], {"mine1": GpuStatus.SEEN})
    changes = answer(corpus, "diff", "2.0.0", "2.2.0")["changes"]
    assert [(c["change"], c["after"]["device"]) for c in changes] == [
        ("fixed", "gpu"),
        ("fixed", "cpu"),
    ]


def test_a_failure_on_a_cpu_is_never_taken_for_its_bug(corpus):
    case, version = Case(corpus / "mine1"), Version("2.0.0")
    (tests,) = case.test_files
    tests.write_text(tests.read_text().replace("(symptom=", '(">=2.0", symptom='))
    measured.record([on_a_card("2.0.0", "reproduced")], corpus)
    for device, expected in (("cpu", []), ("gpu", ["mine1"])):
        for release in (None, version):
            known = KnownBugs(entries_of(corpus), release, device)
            alike = known.matching(FailingScript(SCRIPT, symptom_in(SYMPTOM)))
            assert [entry.id for entry in alike] == expected
        assert [name for name in known.affecting if name == "mine1"] == expected
    assert entries_of(corpus)[0].symptoms == []  # which the fuzzer matches
    history = ScriptHistory(SCRIPT, "A case", "error", {version: True})
    assert KnownBugs(entries_of(corpus)[:1]).matching(history) == []


def test_a_finding_on_a_cpu_cites_a_case_for_a_cpu(corpus):
    (tests,) = Case(corpus / "mine2").test_files
    tests.write_text(tests.read_text().replace('/1")', '/1", finding="leak")'))
    for device, cited in (("cpu", "mine2"), ("gpu", "mine1")):
        known = KnownBugs(entries_of(corpus), Version("2.5.0"), device)
        assert known.example_of("leak", code=SCRIPT).id == cited


def test_only_its_symptom_on_a_card_is_its_bug():
    marks = Marks(affects=[Affects((), "InternalError", ("gpu",))])
    own, other = (Reproduced(Symptom("exception", name)) for name in ("InternalError", "KeyError"))
    assert classify(own, marks, "gpu").verdict == "reproduced"
    assert classify(other, marks, "gpu").verdict == "untestable"
    assert classify(own, marks, "cpu").verdict == "error"
    assert marks.expectation(Version("2.0"), "gpu").verdict is None


@pytest.mark.parametrize(
    "command",
    [
        ["bisect"],
        ["explain", "--good", "2.1.0", "--bad", "2.0.0"],
        ["report", "-o", "issue"],
        ["minimize"],
    ],
)
def test_tools_that_need_its_bug_refuse_a_cpu_at_once(corpus, tmp_path, command):
    cache = tmp_path / "cache"
    finished = tfrepro(*command, "mine1", "--corpus", corpus, cwd=tmp_path, TFREPRO_CACHE=cache)
    assert finished.returncode == 125
    assert f"({NOT_RUN}) cannot show on a CPU" in finished.stderr
    assert not list(cache.glob("envs/*"))


def test_its_script_and_its_tests_for_a_cpu_can_still_be_compared():
    case = find_case("tf7755")
    CaseTests(case).require_its_device(None, "time")
    CaseTests(case, "test_gpu_wheel_has_native_code_for_pascal").require_its_device(None, "symptom")
    with pytest.raises(Untestable, match="--device gpu"):
        CaseTests(case, "test_gpu_start_up_is_prompt[warm]").require_its_device(None, "symptom")
