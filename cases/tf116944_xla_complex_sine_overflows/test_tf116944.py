import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/116944",
        area="xla",
        upstream="open",
        ops=["XLA+complex64()+Sin", "XLA+complex64()+Cos"],
        apis=["tf.math.sin|tf.math.cos"],
        trigger="a complex64 input has an imaginary part near 88 in size",
        when={
            "mode": "xla",
            "op": "Sin|Cos",
            "if": "dtype == 'complex64' and (abs(abs(imag(x)) - 88.5) < 1).any()",
            "common": True,
        },
    ),
    pytest.mark.needs(tf=">=2.5"),
]


@pytest.mark.affects(">=2.5", symptom=r"(sin|cos) gives .*(inf|nan)")
@pytest.mark.parametrize("name", ["sin", pytest.param("cos", marks=pytest.mark.slow)])
def test_result_is_finite(repro, name):
    repro.check_finite(name)


@pytest.mark.control
def test_computed_in_complex128(repro):
    repro.check_finite(widen=True)
