"""The long-lived process that imports TensorFlow once, and forks for each trial.

For a trial the host sends six descriptors. The first is the trial's *status* socket, on which the
supervisor reports its pid and, later, how it ended. When the host goes away, so does every trial.
The child contains itself before it reads a request or starts a program.
"""

import array
import contextlib
import gc
import glob
import os
import platform
import select
import signal
import socket
import sys
import traceback
from typing import Any, Dict, List, Optional

from . import contain, gpu, observer, system, trial, wire

_DESCRIPTORS = 6  # status, channel, stacks, stdout, stderr, and the line to its cell


def main(control_descriptor: str, scratch: str, preload: str) -> None:
    """Serve the host, with a fork for each trial. `scratch` is removed if the host goes away."""
    control = socket.socket(socket.AF_UNIX, fileno=int(control_descriptor))
    control.set_inheritable(False)
    system.adopt_orphans()
    running: Dict[int, socket.socket] = {}
    try:
        control.sendall(wire.pack(_greet(preload == "tensorflow")))
        _serve(control, running)
    except (EOFError, ConnectionError):
        _kill_strays({})
        system.remove_tree(scratch)
    except BaseException:
        traceback.print_exc()
    finally:
        for pid in running:
            _kill_group(pid)
        _kill_strays({})
        os._exit(0)


def _greet(preload: bool) -> Dict[str, Any]:
    greeting: Dict[str, Any] = {
        "pid": os.getpid(),
        "python": platform.python_version(),
        "prefixes": [sys.prefix, sys.base_prefix],
        "path": sys.path,
    }
    if preload:
        freeze = getattr(gc, "freeze", None)
        if freeze:
            gc.disable()  # the import makes little garbage, and looking for it takes a tenth longer
        # Nothing here may run an op: CUDA and TensorFlow's thread pools do not survive a fork.
        import tensorflow

        greeting["tensorflow"] = str(tensorflow.__version__)
        greeting["commit"] = str(getattr(tensorflow, "__git_version__", ""))
        greeting["built"] = os.path.getmtime(tensorflow.__file__)
        greeting["modules"] = [name for name in sys.modules if "." not in name]
        _index_kernels()
        greeting["can_fork"] = not gpu.cuda_has_started()
        gpu.apply_settings()
        observer.prepare()
        # So that a collection in a trial neither walks nor copies all that was imported.
        if freeze:
            freeze()
            gc.enable()
            system.imports_are_frozen = True
        system.return_free_memory()  # or each trial's allocator tidies up after the import
    return greeting


def _index_kernels() -> None:
    """Have TensorFlow sort its kernels once, before any fork.

    That needs no thread and no device.
    """
    for name in ("client.pywrap_tf_session", "pywrap_tensorflow"):
        api: Any = sys.modules.get("tensorflow.python." + name)
        if hasattr(api, "TF_GetRegisteredKernelsForOp"):
            api.TF_DeleteBuffer(api.TF_GetRegisteredKernelsForOp("NoOp"))
            return


def _serve(control: socket.socket, running: Dict[int, socket.socket]) -> None:
    woken, waker = socket.socketpair()
    waker.setblocking(False)
    signal.set_wakeup_fd(waker.fileno())
    signal.signal(signal.SIGCHLD, lambda *_: None)
    while True:
        ready = select.select([control, woken], [], [])[0]
        if woken in ready:
            woken.recv(4096)
            _reap(running)
        if control in ready:
            first, *descriptors = _receive_descriptors(control, _DESCRIPTORS)
            status = socket.socket(socket.AF_UNIX, fileno=first)
            launch = wire.receive(control)
            pid = os.fork()
            if pid == 0:
                _become_trial(
                    launch, descriptors, [control, woken, waker, status, *running.values()]
                )
            for descriptor in descriptors:
                os.close(descriptor)
            running[pid] = status
            _report(status, pid)


def _receive_descriptors(control: socket.socket, count: int) -> List[int]:
    descriptors = array.array("i")
    _, ancillary, _, _ = control.recvmsg(1, socket.CMSG_SPACE(count * descriptors.itemsize))
    if not ancillary:
        raise EOFError
    descriptors.frombytes(ancillary[0][2])
    if len(descriptors) != count:
        raise OSError(f"{len(descriptors)} of {count} descriptors arrived")
    return list(descriptors)


def _become_trial(
    launch: Dict[str, Any], descriptors: List[int], inherited: List[socket.socket]
) -> None:
    try:
        channel, stacks, stdout, stderr, line = descriptors
        os.setsid()
        system.die_with_parent(signal.SIGKILL)
        system.adopt_orphans()  # so that strays reach the supervisor only once the trial is over
        signal.set_wakeup_fd(-1)
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        for connection in inherited:
            connection.close()
        for source, target in ((stdout, 1), (stderr, 2)):
            os.dup2(source, target)
            os.close(source)
        contain.enter(launch["cell"], line, [channel, stacks])
        os.chdir(launch["folder"])
        os.environ.update(launch["variables"])
        command: Optional[List[str]] = launch["command"]
        if command:
            os.execv(command[0], [*command, str(channel), str(stacks)])
        trial.forget_parent()
        trial.main(str(channel), str(stacks))
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)


def _reap(running: Dict[int, socket.socket]) -> None:
    while True:
        try:
            pid, ending = os.waitpid(-1, os.WNOHANG)
        except ChildProcessError:
            return
        if pid == 0:
            return
        status = running.pop(pid, None)
        if status:
            _kill_group(pid)
            _kill_strays(running)
            _report(
                status, os.WEXITSTATUS(ending) if os.WIFEXITED(ending) else -os.WTERMSIG(ending)
            )
            status.close()


def _kill_strays(running: Dict[int, socket.socket]) -> None:
    """End the descendants of finished trials, even those that left their process group."""
    while True:
        strays = [pid for pid in _children() if pid not in running]
        if not strays:
            return
        for pid in strays:
            with contextlib.suppress(OSError):
                os.kill(pid, signal.SIGKILL)
                os.waitpid(pid, 0)  # its own children are ours now


def _children() -> List[int]:
    me = os.getpid()
    with contextlib.suppress(OSError), open(f"/proc/{me}/task/{me}/children") as listing:
        return [int(pid) for pid in listing.read().split()]
    children = []
    for path in glob.glob("/proc/[0-9]*/stat"):  # kernels built without that listing
        with contextlib.suppress(OSError, IndexError), open(path, "rb") as stat:
            if int(stat.read().rpartition(b")")[2].split()[1]) == me:
                children.append(int(path.split("/")[2]))
    return children


def _kill_group(leader: int) -> None:
    with contextlib.suppress(OSError):
        os.killpg(leader, signal.SIGKILL)


def _report(status: socket.socket, number: int) -> None:
    with contextlib.suppress(OSError):  # the host may have stopped listening
        status.sendall(wire.pack(number))
