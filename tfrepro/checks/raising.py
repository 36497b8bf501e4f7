"""Checks of what a script raises, and of whether it gets to its end."""

import re
from typing import Any, List, Sequence

from .findings import (
    CHANGED,
    GONE,
    OPEN,
    QUOTED,
    REFUSED,
    RIGHT,
    SHOWS,
    UNREACHED,
    Check,
    Finding,
    Transcript,
    error_text,
    is_refusal,
    message_of,
)

FATAL_SIGNALS = ("SIGSEGV", "SIGABRT", "SIGFPE", "SIGBUS", "SIGILL", "SIGTRAP")


def has_pattern(error: Any, pattern: str) -> bool:
    return bool(re.search(pattern, f"{error['classes'][0]}: {error['message']}"))


def own_words(error: Any) -> Any:
    """Give the words of an error's first lines."""
    return set(re.findall(r"[a-z]{3,}", message_of(error).lower()))


class Raises(Check):
    """It raises an error that has the `pattern`, even if the script catches it."""

    pattern = ""
    asked: Sequence[str] = ()  # the classes that the report wants in its place
    wants_another = False  # the report asks for a better error
    on_one_side = False  # the complaint is that another case raises nothing
    has_a_traceback = False  # in the report, though its error is cut off
    words: Sequence[str] = ()  # of the message, as it was seen

    def is_reported(self, error: Any) -> bool:
        return has_pattern(error, self.pattern)

    def judge(self, run: Transcript) -> Finding:
        errors = self.errors_in(run)
        places = [error["place"] for error in errors if self.is_reported(error)]
        is_reached = any(event["place"] in self.at for event in run.events)
        if self.witnessed and is_reached and places and places[0] not in self.at:
            return Finding(CHANGED, f"a line that ran through now raises {error_text(errors[0])}")
        for error in filter(self.is_reported, errors):
            if self.on_one_side and len(errors) > 1 and not run.of_kind("passed"):
                return Finding(GONE, f"each case raises, as in {error_text(error)}")
            words = sorted(own_words(error))
            return Finding(SHOWS, error_text(error), at=[error["place"]], words=words)
        here = [error for error in errors if error["place"] in self.at]
        passed = (event for event in run.of_kind("done", "passed") if event["place"] in self.at)
        if not here and any(passed):
            return Finding(RIGHT, "that line raises nothing", is_asked_for=True)
        for error in (here or errors)[:1]:
            is_reworded = 2 * len(own_words(error).intersection(self.words)) > len(self.words)
            may_be_better = self.wants_another and (here or not self.at) and not is_reworded
            if (self.asked or may_be_better) and is_refusal(error, self.asked):
                return Finding(REFUSED, f"it raises {error_text(error)}")
            # A kernel may reword its refusal wholly. Python's errors have too many other causes.
            if here and (is_reworded or "OpError" in error["classes"]):
                is_of_the_class = self.pattern.lstrip("(?s)^").startswith(error["classes"][0])
                return Finding(SHOWS if is_of_the_class else CHANGED, error_text(error))
        state = RIGHT if self.role == QUOTED or self.has_a_traceback else GONE
        return self.unless_stopped(run, Finding(state, "it raises nothing"))


class Fails(Raises):
    """It raises some error that is not its own, and the report does not say which."""

    def is_reported(self, error: Any) -> bool:
        is_a_gap = not {"NameError", "ImportError", "SyntaxError"}.isdisjoint(error["classes"])
        return not (is_a_gap or is_own_check(error))

    def judge(self, run: Transcript) -> Finding:
        finding = super().judge(run)
        may_be_wanted = self.wants_another and all(map(is_refusal, self.errors_in(run)))
        if finding.state == SHOWS and may_be_wanted:
            return Finding(OPEN, f"it raises {finding.detail}, which may be what is asked for")
        return finding


def is_own_check(error: Any) -> bool:
    """Say whether the script has judged a value, and TensorFlow has not failed by itself."""
    last = (error["places"] or [error["place"]])[-1]
    stops = error["is_own"] and last.startswith("raise")
    return stops or "SystemExit" in error["classes"] or "assert" in last.lower()


