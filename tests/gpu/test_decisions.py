"""What is decided about described cards. No test here has seen a real GPU."""

import itertools
import json
import subprocess
import sys
from pathlib import Path

import pytest
from packaging.specifiers import SpecifierSet
from packaging.version import Version
from support import AVAILABLE, OLD, ROOT, in_process, needs, results_of, tfrepro, write

from tfrepro.corpus import list_cases
from tfrepro.corpus.marks import Affects, Marks
from tfrepro.envs import pins
from tfrepro.envs.cards import Card, read_cards
from tfrepro.envs.cuda import Stack
from tfrepro.errors import Untestable, UsageError
from tfrepro.gpu import check
from tfrepro.gpu.doctor import described_card, generations_of
from tfrepro.gpu.generations import assess
from tfrepro.gpu.plan import choose_stacks, describe_downloads, make_plan
from tfrepro.plugin.judge import classify
from tfrepro.releases.cuda import build_of, gpu_wheel
from tfrepro.trials import Options, Reproduced, Symptom
from tfrepro.trials.lab import Lab

pytestmark = needs("1.0.1")  # that is, Linux on x86-64
ON_A_GPU = Options(device="gpu")


def card(capability, cuda=(13, 0), **more):
    return Card(
        name="described",
        capability=capability,
        memory=8 << 30,
        driver="x",
        driver_cuda=cuda,
        **more,
    )


def has_a_gpu():
    try:
        return bool(read_cards())
    except Untestable:
        return False


without_a_gpu = pytest.mark.skipif(has_a_gpu(), reason="this machine has a GPU")


@pytest.mark.parametrize(
    ("described", "expected"),  # CUDA 8.0, 9.0, 10.0, 10.1, 11.0, 11.2, 11.8, 12
    [
        pytest.param(card((3, 0), (11, 4)), "N-------", id="Kepler"),
        pytest.param(card((6, 1)), "NNNNNNNN", id="Pascal"),
        pytest.param(card((8, 6)), "PPPPNnnN", id="Ampere"),
        pytest.param(card((9, 0)), "PPPPPPPn", id="Hopper"),
        pytest.param(card((9, 0), (12, 4)), "PPPPPPP-", id="Hopper with driver 550"),
        pytest.param(card((12, 0)), "PPPPPPPP", id="Blackwell"),
        pytest.param(card((6, 1), (10, 0)), "NNN-----", id="an old driver"),
        pytest.param(card((8, 0), (11, 0)), "PPPPNn--", id="the first driver for 11"),
    ],
)
def test_what_a_card_can_run(described, expected):
    letters = {
        "native": "N",
        "partly native": "n",
        "will compile PTX first": "P",
        "cannot run": "-",
    }
    rows = generations_of(described)
    assert "".join(letters[row["support"]] for row in rows) == expected


def test_a_refusal_says_why():
    assert "knows CUDA up to 10.0" in generations_of(card((6, 1), (10, 0)))[-1]["why"]
    assert "needs capability 6.0, not 5.2" in generations_of(card((5, 2)))[-1]["why"]


def test_an_old_driver_gets_the_stacks_that_it_knows(empty_cache):
    old_driver = choose_stacks(card((6, 1), (10, 1)), None, ON_A_GPU)
    assert [(str(r), o.cuda) for r, o in old_driver] == [("1.15.5", "10.0"), ("2.3.0", "10.1")]
    assert describe_downloads(old_driver).startswith("About 2.03 GB to download")
    with pytest.raises(Untestable, match="No CUDA generation"):
        choose_stacks(card((3, 0)), None, ON_A_GPU)


def plan_for(*arguments):
    return json.loads(in_process("doctor", *arguments, "--json"))


