"""Are two results the same? Shapes must be, NaN equals NaN, and whole numbers are never rounded."""

from typing import Any, Optional


def rounding_in(types: str) -> float:
    """Give the relative error that rounding alone may cause in the coarsest of these dtypes."""
    if "bfloat16" in types:
        return 5e-2
    if "float16" in types:
        return 3e-2
    return 1e-11 if set(types.split()) <= {"float64", "complex128"} else 3e-5


def unequal(one: Any, other: Any, of_each: float = 0, of_largest: float = 0) -> Any:
    """Mark where two arrays of one shape differ by more than a share of the other's values."""
    import numpy as np

    types = f"{one.dtype} {other.dtype}"
    if {one.dtype.kind, other.dtype.kind} & set("OSU"):
        one, other = one.astype(object), other.astype(object)
        return np.asarray((one != other) & ((one == one) | (other == other)))
    if "float" not in types and "complex" not in types:
        return np.asarray(one != other)
    one, other = (side.astype(complex if "complex" in types else float) for side in (one, other))
    slack = of_largest * np.abs(np.append(other[np.isfinite(other)], 0)).max()
    close = np.isclose(one.real, other.real, of_each, slack, equal_nan=True)
    if "complex" in types:
        close &= np.isclose(one.imag, other.imag, of_each, slack, equal_nan=True)
    return np.asarray(~close)


def difference(one: Any, other: Any, tolerance: float = 0) -> Optional[str]:
    """Say how two results differ, or give None. `tolerance` is a share of the largest value."""
    import numpy as np

    if isinstance(one, dict) and isinstance(other, dict) and one.keys() == other.keys():
        one, other = list(one.values()), [other[key] for key in one]
    if isinstance(one, (list, tuple)) and isinstance(other, (list, tuple)):
        if len(one) != len(other):
            return f"{len(one)} items against {len(other)}"
        found = (difference(ours, theirs, tolerance) for ours, theirs in zip(one, other))
        return next(filter(None, found), None)
    one, other = np.asarray(one), np.asarray(other)
    if one.shape != other.shape:
        return f"the shape is {one.shape} against {other.shape}"
    unlike = unequal(one, other, of_largest=tolerance)
    if not unlike.any():
        return None
    text = "it differs" if one.size == 1 else f"{unlike.sum()} of {one.size} values differ"
    ours, theirs, worst = one[unlike], other[unlike], 0
    if {one.dtype.kind, other.dtype.kind} <= set("iufc"):
        with np.errstate(all="ignore"):
            gaps = np.abs(ours.astype(complex) - theirs.astype(complex))
        worst = int(np.argmax(gaps))
        if 0 < gaps[worst] < np.inf:
            text += f", by up to {gaps[worst]:.2g}"
    return f"{text}: {str(ours[worst])[:100]} against {str(theirs[worst])[:100]}"


def zeros_differ(one: Any, other: Any) -> bool:
    """Say whether, of two results that are equal, one has 0.0 where the other has -0.0."""
    import numpy as np

    if isinstance(one, (list, tuple)) and isinstance(other, (list, tuple)):
        return any(map(zeros_differ, one, other))
    one, other = np.asarray(one), np.asarray(other)
    if not all("float" in side.dtype.name or side.dtype.kind == "c" for side in (one, other)):
        return False
    one, other = (side.astype(complex).ravel().view(float) for side in (one, other))
    return bool(((one == 0) & (np.signbit(one) != np.signbit(other))).any())
