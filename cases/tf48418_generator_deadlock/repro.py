"""With one inter-op thread, from_generator deadlocks if the generator itself uses TensorFlow.

The generator runs inside an op, which holds the only thread. What it then asks of another dataset
and a tf.function has none to run on. The generator here is a reconstruction of the reported one.

Workaround: write the generator's work as a map.
"""

import tensorflow as tf

tf.compat.v1.enable_eager_execution()


@tf.function(autograph=False)
def first_two_plus_one(batch):
    return batch[:2] + 1


def elements(count=8, generator=True):
    tf.config.threading.set_inter_op_parallelism_threads(1)
    batches = tf.data.Dataset.range(count).batch(4)

    def generate():
        for batch in batches:
            yield first_two_plus_one(batch)

    if generator:
        dataset = tf.data.Dataset.from_generator(generate, tf.int64)
    else:
        dataset = batches.map(first_two_plus_one)
    return [element.numpy().tolist() for element in dataset]


if __name__ == "__main__":
    assert elements() == [[1, 2], [5, 6]]
