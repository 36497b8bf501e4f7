"""Programs a second against NumPy, without XLA, and whether memory stays flat meanwhile.

python benchmarks/fuzz.py [--tf RELEASE] [--seconds 120] [--jobs 2] [--modes eager] [--gradients]

By default each program runs eagerly and in tf.function.
The time includes following up what is found.
"""

import argparse
import contextlib
import statistics
import sys
import tempfile
import threading
from pathlib import Path

import psutil

from tfrepro.fuzz.builder import Grammar
from tfrepro.fuzz.campaign import CampaignPlan, run_campaign
from tfrepro.fuzz.ops import OPS
from tfrepro.fuzz.strategies import USUAL_DTYPES, USUAL_ORDERS
from tfrepro.releases import select
from tfrepro.trials.lab import Lab

LEAST_RATE = 60
MOST_GROWTH = 1.1  # of the last third's memory over the middle third's; the first is the warm-up


def megabytes_in_use() -> float:
    """Of this process and all below it. Pages that forks share count once."""
    total = 0
    for process in (psutil.Process(), *psutil.Process().children(recursive=True)):
        with contextlib.suppress(psutil.Error):
            total += process.memory_full_info().pss
    return total / 1e6


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tf", default="latest")
    parser.add_argument("--seconds", type=float, default=120)
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--modes", nargs="+", default=["eager", "function"])
    parser.add_argument("--gradients", action="store_true", help="judged by finite differences")
    arguments = parser.parse_args()

    readings: list[float] = []
    done = threading.Event()

    def watch() -> None:
        while not done.wait(arguments.seconds / 40):
            readings.append(megabytes_in_use())

    threading.Thread(target=watch, daemon=True).start()
    (release,) = select(arguments.tf)
    orders = USUAL_ORDERS if arguments.gradients else [0]
    plan = CampaignPlan(
        grammar=Grammar(list(OPS.values()), USUAL_DTYPES, orders=orders),
        seed=1,
        seconds=arguments.seconds,
        modes=arguments.modes,
        costs=False,
        jobs=arguments.jobs,
    )
    with tempfile.TemporaryDirectory() as folder, Lab(release) as lab:
        campaign = run_campaign([lab], plan, Path(folder))
    done.set()

    third = len(readings) // 3
    middle, last = (statistics.median(part) for part in (readings[third:-third], readings[-third:]))
    rate = campaign.programs / campaign.seconds
    print(f"TensorFlow {campaign.release}, {arguments.jobs} jobs: {campaign}")
    print(f"{rate:.1f} programs a second (at least {LEAST_RATE})")
    print(f"{middle:.0f} MB, then {last:.0f} MB (at most {MOST_GROWTH} times as much)")
    return int(rate < LEAST_RATE or last > MOST_GROWTH * middle)


if __name__ == "__main__":
    sys.exit(main())
