"""`tfrepro gpu` and the founding cases' GPU branches, with the CPU standing in for the card."""

import contextlib
import importlib.util
import json
import os
import signal
import subprocess
from pathlib import Path
from types import SimpleNamespace

import described_cards
import numpy as np
import pytest
from described_cards import H100, RTX_3090
from packaging.version import Version
from support import (
    NEWEST,
    OLD,
    ROOT,
    command,
    eventually,
    needs,
    real,
    result,
    results_of,
    tfrepro,
    write_case,
)

from tfrepro.corpus.marks import DESCRIPTIONS
from tfrepro.envs.gpu_code import Image, Kernels
from tfrepro.gpu.differences import compare
from tfrepro.measure import Expect, Repro
from tfrepro.results import read_results
from tfrepro.source.script import Source
from tfrepro.storage import cache_folder

pytestmark = needs("1.0.1")

TESTS = """
import pathlib, time

@pytest.mark.affects("<9", symptom="only on a card")
def test_a(repro, device):
    with open({log!r}, "a") as log:
        print(device, file=log)
    assert repro.tf32() == ("0" if device == "gpu" else None)
    assert device == "cpu", "only on a card, in " + str(pathlib.Path.home() / "x.py")

def test_b(repro, device):
    while device == "gpu" and not pathlib.Path({go!r}).exists():
        time.sleep(0.05)
"""


@real
def test_a_run_says_its_plan_carries_on_and_ends_with_the_news(tmp_path, unseen):
    log, go, corpus = tmp_path / "log", tmp_path / "go", tmp_path / "corpus"
    repro = "import os\ndef tf32():\n    return os.environ.get('NVIDIA_TF32_OVERRIDE')\n"
    write_case(corpus / "own1", repro, TESTS.format(log=str(log), go=str(go)))
    common = ["--corpus", corpus, "--tf", OLD]
    tfrepro("matrix", *common, "--results", tmp_path / "cpu.jsonl")
    assert tfrepro("results", tmp_path / "cpu.jsonl", "--record", *common[:2]).returncode == 0

    card = unseen(RTX_3090)
    machine = described_cards.variables(card, cpu_stands_in=True, failing={"cupti": "refused"})
    line = ["gpu", *common, "--env", f"CUDA_VISIBLE_DEVICES={card['uuid']}"]
    journals = cache_folder("unfinished")
    first = subprocess.Popen(
        command(*line), cwd=tmp_path, env=os.environ | machine, stderr=subprocess.PIPE, text=True
    )
    eventually(lambda: any(card["uuid"] in each.read_text() for each in journals.glob("*.jsonl")))
    first.send_signal(signal.SIGINT)
    said = first.communicate()[1]
    assert (first.returncode, "Expected: " in said, "To carry on" in said) == (130, True, True)

    go.touch()
    second = tfrepro(*line, cwd=tmp_path, **machine)
    assert "Carrying on" in second.stderr
    assert log.read_text().split() == ["cpu", "gpu"]
    assert (
        "Of 2 tests that could be compared with the stored CPU results, 1 differ" in second.stdout
    )
    assert "cupti: refused" in second.stdout
    assert "cupti: refused" in tfrepro("doctor", **machine).stdout

    shared = read_results(tmp_path / "tfrepro-gpu.jsonl")
    assert [(r.verdict, r.setup.gpu["card"]) for r in shared] == [
        ("reproduced", card["name"]),
        ("clean", card["name"]),
    ]
    home = f"{Path.home()}/"
    for name in ("tfrepro-gpu.jsonl", "tfrepro-gpu.html"):
        text = (tmp_path / name).read_text()
        assert "only on a card" in text
        assert not [each for each in (card["uuid"], tmp_path.name, home) if each in text]


@pytest.mark.parametrize("more", [[], ["--tf", "2.22.0"]], ids=["planned", "named"])
def test_an_old_driver_is_told_before_anything_is_built(tmp_path, empty_cache, more):
    machine = described_cards.variables(H100, driver="550.54.14")
    finished = tfrepro("gpu", *more, cwd=tmp_path, **machine)
    assert (finished.returncode, "upgrade the driver to 555" in finished.stderr) == (125, True)
    assert not list(empty_cache.glob("envs/*"))
    assert "upgrade the driver to 555" in tfrepro("doctor", **machine).stdout


