"""Writes grafts as a module that needs nothing but the release that it patches."""

import itertools
import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path

from tfrepro import worker
from tfrepro.explain.grafts import Piece

_LICENCE = (
    "They are under the Apache License, Version 2.0, as they were there: "
    "http://www.apache.org/licenses/LICENSE-2.0"
)


def patch_of(pieces: Sequence[Piece], bad: Mapping[str, str], good: Mapping[str, str]) -> str:
    """`bad` and `good` have the version of each package, by the name that imports it."""
    touched = ["tensorflow", *(each.module.partition(".")[0] for each in pieces)]
    packages = [name for name in dict.fromkeys(touched) if name in bad]
    donors = dict.fromkeys(each.origin.name.partition(".")[0] for each in pieces if each.origin)
    target = " with ".join(f"{name} {bad[name]}" for name in packages)
    origin = " and ".join(f"{name} {good[name]}" for name in donors if name in good)
    about = [
        f"A patch for {target}. Import it before you use TensorFlow.",
        "It changes the running process and no file. `tfrepro explain` wrote it, and tried it on "
        "one program only.",
        *[f"The definitions at its end are from {origin}. {_LICENCE}"] * bool(origin),
    ]
    runtime = Path(worker.__file__).with_name("grafting.py").read_text().partition("\n")[2]
    versions = ", ".join(f"{name}={bad[name]!r}" for name in packages)
    notices = dict.fromkeys(_notice(each.origin.lines) for each in pieces if each.origin)
    replaced = dict.fromkeys(repr(each.module) for each in pieces if each.how == "replace")
    blocks = [
        '"""' + "\n\n".join(textwrap.fill(each, 100) for each in about) + f'\n"""\n{runtime}',
        f"require({versions})" + f"\nfind_functions({', '.join(replaced)})" * bool(replaced),
        *filter(None, notices),
        *map(_call, pieces),
    ]
    return "\n\n".join(blocks) + "\n"


def _notice(lines: list[str]) -> str:
    """The comment on copyright with which a file starts."""
    comment = "\n".join(itertools.takewhile(lambda line: line.startswith("#"), lines))
    return comment if "Copyright" in comment else ""


def _call(piece: Piece) -> str:
    arguments = [f'"{piece.module}"', f'"{piece.name}"', *[str(piece.line)] * bool(piece.line)]
    if piece.how != "remove":
        is_plain = piece.source and "'''" not in piece.source
        arguments.append(f"r'''\n{piece.source}'''" if is_plain else repr(piece.source))
    return f"{piece.how}({', '.join(arguments)})"
