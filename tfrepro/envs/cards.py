"""The NVIDIA cards of this machine, read through NVML. That needs a driver, and starts no CUDA."""

import contextlib
import functools
import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from tfrepro.errors import Untestable


@dataclass(frozen=True, kw_only=True)
class Card:
    name: str
    capability: tuple[int, int]
    memory: int
    driver: str
    driver_cuda: tuple[int, int]  # the newest CUDA that the driver knows
    index: int = 0
    uuid: str = ""
    peak_flops: float | None = None  # in float32, without tensor cores


@functools.cache
def read_cards() -> tuple[Card, ...]:
    """Raises `Untestable` if there is no driver to ask."""
    import pynvml

    try:
        pynvml.nvmlInit()
        try:
            return tuple(_read_card(pynvml, index) for index in range(pynvml.nvmlDeviceGetCount()))
        finally:
            pynvml.nvmlShutdown()
    except pynvml.NVMLError as error:
        raise Untestable(
            f"No NVIDIA GPU was found ({error}): install the driver, or check `nvidia-smi`."
        ) from error


def _read_card(nvml: Any, index: int) -> Card:
    handle = nvml.nvmlDeviceGetHandleByIndex(index)
    peak = None
    with contextlib.suppress(nvml.NVMLError):  # old drivers cannot count cores
        hertz = nvml.nvmlDeviceGetMaxClockInfo(handle, nvml.NVML_CLOCK_SM) * 1e6
        peak = 2 * nvml.nvmlDeviceGetNumGpuCores(handle) * hertz  # a multiply-add each cycle
    major, rest = divmod(nvml.nvmlSystemGetCudaDriverVersion(), 1000)
    return Card(
        name=nvml.nvmlDeviceGetName(handle),
        capability=tuple(nvml.nvmlDeviceGetCudaComputeCapability(handle)),
        memory=nvml.nvmlDeviceGetMemoryInfo(handle).total,
        driver=nvml.nvmlSystemGetDriverVersion(),
        driver_cuda=(major, rest // 10),
        index=index,
        uuid=nvml.nvmlDeviceGetUUID(handle),
        peak_flops=peak,
    )


def choose_card(cards: Sequence[Card], visible: str | None) -> Card:
    """The first card that CUDA_VISIBLE_DEVICES names, or else the most capable one."""
    if not cards:
        raise Untestable("No NVIDIA GPU was found, though there is a driver: check `nvidia-smi`.")
    if visible is None:
        return max(cards, key=lambda card: (card.capability, card.memory))
    first = visible.split(",")[0].strip()
    for card in cards:
        if first == str(card.index) or (first.startswith("GPU-") and card.uuid.startswith(first)):
            return card
    raise Untestable(f"CUDA_VISIBLE_DEVICES={visible} hides every GPU: unset it, or name a card.")


def this_card(visible: str | None = None) -> Card:
    return choose_card(read_cards(), visible or os.environ.get("CUDA_VISIBLE_DEVICES"))
