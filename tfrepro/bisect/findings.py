"""What a bisection found, as data and as Markdown that is ready to paste."""

from dataclasses import asdict, dataclass, field
from typing import Any

from tfrepro.render.markdown import code, escape, fenced

SUSPECTS = ("python", "numpy", "keras", "protobuf")
_TITLES = {"python": "Python", "numpy": "NumPy", "keras": "Keras", "tensorflow": "TensorFlow"}

Differences = dict[str, tuple[str | None, str | None]]


@dataclass(frozen=True)
class Swap:
    package: str
    version: str
    release: str  # the one that was given this version
    outcome: str  # "flips", "same", "untestable" or "uninstallable"


@dataclass(frozen=True)
class Seen:
    release: str
    date: str | None
    verdict: str
    detail: str


@dataclass(frozen=True, kw_only=True)
class Boundary:
    before: str  # the lower version
    after: str
    change: str  # "introduced", "fixed" or "changed"
    untestable: list[str]  # between the two and without an answer, so it may be in any of them
    inconclusive: list[str] = field(default_factory=list)  # those of them that ran, undecided
    sides: tuple[Seen, Seen]
    compare: str | None
    backport_of: str | None = None  # the later line that a change in a patch release also is in
    differences: Differences = field(default_factory=dict)
    swaps: list[Swap] = field(default_factory=list)
    package: str | None = None  # whose versions `before` and `after` are, if not TensorFlow's
    within: list["Boundary"] = field(default_factory=list)  # the same change, in a blamed package

    @property
    def blamed(self) -> list[str]:
        """The packages whose version alone moves a release across the boundary."""
        return list(dict.fromkeys(swap.package for swap in self.swaps if swap.outcome == "flips"))


@dataclass(frozen=True, kw_only=True)
class Bisection:
    target: str
    boundaries: list[Boundary]
    tried: list[Seen]
    notes: list[str]  # with no boundary, the first says why
    affects: str | None
    command: str
    package: str | None = None
    departures: dict[str, list[str]] = field(default_factory=dict)  # from a project's pins

    @property
    def probes(self) -> int:
        return len(self.tried)

    def to_json(self) -> dict[str, Any]:
        boundaries = [asdict(each) | {"blamed": each.blamed} for each in self.boundaries]
        return asdict(self) | {"boundaries": boundaries, "probes": self.probes}

    def to_markdown(self) -> str:
        blocks = [block for each in self.boundaries for block in _describe(self.target, each)]
        blocks += [escape(note) if "::" in note else note for note in self.notes]
        pins = [f"- On {at}, {'; '.join(map(code, each))}" for at, each in self.departures.items()]
        blocks += ["\n".join(["Pins that did not hold:", *pins])] * bool(pins)
        blocks.append("\n".join([f"Releases tried: {self.probes}", *map(_item, self.tried)]))
        if self.affects:
            blocks.append(fenced(self.affects, "python"))
        return "\n\n".join([*blocks, fenced(self.command, "sh")]) + "\n"


def title_of(package: str) -> str:
    return _TITLES.get(package, package)


def _item(seen: Seen) -> str:
    date = f" ({seen.date})" if seen.date else ""
    detail = f", {code(seen.detail)}" if seen.detail else ""
    return f"- {seen.release}{date}: {seen.verdict}{detail}"


def _describe(target: str, boundary: Boundary) -> list[str]:
    after = boundary.after
    where = f"one of {', '.join([*boundary.untestable, after])}" if boundary.untestable else after
    where = f"{title_of(boundary.package)} {where}" if boundary.package else where
    blocks = [
        f"### {escape(target)}: {boundary.change} in {where}",
        "\n".join(map(_item, boundary.sides)),
    ]
    untestable = [each for each in boundary.untestable if each not in boundary.inconclusive]
    for verdict, skipped in (("untestable", untestable), ("inconclusive", boundary.inconclusive)):
        blocks += [f"Skipped as {verdict}: {', '.join(skipped)}."] * bool(skipped)
    if boundary.backport_of:
        blocks.append(f"{after} is a backport: {boundary.backport_of} has the change too.")
    if boundary.compare:
        blocks.append(f"Commits: {boundary.compare}")
    if boundary.differences:
        changes = [
            f"{name} {old or 'none'} to {new or 'none'}"
            for name, (old, new) in boundary.differences.items()
        ]
        suspects = not boundary.package and boundary.differences.keys() & SUSPECTS
        hint = (
            " `--blame` tests whether that is the cause." if suspects and not boundary.swaps else ""
        )
        blocks.append(f"Also different: {', '.join(changes)}.{hint}")
    blocks += _describe_swaps(boundary) if boundary.swaps else []
    return blocks + [block for each in boundary.within for block in _describe(target, each)]


def _describe_swaps(boundary: Boundary) -> list[str]:
    outcomes = {
        "flips": "behaves like the other release",
        "same": "no difference",
        "untestable": "cannot be tested",
        "uninstallable": "cannot be installed",
    }
    tried = [
        f"- {s.release} with {s.package} {s.version}: {outcomes[s.outcome]}" for s in boundary.swaps
    ]
    if boundary.blamed:
        names = " and ".join(map(title_of, boundary.blamed))
        verdict = f"**The change is in {names}, not in TensorFlow.**"
    else:
        cleared = {swap.package for swap in boundary.swaps if swap.outcome == "same"}
        open_ = sorted({swap.package for swap in boundary.swaps} - cleared)
        verdict = f"No swap moves it, so the change is in {' or '.join(['TensorFlow', *open_])}."
    return ["\n".join([verdict, *tried])]
