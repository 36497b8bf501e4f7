"""Python runs this as it starts, in a child of a trial. It has the child watched like the trial."""

import importlib
import os
import sys
import types


def _watch(here: str) -> None:
    folders = os.environ.pop("PYTHONPATH", "").split(os.pathsep)
    if folders[1:]:
        os.environ["PYTHONPATH"] = os.pathsep.join(folders[1:])
    package = types.ModuleType("_tfrepro")
    package.__path__ = [os.path.dirname(here)]
    sys.modules[package.__name__] = package
    events = importlib.import_module("_tfrepro.events")
    events.join(os.environ.pop(events.VARIABLE))
    observer = importlib.import_module("_tfrepro.observer")
    observer.start()
    # It is called before any exit handler, of which TensorFlow has some.
    threading = importlib.import_module("threading")
    hooks = importlib.import_module("_tfrepro.hooks")
    hooks.install(threading, "_shutdown", hooks.after(observer.stop))


def _main() -> None:
    here = os.path.dirname(__file__)
    sys.path[:] = [folder for folder in sys.path if folder != here]
    ours = sys.modules.pop(__name__)
    try:
        importlib.import_module(__name__)  # the one that this hides
    except ImportError:
        sys.modules[__name__] = ours
    try:  # noqa: SIM105
        _watch(here)
    except Exception:
        pass  # any Python may be started, and must run whether or not it can be watched


_main()
