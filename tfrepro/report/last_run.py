"""The run whose log is posted: with whole tracebacks, and only the packages that it takes."""

import ast
import contextlib
from collections.abc import Iterable, Iterator
from dataclasses import replace

from packaging.utils import canonicalize_name

from tfrepro.model import Outcome
from tfrepro.model.runspec import name_of
from tfrepro.report.files import pins_of
from tfrepro.report.reproducer import Attachments
from tfrepro.source.rewriting import as_utf8
from tfrepro.source.script import Source
from tfrepro.targets import Script
from tfrepro.trials.lab import Lab

# Both switches are for one thread, and came with TensorFlow 2.7 and Keras 3.
_UNFILTER = """
import sys
for name in ("tensorflow.python.util.traceback_utils", "keras.src.utils.traceback_utils"):
    try:
        if {uses_keras} or name.split(".")[0] in sys.modules:
            __import__(name)
        sys.modules[name].disable_traceback_filtering()
    except Exception:
        pass
"""
_TRIES_IF_FLAKY = 10


def attachments(script: Script, lab: Lab, shown: Outcome, *, is_flaky: bool) -> Attachments:
    """Run the script for its log, with as few packages as it takes. `shown` had the bug."""

    def run_with(content: bytes, requirements: list[str]) -> Outcome | None:
        variant = Source(script.source.path, content)
        variant.requirements = requirements
        with _lab_with(lab, requirements) as smaller:
            for _ in range(_TRIES_IF_FLAKY if is_flaky else 1):
                outcome = Script(variant, script.test).run(smaller, fresh=True)
                if _is_alike(outcome, shown):
                    return outcome
        return None

    source, outcome = script.source, shown
    given = needed = list(dict.fromkeys([*lab.options.extras, *source.requirements]))
    # A package's name does not tell its modules, nor who imports them: only a run does.
    for group in _groups_to_do_without(given, source, lab):
        fewer = [requirement for requirement in needed if requirement not in group]
        if fewer != needed and (seen := run_with(source.content, fewer)):
            needed, outcome = fewer, seen
    whole = None
    if outcome.symptom and outcome.symptom.kind == "exception":
        whole = run_with(unfiltered(source), needed)
    with _lab_with(lab, needed) as smaller:
        pins = pins_of(smaller.with_packages(needed))
    copies = [*script.files_to_post(shown), *lab.options.data]
    return Attachments(
        script=source.text,
        copies=copies,
        outcome=whole or outcome,
        is_unfiltered=bool(whole),
        pins=pins,
        needed=needed,
        dropped=[requirement for requirement in given if requirement not in needed],
        remarks=[f"It needs `{path.name}` beside it." for path in copies],
    )


def _groups_to_do_without(requirements: list[str], source: Source, lab: Lab) -> list[list[str]]:
    """List the packages that nothing imports by name: all together, and then each alone."""
    with _lab_with(lab, []) as plain:
        sure = set(plain.environment.pins)  # a version of TensorFlow's own dependency stays
    for module in (source, *source.local_sources):
        sure.update(map(canonicalize_name, module.packages))
    if source.needs_pytest:
        sure.add("pytest")
    doubtful = [requirement for requirement in requirements if name_of(requirement) not in sure]
    if len(doubtful) < 2:
        return [doubtful]
    return [doubtful, *([requirement] for requirement in doubtful)]


@contextlib.contextmanager
def _lab_with(lab: Lab, requirements: Iterable[str]) -> Iterator[Lab]:
    extras = tuple(extra for extra in lab.options.extras if extra in requirements)
    if extras == lab.options.extras:
        yield lab
        return
    with Lab(lab.subject, replace(lab.options, extras=extras)) as smaller:
        yield smaller


def _is_alike(one: Outcome, other: Outcome) -> bool:
    """Filtering changes the message and the library's frames, so those are not compared."""
    if one.symptom and other.symptom:
        places = [(each.name, each.file, each.line) for each in (one.symptom, other.symptom)]
        return places[0] == places[1]
    return one.verdict == other.verdict and not (one.symptom or other.symptom)


def unfiltered(source: Source) -> bytes:
    """Have the script turn traceback filtering off after its imports. No line moves."""
    modules = (source, *source.local_sources)
    switch = _UNFILTER.format(uses_keras=any("keras" in module.text for module in modules))
    libraries = {"tensorflow", "keras", *(path.stem for path in source.local_modules)}
    lines = [line.encode() for line in source.text.split("\n")]  # columns count bytes
    imports = [node for node in source.nodes if isinstance(node, ast.Import | ast.ImportFrom)]
    for node in sorted(imports, key=lambda node: -node.col_offset):
        names = [getattr(node, "module", None) or alias.name for alias in node.names]
        if libraries & {name.partition(".")[0] for name in names}:
            at, end = (node.end_lineno or 0) - 1, node.end_col_offset
            lines[at] = lines[at][:end] + f"; exec({switch!r}, {{}})".encode() + lines[at][end:]
    return as_utf8(b"\n".join(lines).decode())
