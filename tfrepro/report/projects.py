"""Makes a project's command fit to post: its repro.py starts it among the files that it read."""

import contextlib
import shutil
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from tfrepro import progress
from tfrepro.bugs import Bug, Settings
from tfrepro.envs.distribution import distribution_in
from tfrepro.errors import TfreproError
from tfrepro.experiments import holds
from tfrepro.model import Verdict
from tfrepro.model.secrets import is_secret
from tfrepro.output.files import copy
from tfrepro.render.templates import render
from tfrepro.report.files import pins_of
from tfrepro.report.reproducer import Attachments, Reproducer, outcome_of
from tfrepro.source.command import Command
from tfrepro.source.data_files import is_data, on_withheld
from tfrepro.source.project import import_roots
from tfrepro.source.script import Source
from tfrepro.targets import Project
from tfrepro.trials.commands import AFTERWARDS, WHOLE
from tfrepro.trials.lab import Lab

FOLDER = "project"

_MOST_QUOTED, _LONGEST_QUOTED = 4, 6000  # of the files in the traceback; characters
_PYTHON_S_FLAG = {"pytest": ["-m"], "module": ["-m"], "code": ["-c"], "script": []}


def reproducers(
    project: Project, settings: Settings, bad: Lab, good: Lab | None
) -> list[Reproducer]:
    """Offer commands to post, the best first. A report is of one bug, and so of one test."""
    whole = Reproducer(target=project, settings=settings, variables=bad.spec().options.variables)
    if not (project.has_tests and settings.on == "symptom"):
        return [replace(whole, target=_without_a_console_script(project, may_build=bad.may_build))]
    failing = _failing_tests(project, settings, bad, good)
    if not failing or failing[0] in (WHOLE, AFTERWARDS):
        return [whole]
    if len(failing) > 1:
        note = (
            f"{len(failing)} tests fail, and the report is of {failing[0]}: "
            "select another for a report of its own."
        )
        whole = replace(whole, notes=[note])
    alone = Project.running(project.runner.words_for(failing[0]))
    return [replace(whole, target=alone), whole]  # a test may need the others to fail


def _failing_tests(project: Project, settings: Settings, bad: Lab, good: Lab | None) -> list[str]:
    """List the tests that fail. Those that fail on the good release too come last."""
    outcomes = project.run(bad, expect=settings.expect).tests
    failing = [test for test in outcomes if outcomes[test].verdict == Verdict.REPRODUCED]
    if good and failing:
        there = project.narrowed(failing).run(good).tests
        failing.sort(key=lambda test: test in there and there[test].verdict != Verdict.CLEAN)
    return failing


def _without_a_console_script(project: Project, *, may_build: bool) -> Project:
    """Spell a console script as Python code, since the reader has not installed the project."""
    command = project.command
    if command.kind != "program":
        return project
    with contextlib.suppress(TfreproError):
        own = distribution_in(command.tree.root, may_build=may_build)
        if own and (code := own.scripts.get(command.argv[0])):
            return Project.running(["python", "-c", code, *command.argv[1:]])
    return project


def attachments(
    project: Project, reproducer: Reproducer, bug: Bug, scratch: Path, *, with_data: bool
) -> Attachments:
    """Copy the files that the run has read into `scratch`, and see whether those will do."""
    lab, shown = bug.shown.lab, outcome_of(bug.shown)
    command, folder = project.command, scratch / FOLDER
    read = project.files_to_post(shown)
    places = {path: path.relative_to(project.folder) for path in read}
    places = {path: Path(path.name) for path in lab.options.data} | places
    scrubbed = _copy_all(places, folder)

    progress.say(f"Running it again among the {len(read)} files that it read")
    notes = []
    if not holds(bug, project.moved_to(folder)):
        notes.append(
            f"The files in {FOLDER}/ are not enough to show the bug. Hidden files and links to "
            "folders are left out: add what it needs before you post."
        )
    withheld = [] if with_data else [place for place in places.values() if is_data(place)]
    remarks = [f"`repro.py` runs `{project.name}` in the attached folder `{FOLDER}`."]
    if withheld:
        _remove(withheld, folder)
        notes.append(on_withheld(withheld))
        remarks.append("It also reads data files, which are not attached.")
    scrubbed = [name for name in scrubbed if (folder / name).exists()]
    taken = f"secrets taken out of {', '.join(scrubbed)}" if scrubbed else "nothing taken out"
    notes.append(f"{FOLDER}/ holds {len(places) - len(withheld)} of your files, with {taken}.")

    stack = shown.symptom.stack if shown.symptom and reproducer.settings.on == "symptom" else ()
    return Attachments(
        script=reproducer.plain(launcher(command, reproducer.variables)),
        copies=[folder],
        outcome=shown,
        pins=pins_of(lab.with_packages(project.requirements)),
        sources=_quoted((frame.file for frame in stack), reproducer),
        remarks=remarks,
        notes=notes,
    )


def _remove(places: Iterable[Path], folder: Path) -> None:
    for path in (folder / place for place in places):
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)


def _copy_all(places: Mapping[Path, Path], folder: Path) -> list[str]:
    """Copy each file to its place in a new folder, and name those that held a secret."""
    folder.mkdir()
    scrubbed = []
    for original, place in places.items():
        (folder / place).parent.mkdir(parents=True, exist_ok=True)
        scrubbed += copy(original, folder / place)
    return [str(path.relative_to(folder)) for path in scrubbed]


def _quoted(files: Iterable[str], reproducer: Reproducer) -> dict[str, str]:
    """Read the innermost files of a traceback, as far as they are short."""
    texts = {}
    for name in list(dict.fromkeys(files))[-_MOST_QUOTED:]:
        text = reproducer.plain(Source(reproducer.target.folder / name).text)
        if len(text) < _LONGEST_QUOTED:
            texts[name] = text
    return texts


def launcher(command: Command, variables: Mapping[str, str]) -> str:
    """Write the repro.py that starts a command in the attached folder."""
    root, start, words = command.tree.root, Path(), command.argv
    is_python = command.kind in _PYTHON_S_FLAG and not command.notebook
    if command.notebook:
        start = command.notebook.path.parent.relative_to(root)
        words = ["jupyter", "execute", command.notebook.path.name]
    elif is_python:
        words = [*command.python_flags, *_PYTHON_S_FLAG[command.kind], *command.argv]
    return render(
        "launcher.py.j2",
        folder=FOLDER,
        roots=[str(folder.relative_to(root)) for folder in import_roots(root)],
        variables={name: value for name, value in variables.items() if not is_secret(name, value)},
        is_python=is_python,
        words=words,
        start=str(start),
        repr=repr,
    )
