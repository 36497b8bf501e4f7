"""`tfrepro import`: reads a report, mends its script, and writes the case."""

import re
import shlex
from dataclasses import dataclass, field, replace
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tfrepro.claims.claim import OF_THE_RUN, Claim, Doubt, DoubtKind
from tfrepro.claims.reading import Reading, expression_claim
from tfrepro.claims.writing import claims_to_write, script_of, symptom_of
from tfrepro.intake import folder as layout
from tfrepro.intake import gaps, versions
from tfrepro.intake.extraction import Extract
from tfrepro.intake.modules import modules_beside
from tfrepro.intake.report import BugReport, mended, read_report
from tfrepro.intake.thread import Notes, listed, quoted
from tfrepro.source.pip_lines import Installs, advice_on
from tfrepro.source.rewriting import as_utf8
from tfrepro.source.script import Source

_MOST_OTHER_SCRIPTS = 20
_CHECKS_NOTHING = Doubt(
    DoubtKind.WEAK_SCRIPT,
    "the script checks nothing, and the report's words do not say what to check",
)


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
    claim: dict[str, str] = field(default_factory=dict)  # as `described` gives it


def import_report(source: str | Path, folder: str | Path, *, claim: str | None = None) -> Imported:
    """Write a case into `folder`, which must be new or empty.

    `source` is a file, "-" for stdin, or the address of a GitHub issue. Nothing in it is run.
    `claim` is an expression that should be true at the script's end, in place of what it says.
    Raises `UsageError` if it cannot be read or holds no code, and `ToolError` if GitHub fails.
    """
    folder = Path(folder)
    layout.check_free(folder)
    report = read_report(source)
    code, notes = report.codes[0], report.notes
    reading = report.reading_of(code, None if claim is None else expression_claim(claim))
    # Any script may fail or show two results, so that is no claim unless its labels point to one.
    has_sides = re.search(r"(?i)eager|xla|jit|graph|close\(|equal\(", code)
    claims = (
        c for c in reading.claims if c.words != OF_THE_RUN or (has_sides and c.kind == "agreement")
    )
    reading = replace(reading, claims=tuple(claims))
    if not reading.claims:
        reading = replace(reading, doubt=reading.doubt or _CHECKS_NOTHING)
    release = next(iter(report.releases.bad), None)
    own = {canonicalize_name(package.name): str(package) for package in report.packages}
    known = gaps.packages_for([code], report.packages, report.releases.keras)
    requirements = list(
        ({Requirement(requirement).name: requirement for requirement in known} | own).values()
    )
    ranges = list(filter(None, [release and versions.range_of(release)]))
    files = case_files(report, reading, folder, ranges, requirements)
    files |= _other_scripts(report.found, notes)
    if doubt := reading.doubt:
        advice = "" if doubt.lacks_hardware else " --claim says what should be true."
        notes.left(f"It is never `clean` on this machine, as {doubt.text}.{advice}")
    command = _command(folder, release, requirements, notes)
    layout.write_files(folder, files)
    failure = report.failure
    return Imported(
        folder=folder,
        files=list(files),
        url=report.thread.url,
        release=release,
        error=quoted(str(failure), 300)[1:-1] if failure else None,
        symptom=symptom_of(reading),
        requirements=requirements,
        changes=list(notes.changes),
        todo=list(notes.todo),
        command=command,
        claim=described(next(iter(claims_to_write(reading)), None)),
    )


def described(claim: Claim | None) -> dict[str, str]:
    if claim is None:
        return {"kind": "none", "text": "nothing that can be checked", "words": ""}
    text, words = (quoted(said, 500)[1:-1] for said in (claim.text, claim.words))
    return {"kind": claim.kind, "text": text, "words": words}


def case_files(
    report: BugReport,
    reading: Reading,
    folder: Path,
    ranges: list[str],
    requirements: list[str],
    *,
    measured: bool = False,
) -> dict[str, bytes]:
    """Make the case of a reading. What it still lacks goes into the report's notes."""
    notes, text = report.notes, report.titled(script_of(reading))
    script, original = as_utf8(text), report.original
    if text == report.thread.posts[0] and b"\0" not in original and Source(folder, original).tree:
        script = original or script
    path = report.path
    beside = modules_beside(Source(path, script), notes) if path and path.suffix == ".py" else {}
    gaps.note_gaps(report.titled(reading.code), notes)
    local = {Path(name).parts[0].removesuffix(".py") for name in beside}
    needs = gaps.needed_packages(reading.code, list(map(Requirement, requirements)), local, notes)
    is_eager = report.is_eager and not any(
        specifier.startswith(("==0", "==1")) for specifier in ranges
    )
    test = layout.render_test(
        report.thread.url, reading, ranges, needs, is_eager=is_eager, measured=measured
    )
    files = {"repro.py": script, layout.name_of_test_file(folder): test.encode()}
    if requirements:
        files["requirements.txt"] = "".join(f"{line}\n" for line in requirements).encode()
    return files | beside


def _other_scripts(found: Extract, notes: Notes) -> dict[str, bytes]:
    scripts = list(dict.fromkeys(found.others))
    files = {
        f"other_{number}.py": as_utf8(mended(code, Notes())[0])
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
    installs = Installs(list(map(Requirement, requirements)))
    if installs.withheld:
        notes.left(f"The report's {advice_on(installs.withheld)}.")
    extras = [word for requirement in installs.well_known for word in ("--with", requirement)]
    return shlex.join(["tfrepro", "run", target, "--sandbox", "--tf", selector, *extras])
