"""Finds on this machine the CUDA libraries that a pack was made without.

A library is taken once it loads beside the packed ones. Trials reach it through a folder of links
that holds nothing else, so that its neighbours do not take the place of packed libraries.
"""

import contextlib
import os
import re
import shutil
import subprocess
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from packaging.version import Version

from tfrepro.errors import Untestable
from tfrepro.storage import cache_folder, digest

Links = dict[str, Path]  # by the name that the loader asks for


@dataclass(frozen=True)
class CudaLibrary:
    """One of NVIDIA's libraries, as patterns for the names of its files."""

    files: str  # a pattern for the names of its own files, up to ".so"
    helpers: str = ""  # and for those that it loads

    def owns(self, name: str) -> bool:
        return re.fullmatch(self.files, name.partition(".so")[0]) is not None


# Each comes after those that it needs.
LIBRARIES = {
    "cublas": CudaLibrary("libcublas(Lt)?"),
    "cusparse": CudaLibrary("libcusparse", "libnvJitLink"),
    "cusolver": CudaLibrary("libcusolver", "libnvJitLink|libcublas(Lt)?|libcusparse"),
    "cufft": CudaLibrary("libcufft", "libnvJitLink|libnvrtc(-builtins)?"),
    "cudnn": CudaLibrary(r"libcudnn(_\w+)?", "libcublas(Lt)?|libnvrtc(-builtins)?"),
}
HOMES = ("CUDA_HOME", "CUDA_PATH", "CUDNN_HOME", "CUDNN_PATH", "VIRTUAL_ENV", "CONDA_PREFIX")
_LINKER = "nvJitLink"
_TIMEOUT = 120  # for a Python or a library on a cold network disk

# Runs in the stack's Python. Given a getter and files, it prints the version in the last file.
_LOADER = """
import ctypes, sys
getter = getattr([ctypes.CDLL(name) for name in sys.argv[2:]][-1], sys.argv[1])
numbers = [ctypes.c_int() for _ in range(2 if "Version" in sys.argv[1] else 3)]
if len(numbers) == 2:
    failed = getter(*map(ctypes.byref, numbers))
else:
    failed = any([getter(index, ctypes.byref(number)) for index, number in enumerate(numbers)])
if failed:
    sys.exit("it does not tell its version")
print(".".join(str(number.value) for number in numbers))
"""


@dataclass(frozen=True)
class Loan:
    """The libraries that are taken from this machine, with their versions."""

    links: Links = field(default_factory=dict)
    versions: dict[str, str] = field(default_factory=dict)  # by library

    @property
    def folder(self) -> Path:
        """Give the folder of links, which is made if need be."""
        folder = cache_folder("borrowed-1", digest(sorted(self.links.items())))
        for name, file in self.links.items():
            with contextlib.suppress(FileExistsError):
                (folder / name).symlink_to(file)
        return folder


class _Unfit(Exception):
    """A library is missing, or cannot serve."""


