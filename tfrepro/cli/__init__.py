"""The command line: argument parsing and display, and nothing else.

Commands import what they need when they run, so that `--help` is quick.
"""

import io
import signal
import sys
import threading
from typing import NoReturn

import click

from tfrepro.cli import (
    causes,
    corpus,
    diff,
    doctor,
    envs,
    fuzz,
    gpu,
    reporting,
    results,
    running,
    triage,
)
from tfrepro.cli.commands import Group
from tfrepro.errors import TfreproError, ToolError, describe_os_error
from tfrepro.model.secrets import remember_arguments
from tfrepro.output import streams

_TASKS = {
    "Run bugs on releases": [running.run, running.matrix, gpu.gpu],
    "Track down a bug": [
        causes.bisect,
        causes.explain,
        reporting.minimize,
        causes.diagnose,
        fuzz.fuzz,
    ],
    "Write or check a report": [reporting.report, triage.triage],
    "Plan an upgrade": [diff.diff],
    "Look up known bugs": [corpus.list_, corpus.search, corpus.show],
    "Keep a corpus": [corpus.new, triage.import_, results.results, results.propose],
    "Set up a machine": [doctor.doctor, envs.releases, envs.env],
}
_POINTERS = {
    "upgrade": "To see what an upgrade breaks, run `tfrepro diff OLD NEW -- pytest` in your "
    "project. Without a command, `tfrepro diff OLD NEW` lists the known bugs that change.",
}


@click.group(
    cls=Group,
    tasks=_TASKS,
    pointers=_POINTERS,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="tfrepro")
def tfrepro() -> None:
    """Reproduce TensorFlow bugs on real releases, from 0.12 to the nightly."""


def main() -> NoReturn:
    """Run the command line, and turn each way that it can end into an exit status."""
    remember_arguments(sys.argv[1:])  # an error may repeat them before they are parsed
    threading.excepthook = lambda failure: _show_traceback(failure.exc_value)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # clean up as on Ctrl-C
    try:
        sys.exit(tfrepro.main(standalone_mode=False) or 0)
    except click.ClickException as error:
        message = io.StringIO()
        error.show(message)
        streams.tell(message.getvalue().rstrip("\n"))
        sys.exit(error.exit_code)
    except (click.Abort, KeyboardInterrupt):
        _fail("Interrupted.", 128 + signal.SIGINT)
    except TfreproError as error:
        _fail(str(error), error.exit_code)
    except OSError as error:
        _fail(describe_os_error(error), ToolError.exit_code)
    except Exception as error:
        # Python's own status would be 1, which means "reproduced" to `git bisect run`.
        _show_traceback(error)
        _fail("This is a bug in tfrepro: please report it.", ToolError.exit_code)


def _show_traceback(error: BaseException | None) -> None:
    import traceback

    streams.tell("".join(traceback.format_exception(error)).rstrip())


def _fail(message: str, status: int) -> NoReturn:
    streams.tell(f"tfrepro: {message}")
    sys.exit(status)
