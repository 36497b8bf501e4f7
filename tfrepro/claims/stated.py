"""The values and the timings that a report states, in its log, its comments or its prose."""

import ast
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from tfrepro.claims.claim import CheckCall, Claim
from tfrepro.claims.outline import BARE_RESULT, Outline
from tfrepro.claims.runtime import is_value, tokens_of, values_in
from tfrepro.claims.vocabulary import either
from tfrepro.claims.words import Sentence, Stated, Words, has, values_stated_in

_MOST_LINES = 30
# What differs from run to run, or comes from elsewhere than the script.
_VARIES = either(
    r"version|^\W*(?:tf|tensorflow|keras|numpy)?\W*v?\d\.\d+\.\d+\S*( \d\S*)?$",
    r"0x[\da-f]{6}|\d ?(?:[mun\u00b5]?s|sec\w*)\b",
    r"^\d{4}-\d\d-\d\d|^[IWEF]\d{4} |^warning|\.\.\.$",
)
_OF_A_TENSOR = re.compile(
    r"tf|tensor|array|shape|dtype|numpy|\w*\d+|bool|string|id|j|tensorshape|b"
)
_DURATION = re.compile(
    r"(?<![\w.])(\d+\.\d+(?:e-\d+)?|\d+(?= ?[mun\u00b5]?s\b)) ?([mun\u00b5]s\b)?"
)
_UNITS = {"ms": 1e-3, "us": 1e-6, "\u00b5s": 1e-6, "ns": 1e-9}
_EXACT = either(
    r"precision|\bulps?\b|bit.?(?:wise|exact)|exactly|round(?:ing|-off)",
    r"negative zero|signed zero|sign of zero|-0\.0\b|sign bit",
)
_REMARK = re.compile(r"(?i)(?<=\S) +(?:(?:#|<-|←).*|\((?:correct|right|expected|ok|wrong\w*)\))$")
# In "3.5 (as delta is 1.0)" only the first is printed.
_ASIDE = re.compile(
    r"(?i)(?<=[\d\])]) +\((?=[a-z]+ [a-z])"
    r"(?![^()]*(?:should|expect|correct|right|instead|want|\bnot\b))[^()]*\) *$"
)
_DRAWN = re.compile(r"\d\.\d{3}")  # what a random number looks like
_THAN = re.compile(r"(?i)\bthan\b|compared (?:to|with)|\btimes (?:the|that of|as long)|as slow as")
_SHORT = {"numpy": "np", "tensorflow": "tf", "tensor": "tf", "xla": "jit", "graph": "function"}
_FAULTS = {"nan", "inf", "-inf", "none"}
_COMMON = {"the", "a", "is", "of", "in", "and", "to", "for", "with", "time", "line", "s", "it"}


def _is_all_values(line: str) -> bool:
    tokens = tokens_of(line)
    is_plain = all(is_value(each) or _OF_A_TENSOR.fullmatch(each) for each in tokens)
    return is_plain and any(map(is_value, tokens)) and not re.match(r"\d+[.)] *$|[-*] ", line)


def _printable(lines: list[str], outline: Outline) -> list[str]:
    """Keep the lines that the script may print, and the spans in them that it may."""
    labels = {each for each in outline.labels if re.search(r"[^\W\d]", each)}
    lengths = set(map(len, labels))

    def is_labelled(text: str) -> bool:
        words = sum(map(str.isalpha, text.split()))  # with many more, it is prose
        starts = labels.intersection(text[:length] for length in lengths)
        return any(words <= 3 + 2 * len(label.split()) for label in starts)

    texts: list[str] = []
    for line in lines:
        spans = [each for each in re.findall(r"`([^`]+)`", line) if not _is_all_values(each)]
        remark = _REMARK.search(line)
        plain = line[: remark.start()] if remark and remark[0].strip() not in outline.code else line
        texts += spans if "`" in line else [plain]
    return [t for t in texts if (is_labelled(t) or _is_all_values(t)) and not has(_VARIES, t)]


