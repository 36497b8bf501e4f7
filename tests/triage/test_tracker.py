"""Many reports at once: a folder, or a list of issues from a stand-in for GitHub."""

import itertools
import json
import os
import re
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner
from github_server import in_place_of_github
from support import needs, real, tfrepro, write
from triage.acting import (
    CODE,
    LOG,
    SUM,
    WRONG_SUM,
    adds,
    by_itself,  # noqa: F401
    played,
    report_of,
    reshapes,
)

from tfrepro.cli import tfrepro as command_line
from tfrepro.errors import ToolError, UsageError
from tfrepro.model import Options, Outcome, Verdict
from tfrepro.releases import catalogue, select
from tfrepro.triage import triage_all
from tfrepro.trials import machine

BROWSER = next(filter(None, map(shutil.which, ["chromium", "google-chrome"])), None)
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
HOSTILE = "</script><img src=x onerror=\"document.title='taken'\"> | [a](b) @someone #12 $data <!--"
ISSUES, FIRST_PAGE = "https://github.com/a/b/issues", "/repos/a/b/issues?state=open&per_page=100"
REPORTS = {
    "a.md": report_of(),
    "b.md": report_of(*WRONG_SUM, release="2.12.0"),
    "c.md": report_of("Me too.", CODE.replace("unused", "other"), release="2.12.0"),
    "more/d.md": report_of("Is this right?", "print(tf.exp(1.0))", log=""),
}
STATUSES = ["fixed", "still there", "duplicate", "needs information"]


def behave(run):
    if "tf.reshape" in run.text:
        return reshapes(run, run.before("2.14"))
    return adds(run, 70) if "tf.add" in run.text else played(run, {"print": "2.718"})


@pytest.fixture
def world(scripted, monkeypatch):
    monkeypatch.setattr(machine, "cores", lambda: 1)
    world = scripted(behave)
    for name, text in REPORTS.items():
        write(Path("reports", name), text)
    return world


@pytest.fixture
def api(monkeypatch, by_itself):  # noqa: F811
    with in_place_of_github(monkeypatch) as site:
        yield site


def tracked(source="reports", output="out", **options):
    return triage_all(source, output=output, trust=True, **options)


def statuses(found):
    return [report.status for report in found.reports]


def command(*arguments):
    line = ["triage", "--trust", *arguments]
    return CliRunner().invoke(command_line, line, catch_exceptions=False, standalone_mode=False)


def issue(number, body, **more):
    return {"number": number, "title": "Odd", "body": body, "updated_at": "2024-05-01", **more}


def before_the_newest_release(patch):
    (newest,) = select("latest")
    earlier = [release for release in catalogue.known() if release < newest]
    patch.setattr(catalogue, "known", lambda: earlier)


@pytest.mark.parametrize("cores", [1, 4])
def test_each_report_gets_a_status_and_a_reply(world, monkeypatch, cores):
    monkeypatch.setattr(machine, "cores", lambda: cores)
    found = tracked()
    assert statuses(found) == STATUSES
    assert [report.same_as for report in found.reports] == [None, None, "reports/a.md", None]
    assert "the output that you expect" in found.reports[3].needs
    assert all("Thank you" in Path(report.reply).read_text() for report in found.reports)
    assert f"2.10.0: raises {LOG}" in found.table.read_text()
    assert found.summary.startswith("Fixed, and can be closed: 1. Still there: 1.")


def test_each_release_has_one_turn(world):
    tracked()
    turns = [str(release) for release, _ in itertools.groupby(run.version for run in world.runs)]
    assert turns == ["2.12.0", "2.10.0", str(*select("latest"))]
    assert world.releases(fresh=True) == []


def test_quickly_the_newest_release_is_left_out(world):
    assert statuses(tracked(quick=True))[:2] == ["as reported"] * 2
    assert sorted(world.releases()) == ["2.10.0", "2.12.0"]


