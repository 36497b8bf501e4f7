"""Gives the verdict of one run of a program, from how it ended and what it was seen to do."""

import os
import re
import select
import stat
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from tfrepro.model import Missing, Outcome, Symptom, Verdict
from tfrepro.trials import symptoms
from tfrepro.trials.lacks import Lacks
from tfrepro.trials.observed import Observations
from tfrepro.trials.symptoms import Ending, Owner, Raised, SideFailure
from tfrepro.trials.workspace import Workspace

# A script is about TensorFlow. A project's command need not be. Its tests have a verdict each.
Program = Literal["script", "command", "tests"]

_MOST_NOTES = 5
_RELAYS = ("CalledProcessError", "BrokenProcessPool", "Empty", "EOFError", "Timeout")
_OF_TENSORFLOW = re.compile(r"tensorflow\w*|keras|tf_keras")
_READS_A_STATUS = re.compile(
    r"\b(returncode|exitcode|CalledProcessError|check_call|check_output|check=True|waitpid)\b|"
    r"(?m:^ *(if|assert|return|\w+ =|sys\.exit)\W.{0,200}(os\.system|subprocess\.call|\.wait)\()"
)


@dataclass(frozen=True, kw_only=True)
class EndedRun:
    """All that is known of one run that has ended."""

    program: Program
    workspace: Workspace
    ending: Ending
    death: Symptom | None  # if it crashed, or was stopped
    seen: Observations
    stderr: str
    is_on_a_gpu: bool
    was_printing: bool  # when it was stopped for time
    symptom_of: Callable[[Raised], Symptom]


class _Doubt(NamedTuple):
    """A reason why a run that passed could not have shown a bug."""

    missing: Missing
    reason: str


def judge(run: EndedRun) -> Outcome:
    """Give the outcome of a run: its first failure without an excuse, a doubt, or a pass."""
    tests, stderr = run.ending.tests, symptoms.without_our_frames(run.stderr)
    beside = list(symptoms.side_failures(run.ending, stderr, run.workspace, run.seen))
    last = run.symptom_of(run.ending.failure) if run.ending.failure else run.death
    failures = [run.symptom_of(raised) for raised in tests.failed] if tests else []
    is_the_runner_s = bool(tests and last and last.name == "SystemExit")  # it sums up its tests
    none_ran = bool(tests and not (tests.passed or tests.failed) and (is_the_runner_s or not last))
    if last and not (none_ran or (failures and is_the_runner_s)):
        failures.append(last)
    if last and run.ending.failure:
        stderr += _last_words(run.ending.failure, last)
    if not failures:
        failures = [side.symptom for side in beside if _is_unattended(side, run)][:1]
    failures = [_excused(_as_the_child_s(failure, beside), beside, run) for failure in failures]
    failures.sort(key=lambda failure: bool(failure.excuse))

    if none_ran:
        outcome = Outcome(
            Verdict.UNTESTABLE, reason=_why_none_ran(run, stderr), lacked=Missing.SKIP
        )
    elif failures:
        outcome = failing(failures[0])
    elif doubt := next(_doubts_about_a_pass(run), None):
        outcome = Outcome(Verdict.UNTESTABLE, reason=doubt.reason, lacked=doubt.missing)
    else:
        outcome = Outcome(Verdict.CLEAN)
    notes = [_note(side.owner, side.symptom) for side in beside]
    notes += [_note("another test", failure) for failure in failures[1:]]
    if tests and tests.skipped and not none_ran:
        notes.append(f"{len(tests.skipped)} skipped: {tests.skipped[0]}")
    return replace(
        outcome,
        others=tuple(failures[1:]),
        notes=tuple(dict.fromkeys(notes))[:_MOST_NOTES],
        stderr=run.workspace.as_seen_outside(stderr),
        worked_in_a_child=any(event.in_a_child for event in run.seen.of_kind("worked")),
    )


