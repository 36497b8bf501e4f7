"""Which setups a program runs in: eagerly, and in one other mode."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace

from tfrepro.fuzz.pipelines import PLAINEST, Pipeline
from tfrepro.fuzz.program import OpCall, Program
from tfrepro.fuzz.setups import Execution

_SHARES = {
    "function": 8,
    "xla": 4,
    "session": 6,
    "function-unoptimised": 1,
    "session-unoptimised": 1,
    "dataset": 1.5,
    "vectorized": 2.5,
    "saved-model": 1,
}
# The order of gradient from which a mode takes seconds over control flow, mostly to decline.
_SLOW_FROM = {"xla": 2, "saved-model": 2, "vectorized": 1}


@dataclass(frozen=True)
class ModeSchedule:
    """The modes of a campaign, and the rule by which they are shared among its programs."""

    modes: Sequence[str]
    onednn: Sequence[bool | None] = (None,)  # batches take these in turn
    thrifty: bool = False  # leave out the runs that seldom pay

    def choose_mode(self, chance: random.Random, without: Sequence[str] = ()) -> str:
        """Choose the mode other than eager, if there is one."""
        graphs = [mode for mode in self.modes if mode in _SHARES and mode not in without]
        return chance.choices(graphs, [_SHARES[mode] for mode in graphs])[0] if graphs else "eager"

    def setups(
        self, program: Program, chosen: str, batch: int, chance: random.Random
    ) -> tuple[Execution, ...]:
        has_eager = "eager" in self.modes
        if self.thrifty and has_eager:
            chosen = self._worthwhile(program, chosen, chance)
        onednn = self.onednn[batch % len(self.onednn)]
        pipeline = Pipeline.draw(chance) if chosen == "dataset" else PLAINEST
        modes = dict.fromkeys(["eager", chosen] if has_eager else [chosen])
        setups = tuple(Execution(mode, onednn, pipeline=pipeline) for mode in modes)
        # The first setup is the witness for an op with no reference, so oneDNN gets one too.
        needs_witness = onednn and not program.has_reference
        return (replace(setups[0], onednn=False), *setups) if needs_witness else setups

    def _worthwhile(self, program: Program, chosen: str, chance: random.Random) -> str:
        if not all(isinstance(statement, OpCall) for statement in program.statements):
            slow = [mode for mode, order in _SLOW_FROM.items() if program.order >= order]
            return self.choose_mode(chance, without=slow) if chosen in slow else chosen
        # Such a gradient comes from the same code in most modes, and eager runs are quickest.
        may_spare = program.gradient and program.has_reference and chosen != "vectorized"
        return "eager" if may_spare and chance.random() < 0.75 else chosen
