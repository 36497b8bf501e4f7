"""What a search runs along: TensorFlow's releases, or one package's on a single TensorFlow."""

import re
from abc import ABC, abstractmethod
from datetime import date

from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from tfrepro.envs.environment import is_built
from tfrepro.errors import UsageError
from tfrepro.experiments.interventions import Intervention
from tfrepro.model.runspec import TENSORFLOWS
from tfrepro.releases import Release, catalogue, select
from tfrepro.trials.lab import Lab, one_subject
from tfrepro.trials.pool import Labs

_NIGHTLIES = {
    "keras": "keras-nightly",
    "tf-keras": "tf-keras-nightly",
    "tensorflow-probability": "tfp-nightly",
    "tensorflow-text": "tensorflow-text-nightly",
    "tensorflow-datasets": "tfds-nightly",
    "tensorboard": "tb-nightly",
}
# On GitHub, with what goes before a version in its tags.
_REPOSITORIES = {
    "absl-py": ("abseil/abseil-py", "v"),
    "grpcio": ("grpc/grpc", "v"),
    "h5py": ("h5py/h5py", ""),
    "keras": ("keras-team/keras", "v"),
    "ml-dtypes": ("jax-ml/ml_dtypes", "v"),
    "numpy": ("numpy/numpy", "v"),
    "pandas": ("pandas-dev/pandas", "v"),
    "pillow": ("python-pillow/Pillow", ""),
    "protobuf": ("protocolbuffers/protobuf", "v"),
    "scikit-learn": ("scikit-learn/scikit-learn", ""),
    "scipy": ("scipy/scipy", "v"),
    "tensorboard": ("tensorflow/tensorboard", ""),
    "tensorflow-addons": ("tensorflow/addons", "v"),
    "tensorflow-datasets": ("tensorflow/datasets", "v"),
    "tensorflow-probability": ("tensorflow/probability", "v"),
    "tensorflow-text": ("tensorflow/text", "v"),
    "tf-keras": ("keras-team/tf-keras", "v"),
    "wrapt": ("GrahamDumpleton/wrapt", ""),
}


class Axis(ABC):
    """The versions that can be tried, and the lab for each."""

    labs: Labs
    with_nightlies: bool
    package: str | None = None  # None for TensorFlow itself
    finals: list[Version]
    versions: list[Version]  # with candidates and nightlies, as far as they were asked for

    @property
    def flags(self) -> list[str]:
        """What chooses it on the command line."""
        return []

    @property
    def distributions(self) -> set[str | None]:
        """The names under which its versions are installed."""
        return {self.package, _NIGHTLIES.get(self.package or "")}

    @property
    def adds_packages(self) -> bool:
        """Whether a lab may have more to install, though its version is built."""
        return bool(self.labs.options.extras or self.labs.options.requirements)

    @abstractmethod
    def find(self, selector: str) -> Version: ...

    @abstractmethod
    def lab(self, version: Version) -> Lab: ...

    @abstractmethod
    def date(self, version: Version) -> date | None: ...

    @abstractmethod
    def commits(self, old: Version, new: Version) -> str | None:
        """Link what was changed between two versions."""

    def is_built(self, version: Version) -> bool:
        return False


class Releases(Axis):
    """TensorFlow's releases, each with the packages of its day."""

    def __init__(self, labs: Labs, *, oldest: str = "0", nightly: bool = False) -> None:
        self.labs, self.with_nightlies = labs, nightly
        self.finals = [final.version for final in select("all") if final.version >= Version(oldest)]
        if nightly:
            select("nightly")  # makes sure that the catalogue has them
        self._releases = {known.version: known for known in catalogue.known() if known.runs_here}
        self.versions = list(self._releases)

    def find(self, selector: str) -> Version:
        release = one_release(selector)
        self._releases.setdefault(release.version, release)
        return release.version

    def lab(self, version: Version) -> Lab:
        return self.labs.of(self._releases[version])

    def date(self, version: Version) -> date | None:
        return self._releases[version].date

    def is_built(self, version: Version) -> bool:
        return is_built(self._releases[version])

    def commits(self, old: Version, new: Version) -> str | None:
        start, end = self._reference(old), self._reference(new)
        link = f"https://github.com/tensorflow/tensorflow/compare/{start}...{end}"
        return link if start and end else None

    def _reference(self, version: Version) -> str | None:
        """Name a release's commit by its tag. A nightly knows its own."""
        if version == Version("0.12.1"):  # its tag has no "v"
            return str(version)
        if not version.is_devrelease:
            return f"v{version.base_version}" + (f"-rc{version.pre[1]}" if version.pre else "")
        commit = re.search(r"-g([0-9a-f]+)", self.lab(version).worker().greeting["commit"])
        return commit[1] if commit else None


