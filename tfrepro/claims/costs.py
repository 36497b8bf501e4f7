"""Claims about memory and time, each with the control that its script may lack."""

import ast
import math
import re
from collections.abc import Iterator

from tfrepro.checks.costs import Grows, Slower
from tfrepro.checks.findings import GUESSED
from tfrepro.checks.quoted import Entry, is_value, words_of
from tfrepro.claims import vocabulary as say
from tfrepro.claims.claim import Claim
from tfrepro.claims.outline import Outline
from tfrepro.claims.words import Words, has
from tfrepro.source.parsing import parse

_READS_ITS_MEMORY = r"ru_maxrss|memory_info\(|/proc/self/stat|VmRSS|traced_memory"
_READS_A_CLOCK = r"time(?:it|r)?\(|perf_counter|%time|\.now\(|monotonic"
READS_ITS_COST = say.either(_READS_ITS_MEMORY, _READS_A_CLOCK)
_IS_NO_TIMING = r"^\d{4}-|^[IWEF]\d{4}|ratio|\dx\b|speedup|slowdown"
_TIMED_IN_A_CONSOLE = r"(?m)^(?:In \[\d*\]: )?%time(?:it)?(?: +-\w ?\d*)* +(.+)"
_UNIT_OF_TIME = r"[mun\u00b5]s|s|secs?|seconds?|min(?:ute)?s?"
_DURATION = r"(?<![\w.])(\d{1,9}(?:\.\d{1,30})?(?:e-\d\d?)?) ?" + rf"({_UNIT_OF_TIME})?\b"
_SECONDS = {"ms": 1e-3, "us": 1e-6, "\u00b5s": 1e-6, "ns": 1e-9, "mi": 60}
_THAN = r"(?i)\bthan\b|compared (?:to|with)|\btimes (?:the|that of|as long)|as slow as"
_SHORT = {"numpy": "np", "tensorflow": "tf", "tensor": "tf", "xla": "jit", "graph": "function"}
_COMMON = {"the", "a", "is", "of", "in", "and", "to", "for", "with", "time", "line", "s", "it"}
_FACTOR = 1.5  # as for `--on time`
_LONG_ENOUGH = 0.5  # seconds of a reported figure, to stand out from any warm-up here
_MOST_FORMS, _MOST_TIMINGS = 4, 6


def cost_claims(words: Words, outline: Outline) -> Iterator[Claim]:
    """Give the claims of growth and of slowness that the words, or the script's gauges, suggest."""
    leaks = words.title if has(say.MEMORY, words.title) else words.mentioning(say.LEAKS)
    has_a_gauge = has(_READS_ITS_MEMORY, outline.code)
    if has_a_gauge:
        leaks = leaks or "the script, which watches its memory"
    # Much in TensorFlow leaks a little, if only it is repeated.
    is_in_passing = not (has_a_gauge or leaks == words.title or words.saying(say.MEMORY_GROWS))
    repeated = [step for step in outline.steps if not ast.unparse(step).startswith("print(")]
    again = outline.places(map(outline.attempt_of, (repeated or outline.steps)[-1:]))
    recording = {"loops": outline.places(outline.loops), "again": "".join(again)}
    for quantity, said in (("memory", leaks), ("time", words.mentioning(say.SLOWS_DOWN))):
        if said and (again or outline.loops):
            rate = (
                _bytes_per_step(words) if quantity == "memory" and not outline.loops[1:] else None
            )
            check = Grows(quantity=quantity, recording=recording, rate=rate, role=GUESSED)
            text = f"its {quantity} keeps growing, step after step"
            yield Claim("growth", text, said, check, is_in_passing and quantity == "memory")
    has_timers = has(_READS_A_CLOCK, outline.code + words.text)
    if said := words.mentioning(say.IS_SLOW) or ("the script's timings" if has_timers else ""):
        yield from _slowness(words, outline, said, has_timers=has_timers)


def _bytes_per_step(words: Words) -> float | None:
    """Read the 6 MB of "6 MB with every call". A far smaller growth is not the reported one."""
    prose = " ".join(sentence.text for sentence in words.sentences)
    found = re.search(
        r"\b(\d{1,9}(?:\.\d+)?) ?([KMG])i?B"
        r"(?:/| (?:\w+ ){0,2}(?:per|each|every|a) )(?:call|step|it|req|run|time)",
        prose,
    )
    return float(found[1]) * 1000 ** " KMG".index(found[2]) if found else None


