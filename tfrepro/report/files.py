"""The files beside issue.md, and the writing of them all."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path

from tfrepro import destinations, progress
from tfrepro.output.files import copy, create_all
from tfrepro.source.script import Source
from tfrepro.trials.lab import Lab
from tfrepro.trials.scripts import run_script

_LIST_PACKAGES = b"""
try:
    from importlib.metadata import distributions
    found = [(package.metadata["Name"], package.version) for package in distributions()]
except ImportError:
    from pkg_resources import working_set
    found = [(package.project_name, package.version) for package in working_set]
for name, version in found:
    print(name.lower(), version)
"""


def pins_of(lab: Lab) -> dict[str, str]:
    """Give the version of each package. An interpreter of the user's own has to be asked."""
    if lab.environment.pins:
        return dict(lab.environment.pins)
    printed = run_script(lab, Source(Path("packages.py"), _LIST_PACKAGES, alone=True)).stdout
    return {words[0]: words[1] for words in map(str.split, printed.splitlines()) if len(words) == 2}


def requirements(pins: Mapping[str, str], python: str | None) -> str:
    """Write requirements.txt."""
    lines = [f"{name}=={version}" for name, version in sorted(pins.items())]
    return "\n".join([f"# Python {python}", *lines, ""])


def notebook(script: str, pins: Mapping[str, str], needed: Iterable[str]) -> str:
    """Write repro.ipynb. The script gets a process of its own, so a crash spares the kernel."""
    main = ("tensorflow", "tf-nightly", "keras", "numpy", *needed)
    wanted = []
    for name, version in pins.items():
        if name.startswith(main) and not name.startswith(("tensorflow-io", "tensorflow-est")):
            wanted.append(f"{name}=={version}")
    sources = [
        f"%pip install -q {' '.join(wanted)}",
        f"%%writefile repro.py\n{script}",
        "import sys\n!{sys.executable} repro.py",
    ]
    cells: list[dict[str, object]] = [
        {
            "cell_type": "code",
            "id": name,
            "metadata": {},
            "execution_count": None,
            "outputs": [],
            "source": source.splitlines(keepends=True),
        }
        for name, source in zip(("install", "script", "run"), sources, strict=True)
    ]
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}}
    document = {"nbformat": 4, "nbformat_minor": 5, "metadata": kernel, "cells": cells}
    return json.dumps(document, indent=1) + "\n"


def write(folder: Path, contents: Mapping[str, bytes], copies: Iterable[Path]) -> list[Path]:
    """Create the files and the copies, and overwrite nothing."""
    named = {path.resolve().name: path for path in copies}
    destinations.check_folder(folder, new=[*contents, *named])
    create_all(folder, contents)
    for name, path in named.items():
        for changed in copy(path, folder / name):
            progress.say(f"A secret was taken out of {changed}.")
    return [folder / name for name in (*contents, *named)]
