import pytest

pytestmark = [
    pytest.mark.report(
        None,
        area="gradients",
        apis=["tf.math.squared_difference"],
        trigger="the inputs are complex",
        when={
            "order": 1,
            "op": "SquaredDifference",
            "if": "'complex' in str(dtype)",
            "common": True,
        },
    ),
    pytest.mark.needs(tf=">=2.0"),
]


@pytest.mark.affects(">=2.0", symptom="the gradient is")
@pytest.mark.parametrize("factor", [1j, (2 - 1j)])
def test_only_the_real_part_of_a_factor_counts(repro, factor):
    repro.check_gradient(factor)


@pytest.mark.control
def test_times_the_conjugate(repro):
    repro.check_gradient(by_product=True)
