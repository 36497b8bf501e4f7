"""`list`, `show` and `new`."""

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
@shared.corpus_option
@shared.json_option
def list_(words: tuple[str, ...], area: str | None, corpus: Path | None, as_json: bool) -> None:
    """List the cases whose id or description has every WORD."""
    from tfrepro.corpus import list_cases
    from tfrepro.results.terminal import plain, table

    cases = [case for case in list_cases(corpus) if case.matches(words, area)]
    if as_json:
        shared.print_json({"cases": [_as_json(case) for case in cases]})
        return
    rows = table("id", "area", "title")
    for case in cases:
        rows.add_row(plain(case.id, "bold"), plain(case.area or ""), plain(case.title))
    shared.show(rows if cases else "No case matches.")


@click.command()
@click.argument("name", metavar="ID")
@shared.corpus_option
@shared.json_option
def show(name: str, corpus: Path | None, as_json: bool) -> None:
    """Describe a case and its tests."""
    from tfrepro.corpus import find_case
    from tfrepro.results.terminal import plain

    case = find_case(name, corpus)
    if as_json:
        more = {"description": case.description, "tests": case.tests}
        shared.print_json({"cases": [_as_json(case) | more]})
        return
    lines = [f"{case.id}: {case.description}", "", f"Report: {case.url or 'none'}"]
    lines += [f"Script: {case.repro}", "Tests:", *(f"  {test}" for test in case.tests)]
    shared.show(plain("\n".join(lines)), wrap=False)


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
