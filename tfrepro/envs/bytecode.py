"""Compiles ahead, on several cores, the modules that `import tensorflow` is going to load.

They are found by following the import statements at the top level of each file. That is a good
guess and no more: Python compiles a module that it misses, as it always does.
"""

import contextlib
import math
import os
import re
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from tfrepro.processes import supervised

_MOST_PROCESSES = 8
_FILES_WORTH_A_PROCESS = 100
_FIRST_MODULES = ("tensorflow", "tensorflow_core", "keras")  # it loads the others by name

# At the margin, first in a block that starts there, or relative and indented once, as NumPy's are.
# To parse the files would cost as much as to compile them.
_IMPORT = re.compile(
    r"\n(?:(?:try|else):\n +| {4}(?=from \.))?"
    r"(?:import ([\w.]+)|from (\.*)([\w.]*) import (\([^)]*|.*))"
)


def modules_loaded_first(site: Path) -> list[str]:
    """List the files in a folder of packages that TensorFlow's import should load, in its order."""
    is_split = (site / "tensorflow_core").is_dir()  # 1.15 to 2.1 keep their code there
    files, seen, pending = [], set(), list(reversed(_FIRST_MODULES))
    while pending:
        module = pending.pop()
        if is_split and module.startswith("tensorflow."):
            module = module.replace("tensorflow", "tensorflow_core", 1)
        if not module or module in seen:
            continue
        seen.add(module)
        parent = module.rpartition(".")[0]
        pending.append(parent)
        stem = f"{site}/{module.replace('.', '/')}"
        for file, package in ((f"{stem}/__init__.py", module), (f"{stem}.py", parent)):
            if os.path.isfile(file):
                files.append(file)
                imported = list(_imports_in(Path(file).read_text("latin-1"), package))
                pending += reversed(imported)
                break
    return files


def _imports_in(code: str, package: str) -> Iterator[str]:
    """Give each name that may be a module which the code imports."""
    for plain, dots, origin, names in _IMPORT.findall(f"\n{code}"):
        if plain:
            yield plain
            continue
        if dots:
            above = package.rsplit(".", len(dots) - 1)[0]
            origin = f"{above}.{origin}".rstrip(".")
        yield origin
        for name in re.findall(r"(?:^|[(,])\s*(\w+)", names):
            yield f"{origin}.{name}"


@contextlib.contextmanager
def compiling(python: Path, files: Sequence[str]) -> Iterator[None]:
    """Write the bytecode of these files in their order, while the block runs, and then wait.

    None of them runs, and one that is not valid is left. One core stays free for the block.
    """
    spare_cores = max(1, (os.cpu_count() or 1) - 1)
    count = min(spare_cores, _MOST_PROCESSES, math.ceil(len(files) / _FILES_WORTH_A_PROCESS))
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with contextlib.ExitStack() as stack:
        processes = []
        for number in range(count):
            listing = stack.enter_context(tempfile.NamedTemporaryFile())
            listing.write(b"\n".join(map(os.fsencode, files[number::count])))
            listing.flush()
            command = [str(python), "-I", "-S", "-m", "compileall", "-q", "-i", listing.name]
            running = supervised(command, cwd="/", env={"LANG": "C.UTF-8"}, **quiet)
            processes.append(stack.enter_context(running))
        yield
        for process in processes:
            process.wait()
