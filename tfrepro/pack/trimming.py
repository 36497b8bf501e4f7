"""What a pack leaves out, since no trial loads it. A pattern matches a whole relative path.

The path of a folder ends in a slash.
"""

import mmap
import re
from collections.abc import Iterable
from pathlib import Path

from tfrepro.corpus.cases import shipped_corpus
from tfrepro.envs.borrowing import LIBRARIES

SITE = r"lib/python[\d.]+/site-packages"

_OF_ANY_ENTRY = [r"tfrepro(\.json|-files\.json|-imported)", r".*\.(a|pyc)"]

# A conda prefix: a Python, or a CUDA toolkit.
OF_A_PREFIX = [
    *_OF_ANY_ENTRY,
    r"(conda-meta|compiler_compat|etc|include|man|ssl|x86_64-conda.*|aarch64-conda.*)/",
    r"share/(?!zoneinfo/).+",
    r"bin/(?!python[\d.]*$|ptxas$).+",
    r"lib/(pkgconfig|cmake|tcl.*|tk.*|itcl.*|tdbc.*|thread.*|sqlite3.*)/",
    r"lib/(terminfo|.*\.sh|lib(tcl|tk|[a-z]+san\.|itm\.|npp|nvjpeg|nvgraph|nvblas).*)",
    r"lib/python[\d.]+/(test|.*/tests?|idlelib|tkinter|turtledemo|ensurepip|config-.*)/",
    r"lib/python[\d.]+/(site-packages/.*|lib-dynload/_(test|tkinter).*|.*\.orig)",
    r"lib/lib(cusolverMg|cufftw).*",
]
# Only for a Python that has it built in.
SHARED_PYTHON = r"lib/libpython.*"

OF_AN_ENVIRONMENT = [
    *_OF_ANY_ENTRY,
    r"[^/]+|include/|share/",  # pyvenv.cfg is written anew
    r"bin/((de)?activate.*|.*\.bat|python[\d.]*)",
    rf"{SITE}/[^/]+\.dist-info/(direct_url|uv_cache|uv_build)\.json",
    # `gpu --check` reads the names of the libraries from cuda_config.h.
    rf"{SITE}/(tensorflow\w*|nvidia/\w+(/nvvm)?)/include/(?!.*(/|cuda_config\.h)$).+",
    rf"{SITE}/(numpy|scipy|h5py|pandas)/(.*/)?tests/(?!_).+",  # numpy.testing imports _natype
    rf"{SITE}/tensorflow/xla_aot_runtime_src/",
    rf"{SITE}/clang/native/",  # only TensorFlow's own build uses it
    rf"{SITE}/tensorboard_data_server/bin/",
    rf"{SITE}/nvidia/(cuda_cccl|cuda_nvcc/nvvm/lib64)/",
    rf"{SITE}/nvidia/\w+/lib/lib(cusolverMg|cufftw|nvblas|checkpoint|pcsamplingutil)\..*",
]

_FOR_MANY_CARDS = ("nccl", "nvshmem")


def is_file_of(library: str, path: str) -> bool:
    """Tell whether a path belongs to one of NVIDIA's libraries, in a wheel or in a toolkit."""
    if re.match(rf"{SITE}/(nvidia/{library}/|nvidia_{library}_cu\d+-[^/]+/)", path):
        return True
    folder, _, name = path.partition("/")
    if folder != "lib":
        return False
    known = LIBRARIES.get(library)
    return known.owns(name) if known else name.startswith(f"lib{library}.so")


def unused_libraries(site: Path) -> list[str]:
    """Name the libraries that neither this TensorFlow nor a case asks for."""
    code = "\n".join(
        script.read_text(errors="replace") for script in shipped_corpus().glob("*/*.py")
    )
    unused = [library for library in _FOR_MANY_CARDS if library not in code.lower()]
    if not _any_holds(site.glob("tensorflow*/**/*tensorflow*.so*"), b"curandCreateGenerator"):
        unused.append("curand")
    return sorted(unused)


def _any_holds(files: Iterable[Path], text: bytes) -> bool:
    for path in files:
        if path.is_file() and path.stat().st_size:
            with (
                path.open("rb") as file,
                mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as data,
            ):
                if data.find(text) >= 0:
                    return True
    return False
