"""From a report's text to its script, its commands and its error."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from tfrepro.claims.claim import ReportLine
from tfrepro.claims.failures import ReportedFailure, reported_failure
from tfrepro.errors import UsageError
from tfrepro.intake import assembly, line_sorting, markdown, syntax
from tfrepro.intake.links import links_in
from tfrepro.intake.repairs import mend_syntax
from tfrepro.intake.thread import Notes, Passage, Thread, listed, tidy
from tfrepro.model.escapes import without_escapes
from tfrepro.source import notebook
from tfrepro.source.parsing import parse

_NOTEBOOK_LINK = re.compile(r"colab\.(?:research\.|sandbox\.)?google\.com/|kaggle\.com/code/")
_ONE_LINER = re.compile(r"(?<!`)`(import (?:tensorflow|keras)[^`\n;]*;[^`\n]+)`(?!`)")
_FILE_LINK = re.compile(r"gist\.github\.com/|github\.com/\S{0,200}?files/\d|drive\.google\.com/")


class NoCode(UsageError):
    """A report holds no code in Python."""


@dataclass(frozen=True)
class Extract:
    """The script, the commands, the error and the prose of a report."""

    code: str
    text: str  # where the release may be named
    others: list[str] = field(default_factory=list)  # the report's other scripts
    commands: list[str] = field(default_factory=list)
    failure: ReportedFailure | None = None
    title: str = ""
    lines: list[ReportLine] = field(default_factory=list)  # all that is no code, the title first
    suspects: list[str] = field(default_factory=list)  # those of `others` not said to work


class _Post:
    def __init__(self, text: str, name: str) -> None:
        self.is_notebook = is_notebook = notebook.is_notebook(text)
        if is_notebook:
            passages = [
                passage for cell in notebook.read_cells(text, name) for passage in _passages(cell)
            ]
            self.text = "\n".join(passage.text for passage in passages)
        else:
            self.text = without_escapes(text)
            passages = markdown.passages_of(_ONE_LINER.sub(r"\n```python\n\1\n```\n", self.text))
        self.parts = [(passage, line_sorting.sift(passage)) for passage in passages]
        blocks = [block for part in self.parts for block in assembly.blocks_of(*part)]
        self.scripts = (assembly.one_script if is_notebook else assembly.scripts_of)(blocks)

    @property
    def title(self) -> str:
        heading = re.match(r"\s*#{1,2} +(\S.{0,200})", self.text)
        has_prose = self.parts and not self.parts[0][0].fenced
        return heading[1] if heading and has_prose else ""

    def lines(self) -> Iterator[ReportLine]:
        coded = {id(block.sifted) for script in self.scripts for block in script.blocks}
        for passage, sifted in self.parts:
            # Output such as `[1, 2]` parses as code, and is known by being in no script.
            is_unused = passage.fenced and id(sifted) not in coded and "import " not in passage.text
            rest = passage.text.split("\n") if is_unused else sifted.rest
            # The form of 2022 put its prose into a fence.
            is_told = re.search(
                r"(?i)current behaviou?r\?", passage.heading
            ) and not passage.lead.endswith(":")
            is_output = (passage.fenced and not is_told) or passage.in_log_section
            for text in (*rest, *(f"%timeit {statement}" for statement in sifted.timed)):
                yield ReportLine(text, passage.heading, passage.lead, is_output)

    def failure(self, title: str) -> ReportedFailure | None:
        parts = [part for part in self.parts if not _is_hypothetical(part[0])]
        parts.sort(key=lambda part: not part[0].in_log_section)
        logs: list[str] = []
        prose: list[str] = []
        for passage, sifted in parts:
            is_log = passage.fenced or passage.in_log_section
            (logs if is_log else prose).append("\n".join(sifted.rest))
        interactive = any(sifted.has_prompts for _, sifted in parts)
        return reported_failure([*logs, *prose, title], interactive=interactive)


def extract(thread: Thread, name: str, notes: Notes, *, is_python: bool = False) -> Extract:
    """Take a report apart. `is_python` says that the text comes from a .py file."""
    first = thread.posts[0]
    if len(thread.posts) == 1 and _is_script(first, is_python):
        return _of_a_script(first)
    posts = [_Post(text, name) for text in thread.posts]
    found = [(post, script) for post in posts for script in post.scripts]
    if not found:
        raise _no_code("\n".join(post.text for post in posts), name)
    (post, script), *others = found
    if post is not posts[0]:
        notes.changed("Took the code from a comment.")
    _note_what_was_left_out(script, notes)
    sources = [post] if post is posts[0] else [post, posts[0]]
    title = thread.title or post.title
    commands, lines = [], [ReportLine(title)]
    for source in sources:
        lines += source.lines()
        for _, sifted in source.parts:
            commands += sifted.commands
    return Extract(
        script.code,
        "\n".join([*(source.text for source in sources), thread.title]),
        [other.code for _, other in others if other.code not in script.code],
        commands,
        next(filter(None, (source.failure(thread.title) for source in sources)), None),
        title,
        lines,
        [other.code for by, other in others if by is post and other.is_suspect],
    )


def has_code(post: str) -> bool:
    try:
        extract(Thread([post]), "", Notes())
    except UsageError:
        return False
    return True


def with_prose_of(thread: Thread, post: str, name: str, linked: Extract) -> Extract:
    """Join a script to the report that links it in this `post`. The report's words come first."""
    sources = [_Post(text, name) for text in dict.fromkeys([thread.posts[0], post])]
    title = thread.title or sources[0].title or linked.title
    commands, lines = [], [ReportLine(title)]
    for source in sources:
        lines += source.lines()
        for _, sifted in source.parts:
            commands += sifted.commands
    failures = (source.failure(thread.title) for source in sources)
    return replace(
        linked,
        text="\n".join([*(source.text for source in sources), thread.title, linked.text]),
        commands=[*commands, *linked.commands],
        failure=next(filter(None, failures), linked.failure),
        title=title,
        lines=[*lines, *linked.lines],
    )


