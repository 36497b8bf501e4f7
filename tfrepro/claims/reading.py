"""From a report's words and its script to the claims that it may be making, the likeliest first."""

import ast
import itertools
import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from tfrepro.claims import stated
from tfrepro.claims import vocabulary as say
from tfrepro.claims.claim import ABOUT_A_GPU, NO_CLAIM, Claim, Line, call
from tfrepro.claims.clocks import main_loop, timings
from tfrepro.claims.failures import Failure
from tfrepro.claims.landmarks import Landmarks, landmarks_of
from tfrepro.claims.sides import compared, may_be_compared
from tfrepro.claims.words import Words, has
from tfrepro.errors import UsageError
from tfrepro.source.script import parse

CRASH = r"^SIG(?:SEGV|ABRT|FPE|BUS|ILL|TRAP)\b"

_PINS_A_GPU = r"""(?m)^[^#\n]*(?:device\(\s*f?["'][^"']*gpu|["'/:]gpu:\d["'])"""
_MIRRORS = r"(?m)^[^#\n]*MirroredStrategy\("
_SPLITS_THE_CPU = r"""(?s)^(?=.*set_(?:logical|virtual)_device_configuration).*["'/:]cpu\b"""
_READS_ITS_MEMORY = r"ru_maxrss|memory_info\(|/proc/self/stat|VmRSS|get_traced_memory"
_TIMED_IN_A_CONSOLE = re.compile(r"(?m)^(?:In \[\d*\]: )?%time(?:it)?(?: +-\w ?\d*)* +(.+)")
_FACTOR = 1.5  # as for `--on time`
_RAISES_NOTHING = "it raises nothing, and the report does not say what else goes wrong"
_TIMES_NOTHING = (
    "the script times nothing to compare: name a good release in the report, "
    "or use `tfrepro bisect --on time`"
)


def expression_claim(condition: str) -> Claim:
    """The user's own account of what should hold at the script's end."""
    try:
        ast.parse(condition := condition.strip(), mode="eval")
    except (SyntaxError, ValueError) as error:
        raise UsageError(
            f"--claim {condition!r} is no Python expression ({error}): write what should be true "
            "at the script's end, such as 'float(slope) == 7'."
        ) from None
    text = f"`{condition}` should be true, and is not"
    return Claim("expression", text, "--claim", check=condition)


def failure_claim(failure: Failure) -> Claim:
    return Claim("exception", f"it raises {failure}", str(failure), failure.pattern)


def read_claims(lines: Iterable[Line], code: str, failure: Failure | None) -> list[Claim]:
    """`failure` is the error that the report's log shows. The list is never empty."""
    if not (marks := landmarks_of(code)):
        return [failure_claim(failure) if failure else NO_CLAIM]
    reader = _Reader(Words(lines), marks, failure)
    doubt, contrasts = reader.doubt(), _written(reader.contrasts)
    return [
        replace(claim, contrasts=(*contrasts, *claim.contrasts), doubt=doubt or claim.doubt)
        for claim in list(reader.claims()) or [NO_CLAIM]
    ]


