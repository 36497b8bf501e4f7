import gc
import signal
import textwrap

import pytest
from hypothesis import settings
from scripted import ScriptedLabs
from support import AVAILABLE, CALLS_TENSORFLOW, NEWEST, OLD

from tfrepro.model import secrets
from tfrepro.source.script import Source
from tfrepro.trials.lab import Lab
from tfrepro.trials.scripts import run_script

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")

# A shell's background job ignores Ctrl-C, and so would the commands that tests interrupt.
if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_report_header():
    missing = [release for release in ("1.0.1", "1.3.0", "1.15.5") if release not in AVAILABLE]
    left_out = f"; left out, for want of wheels here: {', '.join(missing)}" if missing else ""
    return f"TensorFlow: {OLD} to {NEWEST}{left_out}"


@pytest.hookimpl(tryfirst=True)  # before -m looks at the marks
def pytest_collection_modifyitems(items):
    for item in items:
        if {"old", "newest"} & set(item.fixturenames):
            item.add_marker(pytest.mark.tensorflow)
    # Files with real runs go first, so that no worker is left alone with one at the end.
    real = {item.path for item in items if item.get_closest_marker("tensorflow")}
    items.sort(key=lambda item: (item.path.name != "test_command.py", item.path not in real))


@pytest.fixture(autouse=True)
def quick_tests_build_nothing(request, tmp_path_factory, monkeypatch):
    """A test that runs a release must be marked, or `nox -s unit` would stop being quick."""
    if request.node.get_closest_marker("tensorflow"):
        yield
        return
    cache = tmp_path_factory.getbasetemp() / "cache of the quick tests"
    monkeypatch.setenv("TFREPRO_CACHE", str(cache))
    before = set(cache.glob("envs/*"))
    yield
    assert set(cache.glob("envs/*")) == before, "mark this test with `real`"


@pytest.fixture(autouse=True)
def secrets_are_forgotten(monkeypatch):
    """One test's password may be an ordinary word in the next."""
    monkeypatch.setattr(secrets, "_met", {})


@pytest.fixture(scope="session")
def old():
    with Lab(AVAILABLE[OLD]) as lab:
        yield lab


@pytest.fixture(scope="session")
def newest():
    with Lab(AVAILABLE[NEWEST]) as lab:
        yield lab


@pytest.fixture
def run(old, tmp_path):
    """Runs a script that starts by importing TensorFlow, and calling it."""

    def run(body, lab=old, prefix=CALLS_TENSORFLOW, **options):
        path = tmp_path / "script.py"
        path.write_text(prefix + textwrap.dedent(body).lstrip("\n"))
        return run_script(lab, Source(path), **options)

    return run


@pytest.fixture
def scripted(monkeypatch, tmp_path):
    """Has every pool give scripted labs. Call it with what they do: see scripted.py."""
    monkeypatch.chdir(tmp_path)
    return lambda behave, **more: ScriptedLabs(monkeypatch, behave, **more)


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    folder = tmp_path / "empty cache é"
    monkeypatch.setenv("TFREPRO_CACHE", str(folder))
    monkeypatch.delenv("TFREPRO_CACHE_SIZE", raising=False)
    return folder


def pytest_collection_finish():
    gc.freeze()  # or each collection of garbage walks through every module and test
