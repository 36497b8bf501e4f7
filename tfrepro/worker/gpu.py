"""What a worker does differently for a GPU."""

import contextlib
import os
import sys
from typing import Any

from . import entrances

TF32_OVERRIDE = "NVIDIA_TF32_OVERRIDE"
EXTENDS_TF32_OVERRIDE = "TF_REPRO_EXTENDS_TF32_OVERRIDE"  # set for cases, and not for scripts


def cuda_has_started() -> bool:
    """Say whether the driver's devices are open.

    CUDA does not survive a fork once it has started.
    """
    for descriptor in os.listdir("/dev/fd"):
        with contextlib.suppress(OSError):
            if os.readlink(f"/dev/fd/{descriptor}").startswith(("/dev/nvidia", "/dev/dxg")):
                return True
    return False


def wait_for_eager_ops() -> None:
    """Wait until the card has run the ops that are queued.

    `sync_devices` came with 2.12, and raises in graph mode, where nothing is left queued.
    """
    tf = sys.modules["tensorflow"]
    sync_devices = getattr(getattr(tf.test, "experimental", None), "sync_devices", None)
    if sync_devices and tf.executing_eagerly():
        sync_devices()


def apply_settings() -> None:
    """Do, just after the import, what variables ask for and TensorFlow does not do by itself."""
    _grow_memory_on_demand()
    _turn_off_tensor_float_32()


def _turn_off_tensor_float_32() -> None:
    """Extend NVIDIA's variable, which only cuBLAS and cuDNN read, to XLA's own products."""
    if os.environ.get(TF32_OVERRIDE) != "0" or EXTENDS_TF32_OVERRIDE not in os.environ:
        return
    settings = getattr(getattr(sys.modules.get("tensorflow"), "config", None), "experimental", None)
    enable = getattr(settings, "enable_tensor_float_32_execution", None)  # from 2.4
    if enable:
        enable(False)


def _grow_memory_on_demand() -> None:
    """Give releases before 1.14 the TF_FORCE_GPU_ALLOW_GROWTH that they lack.

    Without it the first of two compared trials would take all of the card's memory.
    """
    version = str(getattr(sys.modules.get("tensorflow"), "__version__", "2.0"))
    is_old = [int(part) for part in version.split(".")[:2]] < [1, 14]
    if not is_old or os.environ.get("TF_FORCE_GPU_ALLOW_GROWTH") != "true":
        return
    entrances.NEW_SESSION.listen(_with_growth)


def _with_growth(original: Any) -> Any:
    settings = sys.modules["tensorflow.core.protobuf.config_pb2"].ConfigProto

    def initialise(self: Any, target: str = "", graph: Any = None, config: Any = None) -> None:
        grown = settings()
        grown.MergeFrom(config or settings())
        grown.gpu_options.allow_growth = True
        original(self, target, graph, grown)

    return initialise
