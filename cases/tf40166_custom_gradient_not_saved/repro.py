"""A function with a custom gradient cannot be differentiated once another process has loaded it.

The SavedModel holds only the name under which the gradient was registered. The process that saved
it still knows that name, which hides the fault; any other raises LookupError.

Workaround: get the same gradient from stock ops and stop_gradient.
"""

import multiprocessing
import tempfile

import tensorflow as tf

tf.compat.v1.enable_eager_execution()


def save(folder, factor=5.0, custom=True):
    """An identity whose gradient is `factor`."""

    @tf.custom_gradient
    def with_custom_gradient(x):
        return tf.identity(x), lambda upstream: factor * upstream

    def with_stock_ops(x):
        return factor * x - tf.stop_gradient((factor - 1) * x)

    identity = with_custom_gradient if custom else with_stock_ops
    module = tf.Module()
    module.apply = tf.function(lambda x: identity(x), [tf.TensorSpec([])], autograph=False)
    tf.saved_model.save(module, folder)


def loaded_value_and_gradient(folder, at=2.0):
    module = tf.compat.v2.saved_model.load(folder)
    x = tf.constant(at)
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = module.apply(x)
    return float(y), float(tape.gradient(y, x))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        saver = multiprocessing.get_context("fork").Process(target=save, args=[folder])
        saver.start()
        saver.join()
        assert loaded_value_and_gradient(folder) == (2, 5)
