"""A broken stack gives no verdict. The cards are described, and the CPU stands in for them."""

import pytest
from described_cards import GTX_1080, H100, RTX_3090
from support import (
    AVAILABLE,
    CALLS_TENSORFLOW,
    NEWEST,
    OLD,
    ROOT,
    need_a_sandbox,
    needs,
    real,
    write,
)

from tfrepro.corpus.marks import Affects, Marks
from tfrepro.envs.cards import visible_cards
from tfrepro.errors import ToolError
from tfrepro.plugin.judge import classify
from tfrepro.source.script import Source
from tfrepro.trials import Options, Reproduced, Symptom, device_check, stack_faults
from tfrepro.trials.lab import Lab

pytestmark = needs("1.0.1")


def on_the_card(**options):
    return Lab(AVAILABLE[OLD], Options(device="gpu", **options))


@pytest.mark.parametrize("part", device_check.PARTS)
@pytest.mark.parametrize("lab", ["old", "newest"])
@real
def test_each_part_holds_on_the_cpu_and_not_on_an_absent_gpu(request, lab, part):
    lab = request.getfixturevalue(lab)
    if lab.version.release < (1, 14) and part == "xla":
        pytest.skip("it has no XLA")

    def failure_on(device):
        with lab.workspace(device_check.probe()) as workspace, lab.trial(workspace) as trial:
            return device_check.failure_of(trial, part, device, 500)

    assert failure_on("cpu") is None
    assert "Cannot assign a device" in failure_on("gpu")


@pytest.mark.parametrize(
    ("part", "right", "wrong"),
    [
        ("kernel", "fed * fed + fed", "fed * fed"),
        ("product", "tf.matmul(feed(many), feed(many))", "0 * tf.matmul(feed(many), feed(many))"),
        ("cudnn", "tf.gradients(output, fed)[0]", "tf.gradients(output, fed)[0] * float('nan')"),
    ],
)
def test_a_wrong_answer_fails_a_part(old, part, right, wrong):
    probe = device_check.probe()
    broken = Source(probe.path, probe.text.replace(right, wrong).encode(), alone=True)
    with old.workspace(broken) as workspace, old.trial(workspace) as trial:
        assert "differs from NumPy" in device_check.failure_of(trial, part, "cpu", 500)


@pytest.mark.parametrize(
    ("case", "call", "parts"),
    [
        ("tf8569", ["time_products"], "kernel product cupti"),
        ("tf8569", ["check_kernel_times"], "kernel product"),
        ("sbnet7", ["loop", "built_once"], "kernel cudnn"),
        ("sbnet7", ["padding"], "kernel"),
        ("sbnet7", ["padding", "conv2d"], "kernel product cudnn"),
        ("tf40261", [], "kernel product xla"),
    ],
)
def test_the_parts_that_a_call_needs_are_read_from_its_code(case, call, parts):
    source = Source(next(ROOT.glob(f"cases/{case}_*/repro.py")))
    assert " ".join(device_check.parts_used_by(source, call)) == parts


@real
def test_a_failed_part_costs_what_needs_it_and_alone_is_tried_again(machine, unseen, run, capsys):
    card, product = unseen(RTX_3090), "tf.matmul([[1.0]], [[1.0]])"
    machine(card, cpu_stands_in=True, failing={"product": "Blas xGEMM launch failed"})
    with on_the_card() as lab:
        assert run("tf.constant(1)", lab=lab).verdict == "clean"
        refused = run(f"{product}\nassert False", lab=lab)
        assert lab.setup.gpu["failed"] == ["product"]
    assert refused.verdict == "untestable"
    assert "cuBLAS product, which fails on this card: Blas xGEMM" in refused.reason
    assert "compiles it now" in capsys.readouterr().err  # 1.0.1 has no code for Ampere

    machine(card, cpu_stands_in=True, failing={"cudnn": "it has passed, and is not tried again"})
    with on_the_card() as lab:
        assert run(f"{product}\ntf.nn.conv2d", lab=lab).verdict == "clean"


