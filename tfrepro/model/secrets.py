"""Tells which variables hold secrets, and takes secrets out of text."""

import re
from collections.abc import Mapping

HIDDEN = "SECRET"

_NAME = r"token|secret|passw(?:or)?d|passphrase|credentials?|(?:api|access|private)_?key"
_TOKENS = re.compile(
    r"\b(?:gh[pousr]_\w{20,}|github_pat_\w{20,}|glpat-[\w-]{16,}|hf_[A-Za-z0-9]{20,}|"
    r"pypi-[\w-]{30,}|sk-[\w-]{20,}|xox[a-z]-[\w-]{10,}|A[KS]IA[A-Z0-9]{16}|AIza[\w-]{30,}|"
    r"ya29\.[\w-]{20,}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]+)|(?<=Bearer )[\w.~+/=-]{12,}|"
    r"(?<=://)[^\s/@:'\"]+:[^\s/@'\"]+(?=@)|"
    r"(?s:-----BEGIN [A-Z ]*PRIVATE KEY-----.*?-----END [A-Z ]*PRIVATE KEY-----)"
)
# A value in quotes, or one that has a digit and so is no expression such as `token = next_token`.
_ASSIGNED = re.compile(
    rf"""(?i)((?:{_NAME})(?![a-z])['"\]]*\s*[=:]\s*)"""
    r"""(?:(['"])[^'"\s]{8,}\2|(?=[\w+/-]*\d)[\w+/-]{16,}={0,2}(?![\w.(\[]))"""
)
_VARIABLE = re.compile(
    rf"(?i)(?:{_NAME})(?![a-z])|(?:^|_)(?:key|pass|pat|auth(?:orization)?|cookie|dsn)(?:_|$)|_pwd$"
)
_SETTING = re.compile(r"(?i)\d{0,3}|true|false")  # as in MAX_TOKEN_COUNT=128
_RANDOM = re.compile(r"(?=[a-z]*\d)(?=\d*[a-z])[a-z\d]{24,}", re.IGNORECASE)


def is_secret(name: str, value: str) -> bool:
    """Whether the variable's name, or the form of its value, is that of a credential."""
    if _SETTING.fullmatch(value):
        return False
    looks_it = value == HIDDEN or _TOKENS.search(value) or _RANDOM.fullmatch(value)
    return bool(looks_it or _VARIABLE.search(name))


def secrets_among(variables: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in variables.items() if is_secret(name, value)}


def without_values(text: str, variables: Mapping[str, str]) -> str:
    """Hide the values of those variables that are secrets. A short one, only as a whole word."""
    for value in sorted(secrets_among(variables).values(), key=len, reverse=True):
        edge = r"\b" if len(value) < 8 and value.isalnum() else ""
        text = re.sub(edge + re.escape(value) + edge, HIDDEN, text)
    return text


def without_tokens(text: str) -> str:
    """Hide tokens of well-known forms, and what is assigned to names such as `api_key`."""
    text = _TOKENS.sub(HIDDEN, text)
    return _ASSIGNED.sub(lambda found: f"{found[1]}{found[2] or ''}{HIDDEN}{found[2] or ''}", text)
