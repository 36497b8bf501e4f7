"""Judges what a run gave. Every setup answers to the same reference, so two that disagree by more
than the tolerance cannot both pass. Where there is no reference, a witness takes its place."""

import functools
import re
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from tfrepro.fuzz.bench import Computed
from tfrepro.fuzz.derivatives import allowed_gradient
from tfrepro.fuzz.dtypes import INEXACT, limits, name_of, restored, widened
from tfrepro.fuzz.ops.op import COMBINING, Array
from tfrepro.fuzz.program import OpCall, Program
from tfrepro.fuzz.reference import evaluate, outputs_of
from tfrepro.fuzz.tolerance import Allowed, allowed_outputs, narrow
from tfrepro.fuzz.witness import agreeing
from tfrepro.model import Symptom
from tfrepro.model.symptom import stable_words

Kind = Literal[
    "value", "disagreement", "shape", "static shape", "exception", "crash", "hang", "cost"
]

# The ways in which TensorFlow says, honestly, that it does not do something.
_REFUSAL = re.compile(
    r"""^(UnimplementedError|NotImplementedError)
    | No\ OpKernel\ was\ registered | Could\ not\ find\ (valid\ )?device | No\ registered\ '\w+'
    | Could\ not\ satisfy\ (explicit\ )?device\ specification
    | not\ in\ (the\ )?list\ of\ allowed\ values
    | [Nn]o\ gradient\ defined | gradient\ registry\ has\ no\ entry | Gradient\ explicitly\ disabled
    | [Uu]nsupported | [Uu]nimplemented | UNIMPLEMENTED
    | not\ (yet\ |currently\ )?(supported|implemented) | (does|do)\ not\ (yet\ )?support
    | only\ supports? | unexpected\ keyword\ argument
    | must\ be\ a\ compile-time\ constant | XLA\ compilation\ requires
    """,
    re.VERBOSE,
)


@dataclass(frozen=True)
class Fault:
    """The way in which one run of a program was wrong."""

    kind: Kind
    text: str
    # Two faults with the same kind and signature are the same failure, as far as can be seen.
    signature: str = ""
    output: int = 0
    element: tuple[int, ...] = ()  # the first that is wrong
    witness: Computed | None = field(default=None, compare=False)  # what it disagrees with
    error: str = ""  # the class of an exception

    def is_like(self, other: "Fault | None") -> bool:
        return other is not None and (self.kind, self.signature) == (other.kind, other.signature)


def is_refusal(outcome: Computed) -> bool:
    failure = outcome.failure
    if failure is None or failure.kind != "exception":
        return False
    return outcome.declined or bool(_REFUSAL.search(f"{failure.name}: {failure.message}"))


class Oracle:
    """Judges the runs of one program. Raises `Undefined` if the program is not valid.

    The values of a program with no reference are judged by a `witness`: a run in another setup.
    """

    def __init__(self, program: Program, witness: Computed | None = None) -> None:
        self.program, self.witness = program, witness
        forward = outputs_of(program, evaluate(program))
        gradient = program.gradient
        self.expected = [program.input(gradient.source).value] if gradient else forward

    @functools.cached_property
    def allowed(self) -> list[Allowed]:
        if not self.program.has_reference:
            (like,) = self.expected
            seen = self.witness.values if self.witness else []
            if seen and _type(seen[0]) == _type(like):
                return [agreeing(seen[0], self.program.order)]
            return [Allowed.anything(like)]
        if self.program.gradient:
            return [allowed_gradient(self.program, self.program.gradient)]
        return allowed_outputs(self.program)

    def accepts(self, outcome: Computed) -> bool:
        """Say whether it is right, and not merely declined."""
        return not outcome.failure and not self.fault_in(outcome)

    def fault_in(self, outcome: Computed) -> Fault | None:
        if outcome.failure:
            return None if is_refusal(outcome) else _fault_of(outcome.failure)
        pairs = zip(outcome.values, self.expected, strict=True)
        values = [(restored(found, name_of(best)), best) for found, best in pairs]
        for output, (found, best) in enumerate(values):
            if (found.shape, found.dtype) != (best.shape, best.dtype):
                text = f"got {_type(found)} for {_type(best)}"
                return Fault("shape", text, output=output)
        for output, (claim, found) in enumerate(zip(outcome.static, outcome.values, strict=False)):
            if claim is not None and not _compatible(claim, found):
                text = f"the graph claims shape {claim}, and gives {list(found.shape)}"
                return Fault("static shape", text, output=output)
        has_reference = self.program.has_reference
        for output, (found, best) in enumerate(values):
            if self.program.gradient or not has_reference or not self._is_close(found, best):
                allowed = self.allowed[output]
                wrong = allowed.wrong(found)
                if wrong.any():
                    element = tuple(map(int, np.argwhere(wrong)[0]))
                    text = f"got {found[element]!s} for {allowed.value[element]!s}"
                    kind: Kind = "value" if has_reference else "disagreement"
                    return Fault(kind, text, output=output, element=element, witness=self.witness)
        return None

    def _is_close(self, found: Array, best: Array) -> bool:
        """Pass the answers that are plainly right, which spares them the many runs."""
        return np.array_equal(found, best) or not narrow(best).wrong(found).any()


class RoughOracle(Oracle):
    """For a large input, whose tolerance takes seconds to work out.

    What goes wrong only among threads goes far wrong, so half of the digits are enough to pass.
    """

    def _is_close(self, found: Array, best: Array) -> bool:
        if np.array_equal(found, best):
            return True
        if name_of(best) not in INEXACT:
            return False
        slack = limits(name_of(best))[0] ** 0.5
        found, best = widened(found), widened(best)
        floor = slack
        call = self.program.statements[-1]
        if isinstance(call, OpCall) and call.op.accuracy in COMBINING:
            # Errors add up over many terms, and reach the small elements too.
            floor += min(slack, 1e-3) * abs(best).max(initial=0, where=np.isfinite(best))
        return np.allclose(found, best, slack, floor, equal_nan=True)


class CrashOracle(Oracle):
    """For an input of which nothing is promised. It may raise, but it must not end the process."""

    def fault_in(self, outcome: Computed) -> Fault | None:
        fault = _fault_of(outcome.failure) if outcome.failure else None
        return fault if fault and fault.kind == "crash" else None


def _type(value: Array) -> str:
    return f"{name_of(value)}{list(value.shape)}"


def _compatible(claim: list[int | None], found: Array) -> bool:
    sizes = zip(claim, found.shape, strict=False)
    return len(claim) == found.ndim and all(size in (None, real) for size, real in sizes)


def _fault_of(failure: Symptom) -> Fault:
    if failure.hit_a_limit:
        return Fault("hang", str(failure), failure.name)
    if failure.kind != "exception":
        return Fault("crash", str(failure), f"{failure.name} {_gist(failure)}")
    return Fault("exception", str(failure), _gist(failure), error=failure.name)


def _gist(failure: Symptom) -> str:
    """Keep a message's first words. What follows differs between modes, as nodes and stacks do."""
    return " ".join(stable_words(failure.headline)[:6])
