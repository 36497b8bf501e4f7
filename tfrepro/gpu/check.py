"""Checks a CUDA stack without a GPU: TensorFlow imports, and finds the libraries it asks for."""

import re
import subprocess
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from packaging.version import Version

from tfrepro.model import Options
from tfrepro.releases import Release
from tfrepro.releases.cuda import build_of
from tfrepro.trials import device_check
from tfrepro.trials.lab import Lab

_VERSION_GETTERS = {
    "cudart": "cudaRuntimeGetVersion",
    "cublas": "cublasGetProperty",
    "cudnn": "cudnnGetProperty",
    "cufft": "cufftGetProperty",
    "curand": "curandGetProperty",
    "cusolver": "cusolverGetProperty",
    "cusparse": "cusparseGetProperty",
    "cupti": "cuptiGetVersion",
}


@dataclass(frozen=True)
class StackItem:
    """One thing that was looked for in a stack."""

    item: str
    found: str
    ok: bool


@dataclass(frozen=True)
class StackCheck:
    """All that was looked for in one release's stack."""

    release: str
    cuda: str
    checks: list[StackItem]

    @property
    def ok(self) -> bool:
        return all(check.ok for check in self.checks)


def library_files(names: Mapping[str, str]) -> dict[str, str]:
    """Name the file that TensorFlow opens for each library, by the versions in cuda_config.h."""
    toolkit = names["CUDA"]
    defaults = {"cudart": toolkit, "cupti": toolkit}
    return {
        library: f"lib{library}.so."
        + names.get(library.upper(), defaults.get(library) or names.get("CUDA_LIB", toolkit))
        for library in _VERSION_GETTERS
    }


def serves(found: str, wanted: str) -> bool:
    """Say whether a library is the wanted one, or a later one of the same major version."""
    return Version(found).major == Version(wanted).major and Version(found) >= Version(wanted)


def check_stack(release: Release, options: Options) -> StackCheck:
    with (
        Lab(release, replace(options, device="gpu")) as lab,
        lab.workspace(device_check.probe()) as workspace,
    ):
        toolkit, build = lab.environment.cuda["cuda"], build_of(release.version)
        with lab.unproven_trial(workspace) as trial:
            trial.load()
            settings = trial.call("build_settings")
            checks = [
                StackItem("import", f"TensorFlow {release}, built with CUDA", settings["is_cuda"])
            ]
            if built_for := settings["cuda"]:
                tested = ".".join(build.toolkits[0].split(".")[: built_for.count(".") + 1])
                checks.append(
                    StackItem("built for", f"CUDA {built_for}", built_for.startswith(tested))
                )
            names = {"CUDA": toolkit, "CUDNN": build.cudnn.split(".")[0], **settings["names"]}
            wanted = {"cudart": toolkit, "cudnn": build.cudnn}
            for library, file in library_files(names).items():
                if library in lab.environment.cuda.get("left_out", "").split(", "):
                    continue
                loaded = trial.call("load_library", file, _VERSION_GETTERS[library])
                if loaded.get("version", "") is None:
                    loaded["version"] = _runtime_wheel_version(lab)
                checks.append(_judge(file, loaded, wanted.get(library)))
        checks += _compiler_checks(lab, settings["ptxas"], toolkit)
    return StackCheck(str(release), toolkit, checks)


def _runtime_wheel_version(lab: Lab) -> str | None:
    """Read the version from NVIDIA's CUDA 11 wheel, whose runtime does not tell it."""
    return lab.environment.pins.get("nvidia-cuda-runtime-cu11")


def _judge(file: str, loaded: Mapping[str, Any], wanted: str | None) -> StackItem:
    if "error" in loaded:
        return StackItem(file, loaded["error"], ok=False)
    version = loaded["version"]
    if wanted is None:
        return StackItem(file, version, ok=True)
    return StackItem(file, f"{version}, for {wanted}", ok=bool(version) and serves(version, wanted))


def _compiler_checks(lab: Lab, ptxas: str | None, toolkit: str) -> Iterator[StackItem]:
    if lab.version >= Version("1.13"):
        flag = re.search(r"data_dir='(.*?)'", lab.environment.variables.get("XLA_FLAGS", ""))
        files = sorted(Path(flag[1]).glob("nvvm/libdevice/*.bc")) if flag else []
        yield StackItem("libdevice", files[0].name if files else "not found", ok=bool(files))
    if lab.version >= Version("2.4"):
        banner = (
            subprocess.run([ptxas, "--version"], capture_output=True, text=True).stdout
            if ptxas
            else ""
        )
        version = re.search(r"release (\d+\.\d+)", banner)
        found = version[1] if version else "not found"
        yield StackItem("ptxas", found, ok=bool(version) and serves(found, toolkit))
