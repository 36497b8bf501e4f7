"""Tells whose code a frame runs: the user's, TensorFlow's, ours, or another library's."""

import os
import sys
from types import FrameType
from typing import Dict, Iterator, List, Optional, Tuple

LIBRARIES = ("tensorflow", "tensorflow_core", "tensorflow_estimator", "keras", "tf_keras")
OURS = os.path.dirname(__file__)

_NOT_THE_USER_S = ("<", os.path.dirname(os.__file__) + os.sep, OURS + os.sep)
# These only pass the user's call on. The rest of our code asks on its own account.
_HOOKS = {
    f"_tfrepro.{name}"
    for name in [
        *("devices", "failures", "hooks", "lookups", "observer", "prelude"),
        *("replay.calling", "replay.members", "replay.performing", "replay.taps"),
    ]
}
_MOST_PLACES = 12

_is_library: Dict[str, bool] = {}


def is_library(file: str) -> bool:
    """Say whether the file is of the standard library, of an installed package, or ours."""
    found = _is_library.get(file)
    if found is None:
        found = file.startswith(_NOT_THE_USER_S) or "-packages" + os.sep in file
        found = _is_library[file] = found and file != "<string>"
    return found


def module_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__"))


def is_tensorflow_s(frame: FrameType) -> bool:
    return module_of(frame).partition(".")[0] in LIBRARIES


def is_user_s(frame: FrameType) -> bool:
    file = frame.f_code.co_filename
    if file == "<string>":  # `python -c`, or else code that a library made up
        return module_of(frame) == "__main__"
    return not (is_library(file) or is_tensorflow_s(frame))


def is_ours(frame: FrameType) -> bool:
    return module_of(frame).startswith("_tfrepro.")


def frames(frame: Optional[FrameType]) -> Iterator[FrameType]:
    """Give the frame and its callers, from the innermost outwards."""
    while frame is not None:
        yield frame
        frame = frame.f_back


def user_asks(through: Tuple[str, ...] = ()) -> bool:
    """Say whether the user's code called the running hook, directly or through these modules."""
    frame: Optional[FrameType] = sys._getframe(1)
    while frame is not None:
        module = module_of(frame)
        if not (module in _HOOKS or module.endswith(through)):
            return is_user_s(frame)
        frame = frame.f_back
    return False


def user_places() -> List[Tuple[str, int]]:
    """List the user's lines that are running, from the outermost to the innermost."""
    places: List[Tuple[str, int]] = []
    for frame in frames(sys._getframe(1)):
        if len(places) == _MOST_PLACES or module_of(frame) == "multiprocessing.process":
            break  # beyond that, a forked child has its parent's frames
        if is_user_s(frame):
            places.append((frame.f_code.co_filename, frame.f_lineno or 0))
    return places[::-1]
