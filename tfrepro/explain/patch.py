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
    """Write the module. `bad` and `good` have each package's version, by its import name."""
    touched = ["tensorflow", *(piece.module.partition(".")[0] for piece in pieces)]
    packages = [name for name in dict.fromkeys(touched) if name in bad]
    donors = dict.fromkeys(piece.origin.name.partition(".")[0] for piece in pieces if piece.origin)
    target = " with ".join(f"{name} {bad[name]}" for name in packages)
    origin = " and ".join(f"{name} {good[name]}" for name in donors if name in good)
    about = [
        f"A patch for {target}. Import it before you use TensorFlow.",
        "It changes the running process and no file. `tfrepro explain` wrote it, and tried it on "
        "one program only.",
    ]
    if origin:
        about.append(f"The definitions at its end are from {origin}. {_LICENCE}")
    runtime = Path(worker.__file__).with_name("grafting.py").read_text().partition("\n")[2]
    versions = ", ".join(f"{name}={bad[name]!r}" for name in packages)
    notices = dict.fromkeys(_notice(piece.origin.lines) for piece in pieces if piece.origin)
    replaced = dict.fromkeys(repr(piece.module) for piece in pieces if piece.how == "replace")
    set_up = f"require({versions})"
    if replaced:
        set_up += f"\nfind_functions({', '.join(replaced)})"
    blocks = [
        '"""' + "\n\n".join(textwrap.fill(text, 100) for text in about) + f'\n"""\n{runtime}',
        set_up,
        *filter(None, notices),
        *map(_call, pieces),
    ]
    return "\n\n".join(blocks) + "\n"


def _notice(lines: list[str]) -> str:
    """Give the comment on copyright with which a file starts."""
    comment = "\n".join(itertools.takewhile(lambda line: line.startswith("#"), lines))
    return comment if "Copyright" in comment else ""


def _call(piece: Piece) -> str:
    arguments = [f'"{piece.module}"', f'"{piece.name}"']
    if piece.line:
        arguments.append(str(piece.line))
    if piece.how != "remove":
        is_plain = piece.source and "'''" not in piece.source
        arguments.append(f"r'''\n{piece.source}'''" if is_plain else repr(piece.source))
    return f"{piece.how}({', '.join(arguments)})"
