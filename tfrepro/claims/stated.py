"""The values and the timings that a report states, in its log, its comments or its prose."""

import ast
import re
from collections import Counter
from typing import Any

from tfrepro.claims.claim import Claim, call
from tfrepro.claims.landmarks import Landmarks
from tfrepro.claims.runtime import is_value, tokens_of, values_in
from tfrepro.claims.words import Sentence, Stated, Words, values_stated_in

_MOST_LINES = 30
# What differs from run to run, or comes from elsewhere than the script.
_VARIES = re.compile(
    r"(?i)version|0x[\da-f]{6}|\d ?(?:[mun\u00b5]?s|sec\w*)\b|^\W*(?:tf|tensorflow|keras|numpy)?\W*"
    r"v?\d\.\d+\.\d+\S*( \d\S*)?$|^\d{4}-\d\d-\d\d|^[IWEF]\d{4} |^warning|\.\.\.$"
)
_OF_A_TENSOR = re.compile(
    r"tf|tensor|array|shape|dtype|numpy|\w*\d+|bool|string|id|j|tensorshape|b"
)
_DURATION = re.compile(
    r"(?<![\w.])(\d+\.\d+(?:e-\d+)?|\d+(?= ?[mun\u00b5]?s\b)) ?([mun\u00b5]s\b)?"
)
_UNITS = {"ms": 1e-3, "us": 1e-6, "\u00b5s": 1e-6, "ns": 1e-9}
_EXACT = r"precision|\bulps?\b|bit.?(?:wise|exact)|exactly|negative zero|signed zero|sign of zero|-0\.0\b|sign bit|round(?:ing|-off)"
_SHORT = {"numpy": "np", "tensorflow": "tf", "tensor": "tf", "xla": "jit", "graph": "function"}
_FAULTS = {"nan", "inf", "-inf", "none"}
_COMMON = {"the", "a", "is", "of", "in", "and", "to", "for", "with", "time", "line", "s", "it"}


def _is_all_values(line: str) -> bool:
    tokens = tokens_of(line)
    is_plain = all(is_value(each) or _OF_A_TENSOR.fullmatch(each) for each in tokens)
    return is_plain and any(map(is_value, tokens)) and not re.match(r"\d+[.)] *$|[-*] ", line)


def _printable(lines: list[str], marks: Landmarks) -> list[str]:
    """Keep the lines that the script may print."""
    labels = [each for each in marks.labels if re.search(r"[^\W\d]", each)]
    found = []
    for line in lines:
        spans = [each for each in re.findall(r"`([^`]+)`", line) if not _is_all_values(each)]
        for text in (line, *spans):
            is_labelled = any(text.startswith(label) for label in labels)
            is_prose = (
                len([each for each in text.split() if each.isalpha()])
                > 3
                + max((len(label.split()) for label in labels if text.startswith(label)), default=0)
                * 2
            )
            if (
                ((is_labelled and not is_prose) or _is_all_values(text))
                and not _VARIES.search(text)
                and "`" not in text
            ):
                found.append(text)
    return found


def logged_lines(words: Words, marks: Landmarks) -> list[str]:
    """The script's output as the report has it, less what random numbers would change."""
    lines = _printable(words.output(expected=False), marks)
    if marks.is_random:
        lines = [each for each in lines if not re.search(r"\d\.\d{3}", each)]
    # A line that is quoted twice was still printed once, unless the script repeats itself.
    in_logs = Counter(line.text.strip() for line in words.lines if line.is_output)
    if any(in_logs[each] for each in lines):
        lines = [each for each in lines if (in_logs.subtract([each]) or in_logs[each] >= 0)]
    return lines[:_MOST_LINES]


def comparison(words: Words) -> dict[str, Any]:
    """How closely values are to be compared, and what of them."""
    title = words.sentences[0].text if words.sentences else ""
    is_of_shapes = re.search(r"(?i)\b(?:shapes?|rank|dtypes?)\b", title) and not re.search(
        r"(?i)value|result", title
    )
    return {
        "exact": bool(words.saying(_EXACT, of_the_bug=False)) or None,
        "part": "shape" if is_of_shapes else "",
    }


def _in_comments(marks: Landmarks) -> list[Stated]:
    found = []
    for statement in marks.steps:
        remark = marks.remarks_on(statement)
        if re.search(r"(?i)as expected|\bcorrect\b|\bok\b|\bfine\b", remark) and not re.search(
            r"(?i)should|but|wrong|got", remark
        ):
            continue
        is_shown = any(each in marks.results for each in ast.walk(statement))
        bare = re.sub(
            r"^(?:[-=]+>|>>>)?\s*(?=[-\d\[(<]|tf\.Tensor|array|nan|None|True|False)",
            "prints ",
            remark,
        )
        found += values_stated_in(Sentence(bare if is_shown else remark, False))
    return found


