"""A command line that runs in a project: what kind it is, and what is needed to start it."""

import functools
import os
import re
import shlex
from collections.abc import Sequence
from pathlib import Path

from tfrepro.errors import UsageError
from tfrepro.model.secrets import remember_arguments
from tfrepro.source.project import Tree
from tfrepro.source.script import Source

_PYTHON = re.compile(r"python[\d.]*")
_PYTEST = re.compile(r"py\.?test(-[\d.]+)?")
# Each makes or picks an environment of its own, whose TensorFlow is not the one under test.
_MANAGERS = {"tox", "nox", "uv", "uvx", "poetry", "pipenv", "pdm", "hatch", "pixi", "conda"}
_NO_DIFFERENCE = {"-u", "-B"}  # a trial's output is unbuffered, and its bytecode is thrown away


class Command:
    """A project's command line.

    `kind` is pytest, script, module, code or program. `argv` starts with what that names.
    """

    def __init__(self, tree: Tree, words: Sequence[str], folder: Path = Path()) -> None:
        """Read a command that starts in `folder`. A script is named from the project's root."""
        self.tree, self.words, self.folder = tree, _split(words), folder
        remember_arguments(self.words)
        self.python_flags: list[str] = []
        self.kind, self.argv = self._parse()
        if self.kind == "module" and _PYTEST.fullmatch(self.argv[0]):
            self.kind = "pytest"
        if self.kind in ("module", "program") and Path(self.argv[0]).name in _MANAGERS:
            raise UsageError(
                f"{self.argv[0]} would run in an environment of its own, and not on the release "
                "under test: give the command that it runs, and its packages with -r."
            )
        if self.kind == "script" and not self._entry.is_file():
            raise UsageError(f"{self.argv[0]} does not exist: check the path.")

    def __str__(self) -> str:
        return shlex.join(self.words)

    def _parse(self) -> tuple[str, list[str]]:
        first, *rest = self.words
        if re.match(r"\w+=", first):
            raise UsageError(f"{first.partition('=')[0]}=... is no program: set it with --env.")
        if first.startswith("-") and not os.path.exists(first):
            raise UsageError(f"{first} is no program: start with one, as in `-- python a.py -x`.")
        if _PYTEST.fullmatch(Path(first).name):
            return "pytest", ["pytest", *rest]
        if not _PYTHON.fullmatch(Path(first).name):
            return "script" if first.endswith((".py", ".ipynb")) else "program", [first, *rest]
        while rest and rest[0] != "-":
            word = rest.pop(0)
            if not word.startswith("-"):
                return "script", [word, *rest]
            flags, option, value = re.split(r"(?s)(?<!--)([mcWX]|$)", word, maxsplit=1)
            value = value or (rest.pop(0) if option and rest else "")
            if flags not in ("-", *_NO_DIFFERENCE):
                self.python_flags.append(flags)
            if option in ("m", "c") and value:
                return "module" if option == "m" else "code", [value, *rest]
            if option:
                self.python_flags.append(f"-{option}{value}")
        raise UsageError(f"`{self}` runs nothing: name a script, or a module with -m.")

    @property
    def _entry(self) -> Path:
        return self.tree.root / self.argv[0]

    @functools.cached_property
    def notebook(self) -> Source | None:
        is_one = self.kind == "script" and self._entry.suffix == ".ipynb"
        return Source(self._entry) if is_one else None

    @functools.cached_property
    def source(self) -> Source:
        """The project's code, for what is guessed from reading it."""
        return _WholeProject(self.tree, self.notebook)

    def for_test(self, test: str, selection: Sequence[str]) -> list[str]:
        """Give the words that run one test, in place of those that `selection` names."""
        words = list(self.words)
        for selected in filter(words[1:].__contains__, dict.fromkeys(selection)):
            del words[len(words) - 1 - words[::-1].index(selected)]
        return [*words, test]


class _WholeProject(Source):
    def __init__(self, tree: Tree, notebook: Source | None) -> None:
        super().__init__(tree.root / "-", notebook.content if notebook else b"", alone=True)
        self._tree = tree

    @functools.cached_property
    def local_sources(self) -> list[Source]:
        return self._tree.code


def _split(words: Sequence[str]) -> list[str]:
    """Split a whole command that was quoted as one word."""
    try:
        found = (
            list(words) if len(words) != 1 or os.path.exists(words[0]) else shlex.split(words[0])
        )
    except ValueError as error:
        raise UsageError(f"{words[0]!r} is no command ({error}): check its quotes.") from None
    if not found:
        raise UsageError("No command follows `--`: give one, such as pytest.")
    return found
