"""What a target says of itself: its author's words, its packages, and where its bug shows."""

import ast
import re
from dataclasses import dataclass

from packaging.version import Version

from tfrepro.corpus import Case
from tfrepro.corpus.marks import Needs, in_ranges
from tfrepro.corpus.measured import measured_results
from tfrepro.model import Verdict
from tfrepro.releases import select
from tfrepro.source import notebook
from tfrepro.source.names import FUNCTIONS
from tfrepro.source.pip_lines import read_installs
from tfrepro.source.script import Source
from tfrepro.targets import Target

# True of the file as it was and where it was, and not of the script that is posted.
_LOCAL = re.compile(
    r"(?i)\b(?:lines?|cells?) \d|\.py:\d|tfrepro|reported upstream|\b(?:tf|keras|fuzz)\d\d+\b"
    r"|copyright|licen[sc]e|^usage\b"
)
_RELEASE = re.compile(r"(?i)\b(?:tf|tensorflow)(?:-[cg]pu| version)?[ :=v]*([012]\.\d+(?:\.\d+)?)")
_SECTION = re.compile(r"(?ms)^#+ +([^\n]+)\n?(.*?)(?=^#|^```|\Z)")
_PICTURE_OR_TAG = re.compile(r"!\[.*?\]\(.*?\)|</?[a-z][^>]*>")
_MOST_PARAGRAPHS = 4


@dataclass(frozen=True)
class Prose:
    """What an author wrote about a script."""

    heading: str = ""
    paragraphs: tuple[str, ...] = ()


def prose_of(target: Target) -> Prose:
    """Read a notebook's first heading and the text under it, or else the docstring."""
    if not target.script:
        return Prose()
    heading, rest = _first_section(target.source)
    paragraphs = filter(None, map(_public, rest.split("\n\n")))
    return Prose(_public(heading).rstrip(". "), tuple(paragraphs)[:_MOST_PARAGRAPHS])


def _first_section(source: Source) -> tuple[str, str]:
    for cell in _cells(source):
        section = _SECTION.search(cell.text) if cell.cell_type == "markdown" else None
        if section and not _LOCAL.search(section[1]):
            return section[1], _PICTURE_OR_TAG.sub("", section[2])
    heading, _, rest = _docstring(source).partition("\n\n")
    return heading, rest


def _docstring(source: Source) -> str:
    return ast.get_docstring(source.require_python()) or ""


def _public(paragraph: str) -> str:
    sentences = re.split(r"(?<=[.?!]) ", " ".join(paragraph.split()))
    return " ".join(sentence for sentence in sentences if not _LOCAL.search(sentence))


def _cells(source: Source) -> list[notebook.NotebookCell]:
    text = source.path.read_text(errors="replace").removeprefix("\ufeff")
    return notebook.read_cells(text, str(source.path)) if notebook.is_notebook(text) else []


def packages_of(target: Target) -> list[str]:
    """List the plain packages in a case's requirements.txt, but no names of a stranger's."""
    file = target.folder / "requirements.txt"
    if not (target.case and file.is_file()):
        return []
    lines = file.read_text(errors="replace").splitlines()
    installs = read_installs(f"pip install {line}" for line in lines)
    return installs.well_known if target.case.is_imported else list(map(str, installs.packages))


def releases_named_by(target: Target) -> list[str]:
    """List where it was last seen to fail, then the newest and the oldest release that it names."""
    if not target.script:
        return []
    measured: set[Version] = set()
    ranges: list[str] = []
    if target.case:
        for result in measured_results(target.case):
            if result.verdict == Verdict.REPRODUCED and result.setup.is_plain:
                measured.add(result.setup.version)
        for mark in target.case.marks.affects:
            ranges += mark.ranges
    else:
        ranges = _ranges_named_in(target.source)
    finals = [release.version for release in select("all")]
    seen = [version for version in finals if version in measured]
    named = [version for version in finals if in_ranges(version, ranges)]
    return list(dict.fromkeys(map(str, [*seen[-1:], *named[-1:], *named[:1]])))


def _ranges_named_in(source: Source) -> list[str]:
    """Find the releases in its prose, outputs and pip lines. One that works costs only a run."""
    texts = [_docstring(source), *read_installs(source.text.splitlines()).tensorflows]
    for cell in _cells(source):
        if cell.cell_type == "markdown":
            texts.append(cell.text)
        texts += map(str, cell.outputs or ())
    versions = _RELEASE.findall("\n".join(texts))
    return [f"=={version}.*" if version.count(".") == 1 else f"=={version}" for version in versions]


def only_runs_its_script(case: Case) -> bool:
    """Tell whether its one test is `repro()`, as after `import`: the script is its own check."""
    statements: list[str] = []
    for path in case.test_files:
        for node in Source(path).nodes:
            if isinstance(node, FUNCTIONS):
                statements += map(ast.unparse, node.body)
    needs_no_more = all(needs == Needs(packages=needs.packages) for needs in case.marks.needs)
    return statements == ["repro()"] and needs_no_more


def symptom_of(case: Case) -> str | None:
    """Make a pattern for any of the symptoms in its marks."""
    patterns = [mark.symptom for mark in case.marks.affects if mark.symptom]
    return "|".join(dict.fromkeys(patterns)) or None
