"""Tells whether a script fails as the project did, though it shares no line with it."""

import ast
import re

from tfrepro.model import Symptom
from tfrepro.model.symptom import stable_words
from tfrepro.replay.naming import KNOWN_PARAMETERS
from tfrepro.replay.plan import Plan
from tfrepro.replay.record import Record

_MOST_WORDS = 25  # of a message, that a script's must have too
_SHORT_TEXT = 2  # characters, which may be in a message by chance
_LONGEST_READ = 300  # of a message. What follows tends to describe the arguments
_QUOTED_NAME = re.compile(r"['\"`]\*{0,2}([A-Za-z_]+)['\"`]")


class SameFailure:
    """The same failure is in the script's last statement, with the same class and words.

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
        code = re.sub(r"_library\(.*?\)", "", " ".join(s.code or "" for s in record.steps.values()))
        texts = set(re.findall(r"'([^']+)'", code))
        # A text of the project's that the message repeats must be free to go.
        repeated = [text for text in texts if len(text) > _SHORT_TEXT and text in error.message]
        self._own.update(word for text in repeated for word in stable_words(text))
        self._words = self._words_of(error)[:_MOST_WORDS]
        texts |= self._own
        texts |= {re.sub(r"(?<=.)([A-Z][a-z])", r"_\1", name).lower() for name in self._own}
        quoted = _QUOTED_NAME.finditer(error.cause[:_LONGEST_READ])
        self.quoted = [
            found[0]
            for found in quoted
            if found[1] not in texts and not any(found[1] in text for text in repeated)
        ]
        self.pattern = ""

    def quoted_in(self, seen: Symptom) -> list[str]:
        """List the names that both errors quote. Some may be made up anew in each run."""
        return [name for name in self.quoted if name in seen.cause]

    def insist_on(self, seen: Symptom | None) -> None:
        """From now on, also ask for this error's class and the names that it shares."""
        if seen and seen.kind == "exception":
            wanted = "".join(f"(?=.*{re.escape(name)})" for name in self.quoted_in(seen))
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