def test_what_differs_between_a_card_and_a_cpu():
    outcomes = {
        "same": ("reproduced", "reproduced", {}),
        "cured": ("reproduced", "clean", {}),
        "needs a card": ("untestable", "reproduced", {}),
        "otherwise": ("clean", "untestable", {"symptom": "SIGABRT"}),
        "broken stack": ("clean", "untestable", {"reason": "cuDNN"}),
        "undecided": ("inconclusive", "clean", {}),
    }
    cpu = [result(test=name, verdict=each[0]) for name, each in outcomes.items()]
    gpu = [result(test=name, verdict=each[1], **each[2]) for name, each in outcomes.items()]
    compared, differences = compare([*gpu, result(release="2.1.0", test="same")], cpu)
    assert (compared, [each.test for each in differences]) == (
        4,
        ["cured", "needs a card", "otherwise"],
    )


_TF32 = """
import os

def settings():
    is_on = tf.config.experimental.tensor_float_32_execution_enabled()
    return [is_on, os.environ.get("NVIDIA_TF32_OVERRIDE")]

if __name__ == "__main__":
    assert settings() == [True, None]
"""
_TF32_TESTS = """
@pytest.mark.parametrize("fresh", [False, True])
def test_off(repro, fresh):
    assert repro.using(fresh=fresh).settings() == [False, "0"]

@pytest.mark.env(NVIDIA_TF32_OVERRIDE=1)
def test_on(repro):
    assert repro.settings() == [True, "1"]
"""


@real
def test_tensor_float_32_is_off_for_cases_unless_they_ask_and_on_for_scripts(unseen, tmp_path):
    case = write_case(tmp_path / "own1", _TF32, _TF32_TESTS)
    machine = described_cards.variables(unseen(RTX_3090), cpu_stands_in=True)
    line = ["run", case, case / "repro.py", "--device", "gpu", "--tf", NEWEST, "--json"]
    found = results_of(tfrepro(*line, **machine))
    assert [(each["verdict"], each["reason"]) for each in found] == [("clean", None)] * 4


@real
def test_the_founding_cases_take_their_gpu_branches(unseen, tmp_path):
    tests = [
        "tf7755::test_gpu_start_up_is_prompt",
        "sbnet7::test_steps_take_the_same_time[1-50-built_once]",
    ]
    machine = described_cards.variables(unseen(RTX_3090), cpu_stands_in=True)
    finished = tfrepro("gpu", *tests, "--tf", NEWEST, "--json", cwd=tmp_path, **machine)
    found = json.loads(finished.stdout)["results"]
    assert [(each["device"], each["verdict"]) for each in found] == [("gpu", "clean")] * 4


@pytest.fixture
def founding(old, pytestconfig):
    """Gives a founding case's module of tests, and its `repro` on the CPU."""
    for line in DESCRIPTIONS:
        pytestconfig.addinivalue_line("markers", line)
    with contextlib.ExitStack() as stack:

        def load(case, lab=old):
            (path,) = ROOT.glob(f"cases/{case}_*/test_*.py")
            spec = importlib.util.spec_from_file_location(path.stem, path)
            spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
            source = Source(path.with_name("repro.py"))
            return module, Repro(lab, stack.enter_context(lab.workspace(source)))

        yield load


def test_a_trace_without_kernels_is_not_the_profiler_s_bug(founding):
    tests, repro = founding("tf8569")
    tests.REPORTED_SIZE = 50
    with pytest.raises(pytest.skip.Exception, match="lacks kernels"):
        tests.test_reported_products_on_the_gpu(repro, card=None)


def test_ptx_is_forced_only_on_a_card_that_can_load_it(founding):
    tests, repro = founding("tf7755")
    tests.read_kernels = lambda release: Kernels([[Image(True, 90, 1)]])  # as 2.22 has

    def force(capability):
        expect, card = Expect(), SimpleNamespace(capability=capability)
        tests.test_gpu_start_up_is_prompt_without_native_code(repro, expect, Version(OLD), card)
        return expect.figures

    with pytest.raises(pytest.skip.Exception, match=r"from capability 9\.0"):
        force((8, 9))
    assert [each["kind"] for each in force((9, 0))] == ["start"]


@pytest.mark.parametrize(("lab", "loses_kernels"), [("old", True), ("newest", False)])
def test_the_profiler_is_judged_on_a_trace_that_has_kernels(founding, request, lab, loses_kernels):
    tests, repro = founding("tf8569", request.getfixturevalue(lab))
    micros = [150_000] * 10
    reported = list(repro.replay(repro.synthetic_gpu_rows(micros)).values())
    seen = {"profiler": np.array([reported]), "rows": np.array([micros]), "wall": np.array([2e6])}
    traced = SimpleNamespace(time_products=lambda *_, **__: seen)

    with pytest.raises(AssertionError) if loses_kernels else contextlib.nullcontext():
        tests.test_reported_products_on_the_gpu(
            SimpleNamespace(using=lambda **_: traced), SimpleNamespace(peak_flops=9e12)
        )
