"""Finding a machine's libraries. These are tiny, with the names and links of NVIDIA's."""

import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

import pytest
from support import linux_only

from tfrepro.envs import borrowing
from tfrepro.errors import Untestable

pytestmark = [linux_only, pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")]

CUDNN = {"cudnn": "libcudnn.so.9"}
CUSPARSE = {"cusparse": "libcusparse.so.12"}


def build(path, code="", needs=()):
    path.parent.mkdir(parents=True, exist_ok=True)
    command = ["cc", "-shared", "-fPIC", f"-Wl,-soname,{path.name},--no-as-needed", "-o", path]
    subprocess.run([*command, *needs, "-xc", "-"], input=code, text=True, check=True)
    return path


def telling(library, version, more=""):
    numbers = version.replace(".", ",")
    body = f"int all[] = {{{numbers}}}; *number = all[index]; {more}; return 0;"
    return f"int {library}GetProperty(int index, int *number) {{{body}}}"


def linker(minor):
    code = f"int nvJitLinkVersion(int *major, int *minor) {{*major=12; *minor={minor}; return 0;}}"
    return code + f"void __nvJitLinkCreate_12_{minor}(void) {{}}"


@pytest.fixture
def borrow(tmp_path, monkeypatch):
    """A machine that has only what the test puts there, and a pack with two libraries."""
    build(tmp_path / "packed/libcublasLt.so.12")
    build(tmp_path / "packed/libnvJitLink.so.12", linker(6))
    for name in ("LD_LIBRARY_PATH", *borrowing.HOMES):
        monkeypatch.delenv(name, raising=False)
    every_folder = borrowing.folders_to_search

    def ours():
        return (folder for folder in every_folder() if folder.is_relative_to(tmp_path))

    def borrow(wanted, **variables):
        with monkeypatch.context() as patch:
            patch.setattr(borrowing, "folders_to_search", ours)
            for name, value in ({"PATH": tmp_path} | variables).items():
                patch.setenv(name, str(value))
            folders = filter(None, [str(tmp_path / "packed"), os.environ.get("LD_LIBRARY_PATH")])
            return borrowing.Borrower(Path(sys.executable), ":".join(folders), "9.10").borrow(
                wanted
            )

    return borrow


def test_cuda_13_wheels_of_a_python_on_the_path_bring_only_what_they_need(borrow, tmp_path):
    venv.create(tmp_path / "torch env", symlinks=True)
    wheels = next(tmp_path.glob("torch env/lib/*/site-packages")) / "nvidia"
    blas = build(wheels / "cu13/lib/libcublasLt.so.13")
    links = build(wheels / "cu13/lib/libnvJitLink.so.13")
    build(wheels / "cu13/lib/libcusparse.so.12", telling("cusparse", "12.6.3"), [links])
    build(wheels / "cudnn/lib/libcudnn_graph.so.9", needs=[blas])
    build(wheels / "cudnn/lib/libcudnn.so.9", telling("cudnn", "9.19.0"))
    build(wheels / "cu13/lib/libcufft.so.12")
    build(wheels / "cublas/lib/libcublasLt.so.12")
    loan = borrow(CUDNN | CUSPARSE, PATH=tmp_path / "torch env/bin")
    assert loan.versions == {"cudnn": "9.19.0", "cusparse": "12.6.3"}
    assert sorted(os.listdir(loan.folder)) == [
        *("libcublasLt.so.13", "libcudnn.so.9", "libcudnn_graph.so.9"),
        *("libcusparse.so.12", "libnvJitLink.so.13"),
    ]


def test_one_that_is_too_old_or_broken_is_passed_over(borrow, tmp_path):
    build(tmp_path / "old/libcudnn.so.9", telling("cudnn", "9.1.0"))
    (tmp_path / "libcudnn.so.9").write_text("no library")
    search_path = f"{tmp_path}/old:{tmp_path}"
    with pytest.raises(Untestable, match=r"it is 9\.1\.0, and TensorFlow needs 9\.10.*too short"):
        borrow(CUDNN, LD_LIBRARY_PATH=search_path)
    build(tmp_path / "cuda/lib64/libcudnn.so.9", telling("cudnn", "9.10.2"))
    loan = borrow(CUDNN, LD_LIBRARY_PATH=search_path, CUDA_HOME=tmp_path / "cuda")
    assert loan.versions == {"cudnn": "9.10.2"}


@pytest.mark.parametrize(("minor", "replaced"), [(6, {}), (8, {"nvjitlink": "12.8"})])
def test_the_packed_linker_yields_only_if_it_must(borrow, tmp_path, minor, replaced):
    own = build(tmp_path / "cuda/lib/libnvJitLink.so.12", linker(minor))
    call = f"void __nvJitLinkCreate_12_{minor}(void); __nvJitLinkCreate_12_{minor}()"
    build(tmp_path / "cuda/lib/libcusparse.so.12", telling("cusparse", "12.5.8", call), [own])
    loan = borrow(CUSPARSE, CONDA_PREFIX=tmp_path / "cuda")
    assert loan.versions == {"cusparse": "12.5.8", **replaced}
    assert (own.name in loan.links) == bool(replaced)


def test_one_that_the_packed_solver_cannot_use_is_refused(borrow, tmp_path):
    theirs = build(tmp_path / "cuda/lib/libcusparse.so.12", telling("cusparse", "12.6.3"))
    code = "void cusparseGone(void); void solve(void) {cusparseGone();}"
    build(tmp_path / "packed/libcusolver.so.11", code, [theirs])
    with pytest.raises(Untestable, match="undefined symbol: cusparseGone"):
        borrow(CUSPARSE, CUDA_HOME=tmp_path / "cuda")


def test_all_that_are_missing_are_named(borrow):
    with pytest.raises(Untestable, match=r"no libcusparse\.so\.12 .* no libcudnn\.so\.9 "):
        borrow(CUDNN | CUSPARSE)
