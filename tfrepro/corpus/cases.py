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

import tfrepro
from tfrepro.errors import UsageError
from tfrepro.trials.source import Source

RESULTS_FILE = "results.jsonl.gz"  # a corpus's measurements, beside its cases


def shipped_corpus() -> Path:
    package = Path(tfrepro.__file__).parent
    installed = package / "cases"
    return installed if installed.is_dir() else package.parent / "cases"


def default_corpus() -> Path:
    return Path(os.environ.get("TFREPRO_CORPUS") or shipped_corpus()).absolute()


def id_of(folder: Path) -> str:
    """In tf7755_slow_initializer the id is tf7755. A name with no such prefix is the id itself."""
    numbered = re.match(r"[A-Za-z]+\d+(?=_)", folder.name)
    return numbered[0] if numbered else folder.name


def in_order(name: str) -> list[str]:
    """A sort key that puts tf7755 before tf10315."""
    return [part.zfill(12) if part.isdigit() else part for part in re.split(r"(\d+)", name)]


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
    def tests(self) -> list[str]:
        return [
            node.name
            for tree in self._test_trees
            for node in tree.body
            if isinstance(node, ast.FunctionDef) and node.name.startswith("test")
        ]

    @functools.cached_property
    def _test_trees(self) -> list[ast.Module]:
        return [tree for path in self.test_files if (tree := Source(path).tree)]

    @functools.cached_property
    def description(self) -> str:
        tree = Source(self.repro).tree
        return (ast.get_docstring(tree) if tree else None) or ""

    @property
    def title(self) -> str:
        return self.description.partition("\n")[0].rstrip(".")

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

    def matches(self, words: Iterable[str], area: str | None = None) -> bool:
        text = f"{self.folder.name} {self.area} {self.description}".lower()
        in_area = area is None or area.lower() in (self.area or "").lower()
        return in_area and all(word.lower() in text for word in words)

    @functools.cached_property
    def _report(self) -> dict[str, Any]:
        for tree in self._test_trees:
            for node in ast.walk(tree):
                match node:
                    case ast.Call(func=ast.Attribute(attr="report"), args=args, keywords=keywords):
                        given = dict(zip(["url"], args, strict=False))
                        given |= {str(keyword.arg): keyword.value for keyword in keywords}
                        return {k: v.value for k, v in given.items() if isinstance(v, ast.Constant)}
        return {}


def is_case(folder: Path) -> bool:
    return (folder / "repro.py").is_file() and any(folder.glob("test_*.py"))


def list_cases(corpus: Path | None = None) -> list[Case]:
    corpus = (corpus or default_corpus()).absolute()
    if not corpus.is_dir():
        raise UsageError(f"The corpus {corpus} is not a folder: check the path.")
    cases = [Case(folder) for folder in corpus.iterdir() if is_case(folder)]
    return sorted(cases, key=lambda case: in_order(case.id))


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
