import json
import os
import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st
from packaging.version import Version
from support import real, tfrepro

from tfrepro.envs.gpu_code import Image, Support, kernels_like, shipped_summaries, support
from tfrepro.gpu.fatbin import find_fat_binaries, image_of, read_ptx
from tfrepro.gpu.kernels import read_kernels
from tfrepro.releases import select


def entry(kind, architecture, payload, flags=0, whole=0):
    header = bytearray(64)
    struct.pack_into("<HxxIQI", header, 0, kind, 64, len(payload), len(payload) if flags else 0)
    struct.pack_into("<I8xQ8xQ", header, 28, architecture, flags, whole)
    return bytes(header) + payload


def container(*entries):
    body = b"".join(entries)
    return struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(body)) + body


@given(junk=st.binary(max_size=40))
def test_images_are_found_among_other_bytes(junk):
    packed = pytest.importorskip("lz4.block").compress(b".target sm_52\0", store_size=False)
    real = container(entry(2, 35, b"code"), entry(1, 52, packed, 0x2000, 14))
    data = junk + real[:8] + b"\xff" * 8 + real + junk + real[:-1]

    ((native, ptx),) = find_fat_binaries(data)
    assert (native.is_ptx, native.architecture, ptx.is_ptx, ptx.architecture) == (
        False,
        35,
        True,
        52,
    )
    assert read_ptx(data, ptx) == b".target sm_52"


@pytest.mark.parametrize(
    ("card", "expected"),
    [
        (50, Support.NONE),
        (60, Support.NATIVE),
        (62, Support.NATIVE),
        (70, Support.NONE),
        (80, Support.PTX),
    ],
)
def test_which_images_serve_a_card(card, expected):
    assert support([Image(False, 60), Image(True, 75)], card) == expected


@real
def test_the_wheel_of_1_0_0_has_no_native_code_for_pascal():
    (wheel,) = json.loads(tfrepro("doctor", "--tf", "1.0.0", "--sm", "61", "--json").stdout)[
        "wheels"
    ]
    assert (wheel["support"], wheel["native"], wheel["ptx"]) == (
        Support.PTX,
        [30, 35, 52],
        [30, 35, 52],
    )


@pytest.mark.parametrize(
    ("target", "cards"), [("sm_90", [90, 100, 103, 120]), ("sm_90a", [90]), ("sm_100f", [100, 103])]
)
def test_ptx_is_taken_at_its_own_word(target, cards):
    data = container(entry(1, 90, f"// made\n\n.version 8.5\n.target {target}\n".encode()))
    ((found,),) = find_fat_binaries(data)
    image = image_of(data, found)
    assert (image.label, Image.from_label(image.label, image.size)) == (f"{target}/8.5", image)
    assert [card for card in (89, 90, 100, 103, 120) if image.runs_on(card)] == cards


def test_a_release_that_was_not_read_is_judged_by_its_neighbour():
    for unread, read in {"2.16.1": "2.16.2", "2.22.9": "2.22.1", "2.30.0.dev1": "2.22.1"}.items():
        assert kernels_like(Version(unread)).summary() == shipped_summaries()[read]


_ALL_WHEELS = pytest.mark.skipif(
    not os.environ.get("TFREPRO_TEST_WHEELS"), reason="15 GB: set TFREPRO_TEST_WHEELS=1"
)


@pytest.mark.parametrize(
    "release",
    [
        pytest.param(name, marks=() if name == "1.0.0" else _ALL_WHEELS)
        for name in shipped_summaries()
    ],
)
@real
def test_the_shipped_facts_are_what_the_wheel_holds(release):
    assert read_kernels(select(release)[0]).summary() == shipped_summaries()[release]
