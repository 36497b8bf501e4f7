"""The view in which a trial works in a scratch folder that stands in for the user's.

That is for systems without overlays, for code that has no folder, and for a case, whose trials
share their files.
"""

import contextlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from tfrepro.containment import Means, ProcessCell, Rights
from tfrepro.containment.layers import Layers, files_below
from tfrepro.trials.in_place import layers_for
from tfrepro.trials.shadow import CopyAllowance, Shadow, names_in, remove
from tfrepro.trials.view import Layout, Terms, View

_MOST_NEIGHBOURS = 1000


class StandIn(View):
    """A scratch folder that stands in for the user's."""

    def __init__(self, layout: Layout, terms: Terms) -> None:
        super().__init__(layout, terms)
        self._folder = layout.folder or Path("/work")
        self._is_through = any(map(self._folder.is_relative_to, terms.through))
        self._copies_on_write = terms.means == Means.LANDLOCK and not terms.sealed
        self._shows_home = self._copies_on_write and layout.folder and not terms.shared
        # What a stranger's trial leaves is not trusted to be undone, and a case's folder is small.
        self._kind = None
        if not (terms.sealed or terms.shared):
            self._kind = (layout.folder, tuple(terms.through))
        self._layers: Layers | None = None  # of the last trial
        self._shadow = shadow = self._idle_shadow() or self._new_shadow()
        self.prefix = str(shadow.twin(Path("/")))
        self.work = self._folder if self._is_through else shadow.twin(self._folder)
        self.home, self.tmp = shadow.root / ".home", shadow.root / ".tmp"
        for folder in (self.home, self.tmp):
            if not folder.is_dir() or names_in(folder):
                remove(folder)
                folder.mkdir()
        if self._shows_home:
            self.home = shadow.twin(Path.home().resolve())
        if not self._is_through:
            self._prepare()

    def _idle_shadow(self) -> Shadow | None:
        scratch = self._terms.scratch
        with contextlib.suppress(IndexError):
            while True:
                shadow = scratch.idle_shadows.get(self._kind, []).pop()
                if shadow.restore():
                    return shadow
                scratch.discard(shadow.root)
        return None

    def _new_shadow(self) -> Shadow:
        terms, folder, home = self._terms, self._folder, Path.home().resolve()
        shadow = Shadow(terms.scratch.new_folder(), terms.through, sealed=terms.sealed)
        opened = [folder, home] if self._shows_home else [folder]
        for path in opened:
            shadow.open_up(path)
        if self._layout.folder and not self._is_through:
            self._fill(shadow)
        if self._layout.folder and not (terms.sealed or terms.shared):
            for path in {*opened, *opened[0].parents, *opened[-1].parents}:
                if len(names := names_in(path)) <= _MOST_NEIGHBOURS:
                    shadow.fill(path, names, CopyAllowance(0, 0, 0))
        shadow.settle()
        return shadow

    def _fill(self, shadow: Shadow) -> None:
        """Copy or link the user's files into the shadow.

        Copying only saves time where a copy can be made later, at the first write.
        """
        layout, folder = self._layout, self._folder
        allowance = CopyAllowance(100_000, 100_000, 2 * 10**9)
        if self._copies_on_write:
            allowance = CopyAllowance(100_000, 200, 10**7)
        shadow.depend_on(folder)
        shadow.fill(folder, layout.named, allowance)
        if not self._terms.sealed:
            shadow.fill(folder.parent, layout.named_above, allowance)
        if not (self._terms.sealed and Path.home().resolve().is_relative_to(folder)):
            shadow.fill(folder, names_in(folder), CopyAllowance(2000, 100, 10**7))

    def _prepare(self) -> None:
        for path in self._layout.hidden:
            remove(self._own_folder(path.parent) / path.name)
        self._furnish(self.work)
        for path, content in self._layout.files.items():
            file = self._own_folder(path.parent) / path.name
            # In place where it can be, which leaves the folder as `restore` knows it.
            if file.is_symlink() or (file.exists() and not file.stat().st_mode & 0o200):
                file.unlink()
            file.write_bytes(content)

    def _own_folder(self, inner: Path) -> Path:
        """See to it that no link on the way to a folder leads to the user's own."""
        for folder in (*reversed(inner.parents), inner):
            if (self.work / folder).is_symlink():
                self._shadow.make_private(self.work / folder, False)
        return self.work / inner

    @contextlib.contextmanager
    def cell(self, rights: Rights) -> Iterator[ProcessCell]:
        terms, shadow, layers = self._terms, self._shadow, None
        rights = replace(rights, writable=[*rights.writable, shadow.root])
        if terms.sealed:
            rights = replace(rights, readable=[*rights.readable, *shadow.linked])
        if terms.means == Means.NAMESPACES and terms.sealed:
            layers = Layers(terms.scratch.root, [], [])
            layers.tmp.mkdir()
        elif terms.means == Means.NAMESPACES:
            layers = layers_for(terms, [], [])
        self._layers = layers
        make_private = shadow.make_private if self._copies_on_write else None
        try:
            with contextlib.closing(ProcessCell(terms.means, rights, layers, make_private)) as cell:
                yield cell
        finally:
            if layers:
                terms.scratch.discard(layers.store)

    def folders_to_watch(self, pid: int) -> dict[str, Path]:
        """List the copies' folders, and the user's own, where a linked file is opened."""
        own = {listing.path: folder for folder, listing in self._layout.survey().items()}
        return own | self._shadow.folders_with_copies

    def read(self, path: Path) -> bytes:
        return self._read_within(path, [self.work, *self._shadow.linked])

    def written(self) -> Iterator[tuple[Path, Path]]:
        yield from self._shadow.written()
        for name, stands_for in ((".tmp", Path("/tmp")), (".home", Path.home())):
            folder = self._shadow.root / name
            yield from ((stands_for / f.relative_to(folder), f) for f in files_below(folder))
        yield from self._layers.written() if self._layers else ()

    def damaged(self) -> Iterator[Path]:
        yield from self._shadow.damaged()
        yield from self._layers.damaged() if self._layers else ()

    def close(self) -> None:
        scratch = self._terms.scratch
        if self._kind:
            scratch.idle_shadows.setdefault(self._kind, []).append(self._shadow)
        else:
            scratch.discard(self._shadow.root)
