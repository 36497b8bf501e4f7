"""What a script under --sandbox can reach, and what it leaves for the next one and for the host."""

import contextlib
import functools
import os
import socket
import subprocess
import uuid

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
    need_a_sandbox,
    real,
    write,
)

from tfrepro.containment import Means
from tfrepro.source.script import Source
from tfrepro.trials import Options, Reproduced
from tfrepro.trials.lab import Lab
from tfrepro.trials.scripts import run_script

pytestmark = [linux_only, real]

WORKS = """
import os, socket, sys, urllib.request
def works(attempt):
    try:
        attempt()
    except OSError:
        return False
    return True
"""


@pytest.fixture(scope="module")
def lab():
    need_a_sandbox()
    with Lab(AVAILABLE[OLD], Options(sandbox=True, memory=800 * 10**6)) as lab:
        yield lab


@pytest.fixture
def sandboxed(lab, means):
    return lab


@pytest.fixture
def inside(any_process, sandboxed):
    return functools.partial(any_process, lab=sandboxed)


def working(run, *attempts, **how):
    """Say which of these expressions raise no OSError."""
    outcome = run(WORKS + "".join(f"print(works(lambda: {code}))\n" for code in attempts), **how)
    assert len(outcome.stdout.split()) == len(attempts), outcome.stderr
    return [word == "True" for word in outcome.stdout.split()]


def running(mark):
    return [
        each for each in psutil.process_iter(["cmdline"]) if mark in (each.info["cmdline"] or ())
    ]


def leaving_a_child(mark):
    child = ["sh", "-c", "sleep 300; :", mark]
    return f"import subprocess, time\nsubprocess.Popen({child}, start_new_session=True)\n"


def test_the_user_s_files_cannot_be_read(run, inside, tmp_path, tmp_path_factory):
    private = write(tmp_path_factory.mktemp("private") / "a.txt", "mine")
    hidden = [write(tmp_path / name, "mine") for name in (".env", "data/.env")]
    (tmp_path / "link").symlink_to(private)
    paths = [
        private,
        __file__,
        *hidden,
        ".env",
        "data/.env",
        "link",
        f"../{private.parent.name}/a.txt",
    ]
    attempts = [f"open({str(path)!r})" for path in paths]
    attempts += [f"os.listdir({str(private.parent)!r})", f"open('/proc/{os.getpid()}/environ')"]
    assert working(run, *attempts[:-1]) == [True] * (len(attempts) - 1)
    assert working(inside, *attempts) == [False] * len(attempts)


def test_the_user_s_files_cannot_be_changed(inside, tmp_path, snapshot):
    mine = str(write(tmp_path / "mine/a.txt", "mine"))
    attempts = [f"open({mine!r}, 'w')", f"os.chmod({mine!r}, 0)", f"os.utime({mine!r}, (1, 1))"]
    attempts += [f"os.truncate({mine!r}, 0)", f"os.remove({mine!r})", "open('mine/a.txt', 'w')"]
    before = snapshot()
    assert working(inside, *attempts, "open(sys.prefix + '/new', 'w')")[-2:] == [True, False]
    assert snapshot().items() - before.items() == {
        (tmp_path / "script.py", snapshot()[tmp_path / "script.py"])
    }
    assert before.keys() <= snapshot().keys()


def test_no_server_of_the_machine_can_be_reached(run, inside, tmp_path_factory):
    with contextlib.ExitStack() as stack:
        address = stack.enter_context(local_server(lambda _: (200, "text/plain", b"")))
        abstract, path = f"\0{uuid.uuid4().hex}", str(tmp_path_factory.mktemp("socket") / "s")
        for name in (abstract, path):
            stack.enter_context(socket.create_server(name, family=socket.AF_UNIX))
        datagrams = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
        datagrams.bind(("127.0.0.1", 0))
        attempts = [f"urllib.request.urlopen({address!r}, timeout=5)"]
        attempts += [f"socket.socket(socket.AF_UNIX).connect({n!r})" for n in (abstract, path)]
        assert working(run, *attempts[:2]) == [True, True]
        sending = f"socket.socket(type=socket.SOCK_DGRAM).sendto(b'a', {datagrams.getsockname()})"
        assert working(inside, *attempts, sending)[:3] == [False] * 3
        with pytest.raises(BlockingIOError):
            datagrams.recv(1, socket.MSG_DONTWAIT)


