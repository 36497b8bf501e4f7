"""How often `diagnose` is right, and what watching costs. docs/diagnosing.md has the figures.

python benchmarks/diagnose.py programs 1.15.5,2.22.0 [NAME...]   healthy and ailing programs
python benchmarks/diagnose.py overhead 2.22.0 [NAME...]          watched time against plain time
python benchmarks/diagnose.py memory 2.22.0                      the watcher's memory on a long run
"""

import re
import statistics
import sys
import tempfile
from pathlib import Path

from tfrepro.corpus.marks import in_ranges
from tfrepro.diagnose.session import Examination
from tfrepro.releases import select
from tfrepro.source.script import Source
from tfrepro.targets import Script
from tfrepro.trials.lab import Lab

PROGRAMS = Path(__file__).parent.parent / "tests" / "diagnose"
ROUNDS = 3

LONG_RUN = """
import tensorflow as tf
step, x = tf.function(lambda x: x + 1), tf.zeros([4])
while True:
    x = step(x) * 0.5
"""


def scripts(folders, lab, names):
    for path in sorted(path for folder in folders for path in (PROGRAMS / folder).glob("*.py")):
        needs = path.read_text().partition("\n")[0].removeprefix("# tf: ")
        if in_ranges(lab.version, [needs]) and (not names or path.stem in names):
            yield Script(Source(path))


def programs(lab, names):
    """A line that should be found says so in a comment: `# kind: words of the finding`."""
    for script in scripts(["healthy", "ailing"], lab, names):
        marks = enumerate(script.source.text.splitlines(), 1)
        found = ((n, re.search(r"  # (?!noqa)([a-z-]+): (.*)", text)) for n, text in marks)
        expected = {(mark[1], number): mark[2] for number, mark in found if mark}
        diagnosis = Examination(script, lab).run(fresh=False)
        said = {(f.kind, f.line): f"{f.evidence} {f.advice} {f.case}" for f in diagnosis.findings}
        is_right = said.keys() == expected.keys() and all(expected[k] in said[k] for k in said)
        is_right &= not diagnosis.doubt
        print("right" if is_right else "WRONG", lab.version, script.source.path.stem, flush=True)
        if names or not is_right:
            print("\n".join(diagnosis.lines), flush=True)


def overhead(lab, names):
    """Without the import, which would flatter the ratio. Plain and watched runs alternate."""
    for script in scripts(["healthy"], lab, names):
        plain, watched = [], []
        for _ in range(ROUNDS):
            plain.append(script.run(lab).seconds)
            examination = Examination(script, lab)
            examination.run(fresh=False)
            watched.append(examination.outcome.seconds)
        plain, watched = statistics.median(plain), statistics.median(watched)
        print(f"{script.source.path.stem:28} {plain:6.2f} s {watched / plain:5.2f}x", flush=True)


def memory(lab, names):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "long_run.py")
        path.write_text(LONG_RUN)
        (record,) = Examination(Script(Source(path)), lab).run(60).records
    for point in record.timeline[10 :: len(record.timeline) // 5]:
        print(f"{point.time:4.0f} s {point.runs:8} steps {point.resident / 1e6:6.1f} MB")


if __name__ == "__main__":
    what, releases, *names = sys.argv[1:]
    for release in select(releases):
        with Lab(release) as lab:
            {"programs": programs, "overhead": overhead, "memory": memory}[what](lab, names)