def failing(symptom: Symptom, outcome: Outcome | None = None) -> Outcome:
    """Give the outcome the verdict that this failure calls for."""
    verdict = Verdict.UNTESTABLE if symptom.excuse else Verdict.REPRODUCED
    if symptom.missing == Missing.TIME:
        verdict = Verdict.INCONCLUSIVE
    outcome = outcome or Outcome(verdict)
    return replace(outcome, verdict=verdict, symptom=symptom, reason=symptom.excuse)


def _last_words(raised: Raised, symptom: Symptom) -> str:
    """Give what Python prints as it ends with this exception."""
    if "SystemExit" not in raised.types:
        return symptom.traceback
    return "" if raised.message.isalnum() else f"{symptoms.printable(raised.message)}\n"


def _why_none_ran(run: EndedRun, stderr: str) -> str:
    if run.ending.tests and run.ending.tests.skipped:
        return f"every test was skipped: {run.ending.tests.skipped[0]}"
    return f"no test ran: {stderr.strip().rpartition(os.linesep)[2]}"


def _note(who: str, symptom: Symptom) -> str:
    where = f" at {symptom.file}:{symptom.line}" if symptom.line else ""
    return f"{who} failed{where}: {symptom}"


def _is_unattended(side: SideFailure, run: EndedRun) -> bool:
    """Say whether the user's code failed there, and nothing but the exit status hides it."""
    symptom = side.symptom
    if run.program == "tests":
        return False
    if side.owner != Owner.CHILD:
        return bool(symptom.line)  # TensorFlow's own threads may fail as they are shut down
    if not (symptom.line or symptom.kind == "signal" or _went_into_tensorflow(symptom)):
        return False
    # A program that looks at how its children end may expect one of them to fail.
    files = [str(run.workspace.script), *run.seen.lines]
    sources = filter(None, map(run.workspace.user_source, files))
    return not any(_READS_A_STATUS.search(source.text) for _, source in sources)


def _as_the_child_s(failure: Symptom, beside: list[SideFailure]) -> Symptom:
    """Put a child's own failure in the place of the error that only tells of its status."""
    children = [side.symptom for side in beside if side.owner == Owner.CHILD]
    if failure.name != "CalledProcessError" or len(children) != 1 or children[0].excuse:
        return failure
    return replace(children[0], ended_by=str(failure)).at(failure.stack + children[0].stack)


def _excused(failure: Symptom, beside: list[SideFailure], run: EndedRun) -> Symptom:
    if failure.kind == "timeout" and run.was_printing:
        excuse = f"it was still printing, with {failure.message}: give it more time with --timeout"
        return replace(failure, missing=Missing.TIME, excuse=excuse)
    causes = []
    if failure.is_own_check or failure.name in _RELAYS:  # it may only pass on a child's failure
        causes = [side.symptom for side in beside]
    failure = symptoms.excused_by(failure, causes)
    if failure.excuse or run.program != "script" or run.seen.has_worked:
        return failure
    lacks = Lacks(run.seen, run.workspace)
    for symptom in (failure, *causes):
        if _went_into_tensorflow(symptom) or lacks.checks_tensorflow(symptom):
            return failure
    excuse = f"{run.workspace.advice.on(Missing.WORK)}: {failure}"
    return replace(failure, missing=Missing.WORK, excuse=excuse)


def _went_into_tensorflow(symptom: Symptom) -> bool:
    """Say whether a frame is TensorFlow's or Keras's, apart from those that only start a script."""
    return any(
        _OF_TENSORFLOW.fullmatch(call.package) and "/python/platform/" not in call.file
        for call in (*symptom.calls, *symptom.other_calls)
    )


def _doubts_about_a_pass(run: EndedRun) -> Iterator[_Doubt]:
    """Give the reasons why the run could not have shown a bug, the most telling first."""
    if run.program == "tests":
        return
    yield from _withheld(run.seen)
    is_imported = bool(run.seen.of_kind("imported"))
    if is_imported or run.program == "script":
        yield from _skipped(run)
    yield from _on_another_device(run)
    if run.program != "script" or run.seen.has_worked:
        return
    never = "TensorFlow was never called"
    if place := Lacks(run.seen, run.workspace).work_never_reached():
        yield _Doubt(Missing.WORK, f"{never}: the work at {place.file}:{place.line} did not run")
    if not all(map(run.workspace.user_source, run.seen.lines)):  # it may do more than import
        yield _Doubt(Missing.WORK, f"{never}, by the script or by the code that it started")
    if not is_imported:
        yield _Doubt(Missing.WORK, f"{never}, nor even imported")


