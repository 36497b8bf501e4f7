"""The cost oracle: scripts that fail if a loop's cost grows faster than it should.

They read the process's CPU time and not the clock, and their bounds are wide, so a busy machine
does not trip them.
"""

from dataclasses import dataclass

from tfrepro.fuzz.program import Loop, Program
from tfrepro.fuzz.render import indent, render
from tfrepro.fuzz.setups import Dialect, Execution
from tfrepro.source.copying import copy_checks

MODULES = ("resource", "sys", "time")
TIMEOUT = 90.0
COMPLAINT = r"^AssertionError: (time|memory|step) grows|^SIG|^Timeout|^OutOfMemory"

_GROWTH = """
def peak_megabytes():
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6


def seconds(n):
    started = time.process_time()
    step = prepare(n)
    step(){second_run}
    return time.process_time() - started


seconds(2)
before = peak_megabytes()
short = seconds({few})
small = peak_megabytes() - before
long = seconds({many})
large = peak_megabytes() - before
# Linear growth would give at most 16 times as much.
assert large < 40 * max(small, 4), f"memory grows from {{small:.0f}} to {{large:.0f}} MB"
assert long < 40 * max(short, 0.005), f"time grows from {{short:.3f}} to {{long:.3f}} s"
"""

_SECOND_RUN = """
    started = time.process_time()  # the graph does not grow, so only running it counts
    step()"""

_AGEING = (
    "assert_steady_time(prepare(3), steps=295, warmup=5, factor=2.5, clock=time.process_time)\n"
)


@dataclass(frozen=True)
class CostProbe:
    """A program whose loop is made longer or repeated, to see what that costs."""

    program: Program  # it ends in a loop
    setup: Execution
    repeated: bool  # repeat a short loop, in place of making it longer

    @property
    def loop(self) -> Loop | None:
        last = self.program.statements[-1]
        return last if isinstance(last, Loop) else None

    @property
    def axis(self) -> str:
        if self.repeated:
            return "repetition"
        return "depth" if self.loop and self.loop.unrolled else "trip count"

    def body(self, dialect: Dialect) -> str:
        """Write the code that fails if the cost grows."""
        assert self.loop
        code = render(self.program, self.setup, dialect, scaled=self.loop.trips)
        lines = [*code.prepare.strip().replace("\n\n\n", "\n\n").split("\n"), ""]
        prepare = "\n".join(["def prepare(n):", *indent([*lines, f"return lambda: {code.step}"])])
        if self.repeated:
            return f"{prepare}\n\n\n{copy_checks(_AGEING)}\n\n{_AGEING}"
        if self.setup.mode == "eager":
            few, again = 40, ""
        elif self.loop.unrolled:
            few, again = 15, ""
        else:
            few, again = 300, _SECOND_RUN
        return f"{prepare}\n\n{_GROWTH.format(few=few, many=16 * few, second_run=again)}"
