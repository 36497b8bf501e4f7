"""What a recorder tells of a script's run. A trial may say anything, so it is held to these types.

| Kind | Is | Has |
|---|---|---|
| `shown` | a print, a bare expression or a variable | `how`, `text`, `values` |
| `raised` | an error | `classes`, `message`, `places`, `is_caught`, `is_own` |
| `passed` | the body of a `try` that raised nothing | |
| `done` | a statement outside all loops and functions | `seconds` |
| `took`, `timed` | a timing of the script's own, or of the recorder's | `code`, `seconds` |
| `loop` | steps, processor time and memory | `readings`, `is_cut`, `is_sampled` |
| `condition` | the user's expression | `holds` |
"""

from typing import Required, TypedDict


class Value(TypedDict, total=False):
    """One value that was shown."""

    label: Required[str]  # the text that was printed before it
    words: Required[str]  # the names in its expression
    text: Required[str]
    numbers: list[str]
    sums: list[str]  # of a large array, whose numbers are only a sample
    shape: list[int]
    dtype: str


class Event(TypedDict, total=False):
    """One thing that happened, at the statement that starts with `place`."""

    kind: Required[str]
    place: Required[str]
    how: str
    text: str
    values: list[Value]
    classes: list[str]
    message: str
    places: list[str]
    is_caught: bool
    is_own: bool
    seconds: float
    code: str
    readings: list[list[float]]
    is_cut: bool
    is_sampled: bool  # by the clock, so that a step means nothing
    holds: bool
