"""Tries each kind of cause between two neighbouring releases.

A graft is tried first: it costs a fork where a package costs an environment, and if it cures the
bug it names the package too.
"""

import contextlib
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from packaging.version import Version

from tfrepro.corpus.causes import Cause
from tfrepro.errors import Inconclusive
from tfrepro.experiments import Intervention
from tfrepro.experiments.packages import differences, title_of
from tfrepro.experiments.switches import LEGACY_KERAS, WITHOUT_XLA
from tfrepro.explain import setups
from tfrepro.explain.divergence import OpFinding, RecordedRuns
from tfrepro.explain.experiment import Baseline, Experiment, has_keras_3, versions_in
from tfrepro.explain.functions import Cure, FunctionSearch
from tfrepro.explain.history import history_of_file, history_of_kernel
from tfrepro.explain.xla import look_inside_xla
from tfrepro.trials.pool import Labs

_CONFIRMED = "(confirmed in a new process)"
_MOST_GRAFTS_OF_KERAS = 120  # with more, bisecting Keras first is quicker
_MOST_NAMED = 10


@dataclass(frozen=True)
class Found:
    """A cause, with what was seen of it."""

    cause: Cause
    evidence: list[str]  # the first is the headline
    cure: Cure | None = None  # for the experiment's bad release
    diff: str = ""
    finding: OpFinding | None = None
    hlo: str = ""  # what XLA compiles, if the bug is XLA's
    stops_in: str = ""  # the pass of XLA's in which compiling ends
    not_grafted: list[str] = field(default_factory=list)  # changed functions, not ruled out


def switch_as_the_cause(
    baseline: Baseline, labs: Labs, seconds: float, deadline: float = math.inf
) -> Found | None:
    """Try the switches until the deadline, and then search inside XLA for so many seconds."""
    if not (switch := setups.find_switch(baseline, labs, deadline)):
        return None
    inside = look_inside_xla(baseline, labs, seconds) if switch == WITHOUT_XLA else None
    if inside and inside.cure:
        switch = inside.cure
    cause = Cause(
        kind="switch",
        switch=switch.name,
        workaround=switch.advice or None,
        package="keras" if switch.name == LEGACY_KERAS.name else None,
    )
    seen = f"Workaround on {baseline.bad.title}: {switch.advice}"
    if not switch.advice and baseline.bug.good:
        seen = f"With legacy Keras it shows on {baseline.bug.good.lab.title} too"
    evidence = [f"Cause: it depends on {cause}.", f"{seen} {_CONFIRMED}."]
    if not inside:
        return Found(cause, evidence)
    return Found(cause, [*evidence, *inside.evidence], hlo=inside.hlo, stops_in=inside.stops_in)


