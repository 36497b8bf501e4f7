"""Whether a program in a shared tf.function is optimised just as it is alone.

python benchmarks/fuzz_sharing.py [--tf RELEASE] [--programs 600]

It compares the optimised graphs behind each output: ops, attributes and constants, but not names.
"""

import argparse
import sys

from tfrepro.fuzz.bench import RUNNER, FuzzedRelease
from tfrepro.fuzz.builder import Grammar
from tfrepro.fuzz.ops import OPS
from tfrepro.fuzz.render import render_part
from tfrepro.fuzz.schedule import ModeSchedule
from tfrepro.fuzz.setups import Execution
from tfrepro.fuzz.sharing import Groups, may_share
from tfrepro.fuzz.steering import Steering
from tfrepro.fuzz.strategies import USUAL_DTYPES, USUAL_ORDERS
from tfrepro.releases import select
from tfrepro.source.script import Source
from tfrepro.trials.lab import Lab

LEAST_ALIKE = 0.99

COMPARISON = """
import functools
import hashlib
import sys

from tensorflow.python.eager import context

COMMUTING = {"Add", "AddN", "AddV2", "Mul", "Maximum", "Minimum", "Equal", "NotEqual", "LogicalAnd",
             "LogicalOr", "SquaredDifference", "BitwiseAnd", "BitwiseOr", "BitwiseXor"}
sys.setrecursionlimit(10000)


def optimised(parts):
    "For each program, a digest and the ops of what computes each output. None if it fails."
    try:
        with context.collect_graphs(optimized=True) as graphs:
            answers = execute_together(parts)
    except Exception:
        return None
    nodes = {node.name: node for node in graphs[-1].node}

    @functools.lru_cache(None)
    def describe(edge):
        name, _, port = edge.partition(":")
        node = nodes[name]
        inputs = [] if node.op == "NextIteration" else node.input  # which closes a cycle
        reads = [describe(each) for each in inputs if not each.startswith("^")]
        reads = sorted(reads) if node.op in COMMUTING else reads
        text = repr((node.op, port or "0", attributes(node), [digest for digest, _ in reads]))
        ops = {node.op}.union(*(ops for _, ops in reads))
        return hashlib.sha1(text.encode()).hexdigest(), sorted(ops)

    def source(result):
        "An output may keep its closing Identity, to wait for another program's assertion."
        node = nodes[result.input[0].partition(":")[0]]
        return node.input[0] if node.op == "Identity" else result.input[0]

    results = [node for node in nodes.values() if node.op == "_Retval"]
    results = iter(sorted(results, key=lambda node: node.attr["index"].i))
    return [[describe(source(next(results))) for _ in each["values"]] for each in answers]


def attributes(node):
    if node.op == "Const":
        value = tf.make_ndarray(node.attr["value"].tensor)
        return value.dtype, value.shape, value.tolist()
    named = (key for key in node.attr if key not in ("index", "frame_name") and key[0] != "_")
    return [(key, str(node.attr[key])) for key in sorted(named) if not node.attr[key].func.name]


def compare(parts):
    alone = [optimised([part]) for part in parts]
    places = [place for place, each in enumerate(alone) if each]
    shared = optimised([parts[place] for place in places]) if places else []
    return [(place, alone[place][0], found) for place, found in zip(places, shared)]
"""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tf", default="latest")
    parser.add_argument("--programs", type=int, default=600)
    arguments = parser.parse_args()

    (release,) = select(arguments.tf)
    source = Source(RUNNER, RUNNER.read_bytes() + COMPARISON.encode(), alone=True)
    compared = alike = 0
    with Lab(release) as lab:
        subject = FuzzedRelease.survey(lab, list(OPS.values()))
        ops = [op for op in OPS.values() if subject.has(op)]
        grammar = Grammar(ops, USUAL_DTYPES, orders=USUAL_ORDERS).on(lab.version.release)
        drawn = Steering(grammar, ModeSchedule(["function"]), seed=1).draw(arguments.programs)
        groups = Groups()
        filled = [
            groups.add(each.program) for each in drawn if may_share(each.program, *each.setups)
        ]
        for number, group in enumerate([*filter(None, filled), *groups.unfilled()]):
            onednn = subject.onednn_settings[number % len(subject.onednn_settings)]
            parts = [render_part(program, subject.dialect) for program in group]
            with (
                lab.workspace(source) as workspace,
                lab.trial(workspace, extra=Execution("function", onednn).variables) as trial,
            ):
                trial.load()
                for place, alone, shared in trial.call("compare", parts):
                    compared, alike = compared + 1, alike + (alone == shared)
                    if alone != shared:
                        print(f"{group[place]}\n  alone:  {alone}\n  shared: {shared}")
    print(f"TensorFlow {release}: {alike} of {compared} programs are optimised alike")
    return int(alike < LEAST_ALIKE * compared)


if __name__ == "__main__":
    sys.exit(main())
