"""From a target to the script that will be posted, seen to show its bug."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from tfrepro import progress
from tfrepro.errors import Inconclusive
from tfrepro.minimize.bug import Bug
from tfrepro.model import Result
from tfrepro.model.secrets import is_secret
from tfrepro.plugin.failing_call import FailingCall
from tfrepro.results.privacy import Scrubber
from tfrepro.source.rewriting import as_utf8
from tfrepro.source.script import Source, parse
from tfrepro.standalone import scripts as standalone

# Python and the loader have read these before a script can set them.
_READ_AT_START = re.compile(r"PYTHON\w+|LD_\w+|MALLOC_\w+|PATH")


@dataclass(frozen=True)
class Candidate:
    content: bytes
    notes: list[str] = field(default_factory=list)  # for the user, and not for the issue


def candidates_of_case(repro: Source, call: FailingCall) -> Iterator[Candidate]:
    yield from map(Candidate, standalone.scripts_for(repro, call))
    note = f"{call.test} needs the host, so repro.py is the case's own, with its reported input."
    yield Candidate(repro.content, [note])


def for_posting(
    candidates: Iterable[Candidate], path: Path, variables: dict[str, str], scrub: Scrubber
) -> Iterator[Candidate]:
    """Write the variables into each script, and take out what is private."""
    public = {
        name: value
        for name, value in variables.items()
        if not (is_secret(name, value) or _READ_AT_START.fullmatch(name))
    }
    for candidate in candidates:
        script = Source(path, standalone.with_variables(Source(path, candidate.content), public))
        whole, partial = scrub(script.text), scrub(script.text, names=False)
        changed = ["Names, paths or secrets were taken out of repro.py."] * (whole != script.text)
        yield Candidate(as_utf8(whole), candidate.notes + changed)
        if partial != whole:  # a user may be called max
            note = "repro.py needs a word that is also your user or host name, so it has kept that."
            yield Candidate(as_utf8(partial), [*candidate.notes, note])


def first_that_shows(
    candidates: Iterable[Candidate], establish: Callable[[bytes], Bug]
) -> tuple[Bug, list[str]]:
    failure = Inconclusive("The bug shows, but not in a new process: try --fresh.")
    for candidate in (each for each in candidates if parse(each.content)):
        try:
            bug = establish(candidate.content)
        except Inconclusive as reason:
            failure = Inconclusive(" ".join([str(reason), *candidate.notes]))
            continue
        progress.say("Running the script again in a new process")
        if bug.confirm(bug.start):
            return bug, candidate.notes
    raise failure


def expectation_of(result: Result) -> str:
    """A test's name states the right behaviour."""
    name, _, parameters = (result.test or "").partition("[")
    words = name.removeprefix("test_").replace("_", " ")
    return f"{words} ({parameters[:-1]})" if parameters else words
