"""Starts watching a program: what it looks for and misses, and whether it calls TensorFlow.

The watching follows it into the modules that it imports and the processes that it starts.
"""

import _imp
import contextlib
import os
import sys
from typing import Any, Dict, Set

from . import calls, devices, events, headers, hooks, lookups, owners

CHILD_SITE = os.path.join(owners.OURS, "child_site")

_hooked_modules: Set[str] = set()
_listeners = dict(lookups.LISTENERS)


class _Imports:
    knows_tensorflow = False


def prepare() -> None:
    """Hook the modules that are loaded. A supervisor does so once, for all its trials."""
    if not _Imports.knows_tensorflow and _has_loaded("tensorflow"):
        _Imports.knows_tensorflow = True
        headers.watch()
        _listeners.update(devices.listeners())
        devices.listen_to_sessions()
    for module in _listeners.keys() - _hooked_modules:
        if _has_loaded(module):
            _hooked_modules.add(module)
            for path, listen in _listeners[module].items():
                hooks.install(sys.modules[module], path, hooks.after(listen))


def start(*, awaits_a_call: bool = True) -> None:
    prepare()
    lookups.watch_the_process()
    lookups.watch_the_arguments()
    _watch_imports()
    _watch_children()
    if _Imports.knows_tensorflow:
        events.tell("imported")
    if awaits_a_call:
        calls.await_a_call()


def stop(*_: Any) -> None:
    calls.stop()
    devices.check_the_variable()


def flags_of(module: Any) -> Dict[str, Any]:
    """Give the global variables in which a script may have kept what it missed, as plain truths."""
    flags: Dict[str, Any] = {}
    for name, value in list(vars(module).items()):
        if type(value) in (bool, str, list, type(None)):  # whose truth runs no code
            flags[str(name)] = None if value is None else bool(value)
    return flags


def _has_loaded(name: str) -> bool:
    module = sys.modules.get(name)
    if module is None:
        return False
    return not getattr(vars(module).get("__spec__"), "_initializing", False)


def _watch_imports() -> None:
    machinery: Any = sys.modules["_frozen_importlib"]
    original = machinery._find_and_load  # `import` gets there only for a module that is not loaded

    def find_and_load(name: str, *arguments: Any) -> Any:
        if calls.is_importing():
            return original(name, *arguments)
        try:
            return original(name, *arguments)
        except ImportError:
            if owners.user_asks(("importlib", "importlib._bootstrap", "importlib.util")):
                lookups.missed_a_module(name)
            raise
        finally:
            _imported()

    # Under this name Python leaves the frame out of tracebacks and warnings, as it does its own.
    vars(_imp)["_fix_co_filename"](find_and_load.__code__, original.__code__.co_filename)
    machinery._find_and_load = find_and_load


def _imported() -> None:
    knew_tensorflow = _Imports.knows_tensorflow
    with calls.paused():
        prepare()
    if _Imports.knows_tensorflow and not knew_tensorflow:
        events.tell("imported")
        devices.check_the_variable()
    calls.end_import()


def _watch_children() -> None:
    fork = os.fork

    def watched_fork() -> int:
        pid = fork()
        if not pid:
            calls.await_a_call()
        return pid

    os.fork = hooks.disguised(watched_fork, fork)
    with contextlib.suppress(OSError):  # without /proc, only forks are followed
        _lead_children_here(events.address())


def _lead_children_here(address: str) -> None:
    """Have each new Python load `child_site`. What the script sees as os.environ stays as it is."""
    import subprocess

    def additions(variables: Any) -> Dict[str, str]:
        path = [CHILD_SITE, variables.get("PYTHONPATH")]
        return {events.VARIABLE: address, "PYTHONPATH": os.pathsep.join(filter(None, path))}

    def export() -> None:
        for name, value in additions(os.environ.copy()).items():
            os.putenv(name, value)

    popen: Any = subprocess.Popen
    execute = popen._execute_child
    position = execute.__code__.co_varnames.index("env")

    def watched_execute(*args: Any) -> None:
        arguments = list(args)
        export()
        if arguments[position] is not None:
            arguments[position] = {**arguments[position], **additions(arguments[position])}
        try:
            execute(*arguments)
        except FileNotFoundError as error:
            if owners.user_asks(("subprocess",)):
                calls.missed("program", str(error.filename))
            raise

    export()
    popen._execute_child = watched_execute
