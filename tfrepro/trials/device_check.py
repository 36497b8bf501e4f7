"""Proof of device: a GPU verdict counts only once an op was seen to run there."""

import re
from pathlib import Path

from tfrepro.errors import Untestable
from tfrepro.model import Reproduced
from tfrepro.source.script import Source
from tfrepro.trials.trial import Trial

# A release older than the card first has the driver compile all its PTX, and cuBLAS's too.
TIMEOUT = 1800.0

_NOT_LOADED = re.compile(
    r"Could not (?:dlopen|load)(?: dynamic)? library '([^']+)'|"
    r"Couldn't open CUDA library (\S+?)\.?\s"
)
_FELL_BACK = re.compile(
    r"failed call to cuInit.*|Skipping registering GPU devices|Ignoring (?:visible )?gpu device.*|"
    r"Could not find cuda drivers on your machine"
)


def probe() -> Source:
    return Source(Path(__file__).with_name("device_probe.py"), alone=True)


def fall_back_in(log: str) -> str | None:
    """Why TensorFlow went on without the GPU, which it says only in its log."""
    if not (sign := _FELL_BACK.search(log)):
        return None
    names = {"".join(match) for match in _NOT_LOADED.findall(log)}
    if missing := sorted(name for name in names if "nvinfer" not in name):  # TensorRT is optional
        return f"{', '.join(missing)} failed to load"
    return sign[0]


def prove(trial: Trial, device: str) -> None:
    """Raise `Untestable` unless a product runs, and comes out right, on the device."""
    try:
        trial.load()
        seen = trial.call("multiply_on", device)
    except Reproduced as failure:
        trial.close()
        cause = fall_back_in(str(trial.stderr)) or str(failure)
        raise Untestable(_no_proof(device, cause)) from None
    if not any(f"{device}:" in name.lower() for name in seen["devices"]):
        raise Untestable(_no_proof(device, f"the op was placed on {seen['devices']}"))
    if not seen["right"]:
        raise Untestable(_no_proof(device, "a plain matrix product came out wrong"))


def _no_proof(device: str, cause: str) -> str:
    return f"TensorFlow cannot use the {device.upper()} ({cause}): see `tfrepro doctor`."
