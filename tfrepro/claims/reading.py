"""Reads the claims that a report may be making, from its words and its script."""

import ast
import itertools
import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from tfrepro.claims import stated
from tfrepro.claims import vocabulary as say
from tfrepro.claims.claim import NO_CLAIM, CheckCall, Claim, Doubt, DoubtKind, ReportLine
from tfrepro.claims.clocks import main_loop, timings
from tfrepro.claims.failures import ReportedFailure
from tfrepro.claims.outline import Outline, outline_of
from tfrepro.claims.sides import compared, may_be_compared
from tfrepro.claims.words import Words, has
from tfrepro.errors import UsageError
from tfrepro.source.parsing import expression_tree, parse

CRASH = r"^SIG(?:SEGV|ABRT|FPE|BUS|ILL|TRAP)\b"

_PINS_A_GPU = r"""(?m)^[^#\n]*(?:device\(\s*f?["'][^"']*gpu|["'/:]gpu:\d["'])"""
_MIRRORS = r"(?m)^[^#\n]*MirroredStrategy\("
_SPLITS_THE_CPU = r"""(?s)^(?=.*set_(?:logical|virtual)_device_configuration).*["'/:]cpu\b"""
_READS_ITS_MEMORY = r"ru_maxrss|memory_info\(|/proc/self/stat|VmRSS|get_traced_memory"
_TIMED_IN_A_CONSOLE = re.compile(r"(?m)^(?:In \[\d*\]: )?%time(?:it)?(?: +-\w ?\d*)* +(.+)")
_FACTOR = 1.5  # as for `--on time`
_RUNS_NOTHING = Doubt(DoubtKind.WEAK_CHECK, "the script only defines things, and runs nothing")
_RAISES_NOTHING = Doubt(
    DoubtKind.WEAK_CHECK, "it raises nothing, and the report does not say what else goes wrong"
)
_TIMES_NOTHING = Doubt(
    DoubtKind.WEAK_CHECK,
    "the script times nothing to compare: name a good release in the report, "
    "or use `tfrepro bisect --on time`",
)


def expression_claim(condition: str) -> Claim:
    """Make a claim of the user's own account of what should hold at the script's end."""
    condition = condition.strip()
    try:
        expression_tree(condition)
    except (SyntaxError, ValueError) as error:
        raise UsageError(
            f"--claim {condition!r} is no Python expression ({error}): write what should be true "
            "at the script's end, such as 'float(slope) == 7'."
        ) from None
    text = f"`{condition}` should be true, and is not"
    return Claim("expression", text, "--claim", condition=condition)


def failure_claim(failure: ReportedFailure) -> Claim:
    return Claim("exception", f"it raises {failure}", str(failure), failure.pattern)


def read_claims(
    lines: Iterable[ReportLine], code: str, failure: ReportedFailure | None
) -> list[Claim]:
    """List the claims, the likeliest first. There is at least one.

    `failure` is the error that the report's log shows.
    """
    outline = outline_of(code)
    if not outline:
        return [failure_claim(failure) if failure else NO_CLAIM]
    words = Words(lines)
    reader = _ClaimReader(words, outline, failure)
    doubt = _doubt_of_hardware(words, code) if outline.acts else _RUNS_NOTHING
    contrasts = _written(reader.contrasts)
    return [
        replace(claim, contrasts=(*contrasts, *claim.contrasts), doubt=doubt or claim.doubt)
        for claim in reader.claims() or [NO_CLAIM]
    ]


def _doubt_of_hardware(words: Words, code: str) -> Doubt | None:
    """Say what the report needs that an ordinary machine lacks."""
    is_of_a_gpu = words.saying(say.A_GPU) or words.mentioning(say.NAMES_BOTH_DEVICES)
    if is_of_a_gpu and not words.saying(say.ON_THE_CPU_TOO):
        return Doubt(DoubtKind.ABOUT_A_GPU, "it needs a GPU, which the report is about")
    if has(_PINS_A_GPU, code):
        return Doubt(DoubtKind.NEEDS_A_GPU, "it needs a GPU, on which the script puts its ops")
    if has(_MIRRORS, code) and not has(_SPLITS_THE_CPU, code):
        text = "it needs a GPU for each replica of its MirroredStrategy"
        return Doubt(DoubtKind.NEEDS_A_GPU, text)
    if has(say.LOG_OF_A_GPU, words.text):
        return Doubt(DoubtKind.NEEDS_A_GPU, "it needs a GPU, from which the report's log comes")
    for place, pattern in say.ELSEWHERE.items():
        is_logged = pattern == say.SANITIZER and has(pattern, words.text)
        is_here_too = pattern == say.ANOTHER_PLATFORM and has(say.ON_LINUX, words.title)
        if (is_logged or words.saying(pattern)) and not is_here_too:
            return Doubt(DoubtKind.OTHER_MACHINE, f"it needs {place}, which the report is about")
    return None


