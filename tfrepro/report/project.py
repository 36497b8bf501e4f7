"""A report on a project's command. Its repro.py starts the command among the files that it read."""

import contextlib
import re
import tempfile
from dataclasses import replace
from pathlib import Path

from tfrepro import progress
from tfrepro.bisect.session import Bisector
from tfrepro.envs.distribution import distribution_in
from tfrepro.errors import Inconclusive, TfreproError, ToolError, Untestable, UsageError
from tfrepro.model import Outcome, Symptom, Verdict
from tfrepro.model.logs import without_colours
from tfrepro.model.secrets import is_secret
from tfrepro.model.units import format_size
from tfrepro.output.files import copy as copy_scrubbed
from tfrepro.question import Settings, new_question
from tfrepro.releases import select
from tfrepro.report import blame, files, history, issue, logs, wording
from tfrepro.report.culprit import find_culprit
from tfrepro.results.privacy import Scrubber
from tfrepro.source.command import Command
from tfrepro.source.project import Tree, import_roots
from tfrepro.source.script import Source
from tfrepro.targets import Project
from tfrepro.trials.commands import AFTERWARDS, WHOLE, Runner
from tfrepro.trials.lab import Lab

FOLDER = "project"

_MOST_SHOWN, _LONGEST_SHOWN = 4, 6000  # of the files in the traceback; characters
_LAUNCHER = '''\
"""Runs the command that shows the bug, in the folder `{folder}` beside this file."""

import os
import subprocess
import sys

project = os.path.join(os.path.dirname(os.path.abspath(__file__)), {folder!r})
roots = [os.path.join(project, each) for each in {roots!r}]
os.environ["PYTHONPATH"] = os.pathsep.join(roots)
os.environ["PATH"] = os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"]
{variables}command = {command}
sys.exit(subprocess.call(command, cwd=os.path.join(project, {start!r})))
'''


