"""The few things that tfrepro asks of uv."""

import functools
import importlib.metadata
import os
import re
import subprocess
import zipfile
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import date
from pathlib import Path
from typing import Any

import tomli_w
from uv import find_uv_bin

from tfrepro import progress
from tfrepro.envs.cache import downloads
from tfrepro.envs.installer import Undated, Unreachable, Unsolvable, run_installer
from tfrepro.envs.private_versions import PrivateVersions
from tfrepro.releases.connection import Connection
from tfrepro.releases.settings import Indexes
from tfrepro.releases.uv_config import uv_settings
from tfrepro.source.packages import WELL_KNOWN

Pins = dict[str, str]

# Where the day's newest version has no wheel yet, take the one before: users need no compiler.
_NEVER_COMPILED = ("grpcio", "h5py", "ml-dtypes", "numpy", "optree", "protobuf", "scipy")
# A stranger's script can ask for the well-known ones, and to build one is to run its code.
WHEELS_ONLY = (*_NEVER_COMPILED, *WELL_KNOWN.values())
_BINARY_ONLY = [f"--only-binary={package}" for package in WHEELS_ONLY]

# A few small dependencies have only source archives, with a setup.py that must keep working.
_BUILD_CONSTRAINTS = ["setuptools<80"]

# Of uv.toml. `Indexes` and `Connection` hold the rest that applies.
_KEPT_SETTINGS = ("concurrent-downloads", "native-tls", "offline", "system-certs")


def find_python(minor: str) -> Path | None:
    """Find a CPython of this minor version that is already on the machine."""
    command = [find_uv_bin(), "python", "find", f"cpython@{minor}", "--system", "--no-project"]
    variables = {
        name: value
        for name, value in os.environ.items()
        if name == "UV_PYTHON_INSTALL_DIR" or not name.startswith(("UV_", "PYTHON", "VIRTUAL_ENV"))
    }
    found = subprocess.run(
        [*command, "--no-python-downloads", "--no-cache", "--no-config"],
        capture_output=True,
        text=True,
        cwd="/",
        env=variables,
    )
    return Path(found.stdout.strip()).resolve() if found.returncode == 0 else None


