"""Measures how often the assertions are wrong on real work, idle and with every core busy.

    nox -s calibrate [-- --only busy --scale 0.1 --log verdicts.tsv]

With --log, each verdict is stored as it comes, and a run that was cut short goes on from there.
Exits with 1 if a target is missed.
"""

import argparse
import contextlib
import itertools
import json
import os
import subprocess
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from tfrepro.errors import Inconclusive
from tfrepro.measure import Expect, Repro
from tfrepro.source.script import Source
from tfrepro.trials import Options, Reproduced
from tfrepro.trials.lab import Lab, one_subject
from tfrepro.trials.machine import cores, this_machine
from tfrepro.trials.scripts import run_script

WORKLOADS = Source(Path(__file__).with_name("workloads.py"), alone=True)
KINDS = ("eager_ops", "products", "session_runs")
QUANTITIES = ("rss", "time", "objects", "rss", "threads", "time", "descriptors", "graph_nodes")
BOUND = 1.2

# For each of the two conditions, so twice as many in all.
IDENTICAL, SLOWER, STEADY, RIVAL = 1500, 50, 100, 25

RIVAL_RUN = """
import tensorflow, json, pytest, workloads
open("test_it.py", "w").write(
    "import workloads\\ndef test_it(benchmark): benchmark(workloads.{kind}(2))"
)
pytest.main(["-qq", "test_it.py", "--benchmark-json=stats.json"])
stats = json.load(open("stats.json"))["benchmarks"][0]["stats"]
print("\\n" + json.dumps({{key: stats[key] for key in ("mean", "median")}}))
"""


Assertion = Callable[[], None]


def verdict_of(assertion: Assertion) -> str:
    try:
        assertion()
    except Reproduced as found:
        if found.symptom.kind != "bound":
            raise
        return "reproduced"
    except Inconclusive:
        return "inconclusive"
    return "clean"


def comparisons(repro: Repro, units: int) -> Iterator[Assertion]:
    """`units` pieces of work against two, without end."""
    for kind in itertools.cycle(KINDS):
        workload = getattr(repro, kind).workload
        yield partial(Expect().not_slower, workload(units), than=workload(2), factor=BOUND)


def steady_loops(repro: Repro) -> Iterator[Assertion]:
    for kind, quantity in zip(itertools.cycle(KINDS), itertools.cycle(QUANTITIES)):
        yield partial(Expect().steady, getattr(repro, kind).workload(2), quantity, steps=100)


@dataclass(frozen=True)
class Tally:
    log: Path
    setting: str  # a stored verdict counts only in the same one

    def of(self, label: str, assertions: Iterator[Assertion], count: int) -> Counter[str]:
        """Print and give the verdicts of the first `count`, of which the log may have some."""
        key = f"{self.setting}\t{label}\t"
        with self.log.open("a+") as log:
            log.seek(0)
            stored = [line.removeprefix(key).strip() for line in log if line.startswith(key)]
            verdicts = Counter(stored[:count])
            for assertion in itertools.islice(assertions, verdicts.total(), count):
                verdicts[verdict := verdict_of(assertion)] += 1
                print(key + verdict, file=log, flush=True)
        counts = ", ".join(f"{verdicts[v]} {v}" for v in ("reproduced", "inconclusive", "clean"))
        print(f"  {label:<22}{counts}", flush=True)
        return verdicts


def rival(lab: Lab, count: int) -> str:
    """pytest-benchmark on identical work: each run against the one before, as in CI."""
    alarms: Counter[str] = Counter()
    for index, kind in enumerate(KINDS):
        script = Source(WORKLOADS.path.with_name("rival.py"), RIVAL_RUN.format(kind=kind).encode())
        runs = [run_script(lab, script) for _ in range(1 + len(range(index, count, len(KINDS))))]
        stats = [json.loads(run.stdout.splitlines()[-1]) for run in runs]
        for before, after in itertools.pairwise(stats):
            alarms["mean:10%"] += after["mean"] > 1.1 * before["mean"]
            alarms["median:20%"] += after["median"] > BOUND * before["median"]
    return ", ".join(f"{number} of {count} at {rule}" for rule, number in alarms.items())


@contextlib.contextmanager
def busy_cores(count: int) -> Iterator[None]:
    # Each ends with this process, even if that is killed.
    spin = "import os\nparent = os.getppid()\nwhile os.getppid() == parent: sum(range(10**5))"
    spinners = [subprocess.Popen([sys.executable, "-c", spin]) for _ in range(count)]
    try:
        yield
    finally:
        for spinner in spinners:
            spinner.kill()
            spinner.wait()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tf", default="latest")
    parser.add_argument("--only", choices=["idle", "busy"])
    parser.add_argument("--scale", type=float, default=1, help="of the numbers of runs")
    parser.add_argument("--log", type=Path, default=os.devnull)
    given = parser.parse_args()
    sizes = [max(3, round(n * given.scale)) for n in (IDENTICAL, SLOWER, STEADY, RIVAL)]
    release, met = one_subject(given.tf, None), True
    print(f"TensorFlow {release} on {this_machine()['cpu']}, {cores()} cores")
    with (
        Lab(release) as lab,
        Lab(release, Options(extras=("pytest-benchmark",))) as rivals_lab,
        lab.workspace(WORKLOADS) as workspace,
    ):
        repro = Repro(lab, workspace)
        for each in (lab, rivals_lab):
            each.worker()
        for condition in [given.only] if given.only else ["idle", "busy"]:
            print(condition)
            tally = Tally(given.log, f"{release}\t{condition}")
            with busy_cores(cores() if condition == "busy" else 0):
                same = tally.of("identical work", comparisons(repro, 2), sizes[0])
                slower = tally.of(f"1.5x against {BOUND}", comparisons(repro, 3), sizes[1])
                steady = tally.of("steady loops", steady_loops(repro), sizes[2])
                print(f"  {'pytest-benchmark':<22}false alarms: {rival(rivals_lab, sizes[3])}")
            met &= same["reproduced"] <= 0.001 * same.total() and not steady["reproduced"]
            met &= slower["reproduced"] >= 0.95 * slower.total()
    print("All targets are met." if met else "A target is missed.")
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
