"""`Options` as pytest flags, and back."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from tfrepro.errors import UsageError
from tfrepro.storage import parse_size
from tfrepro.trials.lab import Subject
from tfrepro.trials.options import Options, parse_variables


def to_flags(subject: Subject, options: Options) -> Iterator[str]:
    yield f"--tf-python={subject}" if isinstance(subject, Path) else f"--tf={subject}"
    values = {
        "device": options.device,
        "cuda": options.cuda,
        "cuda-home": options.cuda_home,
        "timeout": options.timeout,
        "memory": options.memory and f"{options.memory / 1000:f}kB",
    }
    yield from (f"--tf-{name}={value}" for name, value in values.items() if value)
    yield from (f"--tf-with={extra}" for extra in options.extras)
    yield from (f"--tf-env={name}={value}" for name, value in options.variables.items())
    yield from (f"--tf-data={path}" for path in options.data)
    yield from (f"--tf-{name}" for name in ("fresh", "sandbox") if getattr(options, name))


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
