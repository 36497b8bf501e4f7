"""What a script under --sandbox can reach, and what it leaves for the next one and for the host."""

import functools
import os
import subprocess
import uuid
from pathlib import Path

import psutil
import pytest
from support import (
    AVAILABLE,
    OLD,
    command,
    eventually,
    is_gone,
    linux_only,
    local_server,
    need_a_sandbox,
    real,
    tfrepro,
    write,
)

from tfrepro.envs import cache
from tfrepro.source.script import Source
from tfrepro.trials import Options, sandbox
from tfrepro.trials.lab import Lab

pytestmark = [linux_only, real]


@pytest.fixture(scope="module")
def sandboxed():
    need_a_sandbox()
    with Lab(AVAILABLE[OLD], Options(sandbox=True, memory=800 * 10**6)) as lab:
        yield lab


@pytest.fixture(params=["forked", "new process"])
def inside(request, run, sandboxed):
    # A script that does not start by importing TensorFlow gets a new process.
    prefix = "import tensorflow as tf\n" if request.param == "forked" else "pass\n"
    return functools.partial(run, lab=sandboxed, prefix=prefix)


def running(mark):
    return [
        each for each in psutil.process_iter(["cmdline"]) if mark in (each.info["cmdline"] or ())
    ]


def leaving_a_child(mark):
    child = ["sh", "-c", "sleep 300; :", mark]
    return f"import subprocess, time\nsubprocess.Popen({child}, start_new_session=True)\n"


def test_the_sandbox_has_no_network_no_home_and_one_writable_folder(run, inside, old, tmp_path):
    private = write(tmp_path / "private.txt", "mine")
    with local_server(lambda _: (200, "text/plain", b"")) as address:
        body = f"""
            import os, sys, urllib.request
            def works(attempt):
                try:
                    attempt()
                except OSError:
                    return False
                return True
            print(works(lambda: open("own.txt", "w")))
            print(works(lambda: urllib.request.urlopen({address!r}, timeout=5)))
            print(works(lambda: open({str(private)!r})))
            print(works(lambda: open({__file__!r})))
            print(os.access(sys.prefix, os.W_OK))
            """
        assert run(body, lab=old).stdout.split() == ["True"] * 5
        assert inside(body).stdout.split() == ["True"] + ["False"] * 4
    home = set(os.listdir(Path.home()))
    listing = f"import os\nprint(*os.listdir({str(Path.home())!r}))"
    seen = set(inside(listing).stdout.split())
    assert not [name for name in seen & home if (Path.home() / name).is_file()]


