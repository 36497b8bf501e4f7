"""Finds secrets in text by their form, or by the name that they are given to.

Text may be long and hostile, so every pattern takes linear time: it starts only at the start of a
word or at a fixed string, and no later start scans the same stretch again. Patterns are compiled
when they are first used, as most commands need none.
"""

import re

HIDDEN = "SECRET"

NAME = r"token|secret|passw(?:or)?d|passphrase|credentials?|(?:api|access|private|secret)[_-]?key"
# In the repr of a string, a word may start right after the two characters of `\n`.
WORD_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt]))"
_TOKENS = (
    WORD_START + r"(?:gh[pousr]_\w{20,}|github_pat_\w{20,}|glpat-[\w-]{16,}|hf_[A-Za-z0-9]{20,}"
    r"|npm_[A-Za-z0-9]{30,}|[rs]k_(?:live|test)_[A-Za-z0-9]{16,}|xox[a-z]-[\w-]{10,}"
    r"|A[KS]IA[A-Z0-9]{16}|AIza[\w-]{30,}|ya29\.[\w-]{20,}|(?<![_-])eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]+"
    r"|(?P<or_a_name>pypi-[\w-]{30,}|sk-[\w-]{20,}))"
)
_PLAIN_WORDS = r"[a-z\d]{1,15}(?:[_-][a-z\d]{1,15})*"  # sk-learn-experiments-2024
_PRIVATE_KEY = (
    r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----"
    r"(?:(?>(?:[^-]++|-(?!----))*)-----END [A-Z ]{0,20}PRIVATE KEY-----"
    r"|(?:(?>(?:\s|\\n)*)[A-Za-z0-9+/=]{16,})*)"  # or it was cut short
)
_LOGIN = r"""://(?:[^\s/@:'"]*:(?!\d+[?#])(?P<password>[^\s/'"]+)|[\w-]{20,})@"""
_HEADER = r"""(Bearer |[Aa]uthorization['"]?: ['"]?(?:Basic|[Tt]oken) )[\w.~+/=-]{12,}"""
_QUERY = rf"(?i)([?&](?:[\w-]{{0,30}}(?:{NAME}|signature)|key|sig)=)[^\s&#'\"<>`)\]]+"
# A value in quotes, or one that has a digit and so is no expression such as `token = next_token`.
_ASSIGNED = (
    rf"""(?i)((?:{NAME})(?![a-z])['"\]]*+\s*+[=:]\s*+)"""
    r"""(?:(['"])[^'"\s]{8,}\2|(?=[\w+/-]*\d)[\w+/-]{16,}={0,2}(?![\w.(\[]))"""
)
# Whatever the patterns above or those of `passwords` find has one of these, in lower case.
_HINTS = (
    r"token|secret|pass|credential|key|bearer |authorization|://|sig|gh[pousr]_|github_pat_|glpat-"
    r"|hf_|npm_|k_live_|k_test_|xox|akia|asia|aiza|ya29\.|eyj|pypi-|sk-"
)


def may_hold_one(text: str) -> bool:
    """Tell quickly whether the patterns are worth trying. For most text they are not."""
    return re.search(_HINTS, text.lower()) is not None


def without_forms(text: str) -> str:
    """Hide private keys, tokens of well-known forms, and logins in addresses and headers."""
    text = re.sub(_TOKENS, _hide_token, re.sub(_PRIVATE_KEY, HIDDEN, text))
    return re.sub(_HEADER, rf"\1{HIDDEN}", re.sub(_LOGIN, f"://{HIDDEN}@", text))


def _hide_token(found: re.Match[str]) -> str:
    return found[0] if found["or_a_name"] and re.fullmatch(_PLAIN_WORDS, found[0]) else HIDDEN


def without_assigned(text: str) -> str:
    """Hide what is assigned to a name such as `api_key`, in code or in the query of an address."""
    text = re.sub(_QUERY, rf"\1{HIDDEN}", text)
    return re.sub(_ASSIGNED, rf"\1\2{HIDDEN}\2", text)


def passwords_of_addresses(text: str) -> list[str]:
    return [login["password"] for login in re.finditer(_LOGIN, text) if login["password"]]
