"""Tells which values are secrets, and takes secrets out of text.

A secret is found by its form, by the name that it is given to, or because this process has met its
value: in its own environment, after --env, or among a command's arguments.
"""

import contextlib
import functools
import json
import os
import re
import shlex
from collections.abc import Iterable, Mapping, Sequence
from urllib.parse import quote, quote_plus, unquote

from tfrepro.model.passwords import SETTING, passwords_in, without_password_options
from tfrepro.model.secret_forms import (
    HIDDEN,
    NAME,
    WORD_START,
    may_hold_one,
    passwords_of_addresses,
    without_assigned,
    without_forms,
)

_VARIABLE = (
    rf"(?i)(?:{NAME})(?![a-z])|(?:^|_)(?:key|pass|pat|auth(?:orization)?|cookie|dsn)(?:_|$)|_pwd$"
)
_ABOUT_A_SECRET = (
    r"(?i)_(?:file|path|dir|sock|type|method|mode|name|user|username|store|helper|sha|commit)$"
)
_RANDOM = r"(?i)(?=[a-z]*\d)(?=\d*[a-z])[a-z\d]{24,}"

# Shorter values are hidden only beside their names: anywhere else they are ordinary words.
_SHORTEST_GIVEN, _SHORTEST_INHERITED, _SHORTEST_IN_CODE = 4, 6, 12
_met: dict[str, str] = {}  # each text that this process must not let out, and what stands for it


def is_secret(name: str, value: str) -> bool:
    """Tell whether the variable's name, or the form of its value, is that of a credential."""
    if re.fullmatch(SETTING, value):
        return False
    looks_it = value == HIDDEN or without_forms(value) != value or re.fullmatch(_RANDOM, value)
    return bool(looks_it or re.search(_VARIABLE, name))


def secrets_among(variables: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in variables.items() if is_secret(name, value)}


def remember_variables(variables: Mapping[str, str]) -> None:
    """Hide the secrets among these in all that is written from now on."""
    for value in secrets_among(variables).values():
        if len(value) >= _SHORTEST_GIVEN:
            _met.update(dict.fromkeys(_spellings(value), HIDDEN))


def remember_arguments(words: Sequence[str]) -> None:
    """Hide the passwords among a command's words in all that is written from now on."""
    for position, start, value in passwords_in(words):
        if len(value) >= _SHORTEST_GIVEN:
            _met.update(dict.fromkeys(_spellings(value), HIDDEN))
        before = "" if start else f"{words[position - 1]} "
        _met[before + shlex.quote(start + value)] = before + start + HIDDEN
    for word in words:
        if " " in word and len(word) < 10_000:  # it may be a line for `sh -c`
            with contextlib.suppress(ValueError):
                if len(inner := shlex.split(word)) > 1:
                    remember_arguments(inner)


def _spellings(value: str) -> set[str]:
    """List the ways in which a program may print the value, or the password within it."""
    if value == HIDDEN:
        return set()
    found = {value, repr(value)[1:-1], json.dumps(value)[1:-1], value.replace("'", "'\"'\"'")}
    encoded = value.encode(errors="replace")
    found |= {repr(encoded)[2:-1], quote(encoded, safe=""), quote_plus(encoded)}
    found |= {line.strip() for line in value.splitlines() if len(line.strip()) >= 16}
    for password in passwords_of_addresses(value):
        if len(password) >= _SHORTEST_INHERITED:
            found |= {password, unquote(password)}
    return found


class Known:
    """Replaces texts that are known to be secret."""

    def __init__(self, stand_ins: Mapping[str, str]) -> None:
        self._stand_ins = stand_ins
        self._pattern = re.compile("|".join(map(_finding, sorted(stand_ins, key=len)[::-1])))

    def hide(self, text: str) -> str:
        if not self._stand_ins:
            return text
        return self._pattern.sub(lambda found: self._stand_ins[found[0]], text)


def _finding(value: str) -> str:
    """Make the pattern for a value. A short one counts only as a whole word."""
    pattern = re.escape(value)
    if len(value) < 8 and value.isalpha():  # and a plain word not as the name of a file
        return rf"(?<![\w/]){pattern}(?![\w/]|\.\w)"
    if len(value) < 8:
        return rf"{WORD_START}{pattern}(?![A-Za-z0-9])"
    if re.search(r"[ =]\w{1,3}$", value):  # such as `--password x`
        return rf"{pattern}(?!\w)"
    return pattern


def known_secrets(*, in_code: bool = False) -> Known:
    """Gather what this process has met so far, and the secrets of its environment."""
    shortest = _SHORTEST_IN_CODE if in_code else 0
    return _gather(tuple(_met.items()), tuple(os.environ.items()), shortest)


@functools.lru_cache(maxsize=4)
def _gather(
    met: Iterable[tuple[str, str]], environment: Iterable[tuple[str, str]], shortest: int
) -> Known:
    stand_ins = dict(met)
    for name, value in environment:
        is_a_path = os.path.isabs(value) and os.path.exists(value)
        if len(value) < _SHORTEST_INHERITED or is_a_path or re.search(_ABOUT_A_SECRET, name):
            continue
        if is_secret(name, value):
            stand_ins.update(dict.fromkeys(_spellings(value), HIDDEN))
    return Known({text: new for text, new in stand_ins.items() if len(text) >= shortest})


def without_values(text: str, variables: Mapping[str, str]) -> str:
    """Hide the values of those variables that are secrets."""
    stand_ins: dict[str, str] = {}
    for value in secrets_among(variables).values():
        stand_ins.update(dict.fromkeys(_spellings(value), HIDDEN))
    return Known(stand_ins).hide(text)


def without_secrets(text: str, known: Known | None = None) -> str:
    """Hide all that is or may be a secret. For many texts, gather what is `known` once."""
    text = (known or known_secrets()).hide(text)
    if not may_hold_one(text):
        return text
    return without_password_options(without_assigned(without_forms(text)))


def without_certain_secrets(code: str) -> str:
    """Hide only what cannot be anything else, so that a script still does what it did."""
    code = known_secrets(in_code=True).hide(code)
    return without_forms(code) if may_hold_one(code) else code
