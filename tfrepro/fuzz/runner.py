"""Runs in a trial, as a case's repro.py does: Python 3.6, and the host never imports it."""

import functools
import traceback
from typing import Any, Dict, List, Optional

import numpy as np
import tensorflow as tf


def existing(names: List[str]) -> List[str]:
    def find(name: str) -> Any:
        return functools.reduce(lambda at, part: getattr(at, part, None), name.split(".")[1:], tf)

    return [name for name in names if find(name) is not None]


def execute(prepare: str, step: str, static_shapes: Optional[str]) -> Dict[str, Any]:
    names = {"np": np, "tf": tf}
    try:
        exec(prepare, names)
        values = eval(step, names)
        shapes = eval(static_shapes, names) if static_shapes else []
        static = [None if shape.ndims is None else shape.as_list() for shape in shapes]
        return {"values": values, "static": static}
    except Exception as error:
        # A bare assertion has only its place to tell it from another.
        place = "in " + traceback.extract_tb(error.__traceback__)[-1].name
        message = str(getattr(error, "message", error)) or place
        return {"error": type(error).__name__, "message": message}
    finally:
        if "session" in names:
            names["session"].close()
        if "set_experimental_options" in prepare:
            tf.config.optimizer.set_experimental_options({"disable_meta_optimizer": False})
