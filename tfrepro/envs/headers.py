"""Keeps TensorFlow's C++ headers in one archive, until something needs them.

They are six in ten of an environment's files. The archive lies in the `include` folder itself, and
is deleted once all of it is unpacked. So its presence alone says that headers are lacking, and an
unpacking that was interrupted is simply done again.
"""

import contextlib
import copy
import io
import os
import re
import zipfile
import zlib
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePosixPath

from tfrepro import progress
from tfrepro.envs import cache
from tfrepro.errors import ToolError, describe_os_error
from tfrepro.storage import digest, lock
from tfrepro.worker.headers import ARCHIVE, archives_in

# `gpu --check` reads the names of the libraries from cuda_config.h, so that one is always there.
_CAN_WAIT = re.compile(r"(tensorflow(?:_core)?/include)/(?!.*cuda_config\.h$).+")
# What a script says that is about to read them. It may do so in a way that no hook sees.
_SIGNS = re.compile(r"""sysconfig|subprocess|["'/]include["'/]""")


def seem_needed_by(code: str) -> bool:
    """Tell whether to unpack them ahead of a script, and not in the middle of what it times."""
    return _SIGNS.search(code) is not None


def folder_of(path: str) -> str | None:
    """Give the `include` folder of a header that can wait. Paths start in site-packages."""
    header = _CAN_WAIT.fullmatch(path)
    return header[1] if header else None


def set_aside(wheel: zipfile.ZipFile, members: Sequence[zipfile.ZipInfo], include: Path) -> None:
    """Copy members of a wheel into the archive as they are, still compressed."""
    starts = sorted(member.header_offset for member in wheel.infolist())
    ends = dict(zip(starts, [*starts[1:], wheel.start_dir], strict=True))
    include.mkdir(parents=True, exist_ok=True)
    with (
        open(str(wheel.filename), "rb") as source,
        (include / ARCHIVE).open("wb") as target,
        zipfile.ZipFile(target, "w") as archive,
    ):
        for member in members:
            moved = copy.copy(member)
            moved.header_offset = target.tell()
            archive.filelist.append(moved)
            source.seek(member.header_offset)
            target.write(source.read(ends[member.header_offset] - member.header_offset))
        archive.start_dir = target.tell()  # where it writes its list of members


def unpack(sites: Iterable[Path]) -> None:
    """Unpack the headers that wait in these folders of packages, if any do."""
    for name in archives_in([str(site) for site in sites]):
        archive = Path(name)
        with _lock_on(archive.parent):
            if archive.exists():  # or another run was faster
                progress.say("Unpacking TensorFlow's C++ headers")
                _extract(archive)
                archive.unlink()
                for folder in archive.parents:
                    cache.measure_again(folder)


def archive_of(include: Path) -> bytes:
    """Give the archive of an `include` folder, also where it is unpacked already."""
    with _lock_on(include):
        with contextlib.suppress(FileNotFoundError):
            return (include / ARCHIVE).read_bytes()
        content = io.BytesIO()
        with zipfile.ZipFile(content, "w") as archive:
            for file in sorted(include.rglob("*")):
                name = file.relative_to(include.parent.parent).as_posix()
                if file.is_file() and folder_of(name):
                    # A bare ZipInfo has a fixed date, so the same headers give the same bytes.
                    archive.writestr(zipfile.ZipInfo(name), file.read_bytes(), zipfile.ZIP_DEFLATED)
        return content.getvalue()


def _lock_on(include: Path) -> contextlib.AbstractContextManager[object]:
    return lock(f"headers-{digest(os.path.realpath(include))}")


def _extract(path: Path) -> None:
    try:
        with zipfile.ZipFile(path) as archive:
            for member in archive.infolist():
                parts = PurePosixPath(member.filename).parts
                member.filename = "/".join(parts[parts.index("include") + 1 :])
                archive.extract(member, path.parent)
    except OSError as error:
        raise ToolError(describe_os_error(error)) from error
    except (zipfile.BadZipFile, zlib.error, ValueError) as error:
        raise ToolError(
            f"{path} is damaged: run `tfrepro env prune`, or delete the folder of an unpacked pack."
        ) from error