@real
def test_a_card_that_has_stopped_working_is_noticed_despite_its_proof(machine, unseen, run):
    card = unseen(GTX_1080)
    machine(card, cpu_stands_in=True)
    with on_the_card() as lab:
        assert run("pass", lab=lab).verdict == "clean"
    machine(card, cpu_stands_in=True, failing={"kernel": "failed call to cuInit"})
    with on_the_card() as lab:
        assert "cannot use the GPU (failed call to cuInit)" in run("pass", lab=lab).reason
    (proof,) = device_check.proofs_on(visible_cards()[0])
    assert proof["parts"] == {"kernel": "failed call to cuInit"}


@real
def test_a_proof_that_fails_on_ptx_names_the_driver_that_is_needed(machine, unseen, run):
    cause = stack_faults.fault_in("cuModuleLoadData: CUDA_ERROR_UNSUPPORTED_PTX_VERSION")
    driver = "550.54.14"
    machine(unseen(H100, driver), cpu_stands_in=True, failing={"kernel": cause}, driver=driver)
    with Lab(AVAILABLE[NEWEST], Options(device="gpu")) as lab:
        assert "upgrade the driver to 555" in run("pass", lab=lab).reason


# Our own wording around the marks that CUDA and its libraries leave.
_FAULTS = {
    "raise RuntimeError('no kernel image is available for execution')": "no code",
    "log('failed with CUDA_ERROR_INVALID_PTX')": "no code",
    "log('handle: CUDNN_STATUS_NOT_INITIALIZED'); os.abort()": "failed to start",
    "log('handle: CUBLAS_STATUS_ALLOC_FAILED'); raise RuntimeError('launch failed')": "to start",
    "log('libdevice not found at x'); raise RuntimeError('JIT failed')": "XLA cannot compile",
    "log('PTX version 8.5 does not support target sm_120'); os.abort()": "XLA cannot compile",
    "raise RuntimeError('JIT compilation failed.')": "cannot compile a kernel",
    "log('CUDA_ERROR_UNSUPPORTED_PTX_VERSION')": "upgrade the driver",
    "log('CUPTI_ERROR_INSUFFICIENT_PRIVILEGES'); assert False": "administrators",
    "log('failed call to cuInit: 999')": "fell back",
    "raise RuntimeError('OOM when allocating tensor')": "other processes held 21.5 GB",
    "os.environ['CUDA_VISIBLE_DEVICES'] = '0'": "chooses its own card",
    "os.environ.update(CUDA_VISIBLE_DEVICES='0')": "chooses its own card",
    "os.putenv('CUDA_VISIBLE_DEVICES', '0')": "chooses its own card",
    "import picks_a_card": "chooses its own card",
    "print('caught: no kernel image is available'); assert False": "no code",
}
_LOGGING = CALLS_TENSORFLOW + "import os, sys\nlog = lambda text: print(text, file=sys.stderr)\n"


@real
def test_the_stack_s_failures_are_no_bug_whatever_is_expected(machine, unseen, run, tmp_path):
    write(tmp_path / "picks_a_card.py", "import os\nos.environ['CUDA_VISIBLE_DEVICES'] = '0'")
    card = unseen(RTX_3090) | {"used": 20 << 30}
    machine(GTX_1080, card, cpu_stands_in=True)
    with on_the_card() as lab:
        for body, cause in _FAULTS.items():
            outcome = run(body, lab=lab, prefix=_LOGGING, expect=".")
            assert (outcome.verdict, cause in outcome.reason) == ("untestable", True), body
        card["used"] = 0
        for body in (
            "raise RuntimeError('OOM when allocating tensor')",
            "log('Unable to register cuDNN factory'); os.abort()",
        ):
            assert run(body, lab=lab, prefix=_LOGGING).verdict == "reproduced", body
        assert run("log('CUDA_ERROR_OUT_OF_MEMORY')", lab=lab, prefix=_LOGGING).verdict == "clean"


@real
def test_a_script_that_hides_the_card_did_not_run_on_it(machine, unseen, run):
    session = "tf.Session(config=tf.ConfigProto(device_count={'GPU': 0})).run(tf.ones(1))\n"
    variable = "import os\nos.environ.__setitem__('CUDA_VISIBLE_' + 'DEVICES', '')\ntf.ones(1)"
    machine(unseen(GTX_1080), cpu_stands_in=True)
    with on_the_card() as lab:
        for body in (session, variable):
            assert "did not run on the GPU" in run(body, lab=lab).reason
        for body in (session + "tf.Session().run(tf.ones(1))", "with tf.device('/gpu:0'): pass"):
            assert run(body, lab=lab).verdict == "clean"
    assert run(session).verdict == "clean"


