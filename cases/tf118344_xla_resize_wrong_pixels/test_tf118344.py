import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/118344",
        area="image",
        upstream="open",
        ops=["XLA+ResizeBilinear"],
        apis=["tf.image.resize"],
        trigger="a bilinear resize has certain scales, such as 3",
        when={"mode": "xla", "op": "ResizeBilinear"},
    ),
    pytest.mark.needs(tf=">=2.9"),
]


@pytest.mark.affects(">=2.9,<2.22", symptom=r"a pixel is off by \d")
@pytest.mark.parametrize(("side", "size"), [(4, 12), pytest.param(5, 15, marks=pytest.mark.slow)])
def test_compiled_resize_interpolates(repro, side, size):
    repro.check_resize(side, size)


@pytest.mark.control
def test_resize_without_xla(repro):
    repro.check_resize(jit_compile=False)
