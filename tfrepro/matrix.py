"""Asks one question of every target on every release: `tfrepro run` and `tfrepro matrix`."""

import contextlib
from collections import defaultdict
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import replace
from pathlib import Path

from tfrepro import progress
from tfrepro.errors import UsageError
from tfrepro.model import Options, Outcome, Result, Verdict, overall
from tfrepro.question import Question, Settings, new_question
from tfrepro.question.output import OutputQuestion
from tfrepro.results.resume import Shard, case_key, finished_in
from tfrepro.results.store import ResultLog
from tfrepro.targets import CaseTests, Name, Project, Script, resolve
from tfrepro.targets.case_runner import TestChoice, run_cases
from tfrepro.trials.commands import AFTERWARDS, WHOLE
from tfrepro.trials.lab import Lab, subjects_of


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
    """The verdicts of `targets` (by default, the whole corpus) on the releases that `tf` names.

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
    """Known bugs are no failure in a matrix. Contradictions, failing tests and no verdict are."""
    verdict = overall(results)
    contradicts = any(result.surprise == "contradiction" for result in results)
    if verdict != Verdict.ERROR and (contradicts or failing_tests(results)):
        return 1
    return 0 if verdict.is_decided else verdict.exit_code


class Matrix:
    def __init__(
        self,
        names: Sequence[Name],
        corpus: Path | None,
        settings: Settings,
        choice: TestChoice,
        options: Options | None,
    ) -> None:
        new_question(settings)  # refuses bad settings, even if there is no script to ask
        self._settings, self._compares = settings, settings.on != "symptom"
        self._choice = _for_comparing(choice, settings, names) if self._compares else choice
        self._options = options
        targets = resolve(names, corpus, in_project=bool(options and options.requirements) or None)
        if self._compares:
            targets = [each if isinstance(each, Project) else each.script for each in targets]
        scripts = [_chosen(each, choice) for each in targets if isinstance(each, Script | Project)]
        if settings.expect is not None and not scripts:
            raise UsageError(
                "--expect is for plain scripts: a case names its symptom in `affects`."
            )
        self._cases = [each for each in targets if isinstance(each, CaseTests)]
        # A project's tests each have a result, unless it is compared as a whole.
        self._projects = [p for p in scripts if isinstance(p, Project) and not self._compares]
        self._questions: dict[Script | Project, Question] = {
            each: new_question(settings) for each in scripts if each not in self._projects
        }

    @property
    def groups(self) -> list[dict[str, object]]:
        """With `--on output`: each output of a script, and the releases that printed it."""
        return [
            {"target": script.name, **group}
            for script, question in self._questions.items()
            for group in (question.groups if isinstance(question, OutputQuestion) else ())
        ]

    def run(
        self,
        tf: str | None,
        python: str | Path | None,
        log: Path | None,
        on_result: Callable[[Result], None],
        on_reused: Callable[[Result], None] = lambda result: None,
    ) -> list[Result]:
        labs = [Lab(subject, self._options) for subject in subjects_of(tf, python)]
        if self._settings.is_of_cost and len(labs) < 2:
            raise UsageError(f"--on {self._settings.on} compares releases: give --tf two or more.")
        self._selector = ",".join(str(lab.subject) for lab in labs)
        writer = ResultLog(log) if log else None
        names = [target.name for target in (*self._questions, *self._projects)]
        finished = finished_in(self._choice.resume_from, names)
        order = {script.name: number for number, script in enumerate(self._questions)}
        found: list[Result] = []
        with contextlib.ExitStack() as stack:
            for lab in map(stack.enter_context, labs):
                start = len(found)
                found += self._reusable(lab, finished)
                done = found[start:]
                for result in done:
                    on_reused(result)
                for stream in (
                    self._run_scripts(lab, done),
                    self._run_projects(lab, done),
                    self._run_cases(lab),
                ):
                    for result in stack.enter_context(contextlib.closing(stream)):
                        if writer:
                            writer.add(result)
                        on_result(result)
                        found.append(result)
                lab.close()
                found[start:] = sorted(found[start:], key=lambda r: order.get(r.target, len(order)))
        self._require_results(found)
        for index in _lone_anchors(found) if self._settings.is_of_cost else ():
            reason = "no other release could be compared with it"
            found[index] = replace(found[index], verdict=Verdict.INCONCLUSIVE, reason=reason)
            if writer:
                writer.add(found[index])
        return found

    def _reusable(self, lab: Lab, finished: dict[str, list[Result]]) -> list[Result]:
        """The earlier results of these targets, where nothing that they depend on has changed."""
        found, spec = [], lab.spec(self._settings.expect)
        for script in (each for each in self._questions if isinstance(each, Script)):
            earlier = finished.get("::".join(filter(None, [script.name, script.test])), [])
            found += [r for r in earlier if r.key == script.key(lab, spec, r.inputs)][:1]
        by_target = defaultdict(list)
        for earlier in finished.values():
            by_target[earlier[0].target].append(earlier)
        for project in self._projects if finished else ():
            key = project.key(lab, spec)
            for earlier in by_target[project.name]:
                found += [r for r in earlier if r.key == key and r.test != AFTERWARDS][:1]
        for each in self._cases if finished else ():
            key = case_key(lab, each.case.contents, thorough=self._choice.thorough)
            for earlier in by_target[each.case.id]:
                test = earlier[0].test or ""
                if each.test in ("", test, test.split("[")[0]):
                    found += [result for result in earlier if result.key == key][:1]
        return found

    def _run_scripts(self, lab: Lab, done: Sequence[Result]) -> Generator[Result, None, None]:
        """Give each result as soon as it is there, so that Ctrl-C loses none."""
        shard, names = self._choice.shard, {(each.target, each.test or "") for each in done}
        due = [each for each in self._questions if (each.name, each.test) not in names]
        due = [each for each in due if not shard or shard.takes(each.name)]

        def survey(script: Script | Project) -> Result:
            outcome = self._questions[script].survey(script, lab)
            spec = lab.spec(self._settings.expect)
            if isinstance(script, Script) and not self._compares:
                key = script.key(lab, spec, outcome.inputs)
                return script.result(lab, outcome, spec.flags, key=key)
            spec = spec if isinstance(spec.tf, Path) else replace(spec, tf=self._selector)
            return self._with_cost(
                script.result(lab, outcome, spec.flags + self._settings.flags), outcome
            )

        if self._choice.jobs == 1:
            yield from map(survey, due)
            return
        pool = ThreadPoolExecutor(self._choice.jobs)
        try:
            yield from (each.result() for each in as_completed(pool.submit(survey, s) for s in due))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)  # closing the lab ends what still runs

    def _run_projects(self, lab: Lab, done: Sequence[Result]) -> Generator[Result, None, None]:
        shard, spec = self._choice.shard, lab.spec(self._settings.expect)
        for project in (each for each in self._projects if not shard or shard.takes(each.name)):
            finished = [each.test or WHOLE for each in done if each.target == project.name]
            fields = {"key": project.key(lab, spec), "fingerprint": project.fingerprint}
            for test, outcome in project.runner.run(lab, done=finished, expect=spec.expect):
                yield project.runner.result(lab, test, outcome, spec.flags, **fields)

    def _with_cost(self, result: Result, outcome: Outcome) -> Result:
        if not (self._settings.is_of_cost and outcome.verdict.is_decided):
            return result
        text = outcome.symptom.message if outcome.symptom else outcome.notes[0]
        return replace(result, figures=[{"kind": self._settings.on, "text": text}])

    def _run_cases(self, lab: Lab) -> Generator[Result, None, None]:
        return run_cases([(each.case, each.test) for each in self._cases], lab, self._choice)

    def _require_results(self, found: Sequence[Result]) -> None:
        keyword = self._choice.keyword
        if self._choice.shard:
            return
        if keyword and not found:
            raise UsageError(
                f"No test matches -k {keyword!r}: `tfrepro show ID` lists a case's tests."
            )
        for each in () if keyword else self._cases:
            if each.test and not any(result.target == each.case.id for result in found):
                raise each.no_such_test()


def _chosen(target: Script | Project, choice: TestChoice) -> Script | Project:
    if isinstance(target, Project) and target.has_tests and choice.keyword:
        return Project.running([*target.command.words, "-k", choice.keyword])
    return target


def _for_comparing(choice: TestChoice, settings: Settings, names: Sequence[Name]) -> TestChoice:
    """`--on` runs a file as a whole, and every release is compared with the others."""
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


def _lone_anchors(results: list[Result]) -> list[int]:
    """Find the releases that others were to be compared with, where none of those could be."""
    decided = {index: each.target for index, each in enumerate(results) if each.verdict.is_decided}
    return [index for index, target in decided.items() if [*decided.values()].count(target) == 1]
