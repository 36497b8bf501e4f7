"""The parts that need no trial: the table of mounts, a stand-in's reuse, and the remedies."""

import os
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import need, write

from tfrepro.containment import Means, places, support
from tfrepro.trials.shadow import CopyAllowance, Shadow, names_in, remove


@given(st.text("a \t\n\\é-", min_size=1), st.lists(st.just("shared:1"), max_size=2), st.booleans())
def test_a_mount_is_read_whatever_its_name(name, optional, is_writable):
    spelled = "".join(f"\\{ord(c):03o}" if c in " \t\n\\" else c for c in name)
    mode = "rw" if is_writable else "ro"
    line = " ".join(["2 1 8:1 /", f"/{spelled}", f"{mode},nodev", *optional, "- xfs /dev/a rw"])
    point = Path("/", name)
    assert places.parse_mounts(os.fsencode(line)) == {
        point: places.Mount(point, "xfs", is_writable)
    }


NAMES = ["small", "large", "code.py", "data", "data/a", "data/b", "new"]


def seen_in(folder):
    paths = (folder / name for name in NAMES)
    return [path.read_text() if path.is_file() else names_in(path) for path in paths]


@given(st.lists(st.tuples(st.sampled_from(["write", "remove", "move"]), st.sampled_from(NAMES))))
def test_a_shadow_is_restored_whole_or_given_up(tmp_path_factory, changes):
    folder, root = tmp_path_factory.mktemp("own"), tmp_path_factory.mktemp("shadow")
    for name in ("small", "code.py", "data/a", "data/b"):
        write(folder / name, name)
    write(folder / "large", "x" * 100)
    before, shadow = seen_in(folder), Shadow(root, [], sealed=False)
    shadow.open_up(folder)
    shadow.fill(folder, names_in(folder), CopyAllowance(entries=10, copies=3, size=50))
    shadow.settle()
    twin = shadow.twin(folder)
    for change, name in changes:
        path = twin / name
        if change == "write" and path.parent.is_dir() and not path.is_dir():
            if path.is_symlink():
                shadow.make_private(path, False)
            path.write_text("changed")
        elif change == "remove" and path.parent.is_dir():
            remove(path)
        elif change == "move" and os.path.lexists(path) and name != "new":
            remove(twin / "new")
            path.rename(twin / "new")
    keeps_its_folders = not {("remove", "data"), ("move", "data")} & set(changes)
    assert shadow.restore() is keeps_its_folders
    assert seen_in(folder) == before
    assert seen_in(twin) == before or not keeps_its_folders


def test_a_group_s_folder_gets_landlock(tmp_path, monkeypatch):
    need(Means.LANDLOCK)
    if os.geteuid() == 0:  # root's overlay copies any file
        os.chown(tmp_path, 1000, 1000)
        monkeypatch.setattr(os, "geteuid", lambda: 1000)
    group = tmp_path.stat().st_gid
    for own, means in ((group, Means.NAMESPACES), (group + 1, Means.LANDLOCK)):
        monkeypatch.setattr(os, "getegid", lambda own=own: own)
        assert support.means_for(tmp_path / "a.py", Means.NAMESPACES) == means


@pytest.mark.parametrize(
    ("system", "release", "variable", "remedy"),
    [
        ("darwin", "24.1.0", "A", "virtual machine"),
        ("linux", "4.4.0-19041-Microsoft", "A", "WSL 2"),
        ("linux", "6.1.85+", "COLAB_RELEASE_TAG", "Colab"),
    ],
)
def test_the_remedy_is_that_of_the_system(monkeypatch, system, release, variable, remedy):
    monkeypatch.setattr(support.sys, "platform", system)
    monkeypatch.setattr(support.platform, "release", lambda: release)
    monkeypatch.setenv(variable, "1")
    assert remedy in support.remedy()
