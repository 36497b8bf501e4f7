"""Put into a script, this prints what each watched call first returns. It runs on Python 3.6."""

from typing import Any

_tfrepro_seen: Any = set()


def _tfrepro_watch(key: int, value: Any) -> Any:
    if key not in _tfrepro_seen:
        _tfrepro_seen.add(key)
        try:
            import json

            print("\ntfrepro-value " + json.dumps([key, _tfrepro_describe(value)]))
        except Exception:
            pass  # what cannot be described is not replaced
    return value


def _tfrepro_describe(value: Any) -> Any:
    import numpy

    if type(value) in (bool, int, float):
        return {"kind": "number", "items": value}
    kind = type(value).__name__
    if kind in ("Tensor", "SymbolicTensor"):
        shape = [int(size) for size in value.get_shape()]
        return {"kind": "tensor", "shape": shape, "dtype": value.dtype.name}
    if kind != "EagerTensor" and not isinstance(value, (numpy.ndarray, numpy.generic)):
        raise TypeError(kind)
    array = numpy.asarray(value)
    described: Any = {
        "kind": "tensor" if kind == "EagerTensor" else "array",
        "shape": list(array.shape),
        "dtype": array.dtype.name,
    }
    if array.size <= 32 and array.dtype.kind in "biuf":
        # Through text, so that a float32's 0.1 does not become 0.10000000149011612.
        short = array.astype(str).astype(float) if array.dtype.kind == "f" else array
        described["items"] = short.tolist()
    return described
