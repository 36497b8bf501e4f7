"""Evidence for a report whose words settle nothing: other values with a part of TensorFlow off."""

import re
from collections.abc import Iterator
from dataclasses import replace

from tfrepro import progress
from tfrepro.checks.printed import same_text
from tfrepro.checks.quoted import is_value, words_of
from tfrepro.claims.claim import CheckCall, Claim
from tfrepro.intake.report import Reading
from tfrepro.model import Verdict
from tfrepro.source.rewriting import as_utf8
from tfrepro.source.script import Source
from tfrepro.targets import Script
from tfrepro.trials.lab import Lab
from tfrepro.trials.scripts import run_script

_COMPILES = r"\b(jit_compile|experimental_compile)\s*=\s*True"
_NO_OPTIMISER = (
    "import tensorflow\n"
    'tensorflow.config.optimizer.set_experimental_options({"disable_meta_optimizer": True})\n'
)
_ROUNDING = 1e-3  # another order of summing is no bug
_RESIDUE = 1e-4  # and it may leave this much where a sum should be 0
_MOST_LINES = 5


def readings_against(script: Script, lab: Lab) -> Iterator[Reading]:
    """For each switch that changes what the script prints, claim that it should not."""
    original, code = script.source, script.source.text

    def lines_of(text: str, **variables: str) -> list[str]:
        source = Source(original.path, as_utf8(text), alone=original.alone)
        outcome = run_script(lab, source, extra=source.early_variables | variables)
        return outcome.stdout.splitlines() if outcome.verdict == Verdict.CLEAN else []

    usual = lines_of(code)
    if not any(is_value(token) for token in words_of(" ".join(usual))) or lines_of(code) != usual:
        return
    # XLA has random numbers of its own.
    without_xla = re.sub(_COMPILES, r"\1=False", code) if "tf.random" not in code else code
    switches: dict[str, tuple[str, dict[str, str]]] = {}
    if without_xla != code:
        switches["XLA"] = (without_xla, {})
    if re.search(r"\bfunction\b|\.predict|\.fit|\.map\(", code):
        switches["the graph optimiser"] = (_NO_OPTIMISER + code, {})
    if without_xla != code:  # they may make the same wrong rewrite
        switches["XLA and the graph optimiser"] = (_NO_OPTIMISER + without_xla, {})
    switches["oneDNN"] = (code, {"TF_ENABLE_ONEDNN_OPTS": "0"})
    for name, (text, variables) in switches.items():
        progress.say(f"Trying it without {name}")
        other = lines_of(text, **variables)
        pairs = zip(usual, other, strict=True) if len(other) == len(usual) else ()
        if unlike := [pair for pair in pairs if _differ(*pair)][:_MOST_LINES]:
            wrong, right = map(list, zip(*unlike, strict=True))
            said = f"it prints `{' | '.join(wrong)}`, and without {name} `{' | '.join(right)}`"
            claim = Claim("value", said, f"none: this comes from turning {name} off")
            yield Reading(
                code, replace(claim, check=CheckCall.of("Prints", logged=wrong, right=right))
            )


def _differ(line: str, other: str) -> bool:
    return not same_text(line, other, _ROUNDING, _RESIDUE)
