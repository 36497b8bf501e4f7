"""The pytest entry point.

pytest loads this in every project where tfrepro is installed. So it imports nothing of weight,
prefixes all its options, and registers marks and fixtures only once it meets a case.
"""

import glob
import os
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

_SWITCHES = {
    "--tf-fresh": "a new process for each trial",
    "--tf-sandbox": "also hide your files and the network from trials",
    "--tf-trust": "run imported cases outside the sandbox",
    "--tf-slow": "include the tests marked slow",
    "--tf-thorough": "let hypothesis explore and shrink",
    "--tf-resume": "leave out what --tf-results already has",
}
_VALUES = {
    "--tf": ("RELEASES", "2.15.1, 2.15, '>=2.4,<2.10', latest (the default), nightly, ..."),
    "--tf-python": ("PATH", "an interpreter that has TensorFlow, in place of --tf"),
    "--tf-device": ("DEVICE", "cpu or gpu"),
    "--tf-cuda": ("VERSION", "the CUDA toolkit, where several serve"),
    "--tf-cuda-home": ("PATH", "your own CUDA toolkit"),
    "--tf-timeout": ("SECONDS", "the limit for one request to a trial"),
    "--tf-memory": ("SIZE", "the limit on a trial's RSS"),
    "--tf-results": ("FILE", "append results to this JSON Lines file"),
    "--tf-keep": ("DIR", "save what each trial wrote"),
    "--tf-shard": ("K/N", "run the K-th of N parts"),
}
_LISTS = {
    "--tf-with": ("PACKAGE", "add a package"),
    "--tf-requirements": ("FILE", "add a requirements.txt or pyproject.toml"),
    "--tf-env": ("NAME[=VALUE]", "set a variable in trials"),
    "--tf-writable": ("PATH", "let a trial's writes here last"),
    "--tf-data": ("PATH", "copy this beside repro.py"),
}


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("tfrepro", "TensorFlow bug cases")
    for flag, (metavar, text) in _VALUES.items():
        group.addoption(flag, metavar=metavar, help=text)
    for flag, (metavar, text) in _LISTS.items():
        group.addoption(flag, metavar=metavar, help=text, action="append", default=[])
    for flag, text in _SWITCHES.items():
        group.addoption(flag, help=text, action="store_true")


def is_case_file(path: Path) -> bool:
    if not (path.match("test_*.py") and path.with_name("repro.py").is_file()):
        return False
    return b"mark.report(" in path.read_bytes()


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    given = early_config.known_args_namespace
    named = [Path(name.partition("::")[0]) for name in (".", *given.file_or_dir)]
    for pattern in early_config.getini("testpaths"):
        named += map(Path, glob.glob(str(early_config.rootpath / pattern), recursive=True))
    for path in named:
        for place in (path, *path.glob("test*")):  # where pytest looks for its first conftest.py
            _guard_the_host(early_config, place)
    if (given.tf is not None or given.tf_python) and "TFREPRO_ORDERS" not in os.environ:
        from tfrepro.plugin.ordinary import spare_the_host

        spare_the_host(early_config)


@pytest.hookimpl(wrapper=True)
def pytest_ignore_collect(
    collection_path: Path, config: pytest.Config
) -> Generator[None, Any, Any]:
    if os.path.isfile(collection_path / "repro.py"):
        _guard_the_host(config, collection_path)
    return (yield)


def _guard_the_host(config: pytest.Config, path: Path) -> None:
    """Start to watch out for imported cases, at the first sign of any case."""
    if config.pluginmanager.has_plugin("tfrepro-imported"):
        return
    path = Path(os.path.realpath(path))
    for folder in (path, *path.parents):
        if os.path.isfile(folder / "repro.py") and any(map(is_case_file, folder.glob("test_*.py"))):
            from tfrepro.plugin.imported import guard

            guard(config)
            return


def pytest_configure(config: pytest.Config) -> None:
    if config.getoption("--tf") is not None or config.getoption("--tf-python"):
        _activate(config)
    else:
        config.pluginmanager.register(_Sleeper(config))


class _Sleeper:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config

    def pytest_collect_file(self, file_path: Path) -> None:
        if is_case_file(file_path):
            _activate(self._config)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if hasattr(report, "tfrepro"):  # xdist's controller collects nothing, and learns it here
            _activate(self._config)


def _activate(config: pytest.Config) -> None:
    if not config.pluginmanager.has_plugin("tfrepro-cases"):
        from tfrepro.plugin.activation import activate

        activate(config)
