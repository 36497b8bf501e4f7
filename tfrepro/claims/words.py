"""Reads a report's sentences: what went wrong, and which values it saw and expected."""

import functools
import itertools
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from tfrepro.claims.claim import ReportLine

ValueSide = Literal["right", "wrong", "plain"]  # "plain" where the words do not say

_MOST_LINES, _LONGEST_LINE, _MOST_VALUES = 2000, 1500, 200
_LONGEST_CAPTION = 7  # words
_CUE_REACH = 160  # characters before a value

_BETWEEN_SENTENCES = re.compile(
    r"(?<=[^\d\s][.!?])(?<!i\.e\.)(?<!e\.g\.)(?<! vs\.)\s+|(?<=\d[.!?])\s+(?=[A-Z])"
)
_FIELD = (
    r"have (?:i|you)|os platform|mobile device|installed from|bazel|gcc|cuda/cudnn|gpu model"
    r"|custom code|issue type|^source$|\bversion\b(?! *\d)"
)
_BOILERPLATE = re.compile(
    rf"(?i)^\W*(?:[\w/]+ ){{0,2}}(?:{_FIELD}|os\b|platform\b)[^:]{{0,130}}:"
    r"|^\W*describe the \w+( \w+)?\W*$"
    r"|github policy|provide a reproducible|include any logs|also tell us"
)
_OF_THE_RIGHT = re.compile(
    r"(?i)(?<!un)(?<!as )expect|\bshould\b|\bought\b|\bcorrect\b|desired|used to|previous"
    r"|work-?around|after (?:the )?fix|\bwork(?:s|ed)\b|\bfine\b|\bwant|\bold(?:er)? (?:ver|rel)"
    r"|\bsoll|esperad|attendu|erwartet|ожида|期望|预期|期待"
)
_OF_THE_WRONG = re.compile(r"(?i)actual|current|observed|\bbut\b|instead|however|\bnow\b")
_WISHED = re.compile(r"(?i)\b(?:should|expect\w*|ought)\b(?!.*\b(?:but|yet|instead|got)\b)")
_WISH = re.compile(
    r"(?i)\b(?:should|(?<!un)expected:|I expect\w*)\b.*?(?=\b(?:but|yet|instead)\b|\. |$)"
)
_NEGATED = re.compile(
    r"(?i)(?:\bno|\bnot|n't|\bnever|\bwithout|\binstead of|\bthan|\bavoid\w*)\W+(?:\w+\W+){0,2}$"
)

_NUMBER = r"[-+]?(?:\d+\.\d+|\d+\.(?=[\s,\]])(?! [A-Z])|\d+)(?:e[-+]?\d+)?"
_SPECIAL = r"(?:[-+]?\binf(?:inity|s)?\b|\bnans?\b|(?-i:\b(?:None|True|False)\b))"
_VALUE = re.compile(
    rf"""(?ix)
      (?:tf\.Tensor|array)\((?:[^()]|\([^()]*\))*\) | <tf\.Tensor:[^<>]*>
    | (?<![\w\]])[\[(](?=[\[\s]*(?:[-+.\d?)]|nan|inf|none|true|false))
      (?:[-+.,\d\s\[\]ej?]|nan|inf|none|true|false)*[\])]
    | (?<![\w.^*/-])(?:{_NUMBER}|{_SPECIAL}|\bzeros?\b|\b(?:b?float|u?int|complex)\d+\b)
      (?![\w^*/%(-]|\.\w)
    """
)
# The cue that is nearest before a value says what the value is.
_CUES = re.compile(
    r"""(?ix)\b(?:
      (?P<right>should|ought|must|supposed|(?<!as\ )expect\w*|instead\ of|rather\ than|correct\w*
        |(?:true|right|exact|analytic\w*)\ (?:value|answer|result|gradient|derivative)
        |has\ to|mathematically|want(?:ed)?|used\ to|(?<!does\ )(?<!do\ )not(?=\W+[-\d\[(])
        |(?:numpy|scipy|pytorch|torch|jax)(?=\W*(?:give|return|yield|print|output|:))
        |finite\ differences?|on\ paper|by\ hand|in\ theory)
    | (?P<wrong>return(?:s|ed)?|gives?|gave|print(?:s|ed)?|gets?|got|see|saw|outputs?|produces?
        |produced|yields?|comes?\ (?:out|back)|came\ (?:out|back)|actual\w*|becomes?|observed|shows?
        |says?|reports?|results?\ in|leads?\ to|contains?|ends?\ up|evaluates?\ to|turns?\ into)
    | (?P<given>at|for|with|when|where|if|inputs?|given|than|between|from|of|on|in|by|since
        |because|using|line|version|tf|tensorflow|keras|python|axis|index|rank|step|epoch|until
        |below|under|above|over|within|least|most|around)
    | (?P<equal>is|are|was|be|equals?)
    )\b"""
)
_CLAUSE_END = re.compile(
    r"(?i);|\b(?:but|yet|while|whereas|however|and(?= (?:I|says|prints|gives|returns)\b))\b"
)
_CALLED_RIGHT = re.compile(
    r"(?i)[`*,]* (?:which )?(?:is|would be|was) (?:\w+ )?(?:right|correct|expected|fine|valid)\b"
)
_AFTER_A_NUMBER = re.compile(
    r"(?i)[`*]*(?:\s*$|\s*[,.;:!?)(\u2014]|\s+(?:and|but|for|at|because|since|as|instead|rather"
    r"|while|whereas|when|not|in|on|with|here|there|under|whatever|regardless|everywhere|too|like"
    r"|if|which|so|or|from|gradients?|values?)\b)"
)


