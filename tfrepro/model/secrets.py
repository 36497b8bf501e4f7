"""Tells which values are secrets, and takes secrets out of text.

A secret is found by its form, by the name that it is given to, or because this process has met its
value: in its own environment, after --env, or among a command's arguments.

Text may be long and hostile, so every pattern here takes linear time: it starts only at the start
of a word or at a fixed string, and no later start scans the same stretch again.
"""

import contextlib
import functools
import json
import os
import re
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from urllib.parse import quote, quote_plus, unquote

HIDDEN = "SECRET"

_NAME = r"token|secret|passw(?:or)?d|passphrase|credentials?|(?:api|access|private|secret)[_-]?key"
# In the repr of a string, a word may start right after the two characters of `\n`.
_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt]))"
_TOKENS = re.compile(
    _START + r"(?:gh[pousr]_\w{20,}|github_pat_\w{20,}|glpat-[\w-]{16,}|hf_[A-Za-z0-9]{20,}"
    r"|npm_[A-Za-z0-9]{30,}|[rs]k_(?:live|test)_[A-Za-z0-9]{16,}|xox[a-z]-[\w-]{10,}"
    r"|A[KS]IA[A-Z0-9]{16}|AIza[\w-]{30,}|ya29\.[\w-]{20,}|(?<![_-])eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]+"
    r"|(?P<or_a_name>pypi-[\w-]{30,}|sk-[\w-]{20,}))"
)
_PLAIN_WORDS = re.compile(r"[a-z\d]{1,15}(?:[_-][a-z\d]{1,15})*")  # sk-learn-experiments-2024
_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----"
    r"(?:(?:[^-]++|-(?!----))*+-----END [A-Z ]{0,20}PRIVATE KEY-----"
    r"|(?:(?:\s|\\n)*+[A-Za-z0-9+/=]{16,})*)"  # or it was cut short
)
_LOGIN = re.compile(r"""://(?:[^\s/@:'"]*:(?!\d+[?#])(?P<password>[^\s/'"]+)|[\w-]{20,})@""")
_HEADER = re.compile(
    r"""(Bearer |[Aa]uthorization['"]?: ['"]?(?:Basic|[Tt]oken) )[\w.~+/=-]{12,}"""
)
_QUERY = re.compile(rf"(?i)([?&](?:[\w-]{{0,30}}(?:{_NAME}|signature)|key|sig)=)[^\s&#'\"<>`)\]]+")
# A value in quotes, or one that has a digit and so is no expression such as `token = next_token`.
_ASSIGNED = re.compile(
    rf"""(?i)((?:{_NAME})(?![a-z])['"\]]*+\s*+[=:]\s*+)"""
    r"""(?:(['"])[^'"\s]{8,}\2|(?=[\w+/-]*\d)[\w+/-]{16,}={0,2}(?![\w.(\[]))"""
)
# An option with its value, in a shell's line or in a printed list, or DB_PASSWORD=value.
_OPTION = re.compile(
    r"""(?<![\w.-])(?:(?P<option>--?[A-Za-z][\w.-]{0,60}+)(?:=| +(?![-=])|['"], (?=['"][^-]))"""
    r"""|(?P<variable>[A-Z][A-Z\d_]{0,60}+)=(?!=))"""
)
_VALUE = re.compile(r"""(['"])[^\n]{0,300}?\1(?![\w'"])|[^\s'"`\]]+""")

# The name of an option ends in what it holds: --token-file and --max-tokens hold no secret.
_OF_A_SECRET = re.compile(rf"(?i)(?:{_NAME}|(?<![a-z])pass)$")
_OF_NO_SECRET = re.compile(
    r"(?i)(?<![a-z])(?:no|ask|use|with|skip|max|min|num|per|first|last|next|start|end|stop|pad|bos"
    r"|eos|unk|oov|sep|cls|mask|forward|backward|single|multi|one|two|second)[_-]\w+$"
)
# -p is as often a port or a plugin, so it counts only after these words.
_SHORT_OPTIONS = {"sshpass": "-p", "login": "-p", "redis-cli": "-a"}
_MYSQL = re.compile(r"mysql\w*|mariadb[\w-]*")

_VARIABLE = re.compile(
    rf"(?i)(?:{_NAME})(?![a-z])|(?:^|_)(?:key|pass|pat|auth(?:orization)?|cookie|dsn)(?:_|$)|_pwd$"
)
_ABOUT_A_SECRET = re.compile(
    r"(?i)_(?:file|path|dir|sock|type|method|mode|name|user|username|store|helper|sha|commit)$"
)
_SETTING = re.compile(r"(?i)\d{0,3}|true|false")  # as in MAX_TOKEN_COUNT=128
_RANDOM = re.compile(r"(?=[a-z]*\d)(?=\d*[a-z])[a-z\d]{24,}", re.IGNORECASE)

# Text without any of these needs none of the patterns above, and most text is such.
_HINTS = re.compile(
    r"token|secret|pass|credential|key|bearer |authorization|://|sig|gh[pousr]_|github_pat_|glpat-"
    r"|hf_|npm_|k_live_|k_test_|xox|akia|asia|aiza|ya29\.|eyj|pypi-|sk-"
)

# Shorter values are hidden only beside their names: anywhere else they are ordinary words.
_SHORTEST_GIVEN, _SHORTEST_INHERITED, _SHORTEST_IN_CODE = 4, 6, 12
_met: dict[str, str] = {}  # each text that this process must not let out, and what stands for it


