"""Tells that a run failed, or proved nothing, because its containment refused it something."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from tfrepro.model import Missing, Symptom

if TYPE_CHECKING:
    from tfrepro.trials.workspace import Workspace

# What the kernel says of a write outside the layers, of a move between two, and of a file whose
# owner an overlay cannot copy. The last is Python's, of a folder that a shadow has only linked.
_REFUSED = re.compile(
    r"Read-only file system|Invalid cross-device link|Value too large for defined data type|"
    r"Cannot call rmtree on a symbolic link"
)
_DENIED = re.compile(r"Permission denied|Operation not permitted")
_AROUND = 300  # characters on each side, which hold the path


def excused(symptom: Symptom, workspace: "Workspace") -> Symptom:
    said = workspace.as_seen_outside(symptom.message)
    if reason := reason_in(said):
        return replace(symptom, missing=Missing.WRITE, excuse=reason)
    if line := _line_with(_DENIED, said):
        who = "the sandbox" if workspace.terms.sealed else "the system"
        return replace(symptom, missing=Missing.WRITE, excuse=f"{who} denies it access: {line}")
    return symptom


def reason_in(log: str) -> str:
    """Find a refusal in a message or a log, and word it."""
    line = _line_with(_REFUSED, log)
    return line and _reason(line)


def reason_for(paths: Sequence[Path]) -> str:
    return _reason(", ".join(map(str, list(dict.fromkeys(paths))[:3]))) if paths else ""


def _reason(what: str) -> str:
    return f"a write could not be kept private, and was refused (--writable allows it): {what}"


def _line_with(pattern: re.Pattern[str], text: str) -> str:
    if not (found := pattern.search(text)):
        return ""
    before = text[max(0, found.start() - _AROUND) : found.start()].rpartition("\n")[2]
    return (before + text[found.start() : found.end() + _AROUND].partition("\n")[0]).strip()
