"""What a card can do with each generation of CUDA."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from packaging.version import Version

from tfrepro.envs.cards import Card
from tfrepro.gpu.fatbin import Image
from tfrepro.gpu.kernels import Support, support
from tfrepro.releases.cuda import build_of, choose_toolkit, predates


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

# By compute capability: the first toolkit whose libraries and ptxas can be trusted with a card.
_FIRST_TOOLKIT = {
    70: "9.0",
    75: "10.0",
    80: "11.0",
    86: "11.1",
    89: "11.8",
    90: "12.6",  # earlier ptxas miscompiles for it, as XLA warns
    100: "12.8",
    103: "12.9",
    120: "12.8",
    121: "12.9",
}
# And the first cuDNN that knows it. Before 9, none works on a card that came after it, says NVIDIA.
_FIRST_CUDNN = {70: "7.0", 75: "7.3", 80: "8.0", 89: "8.6", 100: "9.0"}

_ISSUES = "https://github.com/tensorflow/tensorflow/issues"


@dataclass(frozen=True)
class Assessment:
    """How a card fares with one stack."""

    toolkit: str
    cudnn: str
    support: Support  # by TensorFlow's own wheel
    is_native: bool  # and by cuDNN too
    why: str


def _first_for(card: Card, table: Mapping[int, str]) -> Version:
    known = [first for since, first in table.items() if since <= card.architecture]
    return Version(known[-1] if known else "0")


def toolkit_for(card: Card, offered: Sequence[str]) -> str:
    """The tested toolkit, unless a later one knows the card better."""
    needed = _first_for(card, _FIRST_TOOLKIT)
    return next((toolkit for toolkit in offered if Version(toolkit) >= needed), offered[-1])


def assess(card: Card, version: Version, cuda: str | None = None) -> Assessment:
    """Judge a release by the wheel that stands for its generation."""
    build = build_of(version)
    generation = next(each for each in GENERATIONS if build.toolkits[0].startswith(each.cuda))
    toolkit = choose_toolkit(version, cuda) if cuda else toolkit_for(card, build.toolkits)
    cudnn, wanted = build.cudnn_with(toolkit), Version(toolkit).release
    capability = "{}.{}".format(*card.capability)
    found = support(generation.images, card.architecture)
    if found == Support.NATIVE and predates(version, card.capability):
        found = Support.PTX
    # From 11 on, native code runs on any driver of the same major version. PTX never does.
    too_old = card.driver_cuda < wanted
    if too_old and not (found == Support.NATIVE and card.driver_cuda[0] == wanted[0] >= 11):
        why = "driver {} knows CUDA up to {}.{}: upgrade it".format(card.driver, *card.driver_cuda)
        return Assessment(toolkit, cudnn, Support.NONE, False, why)
    why = {
        Support.NATIVE: f"the wheel has code for {capability}",
        Support.PTX: f"no code for {capability}: compiling takes minutes, and may fail",
        Support.NONE: f"it needs capability {min(generation.native) / 10}, not {capability}",
    }[found]
    cudnn_knows_it = Version(cudnn) >= _first_for(card, _FIRST_CUDNN)
    if found != Support.NONE and not cudnn_knows_it:
        why += f"; cuDNN {cudnn} is older than the card"
    if toolkit == "10.0" and card.architecture >= 80:
        why += f"; large products are known to fail ({_ISSUES}/44832)"
    if generation.cuda == "12" and card.architecture >= 120:
        why += f"; kernels are known not to load ({_ISSUES}/99592)"
    return Assessment(toolkit, cudnn, found, found == Support.NATIVE and cudnn_knows_it, why)
