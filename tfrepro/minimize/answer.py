"""The answer of `minimize`, and the writing of its script."""

from dataclasses import dataclass
from pathlib import Path

from tfrepro import destinations
from tfrepro.experiments import Shrunk
from tfrepro.experiments.reduction import count_lines
from tfrepro.output.scrubbing import for_file, for_script
from tfrepro.source.parsing import parse
from tfrepro.source.rewriting import as_utf8


@dataclass(frozen=True, kw_only=True)
class Minimized:
    """The answer of `tfrepro minimize`."""

    output: Path  # a script, or if something has `held_back` that, a folder
    lines_before: int  # blank lines are not counted
    lines: int
    symptom: str
    tries: int
    seconds: float
    finished: bool  # False if the time budget ended it
    notes: list[str]
    own_values: list[str] | None = None  # that are left of a project's, as the script spells them
    held_back: str | None = None  # why a project did not become one script


def saved(shrunk: Shrunk, output: Path, lines_before: int, notes: list[str]) -> Minimized:
    """Take out what is private, and write the script."""
    content, remarks = _as_private_as_it_can_be(shrunk)
    output = destinations.free_name(output)
    destinations.save_script(output, content, is_confirmed=True)
    return Minimized(
        output=output,
        lines_before=lines_before,
        lines=count_lines(content),
        symptom=shrunk.bug.actual,
        tries=shrunk.tries,
        seconds=0,  # the session sets it
        finished=shrunk.finished,
        notes=[*notes, *remarks],
    )


def _as_private_as_it_can_be(shrunk: Shrunk) -> tuple[bytes, list[str]]:
    """Take secrets and home folders out of the result, as far as it still shows the bug."""
    source = shrunk.script.source
    scrubbed = for_file(source.text)
    if scrubbed == source.text:
        return source.content, []
    kept = (
        "It needs a path in your home folder, or a value that may be secret, so it has kept that."
    )
    candidates = {
        as_utf8(scrubbed): "Secrets or home folders were taken out of it.",
        for_script(source.content): kept,
    }
    for content, remark in candidates.items():
        if content == source.content:
            break
        if parse(content) and shrunk.still_shows(content):
            return content, [remark]
    return source.content, [kept]
