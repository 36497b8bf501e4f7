"""A question that was established on a script, with the guards that keep shrinking honest."""

import ast
import functools
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from tfrepro.errors import Inconclusive
from tfrepro.question import Question
from tfrepro.question.symptom import SymptomQuestion
from tfrepro.shrinking.draft import Draft, Edit
from tfrepro.shrinking.slices import calls_tensorflow
from tfrepro.source.rewriting import expression, rewritten
from tfrepro.targets import Script
from tfrepro.trials.damage import damage_by
from tfrepro.trials.lab import Lab


class Bug:
    def __init__(self, question: Question, script: Script, bad: Lab, good: Lab | None) -> None:
        """Raises `Inconclusive` unless the script shows the bug on `bad`, and not on `good`."""
        self.question, self.bad, self.good, self._script = question, bad, good, script
        start = Draft(script.source.require_python(), script.source.content)
        question.establish(self._as_target(start), bad, good)
        is_a_failure = isinstance(question, SymptomQuestion) and question.shown
        symptom = question.shown.symptom if question.shown and is_a_failure else None
        own = [
            f.line for f in (symptom.stack if symptom else ()) if f.file == script.source.path.name
        ]
        self.start = start.failing_at(own[-1]) if own else start
        self._has_met_harm = False  # until then only a result is checked for it, to save trials
        self._needs_tensorflow = calls_tensorflow(self.start.names, self.start.failing)
        self._is_guarded = bool(symptom and symptom.is_own_check and not good)
        if self._is_a_version_check(self.start):
            raise Inconclusive(
                "The script fails only because it checks the version: mend it first."
            )

    @property
    def advice(self) -> list[str]:
        """On running the result, and on shrinking it further."""
        guarded = (
            "Only a good release can tell a wrong value from a wrong check, so all that the "
            "failing check depends on was kept. Give --good to shrink that too."
        )
        packages = [each for each in self._script.source.requirements if each != "pytest"]
        needs = f"It ran with what the notebook installs: {', '.join(packages)}."
        return [guarded] * self._is_guarded + [needs] * bool(packages)

    def allows(self, draft: Draft, edit: Edit) -> bool:
        if not self._is_guarded or edit.lossless:
            return True
        return bool(draft.failing) and not draft.touches_the_relevant(edit)

    def holds(self, draft: Draft) -> bool:
        return (
            (not self._needs_tensorflow or calls_tensorflow(draft.names, draft.failing))
            and self.question.holds(self._as_target(draft), self.bad, self.good)
            and not self._is_a_version_check(draft)
            and not (self._has_met_harm and self._does_new_harm(draft))
        )

    def confirm(self, draft: Draft) -> bool:
        if self._does_new_harm(draft):
            self._has_met_harm = True
            return False
        return self.question.confirm(self._as_target(draft), self.bad, self.good)

    def _does_new_harm(self, draft: Draft) -> bool:
        """Whether it destroys a file that the original spares. Someone will run it uncontained."""
        if self._script.source.alone or draft.content == self.start.content:
            return False
        return not all(
            any(map(path.is_relative_to, self._damage_by_the_original))
            for path in self._damage_by(draft)
        )

    @functools.cached_property
    def _damage_by_the_original(self) -> set[Path]:
        return self._damage_by(self.start)

    def _damage_by(self, draft: Draft) -> set[Path]:
        return damage_by(self._as_target(draft).source, self.bad, self.question.timeout)

    def shows_on(self, lab: Lab, draft: Draft) -> bool:
        return self.question.shows_on(self._as_target(draft), lab, self.bad, self.good)

    def output_of(self, content: bytes) -> str:
        script = replace(self._as_target(self.start), source=self._script.source.revised(content))
        return script.run(self.bad, timeout=self.question.timeout).stdout

    def _as_target(self, draft: Draft) -> Script:
        source = self._script.source.revised(draft.content)
        return replace(self._script, source=source, origins=draft.origins_at)

    def _is_a_version_check(self, draft: Draft) -> bool:
        """Whether the good release fails too, once it gives the bad one's version as its own."""
        mentions = list(_version_mentions(draft))
        if not (mentions and self.good and isinstance(self.question, SymptomQuestion)):
            return False
        tree = rewritten(
            draft.tree, dict.fromkeys(mentions, expression(repr(str(self.bad.version))))
        )
        posed = replace(draft, tree=tree, content=ast.unparse(tree).encode())
        return bool(self.question.shows(self._as_target(posed), self.good))


def _version_mentions(draft: Draft) -> Iterator[ast.AST]:
    for node in ast.walk(draft.tree):
        is_version = isinstance(node, ast.Attribute) and node.attr in ("__version__", "VERSION")
        if is_version and draft.names.module_of(node) == "tensorflow":
            yield node
