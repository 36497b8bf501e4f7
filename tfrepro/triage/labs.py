"""The labs of a report: each release, with the well-known packages that its scripts import."""

import functools
from collections.abc import Sequence
from dataclasses import replace

from packaging.requirements import Requirement
from packaging.version import Version

from tfrepro.envs import pins
from tfrepro.envs.environment import is_built
from tfrepro.errors import TfreproError, UsageError
from tfrepro.experiments.axes import Releases
from tfrepro.experiments.evidence import start_soon
from tfrepro.intake import gaps
from tfrepro.intake.report import BugReport
from tfrepro.releases import Release, select
from tfrepro.targets import Script
from tfrepro.trials.lab import Lab
from tfrepro.trials.pool import Labs

_FIRST_WITH_KERAS = (2, 6)  # the first line that depends on the package `keras`


class ReportLabs:
    """The labs of one report, out of a pool."""

    def __init__(self, report: BugReport, script: Script, pool: Labs) -> None:
        self._report, self._script, self.pool = report, script, pool
        self._codes = [report.codes[0], *report.other_codes()]
        self.notes: list[str] = []
        self.due_later: list[Release] = []  # those that will be needed in any case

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
        self.notes.append(f"{names} does not fit TensorFlow {release}, so that was not followed.")
        return self.plain(release)

    def adds_packages_to(self, release: Release) -> bool:
        return bool(self.pool.options.extras or self._packages(release, [], None))

    def start_soon(self, due: Lab, guesses: Sequence[Release] = ()) -> None:
        """Get labs ready on idle cores. Nothing is built or installed on a guess."""
        labs = [due, *(self._likely_plain(release) for release in self.due_later)]
        for release in () if self._script.requirements else guesses:
            if is_built(release) and not self.adds_packages_to(release):
                labs.append(self.plain(release))
        self.pool.look_ahead(dict.fromkeys(labs), functools.partial(start_soon, self._script))

    def _likely_plain(self, release: Release) -> Lab:
        """Give what `plain` will if the packages fit, without waiting to see whether they do."""
        return self._lab(release, self._packages(release, [], None))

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
        given = {Requirement(extra).name for extra in self.pool.options.extras}
        packages = []
        for requirement in wanted:
            name = requirement.name
            is_shipped = name in shipped and shipped[name] in requirement.specifier
            if name not in given and not is_shipped:
                packages.append(str(requirement))
        return tuple(packages)

    def _lab(self, release: Release, packages: tuple[str, ...]) -> Lab:
        options = self.pool.options
        return self.pool.of(release, replace(options, extras=(*options.extras, *packages)))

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


class ReportReleases(Releases):
    """TensorFlow's releases as an axis, each with the packages that a report needs."""

    def __init__(self, report_labs: ReportLabs, *, oldest: str) -> None:
        super().__init__(report_labs.pool, oldest=oldest)
        self._report_labs = report_labs

    @property
    def adds_packages(self) -> bool:
        ends = (self.finals[0], self.finals[-1])
        return any(self._report_labs.adds_packages_to(*select(str(end))) for end in ends)

    def lab(self, version: Version) -> Lab:
        return self._report_labs.plain(*select(str(version)))
