"""The host's side of one trial: requests go in; values, output and symptoms come out."""

import contextlib
import os
import select
import signal
import socket
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import psutil

from tfrepro.errors import ToolError
from tfrepro.processes import kill_group
from tfrepro.storage import format_size
from tfrepro.trials import symptoms
from tfrepro.trials.output import BoundedOutput
from tfrepro.trials.source import Source
from tfrepro.trials.symptoms import Reproduced, Symptom
from tfrepro.trials.worker import IMPORT_TIMEOUT, Worker, lost_worker
from tfrepro.worker import wire
from tfrepro.worker.trial import SHOW_STACK

_MEMORY_CHECK_INTERVAL = 0.05
_CHECKS_BETWEEN_CENSUSES = 5  # listing descendants reads all of /proc
_PATIENCE = 60.0  # with the supervisor, which only ever has small things to do


class Exited(Exception):
    """The trial's process ended, with this code, before it answered."""

    def __init__(self, code: int) -> None:
        self.code = code


class Trial:
    """A live child. Any request may raise `Reproduced`, or `ToolError` if the tool is at fault."""

    def __init__(
        self,
        worker: Worker,
        launch: Mapping[str, Any],
        source: Source,
        *,
        timeout: float,
        memory: int,
    ) -> None:
        self.source = source
        self.path = str(Path(launch["folder"]) / source.path.name)
        self.timeout = timeout
        self.hash_seed = {**worker.variables, **launch["variables"]}["PYTHONHASHSEED"]
        self.stdout, self.stderr, self._stacks = BoundedOutput(), BoundedOutput(), BoundedOutput()
        self.import_seconds = 0.0
        self.peak_memory: int | None = None  # of a script that ran to its end
        self._memory = memory
        self._sandboxed = launch["sandboxed"]
        self._family: list[psutil.Process] = []
        self._memory_checks = 0
        self._code: int | None = None
        self._pid: int | None = None
        self._status, their_status = socket.socketpair()
        self._channel, their_channel = socket.socketpair()
        pipes = [os.pipe() for _ in range(3)]
        outputs = (self._stacks, self.stdout, self.stderr)
        self._outputs = {end: output for (end, _), output in zip(pipes, outputs, strict=True)}
        theirs = [their_status.detach(), their_channel.detach(), *(end for _, end in pipes)]
        try:
            try:
                worker.launch(theirs, launch)
            finally:
                for descriptor in theirs:
                    os.close(descriptor)
            self._pid = self._read_status()
            self._await_ready()
        except BaseException:
            self.close()
            raise

    def request(self, action: str, **arguments: Any) -> Any:
        try:
            return self._exchange(action, arguments)
        except Exited as exited:
            raise Reproduced(self._symptom_of_ending(exited.code)) from None

    def run_script(self) -> tuple[Symptom | None, float]:
        """Run the source as a program: its symptom, and its seconds without TensorFlow's import."""
        started = time.monotonic()
        try:
            outcome = self._exchange("run_script", {"path": self.path})
        except (Exited, Reproduced) as stop:
            seconds = time.monotonic() - started - self.import_seconds
            if isinstance(stop, Reproduced):
                return stop.symptom, seconds
            return self._symptom_of_ending(stop.code) if stop.code else None, seconds
        symptom = outcome["failure"] and self._symptom_of_exception(outcome["failure"])
        self.peak_memory = outcome["memory"]
        return symptom, outcome["seconds"] - self.import_seconds

    def close(self) -> None:
        """End the trial and all that it started, and collect the last of its output."""
        try:
            if self._pid and self._code is None:
                kill_group(self._pid)
                with contextlib.suppress(ToolError):
                    self._code = self._read_status()
            self._drain()
        finally:
            self._pid = None
            for connection in (self._status, self._channel):
                connection.close()
            while self._outputs:
                os.close(self._outputs.popitem()[0])

    def _await_ready(self) -> None:
        try:
            self._receive(_PATIENCE)
        except (Exited, Reproduced) as error:
            self.close()
            cause = str(self.stderr).strip().rpartition("\n")[2]
            raise ToolError(f"A trial could not start ({cause}): run again.") from error

    def _exchange(self, action: str, arguments: dict[str, Any]) -> Any:
        self._channel.settimeout(_PATIENCE)
        with contextlib.suppress(OSError):  # if it has died, its status says how
            self._channel.sendall(wire.pack((action, arguments)))
        return self._receive(self.timeout)

    def _receive(self, timeout: float) -> Any:
        self._deadline = deadline = time.monotonic() + timeout
        import_started = time.monotonic()
        while True:
            try:
                message = wire.unpack(self._read)
            except ValueError as error:
                raise ToolError(f"A trial sent {error}: does it write to descriptors?") from error
            match message:
                case {"value": value}:
                    return value
                case {"failure": failure}:
                    raise Reproduced(self._symptom_of_exception(failure))
                case {"importing": True} if not self.import_seconds:
                    import_started = time.monotonic()
                    self._deadline = deadline + IMPORT_TIMEOUT
                case {"importing": _}:
                    self.import_seconds = time.monotonic() - import_started
                    self._deadline = deadline + min(self.import_seconds, IMPORT_TIMEOUT)
                case {"unsendable": reason}:
                    raise ToolError(
                        f"{self.source.path.name} returned a value that is lost: {reason}."
                    )
                case _:
                    raise ToolError("A trial sent a message that tfrepro does not know.")

    def _read(self, size: int) -> bytes:
        """Read from the channel, meanwhile collecting output and enforcing the limits."""
        data = bytearray()
        channel_is_open = True
        next_check = time.monotonic() + _MEMORY_CHECK_INTERVAL
        while len(data) < size:
            channel = [self._channel.fileno()] if channel_is_open else []
            ready = self._poll([*channel, self._status.fileno()], _MEMORY_CHECK_INTERVAL)
            if self._channel.fileno() in ready:
                chunk = b""
                with contextlib.suppress(ConnectionError):
                    chunk = self._channel.recv(min(size - len(data), 1 << 20))
                data += chunk
                channel_is_open = bool(chunk)
            elif self._status.fileno() in ready:
                self._code = self._read_status()
                raise Exited(self._code)
            elif time.monotonic() > self._deadline:
                raise self._stop(Symptom("timeout", "Timeout", f"no end after {self.timeout:g} s"))
            elif time.monotonic() > next_check:
                next_check = time.monotonic() + _MEMORY_CHECK_INTERVAL
                if self._rss() > self._memory:
                    limit = f"more than {format_size(self._memory)} of RSS"
                    raise self._stop(Symptom("memory", "OutOfMemory", limit))
        return bytes(data)

    def _poll(self, others: list[int], seconds: float) -> list[int]:
        """Wait for any descriptor, and take what the outputs have."""
        poller = select.poll()
        for descriptor in (*others, *self._outputs):
            poller.register(descriptor, select.POLLIN)
        ready = [descriptor for descriptor, _ in poller.poll(seconds * 1000)]
        for descriptor in self._outputs.keys() & ready:
            if chunk := os.read(descriptor, 1 << 16):
                self._outputs[descriptor].write(chunk)
            else:
                del self._outputs[descriptor]
                os.close(descriptor)
        return ready

    def _drain(self, patience: float = 0) -> None:
        deadline = time.monotonic() + 1  # something that escaped may write for ever
        while self._poll([], patience) and time.monotonic() < deadline:
            pass

    def _read_status(self) -> int:
        self._status.settimeout(_PATIENCE)
        try:
            return int(wire.receive(self._status))
        except (EOFError, OSError) as error:
            raise lost_worker() from error

    def _rss(self) -> int:
        if self._memory_checks % _CHECKS_BETWEEN_CENSUSES == 0:
            self._take_census()
        self._memory_checks += 1
        total = 0
        for process in self._family:
            with contextlib.suppress(psutil.Error):
                total += process.memory_info().rss
        if total > self._memory and len(self._family) > 1:
            # Forked children share most of their pages: count those once.
            with contextlib.suppress(psutil.Error, AttributeError):
                return sum(process.memory_full_info().pss for process in self._family)
            return 0
        return total

    def _take_census(self) -> None:
        with contextlib.suppress(psutil.Error):
            leader = psutil.Process(self._pid)
            self._family = [leader, *leader.children(recursive=True)]

    def _stop(self, symptom: Symptom) -> Reproduced:
        self._take_census()
        for process in self._family if self._sandboxed else self._family[:1]:
            with contextlib.suppress(psutil.Error):
                process.send_signal(SHOW_STACK)
        self._drain(patience=0.1)
        self.close()
        return Reproduced(symptoms.with_stacks(symptom, str(self._stacks), self.source, self.path))

    def _symptom_of_ending(self, code: int) -> Symptom:
        self.close()
        if self._sandboxed and 128 < code < 128 + signal.NSIG:
            code = 128 - code  # bubblewrap reports signals as a shell does
        if code == -signal.SIGKILL:
            raise ToolError("The trial was killed from outside, perhaps for lack of memory.")
        symptom = symptoms.of_ending(code, str(self.stderr))
        return symptoms.with_stacks(symptom, str(self._stacks), self.source, self.path)

    def _symptom_of_exception(self, failure: Any) -> Symptom:
        try:
            symptom = symptoms.of_exception(failure, self.source, self.path)
        except (LookupError, TypeError, ValueError) as error:
            raise ToolError(
                "A trial described its failure in a way that makes no sense."
            ) from error
        if "No space left on device" in symptom.message:
            raise ToolError("The disk filled up during a trial: free some space in TMPDIR.")
        return symptom
