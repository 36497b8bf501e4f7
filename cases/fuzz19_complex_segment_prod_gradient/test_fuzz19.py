import pytest

pytestmark = [
    pytest.mark.report(
        None,
        area="gradients",
        apis=["tf.math.unsorted_segment_prod|tf.math.segment_prod"],
        trigger="the input is complex",
        when={
            "order": 1,
            "op": "UnsortedSegmentProd|SegmentProd",
            "if": "'complex' in str(dtype)",
            "common": True,
        },
    ),
    pytest.mark.needs(tf=">=2.0"),
]


@pytest.mark.affects(">=2.0", symptom="the gradient is")
@pytest.mark.parametrize(
    "how", ["unsorted", pytest.param("sorted", marks=pytest.mark.needs(tf=">=2.5"))]
)
def test_the_other_factors_are_conjugated(repro, how):
    repro.check_gradient(how)


@pytest.mark.control
def test_reduce_prod_of_each_part(repro):
    repro.check_gradient(how="partition")
