"""`env` and `releases`."""

from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import Any

import click

from tfrepro.cli import shared
from tfrepro.errors import UsageError
from tfrepro.model.runspec import Options
from tfrepro.output import streams


@click.group()
def env() -> None:
    """List, create, locate, prune and pack environments."""


@env.command("list")
@shared.json_option
def list_environments(as_json: bool) -> None:
    """Show what the cache holds, least recently used first."""
    from tfrepro.envs import cache
    from tfrepro.model.units import format_size
    from tfrepro.render.terminal import plain, table
    from tfrepro.storage import cache_folder

    entries = [*cache.packed_entries(), *cache.entries()]
    if as_json:
        listed = [
            {"name": e.name, "path": str(e.folder), "size": e.size, **e.facts} for e in entries
        ]
        streams.show_json({"environments": listed})
        return
    rows = table("name", "python", "size", "last used")
    for entry in entries:
        name = f"{entry.name} {' '.join(entry.facts.get('with', []))}"
        used = f"{datetime.fromtimestamp(entry.last_used):%Y-%m-%d %H:%M}"
        rows.add_row(plain(name), entry.facts.get("python", ""), format_size(entry.size), used)
    if entries:
        streams.draw(rows)
    streams.show(
        f"{format_size(cache.used())} of {format_size(cache.budget())} in {cache_folder()}"
    )


def _build(selector: str, options: Options, *, just_one: bool = False) -> dict[str, Path]:
    from tfrepro.releases import select
    from tfrepro.trials.lab import create_environment

    releases = select(selector)
    if just_one and len(releases) > 1:
        raise UsageError(f"{selector!r} names {len(releases)} releases: give one.")
    return {str(release): create_environment(release, options).python for release in releases}


@env.command()
@click.argument("selector", metavar="RELEASES", required=False)
@shared.tf_option
@shared.stack_options
@shared.json_option
def create(selector: str | None, tf: str | None, as_json: bool, options: Options) -> None:
    """Build environments ahead of their use, and check that TensorFlow imports."""
    built = _build(",".join(filter(None, [selector, tf])) or "latest", options)
    if as_json:
        listed = [{"release": name, "interpreter": str(path)} for name, path in built.items()]
        streams.show_json({"environments": listed})
    else:
        streams.show("\n".join(f"{name} is ready: {path}" for name, path in built.items()))


@env.command()
@click.argument("selector", metavar="RELEASE")
@shared.stack_options
def path(selector: str, options: Options) -> None:
    """Print a release's interpreter, building it if need be."""
    (interpreter,) = _build(selector, options, just_one=True).values()
    streams.show_path(interpreter)


@env.command()
@click.argument("selector", metavar="[RELEASES]", required=False)
@click.option("--keep", metavar="SIZE", help="Stop when the cache is down to this size.")
def prune(selector: str | None, keep: str | None) -> None:
    """Delete environments that nobody is using: those of RELEASES, or all."""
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
    "--output", "-o", "folder", required=True, type=shared.PATH, help="A new or empty folder."
)
@shared.tf_option
@click.option(
    "--without",
    metavar="LIBRARY,...",
    multiple=True,
    help="What the other machine has: cublas, cudnn, cufft, cusolver or cusparse.",
)
@click.option("--part-size", metavar="SIZE", help="The largest file, such as 60M, 60MiB or 2G.")
@click.option("--fast", is_flag=True, help="Compress several times as fast, to a larger pack.")
@click.option("--ptx", is_flag=True, help="Add the stacks without native code for the card.")
@shared.with_options("device", "cuda", "extras", "requirements")
@shared.json_option
def pack(as_json: bool, **arguments: Any) -> None:
    """Write all that a run needs into a folder, for a machine with no network.

    There, `sh FOLDER/tfrepro gpu` runs, and so does any other command. The pack holds the stacks
    that `gpu` plans for the card, or those of --tf. With --device cpu it has no CUDA.
    """
    import shlex

    from tfrepro.model.units import format_size
    from tfrepro.pack.session import make_pack

    made = make_pack(**arguments)
    if as_json:
        streams.show_json(asdict(made))
        return
    streams.show(
        f"Packed TensorFlow {', '.join(map(str, made.releases))}: {format_size(made.size)} in "
        f"{len(made.files)} files.",
        f"The other machine needs glibc {made.glibc}, and {format_size(made.unpacked_size)} to "
        "unpack it.",
    )
    files = sorted({file for release in made.releases for file in release.borrowed.values()})
    if files:
        streams.show(f"It must have its own {', '.join(files)}.")
    command = "gpu" if made.releases[0].cuda else "doctor"
    streams.show(f"There, run: sh {shlex.quote(str(Path(made.folder, 'tfrepro')))} {command}")


@click.command()
@click.argument("selector", metavar="[RELEASES]", default="all")
@shared.json_option
def releases(selector: str, as_json: bool) -> None:
    """List the releases that have a wheel for this platform."""
    from tfrepro.envs.environment import wheel_for_cpu
    from tfrepro.releases import select
    from tfrepro.render.terminal import table

    listed = [
        {
            "release": str(release),
            "date": release.date and str(release.date),
            "package": wheel_for_cpu(release).package,
            "python": wheel_for_cpu(release).python,
        }
        for release in select(selector)
    ]
    if as_json:
        streams.show_json({"releases": listed})
        return
    rows = table(*listed[0])
    for release in listed:
        rows.add_row(*(str(value or "") for value in release.values()))
    streams.draw(rows)


COMMANDS = [env, releases]
