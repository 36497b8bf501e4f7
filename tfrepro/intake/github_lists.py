"""Goes through a repository's issues, with as few requests as will do."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from tfrepro import progress
from tfrepro.errors import ToolError
from tfrepro.intake.extraction import has_code
from tfrepro.intake.github import comments_of, thread_of
from tfrepro.intake.github_api import Api
from tfrepro.intake.list_addresses import ListRequest, request_for
from tfrepro.intake.thread import SIZE_LIMIT, Thread, tidy

_MOST_FOUND = 1000  # GitHub's cap on a search
_PAGE_SIZE_LIMIT = 5 * SIZE_LIMIT  # for 100 descriptions of 65,536 characters, escaped


@dataclass(frozen=True)
class ListedIssue:
    """An issue as its list shows it. Only `thread` makes requests."""

    url: str
    number: int
    title: str
    updated_at: str  # as GitHub writes it: 2024-05-01T09:00:00Z
    _document: dict[str, Any] = field(repr=False, compare=False)

    def thread(self) -> Thread:
        """Give its description, and fetch its comments if that has no code."""
        posts = [self._document]
        if not has_code(tidy(str(self._document.get("body") or ""))):
            path = self.url.removeprefix("https://github.com/")
            with Api(self.url, waits=True) as api:
                posts += comments_of(self._document, path, api)
        return replace(thread_of(posts, self.title, self.url), is_listed=True)


def list_issues(address: str) -> Iterator[ListedIssue]:
    """Give each issue of a list once, without pull requests. A page is fetched when it is due.

    A rate limit is waited out, unless that takes over 15 minutes: then `RateLimited` is raised.
    """
    request = request_for(address)
    seen: set[int] = set()  # a new issue pushes an old one onto the next page
    for page in _pages(request):
        for issue in page:
            number = issue["number"]
            if "pull_request" not in issue and number not in seen:
                seen.add(number)
                url = f"https://github.com/{request.repository}/issues/{number}"
                title, updated_at = tidy(str(issue["title"])), str(issue.get("updated_at") or "")
                yield ListedIssue(url, number, title, updated_at, issue)


def _pages(request: ListRequest) -> Iterator[list[dict[str, Any]]]:
    subject = f"https://github.com/{request.repository}/issues"
    visited: set[str] = set()
    following = None
    while following or not visited:
        with Api(subject, waits=True, most_bytes=_PAGE_SIZE_LIMIT) as api:
            url = following or api.root + request.path
            if url in visited:
                raise ToolError(f"{subject} has pages without end: check your proxy.")
            page, following = api.get(url)
        if request.is_a_search and isinstance(page, dict):
            _warn_if_cut(page, is_first=not visited)
            page = page.get("items")
        if not isinstance(page, list) or not all(map(_is_an_issue, page)):
            raise api.malformed()
        visited.add(url)
        yield page
        if not page or (request.is_a_search and len(visited) * 100 >= _MOST_FOUND):
            return


def _is_an_issue(item: object) -> bool:
    return isinstance(item, dict) and isinstance(item.get("number"), int) and "title" in item


def _warn_if_cut(found: dict[str, Any], *, is_first: bool) -> None:
    total = found.get("total_count")
    if is_first and isinstance(total, int) and total > _MOST_FOUND:
        progress.say(
            f"Warning: {total:,} issues match, and GitHub's search gives only the first "
            f"{_MOST_FOUND:,}. Split the query by date, as with created:<2020-01-01, "
            "or ask only for labels, a state and people, which have no cap."
        )
    if found.get("incomplete_results"):
        progress.say("Warning: GitHub's search ran out of time, so the list may lack issues.")