def _of_a_script(text: str) -> Extract:
    """Take a bare script apart. Its docstring and opening comments are all its prose."""
    opening = re.match(r"""(?s)(?:\s*#[^\n]*\n)*(?:\s*r?("{3}|'{3}).*?\1)?""", text)
    lines = [
        ReportLine(line.strip("#\"' ")) for line in (opening[0] if opening else "").split("\n")
    ]
    return Extract(text, text, lines=lines)


def _is_script(text: str, is_python: bool) -> bool:
    if notebook.is_notebook(text) or not text.strip():
        return False
    if not is_python:
        return line_sorting.is_all_code(text) and syntax.is_program(text)
    if tree := parse(mend_syntax(text, Notes())):
        return bool(tree.body)
    # A script that does not parse here may do so on a newer Python, so it stays as it is.
    prompt = r">>> |>{1,3} ?import |In ?\["
    pasted = rf"(?m)^[ \t]*(?:```|{prompt}|![a-z]|%%?[a-z]+\b(?! *[,)])|Traceback )"
    return syntax.is_program(text) and not re.search(pasted, syntax.masked(text))


def _is_hypothetical(passage: Passage) -> bool:
    return bool(re.search(r"(?i)expected|work-?around", passage.heading)) and not re.search(
        r"(?i)actual|current|unexpected", passage.heading
    )


def _note_what_was_left_out(script: assembly.Assembly, notes: Notes) -> None:
    if len(script.blocks) > 1:
        notes.changed(f"Joined {len(script.blocks)} blocks of code.")
    commands: list[str] = []
    lines: list[str] = []
    for block in {id(block.sifted): block for block in script.blocks}.values():
        if block.sifted.has_prompts:
            notes.changed("Removed the prompts, and the output between them.")
        elif block.passage.fenced:
            lines += filter(str.strip, block.sifted.rest)
        if not block.passage.fenced:
            notes.left("The code had no fence: check where repro.py starts and ends.")
        # A command in the text around unfenced code was never a part of it.
        commands += [c for c in block.sifted.commands if block.passage.fenced or c[:1] in "!%"]
    if commands:
        notes.changed(f"Left out commands and magics: {listed(commands, 3)}.")
    if lines:
        notes.changed(f"Left out lines that are not code: {listed(lines, 3)}.")


def _no_code(text: str, name: str) -> NoCode:
    if not text.strip():
        return NoCode(f"{name} is empty: give a report, a notebook or a script.")
    if _NOTEBOOK_LINK.search(text):
        site = "Colab" if "colab." in text else "Kaggle"
        return NoCode(
            f"{name} has no code, only a {site} link: download the .ipynb and import that."
        )
    if _FILE_LINK.search(text) or links_in(text):
        return NoCode(f"{name} has no code, only a link to it: download and import that file.")
    return NoCode(f"{name} has no code in Python: put the script in a ``` fence.")


def _passages(cell: notebook.NotebookCell) -> Iterator[Passage]:
    """Split a notebook's cell into its source and the output saved with it."""
    if cell.cell_type != "code":
        yield Passage(tidy(cell.text), language="text only")
        return
    yield Passage(tidy(cell.text), True, "commands" if cell.is_foreign else "python")
    for output in cell.outputs or []:
        yield Passage(without_escapes(tidy(str(output))), True, "text only", heading="Output")
