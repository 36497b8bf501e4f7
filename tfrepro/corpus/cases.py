"""Finds cases, and reads what they say of themselves without importing them."""

import ast
import difflib
import functools
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tfrepro.corpus.marks import Marks, name_of_mark
from tfrepro.errors import UsageError
from tfrepro.results.grid import in_order
from tfrepro.source.imported import is_imported
from tfrepro.source.names import FUNCTIONS
from tfrepro.source.records import is_a_record
from tfrepro.source.script import Source, parse
from tfrepro.storage import digest

MEASURED_FILE = "measured.jsonl"  # a case's results, in its own folder
FOUNDING_CASES = ("sbnet7", "tf7755", "tf8569")

# These say what results mean, and change nothing about what is measured.
_JUDGING_MARKS = ("affects", "control", "report", "slow")
# These change no result either.
_DESCRIBING_MARKS = ("report", "slow")


def shipped_corpus() -> Path:
    package = Path(__file__).parent.parent
    installed = package / "cases"
    return installed if installed.is_dir() else package.parent / "cases"


def default_corpus() -> Path:
    return Path(os.environ.get("TFREPRO_CORPUS") or shipped_corpus()).absolute()


def id_of(folder: Path) -> str:
    """In tf7755_slow_initializer the id is tf7755. A name with no such prefix is the id itself."""
    numbered = re.match(r"[A-Za-z]+\d+(?=_)", folder.name)
    return numbered[0] if numbered else folder.name


@dataclass(frozen=True)
class Case:
    folder: Path

    @property
    def id(self) -> str:
        return id_of(self.folder)

    @property
    def repro(self) -> Path:
        return self.folder / "repro.py"

    @property
    def test_files(self) -> list[Path]:
        return sorted(self.folder.glob("test_*.py"))

    @property
    def location(self) -> str | None:
        """Give its folder, or None if its id alone finds it."""
        return (
            None if self.folder.parent == shipped_corpus() == default_corpus() else str(self.folder)
        )

    @property
    def tests(self) -> list[str]:
        bodies = (source.tree.body for source in self._test_sources if source.tree)
        functions = (node for body in bodies for node in body if isinstance(node, FUNCTIONS))
        return [node.name for node in functions if node.name.startswith("test")]

    def has_test(self, name: str) -> bool:
        """Whether it may still have the test that a result names, such as TestA::test_b[2]."""
        function = name.partition("[")[0].rpartition("::")[2]
        return any(source.defines(function) for source in self._test_sources)

    @functools.cached_property
    def marks(self) -> Marks:
        return Marks.written_in(node for source in self._test_sources for node in source.nodes)

    def marks_above(self, test: str) -> Marks:
        """Read the marks that are spelled out on one test, given as `has_test` takes it."""
        name = test.partition("[")[0].rpartition("::")[2]
        functions = (function for function in self._functions if function.name == name)
        return Marks.written_in(node for function in functions for node in _above(function))

    @functools.cached_property
    def needs_a_gpu(self) -> bool:
        """Whether its marks place its bug on a GPU only. Those of a control do not count."""
        if not self.marks.on("gpu"):
            return False
        of_controls = {
            node
            for function in self._functions
            if "control" in map(name_of_mark, function.decorator_list)
            for node in _above(function)
        }
        nodes = (node for source in self._test_sources for node in source.nodes)
        marks = Marks.written_in(node for node in nodes if node not in of_controls)
        return bool(marks.affects) and not marks.on("cpu")

    @property
    def _functions(self) -> list[ast.FunctionDef | ast.AsyncFunctionDef]:
        nodes = (node for source in self._test_sources for node in source.nodes)
        return [node for node in nodes if isinstance(node, FUNCTIONS)]

    @functools.cached_property
    def _test_sources(self) -> list[Source]:
        return [Source(path) for path in self.test_files]

    @functools.cached_property
    def _paths(self) -> dict[str, Path]:
        """List its files, without caches and hidden files."""
        paths = (path for path in sorted(self.folder.rglob("*")) if path.is_file())
        named = {str(path.relative_to(self.folder)): path for path in paths}
        left_out = r"(^|/)(\.|__pycache__)|~$|^observed.json$"
        return {name: path for name, path in named.items() if not re.search(left_out, name)}

    @functools.cached_property
    def _files(self) -> dict[str, bytes]:
        """Read its files, without those that may be results or reports."""
        left_out = (".jsonl", ".jsonl.gz", ".md", ".html", ".log")
        return {n: path.read_bytes() for n, path in self._paths.items() if not n.endswith(left_out)}

    @functools.cached_property
    def contents(self) -> str:
        """A hash of all that decides its results. Layout, docstrings and `report` do not."""
        files = [(n, path.read_bytes()) for n, path in self._paths.items() if not is_a_record(path)]
        return _hash_without(_DESCRIBING_MARKS, tuple(files))

    @functools.cached_property
    def fingerprint(self) -> str:
        """A hash of what it measures. Layout, docstrings and `affects` can change under it."""
        return _hash_without(_JUDGING_MARKS, tuple(self._files.items()))

    @functools.cached_property
    def description(self) -> str:
        tree = Source(self.repro).tree
        return (ast.get_docstring(tree) if tree else None) or ""

    @property
    def title(self) -> str:
        """The docstring's first line. Wherever it is shown, a change must not pass for a defect."""
        line = self.description.partition("\n")[0].rstrip(".")
        return f"{line} (an intended change)" if self.change else line

    @property
    def url(self) -> str | None:
        return self._report.get("url")

    @property
    def area(self) -> str | None:
        return self._report.get("area")

    @property
    def pitfall(self) -> bool:
        """Whether it is a mistake in usage, and not a defect of the library."""
        return bool(self._report.get("pitfall"))

    @property
    def change(self) -> bool:
        """Whether the library meant to change it, though that breaks upgrades."""
        return bool(self._report.get("change"))

    @property
    def upstream(self) -> str | None:
        """The state of its report when it was last read: open, closed or merged."""
        return self._report.get("upstream")

    @property
    def is_imported(self) -> bool:
        """Whether its code is a stranger's, which nobody has vouched for with imported=False."""
        return is_imported(self.folder)

    @property
    def doubt(self) -> str:
        """Why a pass of its script says nothing, if `import` found no check and none was added."""
        if any(isinstance(node, ast.Assert) for node in Source(self.repro).nodes):
            return ""
        written = "".join(source.text for source in self._test_sources)
        found = re.search(r'(?m)^    repro\(\)\n    raise Inconclusive\("(.*)"\)$', written)
        return found[1] if found else ""

    def matches(self, words: Iterable[str], area: str | None = None, *, also: str = "") -> bool:
        text = f"{self.folder.name} {self.area} {self.description} {also}".lower()
        in_area = area is None or area.lower() in (self.area or "").lower()
        return in_area and all(word.lower() in text for word in words)

    @property
    def _report(self) -> dict[str, Any]:
        return self.marks.report or {}