def test_a_trial_reaches_its_own_servers(inside):
    body = """
        import multiprocessing, socket
        server = socket.socket()
        server.bind(("", 0))
        server.listen(1)
        socket.create_connection(("localhost", server.getsockname()[1])).send(b"heard")
        print(server.accept()[0].recv(5).decode(), multiprocessing.Manager().list([1])[0])
        """
    assert inside(body).stdout == "heard 1\n"


def test_the_data_service_finds_localhost(run, means):
    body = """
        service = tf.data.experimental.service
        dispatcher = service.DispatchServer()
        worker = service.WorkerServer(service.WorkerConfig(dispatcher.target.split("://")[1]))
        numbers = tf.data.Dataset.range(3)
        print(*map(int, numbers.apply(service.distribute("parallel_epochs", dispatcher.target))))
        """
    with Lab(AVAILABLE[NEWEST], Options(sandbox=True, timeout=60)) as lab:
        outcome = run(body, lab=lab)
    assert (outcome.verdict, outcome.stdout) == ("clean", "0 1 2\n")


def test_a_trial_signals_its_own_children_alone(inside):
    with subprocess.Popen(["sleep", "60"]) as other:
        attempts = [
            f"os.kill({other.pid}, 15)",
            f"os.setpriority(os.PRIO_PROCESS, {other.pid}, 19)",
            f"os.sched_setaffinity({other.pid}, os.sched_getaffinity(0))",
            "__import__('subprocess').Popen(['sleep', '60']).kill()",
        ]
        try:
            assert working(inside, *attempts) == [False, False, False, True]
            assert other.poll() is None
        finally:
            other.kill()


def test_a_trial_has_no_rights_and_sees_no_other_process(inside, means):
    body = """
        import glob
        status = dict(line.split(":", 1) for line in open("/proc/self/status"))
        print({int(status["Cap" + name], 16) for name in ("Inh", "Prm", "Eff", "Amb")})
        print(int(status["NoNewPrivs"]), int(status["CapBnd"], 16), len(glob.glob("/proc/[0-9]*")))
        """
    held, no_new_privileges, bounding, processes = inside(body).stdout.split()
    assert (held, no_new_privileges) == ("{0}", "1")
    if means == Means.NAMESPACES:  # without them neither can be had, and neither gives any power
        assert (bounding, processes) == ("0", "2")


def test_symptoms_survive_the_sandbox(inside):
    crash = inside("import ctypes\nctypes.string_at(0)").symptom
    abort = inside("import os\nos.abort()").symptom
    hang = inside("import time\ntime.sleep(60)", timeout=0.5).symptom
    seen = [(each.name, each.line) for each in (crash, abort, hang)]
    assert seen == [("SIGSEGV", 3), ("SIGABRT", 3), ("Timeout", 3)]


def test_the_memory_of_a_child_counts(inside):
    body = """
        import os, time
        if not os.fork():
            [(b"x" * 10**7, time.sleep(0.002)) for _ in range(150)] and os._exit(0)
        os.wait()
        """
    assert inside(body).symptom.name == "OutOfMemory"


@pytest.mark.parametrize("then", ["pass", "time.sleep(60)"])
def test_children_end_with_their_trial(inside, then):
    mark = uuid.uuid4().hex
    inside(leaving_a_child(mark) + then, timeout=0.5)
    eventually(lambda: not running(mark), seconds=5)


