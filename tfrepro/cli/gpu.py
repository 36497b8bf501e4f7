"""`gpu` and `doctor`."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

from tfrepro.cli import running, shared
from tfrepro.errors import UsageError

if TYPE_CHECKING:
    from tfrepro.gpu.check import StackCheck


@click.command(context_settings={"default_map": {"device": "gpu"}})
@click.argument("targets", nargs=-1, metavar="[TARGET]...")
@click.option("--check", is_flag=True, help="Only build the stacks and load their libraries.")
@shared.expect_option
@running.run_options
def gpu(check: bool, as_json: bool, **arguments: Any) -> int:
    """Run the corpus on this machine's GPU, on one release of each CUDA generation it can use.

    Exits as `matrix` does. --check needs no GPU, and exits with 1 if a stack is faulty.
    """
    from tfrepro.gpu.session import check_stacks, run_on_the_card
    from tfrepro.matrix import exit_code

    if check:
        return _check(
            check_stacks(*map(arguments.__getitem__, ("tf", "options", "python"))), as_json
        )
    view = running.View(as_json=as_json, folded=not arguments["targets"])
    with view.counting() as on_result:
        results = run_on_the_card(**arguments, on_result=on_result)
    view.present(results)
    return exit_code(results)


def _check(checks: "Iterable[StackCheck]", as_json: bool) -> int:
    from tfrepro.render.terminal import plain, table

    stacks = []
    for stack in checks:
        stacks.append(stack)
        if not as_json:
            rows = table(f"{stack.release} with CUDA {stack.cuda}", "", "found")
            for each in stack.checks:
                rows.add_row(plain(each.item), "ok" if each.ok else "FAILED", plain(each.found))
            shared.show(rows)
            click.echo()
    if as_json:
        shared.print_json({"stacks": [asdict(stack) | {"ok": stack.ok} for stack in stacks]})
    else:
        click.echo("This checks the libraries only. Nothing was run on a GPU.")
    return int(not all(stack.ok for stack in stacks))


@click.command()
@shared.tf_option
@click.option("--sm", metavar="61", help="A card's compute capability. By default, this card's.")
@shared.json_option
def doctor(tf: str | None, sm: str | None, as_json: bool) -> None:
    """Say what this machine can run. With --tf, say whether a card finds native code in it."""
    from tfrepro.gpu.doctor import examine

    if tf is not None:
        _examine_wheels(tf, sm, as_json)
    elif sm:
        raise UsageError("--sm asks about a release's GPU wheel: name the release with --tf.")
    elif as_json:
        shared.print_json(examine())
    else:
        _show_machine(examine())


def _show_machine(found: dict[str, Any]) -> None:
    from tfrepro.model.units import format_size
    from tfrepro.render.terminal import table

    machine, releases, cache = found["machine"], found["releases"], found["cache"]
    used, budget, free = (format_size(cache[key]) for key in ("used", "budget", "free"))
    span = f", from {releases[0]} to {releases[-1]}" if releases else ""
    click.echo(f"Machine   {machine['platform']}, {machine['cpu']}, {machine['cores']} cores")
    click.echo(f"Releases  {len(releases)} have a wheel for it{span}")
    click.echo(f"Cache     {used} of {budget} in {cache['folder']}, with {free} free on its disk")
    click.echo(f"Sandbox   {found['no_sandbox'] or 'available'}")
    if found["no_gpu"]:
        click.echo(f"GPU       {found['no_gpu']}")
    for card in found["cards"]:
        capability = "{}.{}".format(*card["capability"])
        facts = f"capability {capability}, {format_size(card['memory'])}, driver {card['driver']}"
        click.echo(f"GPU {card['index']}     {card['name']}, {facts}\n")
        rows = table("CUDA", "as in", "support", "why")
        for generation in card["generations"]:
            rows.add_row(*generation.values())
        shared.show(rows)


def _examine_wheels(tf: str, sm: str | None, as_json: bool) -> None:
    from tfrepro.gpu.doctor import examine_wheels

    wheels = examine_wheels(tf, sm)
    if as_json:
        shared.print_json({"wheels": wheels})
        return
    for wheel in wheels:
        native, ptx = (", ".join(map(str, wheel[key])) or "none" for key in ("native", "ptx"))
        answer = (
            "native code" if wheel["support"] == "native" else f"no native code, {wheel['support']}"
        )
        click.echo(
            f"{wheel['release']} on sm_{wheel['sm']}: {answer} "
            f"({wheel['agreeing']} of {wheel['fat_binaries']} fat binaries)\n"
            f"  native code for {native}; PTX for {ptx}"
        )


COMMANDS = [gpu, doctor]
