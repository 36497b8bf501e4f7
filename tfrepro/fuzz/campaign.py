"""A campaign: draw programs, run them in batches, and pass each failure to triage."""

import collections
import contextlib
import itertools
import math
import random
import tempfile
import threading
import time
from collections.abc import Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path

from hypothesis import configuration, given, settings
from hypothesis import strategies as st

from tfrepro import progress
from tfrepro.corpus import list_cases
from tfrepro.errors import Untestable, UsageError
from tfrepro.fuzz.bench import Bench, Fuzzed
from tfrepro.fuzz.builder import Grammar
from tfrepro.fuzz.costs import CostProbe
from tfrepro.fuzz.ops import named
from tfrepro.fuzz.oracles import Oracle, is_refusal
from tfrepro.fuzz.program import Call, Program
from tfrepro.fuzz.setups import MODES, Execution, checked_modes
from tfrepro.fuzz.strategies import USUAL_DTYPES, USUAL_ORDERS, programs_of
from tfrepro.fuzz.triage import Campaign, Suspect, Triage
from tfrepro.model import Options
from tfrepro.storage import cache_folder
from tfrepro.trials.lab import Lab, subjects_of

_SECONDS_BETWEEN_LINES = 15
# Each program runs eagerly, and in one of these.
_SHARES = {
    "function": 8,
    "xla": 4,
    "session": 6,
    "function-unoptimised": 1,
    "session-unoptimised": 1,
}

_BYTES_FOR_A_PROGRAM = 8192
_TRIES_FOR_A_PROGRAM = 50


@dataclass(frozen=True, kw_only=True)
class CampaignPlan:
    grammar: Grammar
    seed: int
    seconds: float = math.inf
    programs: int | None = None
    modes: Sequence[str] | None = None
    costs: bool = True
    jobs: int = 1
    batch: int = 200  # programs that share a child, and come before each probe of cost


def fuzz(
    tf: str | None = None,
    *,
    output: str | Path = "findings",
    seed: int | None = None,
    minutes: float | None = None,
    programs: int | None = None,
    against: str | None = None,
    ops: Iterable[str] | None = None,
    modes: Iterable[str] | None = None,
    costs: bool = True,
    jobs: int = 1,
    python: str | Path | None = None,
    options: Options | None = None,
    corpus: Path | None = None,
) -> Campaign:
    """Look for bugs in one release, and write a script for each into `output`.

    The arguments are those of `tfrepro fuzz`. On Ctrl-C it returns what it has.
    """
    for name, amount in {"--minutes": minutes, "--programs": programs, "--jobs": jobs}.items():
        if amount is not None and not amount > 0:
            raise UsageError(f"{name} is {amount:g}: give a number above 0.")
    plan = CampaignPlan(
        grammar=Grammar(named(ops), USUAL_DTYPES, orders=USUAL_ORDERS),
        seed=random.SystemRandom().randrange(10**6) if seed is None else seed,
        seconds=60 * (minutes or (math.inf if programs else 5)),
        programs=programs,
        modes=None if modes is None else checked_modes(modes),
        costs=costs,
        jobs=jobs,
    )
    chosen = [subjects_of(tf, python), *([] if against is None else [subjects_of(against, None)])]
    if any(len(each) != 1 for each in chosen):
        raise UsageError("A campaign is for one release: name one, and another with --against.")
    if chosen[1:] == chosen[:1]:
        raise UsageError("--against names the release under test: choose another.")
    with contextlib.ExitStack() as stack:
        labs = [stack.enter_context(Lab(each[0], options)) for each in chosen]
        return run_campaign(labs, plan, Path(output), corpus)


def run_campaign(
    labs: Sequence[Lab], plan: CampaignPlan, folder: Path, corpus: Path | None = None
) -> Campaign:
    """On the first lab's release, and against the second's if there is one."""
    cases = list_cases(corpus)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()  # better to fail now than at the first finding
    except OSError as error:
        raise UsageError(f"Cannot write in {folder} ({error.strerror}): choose another.") from None
    subjects = [Fuzzed.survey(lab, list(plan.grammar.ops)) for lab in labs]
    releases = [str(lab.version) for lab in labs]
    campaign = Campaign(releases[0], plan.seed, against=releases[1] if releases[1:] else None)
    others = subjects[::-1] if len(subjects) > 1 else [None]
    pairs = zip(subjects, others, strict=True)
    triages = [Triage(subject, other, campaign, folder, cases) for subject, other in pairs]
    driver = _Driver(subjects, plan, campaign)
    try:
        driver.drive(triages)
    except KeyboardInterrupt:
        campaign.interrupted = True
    campaign.seconds = driver.elapsed
    return campaign


@dataclass
class _Batch:
    number: int
    setups: list[tuple[Program, list[Execution]]]
    suspects: list[tuple[int, Suspect]] = field(default_factory=list)  # with the release's index


