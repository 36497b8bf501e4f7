"""Shape rules. Each picks operands that fit together, and returns the op's attributes."""

import math
from collections.abc import Sequence
from typing import Any

from tfrepro.fuzz.ops.op import Attributes, Operands, Palette, Rule


def unary(pick: Operands) -> Attributes:
    pick.first()
    return {}


def choosing(rule: Rule, **choices: Sequence[Any]) -> Rule:
    """Extend a rule by one of the choices for each further attribute."""
    return lambda pick: (
        rule(pick) | {name: pick.one_of(offered) for name, offered in choices.items()}
    )


def ranked(least: int, most: int = 4, **choices: Sequence[Any]) -> Rule:
    """Make a rule that draws one operand, and one of the choices for each attribute."""
    return choosing(alike(1, least, most), **choices)


def alike(count: int, least: int = 0, most: int = 4, last: int | None = None) -> Rule:
    """Make a rule that draws operands of one shape, whose last axis may be given."""
    return valued(*[()] * count, least=least, most=most, last=last)


def valued(*palettes: Palette, least: int = 0, most: int = 4, last: int | None = None) -> Rule:
    """Make a rule that draws operands of one shape, each in the range of its palette."""

    def rule(pick: Operands) -> Attributes:
        shape = pick.first(least, most, last=last, among=palettes[0])
        for palette in palettes[1:]:
            pick.shaped(shape, among=palette)
        return {}

    return rule


def two_vectors(pick: Operands) -> Attributes:
    pick.first(1, 1)
    pick.shaped([pick.integer(0, 4)])
    return {}


def binary(pick: Operands) -> Attributes:
    pick.broadcasting(pick.first())
    return {}


def selection(pick: Operands) -> Attributes:
    shape = pick.first()
    pick.shaped(shape)
    pick.shaped(shape, "bool")
    return {}


def any_axis(pick: Operands, rank: int) -> int:
    return pick.integer(0, rank - 1) - rank * pick.one_of([0, 0, 1])


def along_axis(pick: Operands) -> Attributes:
    return {"axis": any_axis(pick, len(pick.first(1)))}


def reduction(pick: Operands) -> Attributes:
    rank = len(pick.first())
    axis: int | tuple[int, ...] | None = None
    how = pick.integer(0, 3) if rank else 0
    if how:
        several = tuple(index for index in range(rank) if how == 3 and pick.integer(0, 1))
        axis = several or any_axis(pick, rank)
    return {"axis": axis, "keep": pick.one_of([False, False, True])}


def scan(pick: Operands) -> Attributes:
    flags = [False, False, True]
    return along_axis(pick) | {"exclusive": pick.one_of(flags), "reverse": pick.one_of(flags)}


def largest(pick: Operands) -> Attributes:
    return {"k": pick.integer(0, pick.first(1)[-1])}


def segments(pick: Operands) -> Attributes:
    """Draw the ids of segments, of which none is empty."""
    labels = [pick.integer(0, 2) for _ in range(pick.first(1)[0])]
    used = sorted(set(labels))
    return {"ids": [used.index(label) for label in labels], "count": len(used)}


def sorted_segments(pick: Operands) -> Attributes:
    attributes = segments(pick)
    return attributes | {"ids": sorted(attributes["ids"])}


def reshaping(pick: Operands) -> Attributes:
    left = size = math.prod(pick.first())
    shape = []
    for _ in range(pick.integer(0, 3)):
        shape.append(pick.one_of([n for n in range(1, 7) if left % n == 0]))
        left //= shape[-1]
    return {"shape": [*shape, pick.one_of([left, -1]) if size else 0]}


def permutation(pick: Operands) -> Attributes:
    left = list(range(len(pick.first(2))))
    return {"order": [left.pop(pick.integer(0, len(left) - 1)) for _ in tuple(left)]}


def new_axis(pick: Operands) -> Attributes:
    return {"axis": any_axis(pick, len(pick.first(0, 3)) + 1)}


