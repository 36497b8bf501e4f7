"""A bisection in a few lines, for a reader who has never heard of this tool."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from packaging.version import Version

from tfrepro.experiments import Boundary, Seen
from tfrepro.render import templates

_MOST_BOUNDARIES = 6


def describe(
    boundaries: Sequence[Boundary],
    tried: Sequence[Seen],
    packages: Collection[str],
    *,
    is_in_keras: bool,
) -> str:
    """Write a Markdown list. Of the packages that change with a release, only these are named."""
    shown = []
    for boundary in boundaries[-_MOST_BOUNDARIES:]:
        changed = [name for name, versions in boundary.differences.items() if all(versions)]
        suspects = [name for name in changed if name in packages]
        compare = _commits_of_keras(boundary) if is_in_keras else None
        shown.append(
            replace(
                boundary,
                package="tensorflow",
                suspects=suspects,
                compare=compare or boundary.compare,
            )
        )
    return templates.render("issue/history.md.j2", boundaries=shown, tried=tried).rstrip()


def _commits_of_keras(boundary: Boundary) -> str | None:
    old, new = boundary.differences.get("keras", (None, None))
    if old and new and Version(old).major >= 3:
        return f"https://github.com/keras-team/keras/compare/v{old}...v{new}"
    return None
