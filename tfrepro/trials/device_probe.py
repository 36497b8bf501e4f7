"""Runs in a trial, as a case's repro.py does: Python 3.6, and the host never imports it."""

import ctypes
import glob
import os
import re
import shutil
from typing import Any, Callable, Dict, List, Optional, Tuple

import numpy
import tensorflow as tf

v1 = getattr(tf.compat, "v1", tf)

# Each part builds its ops, and gives them with NumPy's answers. What is fed is not folded away.
Feed = Callable[[Any], Any]
Checks = List[Tuple[Any, Any]]


def prove(part: str, device: str, large: int) -> Optional[str]:
    """Run a part with soft placement off, and say what is wrong with it, if anything."""
    values = {}

    def feed(value: Any) -> Any:
        placeholder = v1.placeholder(tf.float32, value.shape)
        values[placeholder] = value
        return placeholder

    build = {"kernel": _kernel, "product": _product, "cudnn": _cudnn, "xla": _xla, "cupti": _kernel}
    build.update(cufft=_cufft, cusolver=_cusolver, cusparse=_cusparse)
    level = v1.RunOptions.FULL_TRACE if part == "cupti" else v1.RunOptions.NO_TRACE
    seen = v1.RunMetadata()
    with tf.Graph().as_default(), tf.device(f"/{device}:0"):
        outputs, wanted = zip(*build[part](feed, large))
        tensors = [tf.identity(output, name="proof") for output in outputs]
        with v1.Session(config=v1.ConfigProto(allow_soft_placement=False)) as session:
            options = v1.RunOptions(output_partition_graphs=True, trace_level=level)
            found = session.run(tensors, values, options, seen)
    nodes = [node for graph in seen.partition_graphs for node in graph.node]
    places = [node.device for node in nodes if node.name == "proof"]
    if not any(f"{device}:" in place.lower() for place in places):
        return f"the op was placed on {places}"
    for ours, numpys in zip(found, wanted):
        # Wide enough for TensorFloat-32, and for a convolution by FFT.
        if ours.shape != numpys.shape or not abs(ours - numpys).max() <= 2e-3 * abs(numpys).max():
            return "its result differs from NumPy's"
    timed = [
        stats for stats in seen.step_stats.dev_stats if device == "cpu" or "stream" in stats.device
    ]
    if part == "cupti" and not any(stats.node_stats for stats in timed):
        return "the trace has no kernel in it"
    return None


def _numbers(*shape: int) -> Any:
    return numpy.random.RandomState(sum(shape)).randint(1, 5, shape).astype("float32")


def _kernel(feed: Feed, large: int) -> Checks:
    """Check TensorFlow's own kernels: generated ones, and one that is written by hand."""
    x = _numbers(64, 64)
    fed = feed(x)
    return [(tf.reduce_sum(fed * fed + fed, 1), (x * x + x).sum(1))]


def _product(feed: Feed, large: int) -> Checks:
    """Check a square product, and two shapes that a cuBLAS older than the card fails on."""
    square, many = _numbers(1024, 1024), _numbers(160000, 2, 2)
    tall, wide = _numbers(1, large, 3), _numbers(1, 3, large)
    row_sums = tf.reduce_sum(tf.matmul(feed(tall), feed(wide)), 2)
    return [
        (tf.matmul(feed(square), feed(square)), square.dot(square)),
        (tf.matmul(feed(many), feed(many)), numpy.matmul(many, many)),
        (row_sums, tall.dot(wide[0].sum(1))),
    ]


def _cudnn(feed: Feed, large: int) -> Checks:
    """Check a convolution and its gradient, which cuDNN keeps in a library of its own."""
    images, weights = _numbers(4, 18, 18, 8), _numbers(3, 3, 8, 16)
    windows = numpy.array([[images[:, i : i + 16, j : j + 16] for j in range(3)] for i in range(3)])
    fed = feed(weights)
    output = tf.nn.conv2d(feed(images), fed, [1, 1, 1, 1], "VALID")
    gradient = windows.sum((2, 3, 4))[..., None].repeat(16, 3)
    return [
        (output, numpy.einsum("ijnhwc,ijco->nhwo", windows, weights)),
        (tf.gradients(output, fed)[0], gradient),
    ]


def _cufft(feed: Feed, large: int) -> Checks:
    real, imaginary = _numbers(8, 64) - 2.5, _numbers(64, 8).T - 2.5
    found = v1.fft(tf.complex(feed(real), feed(imaginary)))
    wanted = numpy.fft.fft(real + 1j * imaginary)
    return [(v1.real(found), wanted.real), (v1.imag(found), wanted.imag)]


def _cusolver(feed: Feed, large: int) -> Checks:
    root = _numbers(64, 64) - 2.5
    matrix = root.dot(root.T) + 64 * numpy.eye(64)
    return [(v1.cholesky(feed(matrix)), numpy.linalg.cholesky(matrix))]


def _cusparse(feed: Feed, large: int) -> Checks:
    """Solve a tridiagonal system, of more rows than TensorFlow has a kernel of its own for."""
    above, middle, below = diagonals = _numbers(3, 64) + numpy.array([[0], [10], [0]])
    right = _numbers(64, 2)
    matrix = numpy.diag(above[:-1], 1) + numpy.diag(middle) + numpy.diag(below[1:], -1)
    found = tf.raw_ops.TridiagonalSolve(diagonals=feed(diagonals), rhs=feed(right))
    return [(found, numpy.linalg.solve(matrix, right))]


def _xla(feed: Feed, large: int) -> Checks:
    def wave(x: Any) -> Any:
        return tf.sin(x) * x  # a sine takes libdevice

    x = _numbers(64, 64)
    version = [int(part) for part in tf.__version__.split(".")[:2]]
    if version >= [2, 1]:
        flag = "jit_compile" if version >= [2, 5] else "experimental_compile"
        compiled = tf.function(wave, autograph=False, **{flag: True})(feed(x))
    else:
        (compiled,) = tf.xla.experimental.compile(wave, [feed(x)])
    return [(compiled, numpy.sin(x) * x)]


def build_settings() -> Dict[str, Any]:
    """Give what the wheel says of the CUDA that it was built for."""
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
