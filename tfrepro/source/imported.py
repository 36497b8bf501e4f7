"""Tells whether code lies in a case that was imported, and so is a stranger's."""

import ast
import contextlib
import os
import re
from pathlib import Path

from tfrepro.errors import UsageError
from tfrepro.source.script import Source

_WRITTEN_BY_IMPORT = re.compile(
    r"def test_script_runs_through\(|"
    r'depends_on="(the releases between|ranges that are yet to be measured)"'
)


def is_imported(folder: Path) -> bool:
    """Tell whether it holds a stranger's case, and nobody has set imported=False."""
    tests = [Source(path) for path in sorted(folder.glob("test_*.py"))]
    for test in (test for test in tests if "imported" in test.text):
        for node in test.nodes:
            if isinstance(node, ast.Call) and ast.unparse(node.func).endswith("mark.report"):
                for value in (word.value for word in node.keywords if word.arg == "imported"):
                    return ast.unparse(value) != "False"
    # Before the mark had that argument, only the test that was written for it tells.
    return any(_WRITTEN_BY_IMPORT.search(test.text) for test in tests)


def imported_folder_of(path: Path) -> Path | None:
    """Find the imported case that holds this script or folder, at any depth and through links."""
    for spelling in dict.fromkeys([Path(os.path.abspath(path)), path.resolve()]):
        for folder in (spelling, *spelling.parents):
            with contextlib.suppress(UsageError):  # a test that cannot be read is not ours
                if os.path.isfile(f"{folder}/repro.py") and is_imported(folder):
                    return folder.resolve()
    return None
