"""The host's side of one trial: requests go in; values, output and symptoms come out."""

import contextlib
import os
import re
import select
import signal
import socket
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import msgspec
import psutil

from tfrepro.envs import headers
from tfrepro.envs.cards import Card
from tfrepro.errors import KilledFromOutside, ToolError, Untestable
from tfrepro.model import Missing, Outcome, Reproduced, Symptom, Verdict
from tfrepro.model.events import Event
from tfrepro.model.tracebacks import dump_in
from tfrepro.model.units import format_size
from tfrepro.processes import kill_group
from tfrepro.trials import judging, refusals, stack_faults, symptoms
from tfrepro.trials.observed import Observations, without_events
from tfrepro.trials.pace import Pace
from tfrepro.trials.symptoms import Ending, Raised
from tfrepro.trials.worker import IMPORT_TIMEOUT, Launch, Worker
from tfrepro.trials.workspace import Workspace
from tfrepro.worker import wire
from tfrepro.worker.headers import REQUEST as WANTS_HEADERS
from tfrepro.worker.trial import SHOW_STACK

Described = TypeVar("Described")

LONGEST_OUTPUT = 8 * 10**6  # bytes of stdout that are kept whole where they are to be compared
_MEMORY_CHECK_INTERVAL = 0.05
_CHECKS_BETWEEN_CENSUSES = 5  # listing descendants reads all of /proc
_PATIENCE = 60.0  # with the supervisor, which only ever has small things to do


class _Output:
    """Keeps the start and the end of a stream, and counts what it drops between them."""

    def __init__(self) -> None:
        self._head = bytearray()
        self._tail = bytearray()
        self.dropped = 0
        self.kept_at_each_end = 256 * 1024
        self.pace = Pace()

    def write(self, data: bytes) -> None:
        self.pace.note(data)
        room = self.kept_at_each_end - len(self._head)
        self._head += data[:room]
        self._tail += data[room:]
        excess = max(0, len(self._tail) - self.kept_at_each_end)
        del self._tail[:excess]
        self.dropped += excess

    def take(self) -> str:
        text = str(self)
        self._head, self._tail, self.dropped = bytearray(), bytearray(), 0
        return text

    def __str__(self) -> str:
        gap = f"\n[... {self.dropped} bytes left out ...]\n".encode() if self.dropped else b""
        return (self._head + gap + self._tail).decode(errors="replace")


@dataclass(frozen=True)
class Prelude:
    """Code that a trial runs ahead of the user's, once TensorFlow is imported."""

    code: str
    listener: Callable[[Any], None] = lambda value: None  # gets what the code gives to `note`
    alters: bool = True  # whether the user's code may then do what it would not
    waits: bool = True  # if not, it runs before the program's first line


class Exited(Exception):
    """The trial's process ended, with this code, before it answered."""

    def __init__(self, code: int) -> None:
        self.code = code


