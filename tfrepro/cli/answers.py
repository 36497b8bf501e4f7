"""Shows any command's answer, as text or as one JSON document."""

import itertools
from collections.abc import Iterable
from typing import TYPE_CHECKING, TypeAlias

from tfrepro.output import streams

if TYPE_CHECKING:
    from rich.console import RenderableType

# Lines and tables. A generator does no work, and imports nothing, where JSON was asked for.
Text: TypeAlias = Iterable["RenderableType"]


def show_answer(answer: object, text: Text, *, as_json: bool) -> None:
    """Print the answer as JSON, or else the text that describes it."""
    if as_json:
        streams.show_json(_document(answer))
    else:
        show_text(text)


def show_text(text: Text) -> None:
    """Print lines that follow each other at once, since a secret may span several."""
    for are_lines, parts in itertools.groupby(text, key=lambda part: isinstance(part, str)):
        if are_lines:
            streams.show(*map(str, parts))
        else:
            for part in parts:
                streams.draw(part)


def _document(answer: object) -> object:
    """Convert an answer by its fields, unless it has a `to_json`, as the public types do."""
    from tfrepro.model.documents import to_document

    if hasattr(answer, "to_json"):
        return to_document(answer.to_json())
    if isinstance(answer, dict):
        return {key: _document(value) for key, value in answer.items()}
    if isinstance(answer, list):
        return [_document(item) for item in answer]
    return to_document(answer)
