import pytest

pytestmark = [
    pytest.mark.report(
        None,
        area="shapes",
        apis=["tf.vectorized_map", "tf.linalg.matmul"],
        trigger="the mapped matrices are empty, and the other factor is the same for all",
    ),
    pytest.mark.needs(tf=">=2.0"),
]


@pytest.mark.affects(">=2.0", symptom="the products have the shape")
@pytest.mark.parametrize(("batch", "columns"), [(2, 4), (3, 7)])
def test_an_empty_product_keeps_its_columns(repro, batch, columns):
    repro.check_shape(batch, 0, columns)


@pytest.mark.control
def test_matmul_of_the_whole_batch(repro):
    repro.check_shape(vectorized=False)
