"""What does the target print, without what differs from run to run or from NumPy to NumPy?"""

import itertools
import math
import re
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from tfrepro.errors import Inconclusive, ToolError
from tfrepro.model import Outcome, Verdict
from tfrepro.model.units import format_size
from tfrepro.question.base import Answer, Question, Settings, Side
from tfrepro.targets import Target
from tfrepro.trials.lab import Lab
from tfrepro.trials.trial import LONGEST_OUTPUT

Token = str | int | float

_UNSTEADY = "prints something else each time: seed its random numbers"
_LOG_LINE = re.compile(
    r"(?m)^(?:\d{4}-\d\d-\d\d [\d:.]+: [IWEF] |[IWEF]\d{4} [\d:.]+ |[IWEF] tensorflow/|"
    r"(?:INFO|WARNING|ERROR):(?:tensorflow|absl):|WARNING: All log messages).*"
)
_REWRITES = [
    (r"\x1b\[[\d;]*[A-Za-z]", ""),
    (r"(?m)^.*[\r\x08](?!$)", ""),  # what a progress bar has overwritten
    (r"\[[=>.]{10,}\]|[━─]{10,}", ""),
    (r"(?<=at )0x[0-9a-fA-F]+\b|\b0x[57f][0-9a-f]{11}\b", "ADDRESS"),
    (r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d(?::\d\d(?:[.,]\d+)?)?|\b\d\d:\d\d:\d\d(?:\.\d+)?", "TIME"),
    (r"\b\d+(?:\.\d+)?(?:e-\d+)? ?(?:[nuµm]?s|secs?|seconds)\b(?:/\w+)?", "DURATION"),
    (r"(?:/tfrepro-\w+(?:/tmp\w+)?|/tmp(?=/\.))/(?:\.tmp(?:/\w+)?)?", "/SCRATCH/"),
    (r"(?<=Tensor: )id=\d+, ", ""),  # eager tensors showed one until 2.1
    (r"\bnp\.(True|False)_", r"\1"),
    (r"\bnp\.(?:u?int|float|complex|longdouble|str_|bytes_)\d*\(([^()]*)\)", r"\1"),
    (r"(?<=\]),\s+dtype=bool(?=\))", ""),
    (r"(\barray\([^()]*\.\.\.[^()]*\]),\s+shape=\([\d, ]+\)", r"\1"),  # NumPy 2.2 added it
    (r"\.\.\.,", "..."),
]
_TOKEN = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|[^\W\d]\w*|\S")

_RELATIVE = 1e-5
_DAY = 24 * 3600


def tokens_of(output: str, release: str = "") -> list[Token]:
    text = _LOG_LINE.sub("", output.replace("\r\n", "\n"))
    if release:  # most reports print it
        spellings = {
            release,
            release.replace("rc", "-rc").replace(".dev", "-dev"),
            release.split(".post")[0],
        }
        pattern = "|".join(map(re.escape, sorted(spellings, key=len, reverse=True)))
        text = re.sub(rf"(?<![\d.])(?:{pattern})(?![\d])", "RELEASE", text)
    for pattern, replacement in _REWRITES:
        text = re.sub(pattern, replacement, text)
    return [_as_number(token) for token in _TOKEN.findall(text)]


def _as_number(token: str) -> Token:
    if not re.match(r"[-+]?\.?\d", token) or len(token) > 100:
        return token
    if re.fullmatch(r"[-+]?\d+", token):
        return int(token)
    return "TIME" if abs(float(token) - time.time()) < _DAY else float(token)


def same(one: Sequence[Token], other: Sequence[Token]) -> bool:
    return len(one) == len(other) and all(map(_same_token, one, other))


def _same_token(one: Token, other: Token) -> bool:
    if isinstance(one, str) or isinstance(other, str) or type(one) is type(other) is int:
        return one == other
    # NumPy rounds to eight decimals, and gives the tiniest float32 values as few digits as one.
    size = min(abs(one), abs(other))
    last_decimal = 1.01e-8 if size >= 1e-4 else 7.1e-46 if size >= 1e-45 else 0
    return math.isclose(one, other, rel_tol=_RELATIVE, abs_tol=last_decimal)


@dataclass(frozen=True, eq=False)
class Printed:
    """What a script printed on a release, and how it ended."""

    text: str
    release: str
    tokens: list[Token]
    ending: str | None = None

    @classmethod
    def of(cls, stdout: str, release: str, ending: str | None = None) -> Self:
        text = stdout.rstrip() + (f"\n[fails with {ending}]" if ending else "")
        return cls(text, release, tokens_of(text, release), ending)

    def is_like(self, other: "Printed | None") -> bool:
        return other is not None and same(self.tokens, other.tokens)

    def first_tokens_unlike(self, other: "Printed") -> tuple[Token, ...]:
        pairs = itertools.zip_longest(self.tokens, other.tokens, fillvalue="")
        return next((pair for pair in pairs if not _same_token(*pair)), ())

    def first_lines_unlike(self, other: "Printed") -> tuple[str, str]:
        sides = [
            (
                (line.strip(), t)
                for line in each.text.splitlines()
                if (t := tokens_of(line, each.release))
            )
            for each in (self, other)
        ]
        pairs = itertools.zip_longest(*sides, fillvalue=("(nothing)", []))
        unlike = ((left, right) for (left, a), (right, b) in pairs if not same(a, b))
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
            if not any(_same_token(own, each) for each in [*printed.tokens, ""]):
                return []  # without waiting for the other release
            if fresh and lab is bad:
                self.shown = self._last
            found.append(printed)
        return found if same(found[0].first_tokens_unlike(found[1]), self._difference) else []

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
