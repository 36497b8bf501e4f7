"""Sizes, times, counts and ratios as people write them."""

import math
import re

from tfrepro.errors import UsageError


def parse_size(text: str) -> int:
    """Read a size such as "500MB" or "1.5 GB" as bytes. A bare number means gigabytes."""
    match = re.fullmatch(r"(\d+(?:\.\d+)?) *(?:([KMGT])(I?)B?)?", text.strip().upper())
    if not match:
        raise UsageError(f"{text!r} is not a size: write it like 500MB or 30GB.")
    number, unit, binary = match.groups()
    scale: int = (1024 if binary else 1000) ** ("KMGT".index(unit or "G") + 1)
    return round(float(number) * scale)


def format_size(size: float) -> str:
    for unit, scale in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if abs(size) >= scale * 0.9995:
            return f"{size / scale:.3g} {unit}"
    return f"{size:.0f} B"


def format_seconds(seconds: float) -> str:
    for unit, scale in (("s", 1), ("ms", 1e-3), ("us", 1e-6)):
        if seconds >= scale:
            return f"{format_number(seconds / scale)} {unit}"
    return f"{format_number(seconds * 1e9)} ns"


def format_number(number: float) -> str:
    return f"{number:.0f}" if abs(number) >= 100 else f"{number:.3g}"


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number} {noun if number == 1 else plural or noun + 's'}"


def minutes(seconds: float) -> str:
    return counted(math.ceil(seconds / 60), "minute")
