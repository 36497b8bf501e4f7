"""Checks of claims about what a script raises."""

import re
import signal
import sys
from typing import Any, List, Optional, Sequence

from .blocks import BlockCheck, BugShows, Inconclusive


def is_refusal(error: BaseException, asked: Sequence[str] = ()) -> bool:
    """Say whether the library turned its input down, and lacked nothing to try it."""
    usual = "Value Type Index Overflow InvalidArgument OutOfRange FailedPrecondition Internal"
    wanted = asked or [name + "Error" for name in usual.split()]
    lack = r"(keyword|positional) argument|multiple values|No such file"
    lack += r"|\bdevice\b(?![:_])|[Ee]ager (?:exec|mode)"
    is_wanted = any(kind.__name__ in wanted for kind in type(error).__mro__)
    return is_wanted and not re.search(lack, str(error).partition("\n\n")[0])


class MayRefuse(BlockCheck):
    """An ordinary exception is right. A crash ends the process, and so needs no check."""

    def __init__(self, *asked: str, seconds: int = 0) -> None:
        self.asked, self.seconds = asked, seconds
        self.errors: List[BaseException] = []
        self.goes_on()

    def goes_on(self) -> None:
        """Start the time limit anew. SIGALRM ends a hang, even one inside a kernel."""
        signal.alarm(self.seconds)

    def caught(self) -> None:
        """Keep the error that the script is handling."""
        self.errors += filter(None, sys.exc_info()[1:2])

    def __exit__(self, kind: Any, error: Any, trace: Any) -> Optional[bool]:
        if error is not None and not is_refusal(error, self.asked):
            return super().__exit__(kind, error, trace)
        if error is not None:
            print(f"Raised {kind.__name__}: {error}")
            self.errors.append(error)
        self.judge()
        return True

    def judge(self) -> None:
        for error in self.errors:
            if not is_refusal(error, self.asked):
                raise Inconclusive(f"the script caught {type(error).__name__}: {error}")


class ShouldRaise(MayRefuse):
    """To run through is the bug. `contrast` is an error that the report shows beside the bug."""

    def __init__(self, *asked: str, contrast: str = "") -> None:
        super().__init__(*asked)
        self.contrast, self.is_accepted = contrast, False

    def ran_through(self, result: Any = None) -> Any:
        """Note that the line raised nothing, and hand its result on."""
        self.is_accepted = True
        return result

    def __exit__(self, kind: Any, error: Any, trace: Any) -> Optional[bool]:
        if self.is_accepted:
            raise BugShows("it ran through, and raised no " + " or ".join(self.asked or ["error"]))
        return super().__exit__(kind, error, trace)

    def judge(self) -> None:
        super().judge()
        seen = [f"{type(error).__name__}: {error}" for error in self.errors]
        if not seen:
            raise Inconclusive("the line that should raise did not run")
        if self.contrast and any(re.search(self.contrast, text) for text in seen):
            raise Inconclusive("it raises what the report shows, but maybe only for contrast")


class FareAlike(ShouldRaise):
    """Of the script's two cases, both run through or both are refused."""

    def __init__(self, reported: str) -> None:
        super().__init__()
        self.reported = reported

    def __exit__(self, kind: Any, error: Any, trace: Any) -> Optional[bool]:
        return BlockCheck.__exit__(self, kind, error, trace)

    def judge(self) -> None:
        for error in self.errors:
            seen = f"{type(error).__name__}: {error}"
            is_reported = re.search(self.reported, seen) if self.reported else is_refusal(error)
            if self.is_accepted and is_reported:
                raise BugShows(f"one case runs through, and the other raises {seen}")
            if self.is_accepted or not is_refusal(error):
                raise Inconclusive(f"the script caught another error: {seen}")


class Raises(BlockCheck):
    """The reported error is the bug, even if the script catches it."""

    def __init__(self, pattern: str) -> None:
        self.pattern, self.other = pattern, ""

    def caught(self) -> None:
        """Raise the error that the script is handling, if it is the reported one."""
        error: Any = sys.exc_info()[1]
        seen = f"{type(error).__name__}: {error}"
        if re.search(self.pattern, seen):
            raise error
        self.other = seen

    def judge(self) -> None:
        if self.other:
            raise Inconclusive(f"the script caught another error: {self.other}")
