"""On a GPU, the gradients of crop_and_resize differ from run to run.

Reported on 2.3.0, for the gradient of the image and for that of the boxes. Many pixels of a crop
add to each, in no fixed order. The report finds that the image's varies on a CPU too, so the CPU
has one thread here. Pull request 48905 makes the GPU's kernels raise under op determinism.

Workaround: crop, and take the gradients, on the CPU with one thread.
"""

import numpy as np
import tensorflow as tf

tf.config.set_soft_device_placement(False)  # so that the CPU cannot stand in unseen
tf.config.threading.set_intra_op_parallelism_threads(1)


def inputs(boxes, side):
    """Give an image, boxes that overlap inside it, and a weight for each pixel of each crop."""
    random = np.random.RandomState(0)
    corners = random.uniform(0.1, 0.4, [boxes, 4]) + np.array([0, 0, 0.5, 0.5])
    return random.rand(1, 16, 16, 3), corners, random.rand(boxes, side, side, 3)


def crop_gradients(device, source="image", boxes=32, side=24, repeats=5):
    """Workload: take the same gradient several times."""
    arrays = [array.astype("float32") for array in inputs(boxes, side)]

    def gradient():
        with tf.device(f"/{device}:0"), tf.GradientTape() as tape:
            image, regions, weights = map(tf.constant, arrays)
            watched = image if source == "image" else regions
            tape.watch(watched)
            crops = tf.image.crop_and_resize(image, regions, [0] * boxes, [side, side])
            return tape.gradient(crops, watched, weights).numpy()

    return lambda: [gradient() for _ in range(repeats)]


def check_total(device):
    """Check that interpolation shares out each weight, and loses none."""
    total = crop_gradients(device, repeats=1)()[0].sum()
    np.testing.assert_allclose(total, inputs(32, 24)[2].sum(), rtol=1e-4)


if __name__ == "__main__":
    step = crop_gradients("gpu" if tf.config.experimental.list_physical_devices("GPU") else "cpu")
    distinct = {result.tobytes() for result in step()}
    assert len(distinct) == 1, f"the same input gives {len(distinct)} different gradients"