class _Driver:
    def __init__(self, subjects: Sequence[Fuzzed], plan: CampaignPlan, campaign: Campaign) -> None:
        self._subjects, self._plan, self._campaign = subjects, plan, campaign
        wanted = plan.modes or MODES
        self._modes = [
            m for m in MODES if m in wanted and all(m in s.dialect.modes for s in subjects)
        ]
        grammar = plan.grammar.on(min(each.lab.version.release for each in subjects))
        ops = [op for op in grammar.ops if all(each.has(op) for each in subjects)]
        if not ops or not self._modes:
            lacking = "modes" if ops else "ops"
            raise Untestable(f"This release has none of these {lacking}: choose others.")
        grammar = replace(grammar, ops=ops)
        self._programs, self._loops = programs_of(grammar), programs_of(grammar, one_loop=True)
        self._onednn = min((each.onednn_settings for each in subjects), key=len)
        self._stopping = threading.Event()
        self._counting = threading.Lock()
        self._started = self._last_line = time.monotonic()
        against = f" against {campaign.against}" if campaign.against else ""
        progress.say(
            f"Fuzzing {campaign.release}{against} with {len(ops)} ops and seed {plan.seed}"
        )

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._started

    @property
    def _is_over(self) -> bool:
        return self._stopping.is_set() or self.elapsed > self._plan.seconds

    def drive(self, triages: Sequence[Triage]) -> None:
        with contextlib.closing(self._finished_batches()) as batches:
            for batch in batches:
                for index, suspect in batch.suspects:
                    triages[index].look_into(suspect, hurry=self._is_over)
                if self._plan.costs and not self._is_over:
                    triages[batch.number % len(triages)].probe_cost(self._cost_probe(batch.number))

    def _finished_batches(self) -> Generator[_Batch, None, None]:
        """Run batches and give them in order, so that findings do not depend on --jobs."""
        if self._plan.jobs == 1:
            yield from map(self._run, self._batches())
            return
        pending: collections.deque[Future[_Batch]] = collections.deque()
        with ThreadPoolExecutor(self._plan.jobs) as pool:
            try:
                for batch in self._batches():
                    pending.append(pool.submit(self._run, batch))
                    if len(pending) > self._plan.jobs:
                        yield pending.popleft().result()
                while pending:
                    yield pending.popleft().result()
            finally:
                self._stopping.set()

    def _batches(self) -> Iterator[_Batch]:
        for number in itertools.count():
            size = self._plan.batch
            left = self._plan.programs - number * size if self._plan.programs else size
            if left <= 0 or self._is_over:
                return
            key = f"{self._plan.seed} {number}"
            programs = draw_batch(self._programs, key, min(left, size))
            chance = random.Random(f"setups {key}")
            yield _Batch(number, [(each, self._setups(each, number, chance)) for each in programs])

    def _setups(self, program: Program, number: int, chance: random.Random) -> list[Execution]:
        onednn = self._onednn[number % len(self._onednn)]
        modes = [mode for mode in self._modes if mode not in _SHARES]
        graphs = [mode for mode in self._modes if mode in _SHARES]
        is_plain = all(isinstance(each, Call) for each in program.statements)
        if modes and not self._plan.modes:
            # Such a gradient comes from the same code in every mode, and eager runs are quickest.
            if program.gradient and is_plain and chance.random() < 0.75:
                return [Execution(modes[0], onednn)]
            if program.order == 2 and not is_plain:  # XLA takes seconds, mostly to decline
                graphs = [mode for mode in graphs if mode != "xla"]
        if graphs:
            modes += chance.choices(graphs, [_SHARES[mode] for mode in graphs])
        return [Execution(mode, onednn) for mode in modes]

    def _cost_probe(self, number: int) -> CostProbe:
        key = f"cost {self._plan.seed} {number}"
        chance = random.Random(key)
        (program,) = draw_batch(self._loops, key, 1)
        setup = replace(chance.choice(self._setups(program, number, chance)), onednn=None)
        return CostProbe(program, setup, repeated=number % 3 == 2)

    def _run(self, batch: _Batch) -> _Batch:
        with contextlib.ExitStack() as stack:
            benches = [stack.enter_context(Bench(each)) for each in self._subjects]
            for program, setups in batch.setups:
                if self._is_over:
                    break
                self._count(*self._examine(program, setups, benches, batch))
        return batch

    def _examine(
        self, program: Program, setups: Sequence[Execution], benches: Sequence[Bench], batch: _Batch
    ) -> tuple[int, int]:
        """The number of runs, and how many of them TensorFlow declined."""
        oracle = Oracle(program)
        runs = declined = 0
        for setup in setups:
            outcomes = [bench.run(program, setup) for bench in benches]
            runs += len(outcomes)
            declined += sum(map(is_refusal, outcomes))
            for index, outcome in enumerate(outcomes):
                others = outcomes[:index] + outcomes[index + 1 :]
                if (fault := oracle.fault_in(outcome)) and all(map(oracle.accepts, others)):
                    batch.suspects.append((index, Suspect(program, setup, fault)))
                    return runs, declined
        return runs, declined

    def _count(self, runs: int, declined: int) -> None:
        with self._counting:
            self._campaign.programs += 1
            self._campaign.runs += runs
            self._campaign.unsupported += declined
            if time.monotonic() > self._last_line + _SECONDS_BETWEEN_LINES:
                self._last_line = time.monotonic()
                self._campaign.seconds = self.elapsed
                progress.say(str(self._campaign))


def draw_batch(strategy: st.SearchStrategy[Program], key: str, size: int) -> list[Program]:
    """Hypothesis's own engine spends two examples in three on near copies of earlier ones, which
    suits a short test and wastes a campaign. So this feeds the strategy with random bytes."""
    configuration.set_hypothesis_home_dir(cache_folder("hypothesis"))  # no litter where we run
    drawn: list[Program] = []

    @settings(database=None, deadline=None)
    @given(strategy)
    def collect(program: Program) -> None:
        drawn.append(program)

    source = random.Random(key)
    for _ in range(size * _TRIES_FOR_A_PROGRAM):
        collect.hypothesis.fuzz_one_input(source.randbytes(_BYTES_FOR_A_PROGRAM))  # type: ignore[attr-defined]
        if len(drawn) == size:
            return drawn
    raise UsageError("Hardly any valid program can be made of these ops: allow more of them.")
