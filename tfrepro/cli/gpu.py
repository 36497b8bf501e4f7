"""`gpu`: a whole run on a card."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import click

from tfrepro.cli import flags, result_views
from tfrepro.cli.answers import Text, show_answer, show_text
from tfrepro.cli.commands import SectionedCommand
from tfrepro.cli.doctor import describe_proofs
from tfrepro.cli.result_views import ResultList
from tfrepro.errors import Untestable
from tfrepro.output import streams

if TYPE_CHECKING:
    from tfrepro.fuzz import Grid
    from tfrepro.gpu.check import StackCheck
    from tfrepro.gpu.session import Findings


@click.command(cls=SectionedCommand, context_settings={"default_map": {"device": "gpu"}})
@click.argument("targets", nargs=-1, metavar="[TARGET]...")
@click.option("--check", is_flag=True, help="Only build the stacks and load their libraries.")
@click.option("--all", "everything", is_flag=True, help="Every case on every stack, however long.")
@click.option(
    "--minutes", type=float, metavar="N", help="End in this time, with the most telling work first."
)
@flags.ptx_option
@flags.expect_option
@flags.run_options(jobs=None)
@flags.output_option
def gpu(check: bool, as_json: bool, **arguments: Any) -> int:
    """Look for bugs on this machine's GPU.

    It says its plan first: the founding cases, the GPU cases, the grid, and the rest. After Ctrl-C
    or --minutes, the same command carries on. Without --jobs it runs as many trials at a time as
    fit. Without -o it writes tfrepro-gpu.html and tfrepro-gpu.jsonl. Exits as `matrix` does.
    --check needs no GPU, and exits with 1 if a stack is faulty.
    """
    from tfrepro.gpu.session import Request, check_stacks, run_on_the_card
    from tfrepro.matrix import exit_code

    request = Request(**arguments)
    if check:
        return _check(check_stacks(request), as_json)
    again = "with --resume" if request.results and not request.resume else "again"
    carry_on = f"To carry on, run the same command {again}."
    folded = not request.targets
    try:
        with result_views.counting(request.corpus, as_json=as_json, folded=folded) as on_result:
            found = run_on_the_card(request, on_result)
    except KeyboardInterrupt:
        streams.tell(carry_on)
        raise
    listed = ResultList(found.results, request.corpus)
    answer = {
        "results": listed,
        "plan": list(found.plan.steps),
        "differences": found.differences,
        "grid": found.grid,
        "undone": [{**undone.stage.to_json(), "why": undone.why} for undone in found.undone],
    }
    show_answer(answer, _describe_run(found, listed, folded), as_json=as_json)
    if found.is_out_of_time:
        streams.tell(f"\nTime ran out. {carry_on}")
    streams.tell(f"\nTo share: {', '.join(map(str, found.outputs))}")
    if found.results:
        return exit_code(found.results)
    has_cells = found.grid and found.grid.cells
    is_an_empty_shard = request.shard and not found.undone
    return 0 if has_cells or is_an_empty_shard else Untestable.exit_code


def _describe_run(found: "Findings", listed: ResultList, folded: bool) -> Text:
    from tfrepro.trials.device_check import proofs_on

    if found.results:
        yield from result_views.describe(listed, folded=folded)
    planned = {(str(step.release), step.options.cuda) for step in found.plan.steps}
    proofs = proofs_on(found.plan.card)
    yield from describe_proofs(
        [proof for proof in proofs if (proof["release"], proof.get("cuda")) in planned]
    )
    yield from _describe_differences(found)
    if found.undone:
        yield "\nLeft undone, so a case's verdict may yet change:"
    for undone in found.undone:
        yield f"  {undone.stage.release}, {undone.stage}: {undone.why}"
    if found.grid:
        yield from _describe_grid(found.grid)


def _describe_differences(found: "Findings") -> Text:
    from tfrepro.render.layout import Styled, Table
    from tfrepro.render.terminal import styled

    if not found.compared:
        yield "\nNo test has an outcome both on this card and among the stored CPU results."
        return
    opening = f"\nOf {found.compared} tests that could be compared with the stored CPU results,"
    if not found.differences:
        yield f"{opening} none differs."
        return
    cases = len({difference.case for difference in found.differences})
    yield f"{opening} {len(found.differences)} differ, in {cases} case(s):"
    table = Table("release", "CPU", "this card", "test")
    for difference in found.differences:
        test = Styled(f"{difference.case}::{difference.test}", whole=True)
        table.add_row(difference.release, styled(difference.cpu), styled(difference.gpu), test)
        table.add_row("", "", "", Styled(difference.summary, "dim"))
    yield table


def _describe_grid(grid: "Grid") -> Text:
    from tfrepro.render.op_grid import describe_cells

    yield f"\nThe grid of ops on {grid.setup.release}: {grid}."
    if grid.on_the_host:
        yield f"{grid.on_the_host} of the right ones have a kernel that runs on the host."
    if grid.differences:
        yield f"Wrong on this card and not on the CPU, in {len(grid.differences)} cell(s):"
        yield from describe_cells(grid.differences)
    elif grid.cells:
        yield "None of those that were tried is wrong on this card and right on the CPU."


def _check(checks: "Iterable[StackCheck]", as_json: bool) -> int:
    """Show each stack as soon as it is checked, since building one takes minutes."""
    from tfrepro.model.documents import to_document

    stacks = []
    for stack in checks:
        stacks.append({**to_document(stack), "ok": stack.ok})
        if not as_json:
            show_text(_describe_stack(stack))
    text = ["This checks the libraries only. Nothing was run on a GPU."]
    show_answer({"stacks": stacks}, text, as_json=as_json)
    return 0 if all(stack["ok"] for stack in stacks) else 1


def _describe_stack(stack: "StackCheck") -> Text:
    from tfrepro.render.layout import Table

    table = Table(f"{stack.release} with CUDA {stack.cuda}", "", "found")
    for check in stack.checks:
        table.add_row(check.item, "ok" if check.ok else "FAILED", check.found)
    yield table
    yield ""
