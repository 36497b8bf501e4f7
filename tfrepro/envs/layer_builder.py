"""Installs a layer: fetches what `layer` chooses, and holds it against the given hashes."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from packaging.requirements import Requirement

from tfrepro.envs import layer
from tfrepro.envs.cache import downloads
from tfrepro.envs.installer import Unbuilt, wrong_hash
from tfrepro.envs.requirements import Pin, Requirements
from tfrepro.envs.uv import Pins, Uv
from tfrepro.errors import UsageError
from tfrepro.releases.release import Wheel
from tfrepro.releases.settings import Indexes, path_of
from tfrepro.source.packages import is_well_known
from tfrepro.source.project import Tree

_WHOLE_HASH = re.compile(r"sha256:[0-9a-f]{64}|sha384:[0-9a-f]{96}|sha512:[0-9a-f]{128}")


@dataclass(frozen=True)
class LayerBase:
    """The environment that a layer stands on."""

    wheel: Wheel
    pins: Mapping[str, str]
    site: Path
    python: Path
    python_version: str


class LayerBuilder:
    """The building of one layer, in its folder."""

    def __init__(self, folder: Path, goal: str, base: LayerBase) -> None:
        self._folder, self._goal, self._base = folder, goal, base
        self.names: list[str] = []  # of the packages that were given as an address alone

    def add_extras(self, extras: list[Requirement], *, may_build: bool) -> None:
        options = [] if may_build else ["--only-binary=:all:"]
        is_public = all(is_well_known(extra.name) for extra in extras)
        uv = Uv(self._folder, self._goal, options, is_public=is_public, site=self._base.site)
        uv.create(self._base.python)
        unbuilt: dict[str, Unbuilt] = {}
        while True:
            try:
                return self._add(uv, extras, self._base.pins)
            except Unbuilt as error:  # another version may have a wheel
                if error.named[0] in unbuilt:
                    raise
                unbuilt[error.named[0]] = error
                uv.forbid_builds(error.named)
            except UsageError as error:  # none has, so the failed build is the cause
                raise next(iter(unbuilt.values()), error) from None

    def add_project(
        self, project: Requirements, given: Sequence[Pin], extras: Sequence[Requirement]
    ) -> None:
        base = self._base
        given = [self._copied(pin, number) for number, pin in enumerate(given)]
        uv = Uv(
            self._folder, self._goal, project.installer_options, project.indexes, site=base.site
        )
        uv.create(base.python)
        self.names = [uv.name_of(str(pin.requirement.url)) for pin in given if not pin.is_named]
        given = with_names(given, self.names)
        uv.configure_builds({pin.name: pin.settings for pin in given})
        fitting = layer.Fitting(base.wheel, base.pins, base.site, base.python_version, uv)
        chosen = fitting.resolve(given, extras)
        installed = {**base.pins, **chosen}
        hashes = _hashes_that_apply(given, installed)
        for name, possible in hashes.items():
            if not possible:
                raise wrong_hash(name, self._goal)
        self._check_the_release(hashes.pop(base.wheel.package, None), project.indexes)
        # The base's own copy was not checked, so one that has hashes is installed anew.
        checked = {name: installed[name] for name in hashes}
        uv.install(dict(chosen.items() - base.pins.items()) | checked, hashes)
        if "pytest" not in installed and project.indexes != Indexes.configured():
            # It is our addition, which the project's own index need not have.
            uv = Uv(self._folder, self._goal, is_public=True, site=base.site)
            self._add(uv, [Requirement(layer.PYTEST)], installed)

    def _add(self, uv: Uv, extras: list[Requirement], present: Mapping[str, str]) -> None:
        versions = {name: pin for name, pin in present.items() if not pin.startswith("@")}
        chosen = layer.resolve_extras(extras, versions, self._base.wheel, uv)
        uv.install(dict(chosen.items() - present.items()))

    def _copied(self, pin: Pin, number: int) -> Pin:
        """Point a pin at a copy of its folder, since a build writes where the source is."""
        source = path_of(pin.requirement.url or "")
        if source is None or not source.is_dir():
            return pin
        copy = downloads(self._folder) / f"source-{number}"
        copy.mkdir()
        Tree(source).copy_to(copy)
        if (source / ".git").exists():  # many builds take their version from it
            (copy / ".git").symlink_to(source / ".git")
        return pin.revised(address=copy.as_uri())

    def _check_the_release(self, hashes: list[str] | None, indexes: Indexes) -> None:
        """Hold TensorFlow's hashes against the index's, which spares a second copy of it."""
        if hashes is None:
            return
        from tfrepro.releases import index  # slow to import, and seldom needed

        wheel, listed = self._base.wheel, set()
        for _, file in index.offered(wheel.package, indexes):
            if file.version == str(wheel.version):
                listed |= {f"{kind}:{value}" for kind, value in file.digests.items()}
        kinds = {given.partition(":")[0] for given in hashes}
        if not any(known.partition(":")[0] in kinds for known in listed):
            uv = Uv(self._folder, self._goal, indexes=indexes)  # only the file itself can tell
            uv.install({wheel.package: str(wheel.version)}, {wheel.package: hashes})
        elif listed.isdisjoint(hashes):
            raise wrong_hash(wheel.requirement, self._goal)


def with_names(given: Sequence[Pin], names: Sequence[str]) -> list[Pin]:
    """Give each pin that is an address alone the next of these names."""
    pending = iter(names)
    return [pin if pin.is_named else pin.revised(name=next(pending)) for pin in given]


def _hashes_that_apply(given: Sequence[Pin], installed: Pins) -> dict[str, list[str]]:
    """Collect the hashes on which the kept pins agree. Those of another version say nothing."""
    found: dict[str, list[str]] = {}
    for pin in given:
        version = installed.get(pin.name)
        if not (pin.hashes and version):
            continue
        is_kept = (
            bool(pin.requirement.url) if version.startswith("@") else layer.allows(pin, version)
        )
        if is_kept:
            whole = filter(_WHOLE_HASH.fullmatch, pin.hashes)
            found[pin.name] = sorted(set(whole) & set(found.get(pin.name, pin.hashes)))
    return found
