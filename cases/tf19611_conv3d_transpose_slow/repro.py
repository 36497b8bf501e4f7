"""On a CPU, conv3d_transpose is far slower than the matrix product that it amounts to.

With an input of one voxel, each output is a dot product over the channels and no more. The gap
has narrowed from thousands of times to tens, but has not closed. This is TensorFlow's own kernel:
oneDNN's, which some CPUs get by default, is turned off here.

Workaround: for such an input, use matmul and reshape. Or turn oneDNN on.
"""

import os
import timeit

os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"

import numpy as np
import tensorflow as tf

v1 = getattr(tf.compat, "v1", tf)

# On a busy machine, waking a thread pool would cost more than the fast way itself.
ONE_THREAD = v1.ConfigProto(intra_op_parallelism_threads=1, inter_op_parallelism_threads=1)


def operands(batch, side, channels=32):
    random = np.random.RandomState(0)
    shapes = (batch, 1, 1, 1, channels), (side, side, 1, 1, channels)
    return [random.uniform(size=shape).astype("float32") for shape in shapes]


def upsample(by_matmul, batch=16, side=14):
    """Workload: spread each voxel of a batch over a square."""
    values = operands(batch, side)
    shape = [batch, side, side, 1, 1]
    with tf.Graph().as_default():
        voxels, kernel = (v1.placeholder(tf.float32, value.shape) for value in values)
        if by_matmul:
            rows, columns = tf.reshape(voxels, [batch, -1]), tf.reshape(kernel, [side * side, -1])
            output = tf.reshape(tf.matmul(rows, columns, transpose_b=True), shape)
        else:
            output = tf.nn.conv3d_transpose(voxels, kernel, shape, [1] * 5, "VALID")
        session = v1.Session(config=ONE_THREAD)
    return lambda: session.run(output, {voxels: values[0], kernel: values[1]})


def check_matmul(batch=16, side=14):
    voxels, kernel = operands(batch, side)
    expected = np.inner(voxels[:, 0, 0, 0], kernel)
    np.testing.assert_allclose(upsample(True, batch, side)(), expected, rtol=1e-4)


if __name__ == "__main__":
    for by_matmul in (False, True):
        seconds = min(timeit.repeat(upsample(by_matmul), number=1, repeat=2))
        print(f"by_matmul={by_matmul}: {1000 * seconds:.2f} ms")