class _ClaimReader:
    """Looks for each kind of trouble in a report. Its `_read_` methods give None for no sign."""

    def __init__(self, words: Words, outline: Outline, failure: ReportedFailure | None) -> None:
        self._words, self._outline, self._failure = words, outline, failure
        self._log = "\n".join(words.logs)
        self.contrasts: list[ast.stmt] = []  # the statements that raise on purpose
        self._remarks: dict[ast.stmt, str] = {}  # the comments on all others
        for statement in outline.steps:
            remark = outline.remarks_on(statement)
            if not has(say.ON_PURPOSE, remark) or has(say.IS_ACCEPTED, remark[-50:]):
                self._remarks[statement] = remark
                continue
            self.contrasts.append(statement)
            if failure and (failure.name in remark or self._is_in_the_log(statement)):
                self._failure = None  # it is this statement's, and not the bug

    def claims(self) -> list[Claim]:
        """List the claims. One kind of trouble rules out the rest, but wrong values are many."""
        trouble = (
            self._read_growth()
            or self._read_crash()
            or self._read_hang()
            or self._read_one_of_two_raising()
            or self._read_should_raise()
            or self._read_exception()
            or self._read_slowness()
            or self._read_retracing()
        )
        if trouble and not (trouble.kind == "exception" and self._is_of_values_alone()):
            return [trouble]
        values = [*self._own_judgements(), *self._wrong_values()]
        # A script whose output is in the report ran through, so its failure is not the bug.
        if not (trouble or any(claim.quotes_output for claim in values)):
            trouble = self._read_unnamed_failure(is_alone=not values)
        return [*values, trouble] if trouble else values

    def _is_in_the_log(self, statement: ast.stmt) -> bool:
        line = self._outline.lines[statement.lineno].partition("#")[0].strip()
        return line in self._log

    def _remarked(self, pattern: str) -> list[ast.stmt]:
        """List the statements whose comments have these words."""
        return [statement for statement, text in self._remarks.items() if has(pattern, text)]

    def _first_remark(self, pattern: str) -> str:
        return next((text for text in self._remarks.values() if has(pattern, text)), "")

    def _is_of_values_alone(self) -> bool:
        """Say whether an error in the log is something that the words never speak of."""
        speaks_of_it = self._words.mentioning(say.either(say.FAILS, say.MAY_FAIL, say.ERROR_NAME))
        return has(say.WRONG_RESULT, self._words.title) and not speaks_of_it

    def _read_growth(self) -> Claim | None:
        if self._failure and not has("Memory|Exhausted|SIGABRT", self._failure.name):
            return None
        patterns = {"memory": say.LEAKS}
        if len(timings(self._outline)) < 2:  # two timings are there to be compared
            patterns["time"] = say.SLOWS_DOWN
        for quantity, pattern in patterns.items():
            words = self._words.mentioning(pattern)
            if quantity == "memory" and has(_READS_ITS_MEMORY, self._outline.code):
                words = words or "the script, which watches its memory"
            if words and main_loop(self._outline):
                text = f"its {quantity} keeps growing over the loop's steps"
                return Claim("growth", text, words, check=CheckCall.of("Steady", quantity))
        return None

    def _read_crash(self) -> Claim | None:
        failure = self._failure
        if failure and not failure.name.startswith("SIG"):
            return None
        words = self._words.saying(say.CRASHES)
        is_of_no_error = has(say.RAISES_NOTHING, self._words.title)
        if not words and self._asked_for_an_error() and not is_of_no_error:
            words = self._words.saying(say.MAY_CRASH)
        if not (words or failure):
            return None
        if not words:
            logged = re.search(rf"(?im)^.*{say.CRASHES}.*", self._words.text)
            words = logged[0] if logged else str(failure)
        return Claim("crash", "it crashes the process", words, CRASH, CheckCall.of("MayRefuse"))

    def _read_hang(self) -> Claim | None:
        words, failure = self._words.saying(say.HANGS), self._failure
        if not words or (failure and failure.name not in ("Timeout", "KeyboardInterrupt")):
            return None
        seconds = 60 if has(r"\.fit\w*\(|applications\.", self._outline.code) else 10
        text = f"it hangs, which is to make no progress for {seconds} s"
        return Claim("hang", text, words, "^SIGALRM", CheckCall.of("MayRefuse", seconds=seconds))

    def _read_one_of_two_raising(self) -> Claim | None:
        words, tries = self._words.saying(say.DISAGREES), self._outline.tries
        if not (words and len(tries) == 2 and has("error|exception", self._log)):
            return None
        text = "one of its two cases raises an error, and the other does not"
        check = CheckCall.of("FareAlike", self._failure.pattern if self._failure else "")
        statements = _written([block.body[-1] for block in tries])
        return Claim("agreement", text, words, check=check, statements=statements)

    def _asked_for_an_error(self) -> str:
        """Find the first sentence that wants an error."""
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
        """Find the words which say that an error is wanted, and that there is none."""
        asked, silent = self._asked_for_an_error(), self._words.mentioning(say.RAISES_NOTHING)
        remark = self._first_remark(say.ASKS_FOR_AN_ERROR)
        if self.contrasts and not (remark or self._failure or self._words.saying(say.IS_WRONG)):
            remark = self._outline.remarks_on(self.contrasts[0])
        if not silent and (has(say.ALLOWS_A_RESULT, asked) or (self._failure and not remark)):
            return ""
        if asked:
            return asked
        is_of_the_failure = self._failure and not has(f"{say.RAISE}|accept", silent)
        if is_of_the_failure or self._words.saying(say.WRONG_RESULT):
            return ""
        return silent or remark

    def _read_should_raise(self) -> Claim | None:
        words, outline = self._complaint_of_no_error(), self._outline
        if not words:
            return None
        controls = set(self._remarked(say.IS_A_CONTROL))
        accepted = [step for step in self._remarked(say.IS_ACCEPTED) if step not in controls]
        raising = self._steps_said_to_raise(accepted)
        statements, guessed = accepted[:1], ""
        if outline.tries:
            tries = [block for block in outline.tries if not self._is_a_control(block)]
            logged = stated.logged_lines(self._words, outline)
            if logged and (len(tries) > 1 or any(map(outline.may_repeat, tries))):
                text = "it runs through as in the report's log"
                check = CheckCall.of("Prints", logged=logged)
                return Claim("should-raise", text, words, check=check, needs_a_witness=True)
            statements = [block.body[-1] for block in tries]
        elif self._failure and not (statements or raising):
            # The error in the log is then that of a line which is there for contrast.
            quoted = [step for step in outline.steps if self._is_in_the_log(step)]
            raising = quoted[-1:] or outline.steps[-1:]
            guessed = "" if quoted else self._failure.pattern
        classes = self._classes_asked_for()
        return Claim(
            "should-raise",
            f"it runs through, and should raise {' or '.join(classes) or 'an error'}",
            words,
            check=CheckCall.of("ShouldRaise", *classes, contrast=guessed),
            statements=_written(statements),
            contrasts=_written(raising),
            # Of several results, the one that is refused may be there for contrast.
            needs_a_witness=not statements and len(outline.results) > 1,
        )

    def _is_a_control(self, block: ast.Try) -> bool:
        return has(say.IS_A_CONTROL, ast.unparse(block.body[0]) + self._outline.remarks_on(block))

    def _steps_said_to_raise(self, accepted: list[ast.stmt]) -> list[ast.stmt]:
        said = set(self._remarked("rais|throw|threw|error")) - set(accepted)
        raising = [step for step in self._outline.steps if step in said]
        # A comment on `print(y)` is about the line that computes y.
        for before, step in itertools.pairwise(self._outline.steps):
            if step not in said or not isinstance(before, ast.Assign):
                continue
            if ast.unparse(step) == f"print({ast.unparse(before.targets[0])})":
                raising.append(before)
        return raising

    def _read_exception(self) -> Claim | None:
        if failure := self._failure:
            claim = failure_claim(failure)
        elif words := self._words_naming_an_error():
            failure = ReportedFailure(re.findall(say.ERROR_NAME, words)[0])
            claim = replace(failure_claim(failure), words=words)
        else:
            return None
        if self._outline.tries:
            return replace(claim, check=CheckCall.of("Raises", claim.symptom))
        if instead := [name for name in self._classes_asked_for() if name not in str(failure)]:
            return replace(claim, check=CheckCall.of("MayRefuse", *instead))
        return claim

    def _words_naming_an_error(self) -> str:
        """Find the sentence or the comment that gives only the class of an exception."""
        words = self._words.saying(say.ERROR_NAME) or self._first_remark(say.ERROR_NAME)
        is_another = self.contrasts or has("numpy|torch|jax|as expected|correctly", words)
        return words if has(say.IN_ENGLISH, words) and not is_another else ""

    def _read_slowness(self) -> Claim | None:
        words, logged = self._words.mentioning(say.IS_SLOW), stated.durations(self._words)
        own = timings(self._outline)
        has_timings = len(logged) > 1 or len(own) > 1
        if not words and (not has_timings or self._words.saying(f"{say.DISAGREES}|{say.IS_WRONG}")):
            return None
        magics = map(parse, _TIMED_IN_A_CONSOLE.findall(self._words.text))
        timed = tuple(ast.unparse(tree) for tree in magics if tree)
        if not own and len(timed) < 2:
            if words and has("slow|too long", self._words.title):
                return Claim("slow", "it is slow", words, doubt=_TIMES_NOTHING)
            return None
        # Machines differ, so the root of the reported factor will do.
        factor = round(max(_FACTOR, math.sqrt(stated.least_factor(self._words))), 1)
        slow: int | str
        fast: int | str
        if 1 < len(logged) <= 4:
            slow, fast = logged.index(max(logged)), logged.index(min(logged))
        else:
            slow, fast = stated.slow_and_fast(self._words)
        return Claim(
            "slow",
            f"one of its timings is over {factor:g} times another",
            words or "the script's timings",
            check=CheckCall.of("NotSlower", factor, slow=slow, fast=fast),
            statements=timed,
        )

    def _read_retracing(self) -> Claim | None:
        if not has(say.RETRACES, self._words.title):
            return None
        text, check = "TensorFlow warns that it traces again and again", CheckCall.of("Retraces")
        # It warns only from the fifth trace on, and not on every release.
        return Claim("value", text, self._words.title, check=check, needs_a_witness=True)

    def _own_judgements(self) -> Iterator[Claim]:
        """Give the claims that the script makes itself, by an assertion or by printing an alarm."""
        outline = self._outline
        checks = outline.own_checks
        if not checks and self._words.saying(say.AN_ASSERTION_FAILS):
            checks = [node for node in outline.nodes if isinstance(node, ast.Assert)]
        if checks:
            words = ast.unparse(checks[-1]).partition("\n")[0]
            yield Claim("assertion", "its own check fails", words, None, self._against_catching())
        if outline.alarms:
            yield Claim(
                "assertion",
                f"it finds the bug itself, and prints `{outline.alarms[0]}`",
                outline.alarms[0],
                check=CheckCall.of("Announces", *outline.alarms),
                needs_a_witness=bool(outline.tries),  # it may swallow an error, and keep silent
            )

    def _wrong_values(self) -> Iterator[Claim]:
        outline, words = self._outline, self._words
        value, groups = stated.value_claim(words, outline), compared(outline)
        may_agree = not words.saying(say.ARE_ALIKE) or words.saying(say.ARE_UNLIKE)
        complaint = words.mentioning(f"{say.DISAGREES}|{say.IS_WRONG}")
        if may_agree and groups and (complaint or not value):
            yield self._agreement(groups, complaint or "the script")
        if value:
            yield value
        disagreement = words.mentioning(say.DISAGREES)
        if may_agree and not groups and disagreement and (guessed := may_be_compared(outline)):
            yield self._agreement(guessed, disagreement)

    def _agreement(self, groups: list[list[ast.expr]], words: str) -> Claim:
        sides = [f"`{ast.unparse(side)}`" for side in groups[0]]
        text = f"{' and '.join(sides)} should agree, and do not"
        if len(sides) == 1:
            text = f"{sides[0]} should be the same in both cases, and is not"
        check = CheckCall.of("Agree", **stated.comparison(self._words))
        return Claim("agreement", text, words, check=check)

    def _read_unnamed_failure(self, *, is_alone: bool) -> Claim | None:
        words = self._words
        said = "" if words.saying(say.ROUNDING_ERROR) else words.saying(say.FAILS)
        if not said and (crash := words.saying(say.MAY_CRASH)):
            # That may mean an exception or a signal, unless the script catches exceptions.
            check = CheckCall.of("MayRefuse") if self._outline.tries else None
            return Claim("crash", "it crashes", crash, CRASH, check)
        if not said and is_alone:
            said = words.saying(say.MAY_FAIL)
        if not said:
            return None
        text = "it fails, in a way that is not named"
        return Claim("exception", text, said, None, self._against_catching(), doubt=_RAISES_NOTHING)

    def _against_catching(self) -> CheckCall | None:
        """Give the check that keeps a script from swallowing its failure, if it would."""
        return CheckCall.of("Raises", "") if self._outline.tries else None


def _written(statements: list[ast.stmt]) -> tuple[str, ...]:
    return tuple(map(ast.unparse, statements))
