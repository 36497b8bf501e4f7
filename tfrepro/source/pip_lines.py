"""Reads `pip install` lines, and takes nothing from them but plain packages."""

import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from tfrepro.source.packages import is_well_known

_INSTALL = re.compile(r"\bpip[\d.]* +(?:-\S+ +)*install +([^;&|#]*)")
# Any other option may take a value, which must not be mistaken for a package.
_SWITCH = re.compile(
    r"-[qUIv]+|--(?:quiet|upgrade|user|pre|verbose|force-reinstall|ignore-installed|system"
    r"|no-(?:deps|cache-dir|input|build-isolation)|break-system-packages)"
)
_LEFT_OUT = re.compile(r"# Jupyter: (.*)")  # a command of a notebook, in the script made of it
_ARCHIVE = re.compile(r"(?i)\.(?:whl|zip|tar|t[gbxl]z|gz|bz2|xz|lz|lzma|zst|egg|txt|py|toml)$")
_TENSORFLOW = re.compile(r"(?:intel-)?(?:tensorflow|tf-nightly)(?:-(?:[cg]pu|macos|2-0-preview))*")


@dataclass
class Installs:
    """What a script's pip lines ask for."""

    packages: list[Requirement] = field(default_factory=list)
    tensorflows: list[str] = field(default_factory=list)
    refused: list[str] = field(default_factory=list)  # options, addresses and paths

    @property
    def well_known(self) -> list[str]:
        """List those that may be installed unasked. An extra, as in pandas[all], may not."""
        known = (package for package in self.packages if is_well_known(package.name))
        return [f"{package.name}{package.specifier}" for package in known]

    @property
    def withheld(self) -> list[str]:
        """List those that are installed only if the user gives them with --with."""
        return [
            str(package)
            for package in self.packages
            if package.extras or not is_well_known(package.name)
        ]


def read_installs(commands: Iterable[str]) -> Installs:
    found = Installs()
    packages: dict[str, Requirement] = {}
    for command in commands:
        for arguments in _INSTALL.findall(command.replace("\u00a0", " ")):
            for word in _operands(arguments):
                if (requirement := _plain_requirement(word)) is None:
                    found.refused.append(word)
                elif _TENSORFLOW.fullmatch(name := canonicalize_name(requirement.name)):
                    found.tensorflows.append(f"{name}{requirement.specifier}")
                else:
                    packages[name] = requirement
    found.packages += packages.values()
    return found


def installed_by(script: str) -> list[str]:
    """List the well-known packages on the pip lines of a notebook's script."""
    return read_installs(_LEFT_OUT.findall(script)).well_known


def withheld_from(script: str) -> list[str]:
    """List the other packages on those lines."""
    return read_installs(_LEFT_OUT.findall(script)).withheld


def advice_on(withheld: Sequence[str]) -> str:
    flags = shlex.join(word for package in withheld for word in ("--with", package))
    return f"pip lines install only well-known packages, so add what you trust of {flags}"


def _operands(arguments: str) -> Iterator[str]:
    """Give pip's operands. An option is joined to its value, so that both are refused."""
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
    """Read a name, extras and versions, and refuse an option, address, path or marker."""
    if not re.fullmatch(r"[A-Za-z0-9][\w.,\[\]<>=!~*+ -]*", word, re.ASCII) or "===" in word:
        return None
    try:
        requirement = Requirement(word)
    except InvalidRequirement:
        return None
    return None if _ARCHIVE.search(requirement.name) or _ARCHIVE.search(word) else requirement
