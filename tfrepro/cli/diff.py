"""`diff`: what an upgrade does, to the corpus's cases or to a project."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from tfrepro.cli import shared
from tfrepro.cli.shared import PATH
from tfrepro.errors import UsageError
from tfrepro.model import Options
from tfrepro.output import streams


@click.command(cls=shared.TakesACommand)
@click.argument("old")
@click.argument("new")
@click.argument("command", required=False, metavar="[TARGET | -- COMMAND]")
@click.option(
    "--on",
    type=click.Choice(["symptom", "time"]),
    default="symptom",
    help="With time, also find the tests that got slower.",
)
@shared.cost_options
@click.option(
    "--output", "-o", "outputs", multiple=True, type=PATH, help="Write .md, .xml (JUnit) or .json."
)
@shared.trial_options
@click.option("--results", "files", multiple=True, type=PATH, help="Use these, not the corpus's.")
@shared.corpus_option
@shared.json_option
def diff(
    command: Any, outputs: tuple[Path, ...], files: tuple[Path, ...], as_json: bool, **given: Any
) -> int:
    """Say what moving from release OLD to NEW breaks, and what it fixes.

    With a COMMAND such as pytest, that is asked of the project in the current folder, and it exits
    with 1 if anything breaks. Without one it lists the known bugs and the cells of the op grid
    that change, and runs nothing.
    """
    from tfrepro.upgrade import formats, upgrade

    if command is None:
        if outputs or given["options"] != Options() or given["on"] != "symptom":
            raise UsageError("Those options are for a project: add its command, as in `-- pytest`.")
        _of_the_corpus(given["old"], given["new"], files, given["corpus"], as_json)
        return 0
    if files:
        raise UsageError("--results is for the corpus, and a command is run anew: drop one.")
    for path in outputs:
        formats.check_destination(path)
    found = upgrade(command=command, **given)
    streams.show_json(found.to_json()) if as_json else streams.show(formats.as_text(found))
    for path in outputs:
        formats.export(found, path)
    return found.exit_code


def _of_the_corpus(
    old: str, new: str, files: tuple[Path, ...], corpus: Path | None, as_json: bool
) -> None:
    from tfrepro.corpus import list_cases, measured, statuses
    from tfrepro.corpus.gpu_status import gpu_statuses_in, left_out
    from tfrepro.releases import select
    from tfrepro.render.op_grid import describe_changes
    from tfrepro.render.terminal import plain, table
    from tfrepro.results import op_grid
    from tfrepro.upgrade import majors

    result_files, own_grids = op_grid.sort_files(files)
    results = measured.load(result_files, corpus)
    for_a_gpu = gpu_statuses_in(results, corpus)
    changes = statuses.diff(old, new, results, for_a_gpu)
    theirs = [result for result in results if result.target in for_a_gpu]
    before, after = (statuses.statuses(release, theirs, for_a_gpu) for release in (old, new))
    apart = {case: s for case, s in for_a_gpu.items() if case not in before or case not in after}
    ends = [select(each, offline=True)[0] for each in (old, new)]
    (old, new), packages = map(str, ends), majors.between(*ends)
    ops = op_grid.compare(ends[0].version, ends[1].version, own_grids)
    if as_json:
        rows = [asdict(each) for each in changes]
        answer = {"old": old, "new": new, "changes": rows, "packages": packages}
        streams.show_json(answer | {"gpu_cases_left_out": apart, "grid": ops and ops.to_json()})
        return
    titles = {case.id: case.title for case in list_cases(corpus)}
    streams.show(f"From {old} to {new}\n{majors.in_words(packages)}")
    for kind, heading in statuses.CHANGES.items():
        chosen = [change for change in changes if change.change == kind]
        if kind == "remains":
            streams.show(f"\n{heading}: {len(chosen)}. See `tfrepro list --affects {new}`.")
        elif chosen or kind in ("fixed", "introduced"):
            streams.show(f"\n{heading}: {len(chosen)}")
            grid = table("id", "title", f"on {old}", f"on {new}")
            for each in chosen:
                cells = (each.case, titles.get(each.case, ""), each.before, each.after)
                grid.add_row(*(plain(str(cell)) for cell in cells))
            if chosen:
                streams.draw(grid)
    if apart:
        streams.show("", left_out(apart))
    if ops:
        streams.show("", *describe_changes(ops))
    elif old != new:
        streams.show(
            "\nNo ops are compared, for want of a grid of each release: `tfrepro fuzz --grid` "
            "makes one, and --results takes it."
        )


COMMANDS = [diff]
