"""A claim is checked by a `with` block around the reporter's code. These are the common parts."""

import sys
from typing import Any, Optional


class BugShows(AssertionError):
    """What the report describes has happened."""

    excess = 0.0  # of a timing: how many times its bound it is


class Inconclusive(SystemExit):
    """The run shows neither the bug nor the right behaviour. 125 makes `git bisect` skip."""

    def __init__(self, reason: str) -> None:
        super().__init__(125)
        self.reason = reason
        print("Inconclusive:", reason)

    def __str__(self) -> str:
        return self.reason


class BlockCheck:
    """A check that judges the block that it surrounds, once that has run."""

    def __enter__(self) -> Any:
        return self

    def __exit__(self, kind: Any, error: Any, trace: Any) -> Optional[bool]:
        if error is None or (kind is SystemExit and not error.code):
            self.judge()
        return None

    def judge(self) -> None:
        """Raise BugShows or Inconclusive, or return if all is well."""
        raise NotImplementedError


class OutputCheck(BlockCheck):
    """A check that keeps what its block prints, as `text`."""

    def __enter__(self) -> Any:
        self.text = ""
        self.stdout, sys.stdout = sys.stdout, self
        return self

    def __exit__(self, kind: Any, error: Any, trace: Any) -> Optional[bool]:
        sys.stdout = self.stdout
        return super().__exit__(kind, error, trace)

    def write(self, text: str) -> int:
        self.text += text
        return self.stdout.write(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self)["stdout"], name)
