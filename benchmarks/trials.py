"""What one trial costs: against a bare fork, in the sandbox, and in the host's memory.

    python benchmarks/trials.py [fork] [sandbox] [memory]

Put `python tests/restricted.py docker` before it for a machine without namespaces. Exits with 1 if
a target is missed.
"""

import functools
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import psutil

from tfrepro import Options
from tfrepro.containment import means_here
from tfrepro.releases import select
from tfrepro.source.script import Source
from tfrepro.trials.lab import Lab
from tfrepro.trials.scripts import run_script

RELEASE = "2.22.0"
QUICKEST_RELEASE = "1.0.1"
SMALL = "import tensorflow as tf\nassert tf.reduce_sum(tf.ones([2, 3])).numpy() == 6\n"

BARE_FORK = """
import os, sys, tensorflow
for _ in sys.stdin:
    if not os.fork():
        exec(sys.argv[1])
        os._exit(0)
    assert os.wait()[1] == 0
    print(flush=True)
"""


def medians(works: Sequence[Callable[[], object]], rounds: int) -> list[float]:
    """Time each work in turns, so that drift falls on all alike. The first round only warms."""
    seconds: list[list[float]] = [[] for _ in works]
    for _ in range(1 + rounds):
        for work, own in zip(works, seconds, strict=True):
            started = time.perf_counter()
            work()
            own.append(time.perf_counter() - started)
    return [statistics.median(own[1:]) for own in seconds]


def run_cleanly(lab: Lab, script: Source) -> None:
    assert run_script(lab, script).verdict == "clean"


def script_among_files(folder: Path, folders: int, files: int) -> Source:
    """Write the small script beside that many files, which are dealt among that many folders."""
    folder.mkdir()
    for number in range(files):
        parent = folder / str(number % folders) if folders else folder
        parent.mkdir(exist_ok=True)
        (parent / f"{number}.txt").touch()
    (folder / "small.py").write_text(SMALL)
    return Source(folder / "small.py")


def fork() -> tuple[bool, str]:
    with Lab(select(RELEASE)[0]) as lab, tempfile.TemporaryDirectory() as top:
        scripts = [
            script_among_files(Path(top, "alone"), 0, 0),
            script_among_files(Path(top, "flat"), 0, 20_000),
            script_among_files(Path(top, "nested"), 200, 20_000),
        ]
        command = [lab.environment.python, "-c", BARE_FORK, SMALL]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(command, bufsize=0, **pipes) as bare:

            def fork_once() -> None:
                bare.stdin.write(b"\n")
                assert bare.stdout.readline()

            works = [functools.partial(run_cleanly, lab, script) for script in scripts]
            forked, *own = medians([fork_once, *works], 60)
    alone, flat, nested = (f"{seconds / forked:.2f}x" for seconds in own)
    return max(own) <= 1.1 * forked, (
        f"{own[0] * 1e3:.0f} ms with {means_here()}, {alone} a bare fork's {forked * 1e3:.0f} ms; "
        f"beside 20,000 files {flat}, and {nested} if they lie in 200 folders (target 1.1x)"
    )


def sandbox() -> tuple[bool, str]:
    release, script = select(RELEASE)[0], Source(Path("small.py"), SMALL.encode(), alone=True)
    with Lab(release, Options(sandbox=True)) as sandboxed, Lab(release) as plain:
        works = [functools.partial(run_cleanly, lab, script) for lab in (sandboxed, plain)]
        inside, outside = medians(works, 40)
    text = f"{inside * 1e3:.0f} ms, {inside / outside:.2f}x a plain trial (target 2x)"
    return inside <= 2 * outside, text


def memory() -> tuple[bool, str]:
    code = b"import tensorflow as tf\nprint('x' * 10000)\nassert not tf.compat.as_bytes('x')\n"
    script = Source(Path("small.py"), code, alone=True)
    readings = []
    with Lab(select(QUICKEST_RELEASE)[0]) as lab:
        for _ in range(10):
            for _ in range(1000):
                assert run_script(lab, script).verdict == "reproduced"
            readings.append(psutil.Process().memory_info().rss / 1e6)
    first, last = readings[0], readings[-1]
    text = f"{first:.1f} MB after 1,000 trials, {last:.1f} MB after 10,000 (target flat, 300 MB)"
    return last < min(300, first + 2), text


def main(names: list[str]) -> int:
    # Memory goes first, in a host that is still new.
    benchmarks = {"memory": memory, "fork": fork, "sandbox": sandbox}
    if unknown := set(names) - set(benchmarks):
        sys.exit(f"There is no benchmark {unknown.pop()!r}: choose from {', '.join(benchmarks)}.")
    all_met = True
    for name in names or benchmarks:
        met, text = benchmarks[name]()
        print(f"{name:<10}{'met' if met else 'MISSED':<8}{text}", flush=True)
        all_met &= met
    return int(not all_met)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
