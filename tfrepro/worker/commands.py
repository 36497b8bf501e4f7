"""Runs a project's command in this process, as Python would, or else as a child."""

import os
import re
import runpy
import shutil
import subprocess
import sys
import types
from typing import Any, Callable, Dict, List, Optional

from . import failures, op_log, scripts

Tell = Callable[[str, Dict[str, Any]], None]  # gives the host a kind of news, and waits for it

# What TensorFlow, Keras and the libraries under them may read as they are imported.
_READ_AT_IMPORT = re.compile(
    r"TF2?_|KERAS_|CUDA_|NVIDIA_|XLA_|OMP_|MKL_|KMP_|ONEDNN_|DNNL_|OPENBLAS_|NPY_|PROTOCOL_BUF|"
    r"WRAPT_|GRPC_|GLOG_|AUTOGRAPH_|HDF5_"
)


def run_and_exit(
    send: Callable[[Dict[str, Any]], None],
    tell: Tell,
    watch_crashes: Callable[[], None],
    kind: str,
    words: List[str],
    folder: str,
    roots: List[str],
    choice: Dict[str, Any],
    logs_ops: bool,
) -> None:
    """Run a project's command, and end the process.

    `words` start with the script, module, code or program. `choice` is for pytest.
    """
    project = os.getcwd()
    os.chdir(folder)
    sys.path[:] = [*roots, *(entry for entry in sys.path if entry not in roots)]
    _watch_the_import(tell, logs_ops)
    script = ""
    if kind == "script":
        script = words[0]
    elif kind == "program":
        script = _python_program(words[0])
    module = scripts.create_module(os.path.abspath(script or "-c"), "__main__")
    if not script:
        del module.__file__  # multiprocessing would run it in each child that it spawns
    sys.argv[:] = words

    def start(tally: failures.Tests) -> None:
        try:
            run(tally)
        finally:
            tell("ops", {})  # any news carries them

    def run(tally: failures.Tests) -> None:
        if kind == "pytest":
            from .pytest_session import run_pytest

            run_pytest(words[1:], project, tell, watch_crashes, **choice)
            return
        tally.watch_unittest(watch_crashes)
        if script:
            scripts.execute(module)
        elif kind == "module":
            runpy.run_module(words[0], run_name="__main__", alter_sys=True)
        elif kind == "code":
            sys.argv[0] = "-c"
            exec(scripts.compiled(words[0], "<string>"), vars(module))
        else:
            status = subprocess.call(words)
            tell("program", {"code": status})

    scripts.run_as_main(send, module, start)


def _python_program(name: str) -> str:
    """Find a console script. It runs in this Python, whichever its first line names."""
    path = shutil.which(name)
    if not path:
        return ""
    with open(path, "rb") as file:
        # Installers write the second form where the interpreter's path is long.
        is_python = re.match(rb"#!(.*python|/bin/sh\n'''exec' .*python)", file.read(2000))
    return path if is_python else ""


def _watch_the_import(tell: Tell, logs_ops: bool) -> None:
    """Tell which variables the project sets for TensorFlow's import, since a fork needs them."""
    before = dict(os.environ)

    def at_import(is_starting: bool) -> None:
        if is_starting:
            names = filter(_READ_AT_IMPORT.match, {*before, *os.environ})
            now: Dict[str, Optional[str]] = {name: os.environ.get(name) for name in names}
            tell("import", {"variables": {k: v for k, v in now.items() if v != before.get(k)}})
        elif logs_ops:
            op_log.start()

    if isinstance(sys.modules.get("tensorflow"), types.ModuleType):
        at_import(False)
    scripts.import_listeners.append(at_import)
