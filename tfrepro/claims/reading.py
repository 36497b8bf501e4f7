"""From a report's words and its script to the claims that it may be making, the likeliest first."""

import ast
import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from tfrepro.claims import stated
from tfrepro.claims.claim import NO_CLAIM, Claim, Line, call
from tfrepro.claims.failures import Failure
from tfrepro.claims.landmarks import Landmarks
from tfrepro.claims.words import Words
from tfrepro.errors import UsageError
from tfrepro.source.script import parse

CRASH = r"^SIG(?:SEGV|ABRT|FPE|BUS|ILL|TRAP)\b"

_CRASHES = (
    r"seg(?:mentation)?[ -]?fault|core ?dump|\babort(?:s|ed|ing)?\b(?!Error)|floating.point exception"
    r"|\bSIG(?:SEGV|ABRT|FPE)|\bFPE\b|check[ -]?fail|(?:kernel|interpreter|process|python) (?:\w+ )?"
    r"(?:dies|died|killed|crash)|kills? the|null ?pointer|fatal (?:python )?error"
)
_HANGS = (
    r"\bhang(?:s|ing|ed)?\b|\bhung\b|freez|deadlock|(?:infinite|endless|dead)[ -]loop|\bstuck\b"
    r"|(?:never|(?:does not|doesn't|won't) ever) (?:return|finish|end|terminate|complete|stop|come)"
    r"|(?:blocks?|runs?|spins?|waits?) (?:forever|indefinitely)"
)
_RISES = (
    r"(?:grow|increas|climb|ris(?:e|ing)|go(?:es|ing)? up|creep|accumulat|pil(?:e|ing)|balloon)"
)
_LEAKS = (
    rf"\bleak|\b(?:memory|RAM|RSS|footprint)\b.*{_RISES}|{_RISES}.*\b(?:memory|RAM|RSS)\b"
    r"|memory.*(?:released|freed|given back)|(?:eats?|consumes?) .*\b(?:memory|RAM)\b"
)
_SLOWS_DOWN = (
    r"slower and slower|longer and longer|slows? down (?:over|with|as|after)"
    r"|(?:progressively|increasingly|gradually|gets?|getting|becomes?) (?:\w+ )?slower"
    rf"|\b(?:time|duration|latency)\b(?: \w+){{0,6}} {_RISES}|(?:each|every) .* (?:longer|slower) than the"
)
_IS_SLOW = (
    r"\bslow|\bfaster\b|performance|\b(?:takes?|took|taking) .*(?:long|ages|time)|overhead|\bspeed"
    r"|times (?:as long|the)|\bcosts?\b|expensive|sluggish"
)
_RAISE = r"(?:rais|throw|threw|reject|refus|complain|validat|error(?:s|ed)? out)"
_ASKS_FOR_AN_ERROR = re.compile(
    rf"(?i)\b(?:should|ought|must|supposed|expect(?:ed|s|ing)?|want(?:ed)?|would be better)\b"
    rf"(?![^.;]{{0,25}}\b(?:not|no|never|without|instead of|rather than|but|got)\b|n't)"
    rf"[^.;]{{0,60}}?(?:{_RAISE}|\ban? (?:[\w`-]+ ){{0,2}}`?[\w.]*(?:error|exception)\b|\bfail\b)"
    r"|should(?: not|n't) (?:be )?(?:accept|allow|possible|succeed)"
)
_RAISES_NOTHING = (
    rf"(?:\bnot|n't|\bnever|fails? to|nothing is)\W+(?:\w+\W+)?{_RAISE}|silently (?:accept|succe|pass)"
    r"|accept\w* (?:[\w-]+ ){0,3}(?:invalid|illegal|negative|non-|out.of|zero|bad)"
    r"|\b(?:miss\w*|lack\w*|no) (?:[\w-]+ ){0,3}(?:check(?:ing|s)?|validation)\b"
    r"|(?:invalid|illegal|out.of.(?:range|bounds)).*(?:no|without(?: an| any)?) (?:error|exception)"
)
_DISAGREES = (
    r"differ|inconsisten|mismatch|disagree|discrepan|diverge|deviat|\bagree|\bmatch|\bsame\b|identical"
    r"|consistent|\bequal|unlike|\bvs\b|whereas|while (?:eager|numpy|xla)|wrong|incorrect"
)
_FAILS = r"\b(?:errors?|exceptions?|raises|raised|throws|thrown|traceback)\b"
_MAY_FAIL = r"\bfail|crash|(?:not|n't) (?:\w+ )?(?:work|support|run)|\bbr(?:oke|eaks)|\bcan(?:not|'t)|unable"
_ERROR_NAME = r"\b[A-Z]\w+Error\b"
_ON_PURPOSE = re.compile(
    r"(?i)^(?=.*(?:rais|throw|threw|error|reject|fail))"
    r".*(?:as expected|as it should|correctly|rightly|properly|contrast|comparison|on purpose|already)"
)
_IS_ACCEPTED = re.compile(
    rf"(?i)accept|silent|succe|\bshould|\bno (?:error|exception)|(?:not|n't) {_RAISE}|\bpass(?:es)?\b"
)
_IS_A_CONTROL = re.compile(r"(?i)\b(?:valid|control|baseline|sanity|works|normal)\b")
_ELSEWHERE = {
    "a GPU": r"\b(?:GPUs?|CUDA|cuDNN|cuBLAS|ROCm|TensorRT|Metal)\b",
    "a TPU": r"\bTPUs?\b",
    "another platform": r"(?-i:\b(?:Windows|[mM]ac ?OS|M[1-4]|ARM|Android|iOS)\b)|aarch64|arm64|s390x"
    r"|apple silicon",
    "another backend of Keras": r"^(?!.*(?:tensorflow|\btf\b|\bOK\b|works)).*\b(?:jax|torch) backend",
    "a build with a sanitizer": r"\bA(?:ddress)?SAN|sanitizer|valgrind|heap.buffer|use.after.free",
}
_PINS_A_GPU = re.compile(r"""(?im)^[^#\n]*(?:device\(\s*f?["'][^"']*gpu|MirroredStrategy\()""")
_FACTOR = 1.5  # as for `--on time`


