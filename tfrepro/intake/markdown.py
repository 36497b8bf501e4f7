"""Cuts a report into passages, and forgives the usual slips with fences."""

import html
import re
from collections.abc import Iterator

from markdown_it import MarkdownIt
from markdown_it.token import Token

from tfrepro.intake.thread import Passage

# With HTML on, <details> would swallow a fence that follows it with no blank line. Indented code
# is found later, together with code that has no markup at all.
_PARSER = MarkdownIt("commonmark", {"html": False}).disable(["code", "inline", "reference"])

# A single # starts a comment at least as often as a heading.
_HEADING = re.compile(r" {0,3}#{2,6}\s+(.{1,200})|\*\*([^*]{1,200})\*\*:? *")
_SECTION_WORDS = re.compile(
    r"(?i)behaviou?r|reproduc|\bcode\b|\blogs?\b|output|version|info|workaround|problem"
    r"|expected|actual|description|summary|environment|traceback|solution"
    r"|platform|mobile device|gpu model|issue type|^source$"
)
_LANGUAGE = r"[\w+#.-]{0,20}"
_FORM_FIELD = re.compile(r"(?ms)^```shell\n(.*?)\n```(?=\s*(?:</details>\s*)?(?:^### |\Z))")
_WRAPPERS = re.compile(r"(?i)</?(?:details|summary|p|br|blockquote)\b[^<>\n]{0,80}>")
# Where `> ` is a prompt and no quote, a value or a traceback follows it without the mark.
_ANSWERED_PROMPT = re.compile(
    r"(?m)^> [\w.]+(?:[(\[].*)?\n(?:-?(?:\d[\d.e+-]*|inf|nan)$|True$|False$|\[[\d\[ -]"
    r"|<?tf\.Tensor|array\(|Traceback )"
)


def passages_of(text: str, *, nested: bool = False) -> list[Passage]:
    text = _FORM_FIELD.sub(_widen_outer_fence, text) if "\n```\n" in text else text
    lines = text.split("\n")
    fences = _fences(text)
    if _has_slips(lines, fences):
        text = _with_slips_mended(lines, fences)
        lines, fences = text.split("\n"), _fences(text)
    passages: list[Passage] = []
    position = 0
    for fence in [*fences, None]:
        start, end = fence.map if fence and fence.map else (len(lines), len(lines))
        heading = passages[-1].heading if passages else ""
        between = list(_prose("\n".join(lines[position:start]), heading))
        passages += between
        position = end
        if fence:
            heading, lead = between[-1].heading, last_line(between[-1].text)
            passages += _fenced(fence, heading, lead, nested)
    return [passage for passage in passages if passage.text.strip()]


def last_line(text: str) -> str:
    return text.strip().rpartition("\n")[2][-300:]


def _fences(text: str) -> list[Token]:
    if "```" not in text and "~~~" not in text:
        return []
    # Compilers and Python underline the faulty part of a line with tildes.
    text = re.sub(r"(?m)^( *)~(?=~*\^|~{6})", r"\1^", text)
    return [token for token in _PARSER.parse(text + "\n") if token.type == "fence"]


def _fenced(fence: Token, heading: str, lead: str, nested: bool) -> list[Passage]:
    language, content = fence.info.strip(), fence.content
    if re.match(
        r"(import|from) \w|\w[\w.]* ?[=(]|>+ ?\w|>>> |#", language
    ):  # the code starts there
        language, content = "", f"{language}\n{content}"
    if stray := re.match(r"(?:python3?|py) *\n", content):  # the label slipped onto the next line
        content = content[stray.end() :]
    may_nest = language == "shell" and not (nested or Passage("", heading=heading).in_log_section)
    if may_nest and re.search(r"(?m)^```py", content):
        inner = passages_of(content, nested=True)
        return [Passage(p.text, p.fenced, p.language, heading, p.lead or lead) for p in inner]
    return [Passage(content, True, language.lower().partition(" ")[0], heading, lead)]


def _widen_outer_fence(field: re.Match[str]) -> str:
    """Lengthen the fence that the issue form adds, even around one that was typed."""
    inner = re.search(r"(?m)^```(.*)", field[1])
    if not inner or not (inner[1].strip() or inner.start() == 0) or "\n### " in field[1]:
        return field[0]
    content = field[1] if inner[1].strip() else "```python" + field[1][3:]
    return f"````shell\n{content}\n````"


def _lines_of(fences: list[Token]) -> set[int]:
    return {number for fence in fences for number in range(*fence.map or [0])}


def _has_slips(lines: list[str], fences: list[Token]) -> bool:
    """Say whether three backticks share a line with other text, where a fence was meant."""
    inside = _lines_of(fences)
    if any("```" in line for number, line in enumerate(lines) if number not in inside):
        return True
    return any(
        fence.markup == "```" and re.search(r"(?m)[^`\s] *``` *$", fence.content)
        for fence in fences
    )


def _with_slips_mended(lines: list[str], fences: list[Token]) -> str:
    # Whoever opens a fence with more than three backticks means those inside as text.
    sound = _lines_of([fence for fence in fences if fence.markup != "```"])
    marks = sum(line.count("```") for number, line in enumerate(lines) if number not in sound)
    if marks % 2:  # one is a stray, and as a fence it would turn the rest inside out
        return "\n".join(lines)
    return "\n".join(s if n in sound else _fence_on_its_own_line(s) for n, s in enumerate(lines))


def _fence_on_its_own_line(line: str) -> str:
    if "````" in line or "```" not in line or re.fullmatch(rf"[\s>*\d.-]*```{_LANGUAGE}\s*", line):
        return line
    starts_line = line.lstrip().startswith("```")
    if line.count("```") % 2 == starts_line:  # it opens a fence, or has spans within a sentence
        return line
    return re.sub(r"```((?:python3?|py|shell|bash)\b)? ?", r"\n```\1\n", line).strip("\n")


def _prose(text: str, heading: str) -> Iterator[Passage]:
    """Cut prose at its headings. Give at least one passage, which has the last heading."""
    text = re.sub(r"(?s)<!--(?:(?!<!--).){0,3000}?-->", "", text)
    text = re.sub(r"(?is)<(pre|code)\b[^<>]*>((?:(?!<\1).)*?)</\1>", _preformatted, text)
    # People put whole lines, and whole scripts, between single backticks.
    text = re.sub(r"(?m)^(`{1,2})([^`]++)\1 *$", r"\2", text)
    text = re.sub(r"(?m)^`(?=(?:import|from) [^`]*$)", "", text)  # and leave the span open
    lines: list[str] = []
    quote_mark = r"^> (?=>>>)" if _ANSWERED_PROMPT.search(text) else r"^> (?!>)|^>$|^> (?=>>>)"
    for line in _WRAPPERS.sub("", text).split("\n"):
        titled = _HEADING.fullmatch(line.rstrip())
        title = titled and (titled[1] or titled[2])
        if title and (_SECTION_WORDS.search(title) or line.startswith("**")):
            yield Passage("\n".join(lines), heading=heading)
            heading, lines = title.strip(), [f"**{title.strip()}**"]
        else:
            lines.append(re.sub(quote_mark, "", line))
    yield Passage("\n".join(lines), heading=heading)


def _preformatted(element: re.Match[str]) -> str:
    content = html.unescape(re.sub(r"(?i)</?(?:code|span)\b[^<>]*>", "", element[2]))
    return f"\n{content}\n" if "\n" in content or element[1].lower() == "pre" else f"`{content}`"
