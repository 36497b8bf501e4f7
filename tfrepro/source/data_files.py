"""Tells a project's data from its code. Data is not posted unless the user asks."""

from collections.abc import Sequence
from pathlib import Path

_SETTINGS = ("pyproject.toml", "setup.cfg", "pytest.ini", "tox.ini", "Makefile")
_CODE = (".py", ".ipynb", ".sh")
_MOST_NAMED = 5


def is_data(file: Path) -> bool:
    return file.suffix not in _CODE and file.name not in _SETTINGS


def on_withheld(files: Sequence[Path]) -> str:
    """Tell the user which files were left out."""
    named = ", ".join(map(str, files[:_MOST_NAMED]))
    more = f" and {len(files) - _MOST_NAMED} more" if len(files) > _MOST_NAMED else ""
    return f"It also reads {named}{more}. Such files are left out, unless you give --attach-data."