def is_secret(name: str, value: str) -> bool:
    """Tell whether the variable's name, or the form of its value, is that of a credential."""
    if _SETTING.fullmatch(value):
        return False
    looks_it = value == HIDDEN or _without_forms(value) != value or _RANDOM.fullmatch(value)
    return bool(looks_it or _VARIABLE.search(name))


def secrets_among(variables: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in variables.items() if is_secret(name, value)}


def remember_variables(variables: Mapping[str, str]) -> None:
    """Hide the secrets among these in all that is written from now on."""
    for value in secrets_among(variables).values():
        if len(value) >= _SHORTEST_GIVEN:
            _met.update(dict.fromkeys(_spellings(value), HIDDEN))


def remember_arguments(words: Sequence[str]) -> None:
    """Hide the passwords among a command's words in all that is written from now on."""
    for position, start, value in _passwords_in(words):
        if len(value) >= _SHORTEST_GIVEN:
            _met.update(dict.fromkeys(_spellings(value), HIDDEN))
        before = "" if start else f"{words[position - 1]} "
        _met[before + shlex.quote(start + value)] = before + start + HIDDEN
    for word in words:
        if " " in word and len(word) < 10_000:  # it may be a line for `sh -c`
            with contextlib.suppress(ValueError):
                if len(inner := shlex.split(word)) > 1:
                    remember_arguments(inner)


def without_passwords(words: Sequence[str]) -> list[str]:
    """Hide the passwords among a command's words, however short they are."""
    hidden = list(words)
    for position, start, _ in _passwords_in(words):
        hidden[position] = start + HIDDEN
    return hidden


def _passwords_in(words: Sequence[str]) -> Iterator[tuple[int, str, str]]:
    """Give each password's position, what its word has before it, and the password."""
    previous, short_option, is_mysql = "", None, False
    for position, word in enumerate(words):
        name, equals, value = word.partition("=")
        follows_its_name = previous.startswith("-") and _names_a_secret(previous)
        if previous == short_option or (follows_its_name and not word.startswith("--")):
            start, value, short_option = "", word, None
        elif equals and _names_a_secret(name):
            start = f"{name}="
        elif is_mysql and word.startswith("-p"):
            start, value = "-p", word[2:]
        elif previous in ("-u", "--user") and re.fullmatch(r"[^\W\d][\w.@-]*:[^:]+", word):
            start, value = word.partition(":")[0] + ":", word.partition(":")[2]
        else:
            start = value = ""
        if value and value != HIDDEN and not _is_a_file(value):
            yield position, start, value
        program = os.path.basename(word)
        short_option = _SHORT_OPTIONS.get(program, short_option)
        is_mysql = is_mysql or bool(_MYSQL.fullmatch(program))
        if program == "pytest":  # which has a -p of its own, and may be given a folder `login`
            short_option, is_mysql = None, False
        previous = word


def _names_a_secret(name: str) -> bool:
    if not re.fullmatch(r"[\w.-]{1,64}", name):
        return False
    return bool(_OF_A_SECRET.search(name)) and not _OF_NO_SECRET.search(name)


def _is_a_file(value: str) -> bool:
    """In `--credentials key.json` the secret is in the file, and a rerun needs the name."""
    path = value.partition("::")[0]
    if not path.isprintable() or not ("/" in path or "." in path):
        return False
    return os.path.exists(os.path.expanduser(path))


def _spellings(value: str) -> set[str]:
    """List the ways in which a program may print the value, or the password within it."""
    if value == HIDDEN:
        return set()
    found = {value, repr(value)[1:-1], json.dumps(value)[1:-1], value.replace("'", "'\"'\"'")}
    encoded = os.fsencode(value)
    found |= {repr(encoded)[2:-1], quote(encoded, safe=""), quote_plus(encoded)}
    found |= {line.strip() for line in value.splitlines() if len(line.strip()) >= 16}
    for login in _LOGIN.finditer(value):
        if len(login["password"] or "") >= _SHORTEST_INHERITED:
            found |= {login["password"], unquote(login["password"])}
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
        return rf"{_START}{pattern}(?![A-Za-z0-9])"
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
        if len(value) < _SHORTEST_INHERITED or is_a_path or _ABOUT_A_SECRET.search(name):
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
    if not _HINTS.search(text.lower()):
        return text
    text = _QUERY.sub(rf"\1{HIDDEN}", _without_forms(text))
    return _without_options(_ASSIGNED.sub(rf"\1\2{HIDDEN}\2", text))


def without_certain_secrets(code: str) -> str:
    """Hide only what cannot be anything else, so that a script still does what it did."""
    return _without_forms(known_secrets(in_code=True).hide(code))


def _without_forms(text: str) -> str:
    text = _TOKENS.sub(_hide_token, _PRIVATE_KEY.sub(HIDDEN, text))
    return _HEADER.sub(rf"\1{HIDDEN}", _LOGIN.sub(f"://{HIDDEN}@", text))


def _hide_token(found: re.Match[str]) -> str:
    return found[0] if found["or_a_name"] and _PLAIN_WORDS.fullmatch(found[0]) else HIDDEN


def _without_options(text: str) -> str:
    parts, done = [], 0
    for found in _OPTION.finditer(text):
        if found.start() < done or not _names_a_secret(found["option"] or found["variable"]):
            continue
        value = _VALUE.match(text, found.end())
        if not value:
            continue
        mark = value[1] or ""
        bare = value[0].strip(mark)
        is_harmless = bare.startswith(HIDDEN) or _SETTING.fullmatch(bare) or _is_a_file(bare)
        parts += [text[done : value.start()], value[0] if is_harmless else mark + HIDDEN + mark]
        done = value.end()
    return "".join([*parts, text[done:]])
