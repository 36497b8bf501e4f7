"""A stand-in for our own `Lab`, so that the judging logic can be tested in milliseconds.

A test says what happens in each trial, as a function from a `Run` to an `Outcome`:

    world = scripted(lambda run: wrong_value() if run.before("2.20") else passes())
    assert bisect(world.script(), good="2.22", bad="2.10").boundaries[0].after == "2.20.0"

No code runs, and TensorFlow is not imitated: what it does is tested on real releases.
"""

import contextlib
import dataclasses
from pathlib import Path
from types import SimpleNamespace

from packaging.version import Version

from tfrepro.envs import Environment, pins
from tfrepro.model import Outcome, Symptom, Verdict
from tfrepro.model.runspec import name_of
from tfrepro.model.symptom import Frame
from tfrepro.releases import select, selectors
from tfrepro.source.script import Source
from tfrepro.targets import Script
from tfrepro.trials import pool
from tfrepro.trials.commands import Runner
from tfrepro.trials.lab import Lab

SCRIPT = "import tensorflow as tf\nx = tf.ones(3)\ny = tf.exp(x)\nassert y[0] > 2\ntf.print(y)\n"


@dataclasses.dataclass(frozen=True)
class Run:
    """One trial that a tool has asked for."""

    version: Version
    pins: dict  # with "python"
    variables: dict
    text: str  # of the script
    prelude: str
    fresh: bool
    timeout: float | None
    number: int  # among the trials of this release, from 1
    only: frozenset | None = None  # of a project's tests
    recording: dict | None = None  # the recorder's name and options, if it is watched

    def before(self, release):
        return self.version < Version(release)

    def line_of(self, text):
        """Give the number of the first line that has this text, or None."""
        lines = enumerate(self.text.splitlines(), 1)
        return next((number for number, line in lines if text in line), None)


def passes(**more):
    return Outcome(Verdict.CLEAN, **{"seconds": 0.01, **more})


def fails(name="ValueError", line=3, message="it broke", kind="exception", **more):
    more.setdefault("bases", (name,) if kind == "exception" else ())
    frames = [Frame(more.pop("file", "script.py"), line)] if line else []
    seconds = more.pop("seconds", 0.01)
    symptom = Symptom(kind, name, message, **more).at(frames)
    if symptom.missing:
        return Outcome(Verdict.UNTESTABLE, symptom, symptom.excuse or message, seconds=seconds)
    return Outcome(Verdict.REPRODUCED, symptom, seconds=seconds)


def wrong_value(line=4, message="1 != 2"):
    return fails("AssertionError", line, message)


def crashes(line=3):
    return fails("SIGSEGV", line, "", "signal")


def hangs(line=3, seconds=120):
    return fails("Timeout", line, "", "timeout", seconds=seconds)


class ScriptedLab(Lab):
    def __init__(self, subject, options, world):
        super().__init__(subject, options)
        self._world = world

    @property
    def environment(self):
        if self._runtime.built is None:
            wheel = self.subject.cpu_wheel()
            versions = dict(pins.shipped(wheel) or {})
            for extra in self.options.extras:
                versions[name_of(extra)] = (
                    extra.partition("==")[2] or extra.partition(name_of(extra))[2]
                )
            self._world.build(self)
            self._runtime.built = Environment(Path("python"), f"{wheel.python}.0", versions)
        return self._runtime.built

    def start_soon(self, packages=(), extra=None):
        self._world.started.append(str(self.subject))

    def with_packages(self, requirements):
        return self

    def worker(self, extra={}, *, preload=True):  # noqa: B006
        greeting = {"tensorflow": str(self.subject), "commit": "v1-g0123abc"}
        return SimpleNamespace(greeting=greeting)

    @contextlib.contextmanager
    def workspace(self, source, **how):
        yield SimpleNamespace(source=source, inputs=tuple, damaged=set)

    @contextlib.contextmanager
    def trial(self, workspace, *, extra={}, fresh=False, timeout=None, call=()):  # noqa: B006
        def run_script(test="", whole_output=False, recording=None):
            return self.ask(workspace.source.text, extra, fresh, timeout, recording=recording)

        yield SimpleNamespace(run_script=run_script)

    def ask(self, text, extra, fresh, timeout, only=None, recording=None):
        environment, runs = self.environment, self._world.runs
        run = Run(
            version=self.version,
            pins={"python": environment.python_version[:-2], **environment.pins},
            variables={**self.options.variables, **extra},
            text=text,
            prelude=self._prelude.code if self._prelude else "",
            fresh=fresh,
            timeout=timeout,
            number=1 + sum(earlier.version == self.version for earlier in runs),
            only=only,
            recording=recording,
        )
        runs.append(run)
        return self._world.behave(run)


class ScriptedLabs:
    """While it exists, each `Labs` gives scripted labs.

    For a project, `behave` gives a dict with an outcome for each test. `build` may raise.
    """

    def __init__(self, monkeypatch, behave, build=lambda lab: None):
        self.behave, self.build = behave, build
        self.runs, self.started = [], []
        monkeypatch.setattr(pool, "Lab", lambda *setup: ScriptedLab(*setup, self))
        monkeypatch.setattr(selectors, "_refresh", lambda **_: None)
        monkeypatch.setattr(Runner, "run", _run_tests)
        self.labs = pool.Labs()

    def lab(self, release):
        return self.labs.of(select(release)[0])

    def script(self, text=SCRIPT):
        """Write script.py into the current folder, and give its path."""
        Path("script.py").write_text(text)
        return Path("script.py")

    def target(self, text=SCRIPT):
        return Script(Source(self.script(text)))

    def releases(self, *, fresh=None):
        """List the releases that have run, in that order."""
        runs = [run for run in self.runs if fresh in (None, run.fresh)]
        return list(dict.fromkeys(str(run.version) for run in runs))


def _run_tests(runner, lab, *, only=None, fresh=False, timeout=None, **_):
    for test, outcome in lab.ask("", {}, fresh, timeout, only).items():
        if only is None or test in only:
            yield test, outcome
