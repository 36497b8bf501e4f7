"""What is decided about described cards. No test here has seen a real GPU."""

import subprocess
import sys

import pytest
from packaging.version import Version
from support import AVAILABLE, OLD, ROOT, needs, real, results_of, tfrepro, write

from tfrepro.corpus.marks import Affects, Marks
from tfrepro.envs.cards import Card, choose_card, read_cards
from tfrepro.envs.cuda import Stack
from tfrepro.errors import Untestable
from tfrepro.gpu import check
from tfrepro.gpu.doctor import generations_of
from tfrepro.gpu.session import announce, plan
from tfrepro.plugin.judge import classify
from tfrepro.trials import Options, Reproduced, Symptom, device_check
from tfrepro.trials.lab import Lab

pytestmark = needs("1.0.1")  # that is, Linux on x86-64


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
        pytest.param(card((8, 6)), "PPPPNNNN", id="Ampere"),
        pytest.param(card((9, 0)), "PPPPPPPN", id="Hopper"),
        pytest.param(card((12, 0)), "PPPPPPPP", id="Blackwell"),
        pytest.param(card((6, 1), (10, 0)), "NNN-----", id="an old driver"),
        pytest.param(card((8, 0), (11, 0)), "PPPPNNN-", id="the first driver for 11"),
    ],
)
def test_what_a_card_can_run(described, expected):
    letters = {"native": "N", "will compile PTX first": "P", "cannot run": "-"}
    rows = generations_of(described)
    assert "".join(letters[row["support"]] for row in rows) == expected


def test_a_refusal_says_why():
    assert "knows CUDA up to 10.0" in generations_of(card((6, 1), (10, 0)))[-1]["why"]
    assert "needs capability 6.0, not 5.2" in generations_of(card((5, 2)))[-1]["why"]


def test_the_default_set_fits_the_card_and_says_what_it_downloads(empty_cache):
    def cells(described):
        return plan(None, Options(device="gpu"), described)

    old_driver = cells(card((6, 1), (10, 1)))
    assert [(str(r), o.cuda) for r, o in old_driver] == [("1.15.5", "10.0"), ("2.3.0", "10.1")]
    assert announce(old_driver).startswith("About 2.03 GB to download")
    assert cells(card((12, 0)))[-1][1].cuda == "12.8"  # the first whose ptxas knows Blackwell
    with pytest.raises(Untestable, match="No CUDA generation"):
        cells(card((3, 0)))


def test_two_cards_and_none():
    cards = [card((6, 1), index=0, uuid="GPU-aa"), card((8, 6), index=1, uuid="GPU-bb")]
    assert [choose_card(cards, seen).index for seen in (None, "0", "GPU-a,1")] == [1, 0, 0]
    for present, seen in ((cards, "-1"), (cards, ""), ([], None)):
        with pytest.raises(Untestable):
            choose_card(present, seen)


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


def test_a_fall_back_names_the_library():
    log = (
        "W dso_loader.cc:59] Could not load dynamic library 'libnvinfer.so.7'; dlerror: no\n"
        "W dso_loader.cc:59] Could not load dynamic library 'libcudnn.so.8'; dlerror: no\n"
    )
    assert (
        device_check.fall_back_in(log + "Skipping registering GPU devices...")
        == "libcudnn.so.8 failed to load"
    )
    assert device_check.fall_back_in(log) is None


@pytest.mark.parametrize("lab", ["old", "newest"])
@real
def test_the_proof_holds_for_the_cpu_and_not_for_an_absent_gpu(request, lab):
    lab = request.getfixturevalue(lab)

    def prove(device):
        with lab.workspace(device_check.probe()) as workspace, lab.trial(workspace) as trial:
            device_check.prove(trial, device)

    prove("cpu")
    with pytest.raises(Untestable, match="cannot use the GPU"):
        prove("gpu")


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
