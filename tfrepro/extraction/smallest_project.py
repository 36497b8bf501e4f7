"""Makes a copy of a project with only the files and the statements that its bug needs."""

import ast
import functools
import shutil
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from tfrepro import progress
from tfrepro.algorithms.reduction import Pass, Reducer
from tfrepro.extraction.seeing import ProjectBug
from tfrepro.model import Outcome, Symptom, Verdict
from tfrepro.shrinking import structure
from tfrepro.shrinking.draft import Draft, Edit
from tfrepro.source.parsing import parse
from tfrepro.source.rewriting import formatted
from tfrepro.targets import Project
from tfrepro.trials.lab import Lab


@dataclass(frozen=True)
class SmallestProject:
    project: Project
    tries: int = 0
    finished: bool = True


@dataclass(frozen=True, eq=False)
class _Modules:
    """A project's Python files, on their way down."""

    drafts: Mapping[Path, Draft]

    @functools.cached_property
    def content(self) -> bytes:
        return b"\0".join(draft.content for draft in self.drafts.values())

    @property
    def size(self) -> tuple[int, int]:
        return sum(draft.size[0] for draft in self.drafts.values()), len(self.content)

    def edited(self, edit: tuple[Path, Edit]) -> "_Modules | None":
        path, change = edit
        draft = self.drafts[path].edited(change)
        return _Modules({**self.drafts, path: draft}) if draft else None


def smallest_project(
    seen: ProjectBug, bad: Lab, good: Lab | None, folder: Path, minutes: float
) -> SmallestProject:
    """Fill a new folder, and give the command that shows the bug there."""
    project = seen.target
    assert isinstance(project, Project)
    files = [path.relative_to(project.folder) for path in project.files_to_post(seen.outcome)]
    for file in files:
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(project.folder / file, folder / file)
    folder.mkdir(exist_ok=True)
    symptom = seen.symptom
    # A wrong check would fail as well as a wrong value, and a cost needs statistics.
    if symptom is None or symptom.hit_a_limit or (symptom.is_own_check and not good):
        return SmallestProject(project.moved_to(folder))

    def run(modules: _Modules, lab: Lab) -> Outcome:
        for path, draft in modules.drafts.items():
            (folder / path).write_bytes(draft.content)
        return project.moved_to(folder).run(lab, timeout=10 + 3 * seen.outcome.seconds)

    def holds(modules: _Modules) -> bool:
        if not _is_the_same(run(modules, bad).symptom, symptom):
            return False
        return good is None or run(modules, good).verdict == Verdict.CLEAN

    trees = {file: parse((folder / file).read_bytes()) for file in files if file.suffix == ".py"}
    start = _Modules(
        {f: Draft(tree, ast.unparse(tree).encode()) for f, tree in trees.items() if tree}
    )
    progress.say(f"Shrinking the {len(start.drafts)} modules that it runs")
    if not holds(start):
        for file in start.drafts:
            shutil.copyfile(project.folder / file, folder / file)
        return SmallestProject(project.moved_to(folder))
    deadline = time.monotonic() + 60 * minutes
    reducer = Reducer(start, holds, out_of_time=lambda: time.monotonic() > deadline)
    finished = reducer.run([[_in_each(_drop_at_the_top)], [_in_each(structure.drop_statements)]])
    best = _Modules(
        {
            path: Draft(d.tree, formatted(d.content).lstrip())
            for path, d in reducer.best.drafts.items()
        }
    )
    still_read = project.moved_to(folder).files_to_post(run(best, bad))
    for file in files:
        if folder / file not in still_read:
            (folder / file).unlink()
    return SmallestProject(project.moved_to(folder), reducer.tries, finished)


def _is_the_same(seen: Symptom | None, symptom: Symptom) -> bool:
    """Compare failures whose lines have moved."""
    return seen is not None and (seen.signature, seen.file, _normal(seen.statement)) == (
        symptom.signature,
        symptom.file,
        _normal(symptom.statement),
    )


def _normal(statement: str) -> str:
    tree = parse(statement)
    return ast.unparse(tree) if tree else ""


def _drop_at_the_top(draft: Draft) -> Iterator[Edit]:
    return structure.drop_from(draft, draft.tree.body)


def _in_each(edits_of: Callable[[Draft], Iterator[Edit]]) -> Pass[_Modules]:
    def edits(modules: _Modules) -> Iterator[tuple[Path, Edit]]:
        # A package's __init__ goes first, since the modules that it imports go with it.
        for path in sorted(modules.drafts, key=lambda path: path.name != "__init__.py"):
            for edit in edits_of(modules.drafts[path]):
                yield path, edit

    return edits
