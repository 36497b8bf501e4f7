"""One bug on one release: see it, bisect, shrink, try the nightly, and gather the facts."""

import re
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

from tfrepro import progress
from tfrepro.bisect import Bisection
from tfrepro.bisect.session import Bisector
from tfrepro.corpus import Case
from tfrepro.corpus.lookup import entries_of
from tfrepro.corpus.matching import FailingScript, KnownBugs
from tfrepro.errors import ToolError, Untestable, UsageError
from tfrepro.minimize.bug import Bug
from tfrepro.minimize.session import Shrinking
from tfrepro.model import Result, Symptom
from tfrepro.model.logs import without_colours
from tfrepro.model.runspec import name_of
from tfrepro.model.units import format_size
from tfrepro.question import Settings, new_question
from tfrepro.releases import packed, select
from tfrepro.report import blame, evidence, history, issue, logs, origin, wording
from tfrepro.report.culprit import Culprit, find_culprit
from tfrepro.report.last_run import LastRun, LastRunner
from tfrepro.results.privacy import Scrubber
from tfrepro.source.script import Source
from tfrepro.standalone import scripts as standalone
from tfrepro.standalone.failing_test import failing_test, symptom_pattern, with_timeout
from tfrepro.targets import CaseTests, Script, Target
from tfrepro.targets.case_tests import no_such_test
from tfrepro.trials.lab import Lab
from tfrepro.trials.workspace import named_entries

SCRIPT = "repro.py"


def as_asked(target: Target, settings: Settings) -> tuple[Target, Settings]:
    """A case whose test only runs its script is that script, with the symptom of its marks."""
    if isinstance(target, CaseTests):
        if target.test and not target.case.has_test(target.test):
            raise no_such_test(target)
        if settings.on == "symptom" and not origin.only_runs_its_script(target.case):
            return target, Settings()
        if settings.on == "symptom" and settings.expect is None:
            settings = replace(settings, expect=origin.symptom_of(target.case))
        source = standalone.with_display(target.source)
        content = standalone.with_variables(source, target.case.marks.variables)
        return Script(Source(source.path, content)), settings
    return Script(standalone.with_display(target.source), target.test), settings


