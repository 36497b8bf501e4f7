"""Lists what a report may be claiming. Runs then tell which of that the reporter has seen.

A quote makes a claim, and so does a word. No word takes a claim away.
"""

import ast
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from tfrepro.checks.findings import CONTEXT, GUESSED, QUOTED
from tfrepro.checks.output import Announces, Logs
from tfrepro.checks.raising import Accepts, Crashes, Fails, Hangs, OwnCheckFails, Raises
from tfrepro.checks.values import IsFalse
from tfrepro.claims import vocabulary as say
from tfrepro.claims.claim import OF_THE_RUN, Claim, Doubt, DoubtKind, ReportLine
from tfrepro.claims.costs import READS_ITS_COST, cost_claims
from tfrepro.claims.failures import ReportedFailure, reported_failure
from tfrepro.claims.hardware import doubt_of_hardware
from tfrepro.claims.outline import Outline, outline_of
from tfrepro.claims.values import value_claims
from tfrepro.claims.words import Words, has
from tfrepro.errors import UsageError
from tfrepro.model.logs import is_log_line, without_noise
from tfrepro.model.symptom import stable_phrases
from tfrepro.source.parsing import expression_tree

_RUNS_NOTHING = Doubt(DoubtKind.WEAK_SCRIPT, "the script only defines things, and runs nothing")
_ALARM = (
    r"^(?!.{0,25}(?:\b(?:no|not|fixed|expected)\b|n't)).*"
    r"(?:\bbug\b|reproduced|mismatch|\bfail|inconsisten|wrong|incorrect|\bdiffers?\b|\u274c)"
)
_AFFIRMS_A_BUG = r"^assert (?:not .*(?:close|equal|finite)|(?!not ).*(?:is_?nan|isinf|is None))"
_MOST_LOG_LINES = 3


@dataclass(frozen=True)
class Reading:
    """One of a report's scripts, with all that the report may be claiming of it."""

    code: str
    claims: tuple[Claim, ...]  # the likeliest first
    doubt: Doubt | None = None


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
    check = IsFalse(recording={"condition": condition})
    return Claim("expression", f"`{condition}` should be true, and is not", "--claim", check)


def read_claims(lines: Iterable[ReportLine], code: str, failure: ReportedFailure | None) -> Reading:
    """Read a report's claims about a script. `failure` is the error that its log shows."""
    outline = outline_of(code) or outline_of("")
    assert outline
    reader = ClaimReader(Words(lines), outline)
    failure = failure or reported_failure(list(outline.remarks.values()))
    claims = [*reader.of_the_end(failure), *cost_claims(reader.words, outline)]
    in_the_title = [claim for claim in claims if claim.words == reader.words.title]
    logs = list(reader.of_the_log(bool(failure or in_the_title)))
    # An error's log has the output before it, and a measurement prints other figures each time.
    has_a_gauge = has(READS_ITS_COST, code) or bool(in_the_title and outline.loops)
    role = GUESSED if in_the_title else None
    if (
        failure
        or has(say.LOGS if logs else r"\bwarn", reader.words.title)
        or (has_a_gauge and any(c.is_measured for c in claims))
    ):
        role = GUESSED if reader.words.saying(say.IS_WRONG) else CONTEXT
    values = value_claims(reader.words, outline, role)
    claims += [*logs, *reader.of_acceptance(failure)]
    claims += [claim.but(may_be_refused=reader.wants_an_error or None) for claim in values]
    claims += reader.of_its_own_checks()
    claims += reader.of_any_failure(failure, claims)
    claims.sort(key=lambda claim: (QUOTED, GUESSED, CONTEXT).index(claim.check.role))
    doubt = doubt_of_hardware(reader.words, code) if outline.acts else _RUNS_NOTHING
    return Reading(code, tuple(claim.but(ignoring=reader.ignored) for claim in claims), doubt)