class ProjectInvestigation:
    def __init__(self, project: Project, settings: Settings, bad: Lab, good: Lab | None) -> None:
        """Pick one failure, and see it show in a new process."""
        self._settings, self._bad, self._good = settings, bad, good
        self.notes: list[str] = []
        self._scrub = Scrubber(dict(bad.spec().options.variables))
        self._history = ""
        self._shows_on_the_nightly = False
        self._has_a_boundary = False
        candidates = [_without_a_console_script(project, may_build=bad.may_build)]
        if project.has_tests and settings.on == "symptom":
            candidates = self._down_to_one_test(project)
        for self._project in candidates:
            self._question = new_question(settings)
            try:
                self._question.establish(self._project, bad, good)
                if self._question.confirm(self._project, bad, good):
                    return
            except Inconclusive as reason:
                if self._project is candidates[-1]:
                    raise Inconclusive(str(reason).replace("the script", "the command")) from None
        raise Inconclusive("The bug shows, but not in a new process: try --fresh.")

    def _down_to_one_test(self, project: Project) -> list[Project]:
        """A report is of one bug. A test may need the company of the others to fail, though."""
        run = project.run(self._bad, expect=self._settings.expect)
        failing = [test for test, each in run.tests.items() if each.verdict == Verdict.REPRODUCED]
        if self._good and failing:
            there = project.narrowed(failing).run(self._good).tests
            failing.sort(key=lambda test: test in there and there[test].verdict != Verdict.CLEAN)
        if not failing or failing[0] in (WHOLE, AFTERWARDS):
            return [project]
        if failing[1:]:
            self.notes.append(
                f"{len(failing)} tests fail, and the report is of {failing[0]}: "
                "select another for a report of its own."
            )
        return [Project.running(project.runner.words_for(failing[0])), project]

    def bisect(self) -> None:
        search = Bisector(self._project, new_question(self._settings), self._bad.options)
        good = self._good.title if self._good else None
        found = search.run(self._project.name, good, self._bad.title, [])
        self._history = history.describe(found, ["python", "numpy", "keras"], is_in_keras=False)
        self.notes += [] if found.boundaries else found.notes[:1]
        self._has_a_boundary = bool(found.boundaries)

    def require_blame(self) -> None:
        """Raise `Inconclusive` if only this release was tried, and nothing points at TensorFlow."""
        shown = self._question.shown
        is_vouched_for = self._good or self._has_a_boundary or self._settings.expect is not None
        if is_vouched_for or not (shown and shown.symptom):
            return
        path = self._project.command.tree.root / shown.symptom.file
        blame.require_evidence(shown.symptom, Source(path) if path.is_file() else None)

    def write(self, output: Path, *, nightly: bool) -> tuple[issue.Facts, list[Path]]:
        shown = self._question.shown
        assert shown, "the bug was confirmed"
        with tempfile.TemporaryDirectory(prefix="tfrepro-") as scratch:
            folder = Path(scratch, FOLDER)
            self._gather(shown, folder)
            facts = self._facts(shown, self._try_the_nightly() if nightly else "Not tested.")
            pins = files.requirements(facts.setup.pins, facts.setup.python)
            texts = {
                "issue.md": issue.render(facts),
                "repro.py": facts.script,
                "requirements.txt": pins,
            }
            encoded = {name: text.encode(errors="replace") for name, text in texts.items()}
            return facts, files.write(output, encoded, [folder])

    def _gather(self, shown: Outcome, folder: Path) -> None:
        """Copy the files that the run read, but no hidden one, and see whether those will do."""
        command = self._project.command
        read = {
            *shown.inputs,
            *(frame.file for frame in (shown.symptom.stack if shown.symptom else ())),
        }
        read |= {each.name for each in command.tree.root.glob("pyproject.toml")}
        tree = Tree(command.tree.root)
        # Python finds a package by an empty __init__.py, and need not read it.
        wanted = [
            entry
            for entry in tree.entries
            if entry.is_file()
            and not re.search(r"(^|/)\.", name := str(entry.relative_to(tree.root)))
            and (name in read or (entry.name == "__init__.py" and not entry.stat().st_size))
        ]
        folder.mkdir()
        scrubbed = []
        for entry in (*wanted, *self._bad.options.data):
            copy = folder / (entry.relative_to(tree.root) if entry in wanted else entry.name)
            copy.parent.mkdir(parents=True, exist_ok=True)
            scrubbed += copy_scrubbed(entry, copy)
        progress.say(f"Running it again among the {len(wanted)} files that it read")
        words = [word.replace(f"{tree.root}/", "") for word in command.words]
        alone = Project(Runner(Command(Tree(folder), words, command.folder)))
        if not self._question.holds(alone, self._bad, self._good):
            self.notes.append(
                f"The files in {FOLDER}/ are not enough to show the bug. Hidden files and links to "
                "folders are left out: add what it needs before you post."
            )
        names = ", ".join(str(path.relative_to(folder)) for path in scrubbed)
        taken = f"secrets taken out of {names}" if scrubbed else "nothing taken out"
        self.notes.append(f"{FOLDER}/ holds {len(wanted)} of your files, with {taken}.")

    def _try_the_nightly(self) -> str:
        try:
            (release,) = select("nightly")
            progress.say(f"Trying the nightly, {release}")
            with Lab(release, replace(self._bad.options, cuda=None, cuda_home=None)) as lab:
                shows = self._question.shows_on(self._project, lab, self._bad, self._good)
        except (Untestable, UsageError, ToolError) as reason:
            progress.say(str(reason))  # it may name the user's index, which a report must not
            return "Not tested: the project could not be run there."
        self._shows_on_the_nightly = shows
        return f"Yes, on {release}." if shows else f"No: it does not show on {release}."

    def _plain(self, text: str) -> str:
        text = logs.from_the_folder(text, self._project.command.tree.root)
        return self._scrub(without_colours(text))

    def _facts(self, shown: Outcome, nightly: str) -> issue.Facts:
        plain, root, on = self._plain, self._project.command.tree.root, self._settings.on
        symptom = shown.symptom if on == "symptom" else None
        symptom = symptom and replace(
            symptom, message=plain(symptom.message), statement=plain(symptom.statement)
        )
        failing = Source(root / symptom.file) if symptom and symptom.file else Source(root, b"")
        culprit = find_culprit(failing, symptom and _by_file_name(symptom), is_whole=False)
        lab = self._bad.with_packages(self._project.requirements)
        lab.worker()  # an interpreter of the user's own is described by its worker
        variables = {name: plain(value) for name, value in lab.setup.variables.items()}
        setup = replace(lab.setup, pins=files.pins_of(lab), variables=variables)
        keras = setup.pins.get("keras", "")
        is_in_keras = (
            culprit.is_in_keras and keras[:1] >= "3" and "TF_USE_LEGACY_KERAS" not in variables
        )
        where = f"Keras {keras} with " * is_in_keras + f"TensorFlow {setup.release}"
        does = wording.conduct(culprit, symptom, on)
        names = dict.fromkeys(frame.file for frame in (symptom.stack if symptom else ()))
        sources = {name: plain(Source(root / name).text) for name in list(names)[-_MOST_SHOWN:]}
        return issue.Facts(
            setup=setup,
            is_performance=self._settings.is_of_cost,
            is_in_keras=is_in_keras,
            title=wording.title(culprit, does, symptom, ""),
            summary=wording.summary(culprit, does, symptom, where),
            description=[],
            expected=plain(self._question.expected),
            actual=plain(self._question.actual),
            figures=[],
            notes=[
                *self._question.notes,
                f"`repro.py` runs `{plain(self._project.name)}` in the attached folder `{FOLDER}`.",
            ],
            packages=["numpy", *["keras"] * culprit.uses_keras],
            nightly=nightly,
            shows_on_the_nightly=self._shows_on_the_nightly,
            card_memory=format_size(self._bad.card.memory) if self._bad.card else None,
            history=plain(self._history),
            similar=[],
            origin=None,
            script=plain(self._launcher()),
            log=plain(logs.readable("\n".join(shown.log))),
            sources={name: text for name, text in sources.items() if len(text) < _LONGEST_SHOWN},
        )

    def _launcher(self) -> str:
        command = self._project.command
        root, variables = command.tree.root, self._bad.spec().options.variables
        python = {"pytest": ["-m"], "module": ["-m"], "code": ["-c"], "script": []}.get(
            command.kind
        )
        words = repr(command.argv)
        if command.notebook:
            words = repr(["jupyter", "execute", command.notebook.path.name])
        elif python is not None:
            words = f"[sys.executable, {repr([*command.python_flags, *python, *command.argv])[1:]}"
        start = command.notebook.path.parent.relative_to(root) if command.notebook else Path()
        return _LAUNCHER.format(
            folder=FOLDER,
            roots=[str(each.relative_to(root)) for each in import_roots(root)],
            variables="".join(
                f"os.environ[{k!r}] = {v!r}\n" for k, v in variables.items() if not is_secret(k, v)
            ),
            command=words,
            start=str(start),
        )


def _without_a_console_script(project: Project, *, may_build: bool) -> Project:
    """Whoever gets the report has not installed the project."""
    command = project.command
    with contextlib.suppress(TfreproError):
        own = command.kind == "program" and distribution_in(command.tree.root, may_build=may_build)
        if own and (code := own.scripts.get(command.argv[0])):
            return Project.running(["python", "-c", code, *command.argv[1:]])
    return project


def _by_file_name(symptom: Symptom) -> Symptom:
    """`find_culprit` knows a script by its name alone."""
    stack = (
        replace(f, file=Path(f.file).name if f.file == symptom.file else "") for f in symptom.stack
    )
    return replace(symptom, stack=tuple(stack))
