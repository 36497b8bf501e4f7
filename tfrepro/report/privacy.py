"""Takes out of a report what names the user or the machine, and what may be a secret."""

import contextlib
import getpass
import os
import re
import socket
import tempfile
from pathlib import Path

from tfrepro.storage import cache_folder

_SECRET_NAME = r"token|secret|passw(?:or)?d|credentials?|(?:api|access|private)_?key"
_TOKENS = re.compile(
    r"\b(?:gh[pousr]_\w{20,}|github_pat_\w{20,}|glpat-[\w-]{16,}|hf_[A-Za-z0-9]{20,}|"
    r"pypi-[\w-]{30,}|sk-[\w-]{20,}|xox[a-z]-[\w-]{10,}|A[KS]IA[A-Z0-9]{16}|AIza[\w-]{30,}|"
    r"ya29\.[\w-]{20,}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]+)|(?<=Bearer )[\w.~+/=-]{12,}|"
    r"(?<=://)[^\s/@:'\"]+:[^\s/@'\"]+(?=@)|"
    r"(?s:-----BEGIN [A-Z ]*PRIVATE KEY-----.*?-----END [A-Z ]*PRIVATE KEY-----)"
)
# A value in quotes, or one that has a digit and so is no expression such as `token = next_token`.
_ASSIGNED = re.compile(
    rf"""(?i)((?:{_SECRET_NAME})(?![a-z])['"\]]*\s*[=:]\s*)"""
    r"""(?:(['"])[^'"\s]{8,}\2|(?=[\w+/-]*\d)[\w+/-]{16,}={0,2}(?![\w.(\[]))"""
)
_HOMES = re.compile(r"(?:(?<![\w.])/(?:home|Users)/|[A-Z]:\\+Users\\+)[^\s/\\'\"`:,)]+")
_LIBRARIES = re.compile(
    r"(?<![\w.])/[^\n\"'`:]*?/(?=(?:site|dist)-packages/|lib/python3\.\d+/(?!site|dist))"
)
_SCRATCH = r"/?{}/tfrepro-\w+/(?:tmp\w+/(?:work/)?)?"  # 1.x drops the first slash

# As words these say nothing of anyone, and taking them out would garble the text.
_COMMON_NAMES = {
    "admin",
    "debian",
    "linux",
    "localhost",
    "root",
    "runner",
    "test",
    "ubuntu",
    "user",
}


def is_secret(variable: str) -> bool:
    return bool(re.search(rf"(?i)(?:{_SECRET_NAME})(?![a-z])|_key$", variable))


class Scrubber:
    def __init__(self, variables: dict[str, str]) -> None:
        """`variables` are those that trials were given, besides the user's own."""
        everything = [*os.environ.items(), *variables.items()]
        secrets = {value for name, value in everything if is_secret(name) and len(value) >= 8}
        self._secrets = sorted(secrets, key=len, reverse=True)
        host = socket.gethostname()
        self._names = {host: "HOST", host.partition(".")[0]: "HOST"}
        with contextlib.suppress(KeyError, OSError):
            self._names[getpass.getuser()] = "USER"

    def __call__(self, text: str, *, names: bool = True) -> str:
        """Without `names`, the user's and the host's go only from paths and addresses."""
        for secret in self._secrets:
            text = text.replace(secret, "SECRET")
        text = _TOKENS.sub("SECRET", text)
        text = _ASSIGNED.sub(lambda found: "{0}{1}SECRET{1}".format(found[1], found[2] or ""), text)
        temporary = re.escape(os.path.realpath(tempfile.gettempdir()).lstrip("/"))
        text = re.sub(_SCRATCH.format(temporary), "", text)
        text = _LIBRARIES.sub(".../", text)
        for folder, stand_in in ((cache_folder(), "..."), (Path.home(), "~")):
            if len(folder.parts) > 1:
                text = re.sub(rf"(?<![\w.]){re.escape(str(folder))}(?![\w-])", stand_in, text)
        text = _HOMES.sub("~", text)
        for name, stand_in in self._names.items():
            word = rf"(?<![A-Za-z0-9]){re.escape(name)}(?![A-Za-z0-9])"
            if names and len(name) > 2 and name.lower() not in _COMMON_NAMES:
                text = re.sub(word, stand_in, text)
            elif name:
                text = re.sub(
                    rf"{word}(?=@\w)" if stand_in == "USER" else rf"(?<=\w@){word}", stand_in, text
                )
        return text