def has(pattern: str, text: str) -> bool:
    """Say whether the text has the pattern, in any case."""
    return bool(re.search(pattern, text, re.IGNORECASE))


class Sentence(NamedTuple):
    """A sentence of a report's prose."""

    text: str
    is_expected: bool  # it stands under "Expected behavior", or the like


@dataclass(frozen=True)
class Stated:
    """A value that a sentence gives."""

    value: str
    side: ValueSide
    words: str


class Words:
    """All of a report that is no code: its prose, and its logs."""

    def __init__(self, lines: Iterable[ReportLine]) -> None:
        first = itertools.islice(lines, _MOST_LINES)
        cut = (line._replace(text=line.text[:_LONGEST_LINE]) for line in first)
        self.lines = list(_without_the_form(cut))

    @functools.cached_property
    def sentences(self) -> list[Sentence]:
        sentences = []
        for paragraph in self._paragraphs():
            label = re.match(r"[^`:]{1,25}:", paragraph.text)
            is_expected = is_of_the_right(f"{paragraph.heading} {label[0] if label else ''}")
            for text in _BETWEEN_SENTENCES.split(paragraph.text):
                sentences.append(Sentence(text.strip(), is_expected))
        return sentences

    def _paragraphs(self) -> Iterator[ReportLine]:
        """Join the lines of a sentence that was wrapped."""
        held: ReportLine | None = None
        for line in self.lines:
            text = re.sub(r"https?://\S+", "", line.text).strip()
            is_prose = (
                bool(text) and not line.is_output and not re.fullmatch(r"\*\*[^*]*\*\*", text)
            )
            if held and is_prose and re.match("[a-z]", text) and re.search(r"[a-z,]$", held.text):
                held = held._replace(text=f"{held.text} {text}"[:_LONGEST_LINE])
                continue
            if held:
                yield held
            held = line._replace(text=text) if is_prose else None
        if held:
            yield held

    @functools.cached_property
    def text(self) -> str:
        return "\n".join(line.text for line in self.lines)

    @property
    def logs(self) -> list[str]:
        return [line.text for line in self.lines if line.is_output]

    @property
    def written_title(self) -> str:
        return self.lines[0].text if self.lines else ""

    @property
    def title(self) -> str:
        """The title, or else the first sentence."""
        return self.sentences[0].text if self.sentences else ""

    @functools.cached_property
    def complaints(self) -> str:
        """All of the text that does not tell of the right behaviour."""
        lines = (line.text for block in self.blocks(expected=False) for line in block)
        return "\n".join(_WISH.sub("", line) for line in lines)

    def mentioning(self, pattern: str) -> str:
        """Find the first sentence with these words."""
        return next((text for text, _ in self.sentences if has(pattern, text)), "")

    def saying(self, pattern: str) -> str:
        """Find the first sentence that has these words, and neither denies nor wishes them."""
        for text, is_expected in self.sentences:
            for found in re.finditer(pattern, text, re.IGNORECASE):
                before = text[: found.start()]
                if not (is_expected or _WISHED.search(before) or _NEGATED.search(before)):
                    return text
        return ""

    @functools.cached_property
    def values(self) -> list[Stated]:
        stated = itertools.chain.from_iterable(map(values_stated_in, self.sentences))
        return list(itertools.islice(stated, _MOST_VALUES))

    def blocks(self, *, expected: bool) -> list[list[ReportLine]]:
        """Group the lines that may be output: what is said to be right, or else all the rest."""
        blocks: dict[object, list[ReportLine]] = {}
        lead, number = "", 0
        for before, line in itertools.pairwise([ReportLine(""), *self.lines]):
            number += line[1:] != before[1:]
            context = _BETWEEN_SENTENCES.split(line.lead if line.is_output else lead)[-1]
            if context.endswith(".") and len(context.split()) > _LONGEST_CAPTION:
                context = ""  # it says something of its own, and announces nothing
            if not line.is_output and (label := re.match(r"[^`:]{1,40}:(?=\W+[\w\[(])", line.text)):
                context = label[0]
            is_right = is_of_the_right(context) or (
                is_of_the_right(line.heading) and not _OF_THE_WRONG.search(context)
            )
            is_right &= not line.text.startswith("Out")  # a session shows what happened
            if line.text.strip() and is_right == expected:
                blocks.setdefault((number, context), []).append(
                    line._replace(text=line.text.strip())
                )
            if not line.is_output and re.search(r"[^\W\d]{3}.* [^\W\d]|:[ *]*$", line.text):
                lead = line.text if line.text.rstrip(" *").endswith(":") else ""
        return list(blocks.values())

    def remarks_on_output(self, remark: re.Pattern[str]) -> Iterator[str]:
        """Give what the reporter has written beside lines of a log."""
        return (found[0].strip(" #<-()") for line in self.logs if (found := remark.search(line)))


