"""`tfrepro bisect`: search for the boundaries, swap packages across them, and word the answer."""

import re
import shlex
from dataclasses import replace
from pathlib import Path

from packaging.version import Version

from tfrepro.bisect.findings import Bisection
from tfrepro.bugs import Settings, bug_in
from tfrepro.corpus.proposals import mark_of, ranges_of
from tfrepro.errors import ToolError, UsageError
from tfrepro.experiments import Boundary, History, blame, boundaries
from tfrepro.experiments.axes import Axis, PackageVersions, Releases, one_release
from tfrepro.experiments.bisection import within_package
from tfrepro.experiments.history import Swap
from tfrepro.experiments.journal import Journal
from tfrepro.experiments.packages import USUAL_SUSPECTS, swap_of
from tfrepro.model import Options
from tfrepro.storage import cache_folder, digest, state_of
from tfrepro.targets import Name, Project, Target, resolve_one, spelled
from tfrepro.trials.pool import Labs

_JOURNAL_VERSION = 3


def bisect(
    target: Name,
    good: str | None = None,
    bad: str | None = None,
    *,
    on: str = "symptom",
    expect: str | None = None,
    workload: str | None = None,
    factor: float = 1.5,
    confidence: float = 0.99,
    patience: float = Settings.patience,
    every: bool = False,
    nightly: bool = False,
    blame: bool = False,
    options: Options | None = None,
    corpus: Path | None = None,
    package: str | None = None,
    tf: str | None = None,
) -> Bisection:
    """Find the releases at which the target changes, as `tfrepro bisect` does."""
    options = options or Options()
    if tf and not package:
        raise UsageError("--tf holds TensorFlow still: add --package, or give --good and --bad.")
    if package and blame:
        raise UsageError("--blame finds the package, and --package names it: give one of them.")
    resolved = resolve_one(target, corpus, in_project=bool(options.requirements) or None)
    resolved.require_its_device(options, on)
    bug, program = bug_in(resolved, Settings(on, expect, workload, factor, confidence, patience))
    program.require_python()
    with Labs(options) as labs:
        axis: Axis
        if package:
            with_nightlies = nightly or bool(re.search("nightly|dev", f"{package} {good} {bad}"))
            axis = PackageVersions(package, labs.of(one_release(tf)), labs, nightly=with_nightlies)
        else:
            axis = Releases(labs, nightly=nightly)
        good_end, bad_end = _ends(axis, good, bad)
        flags = _flags_of_the_search(axis, good_end, bad_end, bug.settings)
        path = _path_of_the_journal(program, flags, options)
        try:
            history = boundaries(
                bug, program, axis, good=good_end, bad=bad_end, every=every, journal=Journal(path)
            )
            found = history.boundaries
            if blame:
                found = [_with_swaps(boundary, history, program, axis) for boundary in found]
        except ToolError as error:
            raise ToolError(f"{error} The same command carries on from here.") from error
    path.unlink(missing_ok=True)
    switches = {"--all": every, "--nightly": nightly, "--blame": blame}
    flags += [flag for flag, is_given in switches.items() if is_given]
    affects, notes = None, history.notes
    if found and on == "symptom" and program.script and not package:
        affects, caveats = _mark_for(history, axis)
        notes = [*notes, *caveats]
    return Bisection(
        target=spelled(target),
        boundaries=found,
        tried=history.tried,
        notes=notes,
        affects=affects,
        command=_command(spelled(target), program, flags, corpus),
        package=axis.package,
        departures=history.departures,
        stretches=history.stretches,
    )


def _ends(axis: Axis, good: str | None, bad: str | None) -> tuple[Version | None, Version | None]:
    good_end = None if good is None else axis.find(good)
    bad_end = None if bad is None else axis.find(bad)
    if good_end and good_end == bad_end:
        raise UsageError(f"--good and --bad are both {good_end}: give two releases.")
    return good_end, bad_end


def _flags_of_the_search(
    axis: Axis, good: Version | None, bad: Version | None, settings: Settings
) -> list[str]:
    """List the flags that decide what is seen on each release."""
    flags = list(axis.flags)
    if good:
        flags += ["--good", str(good)]
    if bad:
        flags += ["--bad", str(bad)]
    return flags + settings.flags + axis.lab(axis.finals[-1]).spec().options.flags


def _path_of_the_journal(target: Target, flags: list[str], options: Options) -> Path:
    """Name the file from which this search, and no other, carries on after an interruption."""
    files = state_of([*options.data, *options.requirements])
    identity = digest(target.fingerprint, target.test, flags, files)
    return cache_folder("bisections") / f"{identity}-{_JOURNAL_VERSION}.jsonl"


def _with_swaps(boundary: Boundary, history: History, target: Target, axis: Axis) -> Boundary:
    """Find whether a package is to blame, and if so which of its versions."""
    before, after = history.sides_of(boundary)
    bad, good = (before, after) if after.is_absent else (after, before)
    versions = {}  # of each suspect: on the bad side, and on the good one
    for package in dict.fromkeys([*boundary.suspects, *USUAL_SUSPECTS]):
        old, new = boundary.differences.get(package, (None, None))
        if old and new:
            versions[package] = (old, new) if bad is before else (new, old)
    # Another Python means another gigabyte, so it goes last.
    order = sorted(versions, key=lambda package: package == "python")
    groups = [[swap_of(package, *versions[package])] for package in order]
    found = blame(history.bug, target, axis.labs, bad, good, groups)
    swaps = []
    for tried in found.tried:
        package = tried.intervention.name
        on_the_bad, on_the_good = versions[package]
        given = on_the_good if tried.host is bad.lab else on_the_bad
        swaps.append(Swap(package, given, tried.host.title, tried.effect.value))
    within = []
    if found.cause:
        package, settings = found.cause.intervention.name, history.bug.settings
        inner = found.cause.host, package, *versions[package]
        within = within_package(settings, target, axis.labs, *inner, nightly=axis.with_nightlies)
    return replace(boundary, swaps=swaps, within=within)


def _mark_for(history: History, axis: Axis) -> tuple[str, list[str]]:
    """Write the `affects` mark. A range stays open only if the last release that way was tried."""
    fails = {
        version: not sighting.is_absent
        for version, sighting in history.sightings.items()
        if sighting.state is not None and not version.is_prerelease
    }
    caveats = []
    oldest, newest = min(fails, default=None), max(fails, default=None)
    older = [version for version in axis.finals if oldest and version < oldest]
    if oldest and fails[oldest] and older:
        fails[older[-1]] = False
        caveats.append(f"The mark starts at {oldest}: nothing is known of older releases.")
    ranges = ranges_of(fails)
    if newest and fails[newest] and newest < axis.finals[-1]:
        ranges[-1] += f",<={newest}"
        caveats.append(f"The mark ends at {newest}: nothing is known of newer releases.")
    return mark_of(ranges, device=axis.labs.options.device), caveats


def _command(name: str, target: Target, flags: list[str], corpus: Path | None) -> str:
    """Write the command that repeats the search."""
    words = [name, *flags]
    if isinstance(target, Project) and not target.command.notebook:
        words = [*flags, "--", *target.command.words]
    elif corpus and not Path(name.partition("::")[0]).exists():
        words.append(f"--corpus={corpus}")
    return shlex.join(["tfrepro", "bisect", *words])
