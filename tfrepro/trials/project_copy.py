"""The workspace of a command: a copy of the whole project, as if installed with `pip -e`."""

import contextlib
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from tfrepro.envs import Environment
from tfrepro.envs.distribution import distribution_in
from tfrepro.errors import TfreproError
from tfrepro.model import Symptom
from tfrepro.source.command import Command
from tfrepro.source.project import import_roots
from tfrepro.trials.workspace import Workspace, mark_unread, was_read

_MOST_NEIGHBOURS = 1000

# In a report these excuse a failure. In a project they are what an upgrade breaks.
_NO_EXCUSES = ("api", "eager mode", "graph mode", "file", "script", "descriptors")
# An ImportError may ask for a package. One that speaks of versions or removals is about those.
_IS_NOT_INSTALLED = re.compile(
    r"(?i)No module named '?(?!tensorflow_estimator)(google\.)?\w+'?$|"
    r"^(?!.*((keras|tensorflow|numpy)\W*\d|version|supported|removed)).*\b(install|requires\b)"
)


class ProjectCopy(Workspace):
    def __init__(
        self,
        root: Path,
        command: Command,
        environment: Environment,
        data: Iterable[Path],
        *,
        sandbox: bool,
    ) -> None:
        self.command, self._environment = command, environment
        self._site = root / ".site"
        name = command.tree.root.name.lstrip(".") or "work"
        super().__init__(root, command.source, data, sandbox=sandbox, name=name)
        self.python_flags = command.python_flags
        others = [each for each in environment.projects if each != self.origin]
        self.linked += [each for each in others if not each.is_relative_to(self.origin)]
        self.roots = [self._site]
        for folder in (*others[::-1], self.origin):
            self.roots[:0] = [Path(self.as_copied(str(each))) for each in import_roots(folder)]
            self._register(folder)
        names = (entry.name.partition(".")[0] for each in self.roots for entry in _modules_in(each))
        self.modules = frozenset(names)

    def _fill(self) -> None:
        for entry, copy in self.command.tree.copy_to(self.work):
            if entry.is_file() and not entry.is_symlink():
                mark_unread(copy)
                self._copies.append((copy, str(copy.relative_to(self.work))))
        if notebook := self.command.notebook:
            copy = Path(self.as_copied(str(notebook.path.resolve())))
            copy = copy if copy.is_relative_to(self.work) else self.work / copy.name
            copy.write_bytes(notebook.content)
            self.script, self._sources[copy] = copy, notebook
        if not self._sandbox:
            self._link_the_neighbours()

    def _link_the_neighbours(self) -> None:
        """So that ../data leads where it did."""
        with contextlib.suppress(PermissionError):
            names = [name for name in os.listdir(self.origin.parent) if not name.startswith(".")]
            for name in {*names} - {self.work.name} if len(names) <= _MOST_NEIGHBOURS else ():
                (self.root / name).symlink_to(self.origin.parent / name)

    def _register(self, folder: Path) -> None:
        """Only a project that is to be installed is built. Its tests may need no metadata."""
        may_build = not self._sandbox and (
            folder in self._environment.projects or self.command.kind == "program"
        )
        self._site.mkdir(exist_ok=True)
        with contextlib.suppress(TfreproError):
            if distribution := distribution_in(folder, may_build=may_build):
                distribution.register(self._site)

    def as_copied(self, word: str) -> str:
        """Lead a path into the project to the copy, also one after an option's `=`."""
        origin = re.escape(str(self.origin))
        return re.sub(rf"(^|=){origin}(?=/|$)", lambda found: f"{found[1]}{self.work}", word)

    def inputs(self) -> tuple[str, ...]:
        return tuple(name for copy, name in self._copies if was_read(copy))

    def as_seen_outside(self, text: str) -> str:
        return text.replace(f"{self.work}/", "")

    def can_fork(self, variables: Mapping[str, str]) -> bool:
        return not self.python_flags

    def variables(self, given: Mapping[str, str]) -> dict[str, str]:
        """Its child processes must find the project too, and no Python but the release's."""
        own, *inherited = given["PATH"].split(os.pathsep)
        bases = [entry.folder / "bin" for entry in self._environment.entries]
        inherited = [each for each in inherited if not Path(each, "..", "pyvenv.cfg").exists()]
        path = [self._site / "bin", own, *bases[::-1], *inherited]
        imports = [*self.roots, *filter(None, [given.get("PYTHONPATH")])]
        lists = {"PATH": path, "PYTHONPATH": imports}
        return {name: os.pathsep.join(map(str, folders)) for name, folders in lists.items()}

    def judged(self, symptom: Symptom) -> Symptom:
        """In a project a failure is a failure, unless the machine lacks something."""
        advice = "-r and --with add" if self._environment.entries else "install its"
        if symptom.name == "FixtureLookupError":  # its message is a tuple, with the name first
            fixture = "".join(re.findall(r"'\w+'", symptom.message)[:1])
            return replace(symptom, excuse=f"there is no fixture {fixture} ({advice} plugins)")
        if symptom.missing == "package":
            is_an_import = "ImportError" in symptom.bases and "PackageNotFound" not in symptom.name
            stands = not is_an_import or bool(_IS_NOT_INSTALLED.search(symptom.headline))
        else:
            stands = symptom.missing not in _NO_EXCUSES
        if not stands:
            return replace(symptom, missing="", excuse="")
        excuse = symptom.excuse.replace("--with adds", advice)
        excuse = excuse.replace(" (give it a default)", "").replace("the script", "the project")
        return replace(symptom, excuse=excuse)


def _modules_in(folder: Path) -> list[Path]:
    return [*folder.glob("*.py"), *(each.parent for each in folder.glob("*/__init__.py"))]
