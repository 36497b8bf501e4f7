"""A CUDA stack earns its verdicts: each part that a test may need is checked against NumPy."""

import contextlib
import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from packaging.version import Version

from tfrepro import progress
from tfrepro.envs.cards import Card, read_cards
from tfrepro.envs.gpu_code import kernels_like
from tfrepro.errors import Untestable
from tfrepro.model import Missing, Reproduced
from tfrepro.model.missing import Lacking
from tfrepro.source.script import Source
from tfrepro.storage import cache_folder, digest, lock, write_atomically
from tfrepro.trials import stack_faults
from tfrepro.trials.trial import Trial

FORMAT = 1

# Starts a trial of the probe: with these variables, in a new process or not, and with a time-out.
Start = Callable[[Mapping[str, str], bool, float], contextlib.AbstractContextManager[Trial]]


@dataclass(frozen=True)
class Part:
    """A part of a CUDA stack that is proved by itself."""

    title: str
    used_by: str  # a pattern for code that may need it. It errs towards `untestable`
    since: str = "0"  # the first release that has it


_ANY_OP = r"\bexec\(|\bapplications\b|load_model|saved_model|import_(meta_)?graph|\bhub\."
PARTS = {
    "kernel": Part("TensorFlow's own kernels", ""),
    "product": Part(
        "a large cuBLAS product",
        rf"{_ANY_OP}|matmul|matvec|einsum|tensordot|\S @ |linalg|matrix_|dense|\.dot\(|xw_plus_b|"
        r"fully_connected|attention|conv(?!ert)|rnn|lstm|\bgru|estimator",
    ),
    "cudnn": Part(
        "a cuDNN convolution",
        rf"{_ANY_OP}|conv(?!ert)|pool|batch_?norm|layer_?norm|lrn|local_response|lstm|\bgru|cudnn|"
        r"ctc_",
    ),
    # On a GPU, Keras compiles its steps and its optimizers unless it is told not to.
    "xla": Part(
        "an XLA compilation",
        rf"{_ANY_OP}|xla|jit|experimental_compile|\.(fit|evaluate|predict|\w+_on_batch)\(|"
        r"optimizers\.",
        since="1.14",
    ),
    "cupti": Part(
        "a CUPTI trace", r"(FULL|HARDWARE)_TRACE|profiler\.(experimental|start)|profile_batch"
    ),
}
# These too, where a pack takes libraries from the machine: nobody has tested that mixture.
PARTS_OF_A_MIXTURE = {
    "cufft": Part("a cuFFT transform", rf"{_ANY_OP}|fft|dct|signal\.|spectral|mfcc|circulant"),
    "cusolver": Part(
        "a cuSOLVER factorisation",
        rf"{_ANY_OP}|linalg|matrix_|cholesky|svd|\bqr\b|\blu\b|eig|solve|orthogonal|lstm|\bgru|rnn",
    ),
    "cusparse": Part("a cuSPARSE solver", rf"{_ANY_OP}|sparse(?!_?(categ|softmax))|tridiag|csr"),
}
_FOR_MANY_CARDS = {
    "nccl": Part("NCCL", "nccl|MultiWorkerMirrored"),
    "nvshmem": Part("NVSHMEM", "nvshmem"),
}

_TIMEOUT = 600.0
_COMPILING_TIMEOUT = 3 * 3600.0
_WHOLE_LOG = {"TF_CPP_MIN_LOG_LEVEL": "0"}  # only the log says what failed to load
_ROOMY = 6 * 10**9  # bytes of a card that has room for the largest product, which takes 1.6 GB


def probe() -> Source:
    return Source(Path(__file__).with_name("device_probe.py"), alone=True)


def failure_of(trial: Trial, part: str, device: str, large: int) -> str | None:
    """Run one part of the probe, and say why it cannot be trusted, or give None."""
    try:
        trial.load()
        failure: str | None = trial.call("prove", part, device, large)
    except (Reproduced, Untestable) as error:
        failure = str(error)
    trial.close()
    if failure and device == "gpu":
        log = str(trial.stderr)
        return stack_faults.fall_back_in(log) or stack_faults.fault_in(log) or failure
    return failure


def parts_used_by(
    source: Source, call: Sequence[str], parts: Mapping[str, Part] = PARTS
) -> list[str]:
    """Guess from its code what a script may need, or one call into it."""
    code = [source.code_reached_by(call) if call and source.tree else source.text]
    text = "\n".join(code + [module.text for module in source.local_sources])
    return [name for name, part in parts.items() if re.search(part.used_by, text, re.IGNORECASE)]


