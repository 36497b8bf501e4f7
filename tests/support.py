"""What the tests share. They run real releases, which the first run builds in the usual cache."""

import base64
import contextlib
import http.server
import io
import itertools
import json
import os
import subprocess
import sys
import textwrap
import threading
import time
from pathlib import Path

import psutil
import pytest
from click.testing import CliRunner
from rich.console import Console

from tfrepro import containment
from tfrepro.cli import tfrepro as command_line
from tfrepro.releases import catalogue
from tfrepro.releases.release import this_platform
from tfrepro.releases.selectors import in_baseline
from tfrepro.results import Result, Setup
from tfrepro.trials import Verdict

ROOT = Path(__file__).parent.parent
AVAILABLE = {
    str(release): release
    for release in catalogue.shipped()
    if release.runs_here and not release.version.is_prerelease
}
OLD = "1.0.1" if "1.0.1" in AVAILABLE else next(iter(AVAILABLE))  # it imports in half a second
NEWEST = [name for name, each in AVAILABLE.items() if in_baseline(each.version)][-1]
GRID_RELEASE = "2.22.0"  # whose wrong cells the tests of the grid know

# A failure counts only once TensorFlow was called. This call starts no thread and no device.
CALLS_TENSORFLOW = "import tensorflow as tf; tf.compat.as_bytes('')\n"

real = pytest.mark.tensorflow
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")


def needs(*releases):
    missing = [release for release in releases if release not in AVAILABLE]
    reason = f"{', '.join(missing)} has no wheel for {this_platform()}"
    return pytest.mark.skipif(bool(missing), reason=reason)


def need(means, sealed=False):
    """Skip where this system lacks the means. A workflow that has set it up must not skip."""
    if obstacle := containment.support.obstacle_to(means, sealed):
        give_up = pytest.fail if os.environ.get("TFREPRO_TESTS_NEED_CONTAINMENT") else pytest.skip
        give_up(f"no {means} here: {obstacle}")


def need_a_sandbox():
    if containment.means_here(sealed=True) == containment.Means.NOTHING:
        need(containment.Means.LANDLOCK, sealed=True)


def command(*arguments):
    return [sys.executable, "-m", "tfrepro", *map(str, arguments)]


def tfrepro(*arguments, cwd=None, **variables):
    environment = os.environ | {"COLUMNS": "80"} | {k: str(v) for k, v in variables.items()}
    return subprocess.run(
        command(*arguments), capture_output=True, text=True, cwd=cwd, env=environment
    )


def in_process(*arguments):
    """Give a command's stdout, without the second that a new Python takes to start."""
    finished = CliRunner().invoke(
        command_line, list(map(str, arguments)), catch_exceptions=False, env={"COLUMNS": "80"}
    )
    return finished.stdout


def as_text(renderable, width):
    """Lay out lines and tables as a pipe of this width gets them."""
    console = Console(file=io.StringIO(), width=width, color_system=None)
    console.print(renderable, crop=False)
    return console.file.getvalue()


def results_of(finished):
    assert finished.stdout, finished.stderr
    return json.loads(finished.stdout)["results"]


def run_grid(folder, *arguments, **variables):
    """Give the finished command, its JSON, and its cells by op, type and mode."""
    finished = tfrepro(
        "fuzz", "--grid", "--tf", GRID_RELEASE, "-o", folder, "--json", *arguments, **variables
    )
    assert finished.stdout, finished.stderr
    found = json.loads(finished.stdout)
    cells = {(cell["op"], cell["dtype"], cell["mode"]): cell for cell in found["cells"]}
    return finished, found, cells


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(textwrap.dedent(text))
    return path


def write_case(folder, repro, tests):
    write(folder / "repro.py", '"""A case."""\nimport tensorflow as tf\n' + textwrap.dedent(repro))
    header = 'import pytest\npytestmark = pytest.mark.report("https://example.org/1")\n'
    write(folder / f"test_{folder.name}.py", header + textwrap.dedent(tests))
    return folder


def result(target="tf1", release="2.0.0", verdict="clean", test="test_a", setup=None, **fields):
    setup = Setup(release=release, **setup or {})
    return Result(target=target, test=test, setup=setup, verdict=Verdict(verdict), **fields)


def eventually(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return value


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@contextlib.contextmanager
def counter():
    """Give an expression that is 1, 2, 3 and so on. No file lasts from one trial to the next."""
    counts = itertools.count(1)
    with local_server(lambda _: (200, "text/plain", b"%d" % next(counts))) as address:
        yield f"int(__import__('urllib.request').request.urlopen({address!r}).read())"


@contextlib.contextmanager
def local_server(respond, login=None, tls=None):
    """Serves `respond(path) -> (status, content type, body)` on loopback, and gives its address.

    With `login`, as "name:password", it refuses all others. With `tls`, an SSLContext, it is HTTPS.
    """
    wanted = login and f"Basic {base64.b64encode(login.encode()).decode()}"

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            is_let_in = not wanted or self.headers["Authorization"] == wanted
            status, kind, body = respond(self.path) if is_let_in else (401, "text/plain", b"")
            self.send_response(status)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body if self.command == "GET" else b"")

        do_HEAD = do_GET

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
