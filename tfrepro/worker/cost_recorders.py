"""Recorders for reports about memory and time. Each can make the control that a script lacks."""

import ast
import contextlib
import gc
import re
import signal
import sys
import threading
import time
from typing import Any, Dict, Iterator, List, Optional, Sequence

from .gauges import resident_bytes
from .instrumenting import Instrumenter, name_called_by, place_in, words_in
from .recorder import Recorder

_FEWEST_STEPS = 16
_SECONDS_OF_A_LOOP, _SECONDS_OF_REPEATS, _MOST_LOOPS = 7, 3, 4
_SECONDS_UNSEEN, _SAMPLES = 12, 50  # as long to warm up, and then to be read
_NO_WARM_UP = 5  # seconds of a first call, after which it is not made again
_CLOCK = r"(time|perf_counter|monotonic|process_time|\w*timer|now|clock)(_ns)?$"


class Enough(BaseException):
    """The end of a loop that has been watched for long enough, past the script's handlers."""


class Stopped(BaseException):
    """The end of the script, as its last statement has been watched for long enough."""


class LoopReadings:
    """The step, the processor's time and the memory, read now and then in one loop."""

    def __init__(self, seconds: float) -> None:
        self.seconds, self.steps, self.collect_at = seconds, 0, 0.0
        self.readings: List[List[float]] = []
        self.own_time = 0.0  # that the readings have taken

    def step(self) -> None:
        now = time.monotonic()
        if not self.steps:
            self.started = self.due = now
        self.steps += 1
        if now < self.due and self.steps < 1.1 * self.readings[-1][0]:
            return
        before = time.process_time()
        if now > self.collect_at:  # garbage is no leak, but gets only a quarter of the time
            gc.collect()
            self.collect_at = now + 4 * (time.monotonic() - now)
        self.readings.append([self.steps, before - self.own_time, resident_bytes()])
        self.own_time += time.process_time() - before
        self.due = time.monotonic() + 0.02
        spent = (now - self.started) / (5 if self.steps <= _FEWEST_STEPS else 1)
        is_plain = self.readings[-1][2] - self.readings[len(self.readings) // 2][2] > 1e8
        if spent > self.seconds or (is_plain and spent > 2):
            raise Enough


class GrowthRecorder(Recorder):
    """Reads memory and time in the `loops`. If they are short, it runs one statement `again`."""

    with_loops = True

    def __init__(self, tell: Any, loops: Sequence[str] = (), again: str = "", **more: Any) -> None:
        super().__init__(tell, **more)
        self.loops, self.again = loops, again
        self.watched: Optional[LoopReadings] = None
        self.long_loops, self.is_stopped = 0, False
        sleep = time.sleep

        def nap(seconds: float) -> None:
            is_the_script_s = sys._getframe(1).f_code.co_filename == self.path
            sleep(min(seconds, 0.001) if is_the_script_s else seconds)

        time.sleep = nap  # type: ignore[assignment]

    def run(self, *arguments: Any, **keywords: Any) -> None:
        def stop(*_: Any) -> None:
            raise Stopped

        signal.signal(signal.SIGUSR1, stop)
        with contextlib.suppress(Stopped):
            super().run(*arguments, **keywords)

    @contextlib.contextmanager
    def watching(self, place: str, seconds: float) -> Iterator[None]:
        self.watched = watched = LoopReadings(seconds)
        is_cut = False
        try:
            yield
        except Enough:
            is_cut = True
        finally:
            self.watched = None
            if watched.steps >= _FEWEST_STEPS or is_cut:
                self.long_loops += 1
                self.tell("loop", place, readings=watched.readings, is_cut=is_cut)

    @contextlib.contextmanager
    def loop(self, place: str) -> Iterator[None]:
        if self.watched or place not in self.loops or self.long_loops >= _MOST_LOOPS:
            yield
        else:
            with self.watching(place, _SECONDS_OF_A_LOOP):
                yield

    @contextlib.contextmanager
    def inner_statement(self, place: str) -> Iterator[None]:
        with super().inner_statement(place), self.loop(place):  # a `fit` has its steps in callbacks
            is_over = threading.Event()
            if place == self.again:
                threading.Thread(target=self.sample, args=(is_over,), daemon=True).start()
            try:
                yield
            except Exception:
                if not self.is_stopped:
                    raise
                raise Stopped from None  # AutoGraph has wrapped it
            finally:
                is_over.set()

    def sample(self, is_over: threading.Event) -> None:
        """Read the memory by the clock, if the statement is long and its steps cannot be seen."""
        readings: List[List[float]] = []
        while len(readings) < _SAMPLES:
            pause = _SECONDS_UNSEEN / (_SAMPLES if readings else 1)
            if is_over.wait(pause) or self.long_loops or (self.watched and self.watched.steps):
                return
            readings.append([len(readings) + 1, 0, resident_bytes()])
        self.is_stopped = True
        self.tell("loop", self.again, readings=readings, is_cut=True, is_sampled=True)
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGUSR1)

    def step(self, *, is_of_a_loop: bool = True) -> None:
        super().step()
        if self.watched and is_of_a_loop:
            self.watched.step()

    def go_on(self) -> None:
        code = compiled_at(self.again, self)
        if code and not (self.long_loops or self.is_stopped):
            with contextlib.suppress(Exception), self.watching(self.again, _SECONDS_OF_REPEATS):
                while True:
                    self.step()
                    exec(code, self.names)
        super().go_on()


