"""What does the target print, without what differs from run to run or from NumPy to NumPy?"""

import itertools
from dataclasses import dataclass
from typing import Self

from tfrepro.checks.printed import same_token, same_tokens, tokens_of, without_release
from tfrepro.errors import Inconclusive, ToolError
from tfrepro.model import Outcome, Verdict
from tfrepro.model.units import format_size
from tfrepro.question.base import Answer, Question, Settings, Side
from tfrepro.targets import Target
from tfrepro.trials.lab import Lab
from tfrepro.trials.trial import LONGEST_OUTPUT

_UNSTEADY = "prints something else each time: seed its random numbers"


@dataclass(frozen=True, eq=False)
class Printed:
    """What a script printed on a release, and how it ended."""

    text: str
    release: str
    tokens: list[str]
    ending: str | None = None

    @classmethod
    def of(cls, stdout: str, release: str, ending: str | None = None) -> Self:
        text = stdout.rstrip() + (f"\n[fails with {ending}]" if ending else "")
        return cls(text, release, tokens_of(without_release(text, release)), ending)

    def is_like(self, other: "Printed | None") -> bool:
        return other is not None and same_tokens(self.tokens, other.tokens)

    def first_tokens_unlike(self, other: "Printed") -> tuple[str, ...]:
        pairs = itertools.zip_longest(self.tokens, other.tokens, fillvalue="")
        return next((pair for pair in pairs if not same_token(*pair)), ())

    def first_lines_unlike(self, other: "Printed") -> tuple[str, str]:
        sides = [
            (
                (line.strip(), t)
                for line in each.text.splitlines()
                if (t := tokens_of(without_release(line, each.release)))
            )
            for each in (self, other)
        ]
        pairs = itertools.zip_longest(*sides, fillvalue=("(nothing)", []))
        unlike = ((left, right) for (left, a), (right, b) in pairs if not same_tokens(a, b))
        left, right = next(unlike, (self.text.strip(), other.text.strip()))
        alike = next((n for n, (a, b) in enumerate(zip(left, right, strict=False)) if a != b), 0)
        start = max(0, alike - 200)  # within a very long line
        return left[start : start + 400], right[start : start + 400]


