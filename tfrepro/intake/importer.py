"""`tfrepro import`: reads a report, mends its script, and writes the case."""

import shlex
from dataclasses import dataclass
from pathlib import Path

from tfrepro.intake import folder as layout
from tfrepro.intake import gaps, repairs, versions
from tfrepro.intake.extraction import Extract, extract
from tfrepro.intake.failures import Failure
from tfrepro.intake.github import fetch_thread, is_address
from tfrepro.intake.thread import Notes, Thread, decode, listed, quoted, read_bytes
from tfrepro.source.pip_lines import read_installs
from tfrepro.source.rewriting import as_utf8
from tfrepro.source.script import Source

_MOST_OTHER_SCRIPTS = 20


@dataclass(frozen=True)
class Imported:
    """What `import_report` wrote, and what it has to say about that."""

    folder: Path
    files: list[str]
    url: str | None
    release: str | None  # as reported: a version, or "nightly"
    error: str | None  # as reported
    symptom: str | None  # the regular expression made of it
    requirements: list[str]
    changes: list[str]
    todo: list[str]
    command: str  # that runs the case


def import_report(source: str | Path, folder: str | Path) -> Imported:
    """Write a case into `folder`, which must be new or empty.

    `source` is a file, "-" for stdin, or the address of a GitHub issue. Nothing in it is run.
    Raises `UsageError` if it cannot be read or holds no code, and `ToolError` if GitHub fails.
    """
    folder, notes = Path(folder), Notes()
    layout.check_free(folder)
    thread, name, original = _read(source)
    path = Path(source) if original and source != "-" else None
    found = extract(thread, name, notes, is_python=path is not None and path.suffix == ".py")
    code = _mended(found.code, notes)
    installs = read_installs(found.commands)
    gaps.note_commands(found.commands, installs, notes)
    release = versions.reported_release(found.text, installs.tensorflows)
    symptom = found.failure.pattern if found.failure else None
    requirements = list(map(str, installs.packages))

    script = as_utf8(layout.with_title(code, thread.title))
    if code == thread.posts[0] and b"\0" not in original and Source(folder, original).tree:
        script = original or script
    beside = _modules_beside(Source(path, script), notes) if path and path.suffix == ".py" else {}
    gaps.note_gaps(layout.with_title(code, thread.title), notes)
    local = {Path(name).parts[0].removesuffix(".py") for name in beside}
    needs = gaps.needed_packages(code, installs.packages, local, notes)
    test = layout.render_test(thread.url, release and versions.range_of(release), symptom, needs)
    files = {"repro.py": script, layout.name_of_test_file(folder): test.encode()}
    if requirements:
        files["requirements.txt"] = "".join(f"{line}\n" for line in requirements).encode()
    files |= beside | _other_scripts(found, notes)
    _note_if_it_cannot_fail(code, found.failure, notes)
    command = _command(folder, release, requirements, notes)
    layout.write_files(folder, files)
    return Imported(
        folder=folder,
        files=list(files),
        url=thread.url,
        release=release,
        error=quoted(str(found.failure), 300)[1:-1] if found.failure else None,
        symptom=symptom,
        requirements=requirements,
        changes=list(notes.changes),
        todo=list(notes.todo),
        command=command,
    )


def _read(source: str | Path) -> tuple[Thread, str, bytes]:
    """The report, its name for messages, and its bytes if it has any of its own."""
    if isinstance(source, str) and is_address(source):
        thread = fetch_thread(source)
        return thread, str(thread.url), b""
    path, name = (None, "The input") if source == "-" else (Path(source), str(source))
    content = read_bytes(path, name)
    return Thread([decode(content, name)]), name, content


def _mended(code: str, notes: Notes) -> str:
    return repairs.mend_names(repairs.mend_syntax(code, notes), notes)


def _note_if_it_cannot_fail(code: str, failure: Failure | None, notes: Notes) -> None:
    if failure is None:
        if not any(word in code for word in ("assert", "raise", "exit(")):
            notes.left(
                "No error is reported and nothing is asserted, so any failure counts as the bug. "
                "If it only prints, add an assertion or bisect with --on output."
            )
    elif not failure.name.startswith("SIG") and gaps.hides_errors(code):
        notes.left("It catches exceptions: if the reported one is among them, let it through.")


def _modules_beside(script: Source, notes: Notes) -> dict[str, bytes]:
    files = {}
    for module in script.local_modules:
        if module.name == "repro.py" or module.match("test_*.py") or module.name == "conftest.py":
            notes.left(f"Copy {quoted(module.name)} under another name: a case reserves that one.")
            continue
        for path in sorted(module.rglob("*.py")) if module.is_dir() else [module]:
            # pytest would run these on the host.
            if not (path.match("test_*.py") or path.match("*_test.py") or path.stem == "conftest"):
                files[str(path.relative_to(script.path.parent))] = path.read_bytes()
    if files:
        notes.changed(f"Copied what it imports from beside it: {listed(list(files))}.")
    return files


def _other_scripts(found: Extract, notes: Notes) -> dict[str, bytes]:
    scripts = list(dict.fromkeys(found.others))
    files = {
        f"other_{number}.py": as_utf8(_mended(code, Notes()))
        for number, code in enumerate(scripts[:_MOST_OTHER_SCRIPTS], start=1)
    }
    if files:
        notes.left(f"The report has more code: check that the bug is not in {listed(list(files))}.")
    if len(scripts) > len(files):
        notes.changed(f"Left out {len(scripts) - len(files)} further scripts.")
    return files


def _command(folder: Path, release: str | None, requirements: list[str], notes: Notes) -> str:
    selector = versions.nearest_selector(release) if release else "latest"
    if release and selector != release:
        notes.left(f"tfrepro has no wheel of {release} for this machine: {selector} is nearest.")
    # A bare name could be taken for an option.
    target = f"./{folder}" if str(folder).startswith("-") else str(folder)
    extras = [word for requirement in requirements for word in ("--with", requirement)]
    return shlex.join(["tfrepro", "run", target, "--tf", selector, *extras])
