"""A bisection in a few lines, for a reader who has never heard of this tool."""

import re
from collections.abc import Collection

from packaging.version import Version

from tfrepro.bisect.findings import Bisection, Boundary, Seen, title_of
from tfrepro.render.markdown import code, escape

_CHANGES = {"introduced": "Introduced in", "fixed": "Fixed in", "changed": "Changed in"}
_VERDICTS = {"clean": "Works on", "reproduced": "Fails on"}
_MOST_BOUNDARIES = 6


def describe(bisection: Bisection, packages: Collection[str], *, is_in_keras: bool) -> str:
    """As a Markdown list. Of the packages that change with a release, only these are named."""
    boundaries = bisection.boundaries[-_MOST_BOUNDARIES:]
    items = [_boundary(each, packages, is_in_keras) for each in boundaries]
    tried = [
        f"{words} TensorFlow {', '.join(releases)}."
        for verdict, words in _VERDICTS.items()
        if (releases := [seen.release for seen in bisection.tried if seen.verdict == verdict])
    ]
    if tried and not boundaries:
        tried.append("No release was found on which it behaves otherwise.")
    items += [f"**Releases tried:** {' '.join(tried)}"] * bool(tried)
    return "\n".join(f"- {item}" for item in items)


def _boundary(boundary: Boundary, packages: Collection[str], is_in_keras: bool) -> str:
    where = " or ".join([*boundary.untestable, boundary.after])
    if boundary.untestable[2:]:
        where = f"a release from {boundary.untestable[0]} to {boundary.after}"
    before, after = map(_side, boundary.sides)
    sentences = [f"**{_CHANGES[boundary.change]} TensorFlow {where}:** {before}, and {after}."]
    changes = {name: pair for name, pair in boundary.differences.items() if all(pair)}
    named = [
        f"{title_of(name)} {old} to {new}"
        for name, (old, new) in changes.items()
        if name in packages
    ]
    if named:
        sentences.append(escape(f"Also different between the two: {', '.join(named)}."))
    old, new = changes.get("keras", (None, None))
    if is_in_keras and old and new and Version(old).major >= 3:
        sentences.append(f"Commits: https://github.com/keras-team/keras/compare/v{old}...v{new}")
    elif boundary.compare:
        sentences.append(f"Commits: {boundary.compare}")
    return " ".join(sentences)


def _side(seen: Seen) -> str:
    """A failure's place is left out: the script has been rewritten since."""
    if seen.verdict == "clean":
        return f"{seen.release} works"
    if seen.verdict != "reproduced":
        return f"{seen.release} gives {code(seen.detail or seen.verdict)}"
    name = re.match(r"(?:\S+:\d+: )?(\w*)", seen.detail)
    return f"{seen.release} fails" + (f" with {code(name[1])}" if name and name[1] else "")