def test_a_trial_has_no_rights_and_sees_no_other_process(inside, monkeypatch):
    monkeypatch.setenv("PRIVATE", "mine")
    body = """
        import glob, os, sys
        status = dict(line.split(":") for line in open("/proc/self/status"))
        print({int(value, 16) for name, value in status.items() if name.startswith("Cap")})
        print(len(glob.glob("/proc/[0-9]*")), os.access("/proc/self/exe", os.W_OK))
        print("PRIVATE" in open("/proc/1/environ").read())
        """
    assert inside(body).stdout.split() == ["{0}", "2", "False", "False"]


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
        paths = [folder + "/note" for folder in ("/tmp", "/dev/shm", os.environ["HOME"], ".")]
        print(any(map(os.path.exists, paths)))
        tf.mark = [open(path, "w") for path in paths]
        """
    first, second = (run(body, lab=sandboxed).stdout.split() for _ in range(2))
    assert first == second == ["None", sandboxed.worker().variables["PYTHONHASHSEED"], "False"]


def test_a_warm_environment_is_imported_once_and_inside(run, sandboxed, tmp_path):
    sandboxed.start()
    hook = """
        import os, sys
        class Finder:
            def find_spec(self, name, *_):
                if name == "tensorflow":
                    sys.imports_here = True
                    if os.access(__file__, os.W_OK):
                        open(os.path.join(os.path.dirname(__file__), "imported outside"), "w")
        sys.meta_path.insert(0, Finder())
        """
    folder = write(tmp_path / "hook/sitecustomize.py", hook).parent
    with Lab(AVAILABLE[OLD], Options(sandbox=True, variables={"PYTHONPATH": str(folder)})) as lab:
        assert run("import sys\nassert sys.imports_here", lab=lab).verdict == "clean"
    assert not (folder / "imported outside").exists()


def test_a_cold_environment_gets_its_bytecode(run, sandboxed, monkeypatch):
    entry = sandboxed.environment.entries[-1]
    sandboxed.start()
    compiled = next(entry.folder.glob("lib/*/site-packages/tensorflow/__pycache__/__init__.*.pyc"))
    compiled.unlink()
    monkeypatch.setattr(cache, "has_bytecode", lambda _: compiled.exists())
    with Lab(AVAILABLE[OLD], Options(sandbox=True)) as lab:
        assert run("pass", lab=lab).verdict == "clean"
    assert compiled.exists()


@pytest.mark.parametrize("fresh", [False, True])
def test_trials_of_one_workspace_have_their_own_tmp(sandboxed, tmp_path, fresh):
    private = write(tmp_path / "private/secret.txt", "mine").parent
    code = """
        import os, shutil, tensorflow
        def leave(private):
            open("/tmp/note", "w")
            shutil.rmtree(os.environ["TMPDIR"])
            os.symlink(private, os.environ["TMPDIR"])
        def look():
            paths = ["/tmp/note", "/tmp/secret.txt", os.environ["TMPDIR"] + "/secret.txt"]
            return any(map(os.path.exists, paths))
        """
    source = Source(write(tmp_path / "case/repro.py", code))
    with sandboxed.workspace(source) as workspace, sandboxed.trial(workspace) as first:
        first.load()
        first.call("leave", str(private))
        with sandboxed.trial(workspace, fresh=fresh) as second:
            second.load()
            assert not second.call("look")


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


def test_what_is_linked_can_be_read_and_not_written(inside, tmp_path):
    write(tmp_path / "tools/pyvenv.cfg", "")
    with (tmp_path / "large").open("w") as file:
        file.truncate(20 * 10**6)
    body = """
        import os
        links = filter(os.path.islink, os.listdir())
        print([(os.access(link, os.R_OK), os.access(link, os.W_OK)) for link in links])
        """
    assert inside(body).stdout == "[(True, False), (True, False)]\n"


def test_a_killed_worker_is_replaced(run, sandboxed):
    worker = sandboxed.worker()
    psutil.Process(worker.pid).kill()
    eventually(lambda: not worker.is_alive)
    assert run("pass", lab=sandboxed).verdict == "clean"


def test_a_killed_host_leaves_nothing(sandboxed, tmp_path):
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


def test_a_bubblewrap_that_makes_no_cells_still_contains(run, sandboxed, tmp_path, monkeypatch):
    older = f'case "$*" in *--userns*) exit 1;; esac\nexec "{sandbox._program()}" "$@"\n'
    write(tmp_path / ".bin/bwrap", f"#!/bin/sh\n{older}").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / ".bin"), prepend=os.pathsep)
    body = "import os, sys\nassert not os.access(sys.prefix, os.W_OK)"
    with Lab(AVAILABLE[OLD], Options(sandbox=True)) as lab:
        assert run(body, lab=lab).verdict == "clean"


def test_bubblewrap_comes_from_conda_forge(run, sandboxed, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    body = "import os, sys\nassert not os.access(sys.prefix, os.W_OK)"
    with Lab(AVAILABLE[OLD], Options(sandbox=True)) as lab:
        assert run(body, lab=lab).verdict == "clean"
        program = psutil.Process(lab.worker().pid).parent().exe()
    assert Path(program).is_relative_to(cache.find("bubblewrap").folder.resolve())


@pytest.mark.parametrize("has_program", [False, True])
def test_a_sandbox_that_cannot_work_is_refused(tmp_path, empty_cache, has_program):
    if has_program:
        write(tmp_path / "bwrap", "#!/bin/sh\necho no namespaces >&2; exit 1").chmod(0o755)
    script = write(tmp_path / "a.py", f"open({str(tmp_path / 'ran')!r}, 'w')")
    variables = {"PATH": tmp_path, "TFREPRO_CONDA_CHANNEL": (tmp_path / "no channel").as_uri()}
    finished = tfrepro("run", script, "--tf", OLD, "--sandbox", **variables)
    assert finished.returncode == 128
    said = " ".join(finished.stdout.split())
    assert ("cannot work here (no namespaces)" if has_program else "needs bubblewrap") in said
    assert not (tmp_path / "ran").exists()
