"""The verdict on a plain script."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from tfrepro.errors import ToolError, Untestable, UsageError, describe_os_error
from tfrepro.trials.lab import Lab
from tfrepro.trials.source import Source
from tfrepro.trials.symptoms import Symptom, excuse
from tfrepro.trials.verdicts import Verdict


@dataclass(frozen=True)
class ScriptRun:
    verdict: Verdict
    symptom: Symptom | None = None
    reason: str = ""  # why it is untestable, or an error
    stdout: str = ""
    stderr: str = ""
    seconds: float = 0.0  # without TensorFlow's import
    hash_seed: str | None = None
    memory: int | None = None  # the peak, also without the import


def check_pattern(pattern: str | None) -> None:
    try:
        re.compile(pattern or "")
    except re.error as error:
        raise UsageError(f"{pattern!r} is no regular expression ({error}): escape it.") from None


def run_script(
    lab: Lab,
    source: Source,
    *,
    expect: str | None = None,
    fresh: bool = False,
    timeout: float | None = None,
    extra: Mapping[str, str] = {},
) -> ScriptRun:
    try:
        with (
            lab.folder_for(source) as folder,
            lab.trial(source, folder, extra=extra, fresh=fresh, timeout=timeout) as trial,
        ):
            symptom, seconds = trial.run_script()
    except Untestable as reason:
        return ScriptRun(Verdict.UNTESTABLE, reason=str(reason))
    except ToolError as reason:
        return ScriptRun(Verdict.ERROR, reason=str(reason))
    except OSError as error:
        return ScriptRun(Verdict.ERROR, reason=describe_os_error(error))
    verdict, why = judge(symptom, expect)
    output = (str(trial.stdout), str(trial.stderr))
    return ScriptRun(verdict, symptom, why, *output, seconds, trial.hash_seed, trial.peak_memory)


def judge(symptom: Symptom | None, expect: str | None) -> tuple[Verdict, str]:
    if symptom is None:
        return Verdict.CLEAN, ""
    if expect is None:
        reason = excuse(symptom)
    else:
        reason = None if symptom.matches(expect) else f"it fails in another way: {symptom}"
    return (Verdict.REPRODUCED, "") if reason is None else (Verdict.UNTESTABLE, reason)
