"""`doctor`: what this machine can run."""

from collections.abc import Sequence
from typing import Any

import click

from tfrepro.cli import flags
from tfrepro.cli.answers import Text, show_answer
from tfrepro.cli.commands import SectionedCommand
from tfrepro.errors import UsageError


@click.command(cls=SectionedCommand)
@flags.tf_option
@click.option("--sm", metavar="61", help="A card's compute capability. By default, this card's.")
@click.option("--driver", metavar="550", help="A version of the driver. By default, this card's.")
@click.option("--prove", is_flag=True, help="First build the stacks and try their parts on it.")
@flags.ptx_option
@flags.json_option
def doctor(
    tf: str | None, sm: str | None, driver: str | None, prove: bool, ptx: bool, as_json: bool
) -> None:
    """Say what this machine and its cards can run.

    It also says what each CUDA stack has shown on them. With --sm or --driver, it gives the plan
    of `gpu` for such a card. With --tf, it reads that release's wheel, and says whether the card
    finds native code in it.
    """
    from tfrepro.gpu import doctor

    is_described = sm is not None or driver is not None
    if prove:
        if is_described:
            raise UsageError("--prove needs a card that is here: drop --sm and --driver.")
        doctor.prove_stacks(tf, ptx=ptx)
    if tf is not None and not prove:
        wheels = doctor.examine_wheels(tf, doctor.described_card(sm, driver))
        show_answer({"wheels": wheels}, _describe_wheels(wheels), as_json=as_json)
    elif is_described:
        found = doctor.examine_plan(doctor.described_card(sm, driver), ptx=ptx)
        show_answer(found, _describe_plan(found), as_json=as_json)
    else:
        found = doctor.examine(ptx=ptx)
        show_answer(found, _describe_machine(found), as_json=as_json)


def _describe_plan(found: dict[str, Any]) -> Text:
    if found["plan_text"]:
        yield found["plan_text"]


def _describe_machine(found: dict[str, Any]) -> Text:
    from tfrepro.model.units import format_size

    machine, releases, cache = found["machine"], found["releases"], found["cache"]
    used, budget, free = (format_size(cache[key]) for key in ("used", "budget", "free"))
    span = f", from {releases[0]} to {releases[-1]}" if releases else ""
    yield f"Machine   {machine['platform']}, {machine['cpu']}, {machine['cores']} cores"
    yield f"Releases  {len(releases)} have a wheel for it{span}"
    yield f"Cache     {used} of {budget} in {cache['folder']}, with {free} free on its disk"
    yield f"Trials    contained by {found['containment']}"
    yield f"Sandbox   {found['no_sandbox'] or 'available'}"
    if found["no_gpu"]:
        yield f"GPU       {found['no_gpu']}"
    for card in found["cards"]:
        yield from _describe_card(card)
    yield from _describe_plan(found)


def _describe_card(card: dict[str, Any]) -> Text:
    from tfrepro.model.units import format_size
    from tfrepro.render.layout import Table

    capability = "{}.{}".format(*card["capability"])
    facts = f"capability {capability}, {format_size(card['memory'])}, driver {card['driver']}"
    yield f"GPU {card['index']}     {card['name']}, {facts}"
    yield f"          {card['uuid']}\n"
    table = Table("CUDA", "as in", "support", "why")
    for generation in card["generations"]:
        table.add_row(*(value or "" for value in generation.values()))
    yield table
    yield from describe_proofs(card["proofs"])
    yield "" if card["proofs"] else "\nNo stack has been tried on it: --prove does that.\n"


def describe_proofs(proofs: Sequence[dict[str, Any]]) -> Text:
    """Show which parts of each stack worked on a card, and why the others did not."""
    from tfrepro.render.layout import Table
    from tfrepro.trials.device_check import PARTS

    if not proofs:
        return
    names = dict.fromkeys(PARTS)
    for proof in proofs:
        names.update(dict.fromkeys(proof["parts"]))
    table = Table("release", "CUDA", *names)
    for proof in proofs:
        cells = [_state_of_part(name, proof["parts"]) for name in names]
        table.add_row(proof["release"], proof.get("cuda", "own") or "", *cells)
    yield "\nEach part of a stack, checked against NumPy on this card:"
    yield table
    for proof in proofs:
        for name, failure in proof["parts"].items():
            if failure:
                yield f"{proof['release']}, {name}: {failure}"


def _state_of_part(name: str, failures: dict[str, str | None]) -> str:
    if name not in failures:
        return "-"
    return "FAILED" if failures[name] else "ok"


def _describe_wheels(wheels: Sequence[dict[str, Any]]) -> Text:
    from tfrepro.envs.gpu_code import Support

    for wheel in wheels:
        counted = f"({wheel['agreeing']} of {wheel['fat_binaries']} fat binaries)"
        if wheel["support"] == Support.NATIVE:
            answer = f"native code {counted}"
        elif wheel["support"] == Support.PTX:
            answer = f"no native code, {wheel['support']} {counted}"
        else:
            answer = f"{wheel['support']}: {wheel['why']}"
        native = ", ".join(map(str, wheel["native"])) or "none"
        ptx = ", ".join(map(str, wheel["ptx"])) or "none"
        yield f"{wheel['release']} on sm_{wheel['sm']}: {answer}"
        yield f"  native code for {native}; PTX for {ptx}"
