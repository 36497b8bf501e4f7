import pytest

pytestmark = pytest.mark.report(
    "https://github.com/tensorflow/tensorflow/issues/118675",
    area="optimiser",
    upstream="closed",
    ops=["Tanh+ArgMax"],
    apis=["tf.tanh", "tf.argmax"],
    trigger="tanh saturates at two entries",
    when={
        "mode": "optimiser",
        "op": "Tanh>ArgMax",
        "if": "(argmax(x, other) != argmax(tanh(x), other)).any()",
    },
)


@pytest.mark.affects(">=1.14,<2.22", symptom=r"got \[1[ 1]*\] for \[0[ 0]*\]")
@pytest.mark.parametrize("rows", [1, 8])
def test_first_saturated_entry_wins(repro, rows):
    repro.check_argmax(rows)


@pytest.mark.control
def test_tanh_followed_by_a_clip(repro):
    repro.check_argmax(clip=True)
