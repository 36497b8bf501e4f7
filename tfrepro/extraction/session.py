"""The steps of an extraction: see the bug, find a plan that has it, shrink its script, confirm."""

import ast
import re
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

from tfrepro import progress
from tfrepro.bugs import Settings, new_bug
from tfrepro.errors import Inconclusive
from tfrepro.experiments import Shrunk, establish, shrink, traceable
from tfrepro.extraction import remarks
from tfrepro.extraction.agreement import plan_for_two_results
from tfrepro.extraction.bench import Bench, alone, without_the_project
from tfrepro.extraction.checks import plan_for_a_check
from tfrepro.extraction.costs import plan_for_a_cost
from tfrepro.extraction.failures import plan_for_a_failure
from tfrepro.extraction.refusals import misses_an_error, plan_for_a_refusal
from tfrepro.extraction.seeing import ProjectBug, see
from tfrepro.extraction.values import plan_for_a_value
from tfrepro.model import Outcome, Verdict
from tfrepro.replay.naming import with_plain_names
from tfrepro.replay.plan import Plan
from tfrepro.replay.record import PROGRAM, Record, Step
from tfrepro.source.parsing import syntax_tree
from tfrepro.source.rewriting import formatted
from tfrepro.targets import Target
from tfrepro.trials.lab import DEFAULT_TIMEOUT, Lab
from tfrepro.trials.pool import Labs

MOST_OWN_VALUES = 100  # of the user's data in a script, unless they ask for more
_ASSERTION = re.compile(r"_library\('numpy|_library\('[\w.]+', 'TestCase'")
_UNRECORDED = "its failure could not be recorded, as when it is flaky or in a child process"
_LAST_STEPS = 12  # that may have given what a project went on to find wrong
_SHARE_FOR_PLANS = 0.7  # of the time. The rest is for the script's text


@dataclass(frozen=True)
class Extracted:
    """One script that has the project's bug, confirmed alone in new processes."""

    seen: ProjectBug
    shrunk: Shrunk
    tries: int
    own_values: list[str]  # those of the user's that are left in it
    notes: list[str]


@dataclass(frozen=True)
class HeldBack:
    """The bug is there, and no single script was found to have it."""

    seen: ProjectBug
    reason: str
    minutes_left: float

    @property
    def note(self) -> str:
        return f"It could not become one script that stands alone: {self.reason}."


def extract(
    target: Target,
    settings: Settings,
    bad: Lab,
    good: Lab | None,
    labs: Labs,
    minutes: float,
    *,
    jobs: int | None = None,
    attach_data: bool = False,
) -> Extracted | HeldBack:
    """Raises `Inconclusive` if the target does not have the bug."""
    settings.check()
    try:
        seen = see(target, settings, bad, good)
    except Inconclusive:
        if not target.script:
            raise
        seen = ProjectBug(target, Outcome(Verdict.INCONCLUSIVE), None)  # a script gets more runs
    if seen.record is None:
        return HeldBack(seen, _UNRECORDED, minutes)
    started = time.monotonic()

    def minutes_left() -> float:
        return minutes - (time.monotonic() - started) / 60

    bench = Bench(
        bad=without_the_project(bad, labs),
        good=good and without_the_project(good, labs),
        settings=settings,
        deadline=started + 60 * minutes * _SHARE_FOR_PLANS,
        timeout=bad.options.timeout or min(DEFAULT_TIMEOUT, 15 + 3 * seen.outcome.seconds),
        jobs=jobs,
    )
    for lab in filter(None, (bench.bad, bench.good)):
        lab.start_soon()
    progress.say("Replaying the calls that lead to the bug")
    try:
        found = _first_script(seen, seen.record, bench, minutes_left, attach_data=attach_data)
    except (SyntaxError, RecursionError, LookupError, AttributeError) as fault:
        # A project can hand TensorFlow anything. What we cannot write must not cost its answer.
        found = f"tfrepro could not write one of its calls as code ({fault!r})"
    return HeldBack(seen, found, minutes_left()) if isinstance(found, str) else found


def _first_script(
    seen: ProjectBug,
    record: Record,
    bench: Bench,
    minutes_left: Callable[[], float],
    *,
    attach_data: bool,
) -> Extracted | str:
    """Give the first script that is confirmed, or else what holds one back."""
    reason = ""
    for plan, pattern in _plans(seen, record, bench):
        if plan is None:
            continue
        if plan.own_count > MOST_OWN_VALUES and not attach_data:
            reason = remarks.too_much_data(plan, has_a_good_release=bench.good is not None)
            continue
        try:
            shrunk = _shrunk(plan, pattern, bench, minutes_left())
        except Inconclusive as failure:
            reason = f"its replay does not hold up by itself ({str(failure).rstrip('.')})"
            continue
        own_values = remarks.own_values(shrunk.script.source.require_python(), plan)
        notes = [*seen.notes, *shrunk.advice, *remarks.on_another_package(plan, bench.bad)]
        notes.append(remarks.on_own_values(own_values))
        return Extracted(seen, shrunk, bench.tries + shrunk.tries, own_values, notes)
    return reason or remarks.obstacle(seen, record, bench)


