"""Peak memory while `explain --on output` records a run, and one that is twice as long.

    python benchmarks/recording.py

The two releases part only in the last op, so the whole record must be read.
"""

import resource
import tempfile
import time
from pathlib import Path

from tfrepro.bugs import Settings
from tfrepro.experiments.axes import one_release
from tfrepro.explain.divergence import RecordedRuns
from tfrepro.explain.experiment import Experiment
from tfrepro.source.script import Source
from tfrepro.targets import Script
from tfrepro.trials.lab import Lab

SCRIPT = """\
import resource
import tensorflow as tf
x = one = tf.ones([1000])
for _ in range({steps}):
    x += one
print(tf.sigmoid(tf.range(-50.0, 51.0) / 7).numpy().tolist())
with open({peaks!r}, "a") as file:
    print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, file=file)
"""


def measure(steps: int, folder: Path, good: Lab, bad: Lab) -> str:
    peaks, script = folder / f"{steps}.txt", folder / "long.py"
    script.write_text(SCRIPT.format(steps=steps, peaks=str(peaks)))
    experiment = Experiment(Script(Source(script)), Settings(on="output"), good, bad)
    started = time.monotonic()
    with RecordedRuns(experiment) as comparison:
        seconds, finding = time.monotonic() - started, comparison.finding
    host = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    trial = max(map(int, peaks.read_text().split())) // 1024
    found = finding and finding.discrepancy.bad.op
    return f"{steps} ops: {found} in {seconds:.0f} s; the host has {host} MB, a trial {trial} MB"


if __name__ == "__main__":
    with (
        Lab(one_release("2.0.4")) as good,
        Lab(one_release("2.1.0")) as bad,
        tempfile.TemporaryDirectory() as folder,
    ):
        for steps in (50_000, 100_000):
            print(measure(steps, Path(folder), good, bad), flush=True)
