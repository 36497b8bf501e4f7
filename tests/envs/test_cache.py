import contextlib
import errno
import os
import shutil

import pytest

from tfrepro.envs import cache
from tfrepro.errors import ToolError

pytestmark = pytest.mark.usefixtures("empty_cache")
MB = 10**6


def acquire(name, leases=None, build=None, **facts):
    def fill(folder):
        (cache.downloads(folder) / "archive").write_bytes(os.urandom(3 * MB))
        (folder / "library").write_bytes(os.urandom(MB))
        return facts

    with contextlib.ExitStack() as own:
        return cache.acquire(
            name, build or fill, title=name, expected_size=MB, leases=leases or own
        )


def present():
    return [entry.name for entry in cache.entries()]


def test_downloads_do_not_outlive_the_build(empty_cache):
    entry = acquire("a")
    on_disk = sum(path.stat().st_size for path in empty_cache.rglob("*") if path.is_file())
    assert MB <= on_disk <= entry.size < 1.1 * MB


def test_the_least_recently_used_entry_that_nobody_uses_goes(monkeypatch):
    monkeypatch.setenv("TFREPRO_CACHE_SIZE", "3.5MB")
    with contextlib.ExitStack() as leases:
        acquire("in-use", leases)
        for name in ("older", "newer", "older", "last"):
            acquire(name)
        assert present() == ["in-use", "older", "last"]


def test_what_another_entry_stands_on_goes_after_it():
    acquire("python")
    acquire("tensorflow", needs=["python"])
    assert [entry.name for entry in cache.prune()] == ["tensorflow", "python"]


def test_pruning_one_release():
    acquire("a", release="1.0.0")
    acquire("b", release="1.1.0")
    cache.prune(releases={"1.1.0"})
    assert present() == ["a"]


def test_the_last_gigabytes_of_the_disk_are_left_alone(monkeypatch, empty_cache):
    acquire("a")
    monkeypatch.setattr(cache, "DISK_RESERVE", shutil.disk_usage(empty_cache).total)
    with pytest.raises(ToolError, match="too full"):
        acquire("b")
    assert present() == ["a"]  # evicting it would not have helped


@pytest.mark.parametrize(
    ("error", "seen"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(errno.ENOSPC, ""), ToolError)],
)
def test_a_failed_build_leaves_nothing(empty_cache, error, seen):
    def build(folder):
        (folder / "half").touch()
        raise error

    with pytest.raises(seen):
        acquire("a", build=build)
    assert list((empty_cache / "envs").iterdir()) == []


@pytest.mark.parametrize("damage", [os.unlink, lambda path: os.truncate(path, 10)])
def test_a_damaged_entry_is_built_again(damage, capsys):
    library = acquire("a").folder / "library"
    damage(library)
    acquire("a")
    assert library.stat().st_size == MB
    assert "a is damaged (library" in capsys.readouterr().err
