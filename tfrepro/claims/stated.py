"""Reads the values and the timings that a report states, in its log, its comments or its prose."""

import ast
import itertools
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from tfrepro.checks.quoted import is_value, outline_of_line, values_in, words_of
from tfrepro.claims.claim import CheckCall, Claim
from tfrepro.claims.outline import BARE_RESULT, Outline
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
    tokens = words_of(line)
    is_plain = all(is_value(token) or _OF_A_TENSOR.fullmatch(token) for token in tokens)
    return is_plain and any(map(is_value, tokens)) and not re.match(r"\d+[.)] *$|[-*] ", line)


def _printable(lines: list[str], outline: Outline) -> list[str]:
    """Keep the lines that the script may print, and the spans in them that it may."""
    labels = {label for label in outline.labels if re.search(r"[^\W\d]", label)}
    lengths = set(map(len, labels))

    def is_labelled(text: str) -> bool:
        words = sum(map(str.isalpha, text.split()))  # with many more, it is prose
        starts = labels.intersection(text[:length] for length in lengths)
        return any(words <= 3 + 2 * len(label.split()) for label in starts)

    texts: list[str] = []
    for line in lines:
        remark = _REMARK.search(line)
        if "`" in line:
            texts += [span for span in re.findall(r"`([^`]+)`", line) if not _is_all_values(span)]
        elif remark and remark[0].strip() not in outline.code:
            texts.append(line[: remark.start()])
        else:
            texts.append(line)
    steady = (text for text in texts if not has(_VARIES, text))
    return [text for text in steady if is_labelled(text) or _is_all_values(text)]


def logged_lines(words: Words, outline: Outline) -> list[str]:
    """List the script's output as the report has it, less what random numbers would change."""
    lines = _printable(words.output(expected=False), outline)
    if outline.is_random:
        lines = [line for line in lines if not _DRAWN.search(line)]
    # Prose may quote a line of the log, which was still printed once.
    in_logs = Counter(map(str.strip, words.logs))
    if any(in_logs[line] for line in lines):
        printed = []
        for line in lines:
            if in_logs[line]:
                in_logs[line] -= 1
                printed.append(line)
        lines = printed
    return lines[:_MOST_LINES]


def comparison(words: Words) -> dict[str, Any]:
    """Say how closely values are to be compared, and what of them, as a check's keywords."""
    keywords: dict[str, Any] = {}
    if words.mentioning(_EXACT):
        keywords["exact"] = True
    if has(r"\b(?:shapes?|rank|dtypes?)\b", words.title) and not has("value|result", words.title):
        keywords["part"] = "shape"
    return keywords


def _in_comments(outline: Outline) -> Iterator[Stated]:
    for statement in outline.steps:
        remark = outline.remarks_on(statement)
        is_content = has(r"as expected|\bcorrect\b|\bok\b|\bfine\b", remark)
        if is_content and not has("should|but|wrong|got", remark):
            continue
        if not outline.results.isdisjoint(ast.walk(statement)):
            remark = BARE_RESULT.sub("prints ", _ASIDE.sub("", remark))
        yield from values_stated_in(Sentence(remark, False))


class _StatedOutput:
    """What a report says that its script prints, and what it should print."""

    def __init__(self, words: Words, outline: Outline) -> None:
        self.logged = logged_lines(words, outline)
        values = [*words.values, *_in_comments(outline)]
        if expected := _printable(words.output(expected=True), outline):
            values.append(Stated(expected[-1], "right", "values", expected[-1]))
        self.part = _part_of(values, words)
        self._values = [
            stated for stated in values if stated.part == self.part or "Tensor" in stated.value
        ]
        if outline.is_random and self.part == "values":
            self._values = [stated for stated in self._values if not _DRAWN.search(stated.value)]
        self.wrong = self._wrong(outline)
        self._seen = set(map(self._tokens, (*self.logged, *_texts(self.wrong))))
        self.right = [
            stated
            for stated in self._right(outline)
            if self._tokens(stated.value) not in self._seen
        ]
        if not any(map(is_value, outline_of_line("\n".join(self.logged)))):
            self.logged = []
        if self.logged:  # the log is the fuller account, but a fault counts wherever it turns up
            self.wrong = [stated for stated in self.wrong if stated.value in _FAULTS]

    def _tokens(self, text: str) -> tuple[str, ...]:
        """Spell a value so that 1 and 1.0 are one."""
        tokens = []
        for token in values_in(text, self.part):
            is_a_number = self.part != "type" and token[-1] in "0123456789."
            tokens.append(repr(float(token)) if is_a_number else token)
        return tuple(tokens)

    def _on(self, side: str) -> list[Stated]:
        """List the values on one side, each as it was first stated."""
        first: dict[tuple[str, ...], Stated] = {}
        for stated in self._values:
            if stated.side == side and (tokens := self._tokens(stated.value)):
                first.setdefault(tokens, stated)
        return list(first.values())

    def _wrong(self, outline: Outline) -> list[Stated]:
        wrong, has_a_right = self._on("wrong"), bool(self._on("right"))
        code = re.sub(r"#.*|print\(.*", "", outline.code.lower())
        fed = set(re.findall(r"\b(?:nan|inf)\b", code))
        others = [stated for stated in wrong if stated.value.lstrip("-+") not in fed]
        if others or not has_a_right:  # a NaN that the script is given may mean the input
            wrong = others
        if not (wrong or self.logged):
            wrong = [stated for stated in self._on("plain") if has_a_right or _looks_odd(stated)]
        # "NaN" in the title and "[nan, 1]" in the text are one statement: the fuller one counts.
        inside: set[tuple[str, ...]] = set()
        for tokens in map(self._tokens, _texts(wrong)):
            if len(set(tokens)) > 1:
                inside.update((token,) for token in tokens)
        return [stated for stated in wrong if self._tokens(stated.value) not in inside]

    def _right(self, outline: Outline) -> list[Stated]:
        if self._on("right") or not self._seen:
            return self._on("right")
        constants = (node.value for node in outline.nodes if isinstance(node, ast.Constant))
        given = {self._tokens(str(value)) for value in constants if isinstance(value, int | float)}
        return [stated for stated in self._on("plain") if self._tokens(stated.value) not in given]

    @property
    def is_settled(self) -> bool:
        """Say whether other output than the reported shows the bug to be absent."""
        if self.part == "values":
            for tokens in map(self._tokens, _texts(self.wrong)):
                if tokens == ("0.0",) or _FAULTS.intersection(tokens):
                    return True
        if self.right and not self.logged:
            return True
        seen = set(itertools.chain.from_iterable(self._seen))
        return any(set(self._tokens(text)) - seen for text in _texts(self.right))


