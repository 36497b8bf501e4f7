import pytest

pytestmark = [
    pytest.mark.report(
        None,
        area="math",
        apis=["tf.signal.stft"],
        trigger="the signal is shorter than a frame, and the frame shorter than the transform",
    ),
    pytest.mark.needs(tf=">=2.0"),
]


@pytest.mark.affects(">=2.0", symptom="(?s)InvalidArgumentError.*must have length of at least")
@pytest.mark.parametrize("frame_length", [400, 511])
def test_a_short_signal_has_no_frames(repro, frame_length):
    repro.check_frames(frame_length)


@pytest.mark.control
def test_padded_to_one_frame(repro):
    repro.check_frames(pad=True)
