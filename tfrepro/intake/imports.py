"""Finds the imports that a script forgot."""

import ast
import importlib
import sys
import warnings
from collections import defaultdict
from pathlib import Path
from types import ModuleType

from tfrepro.source.names import Names
from tfrepro.source.notebook import DISPLAY

# Only of packages that come with TensorFlow or are well known, but for torch, which is dropped.
USUAL = {
    "np": "import numpy as np",
    "numpy": "import numpy",
    "tf": "import tensorflow as tf",
    "tensorflow": "import tensorflow",
    "keras": "from tensorflow import keras",
    "tnp": "import tensorflow.experimental.numpy as tnp",
    "layers": "from tensorflow.keras import layers",
    "ops": "from keras import ops",
    "scipy": "import scipy.special",
    "torch": "import torch",
    "display": DISPLAY,
    "matplotlib": "import matplotlib.pyplot",
    "plt": "import matplotlib.pyplot as plt",
    "pd": "import pandas as pd",
    "sns": "import seaborn as sns",
    "tfa": "import tensorflow_addons as tfa",
    "tfp": "import tensorflow_probability as tfp",
} | {
    module: f"import {module}"
    for module in ("cv2", "h5py", "mpmath", "pandas", "psutil", "pytest", "sympy", "yaml")
}
_OF_OLD_KERAS = {"keras": "import keras", "layers": "from keras import layers"}

# To import one of these prints, opens a browser or takes over the terminal.
_NEVER_LOADED = {"antigravity", "idlelib", "readline", "rlcompleter", "this"}
# The Pythons of old releases have them, and the host's does not.
_REMOVED = {
    "collections": {"Callable", "Iterable", "Iterator", "Mapping", "MutableMapping", "Sequence"},
    "fractions": {"gcd"},
    "inspect": {"getargspec"},
    "time": {"clock"},
}


def missing_imports(names: Names, *, is_for_old_keras: bool = False) -> dict[str, str]:
    """Give a statement for each undefined name that a module would define, in their order."""
    usual = USUAL | _OF_OLD_KERAS if is_for_old_keras else USUAL
    paths: dict[str, list[list[str]]] = defaultdict(list)
    for variable, uses in names.uses.items():
        name = variable[1]
        if name in names.undefined and not names.bindings.get(variable):
            for use in uses:
                path = _attributes_after(use, names)
                if path or (name == "display" and isinstance(names.parent[use], ast.Call)):
                    paths[name].append(path)
    found = {name: statement for name, statement in usual.items() if name in paths}
    for name in sorted(paths.keys() & sys.stdlib_module_names):
        if statement := _standard_import(name, paths[name]):
            found[name] = statement
    return found


def _attributes_after(node: ast.AST, names: Names) -> list[str]:
    path = []
    while isinstance(node := names.parent[node], ast.Attribute):
        path.append(node.attr)
    return path


def _standard_import(name: str, paths: list[list[str]]) -> str | None:
    """Write the import, unless the name is a variable's: `array.shape`, `signal.stft`."""
    module = _load(name)
    if module is None:
        return None
    if submodules := {_submodule_in(module, path) for path in paths} - {name}:
        return f"import {', '.join(sorted(submodules))}"
    used = {path[0] for path in paths}
    namesake = getattr(module, name, None)
    if used & {*dir(module), *_REMOVED.get(name, ())}:
        return f"import {name}"
    if isinstance(namesake, type) and used <= set(dir(namesake)):  # `datetime.now()`
        return f"from {name} import {name}"
    return None


def _load(name: str) -> ModuleType | None:
    if name in _NEVER_LOADED or name.startswith("_"):
        return None
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # some are deprecated
        try:
            return importlib.import_module(name)
        except ImportError:
            return None


def _submodule_in(module: ModuleType, path: list[str]) -> str:
    """Name the module that `xml.etree.ElementTree.parse` needs. Files tell, so none is run."""
    parts = [module.__name__]
    if callable(getattr(module, path[0], None)):  # `unittest.main` is a file too
        return module.__name__
    for folder in map(Path, getattr(module, "__path__", [])[:1]):
        for part in path:
            is_a_module = part[0] != "_" and any(
                entry.name in (part, f"{part}.py") for entry in folder.glob("*")
            )
            if not is_a_module:
                break
            parts.append(part)
            folder /= part
    return ".".join(parts)
