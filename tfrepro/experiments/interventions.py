"""One change to a setup: another version of a package, another Python, a variable or a switch."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from tfrepro.envs.installer import Unsolvable
from tfrepro.errors import ImportFailed, Untestable, UsageError
from tfrepro.model.runspec import name_of
from tfrepro.releases import Release
from tfrepro.trials.lab import Lab
from tfrepro.trials.pool import Labs
from tfrepro.trials.trial import Prelude


@dataclass(frozen=True)
class Intervention:
    """A change that may cure a bug, or bring it back."""

    name: str  # what it changes, such as "numpy" or "oneDNN"
    packages: tuple[str, ...] = ()  # requirements, in place of what the lab has
    python: str | None = None
    variables: tuple[tuple[str, str], ...] = ()
    code: str = ""  # runs before the target, once TensorFlow is imported
    advice: str = ""  # how a user does the same
    reverse: "Intervention | None" = None  # for the good lab, if the bad one cannot take this

    @classmethod
    def pinning(cls, package: str, version: str) -> "Intervention":
        """Make the one that installs this version of a package, or of "python"."""
        if package == "python":
            return cls(package, python=version)
        return cls(package, packages=(f"{package}=={version}",))

    @classmethod
    def of_all(cls, parts: Iterable["Intervention"]) -> "Intervention":
        """Make the one that does all that these do."""
        parts = list(dict.fromkeys(parts))
        if len(parts) == 1:
            return parts[0]
        return cls(
            " and ".join(part.name for part in parts),
            packages=tuple(package for part in parts for package in part.packages),
            python=next((part.python for part in parts if part.python), None),
            variables=tuple(variable for part in parts for variable in part.variables),
            code="\n".join(part.code for part in parts if part.code),
            advice=", and ".join(part.advice for part in parts if part.advice),
        )

    def __str__(self) -> str:
        words = [f"Python {self.python}"] if self.python else []
        words += [*self.packages, *map("=".join, self.variables)]
        return " and ".join(words) or self.name

    def applied_to(self, lab: Lab, labs: Labs) -> Lab:
        """Give the lab that differs from this one by the change. It builds and starts nothing."""
        if self.packages or self.python or self.variables:
            subject, options = lab.subject, lab.options
            if self.python:
                assert isinstance(subject, Release), "an interpreter keeps its Python"
                subject = subject.on_python(self.python)
            replaced = set(map(name_of, self.packages))
            kept = [extra for extra in options.extras if name_of(extra) not in replaced]
            variables = {**options.variables, **dict(self.variables)}
            extras = (*kept, *self.packages)
            lab = labs.of(subject, replace(options, extras=extras, variables=variables))
        return lab.beginning_with(Prelude(self.code)) if self.code else lab


def why_unusable(lab: Lab) -> str | None:
    """Say why a lab cannot be built, or TensorFlow does not import there."""
    try:
        lab.prepare()
        lab.start()
    except (Unsolvable, Untestable, UsageError) as reason:
        return str(reason)
    except ImportFailed as error:
        return f"TensorFlow does not import beside it ({error.cause})"
    return None


def calling(module: str, call: str) -> str:
    """Write the code that makes one call into a module of the worker."""
    return f"from _tfrepro import {module}\n{module}.{call}"
