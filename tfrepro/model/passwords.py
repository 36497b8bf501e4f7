"""Finds the passwords among a command's arguments, in its words or in text that quotes it."""

import os
import re
from collections.abc import Iterator, Sequence

from tfrepro.model.secret_forms import HIDDEN, NAME

SETTING = r"(?i)\d{0,3}|true|false"  # no secret, as in MAX_TOKEN_COUNT=128

# An option with its value, in a shell's line or in a printed list, or DB_PASSWORD=value.
_OPTION = (
    r"""(?<![\w.-])(?:(?P<option>--?[A-Za-z][\w.-]{0,60}+)(?:=| +(?![-=])|['"], (?=['"][^-]))"""
    r"""|(?P<variable>[A-Z][A-Z\d_]{0,60}+)=(?!=))"""
)
_VALUE = r"""(['"])[^\n]{0,300}?\1(?![\w'"])|[^\s'"`\]]+"""

# The name of an option ends in what it holds: --token-file and --max-tokens hold no secret.
_OF_A_SECRET = rf"(?i)(?:{NAME}|(?<![a-z])pass)$"
_OF_NO_SECRET = (
    r"(?i)(?<![a-z])(?:(?:no|ask|use|skip)[_-][a-z]+"
    r"|(?:max|min|num|per|first|last|next|start|end|stop|pad|bos|eos|unk|oov|sep|cls|mask)[_-]token"
    r"|(?:forward|backward|single|multi|one|two|first|second)[_-]pass)$"
)
# -p is as often a port or a plugin, so it counts only after these words.
_SHORT_OPTIONS = {"sshpass": "-p", "login": "-p", "redis-cli": "-a"}
_MYSQL = r"mysql\w*|mariadb[\w-]*"


def without_passwords(words: Sequence[str]) -> list[str]:
    """Hide the passwords among a command's words, however short they are."""
    hidden = list(words)
    for position, start, _ in passwords_in(words):
        hidden[position] = start + HIDDEN
    return hidden


def passwords_in(words: Sequence[str]) -> Iterator[tuple[int, str, str]]:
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
        is_a_setting = re.fullmatch(SETTING, value) and re.search(
            "(?i)(token|pass)=?$", start or previous
        )
        if value and value != HIDDEN and not (is_a_setting or _is_a_file(value)):
            yield position, start, value
        program = os.path.basename(word)
        short_option = _SHORT_OPTIONS.get(program, short_option)
        is_mysql = is_mysql or bool(re.fullmatch(_MYSQL, program))
        if program == "pytest":  # which has a -p of its own, and may be given a folder `login`
            short_option, is_mysql = None, False
        previous = word


def _names_a_secret(name: str) -> bool:
    if not re.fullmatch(r"[\w.-]{1,64}", name):
        return False
    return bool(re.search(_OF_A_SECRET, name)) and not re.search(_OF_NO_SECRET, name)


def _is_a_file(value: str) -> bool:
    """Say whether an argument's value names a file.

    In `--credentials key.json` the secret is in the file, and a rerun needs the name.
    """
    path = value.partition("::")[0]
    if not path.isprintable() or not ("/" in path or "." in path):
        return False
    return os.path.exists(os.path.expanduser(path))


def without_password_options(text: str) -> str:
    """Hide the values of options such as --password, wherever text has one."""
    parts, done = [], 0
    for found in re.finditer(_OPTION, text):
        if found.start() < done or not _names_a_secret(found["option"] or found["variable"]):
            continue
        value = re.compile(_VALUE).match(text, found.end())
        if not value:
            continue
        mark = value[1] or ""
        bare = value[0].strip(mark)
        is_harmless = bare.startswith(HIDDEN) or re.fullmatch(SETTING, bare) or _is_a_file(bare)
        parts += [text[done : value.start()], value[0] if is_harmless else mark + HIDDEN + mark]
        done = value.end()
    return "".join([*parts, text[done:]])
