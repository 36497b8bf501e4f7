"""From a target to one thing that runs in a fork, and shows one bug."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from tfrepro import progress
from tfrepro.bugs import Settings, bug_in
from tfrepro.bugs.suite import Suite
from tfrepro.corpus.measured import measured_results
from tfrepro.errors import Inconclusive
from tfrepro.experiments import establish
from tfrepro.explain.experiment import Baseline, Experiment
from tfrepro.model import Verdict
from tfrepro.source.script import Source
from tfrepro.standalone.failing_test import failing_test, symptom_pattern, timeout_of_the_script
from tfrepro.standalone.scripts import scripts_for, with_variables
from tfrepro.targets import CaseTests, Script, Target
from tfrepro.trials.lab import Lab


@dataclass(frozen=True)
class ToExplain:
    """Something to run, and what to ask of it."""

    target: Target
    settings: Settings
    notes: list[str] = field(default_factory=list)


def experiment_on(target: Target, settings: Settings, good: Lab | None, bad: Lab) -> Baseline:
    """Establish the bug. With a good lab, that gives an `Experiment`."""
    if good:
        return Experiment(target, settings, good, bad)
    return Baseline(target, settings, None, bad)


def first_experiment(
    target: Target, settings: Settings, good: Lab | None, bad: Lab
) -> tuple[Baseline, list[str]]:
    """Give the first that shows the bug, with its notes, or raise `Inconclusive`."""
    failure = None
    for subject in _candidates(target, settings, good, bad):
        try:
            return experiment_on(subject.target, subject.settings, good, bad), subject.notes
        except Inconclusive as reason:
            failure = reason
    assert failure, "there is always one subject"
    raise failure


def _candidates(
    target: Target, settings: Settings, good: Lab | None, bad: Lab
) -> Iterator[ToExplain]:
    bug, program = bug_in(target, settings)
    if isinstance(program, CaseTests):
        yield from _of_case(program, settings, good, bad)
    elif isinstance(bug, Suite):
        yield _of_suite(program, bug, good, bad)
    else:
        yield ToExplain(program, bug.settings)


def _of_case(
    tests: CaseTests, settings: Settings, good: Lab | None, bad: Lab
) -> Iterator[ToExplain]:
    """Offer a failing test as a script. A slow workload is timed against the good release."""
    case = tests.case
    progress.say(f"Running {case.id} on {bad.title}")
    result, call = failing_test(_likeliest_test(tests, good, bad), bad, thorough=False)
    notes = [f"This explains {result.test}."]

    def script(content: bytes) -> Script:
        source = Source(case.repro, with_variables(Source(case.repro, content), call.variables))
        return Script(source, timeout=timeout_of_the_script(call, bad))

    if call.assertion == "not_slower" and good:
        timing = replace(settings, on="time", workload=call.settings["subject"])
        yield ToExplain(script(tests.script.source.content), timing, notes)
    expecting = replace(settings, expect=symptom_pattern(result, call))
    for content in (*scripts_for(tests.script.source, call), tests.script.source.content):
        yield ToExplain(script(content), expecting, notes)


def _likeliest_test(tests: CaseTests, good: Lab | None, bad: Lab) -> CaseTests:
    """Pick a test that was measured to change between the two, to spare running the others."""
    results = [result for result in measured_results(tests.case) if result.setup.is_plain]
    seen = {(result.test, result.setup.version): result.verdict for result in results}
    changing = (
        test
        for (test, version), verdict in seen.items()
        if (version, verdict) == (bad.version, Verdict.REPRODUCED)
        and (not good or seen.get((test, good.version)) == Verdict.CLEAN)
    )
    return replace(tests, test=tests.test or next(changing, None) or "")


def _of_suite(project: Target, suite: Suite, good: Lab | None, bad: Lab) -> ToExplain:
    """Pick the first test that passes on the good release and fails on the bad one."""
    broken = establish(suite, project, bad, good).watched
    assert broken
    note = f"This explains {broken[0]}."
    if broken[1:]:
        note += f" {len(broken) - 1} more fail: name one, to have it explained."
    return ToExplain(project.narrowed(broken[:1]), suite.settings, [note])
