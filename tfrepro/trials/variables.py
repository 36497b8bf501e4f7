"""The environment variables that a trial sees. An allow-list, so that no token gets through."""

import os
import re
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from tfrepro.envs import Environment
from tfrepro.envs.cards import WSL_LIBRARIES, Card, visible_cards
from tfrepro.model import Options

# By name and not by prefix: TF_TOKEN_* and TF_VAR_*, for one, hold Terraform's secrets.
_ABOUT_THE_MACHINE = (
    "LD_LIBRARY_PATH",
    "OPENBLAS_CORETYPE",
    "OPENBLAS_L2_SIZE",
    "PATH",
    "TZ",
)

# These can change a verdict, so results record them.
_ABOUT_BEHAVIOUR = (
    "KERAS_BACKEND",
    "MKL_NUM_THREADS",
    "OMP_NUM_THREADS",
    "ONEDNN_MAX_CPU_ISA",
    "OPENBLAS_NUM_THREADS",
    "PYTHONHASHSEED",
    "TF2_BEHAVIOR",
    "TF_CPP_MIN_LOG_LEVEL",
    "TF_DETERMINISTIC_OPS",
    "TF_ENABLE_ONEDNN_OPTS",
    "TF_NUM_INTEROP_THREADS",
    "TF_NUM_INTRAOP_THREADS",
    "TF_USE_LEGACY_KERAS",
    "TF_XLA_FLAGS",
    "XLA_FLAGS",
)

# These act alike at the start of a process and just before its import of TensorFlow.
SAME_WHENEVER_SET = {
    "CUDA_VISIBLE_DEVICES",
    "KERAS_BACKEND",
    "TF_CPP_MIN_LOG_LEVEL",
    "TF_DETERMINISTIC_OPS",
    "TF_ENABLE_ONEDNN_OPTS",
    "TF_FORCE_GPU_ALLOW_GROWTH",
    "TF_NUM_INTEROP_THREADS",
    "TF_NUM_INTRAOP_THREADS",
    "TF_USE_LEGACY_KERAS",
    "TF_XLA_FLAGS",
    "XLA_FLAGS",
}

# Those to which a CUDA stack adds, and what parts their items.
_LISTS = {"LD_LIBRARY_PATH": os.pathsep, "PATH": os.pathsep, "XLA_FLAGS": " "}


_OF_THE_LIBRARIES = re.compile(r"(TF2?|KERAS|CUDA|NVIDIA|XLA|OMP|MKL|KMP|ONEDNN|DNNL|OPENBLAS)_\w+")


def are_safe_in_a_worker(variables: Mapping[str, str], *, sealed: bool) -> bool:
    """Say whether a worker may start with these variables of a script's.

    A worker is not contained, so a script may not lead its import to a path or to other code.
    """
    if sealed and not all(map(_OF_THE_LIBRARIES.fullmatch, variables)):
        return False
    return not any(re.search(r"/|~|\.\.", value) for value in variables.values())


def behavioural() -> dict[str, str]:
    return _pick(_ABOUT_BEHAVIOUR)


def for_trials(environment: Environment, *, own_interpreter: bool) -> dict[str, str]:
    variables = {
        "LANG": "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8",
        "MPLBACKEND": "Agg",  # so that `plt.show()` waits for no window
        "PYTHONUNBUFFERED": "1",  # so that a crash loses no output
        **_pick(_ABOUT_THE_MACHINE + _ABOUT_BEHAVIOUR),
    }
    if own_interpreter:  # a source build may be found through these, and a worker has another HOME
        variables["PYTHONUSERBASE"] = os.path.expanduser("~/.local")
        variables |= _pick(("PYTHONUSERBASE",))
        if path := os.environ.get("PYTHONPATH"):
            variables["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, path.split(os.pathsep)))
    variables |= environment.variables
    variables["PATH"] = f"{environment.python.parent}:{variables.get('PATH', '/usr/bin:/bin')}"
    return variables


def on_device(
    ours: dict[str, str], options: Options, extra: Mapping[str, str], compiled: Path | None
) -> tuple[dict[str, str], dict[str, str]]:
    """Give the variables that every process gets, and those that the user and the test add."""
    given = {**options.variables, **extra}
    if options.device == "cpu":
        return ours | {"CUDA_VISIBLE_DEVICES": "-1"}, given
    if compiled:
        ours = with_wsl_driver(ours | for_cards(visible_cards(options.variables), compiled))
    return ours, keeping_the_stack(ours, given)


def for_cards(cards: Sequence[Card], compiled: Path) -> dict[str, str]:
    return {
        # By UUID, since CUDA counts cards in another order than nvidia-smi.
        "CUDA_VISIBLE_DEVICES": ",".join(card.uuid for card in cards),
        "TF_FORCE_GPU_ALLOW_GROWTH": "true",
        # Trials have a new HOME each, so the default cache would have them compile PTX each time.
        "CUDA_CACHE_PATH": str(compiled),
        "CUDA_CACHE_MAXSIZE": str(2**32),
    }


def with_wsl_driver(variables: Mapping[str, str]) -> dict[str, str]:
    """Put it first: a libcuda for Linux, which toolkits like to install, finds no card there."""
    if not WSL_LIBRARIES.is_dir():
        return dict(variables)
    folders = filter(None, [str(WSL_LIBRARIES), variables.get("LD_LIBRARY_PATH")])
    return {**variables, "LD_LIBRARY_PATH": os.pathsep.join(folders)}


def keeping_the_stack(ours: Mapping[str, str], given: Mapping[str, str]) -> dict[str, str]:
    """Let `given` replace what `ours` inherited, but not what leads to the card and its CUDA."""
    merged = dict(given)
    for name in given.keys() & ours.keys():
        if name == "CUDA_VISIBLE_DEVICES":
            merged[name] = ours[name]
        elif separator := _LISTS.get(name):
            added = ours[name].removesuffix(os.environ.get(name, "")).rstrip(separator)
            merged[name] = separator.join(filter(None, [added, given[name]]))
    return merged


def _pick(names: tuple[str, ...]) -> dict[str, str]:
    return {name: os.environ[name] for name in names if name in os.environ}
