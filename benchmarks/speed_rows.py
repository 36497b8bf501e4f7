"""The commands that speed.py times, and the inputs that they are given."""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path

from tfrepro.corpus import find_case

ROOT = Path(__file__).parent.parent
MESSAGE = "Input is not invertible"
TWENTY_CASES = [f"fuzz{number}" for number in range(15, 35)]
REPORTS = 20  # in the folder that is triaged, all of one release
PROJECT = 'options=tfrepro.Options(requirements=(Path("requirements.txt"),))'


@dataclass(frozen=True)
class Row:
    """One piece of work, as a command and as a call. All that it writes is named `out*`."""

    name: str
    command: str  # what follows `tfrepro`, for a shell
    call: str | None = None  # an expression that is true if the work was done
    statuses: tuple[int, ...] = (0,)  # the exit statuses that mean the same
    folder: str = "."
    target: float | None = None  # in imports of TensorFlow
    on_request: bool = False  # it takes minutes or gigabytes, so it runs only when named


ROWS = [
    Row(
        "triage-small",
        "triage report.md -o out",
        'tfrepro.triage.triage("report.md", output="out").boundaries',
        statuses=(1,),
        target=10,
    ),
    Row(
        "report-small",
        "report cumprod.py --tf 2.21.0 --bisect --minimize --no-nightly -o out",
        'tfrepro.report.report("cumprod.py", "2.21.0", Path("out"), bisect=True, minimize=True,'
        " nightly=False)",
        target=9,
    ),
    Row(
        "bisect-small",
        "bisect cumprod.py --bad 2.0.0 --good 2.22.0",
        'tfrepro.bisect.bisect("cumprod.py", "2.22.0", "2.0.0").boundaries',
        target=3.5,
    ),
    Row(
        "minimize-small",
        "minimize cumprod.py --tf 2.21.0 --good 2.22.0 -o out.py",
        'tfrepro.minimize.minimize("cumprod.py", "2.21.0", Path("out.py"), good="2.22.0")',
        target=3.5,
    ),
    Row("list-small", "list --affects 2.15.1", "tfrepro.corpus.list_cases()", target=0.2),
    Row("list-large", "list --corpus many", 'tfrepro.corpus.list_cases(Path("many"))'),
    Row(
        "triage-large",
        "triage long.md --quick -o out",
        'tfrepro.triage.triage("long.md", output="out", quick=True).verdict == "reproduced"',
        statuses=(1,),
    ),
    Row(
        "triage-folder",
        "triage reports --quick -o out",
        'tfrepro.triage.triage_all("reports", output="out", quick=True).reports',
        target=REPORTS,  # one import each
    ),
    Row(
        "report-large",
        "report long.py --tf 2.21.0 --good 2.22.0 --no-nightly -o out",
        'tfrepro.report.report("long.py", "2.21.0", Path("out"), good="2.22.0", nightly=False)',
    ),
    Row(
        "bisect-large",
        "bisect --good 2.15.1 --bad 2.22.0 -r requirements.txt -- pytest tests/test_data.py",
        f'tfrepro.bisect.bisect(["pytest", "tests/test_data.py"], "2.15.1", "2.22.0", {PROJECT})'
        ".boundaries",
        folder="forecast",
    ),
    Row(
        "minimize-large",
        "minimize long.py --tf 2.21.0 --good 2.22.0 -o out.py",
        'tfrepro.minimize.minimize("long.py", "2.21.0", Path("out.py"), good="2.22.0")',
    ),
    Row(
        "run-small",
        "run cumprod.py --tf 2.22.0",
        'tfrepro.run(["cumprod.py"], "2.22.0")[0].verdict == "clean"',
    ),
    Row(
        "run-large",
        "run --tf 2.15.1 -r requirements.txt -- pytest",
        f'len(tfrepro.run([["pytest"]], "2.15.1", {PROJECT})) == 50',
        statuses=(1,),
        folder="forecast",
    ),
    Row(
        "matrix-small",
        "matrix cumprod.py --tf 2.21.0,2.22.0",
        'len(tfrepro.run(["cumprod.py"], "2.21.0,2.22.0")) == 2',
    ),
    Row(
        "matrix-large",
        "matrix $(seq -f fuzz%g 15 34) --tf 2.22.0 --jobs 2",
        f'len(tfrepro.run({TWENTY_CASES}, "2.22.0", jobs=2)) > 20',
    ),
    Row(
        "explain-small",
        "explain cumprod.py --good 2.22.0 --bad 2.21.0 -o out",
        'tfrepro.explain.explain("cumprod.py", "2.22.0", "2.21.0", output="out").patch',
    ),
    Row(
        "explain-large",
        "explain long.py --good 2.22.0 --bad 2.21.0 -o out",
        'tfrepro.explain.explain("long.py", "2.22.0", "2.21.0", output="out").patch',
    ),
    Row("diff-small", "diff 2.15.1 2.22.0"),
    Row(
        "diff-large",
        "diff 2.15.1 2.22.0 -r requirements.txt -- pytest",
        f'tfrepro.upgrade.upgrade("2.15.1", "2.22.0", ["pytest"], {PROJECT}).changes',
        statuses=(1,),
        folder="forecast",
    ),
    Row(
        "diagnose-small",
        "diagnose decay.py --tf 2.22.0",
        'tfrepro.diagnose.diagnose("decay.py", "2.22.0").findings',
        statuses=(1,),
    ),
    Row(
        "diagnose-large",
        "diagnose loop.py --tf 2.22.0",
        'tfrepro.diagnose.diagnose("loop.py", "2.22.0").exit_code == 0',
    ),
    Row(
        "fuzz-small",
        "fuzz --tf 2.22.0 --programs 10 --seed 1 --no-costs -o out",
        'tfrepro.fuzz.fuzz("2.22.0", output="out", seed=1, programs=10, costs=False).programs',
        statuses=(0, 1),
    ),
    Row(
        "fuzz-large",
        "fuzz --tf 2.22.0 --programs 100 --seed 1 --no-costs --jobs 2 -o out",
        'tfrepro.fuzz.fuzz("2.22.0", output="out", seed=1, programs=100, costs=False, jobs=2)'
        ".programs",
        statuses=(0, 1),
    ),
    Row(
        "grid-small",
        "fuzz --grid --tf 2.22.0 --ops tanh -o out",
        'tfrepro.fuzz.grid("2.22.0", output="out", ops=["tanh"]).cells',
        statuses=(0, 1),
    ),
    Row(
        "grid-large",
        "fuzz --grid --tf 2.22.0 -o out",
        'tfrepro.fuzz.grid("2.22.0", output="out").cells',
        statuses=(0, 1),
        on_request=True,
    ),
    Row(
        "import-small",
        "import pasted.md -o out",
        'tfrepro.intake.import_report("pasted.md", "out")',
    ),
    Row("import-large", "import long.md -o out", 'tfrepro.intake.import_report("long.md", "out")'),
    Row("search-small", f"search '{MESSAGE}'"),
    Row("search-large", "search - < long.log"),
    Row("show-small", "show tf3862", 'tfrepro.corpus.find_case("tf3862")'),
    Row(
        "show-large",
        "show ours999 --corpus many",
        'tfrepro.corpus.find_case("ours999", Path("many"))',
    ),
    Row(
        "results-small",
        "results one.jsonl -o out.jsonl",
        'tfrepro.results.merge(tfrepro.results.read_results(Path("one.jsonl")))',
    ),
    Row(
        "results-large",
        "results all.jsonl -o out.html",
        'tfrepro.results.merge(tfrepro.results.read_results(Path("all.jsonl")))',
    ),
    Row("propose-small", "propose one.jsonl --all"),
    Row("propose-large", "propose all.jsonl --all"),
    Row("new-small", "new ours1000 -o out"),
    Row("releases-small", "releases 2.22.0", 'tfrepro.releases.select("2.22.0")'),
    Row("releases-large", "releases all", 'tfrepro.releases.select("all")'),
    Row("doctor-small", "doctor"),
    Row("doctor-large", "doctor --sm 75 --driver 560"),
    Row("gpu-small", "gpu --check --tf 2.22.0", on_request=True),
    Row("env-list-small", "env list"),
    Row("env-path-small", "env path 2.22.0"),
    Row("env-create-small", "env create 2.22.0"),
    Row("env-prune-small", "env prune --keep 1000000GB"),
    Row("env-pack-small", "env pack --device cpu --tf 1.0.1 --fast -o out", on_request=True),
    Row("env-pack-large", "env pack --device cpu --tf 2.22.0 --fast -o out", on_request=True),
    Row("help-small", "--help"),
]

