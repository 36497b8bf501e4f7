"""What this machine can run."""

import shutil
from dataclasses import asdict, replace
from typing import Any

from packaging.version import Version

from tfrepro import containment, progress
from tfrepro.envs import cache, drivers
from tfrepro.envs.cards import Card, read_cards, visible_cards
from tfrepro.envs.gpu_code import Support
from tfrepro.errors import ToolError, Untestable, UsageError
from tfrepro.gpu.generations import GENERATIONS, assess
from tfrepro.gpu.kernels import parse_architecture, read_kernels
from tfrepro.gpu.plan import choose_stacks, make_plan
from tfrepro.model import Options
from tfrepro.releases import Release, catalogue, packed, select
from tfrepro.storage import cache_folder
from tfrepro.trials.device_check import proofs_on
from tfrepro.trials.lab import Lab
from tfrepro.trials.machine import this_machine


def examine(*, ptx: bool = False) -> dict[str, Any]:
    """Give the JSON of `tfrepro doctor`."""
    finals = [r for r in catalogue.known() if r.runs_here and not r.version.is_prerelease]
    finals = [release for release in finals if packed.allows(release.version)]
    no_gpu = no_sandbox = None
    try:
        cards = read_cards()
    except Untestable as reason:
        cards, no_gpu = (), str(reason)
    try:
        containment.require("a trial", sealed=True)
    except ToolError as reason:
        no_sandbox = str(reason)
    try:
        plan = examine_plan(visible_cards()[0], ptx=ptx)
    except Untestable as reason:
        plan = {"plan": [], "plan_text": str(reason) if cards else ""}
    return {
        "machine": this_machine(),
        "releases": [str(release) for release in finals],
        "cache": {
            "folder": str(cache_folder()),
            "used": cache.used(),
            "budget": cache.budget(),
            "free": shutil.disk_usage(cache_folder()).free,
        },
        "containment": containment.means_here(),
        "no_sandbox": no_sandbox,
        "no_gpu": None if cards else no_gpu or "The driver knows of no NVIDIA GPU.",
        "cards": [
            asdict(card) | {"generations": generations_of(card), "proofs": list(proofs_on(card))}
            for card in cards
        ],
        **plan,
    }


def examine_plan(card: Card, *, ptx: bool) -> dict[str, Any]:
    """Say what `tfrepro gpu` would do on the card."""
    try:
        plan = make_plan(card, [], None, Options(device="gpu"), ptx=ptx)
    except Untestable as reason:
        return {"plan": [], "plan_text": str(reason)}
    return {
        "plan": [step.to_json() for step in plan.steps],
        "plan_text": str(plan),
        "download": plan.download,
        "seconds": round(plan.seconds),
    }


def described_card(sm: str | None, driver: str | None = None) -> Card:
    """Describe a card of this compute capability, or else this machine's, with another driver.

    A card that is not here has by default a driver that is new enough for anything.
    """
    driver_cuda = None if driver is None else drivers.cuda_of_driver(driver)
    if sm is not None:
        capability = divmod(parse_architecture(sm), 10)
        card = Card(name="A card", capability=capability, memory=0, driver="", driver_cuda=(99, 0))
    else:
        try:
            card = visible_cards()[0]
        except Untestable:
            raise UsageError(
                "There is no GPU to ask about: name a card with --sm, like 61."
            ) from None
    if driver is None or driver_cuda is None:
        return card
    return replace(card, driver=driver.strip(), driver_cuda=driver_cuda)


def prove_stacks(tf: str | None, *, ptx: bool) -> None:
    """Build the stacks for this machine's card, and try their parts. `examine` has the outcome."""
    for release, options in choose_stacks(visible_cards()[0], tf, Options(device="gpu"), ptx=ptx):
        with Lab(release, options) as lab:
            try:
                lab.prepare()
            except Untestable as reason:
                progress.say(f"{release}: {reason}")


def generations_of(card: Card) -> list[dict[str, str]]:
    rows = []
    for generation in GENERATIONS:
        found = assess(card, Version(generation.release))
        needs_toolkit = generation.needs_own_toolkit and found.support != Support.NONE
        rows.append(
            {
                "cuda": found.toolkit,
                "release": generation.release,
                "support": found.support,
                "why": found.why + ("; needs --cuda-home" if needs_toolkit else ""),
            }
        )
    return rows


def examine_wheels(tf: str, card: Card) -> list[dict[str, Any]]:
    """Read each release's wheel, and say what the card finds in it."""
    return [_examine_wheel(release, card) for release in select(tf)]


def _examine_wheel(release: Release, card: Card) -> dict[str, Any]:
    kernels, architecture = read_kernels(release), card.architecture
    fit, counts = assess(card, release.version, kernels=kernels), kernels.count(architecture)
    ptx_version = kernels.ptx_version_for(architecture)
    return {
        "release": str(release),
        "sm": architecture,
        "support": fit.support,
        "why": fit.why,
        "fat_binaries": len(kernels.fat_binaries),
        "agreeing": counts[kernels.support(architecture)],
        "ptx_only": counts[Support.PTX],
        "ptx_version": ptx_version,
        "native": kernels.architectures(ptx=False),
        "ptx": kernels.architectures(ptx=True),
    }
