"""The criterion for a script that raises, crashes or hangs."""

import ast
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from tfrepro.bisect.flaky import lowest_rate
from tfrepro.errors import Untestable
from tfrepro.minimize.criteria import Criterion, with_culprit, words_of
from tfrepro.minimize.program import Edit, Program, expression, rewritten
from tfrepro.minimize.slices import calls_tensorflow
from tfrepro.trials import Symptom, Verdict
from tfrepro.trials.lab import Lab
from tfrepro.trials.scripts import ScriptRun, judge

# Looking for a bug that did not show at once, and for one that comes and goes, gets this much.
_SECONDS_TO_FIND, _MOST_TO_FIND = 10.0, 30
_SECONDS_TO_LOOK, _MOST_LOOKS = 2.0, 10
_FAILURES_FOR_A_RATE, _MOST_FOR_A_RATE = 6, 100
_RISK_OF_A_MISS, _RISK_OF_A_FALSE_PASS = 0.1, 0.01
_SHORTEST_HANG = 0.5


@dataclass(frozen=True)
class Signature:
    """What must stay the same, besides the statement."""

    name: str
    words: tuple[str, ...] = ()
    raiser: tuple[str, ...] = ()  # the library's file and function

    @classmethod
    def of(cls, symptom: Symptom) -> Self:
        if is_own_check(symptom) or symptom.kind in ("timeout", "memory"):
            return cls(symptom.name)
        frames = re.findall(r'File ".*?([^/"]+)", line \d+, in (\w+)', symptom.traceback)
        is_known = frames and symptom.kind == "exception" and not symptom.raised_by_script
        message = str(replace(symptom, statement=""))
        return cls(symptom.name, tuple(words_of(message)), frames[-1] if is_known else ())


def is_own_check(symptom: Symptom) -> bool:
    """Whether the script judged a value, rather than TensorFlow failing by itself."""
    stops = symptom.raised_by_script and symptom.statement.startswith("raise")
    return (
        stops or symptom.kind == "exit" or bool({"AssertionError", "SystemExit"} & {*symptom.bases})
    )