def _withheld(seen: Observations) -> Iterator[_Doubt]:
    """Name what the program asked for, and would have had if the user had started it."""
    for miss in seen.of_kind("missed"):
        if miss.what == Missing.VARIABLE and miss.name in os.environ:
            reason = (
                f"it reads {miss.name}, which is set here but kept from trials: "
                f"give --env {miss.name}=VALUE, or unset it"
            )
            yield _Doubt(Missing.VARIABLE, reason)
        if miss.what == Missing.INPUT and _has_input():
            reason = "it reads stdin, and trials do not get what is piped to tfrepro: read a file"
            yield _Doubt(Missing.INPUT, reason)


def _has_input() -> bool:
    """Say whether our stdin is a file with something in it, or a pipe that may still give some."""
    try:
        facts = os.fstat(0)
    except OSError:
        return False
    if not (stat.S_ISFIFO(facts.st_mode) or stat.S_ISSOCK(facts.st_mode)):
        return stat.S_ISREG(facts.st_mode) and facts.st_size > 0
    poller = select.poll()
    poller.register(0, select.POLLIN)
    return poller.poll(0) != [(0, select.POLLHUP)]


def _skipped(run: EndedRun) -> Iterator[_Doubt]:
    """Give the signs that the program passed over its work."""
    exit_, tests, advice = run.ending.exit, run.ending.tests, run.workspace.advice
    if tests and (tests.passed[1:] or tests.skipped):
        return  # the last miss may be that of one test among several
    if not (exit_ or run.seen.of_kind("missed")):
        return
    lacks = Lacks(run.seen, run.workspace)
    if miss := lacks.behind_a_skip() or lacks.behind_a_flag(run.ending.flags):
        reason = f"it skipped its work, as {advice.on(miss.what)}: it looked for {miss.name}"
        yield _Doubt(_kind_named(miss.what), reason)
    stack = tuple(symptoms.user_frames(exit_.frames, run.workspace)) if exit_ else ()
    if tests or not (exit_ and lacks.exits_before_its_work(stack)):
        return
    stopped = f"it skipped its work, and exited at {stack[-1].file}:{stack[-1].line}"
    if exit_.cause and (caught := run.symptom_of(exit_.cause)).excuse:
        yield _Doubt(caught.missing, f"{stopped}, as {caught.excuse}")
    for missing in lacks.behind_an_exit(stack[-1]):
        yield _Doubt(_kind_named(missing), f"{stopped}, as {advice.on(missing)}")
    if not run.seen.has_worked and run.program == "script":
        yield _Doubt(Missing.SKIP, stopped)


def _kind_named(name: str) -> Missing:
    """Look up the kind of thing that an event names. A trial may say anything."""
    try:
        return Missing(name)
    except ValueError:
        return Missing.SKIP


def _on_another_device(run: EndedRun) -> Iterator[_Doubt]:
    """Give the signs that the program did not run on the device that it, or the user, asked for."""
    advice = run.workspace.advice.on(Missing.DEVICE)
    for asked in run.seen.of_kind("placed"):
        if not (run.is_on_a_gpu and asked.name.startswith("GPU")):
            reason = f"it asks for {asked.name} and did not run there, as {advice}"
            yield _Doubt(Missing.DEVICE, reason)
    if not run.is_on_a_gpu:
        return
    for hiding in run.seen.of_kind("hid"):
        # One session may be for the CPU, and another for the GPU.
        if hiding.name != "device_count" or not run.seen.of_kind("showed"):
            reason = f"it did not run on the GPU that was asked for: it hides it with {hiding.name}"
            yield _Doubt(Missing.DEVICE, reason)