class OutputQuestion(Question):
    """A state is the number of an output. A variant must keep the first word that differs."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._kinds: list[Printed] = []  # by state
        self._printed: dict[Lab, Printed] = {}

    @property
    def groups(self) -> list[dict[str, object]]:
        """Each output, the releases that print it, and its first line that the first one lacks."""
        states = [(self.answers[lab].state, each.release) for lab, each in self._printed.items()]
        return [
            {
                "releases": [release for state, release in states if state == number],
                "output": kind.text,
                "unlike": kind.first_lines_unlike(self._kinds[0])[0] if number else None,
            }
            for number, kind in enumerate(self._kinds)
        ]

    def survey(self, target: Target, lab: Lab) -> Outcome:
        try:
            answer = self.ask(target, lab)
        except ToolError as error:
            return Outcome.of_error(error)
        if answer.state is None and self._last.verdict.is_decided:
            return Outcome(Verdict.INCONCLUSIVE, reason=answer.detail)
        return self._last

    def ask(self, target: Target, lab: Lab, *, is_bad_end: bool = False) -> Answer:
        printed = self._print(target, lab)
        if printed is None and self._last.verdict.is_decided:
            reason = f"it prints over {format_size(LONGEST_OUTPUT)}, which is too much to compare"
            self.answers[lab] = Answer(None, Verdict.INCONCLUSIVE, reason)
        elif printed is None:
            self.answers[lab] = Answer.none(self._last)
        elif any(map(printed.is_like, self._kinds)) or printed.is_like(self._print(target, lab)):
            self._keep(lab, printed)
        else:
            self.answers[lab] = Answer(None, Verdict.INCONCLUSIVE, f"it {_UNSTEADY}")
        return self.answers[lab]

    def confirm_change(self, target: Target, one: Lab, other: Lab) -> None:
        for lab in (one, other):
            if not self._printed[lab].is_like(self._print(target, lab, fresh=True)):
                raise Inconclusive(f"On {lab.title} the script {_UNSTEADY}.")

    def contrast(self, one: Lab, other: Lab) -> tuple[str, str]:
        return self._printed[one].first_lines_unlike(self._printed[other])

    def establish(self, target: Target, bad: Lab, good: Lab | None) -> None:
        assert good, "an output is one against another"
        seconds = 0.0
        for lab in (good, bad):
            if (answer := self.ask(target, lab)).state is None:
                raise self._no_bug(lab, f"is {answer.verdict}: {answer.detail}.")
            seconds = max(seconds, self._last.seconds)
        self.shown = self._last
        self._endings = [self._printed[lab].ending for lab in (bad, good)]
        self._difference = self._printed[bad].first_tokens_unlike(self._printed[good])
        if not self._difference:
            raise self._no_bug(bad, f"prints the same as on {good.title}.")
        self._allow_for(seconds, bad)
        self._describe(bad, good)

    def holds(self, variant: Target, bad: Lab, good: Lab | None) -> bool:
        return bool(good and self._differing(variant, bad, good))

    def confirm(self, variant: Target, bad: Lab, good: Lab | None) -> bool:
        assert good
        forked, fresh = (self._differing(variant, bad, good, fresh) for fresh in (False, True))
        if not (forked and fresh and all(map(Printed.is_like, forked, fresh))):
            return False
        for lab, printed in zip((bad, good), fresh, strict=True):
            self._keep(lab, printed)
        self._describe(bad, good)
        return True

    def side_of(self, target: Target, lab: Lab, bad: Lab, good: Lab, *, fresh: bool) -> Side:
        """A third output is no cure, but may be a part of one."""
        printed = self._print(target, lab, fresh=fresh, timeout=None if fresh else self.timeout)
        if printed is None or printed.ending not in self._endings:
            return Side.neither(self._last)
        if printed.is_like(self._printed[good]):
            return Side(True)
        return Side(False) if lab is bad or printed.is_like(self._printed[bad]) else Side(None)

    def _differing(
        self, variant: Target, bad: Lab, good: Lab, fresh: bool = False
    ) -> list[Printed]:
        """What it prints in both labs, if that differs as the original's did."""
        found = []
        for lab, own, ending in zip((bad, good), self._difference, self._endings, strict=True):
            printed = self._print(variant, lab, fresh=fresh, timeout=self.timeout)
            if not printed or printed.ending != ending:
                return []
            if not any(same_token(own, each) for each in [*printed.tokens, ""]):
                return []  # without waiting for the other release
            if fresh and lab is bad:
                self.shown = self._last
            found.append(printed)
        return (
            found if same_tokens(found[0].first_tokens_unlike(found[1]), self._difference) else []
        )

    def _print(
        self, target: Target, lab: Lab, fresh: bool = False, timeout: float | None = None
    ) -> Printed | None:
        self._last = run = self._run(target, lab, fresh=fresh, timeout=timeout, whole_output=True)
        if run.is_cut or not run.verdict.is_decided:
            return None
        return Printed.of(run.stdout, str(lab.version), run.symptom.name if run.symptom else None)

    def _keep(self, lab: Lab, printed: Printed) -> None:
        self._printed[lab] = printed
        if not any(map(printed.is_like, self._kinds)):
            self._kinds.append(printed)
        state = next(n for n, kind in enumerate(self._kinds) if printed.is_like(kind))
        first_line = printed.text.strip().partition("\n")[0][:400]
        self.answers[lab] = Answer(state, f"output {state + 1}", first_line)

    def _describe(self, bad: Lab, good: Lab) -> None:
        actual, expected = self.contrast(bad, good)
        self.expected, self.actual = (
            f"as on {good.version}, it prints {expected}",
            f"it prints {actual}",
        )
