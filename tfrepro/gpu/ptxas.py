"""Does on the CPU what a driver does for a card without native code: compiles the wheel's PTX."""

import contextlib
import resource
import sys
import tempfile
from pathlib import Path

from tfrepro.envs import cache
from tfrepro.envs.environment import site_packages
from tfrepro.envs.installer import run_installer
from tfrepro.envs.uv import Uv
from tfrepro.gpu.kernels import ptx_for
from tfrepro.releases import Release
from tfrepro.trials import machine

_COMPILER = {"nvidia-cuda-nvcc-cu12": "12.9.86"}  # the last that knows Maxwell and Pascal


def time_ptx_compilation(release: Release, architecture: int) -> tuple[int, float]:
    """Give the bytes of PTX that this card needs compiled, and the CPU seconds of ptxas."""
    size = 0
    with (
        machine.shared(),
        contextlib.ExitStack() as leases,
        tempfile.TemporaryDirectory() as folder,
    ):
        command = [str(_acquire_ptxas(leases)), f"-arch=sm_{architecture}", "in.ptx", "-o", "out"]
        seconds, work = 0.0, cache.downloads(Path(folder))
        work.mkdir()
        for ptx in ptx_for(release, architecture):
            size += (work / "in.ptx").write_bytes(ptx)
            before = _children_cpu_seconds()
            run_installer(command, goal="compile PTX", writable=Path(folder), variables={})
            seconds += _children_cpu_seconds() - before
    return size, seconds


def _children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _acquire_ptxas(leases: contextlib.ExitStack) -> Path:
    def build(folder: Path) -> cache.Facts:
        uv = Uv(folder, goal="install ptxas")
        uv.create(Path(sys.executable).resolve())
        uv.install(_COMPILER)
        return {"kind": "tool", "pins": _COMPILER}

    entry = cache.acquire("ptxas-12.9", build, title="ptxas", expected_size=10**8, leases=leases)
    return site_packages(entry.folder) / "nvidia/cuda_nvcc/bin/ptxas"
