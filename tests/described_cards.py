"""Cards that are not there. NVML's answers are made up, and TensorFlow stays real."""

import contextlib
import dataclasses
import functools
import inspect
import json
import os
from pathlib import Path
from types import SimpleNamespace

import pynvml

from tfrepro import envs
from tfrepro.envs import cards as cards_module
from tfrepro.envs.drivers import cuda_of_driver

DRIVER = "580.65.06"


def card(name, capability, gigabytes, number=1, **more):
    uuid = f"GPU-{number:08x}-0000-0000-0000-000000000000"
    return {"name": name, "capability": capability, "total": gigabytes << 30, "uuid": uuid} | more


GTX_1080 = card("NVIDIA GeForce GTX 1080", (6, 1), 8, 0x1080)
RTX_3090 = card("NVIDIA GeForce RTX 3090", (8, 6), 24, 0x3090)
RTX_4090 = card("NVIDIA GeForce RTX 4090", (8, 9), 24, 0x4090)
RTX_5090 = card("NVIDIA GeForce RTX 5090", (12, 0), 32, 0x5090)
H100 = card("NVIDIA H100 80GB HBM3", (9, 0), 80, 0x100)


def split(parent, *gigabytes):
    """Under MIG, where a container may not ask the parent for its memory."""
    instances = [
        {"name": f"{parent['name']} MIG {size}gb", "total": size << 30, "uuid": f"MIG-{size:08x}-0"}
        for size in gigabytes
    ]
    return parent | {"instances": instances, "total": None}


def install(
    patch,
    cards=(),
    refusal=None,
    cpu_stands_in=False,
    failing={},  # noqa: B006
    device="/CPU:0",
    driver=DRIVER,
):
    """With `cpu_stands_in`, GPU stacks are CPU environments, and parts are proved on the CPU.

    `failing` gives, by part, a failure to report in place of that. `device` is where the ops
    go that are pinned to the card.
    """

    def refuse(code=pynvml.NVML_ERROR_NO_PERMISSION):
        raise pynvml.NVMLError(code)

    def unsupported(*_):
        refuse(pynvml.NVML_ERROR_NOT_SUPPORTED)

    def instance(handle, slot):
        found = handle["instances"][slot:]
        return found[0] if found else refuse(pynvml.NVML_ERROR_NOT_FOUND)

    major, minor = cuda_of_driver(driver)
    answers = {
        "nvmlInit": lambda: refusal and refuse(refusal),
        "nvmlShutdown": lambda: None,
        "nvmlSystemGetDriverVersion": lambda: driver,
        "nvmlSystemGetCudaDriverVersion": lambda: 1000 * major + 10 * minor,
        "nvmlDeviceGetCount": lambda: len(cards),
        "nvmlDeviceGetHandleByIndex": lambda index: cards[index] or refuse(),
        "nvmlDeviceGetName": lambda handle: handle["name"],
        "nvmlDeviceGetUUID": lambda handle: handle["uuid"],
        "nvmlDeviceGetCudaComputeCapability": lambda handle: handle["capability"],
        "nvmlDeviceGetMemoryInfo": lambda handle: SimpleNamespace(
            total=handle["total"] or refuse(), used=handle.get("used", 0)
        ),
        "nvmlDeviceGetComputeMode": lambda handle: handle.get("compute_mode", 0),
        "nvmlDeviceGetMaxClockInfo": lambda handle, clock: 2000,
        "nvmlDeviceGetNumGpuCores": lambda handle: handle.get("cores") or unsupported(),
        "nvmlDeviceGetMigMode": lambda handle: [1, 1] if "instances" in handle else unsupported(),
        "nvmlDeviceGetMaxMigDeviceCount": lambda handle: 7,
        "nvmlDeviceGetMigDeviceHandleByIndex": instance,
    }
    for name, answer in answers.items():
        assert hasattr(pynvml, name)
        patch(pynvml, name, answer)
    cards_module.read_cards.cache_clear()
    if cpu_stands_in:
        _let_the_cpu_stand_in(patch, failing)
        patch(cards_module, "DEVICE", device)


def _let_the_cpu_stand_in(patch, failing):
    from tfrepro.releases.cuda import choose_toolkit
    from tfrepro.trials import device_check, runtime

    real_failure_of = inspect.unwrap(device_check.failure_of)  # a test may describe it anew

    @functools.wraps(real_failure_of)
    def failure_of(trial, part, device, large):
        return failing.get(part) or real_failure_of(trial, part, "cpu", 100)

    @contextlib.contextmanager
    def open_environment(release, *, extras, cuda, **_):
        with envs.open_environment(release, extras=extras) as found:
            stack = {"cuda": choose_toolkit(release.version, cuda), "cudnn": "none"}
            libdevice = {"XLA_FLAGS": "--xla_gpu_cuda_data_dir='/described'"}
            yield dataclasses.replace(found, cuda=stack, variables=libdevice)

    patch(device_check, "failure_of", failure_of)
    patch(runtime, "open_environment", open_environment)


def variables(*cards, **settings):
    """What makes `tfrepro`, and the pytest that it starts, see these cards."""
    here = Path(__file__).parent
    return {
        "PYTHONPATH": os.pathsep.join([str(here / "described"), str(here)]),
        "DESCRIBED_MACHINE": json.dumps({"cards": cards, **settings}),
    }
