"""The few things that tfrepro asks of uv."""

import os
import re
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from pathlib import Path

import tomli_w
from uv import find_uv_bin

from tfrepro import progress
from tfrepro.envs.cache import downloads
from tfrepro.envs.installer import Undated, run_installer
from tfrepro.releases.settings import configured_index, uv_connection_settings
from tfrepro.source.packages import WELL_KNOWN

Pins = dict[str, str]

# The user's settings for reaching an index apply. Those that would change what is installed do not.
_CONNECTION_SETTINGS = (
    "UV_CONCURRENT",
    "UV_CREDENTIALS",
    "UV_EXTRA_INDEX",
    "UV_FIND_LINKS",
    "UV_HTTP",
    "UV_INDEX",
    "UV_INSECURE_HOST",
    "UV_KEYRING",
    "UV_NATIVE_TLS",
    "UV_OFFLINE",
    "UV_SYSTEM_CERTS",
)

# Where the day's newest version has no wheel yet, take the one before: users need no compiler.
_NEVER_COMPILED = ("grpcio", "h5py", "ml-dtypes", "numpy", "optree", "protobuf", "scipy")
# A stranger's script can ask for the well-known ones, and to build one is to run its code.
_BINARY_ONLY = [f"--only-binary={package}" for package in (*_NEVER_COMPILED, *WELL_KNOWN.values())]

# A few small dependencies have only source archives, with a setup.py that must keep working.
_BUILD_CONSTRAINTS = ["setuptools<80"]


def find_python(minor: str) -> Path | None:
    """A CPython of this minor version that is already on the machine."""
    command = [find_uv_bin(), "python", "find", f"cpython@{minor}", "--system", "--no-project"]
    found = subprocess.run(
        [*command, "--no-python-downloads", "--no-cache", "--no-config"],
        capture_output=True,
        text=True,
        cwd="/",
        env=_variables(),
    )
    return Path(found.stdout.strip()).resolve() if found.returncode == 0 else None


class Uv:
    """uv at work on the virtual environment in `folder`."""

    def __init__(self, folder: Path, goal: str, options: Sequence[str] = ()) -> None:
        self.folder = folder
        self.goal = goal
        self._options = options  # for resolving and installing

    def create(self, python: Path) -> None:
        self._run(
            "venv", "--allow-existing", "--no-project", f"--python={python}", f"{self.folder}"
        )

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
        """Versions as they stood on `as_of`, except for the packages in `undated`.

        A package that comes from an address has "@ ADDRESS" for a version.
        """
        options = [
            self._listed("output-file", as_requirements(preferences)),  # uv starts from that
            self._listed("constraints", constraints),
            self._listed("overrides", overrides),
            self._listed("excludes", excludes),
            *_BINARY_ONLY,
        ]
        dates = [f"--exclude-newer={as_of}T23:59:59Z"]
        dates += [f"--exclude-newer-package={name}=9999-01-01T00:00:00Z" for name in undated]
        command = ["compile", self._file("wanted", requirements), "--no-header", "--no-annotate"]
        try:
            output = self._pip(*command, *options, *(dates if as_of else ()))
        except Undated:
            output = self._pip(*command, *options)
            progress.say(
                f"Warning: the index gives no upload times, so to {self.goal} the newest versions "
                f"that fit were taken, and not those of {as_of}. The result lists them."
            )
        return dict(re.findall(r"(?m)^([\w.-]+)(?:==| (?=@ ))((?:@ )?[^\s;]+)", output))

    def install(self, pins: Mapping[str, str]) -> None:
        if pins:
            wanted = self._file("pins", as_requirements(pins))
            self._pip(
                "install",
                "--no-deps",
                "--link-mode=hardlink",
                f"--requirements={wanted}",
                *_BINARY_ONLY,
            )

    def build_wheel(self, project: Path, python: Path) -> Path:
        # The copy has no version control, from which many projects take their version.
        versions = {"SETUPTOOLS_SCM_PRETEND_VERSION": "0", "PBR_VERSION": "0"}
        builds = self._listed("build-constraints", _BUILD_CONSTRAINTS)
        command = ["build", "--wheel", "--out-dir=wheel", f"--python={python}", builds]
        self._run(*command, str(project), more=versions)
        return next(downloads(self.folder).glob("wheel/*.whl"))

    def _pip(self, *arguments: str) -> str:
        python = f"--python={self.folder / 'bin/python'}"
        builds = self._listed("build-constraints", _BUILD_CONSTRAINTS)
        return self._run("pip", *arguments, python, builds, *self._options)

    def _listed(self, option: str, lines: Iterable[str]) -> str:
        return f"--{option}={self._file(option, lines)}"

    def _file(self, name: str, lines: Iterable[str]) -> str:
        # A relative name, because uv splits some of these options at spaces.
        (downloads(self.folder) / f"{name}.txt").write_text("".join(f"{line}\n" for line in lines))
        return f"{name}.txt"

    def _run(self, *arguments: str, more: Mapping[str, str] = {}) -> str:
        work = downloads(self.folder)
        common = ["--no-python-downloads", "--color=never", f"--cache-dir={work / 'uv'}"]
        settings = work / "uv.toml"  # in place of the user's, and of any in a folder above
        settings.touch(0o600)  # it may hold a password
        settings.write_text(tomli_w.dumps(uv_connection_settings()), "utf-8")
        command = [find_uv_bin(), *arguments, *common, f"--config-file={settings}"]
        return run_installer(command, goal=self.goal, cwd=work, variables={**more, **_variables()})


def as_requirements(pins: Mapping[str, str]) -> list[str]:
    return [f"{n} {v}" if v.startswith("@") else f"{n}=={v}" for n, v in sorted(pins.items())]


def _variables() -> dict[str, str]:
    variables = {
        name: value
        for name, value in os.environ.items()
        if name.startswith(_CONNECTION_SETTINGS)
        or not name.startswith(("UV_", "PYTHON", "VIRTUAL_ENV"))
    }
    if index := configured_index():
        variables.pop("UV_INDEX_URL", None)
        variables["UV_DEFAULT_INDEX"] = index
    return variables
