"""What goes into a pack, and what is chosen from one."""

import re

import pytest
from support import linux_only, needs, tfrepro, write

from tfrepro.corpus import measured
from tfrepro.envs import cache, open_environment
from tfrepro.errors import Untestable, UsageError
from tfrepro.gpu.doctor import described_card
from tfrepro.gpu.plan import choose_stacks
from tfrepro.model import Options
from tfrepro.pack import trimming
from tfrepro.pack.members import members_of
from tfrepro.releases import select
from tfrepro.releases.packed import PackedRelease
from tfrepro.releases.settings import Indexes

pytestmark = [linux_only, needs("1.0.1")]

TWO = PackedRelease("2.13.0", "11.8"), PackedRelease("2.22.0", "12.6")
SITE = "lib/python3.11/site-packages"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "--sm"),
        ("--sm hopper", "no compute capability"),
        ("--sm 90 --without cudnn,cudart", "'cudart': choose from cublas, cudnn, cufft"),
        ("--sm 90 --part-size 60", "has no unit"),
        ("--sm 90 --part-size 5K", "too small"),
        ("--sm 90 --part-size large", "is not a size"),
        ("--device cpu --without cudnn", "has no CUDA"),
    ],
)
def test_bad_options_are_refused_before_any_work(tmp_path, arguments, message):
    finished = tfrepro("env", "pack", "-o", tmp_path / "pack", *arguments.split())
    assert (finished.returncode, message in finished.stderr) == (2, True), finished.stderr
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("releases", [[], ["--tf", "2.22.0"]])
def test_a_stack_that_the_driver_cannot_run_is_not_packed(tmp_path, releases):
    finished = tfrepro("env", "pack", "--sm", "90", "--driver", "550", "-o", tmp_path, *releases)
    assert (finished.returncode, "upgrade" in finished.stderr) == (125, True), finished.stderr


def test_a_folder_with_files_is_refused(tmp_path):
    mine = write(tmp_path / "tfrepro", "mine")
    finished = tfrepro("env", "pack", "--sm", "90", "-o", tmp_path)
    assert (finished.returncode, mine.read_text()) == (2, "mine")


@pytest.mark.parametrize(
    ("selector", "chosen"),
    [
        ("latest", "2.22.0"),
        ("2.22", "2.22.0"),
        ("all", "2.13.0 2.22.0"),
        ("<2.20", "2.13.0"),
        ("2.13,latest", "2.13.0 2.22.0"),
    ],
)
def test_selectors_mean_the_packed_releases(in_a_pack, selector, chosen):
    in_a_pack(*TWO)
    assert " ".join(map(str, select(selector))) == chosen


@pytest.mark.parametrize("selector", ["2.15.1", "2.22.1", "nightly", "<2"])
def test_another_release_is_refused_but_has_its_stored_results(in_a_pack, selector):
    in_a_pack(*TWO)
    with pytest.raises(UsageError, match=f"{selector} is not in this pack, which has 2.13.0 with"):
        select(f"2.22.0,{selector}")
    assert str(select("2.15.1", offline=True)[0]) == "2.15.1"


@pytest.mark.parametrize("sm", [None, "80", "90"])
def test_the_plan_takes_the_packed_stacks_on_any_card(in_a_pack, sm):
    in_a_pack(*TWO)
    stacks = choose_stacks(sm and described_card(sm), None, Options(device="gpu"))
    assert [(str(release), own.cuda) for release, own in stacks] == [
        ("2.13.0", "11.8"),
        ("2.22.0", "12.6"),
    ]


def test_another_toolkit_is_not_downloaded(in_a_pack):
    in_a_pack(*TWO)
    refusal = pytest.raises(Untestable, match=r"2\.22\.0 for CUDA 12\.5 is not in this pack")
    with refusal, open_environment(*select("latest"), device="gpu", cuda="12.5"):
        pass


def test_pruning_spares_a_packed_entry_of_the_same_name(in_a_pack, empty_cache):
    manifest = cache.render_manifest({}, 1)
    packed = write(in_a_pack(*TWO).folder / "envs/python-3.11" / cache.MANIFEST, manifest)
    cached = write(empty_cache / "envs/python-3.11" / cache.MANIFEST, manifest)
    cache.prune()
    assert (packed.exists(), cached.exists()) == (True, False)


def test_nothing_is_recorded_in_the_packed_corpus(in_a_pack):
    with pytest.raises(UsageError, match="record in a checkout"):
        measured.record([], in_a_pack(*TWO).folder / "envs/host/cases")


def test_no_index_is_asked(in_a_pack, monkeypatch, tmp_path):
    monkeypatch.setenv("PIP_INDEX_URL", "https://index.invalid/simple")
    monkeypatch.setenv("PIP_FIND_LINKS", f"https://links.invalid {tmp_path}")
    wheels = in_a_pack(*TWO).folder / "wheels"
    assert Indexes.configured() == Indexes(
        find_links=(wheels.as_uri(), tmp_path.as_uri()), no_index=True
    )


def test_what_no_trial_loads_is_left_out(tmp_path):
    kept = [
        "nvidia/cublas/lib/libcublasLt.so.12",
        "nvidia/cuda_cupti/lib/libnvperf_host.so",
        "nvidia/cuda_nvcc/bin/ptxas",
        "nvidia/cuda_nvcc/nvvm/libdevice/libdevice.10.bc",
        "tensorflow/include/gpus/cuda_config.h",
        "tensorflow/python/platform/test.py",
    ]
    unused = [
        "clang/native/libclang.so",
        "numpy/linalg/tests/test_linalg.py",
        "nvidia/cublas/include/cublas.h",
        "nvidia/cuda_runtime/lib/libcudart_static.a",
        "nvidia/cusolver/lib/libcusolverMg.so.11",
        "private-1.dist-info/direct_url.json",
        "tensorflow/include/gpus/cuda.h",
    ]
    for name in kept + unused:
        write(tmp_path / SITE / name, "")
    pattern = re.compile("|".join(trimming.OF_AN_ENVIRONMENT))
    members = members_of(tmp_path, "env", pattern.fullmatch)
    assert [member.name for member in members] == [f"env/{SITE}/{name}" for name in kept]


def test_a_library_stays_if_tensorflow_or_a_case_asks_for_it(tmp_path, monkeypatch):
    monkeypatch.setattr(trimming, "shipped_corpus", lambda: tmp_path / "cases")
    library = write(tmp_path / "tensorflow/libtensorflow_framework.so.2", "cublasCreate")
    assert trimming.unused_libraries(tmp_path) == ["curand", "nccl", "nvshmem"]
    library.write_text("curandCreateGenerator")
    write(tmp_path / "cases/tf1/repro.py", "tf.distribute.NcclAllReduce()")
    assert trimming.unused_libraries(tmp_path) == ["nvshmem"]


def test_members_name_no_path_of_this_machine(tmp_path):
    folder = tmp_path / "an env"
    write(folder / "bin/tool", f"#!/bin/sh\n'''exec' '{folder}/bin/python' \"$0\"\n' '''\nmain()\n")
    library = write(folder / "lib/libssl.so.3", f"\0{folder}/ssl\0")
    (folder / "lib/libssl.so").symlink_to(library)
    (folder / "lib/secret").symlink_to(write(tmp_path / "key", "secret"))
    tool, link, packed = members_of(folder, "env", lambda path: False, [folder])
    assert tool.content == b"#!/usr/bin/env python\nmain()\n"
    assert link.link == "libssl.so.3"
    assert re.fullmatch(rb"\0/dev/null/+ssl\0", packed.content)
    assert packed.size == library.stat().st_size
