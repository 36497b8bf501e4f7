"""Makes the script that is posted, from a user's script or from a case."""

import re
from collections.abc import Iterator
from dataclasses import replace

from tfrepro.bugs import Settings
from tfrepro.experiments import traceable
from tfrepro.model.secrets import is_secret
from tfrepro.report import origin
from tfrepro.report.reproducer import SCRIPT, FailedTest, Reproducer
from tfrepro.results.privacy import Scrubber
from tfrepro.source.parsing import parse
from tfrepro.source.rewriting import as_utf8
from tfrepro.source.script import Source
from tfrepro.standalone import scripts as standalone
from tfrepro.standalone.failing_test import failing_test, symptom_pattern, timeout_of_the_script
from tfrepro.targets import CaseTests, Script, Target
from tfrepro.targets.case_tests import no_such_test
from tfrepro.trials.lab import Lab

# Python and the loader have read these before a script can set them.
_READ_AT_START = re.compile(r"PYTHON\w+|LD_\w+|MALLOC_\w+|PATH")
_WAS_SCRUBBED = "Names, paths or secrets were taken out of repro.py."
_KEEPS_A_NAME = "repro.py needs a word that is also your user or host name, so it has kept that."


def as_asked(target: Target, settings: Settings) -> tuple[Target, Settings]:
    """Give what to run in search of the bug, and how to ask.

    A case whose test only runs its script is that script, with the symptom of its marks.
    """
    if target.script is None:
        return target, settings
    case = target.case
    if case is None:
        return Script(standalone.with_display(target.source), target.test), settings
    if target.test and not case.has_test(target.test):
        raise no_such_test(target)
    if settings.on == "symptom" and not origin.only_runs_its_script(case):
        return target, Settings()
    if settings.on == "symptom" and settings.expect is None:
        settings = replace(settings, expect=origin.symptom_of(case))
    source = standalone.with_display(target.source)
    return Script(
        Source(source.path, standalone.with_variables(source, case.marks.variables))
    ), settings


def reproducers(
    target: Target, settings: Settings, lab: Lab, *, thorough: bool
) -> Iterator[Reproducer]:
    """Offer scripts to post, the best first. None of them has been run yet."""
    asked, how = as_asked(target, settings)
    start = Reproducer(target=asked, settings=how, variables=lab.spec().options.variables)
    if asked.case:
        tests = CaseTests(asked.case, asked.test)
        yield from _of_a_test(tests, replace(start, settings=settings), lab, thorough=thorough)
    else:
        yield from _fit_to_post(start, standalone.running_its_tests(asked.source))


def _of_a_test(
    tests: CaseTests, start: Reproducer, lab: Lab, *, thorough: bool
) -> Iterator[Reproducer]:
    """Run the case, and offer scripts that make the call of its failing test."""
    result, call = failing_test(tests, lab, thorough=thorough)
    failed = CaseTests(tests.case, result.test or "")
    start = Reproducer(
        target=replace(tests.script, timeout=timeout_of_the_script(call, lab)),
        settings=replace(start.settings, expect=symptom_pattern(result, call)),
        variables={**start.variables, **call.variables},
        failed_test=FailedTest(failed, result, is_measured=bool(call.assertion)),
    )
    for content in standalone.scripts_for(tests.source, call):
        yield from _fit_to_post(start, content)
    note = f"{call.test} needs the host, so repro.py is the case's own, with its reported input."
    yield from _fit_to_post(replace(start, notes=[note]), tests.source.content)


def _fit_to_post(start: Reproducer, content: bytes) -> Iterator[Reproducer]:
    """Write the variables into the script, and take out what is private."""
    path = start.target.source.path.with_name(SCRIPT)  # as tracebacks will name it
    public = {
        name: value
        for name, value in start.variables.items()
        if not (is_secret(name, value) or _READ_AT_START.fullmatch(name))
    }
    text = Source(path, standalone.with_variables(Source(path, content), public)).text
    scrub = Scrubber(dict(start.variables))
    private, with_names = scrub(text), scrub(text, names=False)  # a user may be called max
    offers = [(private, [] if private == text else [_WAS_SCRUBBED])]
    if with_names != private:
        offers.append((with_names, [_KEEPS_A_NAME]))
    for scrubbed, notes in offers:
        if parse(as_utf8(scrubbed)):
            script = replace(start.target.require_script(), source=Source(path, as_utf8(scrubbed)))
            yield replace(start, target=traceable(script), notes=[*start.notes, *notes])
