"""stft raises an error for a signal shorter than a frame, unless the frame length is a power of 2.

Such a signal has no frames, and the result should be empty. rfft does not pad an empty input to the
length of the transform, and its kernel then refuses the input as too short.

Found by fuzzing, and not reported upstream. Pull request 126909 is about another effect of that: a
transform of no samples is left unwritten.

Workaround: pad the signal to the length of one frame.
"""

import tensorflow as tf


def check_frames(frame_length=400, pad=False):
    signal = tf.ones([100])
    if pad:
        signal = tf.pad(signal, [[0, frame_length - 100]])
    found = tf.signal.stft(signal, frame_length, 160).numpy().shape
    assert found == (int(pad), 257), f"the shape is {found}"


if __name__ == "__main__":
    check_frames()
