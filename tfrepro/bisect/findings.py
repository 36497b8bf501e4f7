"""What a bisection found, as data and as Markdown that is ready to paste."""

from dataclasses import dataclass, field
from typing import Any

from tfrepro.experiments.history import Boundary, Seen, Stretch
from tfrepro.experiments.packages import title_of
from tfrepro.model.documents import to_document


@dataclass(frozen=True, kw_only=True)
class Bisection:
    """The answer of `tfrepro bisect`."""

    target: str
    boundaries: list[Boundary]
    tried: list[Seen]
    notes: list[str]  # with no boundary, the first says why
    affects: str | None  # the mark for a case, which claims nothing beyond the releases tried
    command: str  # that repeats the search
    package: str | None = None  # whose versions were searched, if not TensorFlow's
    departures: dict[str, list[str]] = field(default_factory=dict)  # from a project's pins
    stretches: list[Stretch] = field(default_factory=list)  # what it does, the oldest first

    @property
    def probes(self) -> int:
        """The number of releases tried."""
        return len(self.tried)

    def to_json(self) -> dict[str, Any]:
        document: dict[str, Any] = to_document(self)
        for entry, boundary in zip(document["boundaries"], self.boundaries, strict=True):
            entry["blamed"] = boundary.blamed
        document["probes"] = self.probes
        return document

    def to_markdown(self) -> str:
        from tfrepro.render.templates import render  # jinja2 is slow to import

        return render("bisection.md.j2", found=self, title_of=title_of, news=self._with_news())

    def _with_news(self) -> set[str]:
        """Pick the releases whose detail neither a boundary nor an older release has told."""
        sides = {side.release for boundary in self.boundaries for side in boundary.sides}
        told = {seen.detail for seen in self.tried if seen.release in sides}
        releases = set()
        for seen in self.tried:
            if seen.detail not in told:
                told.add(seen.detail)
                releases.add(seen.release)
        return releases
