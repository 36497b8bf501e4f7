"""NumPy's table of a mismatch is shown whole once, and elsewhere as one short line."""

import numpy as np
import pytest
from support import as_text, result

from tfrepro.model import Symptom
from tfrepro.render import terminal

CLOSE = "Not equal to tolerance rtol=1e-07, atol=0"
FROM_NUMPY_1_12 = f"""
{CLOSE}

(mismatch 33.33333333333333%)
 x: array([ 1.,  0.,  0.], dtype=float32)
 y: array([ 1.  ,  0.75,  0.  ])"""


def failure_of(actual, desired, check=np.testing.assert_allclose, **keywords):
    with pytest.raises(AssertionError) as caught:
        check(actual, desired, **keywords)
    return Symptom("exception", "AssertionError", str(caught.value))


@pytest.mark.parametrize(
    ("actual", "desired", "said"),
    [
        (np.float32([1, 0]), [1, 0.75], "actual [1., 0.], desired [1., 0.75]"),
        ([[1, 2], [3, 4]], [[1, 2], [3, 50]], "actual [[1, 2], [3, 4]], desired [[1, 2], [3, 50]]"),
        (np.arange(500), np.arange(500) % 498, "2 of 500 elements differ, by up to 498"),
    ],
)
def test_the_line_has_the_complaint_and_what_differs(actual, desired, said):
    assert failure_of(actual, desired).gist == f"{CLOSE}: {said}"


def test_the_user_s_own_message_and_a_mismatch_of_shapes_are_kept():
    assert "the gradient: actual [1]" in failure_of([1], [2], err_msg="the gradient").gist
    assert "(shapes (2,), (3,) mismatch)" in failure_of([1, 2], [1, 2, 3]).gist


def test_sides_that_print_alike_are_not_offered_as_the_difference():
    gist = failure_of([1.0], [1 + 1e-12], np.testing.assert_array_equal).gist
    assert gist.startswith("Arrays are not equal: 1 of 1 elements differ, by up to 1.0")


def test_an_old_numpy_s_table():
    failure = Symptom("exception", "AssertionError", FROM_NUMPY_1_12)
    assert failure.gist == f"{CLOSE}: actual [1., 0., 0.], desired [1., 0.75, 0.]"


def test_a_pattern_still_finds_all_of_the_table():
    assert failure_of([1], [2]).matches(r"atol=0 Mismatched elements: 1 / 1")


@pytest.mark.parametrize("test", [None, "test_gradient"])
def test_three_releases_show_the_table_once_and_the_line_once(test):
    failure = failure_of([1.0, 0.0], [1, 0.75])
    results = [
        result(
            "a.py",
            release,
            "reproduced",
            test=test,
            symptom=str(failure),
            line=7,
            detail=f"File {release}/utils.py\nAssertionError: {failure.message}",
        )
        for release in ("2.19.0", "2.20.0", "2.21.0")
    ]
    shown = as_text(terminal.explanations(results), 40)
    assert failure.message in shown
    assert "It ends likewise on 2.20.0, 2.21.0." in shown
    shown += as_text(terminal.verdict_table(results), 200)
    counts = [shown.count(text) for text in ("Mismatched", "actual [", "as on 2.19.0")]
    assert counts == [1, 1, 2]
