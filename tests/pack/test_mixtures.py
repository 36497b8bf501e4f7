"""The parts of the proof that a stack with this machine's libraries must also pass."""

import contextlib

import pytest
from support import real

from tfrepro.errors import Untestable
from tfrepro.gpu.doctor import described_card
from tfrepro.source.script import Source
from tfrepro.trials import device_check

STACK = {"release": "2.22.0", "cuda": "12.6"}


@real
@pytest.mark.parametrize(
    ("part", "right", "wrong"),
    [
        ("cufft", "v1.fft(", "v1.ifft("),
        ("cusolver", "v1.cholesky(", "v1.matrix_inverse("),
        ("cusparse", "rhs=feed(right)", "rhs=-feed(right)"),
    ],
)
def test_a_part_passes_only_with_the_right_answer_on_its_device(newest, part, right, wrong):
    def failure_of(source, device):
        with newest.workspace(source) as workspace, newest.trial(workspace) as trial:
            return device_check.failure_of(trial, part, device, 500)

    probe = device_check.probe()
    broken = Source(probe.path, probe.text.replace(right, wrong).encode(), alone=True)
    assert failure_of(probe, "cpu") is None
    assert "differs from NumPy" in failure_of(broken, "cpu")
    assert "Cannot assign a device" in failure_of(probe, "gpu")


def require(tmp_path, monkeypatch, code, **stack):
    """Ask for a verdict on a card where only cuSPARSE fails."""
    monkeypatch.setattr(device_check, "read_cards", lambda: ())
    failures = {"cusparse": "it aborts"}
    monkeypatch.setattr(device_check, "failure_of", lambda trial, part, *_: failures.get(part))
    proof = device_check.Proof(described_card("90"), STACK | stack, code, sandboxed=False)
    proof.establish(lambda *_: contextlib.nullcontext(), compiles_ptx=False)
    proof.require_for(Source(tmp_path / "script.py", code.encode()), ())
    return list(proof.failed)


def test_a_borrowed_library_that_fails_gives_no_verdict(tmp_path, monkeypatch):
    solving = "tf.linalg.tridiagonal_solve(a, b)"
    assert require(tmp_path, monkeypatch, solving) == []
    assert require(tmp_path, monkeypatch, "a + b", borrowed="cusparse 12.6.3") == ["cusparse"]
    with pytest.raises(Untestable, match="cuSPARSE solver, which fails on this card: it aborts"):
        require(tmp_path, monkeypatch, solving, borrowed="cusparse 12.6.3")


def test_code_for_a_library_that_is_left_out_gives_no_verdict(tmp_path, monkeypatch):
    reducing = "tf.distribute.NcclAllReduce()"
    assert require(tmp_path, monkeypatch, reducing, left_out="curand") == []
    with pytest.raises(Untestable, match="NCCL, which a pack leaves out"):
        require(tmp_path, monkeypatch, reducing, left_out="curand, nccl")
