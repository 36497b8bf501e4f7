"""`gpu` and `doctor`."""

from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tfrepro.cli import running, shared
from tfrepro.errors import Untestable, UsageError
from tfrepro.output import streams

if TYPE_CHECKING:
    from tfrepro.envs.cards import Card
    from tfrepro.fuzz import Grid
    from tfrepro.gpu.check import StackCheck
    from tfrepro.gpu.session import Findings


ptx_option = click.option(
    "--ptx", is_flag=True, help="Add the stacks without native code for the card. It takes hours."
)


@click.command(context_settings={"default_map": {"device": "gpu"}})
@click.argument("targets", nargs=-1, metavar="[TARGET]...")
@click.option("--check", is_flag=True, help="Only build the stacks and load their libraries.")
@click.option("--all", "everything", is_flag=True, help="Every case on every stack, however long.")
@click.option(
    "--minutes", type=float, metavar="N", help="End in this time, with the most telling work first."
)
@ptx_option
@shared.expect_option
@running.run_options_with(jobs=None)
@shared.output_option
def gpu(check: bool, as_json: bool, **arguments: Any) -> int:
    """Look for bugs on this machine's GPU: the founding cases, the GPU cases, the grid, the rest.

    It says its plan first. After Ctrl-C or --minutes, the same command carries on. Without --jobs
    it runs as many trials at a time as fit. Without -o it writes tfrepro-gpu.html and
    tfrepro-gpu.jsonl. Exits as `matrix` does. --check needs no GPU, and exits with 1 if a stack is
    faulty.
    """
    from tfrepro.gpu.session import Request, check_stacks, run_on_the_card
    from tfrepro.matrix import exit_code

    request = Request(**arguments)
    if check:
        return _check(check_stacks(request), as_json)
    again = "with --resume" if request.results and not request.resume else "again"
    carry_on = f"To carry on, run the same command {again}."
    view = running.View(as_json=as_json, folded=not request.targets, corpus=request.corpus)
    try:
        with view.counting() as on_result:
            found = run_on_the_card(request, on_result)
    except KeyboardInterrupt:
        streams.tell(carry_on)
        raise
    if as_json:
        streams.show_json(_as_json(found, request.corpus))
    else:
        if found.results:
            view.present(found.results)
        _show_findings(found)
        _show_undone(found)
        if found.grid:
            _show_grid(found.grid)
    if found.is_out_of_time:
        streams.tell(f"\nTime ran out. {carry_on}")
    streams.tell(f"\nTo share: {', '.join(map(str, found.outputs))}")
    if found.results:
        return exit_code(found.results)
    has_cells = found.grid and found.grid.cells
    is_an_empty_shard = request.shard and not found.undone
    return 0 if has_cells or is_an_empty_shard else Untestable.exit_code


def _as_json(found: "Findings", corpus: Path | None) -> dict[str, Any]:
    from tfrepro.corpus.gpu_status import results_as_json

    return {
        "results": results_as_json(found.results, corpus),
        "plan": [step.to_json() for step in found.plan.steps],
        "differences": list(map(asdict, found.differences)),
        "grid": found.grid and found.grid.to_json(),
        "undone": [undone.stage.to_json() | {"why": undone.why} for undone in found.undone],
    }


def _show_grid(grid: "Grid") -> None:
    from tfrepro.render.op_grid import describe_cells

    streams.show(f"\nThe grid of ops on {grid.setup.release}: {grid}.")
    if on_the_host := grid.on_the_host:
        streams.show(f"{on_the_host} of the right ones have a kernel that runs on the host.")
    if differences := grid.differences:
        streams.show(f"Wrong on this card and not on the CPU, in {len(differences)} cell(s):")
        streams.show(*describe_cells(differences))
    elif grid.cells:
        streams.show("None of those that were tried is wrong on this card and right on the CPU.")


def _show_undone(found: "Findings") -> None:
    if found.undone:
        streams.show("\nLeft undone, so a case's verdict may yet change:")
    for undone in found.undone:
        streams.show(f"  {undone.stage.release}, {undone.stage}: {undone.why}")


def _show_findings(found: "Findings") -> None:
    from tfrepro.render.terminal import plain, styled, table
    from tfrepro.trials.device_check import proofs_on

    planned = {(str(step.release), step.options.cuda) for step in found.plan.steps}
    proofs = proofs_on(found.plan.card)
    _show_proofs([each for each in proofs if (each["release"], each.get("cuda")) in planned])
    if not found.compared:
        streams.show("\nNo test has an outcome both on this card and among the stored CPU results.")
        return
    cases = len({each.case for each in found.differences})
    streams.show(
        f"\nOf {found.compared} tests that could be compared with the stored CPU results, "
        + (f"{len(found.differences)} differ, in {cases} case(s):" if cases else "none differs.")
    )
    rows = table("test", "release", "CPU", "this card")
    for column in rows.columns[1:]:
        column.no_wrap = True
    for each in found.differences:
        name = plain(f"{each.case}::{each.test}\n") + plain(each.summary, "dim")
        rows.add_row(name, each.release, styled(each.cpu), styled(each.gpu))
    if cases:
        streams.draw(rows)


