"""Options and display that several commands share."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from tfrepro.model.runspec import FLAGS, Options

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


class TakesACommand(click.Command):
    """What follows `--` becomes one value of the last argument: the list of its words."""

    _PLACEHOLDER = "-- COMMAND"
    _ADVICE = "A command goes after `--` as a whole, as in `-- python train.py --epochs 1`."

    def parse_args(self, context: click.Context, args: list[str]) -> list[str]:
        try:
            return self._parse(context, args)
        except click.UsageError as error:
            if isinstance(error, click.NoSuchOption) or self._PLACEHOLDER in error.message:
                raise click.UsageError(
                    f"{error.format_message()}\n{self._ADVICE}", context
                ) from None
            raise

    def _parse(self, context: click.Context, args: list[str]) -> list[str]:
        if "--" not in args:
            return super().parse_args(context, args)
        end = args.index("--")
        words = args[end + 1 :]
        rest = super().parse_args(context, [*args[:end], "--", self._PLACEHOLDER])
        for name, value in context.params.items():
            if value == self._PLACEHOLDER:
                context.params[name] = words
            elif isinstance(value, tuple) and self._PLACEHOLDER in value:
                context.params[name] = (*value[:-1], words)
        return rest


def stacked(*decorators: Callable[[Command], Command]) -> Callable[[Command], Command]:
    return lambda command: functools.reduce(lambda c, add: add(c), reversed(decorators), command)


def with_options(*names: str) -> Callable[[Command], Command]:
    """Add the flags for these fields of `Options`, or for all, and pass them on as `options`."""
    flags = [FLAGS[name] for name in names or FLAGS]

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def parsing(**given: Any) -> Any:
            texts = {flag: given.pop(flag.name.replace("-", "_")) for flag in flags}
            return command(options=Options.parse(texts.get), **given)

        for flag in reversed(flags):
            kind: dict[str, Any] = {"metavar": flag.metavar} if flag.metavar else {"is_flag": True}
            spellings = [f"--{flag.name}", *(f"-{letter}" for letter in flag.letter)]
            click.option(*spellings, multiple=flag.repeats, help=flag.help, **kind)(parsing)
        return parsing

    return decorate


trial_options = with_options()
stack_options = with_options("device", "cuda", "cuda_home", "extras", "requirements")
python_option = click.option("--python", metavar="PATH", help="Your own interpreter, for --tf.")
expect_option = click.option(
    "--expect", metavar="REGEX", help="The symptom. Others are untestable."
)
cost_options = stacked(
    click.option("--factor", default=1.5, show_default=True, help="The least change in a cost."),
    click.option(
        "--patience", default=600.0, show_default=True, help="Seconds to compare two costs."
    ),
)
question_options = stacked(
    click.option(
        "--on",
        type=click.Choice(["symptom", "output", "time", "memory"]),
        default="symptom",
        help="What to compare between releases.",
    ),
    expect_option,
    cost_options,
)
