"""Checks that two results which should agree do so, such as an eager one and a compiled one."""

import itertools
import math
import re
from typing import Any, Dict, Iterator, List, Optional, Sequence, Tuple

from .arrays import rounding_in
from .findings import IDLE, OPEN, RIGHT, SHOWS, Finding, Transcript
from .output import shortened
from .printed import is_number, same_token
from .values import ValueCheck, numbers_of

# The ways of computing a value that reports set against each other.
_WAY = (
    r"eager(ly)?|graph|static|symbolic|dynamic|function|func|fn|xla|jit|jitted|compiled?|autograph"
    r"|numpy|np|scipy|torch|pytorch|jax|python|py|reference|ref|expected|actual|got|manual|tf"
    r"|tensorflow|keras|cpu|gpu|tflite|lite|loaded|restored|reloaded|numerical|theoretical"
    r"|analytical|traced|plain"
)
# Values that are told apart by these alone may well be meant to differ.
_CASE = (
    r"with|without|no|non|on|off|before|after|original|orig|forward|fwd|backward|reverse|rev"
    r"|mode|true|false|(b?float|fp|f|bf|u?int|complex)\d+|half|double"
)
_FILLERS = "result output out res value execution float int repr round tolist"
_IS_A_DIFFERENCE = r"(?i)\bdiff(erence)?\b|_diff\b|\babs\b.*\bminus\b"
_LEAST_GAP = 1e-300
_LEAST_ROUNDING, _ROUNDING_OF_A_GUESS = 1e-4, 1e-2


def gap_between(one: Any, other: Any) -> Optional[float]:
    """Give how far two values are apart, as a share of the largest. None if that means nothing."""
    ours, theirs = numbers_of(one), numbers_of(other)
    if not (ours and theirs):
        are_strings = all(re.match(r"\[*b'", value["text"]) for value in (one, other))
        return (0 if one["text"] == other["text"] else math.inf) if are_strings else None
    if "shape" in one and "shape" in other and one["shape"] != other["shape"]:
        is_a_row = len(one["shape"]) != len(other["shape"]) and ours == theirs
        return None if is_a_row or not (one["shape"] and other["shape"]) else math.inf
    sums = (one.get("sums", []), other.get("sums", []))
    return max(gap_of_numbers(ours, theirs), gap_of_numbers(*sums))


def gap_of_numbers(ours: List[str], theirs: List[str]) -> float:
    pairs = list(zip(ours, theirs))
    if pairs[1:] and "none" in pairs[0]:
        del pairs[0]  # a batch of any size
    unlike = [pair for pair in pairs if pair[0] != pair[1]]
    are_whole = all(number.lstrip("-").isdigit() for number in ours + theirs)
    are_near = not are_whole and all(is_number(number) for pair in unlike for number in pair)
    if len(ours) != len(theirs) or (unlike and not are_near):
        return math.inf
    size = max([abs(float(number)) for number in ours + theirs if is_number(number)], default=0)
    gaps = [abs(float(a) - float(b)) / (size or 1) for a, b in unlike]
    has_signed_zeros = any(sorted(pair) == ["-0.0", "0.0"] for pair in unlike)
    return max([*gaps, _LEAST_GAP if has_signed_zeros else 0])