def _without_the_form(lines: Iterable[ReportLine]) -> Iterator[ReportLine]:
    """Drop what an issue form asks, and the short answers to it."""
    answered, is_due = "", False
    for line in lines:
        text = line.text.strip(" *")
        is_a_label = len(text) < 60 and re.match(rf"(?i)(?:\w+ )?(?:{_FIELD})[^\d.]*$", text)
        is_an_answer = line.heading != answered and re.search(f"(?i){_FIELD}", line.heading)
        if line.is_output or not text:
            yield line
        elif is_a_label or text.startswith(("e.g.", "If compiling")):
            is_due = True
        elif is_due or is_an_answer:
            answered, is_due = line.heading, False
        elif not _BOILERPLATE.search(line.text):
            yield line


def is_of_the_right(text: str) -> bool:
    """Say whether a heading or a lead announces the right behaviour. Its last words count."""
    right, wrong = _last_start(_OF_THE_RIGHT, text), _last_start(_OF_THE_WRONG, text)
    return right > wrong and not re.search(r"(?i)\b(?:and|vs\.?) expected", text)


def _last_start(pattern: re.Pattern[str], text: str) -> int:
    return max((found.start() for found in pattern.finditer(text)), default=-1)


def values_stated_in(sentence: Sentence) -> Iterator[Stated]:
    """Give the values that a sentence states as a result, right or wrong."""
    text = sentence.text
    # Code in a span has numbers of its own.
    plain = re.sub(r"`[^`]*`", lambda span: span[0] if _is_a_value(span[0]) else "code", text)
    for found in _VALUE.finditer(plain):
        before, value = plain[max(0, found.start() - _CUE_REACH) : found.start()], found[0].lower()
        is_word = value[0].isalpha() and "(" not in value
        if not (is_word or value[-1] in ")]>" or _AFTER_A_NUMBER.match(plain, found.end())):
            continue
        side = _side_of(before, value, sentence.is_expected)
        if side and _CALLED_RIGHT.match(plain, found.end()):
            side = "right"
        is_type = bool(re.fullmatch(r"[a-z]+\d+", value))
        if side is None or (is_type and not re.search(r"(?i)type", plain)):
            continue
        value = re.sub(r"^zeros?$", "0", re.sub(r"(nan|inf)(?:inity|s)$", r"\1", value))
        yield Stated(value if is_word else found[0], side, text)


def _is_a_value(span: str) -> bool:
    return bool(_VALUE.fullmatch(span.strip("` ").removeprefix("tf.").removeprefix("np."))) or (
        span.startswith("`tf.Tensor(")
    )


def is_long(value: str) -> bool:
    """Say whether a number has more digits than anyone would choose."""
    return bool(re.fullmatch(r"-?\d+\.\d{5,}(?:e[-+]?\d+)?", value))


def _side_of(before: str, value: str, is_expected: bool) -> ValueSide | None:
    """Tell from the words before a value what its side is. None if it is no result."""
    if re.search(r"\w ?[=<>]=? ?`?$", before) and not re.search(r"(?i)(expected|got) ?=", before):
        return None
    clause = _CLAUSE_END.split(before)[-1]
    kinds = [cue.lastgroup for cue in _CUES.finditer(clause)]
    is_special, is_a_result = value.startswith(("nan", "inf")), is_long(value) and "wrong" in kinds
    if kinds[-1:] == ["given"] and not (is_a_result or re.search(r":\W*$", clause)):
        return None
    reach = 4 if is_special else 2  # words, as in "does not have NaNs or infinities"
    if has(rf"(?:\bno|\bnot|n't|\bnever|\bwithout|non-)\W*(?:[a-z]+\W+){{0,{reach}}}$", clause):
        is_denied_wish = "right" in kinds and re.search(r"(?i)should|ought|must|expect", clause)
        if is_denied_wish:
            return "wrong"
        return "right" if re.search(r"(?i)\bnot\W+$", clause) and not is_special else None
    is_wish = re.search(r"(?i)\b(?:should|ought|must|supposed|has to|expect\w*)\b[^,]*$", clause)
    telling = [kind for kind in kinds if kind in ("right", "wrong")]
    if re.search(r"(?i)\b(?:got|get|actual\w*)\b[^,]*$", clause) and telling[-1:] == ["wrong"]:
        return "right" if is_wish and re.search(r"(?i)(?:to|should) get", clause) else "wrong"
    if is_wish or telling[-1:] == ["right"] or (telling[-2:-1] == ["right"] and "," not in clause):
        return "right"
    if is_expected and len(clause) == len(before):
        return "right" if kinds or not before.strip(" `*-") else None
    if telling or is_special:
        return "wrong"
    return "plain" if kinds[-1:] == ["equal"] or re.search(r":\W*$", clause) else None
