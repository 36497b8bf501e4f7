"""Decides how a lab's trials are contained, and what they may read and write."""

import functools
import os
from collections.abc import Sequence
from pathlib import Path

from tfrepro import containment, progress
from tfrepro.containment import Rights
from tfrepro.containment.cell import BOOT
from tfrepro.containment.support import means_for
from tfrepro.envs.cards import gpu_devices
from tfrepro.model import Options
from tfrepro.source.imported import imported_folder_of
from tfrepro.trials.runtime import SANDBOXED, Runtime
from tfrepro.trials.view import Terms
from tfrepro.trials.worker import Worker
from tfrepro.trials.workspace import Workspace


class Permissions:
    """What the user's options allow the trials of one lab."""

    def __init__(self, options: Options, runtime: Runtime) -> None:
        self._options, self._runtime = options, runtime
        self._data = [path.absolute() for path in options.data]  # a test may change folder
        self._writable = [path.resolve() for path in options.writable]

    def terms(self, files: Sequence[Path], *, is_altered: bool, shared: bool = False) -> Terms:
        """Decide how code is contained. `files` hold it, unless tfrepro has made it."""
        trust = self._options.trust
        is_a_stranger_s = not trust and any(map(imported_folder_of, files))
        if is_a_stranger_s:
            containment.require_for_strangers()
        elif self._options.sandbox:
            containment.require(SANDBOXED, sealed=True)
        elif is_altered and not trust:
            way_out = "; or give --trust where it can harm no file"
            containment.require("the code that tfrepro alters", way_out=way_out)
        through = self._writable
        if through and (is_altered or not files):
            through = []
            _say_that_nothing_is_writable()
        sealed = is_a_stranger_s or self._options.sandbox
        means = containment.means_here(sealed=sealed)
        if files and not (sealed or shared):
            means = means_for(files[0], means)
        return Terms(
            scratch=self._runtime.scratch,
            means=means,
            sealed=sealed,
            shared=shared,
            through=through,
            data=self._data,
            is_inspected=bool(self._options.keep),
        )

    def rights(self, workspace: Workspace, worker: Worker) -> Rights:
        """Say what each trial may use besides its own folder."""
        sealed = workspace.terms.sealed
        # Through an overlay, the loader would not know a library that the worker has loaded.
        readable = [*self._runtime.libraries, *self._runtime.environment.borrowed]
        if sealed:
            readable += [BOOT.parent, *worker.path, *filter(None, [self._options.cuda_home])]
        kept_out = (Path.home(), workspace.work, workspace.terms.scratch.root)
        compiled = [self._runtime.proof.cache_for(sandboxed=sealed)] if self._runtime.proof else []
        return Rights(
            sealed=sealed,
            readable=_outermost(tuple(readable), kept_out),
            writable=compiled,
            devices=gpu_devices() if self._options.device == "gpu" else [],
        )


@functools.cache
def _say_that_nothing_is_writable() -> None:
    progress.say(
        "Code that tfrepro has altered or made keeps its writes private, --writable or not."
    )


@functools.lru_cache(maxsize=64)
def _outermost(folders: tuple[Path, ...], kept_out: tuple[Path, ...]) -> list[Path]:
    """Leave out those that others hold, and those that would show one that is `kept_out`."""
    chosen: list[Path] = []
    for folder in sorted({Path(os.path.abspath(folder)) for folder in folders}):
        real = folder.resolve()
        is_held = any(
            folder.is_relative_to(outer) and real.is_relative_to(outer.resolve())
            for outer in chosen
        )
        if not (is_held or any(path.resolve().is_relative_to(real) for path in kept_out)):
            chosen.append(folder)
    return chosen