class PackageVersions(Axis):
    """The versions of one package that the index has, in a lab that is otherwise the same."""

    package: str

    def __init__(self, name: str, host: Lab, labs: Labs, *, nightly: bool = False) -> None:
        from tfrepro.releases import index  # slow to import, and seldom needed

        assert isinstance(host.subject, Release)
        self.package, self._host, self._release = _package_name(name), host, host.subject
        self.labs, self.with_nightlies = labs, nightly
        release, python = host.subject, host.subject.cpu_wheel().python
        self._offered = index.versions_of(self.package, python)
        if not self._offered:
            raise UsageError(
                f"The package index has no {name} for Python {python}, which TensorFlow {release} "
                "runs on: check the name."
            )
        self._nightlies: dict[Version, date | None] = {}
        if nightly and self.package in _NIGHTLIES:
            self._nightlies = index.versions_of(_NIGHTLIES[self.package], python)
        self.versions = sorted({*self._offered, *self._nightlies})
        self.finals = [version for version in sorted(self._offered) if not version.is_prerelease]
        self.finals = self.finals or self.versions

    @property
    def flags(self) -> list[str]:
        return ["--tf", str(self._release), "--package", self.package]

    def find(self, selector: str) -> Version:
        """Read a version. As with TensorFlow, 3.11 stands for the last of its line."""
        named = {"latest": self.finals, "nightly": sorted(self._nightlies)}.get(selector)
        try:
            wanted = SpecifierSet(f"=={Version(selector)}") if named is None else None
        except InvalidVersion:
            raise UsageError(f"{selector!r} is no version: write it like 3.11.2.") from None
        if wanted and re.fullmatch(r"v?\d+(\.\d+)?", selector):
            named = list(SpecifierSet(f"=={Version(selector)}.*").filter(self.finals))
        elif wanted:
            named = list(wanted.filter(self.versions, prereleases=True))
        if not named:
            raise UsageError(
                f"The package index has no {self.package} {selector} for TensorFlow "
                f"{self._release}'s Python: it has {self.finals[0]} to {self.finals[-1]}."
            )
        return named[-1]

    def lab(self, version: Version) -> Lab:
        name = self.package if version in self._offered else _NIGHTLIES[self.package]
        lab = Intervention.pinning(name, str(version)).applied_to(self._host, self.labs)
        lab.title = f"{self.package} {version}"
        return lab

    def date(self, version: Version) -> date | None:
        return self._offered.get(version) or self._nightlies.get(version)

    def commits(self, old: Version, new: Version) -> str | None:
        if self.package not in _REPOSITORIES:
            return _history_in(self.lab(new), self.package, self.date(old), self.date(new))
        repository, prefix = _REPOSITORIES[self.package]
        if old.is_devrelease or new.is_devrelease:
            return _history(f"https://github.com/{repository}", self.date(old), self.date(new))
        tags = (prefix + self._tagged(version) for version in (old, new))
        return f"https://github.com/{repository}/compare/{'...'.join(tags)}"

    def _tagged(self, version: Version) -> str:
        # Since 4.21, protobuf's tags leave out the number that only its Python package has.
        is_short = self.package == "protobuf" and version.major > 3
        return str(version).partition(".")[2] if is_short else str(version)


def _history(repository: str, since: date | None, until: date | None) -> str:
    days = f"?since={since}&until={until}" if since and until else ""
    return f"{repository}/commits{days}"


def _history_in(lab: Lab, package: str, since: date | None, until: date | None) -> str | None:
    """Link by dates, since metadata may name a repository, but not how it writes its tags."""
    found = re.search(r"https://github\.com/[\w.-]+/[\w-]+", lab.environment.addresses_of(package))
    return _history(found[0], since, until) if found else None


def _package_name(text: str) -> str:
    name = canonicalize_name(text)
    if name in (*TENSORFLOWS, "python") or not re.fullmatch(r"[a-z0-9-]+", name):
        raise UsageError(f"--package {text} is no package to search: name one such as keras.")
    return next((package for package, nightly in _NIGHTLIES.items() if nightly == name), name)


def one_release(selector: str | None) -> Release:
    release = one_subject(selector, None)
    assert isinstance(release, Release)
    release.cpu_wheel()  # says so if there is none
    return release
