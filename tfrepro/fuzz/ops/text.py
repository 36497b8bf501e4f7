"""The table of string ops. The reference holds each string as `bytes`."""

import base64
import math
import re
from collections.abc import Callable
from typing import Any

import numpy as np

from tfrepro.fuzz.dtypes import INDICES, STRING
from tfrepro.fuzz.ops import rules
from tfrepro.fuzz.ops.op import (
    Array,
    Attributes,
    NoReference,
    Op,
    Operands,
    Rule,
    both,
    filled,
    require,
    within,
)

_WIDTH = 4  # a ragged result is padded or cut to this, so that its shape is known in advance
_DENSE = f".to_tensor(shape=[None, {_WIDTH}])"
_PATTERNS = ["a+", "[ab],?", "b.*", r"\w+", "(a|b)b"]  # which RE2 and Python read alike
_UNITS = ["BYTE", "UTF8_CHAR"]

_vector = rules.ranked(1, 1)


def _each(function: Callable[..., Any]) -> Callable[..., Array]:
    def reference(*operands: Array, **attributes: Any) -> Array:
        require(len({operand.shape for operand in operands}) == 1)
        items = zip(*(operand.ravel().tolist() for operand in operands), strict=True)
        results = [function(*item, **attributes) for item in items]
        return np.array(results, object).reshape(operands[0].shape)

    return reference


def _rows(function: Callable[..., Any], filler: Any = b"") -> Callable[..., Array]:
    def reference(x: Array, **attributes: Any) -> Array:
        rows = [[*function(string, **attributes), *[filler] * _WIDTH][:_WIDTH] for string in x]
        return np.array(rows, object).reshape(len(x), _WIDTH)

    return reference


def _strings(
    name: str,
    arguments: str,
    reference: Callable[..., Any],
    rule: Rule = rules.unary,
    then: str = "",
    **more: Any,
) -> Op:
    more = {"dtypes": STRING, "since": (2, 2) if then else (1, 14)} | more
    return Op(name, f"tf.strings.{name}({arguments}){then}", reference, rule, **more)


def _in_units(text: bytes, unit: str) -> str:
    return text.decode("latin-1" if unit == "BYTE" else "utf-8")


def _substr(text: bytes, start: int, length: int, unit: str) -> bytes:
    units = _in_units(text, unit)
    require(abs(start) <= len(units))
    return units[start:][:length].encode("latin-1" if unit == "BYTE" else "utf-8")


def _reduce_join(x: Array, axis: int, separator: str) -> Array:
    moved = np.moveaxis(x, axis, -1)
    *batch, size = moved.shape
    rows = moved.reshape(math.prod(batch), size)
    return np.array([separator.encode().join(row) for row in rows], object).reshape(batch)


def _pairs(x: Array) -> Array:
    require(x.shape[-1] > 1)
    return _each(lambda first, second: first + b" " + second)(x[..., :-1], x[..., 1:])


def _number(text: bytes, dtype: str) -> int:
    require(re.fullmatch(rb"-?\d{1,9}", text))
    return int(text)


def _numerals(pick: Operands) -> Attributes:
    pick.first()
    return {"dtype": pick.one_of(["int32", "int64", "float64"])}


def _code_points(pick: Operands) -> Attributes:
    pick.first(2, 2, among=(97, 98, 233, 1078, 26085))
    return {}


def _hash(name: str, arguments: str = "") -> Op:
    rule = rules.ranked(0, buckets=[7, 1000, 2**40])
    return _strings(name, "{0}, {buckets}" + arguments, NoReference(), rule, result="int64")


OPS = [
    _strings(
        "length",
        "{0}, unit={unit}",
        _each(lambda text, unit: len(_in_units(text, unit))),
        rules.ranked(0, unit=_UNITS),
        result="int32",
    ),
    _strings("lower", "{0}", _each(bytes.lower), defined=lambda x: b"".join(x.flat).isascii()),
    _strings("upper", '{0}, "utf-8"', _each(lambda text: text.decode().upper().encode())),
    _strings("strip", "{0}", _each(bytes.strip)),
    _strings(
        "join",
        "[{0}, {1}], {separator}",
        _each(lambda x, y, separator: x + separator.encode() + y),
        rules.choosing(rules.alike(2), separator=["", ","]),
    ),
    _strings(
        "reduce_join",
        "{0}, {axis}, separator={separator}",
        _reduce_join,
        rules.choosing(rules.along_axis, separator=["", " "]),
    ),
    _strings(
        "substr",
        "{0}, {start}, {length}, unit={unit}",
        _each(_substr),
        rules.ranked(0, 2, start=[0, 0, 1, -1], length=[1, 2, 0, 9], unit=_UNITS),
    ),
    _strings(
        "regex_replace",
        '{0}, {pattern}, "_", {every}',
        _each(
            lambda text, pattern, every: re.sub(
                pattern, "_", text.decode(), count=not every, flags=re.ASCII
            ).encode()
        ),
        rules.ranked(0, pattern=_PATTERNS, every=[True, False]),
    ),
    _strings(
        "regex_full_match",
        "{0}, {pattern}",
        _each(lambda text, pattern: bool(re.fullmatch(pattern, text.decode(), re.ASCII))),
        rules.ranked(0, pattern=_PATTERNS),
        result="bool",
    ),
    Op(
        "string_split",
        "tf.strings.split({0}, {separator}, {cuts})" + _DENSE,
        _rows(lambda text, separator, cuts: text.split(separator and separator.encode(), cuts)),
        rules.ranked(1, 1, separator=[",", None, " ", "ab"], cuts=[-1, -1, 1]),
        STRING,
        since=(2, 2),
    ),
    _strings(
        "bytes_split", "{0}", _rows(lambda text: [bytes([byte]) for byte in text]), _vector, _DENSE
    ),
    _strings(
        "unicode_split",
        '{0}, "UTF-8"',
        _rows(lambda text: map(str.encode, text.decode())),
        _vector,
        _DENSE,
    ),
    _strings(
        "unicode_decode",
        '{0}, "UTF-8"',
        _rows(lambda text: map(ord, text.decode()), 0),
        _vector,
        _DENSE,
        result="int32",
    ),
    _strings(
        "unicode_encode",
        '{0}, "UTF-8"',
        lambda x: np.array(["".join(map(chr, row)).encode() for row in x], object),
        _code_points,
        dtypes=("int32",),
        defined=both(filled, within((1, 0xD7FF))),
        result="string",
        since=(2, 2),
    ),
    _strings(
        "unicode_script",
        "{0}",
        NoReference(),
        _code_points,
        dtypes=("int32",),
        defined=within((1, 0xD7FF)),
        result="int32",
    ),
    _strings("ngrams", "{0}, 2", _pairs, rules.ranked(1, 3), defined=filled, since=(2, 2)),
    _strings(
        "as_string",
        "{0}",
        _each(lambda number: b"%d" % number),
        dtypes=("int8", *INDICES),
        result="string",
    ),
    _strings("to_number", "{0}, {dtype}", _each(_number), _numerals),
    Op(
        "encode_base64",
        "tf.io.encode_base64({0}, pad=True)",
        _each(base64.urlsafe_b64encode),
        rules.unary,
        STRING,
    ),
    _hash("to_hash_bucket"),
    _hash("to_hash_bucket_fast"),
    _hash("to_hash_bucket_strong", ", [1, 2]"),
    Op(
        "fingerprint",
        "tf.fingerprint({0})",
        NoReference(lambda x: (len(x), 8)),
        rules.ranked(1),
        INDICES + STRING,
        defined=filled,
        result="uint8",
    ),
]
