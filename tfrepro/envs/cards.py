"""The NVIDIA cards of this machine, read through NVML. That needs a driver, and starts no CUDA."""

import contextlib
import ctypes
import functools
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tfrepro.errors import Untestable

WSL_DEVICE = Path("/dev/dxg")
WSL_LIBRARIES = Path("/usr/lib/wsl/lib")  # where Windows lends its driver

_ADVICE = {
    "NVMLError_NoPermission": (
        "This user may not open the NVIDIA GPU ({}): join the group that owns /dev/nvidia*, "
        "or give the container the card."
    ),
    "NVMLError_LibRmVersionMismatch": "The NVIDIA driver was updated while in use ({}): reboot.",
    "NVMLError_GpuIsLost": "The NVIDIA GPU no longer answers ({}): reboot.",
}
_NO_DRIVER = "No NVIDIA GPU was found ({}): install the driver, or check `nvidia-smi`."

DEVICE = "/GPU:0"  # TensorFlow's name for a trial's card, since it is shown only one


@dataclass(frozen=True, kw_only=True)
class Card:
    """A GPU, or one MIG instance of it."""

    name: str
    capability: tuple[int, int]
    memory: int
    driver: str
    driver_cuda: tuple[int, int]  # the newest CUDA that the driver knows
    index: int = 0  # as nvidia-smi counts
    uuid: str = ""
    peak_flops: float | None = None  # in float32, without tensor cores

    @property
    def architecture(self) -> int:
        return 10 * self.capability[0] + self.capability[1]


@contextlib.contextmanager
def _nvml() -> Iterator[Any]:
    import pynvml

    with contextlib.suppress(OSError):  # once it is loaded, pynvml finds it by its name
        ctypes.CDLL(f"{WSL_LIBRARIES}/libnvidia-ml.so.1")
    try:
        pynvml.nvmlInit()
        try:
            yield pynvml
        finally:
            pynvml.nvmlShutdown()
    except pynvml.NVMLError as error:
        raise Untestable(_ADVICE.get(type(error).__name__, _NO_DRIVER).format(error)) from error


@functools.cache
def read_cards() -> tuple[Card, ...]:
    """Raises `Untestable` if there is no driver to ask, or no card that this user may open."""
    with _nvml() as nvml:
        return tuple(card for card, _ in _cards(nvml))


def memory_in_use(card: Card) -> int | None:
    """Give the memory that all processes use, or None if the driver does not tell."""
    with contextlib.suppress(Untestable), _nvml() as nvml:
        for present, handle in _cards(nvml):
            if present.uuid == card.uuid:
                return int(nvml.nvmlDeviceGetMemoryInfo(handle).used)
    return None


def takes_one_process(card: Card) -> bool:
    """Tell whether an administrator has set the card to serve one process at a time."""
    with contextlib.suppress(Untestable), _nvml() as nvml:
        for other, handle in _cards(nvml):
            if other.uuid == card.uuid:
                return bool(nvml.nvmlDeviceGetComputeMode(handle) != nvml.NVML_COMPUTEMODE_DEFAULT)
    return False


def _cards(nvml: Any) -> list[tuple[Card, Any]]:
    """Give each card with its handle. A scheduler may leave some of a machine's cards closed."""
    found, refusal = [], None
    for index in range(nvml.nvmlDeviceGetCount()):
        try:
            found += _usable_parts(nvml, index)
        except nvml.NVMLError as error:
            refusal = error
    if refusal and not found:
        raise refusal
    return found


def _usable_parts(nvml: Any, index: int) -> list[tuple[Card, Any]]:
    """Give the card itself, or under MIG its instances, as CUDA can then use only those."""
    handle = nvml.nvmlDeviceGetHandleByIndex(index)
    peak, is_split = None, False
    with contextlib.suppress(nvml.NVMLError):  # old drivers cannot count cores
        hertz = nvml.nvmlDeviceGetMaxClockInfo(handle, nvml.NVML_CLOCK_SM) * 1e6
        peak = 2 * nvml.nvmlDeviceGetNumGpuCores(handle) * hertz  # a multiply-add each cycle
    with contextlib.suppress(nvml.NVMLError):
        is_split = nvml.nvmlDeviceGetMigMode(handle)[0] == nvml.NVML_DEVICE_MIG_ENABLE
    parts = [] if is_split else [handle]
    for slot in range(nvml.nvmlDeviceGetMaxMigDeviceCount(handle) if is_split else 0):
        with contextlib.suppress(nvml.NVMLError):  # an empty slot, or another user's
            parts.append(nvml.nvmlDeviceGetMigDeviceHandleByIndex(handle, slot))
    major, rest = divmod(nvml.nvmlSystemGetCudaDriverVersion(), 1000)
    return [
        (
            Card(
                name=nvml.nvmlDeviceGetName(part),
                capability=tuple(nvml.nvmlDeviceGetCudaComputeCapability(handle)),
                memory=nvml.nvmlDeviceGetMemoryInfo(part).total,
                driver=nvml.nvmlSystemGetDriverVersion(),
                driver_cuda=(major, rest // 10),
                index=index,
                uuid=nvml.nvmlDeviceGetUUID(part),
                peak_flops=peak,
            ),
            part,
        )
        for part in parts
    ]


def choose_cards(cards: Sequence[Card], visible: str | None) -> list[Card]:
    """Choose the cards that CUDA_VISIBLE_DEVICES names, or else the most capable one."""
    if not cards:
        raise Untestable(
            "No NVIDIA GPU was found, though there is a driver: check `nvidia-smi`, "
            "and under MIG create an instance."
        )
    if visible is None:
        return [max(cards, key=lambda card: (card.capability, card.memory))]
    chosen = []
    for name in map(str.strip, visible.split(",")):
        if name.startswith(("GPU-", "MIG-")):
            named = [card for card in cards if card.uuid.startswith(name)]
        else:
            named = [card for card in cards if name == str(card.index)]
        if not named:
            break  # as CUDA does
        chosen.append(named[0])
    if not chosen:
        offered = ", ".join(f"{card.uuid} ({card.name})" for card in cards)
        raise Untestable(
            f"CUDA_VISIBLE_DEVICES={visible} names no GPU here: unset it, or give one of {offered}."
        )
    return chosen


def gpu_devices() -> list[Path]:
    """List the device files through which a process uses a card."""
    return [*Path("/dev").glob("nvidia*"), WSL_DEVICE]


def visible_cards(variables: Mapping[str, str] = {}) -> list[Card]:
    """Choose among this machine's cards, by `variables` or else our own. Tests use the first."""
    return choose_cards(read_cards(), {**os.environ, **variables}.get("CUDA_VISIBLE_DEVICES"))