def test_the_same_error_of_other_calls_is_no_duplicate(world):
    write(Path("reports/c.md"), report_of(code="tf.reshape(tf.linalg.inv(tf.eye(tf.rank(1))), 2)"))
    assert statuses(tracked())[2] == "fixed"


def test_a_script_that_ends_otherwise_on_the_newest_release_is_not_closed(world):
    world.behave = lambda run: (
        behave(run) if run.before("2.14") else played(run, {"tf": KeyError()})
    )
    assert not {"fixed", "still there"} & set(statuses(tracked()))


def test_a_second_triage_runs_nothing(world):
    first = tracked()
    world.runs.clear()
    assert (tracked().to_json(), world.runs) == (first.to_json(), [])


def test_only_an_edited_report_is_run_again(world):
    tracked()
    world.runs.clear()
    write(Path("reports/b.md"), report_of(code="tf.reshape(tf.eye(3), [2])"))
    assert statuses(tracked())[1] != "still there"
    assert all("tf.eye" in run.text for run in world.runs)


@pytest.mark.parametrize("after", [0, 1, 3, 6, 8])
def test_after_ctrl_c_nothing_runs_twice(world, after):
    tracked(output="whole")
    needed = len(world.runs)
    world.runs.clear()

    def interrupted(run):
        if len(world.runs) == after + 1:
            raise KeyboardInterrupt
        return behave(run)

    world.behave = interrupted
    stopped = command("reports", "-o", "out")
    assert (stopped.return_value, "The same command carries on" in stopped.stdout) == (130, True)
    assert (statuses(tracked()), len(world.runs)) == (STATUSES, needed + 1)


def test_after_a_new_release_only_that_one_is_run(world, monkeypatch):
    newest = str(*select("latest"))
    world.behave = lambda run: (
        behave(run) if run.before(newest) or "tf.reshape" in run.text else adds(run, 50)
    )
    with monkeypatch.context() as patch:
        before_the_newest_release(patch)
        last = tracked().reports[1].latest.release
    world.runs.clear()
    found = tracked()
    assert world.releases() == [newest]
    change = f"still there on {last}, and fixed on {newest}"
    assert [report.change for report in found.reports] == [
        "",
        change,
        "",
        f"on {newest} it prints sum: 0",
    ]
    assert change in found.table.read_text()
    assert tracked().reports == found.reports


def test_the_command_says_what_has_changed(world, monkeypatch):
    with monkeypatch.context() as patch:
        before_the_newest_release(patch)
        tracked()
    world.behave = lambda run: adds(run, 50) if "tf.add" in run.text else behave(run)
    assert "Changed: reports/b.md: still there on" in command("reports", "-o", "out").stdout


def test_a_change_outlives_ctrl_c(world, monkeypatch):
    def interrupted(run):
        if "tf.exp" in run.text:
            raise KeyboardInterrupt
        return adds(run, 50) if "tf.add" in run.text else behave(run)

    with monkeypatch.context() as patch:
        before_the_newest_release(patch)
        tracked()
    world.behave = interrupted
    assert tracked().interrupted
    world.behave = behave
    assert "and fixed on" in tracked().reports[1].change


def test_shards_are_disjoint_and_their_states_merge(world):
    for number in range(8):
        write(Path(f"reports/e{number}.md"), report_of(code=f"{CODE}\nx = {number}"))
    parts = [tracked(output=f"part{number}", shard=f"{number}/3") for number in (1, 2, 3)]
    for part in parts:
        shutil.copytree(part.table.parent / "state", "out/state", dirs_exist_ok=True)
    world.runs.clear()
    whole = tracked()
    names = [report.name for part in parts for report in part.reports]
    assert sorted(names) == sorted(report.name for report in whole.reports)
    assert (len(names), world.runs, parts[0].table.name) == (12, [], "triage-1-of-3.md")


def test_after_a_merge_of_states_each_reply_is_there(world):
    tracked(output="part")
    shutil.copytree("part/state", "out/state")
    shutil.rmtree("part")
    assert [Path(report.reply).exists() for report in tracked().reports] == [True] * 4


