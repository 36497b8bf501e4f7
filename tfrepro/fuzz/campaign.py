"""A campaign: draw programs, run them in batches, and pass each failure to triage."""

import collections
import contextlib
import itertools
import math
import random
import threading
import time
from collections.abc import Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from hypothesis import configuration, given, settings
from hypothesis import strategies as st

from tfrepro import destinations, progress
from tfrepro.corpus.lookup import Entry, entries_of
from tfrepro.errors import Untestable, UsageError
from tfrepro.fuzz import patterns
from tfrepro.fuzz.batches import BatchRunner
from tfrepro.fuzz.bench import Bench, FuzzedRelease
from tfrepro.fuzz.builder import Grammar
from tfrepro.fuzz.costs import CostProbe
from tfrepro.fuzz.ops import named
from tfrepro.fuzz.program import Program
from tfrepro.fuzz.schedule import ModeSchedule
from tfrepro.fuzz.setups import CARRIERS, MODES, checked_modes
from tfrepro.fuzz.steering import LAG, Planned, Steering
from tfrepro.fuzz.strategies import USUAL_DTYPES, USUAL_ORDERS, programs_of
from tfrepro.fuzz.triage import Campaign, FindingMaker, Suspect
from tfrepro.model import Options
from tfrepro.storage import cache_folder
from tfrepro.trials.lab import Lab, subjects_of
from tfrepro.trials.pool import Labs

_SECONDS_BETWEEN_LINES = 15
_BYTES_FOR_A_PROGRAM = 8192
_TRIES_FOR_A_PROGRAM = 50


@dataclass(frozen=True, kw_only=True)
class CampaignPlan:
    """What a campaign draws, how it runs that, and when it stops."""

    grammar: Grammar
    seed: int
    seconds: float = math.inf
    programs: int | None = None
    modes: Sequence[str] | None = None
    costs: bool = True
    jobs: int = 1
    batch: int = 200  # programs that are drawn at once, and come before each probe of cost
    steers: bool = True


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
    chosen = [subjects_of(tf, python)]
    if against is not None:
        chosen.append(subjects_of(against, None))
    if any(len(subjects) != 1 for subjects in chosen):
        raise UsageError("A campaign is for one release: name one, and another with --against.")
    if against is not None and chosen[0] == chosen[1]:
        raise UsageError("--against names the release under test: choose another.")
    destinations.check_folder(Path(output))
    with Labs(options) as labs:
        return run_campaign([labs.of(subject) for (subject,) in chosen], plan, Path(output), corpus)


def run_campaign(
    labs: Sequence[Lab], plan: CampaignPlan, folder: Path, corpus: Path | None = None
) -> Campaign:
    """Fuzz the first lab's release, against the second's if there is one."""
    cases = entries_of(corpus)
    folder.mkdir(parents=True, exist_ok=True)
    subjects = [FuzzedRelease.survey(lab, list(plan.grammar.ops)) for lab in labs]
    releases = [str(lab.version) for lab in labs]
    campaign = Campaign(releases[0], plan.seed, against=releases[1] if releases[1:] else None)
    others = subjects[::-1] if len(subjects) > 1 else [None]
    pairs = zip(subjects, others, strict=True)
    makers = [FindingMaker(subject, other, campaign, folder, cases) for subject, other in pairs]
    driver = _Driver(subjects, plan, campaign, cases)
    try:
        driver.drive(makers)
    except KeyboardInterrupt:
        campaign.interrupted = True
    campaign.seconds = driver.elapsed
    return campaign


_Suspects = list[tuple[int, Suspect]]  # each with its release's index
_Job = Sequence[Bench]  # one for each release


class _Driver:
    def __init__(
        self,
        subjects: Sequence[FuzzedRelease],
        plan: CampaignPlan,
        campaign: Campaign,
        cases: Sequence[Entry],
    ) -> None:
        self._subjects, self._plan, self._campaign = subjects, plan, campaign
        wanted = plan.modes or MODES
        modes = [m for m in MODES if m in wanted and all(m in s.dialect.modes for s in subjects)]
        grammar = plan.grammar.on(min(subject.lab.version.release for subject in subjects))
        ops = [op for op in grammar.ops if all(subject.has(op) for subject in subjects)]
        if not ops or not modes:
            lacking = "modes" if ops else "ops"
            raise Untestable(f"This release has none of these {lacking}: choose others.")
        grammar = replace(grammar, ops=ops)
        self._loops = programs_of(grammar, one_loop=True)
        onednn = min((subject.onednn_settings for subject in subjects), key=len)
        schedule = ModeSchedule(modes, onednn, thrifty=not plan.modes)
        known = [
            t for subject in subjects for t in patterns.of_cases(cases, subject.lab.version, ops)
        ]
        self._steering = Steering(grammar, schedule, plan.seed, known, steers=plan.steers)
        self._probed = replace(
            schedule, modes=[m for m in modes if m not in CARRIERS], onednn=[None]
        )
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

    def drive(self, makers: Sequence[FindingMaker]) -> None:
        with contextlib.ExitStack() as stack:
            jobs = [
                [stack.enter_context(Bench(subject)) for subject in self._subjects]
                for _ in range(min(self._plan.jobs, LAG))
            ]
            batches = stack.enter_context(contextlib.closing(self._finished_batches(jobs)))
            for number, suspects in enumerate(batches):
                found = [
                    makers[i].look_into(suspect, hurry=self._is_over) for i, suspect in suspects
                ]
                self._steering.learn(list(filter(None, found)))
                if self._plan.costs and self._probed.modes and not self._is_over:
                    makers[number % len(makers)].probe_cost(self._cost_probe(number))

    def _finished_batches(self, jobs: Sequence[_Job]) -> Generator[_Suspects, None, None]:
        """Run batches and give them in order, so that findings do not depend on --jobs.

        Jobs take batches in turn, as oneDNN's settings do. So each of two jobs keeps to one
        setting, and one child, whose kernels are then warm.
        """
        if len(jobs) == 1:
            yield from (self._run(batch, jobs[0]) for batch in self._batches())
            return
        ahead = min(3 * len(jobs), LAG)  # so that no child idles while a failure is followed up
        pending: collections.deque[Future[_Suspects]] = collections.deque()
        with contextlib.ExitStack() as stack:
            threads = [(stack.enter_context(ThreadPoolExecutor(1)), job) for job in jobs]
            stack.callback(self._stopping.set)
            for batch, (thread, job) in zip(self._batches(), itertools.cycle(threads)):
                pending.append(thread.submit(self._run, batch, job))
                if len(pending) == ahead:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()

    def _batches(self) -> Iterator[list[Planned]]:
        size = self._plan.batch
        for number in itertools.count():
            left = self._plan.programs - number * size if self._plan.programs else size
            if left <= 0 or self._is_over:
                return
            yield self._steering.draw(min(left, size))

    def _cost_probe(self, number: int) -> CostProbe:
        key = f"cost {self._plan.seed} {number}"
        chance = random.Random(key)
        (program,) = draw_batch(self._loops, key, 1)
        setups = self._probed.setups(program, self._probed.choose_mode(chance), number, chance)
        return CostProbe(program, chance.choice(setups), repeated=number % 3 == 2)

    def _run(self, batch: Sequence[Planned], job: _Job) -> _Suspects:
        in_time = itertools.takewhile(lambda _: not self._is_over, batch)
        return BatchRunner(job, self._count).run(in_time)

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
    """Draw programs from a strategy, the same ones for the same key.

    Hypothesis's own engine spends two examples in three on near copies of earlier ones, which suits
    a short test and wastes a campaign. So this feeds the strategy with random bytes.
    """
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
