"""The folder and its launcher, around a stand-in for tfrepro that prints its arguments."""

import hashlib
import json
import os
import random
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from support import eventually, linux_only

from tfrepro.pack import archive, writing
from tfrepro.pack.members import Member

pytestmark = linux_only

NOISE = random.Random(0).randbytes(150_000)
PART_SIZE = 50_000
PYTHON = f"""#!/bin/sh
case "$*" in *unpack.py*) eval "${{BEFORE_UNPACKING:-}}" ;; esac
exec {shlex.quote(sys.executable)} "$@"
"""
COMMAND = b"import json, sys; print(json.dumps([sys.argv[1:], sys.stdin.read()])); sys.exit(7)"
MEMBERS = [
    Member("envs/python/bin/python", PYTHON.encode(), is_program=True),
    Member("envs/host/bin/python", link="../../python/bin/python"),
    Member("envs/host/bin/tfrepro", COMMAND),
    Member("envs/host/noise", NOISE),
    Member(f"envs/other/{'long é' * 30}", NOISE),
]


def write_pack(folder, members=MEMBERS, **changes):
    settings = {"python": "envs/python", "glibc": 17, "part_size": PART_SIZE, "fast": True}
    writing.write_pack(folder, members, **settings | changes)
    return folder


@pytest.fixture
def pack(tmp_path, monkeypatch):
    monkeypatch.setattr(archive, "_BLOCK", 40_000)
    return write_pack(tmp_path / "a pack's folder")


@pytest.fixture
def place(tmp_path, monkeypatch):
    monkeypatch.setenv("TFREPRO_UNPACK", str(tmp_path / "un packed"))
    return tmp_path / "un packed"


def start(launcher, *arguments, cwd=None, **variables):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    command, variables = ["sh", launcher, *arguments], os.environ | variables
    return subprocess.Popen(
        command, cwd=cwd, env=variables, text=True, start_new_session=True, **pipes
    )


def finish(process, given=""):
    output, errors = process.communicate(given, timeout=120)
    return process.returncode, output, errors


def test_it_unpacks_once_and_passes_on_arguments_input_and_status(pack, place):
    status, output, errors = finish(start(pack / "tfrepro", "a b", "", "*"), "a report")
    assert (status, json.loads(output)) == (7, [["a b", "", "*"], "a report"])
    assert "unpacking" in errors
    (root,) = place.iterdir()
    assert [file.read_bytes() for file in root.glob("envs/*/[nl]o*")] == [NOISE, NOISE]
    for part in pack.glob("*.tar.*"):
        part.unlink()
    assert finish(start(pack / "tfrepro"))[::2] == (7, "")


def test_no_file_is_over_the_part_size_and_twins_are_stored_once(pack):
    sizes = [file.stat().st_size for file in pack.iterdir()]
    assert max(sizes) == PART_SIZE
    assert len(NOISE) < sum(sizes) < 1.2 * len(NOISE)


def test_it_runs_by_a_relative_path_a_link_and_after_a_move(pack, tmp_path):
    moved = pack.rename(tmp_path / "-moved $HOME")
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/link").symlink_to(Path("..", moved.name, "tfrepro"))
    for cwd, launcher in [(moved, "tfrepro"), (tmp_path, "bin/link")]:
        assert finish(start(launcher, cwd=cwd, TFREPRO_UNPACK="here"))[0] == 7
        assert any(cwd.glob("here/*/envs"))


def test_each_missing_or_damaged_part_is_named(pack, place):
    (pack / "python.tar.gz.001").unlink()
    (pack / "data.tar.xz.003").unlink()
    (pack / "data.tar.xz.001").write_bytes(bytes(PART_SIZE))
    os.truncate(pack / "data.tar.xz.002", 100)
    status, _, errors = finish(start(pack / "tfrepro"))
    assert status == 128
    assert "missing: data.tar.xz.003 python.tar.gz.001\n" in errors
    assert "damaged: data.tar.xz.001 data.tar.xz.002\n" in errors
    assert not any(place.iterdir())


def test_a_launcher_that_is_cut_short_runs_nothing(pack, place):
    text = (pack / "tfrepro").read_text()
    (pack / "tfrepro").write_text(text[: text.index("unset PYTHONHOME")])
    assert finish(start(pack / "tfrepro"))[0] == 2
    assert not place.exists()


