"""The options that several commands share."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from tfrepro.cli.commands import TrialOption
from tfrepro.model.runspec import FLAGS, Flag, Options

Callback = Callable[..., Any]
Decorator = Callable[[Callback], Callback]
PATH = click.Path(path_type=Path)


def stacked(*decorators: Decorator) -> Decorator:
    """Join decorators into one, as if they were written above each other."""

    def decorate(callback: Callback) -> Callback:
        for decorator in reversed(decorators):
            callback = decorator(callback)
        return callback

    return decorate


def with_options(*names: str) -> Decorator:
    """Add the flags for these fields of `Options`, or for all, and pass them on as `options`."""
    flags = [FLAGS[name] for name in names or FLAGS]

    def decorate(callback: Callback) -> Callback:
        @functools.wraps(callback)
        def parsing(**given: Any) -> Any:
            texts = {flag: given.pop(flag.name.replace("-", "_")) for flag in flags}
            return callback(options=Options.parse(texts.get), **given)

        return stacked(*map(_trial_option, flags))(parsing)

    return decorate


def _trial_option(flag: Flag) -> Decorator:
    spellings = [f"--{flag.name}"]
    if flag.letter:
        spellings.append(f"-{flag.letter}")
    kind: dict[str, Any] = {"metavar": flag.metavar} if flag.metavar else {"is_flag": True}
    return click.option(*spellings, cls=TrialOption, multiple=flag.repeats, help=flag.help, **kind)


def minutes_option(default: int, help: str) -> Decorator:
    more_than_none = click.FloatRange(0, min_open=True)
    return click.option(
        "--minutes", type=more_than_none, metavar="N", default=default, show_default=True, help=help
    )


def run_options(*, jobs: int | None) -> Decorator:
    """Make the options of a command that runs targets, with its default for --jobs."""
    return stacked(
        tf_option,
        python_option,
        trial_options,
        click.option("-k", "keyword", metavar="EXPRESSION", help="Choose tests, as in pytest."),
        click.option("--slow", is_flag=True, help="Include the tests marked slow."),
        thorough_option,
        jobs_option(jobs, "Trials at a time."),
        click.option("--shard", metavar="K/N", help="Run the K-th of N parts."),
        click.option("--results", type=PATH, help="Append results to this file as they arrive."),
        click.option("--resume", is_flag=True, help="Leave out what --results already has."),
        corpus_option,
        json_option,
    )


def jobs_option(default: int | None, help: str) -> Decorator:
    return click.option(
        "--jobs", "-j", type=click.IntRange(1), metavar="N", default=default, help=help
    )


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
python_option = click.option("--python", metavar="PATH", help="Your own interpreter, for --tf.")
good_option = click.option("--good", metavar="RELEASE", help="One without the bug, older or newer.")
thorough_option = click.option(
    "--thorough", is_flag=True, help="Let hypothesis explore and shrink."
)
workload_option = click.option(
    "--workload", metavar="CALL", help="What to measure, such as 'start_up(depth=2)'."
)
ptx_option = click.option(
    "--ptx", is_flag=True, help="Add the stacks without native code for the card. It takes hours."
)
expect_option = click.option(
    "--expect", metavar="REGEX", help="The symptom. Others are untestable."
)
trial_options = with_options()
stack_options = with_options("device", "cuda", "cuda_home", "extras", "requirements")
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
bug_options = stacked(
    click.option("--tf", metavar="RELEASE", help="One with the bug.  [default: latest]"),
    python_option,
    good_option,
    question_options,
    minutes_option(10, "The time budget for shrinking."),
    trial_options,
    corpus_option,
    json_option,
)
