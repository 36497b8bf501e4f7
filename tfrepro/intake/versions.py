"""Reads the release that a report names, however it is spelt."""

import re
from collections.abc import Iterator

from packaging.version import Version

from tfrepro.errors import TfreproError
from tfrepro.releases import catalogue
from tfrepro.releases.selectors import choose

_NAME = r"(?:tensor ?flow|tf)(?:[-_](?:gpu|cpu|macos|nightly))*"
_NUMBER = re.compile(
    r"(?i)(?<![\d.])(?P<release>[0-2]\.\d{1,2}(?:\.\d{1,2})?)(?!\d)"
    r"(?:[-. ]?(?P<stage>rc|alpha|beta|dev|[ab](?=\d))[-.]?(?P<serial>\d{0,8}))?"
    r"(?:-(?P<commits>\d{1,9})-g[0-9a-f]+)?"
)
_OTHER_SOFTWARE = re.compile(
    r"(?i)\b(?:python|keras|numpy|cuda|cudnn|bazel|gcc|ubuntu|probability|addons)\W{0,3}"
    r"(?:version\W{0,3})?v?[\d.]+"
)
# The answer follows the label on its line, or is the next line that has any text.
_LABELLED = re.compile(
    rf"(?im)(?:^[\W\d]{{0,9}}|[-,;|] )(?:{_NAME}[ _]version|version of {_NAME}"
    rf"|tf\.(?:__version__|version\.VERSION|VERSION)|{_NAME}(?=\** *[:|]))"
    r"\b[*_ ]*(?:\([^)\n]{0,80}\))?[*_:=|) ]*+"
    r"(?:\n\s{0,9}(?:```\w*\n)?(?![-*#] |\*\*|##))?(.{0,200})"
)
_MENTIONED = re.compile(
    rf"(?i)(?<![\w/-]){_NAME}[ `*]*(?:version|ver\.?)?(?: is)?[ :=`*(-]*[vr]?(?=\d)"
)
_GOOD_NEWS = re.compile(r"(?i)\bwork(?:s|ed)\b|\bfine\b|\bfixed\b")
_TEMPLATE = re.compile(r"(?i)TF [12]\.0: `python -c")


def reported_release(text: str, installed: list[str]) -> str | None:
    """A version in its normal form, or "nightly". `installed` is from the report's pip lines."""
    text = _TEMPLATE.sub("", text.replace("\u00a0", " "))
    answers = [match[1] for match in _LABELLED.finditer(text)]
    pinned = [name.partition("==")[2] for name in installed]
    for answer in (*answers, *pinned):
        if version := _version_in(answer):
            return version
    if any(re.search(r"(?i)nightly|master|\bhead\b", each) for each in (*answers, *installed)):
        return "nightly"
    return next(filter(None, map(_version_in, _mentions(text))), None)


def _mentions(text: str) -> Iterator[str]:
    """Find mentions of releases that are not said to work."""
    for match in _MENTIONED.finditer(text):
        ends = r"[,;\n]|\. |\bbut\b|\band\b"
        before = re.split(ends, text[max(0, match.start() - 60) : match.start()])[-1]
        after = re.split(ends, text[match.end() : match.end() + 60])[0]
        if _NUMBER.match(after) and not _GOOD_NEWS.search(f"{before} {after}"):
            yield after


def _version_in(answer: str) -> str | None:
    numbers = list(_NUMBER.finditer(_OTHER_SOFTWARE.sub("", answer)))
    if not numbers:
        return None
    # `v2.15.0-rc1-8-g6887368 2.15.0` names the last tag before the build, and then the release.
    number = next((each for each in numbers if not each["commits"]), numbers[0])
    if number["commits"]:
        return "nightly" if int(number["commits"]) > 1000 else str(Version(number["release"]))
    if not number["stage"]:
        return str(Version(number["release"]))
    release = number["release"] + ".0" * (2 - number["release"].count("."))
    return str(Version(f"{release}{number['stage']}{number['serial']}"))


def range_of(release: str) -> str | None:
    """Write a range for `affects`, which counts a candidate as the release that it leads to."""
    if release == "nightly":
        return None
    base = Version(release).base_version
    return f"=={base}.*" if base.count(".") == 1 else f"=={base}"


def nearest_selector(release: str) -> str:
    """A `--tf` value for it, or for the nearest release that runs here."""
    known = [each for each in catalogue.shipped() if each.runs_here]
    if release == "nightly" or not known:
        return release
    version = Version(release)
    finals = [each for each in known if not each.version.is_prerelease]
    if version > finals[-1].version:
        return "nightly" if version.is_devrelease else release
    for selector in (release, version.base_version, f"{version.major}.{version.minor}"):
        try:
            if choose(selector, known):
                return selector
        except TfreproError:
            continue
    return str(next(each for each in finals if each.version >= version))