def logged_lines(words: Words, outline: Outline) -> list[str]:
    """The script's output as the report has it, less what random numbers would change."""
    lines = _printable(words.output(expected=False), outline)
    if outline.is_random:
        lines = [each for each in lines if not _DRAWN.search(each)]
    # Prose may quote a line of the log, which was still printed once.
    in_logs = Counter(map(str.strip, words.logs))
    if any(in_logs[each] for each in lines):
        printed = []
        for line in lines:
            if in_logs[line]:
                in_logs[line] -= 1
                printed.append(line)
        lines = printed
    return lines[:_MOST_LINES]


def comparison(words: Words) -> dict[str, Any]:
    """How closely values are to be compared, and what of them."""
    title = words.title
    is_of_shapes = has(r"\b(?:shapes?|rank|dtypes?)\b", title) and not has("value|result", title)
    return {"exact": bool(words.mentioning(_EXACT)) or None, "part": "shape" * is_of_shapes}


def _in_comments(outline: Outline) -> Iterator[Stated]:
    for statement in outline.steps:
        remark = outline.remarks_on(statement)
        is_content = has(r"as expected|\bcorrect\b|\bok\b|\bfine\b", remark)
        if is_content and not has("should|but|wrong|got", remark):
            continue
        if any(each in outline.results for each in ast.walk(statement)):
            remark = BARE_RESULT.sub("prints ", _ASIDE.sub("", remark))
        yield from values_stated_in(Sentence(remark, False))


class _Account:
    """What a report says that its script prints, and what it should print."""

    def __init__(self, words: Words, outline: Outline) -> None:
        self.logged = logged_lines(words, outline)
        values = [*words.values, *_in_comments(outline)]
        if expected := " ".join(_printable(words.output(expected=True), outline)[-1:]):
            values.append(Stated(expected, "right", "values", expected))
        self.part = _part_of(values, words)
        self._values = [v for v in values if v.part == self.part or "Tensor" in v.value]
        if outline.is_random and self.part == "values":
            self._values = [each for each in self._values if not _DRAWN.search(each.value)]
        self.wrong = self._wrong(outline)
        self.seen = {self.tokens(each) for each in (*self.logged, *_texts(self.wrong))}
        self.right = [
            each for each in self._right(outline) if self.tokens(each.value) not in self.seen
        ]
        if not any(is_value(token) for line in self.logged for token in tokens_of(line)):
            self.logged = []
        if self.logged:  # the log is the fuller account, but a fault counts wherever it turns up
            self.wrong = [each for each in self.wrong if each.value in _FAULTS]

    def tokens(self, text: str) -> tuple[str, ...]:
        """Spell a value so that 1 and 1.0 are one."""
        is_numeric = self.part != "type"
        found = values_in(text, self.part)
        return tuple(repr(float(t)) if is_numeric and t[-1] in "0123456789." else t for t in found)

    def _on(self, side: str) -> list[Stated]:
        first: dict[tuple[str, ...], Stated] = {}
        for each in self._values:
            if each.side == side and self.tokens(each.value):
                first.setdefault(self.tokens(each.value), each)
        return list(first.values())

    def _wrong(self, outline: Outline) -> list[Stated]:
        wrong, has_a_right = self._on("wrong"), bool(self._on("right"))
        code = re.sub(r"#.*|print\(.*", "", outline.code.lower())
        fed = set(re.findall(r"\b(?:nan|inf)\b", code))
        others = [each for each in wrong if each.value.lstrip("-+") not in fed]
        if others or not has_a_right:  # a NaN that the script is given may mean the input
            wrong = others
        if not (wrong or self.logged):
            plain = self._on("plain")
            odd = [each for each in plain if each.value in {*_FAULTS, "0"} or each.value[0] in "[("]
            wrong = plain if has_a_right else odd
        # "NaN" in the title and "[nan, 1]" in the text are one statement: the fuller one counts.
        tokens = [self.tokens(each.value) for each in wrong]
        inside = {(token,) for each in tokens if len(set(each)) > 1 for token in each}
        return [each for each in wrong if self.tokens(each.value) not in inside]

    def _right(self, outline: Outline) -> list[Stated]:
        if self._on("right") or not self.seen:
            return self._on("right")
        constants = (node.value for node in outline.nodes if isinstance(node, ast.Constant))
        given = {self.tokens(f"{each}") for each in constants if isinstance(each, int | float)}
        return [each for each in self._on("plain") if self.tokens(each.value) not in given]

    @property
    def is_settled(self) -> bool:
        """Whether other output than the reported shows the bug to be absent."""
        wrong = [self.tokens(each.value) for each in self.wrong]
        is_a_fault = self.part == "values" and any(_FAULTS & {*t} or t == ("0.0",) for t in wrong)
        seen = {token for each in self.seen for token in each}
        is_news = any({*self.tokens(each.value)} - seen for each in self.right)
        return is_a_fault or is_news or bool(self.right and not self.logged)


