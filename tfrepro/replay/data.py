"""A tensor that a script spells out: made up, the user's own, or made up but for a few values."""

import math
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np

from tfrepro.replay.record import Array, Seen
from tfrepro.source.literals import literal

Filler = Literal["ones", "zeros", "rising"]
FILLERS: tuple[Filler, ...] = ("ones", "zeros", "rising")

_ANY_SIZE = 2  # of a dimension that was left open
_LONGEST_LITERAL = 16
_MOST_ASSIGNED = 12
_NUMPY, _TF = '_library("numpy", "")', '_library("tensorflow", "")'


@dataclass(frozen=True, eq=False)
class Datum:
    """What stands in for a step's result."""

    seen: Seen
    filler: Filler = "ones"
    own: Array | None = None  # the user's values,
    kept: Array | None = None  # and a mask of those that are used

    @classmethod
    def of(cls, seen: Seen, own: Array | None) -> Self:
        """Make one with all the user's values, as far as they are known."""
        if own is None or own.shape != seen.shape:
            return cls(seen)
        return cls(seen, own=own, kept=np.ones(own.shape, bool))

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(_ANY_SIZE if size is None else size for size in self.seen.shape)

    @property
    def own_count(self) -> int:
        return 0 if self.kept is None else int(self.kept.sum())

    @property
    def own_values(self) -> list[Any]:
        return [] if self.own is None else list(_items(self.own[self.kept]))

    def made_up(self, filler: Filler) -> Self:
        return replace(self, filler=filler, own=None, kept=None)

    def without(self, places: Array) -> Self:
        """Make up the values at these places among those that are still the user's."""
        assert self.kept is not None
        kept = self.kept.copy()
        kept.flat[np.flatnonzero(kept)[places]] = False
        return replace(self, kept=kept)

    def rounded(self, digits: int) -> Self:
        if self.own is None or self.own.dtype.kind != "f" or self.own_count > 1000:
            return self
        own = self.own.copy()
        own[self.kept] = [float(f"{value:.{digits}g}") for value in own[self.kept].tolist()]
        return replace(self, own=own)

    def resized(self, old: int, new: int, start: int) -> Self:
        """Cut each dimension of the old size down to the new one, from `start` on."""
        part = tuple(
            slice(start, start + new) if size == old else slice(None) for size in self.seen.shape
        )
        shape = tuple(new if size == old else size for size in self.seen.shape)
        seen = Seen(self.seen.kind, shape, self.seen.dtype)
        if self.own is None or self.kept is None or not shape:
            return replace(self, seen=seen)
        return replace(self, seen=seen, own=self.own[part], kept=self.kept[part])

    def code(self, name: str) -> str:
        """Write the statements that give it to a variable."""
        kind = self.seen.kind
        if kind == "input":
            return f"{name} = {self._keras_input()}"
        if not self.own_count and self.filler != "rising" and self._is_a_number and kind != "list":
            if kind == "array":
                return f"{name} = {self._filled_array()}"
            return f"{name} = {self._as_its_kind(self._filled_tensor(), is_a_tensor=True)}"
        is_a_text = not self._is_a_number or kind == "list"
        longest = _LONGEST_LITERAL if self.own_count or is_a_text else _LONGEST_LITERAL // 4
        if math.prod(self.shape) <= longest and 0 not in self.shape:
            return f"{name} = {self._of_items(literal(_items(self._array())))}"
        if self.own is None or not self.own_count:
            return f"{name} = {self._as_its_kind(self._filled_array())}"
        if self.own_count > _MOST_ASSIGNED:
            return f"{name} = {self._as_its_kind(self._packed())}"
        lines = [f"{name} = {self._filled_array()}"]
        for place in np.argwhere(np.asarray(self.kept)).tolist():
            value = literal(_items(np.asarray(self.own[tuple(place)])))
            lines.append(f"{name}[{', '.join(map(str, place))}] = {value}")
        if kind != "array":
            lines.append(f"{name} = {self._as_its_kind(name)}")
        return "\n".join(lines)

    @property
    def _is_a_number(self) -> bool:
        return self.seen.dtype != "string"

    @property
    def _numpy_dtype(self) -> str:
        return self.seen.dtype if self.seen.dtype in np.sctypeDict else "float32"

    def _array(self) -> Array:
        count = math.prod(self.shape)
        if not self._is_a_number:
            letters = [chr(ord("a") + index % 26) for index in range(count)]
            choices = {"ones": ["a"] * count, "zeros": [""] * count, "rising": letters}
            array: Array = np.array(choices[self.filler], object).reshape(self.shape)
        else:
            filled = (
                np.arange(count)
                if self.filler == "rising"
                else np.full(count, self.filler == "ones")
            )
            array = filled.astype(self._numpy_dtype).reshape(self.shape)
        if self.own is not None:
            array[self.kept] = self.own[self.kept]
        return array

    def _dtype(self, usual: str) -> str:
        return "" if self.seen.dtype == usual else f", {self.seen.dtype!r}"

    def _filled_tensor(self) -> str:
        return f"{_TF}.{self.filler}({list(self.shape)}{self._dtype('float32')})"

    def _filled_array(self) -> str:
        shape, count = self.shape[0] if len(self.shape) == 1 else self.shape, math.prod(self.shape)
        dtype = self._numpy_dtype
        if not self._is_a_number:
            return f"{_NUMPY}.full({shape}, {'' if self.filler == 'zeros' else 'a'!r}, object)"
        if self.filler != "rising":
            return f"{_NUMPY}.{self.filler}({shape}{'' if dtype == 'float64' else f', {dtype!r}'})"
        row = f"{_NUMPY}.arange({count}, dtype={dtype!r})"
        return row if len(self.shape) == 1 else f"{row}.reshape{self.shape}"

    def _packed(self) -> str:
        array = self._array()
        if not self._is_a_number:
            return f"{_NUMPY}.array({literal(array.tolist())}, object)"
        packed = f"bytearray.fromhex({array.tobytes().hex()!r})"
        return f"{_NUMPY}.frombuffer({packed}, {array.dtype.name!r}).reshape({self.shape})"

    def _of_items(self, items: str) -> str:
        if self.seen.kind == "list":
            return items
        if self.seen.kind == "array":
            is_implied = self.seen.dtype in ("float64", "int64", "bool", "string")
            return f"{_NUMPY}.array({items}{'' if is_implied else self._dtype('')})"
        is_implied = self.seen.dtype in ("float32", "int32", "bool", "string")
        dtype = "" if is_implied else f", dtype={self.seen.dtype!r}"
        if self.seen.kind == "variable":
            return f"{_TF}.Variable({items}{dtype})"
        return self._as_its_kind(f"{_TF}.constant({items}{dtype})", is_a_tensor=True)

    def _as_its_kind(self, value: str, *, is_a_tensor: bool = False) -> str:
        match self.seen.kind:
            case "array":
                return value
            case "list":
                return f"{value}.tolist()"
            case "variable":
                return f"{_TF}.Variable({value})"
            case "sparse":
                return f"{_TF}.sparse.from_dense({value})"
        if is_a_tensor:
            return value
        is_numpy_s = self.seen.dtype in np.sctypeDict or not self._is_a_number
        return f"{_TF}.constant({value})" if is_numpy_s else f"{_TF}.cast({value}{self._dtype('')})"

    def _keras_input(self) -> str:
        batch, *shape = self.seen.shape or (None,)
        arguments = [repr(tuple(shape))]
        if batch is not None:
            arguments.append(f"batch_size={batch}")
        if self.seen.dtype != "float32":
            arguments.append(f"dtype={self.seen.dtype!r}")
        return f"{_TF}.keras.Input({', '.join(arguments)})"


def _items(array: Array) -> Any:
    """Give nested lists, in which a float32's 0.1 is not 0.10000000149011612."""
    return (array.astype(str).astype(float) if array.dtype.kind == "f" else array).tolist()
