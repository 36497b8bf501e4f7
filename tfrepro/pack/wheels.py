"""Makes wheels again of installed packages, from which a pack builds layers with no index."""

import base64
import csv
import hashlib
import importlib.metadata
import io
import re
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from tfrepro.pack.members import Member, members_of
from tfrepro.releases.packed import WHEELS

_OF_THE_INSTALLER = re.compile(
    r"[^/]+\.dist-info/(RECORD|INSTALLER|REQUESTED|direct_url\.json|uv_\w+\.json)"
)


def wheels_of(site: Path, hidden: Sequence[Path]) -> Iterator[Member]:
    installed = members_of(site, ".", _OF_THE_INSTALLER.fullmatch, hidden)
    files = {member.name.removeprefix("./"): member for member in installed if not member.link}
    for info in sorted(site.glob("*.dist-info")):
        package = importlib.metadata.PathDistribution(info)
        own = {name: files[name] for name in map(str, package.files or ()) if name in files}
        tags = [tag.split("-") for tag in tags_of(info)]
        tag = "-".join(".".join(sorted(set(choices))) for choices in zip(*tags, strict=True))
        yield Member(f"{WHEELS}/{info.stem}-{tag}.whl", _zipped(own, f"{info.name}/RECORD"))


def tags_of(info: Path) -> list[str]:
    """Read which Pythons and systems an installed package is for."""
    wheel = importlib.metadata.PathDistribution(info).read_text("WHEEL") or ""
    return re.findall(r"(?m)^Tag: (\S+)", wheel)


def _zipped(files: dict[str, Member], record_name: str) -> bytes:
    wheel, record = io.BytesIO(), io.StringIO()
    rows = csv.writer(record, lineterminator="\n")
    with zipfile.ZipFile(wheel, "w") as archive:  # not compressed, as the whole pack is
        for name, member in files.items():
            content = member.content
            content = content.read_bytes() if isinstance(content, Path) else content
            entry = zipfile.ZipInfo(name)
            entry.external_attr = (0o100755 if member.is_program else 0o100644) << 16
            archive.writestr(entry, content)
            checksum = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=")
            rows.writerow([name, f"sha256={checksum.decode()}", len(content)])
        rows.writerow([record_name, "", ""])
        archive.writestr(zipfile.ZipInfo(record_name), record.getvalue())
    return wheel.getvalue()
