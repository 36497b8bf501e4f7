"""Fetches the files behind a link, from GitHub's API and from nowhere else."""

import base64
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote, urlencode

from tfrepro.errors import UsageError
from tfrepro.intake.github_api import Api, NotFound
from tfrepro.intake.links import Gist, Link, RepositoryFile
from tfrepro.intake.thread import SIZE_LIMIT, decode, quoted, tidy, too_large

_MOST_SLASHES_IN_A_REF = 2
_MAY_HOLD_CODE = re.compile(r"(?i).*\.(?:py|ipynb)|gistfile\d*\.txt|[^.]*")


def fetch_files(link: Link, *, waits: bool) -> dict[str, str]:
    """Give the texts that may hold code, by their files' names."""
    with Api(quoted(link.address, 200), waits=waits) as api:
        if isinstance(link, Gist):
            return dict(_files_of_gist(link, api))
        name = link.place.rpartition("/")[2]
        return {name: decode(_content_of(link, api), quoted(name))}


def _files_of_gist(link: Gist, api: Api) -> Iterator[tuple[str, str]]:
    gist, _ = api.get(f"{api.root}/gists/{link.id}/{link.revision}".rstrip("/"))
    files = gist.get("files") if isinstance(gist, dict) else None
    if not isinstance(files, dict) or not all(isinstance(file, dict) for file in files.values()):
        raise api.malformed()
    named = [name for name in files if link.file and _as_anchor(name) == _as_anchor(link.file)]
    for name in filter(_MAY_HOLD_CODE.fullmatch, named or files):
        yield name, _text_in_gist(name, files[name], api)


def _as_anchor(name: str) -> str:
    return re.sub(r"[\W_]+", "-", name.lower())


def _text_in_gist(name: str, file: dict[str, Any], api: Api) -> str:
    if not file.get("truncated"):
        return tidy(str(file.get("content") or ""))
    whole = str(file.get("raw_url"))
    if not api.serves(whole):  # and half a script would be judged as if it were all
        raise UsageError(f"GitHub's API gives only the first megabyte of {quoted(name)}.")
    return decode(api.get_file(whole), quoted(name))


def _content_of(link: RepositoryFile, api: Api) -> bytes:
    url, file = _find(link, api)
    if not isinstance(file, dict) or not isinstance(file.get("content"), str):
        raise UsageError(f"{quoted(link.place)} is no file.")
    if isinstance(file.get("size"), int) and file["size"] > SIZE_LIMIT:
        raise too_large(quoted(link.place))
    if file.get("encoding") != "base64":  # as for any file over 1 MB
        return api.get_file(url)
    try:
        return base64.b64decode(file["content"])
    except ValueError:
        raise api.malformed() from None


def _find(link: RepositoryFile, api: Api) -> tuple[str, Any]:
    """Try each place where the ref may end and the path start, since the link does not say."""
    parts = link.place.split("/")
    urls = []
    for cut in range(1, min(len(parts), _MOST_SLASHES_IN_A_REF + 2)):
        path, query = quote("/".join(parts[cut:])), urlencode({"ref": "/".join(parts[:cut])})
        urls.append(f"{api.root}/repos/{link.repository}/contents/{path}?{query}")
    for url in urls[:-1]:
        try:
            return url, api.get(url)[0]
        except NotFound:
            continue
    return urls[-1], api.get(urls[-1])[0]
