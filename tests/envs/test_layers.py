"""What a requirements file installs over a real release, from indexes of our own."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from indexes import archive_of, hash_of, on_disk, serving, source_tree, wheel
from support import AVAILABLE, OLD, local_server, real, write

from tfrepro.envs import cache, open_environment
from tfrepro.errors import ToolError

pytestmark = real

PYTEST = wheel("pytest", "7.0")
WRONG = "sha256:" + "ab" * 32


@pytest.fixture
def layer(old, tmp_path, monkeypatch, request):
    """Builds a file's layer, and deletes it afterwards. The user's own index has only pytest."""
    old.prepare()
    request.getfixturevalue("config")
    monkeypatch.setenv("PIP_INDEX_URL", on_disk(tmp_path / "usual", PYTEST))
    built = set()

    def layer(text, **options):
        path = write(tmp_path / "requirements.txt", text)
        with open_environment(AVAILABLE[OLD], requirements=[path], **options) as environment:
            built.add(environment.entries[-1].folder)
            return environment

    yield layer
    for folder in built:
        shutil.rmtree(folder)


def test_another_index_is_another_layer(layer, tmp_path, monkeypatch):
    for version in ("1", "2"):
        monkeypatch.setenv(
            "PIP_EXTRA_INDEX_URL", on_disk(tmp_path / version, wheel("ours", version))
        )
        assert layer("ours").pins["ours"] == version


def test_the_best_version_of_a_file_s_indexes_is_taken(layer, tmp_path):
    on_disk(tmp_path / "usual", wheel("ours", "2.0"))
    older = on_disk(tmp_path / "older", wheel("ours", "1.0"), wheel("other", "1.1b1"))
    on_disk(tmp_path / "older", wheel("other", "1.0"))
    made = layer(f"--pre --extra-index-url {older}\nours==2.0\nother")
    assert (made.pins["ours"], made.pins["other"], made.departures) == ("2.0", "1.1b1", ())


@pytest.mark.parametrize("line", ["--no-index --find-links ours", "--trusted-host h -i ."])
def test_a_file_s_own_index_needs_only_what_is_not_installed(layer, tmp_path, line):
    on_disk(tmp_path / "usual", wheel("ours", "2.0"))
    on_disk(tmp_path, wheel("ours", "1.0", ["numpy", "protobuf"]))
    made = layer(f"{line}\nours")
    assert (made.pins["ours"], made.pins["pytest"], made.departures) == ("1.0", "7.0", ())
    assert not list(made.sites[0].glob("numpy*"))


def test_hashes_are_checked_where_the_pin_is_kept(layer, old, tmp_path):
    six = old.environment.pins["six"]
    ours, theirs = wheel("ours", "1"), wheel("six", six)
    on_disk(tmp_path / "usual", ours, theirs)
    right = f"--require-hashes\nours==1 --hash={WRONG} --hash {hash_of(ours[1])}"
    assert layer(f"{right}\ntensorflow==9.9 --hash={WRONG}").pins["ours"] == "1"
    release = AVAILABLE[OLD].cpu_wheel()
    listed = (f"{release.package}-{OLD}-py3-none-any.whl", b"")
    with local_server(serving(listed, PYTEST)) as address:
        assert layer(f"-i {address}\n{release.requirement} --hash={hash_of(b'')}")
        for text in (
            f"ours==1 --hash={WRONG}",
            "ours==1 --hash=sha256:abc",
            f"six=={six} --hash={WRONG}",  # which the release has already
            f"usual/ours/{ours[0]} --hash={WRONG}",
            f"-i {address}\n{release.requirement} --hash={WRONG}",
        ):
            with pytest.MonkeyPatch.context() as patch:
                patch.chdir(tmp_path)
                with pytest.raises(ToolError, match="none of the hashes"):
                    layer(text)


def test_an_address_is_asked_for_its_name(layer, tmp_path, monkeypatch):
    repository = source_tree(tmp_path / "docs", "our-docs", "0.5")
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    for arguments in (["init"], ["add", "."], [*identity, "commit", "-m", "all"]):
        subprocess.run(["git", *arguments], cwd=repository, check=True, capture_output=True)
    archive = archive_of(source_tree(tmp_path / "tools-master", "our-tools", "0.6"))
    with local_server(serving(("master.tar.gz", archive))) as address:
        # Only the user's own settings of git lead to the repository.
        rule = f'[url "{tmp_path.as_uri()}/"]\ninsteadOf = {address}/ours/\n'
        write(tmp_path / "config/git/config", rule)
        made = layer(f"git+{address}/ours/docs\n{address}/archive/master.tar.gz ; os_name != 'x'")
        assert (made.pins["our-docs"], made.pins["our-tools"]) == ("0.5", "0.6")
        assert made.departures == ()
        with pytest.raises(ToolError, match="no build runs"):
            layer(f"git+{address}/ours/docs", may_build=False)
        with pytest.raises(ToolError, match="git cannot fetch"):
            layer(f"git+{address}/ours/gone")
        with pytest.raises(ToolError, match=r"gone\.zip does not exist"):
            layer(f"{address}/gone.zip")


def test_an_index_s_package_never_stands_in_for_an_address(layer, tmp_path):
    on_disk(tmp_path / "usual", wheel("ours", "0.1"))
    name, _ = misfit = wheel("ours", "2", ["nowhere"])
    made = layer(f"{on_disk(tmp_path / 'own', misfit)}/ours/{name}")
    (departure,) = made.departures
    assert str(departure) == "ours is left out: no version of it fits"
    assert departure.is_a_misfit


def test_a_build_has_nothing_of_the_user_s(layer, tmp_path, monkeypatch):
    code = """
import json, os, sys, tempfile
open("left behind", "w").close()
with open(os.path.join(os.environ["HOME"], "../../seen.json"), "w") as file:
    json.dump([dict(os.environ), os.getcwd(), tempfile.gettempdir()], file)
"""
    source = source_tree(tmp_path / "source", "ours", "1", code)
    for name in ("AWS_SECRET_ACCESS_KEY", "GH_TOKEN", "UV_INDEX_OURS_PASSWORD", "GIT_TOKEN"):
        monkeypatch.setenv(name, "hunter2")
    folder = layer(f"ours @ {source.as_uri()}").entries[-1].folder
    variables, *places = json.loads((folder / "seen.json").read_text())
    assert "hunter2" not in str(variables)
    for place in (variables["HOME"], *places):
        assert Path(place).is_relative_to(cache.downloads(folder))
    assert not (source / "left behind").exists()


def test_markers_are_judged_by_the_interpreter_s_own_version(layer, old, tmp_path, monkeypatch):
    find = cache.find

    def as_uv_once_recorded_it(name):
        if (entry := find(name)) and name == AVAILABLE[OLD].cpu_wheel().name:
            entry.facts["python"] = AVAILABLE[OLD].cpu_wheel().python
        return entry

    monkeypatch.setattr(cache, "find", as_uv_once_recorded_it)
    on_disk(tmp_path / "usual", wheel("new", "1"), wheel("ancient", "1"))
    made = layer("new; python_version >= '3.6'\nancient; python_full_version < '3.6.1'")
    assert (made.python_version.count("."), {"new", "ancient"} & {*made.pins}) == (2, {"new"})
