"""The releases on which a report is tried, and the packages that go with it."""

import contextlib
import re
from dataclasses import dataclass, replace
from datetime import date

from packaging.requirements import Requirement
from packaging.version import Version

from tfrepro.envs import pins
from tfrepro.errors import TfreproError, Untestable, UsageError
from tfrepro.intake import gaps, syntax, versions
from tfrepro.intake.report import BugReport
from tfrepro.model import Options
from tfrepro.releases import Release, select
from tfrepro.trials.lab import Lab, one_subject

_MOST_NAMED = 3
_STRIDES = (0, 1, 2, 4, 6, 9, 12, 15, 18, 21)  # in minor lines, back from the newest
_GRAPH_MODE = re.compile(r"\btf\.(?:Session|placeholder|contrib|get_variable|InteractiveSession)\b")


@dataclass(frozen=True)
class Venues:
    releases: list[Release]  # the likeliest first
    why: str
    is_a_search: bool = False


def venues_of(report: BugReport, tf: str | None) -> Venues:
    if tf is not None:
        release = one_subject(tf, None)
        assert isinstance(release, Release)
        return Venues([release], "as --tf says")
    named = [each for each in report.releases.bad if each != "nightly"][:_MOST_NAMED]
    if found := list(dict.fromkeys(filter(None, (nearest(each, report.day) for each in named)))):
        if Version(named[0]).is_devrelease:  # it lies between two lines
            found += [each for each in first_of_each_line() if each.line < found[0].line][-1:]
        is_exact = str(found[0]).startswith(named[0])
        return Venues(
            list(dict.fromkeys(found)),
            "as reported" if is_exact else f"the nearest to the reported {named[0]}",
        )
    firsts = first_of_each_line()
    if keras := report.releases.keras:
        fitting = [
            each for each in firsts if Version("0") < _keras_of(each) <= Version(f"{keras}.99")
        ]
        if fitting:
            return Venues(fitting[-1:], f"of the time of Keras {keras}")
    if report.day and (out := [r for r in select("all") if r.date and r.date <= report.day]):
        ahead = [each for each in firsts if each > max(out)][:1] * (
            "nightly" in report.releases.bad
        )
        return Venues([*ahead, max(out)], f"of the report's date, {report.day}")
    lines = [each for each in firsts if each.line >= (1, 15) and not _is_good(each, report)][::-1]
    if _GRAPH_MODE.search(report.codes[0]) and "compat.v1" not in report.codes[0]:
        lines = [each for each in firsts if each.line <= (1, 15)][::-1]
    chosen = [lines[stride] for stride in _STRIDES if stride < len(lines)]
    return Venues(chosen, "found by a search, as the report names none", is_a_search=True)


def first_of_each_line() -> list[Release]:
    """These are the releases that the corpus is measured on, and so the likeliest to be built."""
    return sorted({each.line: each for each in reversed(select("baseline"))}.values())


def _is_good(release: Release, report: BugReport) -> bool:
    return any(Version(each).release[:2] == release.line for each in report.releases.good)


def nearest(version: str, day: date | None = None) -> Release | None:
    """Who writes "2.8" has the patch of their day, or most likely the first: later ones fix crashes."""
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


def with_packages(
    options: Options, report: BugReport, release: Release, *, as_reported: bool
) -> Options:
    """Add the well-known packages that the scripts import. What --with names stays as given.

    The report's own versions of them go only with the release `as_reported`.
    """
    code = (
        "\n".join(
            f"import {name}"
            for each in (report.codes[0], *report.other_codes())
            for name in syntax.imported_modules(each)
        )
        + "\n"
        + "# keras" * ("keras" in report.codes[0])
    )
    asked, keras = (report.packages, report.releases.keras) if as_reported else ([], None)
    wanted = gaps.packages_for(code, asked, keras)
    own = pins.shipped(release.cpu_wheel()) or {}
    if re.search(r"(?m)^import keras\b", code) and not any(
        re.match(r"keras\b(?!-)", each) for each in wanted
    ):
        wanted += ["keras"] * (release.line < (2, 6))
    given = {Requirement(each).name for each in options.extras}
    added = [
        str(each)
        for each in map(Requirement, wanted)
        if each.name not in given and not (each.name in own and own[each.name] in each.specifier)
    ]
    return replace(options, extras=(*options.extras, *added))


def open_lab(
    release: Release, options: Options, report: BugReport, *, as_reported: bool
) -> tuple[Lab, str]:
    """Open a lab with the report's packages, and say which of its versions had to yield."""
    note = ""
    for keeps_versions in dict.fromkeys([as_reported, False]):
        wanted = with_packages(options, report, release, as_reported=keeps_versions)
        lab = Lab(release, wanted)
        if wanted == options:
            break
        try:
            lab.prepare()
            break
        except UsageError as reason:
            note = str(reason).partition(": check")[0]
        except TfreproError:
            break  # the first trial will say so
    else:
        lab = Lab(release, options)
    return lab, note
