"""Writes down a trial's outcome, and the setup that it ran on, as a result."""

import contextlib
import functools
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from packaging.version import InvalidVersion, Version

from tfrepro.envs.layer import PYTEST
from tfrepro.errors import Untestable
from tfrepro.model import Options, Outcome, Result, Setup
from tfrepro.model.result import for_a_result
from tfrepro.model.secrets import without_values
from tfrepro.releases import Release
from tfrepro.releases.cuda import choose_toolkit
from tfrepro.trials import machine
from tfrepro.trials.runtime import Runtime, Subject
from tfrepro.trials.worker import Worker


def result_of(
    outcome: Outcome,
    setup: Setup,
    variables: Mapping[str, str],
    flags: Sequence[str],
    fields: dict[str, Any],
) -> Result:
    """Make the record of an outcome, with the secrets among `variables` taken out of its texts."""
    hide = functools.partial(without_values, variables=variables)
    symptom = outcome.symptom and for_a_result(outcome.symptom, hide)
    figures = [
        *fields.pop("figures", []),
        *({"kind": "note", "text": n} for n in outcome.notes),
    ]
    texts = {"symptom": symptom, "reason": outcome.reason, "detail": fields.pop("detail", None)}
    fields |= {name: hide(str(text)) for name, text in texts.items() if text}
    return Result(
        setup=setup,
        verdict=outcome.verdict,
        failure=symptom,
        missing=outcome.missing,
        file=symptom.file or None if symptom else None,
        line=symptom.line if symptom else None,
        figures=[figure | {"text": hide(figure["text"])} for figure in figures],
        hash_seed=outcome.hash_seed,
        seconds=round(outcome.seconds, 3),
        inputs=list(outcome.inputs),
        flags=[] if tuple(flags) == setup.flags else list(flags),
        **fields,
    )


def setup_of(subject: Subject, options: Options, runtime: Runtime) -> Setup:
    """Describe a lab from what it has built and started so far."""
    facts: dict[str, Any] = {"release": str(subject), "device": options.device}
    if built := runtime.built:
        facts |= {"python": built.python_version, "pins": built.pins}
        facts["departures"] = list(map(str, built.departures))
    if isinstance(subject, Path):
        started = (worker for worker in runtime.workers.values() if "tensorflow" in worker.greeting)
        if worker := next(started, None):
            greeting = worker.greeting
            facts |= {"release": str(version_of(worker)), "python": greeting["python"]}
            facts |= {"interpreter": str(subject), "commit": greeting["commit"]}
    if options.device == "gpu":
        facts["gpu"] = _describe_gpu(subject, options, runtime)
    facts["extras"] = [extra for extra in options.extras if extra != PYTEST]
    facts["variables"] = options.variables
    facts["requirements"] = list(map(str, options.requirements))
    return Setup(**facts, machine=machine.this_machine())


def version_of(worker: Worker) -> Version:
    """Read the version that a worker's TensorFlow reports."""
    reported = worker.greeting["tensorflow"]
    try:
        return Version(reported)
    except InvalidVersion:
        return Version(reported.partition("-")[0])  # such as 2.16.0-mybranch


def _describe_gpu(subject: Subject, options: Options, runtime: Runtime) -> dict[str, Any]:
    gpu: dict[str, Any] = dict(runtime.built.cuda) if runtime.built else {}
    if isinstance(subject, Release):
        with contextlib.suppress(Untestable):
            gpu["cuda"] = choose_toolkit(subject.version, options.cuda)
    if card := runtime.card:
        capability = "{}.{}".format(*card.capability)
        gpu |= {"card": card.name, "capability": capability, "driver": card.driver}
    if runtime.proof and runtime.proof.failed:
        gpu["failed"] = list(runtime.proof.failed)
    return gpu
