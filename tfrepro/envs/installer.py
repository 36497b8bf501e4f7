"""Runs an installer (uv or rattler), and turns its failure into one sentence."""

import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from tfrepro import progress
from tfrepro.containment.support import confined
from tfrepro.envs.cache import downloads
from tfrepro.errors import ToolError
from tfrepro.output import files
from tfrepro.releases.connection import UNTRUSTED
from tfrepro.releases.settings import without_login
from tfrepro.storage import cache_folder

# A build runs other people's code. Of the user's variables it gets those that find and run tools.
_PASSED_ON = re.compile(
    r"PATH|LANG|LC_\w+|TZ|(DY)?LD_LIBRARY_PATH|LIBRARY_PATH|PKG_CONFIG_PATH|CPATH|CC|CXX"
    r"|(C|CXX|CPP|LD)FLAGS|SDKROOT|MACOSX_DEPLOYMENT_TARGET|CONDA_OVERRIDE_\w+"
    r"|UV_(CONCURRENT_\w+|HTTP_\w+|OFFLINE|NATIVE_TLS|SYSTEM_CERTS)"
)
# With these, git and its helpers find the user's settings, keys and logins.
_FOR_GIT = re.compile(
    r"HOME|USER|LOGNAME|XDG_(CONFIG_HOME|DATA_HOME|RUNTIME_DIR)|DBUS_SESSION_BUS_ADDRESS"
    r"|SSH_(AUTH_SOCK|ASKPASS)|GIT_(SSH\w*|SSL_\w+|CONFIG\w*|ASKPASS|EXEC_PATH|PROXY_COMMAND)"
)

_CAUSES = {
    r"No space left|quota exceeded|os error (28|122)": (
        "the disk is full; free some space, for one with `tfrepro env prune`"
    ),
    r"Git operation failed|Git executable not found": (
        "git cannot fetch a requirement; check its address, and that `git clone` works for it"
    ),
}
_CAUSES_AT_A_SERVER = {
    r"(?i)invalid peer certificate|certificate verify failed|UnknownIssuer": (
        f"{{server}} cannot be reached, as {UNTRUSTED}"
    ),
    r"CertificateRequired|BadCertificate": (
        "{server} wants a client certificate; check pip's `client-cert`"
    ),
    r"429 Too Many": "{server} answered 429 Too Many Requests; try again later",
    r"server error \(5\d\d|\b50[0-4] (Internal|Not Impl|Bad|Service|Gateway)": (
        "{server} is down; try again later"
    ),
    r"40[13] (Unauthorized|Forbidden)": "{server} refused access; check your credentials",
    r"(?i)dns error|error sending request|connection (refused|reset)|timed out|"
    r"network (connectivity|was disabled|is unreachable)": (
        "{server} cannot be reached; check the network, and your index and proxy settings"
    ),
}
_UNSOLVABLE = re.compile(r"No solution found|Cannot solve")
_LACKING = re.compile(r" ([\w.-]+)(?:\[\S*\])? was not found in|no version of ([\w.-]+==[\w.!+]+)")

_NAMED = re.compile(
    r"(?:versions? of|require|depends on) ([\w.-]*\w)|([\w.-]+)(?:\[\S*\]|\{[^}]*\})?[<>=~!]=?\d"
)


class Unreachable(ToolError):
    """A server gave no answer, or not the one that was asked for."""


class Unsolvable(ToolError):
    """The index answered, but holds no set of packages that meets the request."""

    lacking: Sequence[str] = ()  # what no index has, as NAME or as NAME==VERSION
    named: Sequence[str] = ()  # the packages in the installer's explanation


class Unbuilt(Unsolvable):
    """A package has no wheel, and its source archive does not build."""


class Undated(Unsolvable):
    """Files were left out because the index does not say when they were uploaded."""


class OldSystem(Unsolvable):
    """The wheels need a newer C library than this machine has."""


def run_installer(
    command: Sequence[str],
    *,
    goal: str,
    writable: Path,
    variables: Mapping[str, str],
    server: str = "the package index",
) -> str:
    """Return the command's stdout. `goal` completes the sentence "Could not ...".

    Its writes last only in `writable`, since a build runs other people's code.
    It starts in that folder's downloads.
    """
    cwd, variables = downloads(writable), {**_private_variables(writable), **variables}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with confined(command, writable, cwd=cwd, env=variables, **pipes) as process:
        waited = 0
        while True:
            try:
                stdout, stderr = process.communicate(timeout=15)
                break
            except subprocess.TimeoutExpired:
                waited += 15
                progress.say(f"  still working to {goal} ({waited} s)")
    if process.returncode:
        raise explain(stderr.decode(errors="replace"), goal, server)
    return stdout.decode()