def test_trials_fork_from_one_import_and_leave_each_other_nothing(run, sandboxed):
    body = """
        import os
        print(getattr(tf, "mark", None), os.environ["PYTHONHASHSEED"])
        folders = ["/dev/shm", os.environ["TMPDIR"], os.environ["HOME"], "."]
        paths = [folder + "/a trial's note" for folder in folders]
        print(any(map(os.path.exists, paths)))
        tf.mark = [open(path, "w") for path in paths]
        """
    first, second = (run(body, lab=sandboxed).stdout.split() for _ in range(2))
    assert first == second == ["None", sandboxed.worker().variables["PYTHONHASHSEED"], "False"]


def test_a_script_s_variables_cannot_lead_the_worker_anywhere(sandboxed, tmp_path):
    mark = tmp_path / "imported outside"
    write(tmp_path / "hook/sitecustomize.py", f"open({str(mark)!r}, 'w')")
    script = Source(write(tmp_path / "a.py", "import tensorflow"))
    run_script(sandboxed, script, extra={"PYTHONPATH": str(tmp_path / "hook")})
    assert not mark.exists()


def test_a_link_that_one_trial_leaves_shows_the_next_nothing(sandboxed, tmp_path):
    private = write(tmp_path / "private/secret.txt", "mine").parent
    code = """
        import os, shutil, tensorflow
        def leave(private):
            shutil.rmtree(os.environ["TMPDIR"])
            os.symlink(private, os.environ["TMPDIR"])
        def look():
            return open(os.environ["TMPDIR"] + "/secret.txt").read()
        """
    source = Source(write(tmp_path / "case/repro.py", code))
    with sandboxed.workspace(source, shared=True) as workspace:
        with sandboxed.trial(workspace) as first:
            first.load()
            first.call("leave", str(private))
        with sandboxed.trial(workspace) as second:
            second.load()
            with pytest.raises(Reproduced, match=r"FileNotFoundError|PermissionError"):
                second.call("look")


@pytest.mark.parametrize("plant", ["os.symlink(hidden, name)", "os.mkfifo(name)", "name = hidden"])
def test_the_host_quotes_no_file_that_the_trial_could_not_read(run, sandboxed, tmp_path, plant):
    hidden = write(tmp_path / ".hidden.py", "password = 'mine'\n")
    body = f"""
        import linecache, os
        linecache.updatecache = lambda *_: []
        hidden, name = {str(hidden)!r}, "planted.py"
        {plant}
        exec(compile("1 / 0", name, "exec"))
        """
    symptom = run(body, lab=sandboxed).symptom
    assert (symptom.name, symptom.file) == ("ZeroDivisionError", "script.py")
    assert "password" not in repr(symptom)


def test_a_large_file_can_be_read_and_stays(inside, tmp_path):
    with (tmp_path / "large").open("w") as file:
        file.truncate(20 * 10**6)
    name = "max(os.listdir(), key=os.path.getsize)"
    assert working(inside, f"open({name}).read(1)", f"open({name}, 'w')")[0]
    assert (tmp_path / "large").stat().st_size == 20 * 10**6


def test_a_killed_worker_is_replaced(run, sandboxed):
    worker = sandboxed.worker()
    psutil.Process(worker.pid).kill()
    eventually(lambda: not worker.is_alive)
    assert run("pass", lab=sandboxed).verdict == "clean"


def test_a_killed_host_leaves_nothing(lab, tmp_path):
    mark, scratch = uuid.uuid4().hex, tmp_path / "scratch"
    scratch.mkdir()
    body = f"import tensorflow\n{leaving_a_child(mark)}time.sleep(300)"
    arguments = command("run", write(tmp_path / "job/hang.py", body), "--tf", OLD, "--sandbox")
    with subprocess.Popen(arguments, env=os.environ | {"TMPDIR": str(scratch)}) as host:
        try:
            eventually(lambda: running(mark))
            family = [child.pid for child in psutil.Process(host.pid).children(recursive=True)]
        finally:
            host.kill()
    eventually(lambda: all(map(is_gone, family)), seconds=20)
    eventually(lambda: not list(scratch.iterdir()), seconds=20)
