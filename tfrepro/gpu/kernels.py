"""Which cards find native code in a release's GPU wheel. It needs no GPU and no import."""

import contextlib
import mmap
import re
import shutil
import tempfile
import zipfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from tfrepro.envs import cache
from tfrepro.errors import ToolError, UsageError
from tfrepro.gpu.fatbin import Bytes, Image, find_fat_binaries, read_ptx
from tfrepro.model.units import format_size
from tfrepro.releases import Release
from tfrepro.releases.cuda import gpu_wheel
from tfrepro.releases.release import FULL_PLATFORM


class Support(StrEnum):
    NATIVE = "native"
    PTX = "will compile PTX first"
    NONE = "cannot run"


def support(images: Sequence[Image], architecture: int) -> Support:
    usable = [image for image in images if image.runs_on(architecture)]
    if not usable:
        return Support.NONE
    return Support.PTX if all(image.is_ptx for image in usable) else Support.NATIVE


def parse_architecture(text: str) -> int:
    match = re.fullmatch(r"(?:sm_?)?(\d{1,2})\.?(\d)", text.strip().lower())
    if not match:
        raise UsageError(f"--sm {text!r} is no compute capability: write it like 61 or 6.1.")
    return int(match[1] + match[2])


@dataclass(frozen=True)
class Kernels:
    """The fat binaries of one wheel."""

    fat_binaries: list[list[Image]]

    def count(self, architecture: int) -> Counter[Support]:
        return Counter(support(images, architecture) for images in self.fat_binaries)

    def support(self, architecture: int) -> Support:
        """That of most of the code.

        By size and not by count: later wheels have thousands of tiny generated kernels with fewer
        images than the rest, each of which is compiled only if it is used.
        """
        return max(
            Support,
            key=lambda each: self._share(lambda images: support(images, architecture) == each),
        )

    def architectures(self, *, ptx: bool) -> list[int]:
        """List the architectures that most of the code is there for."""

        def has(architecture: int) -> Callable[[list[Image]], bool]:
            return lambda images: any(
                (i.is_ptx, i.architecture) == (ptx, architecture) for i in images
            )

        offered = {image.architecture for images in self.fat_binaries for image in images}
        return sorted(each for each in offered if self._share(has(each)) > 0.5)

    def _share(self, chosen: Callable[[list[Image]], bool]) -> float:
        sizes = [
            (sum(image.size for image in images), chosen(images)) for images in self.fat_binaries
        ]
        return sum(size for size, taken in sizes if taken) / sum(size for size, _ in sizes)


def read_kernels(release: Release) -> Kernels:
    with _wheel_of(release) as entry:
        stored = entry.facts["fat_binaries"]
    return Kernels([[Image(*image) for image in images] for images in stored])


def ptx_for(release: Release, architecture: int) -> Iterator[bytes]:
    """The PTX that the driver would compile for this card: the newest of each fat binary."""
    with _wheel_of(release) as entry:
        for data in _libraries(next(entry.folder.glob("*.whl"))):
            for images in find_fat_binaries(data):
                if support(images, architecture) == Support.PTX:
                    usable = (image for image in images if image.runs_on(architecture))
                    yield read_ptx(data, max(usable, key=lambda image: image.architecture))


@contextlib.contextmanager
def _wheel_of(release: Release) -> Iterator[cache.Entry]:
    wheel = gpu_wheel(release, FULL_PLATFORM)

    def build(folder: Path) -> cache.Facts:
        from tfrepro.releases.index import download

        found = [
            [(image.is_ptx, image.architecture, image.flags, image.size) for image in images]
            for data in _libraries(download(wheel, folder))
            for images in find_fat_binaries(data)
        ]
        if not found:
            raise ToolError(f"No GPU code was found in {wheel.requirement}: its format may be new.")
        return {"kind": "wheel", "release": str(release), "fat_binaries": found}

    with contextlib.ExitStack() as leases:
        size = f", a download of {format_size(wheel.size)}" if wheel.size else ""
        yield cache.acquire(
            f"wheel-{wheel.package}-{release}",
            build,
            title=f"the list of kernels in {wheel.package} {release}{size}",
            expected_size=4 * (wheel.size or 600 * 10**6),
            leases=leases,
        )


def _libraries(wheel: Path) -> Iterator[Bytes]:
    with zipfile.ZipFile(wheel) as archive:
        for member in archive.infolist():
            if member.file_size and re.search(r"\.so[.\d]*$", member.filename):
                with (
                    archive.open(member) as packed,
                    tempfile.TemporaryFile(dir=wheel.parent) as file,
                ):
                    shutil.copyfileobj(packed, file, 1 << 20)
                    file.flush()
                    with mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as data:
                        yield data
