"""Options and display that several commands share."""

import functools
import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from rich.console import RenderableType

Command = Callable[..., Any]
PATH = click.Path(path_type=Path)

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
corpus_option = click.option(
    "--corpus", type=PATH, help="Your own folder of cases. Also TFREPRO_CORPUS."
)
output_option = click.option(
    "--output",
    "-o",
    "outputs",
    multiple=True,
    type=PATH,
    help="Write the matrix to this .html, .md, .jsonl or .jsonl.gz file.",
)
tf_option = click.option(
    "--tf",
    metavar="RELEASES",
    help="2.15.1, 2.15, 2.4.0,2.9.0, '>=2.4,<2.10', latest, nightly, minors, baseline or all.",
)


def stacked(*decorators: Callable[[Command], Command]) -> Callable[[Command], Command]:
    return lambda command: functools.reduce(lambda c, add: add(c), reversed(decorators), command)


stack_options = stacked(
    click.option("--device", type=click.Choice(["cpu", "gpu"]), default="cpu"),
    click.option("--cuda", metavar="VERSION", help="The CUDA toolkit, where several serve."),
    click.option("--cuda-home", type=PATH, help="Your own CUDA toolkit, for releases before 1.13."),
    click.option("--with", "extras", multiple=True, metavar="PACKAGE", help="Add a package."),
)

_trial_options = stacked(
    stack_options,
    click.option("--env", multiple=True, metavar="NAME=VALUE", help="Set a variable in trials."),
    click.option("--data", multiple=True, type=PATH, help="Copy this beside the script."),
    click.option("--timeout", type=float, metavar="SECONDS", help="For a trial.  [default: 120]"),
    click.option("--memory", metavar="SIZE", help="Cap on a trial's RSS.  [default: half of RAM]"),
    click.option("--fresh", is_flag=True, help="Start a new process for each trial."),
    click.option("--sandbox", is_flag=True, help="No network or home folder (needs bubblewrap)."),
)


def trial_options(command: Command) -> Command:
    """Add the options that say how trials run, and pass them on as one `options`."""

    @functools.wraps(command)
    def with_options(**given: Any) -> Any:
        from tfrepro.storage import parse_size
        from tfrepro.trials.options import Options, parse_variables

        as_they_are = (
            "device",
            "cuda",
            "cuda_home",
            "extras",
            "data",
            "timeout",
            "fresh",
            "sandbox",
        )
        memory = given.pop("memory")
        options = Options(
            **{name: given.pop(name) for name in as_they_are},
            variables=parse_variables(given.pop("env")),
            memory=parse_size(memory) if memory else None,
        )
        return command(options=options, **given)

    return _trial_options(with_options)


def print_json(document: object) -> None:
    click.echo(json.dumps(document, indent=2))


def show(renderable: "RenderableType", *, wrap: bool = True) -> None:
    """Without `wrap`, long lines stay whole, so that commands and tracebacks can be copied."""
    from rich.console import Console

    from tfrepro.results.terminal import as_text

    console = Console(highlight=False)
    if console.is_terminal or not wrap:
        console.print(renderable, soft_wrap=not wrap)
    else:
        sys.stdout.write(as_text(renderable, console.width))
