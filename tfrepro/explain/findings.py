"""What an explanation found, as data and as text."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tfrepro.corpus.causes import Cause
from tfrepro.model.documents import to_document

_KINDS = {
    "rounding": "This is rounding.",
    "op": "The op gives another answer to the same inputs.",
    "input": "Python hands TensorFlow other values here, so the difference arises outside it.",
}


@dataclass(frozen=True, kw_only=True)
class Divergence:
    """The first tensor that differs. Figures give the bad release's first."""

    file: str | None
    line: int | None
    op: str
    kind: str  # "rounding", "random", "op", "other ops" or "input"
    good_op: str
    layer: str | None
    weight: str | None
    step: int  # the visit to that place, from 1
    size: str
    grows_to: float | None = None  # for rounding: the relative difference at the run's end
    inside: str | None = None  # "tf.function" or "Session.run"
    is_hidden: bool = False  # op by op the difference goes, so `op` is the whole call
    differs_alone: bool = False  # in a script with nothing else
    script: str | None = None

    @property
    def lines(self) -> list[str]:
        where = f"{self.file}:{self.line}" if self.file else "a place outside your code"
        what = [f"{self.op} inside a {self.inside}" if self.inside else self.op]
        if self.layer:
            what.append(f"for {self.layer}/{self.weight}" if self.weight else f"in {self.layer}")
        size = self.size[:1].upper() + self.size[1:]
        lines = [
            f"The runs first part at {where}, in step {self.step}: {', '.join(what)}.",
            f"  {size}.",
            f"  {self._meaning}",
        ]
        if self.script:
            lines.append(f"  Wrote {self.script}, with just that op and those inputs.")
        return lines

    @property
    def _meaning(self) -> str:
        if self.is_hidden:
            return "Watching the ops inside it hides the difference, so no single one is named."
        if self.kind == "random":
            return f"This is another random stream: {self._drawn}."
        if self.kind == "other ops":
            return "The releases run different ops for this line, and get another result."
        if self.kind == "op" and not self.differs_alone:
            return "Its inputs agree, but it was not seen to differ alone: it may be rewritten."
        if not self.grows_to:
            return _KINDS[self.kind]
        grown = f"By the end it has come to {self.grows_to:.1g} of the values' size."
        return f"{_KINDS[self.kind]} {grown}"

    @property
    def _drawn(self) -> str:
        if self.weight or "initializer" in (self.layer or "").lower():
            return "initial weights"
        if "dropout" in (self.layer or "").lower():
            return "dropout"
        is_data = any(word in self.op for word in ("Shuffle", "Iterator", "Optional"))
        return "shuffling, or another draw in the input pipeline" if is_data else "a draw"


@dataclass(frozen=True, kw_only=True)
class Explanation:
    """The answer of `tfrepro explain`."""

    target: str
    good: str | None  # the neighbours between which the cause lies
    bad: str
    cause: Cause
    evidence: list[str] = field(default_factory=list)  # what was seen, in sentences
    diff: str = ""
    patch: Path | None = None
    patched: str | None = None  # the release that it is for
    hlo: Path | None = None  # the program that XLA gets wrong
    not_grafted: list[str] = field(default_factory=list)  # changed functions, not ruled out
    divergence: Divergence | None = None
    notes: list[str] = field(default_factory=list)
    seconds: float = 0.0

    def to_json(self) -> dict[str, Any]:
        document: dict[str, Any] = to_document(self)
        return document

    @property
    def lines(self) -> list[str]:
        """The text for a terminal."""
        wrote = (
            f"Wrote {self.hlo}, with the HLO of the smallest compiled function that has the bug."
        )
        return [
            *(self.divergence.lines if self.divergence else []),
            *self.evidence[:1],
            *(f"  {line}".rstrip() for line in self.diff.splitlines()),
            *self.evidence[1:],
            *([wrote] if self.hlo else []),
            *self.notes,
        ]