def value_claim(words: Words, marks: Landmarks) -> Claim | None:
    logged = logged_lines(words, marks)
    values = [*words.values, *_in_comments(marks)]
    if expected := " ".join(_printable(words.output(expected=True), marks)[-1:]):
        values.append(Stated(expected, "right", "values", expected))
    part = _part_of(values, words)
    values = [each for each in values if each.part == part or "Tensor(" in each.value]
    numbers = (node.value for node in marks.nodes if isinstance(node, ast.Constant))
    given = {
        (repr(float(each)),)
        for each in numbers
        if isinstance(each, int | float) and abs(each) < 1e300
    }
    feeds_faults = re.search(r"(?i)\b(?:nan|inf)\b", re.sub(r"#.*|print\(.*", "", marks.code))

    def tokens(text: str) -> tuple[str, ...]:
        return tuple(
            each if not each[-1:].isdigit() or part == "type" else repr(float(each))
            for each in values_in(text, part)
        )

    def distinct(side: str) -> list[Stated]:
        chosen = (each for each in values if each.side == side and tokens(each.value))
        return list({tokens(each.value): each for each in chosen}.values())

    wrong, right, plain = map(distinct, ("wrong", "right", "plain"))
    if feeds_faults and not right:  # it may mean the input
        wrong = [each for each in wrong if each.value not in _FAULTS]
    if not (wrong or logged):
        wrong = [
            each
            for each in plain
            if right or each.value in {*_FAULTS, "0"} or each.value[0] in "[("
        ]
    seen = {tokens(each) for each in (*logged, *(each.value for each in wrong))}
    if not right and seen:
        right = [each for each in plain if tokens(each.value) not in given]
    right = [each for each in right if tokens(each.value) not in seen]
    if marks.is_random and part == "values":
        wrong, right = (
            [each for each in side if not re.search(r"\d\.\d{3}", each.value)]
            for side in (wrong, right)
        )
    # "NaN" in the title and "[nan, 1]" in the text are one statement, and the fuller one counts.
    wrong = [
        a
        for a in wrong
        if not any(
            set(tokens(a.value)) < set(tokens(b.value)) and len(tokens(a.value)) == 1 for b in wrong
        )
    ]
    has_a_value = any(is_value(token) for line in logged for token in tokens_of(line))
    if not (wrong or right or has_a_value) or not (
        marks.prints or logged or re.search(r"\.(?:fit|evaluate)\(", marks.code)
    ):
        return None
    if logged and not has_a_value:
        logged = []
    if logged:  # the log is the fuller account, but a fault counts wherever it turns up
        wrong = [each for each in wrong if each.value in _FAULTS]
    shown = " | ".join(logged) or " and ".join(each.value for each in wrong)
    wanted = " or ".join(each.value for each in right)
    said = [f"prints `{shown[:200]}`"] * bool(shown) + [f"should print `{wanted}`"] * bool(wanted)
    is_of_a_fault = part == "values" and any(
        set(tokens(each.value)) & _FAULTS or tokens(each.value) == ("0.0",) for each in wrong
    )
    flat = {token for each in seen for token in each}
    is_settled = (
        is_of_a_fault
        or any(set(tokens(each.value)) - flat for each in right)
        or (right and not logged)
    )
    return Claim(
        "value",
        "it " + ", and ".join(said),
        " ".join(dict.fromkeys(each.words for each in (*wrong, *right))) or " | ".join(logged),
        check=call(
            "Prints",
            logged=logged,
            wrong=[each.value for each in wrong],
            right=[each.value for each in right],
            part=part if part != "values" else "",
            exact=comparison(words)["exact"],
        ),
        needs_a_witness=not is_settled,
    )


def _part_of(values: list[Stated], words: Words) -> str:
    """Whether the report is about values, a shape or a type."""
    parts = Counter(each.part for each in values if each.side != "plain") or Counter(
        each.part for each in values
    )
    title = words.sentences[0].text if words.sentences else ""
    for part, pattern in (("shape", r"(?i)shape|rank|dimension"), ("type", r"(?i)type")):
        if parts[part] and (re.search(pattern, title) or not parts["values"]):
            return part
    return "values"


def durations(words: Words) -> list[float]:
    """The timings in the report's log, in seconds."""
    lines = (line.text for line in words.lines if line.is_output)
    plain = (
        re.sub(r"\d+\.\d+\.\d+\S*|\u00b1.*", "", each)
        for each in lines
        if not re.match(r"\d{4}-|[IWEF]\d{4}", each)
    )
    found = (
        _DURATION.findall(each)[-1:]
        for each in plain
        if not re.search(r"(?i)ratio|\dx\b|speedup|slowdown", each)
    )
    return [float(number) * _UNITS.get(unit, 1) for each in found for number, unit in each]


def slow_and_fast(words: Words) -> tuple[str, str]:
    """The words that name the slow side, and those that name the fast one."""
    slow: list[str] = []
    fast: list[str] = []
    for sentence in words.sentences:
        sides = re.split(
            r"(?i)\bthan\b|compared (?:to|with)|\btimes (?:the|that of|as long as)|as slow as",
            sentence.text,
            maxsplit=1,
        )
        if len(sides) == 2:
            one, other = (
                (fast, slow) if re.search(r"(?i)faster|quicker|less", sides[0]) else (slow, fast)
            )
            one += tokens_of(sides[0].replace("_", " "))
            other += tokens_of(sides[1].replace("_", " "))
    for side in (slow, fast):
        side += [_SHORT[word] for word in side if word in _SHORT]
    own = (
        {word for word in a if not is_value(word)} - {*b, *_COMMON}
        for a, b in ((slow, fast), (fast, slow))
    )
    return " ".join(sorted(next(own))), " ".join(sorted(next(own)))