def _looks_odd(stated: Stated) -> bool:
    return stated.value in {*_FAULTS, "0"} or stated.value[0] in "[("


def _as_python_prints(values: list[str]) -> list[str]:
    return [value.capitalize() if value in ("true", "false", "none") else value for value in values]


def _texts(values: list[Stated]) -> list[str]:
    return [stated.value for stated in values]


def value_claim(words: Words, outline: Outline) -> Claim | None:
    """Make a claim of what the report says that its script prints, or should print."""
    told = _StatedOutput(words, outline)
    logged, wrong, right = told.logged, _texts(told.wrong), _texts(told.right)
    prints = outline.prints or has(r"\.(?:fit|evaluate)\(", outline.code)
    if not (logged or (prints and (wrong or right))):
        return None
    said = []
    if shown := " | ".join(logged) or " and ".join(_as_python_prints(wrong)):
        said.append(f"prints `{shown[:200]}`")
    if wanted := " or ".join(_as_python_prints(right)):
        said.append(f"should print `{wanted}`")
    sentences = dict.fromkeys(stated.words for stated in (*told.wrong, *told.right))
    check = CheckCall.of(
        "Prints",
        logged=logged,
        wrong=wrong,
        right=right,
        part=None if told.part == "values" else told.part,
        exact=comparison(words).get("exact"),
    )
    return Claim(
        "value",
        "it " + ", and ".join(said),
        " ".join(sentences) or shown,
        check=check,
        needs_a_witness=not told.is_settled,
    )


def _part_of(values: list[Stated], words: Words) -> str:
    """Say whether the report is about values, a shape or a type."""
    telling = [stated for stated in values if stated.side != "plain"]
    parts = {stated.part for stated in telling or values}
    for part, pattern in (("shape", "shape|rank|dimension"), ("type", "type")):
        if part in parts and (has(pattern, words.title) or "values" not in parts):
            return part
    return "values"


def durations(words: Words) -> list[float]:
    """List the timings in the report's log, in seconds."""
    found = []
    for line in words.logs:
        if not has(r"^\d{4}-|^[IWEF]\d{4}|ratio|\dx\b|speedup|slowdown", line):
            found += _DURATION.findall(re.sub(r"\d+\.\d+\.\d+\S*|\u00b1.*", "", line))[-1:]
    return [float(number) * _UNITS.get(unit, 1) for number, unit in found]


def least_factor(words: Words) -> float:
    """Read the 8 of "8x slower", or 0."""
    prose = " ".join(sentence.text for sentence in words.sentences)
    return min(map(float, re.findall(r"(\d+(?:\.\d+)?) ?(?:x|\u00d7|times)\b", prose)), default=0)


def slow_and_fast(words: Words) -> tuple[str, str]:
    """Give the words that name the slow side, and those that name the fast one."""
    slow: set[str] = set()
    fast: set[str] = set()
    for sentence in words.sentences:
        before, *after = _THAN.split(sentence.text.replace("_", " "), maxsplit=1)
        if after:
            one, other = (fast, slow) if has("faster|quicker|less", before) else (slow, fast)
            one.update(words_of(before))
            other.update(words_of(after[0]))
    for side in (slow, fast):
        side.update([_SHORT[word] for word in side if word in _SHORT])
        side.difference_update(_COMMON, [word for word in side if is_value(word)])
    return " ".join(sorted(slow - fast)), " ".join(sorted(fast - slow))
