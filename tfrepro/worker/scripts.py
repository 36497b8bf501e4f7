"""Runs a file the way `python script.py` does."""

import atexit
import builtins
import contextlib
import gc
import importlib.machinery
import importlib.util
import os
import sys
import threading
import time
import types
from typing import Any, Callable, Dict, List, Optional, Union

from . import failures, gpu, lookups, observer, prelude, system
from .meters import PeakMemory

# Each is called with True as TensorFlow's import starts, and with False as it ends.
import_listeners: List[Callable[[bool], None]] = []


def create_module(path: str, name: str) -> types.ModuleType:
    """Register an empty module for the file, so that inspect and AutoGraph find its source."""
    module = types.ModuleType(name)
    loader = importlib.machinery.SourceFileLoader(name, path)
    vars(module).update(__file__=path, __loader__=loader, __builtins__=builtins, __cached__=None)
    sys.modules[name] = module
    prelude.start()
    PeakMemory.reset()
    sys.argv[:] = [path]
    sys.path.insert(0, os.path.dirname(path))
    return module


def compiled(text: Union[str, bytes], file: str) -> types.CodeType:
    """Compile the main module. A prelude may put its own compiler in this one's place."""
    return compile(text, file, "exec", dont_inherit=True)


def execute(module: types.ModuleType) -> None:
    with open(str(module.__file__), "rb") as file:  # as bytes, so that a BOM or coding line counts
        text = file.read()
    code = compiled(text, file.name)
    lookups.watch_names(module, text)
    exec(code, vars(module))


def execute_recorded(
    module: types.ModuleType, tell: Callable[[Any], None], recorder: str, options: Dict[str, Any]
) -> None:
    """Run the module's file under the recorder of this name."""
    from . import cost_recorders

    path = str(module.__file__)
    with open(path, "rb") as file:
        content = file.read()
    lookups.watch_names(module, content)
    text = importlib.util.decode_source(content)
    getattr(cost_recorders, recorder)(tell, **options).run(text, path, vars(module))


def run_and_exit(
    send: Callable[[Dict[str, Any]], None],
    watch_crashes: Callable[[], None],
    path: str,
    tests: Optional[str],
    recording: Optional[Dict[str, Any]] = None,
) -> None:
    """Run a script, and end the process.

    `tests` is what pytest is to run, if the file is one for pytest. `recording` names a recorder
    and its options.
    """
    module = create_module(path, "__main__")

    def start(tally: failures.Tests) -> None:
        tally.watch_unittest(watch_crashes)  # tf.test.main() puts its own handlers in place of ours
        if tests:
            tally.run_pytest(tests)
        elif recording:
            execute_recorded(module, lambda event: send({"event": event}), **recording)
        else:
            execute(module)

    run_as_main(send, module, start)


def run_as_main(
    send: Callable[[Dict[str, Any]], None],
    module: types.ModuleType,
    start: Callable[[failures.Tests], None],
) -> None:
    """Start a program, tell how it ended, and exit."""
    tally, children = failures.Tests(), failures.watch_children()
    unread = failures.watch_futures()
    observer.start()
    started = time.perf_counter()
    failure = early_exit = None
    status = 0
    try:
        start(tally)
    except SystemExit as stop:
        status = stop.code & 0xFF if isinstance(stop.code, int) else int(stop.code is not None)
        if status:
            failure = failures.describe(stop)
        else:
            early_exit = failures.describe(stop)
    except BaseException as error:
        status, failure = 1, failures.describe(error)
    ending: Dict[str, Any] = {"failure": failure, "seconds": time.perf_counter() - started}
    ending.update(exit=early_exit, flags=observer.flags_of(module))
    ending["memory"] = PeakMemory.read()
    _wind_down(module)
    ending["unread"] = list(unread.values())
    send({"value": {**ending, "tests": tally.tally, "children": list(children.values())}})
    os._exit(status)


def _wind_down(module: types.ModuleType) -> None:
    """Run the parts of an interpreter's exit that a script can see.

    The rest takes up to a second.
    """
    threading._shutdown()  # type: ignore[attr-defined]
    observer.stop()
    atexit._run_exitfuncs()
    names = vars(module)
    for name in reversed(list(names)):
        if not name.startswith("__") and not isinstance(names[name], types.ModuleType):
            names[name] = None  # closes its files, and runs its __del__ methods
    if system.imports_are_frozen:  # or it would not be cheap
        gc.collect()
    for stream in (sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__):
        with contextlib.suppress(Exception):
            stream.flush()  # type: ignore[union-attr]
    system.flush_c_streams()


def watch_for_the_import() -> None:
    """Tell the `import_listeners` when TensorFlow's import begins and ends."""

    def announce(is_starting: bool) -> None:
        for listener in import_listeners:
            listener(is_starting)

    class Finder:
        """An entry of `sys.meta_path` that notices the import of TensorFlow."""

        def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
            spec: Any = name == "tensorflow" and importlib.machinery.PathFinder.find_spec(name)
            if not spec or not hasattr(spec.loader, "exec_module"):
                return None
            exec_module = spec.loader.exec_module

            def announced(module: types.ModuleType) -> None:
                announce(True)
                try:
                    exec_module(module)
                    gpu.apply_settings()
                    PeakMemory.reset()
                finally:
                    announce(False)

            spec.loader.exec_module = announced
            return spec

    if "tensorflow" not in sys.modules:
        sys.meta_path.insert(0, Finder())
