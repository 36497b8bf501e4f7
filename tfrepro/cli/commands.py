"""Click's commands, with help that is grouped and a project's command after `--`."""

import inspect
from collections.abc import Mapping, Sequence
from typing import Any

import click


class TrialOption(click.Option):
    """An option that says how trials run. Help lists these apart."""


class SectionedCommand(click.Command):
    """A command whose help has its own options first, and then those of a trial."""

    def format_options(self, context: click.Context, formatter: click.HelpFormatter) -> None:
        own, of_a_trial = [], []
        for parameter in self.get_params(context):
            row = parameter.get_help_record(context)
            if row and isinstance(parameter, TrialOption):
                of_a_trial.append(row)
            elif row:
                own.append(row)
        _write_section(formatter, "Options", own)
        _write_section(formatter, "Options of a trial", of_a_trial)


class TakesACommand(SectionedCommand):
    """A command for which the words after `--` are one value of its last argument."""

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


class Group(click.Group):
    """Commands that help lists by task, each with the whole first paragraph of its own help."""

    command_class = SectionedCommand

    def __init__(
        self,
        *arguments: Any,
        tasks: Mapping[str, Sequence[click.Command]] = {},
        pointers: Mapping[str, str] = {},
        **settings: Any,
    ) -> None:
        """Take the commands under each heading, and advice for names that are no command."""
        super().__init__(*arguments, **settings)
        self.tasks = tasks
        self._pointers = pointers
        for commands in tasks.values():
            for command in commands:
                self.add_command(command)

    def format_commands(self, context: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self.commands))
        tasks = self.tasks or {"Commands": list(self.commands.values())}
        for heading, commands in tasks.items():
            rows = [(f"{command.name:{width}}", summary_of(command)) for command in commands]
            _write_section(formatter, heading, rows)

    def resolve_command(
        self, context: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] in self._pointers and not context.resilient_parsing:
            context.fail(f"No such command {args[0]!r}. {self._pointers[args[0]]}")
        return super().resolve_command(context, args)


def summary_of(command: click.Command) -> str:
    """Give the first paragraph of a command's help, in one line."""
    paragraph = inspect.cleandoc(command.help or "").partition("\n\n")[0]
    return " ".join(paragraph.split())


def _write_section(
    formatter: click.HelpFormatter, heading: str, rows: Sequence[tuple[str, str]]
) -> None:
    if rows:
        with formatter.section(heading):
            formatter.write_dl(rows)
