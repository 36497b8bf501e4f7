"""What a lab keeps between trials: its environment, its workers and its scratch folder."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from tfrepro import containment
from tfrepro.containment import Means
from tfrepro.envs import Environment, cache, open_environment
from tfrepro.envs.cards import Card
from tfrepro.errors import TfreproError
from tfrepro.model import Options
from tfrepro.processes import kill_group
from tfrepro.releases import Release
from tfrepro.trials import machine, variables
from tfrepro.trials.device_check import Proof
from tfrepro.trials.scratch import Scratch
from tfrepro.trials.worker import Worker

Subject = Release | Path  # a release to build, or the user's own interpreter

SANDBOXED = "a trial under --sandbox"
_MOST_WORKERS = 4  # each set of import-time variables needs its own, at half a gigabyte


class _GivenUp(Exception):
    """Ends a head start that is no longer needed."""


class _HeadStart(threading.Thread):
    """A build and an import that go on beside other work, and can be given up."""

    def __init__(self, work: Callable[[], object]) -> None:
        super().__init__(daemon=True)
        self._work = work
        self._importer: int | None = None
        self._is_past_the_build = False
        self.is_given_up = False

    def run(self) -> None:
        # The first trial will meet a failure again.
        with contextlib.suppress(_GivenUp, TfreproError, OSError):
            self._work()

    def begin_import(self) -> None:
        self._is_past_the_build = True
        self.stop_if_given_up()

    def stop_if_given_up(self) -> None:
        if self.is_given_up:
            raise _GivenUp

    def note_importer(self, pid: int | None) -> None:
        self._importer = pid
        if pid and self.is_given_up:
            kill_group(pid)

    def give_up(self) -> None:
        """Stop the import. A build is left to end, by itself or with tfrepro."""
        self.is_given_up = True
        if importer := self._importer:
            kill_group(importer)
        if self._is_past_the_build:
            self.join()


class Runtime:
    """The parts of a lab that are built or started on first use. Threads may share it."""

    def __init__(self, subject: Subject, options: Options) -> None:
        self._subject, self._options = subject, options
        self._requirements = [path.absolute() for path in options.requirements]
        self.card: Card | None = None  # known once a lab for a GPU is prepared
        self.proof: Proof | None = None
        self.libraries: list[Path] = []  # the folders of Python and of the release
        self.built: Environment | None = None
        self.workers: dict[tuple[bool, frozenset[tuple[str, str]]], Worker] = {}
        # Trials may run in threads, but start one at a time. Take the machine's lock first.
        self.starting = threading.RLock()
        self._resources = contextlib.ExitStack()
        self._failure: TfreproError | None = None
        self._scratch: Scratch | None = None
        self._head_start: _HeadStart | None = None
        self._users: list[Worker | None] = []
        self._last_used = time.monotonic()

    def close(self) -> None:
        """Free the workers and the environment. They start again if they are used again."""
        self.give_up_head_start()
        self.close_workers()
        self._resources.close()
        self.built = self._scratch = None

    def close_workers(self) -> None:
        while self.workers:
            self.workers.popitem()[1].close()

    @contextlib.contextmanager
    def in_use(self, worker: Worker | None = None) -> Iterator[None]:
        """Keep it, and this worker, from being closed to make room during the block."""
        self._users.append(worker)
        try:
            yield
        finally:
            self._last_used = time.monotonic()
            self._users.remove(worker)

    @property
    def idle_since(self) -> float | None:
        """When it was last used, or None while it is in use."""
        return None if self._users or self.is_starting else self._last_used

    @property
    def is_starting(self) -> bool:
        return bool(self._head_start and self._head_start.is_alive())

    def start_in_the_background(self, work: Callable[[], object]) -> None:
        if not self.is_starting:
            self._last_used = time.monotonic()
            self._head_start = _HeadStart(work)
            self._head_start.start()

    def give_up_head_start(self) -> None:
        if self._head_start:
            self._head_start.give_up()

    @contextlib.contextmanager
    def remembering_failure(self) -> Iterator[None]:
        """Raise an earlier failure again: one failed build is enough for all tests."""
        if self._failure:
            raise self._failure.with_traceback(None)
        try:
            yield
        except TfreproError as failure:
            self._failure = failure
            raise

    @property
    def environment(self) -> Environment:
        if self.built is None:
            with machine.shared(), self.starting, contextlib.ExitStack() as opened:
                if self.built is None:
                    with self.remembering_failure():
                        environment = opened.enter_context(self._open_environment())
                    thread = threading.current_thread()
                    if isinstance(thread, _HeadStart):
                        thread.stop_if_given_up()  # or nothing would close it again
                    self._resources.enter_context(opened.pop_all())
                    self.built = environment
        return self.built

    @property
    def scratch(self) -> Scratch:
        with self.starting:
            if self._scratch is None:
                self._scratch = self._resources.enter_context(contextlib.closing(Scratch()))
            return self._scratch

    @property
    def may_build(self) -> bool:
        """Whether a project's code may run to build it, which a sandbox would not allow."""
        return not self._options.sandbox and self._can_contain_a_build

    @property
    def lacks_bytecode(self) -> bool:
        return not all(map(cache.has_bytecode, self.environment.entries[-1:]))

    def worker(self, extra: Mapping[str, str] = {}, *, preload: bool = True) -> Worker:
        """Give the worker that has these variables, and with `preload` has imported TensorFlow."""
        key = (preload, frozenset(extra.items()))
        with machine.shared(), self.starting:
            worker = self.workers.pop(key, None)
            if worker and not worker.is_alive:
                worker.close()
                worker = None
            self.workers[key] = worker = worker or self._start_worker(extra, preload=preload)
            idle = [
                key for key, other in self.workers.items() if other not in (worker, *self._users)
            ]
            for key in idle[: max(0, len(self.workers) - _MOST_WORKERS)]:
                self.workers.pop(key).close()
            return worker

    def variables(
        self, extra: Mapping[str, str], *, sealed: bool
    ) -> tuple[dict[str, str], dict[str, str]]:
        """Give the variables that tfrepro sets, and those that were asked for."""
        is_own = isinstance(self._subject, Path)
        ours = variables.for_trials(self.environment, own_interpreter=is_own)
        compiled = self.proof.cache_for(sandboxed=sealed) if self.proof else None
        return variables.on_device(ours, self._options, extra, compiled)

    @property
    def _can_contain_a_build(self) -> bool:
        return self._options.trust or containment.means_here() != Means.NOTHING

    def _open_environment(self) -> contextlib.AbstractContextManager[Environment]:
        options = self._options
        if options.sandbox:  # before a build that would be of no use
            containment.require(SANDBOXED, sealed=True)
        if isinstance(self._subject, Path):
            return contextlib.nullcontext(Environment(self._subject, "", {}))
        return open_environment(
            self._subject,
            extras=options.extras,
            device=options.device,
            cuda=options.cuda,
            cuda_home=options.cuda_home,
            requirements=self._requirements,
            may_build=self.may_build,
            may_build_extras=self._can_contain_a_build,
        )

    def _start_worker(self, extra: Mapping[str, str], *, preload: bool) -> Worker:
        ours, asked = self.variables(extra, sealed=self._options.sandbox)
        python, thread = self.environment.python, threading.current_thread()
        if isinstance(thread, _HeadStart):
            thread.begin_import()
            try:
                scratch = self.scratch.root
                worker = Worker(
                    python, ours | asked, scratch, thread.note_importer, preload=preload
                )
            finally:
                thread.note_importer(None)
        else:
            worker = Worker(python, ours | asked, self.scratch.root, preload=preload)
        if preload:
            cache.count_bytecode(self.environment.entries)
        return worker
