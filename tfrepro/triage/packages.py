"""Gives each release the well-known packages that a report's scripts import."""

import contextlib
from dataclasses import replace

from packaging.requirements import Requirement

from tfrepro.envs import pins
from tfrepro.errors import TfreproError, UsageError
from tfrepro.intake import gaps
from tfrepro.intake.report import BugReport
from tfrepro.model import Options
from tfrepro.releases import Release
from tfrepro.trials.lab import Lab

_FIRST_WITH_KERAS = (2, 6)  # the first line that depends on the package `keras`


class ReportLabs(contextlib.ExitStack):
    """The labs of one report."""

    def __init__(self, report: BugReport, options: Options) -> None:
        super().__init__()
        self._report, self._options = report, options
        self._codes = [report.codes[0], *report.other_codes()]
        self._labs: dict[tuple[Release, tuple[str, ...]], Lab] = {}
        self.notes: list[str] = []

    def plain(self, release: Release) -> Lab:
        """Give the release with the packages of its own day, or with none if they do not fit."""
        packages = self._packages(release, [], None)
        return self._lab(release, packages if self._fit(release, packages) else ())

    def as_reported(self, release: Release) -> Lab:
        """Give the release with the versions that the report names, if they can be installed."""
        packages = self._packages(release, self._report.packages, self._report.releases.keras)
        if self._fit(release, packages):
            return self._lab(release, packages)
        names = ", ".join(packages)
        self.notes.append(f"No version of {names} fits TensorFlow {release}, so it ran without.")
        return self.plain(release)

    def _packages(
        self, release: Release, asked: list[Requirement], keras: str | None
    ) -> tuple[str, ...]:
        """List what the scripts need beyond the release's own packages and the user's."""
        wanted = list(map(Requirement, gaps.packages_for(self._codes, asked, keras)))
        imports_keras = any("keras" in gaps.top_modules(code) for code in self._codes)
        asks_for_keras = any(requirement.name == "keras" for requirement in wanted)
        if imports_keras and release.line < _FIRST_WITH_KERAS and not asks_for_keras:
            wanted.append(Requirement("keras"))
        shipped = pins.shipped(release.cpu_wheel()) or {}
        given = {Requirement(extra).name for extra in self._options.extras}
        packages = []
        for requirement in wanted:
            name = requirement.name
            is_shipped = name in shipped and shipped[name] in requirement.specifier
            if name not in given and not is_shipped:
                packages.append(str(requirement))
        return tuple(packages)

    def _lab(self, release: Release, packages: tuple[str, ...]) -> Lab:
        if (release, packages) not in self._labs:
            options = replace(self._options, extras=(*self._options.extras, *packages))
            self._labs[release, packages] = self.enter_context(Lab(release, options))
        return self._labs[release, packages]

    def _fit(self, release: Release, packages: tuple[str, ...]) -> bool:
        """Say whether the packages go with the release."""
        if not packages:
            return True
        try:
            self._lab(release, packages).prepare()
        except UsageError:
            return False
        except TfreproError:
            pass  # the first trial tells of any other trouble
        return True
