"""What a card can do with each generation of CUDA."""

from collections.abc import Sequence
from dataclasses import dataclass

from packaging.version import Version

from tfrepro.envs.cards import Card
from tfrepro.gpu.fatbin import Image
from tfrepro.gpu.kernels import Support, support
from tfrepro.releases.cuda import build_of


@dataclass(frozen=True)
class Generation:
    cuda: str
    release: str  # the one that stands for it
    native: tuple[int, ...]  # read from that release's wheel; a test holds them against it
    ptx: tuple[int, ...]

    @property
    def images(self) -> list[Image]:
        return [Image(False, each) for each in self.native] + [
            Image(True, each) for each in self.ptx
        ]

    @property
    def needs_own_toolkit(self) -> bool:
        return build_of(Version(self.release)).source == "user"


GENERATIONS = (
    Generation("8.0", "1.4.1", (30, 35, 37, 52, 60, 61), (30, 35, 37, 52, 60, 61)),
    Generation("9.0", "1.12.0", (35, 37, 52, 60, 61, 70), (35, 37, 52, 60, 61, 70)),
    Generation("10.0", "1.15.5", (35, 37, 52, 60, 61, 70), (35, 37, 52, 60, 61, 70)),
    Generation("10.1", "2.3.0", (35, 37, 52, 60, 61, 70), (70,)),
    Generation("11.0", "2.4.0", (35, 50, 60, 70, 75, 80), (80,)),
    Generation("11.2", "2.11.0", (35, 50, 60, 70, 75, 80), (80,)),
    Generation("11.8", "2.13.0", (35, 50, 60, 70, 75, 80), (80,)),
    Generation("12", "2.22.0", (60, 70, 80, 89, 90), (90,)),
)

# The first toolkit whose libraries and ptxas know a card, by the card's compute capability.
_FIRST_TOOLKIT = {
    70: "9.0",
    75: "10.0",
    80: "11.0",
    86: "11.1",
    89: "11.8",
    100: "12.8",
    103: "12.9",
    120: "12.8",
    121: "12.9",
}


@dataclass(frozen=True)
class Assessment:
    generation: Generation
    toolkit: str
    support: Support
    why: str


def architecture_of(card: Card) -> int:
    return 10 * card.capability[0] + card.capability[1]


def toolkit_for(card: Card, offered: Sequence[str]) -> str:
    """The tested toolkit, unless only a later one knows the card."""
    known = [first for since, first in _FIRST_TOOLKIT.items() if since <= architecture_of(card)]
    needed = Version(known[-1] if known else "0")
    return next((toolkit for toolkit in offered if Version(toolkit) >= needed), offered[0])


def assess(card: Card, generation: Generation) -> Assessment:
    toolkit = toolkit_for(card, build_of(Version(generation.release)).toolkits)
    wanted = Version(toolkit).release
    capability = "{}.{}".format(*card.capability)
    driver = f"driver {card.driver} knows CUDA up to {card.driver_cuda[0]}.{card.driver_cuda[1]}"
    found = support(generation.images, architecture_of(card))
    # From 11 on, native code runs on any driver of the same major version. PTX never does.
    too_old = card.driver_cuda < wanted
    if too_old and not (found == Support.NATIVE and card.driver_cuda[0] == wanted[0] >= 11):
        return Assessment(generation, toolkit, Support.NONE, f"{driver}: upgrade it")
    why = {
        Support.NATIVE: f"the wheel has code for {capability}",
        Support.PTX: f"no code for {capability}: compiling takes minutes, and may fail",
        Support.NONE: f"it needs capability {min(generation.native) / 10}, not {capability}",
    }[found]
    return Assessment(generation, toolkit, found, why)


def default_set(card: Card) -> list[Assessment]:
    """One release of each generation that the card can use, and that can be downloaded whole."""
    assessed = [assess(card, each) for each in GENERATIONS if not each.needs_own_toolkit]
    return [each for each in assessed if each.support != Support.NONE]
