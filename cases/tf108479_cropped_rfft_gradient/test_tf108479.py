import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/pull/108479",
        area="gradients",
        upstream="open",
        apis=["tf.signal.rfft"],
        trigger="fft_length is shorter than the signal",
        when={"order": 1},
    ),
    pytest.mark.needs(tf=">=1.1"),
]

each_length = pytest.mark.parametrize(("samples", "fft_length"), [(6, 4), (9, 8)])


@pytest.mark.affects(
    ">=1.1", symptom=r"ValueError: (Dimensions must be equal|Shapes .* are not|Incompatible shapes)"
)
@each_length
def test_cropped_samples_have_zero_gradient(repro, samples, fft_length):
    repro.check_gradient(samples, fft_length)


@pytest.mark.control
@pytest.mark.needs(tf=">=1.3")  # before, the gradient has no kernel for the CPU
def test_signal_sliced_first(repro):
    repro.check_gradient(slice_first=True)
