"""The five answers, and how several make one exit code."""

from collections.abc import Iterable
from enum import StrEnum


class Verdict(StrEnum):
    """In order of precedence: over several tests, the first that occurs speaks for all."""

    ERROR = "error"
    REPRODUCED = "reproduced"
    CLEAN = "clean"
    INCONCLUSIVE = "inconclusive"
    UNTESTABLE = "untestable"

    @property
    def exit_code(self) -> int:
        return {Verdict.ERROR: 128, Verdict.REPRODUCED: 1, Verdict.CLEAN: 0}.get(self, 125)

    @property
    def is_decided(self) -> bool:
        return self in (Verdict.REPRODUCED, Verdict.CLEAN)


def strongest(verdicts: Iterable[Verdict]) -> Verdict:
    return min(verdicts, key=list(Verdict).index, default=Verdict.UNTESTABLE)