def test_of_many_jobs_one_unpacks(pack, place):
    jobs = [start(pack / "tfrepro", BEFORE_UNPACKING="sleep 1") for _ in range(12)]
    finished = list(map(finish, jobs))
    assert [status for status, _, _ in finished] == [7] * 12
    assert sum("Checking the parts" in errors for _, _, errors in finished) == 1
    assert len(list(place.iterdir())) == 1


def stalled(pack, tmp_path):
    sign = tmp_path / "stalled"
    job = start(pack / "tfrepro", BEFORE_UNPACKING=f"touch '{sign}'; exec sleep 100")
    eventually(sign.exists)
    return job


def test_an_interrupted_start_leaves_nothing(pack, place, tmp_path):
    job = stalled(pack, tmp_path)
    job.terminate()
    assert finish(job)[0] == 130
    assert not any(place.iterdir())


def test_a_killed_job_is_taken_over(pack, place, tmp_path):
    job = stalled(pack, tmp_path)
    os.killpg(job.pid, signal.SIGKILL)
    finish(job)
    launcher = pack / "tfrepro"
    launcher.write_text(launcher.read_text().replace("patience=60", "patience=1"))
    status, _, errors = finish(start(launcher))
    assert (status, "Waiting for another run" in errors) == (7, True)
    assert len(list(place.iterdir())) == 1


def test_a_job_whose_folder_was_taken_does_not_pass_off_the_rest_as_whole(pack, place):
    taken = 'rm "${3%/tree/*}/owner"'
    status, _, errors = finish(start(pack / "tfrepro", BEFORE_UNPACKING=taken))
    assert (status, "took the unpacking over" in errors) == (128, True)
    assert not any(place.iterdir())


def test_a_write_that_fails_leaves_nothing_and_the_next_start_works(pack, place):
    status, _, errors = finish(start(pack / "tfrepro", BEFORE_UNPACKING="ulimit -f 20"))
    assert (status, "TFREPRO_UNPACK" in errors, "Traceback" in errors) == (128, True, False)
    assert not any(place.iterdir())
    assert finish(start(pack / "tfrepro"))[0] == 7


def test_an_old_system_is_told(tmp_path, place):
    pack = write_pack(tmp_path / "pack", glibc=999)
    status, _, errors = finish(start(pack / "tfrepro"))
    assert (status, "needs glibc 2.999" in errors) == (128, True)


@pytest.mark.parametrize("name", ["a:b", "file/below"])
def test_a_place_that_cannot_serve_is_refused(pack, tmp_path, name):
    (tmp_path / "file").touch()
    status, _, errors = finish(start(pack / "tfrepro", TFREPRO_UNPACK=str(tmp_path / name)))
    assert (status, "set TFREPRO_UNPACK" in errors) == (128, True)


def test_it_needs_only_the_usual_tools(pack, place, tmp_path):
    tools = tmp_path / "tools"
    tools.mkdir()
    for name in ("sh", "tar", "gzip", "sha256sum", "mktemp", "mkdir", "id", "uname", "cat", "rm"):
        (tools / name).symlink_to(shutil.which(name))
    (tools / "sleep").symlink_to(shutil.which("sleep"))
    assert finish(start(pack / "tfrepro", PATH=str(tools)))[0] == 7


def test_the_same_members_give_the_same_bytes(tmp_path):
    def checksums(folder):
        return {file.name: hashlib.sha256(file.read_bytes()).digest() for file in folder.iterdir()}

    assert checksums(write_pack(tmp_path / "one")) == checksums(write_pack(tmp_path / "other"))


@pytest.mark.parametrize("is_there", [True, False])
def test_an_interrupted_pack_leaves_the_folder_as_it_was(tmp_path, monkeypatch, is_there):
    def interrupt(*_):
        assert any(folder.iterdir())
        raise KeyboardInterrupt

    monkeypatch.setattr(archive, "write_gzip", interrupt)
    folder = tmp_path if is_there else tmp_path / "new/pack"
    with pytest.raises(KeyboardInterrupt):
        write_pack(folder)
    assert not any(tmp_path.iterdir())


def test_a_file_that_appears_meanwhile_is_not_replaced(tmp_path):
    (tmp_path / "tfrepro").write_text("mine")
    with pytest.raises(FileExistsError):
        write_pack(tmp_path)
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {"tfrepro": "mine"}
