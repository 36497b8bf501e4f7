"""The stages of `tfrepro gpu`: their order, their shards, their jobs and their deadline."""

import json
import time

import described_cards
import pytest
from described_cards import GTX_1080, H100, RTX_4090
from support import NEWEST, OLD, needs, real, tfrepro, write_case

from tfrepro.cli.gpu import _describe_grid
from tfrepro.envs.cards import visible_cards
from tfrepro.errors import UsageError
from tfrepro.fuzz import Grid, GridCell
from tfrepro.gpu.deadline import Deadline, OutOfTime
from tfrepro.gpu.doctor import described_card
from tfrepro.gpu.plan import make_plan
from tfrepro.model import Options, Setup
from tfrepro.results import read_results
from tfrepro.results.resume import Shard
from tfrepro.trials import side_by_side

pytestmark = needs("1.0.1")

PASSES = "def test_a(repro):\n    repro.nothing()\n"
OF_A_GPU = '@pytest.mark.affects(symptom="wrong", device="gpu")\n'
NOTHING = "def nothing():\n    pass\n"


@pytest.fixture
def corpus(tmp_path):
    for name in ("own1", "own2", "own3", "sbnet7"):
        write_case(tmp_path / "corpus" / name, NOTHING, PASSES)
    for name in ("card1", "card2"):
        write_case(tmp_path / "corpus" / name, NOTHING, OF_A_GPU + PASSES)
    return tmp_path / "corpus"


def stages_for(sm, corpus, targets=(), **more):
    plan = make_plan(
        described_card(sm), targets, None, Options(device="gpu"), corpus=corpus, **more
    )
    return plan.stages


def test_the_most_telling_work_comes_first(corpus):
    found = [
        (str(stage.release), stage.kind.name, *stage.targets)
        for stage in stages_for("89", corpus, everything=True)
    ]
    assert found[:5] == [
        ("2.22.0", "PROOF"),
        ("2.22.0", "FOUNDING", "sbnet7"),
        ("2.22.0", "GPU_CASES", "card1", "card2"),
        ("2.22.0", "GRID"),
        ("2.13.0", "PROOF"),
    ]
    assert found[-3:] == [
        (tf, "REST", "own1", "own2", "own3") for tf in ("2.22.0", "2.13.0", "2.11.0")
    ]


@pytest.mark.parametrize("narrowed", [{"targets": ["own1"]}, {"keyword": "test_a"}])
def test_what_is_named_runs_without_the_grid(corpus, narrowed):
    assert [stage.kind.name for stage in stages_for("90", corpus, **narrowed)] == ["NAMED"]


def test_shards_split_every_stage_but_the_proof(corpus):
    shards = [stages_for("90", corpus, shard=Shard(number, 2)) for number in (1, 2)]
    names = [[name for stage in stages for name in stage.targets] for stages in shards]
    assert sorted(names[0] + names[1]) == sorted(case.name for case in corpus.iterdir())
    for number, stages in enumerate(shards, 1):
        by_kind = {stage.kind.name: stage for stage in stages}
        assert (len(by_kind["GPU_CASES"].targets), by_kind["GRID"].shard) == (1, Shard(number, 2))
        assert "PROOF" in by_kind


@pytest.mark.parametrize(
    ("card", "cores", "jobs"),
    [
        (H100, 8, 8),
        (H100, 1, 1),
        (GTX_1080, 8, 2),
        (H100 | {"used": 70 << 30}, 8, 3),
        (H100 | {"used": 80 << 30}, 8, 1),
        (H100 | {"compute_mode": 3}, 8, 1),
    ],
)
def test_jobs_are_as_many_as_cores_and_free_memory_allow(machine, monkeypatch, card, cores, jobs):
    machine(card)
    monkeypatch.setattr(side_by_side.machine, "cores", lambda: cores)
    monkeypatch.setattr(side_by_side.machine, "memory_limit", lambda: 128 << 30)
    assert side_by_side.jobs_for(visible_cards()[0]) == jobs


@pytest.mark.parametrize("minutes", [0, -1, float("nan"), float("inf")])
def test_bad_minutes_are_refused(minutes):
    with pytest.raises(UsageError, match="--minutes"):
        Deadline(minutes)


def test_the_deadline_breaks_into_a_wait():
    deadline, started = Deadline(12.2 / 60), time.monotonic()
    with pytest.raises(OutOfTime), deadline.enforced():
        time.sleep(30)
    assert time.monotonic() - started < 5


def gpu(card, corpus, *arguments, tf=OLD, **settings):
    machine = described_cards.variables(card, cpu_stands_in=True, **settings)
    line = ["gpu", "--corpus", corpus, "--tf", tf, *arguments]
    return tfrepro(*line, cwd=corpus.parent, **machine)


_HANGS_UNTIL_GO = """
import os, time
def wait():
    while not os.path.exists({go!r}):
        time.sleep(0.05)
"""
_LOGS = """
def test_a(repro):
    with open({log!r}, "a") as log:
        print({name!r}, file=log)
    {then}
"""


