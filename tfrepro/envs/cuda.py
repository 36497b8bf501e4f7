"""The CUDA half of a GPU environment, built without root."""

import contextlib
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from packaging.version import Version

from tfrepro.envs import cache, conda
from tfrepro.errors import Untestable
from tfrepro.releases.cuda import Build, build_of, choose_toolkit, gpu_wheel
from tfrepro.releases.release import Release, Wheel

# ptxas before 12.6.85 miscompiles for Hopper and later. From 2.20 a release allows any later one.
_SOUND_COMPILER, _ALLOWS_IT_SINCE = "12.6", Version("2.20.0.dev0")

# conda-forge's toolkits have no ptxas, which releases need from 2.4 on.
PTXAS_FOR_11 = "nvidia-cuda-nvcc-cu11"

# TensorFlow runs without TensorRT, whose wheels are on another index or lack some Pythons.
UNWANTED = ("tensorrt", "tensorrt-bindings", "tensorrt-libs")

_NUMBERED_AS_THE_TOOLKIT = (
    "cublas",
    "cuda-cupti",
    "cuda-nvcc",
    "cuda-nvrtc",
    "cuda-runtime",
    "nvjitlink",
)
_NUMBERED_APART = ("cufft", "curand", "cusolver", "cusparse")
_VERSIONS_APART = {
    "12.2": ("11.0.8", "10.3.3", "11.5.2", "12.1.2"),
    "12.3": ("11.0.12", "10.3.4", "11.5.4", "12.2.0"),
    "12.4": ("11.2.1", "10.3.5", "11.6.1", "12.3.1"),
    "12.5": ("11.2.3", "10.3.6", "11.6.3", "12.5.1"),
    "12.6": ("11.3.0", "10.3.7", "11.7.1", "12.5.4"),
    "12.8": ("11.3.3", "10.3.9", "11.7.3", "12.5.8"),
    "12.9": ("11.4.1", "10.3.10", "11.7.5", "12.5.10"),
}

# Megabytes of toolkit and cuDNN, from the sizes that the registries give. A guide, not a promise.
_DOWNLOAD = {"10.0": 590, "10.1": 710, "11.0": 1560, "11.2": 1590, "11.8": 1300}
_USUAL_DOWNLOAD = {"user": 0, "conda": 1450, "wheels": 2200}


