"""Write docs/reference/commands.md from click, and json.md from the result types.

The meaning of a JSON key is the comment at the end of its field's line. A command whose answer has
no type of its own is run, which needs no TensorFlow, and its keys are listed.
"""

import dataclasses
import enum
import inspect
import json
import re
import types
import typing
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import click
import msgspec
from click.testing import CliRunner

from tfrepro import diagnose, fuzz
from tfrepro.bisect import Bisection, Boundary
from tfrepro.cli import tfrepro
from tfrepro.cli.commands import TrialOption
from tfrepro.diagnose import Diagnosis
from tfrepro.explain import Explanation
from tfrepro.fuzz import Campaign, Grid
from tfrepro.gpu.check import StackCheck
from tfrepro.gpu.differences import Difference
from tfrepro.intake import Imported
from tfrepro.minimize import Minimized
from tfrepro.pack.session import Summary
from tfrepro.report import Report
from tfrepro.results import Result
from tfrepro.triage import TrackedReport, Tracker, Triage
from tfrepro.upgrade import Upgrade

FOLDER = Path(__file__).parent.parent / "docs" / "reference"
NOTICE = "<!-- Written by scripts/write_reference.py. -->"

# Each command with what it prints. A type in braces becomes a link to its table.
TYPED_ANSWERS = {
    "run, matrix": "`results`, a list of {Result}. With `--on output`, also `groups`, each with "
    "its `target`, `releases` and `output`",
    "results": "`results`, a list of {Result}, and `grids`, a list of {Grid}",
    "gpu": "`results`, a list of {Result}; the `plan`, as `doctor` gives it; `differences`, a list "
    "of {Difference}; the `grid`, a {Grid} or null; and the stages left `undone`, each with `why`",
    "gpu --check": "`stacks`, a list of {StackCheck}",
    "bisect": "{Bisection}",
    "explain": "{Explanation}",
    "minimize": "{Minimized}",
    "report": "{Report}",
    "triage": "{Triage}",
    "triage FOLDER": "{Tracker}",
    "import": "{Imported}",
    "diff OLD NEW -- COMMAND": "{Upgrade}",
    "diagnose": "{Diagnosis}",
    "fuzz": "{Campaign}",
    "fuzz --grid": "{Grid}",
    "env pack": "{Summary}",
    "env list, env create": "`environments`, each with its `name`, `path` and `size`, or with its "
    "`release` and `interpreter`",
    "doctor": "`machine`, `releases`, `cards`, and the `cache` with its `folder`, `budget`, `used` "
    "and `free`; `no_gpu` and `no_sandbox`, which say "
    "why there is none; and with a card, the keys of `doctor --sm`",
}
TYPES = [
    *(Result, Difference, StackCheck, Bisection, Explanation, Minimized, Report, Triage),
    *(Tracker, Imported, Upgrade, Diagnosis, Campaign, Grid, Summary),
]
TITLES = {diagnose.Finding: "Finding of diagnose", fuzz.Finding: "Finding of fuzz", Summary: "Pack"}
# Where a type's JSON departs from its fields: a key's type and meaning, or None if it is left out.
DEPARTURES: dict[type, dict[str, tuple[Any, str] | None]] = {
    Result: {
        "failure": (dict | None, "the symptom as data, with its `kind`, `name` and `message`"),
        "missing": (str, "what the run lacked if it has no verdict, such as `package`"),
        "figures": (list[dict], "measurements and notes, each with a `kind` and a `text`"),
        "release": (str, ""),
        "device": (str, ""),
        "rerun": (str, "the command that repeats it"),
        "gpu_status": (str | None, "of its case, if that needs a GPU"),
        "case": (str | None, "from `run` and `matrix`: the known bug that it looks like"),
    },
    Triage: {"claim": (dict, "its `kind`, its `text` as understood, and the report's `words`")},
    TrackedReport: {
        "claim": (dict, "as for one report"),
        "calls": None,
        "symptom": None,
    },
    StackCheck: {"ok": (bool, "")},
    Bisection: {"probes": (int, "how many releases were tried")},
    Boundary: {"blamed": (list[str], "the packages whose version alone moves the bug")},
    Diagnosis: {"records": None, "symptom": (str | None, "how the program failed")},
    Grid: {
        "setup": None,
        "release": (str, ""),
        "device": (str, ""),
        "counts": (dict[str, int], "how many cells have each verdict"),
        "differences": (list[dict], "the cells that are wrong on a card, and not on the CPU"),
    },
}
EXAMPLES = [
    "list --affects 2.15.1",
    "search tf.math.cumprod",
    "show tf3862",
    "diff 2.21.0 2.22.0",
    "propose cases/tf3862_cumprod_gradient_at_zero/measured.jsonl --all",
    "releases 2.22.0",
    "doctor --sm 90 --driver 560",
]
KEYED_BY_DATA = {"ranges", "packages", "gpu_cases_left_out"}
PLAIN_TYPES = {
    **{str: "string", Path: "string", int: "integer", float: "number", bool: "boolean"},
    **{type(None): "null", dict: "object", Any: "any"},
}


