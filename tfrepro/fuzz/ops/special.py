"""The table of special functions. NumPy has none of them, so setups judge each other.

Each is kept to a range in which it is smooth and well conditioned.
"""

from collections.abc import Sequence
from typing import Any

from tfrepro.fuzz.dtypes import PRECISE
from tfrepro.fuzz.ops import rules
from tfrepro.fuzz.ops.op import NoReference, Op, Palette, both, within

_POSITIVE = (1, 0.5, 2, 0.25, 0.7, 1.5, 3, 5, 9)
_ANY = (*_POSITIVE, 0, -0.5, -1, -3, -9)
_CHANCES = (0.5, 0.1, 0.25, 0.7, 0.9, 0.05, 0.95)
_ABOVE_ONE = (2, 1.5, 3, 4.25)
# As the last operand grows. Those that oscillate on the way are left out.
_LIMITS = {"igamma": 1.0} | dict.fromkeys(
    ("polygamma", "zeta", "igammac", "bessel_i0e", "bessel_i1e", "bessel_k0", "bessel_k1", "dawsn"),
    0.0,
)


def _special(api: str, *palettes: Palette, before: str = "", **choices: Sequence[Any]) -> Op:
    operands = ", ".join(f"{{{number}}}" for number in range(len(palettes)))
    name = api.rpartition(".")[2]
    return Op(
        name,
        f"tf.math.{api}({before}{operands})",
        NoReference(limit=_LIMITS.get(name)),
        rules.choosing(rules.valued(*palettes, most=2), **choices),
        PRECISE,
        defined=both(within(*palettes), lambda *args, **_: len({x.shape for x in args}) == 1),
    )


OPS = [
    _special("digamma", _POSITIVE),
    _special("polygamma", _POSITIVE, before="tf.ones_like({0}) * {n}, ", n=[1, 2, 3]),
    _special("zeta", _ABOVE_ONE, _POSITIVE),
    _special("igamma", _POSITIVE, _POSITIVE),
    _special("igammac", _POSITIVE, _POSITIVE),
    _special("betainc", _POSITIVE, _POSITIVE, _CHANCES),
    _special("erfinv", (*_CHANCES, 0, -0.5, -0.95)),
    _special("ndtri", _CHANCES),
    *(_special(f"bessel_{kind}", _ANY) for kind in ("i0", "i1")),
    *(_special(f"bessel_{kind}", _POSITIVE) for kind in ("i0e", "i1e")),
    *(_special(f"special.bessel_{kind}", _ANY) for kind in ("j0", "j1")),
    *(_special(f"special.bessel_{kind}", _POSITIVE) for kind in ("y0", "y1", "k0", "k1")),
    *(_special(f"special.{name}", _ANY) for name in ("dawsn", "fresnel_sin", "fresnel_cos")),
    *(_special(f"special.{name}", _POSITIVE) for name in ("expint", "spence")),
]
