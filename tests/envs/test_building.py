"""Real builds, and what can befall them."""

import json
import os
import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from support import (
    AVAILABLE,
    NEWEST,
    OLD,
    command,
    eventually,
    is_gone,
    linux_only,
    local_server,
    needs,
    real,
    tfrepro,
    write,
)

from tfrepro.envs import cache, open_environment
from tfrepro.envs.environment import _note_on_size
from tfrepro.envs.installer import explain
from tfrepro.errors import UsageError


def start_build():
    """Start `env create`, and wait until its installer is at work."""
    process = subprocess.Popen(
        command("env", "create", OLD),
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )

    def installers():
        try:
            children = psutil.Process(process.pid).children()
            return [child.pid for child in children if "install" in " ".join(child.cmdline())]
        except psutil.Error:
            return []

    return process, eventually(installers)


@real
def test_ctrl_c_leaves_no_process_and_no_half_built_environment(empty_cache):
    process, installers = start_build()
    process.send_signal(signal.SIGINT)
    _, stderr = process.communicate()

    assert process.returncode == 130
    assert "Traceback" not in stderr
    assert all(map(is_gone, installers))
    assert list((empty_cache / "envs").iterdir()) == []


@linux_only
@real
def test_after_kill_9_two_runs_build_once_and_damage_is_mended(
    old_python, empty_cache, tmp_path, monkeypatch
):
    # A Python that the machine has is used, which spares building another.
    monkeypatch.setenv("PATH", str(old_python.parent), prepend=":")
    process, installers = start_build()
    process.kill()
    process.communicate()
    eventually(lambda: all(map(is_gone, installers)))
    assert cache.entries() == []

    script = write(tmp_path / "fine.py", "import tensorflow.python.tools")
    line = command("run", script, "--tf", OLD)
    runs = [subprocess.Popen(line, stderr=subprocess.PIPE, text=True) for _ in range(2)]
    logs = "".join(run.communicate()[1] for run in runs)
    assert [run.returncode for run in runs] == [0, 0], logs
    assert logs.count(f"Built TensorFlow {OLD}") == 1

    bytecode = {path: path.stat().st_mtime_ns for path in empty_cache.rglob("*.pyc")}
    assert any("tensorflow/python" in str(path) for path in bytecode)
    assert tfrepro("run", script, "--tf", OLD, PYTHONDONTWRITEBYTECODE=1).returncode == 0
    assert bytecode == {path: path.stat().st_mtime_ns for path in empty_cache.rglob("*.pyc")}

    # Not imported with TensorFlow, so only the script would have met it.
    next(empty_cache.rglob("tensorflow/python/tools/__init__.py")).write_text("assert False")
    mended = tfrepro("run", script, "--tf", OLD)
    assert (mended.returncode, "is damaged" in mended.stderr) == (0, True)

    listed = json.loads(tfrepro("env", "list", "--json").stdout)["environments"]
    assert [each["release"] for each in listed if "pins" in each] == [OLD]
    assert tfrepro("env", "prune").returncode == 0
    assert list((empty_cache / "envs").iterdir()) == []


@needs("1.0.1", "1.1.0")
@real
def test_threads_build_each_environment_once(empty_cache, capsys):
    def numpy_in(name):
        with open_environment(AVAILABLE[name]) as environment:
            return version_of(environment, "numpy") == environment.pins["numpy"]

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(numpy_in, ["1.0.1", "1.1.0"] * 2))
    said = capsys.readouterr().err
    assert [said.count(f"Built TensorFlow {name}") for name in ("1.0.1", "1.1.0")] == [1, 1]


@pytest.mark.parametrize(
    ("status", "message"), [(429, "429 Too Many"), (503, "is down"), (None, "cannot be reached")]
)
@real
def test_an_index_that_fails_is_an_error_and_no_verdict(empty_cache, tmp_path, status, message):
    script = write(tmp_path / "fine.py", "import tensorflow")
    with local_server(lambda _: (status, "text/plain", b"")) as address, socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        index = address if status else f"http://127.0.0.1:{closed.getsockname()[1]}"
        settings = {"UV_DEFAULT_INDEX": index, "TFREPRO_CONDA_CHANNEL": index, "UV_HTTP_RETRIES": 0}
        finished = tfrepro("run", script, "--tf", NEWEST, "--json", **settings)

    (result,) = json.loads(finished.stdout)["results"]
    assert (finished.returncode, result["verdict"]) == (128, "error")
    assert message in result["reason"]
    assert "Traceback" not in finished.stderr
    assert list((empty_cache / "envs").iterdir()) == []


def test_installer_logs_are_explained(empty_cache):
    assert "disk is full" in str(explain("failed: No space left on device (os error 28)", "go"))
    assert "last-failed-build.log" in str(explain("odd: https://me:secret@example.org/x", "go"))
    assert "secret" not in (empty_cache / "last-failed-build.log").read_text()


def version_of(environment, module):
    code = f"import tensorflow, {module}; print({module}.__version__)"
    variables = {k: v for k, v in os.environ.items() if not k.startswith("PYTHON")}
    found = subprocess.run(
        [environment.python, "-c", code], capture_output=True, text=True, env=variables
    )
    return found.stdout.strip()


@needs("1.0.1")
@real
def test_with_adds_packages_of_the_day_and_leaves_the_shared_environment_alone():
    with open_environment(AVAILABLE["1.0.1"], extras=["pytz", "numpy==1.13.1"]) as added:
        assert version_of(added, "pytz") == "2016.10"
        assert version_of(added, "numpy") == added.pins["numpy"] == "1.13.1"
    with open_environment(AVAILABLE["1.0.1"]) as shared:
        assert version_of(shared, "pytz") == ""
        assert version_of(shared, "numpy") == "1.12.0"


@pytest.mark.parametrize(
    "extra", ["--index-url=x", "tensorflow==2.0.0", "a @ file:///x", "six==0.0.0.1"]
)
@real
def test_bad_extras(extra):
    with pytest.raises(UsageError), open_environment(AVAILABLE[OLD], extras=[extra]):
        pass


@needs("2.22.1", "1.15.5")
def test_a_release_without_its_cpu_wheel_says_so():
    notes = {name: _note_on_size(release.cpu_wheel()) for name, release in AVAILABLE.items()}
    assert "635 MB. --tf 2.22.0 is smaller" in notes["2.22.1"]
    assert notes["2.22.0"] == notes["1.15.5"] == ""
