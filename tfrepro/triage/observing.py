"""Runs a report's script under a recorder, and keeps what was seen so that no run is made twice."""

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import msgspec

from tfrepro.checks.findings import Check, Transcript
from tfrepro.errors import ToolError, UsageError
from tfrepro.experiments import Intervention
from tfrepro.model import Missing, Outcome, Symptom, Verdict
from tfrepro.model.escapes import without_escapes
from tfrepro.model.events import Event
from tfrepro.model.logs import without_noise
from tfrepro.model.secrets import known_secrets, remember_variables, without_secrets
from tfrepro.output import files
from tfrepro.output.scrubbing import with_homes
from tfrepro.source.rewriting import as_utf8
from tfrepro.source.script import Source
from tfrepro.storage import digest
from tfrepro.targets import Script
from tfrepro.trials import machine
from tfrepro.trials.lab import Lab
from tfrepro.trials.pool import Labs
from tfrepro.trials.scripts import run_script
from tfrepro.worker.instrumenting import place_in

_FORMAT, _VERSION = "tfrepro_observations", 1
_KEPT_AT_EACH_END = 20_000  # characters of a stream


@dataclass(frozen=True)
class Recording:
    """A recorder of the worker, by its name, with its options."""

    recorder: str = "Recorder"
    options: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def for_all(cls, checks: Sequence[Check]) -> Self:
        """Give the one that serves all these checks. At most one kind needs a special recorder."""
        options = {name: value for check in checks for name, value in check.recording.items()}
        special = (check.recorder for check in checks if check.recorder is not Check.recorder)
        return cls(next(special, Check.recorder).__name__, options)

    @property
    def reads_the_clock(self) -> bool:
        return self.recorder == "TimingRecorder"


@dataclass(frozen=True, kw_only=True)
class Observation:
    """What a script did in one run. A triage of many reports stores these fields."""

    events: tuple[Event, ...] = ()
    stdout: str = ""
    stderr: str = ""
    death: str = ""  # the signal, "Timeout" or the like
    obstacle: str = ""  # why this machine or this release could not try it
    missing: Missing = Missing.NOTHING  # the same, as a kind
    seconds: float = 0.0
    keras: str | None = None  # its version

    @classmethod
    def of(cls, outcome: Outcome, keras: str | None = None) -> Self:
        events, death = [_without_secrets(event) for event in outcome.events], ""
        failures = filter(None, [outcome.symptom, *outcome.others])
        for symptom in failures:
            if symptom.kind in ("signal", "timeout", "memory"):
                death = symptom.name
            elif not any(symptom.name in event.get("classes", ()) for event in events):
                events.append(_event_of(symptom))  # a test's, a thread's or a child's
        return cls(
            events=tuple(events),
            stdout=_ends_of(outcome.stdout),
            stderr=_ends_of(without_noise(outcome.stderr)),
            death=death,
            obstacle="" if outcome.verdict.is_decided else outcome.summary,
            missing=outcome.missing,
            seconds=outcome.seconds,
            keras=keras,
        )

    @property
    def transcript(self) -> Transcript:
        return Transcript(self.events, self.stdout, self.stderr, self.death)

    @property
    def errors(self) -> list[Event]:
        return self.transcript.of_kind("raised")

    @property
    def has_run(self) -> bool:
        return bool(self.events or self.stdout or self.death or not self.obstacle)


def _without_secrets(event: Event) -> Event:
    """Hide secrets now, as one that is cut in half later could not be known."""
    known, plain = known_secrets(), event.copy()
    if "message" in event:
        plain["message"] = without_secrets(without_escapes(event["message"]), known)
    if "text" in event:
        plain["text"] = without_secrets(event["text"], known)
        plain["values"] = [
            {
                **value,
                "text": without_secrets(value["text"], known),
                "label": without_secrets(value["label"], known),
            }
            for value in event.get("values", [])
        ]
    return plain


def _event_of(symptom: Symptom) -> Event:
    place = place_in(symptom.statement.partition("\n")[0])
    return Event(
        kind="raised",
        place=place,
        classes=list(symptom.bases or [symptom.name]),
        message=without_escapes(symptom.message),
        places=[place],
        is_caught=False,
        is_own=symptom.is_own_check,
    )


def _ends_of(text: str) -> str:
    return text[:_KEPT_AT_EACH_END] + text[_KEPT_AT_EACH_END:][-_KEPT_AT_EACH_END:]


def observe(
    source: Source,
    lab: Lab,
    recording: Recording,
    *,
    fresh: bool = False,
    timeout: float | None = None,
) -> Observation:
    """Run a script once. A failure of our own says nothing of a report, and so is raised."""
    # With these set already, a script that sets them before its import can be forked.
    extra = {} if fresh else source.early_variables
    with machine.exclusive() if recording.reads_the_clock else contextlib.nullcontext():
        outcome = run_script(
            lab, source, fresh=fresh, timeout=timeout, extra=extra, recording=vars(recording)
        )
    remember_variables(lab.options.variables)
    if outcome.verdict == Verdict.ERROR:
        raise ToolError(f"On {lab.title}: {outcome.reason}")
    return Observation.of(outcome, lab.environment.pins.get("keras") if lab.is_open else None)


class Observations:
    """What was seen, by what was run. With a file, it lasts from command to command."""

    def __init__(self, path: Path | None = None) -> None:
        self._log = files.Log(path) if path else None
        self.seen: dict[str, Observation] = {}
        for line in path.read_bytes().splitlines() if path and path.exists() else ():
            with contextlib.suppress(msgspec.MsgspecError, KeyError, TypeError):  # it was cut short
                record = msgspec.json.decode(line)
                if record[_FORMAT] > _VERSION:
                    raise UsageError(
                        f"{path} is from a newer tfrepro: upgrade, or give another -o."
                    )
                self.seen[record["key"]] = msgspec.convert(with_homes(record["seen"]), Observation)

    def recall(self, key: str, observe: Callable[[], Observation]) -> Observation:
        if key not in self.seen:
            seen = self.seen[key] = observe()
            if self._log and seen.has_run:  # what kept it from running may be gone next time
                record = {_FORMAT: _VERSION, "key": key, "seen": msgspec.to_builtins(seen)}
                self._log.add(lambda _: [record])
        return self.seen[key]


class Observer:
    """Observes the scripts of one report."""

    def __init__(self, pool: Labs, program: Path | None, known: Observations | None = None) -> None:
        """`program` is the report's file, if that is itself a script or a notebook."""
        self.pool, self._program, self._known = pool, program, known or Observations()

    def target(self, code: str) -> Script:
        """Make a target of some code. A report that is itself a program keeps its folder."""
        if self._program:
            return Script(Source(self._program.with_name("repro.py"), as_utf8(code)))
        return Script(Source(Path("repro.py"), as_utf8(code), alone=True))

    def observe(
        self,
        code: str,
        lab: Lab,
        recording: Recording,
        *,
        attempt: int = 0,
        switch: Intervention | None = None,
    ) -> Observation:
        """Give what a script does in a lab. Each further `attempt` is another run."""
        options = lab.options
        setup = [options.extras, options.variables, options.device, options.data, options.timeout]
        script = self.target(code)
        asked = [
            script.fingerprint if self._program else code,
            vars(recording),
            attempt,
            switch and switch.name,
        ]
        key = f"{lab.subject} {digest(str(setup), str(asked))[:16]}"
        host = switch.applied_to(lab, self.pool) if switch else lab
        return self._known.recall(key, lambda: observe(script.source, host, recording))
