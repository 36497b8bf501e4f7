import pytest
from hypothesis import example, given
from hypothesis import strategies as st

pytestmark = [
    pytest.mark.report(
        "https://github.com/keras-team/keras/issues/19261",
        area="keras",
        upstream="closed",
        ops=["UpSampling2D()+channels_first()+ResizeBilinear"],
        apis=["keras.layers.UpSampling2D"],
        trigger='the interpolation is not "nearest", and the channels come first',
    ),
    pytest.mark.needs(tf=">=2.0"),
]


@pytest.mark.affects("==2.16.1", symptom=r"the shape is \(1, 2, 8, 4\)")
@pytest.mark.examples(3)
@example(shape=(1, 2, 3, 4))
@given(shape=st.tuples(*[st.integers(1, 5)] * 4))
def test_height_and_width_double(repro, shape):
    repro.check_size_doubles(shape)


@pytest.mark.control
def test_channels_moved_to_the_end(repro):
    repro.check_size_doubles(transpose=True)
