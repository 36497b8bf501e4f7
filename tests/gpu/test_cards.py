"""Reading and choosing cards, with NVML's answers made up."""

import json
import os

import pynvml
import pytest
from described_cards import GTX_1080, H100, RTX_3090, RTX_4090, RTX_5090, split
from support import in_process, linux_only, needs

from tfrepro.envs.cards import read_cards, visible_cards
from tfrepro.errors import Untestable
from tfrepro.trials import variables

pytestmark = needs("1.0.1")


def chosen(visible):
    return [card.uuid for card in visible_cards({"CUDA_VISIBLE_DEVICES": visible})]


@pytest.mark.parametrize(
    ("described", "stacks"), [(GTX_1080, 6), (RTX_3090, 4), (RTX_4090, 3), (H100, 1), (RTX_5090, 1)]
)
def test_doctor_plans_for_the_card_that_is_there(machine, described, stacks, monkeypatch, tmp_path):
    monkeypatch.setenv("TFREPRO_CORPUS", str(tmp_path))  # so that every stack fits the half hour
    machine(described)
    found = json.loads(in_process("doctor", "--json"))
    assert [(each["name"], each["proofs"]) for each in found["cards"]] == [(described["name"], [])]
    assert len(found["plan"]) == stacks


def test_of_two_cards_the_better_one_is_taken_unless_one_is_named(machine, monkeypatch):
    machine(GTX_1080, RTX_4090)
    old, new = GTX_1080["uuid"], RTX_4090["uuid"]
    assert [card.uuid for card in visible_cards()] == [new]
    assert [chosen(each) for each in ("0", "1, 0", old[:12], "1,7,0")] == [
        [old],
        [new, old],
        [old],
        [new],
    ]
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0")
    assert ([card.uuid for card in visible_cards()], chosen("1")) == ([old], [new])
    for hiding in ("-1", "", "2"):
        with pytest.raises(Untestable, match=f"names no GPU here.*{new}"):
            chosen(hiding)


def test_mig_instances_stand_for_their_card(machine):
    machine(split(H100, 10, 20))
    small, large = read_cards()
    assert (small.memory, small.capability, visible_cards()) == (10 << 30, (9, 0), [large])
    assert chosen(small.uuid) == [small.uuid]
    machine(split(H100))
    with pytest.raises(Untestable, match="create an instance"):
        visible_cards()


def test_a_card_that_is_closed_to_us_hides_no_other(machine):
    machine(None, RTX_3090)
    assert [card.index for card in read_cards()] == [1]


@pytest.mark.parametrize(
    ("cards", "refusal", "advice"),
    [
        ([None], None, "join the group"),
        ([], pynvml.NVML_ERROR_NO_PERMISSION, "join the group"),
        ([], pynvml.NVML_ERROR_LIB_RM_VERSION_MISMATCH, "reboot"),
        ([], pynvml.NVML_ERROR_DRIVER_NOT_LOADED, "install the driver"),
    ],
)
def test_a_refusal_gets_its_own_advice(machine, cards, refusal, advice):
    machine(*cards, refusal=refusal)
    with pytest.raises(Untestable, match=advice):
        read_cards()


def test_given_variables_replace_inherited_ones_and_keep_the_stack_s(monkeypatch):
    monkeypatch.setenv("LD_LIBRARY_PATH", "/shell")
    monkeypatch.delenv("XLA_FLAGS", raising=False)
    ours = {
        "LD_LIBRARY_PATH": "/cuda:/shell",
        "XLA_FLAGS": "--dir",
        "CUDA_VISIBLE_DEVICES": "GPU-b",
    }
    given = {"LD_LIBRARY_PATH": "/own", "XLA_FLAGS": "--x", "CUDA_VISIBLE_DEVICES": "1", "A": "b"}
    assert variables.keeping_the_stack(ours | {"A": "a"}, given) == {
        "LD_LIBRARY_PATH": "/cuda:/own",
        "XLA_FLAGS": "--dir --x",
        "CUDA_VISIBLE_DEVICES": "GPU-b",
        "A": "b",
    }


@linux_only
def test_under_wsl_the_driver_of_windows_comes_first(monkeypatch, tmp_path):
    given = {"LD_LIBRARY_PATH": "/cuda"}
    monkeypatch.setattr(variables, "WSL_LIBRARIES", tmp_path / "absent")
    assert variables.with_wsl_driver(given) == given
    monkeypatch.setattr(variables, "WSL_LIBRARIES", tmp_path)
    assert variables.with_wsl_driver(given)["LD_LIBRARY_PATH"] == f"{tmp_path}{os.pathsep}/cuda"
