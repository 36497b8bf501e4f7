"""The op grid on a described card."""

from pathlib import Path

import described_cards
from described_cards import H100
from support import GRID_RELEASE, needs, real, run_grid

pytestmark = [real, needs(GRID_RELEASE)]


def test_a_card_is_held_against_the_reference_and_the_cpu(tmp_path, unseen):
    """XLA's CPU device stands in: it is a real second device, with kernels and bugs of its own."""
    machine = described_cards.variables(
        unseen(H100), cpu_stands_in=True, device="/device:XLA_CPU:0"
    )
    finished, found, cells = run_grid(
        tmp_path,
        *("--device", "gpu", "--env", "TF_XLA_FLAGS=--tf_xla_enable_xla_devices"),
        *("--ops", "zeta,unsorted_segment_max,integer_pow,logical_not,to_hash_bucket"),
        *("--modes", "eager"),
        **machine,
    )

    assert finished.returncode == 1
    named = {(cell["op"], cell["dtype"]): cell["case"] for cell in found["differences"]}
    assert named["unsorted_segment_max", "float32"] == "tf118197"
    assert named["integer_pow", "int64"] == "tf118202"
    assert named["zeta", "float32"] == "tf121501"
    assert {cell["cpu"] for cell in found["differences"]} == {"right"}
    assert cells["logical_not", "bool", "eager"]["ran_on"] == "gpu"
    assert cells["to_hash_bucket", "string", "eager"]["verdict"] == "refused"  # no fall-back
    script = Path(cells["zeta", "float32", "eager"]["script"]).read_text()
    assert "enable_tensor_float_32_execution(False)" in script


def test_an_op_that_needs_a_failed_part_of_the_stack_gets_no_verdict(tmp_path, unseen):
    machine = described_cards.variables(
        unseen(H100), cpu_stands_in=True, failing={"cudnn": "it is old"}
    )
    arguments = ("--device", "gpu", "--ops", "conv2d,logical_not", "--modes", "eager", "-j", 1)
    finished, found, cells = run_grid(tmp_path, *arguments, **machine)

    assert finished.returncode == 125
    assert [cell["op"] for cell in cells.values()] == ["logical_not"]
    assert cells["logical_not", "bool", "eager"]["ran_on"] == "cpu"
    assert "it is old" in found["obstacles"][0]


def test_a_card_that_tensorflow_cannot_see_gives_no_verdict(tmp_path, unseen):
    machine = described_cards.variables(unseen(H100), cpu_stands_in=True, device="/GPU:0")
    arguments = ("--device", "gpu", "--ops", "logical_not,lgamma", "-j", 1)
    finished, found, _ = run_grid(tmp_path, *arguments, **machine)

    assert finished.returncode == 125
    assert {cell["verdict"] for cell in found["cells"]} <= {"undefined"}
    assert "the card cannot add two numbers" in found["obstacles"][0]
