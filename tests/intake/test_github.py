import ast
import time

import pytest
from github_server import serving
from support import needs

from tfrepro.corpus.cases import Case
from tfrepro.errors import ToolError, UsageError
from tfrepro.intake import import_report
from tfrepro.intake.report import read_report
from tfrepro.triage.releases import choose_releases

URL = "https://github.com/some/project/issues/7"
PATH = "/repos/some/project/issues/7"
COMMENTS = f"{PATH}/comments?per_page=100"
CODE = "import tensorflow as tf\ntf.ones(1)\n"
BODY = f"```\n{CODE}```".replace("\n", "\r\n")


def issue(body=BODY, title="Ones are odd", **more):
    return 200, {}, {"id": 1, "title": title, "body": body, "comments": 0} | more


def test_an_issue_becomes_a_case_with_its_title_and_address(api, tmp_path):
    api.pages[PATH] = issue()
    case = Case(import_report(f"{URL}/?x=1#top", tmp_path / "tf7_ones").folder)
    assert (case.id, case.title, case.url) == ("tf7", "Ones are odd", URL)
    assert case.repro.read_text().endswith(CODE)
    assert api.seen == [(PATH, None)]


@needs("2.4.0")
def test_an_issue_that_names_no_release_gets_that_of_its_day(api):
    api.pages[PATH] = issue(created_at="2021-01-10T09:00:00Z")
    assert list(map(str, choose_releases(read_report(URL), None).releases)) == ["2.4.0"]


def test_comments_are_paged_with_the_token(api, tmp_path, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", "secret\n")
    (tmp_path / "netrc").write_text("machine 127.0.0.1 login a password b\n")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    api.pages[PATH] = issue("TensorFlow version: 2.4.1", comments=2)
    link = f'<{api.address}/second>; rel="next", <{api.address}/second>; rel="last"'
    api.pages[COMMENTS] = 200, {"Link": link}, [{"id": 2, "body": None}]
    api.pages["/second"] = 200, {}, [{"id": 3, "body": BODY}]
    result = import_report(URL, tmp_path / "case")
    assert (result.release, result.changes) == ("2.4.1", ["Took the code from a comment."])
    assert api.seen == [(path, "Bearer secret") for path in (PATH, COMMENTS, "/second")]


def test_an_address_can_point_at_a_comment(api, tmp_path):
    api.pages[PATH] = issue(comments=1)
    api.pages[COMMENTS] = 200, {}, [{"id": 5, "body": BODY.replace("ones", "zeros")}]
    folder = import_report(f"{URL}#issuecomment-5", tmp_path / "case").folder
    assert "tf.zeros" in (folder / "repro.py").read_text()
    assert (folder / "other_1.py").read_text() == CODE
    with pytest.raises(UsageError, match="no comment 6"):
        import_report(f"{URL}#issuecomment-6", tmp_path / "other")


def test_a_transferred_issue_is_followed(api, tmp_path):
    api.pages[PATH] = 301, {"Location": f"{api.address}/moved"}, {}
    api.pages["/moved"] = issue(None, comments=1, comments_url=f"{api.address}/moved/comments")
    api.pages["/moved/comments?per_page=100"] = 200, {}, [{"body": BODY}]
    assert (import_report(URL, tmp_path / "case").folder / "repro.py").read_text().endswith(CODE)


@pytest.mark.parametrize("route", ["redirect", "link", "comments_url", "userinfo"])
def test_no_request_leaves_the_api_host(api, tmp_path, monkeypatch, route):
    monkeypatch.setenv("GITHUB_TOKEN", "secret")
    with serving() as other:
        api.pages[PATH] = {
            "redirect": (302, {"Location": f"{other.address}/a"}, {}),
            "link": issue(comments=1),
            "comments_url": issue(comments=1, comments_url=f"{other.address}/a"),
            "userinfo": (302, {"Location": other.address.replace("//", api.address[5:] + "@")}, {}),
        }[route]
        api.pages[COMMENTS] = 200, {"Link": f'<{other.address}/a>; rel="next"'}, []
        with pytest.raises(ToolError, match="another host"):
            import_report(URL, tmp_path / "case")
        assert other.seen == []


@pytest.mark.parametrize(
    ("page", "error", "cause"),
    [
        ((404, {}, {}), UsageError, "does not exist or is private"),
        ((410, {}, {}), UsageError, "was deleted"),
        ((410, {}, {"message": "This API version is retired"}), ToolError, "upgrade tfrepro"),
        ((429, {"Retry-After": 120}, {}), ToolError, "rate limit is reached: wait 2 min"),
        ((403, {}, {"message": "A secondary rate limit"}), ToolError, "wait 1 min, or set"),
        ((502, {}, b"<html>"), ToolError, "HTTP 502"),
        ((200, {}, b"<html>"), ToolError, "did not answer as GitHub's API"),
        ((200, {}, []), ToolError, "did not answer as GitHub's API"),
        ((301, {"Location": PATH}, {}), ToolError, "without end"),
        ((301, {"Location": "http://["}, {}), ToolError, "GitHub's API|Cannot reach"),
        ((200, {}, b" " * 10_000_001), UsageError, "over 10 MB"),
        (issue(None), UsageError, "is empty"),
    ],
)
def test_a_failure_names_its_cause_and_writes_nothing(api, tmp_path, page, error, cause):
    api.pages[PATH] = page
    with pytest.raises(error, match=cause):
        import_report(URL, tmp_path / "case")
    assert not (tmp_path / "case").exists()


def test_the_rate_limit_says_when_it_ends(api, tmp_path):
    headers = {"x-ratelimit-remaining": 0, "x-ratelimit-reset": int(time.time()) + 600}
    api.pages[PATH] = 403, headers, {}
    with pytest.raises(ToolError, match="wait 10 min"):
        import_report(URL, tmp_path / "case")


@pytest.mark.parametrize("token", ["secret", "secret\nmore"])
def test_a_bad_token_is_named_but_not_shown(api, tmp_path, monkeypatch, token):
    monkeypatch.setenv("GH_TOKEN", token)
    api.pages[PATH] = 401, {}, {}
    with pytest.raises(UsageError, match="GH_TOKEN") as refusal:
        import_report(URL, tmp_path / "case")
    assert "secret" not in str(refusal.value)


@pytest.mark.parametrize("path", ["/some/project", "/some/../issues/7", ".invalid/a/b/issues/7"])
def test_other_addresses_are_not_fetched(api, tmp_path, path):
    with pytest.raises(UsageError, match="is no GitHub issue"):
        import_report(f"https://github.com{path}", tmp_path / "case")
    assert api.seen == []


@pytest.mark.parametrize(
    "text", ['a b"""; import evil; """', "a b')\nimport evil #", "a b \\", "coding: utf-7 {url}"]
)
def test_a_title_or_an_error_stays_text(api, tmp_path, text):
    error = text.replace("\n", "\u2028")
    api.pages[PATH] = issue(f"{BODY}\n```\nValueError: {error}\n```", title=text)
    case = Case(import_report(URL, tmp_path / "case").folder)
    assert case.description == " ".join(text.split())
    assert len(ast.parse(case.repro.read_bytes()).body) == 3
    assert "evil" not in case.test_files[0].read_text()
    assert case.tests == ["test_script_runs_through"]