@dataclass(frozen=True)
class Stack:
    """A release's GPU wheel with one toolkit."""

    wheel: Wheel
    build: Build
    toolkit: str
    home: Path | None = None  # the user's own toolkit, in place of one that is downloaded

    @classmethod
    def choose(cls, release: Release, toolkit: str | None = None, home: Path | None = None) -> Self:
        build = build_of(release.version)
        stack = cls(gpu_wheel(release), build, choose_toolkit(release.version, toolkit), home)
        wanted = f"CUDA {stack.toolkit} and cuDNN {build.cudnn}"
        if build.source == "user" and not home:
            raise Untestable(
                f"TensorFlow {release} needs {wanted}, which no registry has: "
                "install them, and name their folder with --cuda-home."
            )
        runtime = f"libcudart.so.{stack.toolkit if build.source == 'user' else ''}*"
        if home and not any(any(folder.glob(runtime)) for folder in _library_folders(home)):
            raise Untestable(
                f"--cuda-home {home} has no {runtime[:-1]}: name a folder with {wanted}."
            )
        return stack

    @property
    def source(self) -> str:
        return "user" if self.home else self.build.source

    @property
    def name(self) -> str:
        """The name of the cache entry that holds the wheel."""
        suffix = {"user": "own-cuda", "conda": "conda-cuda", "wheels": f"cuda-{self.toolkit}"}
        return f"{self.wheel.name}-{suffix[self.source]}"

    @property
    def toolkit_name(self) -> str:
        """The name of the cache entry that holds the libraries."""
        return f"cuda-{self.toolkit}-cudnn-{self.cudnn}" if self.source == "conda" else self.name

    @property
    def cudnn(self) -> str:
        return self.build.cudnn if self.home else self.build.cudnn_with(self.toolkit)

    @property
    def library_download(self) -> int:
        usual = _USUAL_DOWNLOAD[self.source]
        return 10**6 * (_DOWNLOAD.get(self.toolkit, usual) if self.source == "conda" else usual)

    @property
    def downloads(self) -> dict[str, int]:
        """For each of its cache entries, roughly the bytes that building it fetches."""
        sizes = {self.name: self.wheel.size or 0}
        return sizes | {self.toolkit_name: sizes.get(self.toolkit_name, 0) + self.library_download}

    @property
    def requirements(self) -> list[str]:
        if self.source == "wheels":
            return [f"{self.wheel.package}[and-cuda]=={self.wheel.version}"]
        needs_ptxas = self.source == "conda" and self.toolkit.startswith("11.")
        return [self.wheel.requirement, *([f"{PTXAS_FOR_11}==11.8.89"] if needs_ptxas else [])]

    @property
    def overrides(self) -> dict[str, str]:
        """The versions that make NVIDIA's wheels one toolkit, whatever TensorFlow asks for."""
        if self.source != "wheels" or self.toolkit not in _VERSIONS_APART:
            return {}
        versions = dict.fromkeys(_NUMBERED_AS_THE_TOOLKIT, self.toolkit)
        versions |= zip(_NUMBERED_APART, _VERSIONS_APART[self.toolkit], strict=True)
        versions["cudnn"] = self.build.cudnn
        if self.wheel.version >= _ALLOWS_IT_SINCE:
            compiler = max(self.toolkit, _SOUND_COMPILER, key=Version)
            versions |= dict.fromkeys(("cuda-nvcc", "nvjitlink"), compiler)
        return {f"nvidia-{name}-cu12": f"{version}.*" for name, version in versions.items()}

    def acquire_toolkit(self, leases: contextlib.ExitStack) -> cache.CacheEntry | None:
        if self.source != "conda":
            return None
        return conda.acquire_prefix(
            self.toolkit_name,
            [f"cudatoolkit {self.toolkit}.*", f"cudnn {self.cudnn}.*"],
            title=f"CUDA {self.toolkit} with cuDNN {self.cudnn}",
            expected_size=4 * self.library_download,
            leases=leases,
            finish=_lay_out_as_a_toolkit,
        )

    def variables(self, site_packages: Path, toolkit: cache.CacheEntry | None) -> dict[str, str]:
        """Give the variables by which TensorFlow finds the libraries, ptxas and libdevice."""
        roots = [root for root in (self.home, toolkit and toolkit.folder) if root]
        roots += sorted(site_packages.glob("nvidia/*/"))
        libraries = [folder for root in roots for folder in _library_folders(root)]
        compilers = [root / "bin" for root in roots if (root / "bin/ptxas").exists()]
        variables = {
            "LD_LIBRARY_PATH": _before(libraries, "LD_LIBRARY_PATH"),
            "PATH": _before(compilers, "PATH"),
        }
        with_libdevice = [root for root in roots if (root / "nvvm/libdevice").is_dir()]
        if with_libdevice and self.build.source != "user":
            data = max(with_libdevice, key=lambda root: root / "bin" in compilers)
            flags = [f"--xla_gpu_cuda_data_dir='{data}'", os.environ.get("XLA_FLAGS")]
            variables["XLA_FLAGS"] = " ".join(filter(None, flags))
        return variables


def _library_folders(root: Path) -> list[Path]:
    return [
        root / name for name in ("lib64", "lib", "extras/CUPTI/lib64") if (root / name).is_dir()
    ]


def _before(folders: Iterable[Path], variable: str) -> str:
    return os.pathsep.join([*map(str, folders), *filter(None, [os.environ.get(variable)])])


def _lay_out_as_a_toolkit(prefix: Path) -> None:
    libdevice = prefix / "nvvm/libdevice"
    libdevice.mkdir(parents=True, exist_ok=True)
    for file in prefix.glob("lib/libdevice*.bc"):
        (libdevice / file.name).symlink_to(file)
    # CUPTI alone has the minor version in its name, and releases built for 11.2 ask for theirs.
    asked = prefix / "lib/libcupti.so.11.2"
    if not asked.exists() and (later := next(prefix.glob("lib/libcupti.so.11.[3-9]"), None)):
        asked.symlink_to(later.name)
