import pytest

pytestmark = [
    pytest.mark.report(
        None,
        area="gradients",
        ops=["UnsortedSegmentProd", "SegmentProd"],
        apis=["tf.math.unsorted_segment_prod|tf.math.segment_prod"],
        trigger="a factor is zero",
        when={"order": 2},
    ),
    pytest.mark.needs(tf=">=1.7"),
]


@pytest.mark.affects(">=1.7", symptom=r"the Hessian is .*nan")
@pytest.mark.parametrize("values", [(0.0, 3.0), (0.0, 0.0)], ids=["one_zero", "two_zeros"])
def test_hessian_of_an_unsorted_product(repro, values):
    repro.check_hessian("unsorted", values)


@pytest.mark.needs(tf=">=2.5")
@pytest.mark.affects(">=2.5", symptom=r"the Hessian is \[\[-?0\.0, -?0\.0\]")
def test_hessian_of_a_sorted_product(repro):
    repro.check_hessian("sorted", (0.0, 0.0))


@pytest.mark.control
def test_product_written_by_hand(repro):
    repro.check_hessian("by hand", (0.0, 0.0))
