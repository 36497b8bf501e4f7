import json

import pytest
from support import local_server

from tfrepro.envs import pins
from tfrepro.errors import ToolError, Untestable, UsageError
from tfrepro.releases import catalogue, release, select
from tfrepro.releases.selectors import choose


@pytest.fixture(autouse=True)
def linux(monkeypatch):
    monkeypatch.setattr(release, "this_platform", lambda: "linux-x86_64")


def names(selector):
    known = [each for each in catalogue.shipped() if each.line <= (2, 22)]
    return [str(each) for each in choose(selector, known)]


@pytest.mark.parametrize(
    ("selector", "expected"),
    [
        ("2.15.1", ["2.15.1"]),
        ("2.15", ["2.15.1"]),
        ("v2.15.0", ["2.15.0"]),
        ("2.9.0, 2.4.0,2.9.0", ["2.4.0", "2.9.0"]),
        (">=2.8,<2.11", ["2.8.4", "2.9.3", "2.10.1"]),
        (">=2.8,<=2.9.1,1.0.1", ["1.0.1", "2.8.4", "2.9.1"]),
        ("2.9.0rc1", ["2.9.0rc1"]),
        ("Latest", ["2.22.1"]),
    ],
)
def test_selectors(selector, expected):
    assert names(selector) == expected


def test_keywords():
    assert [len(names(word)) for word in ("all", "minors", "baseline")] == [103, 40, 41]


@pytest.mark.parametrize(
    ("selector", "message"),
    [
        ("2.15.7", "nearest release is 2.15.1"),
        ("2.16.0", "nearest release is 2.16.1"),
        ("0.12.0", "nearest release is 0.12.1"),
        ("newest", "names no release"),
        (">=9", "No release"),
        (">=two", "not a range"),
        (" ", "empty"),
    ],
)
def test_bad_selectors(selector, message):
    with pytest.raises(UsageError, match=message):
        names(selector)


@pytest.mark.parametrize(
    ("platform", "first"), [("linux-aarch64", "2.10.0"), ("macos-arm64", "2.13.0")]
)
def test_other_platforms_get_the_releases_with_wheels(monkeypatch, platform, first):
    monkeypatch.setattr(release, "this_platform", lambda: platform)
    assert names("all")[0] == first
    with pytest.raises(Untestable, match=f"no wheel .* on {platform}"):
        choose("1.0.1", catalogue.shipped())[0].cpu_wheel()


@pytest.mark.parametrize(
    ("version", "expected"),
    [
        ("1.15.5", ("tensorflow", "3.6", "2021-01-13")),
        ("2.4.0", ("tensorflow-cpu", "3.7", "2020-12-21")),
        ("2.16.1", ("tensorflow-cpu", "3.11", "2024-03-16")),
    ],
)
def test_a_release_gets_the_python_and_the_day_of_its_time(version, expected):
    wheel = choose(version, catalogue.shipped())[0].cpu_wheel()
    assert (wheel.package, wheel.python, str(pins.day_of(wheel))) == expected


def test_every_release_has_pins():
    wheels = [each.cpu_wheel() for each in choose("all", catalogue.shipped())]
    assert all(pins.shipped(wheel)[wheel.package] == str(wheel.version) for wheel in wheels)
    assert pins.shipped(choose("2.6.1", catalogue.shipped())[0].cpu_wheel())["keras"] == "2.6.0"


def test_newer_releases_and_nightlies_come_from_the_configured_index(empty_cache, monkeypatch):
    offered = {"tensorflow": "9.1.0", "tf-nightly": "9.2.0.dev20300101"}

    def respond(path):
        name = path.split("/")[-2]
        if name not in offered:
            return 404, "text/plain", b""
        file = f"{name.replace('-', '_')}-{offered[name]}-cp313-cp313-manylinux_2_27_x86_64.whl"
        files = [{"filename": file, "url": file, "hashes": {}}]  # no dates, as on many mirrors
        page = {"meta": {"api-version": "1.0"}, "name": name, "files": files}
        return 200, "application/vnd.pypi.simple.v1+json", json.dumps(page).encode()

    with local_server(respond) as address:
        monkeypatch.setenv("UV_DEFAULT_INDEX", f"{address}/simple")
        assert [str(each) for each in select("latest,nightly")] == list(offered.values())
    assert select("9.1", offline=True)[0].cpu_wheel().python == "3.13"


def test_selectors_work_while_the_index_refuses(empty_cache, monkeypatch, capsys):
    with local_server(lambda _: (429, "text/plain", b"")) as address:
        monkeypatch.setenv("UV_DEFAULT_INDEX", address)
        assert select("latest") == choose("latest", catalogue.shipped())
        assert "answered 429" in capsys.readouterr().err
        with pytest.raises(ToolError, match="429"):
            select("nightly")


def test_on_arm_a_line_means_its_newest_patch_that_installs(monkeypatch):
    monkeypatch.setattr(release, "this_platform", lambda: "linux-aarch64")
    assert names("2.11") == names(">=2.11,<2.12") == ["2.11.0"]
