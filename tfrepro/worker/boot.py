"""The program that an environment's Python runs: boot.py supervisor|trial|contain ARGUMENT...

It loads this folder as a package of its own, so that nothing else of the host's comes with it.
"""

import importlib
import os
import sys
import types

if __name__ == "__main__":
    folder = os.path.dirname(os.path.realpath(__file__))
    sys.path[:] = [entry for entry in sys.path if os.path.realpath(entry) != folder]
    package = types.ModuleType("_tfrepro")
    package.__path__ = [folder]
    sys.modules[package.__name__] = package
    importlib.import_module("_tfrepro." + sys.argv[1]).main(*sys.argv[2:])
