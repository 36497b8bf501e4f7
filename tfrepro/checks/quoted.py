"""Is a line that a report quotes one that a script has printed?

People round numbers, punctuate as they like, and paste the `repr` of another NumPy. So a line is
taken apart into its label, its values, its shape and its dtype, and those are compared.
"""

import re
from typing import List, Sequence

from .printed import is_number, same_token, split_text, tokens_of

FAULTS = ("nan", "inf", "-inf")
_OF_A_REPR = "tf np jnp tensor array numpy variable tensorshape dimension j b out shape dtype"
_DTYPE = r"(?:b?float|u?int|complex)\d+"


def words_of(text: str) -> List[str]:
    """Give the words and numbers of a text, in lower case."""
    return [token.lower() for token in split_text(text) if re.search(r"\w", token)]


def is_value(word: str) -> bool:
    """Say whether a word in lower case is a number, or stands where a number might."""
    is_special = word in (*FAULTS, "none", "true", "false", "unknown", "empty")
    return is_special or is_number(word) or bool(re.fullmatch(_DTYPE, word))


def rounding_of(stated: str) -> float:
    """Give half a unit of a number's last decimal. A number such as 0.5 or 3 is taken as exact."""
    digits, _, exponent = stated.partition("e")
    decimals = len(digits.partition(".")[2])
    if not (is_number(stated) and decimals and len(digits.strip("-+.0").replace(".", "")) > 1):
        return 0
    return 0.51 * 10.0 ** max(-400, min(300, int(exponent or 0) - decimals))


def is_as_stated(stated: Sequence[str], seen: Sequence[str], tolerance: float = 1e-5) -> bool:
    """Compare two lists of values, to the digits that were stated."""

    def are_alike(one: str, other: str) -> bool:
        if not tolerance and is_number(one) and is_number(other) and float(one) and float(other):
            return abs(float(one) - float(other)) <= rounding_of(one)
        return same_token(one, other, tolerance, rounding_of(one))

    return len(stated) == len(seen) and all(map(are_alike, stated, seen))


def is_a_slip(stated: Sequence[str], seen: Sequence[str]) -> bool:
    """Say whether two lists differ in one long number only, by one digit or by two swapped."""
    unlike = [pair for pair in zip(stated, seen) if not is_as_stated(pair[:1], pair[1:])]
    if len(stated) != len(seen) or len(unlike) != 1:
        return False
    one, other = unlike[0]
    places = [place for place, pair in enumerate(zip(one, other)) if pair[0] != pair[1]]
    is_swapped = len(places) == 2 and places[1] - places[0] == 1 and sorted(one) == sorted(other)
    is_long = len(one) == len(other) and len(one.strip("-0.").replace(".", "")) >= 5
    return is_long and (len(places) == 1 or is_swapped)


class Entry:
    """A line of output, or several that brackets hold together."""

    def __init__(self, text: str) -> None:
        self.text = text.strip()
        shapes = re.findall(r"shape=(\(.*?\)|None|<unknown>)", text)
        self.shape = words_of(" ".join(shapes).replace("?", "None")) if shapes else None
        self.dtype = re.findall(r"dtype=(?:tf\.|np\.|<dtype: )?'?(\w+)", text)[:1]
        details = r"shape=(\(.*?\)|None|<unknown>)|dtype=[\w.']+|\b(id|name|sparse|ragged)=\S+"
        text = re.sub(details + r"|(Variable|Tensor) ?\(?['\"]\S*:\d['\"]", "", text)
        text = re.sub(r"^Out ?(\[\d*\])?:", "", re.sub(r"(?<![\w)])\(\)|\[\]", " empty ", text))
        words = [token.lower() for token in tokens_of(text.replace("(?", "(None"))]
        self.values = [word for word in words if is_value(word)]
        plain = (word for word in words if re.search(r"\w", word) and not is_value(word))
        self.label = [word for word in plain if word not in _OF_A_REPR.split()]
        widths = [len(words_of(row)) for row in re.findall(r"\[([^][]*)\]", text)]
        self.is_nested = bool(re.search(r"\[\s*\[", text))
        self.is_a_column = self.is_nested and set(widths) == {1}
        self.rows = len(widths) if self.is_a_column else sum(width > 1 for width in widths)

    @property
    def has_values(self) -> bool:
        return bool(self.values or self.shape is not None)

    def has_the_label_of(self, printed: "Entry") -> bool:
        """Say whether this quote is of the same line, whatever its values."""
        return self.has_values == printed.has_values and self.label == printed.label

    def has_the_rows_of(self, printed: "Entry") -> bool:
        """Say whether the values are laid out alike. People type a column as a flat list."""
        is_flattened = printed.is_a_column and not self.is_nested
        return is_flattened or 0 in (self.rows, printed.rows) or self.rows == printed.rows

    def quotes(self, printed: "Entry", tolerance: float = 1e-5) -> bool:
        """Say whether this is the printed line. One of the two may lack a label, or a detail."""
        ours, theirs = set(self.label), set(printed.label)
        if not (ours <= theirs or theirs <= ours) or not (self.has_values or ours == theirs):
            return False
        if len({*self.dtype, *printed.dtype}) > 1 or not self.has_the_rows_of(printed):
            return False
        if self.shape is not None and printed.shape is not None and self.shape != printed.shape:
            return False
        if not self.values and (self.shape is None) != (printed.shape is None):
            return False
        return is_as_stated(self.values, printed.values, tolerance)


def entries_in(text: str) -> List[Entry]:
    """Split output into entries, without those that say nothing."""
    texts: List[str] = []
    depth = held = 0
    for line in text.splitlines():
        if depth > 0 and held < 200 and not re.match(r"[A-Z][a-z]|[a-z]+ [a-z]+ ", line):
            texts[-1] += f"\n{line}"
            held += 1
        else:
            texts.append(line)
            depth = held = 0
        line = re.sub(r"\x1b\[", "", line)
        depth += sum(map(line.count, "([")) - sum(map(line.count, ")]"))
    return [entry for entry in map(Entry, texts) if entry.has_values or entry.label]