@real
def test_a_run_ends_in_time_with_its_files_and_the_same_command_carries_on(old, unseen, tmp_path):
    corpus, go, log = tmp_path / "corpus", tmp_path / "go", tmp_path / "log"

    def write_logging(name, marks, then):
        tests = _LOGS.format(log=str(log), name=name, then=then).lstrip()
        write_case(corpus / name, _HANGS_UNTIL_GO.format(go=str(go)), marks + tests)

    write_logging("sbnet7", "", "pass")
    write_logging("tf7755", "", "pytest.skip('untestable, and yet not tried again')")
    write_logging("card1", OF_A_GPU.replace("wrong", "Timeout"), "repro.wait()")
    write_logging("own1", "", "pass")
    card, started = unseen(GTX_1080), time.monotonic()
    minutes = 1.2  # a busy machine must get to the case that hangs
    first = gpu(card, corpus, "--minutes", minutes, "--jobs", 1, "--json")
    assert time.monotonic() - started < 60 * minutes
    assert "Time ran out. To carry on" in first.stderr
    undone = [(stage["stage"], stage["why"]) for stage in json.loads(first.stdout)["undone"]]
    assert undone[0] == ("gpu_cases", "time ran out after 0 results")
    assert undone[-1] == ("rest", "not started")
    written = read_results(tmp_path / "tfrepro-gpu.jsonl")
    assert [result.target for result in written] == ["sbnet7", "tf7755"]  # the hang is no verdict
    assert "sbnet7" in (tmp_path / "tfrepro-gpu.html").read_text()

    go.touch()
    second = json.loads(gpu(card, corpus, "--minutes", 5, "--jobs", 1, "--json").stdout)
    assert [result["target"] for result in second["results"]] == [
        "sbnet7",
        "tf7755",
        "card1",
        "own1",
    ]
    assert log.read_text().split() == ["sbnet7", "tf7755", "card1", "card1", "own1"]


@real
def test_with_no_time_at_all_each_shard_writes_files_of_its_own(unseen, corpus):
    card = unseen(GTX_1080)
    for shard in ("1/2", "2/2"):
        finished = gpu(card, corpus, "--minutes", 0.1, "--shard", shard)
        assert (finished.returncode, "Left undone" in finished.stdout) == (125, True)
    assert sorted(path.name for path in corpus.parent.glob("tfrepro-gpu*")) == [
        f"tfrepro-gpu-{number}of2.{kind}" for number in (1, 2) for kind in ("html", "jsonl")
    ]


_CROWDED = """
import os

@pytest.mark.affects(symptom="OOM", device="gpu")
@pytest.mark.parametrize("always", [False, True])
def test_a(repro, always):
    if always or "PYTEST_XDIST_WORKER" in os.environ:
        repro.run_out()
"""


@real
def test_a_test_that_runs_out_of_memory_beside_others_is_judged_alone(unseen, tmp_path):
    repro = "def run_out():\n    raise RuntimeError('OOM when allocating tensor')\n"
    case = write_case(tmp_path / "corpus" / "card1", repro, _CROWDED)
    finished = gpu(unseen(GTX_1080), case.parent, "card1", "--jobs", 2, "--json")
    found = {result["test"]: result["verdict"] for result in json.loads(finished.stdout)["results"]}
    assert found == {"test_a[False]": "clean", "test_a[True]": "reproduced"}


@real
def test_the_grid_runs_on_a_proven_stack_only(unseen, tmp_path):
    corpus, card = tmp_path / "corpus", unseen(RTX_4090)
    corpus.mkdir()
    line = [card, corpus, "--shard", "200/200", "--jobs", 1, "--json"]
    line += ["--env", f"CUDA_VISIBLE_DEVICES={card['uuid']}"]
    broken = gpu(*line, tf=NEWEST, failing={"kernel": "failed call to cuInit"})
    found = json.loads(broken.stdout)
    assert (broken.returncode, found["grid"]) == (125, None)
    assert [stage["why"] for stage in found["undone"]] == ["the stack did not pass its proof"]

    sound = gpu(*line, tf=NEWEST)
    found = json.loads(sound.stdout)
    assert (sound.returncode, found["undone"], found["grid"]["device"]) == (0, [], "gpu")
    assert found["grid"]["counts"]["right"] > 0
    assert found["grid"]["file"] == f"tfrepro-gpu-200of200-scripts/grid-{NEWEST}-gpu.jsonl"
    page = (tmp_path / "tfrepro-gpu-200of200.html").read_text()
    assert (found["grid"]["cells"][0]["op"] in page, card["uuid"] in page) == (True, False)


def test_a_run_ends_with_the_grid_s_differences_and_their_scripts():
    def cell(op, on_the_cpu):
        facts = {"inputs": ("special",), "summary": "nan for 1", "script": f"{op}.py"}
        return GridCell(
            op=op, dtype="float32", mode="eager", verdict="wrong", cpu=on_the_cpu, **facts
        )

    grid = Grid(Setup(release=NEWEST), [cell("both", "wrong"), cell("tanh", "right")])
    shown = "\n".join(_describe_grid(grid))
    assert (shown.split()[-1], "both" in shown) == ("tanh.py", False)


def test_the_oldest_stacks_go_before_the_grid_or_a_gpu_case_does(tmp_path):
    for number in range(40):
        write_case(tmp_path / f"card{number}", NOTHING, OF_A_GPU + PASSES)
    plan = make_plan(described_card("61"), [], None, Options(device="gpu"), corpus=tmp_path, jobs=1)
    assert [len(stage.targets) for stage in plan.stages[:3]] == [0, 40, 0]
    assert (len(plan.steps) < 6, plan.seconds <= 30 * 60) == (True, True)
    assert "on all 6 stacks" in str(plan)
