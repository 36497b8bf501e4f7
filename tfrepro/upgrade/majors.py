"""The changes of major version that come with an upgrade."""

from collections.abc import Mapping

from tfrepro.envs import pins
from tfrepro.experiments.packages import Differences, title_of
from tfrepro.releases import Release, select

# How many of a version's numbers make its major version. For Python 3.11, that is two.
_NUMBERS = {"python": 2, "keras": 1, "numpy": 1}


def major_of(package: str, version: str | None) -> str | None:
    return version and ".".join(version.split(".")[: _NUMBERS.get(package, 1)])


def major_changes(differences: Differences) -> Differences:
    pairs = {name: differences[name] for name in _NUMBERS if name in differences}
    return {n: (a, b) for n, (a, b) in pairs.items() if major_of(n, a) != major_of(n, b)}


def between(old: Release, new: Release) -> Differences:
    """Compare the versions that their environments would get, without building them."""
    before, after = _versions_with(old), _versions_with(new)
    return major_changes({name: (before.get(name), after.get(name)) for name in _NUMBERS})


def _versions_with(release: Release) -> Mapping[str, str]:
    """Give its pins, or for a release newer than this tfrepro the last that it has."""
    earlier = (other for other in select("all", offline=True)[::-1] if other <= release)
    known = (pins.shipped(other.cpu_wheel()) for other in (release, *earlier) if other.runs_here)
    python = {"python": release.cpu_wheel().python} if release.runs_here else {}
    return {**next(filter(None, known), {}), **python}


def in_words(changes: Differences) -> str:
    def named(package: str, version: str | None) -> str:
        return (
            f"{title_of(package)} {major_of(package, version)}"
            if version
            else "TensorFlow's own Keras"
        )

    told = [f"{named(name, old)} to {named(name, new)}" for name, (old, new) in changes.items()]
    if not told:
        return "Python, Keras and NumPy keep their major versions."
    return f"That also means {', '.join(told)}."
