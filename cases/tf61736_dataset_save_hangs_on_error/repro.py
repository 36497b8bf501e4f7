"""Dataset.save never returns if an element of the dataset raises an error.

A loop over the same dataset raises at that element, while save hangs there.

Workaround: loop over the dataset once before saving it, so that the error is seen.
"""

import tempfile

import tensorflow as tf


def numbers_in(texts):
    return tf.data.Dataset.from_tensor_slices(list(texts)).map(tf.strings.to_number)


def check_error_is_raised(texts=("1", "2", "three"), loop_first=False):
    numbers = numbers_in(texts)
    with tempfile.TemporaryDirectory() as folder:
        try:
            if loop_first:
                list(numbers)
            numbers.save(folder)
        except tf.errors.InvalidArgumentError:
            return
    raise AssertionError("the bad element went unnoticed")


def count_saved(texts):
    with tempfile.TemporaryDirectory() as folder:
        numbers_in(texts).save(folder)
        return len(list(tf.data.Dataset.load(folder)))


if __name__ == "__main__":
    check_error_is_raised()
