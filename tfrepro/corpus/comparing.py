"""`matrix --on`: a script's output or cost, side by side on several releases."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from tfrepro.corpus.runner import script_result
from tfrepro.corpus.targets import resolve, source_of
from tfrepro.errors import ToolError, Untestable
from tfrepro.measure.comparison import compare, format_ratio
from tfrepro.measure.gauges import Gauge
from tfrepro.measure.sequential import Budget
from tfrepro.results import Result, printed
from tfrepro.results.machine import setup_of
from tfrepro.results.store import Journal
from tfrepro.trials import Options, Verdict, quiet
from tfrepro.trials.lab import Lab, Subject, subjects_of
from tfrepro.trials.scripts import ScriptRun, run_script
from tfrepro.trials.source import Source


@dataclass(frozen=True)
class Group:
    target: str
    releases: list[str]
    output: str


def compare_releases(
    targets: Sequence[str],
    tf: str | None,
    *,
    on: str,
    factor: float,
    python: str | None,
    options: Options,
    corpus: Path | None,
    results: Path | None,
) -> tuple[list[Result], list[Group]]:
    """A case stands for its repro.py."""
    scripts = [source_of(target) for target in resolve(targets, corpus)]
    subjects = subjects_of(tf, python)
    journal = Journal(results) if results else None
    found: list[Result] = []
    groups: list[Group] = []
    for script in scripts:
        outputs = printed.Groups()
        if on == "output":
            stream = _by_output(script, subjects, options, outputs)
        else:
            gauge = Gauge(script, "time" if on == "time" else "memory")
            stream = _by_cost(gauge, subjects, options, factor)
        for result in stream:
            found.append(result)
            if journal:
                journal.add(result)
        groups += [Group(str(script.path), each.releases, each.output) for each in outputs]
    return found, groups


def _by_output(
    script: Source, subjects: Sequence[Subject], options: Options, groups: printed.Groups
) -> Iterator[Result]:
    for subject in subjects:
        with Lab(subject, options) as lab:
            run = run_script(lab, script)
            result = script_result(lab, script, run)
        if run.verdict.is_decided:
            output = printed.with_ending(run.stdout, run.symptom.name if run.symptom else None)
            groups.add(output, result.release)
        yield result


def _by_cost(
    gauge: Gauge, subjects: Sequence[Subject], options: Options, factor: float
) -> Iterator[Result]:
    """Each release against the first that can run the script. It reproduces if it costs more."""
    reference: Lab | None = None
    try:
        for subject in subjects:
            lab = Lab(subject, options)
            try:
                result = _against(gauge, lab, reference, factor)
                reference = reference or lab
            except (Untestable, ToolError) as reason:
                verdict = Verdict.UNTESTABLE if isinstance(reason, Untestable) else Verdict.ERROR
                result = script_result(lab, gauge.source, ScriptRun(verdict, reason=str(reason)))
            finally:
                if lab is not reference:
                    lab.close()
            yield result
    finally:
        if reference:
            reference.close()


def _against(gauge: Gauge, lab: Lab, reference: Lab | None, factor: float) -> Result:
    lab.prepare()
    with quiet.timing(), gauge.on(lab) as subject:
        if reference is None:
            subject()
            verdict, figure = Verdict.CLEAN, {"text": "the others are compared with it"}
        else:
            with gauge.on(reference) as control:
                ratio = compare(subject, control, factor, Budget(), random.Random()).ratio
            verdicts = {"above": Verdict.REPRODUCED, "below": Verdict.CLEAN}
            verdict = verdicts.get(ratio.side or "", Verdict.INCONCLUSIVE)
            text = (
                f"{format_ratio(ratio)} the {gauge.cost} of {reference.subject}, bound {factor:g}x"
            )
            figure = {"text": text}
    name = "TooSlow" if gauge.cost == "time" else "TooLarge"
    return Result(
        target=str(gauge.source.path),
        setup=setup_of(lab),
        verdict=verdict,
        symptom=f"{name}: {figure['text']}" if verdict == Verdict.REPRODUCED else None,
        figures=[{"kind": gauge.cost, **figure}],
    )
