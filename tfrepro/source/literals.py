"""Values as Python source, for scripts that must stand alone."""

import math
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import numpy as np


def literal(value: Any) -> str:
    """Write an expression for anything that can pass to a trial. Arrays need NumPy as `np`."""
    if hasattr(value, "dtype"):
        import numpy as np  # slow to import, and loaded by then if this is one of its values

        if isinstance(value, np.generic):
            return f"{literal(np.asarray(value))}[()]"
        if isinstance(value, np.ndarray):
            flat = 0 in value.shape[:-1]  # nested lists cannot tell this shape
            text = f"np.array({literal(value.tolist())}, dtype={_dtype(value)!r})"
            return f"{text}.reshape({value.shape})" if flat else text
    match value:
        case float() if not math.isfinite(value):
            return f"float({str(value)!r})"
        case complex():
            return f"complex({literal(value.real)}, {literal(value.imag)})"
        case None | bool() | int() | float() | str() | bytes():
            return repr(value)
        case list():
            return f"[{', '.join(map(literal, value))}]"
        case tuple() if len(value) == 1:
            return f"({literal(value[0])},)"
        case tuple():
            return f"({', '.join(map(literal, value))})"
        case set() | frozenset():
            return f"{type(value).__name__}({literal(list(value))})"
        case dict():
            pairs = [f"{literal(key)}: {literal(item)}" for key, item in value.items()]
            return "{" + ", ".join(pairs) + "}"
    raise TypeError(f"a {type(value).__name__} cannot be written as a literal")


def _dtype(array: "np.ndarray[Any, Any]") -> str:
    return str(array.dtype.kind if array.dtype.kind in "SU" else array.dtype.name)
