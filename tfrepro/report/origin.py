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
_MOST_PARAGRAPHS = 4


@dataclass(frozen=True)
class Prose:
    heading: str = ""
    paragraphs: tuple[str, ...] = ()


def prose_of(target: Target) -> Prose:
    """Read a notebook's first heading and the text under it, or else the docstring."""
    if not target.script:
        return Prose()
    source = target.source
    texts = (cell.text for cell in _cells(source) if cell.cell_type == "markdown")
    headed = (re.search(r"(?ms)^#+ +([^\n]+)\n?(.*?)(?=^#|^```|\Z)", text) for text in texts)
    if found := next((each for each in headed if each and not _LOCAL.search(each[1])), None):
        heading, rest = found[1], re.sub(r"!\[.*?\]\(.*?\)|</?[a-z][^>]*>", "", found[2])
    else:
        docstring = ast.get_docstring(source.require_python()) or ""
        heading, _, rest = docstring.partition("\n\n")
    paragraphs = filter(None, map(_public, rest.split("\n\n")))
    return Prose(_public(heading).rstrip(". "), tuple(paragraphs)[:_MOST_PARAGRAPHS])


def _public(paragraph: str) -> str:
    sentences = re.split(r"(?<=[.?!]) ", " ".join(paragraph.split()))
    return " ".join(each for each in sentences if not _LOCAL.search(each))


def _cells(source: Source) -> list[notebook.NotebookCell]:
    text = source.path.read_text(errors="replace").removeprefix("\ufeff")
    return notebook.read_cells(text, str(source.path)) if notebook.is_notebook(text) else []


def packages_of(target: Target) -> list[str]:
    """List the plain packages in a case's requirements.txt, but no names of a stranger's."""
    file = target.source.path.with_name("requirements.txt")
    if not (target.case and file.is_file()):
        return []
    lines = file.read_text(errors="replace").splitlines()
    installs = read_installs(f"pip install {line}" for line in lines)
    return installs.well_known if target.case.is_imported else list(map(str, installs.packages))


def releases_named_by(target: Target) -> list[str]:
    """Where it was last seen to fail, then the newest and the oldest release that it names."""
    if not target.script:
        return []
    measured: list[Version] = []
    if target.case:
        results = (r for r in measured_results(target.case) if r.verdict == Verdict.REPRODUCED)
        measured = [result.setup.version for result in results if result.setup.is_plain]
        ranges = [text for mark in target.case.marks.affects for text in mark.ranges]
    else:
        source, cells = target.source, _cells(target.source)
        texts = [cell.text for cell in cells if cell.cell_type == "markdown"]
        texts += [str(output) for cell in cells for output in cell.outputs or ()]
        texts.append(ast.get_docstring(source.require_python()) or "")
        texts += read_installs(source.text.splitlines()).tensorflows
        # One that is said to work costs only a run.
        named = _RELEASE.findall("\n".join(texts))
        ranges = [f"=={each}" + ".*" * (each.count(".") == 1) for each in named]
    finals = [release.version for release in select("all")]
    seen = [each for each in finals if each in measured]
    blamed = [each for each in finals if in_ranges(each, ranges)]
    return list(dict.fromkeys(map(str, [*seen[-1:], *blamed[-1:], *blamed[:1]])))


def only_runs_its_script(case: Case) -> bool:
    """Whether its one test is `repro()`, as after `import`. Then the script is its own check."""
    nodes = (node for path in case.test_files for node in Source(path).nodes)
    functions = [node for node in nodes if isinstance(node, FUNCTIONS)]
    bodies = [ast.unparse(each) for function in functions for each in function.body]
    needs_no_more = all(each == Needs(packages=each.packages) for each in case.marks.needs)
    return bodies == ["repro()"] and needs_no_more


def symptom_of(case: Case) -> str | None:
    """A pattern for any of the symptoms in its marks."""
    patterns = [mark.symptom for mark in case.marks.affects if mark.symptom]
    return "|".join(dict.fromkeys(patterns)) or None