def stacking(pick: Operands) -> Attributes:
    shape = pick.first(0, 3)
    pick.shaped(shape)
    return {"axis": any_axis(pick, len(shape) + 1)}


def joining(pick: Operands) -> Attributes:
    shape = list(pick.first(1))
    axis = any_axis(pick, len(shape))
    shape[axis] = pick.one_of([shape[axis], 1, 2, 0])
    pick.shaped(shape)
    return {"axis": axis}


def tiling(pick: Operands) -> Attributes:
    return {"times": [pick.one_of([1, 2, 1, 2, 3, 0]) for _ in pick.first(1)]}


def widening(pick: Operands) -> Attributes:
    shape = [pick.integer(1, 3) if size == 1 else size for size in pick.first(0, 3)]
    return {"shape": [pick.one_of([1, 2, 3, 0]), *shape]}


def shifting(pick: Operands) -> Attributes:
    return along_axis(pick) | {"by": pick.integer(-3, 3)}


def repeating(pick: Operands) -> Attributes:
    return along_axis(pick) | {"times": pick.one_of([1, 2, 3, 0])}


def padding(pick: Operands) -> Attributes:
    return {"widths": [[pick.one_of([0, 0, 1, 2]) for _ in "ab"] for _ in pick.first(1)]}


def mirroring(pick: Operands) -> Attributes:
    mode = pick.one_of(["REFLECT", "SYMMETRIC"])
    edge = 1 if mode == "REFLECT" else 0  # which is not mirrored
    most = [max(0, min(2, size - edge)) for size in pick.first(1)]
    return {"widths": [[pick.integer(0, bound) for _ in "ab"] for bound in most], "mode": mode}


def window(pick: Operands) -> Attributes:
    shape = pick.first(1)
    begin = [pick.integer(0, size // 2) for size in shape]
    sizes = [size - start for size, start in zip(shape, begin, strict=True)]
    return {"begin": begin, "size": [pick.one_of([size, size, size // 2, -1]) for size in sizes]}


def striding(pick: Operands) -> Attributes:
    pick.first(1)
    ends = [None, None, 0, 1, -1, 2, -2, 5]
    step = pick.one_of([1, -1, 2, -2])
    return {"start": pick.one_of(ends), "stop": pick.one_of(ends), "step": step}


def any_indices(pick: Operands, size: int) -> list[int]:
    return [pick.integer(0, max(0, size - 1)) for _ in range(pick.integer(1, 4))]


def gathering(pick: Operands) -> Attributes:
    shape = pick.first(1)
    axis = any_axis(pick, len(shape))
    return {"indices": any_indices(pick, shape[axis]), "axis": axis}


def gathering_rows(pick: Operands) -> Attributes:
    return {"indices": [[index] for index in any_indices(pick, pick.first(1)[0])]}


def scattering(pick: Operands) -> Attributes:
    rows, *rest = pick.first(1)
    indices = any_indices(pick, rows)
    pick.shaped([len(indices), *rest])
    return {"indices": [[index] for index in indices]}


def square(pick: Operands) -> Attributes:
    pick.first(2, 3, square=True)
    return {}


def system(pick: Operands) -> Attributes:
    pick.shaped([*pick.first(2, 3, square=True)[:-1], pick.integer(1, 3)])
    return {}


def product(pick: Operands) -> Attributes:
    *batch, rows, columns = pick.first(2, 3)
    flip_a, flip_b = (pick.one_of([False, False, True]) for _ in "ab")
    other = [rows if flip_a else columns, pick.one_of([columns, 1, 2, 3, 0])]
    pick.shaped([*batch, *(other[::-1] if flip_b else other)])
    return {"flip_a": flip_a, "flip_b": flip_b}


def contraction(pick: Operands) -> Attributes:
    pick.shaped([pick.first(1, 3)[-1], pick.integer(1, 3)])
    return {}


def bias(pick: Operands) -> Attributes:
    pick.shaped(pick.first(2)[-1:])
    return {}
