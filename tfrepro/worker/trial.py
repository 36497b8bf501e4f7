"""One trial: a child that answers the host's requests until it is killed."""

import contextlib
import faulthandler
import importlib.machinery
import os
import random
import signal
import socket
import sys
import tempfile
import threading
from typing import Any, Callable, Dict, Optional

from . import commands, events, failures, headers, namespaces, op_log, prelude, scripts, wire
from .workloads import Session

# The host sends it to learn where a trial hangs. Scripts have no use for it, and by default it is
# ignored, so it can go to a whole process tree.
SHOW_STACK = signal.SIGURG


def main(channel_descriptor: str, stacks_descriptor: str) -> None:
    channel = socket.socket(socket.AF_UNIX, fileno=int(channel_descriptor))
    stacks = int(stacks_descriptor)
    for descriptor in (channel.fileno(), stacks):
        os.set_inheritable(descriptor, False)

    def watch_crashes() -> None:
        faulthandler.disable()
        with contextlib.suppress(OSError, ValueError):  # the script may have closed it
            faulthandler.enable(stacks)

    watch_crashes()
    faulthandler.register(SHOW_STACK, stacks)
    pid, identity = os.getpid(), _identity_of(channel)
    events.send_to(stacks, pid)

    def is_ours() -> bool:
        """Say whether it is ours: not in a forked copy, nor once a file has taken its number."""
        return os.getpid() == pid and _identity_of(channel) == identity

    sending = threading.RLock()  # a prelude may take notes in any thread

    def send(message: Dict[str, Any]) -> None:
        if is_ours():
            with sending:
                channel.sendall(wire.pack(message))

    def tell(kind: str, news: Dict[str, Any]) -> None:
        if is_ours():
            send({"value": {"kind": kind, "ops": list(op_log.take()), **news}})
            wire.receive(channel)  # by then the host has read what was printed so far

    # So that the import counts towards no time-out.
    scripts.import_listeners.append(lambda importing: send({"importing": importing}))
    scripts.import_listeners.append(lambda _: headers.watch())
    scripts.watch_for_the_import()
    headers.watch()
    _leave_bytecode_to_the_host(send)
    namespaces.let_renames_cross_layers()
    send({"value": "ready"})
    session = Session()
    while is_ours():
        try:
            action, arguments = wire.receive(channel)
        except EOFError:
            break
        if action == "prelude":
            prelude.keep(note=lambda value: send({"noted": value}), **arguments)
            send({"value": None})
            continue
        if action == "run_script":
            scripts.run_and_exit(send, watch_crashes, **arguments)
        if action == "run_command":
            commands.run_and_exit(send, tell, watch_crashes, **arguments)
        try:
            value = getattr(session, action)(**arguments)
        except BaseException as error:
            send({"failure": failures.describe(error)})
            continue
        try:
            send({"value": value})
        except TypeError as error:
            send({"unsendable": str(error)})
    os._exit(0)


def _leave_bytecode_to_the_host(send: Callable[[Dict[str, Any]], None]) -> None:
    """Have the host compile modules.

    What a trial writes goes with it, so each would do so again.
    """

    def name_it(loader: Any, *_: Any, **__: Any) -> None:
        send({"uncompiled": loader.path})

    importlib.machinery.SourceFileLoader.set_data = name_it  # type: ignore[method-assign,assignment]


def _identity_of(channel: socket.socket) -> Optional[int]:
    try:
        return os.fstat(channel.fileno()).st_ino
    except OSError:
        return None  # the script has closed it


def forget_parent() -> None:
    """Drop the state that a new process would not have inherited."""
    random.seed()
    if "numpy.random" in sys.modules:
        sys.modules["numpy.random"].seed()
    tempfile.tempdir = None
    # These two noted the worker's TMPDIR and HOME as they were imported.
    flags = getattr(sys.modules.get("absl.flags"), "FLAGS", None)
    if flags is not None and "test_tmpdir" in flags and "TEST_TMPDIR" not in os.environ:
        flags.set_default("test_tmpdir", os.path.join(os.environ["TMPDIR"], "absl_testing"))
    keras_settings = sys.modules.get("keras.src.backend.config")
    if hasattr(keras_settings, "_KERAS_DIR") and "KERAS_HOME" not in os.environ:
        vars(keras_settings)["_KERAS_DIR"] = os.path.expanduser("~/.keras")
