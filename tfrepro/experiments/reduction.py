"""Finds the smallest script that still has a bug, with the guards that keep that honest."""

import ast
import functools
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from tfrepro import progress
from tfrepro.algorithms.reduction import Reducer
from tfrepro.bugs import Bug
from tfrepro.errors import Inconclusive
from tfrepro.experiments.evidence import confirmed, is_absent_in_the_good_lab, shows_in_the_bad_lab
from tfrepro.model.units import counted
from tfrepro.shrinking import tiers_of_passes
from tfrepro.shrinking.draft import Draft, Edit
from tfrepro.shrinking.slices import calls_tensorflow
from tfrepro.source.rewriting import expression, formatted, rewritten
from tfrepro.targets import Script
from tfrepro.trials.damage import damage_by
from tfrepro.trials.machine import cores

_MOST_JOBS = 4  # tries beside a successful one are wasted
_MOST_ATTEMPTS = 3
_PATIENCE = 30.0  # seconds for a smaller script's cost. One that needs more has lost too much of it


@dataclass(frozen=True)
class Shrunk:
    """The smallest script that was confirmed, formatted."""

    script: Script
    bug: Bug  # as that script showed it, in new processes
    tries: int
    finished: bool  # False if the time ran out first
    advice: list[str]  # on running it, and on shrinking it further
    still_shows: Callable[[bytes], bool]  # confirms it once more, with other values in its text


def shrink(
    bug: Bug,
    script: Script,
    *,
    minutes: float = 10,
    jobs: int | None = None,
    must_keep: frozenset[int] | None = None,
    with_values: bool = True,
    with_numbers: bool = True,
    is_guarded: bool = False,
    on_step: Callable[[bytes], None] = lambda content: None,
    finish: Callable[[bytes], bytes] = formatted,
) -> Shrunk:
    """Shrink the script on which the bug was established, or raise `Inconclusive`.

    `must_keep` has the lines that the bug rests on, if that is not just the one that fails.
    Only `with_values` may a call be replaced by the value that it gave.
    Only `with_numbers` may a number be made smaller.
    If it `is_guarded`, all that a failing check depends on stays, even with a good release.
    `on_step` gets each smaller script as it is found, before any is confirmed.
    `finish` gives a result its last form, with the same statements.
    """
    variants = Variants(bug, script, must_keep, finish)
    variants.is_guarded |= is_guarded
    started, lines = time.monotonic(), count_lines(script.source.content)

    def show(draft: Draft) -> None:
        nonlocal lines
        on_step(draft.content)
        if count_lines(draft.content) != lines:
            lines, seconds = count_lines(draft.content), time.monotonic() - started
            tries = counted(reducer.tries, "try", "tries")
            progress.say(f"{counted(lines, 'line')} after {tries}, {seconds:.0f} s")

    reducer = Reducer(
        variants.start,
        variants.holds,
        allows=variants.allows,
        out_of_time=lambda: time.monotonic() > started + 60 * minutes,
        on_step=show,
        jobs=1 if bug.is_timed else jobs or min(cores(), _MOST_JOBS),
    )
    tiers = tiers_of_passes(variants.output_of if with_values else None, with_numbers=with_numbers)
    finished = False
    for attempt in range(_MOST_ATTEMPTS + 1):
        if attempt < _MOST_ATTEMPTS:
            finished = reducer.run(tiers)
        progress.say("Confirming the result in a new process")
        if found := variants.confirmed(reducer.best):
            assert found.target
            result = found.target.require_script()
            recheck = functools.partial(variants.still_shows, reducer.best)
            return Shrunk(result, found, reducer.tries, finished, variants.advice, recheck)
        if len(reducer.steps) == 1:
            break
        progress.say("It does not hold up: going back to the last step that does")
        reducer.step_back(lambda draft: bool(variants.confirmed(draft)))
        variants.bug = variants.bug.stricter()
    raise Inconclusive("The bug showed, but does not hold up in new processes: try --fresh.")


def refuse_a_version_check(bug: Bug, script: Script) -> None:
    """Raise `Inconclusive` if the script fails only because it checks the version."""
    Variants(bug, script)


def count_lines(content: bytes) -> int:
    """Count the lines that are not blank."""
    return sum(bool(line.strip()) for line in content.splitlines())


def traceable(script: Script) -> Script:
    """Give the script to establish a bug on, so that its variants share a worker with it."""
    return _as_script(script, Draft(script.source.require_python(), script.source.content))


def _as_script(original: Script, draft: Draft) -> Script:
    source = original.source.revised(draft.content)
    return replace(original, source=source, origins=draft.origins_at)


