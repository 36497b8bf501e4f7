"""Takes the packages from a report's shell commands. The commands themselves are never kept."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from tfrepro.intake.thread import Notes, listed, quoted

_INSTALL = re.compile(r"\bpip[\d.]* +(?:-\S+ +)*install +([^;&|#]*)")
# Any other option may take a value, which must not be mistaken for a package.
_SWITCH = re.compile(
    r"-[qUIv]+|--(?:quiet|upgrade|user|pre|verbose|force-reinstall|ignore-installed|system"
    r"|no-(?:deps|cache-dir|input|build-isolation)|break-system-packages)"
)
_ARCHIVE = re.compile(r"(?i)\.(?:whl|zip|tar|t[gbxl]z|gz|bz2|xz|lz|lzma|zst|egg|txt|py|toml)$")
_TENSORFLOW = re.compile(r"(?:intel-)?(?:tensorflow|tf-nightly)(?:-(?:[cg]pu|macos|2-0-preview))*")
_VARIABLE = re.compile(r"\b((?:TF|XLA|CUDA|OMP|KERAS|ONEDNN)_[A-Z\d_]+)[= ]([\w=.,/-]+)")
_FETCH = re.compile(r"[!$ ]*(?:wget|curl|gdown|git clone|unzip|tar|gsutil|%%(?:write)?file)\b")


@dataclass
class Installs:
    packages: list[Requirement] = field(default_factory=list)
    tensorflows: list[str] = field(default_factory=list)


def read_commands(commands: list[str], notes: Notes) -> Installs:
    packages: dict[str, Requirement] = {}
    tensorflows, refused = [], []
    for command in commands:
        for arguments in _INSTALL.findall(command.replace("\u00a0", " ")):
            for word in _operands(arguments):
                if (requirement := _plain_requirement(word)) is None:
                    refused.append(word)
                elif _TENSORFLOW.fullmatch(name := canonicalize_name(requirement.name)):
                    tensorflows.append(f"{name}{requirement.specifier}")
                else:
                    packages[name] = requirement
        for name, value in _VARIABLE.findall(command[:2000]):
            notes.left(f"The report sets a variable: pass {quoted(f'--env {name}={value}', 200)}.")
        if _FETCH.match(command):
            notes.left(f"The report makes files with {quoted(command)}: pass them with --data.")
    if packages:
        notes.changed(f"Moved {listed(list(map(str, packages.values())))} to requirements.txt.")
    if refused:
        notes.left(f"Only plain packages are taken from pip lines: look into {listed(refused)}.")
    return Installs(list(packages.values()), tensorflows)


def _operands(arguments: str) -> Iterator[str]:
    """An option comes joined to its value, so that the two are refused together."""
    arguments = re.sub(r"(?:^| )[12]?>>?(?: .*|/.*|$)", "", arguments)  # a redirection
    arguments = re.sub("[\u2018\u2019\u201c\u201d]", '"', arguments).removesuffix("')")
    try:
        words = iter(shlex.split(arguments[:5000]))
    except ValueError:
        words = iter(arguments[:5000].split())
    for word in words:
        if not _SWITCH.fullmatch(word):
            takes_value = word.startswith("-") and "=" not in word
            yield f"{word} {next(words, '')}".strip() if takes_value else word


def _plain_requirement(word: str) -> Requirement | None:
    """A name, extras and versions: no option, address, path or marker."""
    if not re.fullmatch(r"[A-Za-z0-9][\w.,\[\]<>=!~*+ -]*", word, re.ASCII) or "===" in word:
        return None
    try:
        requirement = Requirement(word)
    except InvalidRequirement:
        return None
    return None if _ARCHIVE.search(requirement.name) or _ARCHIVE.search(word) else requirement
