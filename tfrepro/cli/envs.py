"""`env` and `releases`."""

import shlex
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tfrepro.cli import flags
from tfrepro.cli.answers import Text, show_answer
from tfrepro.cli.commands import Group, SectionedCommand
from tfrepro.errors import UsageError
from tfrepro.model.runspec import Options
from tfrepro.output import streams

if TYPE_CHECKING:
    from tfrepro.envs import Environment
    from tfrepro.envs.cache import CacheEntry
    from tfrepro.pack.session import Summary


@click.group(cls=Group)
def env() -> None:
    """List, create, locate, prune and pack environments."""


@env.command("list")
@flags.json_option
def list_environments(as_json: bool) -> None:
    """Show what the cache holds, least recently used first."""
    from tfrepro.envs import cache

    entries = [*cache.packed_entries(), *cache.entries()]
    listed = [
        {"name": entry.name, "path": entry.folder, "size": entry.size, **entry.facts}
        for entry in entries
    ]
    show_answer({"environments": listed}, _describe_cache(entries), as_json=as_json)


def _describe_cache(entries: Sequence["CacheEntry"]) -> Text:
    from tfrepro.envs import cache
    from tfrepro.model.units import format_size
    from tfrepro.render.layout import Table
    from tfrepro.storage import cache_folder

    table = Table("name", "python", "size", "last used")
    for entry in entries:
        name = " ".join([entry.name, *entry.facts.get("with", [])])
        used = f"{datetime.fromtimestamp(entry.last_used):%Y-%m-%d %H:%M}"
        table.add_row(name, entry.facts.get("python", ""), format_size(entry.size), used)
    if entries:
        yield table
    yield f"{format_size(cache.used())} of {format_size(cache.budget())} in {cache_folder()}"


def _build(selector: str, options: Options, *, just_one: bool = False) -> "dict[str, Environment]":
    from tfrepro.releases import select
    from tfrepro.trials.lab import create_environment

    releases = select(selector)
    if just_one and len(releases) > 1:
        raise UsageError(f"{selector!r} names {len(releases)} releases: give one.")
    return {str(release): create_environment(release, options) for release in releases}


@env.command()
@click.argument("selector", metavar="RELEASES", required=False)
@flags.tf_option
@flags.stack_options
@flags.json_option
def create(selector: str | None, tf: str | None, as_json: bool, options: Options) -> None:
    """Build environments ahead, and check that TensorFlow imports."""
    built = _build(",".join(filter(None, [selector, tf])) or "latest", options)
    pythons = {name: environment.python for name, environment in built.items()}
    listed = [{"release": name, "interpreter": path} for name, path in pythons.items()]
    text = [f"{name} is ready: {path}" for name, path in pythons.items()]
    show_answer({"environments": listed}, text, as_json=as_json)


@env.command()
@click.argument("selector", metavar="RELEASE")
@flags.stack_options
def path(selector: str, options: Options) -> None:
    """Print a release's interpreter, building it if need be."""
    from tfrepro.envs import headers

    (environment,) = _build(selector, options, just_one=True).values()
    headers.unpack(environment.sites)  # outside a trial, nothing would ask for them
    streams.show_path(environment.python)


@env.command()
@click.argument("selector", metavar="[RELEASES]", required=False)
@click.option("--keep", metavar="SIZE", help="Stop when the cache is down to this size.")
def prune(selector: str | None, keep: str | None) -> None:
    """Delete unused environments: those of RELEASES, or all."""
    from tfrepro.envs import cache
    from tfrepro.model.units import format_size, parse_size
    from tfrepro.releases import select

    named = {str(release) for release in select(selector, offline=True)} if selector else None
    removed = cache.prune(releases=named, keep=parse_size(keep) if keep else 0)
    freed = format_size(sum(entry.size for entry in removed))
    streams.show(f"Freed {freed}; {format_size(cache.used())} remain.")


@env.command(context_settings={"default_map": {"device": "gpu"}})
@click.option("--sm", metavar="90", help="The compute capability of the other machine's card.")
@click.option("--driver", metavar="550", help="Its driver, to pack only what runs with that.")
@click.option(
    "--output", "-o", "folder", required=True, type=flags.PATH, help="A new or empty folder."
)
@flags.tf_option
@click.option(
    "--without",
    metavar="LIBRARY,...",
    multiple=True,
    help="What the other machine has: cublas, cudnn, cufft, cusolver or cusparse.",
)
@click.option("--part-size", metavar="SIZE", help="The largest file, such as 60M, 60MiB or 2G.")
@click.option("--fast", is_flag=True, help="Compress several times as fast, to a larger pack.")
@click.option("--ptx", is_flag=True, help="Add the stacks without native code for the card.")
@flags.with_options("device", "cuda", "extras", "requirements")
@flags.json_option
def pack(as_json: bool, **arguments: Any) -> None:
    """Write all that a run needs, for a machine with no network.

    There, `sh FOLDER/tfrepro gpu` runs, and so does any other command. The pack holds the stacks
    that `gpu` plans for the card, or those of --tf. With --device cpu it has no CUDA.
    """
    from tfrepro.pack.session import make_pack

    made = make_pack(**arguments)
    show_answer(made, _describe_pack(made), as_json=as_json)


def _describe_pack(made: "Summary") -> Text:
    from tfrepro.model.units import format_size

    releases = ", ".join(map(str, made.releases))
    yield f"Packed TensorFlow {releases}: {format_size(made.size)} in {len(made.files)} files."
    yield (
        f"The other machine needs glibc {made.glibc}, and {format_size(made.unpacked_size)} to "
        "unpack it."
    )
    files = sorted({file for release in made.releases for file in release.borrowed.values()})
    if files:
        yield f"It must have its own {', '.join(files)}."
    command = "gpu" if made.releases[0].cuda else "doctor"
    yield f"There, run: sh {shlex.quote(str(Path(made.folder, 'tfrepro')))} {command}"


@click.command(cls=SectionedCommand)
@click.argument("selector", metavar="[RELEASES]", default="all")
@flags.json_option
def releases(selector: str, as_json: bool) -> None:
    """List the releases that have a wheel for this platform."""
    from tfrepro.envs.environment import wheel_for_cpu
    from tfrepro.releases import select

    listed = []
    for release in select(selector):
        wheel = wheel_for_cpu(release)
        listed.append(
            {
                "release": str(release),
                "date": release.date,
                "package": wheel.package,
                "python": wheel.python,
            }
        )
    show_answer({"releases": listed}, _describe_releases(listed), as_json=as_json)


def _describe_releases(listed: Sequence[dict[str, Any]]) -> Text:
    from tfrepro.render.layout import Table

    table = Table(*listed[0])
    for release in listed:
        table.add_row(*(str(value or "") for value in release.values()))
    yield table
