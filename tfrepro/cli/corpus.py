"""`list`, `search`, `show` and `new`."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tfrepro.cli import shared
from tfrepro.output import streams

if TYPE_CHECKING:
    from tfrepro.corpus import Case


def _as_json(case: "Case") -> dict[str, Any]:
    from tfrepro.corpus.gpu_status import gpu_status_of

    more = {"folder": str(case.folder), "gpu_status": gpu_status_of(case)}
    keys = ("id", "title", "url", "area", "pitfall", "change", "upstream")
    return {key: getattr(case, key) for key in keys} | more


@click.command("list")
@click.argument("words", nargs=-1, metavar="[WORD]...")
@click.option("--area", help="Only cases of this area, such as gradients.")
@click.option("--affects", metavar="RELEASE", help="Only the bugs of this release. Runs nothing.")
@click.option("--closed", is_flag=True, help="Only those closed upstream that still reproduce.")
@click.option("--came-back", is_flag=True, help="Only those that were fixed and came back.")
@click.option("--gpu", is_flag=True, help="Only those whose bug needs a GPU.")
@shared.corpus_option
@shared.json_option
def list_(
    words: tuple[str, ...],
    area: str | None,
    affects: str | None,
    closed: bool,
    came_back: bool,
    gpu: bool,
    corpus: Path | None,
    as_json: bool,
) -> None:
    """List the cases whose id, description, APIs or messages have every WORD."""
    import msgspec

    from tfrepro.corpus.gpu_status import counted, left_out, with_status
    from tfrepro.corpus.listing import CaseFilter, choose_cases
    from tfrepro.render.terminal import plain, table

    wanted = CaseFilter(
        words=words, area=area, affects=affects, closed=closed, came_back=came_back, gpu=gpu
    )
    chosen = choose_cases(wanted, corpus)
    cases, found, apart = chosen.cases, chosen.statuses, chosen.gpu_cases_left_out
    for_a_gpu = {case.id: case.gpu_status for case in cases if case.gpu_status}
    if as_json:
        listed = [
            msgspec.to_builtins(case) | (asdict(found[case.id]) if found else {}) for case in cases
        ]
        streams.show_json({"cases": listed, "gpu_cases_left_out": apart})
        return
    rows = table("id", "area", "title", *(["how known"] if found else []))
    for case in cases:
        title = case.title + (" (a pitfall)" if case.pitfall else "")
        cells = [case.area or "", with_status(title, for_a_gpu.get(case.id))]
        if status := found.get(case.id):
            cells.append(f"{status}" if status.verdict == "reproduced" else f"possibly: {status}")
        rows.add_row(plain(case.id, "bold"), *map(plain, cells))
    streams.draw(rows if cases else "No case matches.")
    if shown := [for_a_gpu[case.id] for case in cases if case.id in for_a_gpu]:
        others = f" Others: {len(cases) - len(shown)}." if len(cases) > len(shown) else ""
        streams.show("", f"Cases for a GPU: {counted(shown)}.{others}")
    if apart:
        streams.show("", left_out(apart))


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("words", nargs=-1, required=True, metavar="TEXT")
@shared.corpus_option
@shared.json_option
def search(words: tuple[str, ...], corpus: Path | None, as_json: bool) -> int:
    """Find the cases that match an error message, a traceback, an API or plain words.

    With - for TEXT it reads stdin. Exits with 1 if nothing matches.
    """
    from tfrepro.corpus.search import LONGEST_TEXT, search

    text = " ".join(words)
    if text == "-":
        text = sys.stdin.buffer.read(LONGEST_TEXT + 1).decode(errors="replace")
    found = search(text, corpus)
    if as_json:
        streams.show_json({"cases": [each.to_json() for each in found]})
        return int(not found)
    width = max((len(each.id) for each in found), default=0)
    for each in found:
        affects = f"Affects {', '.join(each.affects) or 'no release that was measured'}."
        if each.gpu_status and not each.affects:
            affects = f"It claims no range: {each.gpu_status}."
        texts = [each.title, affects, *[f"Workaround: {each.workaround}"] * bool(each.workaround)]
        lines = (f"{each.id * (not n):{width}}  {text}" for n, text in enumerate(texts))
        streams.show(*lines)
    if not found:
        streams.show("No case matches.")
    return int(not found)


@click.command()
@click.argument("name", metavar="ID")
@shared.corpus_option
@shared.json_option
def show(name: str, corpus: Path | None, as_json: bool) -> None:
    """Describe a case, its tests, and the releases that it was measured on."""
    from tfrepro.corpus import find_case
    from tfrepro.corpus.causes import causes_of
    from tfrepro.corpus.lookup import entry_of
    from tfrepro.corpus.measured import measured_results
    from tfrepro.results.grid import build_grid, fold

    case = find_case(name, corpus)
    cells = build_grid(measured_results(case)).get(case.id, [])
    ranges, causes, entry = fold(cells), causes_of(case), entry_of(case)
    if as_json:
        more = {"description": case.description, "tests": case.tests, "ranges": ranges}
        explained = entry.to_json() | {"causes": [each.to_json() for each in causes]}
        streams.show_json({"cases": [_as_json(case) | more | explained]})
        return
    lines = [f"{case.id}: {case.description}", "", f"Report: {case.url or 'none'}"]
    lines[-1] += f" ({case.upstream})" if case.upstream else ""
    lines += ["This is an intended change, and no defect."] * case.change
    if entry.gpu_status:
        lines.append(f"Its bug needs a GPU, and a CPU runs only its controls: {entry.gpu_status}.")
    stated = {"APIs": ", ".join(entry.concerns.apis), "Trigger": entry.concerns.trigger}
    lines += [f"{name}: {text}" for name, text in stated.items() if text]
    lines += [f"Script: {case.repro}", "Tests:", *(f"  {test}" for test in case.tests)]
    lines += [f"{verdict.capitalize()}: {', '.join(spans)}" for verdict, spans in ranges.items()]
    streams.show(*lines, *map(str, causes))


@click.command()
@click.argument("name", metavar="ID")
@click.option("--url", help="The public report. For tf123 and keras123 it is known.")
@click.option(
    "--corpus",
    "-o",
    type=shared.PATH,
    envvar="TFREPRO_CORPUS",
    default="cases",
    help="The folder of cases to add it to.  [default: ./cases]",
)
def new(name: str, url: str | None, corpus: Path) -> None:
    """Write the skeleton of a case. ID is like tf61885 or tf61885_constant_lost."""
    import shlex

    from tfrepro.corpus.skeleton import new_case

    case = new_case(name, corpus, url=url)
    streams.show(f"Wrote {case.folder}. Try it: tfrepro run {shlex.quote(str(corpus / name))}")


COMMANDS = [list_, search, show, new]