def _as_python_prints(values: list[str]) -> list[str]:
    return [each.capitalize() if each in ("true", "false", "none") else each for each in values]


def _texts(values: list[Stated]) -> list[str]:
    return [each.value for each in values]


def value_claim(words: Words, outline: Outline) -> Claim | None:
    told = _Account(words, outline)
    logged, wrong, right = told.logged, _texts(told.wrong), _texts(told.right)
    prints = outline.prints or has(r"\.(?:fit|evaluate)\(", outline.code)
    if not (logged or (prints and (wrong or right))):
        return None
    shown = " | ".join(logged) or " and ".join(_as_python_prints(wrong))
    wanted = " or ".join(_as_python_prints(right))
    said = [f"prints `{shown[:200]}`"] * bool(shown) + [f"should print `{wanted}`"] * bool(wanted)
    how = {"part": told.part.removeprefix("values"), "exact": comparison(words)["exact"]}
    return Claim(
        "value",
        "it " + ", and ".join(said),
        " ".join(dict.fromkeys(each.words for each in (*told.wrong, *told.right))) or shown,
        check=CheckCall.of("Prints", logged=logged, wrong=wrong, right=right, **how),
        needs_a_witness=not told.is_settled,
    )


def _part_of(values: list[Stated], words: Words) -> str:
    """Whether the report is about values, a shape or a type."""
    parts = {each.part for each in [v for v in values if v.side != "plain"] or values}
    for part, pattern in (("shape", "shape|rank|dimension"), ("type", "type")):
        if part in parts and (has(pattern, words.title) or "values" not in parts):
            return part
    return "values"


def durations(words: Words) -> list[float]:
    """The timings in the report's log, in seconds."""
    found = []
    for line in words.logs:
        if not has(r"^\d{4}-|^[IWEF]\d{4}|ratio|\dx\b|speedup|slowdown", line):
            found += _DURATION.findall(re.sub(r"\d+\.\d+\.\d+\S*|\u00b1.*", "", line))[-1:]
    return [float(number) * _UNITS.get(unit, 1) for number, unit in found]


def least_factor(words: Words) -> float:
    """The 8 of "8x slower", or 0."""
    prose = " ".join(each.text for each in words.sentences)
    return min(map(float, re.findall(r"(\d+(?:\.\d+)?) ?(?:x|\u00d7|times)\b", prose)), default=0)


def slow_and_fast(words: Words) -> tuple[str, str]:
    """The words that name the slow side, and those that name the fast one."""
    slow: set[str] = set()
    fast: set[str] = set()
    for sentence in words.sentences:
        before, *after = _THAN.split(sentence.text.replace("_", " "), maxsplit=1)
        if after:
            one, other = (fast, slow) if has("faster|quicker|less", before) else (slow, fast)
            one.update(tokens_of(before))
            other.update(tokens_of(after[0]))
    for side in (slow, fast):
        side.update([_SHORT[word] for word in side if word in _SHORT])
        side.difference_update(_COMMON, [each for each in side if is_value(each)])
    return " ".join(sorted(slow - fast)), " ".join(sorted(fast - slow))
