"""Runs a script, a notebook or a file of tests once, and gives the verdict."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from tfrepro.errors import ToolError, Untestable
from tfrepro.model import Missing, Outcome, Symptom, Verdict
from tfrepro.model.runspec import name_of
from tfrepro.model.secrets import without_values
from tfrepro.output.scrubbing import for_terminal
from tfrepro.source import notebook
from tfrepro.source.pip_lines import advice_on, withheld_from
from tfrepro.source.script import Source
from tfrepro.trials.lab import Lab

_DETAIL_LIMIT = 20_000


def run_script(
    lab: Lab,
    source: Source,
    *,
    test: str = "",
    expect: str | None = None,
    fresh: bool = False,
    timeout: float | None = None,
    extra: Mapping[str, str] = {},
    whole_output: bool = False,
    recording: Mapping[str, Any] | None = None,
) -> Outcome:
    """Run it in a trial. `test` picks among a pytest file's tests, and `extra` adds variables."""
    try:
        lab = lab.with_packages(source.requirements)
        with lab.workspace(source) as workspace:
            with lab.trial(workspace, extra=extra, fresh=fresh, timeout=timeout) as trial:
                outcome = trial.run_script(test, whole_output=whole_output, recording=recording)
            outcome = replace(outcome, inputs=workspace.inputs())
    except (Untestable, ToolError, OSError) as error:
        return Outcome.of_error(error)
    return concluded(outcome, expect, lab, source)


def concluded(outcome: Outcome, expect: str | None, lab: Lab, source: Source | None) -> Outcome:
    """Hold an outcome against what is expected, name a notebook's cell, and hide secrets."""
    if outcome.symptom and outcome.symptom.missing == Missing.EVIDENCE:
        outcome = replace(outcome, verdict=Verdict.INCONCLUSIVE)
    elif expect is not None and outcome.symptom:
        failures = (outcome.symptom, *outcome.others)
        if match := next((failure for failure in failures if failure.matches(expect)), None):
            outcome = replace(outcome, verdict=Verdict.REPRODUCED, symptom=match, reason="")
        else:
            reason = f"it fails in another way: {failures[0].excuse or failures[0]}"
            outcome = replace(
                outcome, verdict=Verdict.UNTESTABLE, reason=reason, lacked=Missing.THE_BUG
            )
    untried = notebook.untried_in(source.text) if source else []
    if untried and outcome.verdict == Verdict.CLEAN:
        reason = f"it skips a line that only Jupyter or a shell can run: {untried[0][:200]}"
        outcome = replace(outcome, verdict=Verdict.UNTESTABLE, reason=reason)
    if source and source.path.suffix == ".ipynb":
        stack = outcome.symptom.stack if outcome.symptom else ()
        own = [frame.line for frame in stack if Path(frame.file).name == source.path.name]
        line = own[-1] if own else None
        outcome = replace(outcome, notes=(*notebook.notes_on(source.text, line), *outcome.notes))
    if source:
        outcome = _naming_what_was_withheld(outcome, source, lab)
    return _without_secrets(outcome, lab.options.variables)


def _naming_what_was_withheld(outcome: Outcome, source: Source, lab: Lab) -> Outcome:
    given = set(map(name_of, lab.options.extras))
    withheld = [name for name in withheld_from(source.text) if name_of(name) not in given]
    if not withheld or isinstance(lab.subject, Path):
        return outcome
    if outcome.reason and outcome.symptom and outcome.symptom.missing == Missing.PACKAGE:
        return replace(outcome, reason=f"{outcome.reason}; {advice_on(withheld)}")
    return replace(outcome, notes=(*outcome.notes, advice_on(withheld)))


def detail_of(outcome: Outcome) -> str:
    """Give what a result keeps of the output."""
    shown = outcome.log if outcome.symptom or outcome.notes else [outcome.stdout.strip("\n")]
    # Scrubbed first, since half a token is no longer known for one.
    return "\n".join(for_terminal(part[-2 * _DETAIL_LIMIT :])[-_DETAIL_LIMIT:] for part in shown)


def _without_secrets(outcome: Outcome, variables: Mapping[str, str]) -> Outcome:
    def hide(text: str) -> str:
        return without_values(text, variables)

    def hide_in(symptom: Symptom) -> Symptom:
        return replace(
            symptom,
            message=hide(symptom.message),
            traceback=hide(symptom.traceback),
            excuse=hide(symptom.excuse),
            ended_by=hide(symptom.ended_by),
        )

    return replace(
        outcome,
        symptom=outcome.symptom and hide_in(outcome.symptom),
        others=tuple(map(hide_in, outcome.others)),
        notes=tuple(map(hide, outcome.notes)),
        reason=hide(outcome.reason),
        stdout=hide(outcome.stdout),
        stderr=hide(outcome.stderr),
    )
