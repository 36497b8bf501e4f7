"""Claims about what a script prints, from the report's output and prose, and from comments."""

import ast
import re
from collections.abc import Iterator
from dataclasses import replace

from tfrepro.checks.agreement import Disagrees
from tfrepro.checks.arrays import rounding_in
from tfrepro.checks.findings import CONTEXT, GUESSED, QUOTED
from tfrepro.checks.output import VARIES, Prints
from tfrepro.checks.quoted import FAULTS, Entry, entries_in, words_of
from tfrepro.checks.values import Gives
from tfrepro.claims import vocabulary as say
from tfrepro.claims.claim import OF_THE_RUN, Claim
from tfrepro.claims.outline import Outline
from tfrepro.claims.words import Sentence, Stated, Words, has, is_long, values_stated_in
from tfrepro.model.logs import is_log_line, without_noise

_MOST_LINES, _MOST_VALUES = 40, 6
_REMARK = re.compile(r"(?<=\S) +(?:(?:#|<-|←).*|\((?:[a-z]+[ ,]|correct|right|ok|wrong)[^()]*\))$")
_IS_NO_OUTPUT = rf"{VARIES}|0x[\da-f]{{6}}|^[$!%]|^warning|warning:|^```|^\*\*|/step\b|^Epoch \d"
_OBJECTS = r"wrong|\bbug|should|incorrect"
_ARROW = r"^(?i:[-=]+>|>>>|(?:prints|output|result|gives|returns)\b:?)?\s*"


def value_claims(words: Words, outline: Outline, role: str | None) -> list[Claim]:
    """List the claims about values. `role` is that of output quoted beside another trouble."""
    logged = list(_logged_claims(words, outline, role))
    claims = list(_stated_claims(words, outline))
    quoted = Entry(
        " ".join(block for claim in logged for block in claim.check.facts.get("logged", ()))
    )
    for number, claim in enumerate(claims):
        wrong = set(claim.check.facts.get("wrong", ()))
        is_a_guess = claim.check.role == GUESSED or "right" in claim.check.facts
        if is_a_guess and quoted.values and wrong and wrong <= set(FAULTS) - set(quoted.values):
            claims[number] = claim.but(role=CONTEXT)  # the reporter's own output has none
    notes = _notes_in(outline)
    claims = [claim for claim in claims if not _is_one_of_several(claim, notes)]
    claims += logged
    claims += _noted_claims(notes, outline, CONTEXT if claims or role else GUESSED)
    claims += _agreement_claims(words, outline, any(c.check.role == QUOTED for c in claims))
    tolerance = 0 if words.mentioning(say.IS_EXACT) else None
    return [claim.but(tolerance=tolerance) for claim in claims]


def logged_blocks(words: Words, outline: Outline, *, expected: bool) -> list[str]:
    """List the blocks of output: those that are said to be right, or else all the others."""
    labels = tuple(re.split("[%{]", text)[0].strip() or "\0" for text in outline.literals)
    blocks: list[str] = []
    for block in words.blocks(expected=expected):
        lines = []
        for line in block:
            text = line.text if _is_printed(line.text, outline) else _REMARK.sub("", line.text)
            if re.match(rf'Traceback|File "|[\w.]*{say.ERROR_NAME}', text):
                break
            spans = [] if line.is_output else re.findall(r"`([^`]+)`", text)
            for piece in spans or [text]:
                entry = Entry(piece)
                is_labelled = piece.startswith(labels) and len(entry.label) < 7 and entry.has_values
                is_bare = entry.has_values and not (
                    entry.label or spans or has(r"^\d+[.)] ", piece)
                )
                is_noise = is_log_line(piece) or not without_noise(piece)
                is_noise |= bool(re.search(_IS_NO_OUTPUT, piece.strip()))
                if (line.is_output or is_labelled or is_bare) and not is_noise:
                    lines.append(piece)
        text = "\n".join(lines[:_MOST_LINES])
        if entries_in(text) and not any(text in earlier for earlier in blocks):
            blocks.append(text)
    return blocks[:_MOST_VALUES]


