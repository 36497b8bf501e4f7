"""The table of ops. To add one, add an entry to the module where it belongs."""

from collections.abc import Iterable

from tfrepro.errors import UsageError
from tfrepro.fuzz.ops import (
    elementwise,
    images,
    indexing,
    layout,
    linear,
    losses,
    ragged,
    reductions,
    signals,
    sparse,
    special,
    text,
    windows,
)
from tfrepro.fuzz.ops.op import Op

_TABLES = (
    elementwise,
    reductions,
    layout,
    indexing,
    linear,
    windows,
    losses,
    signals,
    images,
    special,
    text,
    sparse,
    ragged,
)
OPS = {op.name: op for table in _TABLES for op in table.OPS}


def named(names: Iterable[str] | None) -> list[Op]:
    """These ops, or all of them for None."""
    chosen = list(OPS if names is None else dict.fromkeys(names))
    for name in chosen:
        if name not in OPS:
            raise UsageError(f"There is no op {name!r}: `tfrepro fuzz --list-ops` shows them.")
    if not chosen:
        raise UsageError("A program needs ops: name at least one.")
    return [OPS[name] for name in chosen]
