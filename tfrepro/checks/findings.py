"""A check reads the transcript of one run, and says whether one complaint of a report holds there.

`weigh` makes one verdict of what all the checks of a report have found. `clean` needs each of them
to have had its look, and one that either saw the right answer or has fired on some release.
"""

import re
from typing import Any, Dict, List, Optional, Sequence, Tuple

from ..worker.recorder import Recorder

SHOWS = "shows"
RIGHT = "right"  # the script does what the report asks for
REFUSED = "refused"  # likewise, and that is an error, so what comes after it cannot run
GONE = "gone"  # it does not show, which counts once it has shown on some release
CHANGED = "changed"  # it is neither what is reported, nor what is asked for
UNREACHED = "unreached"
OPEN = "open"
IDLE = "idle"  # the script does nothing that this could be about

QUOTED = "quoted"  # from what the report quotes, or from what speaks for itself
GUESSED = "guessed"  # from its words alone
CONTEXT = "context"  # quoted, but likely as the surroundings of another complaint


class Transcript:
    """The events of one run, what it wrote, and the signal or the limit that ended it."""

    def __init__(self, events: Sequence[Any], stdout: str, stderr: str, death: str = "") -> None:
        self.events, self.stdout, self.stderr, self.death = events, stdout, stderr, death

    def of_kind(self, *kinds: str) -> List[Any]:
        return [event for event in self.events if event["kind"] in kinds]


class Finding:
    """What one check has found. With the `sharper` facts, it would look for just this."""

    def __init__(
        self,
        state: str,
        detail: str = "",
        is_asked_for: bool = False,  # the report spells out what was seen, as the right answer
        excess: Optional[float] = None,  # of a timing: how many times its bound it is
        **sharper: Any,
    ) -> None:
        self.state, self.detail, self.sharper = state, detail, sharper
        self.is_asked_for, self.excess = is_asked_for, excess


class Check:
    """One complaint. Its keywords are the class's attributes."""

    role = QUOTED
    witnessed = False  # whether it has fired on some release
    at: Sequence[str] = ()  # the places that it is about
    ignoring: Sequence[str] = ()  # places that raise on purpose
    may_be_refused = False  # the report would be content with an error
    recorder: Any = Recorder
    recording: Dict[str, Any] = {}  # noqa: RUF012

    def __init__(self, **facts: Any) -> None:
        self.facts = {name: fact for name, fact in facts.items() if fact not in ("", [], {}, None)}
        vars(self).update(self.facts)

    def __repr__(self) -> str:
        facts = ", ".join(f"{name}={fact!r}" for name, fact in self.facts.items())
        return f"{type(self).__name__}({facts})"

    def but(self, **facts: Any) -> Any:
        return type(self)(**{**self.facts, **facts})

    def judge(self, run: Transcript) -> Finding:
        raise NotImplementedError

    def errors_in(self, run: Transcript) -> List[Any]:
        """List the errors, but for those on purpose and those that only follow from another."""
        errors = run.of_kind("raised")
        return [
            error
            for error in errors
            if {error["place"], *error["places"]}.isdisjoint(self.ignoring)
            and not ("NameError" in error["classes"] and error is not errors[0])
        ]

    def unless_stopped(self, run: Transcript, finding: Finding) -> Finding:
        """Give the finding, unless the script met a trouble that may have hidden the complaint."""
        errors = self.errors_in(run)
        is_here = errors and self.witnessed and errors[0]["place"] in self.at and not run.death
        if is_here and self.may_be_refused and is_refusal(errors[0]):
            return Finding(REFUSED, f"it raises {error_text(errors[0])}")
        if errors:
            return Finding(UNREACHED, f"it fails in another way: {error_text(errors[0])}")
        return Finding(UNREACHED, f"it is ended by {run.death}") if run.death else finding


def is_refusal(error: Any, asked: Sequence[str] = ()) -> bool:
    """Say whether the library turned its input down, and lacked nothing to try it."""
    usual = "Value Type Index Overflow InvalidArgument OutOfRange FailedPrecondition Internal"
    wanted = asked or [name + "Error" for name in usual.split()]
    lack = r"(keyword|positional) argument|multiple values|No such file"
    lack += r"|\bdevice\b(?![:_])|[Ee]ager (?:exec|mode)"
    is_wanted = not set(wanted).isdisjoint(error["classes"])
    return is_wanted and not re.search(lack, error["message"].partition("\n\n")[0])


def message_of(error: Any) -> str:
    """Give an error's message. Where AutoGraph has passed it on, the cause is further down."""
    inner = re.findall(r"(?m)^ +\w+Error: (.*)", error["message"])
    is_wrapped = inner and re.match(r"in \w+ code", error["message"])
    return " ".join((inner[-1] if is_wrapped else error["message"]).split())[:300]


def error_text(error: Any) -> str:
    return f"{error['classes'][0]}: {message_of(error)}".rstrip(": ")


def weigh(found: Sequence[Tuple[Check, Finding]]) -> Tuple[str, Optional[int]]:
    """Give a verdict, and the number of the finding that says why."""
    roles = {n: check.role for n, (check, finding) in enumerate(found) if finding.state != IDLE}
    quoted = [n for n in roles if roles[n] == QUOTED]
    counted = [n for n in roles if roles[n] != CONTEXT] or list(roles)

    def those(*states: str) -> List[int]:
        numbers = [n for n in counted if found[n][1].state in states]
        return sorted(numbers, key=lambda n: n not in quoted)

    showing = those(SHOWS)
    proven = [n for n in those(RIGHT, REFUSED, GONE) if found[n][0].witnessed]
    settled = proven + [n for n in those(RIGHT) if n in quoted and found[n][1].is_asked_for]
    # A guess may come from an idle word, so it does not stand against what is settled.
    if showing and (showing[0] in quoted or not settled):
        return "reproduced", showing[0]
    doubts = [n for n in showing if any(may_be_another(found[n][0], *found[m]) for m in settled)]
    cured = {place for n in those(RIGHT) if n in proven for place in found[n][0].at}
    changed = [
        n for n in those(CHANGED) if found[n][0].witnessed and cured.isdisjoint(found[n][0].at)
    ]
    doubts += those(OPEN) + changed
    doubts += [] if those(REFUSED) else those(UNREACHED)
    given = [n for n in those(RIGHT) if n in quoted or not quoted or found[n][1].is_asked_for]
    reasons = proven + those(REFUSED) + given
    if doubts or not reasons:
        return "inconclusive", next(iter(doubts + quoted + counted), None)
    return "clean", reasons[0]


def may_be_another(guess: Check, settled: Check, finding: Finding) -> bool:
    """Say whether a guess that holds may be a complaint beside the one that is settled."""
    is_elsewhere = bool(guess.at) and set(guess.at).isdisjoint(settled.at)
    return is_elsewhere or not finding.is_asked_for or guess.recorder is not Recorder