def _is_printed(line: str, outline: Outline) -> bool:
    remark = _REMARK.search(line)
    return remark is not None and any(remark[0].strip() in text for text in outline.literals)


def _logged_claims(words: Words, outline: Outline, beside: str | None) -> Iterator[Claim]:
    logged, right = (logged_blocks(words, outline, expected=side) for side in (False, True))
    if not (logged or right):
        return
    quoted = {line.strip() for block in logged for line in block.split("\n")}
    whole = Entry(" ".join(logged))
    are_fractions = all(has(r"\.\d{3}", value) for value in whole.values) and whole.values
    is_telling = whole.has_values and not (
        outline.is_random and ("random" in outline.code or are_fractions)
    )
    role = beside or (QUOTED if is_telling else GUESSED)
    check = Prints(
        logged=logged,
        right=[block for block in right if block not in logged],
        literals=sorted(quoted.intersection(outline.literals)),
        is_random=outline.is_random or None,
        to_the_end=beside == GUESSED or None,
        role=role,
    )
    yield Claim("value", _worded(logged, right), " ".join(logged or right)[:300], check)


def _notes_in(outline: Outline) -> dict[ast.stmt, str]:
    """Find the comments that are just a value, or a value and how it comes about."""
    notes = {}
    for statement, remark in outline.remarks.items():
        text = _REMARK.sub("", re.sub(_ARROW, "", remark))
        text = re.sub(r"(?<=[\d\])]),? +(?:\W*[a-z]{2,} |= ).*", "", text)
        entry = Entry(text)
        if entry.has_values and not entry.label:
            notes[statement] = text
    return notes


def _is_one_of_several(claim: Claim, notes: dict[ast.stmt, str]) -> bool:
    """Say whether the prose just names one of the noted results, which may be the right one."""
    wrong, noted = claim.check.facts.get("wrong", ()), set(notes.values())
    is_named = bool(wrong) and noted > set(wrong) and set(wrong).isdisjoint(FAULTS)
    return is_named and "right" not in claim.check.facts


def _noted_claims(notes: dict[ast.stmt, str], outline: Outline, role: str) -> Iterator[Claim]:
    """Take the notes as one block of output."""
    if logged := ["\n".join(notes.values())] if notes else []:
        at, is_random = outline.places(notes), outline.is_random or None
        check = Prints(logged=logged, at=at, is_random=is_random, role=role)
        yield Claim("value", _worded(logged, []), "the script's comments", check)


def _stated_claims(words: Words, outline: Outline) -> Iterator[Claim]:
    """Make a claim of each value that is called wrong. One in a comment is about its own line."""
    for statement, remark in outline.remarks.items():
        noted = re.sub(rf"{_ARROW}(?=[-\d\[(<]|tf\.T|nan|None|True|False)", "prints ", remark)
        values = list(values_stated_in(Sentence(noted, False)))
        is_a_complaint = any(value.side == "right" for value in values) or has(_OBJECTS, remark)
        if is_a_complaint and not has(r"as expected|\b(?:ok|fine|correct)\W*$", remark):
            for claim in _claims_of(values, outline.places([statement]), outline, remark):
                yield replace(claim, is_faint=_may_be_stale(claim, words, outline))
    remarked = (Sentence(text, False) for text in words.remarks_on_output(_REMARK))
    values = [*words.values, *(value for text in remarked for value in values_stated_in(text))]
    yield from _claims_of(values, outline.places(outline.results), outline, words.written_title)