def table(heads: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = []
    for row in [heads, ["---"] * len(heads), *rows]:
        cells = [cell.replace("|", "\\|") for cell in row]
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


def as_markdown(help_text: str) -> str:
    """Keep a help text's words as they are, but for the spans that are code already."""
    parts = re.split(r"(`[^`]*`)", help_text)
    parts[::2] = [re.sub(r"([<*\[])", r"\\\1", part) for part in parts[::2]]
    return "".join(parts)


def commands_below(context: click.Context) -> Iterator[click.Context]:
    """Walk through a group's commands, and those of its groups."""
    for name, command in context.command.commands.items():
        inner = click.Context(command, context, name, **command.context_settings)
        if isinstance(command, click.Group):
            yield from commands_below(inner)
        else:
            yield inner


def option_row(option: click.Option, context: click.Context) -> tuple[str, str]:
    spelling, meaning = option.get_help_record(context)
    return f"`{spelling}`", as_markdown(" ".join(meaning.split()))


def commands_page() -> str:
    sections, trial_options = [], {}
    for context in commands_below(click.Context(tfrepro, info_name="tfrepro")):
        command, own, shared = context.command, [], []
        for option in command.params:
            if isinstance(option, TrialOption):
                trial_options.setdefault(option.name, option_row(option, context))
                shared.append(f"`{option.opts[0]}`")
            elif isinstance(option, click.Option) and not option.hidden:
                own.append(option_row(option, context))
        usage = " ".join([context.command_path, *command.collect_usage_pieces(context)])
        sections += [f"## {context.command_path.removeprefix('tfrepro ')}", f"```\n{usage}\n```"]
        sections.append(as_markdown(inspect.cleandoc(command.help)))
        if own:
            sections.append(table(["Option", "Meaning"], own))
        if shared:
            sections.append(f"[Options of a trial](#options-of-a-trial): {', '.join(shared)}.")
    sections += ["## Options of a trial", table(["Option", "Meaning"], [*trial_options.values()])]
    return "\n\n".join(["# Commands", NOTICE, *sections]) + "\n"


def is_a_record(annotation: Any) -> bool:
    if not isinstance(annotation, type):
        return False
    return dataclasses.is_dataclass(annotation) or issubclass(annotation, msgspec.Struct)


def title_of(record: type) -> str:
    return TITLES.get(record, record.__name__)


def link_to(record: type) -> str:
    title = title_of(record)
    return f"[{title}](#{title.lower().replace(' ', '-')})"


def type_in_words(annotation: Any, records: list[type]) -> str:
    """Name a type as JSON has it. A record that it mentions is added to `records`."""
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if is_a_record(annotation):
        if annotation not in records:
            records.append(annotation)
        return link_to(annotation)
    if isinstance(annotation, enum.EnumType):
        return ", ".join(f"`{json.dumps(member.value)}`" for member in annotation)
    if origin is typing.Literal:
        return ", ".join(f"`{json.dumps(value)}`" for value in arguments)
    if origin in (typing.Union, types.UnionType):
        return " or ".join(type_in_words(argument, records) for argument in arguments)
    if origin and issubclass(origin, Mapping):
        return "object"
    if origin:
        return f"list of {type_in_words(arguments[0], records)}"
    return PLAIN_TYPES[annotation]


def keys_of_type(record: type) -> dict[str, tuple[Any, str]]:
    """Give the type and the meaning of each key of a record's JSON."""
    comments = dict(re.findall(r"^    (\w+): .*  # (.*)", inspect.getsource(record), re.MULTILINE))
    keys: dict[str, tuple[Any, str] | None] = {}
    for name, annotation in typing.get_type_hints(record).items():
        if not name.startswith("_") and typing.get_origin(annotation) is not typing.ClassVar:
            keys[name] = annotation, comments.get(name, "")
    keys |= DEPARTURES.get(record, {})
    return {name: described for name, described in keys.items() if described}


def keys_in(documents: list[Any]) -> str:
    """List the keys of these values, with those of nested objects in brackets."""
    values_by_key: dict[str, list[Any]] = {}
    for document in documents:
        for item in document if isinstance(document, list) else [document]:
            for key, value in item.items() if isinstance(item, dict) else ():
                values_by_key.setdefault(key, []).append(value)
    words = []
    for key, values in values_by_key.items():
        nested = "" if key in KEYED_BY_DATA else keys_in(values)
        words.append(f"`{key}` ({nested})" if nested else f"`{key}`")
    return ", ".join(words)


def example_row(line: str) -> tuple[str, str]:
    words = [str(FOLDER.parents[1] / word) if "/" in word else word for word in line.split()]
    finished = CliRunner().invoke(tfrepro, [*words, "--json"], catch_exceptions=False)
    shown = re.sub(r"\S+/", "", line)
    return f"`{shown}`", keys_in([json.loads(finished.stdout)])


def json_page() -> str:
    links = {record.__name__: link_to(record) for record in TYPES}
    typed = [(f"`{name}`", text.format(**links)) for name, text in TYPED_ANSWERS.items()]
    sections = [
        "With `--json`, stdout holds one document and nothing else. A later release may add keys.",
        table(["Command", "Prints"], typed),
        "These commands print the keys below. The keys of what a key holds are in brackets.",
        table(["Command, for example", "Keys"], list(map(example_row, EXAMPLES))),
    ]
    records = list(TYPES)
    for record in records:  # which grows, as types mention others
        rows = []
        for name, (annotation, meaning) in keys_of_type(record).items():
            rows.append((f"`{name}`", type_in_words(annotation, records), as_markdown(meaning)))
        sections += [f"## {title_of(record)}", table(["Key", "Type", "Meaning"], rows)]
    return "\n\n".join(["# JSON", NOTICE, *sections]) + "\n"


PAGES = {FOLDER / "commands.md": commands_page, FOLDER / "json.md": json_page}

if __name__ == "__main__":
    for path, write in PAGES.items():
        path.write_text(write())