def test_a_new_checkout_of_the_reports_runs_nothing(world):
    tracked()
    world.runs.clear()
    for path in Path("reports").rglob("*.md"):
        os.utime(path, (1, 1))
    assert (statuses(tracked()), world.runs) == (STATUSES, [])


@pytest.mark.parametrize("name", ["triage.md", "triage.html"])
def test_an_edited_table_is_never_overwritten(world, name):
    tracked()
    table = Path("out", name)
    table.write_text(edited := table.read_text().replace("Still there", "Mine"))
    with pytest.raises(UsageError, match="was edited since"):
        tracked()
    assert table.read_text() == edited


def test_an_edited_reply_is_never_overwritten(world):
    edited, plain = (Path(report.reply) for report in tracked(quick=True).reports[:2])
    edited.write_text("Mine")
    replies = [Path(report.reply) for report in tracked().reports[:2]]
    assert (edited.read_text(), replies[1]) == ("Mine", plain)
    assert "no longer happens" in replies[0].read_text()


def test_what_it_writes_into_the_folder_is_no_report(world):
    write(Path("reports/.git/e.md"), report_of())
    assert [len(tracked(output="reports/out").reports) for _ in range(2)] == [4, 4]


@pytest.mark.parametrize(
    "content", [b"It is broken, please help.", bytes(range(256)) * 9, b""], ids=len
)
def test_a_file_with_no_code_needs_information(world, content):
    Path("reports/z.md").write_bytes(content)
    Path("reports/picture.png").write_bytes(b"\x89PNG")
    found = tracked()
    assert statuses(found) == [*STATUSES, "needs information"]
    assert (found.reports[4].verdict, found.reports[4].needs) == (
        "untestable",
        "a script that shows it",
    )


@pytest.mark.parametrize(
    "text",
    [
        report_of(code=f"x = {'tf.ones(1) + ' * 600}1"),
        report_of(release="9" * 30),
        report_of("It is 0x slower.", "tf.ones(1)", "", title="It is slow"),
    ],
    ids=["a long sum", "no such release", "a factor of zero"],
)
def test_an_odd_report_does_not_end_them_all(world, text):
    write(Path("reports/z.md"), text)
    world.behave = lambda run: behave(run) if len(run.text) < 999 else Outcome(Verdict.CLEAN)
    assert statuses(tracked())[:4] == STATUSES


def test_a_failure_of_ours_costs_one_row_and_is_tried_again(world):
    lost = Outcome(Verdict.ERROR, reason="the worker is lost")
    world.behave = lambda run: lost if "tf.add" in run.text else behave(run)
    finished = command("reports", "-o", "out", "--json")
    verdicts = [report["verdict"] for report in json.loads(finished.stdout)["reports"]]
    assert (finished.return_value, verdicts[:2]) == (ToolError.exit_code, ["reproduced", "error"])
    world.behave = behave
    assert statuses(tracked()) == STATUSES


def test_a_release_that_could_not_start_is_tried_again(world):
    absent = Outcome(Verdict.UNTESTABLE, reason="it cannot be installed")
    world.behave = lambda run: behave(run) if run.before("2.14") else absent
    assert "fixed" not in statuses(tracked())
    world.behave = behave
    assert statuses(tracked()) == STATUSES


def test_other_options_need_new_runs(world):
    tracked(quick=True)
    world.runs.clear()
    tracked(quick=True, options=Options(variables={"A": "1"}))
    assert sorted(world.releases()) == ["2.10.0", "2.12.0"]


def test_no_secret_is_stored(world):
    secret = "a-very-secret-value"
    world.behave = lambda run: played(run, {"print": f"{secret} sum: 70"})
    tracked(options=Options(variables={"MY_TOKEN": secret}))
    files = filter(Path.is_file, Path("out").rglob("*"))
    assert [path for path in files if secret in path.read_text()] == []


