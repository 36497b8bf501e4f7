"""A lab: one TensorFlow, ready to run trials. It builds and starts what it needs on first use."""

import contextlib
import copy
import functools
import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from packaging.version import Version

from tfrepro import destinations
from tfrepro.containment import Means
from tfrepro.containment.cell import BOOT
from tfrepro.envs import Environment
from tfrepro.envs.cards import Card, visible_cards
from tfrepro.envs.gpu_code import Support, kernels_like
from tfrepro.envs.layer import PYTEST
from tfrepro.errors import TfreproError, ToolError, Untestable, UsageError, describe_os_error
from tfrepro.model import Options, Outcome, Result, RunSpec, Setup
from tfrepro.model.runspec import name_of
from tfrepro.releases import Release, select
from tfrepro.source.command import Command
from tfrepro.source.script import Source
from tfrepro.trials import bytecode, machine, stack_faults, variables
from tfrepro.trials.device_check import Proof, probe
from tfrepro.trials.keeping import Keeper
from tfrepro.trials.permissions import Permissions
from tfrepro.trials.project_workspace import ProjectWorkspace
from tfrepro.trials.recording import result_of, setup_of, version_of
from tfrepro.trials.runtime import Runtime
from tfrepro.trials.runtime import Subject as Subject
from tfrepro.trials.trial import Prelude, Trial, too_little_memory
from tfrepro.trials.worker import Launch, Worker, new_hash_seed
from tfrepro.trials.workspace import Workspace

DEFAULT_TIMEOUT = 120.0


def find_interpreter(text: str | Path) -> Path:
    found = shutil.which(Path(text).expanduser())
    if found is None:
        raise UsageError(f"--python {text} is not a program: give the path of an interpreter.")
    return Path(found).absolute()  # not resolved, since a virtual environment's is a link


def subjects_of(tf: str | None, python: str | Path | None) -> Sequence[Subject]:
    if tf is not None and python:
        raise UsageError("--tf and --python both choose the TensorFlow: give one of them.")
    return [find_interpreter(python)] if python else select("latest" if tf is None else tf)


def one_subject(tf: str | None, python: str | Path | None) -> Subject:
    subject, *more = subjects_of(tf, python)
    if more:
        raise UsageError(f"{tf!r} names {1 + len(more)} releases: give one.")
    return subject