class Borrower:
    """The search for libraries that load beside those of one stack."""

    def __init__(self, python: Path, search_path: str, cudnn: str) -> None:
        """Take the stack's Python and LD_LIBRARY_PATH, and the cuDNN that it was built for."""
        self._python, self._search_path, self._cudnn = python, search_path, cudnn
        own = search_path.removesuffix(os.environ.get("LD_LIBRARY_PATH", ""))
        self._packed: set[str] = set()
        for folder in filter(None, own.split(os.pathsep)):
            self._packed.update(file.name for file in _libraries_in(Path(folder)))

    def borrow(self, wanted: Mapping[str, str]) -> Loan:
        """Find each library, by the name of its file. Raise `Untestable` unless all are there."""
        loan, lacks = Loan(), []
        for library in LIBRARIES:
            if library in wanted:
                try:
                    loan = self._add(loan, library, wanted[library])
                except _Unfit as reason:
                    lacks.append(str(reason))
        if lacks:
            raise Untestable(
                f"This pack was made without {', '.join(wanted)}, and {'; '.join(lacks)}: name "
                "the folder in LD_LIBRARY_PATH, put a Python with NVIDIA's wheels on PATH, or "
                "pack again with no --without."
            )
        return loan

    def _add(self, loan: Loan, library: str, name: str) -> Loan:
        refusals: dict[Path, str] = {}
        for folder in folders_to_search():
            real = Path(os.path.realpath(folder / name))
            if real not in refusals and os.path.isfile(real):
                try:
                    return self._take(loan, library, folder / name)
                except _Unfit as reason:
                    refusals[real] = f"{folder / name} cannot serve ({reason})"
        raise _Unfit("; ".join(refusals.values()) or f"no {name} was found here")

    def _take(self, loan: Loan, library: str, file: Path) -> Loan:
        major = _series(file.name)[1]
        own = {
            sibling.name: sibling.resolve()
            for sibling in _libraries_in(file.parent)
            if LIBRARIES[library].owns(sibling.name) and _series(sibling.name)[1] == major
        }
        helpers = _helpers_of(LIBRARIES[library], file.parent)
        taken = set(map(_series, [*self._packed, *loan.links]))
        links = loan.links | own
        links |= {name: path for name, path in helpers.items() if _series(name) not in taken}
        files = [*self._users_of(library), *sorted(own), file.name]
        versions = dict(loan.versions)
        try:
            version = self._load(links, f"{library}GetProperty", files)
        except _Unfit as reason:
            # A later library of the same CUDA needs its own linker, which serves the packed ones.
            linker = {name: path for name, path in helpers.items() if _LINKER in name}
            if not (linker and _LINKER in str(reason)):
                raise
            links |= linker
            version = self._load(links, f"{library}GetProperty", files)
            versions["nvjitlink"] = self._load(links, "nvJitLinkVersion", [min(linker)])
        if library == "cudnn" and Version(version) < Version(self._cudnn):
            raise _Unfit(f"it is {version}, and TensorFlow needs {self._cudnn} or later")
        return Loan(links, versions | {library: version})

    def _users_of(self, library: str) -> list[str]:
        """Name the packed files that must still load, since they are linked against it."""
        is_a_user = LIBRARIES["cusolver"].owns
        return sorted(filter(is_a_user, self._packed)) if library == "cusparse" else []

    def _load(self, links: Links, getter: str, files: list[str]) -> str:
        search_path = os.pathsep.join([str(Loan(links).folder), self._search_path])
        command = [str(self._python), "-ISBc", _LOADER, getter, *files]
        answer = _ask(command, {"LD_LIBRARY_PATH": search_path})
        if answer.returncode:
            said = answer.stderr.strip().splitlines() or ["it crashes as it loads"]
            raise _Unfit(re.sub(r"^OSError: (/.*/)?", "", said[-1]))
        return answer.stdout.split()[-1]


def folders_to_search() -> Iterator[Path]:
    """List where a machine may keep CUDA's libraries, with the user's own choices first."""
    variables = os.environ
    for folder in filter(None, variables.get("LD_LIBRARY_PATH", "").split(os.pathsep)):
        yield Path(folder).absolute()
    for home in filter(None, map(variables.get, HOMES)):
        yield from _folders_under(Path(home).absolute())
    yield from _folders_of_the_loader()
    yield from _folders_under(Path("/usr/local/cuda"))
    for folder in os.get_exec_path():
        if python := shutil.which("python3", path=folder) or shutil.which("python", path=folder):
            yield from _folders_of_wheels(os.path.abspath(python))


def _folders_under(home: Path) -> list[Path]:
    wheels = home.glob("lib/python*/site-packages/nvidia/*/lib")
    return [home / "lib64", home / "lib", *sorted(wheels)]


def _folders_of_the_loader() -> list[Path]:
    listing = _ask([shutil.which("ldconfig") or "/sbin/ldconfig", "-p"]).stdout
    return [Path(file).parent for file in re.findall(r"(?m)^\s*libcu.* => (/.*)$", listing)]


def _folders_of_wheels(python: str) -> Iterator[Path]:
    listing = _ask([python, "-Bc", r"import sys; print('\n'.join(sys.path))"]).stdout
    for site in filter(os.path.isabs, listing.splitlines()):
        with contextlib.suppress(OSError):
            yield from sorted(Path(site).glob("nvidia/*/lib"))


def _ask(
    command: list[str], variables: Mapping[str, str] | None = None
) -> "subprocess.CompletedProcess[str]":
    """Run a program of this machine. One that is missing or hangs has only failed."""
    try:
        return subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="surrogateescape",
            cwd="/",
            env=variables,
            timeout=_TIMEOUT,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return subprocess.CompletedProcess(command, 1, "", type(error).__name__)


def _helpers_of(library: CudaLibrary, folder: Path) -> Links:
    """Find what a library loads. NVIDIA's wheels keep that in folders beside its own."""
    wheels = folder.parent.parent
    near = [*sorted(wheels.glob("*/lib")), folder] if wheels.name == "nvidia" else [folder]
    helpers = {}
    for place in near:
        for file in _libraries_in(place):
            if CudaLibrary(library.helpers).owns(file.name):
                helpers[file.name] = file.resolve()
    return helpers


def _libraries_in(folder: Path) -> list[Path]:
    return [file for file in folder.glob("lib*.so.[0-9]*") if os.path.isfile(file)]


def _series(name: str) -> tuple[str, str]:
    """Give a file's library and major version: libcublas.so.12.6.4 serves for libcublas.so.12."""
    library, _, version = name.partition(".so.")
    return library, version.partition(".")[0]