class Uv:
    """uv at work on the virtual environment in `folder`, outside of which it writes nothing."""

    def __init__(
        self,
        folder: Path,
        goal: str,
        options: Sequence[str] = (),
        indexes: Indexes | None = None,
        *,
        is_public: bool = False,
        site: Path | None = None,
    ) -> None:
        """Set uv up. If all that is wanted `is_public`, do without an extra index that is down.

        The packages in `site` count as installed: as for pip, no index needs to have them.
        """
        self.folder = folder
        self.goal = goal
        self._options = list(options)  # for resolving and installing
        self._indexes = indexes or Indexes.configured()
        self._is_public = is_public
        self._private = PrivateVersions(self._indexes)
        self._connection = Connection(self._indexes.trusted_hosts)
        self._signed = functools.cache(self._connection.signed)
        self._site = site
        self._warned: set[str] = set()

    @property
    def indexes(self) -> Indexes:
        return self._indexes

    def create(self, python: Path) -> None:
        self._run(
            "venv", "--allow-existing", "--no-project", f"--python={python}", f"{self.folder}"
        )

    def configure_builds(self, settings: Mapping[str, Sequence[str]]) -> None:
        """Pass KEY=VALUE settings to the builds of these packages."""
        for name, lines in settings.items():
            self._options += [f"--config-settings-package={name}:{line}" for line in lines]

    def forbid_builds(self, names: Iterable[str]) -> None:
        self._options += [f"--only-binary={name}" for name in names]

    def name_of(self, address: str) -> str:
        """Ask the archive or the repository at an address which package it is."""
        return next(iter(self._compile([address], "--no-deps", *_BINARY_ONLY)))

    def resolve(
        self,
        requirements: Iterable[str],
        *,
        as_of: date | None,
        undated: Iterable[str] = (),
        constraints: Iterable[str] = (),
        overrides: Iterable[str] = (),
        excludes: Iterable[str] = (),
        preferences: Mapping[str, str] = {},
    ) -> Pins:
        """Choose versions as they stood on `as_of`, except for the packages in `undated`.

        A package that comes from an address has "@ ADDRESS" for a version.
        """
        wanted, limits, exempt = list(requirements), list(constraints), set(undated)
        options = [self._listed("overrides", overrides), self._listed("excludes", excludes)]

        def solve(day: date | None) -> Pins:
            start = self._listed("output-file", as_requirements(preferences))  # uv reads it first
            dates = [f"--exclude-newer={day}T23:59:59Z"]
            dates += [f"--exclude-newer-package={name}=false" for name in sorted(exempt)]
            given = [start, self._listed("constraints", limits), *options, *_BINARY_ONLY]
            return self._compile(wanted, *given, *(dates if day else ()))

        if as_of is None:
            return solve(None)
        fixed = {line.partition("==")[0] for line in (*wanted, *limits) if "==" in line}
        has_exempted = False
        while True:
            try:
                chosen, failure = solve(as_of), None
            except Unsolvable as error:
                if not (isinstance(error, Undated) or self._indexes.further):
                    raise
                chosen, failure = solve(None), error
            if not failure:
                shared = filter(self._private.is_on_a_further_index, chosen.keys() - fixed)
                if not self._private_among(shared, chosen, as_of):
                    return chosen
            # A private version may have been passed over for want of another private package.
            seen = chosen if failure else solve(None) | chosen
            private = self._private_among(seen.keys() - exempt, seen, as_of)
            if not private:
                if failure and not has_exempted:  # the missing times were not what was wrong
                    raise failure
                return chosen
            self._warn_of_undated(private.keys() - fixed, as_of)
            has_exempted = True
            exempt.update(private)
            for lines in private.values():
                limits += lines

    def install(self, pins: Mapping[str, str], hashes: Mapping[str, Collection[str]] = {}) -> None:
        """Install just these. The file of one that has `hashes` must have one of them."""
        lines = []
        for name, line in zip(sorted(pins), as_requirements(pins), strict=True):
            lines.append(" ".join([line, *(f"--hash={given}" for given in hashes.get(name, ()))]))
        if lines:
            wanted = f"--requirements={self._file('pins', lines)}"
            self._pip("install", "--no-deps", "--link-mode=hardlink", wanted, *_BINARY_ONLY)

    def build_wheel(self, project: Path, python: Path) -> Path:
        builds = self._listed("build-constraints", _BUILD_CONSTRAINTS)
        command = ["build", "--wheel", "--out-dir=wheel", f"--python={python}", builds]
        # The copy has no version control, from which many projects take their version.
        versions = {"SETUPTOOLS_SCM_PRETEND_VERSION": "0", "PBR_VERSION": "0"}
        self._run(*command, str(project), more=versions)
        return next(downloads(self.folder).glob("wheel/*.whl"))

    def install_file(self, wheel: Path) -> None:
        """Install a wheel that is on this machine, and nothing that it needs."""
        wanted = f"--requirements={self._file('pins', [wheel.as_uri()])}"
        self._pip("install", "--no-deps", "--no-index", "--link-mode=hardlink", wanted)

    def _private_among(self, names: Iterable[str], chosen: Pins, day: date) -> dict[str, list[str]]:
        found = {}
        for name in names:
            if not chosen[name].startswith("@"):
                limits = self._private.limits(name, chosen[name], day)
                if limits is not None:
                    found[name] = limits
        return found

    def _warn_of_undated(self, names: set[str], day: date) -> None:
        if new := sorted(names - self._warned):
            self._warned.update(new)
            progress.say(
                f"Warning: the index gives no upload times that apply to {', '.join(new)}, so the "
                f"newest versions that fit are taken, and not those of {day}."
            )

    def _compile(self, requirements: Iterable[str], *options: str) -> Pins:
        command = ["compile", self._file("wanted", requirements), "--no-header", "--no-annotate"]
        stand_ins = downloads(self.folder) / "installed"
        while True:
            links = [stand_ins.as_uri()] if stand_ins.exists() else []
            try:
                output = self._pip(*command, *options, links=links)
                return dict(re.findall(r"(?m)^([\w.-]+)(?:==| (?=@ ))((?:@ )?[^\s;]+)", output))
            except Unsolvable as error:
                if not (self._site and _write_stand_ins(error.lacking, self._site, stand_ins)):
                    raise

    def _pip(self, *arguments: str, links: Sequence[str] = ()) -> str:
        python = f"--python={self.folder / 'bin/python'}"
        builds = self._listed("build-constraints", _BUILD_CONSTRAINTS)
        command = ["pip", *arguments, python, builds, *self._options]
        try:
            return self._run(*command, links=links)
        except Unreachable:
            own = self._indexes.without_remote_extras()
            if not self._is_public or own == self._indexes:
                raise
        self._indexes = own
        self._private = PrivateVersions(own)
        output = self._run(*command, links=links)
        progress.say(f"Warning: an extra index does not answer, and is not used to {self.goal}.")
        return output

    def _listed(self, option: str, lines: Iterable[str]) -> str:
        return f"--{option}={self._file(option, lines)}"

    def _file(self, name: str, lines: Iterable[str]) -> str:
        # A relative name, because uv splits some of these options at spaces.
        path = downloads(self.folder) / f"{name}.txt"
        path.touch(0o600)  # an address may hold a password
        path.write_text("".join(f"{line}\n" for line in lines), "utf-8")
        return path.name

    def _settings(self, links: Sequence[str]) -> dict[str, Any]:
        indexes = self._indexes
        tables = []
        for address in indexes.further:
            tables.append({"url": self._signed(address), **indexes.options.get(address, {})})
        if indexes.default and not indexes.no_index:
            options = indexes.options.get(indexes.default, {})
            tables.append({"url": self._signed(indexes.default), "default": True, **options})
        kept = {key: value for key, value in uv_settings().items() if key in _KEPT_SETTINGS}
        return kept | {
            "index": tables,
            "index-strategy": indexes.strategy,
            "find-links": [*links, *map(self._signed, indexes.links)],
            "no-index": indexes.no_index,
        }

    def _run(self, *arguments: str, more: Mapping[str, str] = {}, links: Sequence[str] = ()) -> str:
        work = downloads(self.folder)
        common = ["--no-python-downloads", "--color=never", f"--cache-dir={work / 'uv'}"]
        # In place of the user's, and of any in a folder above. Builds see no login in a variable.
        settings = work / "uv.toml"
        settings.touch(0o600)
        settings.write_text(tomli_w.dumps(self._settings(links)), "utf-8")
        command = [find_uv_bin(), *arguments, *common, f"--config-file={settings}"]
        variables = {**self._connection.variables(), **more}
        return run_installer(command, goal=self.goal, writable=self.folder, variables=variables)


def _write_stand_ins(lacking: Iterable[str], site: Path, folder: Path) -> bool:
    """Give each that is in `site` a wheel of its metadata alone, and tell whether any is new."""
    is_any_new = False
    for name, _, version in (requirement.partition("==") for requirement in lacking):
        for package in importlib.metadata.distributions(name=name, path=[str(site)]):
            stem = f"{name.replace('-', '_')}-{package.version}"
            path = folder / f"{stem}-py3-none-any.whl"
            if version in ("", package.version) and not path.exists():
                folder.mkdir(exist_ok=True)
                with zipfile.ZipFile(path, "w") as wheel:
                    wheel.writestr(
                        f"{stem}.dist-info/METADATA", package.read_text("METADATA") or ""
                    )
                is_any_new = True
    return is_any_new


def as_requirements(pins: Mapping[str, str]) -> list[str]:
    lines = []
    for name, version in sorted(pins.items()):
        lines.append(f"{name} {version}" if version.startswith("@") else f"{name}=={version}")
    return lines
