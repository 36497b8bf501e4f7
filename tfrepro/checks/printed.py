"""Do two texts say the same, apart from what differs from run to run or from NumPy to NumPy?

A text is cleared of noise and split into tokens: numbers, words and signs. Numbers are compared as
numbers, and all else by its spelling. Spacing is of no account, and brackets are.
"""

import math
import re
import time
from typing import List, Sequence

COLOUR = r"\x1b\[[\d;]*[A-Za-z]"
LOG_LINE = (
    r"(?m)^(?:\d{4}-\d\d-\d\d [\d:.]+: [IWEF] |[IWEF]\d{4} [\d:.]+ |[IWEF] tensorflow/|"
    r"(?:INFO|WARNING|ERROR):(?:tensorflow|absl):|WARNING: All log messages).*"
)
_NOISE = [
    (r"\r\n", "\n"),
    (LOG_LINE, ""),
    (COLOUR, ""),
    (r"(?m)^.*[\r\x08](?!$)", ""),  # what a progress bar has overwritten
    (r"\[[=>.]{10,}\]|[\u2501\u2500]{10,}", ""),
    (r"(?<=at )0x[0-9a-fA-F]+\b|\b0x[57f][0-9a-f]{11}\b", "ADDRESS"),
    (r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d(?::\d\d(?:[.,]\d+)?)?|\b\d\d:\d\d:\d\d(?:\.\d+)?", "TIME"),
    (r"\b\d+(?:\.\d+)?(?:e-\d+)? ?(?:[nu\xb5m]?s|secs?|seconds)\b(?:/\w+)?", "DURATION"),
    (r"(?:/tfrepro-\w+(?:/tmp\w+)?|/tmp(?=/\.))/(?:\.tmp(?:/\w+)?)?", "/SCRATCH/"),
    (r"(?<=Tensor: )id=\d+, ", ""),  # eager tensors showed one until 2.1
    (r"(?<=\]),\s+dtype=bool(?=\))", ""),
    (r"(\barray\([^()]*\.\.\.[^()]*\]),\s+shape=\([\d, ]+\)", r"\1"),  # NumPy 2.2 added it
    (r"\.\.\.,", "..."),
]
_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"


def split_text(text: str) -> List[str]:
    """Split text into numbers, words and signs. A scalar of NumPy's is taken for its value."""
    text = re.sub(r"\b(?:np|numpy)\.(True|False)_", r"\1", text)
    scalar = r"\b(?:np|numpy)\.(?:u?int|float|complex|longdouble|str_|bytes_)\d*\(([^()]*)\)"
    return re.findall(_NUMBER + r"|-(?i:inf)\b|[A-Za-z_]\w*|\S", re.sub(scalar, r"\1", text))


def tokens_of(text: str) -> List[str]:
    """Split what a program printed, without log lines, addresses, durations and the like."""
    for pattern, replacement in _NOISE:
        text = re.sub(pattern, replacement, text)
    for number in re.findall(r"\b\d{10}\.\d+", text):
        if abs(float(number) - time.time()) < 24 * 3600:
            text = text.replace(number, "TIME")
    return split_text(text)


def without_release(text: str, release: str) -> str:
    """Replace each spelling of TensorFlow's version, which most reports print, by one word."""
    spellings = {
        release,
        release.replace("rc", "-rc").replace(".dev", "-dev"),
        release.split(".post")[0],
    }
    pattern = "|".join(map(re.escape, sorted(spellings, key=len, reverse=True)))
    return re.sub(rf"(?<![\d.])(?:{pattern})(?!\d)", "RELEASE", text) if release else text


def is_number(token: str) -> bool:
    """Say whether a token is a number. One of over 100 characters is taken for a word."""
    return len(token) <= 100 and bool(re.fullmatch(_NUMBER, token))


def same_token(one: str, other: str, tolerance: float = 1e-5, slack: float = 0) -> bool:
    """Compare two tokens. Numbers may differ by the relative `tolerance`, or by `slack`.

    Two whole numbers must be equal. With no tolerance all must be, and -0 is not 0.
    """
    if not (is_number(one) and is_number(other)):
        return one == other
    if not tolerance and repr(float(one)) != repr(float(other)):
        return False
    if one.lstrip("-+").isdigit() and other.lstrip("-+").isdigit():
        return int(one) == int(other)
    # NumPy rounds to eight decimals, and gives the tiniest float32 values as few digits as one.
    size = min(abs(float(one)), abs(float(other)))
    if size >= 1e-45:
        slack = max(slack, 1.01e-8 if size >= 1e-4 else 7.1e-46)
    return math.isclose(float(one), float(other), rel_tol=tolerance, abs_tol=slack)


def same_tokens(
    one: Sequence[str], other: Sequence[str], tolerance: float = 1e-5, slack: float = 0
) -> bool:
    """Compare two lists of tokens, pair by pair."""
    if len(one) != len(other):
        return False
    return all(same_token(ours, theirs, tolerance, slack) for ours, theirs in zip(one, other))


def same_text(one: str, other: str, tolerance: float = 1e-5, slack: float = 0) -> bool:
    """Compare what two runs printed."""
    return same_tokens(tokens_of(one), tokens_of(other), tolerance, slack)
