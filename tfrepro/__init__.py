"""Reproducible TensorFlow bugs, run on real releases. docs/reference/api.md lists the public names.

pytest imports this module at start-up in every project where tfrepro is installed, so the names
below are imported only when they are first used.
"""

import importlib
import sysconfig
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tfrepro.matrix import run
    from tfrepro.model import Options, Verdict

__all__ = ["Options", "Verdict", "run"]

_HOMES = {"Options": "tfrepro.model", "Verdict": "tfrepro.model", "run": "tfrepro.matrix"}

# Python 3.11 fills these in without a lock, and a second thread that looks for uv finds them empty.
sysconfig.get_config_vars()


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'tfrepro' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)