def _above(function: ast.FunctionDef | ast.AsyncFunctionDef) -> list[ast.AST]:
    return [node for decorator in function.decorator_list for node in ast.walk(decorator)]


@functools.lru_cache(maxsize=4096)
def _hash_without(marks: tuple[str, ...], files: tuple[tuple[str, bytes], ...]) -> str:
    trees = (name.endswith(".py") and parse(content) for name, content in files)
    pairs = zip(trees, files, strict=True)
    return digest([_essence([tree], marks, []) if tree else file for tree, file in pairs])


def _essence(nodes: Iterable[object], marks: tuple[str, ...], parts: list[object]) -> list[object]:
    """Spell out syntax trees into `parts`, in a way that every Python agrees on."""
    for node in nodes:
        if isinstance(node, list):
            _essence(node, marks, parts)
        elif not isinstance(node, ast.AST):
            parts += [] if node is None else [node]
        elif not _says_nothing(node, marks):
            parts.append(type(node).__name__)
            _essence([getattr(node, name, None) for name in node._fields], marks, parts).append(")")
    return parts


def _says_nothing(node: ast.AST, marks: tuple[str, ...]) -> bool:
    match node:
        case ast.Expr(value=ast.Constant()) | ast.Constant(value=""):
            return True
        case ast.Assign(value=value) | ast.keyword(value=value):
            return name_of_mark(value) in marks
    return name_of_mark(node) in marks


def require_unique_ids(folders: Iterable[Path]) -> None:
    first: dict[str, Path] = {}
    for folder in dict.fromkeys(folders):
        if (other := first.setdefault(id_of(folder), folder)).resolve() != folder.resolve():
            raise UsageError(f"{other} and {folder} both have the id {id_of(folder)}: rename one.")


def is_case(folder: Path) -> bool:
    return (folder / "repro.py").is_file() and any(folder.glob("test_*.py"))


def list_cases(corpus: Path | None = None) -> list[Case]:
    corpus = Path(os.path.abspath(corpus or default_corpus()))  # as pytest spells it
    if not corpus.is_dir():
        raise UsageError(f"The corpus {corpus} is not a folder: check the path.")
    folders = sorted(filter(is_case, corpus.iterdir()))
    require_unique_ids(folders)
    return sorted(map(Case, folders), key=lambda case: in_order(case.id))


def find_case(name: str, corpus: Path | None = None) -> Case:
    """The case with this id or folder."""
    if is_case(Path(name)):
        return Case(Path(name).resolve())
    cases = list_cases(corpus)
    names = {case.id: case for case in cases} | {case.folder.name: case for case in cases}
    if name in names:
        return names[name]
    nearest = difflib.get_close_matches(name.lower(), names, n=1, cutoff=0.4)
    hint = f"did you mean {names[nearest[0]].id}?" if nearest else "`tfrepro list` shows them."
    raise UsageError(f"There is no case {name!r}: {hint}")
