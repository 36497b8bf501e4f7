"""Which cards find native code in a release's GPU wheel. It needs no GPU and no import."""

import contextlib
import mmap
import re
import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from dataclasses import astuple
from pathlib import Path

from tfrepro.envs import cache, open_environment
from tfrepro.envs.gpu_code import Image, Kernels, image_to_compile
from tfrepro.errors import ToolError, UsageError
from tfrepro.gpu.fatbin import Bytes, find_fat_binaries, image_of, read_ptx
from tfrepro.model.units import format_size
from tfrepro.releases import Release, packed
from tfrepro.releases.cuda import gpu_wheel
from tfrepro.releases.release import FULL_PLATFORM

_LIBRARY = r"\.so[.\d]*$"
_FORMAT = 2  # of what a cache entry records of its wheel


def parse_architecture(text: str) -> int:
    match = re.fullmatch(r"(?:sm_?)?(\d{1,2})\.?(\d)", text.strip().lower())
    if not match:
        raise UsageError(f"--sm {text!r} is no compute capability: write it like 61 or 6.1.")
    return int(match[1] + match[2])


def read_kernels(release: Release) -> Kernels:
    if packed.toolkit_of(release.version):  # a pack has the wheel's files, and not the wheel
        with open_environment(release) as environment:
            files = sorted(environment.sites[0].glob("tensorflow*/**/*.so*"))
            return _kernels_of(_mapped(files), f"TensorFlow {release}")
    with _wheel_of(release) as entry:
        stored = entry.facts["fat_binaries"]
    return Kernels([[Image(*image) for image in images] for images in stored])


def kernels_in(wheel: Path) -> Kernels:
    return _kernels_of(_libraries(wheel), wheel.name)


def _kernels_of(libraries: Iterator[Bytes], title: str) -> Kernels:
    found = []
    for data in libraries:
        for entries in find_fat_binaries(data):
            found.append([image_of(data, entry) for entry in entries])
    if not found:
        raise ToolError(f"No GPU code was found in {title}: its format may be new.")
    return Kernels(found)


def ptx_for(release: Release, architecture: int) -> Iterator[bytes]:
    """Give the PTX that the driver would compile for this card: the newest of each fat binary."""
    with _wheel_of(release) as cached:
        for data in _libraries(next(cached.folder.glob("*.whl"))):
            for entries in find_fat_binaries(data):
                images = [image_of(data, entry) for entry in entries]
                if chosen := image_to_compile(images, architecture):
                    yield read_ptx(data, entries[images.index(chosen)])


@contextlib.contextmanager
def _wheel_of(release: Release) -> Iterator[cache.CacheEntry]:
    wheel = gpu_wheel(release, FULL_PLATFORM)

    def build(folder: Path) -> cache.Facts:
        from tfrepro.releases.index import download

        kernels = kernels_in(download(wheel, folder))
        found = [list(map(astuple, images)) for images in kernels.fat_binaries]
        return {"kind": "wheel", "release": str(release), "fat_binaries": found}

    with contextlib.ExitStack() as leases:
        size = f", a download of {format_size(wheel.size)}" if wheel.size else ""
        yield cache.acquire(
            f"wheel-{wheel.package}-{release}-format-{_FORMAT}",
            build,
            title=f"the list of kernels in {wheel.package} {release}{size}",
            expected_size=4 * (wheel.size or 600 * 10**6),
            leases=leases,
        )


def _mapped(files: list[Path]) -> Iterator[Bytes]:
    for path in files:
        if path.stat().st_size and re.search(_LIBRARY, path.name):
            with path.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as data:
                yield data


def _libraries(wheel: Path) -> Iterator[Bytes]:
    with zipfile.ZipFile(wheel) as archive:
        for member in archive.infolist():
            if member.file_size and re.search(_LIBRARY, member.filename):
                with (
                    archive.open(member) as packed,
                    tempfile.TemporaryFile(dir=wheel.parent) as file,
                ):
                    shutil.copyfileobj(packed, file, 1 << 20)
                    file.flush()
                    with mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as data:
                        yield data
