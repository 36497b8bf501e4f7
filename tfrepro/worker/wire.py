"""Messages between host and worker: JSON with tagged values, then raw blobs.

Nothing is pickled, so a message is data whatever the trial has run. A frame is the number of
parts, the size of each, and the parts; the first part is the JSON.
"""

import io
import json
import socket
import struct
import sys
from typing import Any, Callable, List

_COUNT = struct.Struct("<I")
_MOST_PARTS = 1 << 20
_MOST_BYTES = 1 << 32
_COLLECTIONS = {"tuple": tuple, "set": set, "frozenset": frozenset}


def pack(value: Any) -> bytes:
    blobs: List[bytes] = []
    parts = [json.dumps(_encode(value, blobs)).encode(), *blobs]
    sizes = struct.pack(f"<{len(parts)}Q", *map(len, parts))
    return b"".join([_COUNT.pack(len(parts)), sizes, *parts])


def unpack(read: Callable[[int], bytes]) -> Any:
    """Read one message. `read(n)` gives exactly n bytes. Raises ValueError if it is malformed."""
    (count,) = _COUNT.unpack(read(_COUNT.size))
    if not 0 < count <= _MOST_PARTS:
        raise ValueError("not a message")
    sizes = struct.unpack(f"<{count}Q", read(8 * count))
    if sum(sizes) > _MOST_BYTES:
        raise ValueError("a message of over 4 GB")
    whole = io.BytesIO(read(sum(sizes)))  # an array of strings has a part for each
    text, *blobs = [whole.read(size) for size in sizes]
    try:
        return _decode(json.loads(text.decode()), blobs)
    except Exception as error:
        raise ValueError(f"a malformed message ({error!r})") from error


def receive(connection: socket.socket) -> Any:
    def read(size: int) -> bytes:
        data = bytearray()
        while len(data) < size:
            chunk = connection.recv(min(size - len(data), 1 << 20))
            if not chunk:
                raise EOFError
            data += chunk
        return bytes(data)

    return unpack(read)


def _encode(value: Any, blobs: List[bytes]) -> Any:
    numpy = sys.modules.get("numpy")
    if numpy and isinstance(value, (numpy.ndarray, numpy.generic)):
        return _encode_numpy(numpy, value, blobs)
    if value is None or isinstance(value, (bool, int, float, str)):
        return value
    if isinstance(value, list):
        return [_encode(item, blobs) for item in value]
    if isinstance(value, dict):
        return {"dict": [[_encode(k, blobs), _encode(v, blobs)] for k, v in value.items()]}
    if isinstance(value, (bytes, bytearray)):
        blobs.append(bytes(value))
        return {"bytes": len(blobs) - 1}
    if isinstance(value, complex):
        return {"complex": [value.real, value.imag]}
    for tag, kind in _COLLECTIONS.items():
        if isinstance(value, kind):
            return {tag: [_encode(item, blobs) for item in value]}
    if callable(getattr(value, "numpy", None)):
        return _encode(value.numpy(), blobs)
    raise TypeError(
        f"a {type(value).__name__} cannot pass between a test and its trial: use numbers, text, "
        "bytes, arrays, eager tensors, and lists, tuples, sets and dicts of them"
    )


def _encode_numpy(numpy: Any, value: Any, blobs: List[bytes]) -> Any:
    array = numpy.asarray(value)
    if array.dtype.hasobject:
        return {"objects": [list(array.shape), [_encode(item, blobs) for item in array.flat]]}
    if array.dtype.type.__module__ != "numpy":
        array = array.astype("float32")  # bfloat16 and the like, which it holds exactly
    file = io.BytesIO()
    numpy.save(file, array, allow_pickle=False)
    blobs.append(file.getvalue())
    return {"array" if isinstance(value, numpy.ndarray) else "scalar": len(blobs) - 1}


def _decode(value: Any, blobs: List[bytes]) -> Any:
    if isinstance(value, list):
        return [_decode(item, blobs) for item in value]
    if not isinstance(value, dict):
        return value
    ((tag, content),) = value.items()
    if tag in _COLLECTIONS:
        return _COLLECTIONS[tag](_decode(content, blobs))
    if tag == "dict":
        return dict(_decode(content, blobs))
    if tag == "bytes":
        return blobs[content]
    if tag == "complex":
        return complex(*content)
    return _decode_numpy(tag, content, blobs)


def _decode_numpy(tag: str, content: Any, blobs: List[bytes]) -> Any:
    import numpy

    if tag == "objects":
        shape, items = content
        array = numpy.empty(len(items), dtype=object)
        for index, item in enumerate(items):
            array[index] = _decode(item, blobs)
        return array.reshape(shape)
    array = numpy.lib.format.read_array(io.BytesIO(blobs[content]), allow_pickle=False)
    return array[()] if tag == "scalar" else array
