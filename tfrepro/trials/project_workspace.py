"""The workspace of a command: the whole project, as if installed with `pip -e`."""

import contextlib
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from tfrepro.containment import ProcessCell, Rights
from tfrepro.envs import Environment
from tfrepro.envs.distribution import distribution_in
from tfrepro.errors import TfreproError
from tfrepro.model import Missing, Symptom
from tfrepro.source.command import Command
from tfrepro.source.project import import_roots
from tfrepro.trials.excuses import Advice
from tfrepro.trials.shadow import names_in
from tfrepro.trials.view import Layout, Terms
from tfrepro.trials.workspace import Workspace

_MOST_FOLDERS = 2000  # in which it is noted what a run reads

# In a report these excuse a failure. In a project they are what an upgrade breaks.
_NO_EXCUSES = (
    Missing.API,
    Missing.EAGER_MODE,
    Missing.GRAPH_MODE,
    Missing.FILE,
    Missing.SCRIPT,
    Missing.DESCRIPTORS,
)
# An ImportError may ask for a package. One that speaks of versions or removals is about those.
_IS_NOT_INSTALLED = re.compile(
    r"(?i)No module named '?(?!tensorflow_estimator)(google\.)?\w+'?$|"
    r"^(?!.*((keras|tensorflow|numpy)\W*\d|version|supported|removed)).*\b(install|requires\b)"
)


class ProjectWorkspace(Workspace):
    """A workspace that holds a whole project."""

    def __init__(
        self, command: Command, environment: Environment, terms: Terms, *, may_build: bool
    ) -> None:
        self.command, self._environment, self._may_build = command, environment, may_build
        super().__init__(command.source, terms)
        if command.notebook:
            self.script = self.work / self._notebook_s_place()
            self._sources[self.script] = command.notebook
        self.python_flags = tuple(command.python_flags)
        self._site = terms.scratch.new_folder() / ".site"
        others = [project for project in environment.projects if project != self.origin]
        self._outside = [project for project in others if not project.is_relative_to(self.origin)]
        self.roots = [self._site]
        for folder in (*others[::-1], self.origin):
            self.roots[:0] = [Path(self.as_seen_inside(str(root))) for root in import_roots(folder)]
            self._register(folder)
        names = (entry.name.partition(".")[0] for root in self.roots for entry in _modules_in(root))
        self.modules = frozenset(names)

    def _lay_out(self) -> Layout:
        notebook = self.command.notebook
        return Layout(
            folder=self.origin,
            named=names_in(self.origin),
            files={self._notebook_s_place(): notebook.content} if notebook else {},
            most_folders=_MOST_FOLDERS,
        )

    def _notebook_s_place(self) -> Path:
        assert self.command.notebook
        path = self.command.notebook.path.resolve()
        return path.relative_to(self.origin if path.is_relative_to(self.origin) else path.parent)

    def close(self) -> None:
        super().close()
        self.terms.scratch.discard(self._site.parent)

    @contextlib.contextmanager
    def cell(self, rights: Rights) -> Iterator[ProcessCell]:
        if self.terms.sealed:
            rights = replace(rights, readable=[*rights.readable, self._site, *self._outside])
        with super().cell(rights) as cell:
            yield cell

    def _register(self, folder: Path) -> None:
        """Give the trials the metadata of the distribution in this folder, if it has one.

        Only a project that is to be installed is built. Its tests may need no metadata.
        """
        may_build = self._may_build and (
            folder in self._environment.projects or self.command.kind == "program"
        )
        self._site.mkdir(exist_ok=True)
        with contextlib.suppress(TfreproError):
            if distribution := distribution_in(folder, may_build=may_build):
                distribution.register(self._site)

    def as_seen_inside(self, word: str) -> str:
        """Lead a path into the project to where a trial sees it, also one after an option's `=`."""
        origin = re.escape(str(self.origin))
        return re.sub(rf"(^|=){origin}(?=/|$)", lambda found: f"{found[1]}{self.work}", word)

    def inputs(self) -> tuple[str, ...]:
        """List the files that were read, or all of the code where the system does not tell."""
        read = self._read
        if self.origin not in self._watched:
            read = {source.path for source in self.command.tree.code}
        return tuple(sorted(str(path.relative_to(self.origin)) for path in read if path.is_file()))

    def as_seen_outside(self, text: str) -> str:
        return self.from_its_folder(text)

    def can_fork(self, variables: Mapping[str, str]) -> bool:
        return not self.python_flags and self._has_plain_keras()

    def variables(self, given: Mapping[str, str]) -> dict[str, str]:
        """Give the paths by which children find the project, and no Python but the release's."""
        own, *inherited = given["PATH"].split(os.pathsep)
        bases = [entry.folder / "bin" for entry in self._environment.entries]
        inherited = [
            folder for folder in inherited if not Path(folder, "..", "pyvenv.cfg").exists()
        ]
        path = [self._site / "bin", own, *bases[::-1], *inherited]
        imports = [*self.roots, *filter(None, [given.get("PYTHONPATH")])]
        lists = {"PATH": path, "PYTHONPATH": imports}
        return {name: os.pathsep.join(map(str, folders)) for name, folders in lists.items()}

    @property
    def advice(self) -> Advice:
        adding = "-r and --with add" if self._environment.entries else "install its"
        return Advice(subject="the project", adding=adding, default="")

    def judged(self, symptom: Symptom) -> Symptom:
        """Withdraw a failure's excuse, unless it is the machine that lacks something."""
        symptom = super().judged(symptom)
        if symptom.name == "FixtureLookupError":  # its message is a tuple, with the name first
            fixture = "".join(re.findall(r"'\w+'", symptom.message)[:1])
            return replace(
                symptom, excuse=f"there is no fixture {fixture} ({self.advice.adding} plugins)"
            )
        if symptom.missing == Missing.PACKAGE:
            is_an_import = "ImportError" in symptom.bases and "PackageNotFound" not in symptom.name
            stands = not is_an_import or bool(_IS_NOT_INSTALLED.search(symptom.headline))
        else:
            stands = symptom.missing not in _NO_EXCUSES
        return symptom if stands else replace(symptom, missing=Missing.NOTHING, excuse="")


def _modules_in(folder: Path) -> list[Path]:
    return [*folder.glob("*.py"), *(init.parent for init in folder.glob("*/__init__.py"))]
