"""An explanation from start to end: bisect, find the cause by experiment, and write the files."""

import contextlib
import time
from dataclasses import replace
from pathlib import Path

from tfrepro import destinations, progress
from tfrepro.algorithms.boundaries import Gap
from tfrepro.bugs import Settings, bug_in
from tfrepro.corpus.causes import CAUSES_FILE, Cause, record_cause
from tfrepro.errors import Inconclusive, UsageError
from tfrepro.experiments import boundaries
from tfrepro.experiments.axes import Releases, one_release
from tfrepro.experiments.evidence import start_soon
from tfrepro.explain.causes import Found, KindsOfCause, switch_as_the_cause
from tfrepro.explain.divergence import RecordedRuns
from tfrepro.explain.experiment import Baseline, Experiment
from tfrepro.explain.findings import Divergence, Explanation
from tfrepro.explain.functions import Cure, FunctionSearch
from tfrepro.explain.op_script import INPUTS, SCRIPT, OpScript
from tfrepro.explain.subjects import first_experiment
from tfrepro.model import Options
from tfrepro.releases import Release
from tfrepro.targets import Name, Target, resolve_one
from tfrepro.targets.naming import spelled
from tfrepro.trials.lab import Lab
from tfrepro.trials.pool import Labs

PATCH, HLO = "patch.py", "hlo.txt"


def explain(
    target: Name,
    good: str | None,
    bad: str,
    *,
    on: str = "symptom",
    expect: str | None = None,
    workload: str | None = None,
    factor: float = 1.5,
    patience: float = Settings.patience,
    minutes: float = 5,
    output: str | Path = ".",
    record: bool = False,
    options: Options | None = None,
    corpus: Path | None = None,
) -> Explanation:
    """Find what makes the target differ between two releases, as `tfrepro explain` does.

    With None for `good`, only the switches are tried. Raises `Inconclusive` if there is no bug.
    """
    started, options, folder = time.monotonic(), options or Options(), Path(output)
    settings = Settings(on, expect, workload, factor, patience=patience)
    resolved = resolve_one(target, corpus, in_project=bool(options.requirements) or None)
    resolved.require_its_device(options, on)
    resolved.require_python()
    if record and not (resolved.case and on == "symptom"):
        raise UsageError("--record keeps the cause of a case's bug: name a case, and drop --on.")
    if good is None and on != "symptom":
        raise UsageError(f"--on {on} compares two releases: give --good.")
    if good is None and record:
        raise UsageError("--record keeps the cause at a boundary: give --good.")
    ends = None if good is None else one_release(good), one_release(bad)
    if ends[0] == ends[1]:
        raise UsageError(f"--good and --bad are both {ends[0]}: give two releases.")
    destinations.check_folder(folder, replacing=[PATCH, HLO, SCRIPT, INPUTS])
    if record and resolved.case:
        destinations.check_writable(resolved.case.folder / CAUSES_FILE)
    with Labs(options) as labs, contextlib.ExitStack() as stack:
        steps = _Explainer(resolved, settings, labs, folder, 60 * minutes, stack)
        found = steps.run(spelled(target), *ends)
    if record and resolved.case and found.good and found.cause.kind != "unknown":
        record_cause(resolved.case, found.good, found.bad, found.cause)
    return replace(found, seconds=round(time.monotonic() - started, 1))


