"""Compares what steps returned."""

from typing import Any


def difference(one: Any, other: Any, tolerance: float = 0) -> str | None:
    """How the two differ, or None. NaN equals NaN, and `tolerance` is relative to their scale."""
    import numpy as np  # here, so that a run that compares nothing need not import it

    if isinstance(one, dict) and isinstance(other, dict) and one.keys() == other.keys():
        one, other = list(one.values()), [other[key] for key in one]
    if isinstance(one, list | tuple) and isinstance(other, list | tuple):
        if len(one) != len(other):
            return f"{len(one)} items against {len(other)}"
        found = (difference(a, b, tolerance) for a, b in zip(one, other, strict=True))
        return next(filter(None, found), None)
    a, b = np.asarray(one), np.asarray(other)
    if a.shape != b.shape:
        return f"shape {a.shape} against {b.shape}"
    kinds = {a.dtype.kind, b.dtype.kind}
    if kinds <= set("biufc") and kinds & set("fc"):
        scale = np.abs(b[np.isfinite(b)]).max(initial=0)
        equal = np.isclose(a, b, rtol=0, atol=tolerance * scale, equal_nan=True)
    else:
        equal = np.asarray(a.astype(object) == b.astype(object))
    if equal.all():
        return None
    first = np.flatnonzero(~equal)[0]
    return (
        f"{np.count_nonzero(~equal)} of {a.size} values differ, "
        f"first {a.flat[first]} against {b.flat[first]}"
    )