def test_an_empty_folder_is_refused(world):
    Path("empty").mkdir()
    with pytest.raises(UsageError, match="has no reports"):
        tracked("empty")
    assert not Path("out").exists()


@pytest.mark.parametrize(
    "arguments",
    [
        ["reports", "--claim", "x"],
        ["reports/a.md", "--shard", "1/2"],
        ["reports", "--shard", "3/2"],
    ],
)
def test_flags_that_do_not_fit_are_refused(world, arguments):
    with pytest.raises(UsageError):
        command(*arguments)
    assert world.runs == []


def test_the_command_names_its_folder_and_lists_each_report(world):
    finished = command("reports")
    assert (finished.return_value, Path("triaged_reports/triage.html").exists()) == (0, True)
    assert "reports/c.md: duplicate of reports/a.md." in finished.stdout


# What is stored


def test_stored_runs_of_version_1_are_read(world):
    tracked("reports", quick=True)
    (log,) = Path("out/state").glob("b-md-*.jsonl")
    seen = {"events": [], "stdout": "sum: 50\n", "stderr": "", "death": "", "obstacle": ""}
    seen |= {"seconds": 0.5, "keras": "2.12.0"}
    keys = [json.loads(line)["key"] for line in log.read_text().splitlines()]
    lines = [json.dumps({"tfrepro_observations": 1, "key": key, "seen": seen}) for key in keys]
    log.write_text("\n".join([*lines, '{"tfrepro_observations": 1, "key": "cut sh']))
    log.with_suffix(".json").unlink()
    world.runs.clear()
    assert (tracked(quick=True).reports[1].output, world.runs) == ("sum: 50", [])


def test_a_stored_row_of_version_1_is_read(world):
    tracked()
    (path,) = Path("out/state").glob("b-md-*.json")
    row = {"verdict": "clean", "release": "2.12.0", "detail": "", "summary": "As stored."}
    row |= {"claim": {"kind": "value", "text": "", "words": ""}, "status": "fixed"}
    key = json.loads(path.read_text())["key"]
    path.write_text(json.dumps({"tfrepro_triaged": 1, "key": key, "row": row}))
    assert tracked().reports[1].summary == "As stored."


@pytest.mark.parametrize(
    ("suffix", "name"), [(".json", "tfrepro_triaged"), (".jsonl", "tfrepro_observations")]
)
def test_a_newer_version_is_refused_and_left_alone(world, suffix, name):
    tracked(quick=True)
    (path,) = Path("out/state").glob(f"b-md-*{suffix}")
    path.write_text(newer := json.dumps({name: 2}) + "\n")
    try:
        said = tracked().reports[1].detail
    except UsageError as refusal:
        said = str(refusal)
    assert ("from a newer tfrepro" in said, path.read_text()) == (True, newer)


# A list of issues


def test_a_list_of_issues_is_only_read(world, api, monkeypatch):
    import requests

    methods, send = [], requests.Session.send

    def watched(session, request, **how):
        methods.append(request.method)
        return send(session, request, **how)

    monkeypatch.setattr(requests.Session, "send", watched)
    api.pages[FIRST_PAGE] = 200, {}, [issue(n, text) for n, text in enumerate(REPORTS.values(), 1)]
    found = json.loads(command(ISSUES, "--json").stdout)
    assert [report["status"] for report in found["reports"]] == STATUSES
    assert (found["reports"][2]["same_as"], methods) == (f"{ISSUES}/1", ["GET"])
    assert found["table"] == "triaged_a_b_issues/triage.md"


def test_an_issue_is_read_again_only_if_it_has_changed(world, api):
    comments = "/repos/a/b/issues/1/comments?per_page=100"
    api.pages[FIRST_PAGE] = 200, {}, [issue(1, "Help.", comments=1)]
    api.pages[comments] = 200, {}, [{"body": "Please add a script."}]
    assert [statuses(tracked(ISSUES)) for _ in range(2)] == [["needs information"]] * 2
    assert len(api.seen) == 3
    api.pages[FIRST_PAGE] = 200, {}, [issue(1, report_of(), updated_at="2024-06-01")]
    assert statuses(tracked(ISSUES)) == ["fixed"]


