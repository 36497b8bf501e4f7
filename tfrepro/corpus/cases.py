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

from tfrepro.corpus.fingerprints import hash_without
from tfrepro.corpus.marks import Marks, name_of_mark
from tfrepro.errors import UsageError
from tfrepro.results.grid import in_order
from tfrepro.source.imported import is_imported
from tfrepro.source.names import FUNCTIONS
from tfrepro.source.records import is_a_record
from tfrepro.source.script import Source

MEASURED_FILE = "measured.jsonl"  # a case's results, in its own folder
FOUNDING_CASES = ("sbnet7", "tf7755", "tf8569")

# These say what results mean, and change nothing about what is measured.
_JUDGING_MARKS = ("affects", "control", "report", "slow")
# These change no result either.
_DESCRIBING_MARKS = ("report", "slow")
_NO_PART_OF_A_CASE = re.compile(r"(^|/)(\.|__pycache__)|~$|^observed.json$")
_RESULTS_AND_REPORTS = (".jsonl", ".jsonl.gz", ".md", ".html", ".log")


def shipped_corpus() -> Path:
    """Find the cases that come with tfrepro, in an installation or in a checkout."""
    package = Path(__file__).parent.parent
    installed = package / "cases"
    return installed if installed.is_dir() else package.parent / "cases"


def default_corpus() -> Path:
    return Path(os.environ.get("TFREPRO_CORPUS") or shipped_corpus()).absolute()


def id_of(folder: Path) -> str:
    """Take tf7755 from tf7755_slow_initializer. A name with no such prefix is the id itself."""
    numbered = re.match(r"[A-Za-z]+\d+(?=_)", folder.name)
    return numbered[0] if numbered else folder.name


@dataclass(frozen=True)
class Case:
    """A folder with a script that shows a bug, and the tests that judge it."""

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
        """Its folder, or None if its id alone finds it."""
        is_shipped = self.folder.parent == shipped_corpus()
        if is_shipped and default_corpus() == shipped_corpus():
            return None
        return str(self.folder)

    @property
    def tests(self) -> list[str]:
        """The names of its test functions, without those in classes."""
        names = []
        for source in self._test_sources:
            for node in source.tree.body if source.tree else []:
                if isinstance(node, FUNCTIONS) and node.name.startswith("test"):
                    names.append(node.name)
        return names

    def has_test(self, name: str) -> bool:
        """Say whether it may still have the test that a result names, such as TestA::test_b[2]."""
        return any(source.defines(_function_of(name)) for source in self._test_sources)

    @functools.cached_property
    def marks(self) -> Marks:
        return Marks.written_in(self._test_nodes)

    def marks_above(self, test: str) -> Marks:
        """Read the marks that are spelled out on one test, given as `has_test` takes it."""
        nodes = []
        for function in self._functions:
            if function.name == _function_of(test):
                nodes += _decorator_nodes(function)
        return Marks.written_in(nodes)

    @functools.cached_property
    def needs_a_gpu(self) -> bool:
        """Whether its marks place its bug on a GPU only. Those of a control do not count."""
        if not self.marks.on("gpu"):
            return False
        of_controls = set()
        for function in self._functions:
            if "control" in map(name_of_mark, function.decorator_list):
                of_controls.update(_decorator_nodes(function))
        marks = Marks.written_in(node for node in self._test_nodes if node not in of_controls)
        return bool(marks.affects) and not marks.on("cpu")

    @property
    def _functions(self) -> list[ast.FunctionDef | ast.AsyncFunctionDef]:
        return [node for node in self._test_nodes if isinstance(node, FUNCTIONS)]

    @property
    def _test_nodes(self) -> list[ast.AST]:
        return [node for source in self._test_sources for node in source.nodes]

    @functools.cached_property
    def _test_sources(self) -> list[Source]:
        return [Source(path) for path in self.test_files]

    @functools.cached_property
    def _paths(self) -> dict[str, Path]:
        """Its files by their names within it, without caches and hidden files."""
        paths = {}
        for path in sorted(self.folder.rglob("*")):
            name = str(path.relative_to(self.folder))
            if path.is_file() and not _NO_PART_OF_A_CASE.search(name):
                paths[name] = path
        return paths

    @functools.cached_property
    def contents(self) -> str:
        """A hash of all that decides its results. Layout, docstrings and `report` do not."""
        names = [name for name, path in self._paths.items() if not is_a_record(path)]
        return self._hash(names, without=_DESCRIBING_MARKS)

    @functools.cached_property
    def fingerprint(self) -> str:
        """A hash of what it measures. Layout, docstrings and `affects` can change under it."""
        names = [name for name in self._paths if not name.endswith(_RESULTS_AND_REPORTS)]
        return self._hash(names, without=_JUDGING_MARKS)

    def _hash(self, names: list[str], without: tuple[str, ...]) -> str:
        files = tuple((name, self._paths[name].read_bytes()) for name in names)
        return hash_without(without, files)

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
        """Say whether it is of the area, and its description or `also` has every word."""
        text = f"{self.folder.name} {self.area} {self.description} {also}".lower()
        in_area = area is None or area.lower() in (self.area or "").lower()
        return in_area and all(word.lower() in text for word in words)

    @property
    def _report(self) -> dict[str, Any]:
        return self.marks.report or {}


def _function_of(test: str) -> str:
    """Take test_b from TestA::test_b[2]."""
    return test.partition("[")[0].rpartition("::")[2]


def _decorator_nodes(function: ast.FunctionDef | ast.AsyncFunctionDef) -> list[ast.AST]:
    return [node for decorator in function.decorator_list for node in ast.walk(decorator)]


def require_unique_ids(folders: Iterable[Path]) -> None:
    """Raise `UsageError` if two different folders have one id."""
    first: dict[str, Path] = {}
    for folder in folders:
        other = first.setdefault(id_of(folder), folder)
        if other != folder and other.resolve() != folder.resolve():
            raise UsageError(f"{other} and {folder} both have the id {id_of(folder)}: rename one.")


def is_case(folder: Path) -> bool:
    return (folder / "repro.py").is_file() and any(folder.glob("test_*.py"))


def list_cases(corpus: Path | None = None) -> list[Case]:
    """List a corpus's cases in the order of their ids. By default it is the shipped one."""
    corpus = Path(os.path.abspath(corpus or default_corpus()))  # as pytest spells it
    if not corpus.is_dir():
        raise UsageError(f"The corpus {corpus} is not a folder: check the path.")
    folders = sorted(filter(is_case, corpus.iterdir()))
    require_unique_ids(folders)
    return sorted(map(Case, folders), key=lambda case: in_order(case.id))


def find_case(name: str, corpus: Path | None = None) -> Case:
    """Find the case with this id or folder. Raises `UsageError` if there is none."""
    if is_case(Path(name)):
        return Case(Path(name).resolve())
    cases = list_cases(corpus)
    names = {case.id: case for case in cases} | {case.folder.name: case for case in cases}
    if name in names:
        return names[name]
    nearest = difflib.get_close_matches(name.lower(), names, n=1, cutoff=0.4)
    hint = f"did you mean {names[nearest[0]].id}?" if nearest else "`tfrepro list` shows them."
    raise UsageError(f"There is no case {name!r}: {hint}")
