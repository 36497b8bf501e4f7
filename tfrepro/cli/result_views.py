"""Shows results while they arrive, and when all are there."""

import contextlib
import importlib
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tfrepro.cli.answers import Text, show_answer
from tfrepro.model import Result, Verdict
from tfrepro.output import streams
from tfrepro.output.scrubbing import for_terminal

if TYPE_CHECKING:
    from tfrepro.corpus.gpu_status import GpuStatus
    from tfrepro.corpus.lookup import Entry

_LONGEST_SHOWN = 20_000  # characters of one output
_RESULTS_PER_PROGRESS_LINE = 50


@dataclass(frozen=True)
class ResultList:
    """Results, with what the corpus adds to them."""

    results: list[Result]
    corpus: Path | None
    # By position, the cases that failures look like. None where that was not asked.
    known_cases: Mapping[int, "Entry"] | None = None

    def gpu_statuses(self) -> dict[str, "GpuStatus"]:
        from tfrepro.corpus.gpu_status import gpu_statuses_in

        return gpu_statuses_in(self.results, self.corpus)

    def to_json(self) -> list[dict[str, Any]]:
        from tfrepro.corpus.gpu_status import results_as_json

        listed = results_as_json(self.results, self.corpus)
        if self.known_cases is not None:
            for position, fields in enumerate(listed):
                case = self.known_cases.get(position)
                fields["case"] = case.id if case else None
        return listed


@contextlib.contextmanager
def counting(
    corpus: Path | None, *, as_json: bool, folded: bool = False
) -> Iterator[Callable[[Result], None]]:
    """Count results as they come, and on Ctrl-C show those that have."""
    if not as_json:  # the tables' library loads while TensorFlow does, and not after it
        threading.Thread(target=importlib.import_module, args=["rich.console"]).start()
    finished: list[Result] = []

    def add(result: Result) -> None:
        finished.append(result)
        text = f"{len(finished)} done, now at {result.target} on {result.release}"
        if streams.has_status_line():
            streams.set_status(text)
        elif len(finished) % _RESULTS_PER_PROGRESS_LINE == 0:
            streams.tell(text)

    try:
        try:
            yield add
        finally:
            streams.set_status("")
    except KeyboardInterrupt:
        if finished:
            listed = ResultList(finished, corpus, known_cases={})
            show_answer({"results": listed}, describe(listed, folded=folded), as_json=as_json)
        if any(result.test for result in finished):
            streams.tell("\nSome tests did not run, so a case's verdict may change.")
        raise


def describe(listed: ResultList, *, folded: bool = False) -> Text:
    """Describe each test, or with `folded` each target by ranges of releases."""
    from tfrepro.render import terminal

    results = listed.results
    if folded:  # across many releases, a script's failures are the answer, and need no explaining
        yield terminal.explanations(_unexpected(results))
        yield terminal.range_table(results, listed.gpu_statuses())
    else:
        yield terminal.explanations(results)
        yield terminal.verdict_table(results, listed.gpu_statuses())
    yield from terminal.departures(result.setup for result in results)
    known_cases = listed.known_cases or {}
    by_name = {results[position].name: case for position, case in known_cases.items()}
    for name, case in by_name.items():
        yield f"{name} looks like the case {case.id}: {case.title}."
        yield f"  It affects {', '.join(case.affects)}. Workaround: {case.workaround}"


def describe_briefly(listed: ResultList) -> Text:
    from tfrepro.corpus.measured import cases_of
    from tfrepro.render import terminal

    yield terminal.explanations(_unexpected(listed.results))
    yield terminal.brief(listed.results, cases_of(listed.results, listed.corpus))


def _unexpected(results: Sequence[Result]) -> list[Result]:
    return [result for result in results if result.surprise or result.verdict == Verdict.ERROR]


def describe_outputs(results: Sequence[Result], groups: Sequence[Mapping[str, Any]]) -> Text:
    """Show what each group of releases printed, and why the others are in no group."""
    for group in groups:
        yield f"{group['target']} on {', '.join(group['releases'])}"
        text = for_terminal(group["output"]) or "(prints nothing)"  # before a secret is cut
        if len(text) <= _LONGEST_SHOWN:
            yield text
        else:
            half = _LONGEST_SHOWN // 2
            yield f"{text[:half]}\n[... --json has all of it ...]\n{text[-half:]}"
            if group["unlike"]:
                yield f"[first unlike the first output: {group['unlike']}]"
        yield ""
    for result in results:
        if not result.verdict.is_decided:
            yield f"{result.name} on {result.release}: {result.verdict}, {result.summary}"
