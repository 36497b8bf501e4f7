import pytest

pytestmark = [
    pytest.mark.report(
        None,
        area="math",
        apis=["tf.norm"],
        trigger="a float16 vector is shorter than 0.0078",
        when={
            "op": "Sqrt",
            "inside": "norm",
            "if": "dtype == 'float16' and (x == finfo('float16').tiny).any()",
            "common": True,
        },
    ),
    pytest.mark.needs(tf=">=2.0"),
]


@pytest.mark.affects(">=2.22", symptom="the norm is 0.0078")
@pytest.mark.parametrize("scale", [0.001, 0.0005])
def test_a_short_vector_has_its_length(repro, scale):
    repro.check_norm(scale)


@pytest.mark.control
def test_in_float32(repro):
    repro.check_norm(widen=True)
