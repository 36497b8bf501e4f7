"""Resolves as of a release's day, except for the packages that had no wheel by then.

psutil, for one, had none for Linux until 2020. Such a package gets the nearest later version that
has a wheel, whether it was asked for or is needed by another. All else keeps to the day. The
installer's explanation says which packages to look at, and the index says which of them lack one.
"""

import contextlib
from collections.abc import Collection, Iterable, Mapping
from datetime import date

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from tfrepro import progress
from tfrepro.envs.installer import Unsolvable
from tfrepro.envs.uv import Pins, Uv
from tfrepro.errors import ToolError

_MOST_VERSIONS = 4  # that are tried of one package, since what needs it may refuse the nearest


class DatedResolver:
    """Chooses versions for one Python. The packages in `never_later` keep to the day."""

    def __init__(self, uv: Uv, python: str, never_later: Collection[str]) -> None:
        self._uv, self._python, self._never_later = uv, python, never_later
        self._listings: dict[str, dict[Version, date | None]] = {}
        self._told: set[str] = set()

    def resolve(
        self,
        requirements: list[str],
        *,
        as_of: date | None,
        undated: Collection[str],
        constraints: list[str],
        excludes: Collection[str],
        preferences: Mapping[str, str] = {},
    ) -> Pins:
        """Choose versions as `Uv.resolve` does."""
        ceilings: dict[str, Version] = {}
        while True:
            try:
                chosen = self._uv.resolve(
                    requirements,
                    as_of=as_of,
                    undated=[*undated, *ceilings],
                    constraints=[*constraints, *(f"{n}<={v}" for n, v in ceilings.items())],
                    excludes=excludes,
                    preferences=preferences,
                )
            except Unsolvable as error:
                if as_of is None:
                    raise
                names = set(error.named) - {*undated, *excludes, *self._never_later}
                raised = self._raised(ceilings, names, as_of, [*requirements, *constraints])
                if not raised:
                    raise
                ceilings |= raised
            else:
                self._tell({name: chosen[name] for name in ceilings if name in chosen}, as_of)
                return chosen

    def _raised(
        self, ceilings: dict[str, Version], names: set[str], day: date, limits: list[str]
    ) -> dict[str, Version]:
        """Give the next version to allow, of each of these packages that has one."""
        following = {}
        for name in names:
            later = _allowed(name, self._later_versions(name, day), limits)[:_MOST_VERSIONS]
            untried = [v for v in later if name not in ceilings or v > ceilings[name]]
            if untried:
                following[name] = untried[0]
        # A package that was moved already may be named only for what it needs, so it waits.
        new = {name: version for name, version in following.items() if name not in ceilings}
        return new or following

    def _later_versions(self, name: str, day: date) -> list[Version]:
        """List a package's versions, the oldest first, unless it had a wheel by that day."""
        from tfrepro.releases import index  # slow to import, and seldom needed

        if name not in self._listings:
            self._listings[name] = {}
            with contextlib.suppress(ToolError):  # then the installer's failure stands
                self._listings[name] = index.versions_of(name, self._python, self._uv.indexes)
        days = {
            version: uploaded
            for version, uploaded in self._listings[name].items()
            if uploaded and not version.is_prerelease
        }
        return [] if any(uploaded <= day for uploaded in days.values()) else sorted(days)

    def _tell(self, later: Pins, day: date | None) -> None:
        for name in sorted(later.keys() - self._told):
            self._told.add(name)
            progress.say(
                f"  {name} had no wheel for Python {self._python} by {day}, "
                f"so {later[name]} is used."
            )


def _allowed(name: str, versions: list[Version], limits: Iterable[str]) -> list[Version]:
    for line in limits if versions else ():
        with contextlib.suppress(InvalidRequirement):
            requirement = Requirement(line)
            if canonicalize_name(requirement.name) == name:
                versions = [version for version in versions if version in requirement.specifier]
    return versions
