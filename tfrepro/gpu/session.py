"""`tfrepro gpu`: say the plan, carry it out from where it was left, and tell what it found."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from tfrepro import destinations, progress
from tfrepro.bugs import Settings
from tfrepro.envs.cards import Card, visible_cards
from tfrepro.errors import Untestable, UsageError
from tfrepro.fuzz import Grid
from tfrepro.gpu.check import StackCheck, check_stack
from tfrepro.gpu.deadline import Deadline
from tfrepro.gpu.differences import Difference, compare, stored_beside
from tfrepro.gpu.downloads import describe_downloads
from tfrepro.gpu.journal import CardJournal
from tfrepro.gpu.plan import Plan, choose_stacks, make_plan
from tfrepro.gpu.run import CardRun, Undone
from tfrepro.gpu.stages import Kind
from tfrepro.matrix import Matrix, choose_tests
from tfrepro.model import Options, Result
from tfrepro.render import export
from tfrepro.results.op_grid import shipped_grids
from tfrepro.results.privacy import fit_to_share, grid_to_share
from tfrepro.results.resume import Shard


@dataclass(frozen=True, kw_only=True)
class Request:
    """The arguments of `tfrepro gpu`."""

    targets: Sequence[str]
    tf: str | None
    python: str | None
    options: Options
    corpus: Path | None
    outputs: Sequence[Path]
    ptx: bool
    everything: bool
    minutes: float | None
    expect: str | None
    keyword: str | None
    slow: bool
    thorough: bool
    jobs: int | None
    shard: str | None
    results: Path | None
    resume: bool


@dataclass(frozen=True)
class Findings:
    """What a run on a card has found, and what it left undone."""

    plan: Plan
    results: list[Result]
    compared: int  # tests with an outcome on both sides
    differences: list[Difference]
    grid: Grid | None
    undone: list[Undone]
    is_out_of_time: bool
    outputs: Sequence[Path]


def check_stacks(request: Request) -> Iterator[StackCheck]:
    """Build each stack and load its libraries. That needs no card."""
    _require_own_stacks(request)
    if request.minutes is not None:
        raise UsageError("--check cannot be stopped by the clock: drop --minutes.")
    stacks = choose_stacks(None, request.tf, request.options)
    progress.say(describe_downloads(stacks))
    return (check_stack(*stack) for stack in stacks)


def run_on_the_card(request: Request, on_result: Callable[[Result], None]) -> Findings:
    deadline = Deadline(request.minutes)

    # A typo should not wait for gigabytes.
    _require_own_stacks(request)
    settings = Settings(expect=request.expect)
    choice = choose_tests(
        keyword=request.keyword,
        slow=request.slow,
        thorough=request.thorough,
        jobs=1,
        shard=request.shard,
        results=request.results,
        resume=request.resume,
    )
    Matrix(request.targets, request.corpus, settings, choice, request.options)
    outputs = request.outputs or _default_outputs(choice.shard)
    for path in outputs:
        export.check_destination(path)

    card = _find_card(request.options)
    plan = _announce_plan(card, request, choice.shard)
    grid_folder = _grid_folder_beside(outputs[0])
    if any(stage.kind == Kind.GRID for stage in plan.stages):
        destinations.check_folder(grid_folder)
    journal = _open_journal(card, request)
    run = CardRun(
        card=card,
        corpus=request.corpus,
        settings=settings,
        choice=choice,
        jobs=request.jobs,
        grid_folder=grid_folder,
        journal=journal,
        deadline=deadline,
        on_result=on_result,
    )
    run.carry_out(plan.stages)

    on_a_cpu = stored_beside(run.results, request.corpus)
    _write(outputs, run, on_a_cpu)
    if not run.is_out_of_time:
        journal.discard()
    compared, differences = compare(run.results, on_a_cpu)
    return Findings(
        plan, run.results, compared, differences, run.grid, run.undone, run.is_out_of_time, outputs
    )


def _write(outputs: Sequence[Path], run: CardRun, on_a_cpu: Sequence[Result]) -> None:
    """Write the card's results. A page has those of a CPU beside them, and the grid of each."""
    shared, beside = fit_to_share(run.results), fit_to_share(on_a_cpu)
    grids = []
    if run.grid and run.grid.cells:
        version = run.grid.setup.version
        grids = [*shipped_grids(f"{version.major}.{version.minor}"), grid_to_share(run.grid)]
    for path in outputs:
        is_a_page = ".jsonl" not in path.suffixes
        export.export(shared + beside if is_a_page else shared, path, run.corpus, grids)


def _default_outputs(shard: Shard | None) -> list[Path]:
    stem = f"tfrepro-gpu-{shard.number}of{shard.count}" if shard else "tfrepro-gpu"
    return [Path(f"{stem}.html"), Path(f"{stem}.jsonl")]


def _grid_folder_beside(output: Path) -> Path:
    stem = Path(output.name.removesuffix(".gz")).stem
    return output.with_name(f"{stem}-scripts")


def _find_card(options: Options) -> Card:
    try:
        return visible_cards(options.variables)[0]
    except Untestable as reason:
        raise Untestable(f"{reason} Without one, --check tests the CUDA stacks.") from None


def _announce_plan(card: Card, request: Request, shard: Shard | None) -> Plan:
    takes_longer = request.slow or request.thorough
    plan = make_plan(
        card,
        request.targets,
        request.tf,
        request.options,
        corpus=request.corpus,
        ptx=request.ptx,
        everything=request.everything or takes_longer or request.minutes is not None,
        keyword=request.keyword,
        shard=shard,
        jobs=request.jobs,
    )
    progress.say(str(plan))
    if takes_longer or request.keyword:
        progress.say("The times are for all default tests, whatever -k or --slow choose.")
    if request.minutes is not None:
        progress.say(f"It goes as far as it gets with --minutes {request.minutes:g}.")
    return plan


def _open_journal(card: Card, request: Request) -> CardJournal:
    """Open that of the same work. The next try may have other --minutes, --jobs or -o."""
    choices = [request.keyword, request.shard, request.slow, request.thorough]
    work = (card, list(request.targets), request.tf, request.options.flags, request.corpus, choices)
    journal = CardJournal(work, request.results, resume=request.resume)
    if kept := journal.count_results():
        progress.say(f"Carrying on from a run that was stopped, which has {kept} results.")
    return journal


def _require_own_stacks(request: Request) -> None:
    if request.options.device != "gpu" or request.python:
        raise UsageError("`gpu` builds its own CUDA stacks: use `matrix` with these options.")
