"""The ways in which one release can run a program."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from packaging.version import Version

from tfrepro.envs import cards
from tfrepro.errors import UsageError
from tfrepro.experiments.switches import ONEDNN
from tfrepro.fuzz.pipelines import PLAINEST, Pipeline

MODES = {
    "eager": "eagerly",
    "function": "in tf.function",
    "function-unoptimised": "in tf.function without the optimiser",
    "session": "in a Session",
    "session-unoptimised": "in a Session without the optimiser",
    "xla": "under XLA",
    "dataset": "in a tf.data pipeline",
    "vectorized": "under tf.vectorized_map",
    "saved-model": "after a round trip through SavedModel",
}
# The modes that hand the program to another part of TensorFlow, and the name that part goes by.
CARRIERS = {"dataset": "Dataset", "vectorized": "vectorized_map", "saved-model": "saved_model"}
_FIRST_RELEASES = {
    "eager": (2, 0),
    "function": (2, 0),
    "session": (0,),
    "xla": (2, 1),
    "dataset": (2, 1),
    "vectorized": (2, 2),  # which falls back to a loop for an op that it cannot convert
    "saved-model": (2, 1),
}


def checked_modes(modes: Iterable[str]) -> list[str]:
    listed = list(modes)
    for mode in listed or [""]:
        if mode not in MODES:
            raise UsageError(f"There is no mode {mode!r}: choose among {', '.join(MODES)}.")
    return listed


@dataclass(frozen=True)
class Execution:
    """One way to run a program: a mode, with oneDNN or without, on some device."""

    mode: str
    onednn: bool | None = None  # None leaves it as it is
    on_cpu: bool = False  # though there is a GPU
    on_card: bool = False  # and nowhere else: an op with no kernel there is an error
    pipeline: Pipeline = field(default=PLAINEST, compare=False)  # for the mode `dataset`

    def __str__(self) -> str:
        onednn = {None: "", True: " with oneDNN", False: " without oneDNN"}[self.onednn]
        place = " on the CPU" if self.on_cpu else " on the GPU" if self.on_card else ""
        return MODES[self.mode] + onednn + place

    @property
    def device(self) -> str | None:
        return "/CPU:0" if self.on_cpu else cards.DEVICE if self.on_card else None

    @property
    def variables(self) -> dict[str, str]:
        return {} if self.onednn is None else {ONEDNN: str(int(self.onednn))}


@dataclass(frozen=True)
class Dialect:
    """What a release offers, and how it spells it."""

    version: Version = field(default_factory=lambda: Version("2.16"))
    renamed: Mapping[str, str] = field(default_factory=dict)
    missing: frozenset[str] = frozenset()
    on_gpu: bool = False

    def since(self, *release: int) -> bool:
        return self.version.release >= release

    @property
    def modes(self) -> list[str]:
        return [m for m in MODES if self.since(*_FIRST_RELEASES[m.removesuffix("-unoptimised")])]


def spellings(name: str) -> list[str]:
    """Today's name, and then those that it may have had before the API got its modules."""
    module, _, last = name.rpartition(".")
    if module == "tf.linalg":
        long = {"det": "determinant", "inv": "inverse"}.get(last, last)
        return [name, f"tf.matrix_{long}", f"tf.{last}"]
    return [name, f"tf.{last}"] if module == "tf.math" else [name]