class Lab:
    """One release or interpreter with its options. Tools get theirs from a pool, `Labs`."""

    def __init__(self, subject: Subject, options: Options | None = None) -> None:
        self.subject = subject
        self.options = options or Options()
        self.title = str(subject)  # how messages name it
        given = self.options
        if isinstance(subject, Path) and (
            given.extras or given.requirements or given.cuda or given.cuda_home
        ):
            raise UsageError(
                "-r, --with, --cuda and --cuda-home cannot change your own --python: drop them."
            )
        self._runtime = Runtime(subject, given)
        self._permissions = Permissions(given, self._runtime)
        self._prelude: Prelude | None = None
        if given.keep:
            destinations.check_folder(given.keep)
        self._keeper = Keeper(given.keep.absolute()) if given.keep else None
        self._with_packages: dict[tuple[str, ...], Lab] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Free the workers and the environment. The lab starts again if it is used again."""
        self._runtime.close()
        for lab in list(self._with_packages.values()):
            lab.close()

    @property
    def is_open(self) -> bool:
        return self._runtime.built is not None

    @property
    def is_starting(self) -> bool:
        return self._runtime.is_starting

    @property
    def idle_since(self) -> float | None:
        """When it was last used, or None while it is in use."""
        times = [self._runtime.idle_since]
        times += [lab.idle_since for lab in list(self._with_packages.values())]
        return None if None in times else max(filter(None, times))

    @property
    def card(self) -> Card | None:
        """The card that trials run on, known once a lab for a GPU is prepared."""
        return self._runtime.card

    @property
    def version(self) -> Version:
        if isinstance(self.subject, Release):
            return self.subject.version
        return version_of(self.worker())

    @property
    def environment(self) -> Environment:
        return self._runtime.environment

    def prepare(self) -> None:
        """Build what is missing, and raise unless trials can run on the device."""
        runtime = self._runtime
        with machine.shared(), runtime.starting, runtime.remembering_failure():
            if self.options.device == "gpu" and runtime.card is None:
                runtime.card = visible_cards(self.options.variables)[0]
                try:
                    self._prove_stack(runtime.card)
                except OSError as error:  # it must be remembered, or the next test would run
                    raise ToolError(describe_os_error(error)) from error
            _ = self.environment

    def start(self) -> None:
        """Import TensorFlow now. It may run in a thread of its own."""
        self.worker()

    def start_soon(
        self, packages: Sequence[str] = (), extra: Mapping[str, str] | None = {}
    ) -> None:
        """Build it, with these packages, while the caller goes on.

        It also starts the worker that has the `extra` variables, unless those are None. A trial
        waits for that import, even if it is to run in a new process.
        """

        def start() -> None:
            lab = self.with_packages(packages)
            lab.prepare()
            if extra is None or self.options.fresh:
                return
            if variables.are_safe_in_a_worker(extra, sealed=True):
                lab.worker(extra)

        # On a card, preparing runs kernels, which must not disturb a trial.
        if self.options.device == "cpu":
            self._runtime.start_in_the_background(start)

    def give_up_starting(self) -> None:
        """Stop an import that `start_soon` began."""
        self._runtime.give_up_head_start()

    def _prove_stack(self, card: Card) -> None:
        facts = {"release": str(self.version), **self.environment.cuda}
        settings = [self.environment.pins, self.spec().options.variables, self.options.cuda_home]
        proof = Proof(card, facts, [settings, self.build], sandboxed=self.options.sandbox)
        self._runtime.proof = proof
        compiles_ptx = kernels_like(self.version).support(card.architecture) == Support.PTX
        self._runtime.close_workers()  # one that told the version was started without the card
        # It is our own code, and may need NVIDIA's setuid helper to create the card's devices.
        terms = self._permissions.terms([], is_altered=False)
        terms = terms if terms.sealed else replace(terms, means=Means.NOTHING)
        with contextlib.closing(Workspace(probe(), terms)) as workspace:
            start = functools.partial(self.unproven_trial, workspace)
            proof.establish(start, compiles_ptx=compiles_ptx)
        self._runtime.close_workers()

    def with_packages(self, requirements: Sequence[str]) -> "Lab":
        """Give this lab, or one like it that also has what a test file or a notebook needs.

        What --with names stays as given. In a sandbox, a notebook has no say in what is installed.
        """
        given = set(map(name_of, self.options.extras))
        added = tuple(
            package
            for package in requirements
            if name_of(package) not in given and self._may_add(package)
        )
        if not added or isinstance(self.subject, Path):
            return self
        self.prepare()
        options = replace(self.options, extras=(*self.options.extras, *added))
        lab = self._with_packages.setdefault(added, Lab(self.subject, options))
        try:
            lab.prepare()
        except UsageError as reason:
            raise Untestable(str(reason)) from None
        return lab.beginning_with(self._prelude) if self._prelude else lab

    def _may_add(self, package: str) -> bool:
        if package in ("pytest", PYTEST):
            return not self.options.requirements  # whose environment has it already
        return not self.options.sandbox

    def spec(self, expect: str | None = None, thorough: bool = False) -> RunSpec:
        """Describe how its trials run, with the variables that they inherit written out."""
        options = replace(
            self.options, variables=variables.behavioural() | {**self.options.variables}
        )
        tf = self.subject if isinstance(self.subject, Path) else str(self.subject)
        return RunSpec(tf, options, expect, thorough)

    @property
    def build(self) -> list[object]:
        """What tells one build in the user's own interpreter from the next, and one card."""
        found: list[object] = []
        with contextlib.suppress(TfreproError):
            if self.options.device == "gpu":
                found += visible_cards(self.options.variables)
            if isinstance(self.subject, Path):
                found += [self.worker().greeting[key] for key in ("tensorflow", "commit", "built")]
        return found

    def result(self, outcome: Outcome, flags: Sequence[str], **fields: Any) -> Result:
        """Make the record of an outcome. `flags` repeat the run, and `fields` name the target."""
        return result_of(outcome, self.setup, self.options.variables, flags, fields)

    @property
    def setup(self) -> Setup:
        """What a result says of this lab. It builds and starts nothing."""
        return setup_of(self.subject, self.spec().options, self._runtime)

    def worker(self, extra: Mapping[str, str] = {}, *, preload: bool = True) -> Worker:
        return self._runtime.worker(extra, preload=preload)

    @contextlib.contextmanager
    def workspace(
        self, source: Source, *, shared: bool = False, is_inspected: bool = False
    ) -> Iterator[Workspace]:
        """Make a place for trials of the source. If it is `shared`, they see each other's files."""
        files = [] if source.alone else [source.path]
        with self._runtime.in_use():
            terms = self._permissions.terms(files, is_altered=self._alters(source), shared=shared)
            if is_inspected:
                terms = replace(terms, is_inspected=True)
            with contextlib.closing(Workspace(source, terms)) as workspace:
                yield workspace

    @contextlib.contextmanager
    def project_workspace(self, command: Command) -> Iterator[ProjectWorkspace]:
        """Make a place for trials of a project's command."""
        with self._runtime.in_use():
            self.prepare()
            root = command.tree.root
            files = [root, *filter(os.path.exists, (root / word for word in command.argv))]
            terms = self._permissions.terms(files, is_altered=self._alters(command.source))
            may_build = self.may_build and not terms.sealed
            workspace = ProjectWorkspace(command, self.environment, terms, may_build=may_build)
            with contextlib.closing(workspace):
                yield workspace

    def _alters(self, source: Source) -> bool:
        return source.is_altered or bool(self._prelude and self._prelude.alters)

    @property
    def may_build(self) -> bool:
        """Whether a project's code may run to build it, which a sandbox would not allow."""
        return self._runtime.may_build

    def beginning_with(self, prelude: Prelude) -> Self:
        """Give a view of this lab, with the same workers, whose trials run the prelude first."""
        view = copy.copy(self)
        view._prelude = prelude
        return view

    @contextlib.contextmanager
    def trial(
        self,
        workspace: Workspace,
        *,
        extra: Mapping[str, str] = {},
        fresh: bool = False,
        timeout: float | None = None,
        call: Sequence[str] = (),
    ) -> Iterator[Trial]:
        """Start a trial, with `extra` variables.

        If it is to run one function, `call` has its name, and then any words that it is given.
        """
        self.require_parts(workspace.source, call)
        with self.unproven_trial(workspace, extra, fresh, timeout) as trial:
            is_broken_off = False
            try:
                with workspace.noting_reads(trial.pid):
                    if self._prelude:
                        trial.begin_with(self._prelude)
                    yield trial
            except (KeyboardInterrupt, ToolError):
                is_broken_off = True  # no verdict may take their place
                raise
            finally:
                trial.close()
                self._keep(workspace)
                libraries = self._runtime.libraries
                bytecode.compile_missing(self.environment.python, trial.uncompiled, libraries)
                if self.card and not is_broken_off:
                    stack_faults.check_log(str(trial.stderr))

    def require_parts(self, source: Source, call: Sequence[str] = ()) -> None:
        """Raise `Untestable` if the code needs a part of the CUDA stack that failed its proof."""
        self.prepare()
        if self._runtime.proof:
            self._runtime.proof.require_for(source, call)

    def _keep(self, workspace: Workspace) -> None:
        """Save what the trial wrote. Of the variants that a search runs, only the last one's."""
        if self._keeper:
            source = workspace.source
            name = source.path.resolve().parent.name if source.path.stem in ("repro", "-") else ""
            key = source.path if self._alters(source) else object()
            key = workspace if workspace.terms.shared else key
            title = f"{name or source.path.stem}-{self.setup.release}"
            self._keeper.save(title, key, workspace.written())

    @contextlib.contextmanager
    def unproven_trial(
        self,
        workspace: Workspace,
        extra: Mapping[str, str] = {},
        fresh: bool = False,
        timeout: float | None = None,
    ) -> Iterator[Trial]:
        """Start a trial that needs no working device, and so can give no verdict on one."""
        with machine.shared(), contextlib.ExitStack() as held:
            with self._runtime.starting:
                worker, launch = self._plan_launch(workspace, extra, fresh, held)
                held.enter_context(self._runtime.in_use(worker))
                timeout = timeout or self.options.timeout or DEFAULT_TIMEOUT
                memory = self.options.memory or machine.memory_limit() // 2
                if worker.memory > memory:
                    raise too_little_memory(memory)
                trial = Trial(
                    worker, launch, workspace, timeout=timeout, memory=memory, card=self.card
                )
            with contextlib.closing(trial):
                yield trial

    def _plan_launch(
        self,
        workspace: Workspace,
        extra: Mapping[str, str],
        fresh: bool,
        held: contextlib.ExitStack,
    ) -> tuple[Worker, Launch]:
        sealed = workspace.terms.sealed
        ours, asked = self._runtime.variables(extra, sealed=sealed)
        own = {"HOME": str(workspace.home), "TMPDIR": str(workspace.tmp), **asked}
        own |= workspace.variables(ours | own)
        own |= {name: ours[name] for name in ours.keys() & {"CUDA_CACHE_PATH"} - asked.keys()}
        fresh = fresh or self.options.fresh or not workspace.can_fork(ours | own)
        worker, command = None, []
        if not fresh and variables.are_safe_in_a_worker(extra, sealed=sealed):
            worker = self._worker_for(workspace.source, extra)
        if not (worker and worker.can_fork and workspace.modules.isdisjoint(worker.modules)):
            if not self.environment.entries or self._runtime.lacks_bytecode:
                self.worker()  # it shows that a failure to import is the script's own doing
            own["PYTHONHASHSEED"] = (ours | own).get("PYTHONHASHSEED") or new_hash_seed()
            command = [str(self.environment.python), *workspace.python_flags, str(BOOT), "trial"]
            worker = self.worker(preload=False)
        entries = (entry.folder for entry in self.environment.entries)
        self._runtime.libraries = [*worker.prefixes, *entries]
        cell = held.enter_context(workspace.cell(self._permissions.rights(workspace, worker)))
        return worker, Launch(workspace.work, own, cell, command)

    def _worker_for(self, source: Source, extra: Mapping[str, str]) -> Worker | None:
        """Give the worker with these variables, or None if the script's own break its import."""
        try:
            return self.worker(extra)
        except (Untestable, ToolError):
            if extra.items() & source.early_variables.items():
                return None
            raise


def create_environment(release: Release, options: Options) -> Environment:
    """Build the release's environment and import TensorFlow there once. It needs no GPU."""
    with Lab(release, options) as lab:
        if lab._runtime.lacks_bytecode:
            lab.worker()
        return lab.environment
