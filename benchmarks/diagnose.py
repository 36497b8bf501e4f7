"""How often `diagnose` is right, and what watching costs.

python benchmarks/diagnose.py programs 1.15.5,2.22.0 [NAME...]   healthy and ailing programs
python benchmarks/diagnose.py cases 1.6.0,2.21.0 [ID...]         the corpus's cases, and their cures
python benchmarks/diagnose.py overhead 2.22.0 [NAME...]          watched time against plain time
python benchmarks/diagnose.py memory 2.22.0                      the watcher's memory on a long run
"""

import re
import sys
import tempfile
import time
from pathlib import Path

from tfrepro.corpus import find_case
from tfrepro.corpus.lookup import entries_of
from tfrepro.corpus.marks import in_ranges
from tfrepro.diagnose.session import judge
from tfrepro.diagnose.watching import watch
from tfrepro.releases import select
from tfrepro.source.script import Source
from tfrepro.targets import Script
from tfrepro.trials.lab import Lab

PROGRAMS = Path(__file__).parent.parent / "tests" / "diagnose"
ROUNDS = 3

# For each case that demonstrates a finding: code that runs its workaround, and no more.
CURES = {
    "sbnet7": [
        "results('built_once', (50, 28, 28, 1), 100)",
        "results('new_graph', (2, 9, 9, 1), 60)",
    ],
    "tf10822": ["peak_megabytes_after(fetch_bytes(as_array=True), 110)"],
    "tf15162": ["threads_after(read_element(anew=False), 23)"],
    "tf16163": ["check_released(exhaust=True)"],
    "tf18292": ["check_collected(weakly=True)"],
    "tf19671": ["peak_kilobytes_after(new_value(reuse=True), 1700)"],
    "tf27492": ["check_collected(custom=False)"],
    "tf27692": ["timeit.timeit(to_array(True), number=30)"],
    "tf32157": ["check_traces(as_tensor=True)"],
    "tf33340": ["timeit.timeit(prediction(True, 'predict_on_batch'), number=30)"],
    "tf35010": ["check_results_are_freed(direct=True)"],
    "tf37252": ["timeit.timeit(sampling(op_seed=1), number=1200)"],
    "tf37580": ["timeit.timeit(listing(through_numpy=True), number=30)"],
    "tf38561": ["check_traces(range(3, 13), pad=True)"],
    "tf38628": ["check_graph_size(2000, over_tensor=True)"],
    "tf39435": ["step = resetting(build_once=True); [step() for _ in range(30)]"],
    "tf40261": ["timeit.timeit(prediction(True), number=30)"],
    "tf42835": ["check_traces(10, in_function=True)"],
    "tf44555": ["timeit.timeit(conversion(stack=True), number=30)"],
    "tf56258": ["timeit.timeit(reading('slices'), number=20)"],
    "tf57690": ["check_released(empty_afterwards=True)"],
    "tf62203": ["resident_after(draw('numpy'), 4500)"],
    "tf67033": [
        "count_new_graphs = lambda step: step() and 0; check_traces(10, own_function=True)"
    ],
    "tf97697": ["check_released(reuse=True)"],
}

# These scripts prove their point too briefly for a finding.
AT_LENGTH = {
    "tf38628": "check_graph_size(5000)",
    "tf42835": "check_traces(10)",
    "tf67033": "check_traces(10)",
}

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
        diagnosis = judge(watch(script, lab, fresh=False))
        said = {(f.kind, f.line): f"{f.evidence} {f.advice} {f.case}" for f in diagnosis.findings}
        is_right = said.keys() == expected.keys() and all(expected[k] in said[k] for k in said)
        is_right &= not diagnosis.doubt
        print("right" if is_right else "WRONG", lab.version, script.source.path.stem, flush=True)
        if names or not is_right:
            print("\n".join(diagnosis.lines), flush=True)


def cases(lab, names):
    for entry in (each for each in entries_of() if each.id in (names or CURES)):
        if not entry.is_in(lab.version):
            continue
        source = Source(find_case(entry.id).repro)
        definitions = source.text.partition('if __name__ == "__main__":')[0]
        if entry.id in AT_LENGTH:
            source = source.revised((definitions + AT_LENGTH[entry.id]).encode())
        found = judge(watch(Script(source), lab, fresh=False)).findings
        kinds = {each.partition(":")[0] for each in entry.concerns.finding.split("|")}
        is_right = kinds == {each.kind for each in found}
        lines = {source.text.splitlines()[each.line - 1].strip()[:60] for each in found}
        print("right" if is_right else "WRONG", lab.version, entry.id, *lines, flush=True)
        for cure in CURES[entry.id]:
            code = definitions + cure
            cured = judge(watch(Script(source.revised(code.encode())), lab, fresh=False))
            if cured.findings or cured.doubt:
                print("FLAGGED", lab.version, cure, *cured.lines, sep="\n  ", flush=True)


def overhead(lab, names):
    """In new processes, as the command runs them. Plain and watched runs alternate."""
    print(f"{'':28} {'whole run':>15} {'without import':>15}")
    for script in scripts(["healthy"], lab, names):
        plain, watched = [], []
        for _ in range(ROUNDS):
            started = time.perf_counter()
            outcome = script.run(lab, fresh=True)
            plain.append((time.perf_counter() - started, outcome.seconds))
            started = time.perf_counter()
            run = watch(script, lab)
            judge(run)
            watched.append((time.perf_counter() - started, run.outcome.seconds))
        # Noise only ever adds time, so the least of each is compared.
        least = (map(min, zip(*runs, strict=True)) for runs in (plain, watched))
        figures = (f"{a:6.2f} s {b / a:5.2f}x" for a, b in zip(*least, strict=True))
        print(f"{script.source.path.stem:28}", *figures, flush=True)


def memory(lab, names):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "long_run.py")
        path.write_text(LONG_RUN)
        (record,) = watch(Script(Source(path)), lab, 60).records
    for point in record.timeline[10 :: len(record.timeline) // 5]:
        print(f"{point.time:4.0f} s {point.runs:8} steps {point.resident / 1e6:6.1f} MB")


if __name__ == "__main__":
    what, releases, *names = sys.argv[1:]
    for release in select(releases):
        with Lab(release) as lab:
            {f.__name__: f for f in (programs, cases, overhead, memory)}[what](lab, names)
