"""`list`, `show` and `new`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tfrepro.cli import shared

if TYPE_CHECKING:
    from tfrepro.corpus import Case


def _as_json(case: "Case") -> dict[str, Any]:
    described = {name: getattr(case, name) for name in ("id", "title", "url", "area", "pitfall")}
    return described | {"folder": str(case.folder)}


@click.command("list")
@click.argument("words", nargs=-1, metavar="[WORD]...")
@click.option("--area", help="Only cases of this area, such as gradients.")
@click.option("--affects", metavar="RELEASE", help="Only the bugs of this release. Runs nothing.")
@shared.corpus_option
@shared.json_option
def list_(
    words: tuple[str, ...],
    area: str | None,
    affects: str | None,
    corpus: Path | None,
    as_json: bool,
) -> None:
    """List the cases whose id or description has every WORD."""
    from tfrepro.corpus import list_cases
    from tfrepro.corpus.measured import statuses, stored_results
    from tfrepro.render.terminal import plain, table

    cases = [case for case in list_cases(corpus) if case.matches(words, area)]
    found = {}
    if affects is not None:
        known = statuses(affects, stored_results(corpus)).items()
        found = {
            case: each for case, each in known if each.verdict in ("reproduced", "inconclusive")
        }
        cases = [case for case in cases if case.id in found]
    if as_json:
        listed = [_as_json(case) | (asdict(found[case.id]) if found else {}) for case in cases]
        shared.print_json({"cases": listed})
        return
    rows = table("id", "area", "title", *(["how known"] if found else []))
    for case in cases:
        cells = [case.area or "", case.title + (" (a pitfall)" if case.pitfall else "")]
        if status := found.get(case.id):
            cells.append(f"{status}" if status.verdict == "reproduced" else f"possibly: {status}")
        rows.add_row(plain(case.id, "bold"), *map(plain, cells))
    shared.show(rows if cases else "No case matches.")


@click.command()
@click.argument("name", metavar="ID")
@shared.corpus_option
@shared.json_option
def show(name: str, corpus: Path | None, as_json: bool) -> None:
    """Describe a case, its tests, and the releases that it was measured on."""
    from tfrepro.corpus import find_case
    from tfrepro.corpus.causes import causes_of
    from tfrepro.corpus.measured import measured_results
    from tfrepro.results.grid import build_grid, fold

    case = find_case(name, corpus)
    cells = build_grid(measured_results(case)).get(case.id, [])
    ranges, causes = fold(cells), causes_of(case)
    if as_json:
        more = {"description": case.description, "tests": case.tests, "ranges": ranges}
        explained = {"causes": [each.to_json() for each in causes]}
        shared.print_json({"cases": [_as_json(case) | more | explained]})
        return
    lines = [f"{case.id}: {case.description}", "", f"Report: {case.url or 'none'}"]
    lines += [f"Script: {case.repro}", "Tests:", *(f"  {test}" for test in case.tests)]
    lines += [f"{verdict.capitalize()}: {', '.join(spans)}" for verdict, spans in ranges.items()]
    shared.show_lines(*lines, *map(str, causes))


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
    click.echo(f"Wrote {case.folder}. Try it: tfrepro run {shlex.quote(str(corpus / name))}")


COMMANDS = [list_, show, new]
