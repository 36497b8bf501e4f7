"""A lab's scratch folder, and the clearing up after its trials."""

import tempfile
import threading
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tfrepro.containment.support import make_scratch
from tfrepro.trials.shadow import Shadow
from tfrepro.worker.system import remove_tree

_MOST_WAITING = 16


class Scratch:
    """Removing a folder can take milliseconds, so that goes on beside the next trial."""

    def __init__(self) -> None:
        self.root = make_scratch()
        self.tmp = self.root / ".tmp"  # each trial that runs in place has its own layer over it
        self.tmp.mkdir()
        self.idle_shadows: dict[Hashable, list[Shadow]] = {}
        self._janitors = ThreadPoolExecutor(4)
        self._room = threading.Semaphore(_MOST_WAITING)

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.root))

    def discard(self, folder: Path) -> None:
        self.later(lambda: remove_tree(str(folder)))

    def later(self, chore: Callable[[], None]) -> None:
        self._room.acquire()
        try:
            self._janitors.submit(chore).add_done_callback(lambda _: self._room.release())
        except RuntimeError:  # the lab has closed under a trial that ran in another thread
            self._room.release()
            chore()

    def close(self) -> None:
        self._janitors.shutdown()
        remove_tree(str(self.root))
