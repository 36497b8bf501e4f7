"""On a GPU, each Session that is opened and closed leaves 1,280 bytes allocated.

Reported on 1.6 and 1.7 with a Titan Xp, for sessions that run nothing. They are freed only when
Python exits. The report counts with tf.contrib, which is gone. This counts with get_memory_info, so
it tells whether later releases have the leak. Each session runs one op, to start the device.

Workaround: keep one Session open.
"""

import os

# With these, TensorFlow counts the bytes in use on a CPU too.
os.environ["TF_CPU_ALLOCATOR_USE_BFC"] = "true"
os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"

import tensorflow as tf

v1 = tf.compat.v1


def sessions(device, size=1, reopen=True):
    """Workload: double a vector, in a new Session or in the same one."""
    with tf.Graph().as_default() as graph, tf.device(f"/{device}:0"):
        vector = v1.placeholder(tf.float32, [size])
        doubled = vector + vector
    kept = v1.Session(graph=graph)

    def run(session):
        assert (session.run(doubled, {vector: [1.5] * size}) == 3).all()

    def run_in_a_new_session():
        with v1.Session(graph=graph) as session:
            run(session)

    return run_in_a_new_session if reopen else lambda: run(kept)


if __name__ == "__main__":
    device = "gpu" if tf.config.experimental.list_physical_devices("GPU") else "cpu"
    for reopen in (True, False):
        step, readings = sessions(device, reopen=reopen), []
        for _ in range(11):
            step()
            readings.append(
                tf.config.experimental.get_memory_info(f"{device.upper()}:0")["current"]
            )
        print(f"reopen={reopen}: {(readings[-1] - readings[0]) / 10:.0f} bytes a step")
