"""What the fuzzer knows about one operation."""

import enum
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Shape = tuple[int, ...]
Attributes = dict[str, Any]
T = TypeVar("T")

PRECISE = ("float32", "float64")
FLOATS = (*PRECISE, "float16")
INDICES = ("int32", "int64")
SIGNED = (*INDICES, "int8", "int16")
INTEGERS = (*SIGNED, "uint8")
NUMBERS = FLOATS + INTEGERS
BOOL = ("bool",)
DTYPES = NUMBERS + BOOL

API_NAME = re.compile(r"\btf(?:\.\w+)+")


class Accuracy(enum.Enum):
    """How far a correct kernel may be from the true result."""

    EXACT = enum.auto()  # it moves, picks or compares values
    ROUNDED = enum.auto()  # by a few units in the last place of each operand and of the result
    FITTED = enum.auto()  # also by a few units in the last place of 1, as a polynomial fit is
    SUMMED = enum.auto()  # as ROUNDED, in any order, so operands must be far from overflow
    NORMWISE = enum.auto()  # by a few units in the last place of the largest element


class Operands(Protocol):
    """What a shape rule chooses with. Each of the first three methods adds one operand."""

    def first(self, least_rank: int = 0, most_rank: int = 4, *, square: bool = False) -> Shape: ...
    def shaped(self, shape: Sequence[int], dtype: str | None = None) -> None: ...
    def broadcasting(self, shape: Shape, dtype: str | None = None) -> Shape: ...
    def integer(self, low: int, high: int) -> int: ...
    def one_of(self, options: Sequence[T]) -> T: ...


Rule = Callable[[Operands], Attributes]


def _always(*operands: Array, **attributes: Any) -> bool:
    return True


@dataclass(frozen=True, eq=False)
class Op:
    """One entry of the table. Its functions take the operands, and the attributes by name.

    Floats reach them as float64, and the result is rounded afterwards.
    """

    name: str
    code: str = field(repr=False)  # {0} and {1} are operands, and {axis} is an attribute
    reference: Callable[..., Any] = field(repr=False)
    rule: Rule = field(repr=False)
    dtypes: tuple[str, ...] = field(repr=False)
    accuracy: Accuracy = field(default=Accuracy.EXACT, repr=False)
    # Whether TensorFlow promises anything for these operands.
    defined: Callable[..., Any] = field(default=_always, repr=False)
    # A second answer that is as good, such as skipping a NaN.
    alternative: Callable[..., Any] | None = field(default=None, repr=False)
    result: str | None = field(default=None, repr=False)  # its dtype, if not the first operand's
    kin: str | None = field(default=None, repr=False)  # shared by ops that share their code

    @property
    def family(self) -> str:
        return self.kin or self.name

    @property
    def api_names(self) -> list[str]:
        return API_NAME.findall(self.code)


def no_nan(*operands: Array, **attributes: Any) -> bool:
    return not any(np.isnan(each).any() for each in operands)


def finite(*operands: Array, **attributes: Any) -> bool:
    return all(np.isfinite(each).all() for each in operands)


def filled(*operands: Array, **attributes: Any) -> bool:
    return all(each.size for each in operands)


def both(*conditions: Callable[..., Any]) -> Callable[..., bool]:
    return lambda *args, **kwargs: all(holds(*args, **kwargs) for holds in conditions)
