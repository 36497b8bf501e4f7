"""What a run on a card has done so far, so that the same command carries on."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from tfrepro.gpu.stages import CardStage
from tfrepro.model import Result
from tfrepro.results import merge, read_results
from tfrepro.results.store import ResultLog, write_results
from tfrepro.storage import cache_folder, digest


class CardJournal:
    """Has each result as it arrives, and each finished stage as a whole.

    A resumed test that was untestable runs again. That is right for a busy card, but stages that
    did so each time could use up every --minutes, and the run would never get further.
    """

    def __init__(self, request: object, results: Path | None, *, resume: bool) -> None:
        """Open the log: the user's own file of `results`, or else one that always resumes."""
        name = digest(request, results and results.absolute())
        self._own_file = cache_folder("unfinished") / f"{name}.jsonl"
        self._stages = cache_folder("unfinished") / f"{name}-stages"
        path = results or self._own_file
        self.resume_from = path if resume or not results else None
        if not (self.resume_from and path.exists()):
            shutil.rmtree(self._stages, ignore_errors=True)
        self._log = ResultLog(path)

    def count_results(self) -> int:
        path = self.resume_from
        return len(merge(read_results(path))) if path and path.exists() else 0

    def add(self, result: Result) -> None:
        self._log.add(result)

    def finish(self, stage: CardStage, contents: object, results: Sequence[Result]) -> None:
        self._stages.mkdir(exist_ok=True)
        write_results(self._path_of(stage, contents), results)

    def results_of_finished(self, stage: CardStage, contents: object) -> list[Result] | None:
        """Give None unless the stage was finished, with targets of the same `contents`."""
        path = self._path_of(stage, contents)
        return read_results(path) if path.exists() else None

    def discard(self) -> None:
        shutil.rmtree(self._stages, ignore_errors=True)
        self._own_file.unlink(missing_ok=True)

    def _path_of(self, stage: CardStage, contents: object) -> Path:
        return self._stages / f"{digest(stage.kind.name, str(stage.release), contents)}.jsonl"