class OwnCheckFails(Check):
    """One of the script's assertions fails."""

    def judge(self, run: Transcript) -> Finding:
        for error in self.errors_in(run):
            is_raised = error["is_own"] and error["places"][-1].startswith("raise")
            is_a_verdict = is_raised or re.search("Assert|InvalidArg|Exit", error["classes"][0])
            if is_own_check(error) and is_a_verdict:
                return Finding(SHOWS, error_text(error), at=[error["place"]])
        return self.unless_stopped(run, Finding(RIGHT, "its own checks pass"))


class Crashes(Check):
    """A signal ends the process. An ordinary error is right."""

    deaths: Sequence[str] = FATAL_SIGNALS
    may_be_an_error = False  # as when the report says only "it crashes"

    def judge(self, run: Transcript) -> Finding:
        if run.death in self.deaths:
            return Finding(SHOWS, self.told(run.death))
        errors = self.errors_in(run)
        is_sure = self.role == QUOTED or self.witnessed
        is_refused = errors and all(map(self.is_a_cure, errors)) and not run.death
        if is_refused and (is_sure or not self.may_be_an_error):
            return Finding(REFUSED if is_sure else GONE, f"it raises {error_text(errors[0])}")
        return self.unless_stopped(run, Finding(RIGHT if is_sure else GONE, "it runs to its end"))

    def is_a_cure(self, error: Any) -> bool:
        name = error["classes"][0]
        is_graceful = self.witnessed and name in ("RuntimeError", "ResourceExhaustedError")
        return is_refusal(error, [name] if is_graceful and not error["is_own"] else ())

    def told(self, death: str) -> str:
        return f"it crashes with {death}"


class Hangs(Crashes):
    """It makes no progress for as long as the recorder has patience."""

    deaths = ("SIGALRM",)

    def told(self, death: str) -> str:
        return f"it makes no progress for {self.recording['patience']} s"


class Accepts(Check):
    """A statement runs through, where the report wants an error."""

    asked: Sequence[str] = ()
    contrast = ""  # the pattern of an error that the report shows beside the complaint
    candidates: Sequence[str] = ()  # the statements that it may be about, if it does not say
    beside_an_error = False  # the complaint is that one case raises and another does not
    refusals = 0  # at its place, where it was seen to hold

    def judge(self, run: Transcript) -> Finding:
        places = self.at or self.candidates
        errors = self.errors_in(run)
        passed = [event for event in run.of_kind("passed", "done") if event["place"] in places]
        refused = [error for error in errors if is_refusal(error, self.asked)]
        if run.death or len(refused) < len([e for e in errors if not self.is_contrast(e)]):
            others = [error for error in errors if error not in refused]
            if others and all(map(is_refusal, others)) and not passed:
                return Finding(CHANGED, f"it raises {error_text(others[0])}")
            if not (self.at and (passed or any(error["place"] in self.at for error in refused))):
                return self.unless_stopped(run, Finding(UNREACHED))
        if passed and self.beside_an_error and not run.of_kind("raised"):
            return Finding(CHANGED, "no case raises an error")
        if passed and self.is_enough(passed, errors):
            wanted = " or ".join(self.asked or ["error"])
            at = sorted({event["place"] for event in (passed if self.at else passed[-1:])})
            refusals = max(sum(error["place"] == place for error in errors) for place in at)
            told = f"it runs through, and raises no {wanted}"
            return Finding(SHOWS, told, at=at, refusals=refusals)
        is_reached = any(error["place"] in places for error in run.of_kind("raised"))
        if not (refused and (passed or is_reached)):
            return self.unless_stopped(run, Finding(OPEN, "the line that should raise did not run"))
        told = f"it raises {error_text(refused[0])}"
        if self.witnessed or not passed:
            is_only_the_contrast = all(map(self.is_contrast, errors)) and len(errors) == 1
            return Finding(GONE if is_only_the_contrast else REFUSED, told)
        return Finding(GONE, f"{told}, and another case raises nothing")

    def is_contrast(self, error: Any) -> bool:
        return bool(self.contrast) and has_pattern(error, self.contrast)

    def is_enough(self, passed: List[Any], errors: List[Any]) -> bool:
        """Say whether what ran through is the complaint, and no valid case beside it."""
        if self.witnessed:  # one place in a loop may stand for several cases
            raising = [error["place"] for error in errors]
            return any(raising.count(event["place"]) <= self.refusals for event in passed)
        if self.at:
            return all(error["place"] not in self.at for error in errors)
        return not errors or (len(errors) == 1 and self.is_contrast(errors[0]))
