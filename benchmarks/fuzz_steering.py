"""What steering gains: pairs that are tried, and programs that only show a known bug again.

python benchmarks/fuzz_steering.py [--programs 10000] [--tf RELEASE] [--seconds 120] [--modes eager]

Pairs are counted without TensorFlow. With --tf, two campaigns also run side by side. They use
only the reductions, since with all ops their time would go on first findings and not on repeats.
"""

import argparse
import collections
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path

from tfrepro.fuzz import Campaign
from tfrepro.fuzz.builder import Grammar
from tfrepro.fuzz.campaign import CampaignPlan, run_campaign
from tfrepro.fuzz.ops import OPS, reductions
from tfrepro.fuzz.schedule import ModeSchedule
from tfrepro.fuzz.setups import MODES
from tfrepro.fuzz.steering import Steering
from tfrepro.fuzz.strategies import USUAL_DTYPES, USUAL_ORDERS
from tfrepro.releases import select
from tfrepro.trials.lab import Lab

GRAMMAR = Grammar(list(OPS.values()), USUAL_DTYPES, orders=USUAL_ORDERS)
NAMES = {False: "unsteered", True: "steered"}


def pairs_tried(programs: int, steers: bool) -> collections.Counter[str]:
    steering = Steering(GRAMMAR, ModeSchedule(list(MODES), thrifty=True), seed=1, steers=steers)
    steering.draw(programs)
    return collections.Counter(kind for _, kind, _ in steering.tried)


def campaign(arguments: argparse.Namespace, steers: bool) -> Campaign:
    plan = CampaignPlan(
        grammar=replace(GRAMMAR, ops=reductions.OPS),
        seed=1,
        seconds=arguments.seconds,
        modes=arguments.modes,
        costs=False,
        steers=steers,
    )
    with tempfile.TemporaryDirectory() as folder, Lab(*select(arguments.tf)) as lab:
        return run_campaign([lab], plan, Path(folder))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", type=int, default=10_000)
    parser.add_argument("--tf")
    parser.add_argument("--seconds", type=float, default=120)
    parser.add_argument("--modes", nargs="+")
    arguments = parser.parse_args()

    pairs = {steers: pairs_tried(arguments.programs, steers) for steers in NAMES}
    for steers, counts in pairs.items():
        print(f"{NAMES[steers]}: {counts.total()} pairs, {dict(sorted(counts.items()))}")
    if arguments.tf:
        with ProcessPoolExecutor(2) as pool:
            campaigns = list(pool.map(campaign, [arguments] * 2, NAMES))
        for name, each in zip(NAMES.values(), campaigns, strict=True):
            repeats = sum(finding.count - 1 for finding in each.findings)
            print(f"{name}: {each}; {1000 * repeats / each.programs:.1f} repeats in 1,000 programs")
            print(f"  seen: {[(found.known or 'new', found.count) for found in each.findings]}")
    return int(pairs[True].total() < pairs[False].total())


if __name__ == "__main__":
    sys.exit(main())