class Proof:
    """What one stack has shown on one card. It is kept beside what the driver compiled for it."""

    def __init__(
        self, card: Card, stack: Mapping[str, str], settings: object, *, sandboxed: bool
    ) -> None:
        """Find the record of a `stack` (the release and its CUDA) with all other `settings`."""
        self._card, self._stack, self._version = card, stack, Version(stack["release"])
        self.compiled = self.cache_for(sandboxed=sandboxed)
        self._path = self.compiled.with_name(f"{digest(settings)}.json")
        self.failed: dict[str, str] = {}
        self._parts = PARTS | PARTS_OF_A_MIXTURE if stack.get("borrowed") else PARTS

    def cache_for(self, *, sandboxed: bool) -> Path:
        """Name the folder for what the driver compiles.

        What a sandboxed script could write is never loaded by one that runs outside.
        """
        name = "-".join(self._stack.values()) + ("-sandboxed" if sandboxed else "")
        return cache_folder(*folder_of(self._card), name, "compiled")

    def establish(self, start: Start, *, compiles_ptx: bool) -> None:
        """Prove what has not passed before, and raise `Untestable` if no kernel runs at all.

        A kernel is tried every time: a card can stop working, and TensorFlow then uses the CPU.
        """
        # The first proof may compile. After it, jobs that start together need not take turns.
        with lock(f"proof-{digest(self.compiled)}", shared=self._path.exists()):
            earlier = (_read(self._path) or {}).get("parts", {})
            offered = [
                name for name, part in self._parts.items() if self._version >= Version(part.since)
            ]
            due = [name for name in offered if name == "kernel" or earlier.get(name, True)]
            if compiles_ptx:
                self._compile(start)
            outcomes: dict[str, str | None] = {}
            for name in due:
                timeout = _COMPILING_TIMEOUT if compiles_ptx else _TIMEOUT
                outcomes[name] = self._try(start, name, _WHOLE_LOG, timeout)
                if outcomes["kernel"]:
                    earlier = {}
                    break
            record = {"format": FORMAT, **self._stack, "parts": earlier | outcomes}
            write_atomically(self._path, json.dumps(record))
        self.failed = {name: failure for name, failure in outcomes.items() if failure}
        if cause := self.failed.get("kernel"):
            if stack_faults.tells_of_an_old_driver(cause):  # the wheel tells to which version
                problem = kernels_like(self._version).driver_problem(self._card)
                cause = f"{cause}; {problem}" if problem else cause
            raise Lacking(
                f"TensorFlow cannot use the GPU ({cause}): see `tfrepro doctor`.", Missing.CARD
            )

    def require_for(self, source: Source, call: Sequence[str]) -> None:
        """Raise `Untestable` if the code needs a part that failed, or may use another card."""
        for name in parts_used_by(source, call, self._parts) if self.failed else ():
            if cause := self.failed.get(name):
                title = self._parts[name].title
                raise Lacking(f"it needs {title}, which fails on this card: {cause}", Missing.CUDA)
        left_out = self._stack.get("left_out", "").split(", ")
        lacking = {name: part for name, part in _FOR_MANY_CARDS.items() if name in left_out}
        for name in parts_used_by(source, call, lacking) if lacking else ():
            raise Lacking(f"it needs {lacking[name].title}, which a pack leaves out", Missing.CUDA)
        if len(read_cards()) > 1 and source.sets_variable("CUDA_VISIBLE_DEVICES"):
            raise Untestable(
                "the script chooses its own card, so the result might name another: "
                "give --env CUDA_VISIBLE_DEVICES in place of that line"
            )

    def _compile(self, start: Start) -> None:
        """Have the driver compile all PTX now, and not bit by bit within trials' time limits."""
        done = self.compiled.with_name("is-compiled")
        if done.exists() and any(self.compiled.iterdir()):
            return
        progress.say(
            f"TensorFlow {self._stack['release']} has no native code for this card, so the driver "
            "compiles it now. That may take 35 minutes, and is kept."
        )
        for name in ("kernel", "product", "cudnn"):
            self._try(start, name, {"CUDA_MODULE_LOADING": "EAGER"}, _COMPILING_TIMEOUT)
        done.touch()

    def _try(
        self, start: Start, part: str, variables: Mapping[str, str], timeout: float
    ) -> str | None:
        is_fresh = part == "kernel"  # some releases tell only at import why they have no GPU
        with start(variables, is_fresh, timeout) as trial:
            return failure_of(trial, part, "gpu", 20000 if self._card.memory > _ROOMY else 8000)


def proofs_on(card: Card) -> Iterator[dict[str, Any]]:
    """Give each stack's latest proof: its `release`, `cuda`, `cudnn`, and why `parts` failed."""
    paths = cache_folder(*folder_of(card)).glob("*/*.json")
    records = filter(None, map(_read, sorted(paths, key=lambda path: path.stat().st_mtime)))
    for record in {(stored["release"], stored.get("cuda")): stored for stored in records}.values():
        yield {key: value for key, value in record.items() if key != "format"}


def folder_of(card: Card) -> tuple[str, str]:
    return "cards", digest(card.uuid, card.name, card.driver)


def _read(path: Path) -> dict[str, Any] | None:
    with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
        record: dict[str, Any] = json.loads(path.read_text())
        return record if record["format"] == FORMAT else None
    return None
