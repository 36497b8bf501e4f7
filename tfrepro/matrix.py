"""Runs every target on every release: `tfrepro run` and `tfrepro matrix`."""

import contextlib
import functools
from collections import Counter, defaultdict
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path

from tfrepro import progress
from tfrepro.bugs import Settings
from tfrepro.errors import UsageError
from tfrepro.experiments.evidence import start_soon
from tfrepro.experiments.survey import Survey
from tfrepro.model import Options, Result, Verdict, overall
from tfrepro.results.resume import Shard, finished_in
from tfrepro.results.store import ResultLog
from tfrepro.targets import Name, Target, resolve
from tfrepro.targets.case_runner import TestChoice
from tfrepro.targets.case_tests import no_such_test
from tfrepro.threads import as_they_finish
from tfrepro.trials.lab import Lab, subjects_of
from tfrepro.trials.pool import Labs

Listener = Callable[[Result], None]

_MOST_LABS_AHEAD = 4


def run(
    targets: Iterable[Name] = (),
    tf: str | None = None,
    *,
    python: str | Path | None = None,
    options: Options | None = None,
    corpus: Path | None = None,
    expect: str | None = None,
    keyword: str | None = None,
    slow: bool = False,
    thorough: bool = False,
    jobs: int = 1,
    shard: str | None = None,
    results: Path | None = None,
    resume: bool = False,
    on_result: Callable[[Result], None] = lambda result: None,
) -> list[Result]:
    """Give the verdicts of `targets` (by default, the whole corpus) on the releases in `tf`.

    The arguments are those of `tfrepro run`. A list of words among the targets is a command.
    `on_result` sees each new result as it arrives.
    """
    choice = choose_tests(keyword, slow, thorough, jobs, shard, results, resume)
    matrix = Matrix(list(targets), corpus, Settings(expect=expect), choice, options)
    return matrix.run(tf, python, results, on_result)


def choose_tests(
    keyword: str | None,
    slow: bool,
    thorough: bool,
    jobs: int,
    shard: str | None,
    results: Path | None,
    resume: bool,
) -> TestChoice:
    """Read the flags that say which tests run."""
    if resume and not results:
        raise UsageError("--resume carries on from a file: name it with --results.")
    return TestChoice(
        keyword=keyword,
        slow=slow,
        thorough=thorough,
        jobs=jobs,
        shard=Shard.parse(shard) if shard else None,
        resume_from=results if resume else None,
    )


def failing_tests(results: Sequence[Result]) -> list[Result]:
    """Pick the failures of a project's own tests, which unlike a case's nobody expects."""
    return [
        result
        for result in results
        if result.verdict == Verdict.REPRODUCED
        and result.command
        and (result.test or {"pytest", "unittest"}.intersection(result.command))
        and "--on" not in result.flags
    ]


def exit_code(results: Sequence[Result]) -> int:
    """Fail for a contradiction, a project's failing test or no verdict, but not for a known bug."""
    verdict = overall(results)
    contradicts = any(result.surprise == "contradiction" for result in results)
    if verdict != Verdict.ERROR and (contradicts or failing_tests(results)):
        return 1
    return 0 if verdict.is_decided else verdict.exit_code