class KindsOfCause:
    """Tries the kinds of cause in turn. Each search among functions may take so many seconds.

    If it `is_brief`, Python is not swapped, and after twice that time no further kind is started.
    """

    def __init__(
        self,
        experiment: Experiment,
        labs: Labs,
        seconds: float,
        compare: Callable[[Experiment], RecordedRuns],
        *,
        is_brief: bool = False,
    ) -> None:
        self._is_brief = is_brief
        self._deadline = time.monotonic() + 2 * seconds if is_brief else math.inf
        self._experiment, self._labs = experiment, labs
        self._seconds, self._compare = seconds, compare
        self._functions = FunctionSearch(experiment)
        self._not_grafted: list[str] = []
        self._suspects = setups.suspects(experiment)
        # Until Keras 3, its version is tied to TensorFlow's.
        both_have_keras_3 = has_keras_3(experiment.good) and has_keras_3(experiment.bad)
        self._keras_is_free = "keras" in self._suspects and both_have_keras_3

    def run(self) -> Found:
        changed = differences(self._experiment.good, self._experiment.bad)
        others = [name for name in self._suspects if name != "keras"]
        python = ["python"] if "python" in changed and not self._is_brief else []
        in_keras = sum(graft.home.file.startswith("keras/") for graft in self._functions.grafts)
        keras = ["keras"] if self._keras_is_free else []
        kinds: list[Callable[[], Found | None]] = [self._function, lambda: self._package(keras)]
        if in_keras > _MOST_GRAFTS_OF_KERAS:
            kinds.reverse()
        kinds += [
            lambda: switch_as_the_cause(
                self._experiment, self._labs, self._seconds, self._deadline
            ),
            self._function_backwards,
            lambda: self._package(others),
            self._native,
            lambda: self._package(python),
        ]
        for kind in kinds:
            if time.monotonic() < self._deadline and (found := kind()):
                return self._with_what_was_not_grafted(found)
        unknown = Found(Cause(kind="unknown"), ["No cause was found.", self._on_python()])
        return self._with_what_was_not_grafted(unknown)

    def _with_what_was_not_grafted(self, found: Found) -> Found:
        """Name the functions that a search without a cure has not ruled out."""
        if not self._not_grafted:
            return found
        names = self._not_grafted
        listed = "; ".join(names[:_MOST_NAMED])
        if names[_MOST_NAMED:]:
            listed += f"; and {len(names) - _MOST_NAMED} more, which --json lists"
        lines = [f"Not grafted, and so not ruled out: {listed}."]
        if self._functions.last_break:
            lines.append(
                f"The last graft that broke the run did so with {self._functions.last_break}"
            )
        return replace(found, evidence=[*found.evidence, *lines], not_grafted=names)

    def _function(self) -> Found | None:
        if not (cure := self._functions.run(self._seconds)):
            untried = self._functions.untried
            self._not_grafted = [f"{graft.name} in {graft.home.file}" for graft in untried]
            return None
        blamed = None
        if self._keras_is_free and any(
            graft.home.file.startswith("keras/") for graft in cure.grafts
        ):
            blamed = setups.narrowed(self._experiment, self._labs, "keras", self._experiment.bad)
        return replace(_of_cure(cure, self._functions, self._experiment, blamed), cure=cure)

    def _function_backwards(self) -> Found | None:
        """Graft the bad release's functions into the good one, where the reverse did not run."""
        if not (untried := [graft.name for graft in self._functions.untried]):
            return None
        search = FunctionSearch(self._experiment, untried, backwards=True)
        if not (cure := search.run(self._seconds / 2)):
            return None
        found = _of_cure(cure, search, self._experiment, None)
        good, bad = self._experiment.good.title, self._experiment.bad.title
        seen = (
            f"With that code of {bad}, the bug shows on {good} too {_CONFIRMED}. "
            f"There is no patch, since the code of {good} did not run on {bad}."
        )
        return replace(found, evidence=[*found.evidence, seen], cure=cure)

    def _package(self, names: Sequence[str]) -> Found | None:
        if not (blamed := setups.find_package(self._experiment, self._labs, names)):
            return None
        name, host = blamed.package, blamed.host
        if name == "keras":  # few functions differ between two of its neighbours
            good, bad = (
                Intervention.pinning(name, version).applied_to(host, self._labs)
                for version in (blamed.good, blamed.bad)
            )
            with contextlib.suppress(Inconclusive):
                inner = Experiment(self._experiment.target, self._experiment.settings, good, bad)
                search = FunctionSearch(inner)
                if cure := search.run(self._seconds):
                    return _of_cure(cure, search, inner, blamed)
        versions = blamed.good, blamed.bad
        cause = Cause(kind="package", package=name, versions=versions, link=blamed.compare)
        lines = [
            f"Cause: {title_of(name)}, and not TensorFlow.",
            f"On {host.title}, it shows with {name} {blamed.bad} and not with {blamed.good} "
            f"{_CONFIRMED}.",
        ]
        if cause.link:
            lines.append(f"Commits: {cause.link}")
        return Found(cause, lines)

    def _native(self) -> Found | None:
        experiment = self._experiment
        if (on := experiment.settings.on) == "memory":
            return None
        comparison = self._compare(experiment)
        if on == "time":
            finding, is_sure = comparison.slowed_op() or (None, False)
            proof = "It has most of the time that ops have gained."
        else:
            finding = comparison.finding
            is_sure = bool(
                finding and finding.discrepancy.is_one_op and comparison.is_all_of_it(finding)
            )
            proof = f"Given the other release's results there, the bug goes {_CONFIRMED}."
        if not finding or finding.discrepancy.bad.is_call:
            return None
        if not finding.script:  # it has a state, or differs only among its neighbours
            only_hands_on = finding.discrepancy.bad.op.startswith(("Iterator", "Optional"))
            if (
                only_hands_on
                or not is_sure
                or finding.discrepancy.bad.inputs != finding.discrepancy.good.inputs
            ):
                return None
            is_sure = False
        op, is_compiled = (
            finding.discrepancy.bad.op,
            bool(finding.script and finding.script.is_compiled),
        )
        link = history_of_kernel(op, experiment.good, experiment.bad, is_compiled=is_compiled)
        cause = Cause(kind="native", ops=[op], link=link, is_guess=not is_sure)
        doubt = "That this is all of the difference is a guess: no experiment has shown it."
        lines = [f"Cause: {cause}.", proof if is_sure else doubt, self._on_python()]
        if link:
            lines.append(f"History: {link}")
        return Found(cause, lines, finding=finding)

    def _on_python(self) -> str:
        search = self._functions
        count, untried = len(search.grafts), len(search.untried)
        if not count:
            return "No Python change explains it: the functions that ran are the same in both."
        text = f"Of the {count} changed functions that ran, {count - untried} were ruled out."
        if not search.is_finished:
            return f"{text} The time ran out for {untried} more: raise --minutes."
        return text


def _of_cure(
    cure: Cure, search: FunctionSearch, between: Experiment, blamed: setups.BlamedPackage | None
) -> Found:
    first = cure.grafts[0]
    file, package = first.home.file, first.home.name.partition(".")[0]
    cause = Cause(
        kind="function",
        file=file,
        functions=[graft.name for graft in cure.grafts],
        files=[graft.home.file for graft in cure.grafts],
        lines=[graft.bad.line if graft.bad else 0 for graft in cure.grafts],
        package="keras" if blamed else package,
        versions=(blamed.good, blamed.bad) if blamed else None,
        link=blamed.compare if blamed else history_of_file(file, between.good, between.bad),
    )
    places: dict[str, list[str]] = {}
    for graft in cure.grafts:
        places.setdefault(graft.home.file, []).append(graft.name)
    named = "; ".join(", ".join([file, *names]) for file, names in places.items())
    share = f"{len(cure.grafts)} of the {len(search.grafts)} changed functions that ran"
    lines = [f"Cause: {named} ({share})"]
    if blamed:
        lines.append(
            f"It is in Keras, between {' and '.join(sorted(cause.versions or (), key=Version))}."
        )
    if not cure.is_smallest:
        lines.append("The time ran out, so fewer may do: raise --minutes.")
    if cause.link:
        lines.append(f"History: {cause.link}")
    bad, good = (
        f"{package} {versions_in(lab).get(package)}" for lab in (between.bad, between.good)
    )
    return Found(cause, lines, diff="\n".join(graft.diff(bad, good) for graft in cure.grafts))