class Investigation:
    def __init__(
        self, target: Target, settings: Settings, bad: Lab, good: Lab | None, *, thorough: bool
    ) -> None:
        """Make the script that will be posted, and see it show the bug."""
        self._prose = origin.prose_of(target)
        self._case = target.case
        target, self._settings = as_asked(target, settings)
        source = target.source
        self._bad, self._good, self._test = bad, good, target.require_script().test
        self._path = source.path.with_name(SCRIPT)  # as tracebacks will name it
        self._variables = dict(bad.spec().options.variables)
        self._scrub = Scrubber(self._variables)
        self._tests: CaseTests | None = None
        self._result: Result | None = None
        self._bisection: Bisection | None = None
        self._is_measured = self._shows_on_the_nightly = False
        self._remarks: list[str] = []  # for the issue, where `notes` are for the user
        candidates = [evidence.Candidate(standalone.running_its_tests(source))]
        if isinstance(target, CaseTests):
            self._result, call = failing_test(target, bad, thorough=thorough)
            self._tests = CaseTests(target.case, self._result.test or "")
            self._settings = replace(settings, expect=symptom_pattern(self._result, call))
            self._is_measured = bool(call.assertion)
            self._variables |= call.variables
            with_timeout(bad, call)
            candidates = list(evidence.candidates_of_case(source, call))
        self._bug, self.notes = evidence.first_that_shows(
            evidence.for_posting(candidates, self._path, self._variables, self._scrub),
            lambda content: self._establish(content, good),
        )
        self._draft, self._first = self._bug.start, Source(self._path, self._bug.start.content)

    def _establish(self, content: bytes, good: Lab | None) -> Bug:
        script = Script(Source(self._path, content), self._test)
        return Bug(new_question(self._settings), script, self._bad, good)

    @property
    def _posted(self) -> Source:
        return self._first.revised(self._draft.content)

    @property
    def companions(self) -> list[Path]:
        """What the script needs beside it: its modules, what it read there, and --data."""
        script, shown = self._posted, self._bug.question.shown
        read = set(shown.inputs if shown else ()) & set(named_entries(script, self._path.parent))
        beside = {*script.local_modules, *(self._path.with_name(name) for name in read)}
        return [*sorted(beside), *self._bad.options.data]

    def passed_over(self, latest: str) -> None:
        """Tell the user and the reader that the newest release did not show it."""
        which = packed.qualify("the latest release")
        self._remarks.append(f"It could not be shown on {latest}, {which}.")
        self.notes.append(
            f"The bug does not show on {latest}, so the report is of {self._bad.subject}. "
            "If it is fixed, there may be nothing to post."
        )

    def bisect(self, known: Bisection | None) -> None:
        """A case by its test, which has the statistics, and a script as it will be posted."""
        tests = self._tests
        question = new_question(Settings() if tests else self._settings)
        search = Bisector(tests or Script(self._first, self._test), question, self._bad.options)
        good = str(self._good.subject) if self._good else None
        self._bisection = known or search.run(SCRIPT, good, str(self._bad.subject), [])
        if not self._bisection.boundaries:
            self.notes += self._bisection.notes[:1]

    def require_blame(self) -> None:
        """Raise `Inconclusive` if only this release was tried, and nothing points at TensorFlow."""
        shown = self._bug.question.shown
        is_vouched_for = self._good or self._case or self._settings.expect is not None
        has_changed = self._bisection and _nearest_good(self._bisection)
        if is_vouched_for or has_changed or not (shown and shown.symptom):
            return
        path = self._path.parent / shown.symptom.file
        source = Source(path) if path != self._path and path.is_file() else self._first
        blame.require_evidence(shown.symptom, source)

    def shrink(self, minutes: float) -> None:
        if self._is_measured:
            self.notes.append(
                "The script was not shrunk, since that would wear its measuring down."
            )
            return
        nearest = _nearest_good(self._bisection) if self._bisection and not self._good else None
        with Lab(select(nearest)[0], self._bad.options) if nearest else nullcontext() as good:
            if good:
                self._bug = self._establish(self._draft.content, good)
            self._draft = Shrinking(self._bug, minutes).run()
            self._check_the_bisection(known={nearest, str(self._bad.subject)})
        self.notes += self._bug.advice

    def _check_the_bisection(self, known: set[str | None]) -> None:
        """It was of the long script. Say so if the short one differs at a boundary."""
        boundaries = self._bisection.boundaries if self._bisection else []
        sides = {side.release: side.verdict for each in boundaries for side in each.sides}
        for release, verdict in sides.items():
            if release in known or verdict not in ("clean", "reproduced"):
                continue
            with Lab(select(release)[0], self._bad.options) as lab:
                try:
                    agrees = self._bug.shows_on(lab, self._draft) == (verdict == "reproduced")
                except Untestable:
                    agrees = False
            if not agrees:
                self._remarks.append(
                    f"The releases were tried with a longer script. On {release}, "
                    "the one below behaves otherwise."
                )

    def conclude(self, corpus: Path | None, *, nightly: bool) -> issue.Facts:
        question = self._bug.question
        assert question.shown, "the bug was confirmed"
        progress.say("Running the script once more, for its log")
        script = Script(self._posted, self._test)
        last = LastRunner(script, self._bad, question.shown, is_flaky=bool(question.notes)).run()
        self.notes = [n for n in self.notes if not any(each in n for each in last.dropped)]
        nightly = nightly and not packed.current()  # which can fetch none
        return self._facts(last, self._try_the_nightly(last) if nightly else "Not tested.", corpus)

    def _try_the_nightly(self, last: LastRun) -> str:
        extras = tuple(each for each in self._bad.options.extras if each in last.needed)
        options = replace(self._bad.options, cuda=None, cuda_home=None, extras=extras)
        try:
            (release,) = select("nightly")
            progress.say(f"Trying the nightly, {release}")
            with Lab(release, options) as lab:
                shows = self._shows_on_the_nightly = self._bug.shows_on(lab, self._draft)
        except (Untestable, UsageError) as reason:
            progress.say(str(reason))
            is_about_us = re.search(r"tfrepro|--\w", str(reason))
            return f"Not tested: {'the script cannot run there.' if is_about_us else reason}"
        except ToolError as reason:
            progress.say(str(reason))  # it may name the user's index, which a report must not
            return "Not tested: the nightly could not be installed or run."
        return f"Yes, on {release}." if shows else f"No: it does not show on {release}."

    def _plain(self, text: str) -> str:
        """Name the user's files as the reader will have them, and take out what is private."""
        text = text.replace(str(self._path), SCRIPT)
        text = text.replace(f'File "{self._path.parent}/', 'File "')
        text = logs.from_the_folder(text, self._path.parent.resolve())
        return self._scrub(without_colours(text))

    def _facts(self, last: LastRun, nightly: str, corpus: Path | None) -> issue.Facts:
        plain, result, question, case = self._plain, self._result, self._bug.question, self._case
        script, is_a_failure = self._posted, self._settings.on == "symptom"
        symptom = last.outcome.symptom if is_a_failure else None
        symptom = symptom and replace(
            symptom, message=plain(symptom.message), statement=plain(symptom.statement)
        )
        culprit = find_culprit(script, symptom)
        self._bad.worker()  # an interpreter of the user's own is described by its worker
        variables = {name: plain(value) for name, value in self._variables.items()}
        setup = replace(self._bad.setup, pins=last.pins, variables=variables)
        is_in_keras = culprit.is_in_keras and self._has_keras_3(last)
        where = f"TensorFlow {setup.release}"
        where = f"Keras {last.pins['keras']} with {where}" if is_in_keras else where
        seen = (result and result.symptom) or question.actual
        does = wording.conduct(culprit, symptom, self._settings.on, seen.partition(":")[0])
        heading = plain(self._prose.heading)
        title = wording.title(culprit, does, symptom, heading)
        if self._tests and heading:  # a written case's first line states its bug
            title = wording.shortened(heading)
        log = plain(logs.readable("\n".join(last.outcome.log)))
        packages = _packages_that_matter(last, culprit, log)
        notes = [
            *self._remarks,
            *question.notes,
            *(f"It needs `{path.name}` beside it." for path in self.companions),
            *_on_filtering(last, culprit),
        ]
        expected = evidence.expectation_of(result) if result else question.expected
        if symptom and symptom.is_own_check and not culprit.raiser:
            expected = expected.replace("it runs to its end", "the script's check passes")
        paragraphs = [f"{heading}."] * (heading not in title) + list(self._prose.paragraphs)
        return issue.Facts(
            setup=setup,
            is_performance=self._is_measured or self._settings.is_of_cost,
            is_in_keras=is_in_keras,
            title=title,
            summary=wording.summary(culprit, does, None if self._is_measured else symptom, where),
            description=list(map(plain, paragraphs)),
            expected=plain(expected),
            actual=_in_a_line(symptom) if symptom else plain(question.actual),
            figures=[plain(each["text"]) for each in result.figures[-1:]] if result else [],
            notes=list(map(plain, notes)),
            packages=packages,
            nightly=plain(nightly),
            shows_on_the_nightly=self._shows_on_the_nightly,
            card_memory=format_size(self._bad.card.memory) if self._bad.card else None,
            history=plain(
                history.describe(self._bisection, ["python", *packages], is_in_keras=is_in_keras)
                if self._bisection
                else ""
            ),
            similar=self._similar(seen, culprit, corpus),
            origin=case,
            script=script.text,
            log=log,
        )

    def _similar(self, seen: str, culprit: Culprit, corpus: Path | None) -> list[Case]:
        """A case that lacks the failing call would only lead a reader astray."""
        function = culprit.call.rpartition(".")[2]
        known = KnownBugs(entries_of(corpus), device=self._bad.options.device)
        found = [entry.case for entry in known.matching(FailingScript(self._posted.text, seen))[:3]]
        return [c for c in found if c != self._case and function in Source(c.repro).text]

    def _has_keras_3(self, last: LastRun) -> bool:
        """Whether the script's Keras is the standalone one, and not the one inside TensorFlow."""
        variables = {**self._variables, **self._posted.early_variables}
        is_legacy = variables.get("TF_USE_LEGACY_KERAS", "").lower() in ("1", "true")
        major = last.pins.get("keras", "0").partition(".")[0]
        return major.isdigit() and int(major) >= 3 and not is_legacy


def _nearest_good(bisection: Bisection) -> str | None:
    sides = (side for boundary in bisection.boundaries for side in boundary.sides)
    return next((side.release for side in sides if side.verdict == "clean"), None)


def _in_a_line(symptom: Symptom) -> str:
    """Without a message, the statement says something only if it is the script's own check."""
    return str(symptom) if symptom.headline or symptom.raised_by_script else symptom.name


def _packages_that_matter(last: LastRun, culprit: Culprit, log: str) -> list[str]:
    own = {"numpy": True, "keras": culprit.uses_keras, "protobuf": "protobuf" in log}
    return [*(name for name, matters in own.items() if matters), *map(name_of, last.needed)]


def _on_filtering(last: LastRun, culprit: Culprit) -> list[str]:
    """A reader who runs the script gets a shorter traceback, and should know why."""
    hides = any("traceback_utils.py" in part for part in last.outcome.log)
    note = "The log was taken with traceback filtering turned off, to show the library's frames."
    return [note] if last.is_unfiltered and culprit.raiser and hides else []
