"""The table of Fourier transforms, and of the ops that cut a signal into frames."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tfrepro.fuzz.dtypes import (
    COMPLEX,
    COMPLEX_OF,
    FIELDS,
    INDICES,
    PRECISE,
)
from tfrepro.fuzz.ops import rules
from tfrepro.fuzz.ops.op import (
    EXACT,
    NORMWISE,
    SUMMED,
    Array,
    Attributes,
    NoReference,
    Op,
    Operands,
    Rule,
    Shape,
    regular,
    require,
)


def _signal(
    name: str,
    arguments: str,
    reference: Callable[..., Any],
    rule: Rule,
    dtypes: tuple[str, ...] = PRECISE,
    **more: Any,
) -> Op:
    more = {"accuracy": NORMWISE, "defined": regular, "since": (2, 1), **more}
    return Op(name, f"tf.signal.{name}({arguments})", reference, rule, dtypes, **more)


def _fft(name: str, transform: Callable[..., Any], axes: int) -> Op:
    reference = functools.partial(transform, axes=range(-axes, 0))
    return _signal(name, "{0}", reference, rules.ranked(axes), COMPLEX, since=(1, 13))


def _lengths(axes: int) -> Rule:
    """Make a rule that draws lengths: mostly the operand's, or else ones that pad or crop it."""

    def rule(pick: Operands) -> Attributes:
        sides = pick.first(axes, 3)[-axes:]
        return {"lengths": [max(1, side + pick.one_of([0, 0, 0, 1, 2, -1])) for side in sides]}

    return rule


def _spectrum(pick: Operands) -> Attributes:
    bins = pick.first(1, 3)[-1]
    return {"length": max(1, 2 * bins - pick.one_of([1, 2, 1, 2, -1, 4]))}


def _two_planes(pick: Operands) -> Attributes:
    shape = pick.first(2, 3)
    pick.shaped(shape)
    return {"lengths": shape[-2:]}


def _circular(x: Array, y: Array, lengths: Shape) -> Any:
    return np.fft.irfft2(np.fft.rfft2(x, lengths) * np.fft.rfft2(y, lengths), lengths)


def _dct(x: Array, kind: int, norm: str | None = None, length: int | None = None) -> Any:
    size = length or x.shape[-1]
    given, made = np.ogrid[: min(size, x.shape[-1]), :size]
    if kind == 1:
        require(min(size, x.shape[-1]) > 1 and not norm)
        basis = np.cos(np.pi * given * made / (size - 1)) * np.where(given % (size - 1), 2, 1)
    else:
        basis = 2 * np.cos(np.pi * (given + (kind != 3) / 2) * (made + (kind != 2) / 2) / size)
        constant = {2: made == 0, 3: given == 0}.get(kind, False)
        if norm:
            basis = basis / np.sqrt(np.where(constant, 4, 2) * size)
        elif kind == 3:
            basis = basis / np.where(constant, 2, 1)
    return x[..., :size] @ basis


def _cosines(**more: Sequence[Any]) -> Rule:
    return rules.ranked(1, 3, kind=[2, 3, 4, 1], norm=[None, "ortho"], **more)


def _shift(shift: Callable[..., Any], x: Array, axis: int) -> Any:
    return shift(x, axis)


def _frame(x: Array, length: int, step: int, pad: bool) -> Array:
    size = x.shape[-1]
    starts = np.arange(0, size if pad else size - length + 1, step)
    padded = np.concatenate([x, np.zeros((*x.shape[:-1], length), x.dtype)], -1)
    return padded[..., starts[:, None] + np.arange(length)]


def _framing(*lengths: int) -> Rule:
    return rules.ranked(1, 2, length=lengths, step=[1, 2, 3], pad=[False, True])


def _stft(x: Array, length: int, step: int, pad: bool) -> Any:
    hann = np.sin(np.pi * np.arange(length) / length) ** 2
    return np.fft.rfft(_frame(x, length, step, pad) * hann, 1 << (length - 1).bit_length())


def _overlap_and_add(x: Array, step: int) -> Array:
    *batch, frames, length = x.shape
    require(step <= length)
    total = np.zeros((*batch, (frames - 1) * step + length), x.dtype)
    for frame in range(frames):
        total[..., frame * step :][..., :length] += x[..., frame, :]
    return total


def _moderate(x: Array, **_: Any) -> bool:
    return regular(x) and x.shape[-1] >= 4 and bool(abs(x).max() <= 10)


OPS = [
    *(
        _fft(f"{way}fft{suffix}", getattr(np.fft, f"{way}fftn"), axes)
        for way in ("", "i")
        for axes, suffix in enumerate(("", "2d", "3d"), 1)
    ),
    *(
        _signal(
            f"rfft{suffix}",
            "{0}, {lengths}",
            lambda x, lengths: np.fft.rfftn(x, lengths, range(-len(lengths), 0)),
            _lengths(axes),
            result=COMPLEX_OF,
            kin="rfft",
        )
        for axes, suffix in enumerate(("", "2d", "3d"), 1)
    ),
    # These two are promised only for the spectrum of a real signal, so they are given one.
    _signal(
        "irfft",
        "tf.complex({0}, 0 * {0}), [{length}]",
        lambda x, length: np.fft.irfft(x, length),
        _spectrum,
        kin="rfft",
    ),
    _signal(
        "irfft2d",
        "tf.signal.rfft2d({0}, {lengths}) * tf.signal.rfft2d({1}, {lengths}), {lengths}",
        _circular,
        _two_planes,
    ),
    _signal(
        "dct",
        "{0}, {kind}, {length}, norm={norm}",
        _dct,
        _cosines(length=[None, None, 2, 5]),
        since=(2, 2),
    ),
    _signal(
        "idct",
        "{0}, {kind}, norm={norm}",
        lambda x, kind, norm: _dct(x, {1: 1, 2: 3, 3: 2, 4: 4}[kind], norm),
        _cosines(),
        since=(2, 2),
    ),
    _signal(
        "mfccs_from_log_mel_spectrograms",
        "{0}",
        lambda x: _dct(x, 2) / np.sqrt(2 * x.shape[-1]),
        rules.ranked(1, 3),
    ),
    *(
        _signal(
            name,
            "{0}, {axis}",
            functools.partial(_shift, getattr(np.fft, name)),
            rules.along_axis,
            FIELDS,
            accuracy=EXACT,
            kin="fftshift",
        )
        for name in ("fftshift", "ifftshift")
    ),
    _signal(
        "frame",
        "{0}, {length}, {step}, {pad}",
        _frame,
        _framing(1, 2, 3, 4),
        FIELDS + INDICES,
        accuracy=EXACT,
    ),
    _signal(
        "overlap_and_add",
        "{0}, {step}",
        _overlap_and_add,
        rules.ranked(2, 3, step=[1, 2, 3]),
        FIELDS + INDICES,
        accuracy=SUMMED,
    ),
    _signal(
        "stft", "{0}, {length}, {step}, pad_end={pad}", _stft, _framing(2, 4, 6), result=COMPLEX_OF
    ),
    _signal(
        "mdct",
        "{0}, 4",
        NoReference(lambda x: (*x.shape[:-1], x.shape[-1] // 2 - 1, 2)),
        rules.alike(1, 1, 2, last=8),
        defined=_moderate,
    ),
]
