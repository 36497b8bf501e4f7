import time

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from tfrepro.question.output import Printed


def alike(one, other):
    return Printed.of(one, "1.15.5").is_like(Printed.of(other, "2.22.0"))


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("<Layer at 0x7f3a2c001d30>", "<Layer at 0x7e0000aa1d90>"),
        ("2019-03-01 10:00:00.123: I tensorflow/core/x.cc:1] hello\n3", "3"),
        ("WARNING:tensorflow:From a.py: old\n3", "E0000 00:00:17.1 12 cuda.cc:8] no\n3"),
        ("started 2024-01-01 10:00:01", "started 2026-12-25 23:59:59"),
        ("[ 1.  2.]", "[1. 2.]"),
        ("array([ True, False], dtype=bool)", "array([ True, False])"),
        ("[0.5, True]", "[np.float32(0.5), np.True_]"),
        ("0.00012346", "0.00012345"),
        ("0.30000001", "0.3000000119"),
        ("TensorFlow 1.15.5", "TensorFlow 2.22.0"),
        ("<tf.Tensor: id=7, shape=(), numpy=1>", "<tf.Tensor: shape=(), numpy=1>"),
    ],
)
def test_noise_is_no_difference(one, other):
    assert alike(one, other)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("[1. 2.]", "[1. 2.01]"),
        ("[0.]", "[nan]"),
        ("inf", "-inf"),
        ("16777216", "16777217"),
        ("(None, 3)", "(2, 3)"),
        ("[[1 2]]", "[[1] [2]]"),
        ("float32", "float64"),
        ("1", "1\n1"),
        ("sum 1073741824.0", "sum 1999999999.0"),
        ("9e-09", "0.0"),
        ("[1.e-12]", "[3.e-12]"),
        ("bits 0x3f800000", "bits 0x3f800001"),
        ("id=3, size=1", "id=4, size=1"),
        ("7" * 400, "7" * 399 + "8"),
    ],
)
def test_a_difference_is_seen(one, other):
    assert not alike(one, other)


@example([1.401298464324817e-45])
@given(st.lists(st.floats(width=32), min_size=1, max_size=40))
def test_an_array_reads_the_same_in_numpy_s_old_and_new_format(values):
    array = np.array(values, "float32")
    with np.printoptions(legacy="1.13"):
        old = str(array)
    assert alike(old, str(array))


def test_the_first_differing_line_is_shown():
    sides = ("at 0x7f3a2c001d30\nsum 3\nend", "at 0x7f3a2c001d99\nsum 4\nend")
    assert Printed.of(sides[0], "1.0.1").first_lines_unlike(Printed.of(sides[1], "2.0.0")) == (
        "sum 3",
        "sum 4",
    )


def test_a_number_is_a_time_stamp_only_if_it_is_about_now():
    assert alike(f"at {time.time()}", f"at {time.time() - 50_000}")
