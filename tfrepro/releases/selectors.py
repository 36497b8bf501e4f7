"""`--tf`: from "2.15", ">=2.4,<2.10" or "latest" to a list of releases."""

import re
from collections.abc import Sequence

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import InvalidVersion, Version

from tfrepro import progress
from tfrepro.errors import ToolError, Untestable, UsageError
from tfrepro.releases import catalogue, packed
from tfrepro.releases.release import Release, this_platform

# Every case is measured on the first release of each minor line, except in these lines.
_BASELINE_PATCHES = {
    (0, 12): [1],
    (1, 0): [0, 1],
    (1, 2): [1],
    (1, 4): [1],
    (1, 13): [1],
    (1, 15): [5],
    (2, 16): [1],
}
_KEYWORDS = ("latest", "nightly", "minors", "baseline", "all")
_MINOR_LINE = re.compile(r"v?(\d+)\.(\d+)")
_RANGE_OPERATORS = tuple("<>=!~")


class UnknownRelease(UsageError):
    """The selector is well formed, but the catalogue has nothing for it."""


def in_baseline(version: Version) -> bool:
    patches = _BASELINE_PATCHES.get((version.major, version.minor), [0])
    return version.micro in patches and not (version.is_prerelease or version.is_postrelease)


def select(selector: str, *, offline: bool = False) -> list[Release]:
    """List the releases that a `--tf` value names, oldest version first.

    The index is asked only where its answer could matter, and never when `offline`. That is for
    questions about stored results: otherwise a pack offers only the releases that it has.
    """
    if offline:
        return choose(selector, catalogue.known())
    if pack := packed.current():
        return _choose_in_pack(selector, pack)
    failure = None
    if _is_open_ended(selector):
        failure = _refresh()
    try:
        chosen = choose(selector, catalogue.known())
    except UnknownRelease as unknown:
        if failure := failure or _refresh(max_age=60):
            if "nightly" in selector or "dev" in selector:
                raise failure from unknown
            raise
        return choose(selector, catalogue.known())
    if failure:
        progress.say(f"{failure} Going on with the releases already known.")
    return chosen


def choose(selector: str, releases: Sequence[Release]) -> list[Release]:
    """Select from a given catalogue. Range terms narrow one another; all else adds up."""
    terms = _terms(selector)
    if not terms:
        raise UsageError("--tf is empty: give a release such as 2.15.1, or `latest`.")
    chosen = set()
    if bounds := [term for term in terms if term.startswith(_RANGE_OPERATORS)]:
        chosen.update(_in_range(",".join(bounds), releases))
    for term in terms:
        if term in _KEYWORDS:
            chosen.update(_by_keyword(term, releases))
        elif term not in bounds:
            chosen.add(_by_number(term, releases))
    return sorted(chosen)


def _choose_in_pack(selector: str, pack: packed.Pack) -> list[Release]:
    releases = [release for release in catalogue.known() if packed.allows(release.version)]
    # These stand for all that it has, also for patch releases and nightlies.
    everything = {"all": releases, "baseline": releases, "latest": releases[-1:]}
    terms = _terms(selector)
    chosen = {release for term in terms for release in everything.get(term, [])}
    others = ",".join(term for term in terms if term not in everything)
    try:
        return sorted(chosen.union(choose(others, releases) if others or not chosen else []))
    except (UnknownRelease, Untestable):
        raise UnknownRelease(pack.lacks(f"TensorFlow {_unpacked(others, releases)}")) from None


def _unpacked(selector: str, releases: Sequence[Release]) -> str:
    """Give the terms that are not the very name of one of these releases."""
    return ",".join(term for term in _terms(selector) if term not in map(str, releases))


def _terms(selector: str) -> list[str]:
    return [term.strip().lower() for term in selector.split(",") if term.strip()]


def _is_open_ended(selector: str) -> bool:
    newest = catalogue.shipped()[-1].line
    for term in _terms(selector):
        line = _MINOR_LINE.fullmatch(term)
        recent = line and (int(line[1]), int(line[2]) + 1) >= newest  # may still get patches
        if recent or term in _KEYWORDS or term.startswith(_RANGE_OPERATORS):
            return True
    return False


def _refresh(**limits: float) -> ToolError | None:
    try:
        catalogue.refresh(**limits)
    except ToolError as failure:
        return failure
    return None


def _finals(releases: Sequence[Release]) -> list[Release]:
    return [
        release for release in releases if release.runs_here and not release.version.is_prerelease
    ]


def _newest_of_each_line(releases: Sequence[Release]) -> list[Release]:
    return list({release.line: release for release in releases}.values())


def _by_keyword(keyword: str, releases: Sequence[Release]) -> list[Release]:
    finals = _finals(releases)
    if not finals:
        raise Untestable(f"TensorFlow has no wheels for {this_platform()}: use Linux or macOS.")
    found = {
        "latest": finals[-1:],
        "nightly": [
            release for release in releases if release.version.is_devrelease and release.runs_here
        ][-1:],
        "minors": _newest_of_each_line(finals),
        "baseline": [release for release in finals if in_baseline(release.version)],
        "all": finals,
    }[keyword]
    if not found:
        raise UnknownRelease(f"The index has no {keyword} for {this_platform()}: try `latest`.")
    return found


def _in_range(bounds: str, releases: Sequence[Release]) -> list[Release]:
    try:
        specifier = SpecifierSet(bounds)
    except InvalidSpecifier:
        raise UsageError(f"{bounds!r} is not a range: write it like '>=2.4,<2.10'.") from None
    if found := [release for release in _finals(releases) if release.version in specifier]:
        return _newest_of_each_line(found)
    raise UnknownRelease(
        f"No release for {this_platform()} is in {bounds!r}: `tfrepro releases` lists them."
    )


def _by_number(term: str, releases: Sequence[Release]) -> Release:
    try:
        version = Version(term)
    except InvalidVersion:
        raise UsageError(
            f"{term!r} names no release: give a version such as 2.15.1, a range such as "
            f"'>=2.4,<2.10', or one of {', '.join(_KEYWORDS)}."
        ) from None
    finals = [release for release in releases if not release.version.is_prerelease]
    if _MINOR_LINE.fullmatch(term):
        line = [release for release in finals if release.line == version.release]
        found = _finals(line) or line
    else:
        found = [release for release in releases if release.version == version]
    if found:
        return found[-1]
    nightlies = [release for release in releases if release.version.is_devrelease]
    candidates = nightlies if version.is_devrelease and nightlies else finals
    nearest = min(candidates or releases, key=lambda release: _distance(release.version, version))
    raise UnknownRelease(
        f"TensorFlow {term} has no wheel for Python 3.6 or later, or does not exist: "
        f"the nearest release is {nearest}."
    )


def _distance(one: Version, other: Version) -> int:
    def position(version: Version) -> int:
        number = version.major * 10**6 + version.minor * 10**3 + version.micro
        return number * 10**8 + (version.dev or 0)

    return abs(position(one) - position(other))
