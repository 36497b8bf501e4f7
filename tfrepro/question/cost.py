"""Does the target take more time or memory in one lab than in another?

Costs are only ever compared in interleaved rounds, against the first lab that was asked. The first
one found to differ from it by the factor gives the size of the change, and from then on a lab goes
with whichever of the two it is nearer to.
"""

import ast
import contextlib
import math
import random
import re
from collections.abc import Hashable, Iterator
from typing import Any

from tfrepro.corpus import Case
from tfrepro.errors import Inconclusive, ToolError, Untestable, UsageError
from tfrepro.measure.comparison import Comparison, Timer, compare, format_ratio
from tfrepro.measure.repro import Repro, Workload, warmed_timer
from tfrepro.measure.sequential import Budget
from tfrepro.model import Outcome, Reproduced, Symptom, Verdict
from tfrepro.model.units import format_number
from tfrepro.question.base import Answer, Question, Settings, Side, key_of
from tfrepro.source.script import Source
from tfrepro.targets import Target
from tfrepro.trials import machine
from tfrepro.trials.lab import Lab

# Added to both sides, so that a ratio of two trifles, such as a fork's page faults, is near 1.
TRIFLE = {"time": 0.02, "memory": 30e6}
_LIKE, _UNLIKE = "like", "unlike"
_IS_THE_ANCHOR = "the others are compared with it"