class Variants:
    """Judges edited forms of one script. Raises `Inconclusive` if it only checks the version."""

    def __init__(
        self,
        bug: Bug,
        script: Script,
        must_keep: frozenset[int] | None = None,
        finish: Callable[[bytes], bytes] = formatted,
    ) -> None:
        self._script, self._bad, self._finish = script, bug.shown.lab, finish
        start = Draft(script.source.require_python(), script.source.content)
        self.bug = replace(bug, target=_as_script(script, start))
        symptom = bug.shown.symptom
        stack = symptom.stack if symptom else ()
        own_lines = [frame.line for frame in stack if frame.file == script.source.path.name]
        if own_lines:
            start = start.failing_at(own_lines[-1])
        self._needs_tensorflow = calls_tensorflow(start.names, start.failing)
        self.start = start if must_keep is None else replace(start, culprit=must_keep)
        self.is_guarded = bool(symptom and symptom.is_own_check and not bug.good)
        self._has_met_harm = False  # until then only a result is checked for it, to save trials
        self._lab_checks = (shows_in_the_bad_lab, is_absent_in_the_good_lab)
        if self._is_a_version_check(self.start):
            raise Inconclusive(
                "The script fails only because it checks the version: mend it first."
            )

    @property
    def advice(self) -> list[str]:
        advice = []
        if self.is_guarded and not self.bug.good:
            advice.append(
                "Only a good release can tell a wrong value from a wrong check, so all that the "
                "failing check depends on was kept. Give --good to shrink that too."
            )
        packages = [package for package in self._script.requirements if package != "pytest"]
        if packages:
            advice.append(f"It ran with what the notebook installs: {', '.join(packages)}.")
        return advice

    def allows(self, draft: Draft, edit: Edit) -> bool:
        """Refuse an edit that could turn a wrong value into a wrong check."""
        if not self.is_guarded or edit.lossless:
            return True
        return bool(draft.failing) and not draft.touches_the_relevant(edit)

    def holds(self, draft: Draft) -> bool:
        """Check quickly that a draft has the bug."""
        if self._needs_tensorflow and not calls_tensorflow(draft.names, draft.failing):
            return False
        if not self._is_right_in_both_labs(draft) or self._is_a_version_check(draft):
            return False
        return not (self._has_met_harm and self._does_new_harm(draft))

    def confirmed(self, draft: Draft, *, is_formatted: bool = False) -> Bug | None:
        """Format a draft, and give the bug as it shows there in new processes."""
        bug, settings = self.bug, self.bug.settings
        if draft is not self.start and self._does_new_harm(draft):
            self._has_met_harm = True
            return None
        if draft is not self.start and not is_formatted:
            patience = min(settings.patience, _PATIENCE)
            bug = replace(bug, settings=replace(settings, patience=patience))
        if not is_formatted:
            draft = replace(draft, content=self._finish(draft.content))
        found = confirmed(bug, _as_script(self._script, draft))
        return found and replace(found, settings=settings)

    def still_shows(self, draft: Draft, content: bytes) -> bool:
        """Confirm a draft with another text, which has the same statements."""
        return self.confirmed(replace(draft, content=content), is_formatted=True) is not None

    def output_of(self, content: bytes) -> str:
        """Run some code in the script's place, and give what it prints."""
        script = _as_script(self._script, replace(self.start, content=content))
        return script.run(self._bad, timeout=self.bug.timeout).stdout

    def _is_right_in_both_labs(self, draft: Draft) -> bool:
        """Begin with the lab that refused the last draft, since it tends to refuse the next."""
        script = _as_script(self._script, draft)
        first, second = self._lab_checks
        if not first(self.bug, script):
            return False
        if not second(self.bug, script):
            self._lab_checks = (second, first)
            return False
        return True

    def _does_new_harm(self, draft: Draft) -> bool:
        """Tell whether it destroys a file that the original spares. Someone will run it bare."""
        if self._script.source.alone:
            return False
        return not all(
            any(map(path.is_relative_to, self._damage_by_the_original))
            for path in self._damage_by(draft)
        )

    @functools.cached_property
    def _damage_by_the_original(self) -> set[Path]:
        return self._damage_by(self.start)

    def _damage_by(self, draft: Draft) -> set[Path]:
        return damage_by(self._script.source.revised(draft.content), self._bad, self.bug.timeout)

    def _is_a_version_check(self, draft: Draft) -> bool:
        """Tell whether the good release fails too, once it gives the bad one's version."""
        mentions = list(_version_mentions(draft))
        if not mentions or self.bug.good is None or self.bug.compares_labs:
            return False
        version = expression(repr(str(self._bad.version)))
        tree = rewritten(draft.tree, dict.fromkeys(mentions, version))
        posed = replace(draft, tree=tree, content=ast.unparse(tree).encode())
        return bool(self.bug.look(_as_script(self._script, posed), self.bug.good.lab).shows)


def _version_mentions(draft: Draft) -> Iterator[ast.AST]:
    for node in ast.walk(draft.tree):
        is_version = isinstance(node, ast.Attribute) and node.attr in ("__version__", "VERSION")
        if is_version and draft.names.module_of(node) == "tensorflow":
            yield node
