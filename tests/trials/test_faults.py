"""Whatever a trial or the machine does, nothing is left behind and no wrong verdict is given."""

import os
import signal
import subprocess
import threading

import psutil
import pytest
from support import (
    AVAILABLE,
    OLD,
    command,
    eventually,
    is_gone,
    linux_only,
    real,
    write,
    write_case,
)

from tfrepro.trials import Options, machine
from tfrepro.trials.lab import Lab

LEAVES_CHILDREN = """
    import subprocess, time
    print(*[subprocess.Popen(["sleep", "300"], start_new_session=new).pid for new in (0, 1)])
"""


@linux_only
@pytest.mark.parametrize("then", ["pass", "time.sleep(60)"])
def test_children_end_with_their_trial(run, then):
    pids = run(f"{LEAVES_CHILDREN}    {then}", timeout=2).stdout.split()
    assert len(pids) == 2
    assert all(is_gone(int(pid)) for pid in pids)


def test_a_flood_of_output_is_bounded(run):
    outcome = run("print('first')\nfor _ in range(50000): print('x' * 999)\nprint('last')")
    assert outcome.verdict == "clean"
    assert outcome.stdout.split()[0 :: len(outcome.stdout.split()) - 1] == ["first", "last"]
    assert len(outcome.stdout) < 600_000


def test_an_endless_flood_still_times_out(run):
    assert run("while True: print('x' * 999)", timeout=0.5).symptom.name == "Timeout"


def test_a_trial_that_eats_memory_is_stopped_but_address_space_is_free(run):
    with Lab(AVAILABLE[OLD], Options(memory=800 * 10**6)) as lab:
        body = "import time\n[(b'x' * 10**7, time.sleep(0.005)) for _ in range(300)]"
        assert run(body, lab=lab).symptom.name == "OutOfMemory"
        reserve = "import mmap, time\nspace = mmap.mmap(-1, 2 * 10**9)\ntime.sleep(0.2)"
        assert run(reserve, lab=lab).verdict == "clean"


@pytest.mark.parametrize("victim", ["os.getppid()", "os.getpid()"])
def test_a_killed_worker_or_trial_is_an_error_and_the_run_goes_on(run, victim):
    outcome = run(f"import os, time\nos.kill({victim}, 9)\ntime.sleep(60)")
    assert (outcome.verdict, outcome.symptom) == ("error", None)
    assert run("pass").verdict == "clean"


@linux_only
@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("kind", ["script", "case"])
@real
def test_a_killed_host_leaves_no_orphans(tmp_path, number, kind):
    started, scratch = write(tmp_path / "started", ""), tmp_path / "scratch"
    scratch.mkdir()
    hang = f"def hang():{LEAVES_CHILDREN}    open({str(started)!r}, 'w').write('yes')\n"
    hang += "    time.sleep(300)\n"
    if kind == "script":
        target = write(tmp_path / "hang.py", f"import tensorflow\n{hang}hang()")
    else:
        target = write_case(tmp_path / "hang", hang, "def test_it(repro): repro.hang()")
    host = subprocess.Popen(
        command("run", target, "--tf", OLD, "--writable", started),
        env=os.environ | {"TMPDIR": str(scratch)},
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    eventually(started.read_text)
    family = [child.pid for child in psutil.Process(host.pid).children(recursive=True)]
    host.send_signal(number)

    assert "Traceback" not in host.communicate()[1]
    assert len(family) >= 4
    eventually(lambda: all(map(is_gone, family)), seconds=20)
    eventually(lambda: not list(scratch.iterdir()), seconds=20)


def test_timed_work_has_the_machine_to_itself(empty_cache):
    events = []

    def work(name, hold):
        with hold():
            events.append(name)

    with machine.shared():
        timed = threading.Thread(target=work, args=("timed", machine.exclusive))
        timed.start()
        timed.join(0.3)
        newcomer = threading.Thread(target=work, args=("newcomer", machine.shared))
        newcomer.start()
        newcomer.join(0.3)
        events.append("first")
    timed.join()
    newcomer.join()
    assert events == ["first", "timed", "newcomer"]
