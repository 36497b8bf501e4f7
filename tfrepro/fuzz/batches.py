"""Runs a batch of programs, and judges each answer."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from tfrepro.fuzz.bench import Bench, Computed
from tfrepro.fuzz.oracles import Oracle, is_refusal
from tfrepro.fuzz.program import Program
from tfrepro.fuzz.setups import Execution
from tfrepro.fuzz.sharing import Groups, may_share
from tfrepro.fuzz.steering import Planned
from tfrepro.fuzz.triage import Suspect


@dataclass
class _Record:
    oracles: list[Oracle]  # for each bench
    witness: Execution | None = None  # the setup whose values judge the others', for want of NumPy
    runs: int = 0
    declined: int = 0


class BatchRunner:
    """For one batch. With two benches, a fault counts only if the other release is right.

    `count` gets each finished program's number of runs, and how many TensorFlow declined.
    """

    def __init__(self, benches: Sequence[Bench], count: Callable[[int, int], None]) -> None:
        self._benches, self._count = benches, count
        # Only the log tells that the optimiser gave up on a shared graph.
        self._shares = all(bench.subject.logs_warnings for bench in benches)
        self._groups = Groups()
        self._waiting: dict[Program, tuple[_Record, Execution]] = {}
        self._suspects: list[tuple[int, Suspect]] = []

    def run(self, batch: Iterable[Planned]) -> list[tuple[int, Suspect]]:
        """Give the failures, each with the index of its bench."""
        for planned in batch:
            self._begin(planned)
        for group in self._groups.unfilled():
            self._finish_together(group)
        return self._suspects

    def _begin(self, planned: Planned) -> None:
        program, record = planned.program, _Record([Oracle(planned.program)] * len(self._benches))
        for setup in planned.setups:
            may_wait = self._shares and setup is planned.setups[-1] and not record.declined
            if may_wait and may_share(program, setup):
                self._waiting[program] = record, setup
                if group := self._groups.add(program):
                    self._finish_together(group)
                return
            if not self._passes(record, setup, [b.run(program, setup) for b in self._benches]):
                break
        self._count(record.runs, record.declined)

    def _finish_together(self, group: Sequence[Program]) -> None:
        _, setup = self._waiting[group[0]]
        answers = [bench.run_together(group, setup) for bench in self._benches]
        for program, *outcomes in zip(group, *answers, strict=True):
            record, _ = self._waiting.pop(program)
            self._passes(record, setup, outcomes)
            self._count(record.runs, record.declined)

    def _passes(self, record: _Record, setup: Execution, outcomes: list[Computed]) -> bool:
        program = record.oracles[0].program
        record.runs += len(outcomes)
        record.declined += sum(map(is_refusal, outcomes))
        if not program.has_reference and not record.witness and outcomes[1:]:
            record.oracles[0] = Oracle(program, outcomes[1])  # the other release is its witness
        judged = list(zip(record.oracles, outcomes, strict=True))
        for index, (oracle, outcome) in enumerate(judged):
            others = judged[:index] + judged[index + 1 :]
            fault = oracle.fault_in(outcome)
            if fault and all(other.accepts(answer) for other, answer in others):
                self._suspects.append((index, Suspect(program, setup, fault, record.witness)))
                return False
        if not program.has_reference and not record.witness:
            record.oracles, record.witness = (
                [Oracle(program, outcome) for outcome in outcomes],
                setup,
            )
        return True