def _private_variables(folder: Path) -> dict[str, str]:
    """Make a home and a temporary folder that go with the downloads, and name them."""
    home, temporary, programs = (downloads(folder) / name for name in ("home", "tmp", "bin"))
    for path in (home, temporary, programs):
        path.mkdir(mode=0o700, exist_ok=True)
    _write_git(programs / "git")
    # uv locks its store of logins even to read it, so it gets a copy.
    data = Path(os.environ.get("XDG_DATA_HOME") or "~/.local/share").expanduser()
    store = Path(os.environ.get("UV_CREDENTIALS_DIR") or data / "uv/credentials")
    if os.path.isfile(store / "credentials.toml"):
        shutil.copy(store / "credentials.toml", home)
    variables = {name: value for name, value in os.environ.items() if _PASSED_ON.fullmatch(name)}
    netrc = os.path.abspath(os.path.expanduser(os.environ.get("NETRC") or "~/.netrc"))
    if os.path.exists(netrc):
        variables["NETRC"] = netrc
    return variables | {
        "HOME": str(home),
        "TMPDIR": str(temporary),
        "UV_CREDENTIALS_DIR": str(home),
        "PATH": os.pathsep.join([str(programs), *os.get_exec_path()]),
    }


def _write_git(path: Path) -> None:
    """Write a `git` that has the user's home, which the builds around it do not."""
    if git := shutil.which("git"):
        own = [f"{name}={value}" for name, value in os.environ.items() if _FOR_GIT.fullmatch(name)]
        exports = "".join(f"export {shlex.quote(setting)}\n" for setting in own)
        path.write_bytes(os.fsencode(f'#!/bin/sh\n{exports}exec {shlex.quote(git)} "$@"\n'))
        path.chmod(0o700)


def explain(log: str, goal: str, server: str = "the package index") -> ToolError:
    log = without_login(log)
    flat = " ".join(log.split())
    for pattern, cause in _CAUSES.items():
        if re.search(pattern, flat):
            return ToolError(f"Could not {goal}: {cause}.")
    if wrong := re.search(r"Hash mismatch for `([^`]+)`", flat):
        return wrong_hash(wrong[1], goal)
    if address := re.search(r"(?:Failed to fetch:? `?|for url \()https?://([\w.:-]+)", flat):
        server += f" at {address[1]}"
    for pattern, cause in _CAUSES_AT_A_SERVER.items():
        if re.search(pattern, flat):
            return Unreachable(f"Could not {goal}: {cause.format(server=server)}.")
    path = cache_folder() / "last-failed-build.log"
    files.write_text(path, log)
    if lack := _lack_of_glibc(flat):
        return OldSystem(f"Could not {goal}: {lack}; use a newer system, or an older release.")
    if re.search(r"Building source distributions (for \S+ )?is disabled", flat):
        return Unsolvable(
            f"Could not {goal}: a requirement has no wheel, and no build runs under --sandbox or "
            f"--only-binary, or without --trust where nothing can contain it (see {path})."
        )
    if gone := re.search(r"404 Not Found\) for url \((\S+)\)", flat):
        return ToolError(f"Could not {goal}: {gone[1]} does not exist; check the address.")
    if _UNSOLVABLE.search(flat):
        kind = Undated if re.search("missing an upload date|no publish time", flat) else Unsolvable
        error = kind(f"Could not {goal}: the index has no versions that fit (see {path}).")
        error.lacking = ["".join(groups) for groups in _LACKING.findall(flat)]
        error.named = list(dict.fromkeys("".join(groups) for groups in _NAMED.findall(flat)))
        return error
    if unbuilt := re.search(r"Failed to (?:download and )?build `([\w.=+-]+)`", flat):
        failure = Unbuilt(f"Could not {goal}: {unbuilt[1]} does not build (see {path}).")
        failure.named = [unbuilt[1].partition("==")[0]]
        return failure
    if raised := re.findall(r"(?m)^\s*(\w+Error: .*)", log):  # by a project's setup.py
        return ToolError(f"Could not {goal}: it raised {raised[-1]} (see {path}).")
    return ToolError(f"Could not {goal}: the installer failed, and its output is in {path}.")


def wrong_hash(requirement: str, goal: str) -> ToolError:
    return ToolError(
        f"Could not {goal}: the file of {requirement} has none of the hashes given for it; "
        "check where it comes from, and renew the hashes if you trust it."
    )


def _lack_of_glibc(log: str) -> str | None:
    ours = re.search(r"matching platform tag \(e\.g\., `manylinux_2_(\d+)_(\w+)`", log)
    theirs = re.search(r"Wheels are available for `([\w.-]+)`.*? platforms?:((?: `\w+`,?)+)", log)
    if not (ours and theirs):
        return None
    needed = min(map(int, re.findall(rf"manylinux_2_(\d+)_{ours[2]}", theirs[2])), default=0)
    if needed <= int(ours[1]):
        return None
    return f"{theirs[1]} needs glibc 2.{needed}, and this machine has 2.{ours[1]}"
