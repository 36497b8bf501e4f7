"""Model.fit makes a copy of all the NumPy training data, and so needs twice its memory or more.

The arrays become tensors as a whole before batches are taken from them. The peak of resident
memory rises by at least their size, however small a batch is.

Workaround: pass a generator or a Sequence that slices the arrays.
"""

import numpy as np
import tensorflow as tf

COLUMNS, BATCH = 10_000, 10


def peak_bytes():
    with open("/proc/self/status") as status:
        return 1024 * next(int(line.split()[1]) for line in status if line.startswith("VmHWM"))


def extra_bytes_at_peak(function):
    with open("/proc/self/clear_refs", "w") as command:
        command.write("5")  # lowers the peak to what is resident now
    before = peak_bytes()
    function()
    return peak_bytes() - before


def batches(x, y):
    while True:
        for start in range(0, len(x), BATCH):
            yield x[start : start + BATCH], y[start : start + BATCH]


def check_copies(rows=1000, from_generator=False):
    inputs = tf.keras.Input(shape=(COLUMNS,))
    model = tf.keras.Model(inputs, tf.keras.layers.Dense(1, kernel_initializer="zeros")(inputs))
    model.compile(optimizer="sgd", loss="mse")

    def fit(x, y):
        if from_generator:
            model.fit(batches(x, y), steps_per_epoch=len(x) // BATCH, verbose=0)
        else:
            model.fit(x, y, batch_size=BATCH, verbose=0)

    x, y = np.ones([rows, COLUMNS], "float32"), np.zeros([rows, 1], "float32")
    fit(x[: 2 * BATCH], y[: 2 * BATCH])  # what any first fit allocates
    copies = extra_bytes_at_peak(lambda: fit(x, y)) / x.nbytes
    assert copies < 0.7, f"fit took {copies:.1f} times the memory of its data"


if __name__ == "__main__":
    check_copies()
