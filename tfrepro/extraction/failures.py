"""Finds the plan for a call that raises, crashes or hangs."""

import ast
import re
from dataclasses import replace

from tfrepro.extraction.bench import Bench
from tfrepro.extraction.search import smallest
from tfrepro.model import Symptom
from tfrepro.model.symptom import stable_words
from tfrepro.replay.naming import KNOWN_PARAMETERS
from tfrepro.replay.plan import Plan
from tfrepro.replay.record import Record
from tfrepro.replay.starts import plans_for

_MOST_WORDS = 25  # of a message, that a script's must have too
_LEAST_HANG = 3.0
_LONGEST_READ = 300  # of a message. What follows tends to describe the arguments
_QUOTED_NAME = re.compile(r"['\"`]\*{0,2}([A-Za-z_]+)['\"`]")


def plan_for_a_failure(record: Record, symptom: Symptom, bench: Bench) -> tuple[Plan, str] | None:
    """Give the smallest plan that fails as the project did, and passes on the good release.

    With it comes a pattern that its error must go on matching.
    """
    is_the_same = _SameFailure(record, symptom)
    limit = _LEAST_HANG if symptom.kind == "timeout" else None

    def shows(plan: Plan) -> bool:
        if symptom.kind == "timeout" and not bench.passes_on_the_good(plan.content):
            return False  # which is found out sooner
        timeout = limit and min(bench.timeout, _time_for_a_hang(plan, bench))
        return is_the_same(plan, bench.run(plan.content, bench.bad, timeout).symptom)

    def holds(plan: Plan) -> bool:
        return _uses_the_library(plan) and shows(plan) and bench.passes_on_the_good(plan.content)

    for plan in plans_for(record, record.failing):
        if bench.is_out_of_time():
            break
        bench.tries += 1
        if not (_uses_the_library(plan) and shows(plan)):
            continue
        # The good release goes on where the record ends.
        variants = [plan, replace(plan, ending="input"), replace(plan, ending="nothing")]
        variants += [replace(variant, follows_plain_values=True) for variant in variants]
        for variant in {variant.content: variant for variant in variants}.values():
            if bench.passes_on_the_good(variant.content) and (variant is plan or shows(variant)):
                is_the_same.keep_the_quoted(bench.run(variant.content, bench.bad, limit).symptom)
                return smallest(variant, holds, bench), is_the_same.pattern
    return None


def _time_for_a_hang(plan: Plan, bench: Bench) -> float:
    """Allow several times what the good release takes. Without one, only --timeout can tell."""
    if bench.good is None:
        return bench.timeout
    return _LEAST_HANG + 4 * bench.run(plan.content, bench.good).seconds


def _uses_the_library(plan: Plan) -> bool:
    imports = (
        node for node in ast.walk(plan.tree) if isinstance(node, ast.Import | ast.ImportFrom)
    )
    return any("tensorflow" in (text := ast.unparse(node)) or "keras" in text for node in imports)


class _SameFailure:
    """Tells whether a script fails as the project did: in its last statement, in the same words.

    The words are those of the innermost call that failed, since Keras and AutoGraph add their own
    on the way out. The project's names may be among them, and are not looked for.
    """

    def __init__(self, record: Record, symptom: Symptom) -> None:
        self._symptom = symptom
        errors = [step.error for step in record.failing if step.error]
        self._names = {symptom.name, *(name for name, _ in errors)}
        self._own = {step.own_name for step in record.steps.values()}
        parameters = {step.signature.strip("*").partition("=")[0] for step in record.steps.values()}
        self._own |= (parameters - KNOWN_PARAMETERS) | {name for _, name in record.stores}
        error = Symptom("exception", "", errors[-1][1] if errors else symptom.message)
        self._words = self._words_of(error)[:_MOST_WORDS]
        code = " ".join(step.code or "" for step in record.steps.values())
        texts = {*re.findall(r"'(\w+)'", re.sub(r"_library\(.*?\)", "", code)), *self._own}
        texts |= {re.sub(r"(?<=.)([A-Z][a-z])", r"_\1", name).lower() for name in self._own}
        quoted = _QUOTED_NAME.finditer(error.cause[:_LONGEST_READ])
        self._quoted = [found[0] for found in quoted if found[1] not in texts]
        self.pattern = ""

    def keep_the_quoted(self, seen: Symptom | None) -> None:
        """From now on, also ask for the names that both the project's error and this one quote."""
        shared = [name for name in self._quoted if seen and name in seen.cause]
        if seen and seen.kind == "exception":
            wanted = "".join(f"(?=.*{re.escape(name)})" for name in shared)
            self.pattern = f"(?s)^{re.escape(seen.name)}{wanted}"

    def __call__(self, plan: Plan, seen: Symptom | None) -> bool:
        if seen is None or seen.kind != self._symptom.kind or seen.name not in self._names:
            return False
        if seen.stack and seen.stack[0].line < _line_of_the_last_statement(plan):
            return False
        if not seen.matches(self.pattern):
            return False
        if seen.hit_a_limit:
            return True
        if seen.kind == "signal" and _innermost(seen) != _innermost(self._symptom):
            return False
        words = iter(self._words_of(seen))
        return all(word in words for word in self._words)

    def _words_of(self, symptom: Symptom) -> list[str]:
        return [word for word in stable_words(symptom.cause) if word not in self._own]


def _innermost(symptom: Symptom) -> str:
    return symptom.calls[-1].function if symptom.calls else ""


def _line_of_the_last_statement(plan: Plan) -> int:
    last = ast.unparse(ast.Module(plan.tree.body[-1:], [])).strip()
    return plan.content.count(b"\n") - last.count("\n")
