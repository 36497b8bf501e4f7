import json
import os
import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import real, tfrepro

from tfrepro.gpu.fatbin import Image, find_fat_binaries, read_ptx
from tfrepro.gpu.generations import GENERATIONS
from tfrepro.gpu.kernels import Support, read_kernels, support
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


@pytest.mark.skipif(
    not os.environ.get("TFREPRO_TEST_WHEELS"), reason="3 GB: set TFREPRO_TEST_WHEELS=1"
)
@pytest.mark.parametrize("generation", GENERATIONS, ids=lambda each: each.release)
@real
def test_the_table_of_generations_is_what_the_wheels_hold(generation):
    kernels = read_kernels(select(generation.release)[0])
    found = [tuple(kernels.architectures(ptx=ptx)) for ptx in (False, True)]
    assert found == [generation.native, generation.ptx]
