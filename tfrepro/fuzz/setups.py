"""The ways in which one release can run a program."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from packaging.version import Version

from tfrepro.errors import UsageError

ONEDNN = "TF_ENABLE_ONEDNN_OPTS"

MODES = {
    "eager": "eagerly",
    "function": "in tf.function",
    "function-unoptimised": "in tf.function without the optimiser",
    "session": "in a Session",
    "session-unoptimised": "in a Session without the optimiser",
    "xla": "under XLA",
}


def checked_modes(modes: Iterable[str]) -> list[str]:
    listed = list(modes)
    for mode in listed or [""]:
        if mode not in MODES:
            raise UsageError(f"There is no mode {mode!r}: choose among {', '.join(MODES)}.")
    return listed


@dataclass(frozen=True)
class Execution:
    mode: str
    onednn: bool | None = None  # None leaves it as it is
    on_cpu: bool = False  # though there is a GPU

    def __str__(self) -> str:
        onednn = {None: "", True: " with oneDNN", False: " without oneDNN"}[self.onednn]
        return MODES[self.mode] + onednn + " on the CPU" * self.on_cpu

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
        first = {"eager": (2, 0), "function": (2, 0), "xla": (2, 1), "session": (0,)}
        return [mode for mode in MODES if self.since(*first[mode.partition("-")[0]])]


def spellings(name: str) -> list[str]:
    """Today's name, and then those that it may have had before the API got its modules."""
    module, _, last = name.rpartition(".")
    if module == "tf.linalg":
        long = {"det": "determinant", "inv": "inverse"}.get(last, last)
        return [name, f"tf.matrix_{long}", f"tf.{last}"]
    return [name, f"tf.{last}"] if module == "tf.math" else [name]