def _slowness(words: Words, outline: Outline, said: str, *, has_timers: bool) -> Iterator[Claim]:
    prose = [sentence.text for sentence in words.sentences]
    told = [seconds for line in prose for seconds in _durations_in(line, has_units=True)]
    in_a_console = re.findall(_TIMED_IN_A_CONSOLE, words.text)[:_MOST_FORMS]
    forms = in_a_console or _named_forms(words, outline)
    if not (forms or has_timers) and said == words.title:
        forms = _own_forms(outline)
    if not (has_timers or forms or told or said == words.title):
        return
    logged = _logged_timings(words) if has_timers else []
    figures = [seconds for seconds, _ in logged] or told
    factors = re.findall(r"\b(\d{1,9}(?:\.\d+)?) ?(?:x|\u00d7|times)\b", " ".join(prose))
    reported = min(map(float, factors), default=max(figures) / min(figures) if figures else 1)
    factor = round(max(_FACTOR, math.sqrt(reported)), 1)  # as machines differ
    sides: tuple[object, object] = _slow_and_fast(prose)
    is_hinted = not (logged or any(sides)) and said == words.title
    if is_hinted:
        sides = _slow_and_fast([f"{said} than no, non or without"])
    if logged:
        slow, fast = max(logged), min(logged)
        sides = (
            (slow[1], fast[1]) if slow[1] != fast[1] else (logged.index(slow), logged.index(fast))
        )
    is_of_one_step = bool(outline.loops) and has(r"\b(?:per|each|for an?)\b|s/\w", " ".join(prose))
    check = Slower(
        factor=factor,
        slow=sides[0],
        fast=sides[1],
        is_hinted=is_hinted or None,
        should_win=bool(words.mentioning(say.IS_NO_FASTER)) or None,
        is_of_the_forms=bool(in_a_console) or None,
        among=len(logged) or None,
        seconds=max(told) / 3
        if told and max(told) >= _LONG_ENOUGH and not is_of_one_step
        else None,
        recording={"forms": forms} if forms else {},
        role=GUESSED,
    )
    yield Claim("slow", f"it takes over {factor:g} times as long as it should", said, check)


def _logged_timings(words: Words) -> list[tuple[float, str]]:
    """List the timings in the block of output that has the longest, each with its line's words."""
    blocks = []
    for block in words.blocks(expected=False):
        lines = [
            line.text for line in block if line.is_output and not has(_IS_NO_TIMING, line.text)
        ]
        timings = [
            (_durations_in(line, has_units=False), " ".join(Entry(line).label)) for line in lines
        ]
        blocks.append([(seconds[-1], label) for seconds, label in timings if seconds])
    longest = max(blocks, key=lambda block: max(block, default=(0, "")), default=[])
    return longest if 1 < len(longest) <= _MOST_TIMINGS else []


def _named_forms(words: Words, outline: Outline) -> list[str]:
    """List the calls that the prose spells out, and the script's last. One may be the control."""
    forms: dict[str, None] = {}
    for sentence in words.sentences:
        for span in re.findall(r"`([^`]*\([^`]+\)[^`]*)`", sentence.text):
            if tree := parse(span):
                forms[ast.unparse(tree)] = None
    is_one_new = any(form not in ast.unparse(outline.tree) for form in forms)
    calls = [ast.unparse(step.value) for step in outline.steps if isinstance(step.value, ast.Call)]
    own = [call for call in calls if not call.startswith("print(")][-1:]
    if is_one_new and not any(form in call for form in forms for call in calls):
        forms |= dict.fromkeys(own)
    return list(forms)[:_MOST_FORMS] if len(forms) > 1 else []


def _own_forms(outline: Outline) -> list[str]:
    """Give the script's last two calls, if they are two ways to do one thing."""
    calls = [step.value for step in outline.steps if isinstance(step.value, ast.Call)]
    match [call for call in calls if ast.unparse(call.func) != "print"][-2:]:
        case [one, other] if ast.unparse(one) != ast.unparse(other):
            functions = {ast.unparse(call.func) for call in (one, other)}
            arguments = {", ".join(map(ast.unparse, call.args)) for call in (one, other)}
            if len(functions) == 1 or len(arguments) == 1:
                return [ast.unparse(one), ast.unparse(other)]
    return []


def _durations_in(line: str, *, has_units: bool) -> list[float]:
    """List the seconds in a line. In a log, a number with decimals may lack its unit."""
    pairs = re.findall(_DURATION, re.sub(r"\d+\.\d+\.\d+\S*|\u00b1.*", "", line))
    pairs = [(number, unit) for number, unit in pairs if unit or ("." in number and not has_units)]
    return [float(number) * _SECONDS.get(unit[:2], 1) for number, unit in pairs if float(number)]


def _slow_and_fast(prose: list[str]) -> tuple[str, str]:
    """Give the words that name the slow side, and those that name the fast one."""
    slow: set[str] = set()
    fast: set[str] = set()
    for sentence in prose:
        before, *after = re.split(_THAN, sentence.replace("_", " "), maxsplit=1)
        if after:
            one, other = (fast, slow) if has("faster|quicker|less", before) else (slow, fast)
            one.update(words_of(before))
            other.update(words_of(after[0]))
    for side in (slow, fast):
        side.update([_SHORT[word] for word in side if word in _SHORT])
        side -= {*_COMMON, *(word for word in side if is_value(word) and not word[0].isalpha())}
    return " ".join(sorted(slow - fast)), " ".join(sorted(fast - slow))
