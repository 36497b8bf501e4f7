"""The view in which a trial works in the user's own folder, under a private overlay."""

import contextlib
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from tfrepro.containment import Means, ProcessCell, Rights, places
from tfrepro.containment.layers import Layers
from tfrepro.containment.support import takes_a_layer
from tfrepro.containment.writes import SHARED_MEMORY
from tfrepro.trials.shadow import remove
from tfrepro.trials.view import Layout, Terms, View

_MOST_LINKS = 200  # that are followed, to see which other disks the folder reaches


def can_run_in_place(layout: Layout, terms: Terms) -> bool:
    folder = layout.folder
    if terms.means != Means.NAMESPACES or terms.shared or not (folder and takes_a_layer(folder)):
        return False
    # A stranger may see the script's folder, but not if that is the home or holds all scratch.
    private = (Path.home().resolve(), terms.scratch.root, Path("/tmp"))
    return not (terms.sealed and any(path.is_relative_to(folder) for path in private))


class InPlace(View):
    """The user's own folder, under a private overlay."""

    _layers: Layers  # of the running trial

    def __init__(self, layout: Layout, terms: Terms) -> None:
        super().__init__(layout, terms)
        assert layout.folder
        self.work = layout.folder
        self._folders = layout.survey()
        self.home = self.tmp = terms.scratch.tmp
        if terms.sealed:
            self.home, self.tmp = Path("/tmp/.home"), Path("/tmp/.tmp")
        elif Path.home().is_dir() and takes_a_layer(Path.home().resolve()):
            self.home = Path.home()

    @contextlib.contextmanager
    def cell(self, rights: Rights) -> Iterator[ProcessCell]:
        terms = self._terms
        own = [self.work, self.home.resolve(), self.tmp]
        if terms.sealed:
            layers = Layers(terms.scratch.root, [self.work], [])
        else:
            layers = layers_for(terms, own, self._link_targets())
        try:
            self._layers = layers
            self._prepare(own)
            with contextlib.closing(ProcessCell(Means.NAMESPACES, rights, layers)) as cell:
                yield cell
        finally:
            terms.scratch.discard(layers.store)

    def _prepare(self, own: Iterable[Path]) -> None:
        layers, layout = self._layers, self._layout
        hidden = [self.work / path for path in layout.hidden]
        if self._terms.sealed:
            for folder in (self.home, self.tmp):
                (layers.tmp / folder.name).mkdir(parents=True)
            for folder, listing in self._folders.items():
                hidden += [folder / name for name in listing.hidden]
        else:
            for folder in own:
                layers.make_reachable(folder)
        for path in hidden:
            layers.hide(path)
        if self._terms.data:
            self._furnish(layers.own(self.work))
        for path, content in layout.files.items():
            file = layers.own((self.work / path).parent) / path.name
            remove(file)
            file.write_bytes(content)

    def _link_targets(self) -> list[Path]:
        listed = self._folders.items()
        links = [folder / name for folder, listing in listed for name in listing.links[:20]]
        targets = (Path(os.path.realpath(link)) for link in links[:_MOST_LINKS])
        return [target if os.path.isdir(target) else target.parent for target in targets]

    def folders_to_watch(self, pid: int) -> dict[str, Path]:
        return {f"/proc/{pid}/root{seen.path}": folder for folder, seen in self._folders.items()}

    def read(self, path: Path) -> bytes:
        upper = self._layers.upper(path)
        if upper and os.path.lexists(upper):
            return self._read_within(upper, [self._layers.own(self.work)])
        return self._read_within(path, [self.work])

    def written(self) -> Iterator[tuple[Path, Path]]:
        return self._layers.written()

    def damaged(self) -> Iterator[Path]:
        return self._layers.damaged()


def layers_for(terms: Terms, own: Iterable[Path], reached: Iterable[Path]) -> Layers:
    """Cover the folders where a trial is expected to write, and the rest of the machine."""
    on_disk = [folder for folder in (*own, *reached) if folder.is_dir() and takes_a_layer(folder)]
    expected = list(filter(None, map(places.place_of, on_disk)))
    others = places.other_places()
    if terms.is_inspected:
        expected += others
    return Layers(terms.scratch.root, expected, [SHARED_MEMORY, *others])
