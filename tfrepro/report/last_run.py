"""The run whose log is posted: with whole tracebacks, and only the packages that it takes."""

import ast
from collections.abc import Collection
from dataclasses import replace

from packaging.utils import canonicalize_name

from tfrepro import progress
from tfrepro.bugs import Bug, Failure
from tfrepro.experiments import confirm, settle
from tfrepro.model import Outcome
from tfrepro.model.runspec import name_of
from tfrepro.report.files import pins_of
from tfrepro.report.reproducer import Attachments, outcome_of
from tfrepro.source.rewriting import as_utf8
from tfrepro.source.script import Source
from tfrepro.targets import Script
from tfrepro.trials.lab import Lab
from tfrepro.trials.pool import Labs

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


def attachments(script: Script, bug: Bug, labs: Labs) -> Attachments:
    """Gather what goes with a script, whose bug was confirmed."""
    shown, lab = bug.shown, bug.shown.lab
    copies = [*script.files_to_post(outcome_of(shown)), *lab.options.data]
    given = needed = list(dict.fromkeys([*lab.options.extras, *script.requirements]))
    # A package's name does not tell its modules, nor who imports them: only a run does.
    for group in _groups_to_do_without(given, script.source, _lab_with([], lab, labs)):
        fewer = [requirement for requirement in needed if requirement not in group]
        if fewer == needed:
            continue
        progress.say(f"Running it without {', '.join(group)}")
        variant = _variant(script, script.source.content, fewer)
        sighting = confirm(bug, variant, _lab_with(fewer, lab, labs), has_shown=True)
        if sighting.shows:
            needed, shown = fewer, sighting if sighting.outcome else shown
    lab, outcome = _lab_with(needed, lab, labs), outcome_of(shown)
    whole = None
    if isinstance(bug, Failure) and _is_filtered(outcome):
        whole = _with_all_frames(bug, _variant(script, unfiltered(script.source), needed), lab)
    return Attachments(
        script=script.source.text,
        copies=copies,
        outcome=whole or outcome,
        is_unfiltered=bool(whole),
        pins=pins_of(lab.with_packages(needed)),
        needed=needed,
        dropped=[requirement for requirement in given if requirement not in needed],
        remarks=[f"It needs `{path.name}` beside it." for path in copies],
    )


def _groups_to_do_without(requirements: list[str], source: Source, plain: Lab) -> list[list[str]]:
    """List the packages that nothing imports by name: all together, and then each alone."""
    sure = set(plain.environment.pins)  # a version of TensorFlow's own dependency stays
    for module in (source, *source.local_sources):
        sure.update(map(canonicalize_name, module.packages))
    if source.needs_pytest:
        sure.add("pytest")
    doubtful = [requirement for requirement in requirements if name_of(requirement) not in sure]
    if len(doubtful) < 2:
        return [doubtful]
    return [doubtful, *([requirement] for requirement in doubtful)]


def _lab_with(requirements: Collection[str], lab: Lab, labs: Labs) -> Lab:
    extras = tuple(extra for extra in lab.options.extras if extra in requirements)
    return labs.of(lab.subject, replace(lab.options, extras=extras))


def _variant(script: Script, content: bytes, requirements: list[str]) -> Script:
    source = script.source.revised(content)
    source.requirements = requirements
    return replace(script, source=source)


def _is_filtered(outcome: Outcome) -> bool:
    """Tell whether the library has hidden its frames, which leaves that of its filter."""
    return any("traceback_utils.py" in part for part in outcome.log)


def _with_all_frames(bug: Failure, script: Script, lab: Lab) -> Outcome | None:
    """Run the script that turns filtering off, and give that run if it has the bug."""
    progress.say("Running the script once more, for its log")
    # Filtering changes the message and the frames, so it is judged as on another release.
    lenient = Failure(target=bug.target, bad=bug.bad, repeats=bug.repeats)
    sighting = settle(lenient, script, lab)
    return outcome_of(sighting) if sighting.shows else None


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
