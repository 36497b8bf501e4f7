"""Put into a script, this prints what a step gave. It runs on Python 3.6."""

from typing import Any


def _tfrepro_show(step: int, value: Any) -> None:
    import json

    import numpy

    described: Any = {"type": type(value).__name__}
    try:
        if hasattr(value, "dtype") and hasattr(value, "shape"):
            described["shape"] = [getattr(size, "value", size) for size in value.shape]
            described["dtype"] = str(getattr(value.dtype, "name", value.dtype))
            array = numpy.asarray(value.numpy() if hasattr(value, "numpy") else value)
            if array.dtype.kind in "biufV":
                described["items"] = array.astype("float64").tobytes().hex()
            else:
                described["text"] = repr(array.tolist())
        elif isinstance(value, (float, list, tuple)) and numpy.asarray(value).dtype.kind == "f":
            array = numpy.asarray(value, "float64")
            described.update(shape=array.shape, items=array.tobytes().hex())
        elif isinstance(value, (bool, int, str, bytes, list, tuple, dict, set, type(None))):
            described["text"] = repr(value)
        elif type(value).__name__ in ("TensorShape", "DType"):
            described["text"] = repr(value.name if hasattr(value, "name") else tuple(value))
    except Exception:
        pass  # such as a tensor of a graph, which has a shape and no value
    print("\ntfrepro-value " + json.dumps([step, described]))


vars(_tfrepro_show)["autograph_info__"] = None
