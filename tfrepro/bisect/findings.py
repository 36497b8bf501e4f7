"""What a bisection found, as data and as Markdown that is ready to paste."""

from dataclasses import asdict, dataclass, field
from typing import Any

from tfrepro.render.markdown import code, escape, fenced

SUSPECTS = ("python", "numpy", "keras", "protobuf")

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

    @property
    def probes(self) -> int:
        return len(self.tried)

    def to_json(self) -> dict[str, Any]:
        boundaries = [asdict(each) | {"blamed": each.blamed} for each in self.boundaries]
        return asdict(self) | {"boundaries": boundaries, "probes": self.probes}

    def to_markdown(self) -> str:
        blocks = [block for each in self.boundaries for block in _describe(self.target, each)]
        blocks += self.notes
        blocks.append("\n".join([f"Releases tried: {self.probes}", *map(_item, self.tried)]))
        if self.affects:
            blocks.append(fenced(self.affects, "python"))
        return "\n\n".join([*blocks, fenced(self.command, "sh")]) + "\n"


def _item(seen: Seen) -> str:
    date = f" ({seen.date})" if seen.date else ""
    detail = f", {code(seen.detail)}" if seen.detail else ""
    return f"- {seen.release}{date}: {seen.verdict}{detail}"


def _describe(target: str, boundary: Boundary) -> list[str]:
    after = boundary.after
    where = f"one of {', '.join([*boundary.untestable, after])}" if boundary.untestable else after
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
        suspects = boundary.differences.keys() & SUSPECTS
        hint = (
            " `--blame` tests whether that is the cause." if suspects and not boundary.swaps else ""
        )
        blocks.append(f"Also different: {', '.join(changes)}.{hint}")
    return blocks + (_describe_swaps(boundary) if boundary.swaps else [])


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
        names = " and ".join(
            {"numpy": "NumPy"}.get(name, name.capitalize()) for name in boundary.blamed
        )
        verdict = f"**The change is in {names}, not in TensorFlow.**"
    else:
        cleared = {swap.package for swap in boundary.swaps if swap.outcome == "same"}
        open_ = sorted({swap.package for swap in boundary.swaps} - cleared)
        verdict = f"No swap moves it, so the change is in {' or '.join(['TensorFlow', *open_])}."
    return ["\n".join([verdict, *tried])]
