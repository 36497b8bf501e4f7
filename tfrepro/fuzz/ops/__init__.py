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

# Each adds 25 to 1,000 nodes to a graph, where the median op adds 4. A node takes about 1 ms.
_BULKY = """
    batch_normalization bytes_split crop_to_bounding_box dct expm frame idct image_gradients
    lu_solve mdct mfccs_from_log_mel_spectrograms ngrams overlap_and_add pool psnr ragged_concat
    ragged_cumsum ragged_from_tensor ragged_multiply ragged_reduce_max ragged_reduce_mean
    ragged_reduce_min ragged_reduce_sum ragged_reverse ragged_slice ragged_softmax ragged_tile
    repeat resize_with_crop_or_pad rot90 searchsorted softmax_cross_entropy_with_logits
    sparse_expand_dims ssim stft string_split total_variation unicode_encode unicode_split
    unsorted_segment_mean unsorted_segment_sqrt_n zero_fraction
"""
BULKY = frozenset(OPS[name] for name in _BULKY.split())


def named(names: Iterable[str] | None) -> list[Op]:
    """Look up these ops, or all of them for None."""
    chosen = list(OPS if names is None else dict.fromkeys(names))
    for name in chosen:
        if name not in OPS:
            raise UsageError(f"There is no op {name!r}: `tfrepro fuzz --list-ops` shows them.")
    if not chosen:
        raise UsageError("A program needs ops: name at least one.")
    return [OPS[name] for name in chosen]
