"""Fetches an issue and its comments through GitHub's REST API."""

import re
from typing import Any

from tfrepro.errors import UsageError
from tfrepro.intake.github_api import Api
from tfrepro.intake.thread import Thread, quoted, tidy
from tfrepro.intake.versions import day_in

_ISSUE = re.compile(
    r"(?i)(?:https?://)?(?:www\.)?github\.com/(?P<repository>[\w-]+/(?!\.+/)[\w.-]+)"
    r"/(?:issues|pull)/(?P<number>\d+)/?(?:\?[^#]*)?(?:#(?:issuecomment-(?P<comment>\d+)|.*))?",
    re.ASCII,
)


def fetch_thread(address: str) -> Thread:
    """Fetch an issue. The description comes first, unless the address names a comment."""
    named = _ISSUE.fullmatch(address.strip())
    if not named:
        raise UsageError(
            f"{quoted(address)} is no GitHub issue: give an address like "
            "https://github.com/OWNER/REPO/issues/123, or save the report and import the file."
        )
    path = f"{named['repository']}/issues/{named['number']}"
    url = f"https://github.com/{path}"
    with Api(url) as api:
        issue, _ = api.get(f"{api.root}/repos/{path}")
        if not isinstance(issue, dict) or "title" not in issue:
            raise api.malformed()
        posts = [issue, *comments_of(issue, path, api)]
    if named["comment"]:
        posts.sort(key=lambda post: str(post.get("id")) != named["comment"])
        if str(posts[0].get("id")) != named["comment"]:
            raise UsageError(f"{url} has no comment {named['comment']}: check the address.")
    return thread_of(posts, str(issue["title"]), url)


def comments_of(issue: dict[str, Any], path: str, api: Api) -> list[dict[str, Any]]:
    """Fetch the comments of the issue at OWNER/REPO/issues/NUMBER, if it has any."""
    if not issue.get("comments"):
        return []
    # An issue that was transferred has its comments under its new number.
    first = issue.get("comments_url") or f"{api.root}/repos/{path}/comments"
    return api.get_pages(f"{first}?per_page=100")


def thread_of(posts: list[dict[str, Any]], title: str, url: str) -> Thread:
    bodies = [tidy(str(post.get("body") or "")) for post in posts]
    return Thread(bodies, tidy(title), url, day_in(str(posts[0].get("created_at"))))
