import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/40166",
        area="saved model",
        upstream="closed",
        apis=["tf.custom_gradient", "tf.saved_model.load|tf.saved_model.save"],
        trigger="another process loads the function",
        when={"order": 1},
    ),
    pytest.mark.needs(tf=">=1.14"),
]

lost = pytest.mark.affects(">=1.14,<2.7", symptom="LookupError.*(IdentityN|CustomGradient)")


@pytest.mark.parametrize(
    ("factor", "custom"),
    [
        pytest.param(5.0, True, marks=lost),
        pytest.param(-1.0, True, marks=[lost, pytest.mark.slow]),
        pytest.param(5.0, False, marks=pytest.mark.control),
    ],
)
def test_gradient_survives_in_another_process(repro, factor, custom):
    repro.save("model", factor, custom)
    assert repro.loaded_value_and_gradient("model", at=2.0) == (2, factor)