class Matrix:
    """Targets that are ready to run. Making one refuses bad usage, and builds nothing."""

    def __init__(
        self,
        names: Sequence[Name],
        corpus: Path | None,
        settings: Settings,
        choice: TestChoice,
        options: Options | None,
    ) -> None:
        settings.check()
        compares = settings.on != "symptom"
        if compares:
            choice = _for_comparing(choice, settings, names)
        targets = resolve(names, corpus, in_project=bool(options and options.requirements) or None)
        if choice.keyword:
            targets = [target.filtered(choice.keyword) for target in targets]
        if settings.expect is not None and all(target.case for target in targets):
            raise UsageError(
                "--expect is for plain scripts: a case names its symptom in `affects`."
            )
        self._targets = [target.program for target in targets] if compares else targets
        self._settings, self._choice, self._options = settings, choice, options
        self._surveys = {target: Survey(target, settings) for target in self._targets if compares}

    @property
    def groups(self) -> list[dict[str, object]]:
        """Each output of a script, with the releases that printed it, after `--on output`."""
        return [
            {"target": target.name, **asdict(group)}
            for target, survey in self._surveys.items()
            for group in survey.groups
        ]

    def run(
        self,
        tf: str | None,
        python: str | Path | None,
        log: Path | None,
        on_result: Listener,
        on_reused: Listener = lambda result: None,
    ) -> list[Result]:
        """Run the targets on one release after the other, and add each new result to the log."""
        subjects = subjects_of(tf, python)
        if self._settings.is_of_cost and len(subjects) < 2:
            raise UsageError(f"--on {self._settings.on} compares releases: give --tf two or more.")
        selector = ",".join(map(str, subjects))
        found: list[Result] = []
        with Labs(self._options) as pool:
            labs = [pool.of(subject) for subject in subjects]
            writer = ResultLog(log) if log else None
            stored = self._stored_results()
            for number, lab in enumerate(labs):
                self._look_ahead(pool, labs[number:])
                results = self._reusable(lab, stored)
                for result in results:
                    on_reused(result)
                with contextlib.closing(self._new_results(lab, [*results], selector)) as stream:
                    for result in stream:
                        if writer:
                            writer.add(result)
                        on_result(result)
                        results.append(result)
                lab.close()  # a comparison of costs opens the first one again
                found += self._in_the_order_given(results)
        self._require_results(found)
        return _without_lone_verdicts(found, writer) if self._settings.is_of_cost else found

    def _look_ahead(self, pool: Labs, labs: Sequence[Lab]) -> None:
        """Get the first of these labs ready, and the next ones as far as cores are idle."""
        choice = self._choice
        may_skip_labs = choice.resume_from or choice.shard
        if len(labs) < 2 or self._settings.is_of_cost or may_skip_labs or choice.jobs > 1:
            return
        if self._targets:
            pool.look_ahead(
                labs[:_MOST_LABS_AHEAD], functools.partial(start_soon, self._targets[0])
            )

    def _stored_results(self) -> dict[str, list[list[Result]]]:
        """Read, for each target's name, the results of each of its tests from the newest on."""
        names = [target.name for target in self._targets]
        stored = defaultdict(list)
        for results in finished_in(self._choice.resume_from, names).values():
            stored[results[0].target].append(results)
        return stored

    def _reusable(self, lab: Lab, stored: Mapping[str, list[list[Result]]]) -> list[Result]:
        """Pick the newest result of each test for which nothing that it depends on has changed."""

        @functools.cache
        def key_of(target: Target, inputs: tuple[str, ...]) -> str:
            return target.key(lab, target.spec_in(lab, self._settings.expect, self._choice), inputs)

        found = []
        for target in self._targets:
            for results in stored.get(target.name, []):
                if not target.can_reuse(results[0].test or ""):
                    continue
                for result in results:
                    if result.key == key_of(target, tuple(result.inputs)):
                        found.append(result)
                        break
        return found

    def _new_results(
        self, lab: Lab, done: Sequence[Result], selector: str
    ) -> Generator[Result, None, None]:
        if self._surveys:
            compare = functools.partial(self._compare, lab=lab, selector=selector)
            yield from as_they_finish(compare, self._targets, self._choice.jobs)
            return
        by_kind = defaultdict(list)
        for target in self._targets:
            by_kind[type(target)].append(target)
        for kind, targets in by_kind.items():
            yield from kind.results_of(targets, lab, self._settings.expect, self._choice, done)

    def _compare(self, target: Target, lab: Lab, selector: str) -> Result:
        """Hold a target's output or cost against those on the releases before this one."""
        outcome = self._surveys[target].outcome_in(lab)
        spec = lab.spec()
        if not isinstance(spec.tf, Path):
            spec = replace(spec, tf=selector)  # repeating the result takes all the releases
        result = target.result(lab, outcome, spec.flags + self._settings.flags)
        if not (self._settings.is_of_cost and outcome.verdict.is_decided):
            return result
        text = outcome.symptom.message if outcome.symptom else outcome.notes[0]
        return replace(result, figures=[{"kind": self._settings.on, "text": text}])

    def _in_the_order_given(self, results: list[Result]) -> list[Result]:
        order = {target.name: number for number, target in enumerate(self._targets)}
        return sorted(results, key=lambda result: order.get(result.target, len(order)))

    def _require_results(self, found: Sequence[Result]) -> None:
        """Raise `UsageError` if `-k`, or the name of a case's test, selected nothing."""
        keyword = self._choice.keyword
        if self._choice.shard or (keyword and found):
            return
        if keyword:
            raise UsageError(
                f"No test matches -k {keyword!r}: `tfrepro show ID` lists a case's tests."
            )
        answered = {result.target for result in found}
        for target in self._targets:
            if target.test and target.name not in answered:
                raise no_such_test(target)


def _for_comparing(choice: TestChoice, settings: Settings, names: Sequence[Name]) -> TestChoice:
    """Refuse the flags that pick tests, since `--on` runs each file whole on every release."""
    given = {
        "-k": choice.keyword,
        "--slow": choice.slow,
        "--thorough": choice.thorough,
        "--resume": choice.resume_from,
        "--shard": choice.shard,
    }
    if refused := [flag for flag, value in given.items() if value]:
        raise UsageError(
            f"--on {settings.on} runs scripts whole, and takes no {' or '.join(refused)}."
        )
    if not names:
        raise UsageError(f"--on {settings.on} needs a target: name a script.")
    if choice.jobs > 1 and (settings.is_of_cost or len(names) == 1):
        progress.say(f"--jobs has no effect here: --on {settings.on} takes one run at a time.")
    return replace(choice, jobs=1) if settings.is_of_cost else choice


def _without_lone_verdicts(results: list[Result], writer: ResultLog | None) -> list[Result]:
    """Take back the verdict on a cost that no other release could be compared with."""
    verdicts = Counter(result.target for result in results if result.verdict.is_decided)
    corrected = []
    for result in results:
        if result.verdict.is_decided and verdicts[result.target] == 1:
            reason = "no other release could be compared with it"
            corrected.append(replace(result, verdict=Verdict.INCONCLUSIVE, reason=reason))
            if writer:
                writer.add(corrected[-1])
        else:
            corrected.append(result)
    return corrected
