"""Does a script print what a report quotes? People round numbers, and punctuate as they like."""

import re
from typing import List, Sequence

from .printed import is_number, same_token, split_text, tokens_of


def words_of(text: str) -> List[str]:
    """Give the words and numbers of a text, in lower case."""
    return [token.lower() for token in split_text(text) if re.search(r"[A-Za-z_\d]", token)]


def outline_of_line(line: str) -> List[str]:
    """Give the words, numbers and square brackets of a printed line, without its noise."""
    return [token.lower() for token in tokens_of(line) if re.search(r"[][A-Za-z_\d]", token)]


def is_value(word: str) -> bool:
    """Say whether a word in lower case is a number, or stands where a number might."""
    return is_number(word) or word in ("nan", "inf", "-inf", "none", "true", "false", "unknown")


def rounding_of(stated: str) -> float:
    """Give half a unit of a number's last decimal. A number such as 0.5 or 3 is taken as exact."""
    digits, _, exponent = stated.partition("e")
    decimals = len(digits.partition(".")[2])
    if not (is_number(stated) and decimals and len(digits.strip("-+.0").replace(".", "")) > 1):
        return 0
    return 0.51 * 10.0 ** max(-400, min(300, int(exponent or 0) - decimals))


def is_as_stated(stated: Sequence[str], seen: Sequence[str], tolerance: float) -> bool:
    """Compare two lists of tokens, to the digits that were stated."""
    if len(stated) != len(seen):
        return False
    return all(same_token(a, b, tolerance, rounding_of(a)) for a, b in zip(stated, seen))


def count_rows(text: str) -> int:
    """Count the innermost brackets that hold more than one value."""
    return sum(len(words_of(row)) > 1 for row in re.findall(r"\[([^][]*)\]", text))


def values_in(text: str, part: str = "values") -> List[str]:
    """Take the values, the shape or the type from what was printed, without its label."""
    if part == "type":
        return re.findall(r"\b(?:b?float|u?int|complex)\d+|\bbool\b|\bstring\b", text)[-1:]
    shapes = re.findall(r"shape=(\(.*?\)|None|<unknown>)", text)
    if part == "shape" and shapes:
        text = shapes[-1]
    text = re.sub(r"shape=\(.*?\)|dtype=\w+|\bid=\d+|Variable '\S*'|Dimension", "", text)
    if part == "shape":
        text = re.sub(r"<unknown>|\?", "None", text)
    for piece in reversed(re.split("[:=]|->", text)):
        values = [word for word in words_of(piece) if is_value(word)]
        if values:
            return values
    return []
