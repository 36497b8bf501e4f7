"""Takes out of what will be posted all that names the user or the machine.

That goes beyond what `output.scrubbing` takes out of every file.
"""

import contextlib
import functools
import getpass
import os
import re
import socket
import tempfile
from collections.abc import Callable, Iterable
from dataclasses import replace

from tfrepro.model import Result, Setup
from tfrepro.model.secrets import remember_variables
from tfrepro.output.homes import ANY_HOME
from tfrepro.output.scrubbing import for_file, for_terminal
from tfrepro.results.op_grid import Grid
from tfrepro.storage import cache_folder

_PATH = re.compile(r"(?<![\w.])/[^\n\"'`:]*")  # to the end of what may be one
_LIBRARY = re.compile(r"/(?=(?:site|dist)-packages/|lib/python3\.\d+/(?!site|dist))")
_CARD_IDS = re.compile(r"\b(GPU|MIG)-[0-9a-f]{8}[0-9a-f-]*")
_SCRATCH = r"/?{}/tfrepro-\w+/(?:tmp\w+/(?:files/(?:work/)?)?)?"  # 1.x drops the first slash

# As words these say nothing of anyone, and taking them out would garble the text.
_COMMON_NAMES = re.compile(r"admin|debian|linux|localhost|root|runner|test|ubuntu|user")


class Scrubber:
    """A function that takes the user's and the machine's names, paths and secrets out of a text."""

    def __init__(self, variables: dict[str, str]) -> None:
        """Learn the secrets among the `variables` that trials were given, and the names to hide."""
        remember_variables(variables)
        host = socket.gethostname()
        self._names = {host: "HOST", host.partition(".")[0]: "HOST"}
        with contextlib.suppress(KeyError, OSError):
            self._names[getpass.getuser()] = "USER"

    def __call__(self, text: str, *, names: bool = True) -> str:
        """Scrub a text. Without `names`, user and host names go only from paths and addresses."""
        text = for_terminal(text)
        temporary = re.escape(os.path.realpath(tempfile.gettempdir()).lstrip("/"))
        text = re.sub(_SCRATCH.format(temporary), "", text)
        text = _PATH.sub(_from_its_library_on, text)
        text = re.sub(rf"(?<![\w.]){re.escape(str(cache_folder()))}(?![\w-])", "...", text)
        text = _CARD_IDS.sub(r"\1-...", for_file(ANY_HOME.sub("~", text)))
        for name, stand_in in self._names.items():
            word = rf"(?<![A-Za-z0-9]){re.escape(name)}(?![A-Za-z0-9])"
            if names and len(name) > 2 and not _COMMON_NAMES.fullmatch(name.lower()):
                text = re.sub(word, stand_in, text)
            elif name:
                text = re.sub(
                    rf"{word}(?=@\w)" if stand_in == "USER" else rf"(?<=\w@){word}", stand_in, text
                )
        return text


def _from_its_library_on(found: re.Match[str]) -> str:
    """Drop what leads to each site-packages in a stretch of text that starts with a path."""
    *leading, rest = _LIBRARY.split(found[0][1:])
    if not leading:
        return found[0]
    parts = [".../"]
    for text in leading[1:]:  # the end of one path, and perhaps the start of the next
        start = _PATH.search(text)
        parts.append(f"{text[: start.start()]}.../" if start else f"{text}/")
    return "".join([*parts, rest])


def fit_to_share(results: Iterable[Result]) -> list[Result]:
    """Keep the verdicts, their figures and the kind of machine, and nothing that names this one."""
    scrub = functools.cache(Scrubber({}))

    def shared(result: Result) -> Result:
        return replace(
            result.reworded(scrub),
            target=scrub(result.target, names=False),
            setup=_setup_to_share(result.setup, scrub),
            figures=[figure | {"text": scrub(figure["text"])} for figure in result.figures],
            flags=list(map(scrub, result.flags)),
            inputs=[],
        )

    return [shared(result.compact()) for result in results]


def grid_to_share(grid: Grid) -> Grid:
    scrub = functools.cache(Scrubber({}))
    cells = [
        cell.changed(
            summary=scrub(cell.summary), script=cell.script and os.path.basename(cell.script)
        )
        for cell in grid.cells
    ]
    return Grid(_setup_to_share(grid.setup, scrub), cells)


def _setup_to_share(setup: Setup, scrub: Callable[[str], str]) -> Setup:
    variables = {name: scrub(value) for name, value in setup.variables.items()}
    variables.pop("CUDA_VISIBLE_DEVICES", None)  # the setup names the kind of card
    return replace(setup, variables=variables)
