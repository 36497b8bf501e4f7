"""Takes a report's script from a link, if the report has no whole one of its own."""

import ast
import re
from dataclasses import replace

from tfrepro.errors import TfreproError, ToolError, UsageError
from tfrepro.intake import indentation, repairs, syntax
from tfrepro.intake.extraction import Extract, NoCode, extract, has_code, with_prose_of
from tfrepro.intake.links import Link, links_in
from tfrepro.intake.thread import Notes, Thread, listed, quoted
from tfrepro.source import notebook
from tfrepro.source.names import DEFINITIONS
from tfrepro.source.parsing import parse

_MOST_LINKS = 3
_USES_TENSORFLOW = re.compile(r"\btf\.|\b(?:tensorflow|tf_keras|keras)\b")


def extract_or_fetch(thread: Thread, name: str, notes: Notes, *, is_python: bool) -> Extract:
    """Take a report apart as `extract` does, and follow its links if it needs them."""
    own_notes = Notes()  # they are dropped along with a fragment
    own: Extract | NoCode
    try:
        own = extract(thread, name, own_notes, is_python=is_python)
    except NoCode as refusal:
        own = refusal
    failures: list[TfreproError] = []
    for link, post in _links_to_follow(thread, own):
        try:
            linked = _script_at(link, notes, waits=thread.is_listed)
        except (UsageError, ToolError) as failure:
            failures.append(failure)
            if isinstance(failure, ToolError):  # GitHub fails, and not this link
                break
            continue
        if linked:
            if isinstance(own, Extract):
                linked = replace(linked, others=[own.code, *own.others, *linked.others])
            return with_prose_of(thread, post, name, linked)
    if isinstance(own, NoCode):
        if failures:
            raise type(failures[-1])(f"{own} The link could not be fetched. {failures[-1]}")
        raise own
    for cause in failures:
        if thread.is_listed and isinstance(cause, ToolError):
            raise cause  # so that it is tried again, and no verdict on a fragment is kept
        notes.left(f"The report links code that could not be fetched. {cause}")
    notes.take(own_notes)
    return own


def _links_to_follow(thread: Thread, own: Extract | NoCode) -> list[tuple[Link, str]]:
    """List links with their posts. The reporter's link comes before a comment's code."""
    found: dict[Link, str] = {}
    for post in thread.posts:
        for link in links_in(post):
            found.setdefault(link, post)
    first = thread.posts[0]
    if found and isinstance(own, Extract):
        if own.text == first or notebook.is_notebook(first):  # it is a script, and no report of one
            return []
        if not _is_a_fragment(own.code):
            if has_code(first):
                return []
            found = {link: post for link, post in found.items() if post is first}
    return list(found.items())[:_MOST_LINKS]


def _is_a_fragment(code: str) -> bool:
    code = repairs.mend_syntax(code, Notes())
    code = next(iter(indentation.readings_of(code)), code)
    if not parse(code) or not _acts(code):
        return True
    may_import_them = re.search(r"(?m)^from \S+ import \*", code)
    return bool(repairs.lacking_in(syntax.names_of(code))) and not may_import_them


def _acts(code: str) -> bool:
    """Say whether it does more than import and define. A module that does not can show no bug."""
    tree = parse(repairs.mend_syntax(code, Notes()))
    if tree is None:
        return True  # it may parse once it is indented, or on a newer Python
    steps = [statement for statement in tree.body if not isinstance(statement, DEFINITIONS)]
    return any(isinstance(node, ast.Call) for step in steps for node in ast.walk(step))


def _script_at(link: Link, notes: Notes, *, waits: bool) -> Extract | None:
    from tfrepro.intake.github_files import fetch_files  # slow to import, and seldom needed

    files = fetch_files(link, waits=waits)
    scripts: dict[str, tuple[Extract, Notes]] = {}
    for name, text in files.items():
        its_notes = Notes()
        try:
            found = extract(Thread([text]), quoted(name), its_notes, is_python=name.endswith(".py"))
        except NoCode:
            continue
        scripts[name] = found, its_notes
    if not any(_USES_TENSORFLOW.search(found.code) for found, _ in scripts.values()):
        return None
    imported = {
        f"{module}.py"
        for found, _ in scripts.values()
        for module in syntax.imported_modules(found.code)
    }
    programs = [name for name, (found, _) in scripts.items() if _acts(found.code)]
    if not programs:
        return None
    chosen = min(
        programs,
        key=lambda name: (name in imported, not _USES_TENSORFLOW.search(scripts[name][0].code)),
    )
    found, its_notes = scripts.pop(chosen)
    notes.changed(f"Fetched the code, {quoted(chosen)}, from {quoted(link.address, 200)}.")
    notes.take(its_notes)
    if scripts:
        notes.left(f"The gist also has {listed(list(scripts))}: check whether the script needs it.")
    return replace(found, others=[*found.others, *(other.code for other, _ in scripts.values())])
