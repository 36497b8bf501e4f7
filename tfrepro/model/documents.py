"""Turns an answer into the lists, dicts and strings of its JSON document."""

from pathlib import PurePath
from typing import Any

import msgspec
from packaging.version import Version


def to_document(value: object) -> Any:
    """Convert dataclasses and structs by their fields, and paths and versions to strings."""
    return msgspec.to_builtins(value, enc_hook=_spell)


def _spell(value: object) -> str:
    if isinstance(value, PurePath | Version):
        return str(value)
    raise NotImplementedError(f"A {type(value).__name__} has no form in JSON.")