def expression_claim(condition: str) -> Claim:
    """The user's own account of what should hold at the script's end."""
    try:
        ast.parse(condition := condition.strip(), mode="eval")
    except (SyntaxError, ValueError) as error:
        raise UsageError(
            f"--claim {condition!r} is no Python expression ({error}): write what should be true "
            "at the script's end, such as 'float(slope) == 7'."
        ) from None
    return Claim(
        "expression", f"`{condition}` should be true, and is not", "--claim", check=condition
    )


def read_claims(lines: Iterable[Line], code: str, failure: Failure | None) -> list[Claim]:
    """`failure` is the error that the report's log shows. The list is never empty."""
    if not (tree := parse(code)):
        return [_of_failure(failure) if failure else NO_CLAIM]
    reader = _Reader(list(lines), Landmarks(code, tree), failure)
    doubt = reader.doubt()
    return [
        replace(claim, contrasts=claim.contrasts or reader.contrasts, doubt=doubt or claim.doubt)
        for claim in list(reader.claims()) or [NO_CLAIM]
    ]


def _of_failure(failure: Failure) -> Claim:
    return Claim("exception", f"it raises {failure}", str(failure), failure.pattern)


class _Reader:
    def __init__(self, lines: list[Line], marks: Landmarks, failure: Failure | None) -> None:
        self._marks, self._words = marks, Words(lines)
        self._remarks = {each: marks.remarks_on(each) for each in marks.steps}
        purposed = {s: text for s, text in self._remarks.items() if _ON_PURPOSE.search(text)}
        purposed = {
            s: text
            for s, text in purposed.items()
            if not _IS_ACCEPTED.search(text[-40:].replace("as it should", ""))
        }
        self.contrasts = tuple(map(ast.unparse, purposed))
        self._text = "\n".join(line.text for line in self._words.lines)
        is_the_contrast_s = failure and any(
            failure.name in text or self._is_in_the_log(each) for each, text in purposed.items()
        )
        self._failure = None if is_the_contrast_s else failure

    def _is_in_the_log(self, statement: ast.stmt) -> bool:
        line = self._marks.code.split("\n")[statement.lineno - 1].partition("#")[0].strip()
        return any(line in each.text for each in self._words.lines if each.is_output)

    def doubt(self) -> str:
        """Say why a clean run here would not answer the report."""
        if not self._marks.acts:
            return "the script only defines things, and runs nothing"
        if _PINS_A_GPU.search(self._marks.code):
            return "it needs a GPU, on which the script puts its ops"
        if re.search(
            r"/device:GPU:\d+\}|\.cu\.cc|gpu_launch|_gpu\.(?:cc|h)|cuda_(?:dnn|blas)\.cc:\d+\] (?!Unable)",
            self._text,
        ):
            return "it needs a GPU, from which the report's log comes"
        on_the_cpu = self._words.saying(
            r"\bboth\b.*\bCPU|\bCPU\b.*\bboth\b|\bCPU (?:and|as well|too)|(?:and|also) (?:on )?CPU"
        )
        for place, pattern in _ELSEWHERE.items():
            is_in_the_log = "sanitizer" in place and re.search(pattern, self._text, re.IGNORECASE)
            if is_in_the_log or (
                self._words.saying(pattern) and not (on_the_cpu and "GPU" in place)
            ):
                return f"it needs {place}, which the report is about"
        return ""

    def claims(self) -> Iterator[Claim]:
        """One kind of trouble rules out the rest. Only wrong values can show in several ways."""
        for read in (self._growth, self._crash, self._hang, self._should_raise, self._exception):
            if claim := read():
                yield claim
                return
        if claim := self._slowness():
            yield claim
            return
        yield from self._wrong_values()
        yield from self._unnamed_failure()

    def _growth(self) -> Claim | None:
        if self._failure and not re.search("Memory|Exhausted|SIGABRT", self._failure.name):
            return None
        for quantity, pattern in (("memory", _LEAKS), ("time", _SLOWS_DOWN)):
            words = self._words.saying(pattern, of_the_bug=False)
            if (
                words
                and self._marks.main_loop
                and not (quantity == "time" and len(self._marks.timings) > 1)
            ):
                text = f"its {quantity} keeps growing over the loop's steps"
                return Claim("growth", text, words, check=call("Steady", quantity))
        return None

    def _crash(self) -> Claim | None:
        failure = self._failure
        if failure and not failure.name.startswith("SIG"):
            return None
        logged = re.search(rf"(?im)^.*(?:{_CRASHES}|\bSEGV\b).*", self._text)
        words = self._words.saying(_CRASHES) or (logged[0] if logged and failure else "")
        if not words and self._asked_for_an_error():
            words = self._words.saying(r"\bcrash")
        if not (words or failure):
            return None
        return Claim(
            "crash", "it crashes the process", words or str(failure), CRASH, call("MayRefuse")
        )

    def _hang(self) -> Claim | None:
        words = self._words.saying(_HANGS)
        if not words or (
            self._failure and self._failure.name not in ("Timeout", "KeyboardInterrupt")
        ):
            return None
        seconds = 60 if re.search(r"\.fit\w*\(|applications\.", self._marks.code) else 10
        text = f"it hangs, which is to make no progress for {seconds} s"
        return Claim("hang", text, words, "^SIGALRM", call("MayRefuse", seconds=seconds))

    def _asked_for_an_error(self) -> str:
        for text, is_expected in self._words.sentences:
            is_named = re.search(
                rf"(?i:{_RAISE}|\ban? (?:\w+ )?(?:error|exception))|{_ERROR_NAME}", text
            )
            is_denied = re.search(
                r"(?i)\b(?:no|not|never|without|instead of|rather than)\b|n't",
                text[: is_named.start() if is_named else 0],
            )
            if _ASKS_FOR_AN_ERROR.search(text) or (is_expected and is_named and not is_denied):
                return text
        return ""

    def _classes_asked_for(self) -> list[str]:
        asked = re.split(r"(?i)\b(?:instead|rather|but|not)\b", self._asked_for_an_error())[0]
        return list(dict.fromkeys(re.findall(_ERROR_NAME, asked)))

    def _should_raise(self) -> Claim | None:
        marks, failure = self._marks, self._failure
        asked, silent = (
            self._asked_for_an_error(),
            self._words.saying(_RAISES_NOTHING, of_the_bug=False),
        )
        accepted = [
            s
            for s, text in self._remarks.items()
            if _IS_ACCEPTED.search(text)
            and not _IS_A_CONTROL.search(text)
            and ast.unparse(s) not in self.contrasts
        ]
        remark = next(
            (text for text in self._remarks.values() if _ASKS_FOR_AN_ERROR.search(text)), ""
        )
        if not (asked or silent or remark) or (failure and not (silent or remark)):
            return None
        if not silent and re.search(
            r"(?i)\beither\b|\bor (?:at least )?(?:rais|throw|return|give|produce)", asked
        ):
            return None
        if not asked and (
            self._words.saying(r"wrong (?:result|value|output)|incorrect (?:result|value|output)")
            or (failure and not re.search(rf"(?i){_RAISE}|accept", silent))
        ):
            return None
        raising = [
            s
            for s, text in self._remarks.items()
            if re.search(r"(?i)rais|throw|threw|error", text) and s not in accepted
        ]
        contrasts, statements, guessed = list(map(ast.unparse, raising)), accepted[:1], ""
        if marks.tries:
            tries = [
                each
                for each in marks.tries
                if not _IS_A_CONTROL.search(ast.unparse(each.body[0]) + marks.remarks_on(each))
            ]
            is_repeated = len(tries) > 1 or any(
                isinstance(outer, ast.For | ast.FunctionDef)
                for each in tries
                for outer in marks.names.ancestors(each)
            )
            if is_repeated and (logged := stated.logged_lines(self._words, marks)):
                return Claim(
                    "should-raise",
                    "it runs through as in the report's log",
                    asked or silent,
                    check=call("Prints", logged=logged),
                    needs_a_witness=True,
                )
            statements = [each.body[-1] for each in tries]
        elif failure and not (statements or raising):
            quoted = [each for each in marks.steps if self._is_in_the_log(each)]
            contrasts = [ast.unparse(each) for each in quoted[-1:] or marks.steps[-1:]]
            guessed = "" if quoted else failure.pattern
        classes = self._classes_asked_for()
        return Claim(
            "should-raise",
            f"it runs through, and should raise {' or '.join(classes) or 'an error'}",
            asked or silent or remark,
            check=call("ShouldRaise", *classes, contrast=guessed),
            statements=tuple(map(ast.unparse, statements)),
            contrasts=(*self.contrasts, *contrasts),
        )

    def _exception(self) -> Claim | None:
        claim = _of_failure(self._failure) if self._failure else None
        if not claim:
            remarks = (
                text for s, text in self._remarks.items() if ast.unparse(s) not in self.contrasts
            )
            said = self._words.saying(rf"(?-i:{_ERROR_NAME})")
            words = next((each for each in (said, *remarks) if re.search(_ERROR_NAME, each)), "")
            if (
                not words
                or re.search(r"(?i)numpy|torch|jax|as expected|correctly", words)
                or self.contrasts
            ):
                return None
            name = re.findall(_ERROR_NAME, words)[0]
            claim = Claim("exception", f"it raises {name}", words, rf"^{name}\b")
        if self._marks.tries:
            return replace(claim, check=call("Raises", claim.symptom))
        if instead := [each for each in self._classes_asked_for() if each not in claim.text]:
            return replace(claim, check=call("MayRefuse", *instead))
        return claim

    def _slowness(self) -> Claim | None:
        marks = self._marks
        magics = re.findall(r"(?m)^(?:In \[\d*\]: )?%time(?:it)?(?: +-\w ?\d*)* +(.+)", self._text)
        timed = tuple(ast.unparse(tree) for each in magics if (tree := parse(each)))
        logged = stated.durations(self._words)
        words = self._words.saying(_IS_SLOW, of_the_bug=False)
        if not (words or len(logged) > 1) or (not words and self._words.saying(_DISAGREES)):
            return None
        if not (marks.timings or len(timed) > 1):
            is_the_point = words and re.search(r"(?i)slow|too long", self._words.sentences[0].text)
            doubt = "the script times nothing to compare: name a good release in the report, or use `tfrepro bisect --on time`"
            return Claim("slow", "it is slow", words, doubt=doubt) if is_the_point else None
        slow, fast = stated.slow_and_fast(self._words)
        factors = re.findall(
            r"(\d+(?:\.\d+)?) ?(?:x|\u00d7|times)\b",
            " ".join(each.text for each in self._words.sentences),
        )
        factor = round(max(_FACTOR, math.sqrt(min(map(float, factors), default=0))), 1)
        places = (
            {"slow": logged.index(max(logged)), "fast": logged.index(min(logged))}
            if 1 < len(logged) <= 4
            else {"slow": slow, "fast": fast}
        )
        return Claim(
            "slow",
            f"one of its timings is over {factor:g} times another",
            words or "the timings in its log",
            check=call("NotSlower", factor, **places),
            statements=timed,
        )

    def _wrong_values(self) -> Iterator[Claim]:
        marks, words = self._marks, self._words
        if marks.own_checks:
            check = ast.unparse(marks.own_checks[-1]).partition("\n")[0]
            yield Claim("assertion", "its own check fails", check, None)
        if marks.alarms:
            text = f"it finds the bug itself, and prints `{marks.alarms[0]}`"
            yield Claim("assertion", text, marks.alarms[0], check=call("Announces", *marks.alarms))
        said = words.saying(_DISAGREES, of_the_bug=False)
        settings = stated.comparison(words)
        agreement = Claim("agreement", "", said, check=call("Agree", **settings))
        value = stated.value_claim(words, marks)
        if marks.compared and (said or not value):
            yield replace(agreement, text=_disagreement(marks.compared), words=said or "the script")
        yield from filter(None, [value])
        is_told = words.saying(_DISAGREES.rpartition("|wrong")[0], of_the_bug=False)
        if is_told and not marks.compared and marks.may_be_compared:
            yield replace(agreement, text=_disagreement(marks.may_be_compared), words=is_told)

    def _unnamed_failure(self) -> Iterator[Claim]:
        if (
            words := self._words.saying(_FAILS)
            and not self._words.saying(
                r"(?:relative|absolute|numerical|rounding|large|small|squared) error"
            )
            and self._words.saying(_FAILS)
        ):
            yield Claim("exception", "it fails, with an error that is not named", words, None)
        elif words := self._words.saying(_MAY_FAIL):
            doubt = (
                ""
                if "crash" in words.lower()
                else "it raises nothing, and the report does not say what else goes wrong"
            )
            yield Claim(
                "exception", "it fails, in a way that is not named", words, None, doubt=doubt
            )


def _disagreement(groups: list[list[ast.expr]]) -> str:
    sides = [f"`{ast.unparse(each)}`" for each in groups[0]]
    return (
        f"{' and '.join(sides)} should agree, and do not"
        if sides[1:]
        else f"{sides[0]} should be the same in both cases, and is not"
    )
