"""A case whose bug needs a GPU, run on a CPU and on a described card."""

import json

import described_cards
import pytest
from support import NEWEST, OLD, in_process, real, results_of, tfrepro, write_case

from tfrepro.corpus.cases import FOUNDING_CASES, list_cases
from tfrepro.corpus.gpu_status import GpuStatus

ONLY_ON_A_CARD = """
@pytest.mark.affects(symptom="on the card", device="gpu")
def test_a(repro, device): repro.check(device)

def test_without_a_mark(repro): repro.check("cpu")
"""


@pytest.fixture
def runnable(tmp_path):
    code = "def check(device): assert tf.compat.as_str(device) == 'cpu', 'on the card'"
    return write_case(tmp_path / "cases" / "mine1", code, ONLY_ON_A_CARD).parent


@real
def test_on_a_cpu_it_is_never_clean(runnable):
    for command in (["run"], ["matrix", "--brief"]):
        finished = tfrepro(*command, runnable / "mine1", "--tf", OLD)
        assert finished.returncode == 125
        text = " ".join(finished.stdout.split())
        assert f"the CPU half passed; the bug needs --device gpu ({GpuStatus.NOT_RUN})" in text


@real
def test_a_card_s_results_end_it_and_give_the_range(runnable, unseen, tmp_path):
    machine = described_cards.variables(unseen(described_cards.RTX_3090), cpu_stands_in=True)
    corpus = ["--corpus", runnable]
    log, where = tmp_path / "card.jsonl", ["--tf", NEWEST, "--device", "gpu", "--json"]
    finished = tfrepro("matrix", runnable / "mine1", *where, "--results", log, **machine)
    assert finished.returncode == 0  # where no range is claimed, nothing is contradicted
    assert {row["gpu_status"] for row in results_of(finished)} == {GpuStatus.SEEN}
    assert GpuStatus.NOT_RUN in in_process("list", *corpus)
    in_process("results", log, "--record", *corpus)
    assert GpuStatus.NOT_RUN not in in_process("list", *corpus)
    (proposal,) = json.loads(in_process("propose", "--json", *corpus))["proposals"]
    line = NEWEST.rpartition(".")[0]
    assert proposal["marks"] == [
        f'@pytest.mark.affects(">={line}", symptom="AssertionError", device="gpu")'
    ]


@real
@pytest.mark.whole_corpus
def test_no_shipped_case_has_a_verdict_if_its_work_falls_back_to_the_cpu(unseen):
    # A founding case tests its GPU branch with the CPU standing in.
    cases = [case.id for case in list_cases() if case.needs_a_gpu and case.id not in FOUNDING_CASES]
    machine = described_cards.variables(unseen(described_cards.RTX_3090), cpu_stands_in=True)
    finished = tfrepro("matrix", *cases, "--tf", NEWEST, "--device", "gpu", "--json", **machine)
    verdicts = {
        (row["target"], row["verdict"]) for row in results_of(finished) if not row["control"]
    }
    assert verdicts == {(case, "untestable") for case in cases}
