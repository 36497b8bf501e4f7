"""Chooses the releases on which a report is tried."""

from dataclasses import dataclass
from datetime import date

from packaging.version import Version

from tfrepro.envs import pins
from tfrepro.errors import Untestable, UsageError
from tfrepro.intake import versions
from tfrepro.intake.report import BugReport
from tfrepro.releases import Release, select
from tfrepro.trials.lab import one_subject

_MOST_NAMED = 3
_STRIDES = (0, 1, 2, 4, 6, 9, 12, 15, 18, 21)  # in minor lines, back from the newest


@dataclass(frozen=True)
class ReleaseChoice:
    """The releases on which a report's bug is looked for, until one shows it."""

    releases: list[Release]  # the likeliest first
    why: str = ""  # if it is not just what was asked for
    is_a_search: bool = False  # nothing in the report points to them


def choose_releases(report: BugReport, tf: str | None) -> ReleaseChoice:
    """Take the user's release, or else go by the best hint that the report gives."""
    if tf is not None:
        release = one_subject(tf, None)
        assert isinstance(release, Release)
        return ReleaseChoice([release])
    return _by_name(report) or _by_keras(report) or _by_date(report) or _by_search(report)


def _by_name(report: BugReport) -> ReleaseChoice | None:
    named = [version for version in report.releases.bad if version != "nightly"]
    named = named[: report.releases.in_fields or _MOST_NAMED]
    releases = nearest_releases(named, report.day)
    if not releases:
        return None
    if Version(named[0]).is_devrelease:  # it lies between two lines
        earlier = [first for first in first_releases() if first.line < releases[0].line]
        releases += earlier[-1:]
    is_exact = str(releases[0]).startswith(named[0])
    why = "" if is_exact else f"the nearest to the reported {named[0]}"
    return ReleaseChoice(list(dict.fromkeys(releases)), why)


def _by_keras(report: BugReport) -> ReleaseChoice | None:
    keras = report.releases.keras
    if not keras:
        return None
    why = f"of the time of Keras {keras}"
    if day := versions.day_of_old_keras(keras):
        return ReleaseChoice([_for_old_keras(report, keras, day)], why)
    for release in reversed(first_releases()):
        shipped = (pins.shipped(release.cpu_wheel()) or {}).get("keras")
        if shipped and Version(shipped) <= Version(f"{keras}.99"):
            return ReleaseChoice([release], why)
    return None


def _for_old_keras(report: BugReport, keras: str, day: date) -> Release:
    """Give the newest line of that day, or the oldest that there is."""
    lines = {release.line for release in _published_by(day, select("all"))}
    if not report.is_eager and Version(keras) < Version("2.4"):  # 2.3 served 1.x as well
        lines = {line for line in lines if line < (2, 0)}
    firsts = first_releases()
    return max((first for first in firsts if first.line in lines), default=firsts[0])


def _by_date(report: BugReport) -> ReleaseChoice | None:
    published = _published_by(report.day, select("all"))
    if not published:
        return None
    releases = [max(published)]
    if "nightly" in report.releases.bad:
        later = [first for first in first_releases() if first > releases[0]]
        releases = [*later[:1], *releases]
    return ReleaseChoice(releases, f"of the report's date, {report.day}")


def _by_search(report: BugReport) -> ReleaseChoice:
    is_for_2x = report.is_eager or "compat.v1" in report.codes[0]
    good_lines = {Version(version).release[:2] for version in report.releases.good}
    firsts, fitting = first_releases(), []
    for release in reversed(firsts):
        is_2x = release.line >= (2, 0)
        if is_2x == is_for_2x and release.line not in good_lines:
            fitting.append(release)
    chosen = [fitting[stride] for stride in _STRIDES if stride < len(fitting)]
    why = "found by a search, as the report names none"
    return ReleaseChoice(chosen or firsts[-1:], why, is_a_search=True)


def likely_to_show(report: BugReport, clean: Release) -> list[Release]:
    """List where to look for a bug that `clean` did not show. With other packages, it may too."""
    named = [version for version in report.releases.bad[:2] if version != "nightly"]
    oldest = (2, 0) if report.is_eager else (0, 0)
    earlier = [first for first in first_releases() if oldest <= first.line < clean.line]
    return list(dict.fromkeys([clean, *nearest_releases(named), *earlier[-1:], *earlier[-4:-3]]))


def first_releases() -> list[Release]:
    """List the first release of each line that the corpus is measured on: those are often built."""
    firsts: dict[tuple[int, int], Release] = {}
    for release in select("baseline"):
        firsts.setdefault(release.line, release)
    return sorted(firsts.values())


def nearest_releases(named: list[str], day: date | None = None) -> list[Release]:
    """Give a release for each version that a report names, if there is one near it."""
    releases = [_nearest(version, day) for version in named]
    return [release for release in releases if release]


def _nearest(version: str, day: date | None) -> Release | None:
    line = [release for release in select("all") if release.line == Version(version).release]
    # Who writes "2.8" has the patch of their day, or else the first: later ones fix crashes.
    if published := _published_by(day, line):
        return published[-1]
    if line:
        return next(first for first in first_releases() if first.line == line[0].line)
    try:
        selector = versions.nearest_selector(version)
        return select("latest" if selector == "nightly" else selector)[0]
    except (UsageError, Untestable):
        return None


def _published_by(day: date | None, releases: list[Release]) -> list[Release]:
    if day is None:
        return []
    return [release for release in releases if release.date and release.date <= day]
