"""Compares what scripts print, without what differs from run to run or from NumPy to NumPy."""

import itertools
import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

Token = str | int | float

_LOG_LINE = re.compile(
    r"(?m)^(?:\d{4}-\d\d-\d\d [\d:.]+: [IWEF] |[IWEF]\d{4} [\d:.]+ |[IWEF] tensorflow/|"
    r"(?:INFO|WARNING|ERROR):(?:tensorflow|absl):|WARNING: All log messages).*"
)
_REWRITES = [
    (r"\x1b\[[\d;]*[A-Za-z]", ""),
    (r"(?m)^.*[\r\x08](?!$)", ""),  # what a progress bar has overwritten
    (r"\[[=>.]{10,}\]|[━─]{10,}", ""),
    (r"\b0x[0-9a-fA-F]{6,}\b", "ADDRESS"),
    (r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d(?::\d\d(?:[.,]\d+)?)?|\b\d\d:\d\d:\d\d(?:\.\d+)?", "TIME"),
    (r"\b1\d{9}\.\d+", "TIME"),
    (r"\b\d+(?:\.\d+)?(?:e-\d+)? ?(?:[nuµm]?s|secs?|seconds)\b(?:/\w+)?", "DURATION"),
    (r"/\S*/tfrepro-\w+/tmp\w+/(?:tmp/\w+)?", "SCRATCH/"),
    (r"\bid=\d+, ", ""),  # eager tensors showed one until 2.1
    (r"\bnp\.(True|False)_", r"\1"),
    (r"\bnp\.(?:u?int|float|complex|longdouble|str_|bytes_)\d*\(([^()]*)\)", r"\1"),
    (r"(?<=\]),\s+dtype=bool(?=\))", ""),
    (r"(\barray\([^()]*\.\.\.[^()]*\]),\s+shape=\([\d, ]+\)", r"\1"),  # NumPy 2.2 added it
    (r"\.\.\.,", "..."),
]
_TOKEN = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|[^\W\d]\w*|\S")

_RELATIVE, _ABSOLUTE = 1e-5, 1e-8  # NumPy prints 8 decimals


def with_ending(output: str, failure: str | None) -> str:
    """How a script ends is part of what it shows."""
    return output.rstrip() + (f"\n[fails with {failure}]" if failure else "")


def tokens_of(output: str, release: str = "") -> list[Token]:
    text = _LOG_LINE.sub("", output.replace("\r\n", "\n"))
    if release:  # most reports print it
        spellings = {
            release,
            release.replace("rc", "-rc").replace(".dev", "-dev"),
            release.split(".post")[0],
        }
        pattern = "|".join(map(re.escape, sorted(spellings, key=len, reverse=True)))
        text = re.sub(rf"(?<![\d.])(?:{pattern})(?![\d])", "RELEASE", text)
    for pattern, replacement in _REWRITES:
        text = re.sub(pattern, replacement, text)
    return [_as_number(token) for token in _TOKEN.findall(text)]


def _as_number(token: str) -> Token:
    if not re.match(r"[-+]?\.?\d", token):
        return token
    return int(token) if re.fullmatch(r"[-+]?\d{1,100}", token) else float(token)


def same(one: Sequence[Token], other: Sequence[Token]) -> bool:
    return len(one) == len(other) and all(map(_same_token, one, other))


def _same_token(one: Token, other: Token) -> bool:
    if isinstance(one, str) or isinstance(other, str) or type(one) is type(other) is int:
        return one == other
    return math.isclose(one, other, rel_tol=_RELATIVE, abs_tol=_ABSOLUTE)


@dataclass
class Group:
    output: str  # as its first release printed it
    tokens: list[Token]
    releases: list[str]


class Groups(list[Group]):
    def add(self, output: str, release: str) -> int:
        """Put the release with those that print the same, and give that group's number."""
        tokens = tokens_of(output, release)
        for number, group in enumerate(self):
            if same(group.tokens, tokens):
                group.releases.append(release)
                return number
        self.append(Group(output, tokens, [release]))
        return len(self) - 1


def first_difference(one: str, other: str, releases: Iterable[str]) -> tuple[str, str]:
    """The first line of each output that has no match in the other."""
    sides = [
        [
            (line.strip(), tokens)
            for line in text.splitlines()
            if (tokens := tokens_of(line, release))
        ]
        for text, release in zip((one, other), releases, strict=True)
    ]
    for (left, a), (right, b) in itertools.zip_longest(*sides, fillvalue=("(nothing)", [])):
        if not same(a, b):
            return left, right
    return one.strip(), other.strip()