class Disagrees(ValueCheck):
    """Values that should agree do not.

    They are those that the script compares, or whose labels differ in words such as "eager" and
    "XLA". If the report says that some `differ`, they may also be its two cases, or its only two.
    """

    differ = False
    pair: Sequence[str] = ()  # two places that work on the same input
    rounding = 0.0  # that is allowed in any case

    def judge(self, run: Transcript) -> Finding:
        shown = list(self.shown_in(run))
        findings = list(self.of_its_own_comparisons(shown)) or list(self.of_pairs(shown))
        for state in (SHOWS, OPEN, RIGHT):
            for finding in findings:
                if finding.state == state:
                    return finding if state == SHOWS else self.unless_stopped(run, finding)
        if not self.witnessed:
            return Finding(IDLE)
        return self.unless_stopped(run, Finding(OPEN, "it shows nothing to compare"))

    def of_its_own_comparisons(self, shown: List[Any]) -> Iterator[Finding]:
        for event, value in shown:
            numbers, words = set(value.get("numbers", ())), f"{value['words']} {value['label']}"
            if numbers and numbers <= {"true", "false"}:
                if not re.search(r"(?i)close|(?<!not.)equal|\bmatch|\bsame", words):
                    continue
                state = SHOWS if "false" in numbers else RIGHT
            elif len(numbers) == 1 and re.search(_IS_A_DIFFERENCE, words):
                gap = abs(float(numbers.pop()))
                state = RIGHT if gap < 1e-5 else OPEN if gap < 1e-2 or not self.differ else SHOWS
            else:
                continue
            told = f"it prints {shortened(event['text'])}"
            yield Finding(state, told, is_asked_for=self.differ, at=[event["place"]])

    def of_pairs(self, shown: List[Any]) -> Iterator[Finding]:
        pairs = list(self.by_their_labels(shown, _WAY))
        if self.differ and not pairs:
            two = [pair for pair in shown if pair[0]["place"] in self.pair]
            pairs = list(self.by_their_labels(shown, _CASE)) or [(*two, False)] * (len(two) == 2)
        for (first, one), (second, other), is_labelled in pairs:
            gap = gap_between(one, other)
            kinds = {value.get("dtype", "").rstrip("0123456789") for value in (one, other)} - {""}
            if gap is None or (len(kinds) > 1 and not is_labelled):  # a count beside a value
                continue
            types = f"{one.get('dtype', '')} {other.get('dtype', '')}"
            least = _LEAST_ROUNDING if is_labelled else _ROUNDING_OF_A_GUESS
            bound = max(self.rounding, max(least, rounding_in(types)) if self.tolerance else 0)
            allowed = max(_LEAST_ROUNDING, self.rounding, rounding_in(types))
            # A small value may be wrong beside a large one, so each is held to its own size too.
            each = zip(numbers_of(one), numbers_of(other))
            is_each_near = all(
                same_token(*pair, allowed, 1e-6) for pair in each if "none" not in pair
            )
            is_near = gap <= allowed and (is_each_near or self.witnessed)
            sides = (shortened(f"{value['label']} {value['text']}")[:120] for value in (one, other))
            yield Finding(
                SHOWS if gap > bound else RIGHT if is_near else OPEN,
                " against ".join(sides),
                is_asked_for=self.differ and (is_labelled or self.witnessed),
                at=sorted({first["place"], second["place"]}),
                rounding=float(f"{gap / 30:.2g}")
                if gap < math.inf
                else None,  # far less is another matter
            )

    def by_their_labels(self, shown: List[Any], telling: str) -> Iterator[Tuple[Any, ...]]:
        """Pair values whose labels differ in a `telling` word, and say if one names a way."""
        groups: Dict[Any, Dict[Any, List[Any]]] = {}
        for event, value in shown:
            name = value["label"]
            if not re.search("[A-Za-z]", name):
                name = re.sub(r"\b(numpy|tf|np)\b", "", value["words"])
            words = set(re.findall(r"[a-z]+\d*", name.lower())) - set(_FILLERS.split())
            side = frozenset(word for word in words if re.fullmatch(f"{_WAY}|{_CASE}", word))
            if side:
                sides = groups.setdefault(frozenset(words - side), {})
                sides.setdefault(side, []).append((event, value))
        for group in groups.values():
            for one, other in itertools.combinations(group, 2):
                if any(re.fullmatch(telling, word) for word in one ^ other):
                    names_a_way = any(re.fullmatch(_WAY, word) for word in one | other)
                    yield from ((*pair, names_a_way) for pair in zip(group[one], group[other]))
