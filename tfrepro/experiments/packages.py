"""Releases differ in more than TensorFlow. Which of the other packages may matter to a bug?"""

import re
from collections.abc import Iterable
from dataclasses import replace

from packaging.utils import canonicalize_name

from tfrepro.experiments.interventions import Intervention
from tfrepro.model import Symptom
from tfrepro.model.runspec import TENSORFLOWS
from tfrepro.targets import Target
from tfrepro.trials.lab import Lab

Differences = dict[str, tuple[str | None, str | None]]  # each package's two versions

USUAL_SUSPECTS = ("python", "numpy", "keras", "protobuf")
_TITLES = {"python": "Python", "numpy": "NumPy", "keras": "Keras", "tensorflow": "TensorFlow"}
_DISTRIBUTIONS = {"google": "protobuf", "absl": "absl-py", "pkg_resources": "setuptools"}


def title_of(package: str) -> str:
    return _TITLES.get(package, package)


def distribution_of(module: str) -> str:
    """Give the name under which a top-level module is most likely installed."""
    return _DISTRIBUTIONS.get(module, canonicalize_name(module))


def differences(one: Lab, other: Lab) -> Differences:
    """List the packages that differ, the usual suspects first."""
    old, new = _versions_in(one), _versions_in(other)
    names = dict.fromkeys([*USUAL_SUSPECTS, *sorted(old.keys() | new.keys())])
    return {
        name: (old.get(name), new.get(name))
        for name in names
        if name not in TENSORFLOWS and old.get(name) != new.get(name)
    }


def _versions_in(lab: Lab) -> dict[str, str]:
    return {"python": lab.environment.python_version.rpartition(".")[0], **lab.environment.pins}


def packages_named_by(symptom: Symptom) -> list[str]:
    """List those in the message, and then those of the frames, from the innermost outwards."""
    said = re.findall(r"(?i)keras|numpy|tensorflow|protobuf", symptom.headline)
    said += re.findall(r"(?:No module named|module) '(\w+)", symptom.headline)
    called = [call.package for call in reversed(symptom.calls) if call.package]
    return [distribution_of(name) for name in (*said, *called)]


def packages_that_matter(
    target: Target, symptoms: Iterable[Symptom], changed: Differences
) -> list[str]:
    """Pick Python, NumPy, and the changed packages that the target uses or a failure names."""
    sources = [target.source, *target.source.local_sources]
    names = {"python", "numpy"}
    names.update(distribution_of(module) for source in sources for module in source.packages)
    names.update(name for symptom in symptoms for name in packages_named_by(symptom))
    if any("keras" in source.text for source in sources):  # also as `tf.keras`
        names.add("keras")
    return [name for name in changed if name in names]


def swap_of(package: str, bad: str, good: str) -> Intervention:
    """Give the bad lab the good one's version of a package, or failing that the other way round."""
    reverse = Intervention.pinning(package, bad)
    return replace(Intervention.pinning(package, good), reverse=reverse)