@real
def test_nor_did_one_that_makes_no_card_visible(machine, unseen, run):
    machine(unseen(RTX_3090), cpu_stands_in=True)
    with Lab(AVAILABLE[NEWEST], Options(device="gpu")) as lab:
        hides = run("tf.config.set_visible_devices([], 'GPU')\ntf.ones(1)", lab=lab)
        assert "hides it with set_visible_devices" in hides.reason
        assert run("tf.ones(1)", lab=lab).verdict == "clean"


@pytest.mark.parametrize("breaking_off", [KeyboardInterrupt, ToolError])
@real
def test_no_excuse_takes_the_place_of_ctrl_c_or_of_our_own_error(
    machine, unseen, tmp_path, monkeypatch, breaking_off
):
    def break_off(*_):
        raise breaking_off

    script = write(tmp_path / "a.py", "import sys\nsys.stderr.write('failed call to cuInit')")
    machine(unseen(GTX_1080), cpu_stands_in=True)

    def run_a_trial(lab):
        with lab.workspace(Source(script)) as workspace, lab.trial(workspace) as trial:
            trial.load()
            monkeypatch.setattr(trial, "_receive", break_off)
            monkeypatch.setattr(trial.cell, "take_refused", lambda: [script])
            trial.call("anything")

    with on_the_card() as lab, pytest.raises(breaking_off):
        run_a_trial(lab)


def test_a_fall_back_names_the_library():
    log = (
        "W dso_loader.cc:59] Could not load dynamic library 'libnvinfer.so.7'; dlerror: no\n"
        "W dso_loader.cc:59] Could not load dynamic library 'libcudnn.so.8'; dlerror: no\n"
    )
    skipped = log + "Skipping registering GPU devices..."
    assert stack_faults.fall_back_in(skipped) == "libcudnn.so.8 failed to load"
    assert stack_faults.fall_back_in(log) is None


ABORT, HANG = Symptom("signal", "SIGABRT"), Symptom("timeout", "Timeout")
CUDA_ERROR = Symptom("exception", "InternalError", "CUDA_ERROR_ILLEGAL_ADDRESS")
WRONG = Symptom("exception", "AssertionError", "wrong", bases=("AssertionError",))


@pytest.mark.parametrize("symptom", [ABORT, HANG, CUDA_ERROR, WRONG], ids=str)
def test_on_a_card_only_the_marked_bug_is_reproduced(symptom):
    def verdict(**marks):
        return classify(Reproduced(symptom), Marks(**marks), "gpu").verdict

    named, other = [Affects((">=1",), symptom.name)], [Affects((">=1",), "Growth")]
    assert (verdict(affects=named), verdict(affects=other)) == ("reproduced", "untestable")
    assert verdict(control=True) == "untestable"
    assert (verdict(control=True, affects=named) == "reproduced") == (symptom is WRONG)


_SHOW = """
import os
for name in "CUDA_VISIBLE_DEVICES", "XLA_FLAGS":
    print(os.environ[name])
kept = os.path.join(os.environ["CUDA_CACHE_PATH"], "seen")
print(os.path.exists(kept), os.path.exists(os.environ["DEVICE"]))
open(kept, "w").close()
"""


@pytest.mark.parametrize("sandboxed", [False, True])
@real
def test_trials_get_the_named_card_libdevice_and_a_cache_that_is_kept(
    machine, unseen, run, monkeypatch, tmp_path, sandboxed
):
    if sandboxed:
        need_a_sandbox()
    card = unseen(GTX_1080)
    machine(RTX_3090, card, cpu_stands_in=True)
    (device := tmp_path / "dxg").touch()
    monkeypatch.setattr("tfrepro.envs.cards.WSL_DEVICE", device)
    given = {"CUDA_VISIBLE_DEVICES": "1", "XLA_FLAGS": "--own", "DEVICE": str(device)}
    with on_the_card(variables=given, sandbox=sandboxed) as lab:
        first, second = (run(_SHOW, lab=lab).stdout.splitlines() for _ in range(2))
        assert lab.setup.gpu["card"] == card["name"]
    assert first == [card["uuid"], "--xla_gpu_cuda_data_dir='/described' --own", "False True"]
    assert second[2] == "True True"
