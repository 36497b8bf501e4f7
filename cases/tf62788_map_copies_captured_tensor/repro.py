"""Dataset.map copies a tensor that its function refers to, for each map in the pipeline.

The peak of resident memory rises by at least the tensor's size for every such map, though each
reads only one number of it. A variable of the same size is not copied.

Workaround: hold the data in a tf.Variable.
"""

import tensorflow as tf

# Over 32 MiB, so that malloc cannot serve a copy from memory that is already resident.
TABLE_BYTES = 36_000_000


def peak_bytes():
    with open("/proc/self/status") as status:
        return 1024 * next(int(line.split()[1]) for line in status if line.startswith("VmHWM"))


def extra_bytes_at_peak(function):
    with open("/proc/self/clear_refs", "w") as command:
        command.write("5")  # lowers the peak to what is resident now
    before = peak_bytes()
    function()
    return peak_bytes() - before


def look_up(table, maps):
    dataset = tf.data.Dataset.range(2)
    for _ in range(maps):
        dataset = dataset.map(lambda index: tf.gather(table, index))
    assert [int(element) for element in dataset] == [0, 1]


def check_copies(maps=2, in_variable=False):
    hold = tf.Variable if in_variable else tf.identity
    look_up(hold(tf.range(2, dtype=tf.int64)), maps)  # what any first pipeline allocates
    table = hold(tf.range(TABLE_BYTES // 8, dtype=tf.int64))
    copies = extra_bytes_at_peak(lambda: look_up(table, maps)) / TABLE_BYTES
    assert copies < 0.5, f"{maps} maps took the memory of {copies:.1f} more tables"


if __name__ == "__main__":
    check_copies()
