"""Lists of issues: what is asked of the API, and how little."""

from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit

import pytest

from tfrepro import progress
from tfrepro.errors import RateLimited, ToolError, UsageError
from tfrepro.intake import github_api
from tfrepro.intake.github_lists import list_issues
from tfrepro.intake.list_addresses import is_a_list, request_for
from tfrepro.intake.report import report_of

REPOSITORY = "https://github.com/a/b"
FIRST = "/repos/a/b/issues?state=open&per_page=100"
CODE = "import tensorflow as tf\ntf.ones(1)\n"
BODY = f"```\n{CODE}```"


def issue(number, body=BODY, **more):
    return {"number": number, "title": "Odd", "body": body, "updated_at": "2024-05-01", **more}


def leading_to(api, path):
    return {"Link": f'<{api.address}{path}>; rel="next"'}


def in_turn(*answers):
    pending = iter(answers)
    return lambda _: next(pending)


@pytest.fixture
def said(monkeypatch):
    lines = []
    monkeypatch.setattr(progress, "say", lines.append)
    return lines


@pytest.fixture
def slept(monkeypatch):
    """A clock that starts at 1000, and moves only in sleep."""
    naps = []
    clock = SimpleNamespace(time=lambda: 1000 + sum(naps), sleep=naps.append)
    monkeypatch.setattr(github_api, "time", clock)
    return naps


@pytest.mark.parametrize(
    "path", ["/a", "/a/..", "/a/b/issues/7", "/a/b/pulls", "/a/b/labels", ".invalid/a/b"]
)
def test_other_addresses_are_no_lists(path):
    assert not is_a_list(f"https://github.com{path}")


@pytest.mark.parametrize(
    ("rest", "parameters"),
    [
        ("", {}),
        (".git", {}),
        ("/issues/?page=3#top", {}),
        ('/issues?q=is:open+label:"type:bug"', {"labels": "type:bug"}),
        ("/issues?labels=a,b&state=all", {"labels": "a,b", "state": "all"}),
        ("/labels/TF%202.4", {"labels": "TF 2.4"}),
        ("/labels/c++", {"labels": "c++"}),
        (
            "/issues?q=is%3Aissue%20state%3Aclosed%20label%3Aa%20label%3A%22b%20c%22",
            {"labels": "a,b c", "state": "closed"},
        ),
        (
            "/issues?q=author:me+no:assignee+sort:updated-asc",
            {"creator": "me", "assignee": "none", "sort": "updated", "direction": "asc"},
        ),
    ],
)
def test_the_list_endpoint_serves_what_it_can(rest, parameters):
    assert is_a_list(REPOSITORY + rest)
    parts = urlsplit(request_for(REPOSITORY + rest).path)
    assert parts.path == "/repos/a/b/issues"
    assert dict(parse_qsl(parts.query)) == {"state": "open", "per_page": "100"} | parameters


@pytest.mark.parametrize(
    ("query", "search"),
    [
        ("q=memory+leak", "memory leak is:open"),
        ("q=label:a,b+is:closed", "label:a,b is:closed"),
        ("q=-label:a&labels=b&state=all", '-label:a label:"b"'),
        ("q=label:a+OR+label:b", "(label:a OR label:b) is:open"),
    ],
)
def test_the_rest_is_a_search(query, search):
    parts = urlsplit(request_for(f"{REPOSITORY}/issues?{query}").path)
    assert parts.path == "/search/issues"
    assert dict(parse_qsl(parts.query))["q"] == f"repo:a/b is:issue {search}"


@pytest.mark.parametrize("query", ["q=is:pr", "q=repo:c/d", "state=new"])
def test_a_query_for_something_else_is_refused(query):
    with pytest.raises(UsageError):
        request_for(f"{REPOSITORY}/issues?{query}")


def test_thousands_of_issues_take_one_request_a_page(api):
    for page in range(110):
        issues = [issue(page * 100 + place, "x" * 1000) for place in range(100)]
        headers = leading_to(api, f"/{page + 1}") if page < 109 else {}
        api.pages[f"/{page}" if page else FIRST] = 200, headers, issues
    assert [listed.number for listed in list_issues(REPOSITORY)] == list(range(11_000))
    assert len(api.seen) == 110


def test_requests_are_made_only_when_they_are_due(api):
    page = [issue(4, comments=3), issue(3, pull_request={}), issue(2, "Help.", comments=1)]
    api.pages[FIRST] = 200, leading_to(api, "/2"), page
    api.pages["/2"] = 200, {}, [page[2], issue(1)]
    api.pages["/repos/a/b/issues/2/comments?per_page=100"] = 200, {}, [{"body": BODY}]
    issues = list_issues(REPOSITORY)
    first, second = next(issues), next(issues)
    assert (first.url, first.updated_at) == (f"{REPOSITORY}/issues/4", "2024-05-01")
    assert (report_of(first.thread()).codes, len(api.seen)) == ([CODE], 1)
    assert (report_of(second.thread()).codes, len(api.seen)) == ([CODE], 2)
    assert [listed.number for listed in issues] == [1]


def test_a_search_says_that_it_is_cut(api, said):
    address = f"{REPOSITORY}/issues?q=leak"
    api.pages[request_for(address).path] = 200, {}, {"total_count": 2500, "items": [issue(1)]}
    assert len(list(list_issues(address))) == 1
    assert "2,500 issues match, and GitHub's search gives only the first 1,000" in said[0]


def test_a_bad_page_is_an_error(api):
    api.pages[FIRST] = 200, leading_to(api, FIRST), [issue(1)]
    with pytest.raises(ToolError, match="without end"):
        list(list_issues(REPOSITORY))
    api.pages[FIRST] = 200, {}, [{"title": "No number"}]
    with pytest.raises(ToolError, match="did not answer as GitHub's API"):
        list(list_issues(REPOSITORY))


def test_a_spent_limit_is_waited_out_before_the_next_request(api, said, slept):
    spent = {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": 1600}
    api.pages[FIRST] = 200, spent, [issue(1, "https://gist.github.com/u/abc123")]
    api.pages["/gists/abc123"] = 200, {}, {"files": {"a.py": {"content": CODE}}}
    (listed,) = list_issues(REPOSITORY)
    assert slept == []
    assert report_of(listed.thread()).codes == [CODE]
    assert (slept, said) == ([601], ["GitHub's rate limit is reached: waiting 10 min."])


@pytest.mark.parametrize("status", [403, 429])
def test_a_refusal_is_retried_a_few_times(api, said, slept, status):
    refusal = status, {"Retry-After": 90}, {}
    api.pages[FIRST] = in_turn(refusal, (200, {}, [issue(1)]), *[refusal] * 9)
    assert (len(list(list_issues(REPOSITORY))), slept) == (1, [91])
    with pytest.raises(RateLimited, match="wait 2 min"):
        list(list_issues(REPOSITORY))
    assert len(api.seen) == 2 + 5


def test_a_long_wait_is_left_to_the_user(api, slept):
    api.pages[FIRST] = 403, {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": 1000 + 960}, {}
    with pytest.raises(ToolError, match="wait 16 min, or set GITHUB_TOKEN"):
        list(list_issues(REPOSITORY))
    assert slept == []
