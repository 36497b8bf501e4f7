"""tfrepro itself, as a pack holds it: its dependencies, its code and its corpus."""

import contextlib
import importlib.metadata
import platform
import re
from collections.abc import Iterator
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from tfrepro.corpus.cases import shipped_corpus
from tfrepro.envs import cache
from tfrepro.envs.uv import Uv
from tfrepro.pack.members import Member, members_of
from tfrepro.releases.packed import HOST
from tfrepro.storage import digest

PYTHON = "3.11"
_SITE = f"envs/{HOST}/lib/python{PYTHON}/site-packages"
_PACKAGE = Path(__file__).parent.parent
_GLIBC = Version("2.28")  # that of RHEL 8, which many clusters run
_ONLY_FOR_DOWNLOADS = "py-rattler"
_NOT_OURS = re.compile(r"(.*/)?\.[^/]*/?|.*(~|\.pyc)")  # what tools leave in a checkout

# A cluster's modules put their own NumPy on PYTHONPATH, which must not replace the packed one.
_OURS_FIRST = (
    b"import sys; sys.path.sort(key=lambda path, ours=(sys.prefix, sys.base_prefix): "
    b"not path.startswith(ours))\n"
)


def acquire_dependencies(
    python: cache.CacheEntry, leases: contextlib.ExitStack
) -> cache.CacheEntry:
    """Install what tfrepro needs, in the versions that it runs with here where those fit."""
    declared = map(Requirement, importlib.metadata.requires("tfrepro") or ())
    wanted = [
        str(requirement)
        for requirement in declared
        if "extra" not in str(requirement.marker) and requirement.name != _ONLY_FOR_DOWNLOADS
    ]
    installed: dict[str, str] = {
        canonicalize_name(package.name): package.version
        for package in importlib.metadata.distributions()
        if package.name
    }
    options = ["--only-binary=:all:"]
    if Version(platform.libc_ver()[1] or "0") > _GLIBC:
        options.append(f"--python-platform={platform.machine()}-manylinux_2_{_GLIBC.minor}")

    def build(folder: Path) -> cache.Facts:
        uv = Uv(folder, "install tfrepro's dependencies", options, is_public=True)
        uv.create(python.folder / "bin/python")
        pins = uv.resolve(wanted, as_of=None, preferences=installed)
        uv.install(pins)
        return {"kind": "tool", "pins": pins, "needs": [python.name]}

    return cache.acquire(
        f"tfrepro-{digest(wanted, sorted(installed.items()), options)}",
        build,
        title="tfrepro's dependencies",
        expected_size=300 * 10**6,
        leases=leases,
    )


def own_members() -> Iterator[Member]:
    """List tfrepro as a wheel would install it, whether it runs from one or from a checkout."""
    yield from members_of(_PACKAGE, f"{_SITE}/tfrepro", _NOT_OURS.fullmatch)
    if shipped_corpus().parent != _PACKAGE:
        yield from members_of(shipped_corpus(), f"{_SITE}/tfrepro/cases", _NOT_OURS.fullmatch)
    ours = importlib.metadata.distribution("tfrepro")
    info = f"{_SITE}/tfrepro-{ours.version}.dist-info"
    for name in ("METADATA", "entry_points.txt"):
        yield Member(f"{info}/{name}", (ours.read_text(name) or "").encode())
    yield Member(f"{_SITE}/tfrepro-first.pth", _OURS_FIRST)
    yield Member(f"envs/{HOST}/bin/tfrepro", _PACKAGE / "pack/boot/start.py")
