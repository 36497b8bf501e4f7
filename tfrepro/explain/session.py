"""An explanation from start to end: bisect, find the cause by experiment, and write the files."""

import contextlib
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from packaging.version import Version

from tfrepro import destinations, progress
from tfrepro.algorithms.boundaries import Gap
from tfrepro.bisect.axes import one_release
from tfrepro.bisect.session import Bisector
from tfrepro.corpus.causes import CAUSES_FILE, record_cause
from tfrepro.errors import Inconclusive, UsageError
from tfrepro.explain.causes import CauseSearch, Found
from tfrepro.explain.divergence import RecordedRuns
from tfrepro.explain.experiment import Experiment
from tfrepro.explain.findings import Divergence, Explanation
from tfrepro.explain.functions import Cure, FunctionSearch
from tfrepro.explain.op_script import INPUTS, SCRIPT, OpScript
from tfrepro.explain.subjects import first_experiment
from tfrepro.model import Options
from tfrepro.question import Settings, for_target
from tfrepro.releases import Release, select
from tfrepro.targets import Name, Target, resolve_one
from tfrepro.targets.naming import spelled
from tfrepro.trials.lab import Lab

PATCH = "patch.py"


def explain(
    target: Name,
    good: str,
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

    Raises `Inconclusive` if it does not differ.
    """
    started, options, folder = time.monotonic(), options or Options(), Path(output)
    settings = Settings(on, expect, workload, factor, patience=patience)
    resolved = resolve_one(target, corpus, in_project=bool(options.requirements) or None)
    resolved.require_its_device(options, on)
    resolved.require_python()
    if record and not (resolved.case and on == "symptom"):
        raise UsageError("--record keeps the cause of a case's bug: name a case, and drop --on.")
    ends = one_release(good), one_release(bad)
    if ends[0] == ends[1]:
        raise UsageError(f"--good and --bad are both {ends[0]}: give two releases.")
    destinations.check_folder(folder, replacing=[PATCH, SCRIPT, INPUTS])
    if record and resolved.case:
        destinations.check_writable(resolved.case.folder / CAUSES_FILE)
    with contextlib.ExitStack() as stack:
        inquiry = _Inquiry(resolved, settings, options, folder, 60 * minutes, stack)
        found = inquiry.run(spelled(target), *ends)
    if record and resolved.case and found.cause.kind != "unknown":
        record_cause(resolved.case, found.good, found.bad, found.cause)
    return replace(found, seconds=round(time.monotonic() - started, 1))


class _Inquiry:
    def __init__(
        self,
        target: Target,
        settings: Settings,
        options: Options,
        folder: Path,
        seconds: float,
        stack: contextlib.ExitStack,
    ) -> None:
        self._target, self._settings, self._options = target, settings, options
        self._folder, self._seconds, self._stack = folder, seconds, stack
        self._labs: dict[Version, Lab] = {}
        self._comparisons: dict[Experiment, RecordedRuns] = {}
        self._notes: list[str] = []

    def _lab(self, release: Release) -> Lab:
        if release.version not in self._labs:
            self._labs[release.version] = self._stack.enter_context(Lab(release, self._options))
        return self._labs[release.version]

    def _compare(self, experiment: Experiment) -> RecordedRuns:
        if experiment not in self._comparisons:
            self._comparisons[experiment] = self._stack.enter_context(RecordedRuns(experiment))
        return self._comparisons[experiment]

    def run(self, name: str, good: Release, bad: Release) -> Explanation:
        labs = self._lab(good), self._lab(bad)
        _start_together(labs)
        given, self._notes = first_experiment(self._target, self._settings, *labs)
        divergence, script = (
            self._divergence(given) if self._settings.on == "output" else (None, None)
        )
        near = self._between_neighbours(name, given)
        found = CauseSearch(near, self._seconds, self._compare).run()
        cure, patched = self._cure_for(given, near, found)
        if not divergence and found.finding:
            divergence, script = self._compare(near).describe(found.finding), found.finding.script
        evidence = list(found.evidence)
        if cure:
            patch = self._write(PATCH, cure.patch.encode())
            does = {
                "symptom": f"passes on {patched.title}",
                "output": f"prints on {patched.title} what it does on {near.good.title}",
            }.get(near.question.settings.on, f"is as cheap on {patched.title}")
            evidence.append(
                f"Wrote {patch}. With `import patch`, it {does} (confirmed in a new process)."
            )
        if divergence and script:
            paths = [self._write(*each) for each in script.files.items()]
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

    def _between_neighbours(self, name: str, given: Experiment) -> Experiment:
        """Bisect, and go on with the boundary that is nearest to the good release."""
        good, bad = given.good.version, given.bad.version
        if not Gap(*sorted((good, bad))).within(each.version for each in select("all")):
            return given
        progress.say(f"{good} and {bad} are not neighbours: bisecting first")
        asked, question = for_target(given.target, given.question.settings)
        search = Bisector(asked, question, given.bad.options, lab_of=self._lab)
        bisection = search.run(name, str(good), str(bad), [])
        if not (boundaries := bisection.boundaries[:: 1 if good < bad else -1]):
            raise Inconclusive(bisection.notes[0])
        first, *others = boundaries
        self._notes.append(f"It changes between {first.before} and {first.after}.")
        if others:
            again = ", and ".join(f"between {each.before} and {each.after}" for each in others)
            self._notes.append(f"It changes again {again}: give those, to have that explained.")
        sides = [first.before, first.after][:: 1 if good < bad else -1]
        labs = [self._lab(one_release(each)) for each in sides]
        if labs == [given.good, given.bad]:
            return given
        return Experiment(given.target, given.question.settings, *labs)

    def _cure_for(
        self, given: Experiment, near: Experiment, found: Found
    ) -> tuple[Cure | None, Lab]:
        """A patch is of most use on the release that the user has."""
        if not found.cause.functions or (found.cure and not found.cure.patch):
            return None, near.bad
        if found.cure and near.bad is given.bad:
            return found.cure, near.bad
        progress.say(f"Carrying the cure over to {given.bad.title}")
        with contextlib.suppress(Inconclusive):
            far = Experiment(given.target, given.question.settings, near.good, given.bad)
            if cure := FunctionSearch(far, found.cause.functions).run(self._seconds / 5):
                return cure, given.bad
        self._notes.append(f"No patch was found that cures it on {given.bad.title}.")
        return found.cure, near.bad

    def _write(self, name: str, content: bytes) -> Path:
        self._folder.mkdir(parents=True, exist_ok=True)
        destinations.save_script(self._folder / name, content)
        return self._folder / name


def _start_together(labs: tuple[Lab, Lab]) -> None:
    """Each import takes seconds, and one core."""
    for lab in labs:
        lab.prepare()
    with ThreadPoolExecutor() as pool:
        list(pool.map(Lab.start, labs))
