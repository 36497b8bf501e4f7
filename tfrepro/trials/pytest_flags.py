"""`Options` as pytest flags, and back. Not in the plugin, since importing that imports pytest."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from tfrepro.errors import UsageError
from tfrepro.storage import parse_size
from tfrepro.trials.lab import Subject
from tfrepro.trials.options import Options, parse_variables


def to_flags(subject: Subject, options: Options) -> Iterator[str]:
    yield f"--tf-python={subject}" if isinstance(subject, Path) else f"--tf={subject}"
    yield from (flag.replace("--", "--tf-", 1) for flag in options.flags)


def from_flags(get: Callable[[str], Any]) -> Options:
    try:
        timeout = get("--tf-timeout") and float(get("--tf-timeout"))
    except ValueError:
        raise UsageError("--tf-timeout takes a number of seconds, such as 30.") from None
    return Options(
        device=get("--tf-device") or "cpu",
        cuda=get("--tf-cuda"),
        cuda_home=get("--tf-cuda-home") and Path(get("--tf-cuda-home")).absolute(),
        extras=tuple(get("--tf-with")),
        variables=parse_variables(get("--tf-env")),
        data=tuple(Path(path).absolute() for path in get("--tf-data")),
        timeout=timeout,
        memory=get("--tf-memory") and parse_size(get("--tf-memory")),
        fresh=get("--tf-fresh"),
        sandbox=get("--tf-sandbox"),
    )