def compiled_at(place: str, recorder: Recorder) -> Any:
    """Compile the script's last statement at this place by itself, or give None."""
    tree = ast.parse("\n".join(recorder.lines))
    found = [
        node
        for node in ast.walk(tree)
        if isinstance(node, ast.stmt) and place_in(recorder.lines[node.lineno - 1]) == place
    ]
    tree.body = sorted(found, key=lambda node: node.lineno)[-1:]
    return compile(tree, recorder.path, "exec", dont_inherit=True) if found else None


class TimerInstrumenter(Instrumenter):
    """Also makes a script tell each duration that it computes."""

    def __init__(self, lines: Sequence[str], *, with_loops: bool) -> None:
        super().__init__(lines, with_loops=with_loops)
        self.read_on: Dict[str, int] = {}  # the line on which each variable has read the clock

    def hooked(self, node: Any, is_in_line: bool) -> Any:
        if isinstance(node, ast.Assign) and re.match(_CLOCK, name_called_by(node.value)):
            self.read_on[words_in(node.targets[0])] = node.lineno
        return super().hooked(node, is_in_line=False)  # to show a value would take time

    def visit_BinOp(self, node: Any) -> Any:
        start = self.read_on.get(words_in(node.right))
        if not (start and isinstance(node.op, ast.Sub)):
            return self.generic_visit(node)
        end = self.read_on.get(words_in(node.left), node.lineno)
        return self.call("took", node, self.place, " ".join(self.lines[start:end]), then=[node])

    def visit_Call(self, node: Any) -> Any:
        is_timeit = name_called_by(node) == "timeit" or words_in(node.func) == "timeit repeat"
        if not is_timeit:
            return super().visit_Call(node)
        return self.call("took", node, self.place, self.place, then=[node])


class TimingRecorder(Recorder):
    """Tells the script's own timings. At its end it times each of the `forms`, which are code."""

    instrumenter = TimerInstrumenter

    def __init__(self, tell: Any, forms: Sequence[str] = (), **more: Any) -> None:
        super().__init__(tell, **more)
        self.forms, self.last_timing = forms, 0.0

    def took(self, place: str, code: str, duration: Any) -> Any:
        with contextlib.suppress(TypeError, ValueError):
            least = min(duration) if isinstance(duration, list) else duration
            seconds = float(getattr(least, "total_seconds", lambda: least)())
            if seconds != self.last_timing:  # or it was only computed again
                self.last_timing = seconds
                self.tell("took", place, code=f"{code[:1000]} {self.running}", seconds=seconds)
        return duration

    def go_on(self) -> None:
        for form in self.forms:
            with contextlib.suppress(Exception):  # the prose may name what is no code
                code = compile(form, "<form>", "exec")
                times: List[float] = []
                while len(times) < 1000 and sum(times) < (0.2 if times[1:] else _NO_WARM_UP):
                    started = time.perf_counter()
                    exec(code, self.names)
                    times.append(time.perf_counter() - started)
                self.tell("timed", form, code=form, seconds=min(times))
        super().go_on()
