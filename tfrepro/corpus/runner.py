"""Runs targets on releases. Scripts run here; cases run in a pytest process for each release."""

import contextlib
import json
import os
import sys
import tempfile
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from tfrepro.corpus.targets import Selection, resolve
from tfrepro.errors import ToolError, UsageError
from tfrepro.processes import supervised
from tfrepro.results.machine import setup_of
from tfrepro.results.records import Result
from tfrepro.results.resume import Finished, Shard
from tfrepro.results.store import Decoder, Journal
from tfrepro.trials import Options, head_start
from tfrepro.trials.lab import Lab, Subject, subjects_of
from tfrepro.trials.pytest_flags import to_flags
from tfrepro.trials.scripts import ScriptRun, check_pattern, run_script
from tfrepro.trials.source import Source

_DETAIL_LIMIT = 20_000


@dataclass(frozen=True, kw_only=True)
class Plan:
    """Which tests of the cases run, and how."""

    keyword: str | None = None  # as pytest's -k
    slow: bool = False
    thorough: bool = False
    jobs: int = 1
    shard: Shard | None = None
    resume_from: Path | None = None
    scenes: Path | None = None  # a folder in which to describe each failure


def run(
    targets: Iterable[str] = (),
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

    The arguments are those of `tfrepro run`. `on_result` sees each new result as it arrives.
    """
    check_pattern(expect)
    if resume and not results:
        raise UsageError("--resume carries on from a file: name it with --results.")
    options = options or Options()
    resolved = resolve(targets, corpus)
    scripts = [target for target in resolved if isinstance(target, Source)]
    selections = [target for target in resolved if isinstance(target, Selection)]
    if expect is not None and not scripts:
        raise UsageError("--expect is for plain scripts: a case names its symptom in `affects`.")
    plan = Plan(
        keyword=keyword,
        slow=slow,
        thorough=thorough,
        jobs=jobs,
        shard=Shard.parse(shard) if shard else None,
        resume_from=results if resume else None,
    )
    subjects = subjects_of(tf, python)
    journal = Journal(results) if results else None
    finished = Finished(plan.resume_from)
    found = []
    for subject in subjects:
        with Lab(subject, options) as lab:
            earlier = finished.of(setup_of(lab))
        found += [r for r in earlier.values() if any(_covers(target, r) for target in resolved)]
        due = [
            script
            for script in scripts
            if str(script.path) not in earlier
            and (not plan.shard or plan.shard.takes(str(script.path)))
        ]
        for stream in (
            run_scripts(due, subject, options, expect, jobs),
            run_cases(selections, subject, options, plan),
        ):
            with contextlib.closing(stream):
                for result in stream:
                    if journal:
                        journal.add(result)
                    on_result(result)
                    found.append(result)
    if not (plan.shard or keyword):
        _require_results(selections, found)
    elif keyword and not found and not plan.shard:
        raise UsageError(f"No test matches -k {keyword!r}: `tfrepro show ID` lists a case's tests.")
    return found


def _require_results(selections: Sequence[Selection], found: Sequence[Result]) -> None:
    for each in selections:
        if each.test and not any(result.target == each.case.id for result in found):
            raise UsageError(
                f"{each.case.id} has no test {each.test!r}: `tfrepro show` lists a case's tests."
            )


def _covers(target: Selection | Source, result: Result) -> bool:
    if isinstance(target, Source):
        return str(target.path) == result.target
    tests = ("", result.test, (result.test or "").partition("[")[0])
    return target.case.id == result.target and target.test in tests


def run_scripts(
    scripts: Sequence[Source], subject: Subject, options: Options, expect: str | None, jobs: int
) -> Generator[Result, None, None]:
    if not scripts:
        return
    with Lab(subject, options) as lab:

        def judge(script: Source) -> Result:
            return script_result(lab, script, run_script(lab, script, expect=expect))

        if jobs == 1:
            yield from map(judge, scripts)
            return
        pool = ThreadPoolExecutor(jobs)
        try:
            yield from pool.map(judge, scripts)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)  # closing the lab ends what still runs


def script_result(lab: Lab, script: Source, outcome: ScriptRun) -> Result:
    symptom = outcome.symptom
    parts = [outcome.stdout]
    if symptom:  # an exception's traceback is in stderr already
        parts += [outcome.stderr, "" if symptom.kind == "exception" else symptom.traceback]
    detail = "\n".join(part.rstrip()[-_DETAIL_LIMIT:] for part in parts if part.strip())
    return Result(
        target=str(script.path),
        setup=setup_of(lab),
        verdict=outcome.verdict,
        symptom=str(symptom) if symptom else None,
        line=symptom.line if symptom else None,
        reason=outcome.reason or None,
        hash_seed=outcome.hash_seed,
        seconds=round(outcome.seconds, 3),
        detail=detail or None,
    )


def run_cases(
    selections: Sequence[Selection], subject: Subject, options: Options, plan: Plan
) -> Generator[Result, None, None]:
    """A process of its own keeps the caller's modules, pytest settings and stdout out of it."""
    if not selections:
        return
    files = list(dict.fromkeys(str(path) for each in selections for path in each.case.test_files))
    chosen = [[str(each.case.folder), each.test] for each in selections]
    read_end, write_end = os.pipe()
    command = [
        *(sys.executable, "-P", "-m"),
        *(head_start.command_for(subject, options) if plan.jobs == 1 else ["pytest"]),
        *("-p", "tfrepro.plugin", "-p", "no:cacheprovider"),
        *("-p", "no:unraisableexception"),  # it collects garbage five times over at the end
        *("-c", os.devnull, "--import-mode=importlib", "--tb=short", "-q"),
        f"--rootdir={os.path.commonpath([each.case.folder.parent for each in selections])}",
        *to_flags(subject, options),
        *_plan_flags(plan),
        *files,
    ]
    variables = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST")}
    orders = {"pipe": write_end, "selections": chosen, "scenes": plan.scenes and str(plan.scenes)}
    variables |= {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "TFREPRO_RUNNER": json.dumps(orders)}
    decoder = Decoder()
    with open(read_end, "rb") as pipe, open(write_end) as theirs, tempfile.TemporaryFile() as log:
        with supervised(
            command, grace=10, env=variables, stdout=log, pass_fds=[write_end]
        ) as child:
            theirs.close()
            for line in pipe:
                if result := decoder.decode(line):
                    yield result
            code = child.wait()
        if code == 4 and plan.keyword:  # wrong usage, and pytest has said where
            raise UsageError(f"-k {plan.keyword!r} is no expression: write it like 'a and not b'.")
        if code not in (0, 1, 5):  # all passed, some failed, none ran
            log.seek(0)
            output = log.read().decode(errors="replace").strip()[-3000:]
            raise ToolError(f"pytest stopped with status {code} on {subject}.\n{output}".strip())


def _plan_flags(plan: Plan) -> Iterator[str]:
    if plan.keyword:
        yield from ("-k", plan.keyword)
    if plan.slow:
        yield "--tf-slow"
    if plan.thorough:
        yield "--tf-thorough"
    if plan.jobs > 1:
        yield from ("-p", "xdist.plugin", f"--numprocesses={plan.jobs}", "--dist=worksteal")
    if plan.shard:
        yield f"--tf-shard={plan.shard}"
    if plan.resume_from:
        yield from (f"--tf-results={plan.resume_from}", "--tf-resume")