class SameFailure(Criterion):
    def __init__(self, path: Path, bad: Lab, good: Lab | None, expect: str | None) -> None:
        super().__init__(path, bad, good)
        self._expect = expect
        self._hits, self._trials = 1, 1  # a try must show the bug this often in this many
        self._passes = 1  # and stay clean this often on the good release
        self._looks = 1
        self._is_guarded = False

    def establish(self, program: Program) -> Program:
        run, misses = self._find(program)
        assert run.symptom
        symptom, self.shown = run.symptom, run
        self._signature = Signature.of(symptom)
        program = with_culprit(program, symptom.line)
        self._needs_tensorflow = calls_tensorflow(program.names, program.failing)
        self.expected, self.actual = "it runs to its end", str(symptom)
        if symptom.kind == "timeout":
            self._timeout = self._time_to_hang(program, run.seconds)
        else:
            self._allow_for(run.seconds)
            self._looks = max(2, min(_MOST_LOOKS, int(_SECONDS_TO_LOOK / (run.seconds + 0.05))))
        self._learn_the_rate(program, misses)
        if self.good:
            self._check_the_good(program, self.good)
        elif is_own_check(symptom):
            self._is_guarded = True
            self.advice.append(
                "Only a good release can tell a wrong value from a wrong check, so all that the "
                "failing check depends on was kept. Give --good to shrink that too."
            )
        return program

    def allows(self, program: Program, edit: Edit) -> bool:
        if not self._is_guarded or edit.lossless:
            return True
        return bool(program.failing) and not program.touches_the_relevant(edit)

    def holds(self, program: Program) -> bool:
        if self._needs_tensorflow and not calls_tensorflow(program.names, program.failing):
            return False
        return (
            self._shows_often(program, self._hits, self._trials, timeout=self._timeout)
            and self._is_clean_on_the_good(program, self._passes)
            and not self._is_a_version_check(program)
        )

    def confirm(self, program: Program) -> bool:
        is_steady = self._hits == self._trials
        looks = (self._looks, self._looks) if is_steady else (self._hits, 2 * self._trials)
        return (
            self._shows_often(program, *looks, timeout=self._timeout)
            and self._shows_often(program, 1, 1 if is_steady else self._trials, fresh=True)
            and self._is_clean_on_the_good(program, max(self._passes, self._looks) - 1)
            and self._is_clean_on_the_good(program, 1, fresh=True)
        )

    def shows_on(self, lab: Lab, program: Program) -> bool:
        for _ in range(self._passes):
            run = self._run(lab, program.content)
            if run.verdict == Verdict.CLEAN:
                continue
            line = run.symptom.line if run.symptom else None
            is_known = self._is_the_bug(program, run) or run.verdict == Verdict.REPRODUCED
            if is_known and (not program.culprit or program.culprit & program.origins_at(line)):
                return True
            raise Untestable(run.reason or f"it fails elsewhere: {run.symptom}")
        return False

    def be_stricter(self) -> None:
        """Such as after the loss of a seed, which makes a steady bug a matter of luck."""
        if self._signature.name == "Timeout":
            self._timeout = 4 * (self._timeout or _SHORTEST_HANG)
        else:
            self._hits, self._trials, self._passes = (
                3 * self._hits,
                3 * self._trials,
                3 * self._passes,
            )

    def _find(self, program: Program) -> tuple[ScriptRun, int]:
        """The first run that shows a bug, and the number of clean ones before it."""
        seconds = 0.0
        for misses in range(_MOST_TO_FIND):
            run = self._run(self.bad, program.content)
            verdict, reason = judge(run.symptom, self._expect)
            if run.verdict == Verdict.UNTESTABLE and not run.symptom:
                verdict, reason = run.verdict, run.reason
            if verdict == Verdict.REPRODUCED:
                return run, misses
            if verdict != Verdict.CLEAN:
                raise self._no_bug(self.bad, f"is untestable: {reason}")
            if (seconds := seconds + run.seconds + 0.05) > _SECONDS_TO_FIND:
                break
        raise self._no_bug(
            self.bad,
            f"shows no bug in {misses + 1} run{'s' * (misses > 0)}: check --tf, or if it only "
            "prints or is slow, give --good with --on output or --on time.",
        )

    def _time_to_hang(self, program: Program, longest: float) -> float:
        """Twice what it takes to reach the statement that hangs. The result gets the full time."""
        seconds = _SHORTEST_HANG
        while seconds < longest / 2 and not self._shows(program, timeout=seconds):
            seconds *= 2
        return 2 * seconds

    def _learn_the_rate(self, program: Program, misses: int) -> None:
        hits = 1
        while hits < (_FAILURES_FOR_A_RATE if misses else self._looks):
            if hits + misses >= _MOST_FOR_A_RATE:
                break
            showed = bool(self._shows(program, timeout=self._timeout))
            hits, misses = hits + showed, misses + (not showed)
        if misses:
            rate, lowest = hits / (hits + misses), lowest_rate(hits, hits + misses)
            # Two hits, or else each lucky step could make the bug rarer, until it is gone.
            self._hits, self._trials = 2, 1 + math.ceil(-1.5 * math.log(_RISK_OF_A_MISS) / rate)
            self._passes = math.ceil(math.log(_RISK_OF_A_FALSE_PASS) / math.log1p(-lowest))
            self.notes.append(f"The bug is flaky: it showed in {hits} of {hits + misses} runs.")

    def _check_the_good(self, program: Program, good: Lab) -> None:
        for _ in range(self._passes):
            run = self._run(good, program.content)
            if run.verdict != Verdict.CLEAN:
                what = "fails too" if run.verdict == Verdict.REPRODUCED else "is untestable"
                cause = run.reason or run.symptom
                raise self._no_bug(
                    good, f"{what} ({cause}): `tfrepro bisect` finds a good release."
                )
        self._timeout_when_good = max(self._timeout or 0, 5 + 10 * run.seconds)
        if self._is_a_version_check(program):
            raise self._no_bug(self.bad, "fails only because it checks the version: mend it first.")
        self.expected += f", as on {good.version}"

    def _shows(
        self, program: Program, *, timeout: float | None = None, fresh: bool = False
    ) -> bool | None:
        """None if it fails in another way."""
        run = self._run(self.bad, program.content, timeout=timeout, fresh=fresh)
        if run.verdict == Verdict.CLEAN:
            return False
        if not self._is_the_bug(program, run):
            return None
        if fresh:
            self.shown, self.actual = run, str(run.symptom)
        return True

    def _is_the_bug(self, program: Program, run: ScriptRun) -> bool:
        symptom = run.symptom
        if not symptom or judge(symptom, self._expect)[0] != Verdict.REPRODUCED:
            return False
        in_place = not program.culprit or program.culprit & program.origins_at(symptom.line)
        return bool(in_place) and Signature.of(symptom) == self._signature

    def _shows_often(
        self,
        program: Program,
        hits: int,
        trials: int,
        *,
        timeout: float | None = None,
        fresh: bool = False,
    ) -> bool:
        while 0 < hits <= trials:
            if (showed := self._shows(program, timeout=timeout, fresh=fresh)) is None:
                return False
            hits, trials = hits - showed, trials - 1
        return hits == 0

    def _is_clean_on_the_good(self, program: Program, passes: int, *, fresh: bool = False) -> bool:
        return self.good is None or all(
            self._run(
                self.good, program.content, fresh=fresh, timeout=self._timeout_when_good
            ).verdict
            == Verdict.CLEAN
            for _ in range(passes)
        )

    def _is_a_version_check(self, program: Program) -> bool:
        """Whether the good release fails too, once it gives the bad one's version as its own."""
        if self.good is None or not (mentions := list(_version_mentions(program))):
            return False
        posing = dict.fromkeys(mentions, expression(repr(str(self.bad.version))))
        tree = rewritten(program.tree, posing)
        posed = replace(program, tree=tree, content=ast.unparse(tree).encode())
        return self._is_the_bug(posed, self._run(self.good, posed.content, timeout=self._timeout))


def _version_mentions(program: Program) -> Iterator[ast.AST]:
    for node in ast.walk(program.tree):
        is_version = isinstance(node, ast.Attribute) and node.attr in ("__version__", "VERSION")
        if is_version and program.names.module_of(node) == "tensorflow":
            yield node