def _show_proofs(proofs: list[dict[str, Any]]) -> None:
    from tfrepro.render.terminal import table
    from tfrepro.trials.device_check import PARTS

    names = dict.fromkeys([*PARTS, *(name for proof in proofs for name in proof["parts"])])
    rows, causes = table("release", "CUDA", *names), []
    for proof in proofs:
        parts = proof["parts"]
        cells = ("-" if name not in parts else "FAILED" if parts[name] else "ok" for name in names)
        rows.add_row(proof["release"], proof.get("cuda", "own"), *cells)
        causes += [f"{proof['release']}, {name}: {why}" for name, why in parts.items() if why]
    if proofs:
        streams.show("\nEach part of a stack, checked against NumPy on this card:")
        streams.draw(rows)
    if causes:
        streams.show(*causes)


def _check(checks: "Iterable[StackCheck]", as_json: bool) -> int:
    from tfrepro.render.terminal import plain, table

    stacks = []
    for stack in checks:
        stacks.append(stack)
        if not as_json:
            rows = table(f"{stack.release} with CUDA {stack.cuda}", "", "found")
            for each in stack.checks:
                rows.add_row(plain(each.item), "ok" if each.ok else "FAILED", plain(each.found))
            streams.draw(rows)
            streams.show()
    if as_json:
        streams.show_json({"stacks": [asdict(stack) | {"ok": stack.ok} for stack in stacks]})
    else:
        streams.show("This checks the libraries only. Nothing was run on a GPU.")
    return int(not all(stack.ok for stack in stacks))


@click.command()
@shared.tf_option
@click.option("--sm", metavar="61", help="A card's compute capability. By default, this card's.")
@click.option("--driver", metavar="550", help="A version of the driver. By default, this card's.")
@click.option("--prove", is_flag=True, help="First build the stacks and try their parts on it.")
@ptx_option
@shared.json_option
def doctor(
    tf: str | None, sm: str | None, driver: str | None, prove: bool, ptx: bool, as_json: bool
) -> None:
    """Say what this machine can run, and what each CUDA stack has shown on its cards.

    With --sm or --driver, give the plan of `gpu` for such a card. With --tf, read that release's
    wheel, and say whether the card finds native code in it.
    """
    from tfrepro.gpu.doctor import described_card, examine, examine_plan, prove_stacks

    is_described = sm is not None or driver is not None
    if prove:
        if is_described:
            raise UsageError("--prove needs a card that is here: drop --sm and --driver.")
        prove_stacks(tf, ptx=ptx)
    elif tf is not None:
        _examine_wheels(tf, described_card(sm, driver), as_json)
        return
    found = examine_plan(described_card(sm, driver), ptx=ptx) if is_described else examine(ptx=ptx)
    if as_json:
        streams.show_json(found)
        return
    if not is_described:
        _show_machine(found)
    if found["plan_text"]:
        streams.show(found["plan_text"])


def _show_machine(found: dict[str, Any]) -> None:
    from tfrepro.model.units import format_size
    from tfrepro.render.terminal import table

    machine, releases, cache = found["machine"], found["releases"], found["cache"]
    used, budget, free = (format_size(cache[key]) for key in ("used", "budget", "free"))
    span = f", from {releases[0]} to {releases[-1]}" if releases else ""
    streams.show(f"Machine   {machine['platform']}, {machine['cpu']}, {machine['cores']} cores")
    streams.show(f"Releases  {len(releases)} have a wheel for it{span}")
    streams.show(f"Cache     {used} of {budget} in {cache['folder']}, with {free} free on its disk")
    streams.show(f"Trials    contained by {found['containment']}")
    streams.show(f"Sandbox   {found['no_sandbox'] or 'available'}")
    if found["no_gpu"]:
        streams.show(f"GPU       {found['no_gpu']}")
    for card in found["cards"]:
        capability = "{}.{}".format(*card["capability"])
        facts = f"capability {capability}, {format_size(card['memory'])}, driver {card['driver']}"
        streams.show(f"GPU {card['index']}     {card['name']}, {facts}\n          {card['uuid']}\n")
        rows = table("CUDA", "as in", "support", "why")
        for generation in card["generations"]:
            rows.add_row(*generation.values())
        streams.draw(rows)
        _show_proofs(card["proofs"])
        streams.show(
            "" if card["proofs"] else "\nNo stack has been tried on it: --prove does that.\n"
        )


def _examine_wheels(tf: str, card: "Card", as_json: bool) -> None:
    from tfrepro.envs.gpu_code import Support
    from tfrepro.gpu.doctor import examine_wheels

    wheels = examine_wheels(tf, card)
    if as_json:
        streams.show_json({"wheels": wheels})
        return
    for wheel in wheels:
        native, ptx = (", ".join(map(str, wheel[key])) or "none" for key in ("native", "ptx"))
        counted = f"({wheel['agreeing']} of {wheel['fat_binaries']} fat binaries)"
        if wheel["support"] == Support.NATIVE:
            answer = f"native code {counted}"
        elif wheel["support"] == Support.PTX:
            answer = f"no native code, {wheel['support']} {counted}"
        else:
            answer = f"{wheel['support']}: {wheel['why']}"
        streams.show(
            f"{wheel['release']} on sm_{wheel['sm']}: {answer}\n"
            f"  native code for {native}; PTX for {ptx}"
        )


COMMANDS = [gpu, doctor]
