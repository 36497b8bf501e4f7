"""What results say of the machine: enough to explain a difference, and nothing that names it."""

import functools
import os
import platform
import re
from pathlib import Path
from typing import Any

from tfrepro.releases.release import this_platform
from tfrepro.results.records import Setup
from tfrepro.trials.lab import Lab

_VECTOR_UNITS = ("avx", "avx2", "avx512f", "amx_tile", "asimd", "sve")


def parse_cpuinfo(text: str) -> tuple[str | None, set[str]]:
    """The model and the flags in /proc/cpuinfo, which has lines such as

    model name  : AMD EPYC
    flags       : fpu sse2 avx avx2
    """
    model = re.search(r"(?m)^model name\s*: (.*)", text)
    flags = re.search(r"(?m)^(?:flags|Features)\s*: (.*)", text)
    return model[1] if model else None, set(flags[1].split()) if flags else set()


@functools.cache
def this_cpu() -> tuple[str | None, set[str]]:
    path = Path("/proc/cpuinfo")
    return parse_cpuinfo(path.read_text() if path.exists() else "")


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@functools.cache
def this_machine() -> dict[str, Any]:
    model, flags = this_cpu()
    return {
        "platform": this_platform(),
        "cpu": model or platform.machine(),
        "cores": cores(),
        "vector": [unit for unit in _VECTOR_UNITS if unit in flags],
    }


def setup_of(lab: Lab) -> Setup:
    return Setup(**lab.describe(), machine=this_machine())
