"""Tells the failures of a CUDA stack, a driver or a busy card from those of TensorFlow."""

import re

from tfrepro.envs.cards import Card, memory_in_use
from tfrepro.model import Missing, Symptom
from tfrepro.model.missing import Lacking
from tfrepro.model.units import format_size

_NOT_LOADED = re.compile(
    r"Could not (?:dlopen|load)(?: dynamic)? library '([^']{1,500})'|"
    r"Couldn't open CUDA library (\S{1,500}?)\.?\s"
)
_FELL_BACK = re.compile(
    r"failed call to cuInit.*|Skipping registering GPU devices|Ignoring (?:visible )?gpu device.*|"
    r"Could not find cuda drivers on your machine"
)

_PTX_TOO_NEW = r"CUDA_ERROR_UNSUPPORTED_PTX_VERSION|PTX was compiled with an unsupported toolchain"
_LIBRARY_FAILED = (
    r"CU[A-Z]{1,12}_(STATUS_)?(NOT_INITIALIZED|ALLOC_FAILED|ARCH_MISMATCH|\w{0,40}VERSION_MISMATCH)|"
    r"CUDNN_STATUS_\w{0,40}(SUBLIBRARY\w{1,40}|ARCH_MISMATCH)|cuDNN failed to initialize|"
    r"(?i:(could not|failed to) (create|initialize) cu(dnn|blas|solver|sparse|fft)\w{0,40})|"
    r"DNN library (is not found|initialization failed)|Loaded runtime CuDNN library|"
    r"without (BLAS|DNN) support|No (blas|DNN) (support for|in) stream|"
    r"Could not load library libcu\S+|Unable to load any of \{libcu"
)

# A kernel that did not load may leave its output unwritten, and raise nothing.
_NO_CODE = {
    "the driver is too old for the stack's PTX: upgrade the driver": _PTX_TOO_NEW,
    "the stack has no code that this card can run": (
        r"no kernel image is available|device kernel image is invalid|invalid device function|"
        r"CUDA_ERROR_(NO_BINARY_FOR_GPU|INVALID_PTX)|"
        r"cuLaunchKernel.*CUDA_ERROR_INVALID_HANDLE"
    ),
}
# These explain a failure. Without one, TensorFlow has found a way around them.
_FAULTS = _NO_CODE | {
    "a CUDA library failed to start": _LIBRARY_FAILED,
    "the driver or the card failed": (
        r"CUDA_ERROR_(NOT_INITIALIZED|SYSTEM_\w+|DEVICE_UNAVAILABLE|ECC_UNCORRECTABLE|"
        r"LAUNCH_TIMEOUT|COMPAT_NOT_SUPPORTED\w{0,40})|driver version is insufficient|"
        r"CUDA-capable device.{0,15} busy or unavailable|failed initializing StreamExecutor"
    ),
    "XLA cannot compile for this card": (
        r"libdevice not found|Can't find libdevice|Failed to launch ptxas|"
        r"is not defined for option 'gpu-name'|No PTX compilation provider|ptxas too old|"
        r"PTX (\.?version )?\d+\.\d+ does not support \.?target \S{1,20}|"
        r"Unsupported \.version \S{1,8}"
    ),
    # TensorFlow compiles some of its own kernels at their first use, and says no more than this.
    "TensorFlow cannot compile a kernel for this card": r"JIT compilation failed",
    "the driver lets only administrators profile (NVreg_RestrictProfilingToAdminUsers)": (
        r"CUPTI_ERROR_INSUFFICIENT_PRIVILEGES|Insufficient privilege to run libcupti"
    ),
}
_OUT_OF_MEMORY = re.compile(
    r"CUDA_ERROR_OUT_OF_MEMORY|cudaErrorMemoryAllocation|OOM when allocating|GPU_\d+_bfc\) ran out|"
    r"(?i:cuda\w{0,40}(\(\))? .{0,80}out of memory|out of memory while trying to allocate)|"
    r"Dst tensor is not initialized|failed to allocate memory"
)
_OF_CUDA = re.compile(r"CUDA_ERROR|CU[A-Z]{1,12}_STATUS|(?i:cuda|cudnn|blas).{0,40}(fail|error)")
_DESKTOP_S_SHARE = 0.05  # of a card's memory: with more in use, a test did not have the card


def fall_back_in(log: str) -> str | None:
    """Say why TensorFlow went on without the GPU, which it says only in its log."""
    if not (sign := _FELL_BACK.search(log)):
        return None
    names = {"".join(match) for match in _NOT_LOADED.findall(log)}
    if missing := sorted(name for name in names if "nvinfer" not in name):  # TensorRT is optional
        return f"{', '.join(missing)} failed to load"
    return sign[0]


def fault_in(text: str, faults: dict[str, str] = _FAULTS) -> str | None:
    """Name the fault that a message or a log tells of, and quote the sign of it."""
    for cause, pattern in faults.items():
        if sign := re.search(pattern, text):
            return f"{cause} ({sign[0]})"
    return None


def tells_of_an_old_driver(text: str) -> bool:
    """Say whether the text quotes CUDA's complaint that the driver cannot read the PTX."""
    return bool(re.search(_PTX_TOO_NEW, text))


def tells_of_a_busy_card(text: str) -> bool:
    """Say whether the text quotes one of CUDA's errors that other processes can cause."""
    return is_out_of_memory(text) or bool(re.search(f"{_LIBRARY_FAILED}|busy or unavailable", text))


def check_log(log: str) -> None:
    """Raise `Untestable` if a trial on a GPU proves nothing, however it ended."""
    if cause := fall_back_in(log):
        raise Lacking(f"TensorFlow fell back to the CPU ({cause}): run again.", Missing.CUDA)
    if cause := fault_in(log, _NO_CODE):
        raise Lacking(cause, Missing.CUDA)


def check_failure(said: str) -> None:
    """Raise `Untestable` if the stack or the card explains a failure."""
    if cause := fault_in(said):
        raise Lacking(cause, Missing.CUDA)


def is_out_of_memory(said: str) -> bool:
    """Say whether the text tells that the card's memory ran out."""
    return bool(_OUT_OF_MEMORY.search(said))


def check_memory(card: Card) -> None:
    """Raise `Untestable` unless a trial that ran out, and has ended, had the card to itself."""
    used = memory_in_use(card)
    if used is None:
        raise Lacking(
            "the card ran out of memory, and the driver does not tell who else uses it",
            Missing.ROOM,
        )
    if used > _DESKTOP_S_SHARE * card.memory:
        raise Lacking(
            f"the card ran out of memory while other processes held {format_size(used)} of "
            f"{format_size(card.memory)}: end them, and run again",
            Missing.ROOM,
        )


def may_be_the_stack_s(symptom: Symptom) -> bool:
    """Say whether a broken stack could also end like this, without saying so."""
    return symptom.kind in ("signal", "timeout", "exit") or bool(_OF_CUDA.search(symptom.message))