class ClaimReader:
    """Reads the claims about how a script ends, and about what it raises and logs."""

    def __init__(self, words: Words, outline: Outline) -> None:
        self.words, self._outline = words, outline
        on_purpose = [node for node, text in outline.remarks.items() if has(say.ON_PURPOSE, text)]
        on_purpose += [first for first, is_telling in outline.tries.items() if not is_telling]
        self.ignored = outline.places(on_purpose)
        wishes = list(self._wishes())
        self._wish = next((wish for wish in wishes if not self._is_of_another_case(wish)), "")
        self.wants_an_error = bool(self._wish)
        self._faint_wish = next(iter(wishes), "")
        is_accepted = say.either(say.IS_ACCEPTED, say.IS_SILENT) if self._wish else say.IS_ACCEPTED
        self._acceptance = (
            self._wish if has(say.LIKEWISE, self._wish) else words.mentioning(is_accepted)
        )
        wanted = re.split(r"(?i)\b(?:instead|rather|but|not)\b", self._wish[self._start_of_wish :])
        self._asked = list(dict.fromkeys(re.findall(say.ERROR_NAME, wanted[0])))

    def _wishes(self) -> Iterator[str]:
        """Give the sentences and comments that want an error."""
        for text, is_expected in self.words.sentences:
            named = is_expected and re.search(f"(?i){say.NAMES_AN_ERROR}", text)
            is_wished = named and not has(
                r"\b(?:no|not|never|without)\b|n't", text[: named.start()]
            )
            if is_wished or has(say.ASKS_FOR_AN_ERROR, text):
                yield text
        yield from (
            text for text in self._outline.remarks.values() if has(say.ASKS_FOR_AN_ERROR, text)
        )

    def _is_of_another_case(self, wish: str) -> bool:
        """Say whether a wish has a condition in which nothing points to this script."""
        condition = re.search(r"(?i)\b(?:if|unless)\b(.*)", wish)
        if (
            not condition
            or (wish, True) in self.words.sentences
            or wish in self.words.written_title
        ):
            return False
        known = f"{self._outline.code} input argument value invalid negative".lower()
        terms = re.findall(r"\b[a-z]{4,5}|\d+|`", condition[1].lower())
        return not any(term in known or term == "`" for term in terms)

    @property
    def _start_of_wish(self) -> int:
        found = re.search(f"(?i){say.ASKS_FOR_AN_ERROR}", self._wish)
        return found.start() if found else 0

    def raising(self, failure: ReportedFailure, *, is_quoted: bool = True) -> Claim:
        """Claim an error. One that is wanted of a second case too is there for contrast."""
        has_cases = sum(self._outline.tries.values()) > 0
        is_wanted = failure.name in self._asked and self._acceptance
        # Any other class that the prose names beside a quoted one is wanted in its place.
        named = re.findall(say.ERROR_NAME, " ".join(text for text, _ in self.words.sentences))
        seen = [
            line.text
            for block in self.words.blocks(expected=False)
            for line in block
            if line.is_output
        ]
        others = [
            name for name in named if is_quoted and not has(name, "\n".join([failure.name, *seen]))
        ]
        check = Raises(
            pattern=failure.pattern,
            asked=self._asked or others,
            wants_another=bool(self._wish or self.words.mentioning(say.IS_OBSCURE)) or None,
            on_one_side=(has_cases and bool(self.words.saying(say.ARE_UNLIKE))) or None,
            role=CONTEXT
            if is_wanted or self._is_a_contrast(failure)
            else QUOTED
            if is_quoted
            else GUESSED,
        )
        return Claim("exception", f"it raises {failure}", str(failure), check)

    def _is_a_contrast(self, failure: ReportedFailure) -> bool:
        is_a_refusal = has("Value|InvalidArgument|Type", failure.name)
        has_cases = len(self._outline.results) > 1 or any(self._outline.tries.values())
        return (
            is_a_refusal
            and not has(say.DOES_RAISE, self.words.written_title)
            and has_cases
            and bool(self._acceptance and (self._wish or self._is_noted(failure)))
        )

    def _is_noted(self, failure: ReportedFailure) -> bool:
        return any(failure.name in remark for remark in self._outline.remarks.values())

    def of_the_end(self, failure: ReportedFailure | None) -> Iterator[Claim]:
        words, name = self.words, failure.name if failure else ""
        signal = words.saying(say.SIGNAL) or (name if name.startswith("SIG") else "")
        if failure and not name.startswith(("SIG", "Timeout", "KeyboardInterrupt")):
            yield self.raising(failure)
        elif not failure and (said := words.saying(say.ERROR_NAME)) and said != self._wish:
            yield self.raising(
                ReportedFailure(re.findall(say.ERROR_NAME, said)[0]), is_quoted=False
            )
        if said := signal or words.saying(say.CRASHES):
            check = Crashes() if signal else Crashes(role=GUESSED, may_be_an_error=True)
            yield Claim("crash", "it crashes the process", said, check)
        if said := words.mentioning(say.HANGS) or (name if name == "Timeout" else ""):
            is_slow = has(r"\.fit\w*\(|applications\.", self._outline.code)
            recording = {"patience": 60 if is_slow else 10}
            yield Claim("hang", "it hangs", said, Hangs(recording=recording, role=GUESSED))

    def of_acceptance(self, failure: ReportedFailure | None) -> Iterator[Claim]:
        outline = self._outline
        marked = {
            node: text
            for node, text in outline.remarks.items()
            if has(say.either(say.IS_ACCEPTED, say.IS_SILENT, say.ASKS_FOR_AN_ERROR), text)
            and not has(rf"{say.ON_PURPOSE}|\b(?:valid|fine|ok|control)\b", text)
        }
        complaint = self._acceptance
        if not self._wish and (failure or self.words.saying(say.IS_WRONG)):
            complaint = complaint if complaint == self.words.title else ""
        if not (said := self._wish or complaint or self._faint_wish):
            return
        tried = [first for first, is_telling in outline.tries.items() if is_telling]
        named = re.findall(say.ERROR_NAME, self.words.text)
        contrast = failure or (ReportedFailure(named[0]) if named and tried else None)
        if contrast and self._asked and contrast.name not in self._asked:
            contrast = None  # it is the error to be replaced
        last = outline.results if failure and complaint else outline.steps[-1:]
        check = Accepts(
            asked=self._asked,
            at=outline.places(map(outline.attempt_of, marked)),
            candidates=outline.places(tried or map(outline.attempt_of, last)),
            beside_an_error=has(say.DOES_RAISE, self.words.written_title) or None,
            contrast=contrast.pattern if contrast and (complaint or tried) else "",
            role=GUESSED,
        )
        text = f"it runs through, and should raise {' or '.join(self._asked) or 'an error'}"
        yield Claim("should-raise", text, said, check, is_faint=not (self._wish or complaint))

    def of_its_own_checks(self) -> Iterator[Claim]:
        """Give the claims that the script makes itself, by an assertion or by printing an alarm."""
        outline, checks, alarms = self._outline, [], []
        for node in outline.statements:
            is_a_test = isinstance(node, ast.If) and outline.uses_the_library(node.test)
            if not (is_a_test or isinstance(node, ast.Assert | ast.Expr)):
                continue
            text = ast.unparse(node)
            verdict = (
                r"(?m)^ +(?:raise |(?:sys\.)?exit\([^0)])"
                if is_a_test
                else r"^[\w.]*(?:assert|test\.main)"
            )
            is_of_the_setup = has(r"version|gpu|eagerly\(\)", text.partition("\n")[0])
            if has(verdict, text) and outline.uses_the_library(node) and not is_of_the_setup:
                checks += [] if has(_AFFIRMS_A_BUG, text) else [text.partition("\n")[0]]
            if is_a_test or (text.startswith("print(") and " else " in text):
                alarms += [line for line in outline.literals if line in text and has(_ALARM, line)]
        if checks:
            yield Claim("assertion", "its own check fails", checks[-1], OwnCheckFails(role=GUESSED))
        if alarms:
            text = f"its own check prints `{alarms[0]}`"
            yield Claim("assertion", text, alarms[0], Announces(alarms=alarms, role=GUESSED))

    def of_the_log(self, is_beside: bool) -> Iterator[Claim]:
        """Claim the log lines that are quoted. People paste any, so words must point to them."""
        words = self.words
        lines = [line for line in words.logs if is_log_line(line) or has(r"\w+Warning: ", line)]
        texts = (
            re.sub(r"^.*?(?:\] |Warning: |:(?:tensorflow|absl):)", "", line)
            for line in lines
            if without_noise(line)
        )
        is_meant = has(say.LOGS, words.title) or (words.mentioning(say.LOGS) and not is_beside)
        role = QUOTED if has(say.LOGS, words.title) else GUESSED if is_meant else CONTEXT
        phrases = {
            tuple(max(stable_phrases(text), key=len, default=[])[:8]): text for text in texts
        }
        for phrase, text in list(phrases.items())[-_MOST_LOG_LINES:]:
            is_in_the_title = sum(len(word) > 4 and has(word[:5], words.title) for word in phrase)
            if len(phrase) > 2 and (is_meant or is_in_the_title > 1):
                check = Logs(pattern=r"\s+".join(phrase), role=QUOTED if is_in_the_title else role)
                yield Claim("log", f"it logs `{text[:200]}`", text, check)
        if has(r"\bre-?trac(?:e|es|ed|ing)\b", words.title):
            check = Logs(pattern="triggered tf.function retracing", role=GUESSED)
            yield Claim(
                "log", "TensorFlow warns that it traces again and again", words.title, check
            )

    def of_any_failure(
        self, failure: ReportedFailure | None, others: list[Claim]
    ) -> Iterator[Claim]:
        """Claim any error. As a script may fail for many reasons, a quote comes first."""
        words = self.words
        said = words.saying(say.FAILS)
        if has_a_traceback := has(r'(?m)^\s*(?:Traceback|File ")', words.text):
            said = said or "a traceback that is cut off"
        is_foreign = bool(words.sentences) and not words.mentioning(say.IN_ENGLISH)
        if not failure and (is_foreign or (said and said not in (self._wish, self._faint_wish))):
            has_a_quote = any(claim.check.role == QUOTED for claim in others)
            role = CONTEXT if has_a_quote or not said else GUESSED
            wants_one = bool(self._wish or self._acceptance) or None
            check = Fails(asked=self._asked, wants_another=wants_one, role=role)
            check = check.but(
                has_a_traceback=(has_a_traceback and not has(say.LOGS, words.title)) or None
            )
            yield Claim(
                "exception", "it fails, in a way that is not named", said or OF_THE_RUN, check
            )