@pytest.mark.parametrize(
    ("sm", "stacks"),
    [
        ("61", "2.22.0/12.5 2.13.0/11.8 2.11.0/11.2 2.4.0/11.0 2.3.0/10.1 1.15.5/10.0"),
        ("86", "2.22.0/12.5 2.13.0/11.8 2.11.0/11.2 2.4.0/11.0"),
        ("8.9", "2.22.0/12.5 2.13.0/11.8 2.11.0/11.8"),
        ("sm_90", "2.22.0/12.6"),
    ],
)
def test_the_default_plan_is_native_and_takes_half_an_hour(empty_cache, sm, stacks):
    found = plan_for("--sm", sm)
    fitting = reversed(choose_stacks(described_card(sm), None, ON_A_GPU))
    assert " ".join(f"{release}/{options.cuda}" for release, options in fitting) == stacks
    # With few cores, the oldest make way for the newest one's stages.
    assert stacks.startswith(
        " ".join(f"{step['release']}/{step['cuda']}" for step in found["plan"])
    )
    assert "grid" in [stage["stage"] for stage in found["plan"][0]["stages"]]
    assert all(each["native"] for each in found["plan"])
    assert found["plan"][0]["support"] == ("partly native" if sm == "sm_90" else "native")
    assert sm == "61" or not any(each["cudnn"].startswith("7") for each in found["plan"])
    assert found["seconds"] <= 30 * 60
    for each in found["plan"]:
        assert {"tf7755", "tf8569"} <= {name.partition("::")[0] for name in each["targets"]}
    assert {"tf7755", "tf8569", "sbnet7"} <= set(found["plan"][0]["targets"])


@pytest.mark.parametrize("driver", ["535", "550", "550.54.14"])
def test_an_h100_needs_the_driver_that_knows_the_wheel_s_ptx(driver):
    found = plan_for("--sm", "90", "--driver", driver)
    assert (found["plan"], "upgrade the driver to 555" in found["plan_text"]) == ([], True)
    assert plan_for("--sm", "89", "--driver", driver)["plan"][0]["release"] == "2.22.0"


def test_what_a_driver_must_know_differs_by_wheel():
    assert [step["release"] for step in plan_for("--sm", "90", "--driver", "555")["plan"]] == [
        "2.22.0"
    ]
    assert "1,149 of 1,485 fat binaries have only PTX" in plan_for("--sm", "90")["plan_text"]
    with_535 = card((9, 0), (12, 2))
    assert "driver to 545" in assess(with_535, Version("2.18.1")).why
    assert assess(with_535, Version("2.16.2")).starts_promptly
    assert assess(card((12, 0)), Version("2.20.0")).support == "cannot run"  # its PTX is sm_90a


@pytest.mark.parametrize("driver", ["", "new", "12.4", "55", "5500", "550.", "-550", "340"])
def test_a_bad_driver_is_refused(driver):
    with pytest.raises(UsageError, match="--driver"):
        described_card("90", driver)


@pytest.mark.parametrize("sm", ["100", "120"])
def test_a_card_that_is_newer_than_all_gets_the_newest_stack(sm):
    (step,) = plan_for("--sm", sm)["plan"]
    assert (step["release"], step["cuda"], step["native"]) == ("2.22.0", "12.8", False)


def test_ptx_adds_the_stacks_without_native_code():
    plan = plan_for("--sm", "120", "--ptx")["plan"]
    assert [each["native"] for each in plan] == [False] * 6
    assert plan[0]["cuda"] == "12.8"  # the first whose ptxas knows Blackwell
    assert "44832" in plan_for("--sm", "86", "--ptx")["plan_text"]


def test_what_is_named_is_not_cut_to_the_budget():
    everything = len(list_cases())
    for tf, more in (("2.4.0,2.11.0,2.13.0", {}), (None, {"everything": True})):
        plan = make_plan(card((8, 6)), [], tf, ON_A_GPU, **more)
        assert {len(step.targets) for step in plan.steps} == {everything}
    assert "--cuda-home" in str(make_plan(card((6, 1)), ["sbnet7"], "1.4.1", ON_A_GPU))


def test_every_stack_has_pins_and_a_sound_compiler_where_its_release_allows_one():
    for release in AVAILABLE.values():
        build = build_of(release.version)
        for toolkit, home in itertools.product(build.toolkits, (None, Path())):
            stack = Stack(gpu_wheel(release), build, toolkit, home)
            shipped = pins.shipped_for_gpu(release, stack)
            assert shipped[stack.wheel.package] == str(release)
            assert "tensorflow-cpu" not in shipped
            assert all(
                Version(shipped[k]) in SpecifierSet(f"=={v}") for k, v in stack.overrides.items()
            )
            if stack.source == "wheels" and release.line >= (2, 20):
                assert Version(shipped["nvidia-cuda-nvcc-cu12"]) >= Version("12.6.85")