class _Reader:
    def __init__(self, words: Words, marks: Landmarks, failure: Failure | None) -> None:
        self._words, self._marks, self._log = words, marks, "\n".join(words.logs)
        remarks = {each: marks.remarks_on(each) for each in marks.steps}
        self.contrasts = [
            statement
            for statement, text in remarks.items()
            if has(say.ON_PURPOSE, text) and not has(say.IS_ACCEPTED, text[-50:])
        ]
        on_purpose = set(self.contrasts)
        self._remarks = {s: text for s, text in remarks.items() if s not in on_purpose}
        is_of_a_contrast = failure and any(
            failure.name in remarks[each] or self._is_in_the_log(each) for each in self.contrasts
        )
        self._failure = None if is_of_a_contrast else failure

    def _is_in_the_log(self, statement: ast.stmt) -> bool:
        line = self._marks.lines[statement.lineno].partition("#")[0].strip()
        return line in self._log

    def _remarked(self, pattern: str) -> list[ast.stmt]:
        return [statement for statement, text in self._remarks.items() if has(pattern, text)]

    def doubt(self) -> str:
        """Say why a clean run here would not answer the report."""
        words = self._words
        if not self._marks.acts:
            return "the script only defines things, and runs nothing"
        is_of_a_gpu = words.saying(say.A_GPU) or words.mentioning(say.NAMES_BOTH_DEVICES)
        if is_of_a_gpu and not words.saying(say.ON_THE_CPU_TOO):
            return ABOUT_A_GPU
        if has(_PINS_A_GPU, self._marks.code):
            return "it needs a GPU, on which the script puts its ops"
        if has(_MIRRORS, self._marks.code) and not has(_SPLITS_THE_CPU, self._marks.code):
            return "it needs a GPU for each replica of its MirroredStrategy"
        if has(say.LOG_OF_A_GPU, words.text):
            return "it needs a GPU, from which the report's log comes"
        for place, pattern in say.ELSEWHERE.items():
            is_logged = pattern == say.SANITIZER and has(pattern, words.text)
            is_here_too = place == "another platform" and has(say.ON_LINUX, words.title)
            if (is_logged or words.saying(pattern)) and not is_here_too:
                return f"it needs {place}, which the report is about"
        return ""

    def claims(self) -> Iterator[Claim]:
        """One kind of trouble rules out the rest. Only wrong values can show in several ways."""
        readers = (self._growth, self._crash, self._hang, self._unlike_fates, self._should_raise)
        found = (read() for read in (*readers, self._exception, self._slowness, self._retracing))
        claim = next(filter(None, found), None)
        is_an_aside = claim and claim.kind == "exception" and self._is_of_values_alone()
        values = [] if claim and not is_an_aside else list(self._wrong_values())
        # A script whose output is in the report ran through, so its failure is not the bug.
        if not (claim or any("logged=" in each.check for each in values)):
            claim = self._unnamed_failure(is_alone=not values)
        yield from filter(None, [*values, claim])

    def _is_of_values_alone(self) -> bool:
        """Whether an error in the log is something that the words never speak of."""
        speaks_of_it = self._words.mentioning(say.either(say.FAILS, say.MAY_FAIL, say.ERROR_NAME))
        return has(say.WRONG_RESULT, self._words.title) and not speaks_of_it

    def _growth(self) -> Claim | None:
        if self._failure and not has("Memory|Exhausted|SIGABRT", self._failure.name):
            return None
        patterns = {"memory": say.LEAKS}
        if len(timings(self._marks)) < 2:  # two timings are there to be compared
            patterns["time"] = say.SLOWS_DOWN
        for quantity, pattern in patterns.items():
            words = self._words.mentioning(pattern)
            if quantity == "memory" and has(_READS_ITS_MEMORY, self._marks.code):
                words = words or "the script, which watches its memory"
            if words and main_loop(self._marks):
                text = f"its {quantity} keeps growing over the loop's steps"
                return Claim("growth", text, words, check=call("Steady", quantity))
        return None

    def _crash(self) -> Claim | None:
        failure = self._failure
        if failure and not failure.name.startswith("SIG"):
            return None
        words = self._words.saying(say.CRASHES)
        if (
            not words
            and self._asked_for_an_error()
            and not has(say.RAISES_NOTHING, self._words.title)
        ):
            words = self._words.saying(say.MAY_CRASH)
        if not (words or failure):
            return None
        logged = re.search(rf"(?im)^.*{say.CRASHES}.*", self._words.text)
        words = words or (logged[0] if logged else str(failure))
        return Claim("crash", "it crashes the process", words, CRASH, call("MayRefuse"))

    def _hang(self) -> Claim | None:
        words, failure = self._words.saying(say.HANGS), self._failure
        if not words or (failure and failure.name not in ("Timeout", "KeyboardInterrupt")):
            return None
        seconds = 60 if has(r"\.fit\w*\(|applications\.", self._marks.code) else 10
        text = f"it hangs, which is to make no progress for {seconds} s"
        return Claim("hang", text, words, "^SIGALRM", call("MayRefuse", seconds=seconds))

    def _unlike_fates(self) -> Claim | None:
        words, tries = self._words.saying(say.DISAGREES), self._marks.tries
        if not (words and len(tries) == 2 and has("error|exception", " ".join(self._words.logs))):
            return None
        text = "one of its two cases raises an error, and the other does not"
        check = call("FareAlike", self._failure.pattern if self._failure else "")
        statements = _written([each.body[-1] for each in tries])
        return Claim("agreement", text, words, check=check, statements=statements)

    def _asked_for_an_error(self) -> str:
        for text, is_expected in self._words.sentences:
            named = is_expected and re.search(f"(?i){say.NAMES_AN_ERROR}", text)
            is_wished = named and not has(say.DENIAL, text[: named.start()])
            if is_wished or has(say.ASKS_FOR_AN_ERROR, text):
                return text
        return ""

    def _classes_asked_for(self) -> list[str]:
        asked = re.split(r"(?i)\b(?:instead|rather|but|not)\b", self._asked_for_an_error())[0]
        return list(dict.fromkeys(re.findall(say.ERROR_NAME, asked)))

    def _complaint_of_no_error(self) -> str:
        """The words which say that an error is wanted, and that there is none."""
        asked, silent = self._asked_for_an_error(), self._words.mentioning(say.RAISES_NOTHING)
        remark = next((self._remarks[s] for s in self._remarked(say.ASKS_FOR_AN_ERROR)), "")
        if self.contrasts and not (self._failure or self._words.saying(say.IS_WRONG)):
            remark = remark or self._marks.remarks_on(self.contrasts[0])
        if not silent and (has(say.ALLOWS_A_RESULT, asked) or (self._failure and not remark)):
            return ""
        is_of_another_fault = self._words.saying(say.WRONG_RESULT) or (
            self._failure and not has(f"{say.RAISE}|accept", silent)
        )
        return asked or ("" if is_of_another_fault else silent or remark)

    def _should_raise(self) -> Claim | None:
        if not (words := self._complaint_of_no_error()):
            return None
        marks, controls = self._marks, set(self._remarked(say.IS_A_CONTROL))
        accepted = [each for each in self._remarked(say.IS_ACCEPTED) if each not in controls]
        said_to_raise = set(self._remarked("rais|throw|threw|error")) - set(accepted)
        raising = [step for step in marks.steps if step in said_to_raise]
        # A comment on `print(y)` is about the line that computes y.
        raising += [
            before
            for before, step in itertools.pairwise(marks.steps)
            if step in said_to_raise and isinstance(before, ast.Assign)
            if ast.unparse(step) == f"print({ast.unparse(before.targets[0])})"
        ]
        statements, guessed = accepted[:1], ""
        if marks.tries:
            tries = [
                each
                for each in marks.tries
                if not has(say.IS_A_CONTROL, ast.unparse(each.body[0]) + marks.remarks_on(each))
            ]
            logged = stated.logged_lines(self._words, marks)
            if logged and (len(tries) > 1 or any(map(marks.may_repeat, tries))):
                text = "it runs through as in the report's log"
                check = call("Prints", logged=logged)
                return Claim("should-raise", text, words, check=check, needs_a_witness=True)
            statements = [each.body[-1] for each in tries]
        elif self._failure and not (statements or raising):
            # The error in the log is then that of a line which is there for contrast.
            quoted = [each for each in marks.steps if self._is_in_the_log(each)]
            raising = quoted[-1:] or marks.steps[-1:]
            guessed = "" if quoted else self._failure.pattern
        classes = self._classes_asked_for()
        return Claim(
            "should-raise",
            f"it runs through, and should raise {' or '.join(classes) or 'an error'}",
            words,
            check=call("ShouldRaise", *classes, contrast=guessed),
            statements=_written(statements),
            contrasts=_written(raising),
            # Of several results, the one that is refused may be there for contrast.
            needs_a_witness=not statements and len(marks.results) > 1,
        )

    def _exception(self) -> Claim | None:
        if not (claim := failure_claim(self._failure) if self._failure else self._named_class()):
            return None
        if self._marks.tries:
            return replace(claim, check=call("Raises", claim.symptom))
        if instead := [each for each in self._classes_asked_for() if each not in claim.text]:
            return replace(claim, check=call("MayRefuse", *instead))
        return claim

    def _named_class(self) -> Claim | None:
        """An exception of which the prose or a comment gives only the class."""
        remarks = (self._remarks[each] for each in self._remarked(say.ERROR_NAME))
        words = self._words.saying(say.ERROR_NAME) or next(remarks, "")
        is_another = self.contrasts or has("numpy|torch|jax|as expected|correctly", words)
        if is_another or not has(say.IN_ENGLISH, words):
            return None
        return replace(failure_claim(Failure(re.findall(say.ERROR_NAME, words)[0])), words=words)

    def _slowness(self) -> Claim | None:
        words, logged = self._words.mentioning(say.IS_SLOW), stated.durations(self._words)
        has_timings = len(logged) > 1 or len(timings(self._marks)) > 1
        if not words and (not has_timings or self._words.saying(f"{say.DISAGREES}|{say.IS_WRONG}")):
            return None
        magics = map(parse, _TIMED_IN_A_CONSOLE.findall(self._words.text))
        timed = tuple(ast.unparse(tree) for tree in magics if tree)
        if not (timings(self._marks) or len(timed) > 1):
            is_the_point = words and has("slow|too long", self._words.title)
            return (
                Claim("slow", "it is slow", words, doubt=_TIMES_NOTHING) if is_the_point else None
            )
        # Machines differ, so the root of the reported factor will do.
        factor = round(max(_FACTOR, math.sqrt(stated.least_factor(self._words))), 1)
        slow, fast = (
            (logged.index(max(logged)), logged.index(min(logged)))
            if 1 < len(logged) <= 4
            else stated.slow_and_fast(self._words)
        )
        return Claim(
            "slow",
            f"one of its timings is over {factor:g} times another",
            words or "the script's timings",
            check=call("NotSlower", factor, slow=slow, fast=fast),
            statements=timed,
        )

    def _retracing(self) -> Claim | None:
        if not has(say.RETRACES, self._words.title):
            return None
        text = "TensorFlow warns that it traces again and again"
        # It warns only from the fifth trace on, and not on every release.
        return Claim("value", text, self._words.title, check=call("Retraces"), needs_a_witness=True)

    def _wrong_values(self) -> Iterator[Claim]:
        marks, words = self._marks, self._words
        asserts = (each for each in marks.nodes if isinstance(each, ast.Assert))
        if checks := marks.own_checks or [*asserts] * bool(words.saying(say.AN_ASSERTION_FAILS)):
            check = ast.unparse(checks[-1]).partition("\n")[0]
            yield Claim("assertion", "its own check fails", check, None, self._uncatching)
        if marks.alarms:
            text = f"it finds the bug itself, and prints `{marks.alarms[0]}`"
            check, may_miss = call("Announces", *marks.alarms), bool(marks.tries)
            yield Claim("assertion", text, marks.alarms[0], check=check, needs_a_witness=may_miss)
        value, groups = stated.value_claim(words, marks), compared(marks)
        if words.saying(say.ARE_ALIKE) and not words.saying(say.ARE_UNLIKE):
            yield from filter(None, [value])
            return
        said = words.mentioning(f"{say.DISAGREES}|{say.IS_WRONG}")
        if groups and (said or not value):
            yield self._agreement(groups, said or "the script")
        yield from filter(None, [value])
        said = "" if groups else words.mentioning(say.DISAGREES)
        if said and (groups := may_be_compared(marks)):
            yield self._agreement(groups, said)

    def _agreement(self, groups: list[list[ast.expr]], words: str) -> Claim:
        sides = [f"`{ast.unparse(each)}`" for each in groups[0]]
        text = f"{' and '.join(sides)} should agree, and do not"
        if len(sides) == 1:
            text = f"{sides[0]} should be the same in both cases, and is not"
        return Claim(
            "agreement", text, words, check=call("Agree", **stated.comparison(self._words))
        )

    def _unnamed_failure(self, *, is_alone: bool) -> Claim | None:
        words, check = self._words, self._uncatching
        said = "" if words.saying(say.ROUNDING_ERROR) else words.saying(say.FAILS)
        if not said and (crash := words.saying(say.MAY_CRASH)):
            # That may mean an exception or a signal, unless the script catches exceptions.
            return Claim("crash", "it crashes", crash, CRASH, check and call("MayRefuse"))
        if not (said := said or words.saying(say.MAY_FAIL) * is_alone):
            return None
        return Claim(
            "exception",
            "it fails, in a way that is not named",
            said,
            None,
            check,
            doubt=_RAISES_NOTHING,
        )

    @property
    def _uncatching(self) -> str:
        """The check that keeps a script from swallowing its failure."""
        return call("Raises", "") if self._marks.tries else ""


def _written(statements: list[ast.stmt]) -> tuple[str, ...]:
    return tuple(map(ast.unparse, statements))
