"""The releases on which a report is tried, and the packages that go with it."""

import contextlib
from dataclasses import dataclass, replace
from datetime import date

from packaging.requirements import Requirement
from packaging.version import Version

from tfrepro.envs import pins
from tfrepro.errors import TfreproError, Untestable, UsageError
from tfrepro.intake import gaps, versions
from tfrepro.intake.report import BugReport
from tfrepro.model import Options
from tfrepro.releases import Release, select
from tfrepro.trials.lab import Lab, one_subject

_MOST_NAMED = 3
_STRIDES = (0, 1, 2, 4, 6, 9, 12, 15, 18, 21)  # in minor lines, back from the newest


@dataclass(frozen=True)
class Venues:
    releases: list[Release]  # the likeliest first
    why: str = ""  # if it is not just what was asked for
    is_a_search: bool = False


def venues_of(report: BugReport, tf: str | None) -> Venues:
    if tf is not None:
        release = one_subject(tf, None)
        assert isinstance(release, Release)
        return Venues([release])
    bad, in_fields = report.releases.bad, report.releases.in_fields
    named = [each for each in bad if each != "nightly"][: in_fields or _MOST_NAMED]
    if found := list(dict.fromkeys(filter(None, (nearest(each, report.day) for each in named)))):
        if Version(named[0]).is_devrelease:  # it lies between two lines
            found += [each for each in first_of_each_line() if each.line < found[0].line][-1:]
        is_exact = str(found[0]).startswith(named[0])
        why = "" if is_exact else f"the nearest to the reported {named[0]}"
        return Venues(list(dict.fromkeys(found)), why)
    firsts = first_of_each_line()
    if keras := report.releases.keras:
        fitting = [r for r in firsts if Version("0") < _keras_of(r) <= Version(f"{keras}.99")]
        if fitting:
            return Venues(fitting[-1:], f"of the time of Keras {keras}")
    if report.day and (out := [r for r in select("all") if r.date and r.date <= report.day]):
        ahead = [each for each in firsts if each > max(out) and "nightly" in report.releases.bad]
        return Venues([*ahead[:1], max(out)], f"of the report's date, {report.day}")
    is_of_2x = report.is_eager or "compat.v1" in report.codes[0]
    lines = [r for r in firsts[::-1] if (r.line >= (2, 0)) == is_of_2x and not _is_good(r, report)]
    chosen = [lines[stride] for stride in _STRIDES if stride < len(lines)] or firsts[-1:]
    return Venues(chosen, "found by a search, as the report names none", is_a_search=True)


def witnesses(report: BugReport, clean: Release) -> list[Release]:
    """Where a bug that `clean` does not show is likeliest to. That one may have other packages."""
    named = (nearest(each) for each in report.releases.bad[:2] if each != "nightly")
    oldest = (2, 0) if report.is_eager else (0, 0)
    earlier = [each for each in first_of_each_line() if oldest <= each.line < clean.line]
    return list(dict.fromkeys([clean, *filter(None, named), *earlier[-1:], *earlier[-4:-3]]))


def first_of_each_line() -> list[Release]:
    """These are the releases that the corpus is measured on, and so the likeliest to be built."""
    return sorted({each.line: each for each in reversed(select("baseline"))}.values())


def _is_good(release: Release, report: BugReport) -> bool:
    return any(Version(each).release[:2] == release.line for each in report.releases.good)


def nearest(version: str, day: date | None = None) -> Release | None:
    """Who writes "2.8" has the patch of their day, or else the first: later ones fix crashes."""
    line = [each for each in select("all") if each.line == Version(version).release]
    out = [each for each in line if day and each.date and each.date <= day]
    if line:
        return out[-1] if out else next(r for r in first_of_each_line() if r.line == line[0].line)
    with contextlib.suppress(UsageError, Untestable):
        selector = versions.nearest_selector(version)
        return select("latest" if selector == "nightly" else selector)[0]
    return None


def _keras_of(release: Release) -> Version:
    return Version((pins.shipped(release.cpu_wheel()) or {}).get("keras", "0"))


class Labs(contextlib.ExitStack):
    """Opens releases with the well-known packages that a report's scripts import."""

    def __init__(self, report: BugReport, options: Options) -> None:
        super().__init__()
        self._report, self._options = report, options
        self._codes = [report.codes[0], *report.other_codes()]
        self._labs: dict[tuple[Release, tuple[str, ...]], Lab] = {}
        self.notes: list[str] = []

    def plain(self, release: Release) -> Lab:
        """With the packages of the release's own day."""
        packages = self._packages(release, [], None)
        return self._lab(release, () if self._refusal(release, packages) else packages)

    def as_reported(self, release: Release) -> Lab:
        """With the versions that the report gives, if they can be installed."""
        packages = self._packages(release, self._report.packages, self._report.releases.keras)
        if refusal := self._refusal(release, packages):
            self.notes.append(f"{refusal}, so it ran without.")
            return self.plain(release)
        return self._lab(release, packages)

    def _packages(
        self, release: Release, asked: list[Requirement], keras: str | None
    ) -> tuple[str, ...]:
        wanted = gaps.packages_for(self._codes, asked, keras)
        imports_keras = any("keras" in gaps.top_modules(code) for code in self._codes)
        names = {Requirement(each).name for each in wanted}
        if imports_keras and release.line < (2, 6) and "keras" not in names:  # it came apart
            wanted.append("keras")
        own = pins.shipped(release.cpu_wheel()) or {}
        given = {Requirement(each).name for each in self._options.extras}
        return tuple(
            str(each)
            for each in map(Requirement, wanted)
            if each.name not in given
            and not (each.name in own and own[each.name] in each.specifier)
        )

    def _lab(self, release: Release, packages: tuple[str, ...]) -> Lab:
        if (release, packages) not in self._labs:
            options = replace(self._options, extras=(*self._options.extras, *packages))
            self._labs[release, packages] = self.enter_context(Lab(release, options))
        return self._labs[release, packages]

    def _refusal(self, release: Release, packages: tuple[str, ...]) -> str:
        """Say why the packages do not fit. Any other trouble is for the first trial to tell."""
        try:
            if packages:
                self._lab(release, packages).prepare()
        except TfreproError as reason:
            return str(reason).partition(": check")[0] * isinstance(reason, UsageError)
        return ""