class _Explainer:
    """The steps of one explanation. `stack` closes the recordings that it makes."""

    def __init__(
        self,
        target: Target,
        settings: Settings,
        labs: Labs,
        folder: Path,
        seconds: float,
        stack: contextlib.ExitStack,
    ) -> None:
        self._target, self._settings, self._labs = target, settings, labs
        self._folder, self._seconds, self._stack = folder, seconds, stack
        self._comparisons: dict[Experiment, RecordedRuns] = {}
        self._notes: list[str] = []

    def _compare(self, experiment: Experiment) -> RecordedRuns:
        if experiment not in self._comparisons:
            self._comparisons[experiment] = self._stack.enter_context(RecordedRuns(experiment))
        return self._comparisons[experiment]

    def run(self, name: str, good: Release | None, bad: Release) -> Explanation:
        labs = self._labs.of(good) if good else None, self._labs.of(bad)
        for lab in filter(None, labs):
            start_soon(self._target.program, lab)
        given, self._notes = first_experiment(self._target, self._settings, *labs)
        if isinstance(given, Experiment):
            return self._between(name, given)
        return self._alone(name, given)

    def _alone(self, name: str, given: Baseline) -> Explanation:
        """Try the switches, which is all that one release allows."""
        nothing = "No switch cures it. Give --good, to have functions, packages and ops tried."
        found = switch_as_the_cause(given, self._labs, self._seconds)
        found = found or Found(Cause(kind="unknown"), [nothing])
        return Explanation(
            target=name,
            good=None,
            bad=given.bad.title,
            cause=found.cause,
            evidence=found.evidence,
            hlo=self._write_hlo(found),
            notes=self._notes,
        )

    def _between(self, name: str, given: Experiment) -> Explanation:
        divergence, script = (
            self._divergence(given) if self._settings.on == "output" else (None, None)
        )
        near = self._between_neighbours(given)
        found = KindsOfCause(near, self._labs, self._seconds, self._compare).run()
        cure, patched = self._cure_for(given, near, found)
        if not divergence and found.finding:
            divergence, script = self._compare(near).describe(found.finding), found.finding.script
        evidence = list(found.evidence)
        if cure:
            patch = self._write(PATCH, cure.patch.encode())
            does = {
                "symptom": f"passes on {patched.title}",
                "output": f"prints on {patched.title} what it does on {near.good.title}",
            }.get(near.settings.on, f"is as cheap on {patched.title}")
            evidence.append(
                f"Wrote {patch}. With `import patch`, it {does} (confirmed in a new process)."
            )
        if divergence and script:
            paths = [self._write(file, content) for file, content in script.files.items()]
            divergence = replace(divergence, script=str(paths[0]))
        return Explanation(
            target=name,
            good=near.good.title,
            bad=near.bad.title,
            cause=found.cause,
            evidence=evidence,
            diff=found.diff,
            patch=self._folder / PATCH if cure else None,
            patched=patched.title if cure else None,
            hlo=self._write_hlo(found),
            not_grafted=found.not_grafted,
            divergence=divergence,
            notes=self._notes,
        )

    def _divergence(self, experiment: Experiment) -> tuple[Divergence | None, OpScript | None]:
        comparison = self._compare(experiment)
        if not comparison.is_faithful:
            self._notes.append(
                "Watching the tensors changes what it prints, so it may hide the true difference."
            )
        if not (finding := comparison.finding):
            self._notes.append(
                "No tensor was seen to differ: the difference may arise outside TensorFlow, or in "
                "how a value is printed."
            )
            return None, None
        divergence = comparison.describe(finding)
        progress.say(divergence.lines[0])  # the search for its cause may take minutes
        return divergence, finding.script

    def _between_neighbours(self, given: Experiment) -> Experiment:
        """Bisect, and go on with the boundary that is nearest to the good release."""
        good, bad, axis = given.good.version, given.bad.version, Releases(self._labs)
        if not Gap(*sorted((good, bad))).within(axis.finals):
            return given
        progress.say(f"{good} and {bad} are not neighbours: bisecting first")
        for lab in (given.good, given.bad):
            axis.find(str(lab.subject))  # which may be a nightly
        history = boundaries(*bug_in(given.target, given.settings), axis, good=good, bad=bad)
        if not history.boundaries:
            raise Inconclusive(history.notes[0])
        first, *others = history.boundaries if good < bad else reversed(history.boundaries)
        self._notes.append(f"It changes between {first.before} and {first.after}.")
        if others:
            again = ", and ".join(f"between {other.before} and {other.after}" for other in others)
            self._notes.append(f"It changes again {again}: give those, to have that explained.")
        before, after = (side.lab for side in history.sides_of(first))
        near_good, near_bad = (before, after) if good < bad else (after, before)
        if (near_good, near_bad) == (given.good, given.bad):
            return given
        return Experiment(given.target, given.settings, near_good, near_bad)

    def _cure_for(
        self, given: Experiment, near: Experiment, found: Found
    ) -> tuple[Cure | None, Lab]:
        """Give a cure and the lab that it is for: if possible the release that the user has."""
        if not found.cause.functions or (found.cure and not found.cure.patch):
            return None, near.bad
        if found.cure and near.bad is given.bad:
            return found.cure, near.bad
        progress.say(f"Carrying the cure over to {given.bad.title}")
        with contextlib.suppress(Inconclusive):
            far = Experiment(given.target, given.settings, near.good, given.bad)
            if cure := FunctionSearch(far, found.cause.functions).run(self._seconds / 5):
                return cure, given.bad
        self._notes.append(f"No patch was found that cures it on {given.bad.title}.")
        return found.cure, near.bad

    def _write_hlo(self, found: Found) -> Path | None:
        return self._write(HLO, found.hlo.encode()) if found.hlo else None

    def _write(self, name: str, content: bytes) -> Path:
        self._folder.mkdir(parents=True, exist_ok=True)
        destinations.save_script(self._folder / name, content)
        return self._folder / name
