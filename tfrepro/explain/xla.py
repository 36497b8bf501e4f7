"""Goes on from "it depends on XLA" to the pass or the flag, and to the HLO that has the bug.

The passes are those that XLA's own dump shows to have changed the program, and the flags are those
that this release's library declares. XLA reads its flags when it first compiles, so forks will do.
"""

import time
from dataclasses import dataclass

from tfrepro import progress
from tfrepro.experiments import Intervention
from tfrepro.experiments.switches import with_xla_flag, without_xla_for, without_xla_pass
from tfrepro.explain import hlo, setups
from tfrepro.explain.binaries import strings_in
from tfrepro.explain.experiment import Baseline
from tfrepro.explain.hlo import HloModule
from tfrepro.trials.lab import Lab
from tfrepro.trials.pool import Labs

# The library holds the description of the protocol buffer that has the flags. There a field's name
# is followed by its number, and by these four bytes if it is a bool.
_BOOLEAN_FIELD = rb"(xla_(?:%s|llvm)_\w+)\x18[\x00-\xff]{1,2}\x20\x01\x28\x08"
_MOST_FUNCTIONS_TRIED = 10


@dataclass(frozen=True)
class XlaFinding:
    """What was learned inside XLA."""

    cure: Intervention | None  # a pass or a flag, confirmed in a new process
    hlo: str  # empty unless a function was seen to have the bug
    stops_in: str  # the pass in which compiling ends, if it does
    evidence: list[str]


def look_inside_xla(baseline: Baseline, labs: Labs, seconds: float) -> XlaFinding:
    """Search a bug that goes without XLA. No try starts after so many seconds."""
    deadline = time.monotonic() + seconds
    modules = hlo.modules_in(_dump(baseline))
    passes, pipelines = hlo.passes_of(modules)
    stops_in = ""
    if not all(module.is_optimized for module in modules):
        stops_in = hlo.last_pass_begun(_dump(baseline, every_pass=True))
    if stops_in:
        passes = list(dict.fromkeys([stops_in, *passes]))

    if passes:
        progress.say(f"Trying XLA without each of {len(passes)} passes that it ran")
    cure = setups.first_cure(baseline, labs, map(without_xla_pass, passes), deadline)
    flags: list[str] = []
    if not cure:
        flags = _flags_of(baseline.bad)
        progress.say(f"Trying {len(flags)} settings of XLA's flags")
        broader = [*map(with_xla_flag, flags), *map(without_xla_pass, pipelines)]
        cure = setups.first_cure(baseline, labs, broader, deadline)

    evidence = [f"XLA's dump ends in its pass {stops_in}."] if stops_in else []
    if not cure and time.monotonic() > deadline:
        evidence.append("The time ran out before all of XLA's passes and flags were tried.")
    elif not (cure or modules):
        evidence.append(
            "XLA dumped no HLO, so it may fail while it translates the graph. "
            f"None of {len(flags)} settings of its flags cures it."
        )
    elif not cure:
        evidence.append(
            f"Turning off any one of the {len(passes)} passes of XLA that changed the program does "
            f"not cure it, nor does any of {len(flags)} settings of its flags."
        )
    return XlaFinding(cure, _hlo_with_the_bug(baseline, modules, cure), stops_in, evidence)


def _dump(baseline: Baseline, *, every_pass: bool = False) -> str:
    dumping = with_xla_flag(hlo.dumping(every_pass=every_pass))
    return baseline.output_after(dumping.code)


def _flags_of(lab: Lab) -> list[str]:
    """List both values of each boolean flag for the device, since a default cannot be read."""
    names = strings_in(lab, _BOOLEAN_FIELD % lab.options.device.encode())
    settings = [f"--{name}={value}" for name in sorted(names) for value in ("false", "true")]
    # Turning something off is the likelier cure, and the safer advice.
    settings.sort(key=lambda setting: setting.endswith("=true") != ("_disable_" in setting))
    return [*settings, "--xla_backend_optimization_level=0"]


def _hlo_with_the_bug(
    baseline: Baseline, modules: list[HloModule], cure: Intervention | None
) -> str:
    """Give the HLO of the smallest function without whose compiling the bug goes.

    A function has a module for each shape that it was called with, and any may be the one.
    """
    changed = [
        module
        for module in modules
        if any(without_xla_pass(name) == cure for name in module.passes)
    ]
    by_function: dict[str, list[HloModule]] = {}
    for module in changed or modules:
        by_function.setdefault(module.function, []).append(module)
    is_the_only_one = bool(cure) and len(by_function) == 1
    for own in list(by_function.values())[:_MOST_FUNCTIONS_TRIED]:
        uncompiled = without_xla_for(own[0].name)
        if is_the_only_one or baseline.after(uncompiled.code, baseline.bad).is_absent:
            return "\n".join(dict.fromkeys(module.text for module in own))
    return ""
