"""Lets TensorFlow's import run beside pytest's, in the process that `tfrepro run` starts.

python -m tfrepro.trials.early_import RELEASE [PYTEST'S ARGUMENTS]
"""

import contextlib
import runpy
import sys
import threading

import psutil

from tfrepro.envs.environment import is_built
from tfrepro.errors import TfreproError
from tfrepro.model import Options
from tfrepro.processes import kill_group
from tfrepro.releases import Release, select
from tfrepro.trials.lab import Lab, Subject

_started: dict[Subject, Lab] = {}


def command_for(subject: Subject, options: Options) -> list[str]:
    """Give what follows `python -m`. A build waits until some test is known to need it."""
    is_ready = isinstance(subject, Release) and subject.runs_here and is_built(subject)
    return [__name__, str(subject)] if is_ready and options == Options() else ["pytest"]


def lab_for(subject: Subject, options: Options) -> Lab:
    return _started.pop(subject, None) or Lab(subject, options)


def main() -> None:
    (release,) = select(sys.argv.pop(1), offline=True)
    _started[release] = lab = Lab(release)

    def start() -> None:
        with contextlib.suppress(TfreproError, OSError):  # the first test will meet it again
            lab.start()

    starter = threading.Thread(target=start, daemon=True)
    starter.start()
    try:
        # Until the worker is under way, pytest's imports would only starve that thread.
        while starter.is_alive() and not psutil.Process().children():
            starter.join(0.02)
        runpy.run_module("pytest", run_name="__main__", alter_sys=True)
    finally:
        # The import may still be going, after Ctrl-C or where no test needed it.
        for _ in range(40):
            for child in psutil.Process().children():
                kill_group(child.pid)
            starter.join(0.05)
            if not starter.is_alive():
                break
        lab.close()


if __name__ == "__main__":
    from tfrepro.trials import early_import  # the copy that the plugin will see

    early_import.main()
