"""Finds the links in a report that may lead to its script: gists, and files on GitHub."""

import re
from dataclasses import dataclass, field
from urllib.parse import unquote

_ADDRESS = re.compile(
    r"(?i)(?<![\w./@-])(?:https?://)?(?:www\.)?"
    r"((?:(?:gist\.)?github|(?:gist|raw)\.githubusercontent|colab\.(?:research|sandbox)\.google)"
    r"\.com/(?:[^\s<>\"'`()\[\]|\\]|\([\w%]*\)){1,500})"
)
_ID = r"(?P<id>[0-9a-f]{5,40})"
_REVISION = r"(?:/(?P<revision>[0-9a-f]{40}))?"
_GISTS = (
    rf"gist\.github(?:usercontent)?\.com/[\w-]+/{_ID}/raw{_REVISION}(?:/(?P<file>[^/]+))?",
    rf"gist\.github\.com/(?:[\w-]+/)?{_ID}{_REVISION}(?:\.js|\.git)?",
    rf"colab\.\w+\.google\.com/gist/[\w-]+/{_ID}(?:/(?P<file>[^/]+))?",
)
_REPOSITORY = r"(?P<owner>[\w-]+)/(?P<name>[\w.-]+)"
_PLACE = r"(?:refs/(?:heads|tags)/)?(?P<place>[^/]+/.+\.(?:py|ipynb))"
_FILES = (
    rf"github\.com/{_REPOSITORY}/(?:blob|raw)/{_PLACE}",
    rf"raw\.githubusercontent\.com/{_REPOSITORY}/{_PLACE}",
    rf"colab\.\w+\.google\.com/github/{_REPOSITORY}/blob/{_PLACE}",
)
_MAKERS = {"tensorflow", "keras-team", "fchollet"}
_LIBRARIES = {
    *("tensorflow", "estimator", "keras", "tf-keras", "keras-core"),
    *("keras-applications", "keras-preprocessing"),
}
# Wherever these folders are, as in a fork or a copied environment, they hold a library.
_LIBRARY_FOLDERS = re.compile(
    r"/(?:site-packages|tensorflow(?:_core|_estimator)?/(?:python|core|compiler|contrib|lite|tools)"
    r"|(?:tf_)?keras/(?:src|engine|backend|layers))/"
)


@dataclass(frozen=True)
class Gist:
    """A link to a gist, or to one of its files."""

    address: str = field(compare=False)
    id: str
    revision: str = ""
    file: str = ""  # its name, or as an anchor has it: `repro-py`


@dataclass(frozen=True)
class RepositoryFile:
    """A link to a script or a notebook in a repository."""

    address: str = field(compare=False)
    repository: str
    place: str  # REF/PATH, where the ref may have slashes too


Link = Gist | RepositoryFile


def links_in(text: str) -> list[Link]:
    """List the links, each once, and none into TensorFlow's or Keras's own source."""
    links = (_link_at(found.rstrip(".,;:!?*_")) for found in _ADDRESS.findall(text))
    return list(dict.fromkeys(link for link in links if link))


def _link_at(address: str) -> Link | None:
    bare = re.split(r"[?#]", address)[0].rstrip("/")
    if {"", ".", ".."} & set(unquote(bare).split("/")):  # it would lead elsewhere in the API
        return None
    for pattern in _GISTS:
        if gist := re.fullmatch(pattern, bare, re.IGNORECASE | re.ASCII):
            anchor = re.search(r"#file-([\w-]+?)(?:-L\d+)*$", address)
            file = unquote(gist.groupdict().get("file") or "") or (anchor[1] if anchor else "")
            # The hash in a raw link may be that of the file, which the API does not take.
            revision = "" if "/raw" in bare else gist.groupdict().get("revision") or ""
            return Gist(f"https://{bare}", gist["id"], revision, file)
    for pattern in _FILES:
        if named := re.fullmatch(pattern, bare, re.IGNORECASE | re.ASCII):
            owner, name, place = named["owner"], named["name"], unquote(named["place"])
            if not _is_library_source(owner.lower(), name.lower(), place):
                return RepositoryFile(f"https://{bare}", f"{owner}/{name}", place)
    return None


def _is_library_source(owner: str, name: str, place: str) -> bool:
    if name in _LIBRARIES:
        is_in_a_fork = f"/{name.replace('-', '_')}/" in place
        if owner in _MAKERS or is_in_a_fork:
            return True
    return place.endswith(".py") and bool(_LIBRARY_FOLDERS.search(place))
