"""The shapes and attributes with which the grid calls an op.

An op's shape rule is written to be asked at random. Here it is asked with fixed shapes and a seed
that is the op's name, so every release, type and machine gets the same calls.
"""

import math
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tfrepro.fuzz.ops.op import Array, Attributes, Op, Palette, Shape, T
from tfrepro.fuzz.program import Input, OpCall, Program

# For each kind, in the order of preference. An op takes those that have a rank it accepts.
Shapes = Sequence[Shape]
SMALL: Shapes = [
    *((3, 4), (7,), (2, 3, 4), (1, 4, 4, 2), (1, 3, 3, 3, 2)),
    *((2, 2), (2, 2, 2, 2), (3, 1, 4), (3,), ()),
]
ORDINARY: Shapes = [(9, 11), (37,), (2, 7, 6), (2, 4, 6, 2), (2, 3, 4, 4, 1), *SMALL]
THIN: Shapes = [(3, 1, 17), (1, 17, 1, 3), (1, 5, 1, 3, 1), (17, 1), (17,), (3, 1, 2)]
SINGLE: Shapes = [(1,) * rank for rank in range(6)]  # from a scalar up
NO_ROWS: Shapes = [(0, 3), (0,), (0, 2, 3), (0, 2, 2, 3), (0, 2, 2, 2, 3)]
NO_COLUMNS: Shapes = [(3, 0), (2, 3, 0), (2, 2, 0, 3)]
MANY_STRINGS: Shapes = [(61, 67), (4093,)]  # each costs as much as fifty numbers
MANY_MATRICES: Shapes = [(4093, 3, 4)]
# Eigen splits the cheapest float32 op among threads from about 100,000 elements.
LARGE: Shapes = [
    *((257, 521), (131071,), (61, 67, 31), (181, 241, 3), (5, 61, 53, 8), (3, 17, 19, 23, 6)),
    *((12007, 11), *MANY_MATRICES, (16381, 8), (3067, 4, 4, 3)),
]

_MOST_CHOICES = 1000  # a script has the attributes written out, and some have one for each element
_LARGEST_SIDE = 4  # of a square matrix, which must be well conditioned by luck


@dataclass(frozen=True)
class Slot:
    """The place of one operand."""

    shape: Shape
    dtype: str
    among: Palette  # the values that the op insists on, if any


@dataclass(frozen=True)
class Form:
    """A call without its values. Programs of one form have the same graph."""

    op: Op
    dtype: str
    slots: tuple[Slot, ...]
    attributes: Attributes

    @property
    def sizes(self) -> list[int]:
        return [math.prod(slot.shape) for slot in self.slots]

    def program(self, values: Sequence[Array]) -> Program:
        inputs = tuple(Input(f"x{number}", value) for number, value in enumerate(values))
        result = self.attributes.get("dtype") or self.op.result_for(self.dtype)
        operands = tuple(given.name for given in inputs)
        return Program(inputs, (OpCall("y", result, self.op, operands, self.attributes),), ("y",))


def forms(
    op: Op, dtype: str, shapes: Shapes, *, tries: int, broadcasts: bool = False
) -> Iterator[Form]:
    """Give up to `tries` forms for each shape that the op takes. Some may be undefined."""
    given: list[Form] = []
    for shape in shapes:
        for attempt in range(tries):
            picker = _Picker(shape, dtype, random.Random(f"{op.name} {attempt}"), broadcasts)
            try:
                attributes = op.rule(picker)
            except _NoSuchForm:
                continue
            form = Form(op, dtype, tuple(picker.slots), attributes)
            if form not in given:
                given.append(form)
                yield form


class _NoSuchForm(Exception):
    """The op takes no operand of this shape."""


class _Picker:
    """The `Operands` of a shape rule."""

    def __init__(self, shape: Shape, dtype: str, chance: random.Random, broadcasts: bool) -> None:
        self.slots: list[Slot] = []
        self._shape, self._dtype, self._chance = shape, dtype, chance
        self._broadcasts = broadcasts
        self._choices = 0

    def first(
        self,
        least_rank: int = 0,
        most_rank: int = 4,
        *,
        square: bool = False,
        last: int | None = None,
        among: Palette = (),
    ) -> Shape:
        shape = self._shape
        if not least_rank <= len(shape) <= most_rank:
            raise _NoSuchForm
        if square:
            side = last or min(*shape[-2:], _LARGEST_SIDE)
            shape = (*shape[:-2], side, side)
        elif last:
            shape = (*shape[:-1], last)
        self.shaped(shape, among=among)
        return shape

    def shaped(
        self, shape: Sequence[int], dtype: str | None = None, *, among: Palette = ()
    ) -> None:
        self.slots.append(Slot(tuple(shape), dtype or self._dtype, among))

    def broadcasting(self, shape: Shape, dtype: str | None = None) -> Shape:
        if self._broadcasts:  # each operand is then stretched along some axis
            shape = tuple(2 if size == 1 else 1 for size in shape[1:])
        self.shaped(shape, dtype)
        return shape

    def integer(self, low: int, high: int) -> int:
        self._choices += 1
        if self._choices > _MOST_CHOICES:
            raise _NoSuchForm
        # Only `random()` is promised to repeat from one Python to the next.
        return low + int(self._chance.random() * (high - low + 1))

    def one_of(self, options: Sequence[T]) -> T:
        return options[self.integer(0, len(options) - 1)]

    def allows(self, dtype: str) -> bool:
        return True
