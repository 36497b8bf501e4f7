import time

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from tfrepro.checks.printed import same_text, same_token, tokens_of, without_release
from tfrepro.checks.quoted import Entry, is_as_stated


def alike(one, other):
    return same_text(without_release(one, "1.15.5"), without_release(other, "2.22.0"))


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("<Layer at 0x7f3a2c001d30>", "<Layer at 0x7e0000aa1d90>"),
        ("2019-03-01 10:00:00.123: I tensorflow/core/x.cc:1] hello\n3", "3"),
        ("WARNING:tensorflow:From a.py: old\n3", "E0000 00:00:17.1 12 cuda.cc:8] no\n3"),
        ("started 2024-01-01 10:00:01", "started 2026-12-25 23:59:59"),
        ("1/1 [==========] - 3s 20ms/step", "1/1 [==========] - 0s 1.5us/step"),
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
        ("[[1 2] [3 4]]", "[1 2 3 4]"),
        ("1e-9", "5e-4"),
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


PIECES = st.sampled_from([*"[](),:= \n-+.e019", "nan", "inf", "3s", "at 0x7f", "1e999", "loss"])
TEXTS = st.lists(PIECES).map("".join) | st.text()


@given(TEXTS, TEXTS, st.sampled_from([0, 1e-5, 1e-3]))
def test_any_text_is_like_itself_and_the_order_is_of_no_account(one, other, tolerance):
    assert same_text(one, one, tolerance)
    assert same_text(one, other, tolerance) == same_text(other, one, tolerance)
    assert Entry(one).quotes(Entry(one), tolerance)


@given(st.integers(1, 4), st.integers(1, 4), st.integers(1, 4))
def test_the_same_values_in_other_rows_are_another_text(a, b, c):
    values = np.arange(a * b * c)
    one, other = str(values.reshape(a, b * c)), str(values.reshape(a * b, c))
    assert same_text(one, other) == (b == 1)
    assert Entry(one).quotes(Entry(other)) == (b == 1)
    assert Entry(other).quotes(Entry(one)) == (b == 1)
    assert Entry(str(values)).quotes(Entry(str(values.reshape(-1, 1))))


@given(st.floats(1e-40, 1e6), st.floats(1.001, 1e6))
def test_numbers_differ_by_their_ratio_however_small_they_are(number, ratio):
    assert not same_text(repr(number), repr(number * ratio))
    assert same_text(repr(number), repr(number * (1 + 1e-6)))


@given(st.floats(1.1, 1e3), st.integers(2, 6))
def test_a_quoted_number_counts_to_the_digits_that_it_has(number, decimals):
    stated = f"{number:.{decimals}f}"
    if len(stated.strip("0.").replace(".", "")) > 1:
        assert is_as_stated([stated], tokens_of(repr(number)), 1e-9)
    assert not is_as_stated([stated], tokens_of(repr(number + 2 * 10**-decimals)), 1e-9)


def test_without_a_tolerance_the_sign_of_zero_counts():
    assert same_token("-0.0", "0")
    assert not same_token("-0.0", "0.0", tolerance=0)
    assert not same_token("0.50000001", "0.5", tolerance=0)


def test_a_number_is_a_time_stamp_only_if_it_is_about_now():
    assert alike(f"at {time.time()}", f"at {time.time() - 50_000}")