STAGE = """

def stage_{number}(values):
    weights = tf.fill([4, 4], {number} / 100)
    return tf.tanh(tf.matmul(values, weights) + {number})


features = stage_{number}(features)
"""
LOOP = """\
import tensorflow as tf

total = tf.zeros([16])
for step in range(50_000):
    total = tf.tanh(total + 1)
"""


def write_inputs(folder: Path) -> None:
    """Copy the small inputs into the folder, and generate the large ones."""
    shutil.copytree(ROOT / "docs/examples", folder, dirs_exist_ok=True)
    shutil.copy(ROOT / "benchmarks/inputs/cumprod.py", folder)
    (folder / "loop.py").write_text(LOOP)

    stages = "".join(STAGE.format(number=number) for number in range(60))
    start = "history = History()\n"
    script = (folder / "survival.py").read_text()
    script = script.replace(start, f"features = tf.ones([1, 4])\n{stages}{start}")
    (folder / "long.py").write_text(script)

    log = "".join(f"step {step}: loss {1 / step:.6f}, 12 ms\n" for step in range(1, 20_000))
    (folder / "long.log").write_text(f"{log}InvalidArgumentError: {MESSAGE}.\n")
    (folder / "long.md").write_text(
        "# A gradient is wrong\n\nTensorFlow version: 2.21.0\n\n"
        f"```python\n{script}```\n\n```\n{log[:60_000]}\n"
        "AssertionError: the second month does not matter\n```\n"
    )

    written = ROOT / "tests/triage/reports"
    truth = map(json.loads, (written / "truth.jsonl").read_text().splitlines())
    rows = [row for row in truth if row["bad"] == "2.21.0" and row.get("names") != "good"]
    (folder / "reports").mkdir()
    for row in rows[:REPORTS]:
        shutil.copy(written / row["file"], folder / "reports")

    case = find_case("tf3862").folder
    shutil.copy(case / "measured.jsonl", folder / "one.jsonl")
    measured = sorted(case.parent.glob("*/measured.jsonl"))
    (folder / "all.jsonl").write_bytes(b"".join(path.read_bytes() for path in measured))
    for number in range(1000):
        copy = folder / "many" / f"ours{number}_copy"
        copy.mkdir(parents=True)
        shutil.copy(case / "repro.py", copy)
        shutil.copy(case / "test_tf3862.py", copy / f"test_ours{number}.py")