class Trial:
    """A live child. Any request may raise `Reproduced`, or `ToolError` if the tool is at fault."""

    _was_printing = False  # when it was stopped for time

    def __init__(
        self,
        worker: Worker,
        launch: Launch,
        workspace: Workspace,
        *,
        timeout: float,
        memory: int,
        card: Card | None = None,
    ) -> None:
        if headers.seem_needed_by(workspace.source.text):
            headers.unpack(worker.path)
        self.workspace = workspace
        self.timeout = timeout
        self.hash_seed = {**worker.variables, **launch.variables}["PYTHONHASHSEED"]
        self.stdout, self.stderr, self._stacks = _Output(), _Output(), _Output()
        self.import_seconds = 0.0
        self._is_importing = False
        self._prelude = Prelude("")
        self._events: list[Event] = []
        self._worker = worker
        self._memory = memory
        self._card = card
        self.cell = launch.cell
        self.uncompiled: set[str] = set()  # the modules that it found no bytecode for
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
                theirs.append(self.cell.their_line.detach())
                worker.launch(theirs, launch)
            finally:
                for descriptor in theirs:
                    os.close(descriptor)
            self._pid = self.pid = self._read_status()
            self._await_ready()
        except BaseException:
            self.close()
            raise

    def request(self, action: str, **arguments: Any) -> Any:
        try:
            try:
                answer = self._exchange(action, arguments)
            except Exited as exited:
                raise Reproduced(self._symptom_of_ending(exited.code)) from None
        except (Reproduced, Untestable):
            self._require_no_refusal()
            raise
        self._require_no_refusal()
        return answer

    def _require_no_refusal(self) -> None:
        if reason := refusals.reason_for(self.cell.take_refused()):
            raise Untestable(reason)

    def begin_with(self, prelude: Prelude) -> None:
        self._prelude = prelude
        self.request("prelude", code=prelude.code, waits=prelude.waits)

    def load(self) -> None:
        """Import the source as a module, for `call` and the other requests."""
        self.request("load", path=str(self.workspace.script))

    def call(self, name: str, /, *args: Any, **kwargs: Any) -> Any:
        return self.request("call", name=name, args=args, kwargs=kwargs)

    def run_script(
        self,
        test: str = "",
        *,
        whole_output: bool = False,
        recording: Mapping[str, Any] | None = None,
    ) -> Outcome:
        """Run the source as a program, or under pytest. That is the end of the trial.

        With `recording`, which names a recorder and its options, the outcome has `events`.
        """
        script = self.workspace.script
        tests = f"{script.name}::{test}" if test else f"./{script.name}"
        order = {
            "path": str(script),
            "tests": self.workspace.source.needs_pytest and tests,
            "recording": recording,
        }
        if whole_output:
            self.stdout.kept_at_each_end = LONGEST_OUTPUT // 2
        started = time.monotonic()
        try:
            return self._outcome("script", checked(self._exchange("run_script", order), Ending))
        except (Exited, Reproduced) as stop:
            return self._outcome_of_death("script", stop, time.monotonic() - started)

    def run_command(self, order: Mapping[str, Any]) -> Iterator[Any]:
        """Give a command's news, and last its `Outcome`. The time-out starts anew with each."""
        program: judging.Program = "tests" if order["kind"] == "pytest" else "command"
        started = time.monotonic()
        try:
            message = self._exchange("run_command", order)
            while isinstance(message, dict) and "kind" in message:
                self._poll([], 0)
                yield message
                started = time.monotonic() if message["kind"] == "started" else started
                message = self._exchange("go_on", {})
            outcome = self._outcome(program, checked(message, Ending))
        except (Exited, Reproduced) as stop:
            outcome = self._outcome_of_death(program, stop, time.monotonic() - started)
        yield outcome

    @property
    def observed(self) -> Observations:
        """What the worker has seen the program do so far."""
        self._poll([], 0)
        return Observations.read(str(self._stacks))

    def take_output(self) -> tuple[str, str]:
        """Give stdout and stderr since they were last taken."""
        return self.workspace.with_real_paths(self.stdout.take()), self.stderr.take()

    def _outcome_of_death(
        self, program: judging.Program, stop: Exited | Reproduced, seconds: float
    ) -> Outcome:
        if isinstance(stop, Reproduced):
            return self._outcome(program, Ending(seconds), stop.symptom)
        death = self._symptom_of_ending(stop.code) if stop.code else None
        return self._outcome(program, Ending(seconds), death)

    def _outcome(
        self, program: judging.Program, ending: Ending, death: Symptom | None = None
    ) -> Outcome:
        self.close()
        run = judging.EndedRun(
            program=program,
            workspace=self.workspace,
            ending=ending,
            death=death,
            seen=self.observed,
            stderr=str(self.stderr),
            is_on_a_gpu=self._card is not None,
            was_printing=self._was_printing,
            symptom_of=self.symptom_of_exception,
        )
        return replace(
            self.unless_refused(judging.judge(run)),
            stdout=self.workspace.with_real_paths(str(self.stdout)),
            is_cut=bool(self.stdout.dropped),
            seconds=max(0, ending.seconds - self.import_seconds),
            memory=ending.memory,
            hash_seed=self.hash_seed,
            events=tuple(self._events),
        )

    def unless_refused(self, outcome: Outcome) -> Outcome:
        """Make a run untestable if it was refused a write that plain Python would have made."""
        reason = refusals.reason_for(self.cell.take_refused()) or refusals.reason_in(outcome.stderr)
        if not reason:
            return outcome
        symptom = outcome.symptom and replace(outcome.symptom, missing=Missing.WRITE, excuse=reason)
        return replace(
            outcome,
            verdict=Verdict.UNTESTABLE,
            symptom=symptom,
            reason=reason,
            others=(),
            lacked=Missing.WRITE,
        )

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

    def _exchange(self, action: str, arguments: Mapping[str, Any]) -> Any:
        self._channel.settimeout(_PATIENCE)
        with contextlib.suppress(OSError):  # if it has died, its status says how
            self._channel.sendall(wire.pack((action, dict(arguments))))
        return self._receive(self.timeout)

    def _receive(self, timeout: float) -> Any:
        self._deadline = deadline = time.monotonic() + timeout
        if self._is_importing:
            self._deadline += IMPORT_TIMEOUT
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
                    raise Reproduced(self.symptom_of_exception(checked(failure, Raised)))
                case {"noted": value} if time.monotonic() < self._deadline:
                    self._prelude.listener(value)
                case {"event": event} if time.monotonic() < self._deadline:
                    self._events.append(checked(event, Event))
                case {"noted": _} | {"event": _}:  # an endless loop that does so is never silent
                    raise self._stop_for_time()
                case {"importing": True} if not self.import_seconds:
                    self._is_importing = True
                    import_started = time.monotonic()
                    self._deadline = deadline + IMPORT_TIMEOUT
                case {"importing": _}:
                    self._is_importing = False
                    self.import_seconds = time.monotonic() - import_started
                    self._deadline = deadline + min(self.import_seconds, IMPORT_TIMEOUT)
                case {"uncompiled": str(file)}:
                    self.uncompiled.add(file)
                case {"unsendable": reason}:
                    raise ToolError(f"A trial returned a value that is lost: {reason}.")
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
                raise self._stop_for_time()
            elif time.monotonic() > next_check:
                next_check = time.monotonic() + _MEMORY_CHECK_INTERVAL
                if self._rss() > self._memory:
                    if self._is_importing:
                        raise too_little_memory(self._memory)
                    limit = f"more than {format_size(self._memory)} of RSS"
                    raise self._stop(Symptom("memory", "OutOfMemory", limit))
        return bytes(data)

    def _supply_headers(self) -> None:
        """Unpack the headers, for which the trial waits. That counts towards no time-out."""
        started = time.monotonic()
        headers.unpack(self._worker.path)
        self._deadline += time.monotonic() - started

    def _poll(self, others: list[int], seconds: float) -> list[int]:
        """Wait for any descriptor, and take what the outputs have."""
        poller = select.poll()
        for descriptor in (*others, *self._outputs):
            poller.register(descriptor, select.POLLIN)
        ready = [descriptor for descriptor, _ in poller.poll(seconds * 1000)]
        for descriptor in self._outputs.keys() & ready:
            if chunk := os.read(descriptor, 1 << 16):
                self._outputs[descriptor].write(chunk)
                if self._outputs[descriptor] is self._stacks and WANTS_HEADERS in chunk:
                    self._supply_headers()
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
            raise self._worker.lose() from error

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
            self._family = [leader, *leader.children(recursive=True)][self.cell.keepers :]

    def _stop_for_time(self) -> Reproduced:
        paces = (self.stdout.pace, self.stderr.pace)
        self._was_printing = any(pace.is_kept_up(self.timeout) for pace in paces)
        return self._stop(Symptom("timeout", "Timeout", f"no end after {self.timeout:g} s"))

    def _stop(self, symptom: Symptom) -> Reproduced:
        self._take_census()
        for process in self._family[:1]:
            with contextlib.suppress(psutil.Error):
                process.send_signal(SHOW_STACK)
        self._drain(patience=0.1)
        self.close()
        symptom = symptoms.with_stacks(symptom, without_events(str(self._stacks)), self.workspace)
        return Reproduced(self._unless_the_stack_failed(symptom))

    def _symptom_of_ending(self, code: int) -> Symptom:
        self.close()
        if code == -signal.SIGKILL:
            raise KilledFromOutside(
                "The trial was killed from outside, perhaps for lack of memory."
            )
        stderr, stacks = str(self.stderr), without_events(str(self._stacks))
        if not stacks and re.search(r"\bcloserange\(|\bos\.close\b", self.workspace.source.text):
            raise Untestable("the script closed the descriptors through which it is watched")
        stacks = stacks or dump_in(stderr)  # absl moves them
        symptom = symptoms.with_stacks(symptoms.of_exit(code, stderr), stacks, self.workspace)
        return self._unless_the_stack_failed(symptom)

    def symptom_of_exception(self, raised: Raised) -> Symptom:
        if "No space left on device" in raised.message:
            raise ToolError("The disk filled up during a trial: free some space in TMPDIR.")
        seen, log = self.observed, f"{self.stdout}\n{self.stderr}"
        symptom = symptoms.of_exception(raised, self.workspace, log, seen)
        return self._unless_the_stack_failed(symptom)

    def _unless_the_stack_failed(self, symptom: Symptom) -> Symptom:
        """Raise `Untestable` for a failure of CUDA's, so that no mark or --expect can claim it."""
        said = symptom.message
        if self._card:
            self._drain()
            said += f"\n{self.stdout}\n{self.stderr}"  # a script may print an error, and go on
        stack_faults.check_failure(said)
        if self._card and stack_faults.is_out_of_memory(said):
            self.close()  # what is in use after that is another's
            stack_faults.check_memory(self._card)
        return symptom


def too_little_memory(limit: int) -> Untestable:
    return Untestable(f"TensorFlow's import alone needs over {format_size(limit)}: raise --memory")


def checked(message: Any, kind: type[Described]) -> Described:
    try:
        return msgspec.convert(message, kind)
    except msgspec.ValidationError as error:
        raise ToolError(
            f"A trial described its end in a way that makes no sense: {error}."
        ) from error
