"""Installs a release and its dependencies, with as much as possible going on at once."""

import contextlib
import os
import tempfile
from collections.abc import Callable
from pathlib import Path

from tfrepro.envs import bytecode, cache, conda
from tfrepro.envs.installer import wrong_hash
from tfrepro.envs.unpacking import Unpacking
from tfrepro.envs.uv import Pins, Uv
from tfrepro.errors import ToolError
from tfrepro.releases.release import Wheel
from tfrepro.releases.settings import Indexes
from tfrepro.releases.uv_config import uv_settings
from tfrepro.threads import in_background


def install_release(
    folder: Path,
    wheel: Wheel,
    choose: Callable[[Uv], Pins],
    *,
    goal: str,
    leases: contextlib.ExitStack,
) -> tuple[Pins, list[str]]:
    """Make `folder` an environment, and give its pins and the cache entries that it needs."""
    # A folder of its own, since the download of a build that failed may still be going.
    destination = Path(tempfile.mkdtemp(dir=cache.downloads(folder)))
    download = in_background(lambda: _download(wheel, destination, goal))
    python, needs = conda.acquire_python(wheel.python, leases)
    uv = Uv(folder, goal=goal, is_public=True)
    uv.create(python)
    chosen = choose(uv)
    site = folder / f"lib/python{wheel.python}/site-packages"
    with Unpacking(download, site) as unpacking, contextlib.ExitStack() as started:
        uv.install({name: pin for name, pin in chosen.items() if name != wheel.package})
        if shell := unpacking.wait_for_modules():
            uv.install_file(shell)
        else:
            uv.install({wheel.package: chosen[wheel.package]})
        started.enter_context(bytecode.compiling(python, bytecode.modules_loaded_first(site)))
        unpacking.finish()
        # An environment is whole without bytecode, so the rest is compiled beside the first import.
        leases.enter_context(started.pop_all())
    return chosen, needs


def _download(wheel: Wheel, folder: Path, goal: str) -> Path | None:
    """Fetch the wheel, or give None to leave it to uv, which also explains any failure best."""
    from tfrepro.releases import index  # slow to import, and seldom needed

    # uv's own indexes may want a login that only uv has, and then it would choose otherwise.
    if Indexes.configured().preferred:
        return None
    if os.environ.get("UV_OFFLINE") or uv_settings().get("offline"):
        return None
    try:
        return index.download_if_unambiguous(wheel, folder)
    except index.WrongHash:
        raise wrong_hash(wheel.requirement, goal) from None
    except (ToolError, OSError):
        return None
