"""What the fuzzer knows about one operation."""

import enum
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeVar

import numpy as np

from tfrepro.fuzz.dtypes import Array as Array

Shape = tuple[int, ...]
Attributes = dict[str, Any]
Palette = tuple[Any, ...]
T = TypeVar("T")

API_NAME = re.compile(r"\btf(?:\.\w+)+")


class Accuracy(enum.Enum):
    """How far a correct kernel may be from the true result."""

    EXACT = enum.auto()  # it moves, picks or compares values
    ROUNDED = enum.auto()  # by a few units in the last place of each operand and of the result
    FITTED = enum.auto()  # also by a few units in the last place of 1, as a polynomial fit is
    SUMMED = enum.auto()  # as ROUNDED, in any order, so operands must be far from overflow
    NORMWISE = enum.auto()  # by a few units in the last place of the largest element
    FILTERED = enum.auto()  # by a few of the largest operand, even one that cancels against itself


EXACT, ROUNDED, FITTED, SUMMED, NORMWISE, FILTERED = Accuracy
COMBINING = (SUMMED, NORMWISE, FILTERED)  # an element of the result comes from many


class Operands(Protocol):
    """What a shape rule chooses with. Each of the first three methods adds one operand.

    With `among`, a new input takes those values, and an earlier tensor must lie in their range.
    """

    def first(
        self,
        least_rank: int = 0,
        most_rank: int = 4,
        *,
        square: bool = False,
        last: int | None = None,
        among: Palette = (),
    ) -> Shape: ...
    def shaped(
        self, shape: Sequence[int], dtype: str | None = None, *, among: Palette = ()
    ) -> None: ...
    def broadcasting(self, shape: Shape, dtype: str | None = None) -> Shape: ...
    def integer(self, low: int, high: int) -> int: ...
    def one_of(self, options: Sequence[T]) -> T: ...
    def allows(self, dtype: str) -> bool: ...


Rule = Callable[[Operands], Attributes]


@dataclass(frozen=True)
class NoReference:
    """Stands in where NumPy lacks the op. It knows the shape, and setups judge each other."""

    shape: Callable[..., Sequence[int]] = lambda *operands, **_: np.broadcast(*operands).shape
    limit: float | None = None  # the value where the last operand is infinite, if it has one

    def __call__(self, *operands: Array, **attributes: Any) -> Array:
        return np.zeros(self.shape(*operands, **attributes))


def _always(*operands: Array, **attributes: Any) -> bool:
    return True


@dataclass(frozen=True, eq=False)
class Op:
    """One entry of the table. Its functions take the operands, and the attributes by name.

    Numbers reach them as float64 or complex128, and the result is rounded afterwards.
    """

    name: str
    code: str = field(repr=False)  # {0} and {1} are operands, and {axis} is an attribute
    reference: Callable[..., Any] = field(repr=False)
    rule: Rule = field(repr=False)
    dtypes: tuple[str, ...] = field(repr=False)
    accuracy: Accuracy = field(default=EXACT, repr=False)
    # Whether TensorFlow promises anything for these operands.
    defined: Callable[..., Any] = field(default=_always, repr=False)
    # A second answer that is as good, such as skipping a NaN.
    alternative: Callable[..., Any] | None = field(default=None, repr=False)
    # Its dtype, or that for some types of the first operand. By default, the first operand's.
    result: str | Mapping[str, str] | None = field(default=None, repr=False)
    # Whether it promises a gradient too, which it may not though the op as a whole is smooth.
    sloped: Callable[..., Any] = field(default=_always, repr=False)
    kin: str | None = field(default=None, repr=False)  # shared by ops that share their code
    branches: bool = field(default=False, repr=False)  # whether its graph may have a cond or loop
    # The first release that takes this code, where older ones have its names all the same.
    since: tuple[int, ...] = field(default=(), repr=False)

    @property
    def family(self) -> str:
        return self.kin or self.name

    @property
    def api_names(self) -> list[str]:
        return API_NAME.findall(self.code)

    @property
    def has_reference(self) -> bool:
        return not isinstance(self.reference, NoReference)

    def result_for(self, dtype: str) -> str:
        if isinstance(self.result, str):
            return self.result
        return self.result.get(dtype, dtype) if self.result else dtype


def never(*operands: Array, **attributes: Any) -> bool:
    return False


def no_nan(*operands: Array, **attributes: Any) -> bool:
    return not any(np.isnan(operand).any() for operand in operands)


def finite(*operands: Array, **attributes: Any) -> bool:
    return all(np.isfinite(operand).all() for operand in operands)


def filled(*operands: Array, **attributes: Any) -> bool:
    return all(operand.size for operand in operands)


def both(*conditions: Callable[..., Any]) -> Callable[..., bool]:
    return lambda *args, **kwargs: all(holds(*args, **kwargs) for holds in conditions)


def within(*palettes: Palette) -> Callable[..., bool]:
    """Make the condition that each operand lies in the range of its palette."""
    return lambda *operands, **_: all(map(lies_within, operands, palettes))


def lies_within(value: Array, palette: Palette) -> bool:
    # The margin admits the palette's own values, once they are rounded to float32.
    low, high = min(palette), max(palette)
    return bool(((value >= low - abs(low) * 1e-6) & (value <= high + abs(high) * 1e-6)).all())


def require(condition: Any) -> None:
    """Refuse operands that a reference would accept, and that TensorFlow rightly does not."""
    if not condition:
        raise ValueError("the operands do not fit")


regular = both(filled, finite)
