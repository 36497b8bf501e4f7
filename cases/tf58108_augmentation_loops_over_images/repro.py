"""Keras's random augmentation layers go through a batch one image at a time, which slows training.

They are written for one image and vectorised afterwards. Their random and geometric ops cannot be,
so each becomes a loop over the batch. The loops in the graph are counted here.

Workaround: augment single images in a parallel Dataset.map, before batching, outside the model.
"""

import tensorflow as tf


def check_no_loops(layer="RandomTranslation", factors=(0.2, 0.2), batched=True):
    augment = getattr(tf.keras.layers, layer)(*factors)
    images = tf.TensorSpec([8, 4, 4, 3] if batched else [4, 4, 3])
    function = tf.function(lambda x: augment(x, training=True), autograph=False)
    graph = function.get_concrete_function(images).graph.as_graph_def()
    bodies = [graph.node] + [each.node_def for each in graph.library.function]
    loops = sum(node.op in ("While", "StatelessWhile") for body in bodies for node in body)
    assert not loops, f"the graph has {loops} loops over the images"


if __name__ == "__main__":
    check_no_loops()