@pytest.mark.parametrize(
    ("release", "asked", "toolkit", "requirements"),
    [
        ("2.0.0", None, "10.0", ["tensorflow-gpu==2.0.0"]),
        ("2.1.0", None, "10.1", ["tensorflow==2.1.0"]),
        ("2.11.0", "11.8", "11.8", ["tensorflow==2.11.0", "nvidia-cuda-nvcc-cu11==11.8.89"]),
        ("2.14.0", None, "11.8", ["tensorflow[and-cuda]==2.14.0"]),
        ("2.18.0", "12", "12.5", ["tensorflow[and-cuda]==2.18.0"]),
    ],
)
def test_stacks(release, asked, toolkit, requirements):
    stack = Stack.choose(AVAILABLE[release], asked)
    assert (stack.toolkit, stack.requirements) == (toolkit, requirements)


def test_toolkits_that_do_not_serve(tmp_path):
    with pytest.raises(Untestable, match=r"give --cuda 11\.0"):
        Stack.choose(AVAILABLE["2.4.0"], "11.2")
    with pytest.raises(Untestable, match=r"needs CUDA 8\.0 and cuDNN 5\.1.*--cuda-home"):
        Stack.choose(AVAILABLE["1.0.0"])
    write(tmp_path / "lib64/libcudart.so.9.0", "")
    with pytest.raises(Untestable, match=r"has no libcudart\.so\.8\.0"):
        Stack.choose(AVAILABLE["1.0.0"], home=tmp_path)
    variables = Stack.choose(AVAILABLE["1.5.0"], home=tmp_path).variables(tmp_path, None)
    assert variables["LD_LIBRARY_PATH"].startswith(str(tmp_path / "lib64"))


def test_library_names_and_versions():
    names = check.library_files({"CUDA": "11.2", "CUDART": "11.0", "CUBLAS": "11", "CUDNN": "8"})
    assert [names[each] for each in ("cudart", "cupti", "cublas")] == [
        "libcudart.so.11.0",
        "libcupti.so.11.2",
        "libcublas.so.11",
    ]
    assert [check.serves(found, "8.6") for found in ("8.1", "8.9", "9.0")] == [False, True, False]


def test_old_releases_are_made_to_take_memory_on_demand(run):
    body = "print(tf.Session()._config.gpu_options.allow_growth)"
    with Lab(AVAILABLE[OLD], Options(variables={"TF_FORCE_GPU_ALLOW_GROWTH": "true"})) as lab:
        assert [run(body, lab=lab, fresh=fresh).stdout for fresh in (False, True)] == ["True\n"] * 2


def test_without_a_gpu_range_nothing_is_expected():
    marks = Marks(affects=[Affects((">=1",), "Growth")])
    assert marks.expectation(Version("2.0"), "gpu").verdict is None
    assert (
        Marks(affects=[Affects(("<2",), devices=("gpu",))])
        .expectation(Version("2.0"), "gpu")
        .verdict
        == "clean"
    )
    odd = Reproduced(Symptom("exception", "UnimplementedError"))
    assert classify(odd, marks, "gpu").verdict == "untestable"


@without_a_gpu
def test_no_gpu_is_said_before_anything_is_built(empty_cache):
    finished = tfrepro("gpu")
    assert (finished.returncode, "No NVIDIA GPU" in finished.stderr) == (125, True)
    results = results_of(tfrepro("run", "sbnet7", "--tf", "2.11.0", "--device", "gpu", "--json"))
    assert {(each["verdict"], each["device"]) for each in results} == {("untestable", "gpu")}
    assert not list(empty_cache.glob("envs/*"))
    assert "No NVIDIA GPU" in tfrepro("doctor").stdout


def test_nox_lists_the_grid():
    listed = subprocess.run(
        [sys.executable, "-m", "nox", "-l"], cwd=ROOT, capture_output=True, text=True
    ).stdout
    for cell in ("cuda(tf='2.11.0', cuda='11.2')", "matrix(tf='2.15.0')", "- gpu ->"):
        assert cell in listed
