"""Which NVIDIA driver came with which CUDA, and which PTX it can compile.

From the release notes of the CUDA toolkit, and the release history of the PTX ISA.
"""

import re

from packaging.version import Version

from tfrepro.errors import UsageError

Cuda = tuple[int, int]

# By CUDA: the first branch of the Linux driver that knows it, and the newest PTX of the two.
_HISTORY = {
    (8, 0): (367, "5.0"),
    (9, 0): (384, "6.0"),
    (9, 1): (387, "6.1"),
    (9, 2): (396, "6.2"),
    (10, 0): (410, "6.3"),
    (10, 1): (418, "6.4"),
    (10, 2): (440, "6.5"),
    (11, 0): (450, "7.0"),
    (11, 1): (455, "7.1"),
    (11, 2): (460, "7.2"),
    (11, 3): (465, "7.3"),
    (11, 4): (470, "7.4"),
    (11, 5): (495, "7.5"),
    (11, 6): (510, "7.6"),
    (11, 7): (515, "7.7"),
    (11, 8): (520, "7.8"),
    (12, 0): (525, "8.0"),
    (12, 1): (530, "8.1"),
    (12, 2): (535, "8.2"),
    (12, 3): (545, "8.3"),
    (12, 4): (550, "8.4"),
    (12, 5): (555, "8.5"),
    (12, 6): (560, "8.5"),
    (12, 7): (565, "8.6"),
    (12, 8): (570, "8.7"),
    (12, 9): (575, "8.8"),
    (13, 0): (580, "9.0"),
}


def cuda_of_driver(text: str) -> Cuda:
    """Give the newest CUDA that the driver which `--driver` names is sure to know."""
    match = re.fullmatch(r"([0-9]{3})(\.[0-9]{1,3}){0,2}", text.strip())
    if not match:
        raise UsageError(
            f"--driver {text!r} is no version of NVIDIA's driver: "
            "write it as nvidia-smi does, like 550 or 550.54.14."
        )
    known = [cuda for cuda, (branch, _) in _HISTORY.items() if branch <= int(match[1])]
    if not known:
        raise UsageError(f"--driver {text} runs no TensorFlow here: {advice_for(min(_HISTORY))}.")
    return known[-1]


def cuda_for_ptx(version: str) -> Cuda:
    """Give the first CUDA whose driver compiles this version of PTX."""
    for cuda, (_, newest) in _HISTORY.items():
        if Version(newest) >= Version(version):
            return cuda
    major, minor = Version(version).release  # since CUDA 11, PTX has been four behind
    return major + 4, minor


def advice_for(cuda: Cuda) -> str:
    if cuda in _HISTORY:
        return f"upgrade the driver to {_HISTORY[cuda][0]} or later"
    return "upgrade the driver to one for CUDA {}.{}".format(*cuda)
