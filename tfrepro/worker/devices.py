"""Sees the program ask TensorFlow for a device, or for eager mode, and sees it hide its GPU."""

import os
import re
import sys
from typing import Any, Callable, Dict, List, Set

from . import calls, entrances, events, hooks, lookups, owners

# Between the user's question and the function that has the answer.
_THROUGH = (
    *(".config", ".test_util", ".platform.test", ".deprecation", ".device_lib", ".context"),
    ".distribution_lib",
)
_ACCELERATOR = re.compile(r"(?i)(?<![a-z])[gt]pu(:\d+)?")

_asked_for: Set[str] = set()
_told: Set[str] = set()


def _is_an_accelerator(device: Any) -> bool:
    return getattr(device, "device_type", "") in ("GPU", "TPU")


def _listed(devices: List[Any], *arguments: Any) -> List[Any]:
    if "CPU" in arguments or not owners.user_asks(_THROUGH):
        return devices
    has_some = any(map(_is_an_accelerator, devices))
    watched = lookups.watched_list(devices, "device", "a GPU", has_some=has_some)
    watched.tell()
    return watched if isinstance(devices, list) else devices


def _built_for_a_gpu(is_built: bool) -> bool:
    if not is_built and owners.user_asks(_THROUGH):
        calls.missed("device", "a GPU")
    return is_built


def _is_eager(is_eager: bool) -> bool:
    if not is_eager and owners.user_asks():
        calls.missed("eager mode", "eager mode")
    return is_eager


def _placed(result: Any, *arguments: Any) -> Any:
    """Tell of a request for an accelerator. Without one TensorFlow may silently use the CPU."""
    for argument in arguments:
        for name in argument if isinstance(argument, (list, tuple)) else [argument]:
            if isinstance(name, str) and name not in _asked_for:
                found = _ACCELERATOR.search(name)
                if found and not owners.user_asks():
                    continue
                _asked_for.add(name)
                if found:
                    events.tell("placed", name=found.group().upper())
    return result


def _tell_once(kind: str, name: str) -> None:
    if kind + name not in _told:
        _told.add(kind + name)
        events.tell(kind, name=name)


def _made_visible(result: None, context: Any, devices: Any, kind: Any = None) -> None:
    if kind in (None, "GPU") and not any(map(_is_an_accelerator, context._visible_device_list)):
        _tell_once("hid", "set_visible_devices")


def _opened_a_session(result: None, session: Any, *_: Any) -> None:
    counts = getattr(getattr(session, "_config", None), "device_count", {})
    if "GPU" in counts and not counts["GPU"]:
        _tell_once("hid", "device_count")
    else:
        _tell_once("showed", "")


def check_the_variable() -> None:
    """Tell if CUDA_VISIBLE_DEVICES hides all cards.

    CUDA stops at the first entry that names none.
    """
    if not re.match(r"\d|GPU-|MIG-", os.environ.get("CUDA_VISIBLE_DEVICES", "0")):
        _tell_once("hid", "CUDA_VISIBLE_DEVICES")


def listen_to_sessions() -> None:
    entrances.SESSION_DEVICES.listen(hooks.after(_listed))
    entrances.NEW_SESSION.listen(hooks.after(_opened_a_session))


def listeners() -> Dict[str, Dict[str, Callable[..., Any]]]:
    """Give what `lookups.LISTENERS` has, for TensorFlow. A release lacks some of these."""
    public: Dict[str, Callable[..., Any]] = {"device": _placed}
    for name in ("io.gfile.exists", "io.gfile.glob", "gfile.Exists", "gfile.Glob"):
        public[name] = lookups.if_empty("file")
    if str(getattr(sys.modules["tensorflow"], "__version__", "2")) < "2":
        public["executing_eagerly"] = _is_eager
    lists = ("list_physical_devices", "list_logical_devices", "get_visible_devices")
    inner: Dict[str, Dict[str, Callable[..., Any]]] = {
        "eager.context": {
            **{f"Context.{name}": _listed for name in lists},
            "Context.set_visible_devices": _made_visible,
        },
        "client.device_lib": {"list_local_devices": _listed},
        "framework.ops": {"Graph.device": _placed},
        "framework.test_util": {"IsGoogleCudaEnabled": _built_for_a_gpu},
        "distribute.mirrored_strategy": {"MirroredStrategy.__init__": _placed},
        "distribute.one_device_strategy": {"OneDeviceStrategy.__init__": _placed},
    }
    found = {f"tensorflow.python.{module}": row for module, row in inner.items()}
    for module in ("tensorflow", "tensorflow.compat.v1", "tensorflow.compat.v2"):
        found[module] = dict(public)
    found["tensorflow"]["compat.v1.device"] = _placed
    found["keras"] = {"device": _placed}
    return found
