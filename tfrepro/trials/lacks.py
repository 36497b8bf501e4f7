"""Joins what a program was seen to miss with how it ended.

To miss something proves nothing, since a script may fall back. A miss explains a failure only if
the failing check reads what was looked for, and nothing that TensorFlow computed. It spoils a pass
only if TensorFlow did no work after it, and work that follows it in the script was passed over.
"""

import ast
import re
from collections.abc import Iterator, Mapping

from tfrepro.model import Missing, Symptom
from tfrepro.model.symptom import Frame
from tfrepro.source.branches import Branches
from tfrepro.source.flow import Flow, Origins, lines_of
from tfrepro.source.names import own_nodes
from tfrepro.trials.observed import Event, Observations
from tfrepro.trials.workspace import Workspace

# How Python fails on an empty list, or on a variable that is not set.
_ABSENCES = {"IndexError", "KeyError", "StopIteration", "ValueError", "ZeroDivisionError"}
_PLAIN_RAISERS = re.compile(r"(<frozen )?(os|posixpath|genericpath|pathlib)\b|unittest/|json/")
_WITHOUT_A_DEFAULT = (
    Missing.DEVICE,
    Missing.PACKAGE,
    Missing.PROGRAM,
)  # unlike a file or a variable
_WRITES = re.compile(
    r"(?i)(save|write|export|dump|checkpoint|mkdtemp|to_?file|cache|snapshot|profil)[\w.]{0,80}\(|"
    r"callbacks"
)


