"""The CUDA and cuDNN that each release was built for, and the toolkits that can serve it."""

from dataclasses import dataclass
from typing import Literal

from packaging.version import Version

from tfrepro.errors import Untestable
from tfrepro.releases import packed
from tfrepro.releases.release import FULL_PLATFORM, Release, Wheel, this_platform

_ELEVEN = ("11.2", "11.3", "11.5", "11.6", "11.7", "11.8")  # conda-forge has no 11.4
_TWELVE = ("12.2", "12.3", "12.4", "12.5", "12.6", "12.8", "12.9")  # there was no 12.7


@dataclass(frozen=True)
class Build:
    """How a run of minor lines was built."""

    since: tuple[int, int]
    toolkits: tuple[str, ...]  # the tested one, then the later ones that keep its library names
    cudnn: str
    source: Literal["user", "conda", "wheels"]

    def cudnn_with(self, toolkit: str) -> str:
        """Give the cuDNN that is installed. A later one of the same major version serves."""
        if self.source != "conda":
            return self.cudnn
        # conda-forge lacks 7.4 and 8.6, and 11.8 is chosen for cards that 8.1 does not know.
        return {"10.0": "7.6", "11.8": "8.9"}.get(toolkit, self.cudnn)


_BUILDS = (
    Build((0, 12), ("8.0",), "5.1", "user"),
    Build((1, 3), ("8.0",), "6", "user"),
    Build((1, 5), ("9.0",), "7", "user"),
    Build((1, 13), ("10.0",), "7.4", "conda"),
    Build((2, 1), ("10.1",), "7.6", "conda"),
    Build((2, 4), ("11.0",), "8.0", "conda"),
    Build((2, 5), _ELEVEN, "8.1", "conda"),
    Build((2, 12), ("11.8",), "8.6", "conda"),
    Build((2, 14), ("11.8",), "8.7", "wheels"),
    Build((2, 15), _TWELVE, "8.9", "wheels"),
    Build((2, 16), _TWELVE[1:], "8.9", "wheels"),
    Build((2, 18), _TWELVE[3:], "9.3", "wheels"),
    Build((2, 22), _TWELVE[3:], "9.10", "wheels"),
)


def build_of(version: Version) -> Build:
    earlier = [build for build in _BUILDS if build.since <= version.release[:2]]
    return earlier[-1] if earlier else _BUILDS[0]


def choose_toolkit(version: Version, wanted: str | None) -> str:
    """Give the toolkit that `--cuda` names, or else the tested one. "12" means the first 12.

    In a pack, the one that it has comes first.
    """
    offered = build_of(version).toolkits
    if in_pack := packed.toolkit_of(version):
        offered = tuple(dict.fromkeys([in_pack, *offered]))
    if not wanted:
        return offered[0]
    for toolkit in offered:
        if f"{toolkit}.".startswith(f"{wanted}.") or wanted.startswith(f"{toolkit}."):
            return toolkit
    raise Untestable(
        f"TensorFlow {version} cannot use CUDA {wanted}: give --cuda {' or '.join(offered)}."
    )


def gpu_wheel(release: Release, platform: str | None = None) -> Wheel:
    platform = platform or this_platform()
    packages = ("tensorflow-gpu",) if release.line <= (2, 0) else ("tensorflow", "tf-nightly")
    wheel = release.find_wheel(packages, platform)
    if wheel is None or platform != FULL_PLATFORM:
        raise Untestable(f"TensorFlow {release} has no GPU wheel for {platform}: use --device cpu.")
    return wheel
