"""Reads from GitHub's REST API: only by GET, at one origin, and one request at a time."""

import json
import math
import os
import re
import threading
import time
from typing import Any, Self
from urllib.parse import urljoin, urlsplit

import requests

from tfrepro import progress
from tfrepro.errors import RateLimited, ToolError, UsageError
from tfrepro.intake.thread import SIZE_LIMIT, quoted, too_large
from tfrepro.releases.connection import Connection
from tfrepro.releases.web import new_session, why_unreachable

_JSON, _RAW = "application/vnd.github+json", "application/vnd.github.raw+json"
_MOST_REQUESTS = 100
_MOST_RETRIES = 4
_LONGEST_WAIT = 15 * 60
_TIMEOUT = 30

_turn = threading.Lock()  # GitHub counts requests at the same time against its secondary limit
_spent_until: dict[tuple[str, bool], float] = {}  # by the API's root, and whether it is a search


class NotFound(UsageError):
    """GitHub has no such thing, or hides it."""


class Api:
    """Every request goes to one origin, so the token can reach no other.

    The caps on requests and bytes hold for one instance, which serves one `subject`.
    One that `waits` sits out a rate limit of up to 15 minutes, where another fails at once.
    """

    def __init__(self, subject: str, *, waits: bool = False, most_bytes: int = SIZE_LIMIT) -> None:
        self.root = (os.environ.get("GITHUB_API_URL") or "https://api.github.com").rstrip("/")
        if not re.fullmatch(r"https?://[\w.:-]+(/[\w./-]*)?", self.root):
            raise UsageError("GITHUB_API_URL is no address: write it like https://api.github.com.")
        self._origin = "{0.scheme}://{0.netloc}/".format(urlsplit(self.root))
        self._subject, self._waits, self._most_bytes = subject, waits, most_bytes
        self._variable = "GH_TOKEN" if os.environ.get("GH_TOKEN") else "GITHUB_TOKEN"
        self._token = os.environ.get(self._variable, "").strip()
        if not re.fullmatch(r"[!-~]*", self._token):
            raise UsageError(f"{self._variable} holds characters that no token has: set it anew.")
        self._requests = self._bytes = 0
        self._session = new_session(Connection())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._session.close()

    def serves(self, url: str) -> bool:
        return url.startswith(self._origin)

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
        response, body = self._follow(url, _JSON)
        try:
            document = json.loads(body)
        except (ValueError, RecursionError):
            raise self.malformed() from None
        following = response.links.get("next", {}).get("url")
        return document, following and urljoin(response.url, following)

    def get_file(self, url: str) -> bytes:
        """Fetch a file as it is, which works for those too large to come inside a document."""
        return self._follow(url, _RAW)[1]

    def _follow(self, url: str, accept: str) -> tuple[requests.Response, bytes]:
        response, body = self._request_in_turn(url, accept)
        while response.is_redirect:
            url = urljoin(response.url, response.headers["Location"])
            response, body = self._request_in_turn(url, accept)
        if response.status_code != 200:
            raise self._refusal(response, body)
        return response, body

    def _request_in_turn(self, url: str, accept: str) -> tuple[requests.Response, bytes]:
        if not self._waits:
            with _turn:
                return self._request(url, accept)
        budget = (self.root, url.startswith(f"{self.root}/search/"))  # searches have their own
        with _turn:
            for attempt in range(1 + _MOST_RETRIES):
                self._wait(_spent_until.get(budget, 0) - time.time())
                response, body = self._request(url, accept)
                is_refused = _is_rate_limited(response, body)
                if is_refused or response.headers.get("X-RateLimit-Remaining") == "0":
                    # At least ever longer, since our clock may be ahead of GitHub's.
                    least = 4**attempt if is_refused else 0
                    seconds = _seconds_to_wait(response, otherwise=60 * 2**attempt)
                    _spent_until[budget] = time.time() + max(seconds, least)
                if not is_refused:
                    break
        return response, body

    def _wait(self, seconds: float) -> None:
        if seconds > _LONGEST_WAIT:
            raise self._rate_limit(seconds)
        if seconds > 0:
            length = f"{seconds:.0f} s" if seconds < 120 else f"{seconds / 60:.0f} min"
            progress.say(f"GitHub's rate limit is reached: waiting {length}.")
            time.sleep(seconds + 1)  # the reset is given in whole seconds

    def _rate_limit(self, seconds: float) -> RateLimited:
        minutes = max(1, math.ceil(seconds / 60))
        other_way = "" if self._token else ", or set GITHUB_TOKEN"
        return RateLimited(f"GitHub's rate limit is reached: wait {minutes} min{other_way}.")

    def _request(self, url: str, accept: str) -> tuple[requests.Response, bytes]:
        if not self.serves(url):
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
                headers={"Accept": accept, "User-Agent": "tfrepro"},
                auth=self._authorise,  # as `auth`, or requests would put ~/.netrc in its place
                allow_redirects=False,
                stream=True,
                timeout=_TIMEOUT,
            ) as response:
                for chunk in () if response.is_redirect else response.iter_content(1 << 16):
                    body += chunk
                    self._bytes += len(chunk)
                    if self._bytes > self._most_bytes:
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
        status = response.status_code
        if _is_rate_limited(response, body):
            return self._rate_limit(_seconds_to_wait(response, otherwise=60))
        if status == 401 and self._token:
            return UsageError(f"GitHub refuses the token in {self._variable}: renew or unset it.")
        if status in (401, 403, 404):
            return NotFound(
                f"{self._subject} does not exist or is private (HTTP {status}): "
                f"check the address, or set {self._variable} to a token that may read it."
            )
        if status in (400, 410) and re.search(rb"(?i)api[ -]version", body):
            return ToolError(
                "GitHub has retired this version of its API: upgrade tfrepro, "
                "or save the report and import the file."
            )
        if status == 410 and b"disabled" in body:
            return UsageError(f"{self._subject} is in a repository that has issues turned off.")
        if status == 422:
            return UsageError(
                f"GitHub refuses the query of {self._subject}: try the address in a browser."
            )
        if status == 410:
            return UsageError(f"{self._subject} was deleted: import a saved copy.")
        return ToolError(f"GitHub answered with HTTP {status}: try again later.")


def _is_rate_limited(response: requests.Response, body: bytes) -> bool:
    if response.status_code != 403:
        return response.status_code == 429
    is_spent = response.headers.get("X-RateLimit-Remaining") == "0"
    return is_spent or "Retry-After" in response.headers or b"rate limit" in body.lower()


def _seconds_to_wait(response: requests.Response, otherwise: int) -> float:
    headers = response.headers
    if headers.get("Retry-After", "").isdecimal():
        return int(headers["Retry-After"])
    reset = headers.get("X-RateLimit-Reset", "")
    if headers.get("X-RateLimit-Remaining") == "0" and reset.isdecimal():
        return int(reset) - time.time()
    return otherwise
