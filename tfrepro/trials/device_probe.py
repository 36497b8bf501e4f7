"""Runs in a trial, as a case's repro.py does: Python 3.6, and the host never imports it."""

import ctypes
import glob
import os
import re
import shutil
from typing import Any, Dict

import numpy
import tensorflow as tf


def multiply_on(device: str) -> Dict[str, Any]:
    """Run a product with soft placement off, and say where it ran and whether it was right."""
    v1 = getattr(tf.compat, "v1", tf)
    values = numpy.arange(64 * 64, dtype="float32").reshape(64, 64) % 7
    with tf.Graph().as_default(), tf.device(f"/{device}:0"):
        matrix = v1.placeholder(tf.float32, values.shape)  # fed, so that nothing folds it away
        product = tf.matmul(matrix, matrix, name="proof")
        seen = v1.RunMetadata()
        with v1.Session(config=v1.ConfigProto(allow_soft_placement=False)) as session:
            options = v1.RunOptions(output_partition_graphs=True)
            result = session.run(product, {matrix: values}, options, seen)
    nodes = [node for graph in seen.partition_graphs for node in graph.node]
    return {
        "devices": [node.device for node in nodes if node.name == "proof"],
        "right": bool((result == values.dot(values)).all()),
    }


def build_settings() -> Dict[str, Any]:
    """What the wheel says of the CUDA that it was built for."""
    from tensorflow.python.platform import build_info

    info = getattr(build_info, "build_info", vars(build_info))
    pattern = "tensorflow*/include/**/cuda_config.h"
    site = os.path.dirname(os.path.dirname(tf.__file__))
    names: Dict[str, str] = {}
    for path in glob.glob(os.path.join(site, pattern), recursive=True):
        with open(path) as header:
            names.update(re.findall(r'#define TF_(\w+)_VERSION "(.+)"', header.read()))
    return {
        "is_cuda": bool(tf.test.is_built_with_cuda()),
        "cuda": info.get("cuda_version") or info.get("cuda_version_number"),
        "names": names,
        "ptxas": shutil.which("ptxas"),
    }


def load_library(name: str, getter: str) -> Dict[str, Any]:
    """Load a library as TensorFlow would, and ask its version with NVIDIA's `getter`."""
    try:
        library = ctypes.CDLL(name)
    except OSError as error:
        return {"error": str(error)}
    parts = [ctypes.c_int(), ctypes.c_int()]
    if getter == "cuptiGetVersion":
        library.cuptiGetVersion(ctypes.byref(parts[0]))
        return {"version": f"API {parts[0].value}"}
    if getter == "cudaRuntimeGetVersion":
        if library.cudaRuntimeGetVersion(ctypes.byref(parts[0])) == 0:
            return {"version": f"{parts[0].value // 1000}.{parts[0].value % 1000 // 10}"}
        # Before 12 it needs a driver even for that, but the loaded file has the version's name.
        with open("/proc/self/maps") as maps:
            named = re.search(r"/libcudart\.so\.(\d+\.\d+)\.\d+", maps.read())
        return {"version": named.group(1) if named else None}
    for index, part in enumerate(parts):
        getattr(library, getter)(index, ctypes.byref(part))
    return {"version": f"{parts[0].value}.{parts[1].value}"}
