"""keras.utils.split_dataset moves values to other keys if the elements are OrderedDicts.

The values are taken in the order of insertion and handed back to the keys in alphabetical order.
make_csv_dataset yields OrderedDicts, so the columns of a CSV file silently change names.

Workaround: map the elements to plain dicts before splitting.
"""

import collections

import tensorflow as tf


def check_columns(names=("price", "rooms", "age"), ordered=True):
    row = {name: number for number, name in enumerate(names)}
    columns = collections.OrderedDict((name, [row[name]] * 2) for name in names)
    table = tf.data.Dataset.from_tensor_slices(columns)
    if not ordered:
        table = table.map(lambda element: dict(element))
    half, _ = tf.keras.utils.split_dataset(table, left_size=0.5)
    found = {name: int(value) for name, value in next(iter(half)).items()}
    assert found == row, f"the row {row} has become {found}"


if __name__ == "__main__":
    check_columns()