def _may_be_stale(claim: Claim, words: Words, outline: Outline) -> bool:
    """Say whether a comment only wishes for a value, and the report is about something else."""
    facts = claim.check.facts
    if "wrong" in facts or set(Entry(facts["right"][0]).values) <= set(words_of(words.text)):
        return False
    has_its_own_values = words.values or logged_blocks(words, outline, expected=False)
    return bool(has_its_own_values) or not words.saying(say.either(say.IS_WRONG, r"\bbug\b"))


def _claims_of(
    values: list[Stated], at: list[str], outline: Outline, topic: str
) -> Iterator[Claim]:
    """Pair wrong values with right ones. A NaN with neither counts if it is in the `topic`."""

    def on(side: str) -> dict[str, str]:
        return {stated.value: stated.words for stated in values if stated.side == side}

    right, wrong = on("right"), on("wrong")
    wrong = wrong or {v: words for v, words in on("plain").items() if right or v[0] in "[(0n"}
    fed = set(re.findall(r"\b(?:nan|inf)\b", outline.inputs.lower()))
    wrong = {v: words for v, words in wrong.items() if not (is_long(v) and v in outline.inputs)}
    for value in [value for value in wrong if value in right or value.lstrip("-+") in fed]:
        if len(wrong) > 1 or (right and value not in right):  # it means the input, or the control
            del wrong[value]
    rights = [value for value in right if value not in wrong][:_MOST_VALUES]
    # A sentence that has both sides is a complaint of its own.
    paired = {words for words in wrong.values() if any(right[value] == words for value in rights)}
    groups: dict[str, list[str]] = {}
    for value, words in list(wrong.items())[:_MOST_VALUES]:
        is_apart = words in paired if len(paired) > 1 else value in FAULTS and not rights
        groups.setdefault(words if is_apart else "", []).append(value)
    for sentence, wrongs in groups.items():
        own = [value for value in rights if sentence in ("", right[value])]
        faults = [v for v in wrongs if v in FAULTS and v not in fed and has(rf"\b{v[-3:]}", topic)]
        is_telling = own or faults or any(len(value) > 4 for value in wrongs)
        check = Gives(wrong=wrongs, right=own, at=at, role=QUOTED if is_telling else GUESSED)
        yield Claim("value", _worded(wrongs, own), wrong[wrongs[0]], check)
    if rights and not wrong:
        check = Gives(right=rights, at=at, role=GUESSED)
        yield Claim("value", _worded([], rights), right[rights[0]], check)


def _worded(wrong: list[str], right: list[str]) -> str:
    def spelt(values: list[str]) -> str:
        text = " | ".join("\n".join(values).split("\n"))[:200]
        return f"`{text.capitalize() if text in ('true', 'false', 'none') else text}`"

    parts = [f"prints {spelt(wrong)}"] if wrong else []
    return "it " + ", and ".join([*parts, f"should print {spelt(right)}"] if right else parts)


def _agreement_claims(words: Words, outline: Outline, has_a_quote: bool) -> Iterator[Claim]:
    if words.saying(say.ARE_ALIKE) and not words.saying(say.ARE_UNLIKE):
        return
    results, said = outline.compared, words.mentioning(say.DISAGREES)
    one, other = [*map(outline.numbers_behind, results), set(), set()][:2]
    has_one_input = len(results) <= 2 and not (one - other and other - one)
    at = outline.places(results)
    check = Disagrees(
        at=at,
        differ=bool(said) or None,
        pair=at if has_one_input and not has_a_quote else [],
        rounding=rounding_in("float16") if has(r"float16|\.half", outline.code) else None,
        role=GUESSED,
    )
    sides = [f"`{ast.unparse(_last_shown_by(result))}`" for result in results]
    subject = " and ".join(sides) if len(sides) == 2 else "two results"
    if results:
        yield Claim("agreement", f"{subject} should agree, and do not", said or OF_THE_RUN, check)


def _last_shown_by(statement: ast.stmt) -> ast.AST:
    match statement:
        case ast.Expr(value=ast.Call(func=ast.Name(id="print"), args=[*_, last])):
            return last
    return statement
