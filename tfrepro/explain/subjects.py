"""From a target to one thing that runs in a fork, and shows one bug."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from tfrepro import progress
from tfrepro.corpus.measured import measured_results
from tfrepro.errors import Inconclusive
from tfrepro.explain.experiment import Experiment
from tfrepro.model import Verdict
from tfrepro.question import Settings, for_target
from tfrepro.question.suite import PASSES, SuiteQuestion
from tfrepro.source.script import Source
from tfrepro.standalone.failing_test import failing_test, symptom_pattern, with_timeout
from tfrepro.standalone.scripts import scripts_for, with_variables
from tfrepro.targets import CaseTests, Project, Script, Target
from tfrepro.trials.lab import Lab


@dataclass(frozen=True)
class Subject:
    target: Target
    settings: Settings
    notes: list[str] = field(default_factory=list)


def first_experiment(
    target: Target, settings: Settings, good: Lab, bad: Lab
) -> tuple[Experiment, list[str]]:
    """Raises `Inconclusive` unless the two releases are seen to differ. Also gives notes."""
    failure = None
    for each in _subjects(target, settings, good, bad):
        try:
            return Experiment(each.target, each.settings, good, bad), each.notes
        except Inconclusive as reason:
            failure = reason
    assert failure, "there is always one subject"
    raise failure


def _subjects(target: Target, settings: Settings, good: Lab, bad: Lab) -> Iterator[Subject]:
    asked, question = for_target(target, settings)
    if isinstance(asked, CaseTests):
        yield from _of_case(asked, settings, good, bad)
    elif isinstance(asked, Project) and isinstance(question, SuiteQuestion):
        yield _of_suite(asked, question, good, bad)
    else:
        yield Subject(asked, question.settings)


def _of_case(tests: CaseTests, settings: Settings, good: Lab, bad: Lab) -> Iterator[Subject]:
    """Its failing test, as a script. A slow workload is timed against the good release."""
    case = tests.case
    progress.say(f"Running {case.id} on {bad.title}")
    result, call = failing_test(_likeliest_test(tests, good, bad), bad, thorough=False)
    notes = [f"This explains {result.test}."]
    for lab in (good, bad):
        with_timeout(lab, call)

    def script(content: bytes) -> Script:
        return Script(
            Source(case.repro, with_variables(Source(case.repro, content), call.variables))
        )

    if call.assertion == "not_slower":
        timing = replace(settings, on="time", workload=call.settings["subject"])
        yield Subject(script(tests.script.source.content), timing, notes)
    expecting = replace(settings, expect=symptom_pattern(result, call))
    for content in (*scripts_for(tests.script.source, call), tests.script.source.content):
        yield Subject(script(content), expecting, notes)


def _likeliest_test(tests: CaseTests, good: Lab, bad: Lab) -> CaseTests:
    """One that was measured to change between the two, which spares running the others."""
    results = [each for each in measured_results(tests.case) if each.setup.is_plain]
    seen = {(each.test, each.setup.version): each.verdict for each in results}
    changing = (
        test
        for (test, version), verdict in seen.items()
        if (version, verdict) == (bad.version, Verdict.REPRODUCED)
        and seen.get((test, good.version)) == Verdict.CLEAN
    )
    return replace(tests, test=tests.test or next(changing, None) or "")


def _of_suite(project: Project, question: SuiteQuestion, good: Lab, bad: Lab) -> Subject:
    for lab in (good, bad):
        progress.say(f"Running the tests on {lab.title}")
        question.visit(project, lab)
    question.compare(project, good, bad)
    watched = question.watched or []
    broken = [test for test in watched if question.state_of(question.runs[good], test) is PASSES]
    if not broken:
        raise Inconclusive(f"No test passes on {good.title} and fails on {bad.title}.")
    note = f"This explains {broken[0]}."
    if broken[1:]:
        note += f" {len(broken) - 1} more fail: name one, to have it explained."
    return Subject(project.narrowed(broken[:1]), question.settings, [note])
