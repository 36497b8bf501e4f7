"""The GPU code in a wheel, and what it asks of a card and its driver.

A wheel has many fat binaries. Each holds one piece of code several times over: native for some
cards, and as PTX, which the driver compiles for a card that has no native image. Native code runs
on any driver of its major CUDA version. PTX needs a driver that is as new as the PTX.

A plan is made before anything is downloaded, so gpu_code.json has what was read from a wheel of
each minor line. scripts/read_gpu_code.py writes it.
"""

import functools
import json
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Any, Self

from packaging.version import Version

from tfrepro.envs import drivers
from tfrepro.envs.cards import Card

FORMAT = 1
SHIPPED = Path(__file__).with_name("gpu_code.json")


class Support(StrEnum):
    """How well a wheel's kernels serve a card."""

    NATIVE = "native"
    PARTLY = "partly native"  # of a whole stack: the driver compiles small kernels as they are used
    PTX = "will compile PTX first"
    NONE = "cannot run"


@dataclass(frozen=True)
class Image:
    """The native code or the PTX of a kernel, for one architecture."""

    is_ptx: bool
    architecture: int  # 61 for compute capability 6.1
    size: int = 0
    suffix: str = ""  # of its target: sm_90a is for that one architecture, sm_100f for its family
    ptx_version: str = ""

    def runs_on(self, architecture: int) -> bool:
        """Native code for X.y runs on X.z with z >= y. PTX compiles for any later card."""
        if self.suffix == "a":
            return architecture == self.architecture
        is_of_its_family = architecture // 10 == self.architecture // 10
        is_portable = self.is_ptx and not self.suffix
        return architecture >= self.architecture and (is_portable or is_of_its_family)

    @property
    def label(self) -> str:
        """Such as "sm_80" for native code, and "sm_90a/8.5" for PTX."""
        target = f"sm_{self.architecture}{self.suffix}"
        return f"{target}/{self.ptx_version}" if self.is_ptx else target

    @classmethod
    def from_label(cls, label: str, size: int) -> Self:
        target, _, ptx_version = label.removeprefix("sm_").partition("/")
        number = target.rstrip("af")
        return cls(bool(ptx_version), int(number), size, target.removeprefix(number), ptx_version)


def support(images: Sequence[Image], architecture: int) -> Support:
    usable = [image for image in images if image.runs_on(architecture)]
    if not usable:
        return Support.NONE
    return Support.PTX if all(image.is_ptx for image in usable) else Support.NATIVE


def image_to_compile(images: Sequence[Image], architecture: int) -> Image | None:
    """Give the PTX that the driver takes from a fat binary, if it has no native code to take."""
    if support(images, architecture) != Support.PTX:
        return None
    usable = (image for image in images if image.runs_on(architecture))
    return max(usable, key=lambda image: image.architecture)


@dataclass(frozen=True)
class Kernels:
    """The fat binaries of one wheel."""

    fat_binaries: list[list[Image]]

    @functools.cached_property
    def _alike(self) -> Counter[tuple[Image, ...]]:
        return Counter(map(tuple, self.fat_binaries))

    def count(self, architecture: int) -> Counter[Support]:
        counts: Counter[Support] = Counter()
        for images, number in self._alike.items():
            counts[support(images, architecture)] += number
        return counts

    def support(self, architecture: int) -> Support:
        """Give that of most of the code.

        By size and not by count: later wheels have a thousand tiny generated kernels with fewer
        images than the rest, each of which is compiled only if it is used. But those are the
        additions and the casts, so a card that can load none of them runs nothing.
        """
        if self.count(architecture)[Support.NONE] > len(self.fat_binaries) / 2:
            return Support.NONE
        return max(
            Support,
            key=lambda kind: self._share(lambda images: support(images, architecture) == kind),
        )

    def architectures(self, *, ptx: bool) -> list[int]:
        """List the architectures that most of the code is there for."""

        def has(architecture: int) -> Callable[[Sequence[Image]], bool]:
            return lambda images: any(
                (image.is_ptx, image.architecture) == (ptx, architecture) for image in images
            )

        offered = {image.architecture for images in self._alike for image in images}
        return sorted(number for number in offered if self._share(has(number)) > 0.5)

    def rests_on_ptx(self, architecture: int) -> bool:
        """Tell whether everyday ops need PTX on such a card.

        Many wheels have a few hundred fat binaries that are PTX on every card. Those do not count.
        """
        is_most = self.count(architecture)[Support.PTX] > len(self.fat_binaries) / 2
        return is_most or self.support(architecture) == Support.PTX

    def ptx_version_for(self, architecture: int) -> str | None:
        """Give the version of PTX that the driver of such a card must be able to compile."""
        if not self.rests_on_ptx(architecture):
            return None
        versions: Counter[str] = Counter()
        for images, number in self._alike.items():
            if image := image_to_compile(images, architecture):
                versions[image.ptx_version] += number
        if self.support(architecture) == Support.PTX:
            return max(versions, key=Version)
        return versions.most_common(1)[0][0]  # that of the generated kernels

    def driver_problem(self, card: Card) -> str | None:
        """Say why the card's driver cannot compile the PTX that the card needs, if it cannot."""
        version = self.ptx_version_for(card.architecture)
        if version is None or card.driver_cuda >= drivers.cuda_for_ptx(version):
            return None
        return (
            f"{self.describe_ptx(card.architecture)}, and driver {card.driver} cannot compile "
            f"PTX {version}: {drivers.advice_for(drivers.cuda_for_ptx(version))}"
        )

    def describe_ptx(self, architecture: int) -> str:
        return (
            f"{self.count(architecture)[Support.PTX]:,} of {len(self.fat_binaries):,} fat binaries "
            f"have only PTX for {architecture / 10}"
        )

    def _share(self, chosen: Callable[[Sequence[Image]], bool]) -> float:
        sizes = {
            images: number * sum(image.size for image in images)
            for images, number in self._alike.items()
        }
        return sum(size for images, size in sizes.items() if chosen(images)) / sum(sizes.values())

    def summary(self) -> list[dict[str, Any]]:
        """Group the fat binaries that have the same images, with the mean size of an image."""
        sizes = defaultdict(list)
        for images in self.fat_binaries:
            labels = " ".join(sorted(image.label for image in images))
            sizes[labels].append(sum(image.size for image in images) / len(images))
        return [
            {"count": len(found), "images": labels, "size": round(sum(found) / len(found))}
            for labels, found in sorted(sizes.items())
        ]

    @classmethod
    def from_summary(cls, groups: Sequence[dict[str, Any]]) -> Self:
        fat_binaries = []
        for group in groups:
            images = [Image.from_label(label, group["size"]) for label in group["images"].split()]
            fat_binaries += [images] * group["count"]
        return cls(fat_binaries)


@functools.cache
def shipped_summaries() -> dict[str, list[dict[str, Any]]]:
    """Give, by release, the `Kernels.summary` of each wheel that was read."""
    stored = json.loads(SHIPPED.read_text())
    assert stored["format"] == FORMAT
    return dict(stored["wheels"])


@functools.cache
def kernels_like(version: Version) -> Kernels:
    """Give the release's own, or else those of the nearest in its line, or of the line before."""
    read = sorted(map(Version, shipped_summaries()))
    in_line = [other for other in read if other.release[:2] == version.release[:2]]
    candidates = in_line or read
    nearest = max((other for other in candidates if other <= version), default=candidates[0])
    return Kernels.from_summary(shipped_summaries()[str(nearest)])
