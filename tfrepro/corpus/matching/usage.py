"""Holds what a program does against what a case's bug needs."""

import re
from collections.abc import Callable, Container, Set
from dataclasses import dataclass

from tfrepro.corpus.lookup import Entry, code_of

_VALUES = r"\b(?:float16|float64|int32|complex|NaN|inf|seed)\b"  # that a trigger may name
_TYPES = r"\b(?:complex|b?float\d+)"
_IN_A_GRAPH = r"\bfunction\b|Session|Graph\(|\.(fit|predict|evaluate)\("
_COMPILED = r"jit_compile|experimental_compile|xla"
_DERIVATIVE = r"gradients?\(|jacobian\(|minimize\("
_HIGHER_DERIVATIVE = r"(?im)hessian|^(?=.*for ).*:\n.*gradients?\("


@dataclass(frozen=True, kw_only=True)
class Usage:
    """What a program does. A field that is None was not observed, and rules no case out."""

    modes: Container[str] | None = None  # the values of `When.mode` that it may have met
    orders: Container[int] | None = None  # and those of `When.order`
    ops: Set[str] | None = None
    dtypes: Set[str] | None = None
    code: str | None = None
    meets_condition: Callable[[Entry], bool] | None = None  # the `if` of a case that has one

    @classmethod
    def of_script(cls, script: str) -> "Usage":
        """Read from a script's text what it may do."""
        code = code_of(script)
        modes = {"any", "eager"}
        if re.search(_COMPILED, code):
            modes.add("xla")
        if re.search(_IN_A_GRAPH, code):
            modes.update(("graph", "optimiser"))
        derivatives = len(re.findall(_DERIVATIVE, code))
        if derivatives >= 2 or re.search(_HIGHER_DERIVATIVE, code):
            return cls(modes=modes, code=code)  # the text does not tell how high they go
        return cls(modes=modes, orders=range(derivatives + 1), code=code)

    def meets_needs_of(self, entry: Entry) -> bool:
        """Say whether nothing that was observed rules the case out."""
        when = entry.concerns.when
        if self.modes is not None and when.mode not in self.modes:
            return False
        if self.orders is not None and when.order not in self.orders:
            return False
        if self.ops is not None and when.op and self.ops.isdisjoint(when.ops):
            return False
        if self.dtypes is not None and not _has_a_named_type(self.dtypes, entry):
            return False
        if self.code is not None and not _has_the_needed_words(self.code, entry):
            return False
        if self.meets_condition is not None and when.test:
            return self.meets_condition(entry)
        return True


def values_named_by(entry: Entry) -> list[str]:
    """List the types and special values that a case's trigger names."""
    return re.findall(_VALUES, entry.concerns.trigger)


def _has_a_named_type(dtypes: Set[str], entry: Entry) -> bool:
    named = tuple(re.findall(_TYPES, entry.concerns.trigger))
    return not named or any(dtype.startswith(named) for dtype in dtypes)


def _has_the_needed_words(code: str, entry: Entry) -> bool:
    for api in entry.concerns.apis:
        needs_keras = all(spelling.startswith("keras.") for spelling in api.split("|"))
        if needs_keras and "keras" not in code:
            return False
    return all(value.lower() in code.lower() for value in values_named_by(entry))
