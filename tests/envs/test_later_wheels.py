"""A package with no wheel of a release's day gets the nearest later one."""

import sys
from datetime import date
from pathlib import Path

import pytest
from indexes import archive_of, serving, source_tree, wheel
from packaging.requirements import Requirement
from packaging.version import Version
from support import local_server

from tfrepro.envs import cache
from tfrepro.envs.environment import site_packages
from tfrepro.envs.layer_builder import LayerBase, LayerBuilder
from tfrepro.errors import ToolError, UsageError
from tfrepro.releases.release import Wheel

PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"
RELEASE = Wheel(Version("2.2.0"), "tensorflow", "linux-x86_64", (PYTHON,), date(2020, 1, 1), None)
DAYS = {"1": "2019-01-01", "2": "2021-01-01", "3": "2022-01-01", "4": "2023-01-01"}
DAYS["1.tar.gz"] = DAYS["1"]
LATER = [wheel("late", version, ["steady"]) for version in "234"]
STEADY = [wheel("steady", version) for version in "1234"]


@pytest.fixture
def add(config, tmp_path, monkeypatch):
    """Adds a package from an index with these files, and lists what is then installed."""

    def add(wanted, *files, may_build=False):
        folder = tmp_path / "layer"
        cache.downloads(folder).mkdir(parents=True)
        base = LayerBase(RELEASE, {}, tmp_path, Path(sys.executable).resolve(), PYTHON)
        with local_server(serving(*files, *STEADY, days=DAYS)) as address:
            monkeypatch.setenv("PIP_INDEX_URL", address)
            builder = LayerBuilder(folder, "add it", base)
            builder.add_extras([Requirement(wanted)], may_build=may_build)
        return {path.stem for path in site_packages(folder).glob("*.dist-info")}

    return add


@pytest.fixture(params=["", '[project]\nname = "late"\nversion = "1"\n'], ids=["opaque", "static"])
def source(tmp_path, request):
    """The only file of the release's day. With static metadata, it fails only when installed."""
    tree = source_tree(tmp_path / "late-1", "late", "1", "raise SystemExit(1)")
    with (tree / "pyproject.toml").open("a") as settings:
        settings.write(request.param)
    return "late-1.tar.gz", archive_of(tree)


@pytest.mark.parametrize("may_build", [False, True])
def test_only_the_package_without_a_wheel_leaves_the_day(add, source, may_build):
    assert add("late", source, *LATER, may_build=may_build) == {"late-2", "steady-1"}


@pytest.mark.parametrize(("needs", "chosen"), [("late", "late-2"), ("late>=3", "late-3")])
def test_so_does_one_that_another_needs(add, source, needs, chosen):
    assert add("top", wheel("top", "1", [needs]), source, *LATER) == {"top-1", chosen, "steady-1"}


def test_a_version_that_is_asked_for_is_not_replaced(add, source):
    with pytest.raises(UsageError, match="No version of late==1 fits"):
        add("late==1", source, *LATER)


def test_a_companion_of_a_later_tensorflow_is_not_taken(add):
    with pytest.raises(UsageError, match="No version of tensorflow-addons fits"):
        add("tensorflow-addons", wheel("tensorflow-addons", "2"))


def test_with_no_wheel_at_all_it_fails(add, source):
    with pytest.raises((UsageError, ToolError), match="late"):
        add("late", source, may_build=True)