def _plans(seen: ProjectBug, record: Record, bench: Bench) -> Iterator[tuple[Plan | None, str]]:
    """Search in each way that suits the bug, the best first. An error's plan has its pattern."""
    symptom = seen.symptom
    complaint = f"{symptom.statement}\n{symptom.message}" if symptom else ""

    def for_a_value(suspects: list[Step]) -> tuple[Plan | None, str]:
        return plan_for_a_value(record, suspects, complaint, bench), ""

    if seen.good_record:
        yield plan_for_a_cost(record, seen.good_record, bench), ""
    elif symptom is None:
        shown = [step for step in record.steps.values() if step.is_shown]
        yield for_a_value(_given_to(record, shown))
        yield for_a_value(_last_results(record))
    elif record.failing and not _is_a_check(record.failing[-1]):
        if bench.good and symptom.raised_by_script and symptom.is_own_check:  # in a callback
            yield for_a_value(_given_to(record, _last_steps_inside(record, record.failing[-1])))
        yield plan_for_a_failure(record, symptom, bench) or (None, "")
    elif misses_an_error(symptom):
        yield plan_for_a_refusal(record, symptom, bench) if bench.good else None, ""
    elif not symptom.hit_a_limit:
        check = _failed_check(record)
        if bench.good:
            yield for_a_value(
                _given_to(record, [check] if check else _last_steps(record.steps.values()))
            )
        if check and bench.good:
            yield plan_for_two_results(record, check, bench), ""
        if check:
            yield plan_for_a_check(record, check, bench), ""
        elif bench.good:
            yield for_a_value(_last_results(record))


def _is_a_check(step: Step) -> bool:
    """Tell whether a step has raised since it is an assertion of NumPy's or of a test case's."""
    is_of_a_test = not step.is_library or _ASSERTION.match(step.code or "")
    return bool(step.error and step.error[0] == "AssertionError" and is_of_a_test)


def _failed_check(record: Record) -> Step | None:
    if record.failing:
        return record.failing[-1]
    last = _last_steps(record.steps.values())[-1:]
    return last[0] if last and last[0].has_failed else None


def _last_steps(steps: Iterable[Step]) -> list[Step]:
    return [step for step in steps if step.site and not step.error][-_LAST_STEPS:]


def _last_steps_inside(record: Record, call: Step) -> list[Step]:
    """List the last steps of the function that a call has last called back."""
    return _last_steps(record.steps_of(call.callbacks[-1])) if call.callbacks else []


def _last_results(record: Record) -> list[Step]:
    """List what the library gave last, for when its way to the output or the check is lost."""
    made = [step for step in record.steps_of(PROGRAM) if step.is_library and step.kind == "call"]
    return [step for step in made if step.is_concrete or step.literal][-_LAST_STEPS:]


def _given_to(record: Record, steps: list[Step]) -> list[Step]:
    """List the results that some steps have used, through any package that a script cannot call."""
    found: dict[int, Step] = {}
    visited, pending = set(), list(steps)
    while pending:
        step = pending.pop()
        if step.id in visited:
            continue
        visited.add(step.id)
        is_passed_over = step.error or step.is_shown or step.kind in ("opaque", "check")
        if step.kind in ("call", "read") and not is_passed_over:
            found[step.id] = step
        if not step.is_library or is_passed_over:
            pending += map(record.steps.__getitem__, step.refs)
    return list(found.values())


def _shrunk(plan: Plan, pattern: str, bench: Bench, minutes: float) -> Shrunk:
    """Establish the bug on the plan's script, and shrink that as any other."""
    settings = bench.settings if bench.settings.is_of_cost else Settings(expect=pattern or None)
    script = traceable(alone(formatted(plan.content)))
    bug = establish(new_bug(settings), script, bench.bad, bench.good)
    # An expected value is fixed from here on, and other code could miss it for another reason.
    shrunk = shrink(
        bug,
        script,
        minutes=minutes,
        jobs=bench.jobs,
        with_values=False,
        with_numbers=not settings.is_of_cost,  # a shorter loop would only water it down
        is_guarded=bool(plan.after or plan.must_raise),
        finish=_renamed,
    )
    symptom = shrunk.bug.shown.symptom
    if not (pattern and symptom):
        return shrunk
    # Other releases have other words. But a script is excused where a project is not, as for a
    # name that the release has lost.
    lenient = Settings(expect=f"^{re.escape(symptom.name)}" if symptom.excuse else None)
    return replace(shrunk, bug=replace(shrunk.bug, settings=lenient))


def _renamed(content: bytes) -> bytes:
    """Name the variables anew, since some have gone."""
    tree = with_plain_names(syntax_tree(content), keeps_classes=True)
    return formatted(ast.unparse(tree).encode())