class CostQuestion(Question):
    can_share_the_machine = False

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._cost, self._factor = settings.on, settings.factor
        self._call = _parse_call(settings.workload) if settings.workload else None
        self._budget = Budget(
            rounds=1000, patience=settings.patience, seconds=min(30, settings.patience)
        )
        self._anchor: Lab | None = None
        self._change: float | None = None  # the other side's cost over the anchor's
        self._rounds = 2  # for a variant
        self._cheap = 0.0  # the cost on the good release

    def survey(self, target: Target, lab: Lab) -> Outcome:
        """It is reproduced where it costs over the factor more than in the first lab."""
        try:
            if (anchor := self._anchor) is None:
                self._take_as_anchor(target, lab)
                return Outcome(Verdict.CLEAN, notes=(_IS_THE_ANCHOR,))
            found = self._compare(target, lab, anchor, self._factor)
            text = f"{format_ratio(found.ratio)} the {self._cost} of {anchor.title}"
            text += f", bound {self._factor:g}x"
            if found.ratio.side is None:
                raise Inconclusive(f"{text}: {self._advice(found, self._factor)}")
            if found.ratio.side == "below":
                return Outcome(Verdict.CLEAN, notes=(text,))
            self._compare_anew(target, lab, anchor, math.sqrt(self._factor))
        except (Untestable, Inconclusive, ToolError) as reason:
            return Outcome.of_error(reason)
        name = "TooSlow" if self._cost == "time" else "TooLarge"
        return Outcome(Verdict.REPRODUCED, Symptom("bound", name, text, noisy=True))

    def ask(self, target: Target, lab: Lab, *, is_bad_end: bool = False) -> Answer:
        try:
            if self._anchor is None:
                self._take_as_anchor(target, lab)
            else:
                self.answers[lab] = self._against(target, lab, self._anchor)
        except Untestable as reason:
            self.answers[lab] = Answer.none(Outcome.of_error(reason))
        return self.answers[lab]

    def confirm_change(self, target: Target, one: Lab, other: Lab) -> None:
        costly, cheap = (one, other) if self.is_bad(self.answers[one].state) else (other, one)
        ratio = self._compare_anew(target, costly, cheap, math.sqrt(self._factor)).ratio
        for lab, against, text in (
            (cheap, costly, f"{format_number(1 / ratio.median)}x"),
            (costly, cheap, format_ratio(ratio)),
        ):
            detail = f"{text} the {self._cost} of {against.title}"
            self.answers[lab] = Answer(self.answers[lab].state, self.answers[lab].verdict, detail)

    def is_bad(self, state: Hashable) -> bool:
        return (state == _UNLIKE) == ((self._change or 1) > 1)

    def establish(self, target: Target, bad: Lab, good: Lab | None) -> None:
        assert good, "a cost is one against another"
        self.shown = self._run(target, bad)
        try:
            self._take_as_anchor(target, good)
            found = self._compare(target, bad, good, self._factor)
        except Untestable as reason:
            raise self._no_bug(bad, f"cannot be compared, as on one side {reason}") from None
        if found.ratio.side != "above":
            advice = "" if found.ratio.side else f" So far {self._advice(found, self._factor)}."
            raise self._no_bug(
                bad,
                f"takes {format_ratio(found.ratio)} the {self._cost} that it takes on "
                f"{good.title}, which is not clearly over --factor {self._factor:g}.{advice}",
            )
        self._allow_for(self.shown.seconds, bad)
        # Well clear of the factor, so that what is left is this effect and not some lesser one.
        self._kept = math.sqrt(found.ratio.median * self._factor)
        self.answers[bad] = Answer(_UNLIKE, f"{_UNLIKE} {good.title}")
        self._describe(found, good)

    def holds(self, variant: Target, bad: Lab, good: Lab | None) -> bool:
        """A variant takes a few samples only. The original and the last get the full statistics."""
        assert good
        with machine.exclusive(), contextlib.suppress(Untestable):
            return all(
                self._sample(variant, bad, self.timeout)
                >= self._kept * self._sample(variant, good, self.timeout)
                for _ in range(self._rounds)
            )
        return False

    def confirm(self, variant: Target, bad: Lab, good: Lab | None) -> bool:
        assert good
        try:
            self._describe(self._compare_anew(variant, bad, good, self._factor), good)
        except (Untestable, Inconclusive):
            return False
        self.shown = self._run(variant, bad, fresh=True)
        return True

    def side_of(self, target: Target, lab: Lab, bad: Lab, good: Lab, *, fresh: bool) -> Side:
        """It goes with the end that it is nearer to, and is measured against the one it is not."""
        assert self._change, "the change is established"
        bound = math.sqrt(self._change)
        try:
            if fresh:
                lab.close()
                pair = (bad, lab) if lab.subject == good.subject else (lab, good)
                side = self._compare(target, *pair, bound).ratio.side
                return Side(side and (side == "below") == (pair[0] is lab))
            with machine.exclusive():
                self._cheap = self._cheap or self._least_cost(target, good, 0)
                enough = bound * self._cheap
                return Side(self._least_cost(target, lab, enough) < enough)
        except Untestable as reason:
            failure = reason.__cause__
            return Side(None, failure.symptom.traceback if isinstance(failure, Reproduced) else "")

    def _least_cost(self, target: Target, lab: Lab, enough: float) -> float:
        """Noise only adds, so the least of a few samples is near the truth."""
        least = math.inf
        with self._sampling(target, lab, warm=False) as sample:
            for _ in range(3):
                if (least := min(least, sample())) < enough or least > 3 * enough > 0:
                    break
        return least

    def run_once(self, target: Target, lab: Lab) -> None:
        with contextlib.suppress(Untestable), self._sampling(target, lab):
            pass  # warming up has run it

    def be_stricter(self) -> None:
        self._rounds *= 3

    def _describe(self, found: Comparison, good: Lab) -> None:
        self._change = found.ratio.median
        self.expected = f"it takes about the {self._cost} that it takes on {good.version}"
        figures = str(found) if self._cost == "time" else format_ratio(found.ratio)
        self.actual = f"its {self._cost}, against that on {good.version}, is {figures}"

    def _take_as_anchor(self, target: Target, lab: Lab) -> None:
        with self._sampling(target, lab) as sample:
            sample()
        self._anchor = lab
        self.answers[lab] = Answer(_LIKE, f"{_LIKE} {lab.title}", _IS_THE_ANCHOR)

    def _against(self, target: Target, lab: Lab, anchor: Lab) -> Answer:
        def measure(bound: float, *, costlier: bool) -> Comparison:
            pair = (lab, anchor) if costlier else (anchor, lab)
            key = f"{key_of(lab)} {costlier} {bound}"
            return self.journal.recall(key, Comparison, lambda: self._compare(target, *pair, bound))

        change = self._change
        bound = math.sqrt(max(change, 1 / change)) if change else self._factor
        found = measure(bound, costlier=(costlier := not change or change > 1))
        if not change and found.ratio.median < 1:
            found = measure(bound, costlier=(costlier := False))
        ratio = found.ratio.median if costlier else 1 / found.ratio.median
        detail = f"{format_number(ratio)}x the {self._cost} of {anchor.title}"
        if found.ratio.side is None:
            return Answer(None, Verdict.INCONCLUSIVE, f"{detail}: {self._advice(found, bound)}")
        state = _UNLIKE if found.ratio.side == "above" else _LIKE
        if state == _UNLIKE:
            self._change = change or ratio
        return Answer(state, f"{state} {anchor.title}", detail)

    def _advice(self, found: Comparison, bound: float) -> str:
        """Say what an undecided comparison lacked."""
        more_time = f"give more time, as with --patience {4 * self.settings.patience:g}"
        if found.ratio.ran_out_of_time:
            return f"{found.ratio.rounds} rounds were too few, so {more_time}"
        return f"that is too near {bound:.3g}x to tell: change --factor, or {more_time}"

    def _compare_anew(self, target: Target, costly: Lab, cheap: Lab, bound: float) -> Comparison:
        """Two workers can differ by luck all their lives, so a difference must show again."""
        for lab in (costly, cheap):
            lab.close()
        found = self._compare(target, costly, cheap, bound)
        if found.ratio.side != "above":
            advice = "" if found.ratio.side else f" So far {self._advice(found, bound)}."
            raise Inconclusive(
                f"The {self._cost} changes gradually, or by chance: in new processes "
                f"{costly.title} takes {format_ratio(found.ratio)} that of {cheap.title}." + advice
            )
        return found

    def _compare(self, target: Target, subject: Lab, control: Lab, bound: float) -> Comparison:
        for lab in (subject, control):  # a build need not have the machine to itself
            lab.with_packages(target.requirements).prepare()
        with (
            machine.exclusive(),
            self._sampling(target, subject) as one,
            self._sampling(target, control) as other,
        ):
            return compare(one, other, bound, self._budget, random.Random())

    @contextlib.contextmanager
    def _sampling(self, target: Target, lab: Lab, warm: bool = True) -> Iterator[Timer]:
        """Give what takes one sample of the cost. Raises `Untestable` if the work fails there."""
        if self._call is None:
            if warm:
                self._sample(target, lab)  # a first run also pays for reading from disk
            yield lambda: self._sample(target, lab)
            return
        source = target.require_script().source
        if not source.defines(self._call[0]):
            raise UsageError(f"{source.path} has no workload {self._call[0]}: check the name.")
        with lab.workspace(source) as workspace:
            workload = Workload(Repro(lab, workspace), *self._call)
            try:
                if self._cost == "memory":
                    yield lambda: _peak_memory(workload) + TRIFLE["memory"]
                else:
                    with workload._started() as trial:
                        yield warmed_timer(trial)
            except Reproduced as failure:
                raise Untestable(f"it fails: {failure}") from failure

    def _sample(self, target: Target, lab: Lab, timeout: float | None = None) -> float:
        outcome = target.run(lab, timeout=timeout)
        if outcome.verdict == Verdict.ERROR:
            raise ToolError(outcome.reason)
        if outcome.verdict != Verdict.CLEAN:
            failure = Reproduced(outcome.symptom) if outcome.symptom else None
            raise Untestable(outcome.reason or f"it fails: {outcome.symptom}") from failure
        if (cost := outcome.seconds if self._cost == "time" else outcome.memory) is None:
            raise Untestable("its memory cannot be measured here")
        return cost + TRIFLE[self._cost]


