"""`tfrepro gpu`: say the plan, carry it out from where it was left, and tell what it found."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tfrepro import matrix, progress
from tfrepro.corpus.measured import cases_of, measured_results
from tfrepro.envs.cards import visible_cards
from tfrepro.errors import Untestable, UsageError
from tfrepro.gpu.check import StackCheck, check_stack
from tfrepro.gpu.plan import Plan, choose_stacks, describe_downloads, make_plan
from tfrepro.model import Options, Result, Verdict
from tfrepro.render import export
from tfrepro.results import merge, read_results
from tfrepro.results.privacy import fit_to_share
from tfrepro.storage import cache_folder, digest
from tfrepro.targets import resolve

DEFAULT_OUTPUTS = (Path("tfrepro-gpu.html"), Path("tfrepro-gpu.jsonl"))


@dataclass(frozen=True)
class Difference:
    """A test that ended otherwise on the card than on a CPU, with the same release."""

    case: str
    test: str | None
    release: str
    cpu: Verdict
    gpu: Verdict
    summary: str  # of the side on which something was seen


@dataclass(frozen=True)
class Findings:
    plan: Plan
    results: list[Result]
    compared: int  # tests with an outcome on both sides
    differences: list[Difference]


def check_stacks(tf: str | None, options: Options, python: str | None) -> Iterator[StackCheck]:
    """Build each stack and load its libraries. That needs no card."""
    _require_own_stacks(options, python)
    stacks = choose_stacks(None, tf, options)
    progress.say(describe_downloads(stacks))
    return (check_stack(*each) for each in stacks)


def run_on_the_card(
    targets: Sequence[str],
    tf: str | None,
    options: Options,
    python: str | None,
    corpus: Path | None,
    *,
    outputs: Sequence[Path],
    ptx: bool = False,
    everything: bool = False,
    **arguments: Any,
) -> Findings:
    """Run the targets on each stack. The other arguments are those of `tfrepro.run`."""
    _require_own_stacks(options, python)
    resolve(targets, corpus)  # a typo should not wait for gigabytes
    for path in outputs:
        export.check_destination(path)
    try:
        card = visible_cards(options.variables)[0]
    except Untestable as reason:
        raise Untestable(f"{reason} Without one, --check tests the CUDA stacks.") from None
    choices = [arguments.get(name) for name in ("keyword", "shard", "slow", "thorough")]
    everything = everything or any(choices)
    plan = make_plan(card, targets, tf, options, corpus=corpus, ptx=ptx, everything=everything)
    progress.say(str(plan))
    if any(choices):
        progress.say("The times are for all default tests, whatever -k, --shard or --slow choose.")

    request = digest(card, list(targets), tf, options.flags, corpus, choices)
    journal = cache_folder("unfinished") / f"{request}.jsonl"
    if not arguments.get("results"):
        arguments |= {"results": journal, "resume": True}
        if kept := journal.exists() and len(merge(read_results(journal))):
            progress.say(f"Carrying on from a run that was stopped, which has {kept} results.")
    results = [
        result
        for step in plan.steps
        for result in matrix.run(
            step.targets, str(step.release), options=step.options, corpus=corpus, **arguments
        )
    ]

    on_a_cpu = _cpu_results(results, corpus)
    shared, beside = fit_to_share(results), fit_to_share(on_a_cpu)
    for path in outputs:
        is_a_page = ".jsonl" not in path.suffixes
        export.export(shared + beside if is_a_page else shared, path, corpus)
    journal.unlink(missing_ok=True)
    return Findings(plan, results, *compare(results, on_a_cpu))


def compare(
    on_the_card: Sequence[Result], on_a_cpu: Sequence[Result]
) -> tuple[int, list[Difference]]:
    """Count the tests that can be compared, and list those that differ."""
    stored = {(each.name, each.release): each for each in on_a_cpu}
    compared, differences = 0, []
    for gpu in on_the_card:
        cpu = stored.get((gpu.name, gpu.release))
        # Untestable with a symptom: it ran, and failed in a way that is not its bug.
        fails_otherwise = gpu.verdict == Verdict.UNTESTABLE and gpu.symptom
        if cpu and (
            gpu.verdict == Verdict.REPRODUCED
            or (cpu.verdict.is_decided and (gpu.verdict.is_decided or fails_otherwise))
        ):
            compared += 1
            if gpu.verdict != cpu.verdict:
                seen = (cpu if gpu.verdict == Verdict.CLEAN else gpu).summary
                differences.append(
                    Difference(gpu.target, gpu.test, gpu.release, cpu.verdict, gpu.verdict, seen)
                )
    return compared, differences


def _cpu_results(results: Sequence[Result], corpus: Path | None) -> list[Result]:
    """What the same cases carry for the same releases."""
    ran = {(each.target, each.release) for each in results}
    cases = cases_of(results, corpus)
    stored = (r for id_ in sorted(cases.keys() & dict(ran)) for r in measured_results(cases[id_]))
    return [each for each in stored if each.setup.is_plain and (each.target, each.release) in ran]


def _require_own_stacks(options: Options, python: str | None) -> None:
    if options.device != "gpu" or python:
        raise UsageError("`gpu` builds its own CUDA stacks: use `matrix` with these options.")
