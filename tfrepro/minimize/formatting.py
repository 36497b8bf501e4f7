"""Formats a script with ruff."""

import subprocess
import sys


def formatted(content: bytes, *, sort_imports: bool = False) -> bytes:
    """The script as it is, if ruff cannot read it."""
    if sort_imports:
        content = _ruff(content, "check", "--select=I", "--fix-only")
    return _ruff(content, "format")


def _ruff(content: bytes, *arguments: str) -> bytes:
    settings = ["--isolated", "--no-cache", "--target-version=py37"]  # the oldest that it has
    command = [sys.executable, "-P", "-m", "ruff", *arguments, *settings, "-"]
    done = subprocess.run(command, input=content, capture_output=True)
    return content if done.returncode else done.stdout
