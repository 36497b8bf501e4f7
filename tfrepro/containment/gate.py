"""The host's thread that answers the calls which the seccomp filter holds up."""

import contextlib
import errno
import os
import re
import select
import socket
import threading
from pathlib import Path

from tfrepro.containment import seccomp
from tfrepro.containment.calls import GO_AHEAD, Call, failure
from tfrepro.containment.loopback import Loopback
from tfrepro.containment.writes import Writes


class Gate:
    """The host's thread that answers the calls which seccomp holds back."""

    def __init__(self, line: socket.socket, writes: Writes) -> None:
        """Wait for the process to send its number and its filter's descriptor over `line`."""
        self._line, self._writes, self._loopback = line, writes, Loopback(writes)
        self._leader = 0
        self._stopping, self._stop = os.pipe()
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def close(self) -> None:
        os.close(self._stop)
        self._thread.join()
        os.close(self._stopping)

    def _serve(self) -> None:
        if not self._is_readable(self._line.fileno()):
            return
        leader, listeners, _, _ = socket.recv_fds(self._line, 32, 1)
        for listener in listeners:  # none, if it failed to contain itself
            self._leader = int(leader)
            try:
                while self._is_readable(listener):
                    with contextlib.suppress(OSError):  # the caller was killed meanwhile
                        self._answer(Call(listener))
            finally:
                os.close(listener)  # from now on, such calls fail

    def _is_readable(self, descriptor: int) -> bool:
        """Wait until it is, or until it or the gate closes."""
        poller = select.poll()
        for watched in (descriptor, self._stopping):
            poller.register(watched, select.POLLIN)
        events = dict(poller.poll())
        return self._stopping not in events and bool(events[descriptor] & select.POLLIN)

    def _answer(self, call: Call) -> None:
        try:
            result = self._decide(call)
        except OSError as error:
            call.answer(0, error.errno or errno.EIO)
        else:
            call.answer(result)

    def _decide(self, call: Call) -> int | None:
        if call.name == "socket":
            return self._loopback.make_socket(call)
        if call.name == "connect":
            return self._loopback.connect(call)
        if call.name not in seccomp.ON_A_PROCESS:
            return self._writes.decide(call)
        target = call.number(seccomp.ON_A_PROCESS[call.name])
        is_of_a_user = call.name == "setpriority" and call.number(0) == os.PRIO_USER
        # 0 stands for the caller or its group, and a negative number for a group.
        if is_of_a_user or target == -1 or (target and not self._descends(abs(target))):
            raise failure(errno.EPERM)
        return GO_AHEAD

    def _descends(self, thread: int) -> bool:
        """Tell whether it belongs to the contained process, which adopts its orphans."""
        while thread:
            try:
                status = Path(f"/proc/{thread}/status").read_bytes()
            except FileNotFoundError:
                raise failure(errno.ESRCH) from None
            process, parent = map(int, re.findall(rb"(?m)^(?:Tgid|PPid):\s*(\d+)", status))
            if process == self._leader:
                return True
            thread = parent
        return False