def _peak_memory(workload: Workload) -> float:
    with workload._started() as trial:
        trial.request("time", steps=10)
        if (peak := trial.request("peak_memory")) is None:
            raise Untestable("memory can be measured on Linux only")
        return float(peak)


def _parse_call(text: str) -> tuple[str, tuple[Any, ...], dict[str, Any]]:
    """Read a workload as the command line names it: `start_up` or `start_up(depth=2)`."""
    with contextlib.suppress(SyntaxError, ValueError):
        match ast.parse(text.strip(), mode="eval").body:
            case ast.Name(id=name):
                return name, (), {}
            case ast.Call(func=ast.Name(id=name), args=args, keywords=keywords):
                kwargs = {str(each.arg): ast.literal_eval(each.value) for each in keywords}
                return name, tuple(map(ast.literal_eval, args)), kwargs
    raise UsageError(f"--workload {text!r} is no call: write it like 'start_up(depth=2)'.")


def default_workload(case: Case) -> str | None:
    """The first function of repro.py that the tests measure and that needs no arguments."""
    tests = "".join(Source(path).text for path in case.test_files)
    measured = set(re.findall(r"(\w+)\.workload\b", tests))
    for node in Source(case.repro).require_python().body:
        match node:
            case ast.FunctionDef(name=name, args=ast.arguments(args=args, defaults=defaults)):
                if name in measured and len(args) == len(defaults):
                    return name
    return None
