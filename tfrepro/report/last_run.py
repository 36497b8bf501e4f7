"""The run whose log is posted: with whole tracebacks, and only the packages that it takes."""

import ast
import contextlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from packaging.utils import canonicalize_name

from tfrepro.model import Outcome
from tfrepro.model.runspec import name_of
from tfrepro.report.files import pins_of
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


@dataclass(frozen=True)
class LastRun:
    outcome: Outcome
    is_unfiltered: bool
    pins: dict[str, str]
    needed: list[str]  # the requirements that go beyond the release's own environment
    dropped: list[str]


class LastRunner:
    def __init__(self, script: Script, lab: Lab, shown: Outcome, *, is_flaky: bool) -> None:
        """`shown` is a run of this script that had the bug."""
        self._script, self._lab, self._shown = script, lab, shown
        self._tries = _TRIES_IF_FLAKY if is_flaky else 1

    def run(self) -> LastRun:
        source, outcome = self._script.source, self._shown
        given = list(dict.fromkeys([*self._lab.options.extras, *source.requirements]))
        needed = given
        # A package's name does not tell its modules, nor who imports them: only a run does.
        doubtful = self._doubtful(given)
        for group in [doubtful, *([each] for each in doubtful)] if doubtful[1:] else [doubtful]:
            fewer = [each for each in needed if each not in group]
            if fewer != needed and (seen := self._shows(source.content, fewer)):
                needed, outcome = fewer, seen
        raises = outcome.symptom and outcome.symptom.kind == "exception"
        whole = self._shows(unfiltered(source), needed) if raises else None
        with self._lab_with(needed) as lab:
            pins = pins_of(lab.with_packages(needed))
        dropped = [each for each in given if each not in needed]
        return LastRun(whole or outcome, bool(whole), pins, needed, dropped)

    def _doubtful(self, requirements: list[str]) -> list[str]:
        """Those that nothing imports by name. A version of TensorFlow's own dependency stays."""
        source = self._script.source
        imported = {name for each in (source, *source.local_sources) for name in each.packages}
        with self._lab_with([]) as plain:
            sure = {*map(canonicalize_name, imported), *plain.environment.pins}
        sure |= {"pytest"} if source.needs_pytest else set()
        return [each for each in requirements if name_of(each) not in sure]

    @contextlib.contextmanager
    def _lab_with(self, requirements: Iterable[str]) -> Iterator[Lab]:
        extras = tuple(each for each in self._lab.options.extras if each in requirements)
        if extras == self._lab.options.extras:
            yield self._lab
            return
        with Lab(self._lab.subject, replace(self._lab.options, extras=extras)) as lab:
            yield lab

    def _shows(self, content: bytes, requirements: list[str]) -> Outcome | None:
        source = Source(self._script.source.path, content)
        source.requirements = requirements
        with self._lab_with(requirements) as lab:
            script = Script(source, self._script.test)
            runs = (script.run(lab, fresh=True) for _ in range(self._tries))
            return next((each for each in runs if _is_alike(each, self._shown)), None)


def _is_alike(one: Outcome, other: Outcome) -> bool:
    """Filtering changes the message and the library's frames, so those are not compared."""
    if one.symptom and other.symptom:
        places = [(each.name, each.file, each.line) for each in (one.symptom, other.symptom)]
        return places[0] == places[1]
    return one.verdict == other.verdict and not (one.symptom or other.symptom)


def unfiltered(source: Source) -> bytes:
    """The script, turning traceback filtering off after its imports. No line moves."""
    texts = (each.text for each in (source, *source.local_sources))
    switch = _UNFILTER.format(uses_keras=any("keras" in text for text in texts))
    libraries = {"tensorflow", "keras", *(path.stem for path in source.local_modules)}
    lines = [line.encode() for line in source.text.split("\n")]  # columns count bytes
    imports = [node for node in source.nodes if isinstance(node, ast.Import | ast.ImportFrom)]
    for node in sorted(imports, key=lambda each: -each.col_offset):
        modules = [getattr(node, "module", None) or alias.name for alias in node.names]
        if libraries & {module.partition(".")[0] for module in modules}:
            at, end = (node.end_lineno or 0) - 1, node.end_col_offset
            lines[at] = lines[at][:end] + f"; exec({switch!r}, {{}})".encode() + lines[at][end:]
    return as_utf8(b"\n".join(lines).decode())
