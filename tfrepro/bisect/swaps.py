"""Releases differ in more than TensorFlow. These give a release another's Python or packages."""

from collections.abc import Mapping
from dataclasses import replace

from packaging.utils import canonicalize_name

from tfrepro.bisect.findings import SUSPECTS, Differences
from tfrepro.envs.installer import Unsolvable
from tfrepro.errors import ImportFailed, ToolError, Untestable, UsageError
from tfrepro.model.runspec import TENSORFLOWS, name_of
from tfrepro.releases import Release
from tfrepro.trials.lab import Lab

_DISTRIBUTIONS = {"google": "protobuf", "absl": "absl-py", "pkg_resources": "setuptools"}


def distribution_of(module: str) -> str:
    """The name under which a top-level module is most likely installed."""
    return _DISTRIBUTIONS.get(module, canonicalize_name(module))


def differences(*labs: Lab) -> Differences:
    """The packages that differ, the usual suspects first."""
    old, new = (
        {"python": lab.environment.python_version.rpartition(".")[0], **lab.environment.pins}
        for lab in labs
    )
    names = dict.fromkeys([*SUSPECTS, *sorted(old.keys() | new.keys())])
    pairs = {name: (old.get(name), new.get(name)) for name in names if name not in TENSORFLOWS}
    return {name: pair for name, pair in pairs.items() if pair[0] != pair[1]}


def altered(
    lab: Lab, *requirements: str, python: str | None = None, variables: Mapping[str, str] = {}
) -> Lab:
    """A new lab like this one, in which these replace what it has."""
    assert isinstance(lab.subject, Release)
    replaced = set(map(name_of, requirements))
    kept = (each for each in lab.options.extras if name_of(each) not in replaced)
    options = replace(
        lab.options,
        extras=(*kept, *requirements),
        variables={**lab.options.variables, **variables},
    )
    return Lab(lab.subject.on_python(python) if python else lab.subject, options)


def swapped(lab: Lab, versions: Mapping[str, str]) -> Lab:
    pins = (f"{name}=={version}" for name, version in versions.items() if name != "python")
    return altered(lab, *pins, python=versions.get("python"))


def why_unusable(lab: Lab) -> str | None:
    """Say why a lab cannot be built, or TensorFlow does not import there."""
    try:
        lab.prepare()
    except (Unsolvable, Untestable, UsageError) as reason:
        return str(reason)
    try:
        lab.worker()
    except ImportFailed as error:
        return f"TensorFlow does not import beside it ({error.cause})"
    except ToolError as error:
        return str(error)
    return None
