"""What a notebook has saved of an error."""

import pytest

from tfrepro.source.notebook import CellOutput

TRACEBACK = ["\x1b[0;31mValueError\x1b[0m   Traceback", "\x1b[0;31mValueError\x1b[0m: bad\nshape"]


@pytest.mark.parametrize(
    ("saved", "traceback", "message"),
    [
        ("ignored", TRACEBACK, "bad\nshape"),
        ("ignored", [], ""),
        ("its own", TRACEBACK, "its own"),
        ("ignored", ["ValueError: ignored"], ""),
        ("ignored", ["some.module.ValueError: bad", "shape"], "bad\nshape"),
        ("ignored", ["ValueError: in f:\nValueError: inner"], "in f:\nValueError: inner"),
        ("ignored", ["ValueError: a\n\nDuring handling of the above\n\nValueError: b"], "b"),
        ("ignored", [*TRACEBACK, "", "-" * 75 + "\nNOTE: If your import fails"], "bad\nshape"),
    ],
)
def test_colab_keeps_the_message_only_in_the_traceback(saved, traceback, message):
    error = CellOutput("error", "ValueError", saved, traceback)
    assert str(error).endswith(f"\nValueError: {message}")
