"""Fetches an issue and its comments through GitHub's REST API."""

import json
import os
import re
import time
from typing import Any
from urllib.parse import urljoin, urlsplit

import requests

from tfrepro.errors import ToolError, UsageError
from tfrepro.intake.thread import SIZE_LIMIT, Thread, quoted, tidy, too_large
from tfrepro.intake.versions import day_in
from tfrepro.releases.connection import Connection
from tfrepro.releases.web import new_session, why_unreachable

_ISSUE = re.compile(
    r"(?i)(?:https?://)?(?:www\.)?github\.com/(?P<repository>[\w-]+/(?!\.+/)[\w.-]+)"
    r"/(?:issues|pull)/(?P<number>\d+)/?(?:\?[^#]*)?(?:#(?:issuecomment-(?P<comment>\d+)|.*))?",
    re.ASCII,
)
_MOST_REQUESTS = 100
_TIMEOUT = 30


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
    with new_session(Connection()) as session:
        api = _Api(session, url)
        issue, _ = api.get(f"{api.root}/repos/{path}")
        if not isinstance(issue, dict) or "title" not in issue:
            raise api.malformed()
        comments = []
        if issue.get("comments"):
            # An issue that was transferred has its comments under its new number.
            first = issue.get("comments_url") or f"{api.root}/repos/{path}/comments"
            comments = api.get_pages(f"{first}?per_page=100")
    posts = [issue, *comments]
    if named["comment"]:
        posts.sort(key=lambda post: str(post.get("id")) != named["comment"])
        if str(posts[0].get("id")) != named["comment"]:
            raise UsageError(f"{url} has no comment {named['comment']}: check the address.")
    bodies = [tidy(str(post.get("body") or "")) for post in posts]
    return Thread(bodies, tidy(str(issue["title"])), url, day_in(str(posts[0].get("created_at"))))


class _Api:
    """Every request goes to one origin, so the token can reach no other."""

    def __init__(self, session: requests.Session, subject: str) -> None:
        self.root = (os.environ.get("GITHUB_API_URL") or "https://api.github.com").rstrip("/")
        if not re.fullmatch(r"https?://[\w.:-]+(/[\w./-]*)?", self.root):
            raise UsageError("GITHUB_API_URL is no address: write it like https://api.github.com.")
        self._origin = "{0.scheme}://{0.netloc}/".format(urlsplit(self.root))
        self._session, self._subject = session, subject
        self._variable = "GH_TOKEN" if os.environ.get("GH_TOKEN") else "GITHUB_TOKEN"
        self._token = os.environ.get(self._variable, "").strip()
        if not re.fullmatch(r"[!-~]*", self._token):
            raise UsageError(f"{self._variable} holds characters that no token has: set it anew.")
        self._requests = self._bytes = 0

    def malformed(self) -> ToolError:
        return ToolError(f"{self.root} did not answer as GitHub's API does: check your proxy.")

    def get_pages(self, url: str | None) -> list[dict[str, Any]]:
        items = []
        while url:
            page, url = self.get(url)
            if not isinstance(page, list) or not all(isinstance(item, dict) for item in page):
                raise self.malformed()
            items += page
        return items

    def get(self, url: str) -> tuple[Any, str | None]:
        """Fetch a document, and give it with the address of its next page."""
        response, body = self._request(url)
        while response.is_redirect:
            response, body = self._request(urljoin(response.url, response.headers["Location"]))
        if response.status_code != 200:
            raise self._refusal(response, body)
        try:
            document = json.loads(body)
        except (ValueError, RecursionError):
            raise self.malformed() from None
        following = response.links.get("next", {}).get("url")
        return document, following and urljoin(response.url, following)

    def _request(self, url: str) -> tuple[requests.Response, bytes]:
        if not url.startswith(self._origin):
            raise ToolError(
                f"{self.root} points on to {quoted(url)}, which is another host: "
                "save the report and import the file."
            )
        self._requests += 1
        if self._requests > _MOST_REQUESTS:
            raise ToolError(f"{self._subject} has pages without end: save it and import the file.")
        body = bytearray()
        try:
            with self._session.get(
                url,
                # No API version is named: each is retired in time, and all have what is read here.
                headers={"Accept": "application/vnd.github+json", "User-Agent": "tfrepro"},
                auth=self._authorise,  # as `auth`, or requests would put ~/.netrc in its place
                allow_redirects=False,
                stream=True,
                timeout=_TIMEOUT,
            ) as response:
                for chunk in () if response.is_redirect else response.iter_content(1 << 16):
                    body += chunk
                    self._bytes += len(chunk)
                    if self._bytes > SIZE_LIMIT:
                        raise too_large(self._subject)
        except (requests.RequestException, ValueError) as error:
            raise ToolError(
                f"Cannot reach {self.root} ({type(error).__name__}): "
                f"{why_unreachable(error)}, or save the report and import the file."
            ) from None
        return response, bytes(body)

    def _authorise(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        if self._token:
            request.headers["Authorization"] = f"Bearer {self._token}"
        return request

    def _refusal(self, response: requests.Response, body: bytes) -> UsageError | ToolError:
        status, headers = response.status_code, response.headers
        spent = headers.get("X-RateLimit-Remaining") == "0" or b"rate limit" in body.lower()
        if status == 429 or (status == 403 and (spent or "Retry-After" in headers)):
            other_way = "" if self._token else ", or set GITHUB_TOKEN"
            wait = _minutes_to_wait(response)
            return ToolError(f"GitHub's rate limit is reached: wait {wait} min{other_way}.")
        if status == 401 and self._token:
            return UsageError(f"GitHub refuses the token in {self._variable}: renew or unset it.")
        if status in (401, 403, 404):
            return UsageError(
                f"{self._subject} does not exist or is private (HTTP {status}): "
                f"check the address, or set {self._variable} to a token that may read it."
            )
        if status in (400, 410) and re.search(rb"(?i)api[ -]version", body):
            return ToolError(
                "GitHub has retired this version of its API: upgrade tfrepro, "
                "or save the report and import the file."
            )
        if status == 410:
            return UsageError(f"{self._subject} was deleted: import a saved copy.")
        return ToolError(f"GitHub answered with HTTP {status}: try again later.")


def _minutes_to_wait(response: requests.Response) -> int:
    headers, seconds = response.headers, 60
    if headers.get("Retry-After", "").isdecimal():
        seconds = int(headers["Retry-After"])
    elif headers.get("X-RateLimit-Remaining") == "0":
        reset = headers.get("X-RateLimit-Reset", "")
        seconds = int(reset) - int(time.time()) if reset.isdecimal() else seconds
    return max(1, -(-seconds // 60))
