"""Copies the modules that a script imports from beside it, but none that the host would run."""

import importlib.metadata
import sys
from pathlib import Path

from tfrepro.intake.thread import Notes, listed, quoted
from tfrepro.source.script import Source

# Python, pytest and other tools run these from the folder that they start in, if they are there.
_RUN_UNASKED = {
    *("__init__", "__main__", "sitecustomize", "usercustomize", "conftest", "setup", "noxfile"),
    *("argcomplete", "colorama", "exceptiongroup", "org", "py", "tfrepro"),
}


def modules_beside(script: Source, notes: Notes) -> dict[str, bytes]:
    files = {}
    reserved = _reserved_names() if script.local_modules else set()
    for module in script.local_modules:
        if module.stem.lower() in reserved or _is_for_pytest(module):
            notes.left(f"Copy {quoted(module.name)} under another name: a case reserves that one.")
            continue
        for path in sorted(module.rglob("*.py")) if module.is_dir() else [module]:
            if not _is_for_pytest(path):
                files[str(path.relative_to(script.path.parent))] = path.read_bytes()
    if files:
        notes.changed(f"Copied what it imports from beside it: {listed(list(files))}.")
    return files


def _reserved_names() -> set[str]:
    """List those that `python -m pytest` in the case's folder could import in place of its own."""
    installed = importlib.metadata.packages_distributions()
    names = {"repro", *_RUN_UNASKED, *sys.stdlib_module_names, *installed}
    return {name.lower() for name in names}  # some file systems do not tell Re.py from re.py


def _is_for_pytest(path: Path) -> bool:
    name = path.stem.lower()
    return name.startswith("test_") or name.endswith("_test") or name == "conftest"
