"""What a run printed, in a form that can be compared across releases."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

from tfrepro.checks.printed import same_token, same_tokens, tokens_of, without_release

_LONGEST_LINE = 400
_NO_LINE: tuple[str, list[str]] = ("(nothing)", [])


@dataclass(frozen=True, eq=False)
class Printed:
    """What a script printed on a release, and how it ended."""

    text: str
    release: str
    tokens: list[str]
    ending: str | None = None  # the name of its symptom

    @classmethod
    def of(cls, stdout: str, release: str, ending: str | None = None) -> Self:
        text = stdout.rstrip()
        if ending:
            text += f"\n[fails with {ending}]"
        return cls(text, release, tokens_of(without_release(text, release)), ending)

    @property
    def first_line(self) -> str:
        return self.text.strip().partition("\n")[0][:_LONGEST_LINE]

    def is_like(self, other: "Printed | None") -> bool:
        return other is not None and same_tokens(self.tokens, other.tokens)

    def first_tokens_unlike(self, other: "Printed") -> tuple[str, ...]:
        """Give the first pair of tokens that differ, or nothing if none do."""
        for pair in itertools.zip_longest(self.tokens, other.tokens, fillvalue=""):
            if not same_token(*pair):
                return pair
        return ()

    def first_lines_unlike(self, other: "Printed") -> tuple[str, str]:
        """Give the first pair of lines that differ, cut down to the part that does."""
        ours, theirs = self.text.strip(), other.text.strip()
        pairs = itertools.zip_longest(self._lines(), other._lines(), fillvalue=_NO_LINE)
        for (our_line, our_tokens), (their_line, their_tokens) in pairs:
            if not same_tokens(our_tokens, their_tokens):
                ours, theirs = our_line, their_line
                break
        characters = enumerate(zip(ours, theirs, strict=False))
        alike = next((index for index, (one, two) in characters if one != two), 0)
        start = max(0, alike - _LONGEST_LINE // 2)
        return ours[start : start + _LONGEST_LINE], theirs[start : start + _LONGEST_LINE]

    def _lines(self) -> Iterator[tuple[str, list[str]]]:
        """Give each line that is more than noise, with its tokens."""
        for line in self.text.splitlines():
            if tokens := tokens_of(without_release(line, self.release)):
                yield line.strip(), tokens
