"""Pythons and CUDA toolkits from conda-forge, with no conda on the machine."""

import contextlib
import json
import os
import site
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from tfrepro.envs import cache, uv
from tfrepro.envs.installer import run_installer
from tfrepro.releases.connection import Connection


def acquire_prefix(
    name: str,
    specs: Sequence[str],
    *,
    title: str,
    expected_size: int,
    leases: contextlib.ExitStack,
    finish: Callable[[Path], None] = lambda prefix: None,
) -> cache.CacheEntry:
    def build(folder: Path) -> cache.Facts:
        # In a process of its own, because rattler's threads cannot be stopped on Ctrl-C.
        script = str(Path(__file__).with_name("conda_install.py"))
        command = [sys.executable, "-P", script, str(folder), str(cache.downloads(folder)), *specs]
        output = run_installer(
            command,
            goal=f"install {title}",
            writable=folder,
            variables=_variables(),
            server="conda-forge",
        )
        finish(folder)
        return {"kind": "conda", "packages": json.loads(output)}

    return cache.acquire(name, build, title=title, expected_size=expected_size, leases=leases)


def _variables() -> dict[str, str]:
    from rattler import Channel  # slow to import, and seldom needed

    channel, connection = os.environ.get("TFREPRO_CONDA_CHANNEL") or "conda-forge", Connection()
    variables = connection.variables() | {"TFREPRO_CONDA_CHANNEL": channel}
    if connection.skips_verifying(Channel(channel).base_url):
        variables["TFREPRO_CONDA_UNVERIFIED"] = "1"
    # With another home, Python would not find a rattler that `pip install --user` put there.
    variables["PYTHONUSERBASE"] = site.getuserbase()
    return variables | {"PYTHONPATH": os.environ.get("PYTHONPATH", "")}


def acquire_python(minor: str, leases: contextlib.ExitStack) -> tuple[Path, list[str]]:
    """Give an interpreter of this minor version, and the cache entries that it needs."""
    if found := uv.find_python(minor):
        return found, []
    entry = acquire_own_python(minor, leases)
    return entry.folder / "bin/python", [entry.name]


def acquire_own_python(minor: str, leases: contextlib.ExitStack) -> cache.CacheEntry:
    return acquire_prefix(
        f"python-{minor}",
        [f"python {minor}.*"],
        title=f"Python {minor}",
        expected_size=300 * 10**6,
        leases=leases,
    )
