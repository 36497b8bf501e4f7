"""Judges an op that NumPy lacks by what another setup, the witness, gave for it.

Such an op stands alone in its program, so both setups start from the very same numbers, and its
entry keeps them where it is smooth and well conditioned. Two sound kernels then differ only by
their own errors. A disagreement does not say which of them is wrong.
"""

import numpy as np

from tfrepro.fuzz.dtypes import INEXACT, limits, name_of, widened
from tfrepro.fuzz.ops.op import Array
from tfrepro.fuzz.tolerance import Allowed


def agreeing(seen: Array, order: int) -> Allowed:
    """Allow equal strings and integers, and other numbers that agree in half of their digits."""
    if name_of(seen) not in INEXACT:
        return Allowed.exactly(seen)
    wide = widened(seen)
    if not np.isfinite(wide).all():
        return Allowed.anything(seen)
    eps, _ = limits(name_of(seen))
    # A gradient takes differences of such results, so each order may lose some more.
    return Allowed.near(seen, wide, eps**0.5 * 3**order * abs(wide).max(initial=1))