def test_at_a_rate_limit_the_issues_at_hand_go_on(world, api):
    spent = 403, {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": 2**33}, {}
    api.pages[FIRST_PAGE] = 200, {"Link": f'<{api.address}/2>; rel="next"'}, [issue(1, report_of())]
    api.pages["/2"] = spent
    finished = command(ISSUES, "-o", "out")
    assert (finished.return_value, len(api.seen)) == (ToolError.exit_code, 2)
    assert re.search("(?s)The list is not complete.*Fixed, and", Path("out/triage.md").read_text())


def test_a_link_that_cannot_be_fetched_costs_one_row(world, api):
    api.pages["/gists/abc123"] = 500, {}, {}
    write(Path("reports/a2.md"), "See https://gist.github.com/u/abc123")
    assert statuses(tracked()) == [STATUSES[0], "needs information", *STATUSES[1:]]


def test_a_rate_limit_at_the_start_keeps_the_last_table(world, api):
    api.pages[FIRST_PAGE] = 200, {}, [issue(1, report_of())]
    table = tracked(ISSUES).table.read_text()
    api.pages[FIRST_PAGE] = 403, {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": 2**33}, {}
    with pytest.raises(ToolError, match="GITHUB_TOKEN"):
        tracked(ISSUES)
    assert Path("out/triage.md").read_text() == table


@pytest.fixture
def hostile(world, api):
    world.behave = lambda run: played(run, {"print": HOSTILE})
    api.pages[FIRST_PAGE] = 200, {}, [issue(1, report_of("Odd.", SUM, ""), title=HOSTILE)]
    return tracked(ISSUES)


def test_a_hostile_title_stays_text_in_the_table(hostile):
    (row,) = [line for line in hostile.table.read_text().splitlines() if "onerror" in line]
    assert len(re.findall(r"(?<!\\)\|", row)) == 5
    assert not re.search(r"(?<!\\)[<\[]|@someone|#12", re.sub("`[^`]*`", "", row))


@pytest.mark.skipif(BROWSER is None, reason="needs chromium or google-chrome on PATH")
def test_a_hostile_title_stays_text_in_the_page(hostile):
    address, trouble = hostile.page.absolute().as_uri(), []
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=BROWSER, args=OFFLINE).new_page()
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("request", lambda request: request.url == address or trouble.append(request.url))
        page.goto(address)
        assert page.locator("tbody").inner_text().count(HOSTILE) == 2
        assert (page.locator("img").count(), page.title(), trouble) == (0, "Triage", [])
        page.get_by_label("Filter").fill("nothing has this")
        assert page.locator("tbody tr:visible").count() == 0


@real
@needs("1.0.1")
def test_a_folder_on_a_real_release(tmp_path):
    run = "run = tf.Session().run\n"
    reports = {
        "error": ("It fails.", "tf.reshape(tf.ones([6]), [2, 4])", "ValueError: Cannot reshape a"),
        "right": ("It prints 6 instead of 5.", f"{run}print(run(tf.add(2, 3)))", ""),
        "wrong": ("It prints 5 instead of 6.", f"{run}print(run(tf.add(2, 3)))", ""),
    }
    for name, parts in reports.items():
        write(tmp_path / f"reports/{name}.md", report_of(*parts, release="1.0.1"))
    finished = tfrepro("triage", "reports", "--quick", "--trust", "--json", cwd=tmp_path)
    found = json.loads(finished.stdout)
    verdicts = [report["verdict"] for report in found["reports"]]
    assert (finished.returncode, verdicts) == (0, ["reproduced", "clean", "reproduced"])
    assert "1.0.1: prints 5" in (tmp_path / found["table"]).read_text()
