"""`results`, `diff` and `propose`: questions to stored results. None of them runs TensorFlow."""

from dataclasses import asdict
from pathlib import Path

import click

from tfrepro import progress
from tfrepro.cli import shared
from tfrepro.cli.shared import PATH

files_argument = click.argument("files", nargs=-1, type=PATH, metavar="[FILE]...")


@click.command()
@files_argument
@shared.output_option
@click.option("--compact", is_flag=True, help="Leave out tracebacks, output and paths.")
@click.option("--record", is_flag=True, help="Store them in the folders of their cases.")
@shared.corpus_option
@shared.json_option
def results(
    files: tuple[Path, ...],
    outputs: tuple[Path, ...],
    compact: bool,
    record: bool,
    corpus: Path | None,
    as_json: bool,
) -> None:
    """Merge result files, and show or publish the matrix. By default, the corpus's own."""
    from tfrepro.corpus import measured
    from tfrepro.render import export, terminal

    for path in outputs:
        export.check_destination(path)
    found = measured.load(files, corpus)
    if record:
        progress.say(f"Recorded the results of {len(measured.record(found, corpus))} cases.")
    if compact:
        found = [result.compact() for result in found]
    for path in outputs:
        export.export(found, path, corpus)
    if as_json:
        shared.print_json({"results": [result.to_json() for result in found]})
    elif not (outputs or record):
        shared.show(terminal.range_table(found))


@click.command()
@click.argument("old")
@click.argument("new")
@click.option("--results", "files", multiple=True, type=PATH, help="Use these, not the corpus's.")
@shared.corpus_option
@shared.json_option
def diff(old: str, new: str, files: tuple[Path, ...], corpus: Path | None, as_json: bool) -> None:
    """Say which known bugs moving from release OLD to NEW fixes, and which it brings."""
    from tfrepro.corpus import list_cases, measured
    from tfrepro.render.terminal import plain, table

    changes = measured.diff(old, new, measured.load(files, corpus))
    old, new = (str(measured.version_of(each)) for each in (old, new))
    if as_json:
        shared.print_json({"old": old, "new": new, "changes": [asdict(each) for each in changes]})
        return
    titles = {case.id: case.title for case in list_cases(corpus)}
    click.echo(f"From {old} to {new}")
    for kind, heading in measured.CHANGES.items():
        chosen = [change for change in changes if change.change == kind]
        if kind == "remains":
            click.echo(f"\n{heading}: {len(chosen)}. See `tfrepro list --affects {new}`.")
        elif chosen or kind in ("fixed", "introduced"):
            click.echo(f"\n{heading}: {len(chosen)}")
            rows = table("id", "title", f"on {old}", f"on {new}")
            for each in chosen:
                cells = (each.case, titles.get(each.case, ""), each.before, each.after)
                rows.add_row(*(plain(str(cell)) for cell in cells))
            if chosen:
                shared.show(rows)


@click.command()
@files_argument
@click.option("--all", "everything", is_flag=True, help="Also where the marks already fit.")
@shared.corpus_option
@shared.json_option
def propose(files: tuple[Path, ...], everything: bool, corpus: Path | None, as_json: bool) -> None:
    """Print the `affects` marks that fit the results in FILE, where the present ones do not."""
    from tfrepro.corpus import measured, proposals
    from tfrepro.targets.case_runner import marks_of_tests

    results = measured.load(files, corpus)
    cases = measured.cases_of(results, corpus)
    present = marks_of_tests(cases[target] for target in cases.keys() & {r.target for r in results})
    found = [each for each in proposals.propose(results, present) if everything or each.differs]
    if as_json:
        shared.print_json({"proposals": [asdict(each) for each in found]})
        return
    for each in found:
        marks = each.marks or ["# no mark: it never showed"]
        shared.show_lines(f"# {each.case}: {', '.join(each.tests)}", *marks, "")
    if not found:
        click.echo("The marks fit the results.")


COMMANDS = [results, diff, propose]
