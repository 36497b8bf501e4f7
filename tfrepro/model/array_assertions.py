"""Says in one line what the table of a failed `numpy.testing` assertion says in ten."""

import re

_LONGEST_ARRAY = 60  # characters
_LONGEST_READ = 20_000
# NumPy 1 calls the two sides x and y.
_SIDES = re.compile(r"^ (?:ACTUAL|x): (.*?)\n (?:DESIRED|y): (.*)", re.MULTILINE | re.DOTALL)
_STATISTICS = re.compile(
    r"^(Mismatched elements:|Mismatch:|\(mismatch |Max absolute difference)", re.MULTILINE
)
_COUNT = re.compile(r"^Mismatched elements: (\d+) / (\d+)", re.MULTILINE)
_DIFFERENCE = re.compile(r"^Max absolute difference(?: among violations)?: (\S+)$", re.MULTILINE)
_ARRAY = re.compile(r"array\((.*?)(?:, dtype=\S+)?\)")


def in_one_line(message: str) -> str | None:
    """Give the complaint and the two sides, or None if this is no such message.

    Sides that are too long to compare by eye give way to the number and size of the differences.
    """
    sides = _SIDES.search(message) if len(message) <= _LONGEST_READ else None
    if not sides:
        return None
    before = message[: sides.start()]
    complaint = _STATISTICS.split(before, maxsplit=1)[0]
    parts = [" ".join(complaint.split()).rstrip(":")]
    actual, desired = _values(sides[1]), _values(sides[2])
    is_short = max(len(actual), len(desired)) <= _LONGEST_ARRAY
    count, difference = _COUNT.search(before), _DIFFERENCE.search(before)
    if is_short and actual != desired and "..." not in actual + desired:
        parts.append(f"actual {actual}, desired {desired}")
    elif count and difference:
        parts.append(f"{count[1]} of {count[2]} elements differ, by up to {difference[1]}")
    elif count:
        parts.append(f"{count[1]} of {count[2]} elements differ")
    else:
        return None
    return ": ".join(filter(None, parts))


def _values(side: str) -> str:
    """Take an array's `repr` out of its call, and out of its columns."""
    text = " ".join(side.split())
    array = _ARRAY.fullmatch(text)
    if not array:
        return text
    if "'" in text or '"' in text:  # spaces in strings are part of their value
        return array[1]
    return re.sub(r"(?<=\[) | (?=[,\]])", "", array[1])
