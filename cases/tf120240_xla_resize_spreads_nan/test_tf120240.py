import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/120240",
        area="image",
        upstream="closed",
        ops=["XLA+ResizeBilinear"],
        apis=["tf.image.resize"],
        trigger="a bilinear resize meets a NaN pixel",
        when={"mode": "xla", "op": "ResizeBilinear", "if": "isnan(x).any()", "common": True},
    ),
    pytest.mark.needs(tf=">=2.9"),
]


@pytest.mark.affects(">=2.9,<2.22", symptom="the far corner is nan")
@pytest.mark.parametrize("poison", ["nan", pytest.param("inf", marks=pytest.mark.slow)])
def test_bad_pixel_stays_local(repro, poison):
    repro.check_far_corner(poison)


@pytest.mark.control
def test_resize_without_xla(repro):
    repro.check_far_corner(jit_compile=False)
