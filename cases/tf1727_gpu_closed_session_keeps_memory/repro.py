"""On a GPU, closing a Session gives none of its memory back to other processes.

Reported on 0.7.1 with a Tesla K40c: nvidia-smi shows the memory as taken until Python exits. A
maintainer explains in report 17048 that it is allocated for the life of the process. So this asks
the driver, and not TensorFlow, how much is in use. On a CPU it reads the resident size.

Workaround: do the work in a child process. A later Session of the same process reuses the memory.
"""

import os

os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"  # oneDNN's allocator keeps the host's memory likewise

import ctypes
import mmap
import unittest

import tensorflow as tf

v1 = tf.compat.v1


def megabytes_in_use(device):
    """On a GPU this counts every process, so nothing else should run there."""
    if device == "cpu":
        with open("/proc/self/statm") as file:
            return int(file.read().split()[1]) * mmap.PAGESIZE / 2**20
    cuda, card, context = ctypes.CDLL("libcuda.so.1"), ctypes.c_int(), ctypes.c_void_p()
    free, total = ctypes.c_size_t(), ctypes.c_size_t()
    error = (
        cuda.cuDeviceGet(ctypes.byref(card), 0)
        or cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), card)
        or cuda.cuCtxPushCurrent_v2(context)
        or cuda.cuMemGetInfo_v2(ctypes.byref(free), ctypes.byref(total))
        or cuda.cuCtxPopCurrent_v2(ctypes.byref(context))
        or cuda.cuDevicePrimaryCtxRelease(card)
    )
    if error:
        raise unittest.SkipTest(f"the driver does not tell the memory in use: error {error}")
    return (total.value - free.value) / 2**20


def use_a_session(device, megabytes):
    """Fill a variable, and give the megabytes in use before and after the Session closes."""
    with tf.Graph().as_default(), tf.device(f"/{device}:0"):
        variable = v1.Variable(v1.random_uniform([megabytes, 2**18]))
        config = v1.ConfigProto(gpu_options=v1.GPUOptions(allow_growth=True))
        with v1.Session(config=config) as session:
            session.run(variable.initializer)
            while_open = megabytes_in_use(device)
    return while_open, megabytes_in_use(device)


def first_large_session(device, megabytes):
    _, before = use_a_session(device, 1)  # pays for the context and the kernels
    while_open, closed = use_a_session(device, megabytes)
    if while_open - before < 0.75 * megabytes:
        raise unittest.SkipTest(f"a variable of {megabytes} MB did not show as memory in use")
    return while_open, closed


def check_given_back(device, megabytes=256):
    while_open, closed = first_large_session(device, megabytes)
    freed = while_open - closed
    assert freed > megabytes / 2, f"closing gives back {freed:.0f} MB of {megabytes} MB"


def check_reused(device, megabytes, sessions):
    first, _ = first_large_session(device, megabytes)
    more = max(use_a_session(device, megabytes)[0] for _ in range(sessions)) - first
    assert more < 1.5 * megabytes, f"{sessions} more sessions take {more:.0f} MB more"


if __name__ == "__main__":
    device = "gpu" if tf.config.experimental.list_physical_devices("GPU") else "cpu"
    while_open, closed = first_large_session(device, 256)
    print(f"{while_open:.0f} MB in use with the session open, {closed:.0f} MB once it is closed")
