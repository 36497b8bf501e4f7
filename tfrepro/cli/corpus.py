"""`list`, `search`, `show` and `new`."""

import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tfrepro.cli import flags
from tfrepro.cli.answers import Text, show_answer
from tfrepro.cli.commands import SectionedCommand
from tfrepro.output import streams

if TYPE_CHECKING:
    from tfrepro.corpus import Case
    from tfrepro.corpus.listing import CaseList
    from tfrepro.corpus.lookup import CaseMatch, Entry
    from tfrepro.model import Verdict


@click.command("list", cls=SectionedCommand)
@click.argument("words", nargs=-1, metavar="[WORD]...")
@click.option("--area", help="Only cases of this area, such as gradients.")
@click.option("--affects", metavar="RELEASE", help="Only the bugs of this release. Runs nothing.")
@click.option("--closed", is_flag=True, help="Only those closed upstream that still reproduce.")
@click.option("--came-back", is_flag=True, help="Only those that were fixed and came back.")
@click.option("--gpu", is_flag=True, help="Only those whose bug needs a GPU.")
@flags.corpus_option
@flags.json_option
def list_(corpus: Path | None, as_json: bool, **filters: Any) -> None:
    """List the cases, or those that affect a release.

    With WORDs, it lists those whose id, description, APIs or messages have every one.
    """
    from tfrepro.corpus.listing import CaseFilter, choose_cases

    found = choose_cases(CaseFilter(**filters), corpus)
    show_answer(found, _describe_list(found), as_json=as_json)


def _describe_list(found: "CaseList") -> Text:
    from tfrepro.corpus.gpu_status import counted, left_out, with_status
    from tfrepro.render.layout import Styled, Table

    headers = ["id", "area", "title"]
    if found.statuses:
        headers.append("how known")
    table = Table(*headers)
    for case in found.cases:
        title = f"{case.title} (a pitfall)" if case.pitfall else case.title
        cells = [case.area or "", with_status(title, case.gpu_status)]
        if found.statuses:
            status = found.statuses[case.id]
            cells.append(str(status) if status.verdict == "reproduced" else f"possibly: {status}")
        table.add_row(Styled(case.id, "bold", whole=True), *cells)
    yield table if found.cases else "No case matches."

    for_a_gpu = [case.gpu_status for case in found.cases if case.gpu_status]
    if for_a_gpu:
        others = len(found.cases) - len(for_a_gpu)
        line = f"\nCases for a GPU: {counted(for_a_gpu)}."
        yield f"{line} Others: {others}." if others else line
    if found.gpu_cases_left_out:
        yield f"\n{left_out(found.gpu_cases_left_out)}"


@click.command(cls=SectionedCommand, context_settings={"ignore_unknown_options": True})
@click.argument("words", nargs=-1, required=True, metavar="TEXT")
@flags.corpus_option
@flags.json_option
def search(words: tuple[str, ...], corpus: Path | None, as_json: bool) -> int:
    """Find the cases that match an error message or plain words.

    TEXT may also be a traceback, an API, or - for stdin. Exits with 1 if nothing matches.
    """
    from tfrepro.corpus.search import LONGEST_TEXT, search

    text = " ".join(words)
    if text == "-":
        text = sys.stdin.buffer.read(LONGEST_TEXT + 1).decode(errors="replace")
    found = [entry.as_match() for entry in search(text, corpus)]
    show_answer({"cases": found}, _describe_matches(found), as_json=as_json)
    return 0 if found else 1


def _describe_matches(cases: list["CaseMatch"]) -> Text:
    if not cases:
        yield "No case matches."
    width = max((len(case.id) for case in cases), default=0)
    indent = " " * width
    for case in cases:
        yield f"{case.id:{width}}  {case.title}"
        if case.gpu_status and not case.affects:
            yield f"{indent}  It claims no range: {case.gpu_status}."
        else:
            yield f"{indent}  Affects {', '.join(case.affects) or 'no release that was measured'}."
        if case.workaround:
            yield f"{indent}  Workaround: {case.workaround}"


@click.command(cls=SectionedCommand)
@click.argument("name", metavar="ID")
@flags.corpus_option
@flags.json_option
def show(name: str, corpus: Path | None, as_json: bool) -> None:
    """Describe a case, its tests, and where it was measured."""
    from tfrepro.corpus import find_case
    from tfrepro.corpus.causes import causes_of
    from tfrepro.corpus.listing import summary_of
    from tfrepro.corpus.lookup import entry_of
    from tfrepro.corpus.measured import measured_results
    from tfrepro.model.documents import to_document
    from tfrepro.results.grid import build_grid, fold

    case = find_case(name, corpus)
    entry = entry_of(case)
    ranges = fold(build_grid(measured_results(case)).get(case.id, []))
    described = {
        **to_document(summary_of(case)),
        "description": case.description,
        "tests": case.tests,
        "ranges": ranges,
        **to_document(entry.as_match()),
        "causes": causes_of(case),
    }
    show_answer({"cases": [described]}, _describe_case(case, entry, ranges), as_json=as_json)


def _describe_case(case: "Case", entry: "Entry", ranges: dict["Verdict", list[str]]) -> Text:
    yield f"{case.id}: {case.description}\n"
    report = f"Report: {case.url or 'none'}"
    yield f"{report} ({case.upstream})" if case.upstream else report
    if case.change:
        yield "This is an intended change, and no defect."
    if entry.gpu_status:
        yield f"Its bug needs a GPU, and a CPU runs only its controls: {entry.gpu_status}."
    if entry.concerns.apis:
        yield f"APIs: {', '.join(entry.concerns.apis)}"
    if entry.concerns.trigger:
        yield f"Trigger: {entry.concerns.trigger}"
    yield f"Script: {case.repro}"
    yield "Tests:"
    for test in case.tests:
        yield f"  {test}"
    for verdict, spans in ranges.items():
        yield f"{verdict.capitalize()}: {', '.join(spans)}"
    yield from entry.causes


@click.command(cls=SectionedCommand)
@click.argument("name", metavar="ID")
@click.option("--url", help="The public report. For tf123 and keras123 it is known.")
@click.option(
    "--corpus",
    "-o",
    type=flags.PATH,
    envvar="TFREPRO_CORPUS",
    default="cases",
    help="The folder of cases to add it to.  [default: ./cases]",
)
def new(name: str, url: str | None, corpus: Path) -> None:
    """Write the skeleton of a case.

    ID is like tf61885 or tf61885_constant_lost.
    """
    from tfrepro.corpus.skeleton import new_case

    case = new_case(name, corpus, url=url)
    streams.show(f"Wrote {case.folder}. Try it: tfrepro run {shlex.quote(str(corpus / name))}")