class Lacks:
    """What one run looked for and did not find, held against the user's code."""

    def __init__(self, seen: Observations, workspace: Workspace) -> None:
        self._seen, self._workspace = seen, workspace
        self._lately = seen.since_the_last_work
        self._ran: dict[str, set[int]] = {}  # since the last work, by the file's name in a symptom
        for file, lines in self._lately.lines.items():
            if found := workspace.user_source(file):
                self._ran.setdefault(found[0], set()).update(lines)

    def behind_failure(self, symptom: Symptom) -> Iterator[str]:
        """Name the kinds of thing that the script failed over not finding."""
        if not (found := self._statement_at(symptom.file, symptom.line or 0)):
            return
        flow, statement = found
        if symptom.is_own_check:
            origins = flow.origins_of_stop(statement)
            misses = self._read_by_a_check(origins, symptom.file)
            if origins.reads_python_s_version and not (origins.is_computed or origins.is_foreign):
                yield Missing.PYTHON
        elif _is_about_an_absence(symptom):
            misses = self._read_by_an_operand(flow, statement, symptom.file)
        else:
            return
        for miss in misses:
            # A name that TensorFlow lacks may be the bug, and so may a file that it was to write.
            if miss.what != Missing.API and not (
                miss.what == Missing.FILE and self._has_written(symptom)
            ):
                yield miss.what

    def checks_tensorflow(self, symptom: Symptom) -> bool:
        """Say whether a failure is about TensorFlow, although that has done no work."""
        found = self._statement_at(symptom.file, symptom.line or 0)
        if found is None:
            return symptom.kind == "signal" and bool(self._seen.of_kind("imported"))
        flow, statement = found
        if symptom.kind == "signal" or symptom.hit_a_limit:  # in native code, which has no frames
            is_an_import = isinstance(statement, ast.Import | ast.ImportFrom)
            is_loaded = bool(self._seen.of_kind("imported"))
            return (is_an_import and is_loaded) or flow.origins([statement]).is_computed
        if not symptom.is_own_check:
            return False
        origins = flow.origins_of_stop(statement)
        return origins.names_tensorflow and not origins.reads_its_version

    def behind_a_skip(self) -> Event | None:
        """Find a miss after which the script passed over its work."""
        for miss in reversed(self._lately.of_kind("missed")):
            is_readable = all(self._workspace.user_source(file) for file, _ in miss.places)
            if not is_readable and miss.what in _WITHOUT_A_DEFAULT:
                return miss  # as in `python -c`, where what followed is not known
            for file, line in miss.places:
                # That a file is not there may be just what a check wants.
                if self._skips_work_from(file, line, counts_checks=miss.what != Missing.FILE):
                    return miss
        return None

    def behind_a_flag(self, flags: Mapping[str, bool | None]) -> Event | None:
        """Find a miss that the script kept in a flag, by which it later passed over its work."""
        if not (found := self._workspace.user_source(str(self._workspace.script))):
            return None
        name, source = found
        for branch in Branches(source, flags).skips():
            for miss in self._read_by_a_check(Flow(source).origins([branch.test]), name):
                if miss.kind == "missed":
                    return miss
        return None

    def exits_before_its_work(self, stack: tuple[Frame, ...]) -> bool:
        return any(self._skips_work_from(f.file, f.line, counts_checks=True) for f in stack)

    def behind_an_exit(self, place: Frame) -> Iterator[str]:
        """Name the kinds of thing for want of which the script exited there with 0."""
        if not (found := self._statement_at(place.file, place.line)):
            return
        flow, statement = found
        origins = flow.origins_of_stop(statement)
        yield from (miss.what for miss in self._read_by_a_check(origins, place.file))
        if origins.is_computed:
            return
        if origins.reads_python_s_version:
            yield Missing.PYTHON
        if origins.reads_its_version or origins.names_tensorflow:
            yield Missing.API

    def work_never_reached(self) -> Frame | None:
        """Find the first statement that would have done some work, in a run that did none."""
        main = self._workspace.source
        local = (str(module.path.relative_to(main.path.parent)) for module in main.local_sources)
        for file in dict.fromkeys([str(self._workspace.script), *self._ran, *local]):
            if not (found := self._workspace.user_source(file)):
                continue
            name, source = found
            flow, raised = Flow(source, self._ran.get(name, ())), self._seen.of_kind("raised")
            places = [place for event in raised for place in event.places]
            for statement in source.statements:
                has_failed = self._is_among(places, name, set(lines_of(statement)))
                is_undone = has_failed or not flow.has_run(statement)
                if flow.is_for_tensorflow(statement) or (is_undone and flow.is_work(statement)):
                    return Frame(name, statement.lineno)
        return None

    def _skips_work_from(self, file: str, line: int, *, counts_checks: bool) -> bool:
        if not (found := self._statement_at(file, line)):
            return False
        flow, start = found
        for statement in flow.passed_over_from(start):
            is_a_check = isinstance(statement, ast.Assert | ast.Raise)
            if flow.is_work(statement) or (is_a_check and counts_checks):
                return True
        return False

    def _read_by_a_check(self, origins: Origins, file: str) -> Iterator[Event]:
        if origins.is_computed:
            return
        for miss in reversed(self._seen.of_kind("missed", "counted")):
            places = [] if origins.is_foreign else miss.places[-1:]
            if miss.what in _WITHOUT_A_DEFAULT and miss in self._lately.events:
                places = miss.places  # as in `assert helper.has_gpu()`
            if self._is_among(places, file, origins.lines):
                yield miss

    def _read_by_an_operand(self, flow: Flow, statement: ast.stmt, file: str) -> Iterator[Event]:
        for miss in reversed(self._lately.of_kind("missed", "counted")):
            if self._is_among(miss.places[-1:], file, set(lines_of(statement))):
                yield miss
        for node in own_nodes(statement):
            if isinstance(node, ast.Name):
                yield from self._read_by_a_check(flow.origins([node]), file)

    def _is_among(self, places: list[tuple[str, int]], file: str, lines: set[int]) -> bool:
        for path, line in places:
            found = self._workspace.user_source(path) if line in lines else None
            if found and found[0] == file:
                return True
        return False

    def _statement_at(self, file: str, line: int) -> tuple[Flow, ast.stmt] | None:
        if not (found := file and self._workspace.user_source(file)):
            return None
        name, source = found
        statements = source.statements_at(line)
        if not statements:
            return None
        return Flow(source, self._ran.get(name, ())), statements[-1]

    def _has_written(self, symptom: Symptom) -> bool:
        """Say whether TensorFlow has worked, and code above the failure has it write files."""
        found = self._workspace.user_source(symptom.file)
        last = max(frame.line for frame in symptom.stack if frame.file == symptom.file)
        above = "\n".join(found[1].text.split("\n")[:last]) if found else ""
        return self._seen.has_worked and bool(_WRITES.search(above))


def _is_about_an_absence(symptom: Symptom) -> bool:
    if not (symptom.raised_by_script or _PLAIN_RAISERS.match(symptom.raiser)):
        return False
    return bool(_ABSENCES.intersection(symptom.bases)) or "NoneType" in symptom.message
