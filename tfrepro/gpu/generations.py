"""What a card can do with each generation of CUDA."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from packaging.version import Version

from tfrepro.envs import drivers
from tfrepro.envs.cards import Card
from tfrepro.envs.gpu_code import Kernels, Support, kernels_like
from tfrepro.releases.cuda import build_of, choose_toolkit


@dataclass(frozen=True)
class Generation:
    """A generation of CUDA, and the release that is tried for it."""

    cuda: str
    release: str  # the one that stands for it

    @property
    def needs_own_toolkit(self) -> bool:
        return build_of(Version(self.release)).source == "user"


GENERATIONS = (
    Generation("8.0", "1.4.1"),
    Generation("9.0", "1.12.0"),
    Generation("10.0", "1.15.5"),
    Generation("10.1", "2.3.0"),
    Generation("11.0", "2.4.0"),
    Generation("11.2", "2.11.0"),
    Generation("11.8", "2.13.0"),
    Generation("12", "2.22.0"),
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
    support: Support  # by TensorFlow's own wheel, and the driver
    why: str
    cudnn_knows_the_card: bool = False
    ptx_only: int = 0  # fat binaries that the driver has to compile
    needs_newer_driver: bool = False

    @property
    def starts_promptly(self) -> bool:
        """Whether it should work, and without minutes of compiling first."""
        return self.support in (Support.NATIVE, Support.PARTLY) and self.cudnn_knows_the_card


def _first_for(card: Card, table: Mapping[int, str]) -> Version:
    known = [first for since, first in table.items() if since <= card.architecture]
    return Version(known[-1] if known else "0")


def toolkit_for(card: Card, offered: Sequence[str]) -> str:
    """Pick the tested toolkit, unless a later one knows the card better."""
    needed = _first_for(card, _FIRST_TOOLKIT)
    return next((toolkit for toolkit in offered if Version(toolkit) >= needed), offered[-1])


def assess(
    card: Card, version: Version, cuda: str | None = None, kernels: Kernels | None = None
) -> Assessment:
    """Judge a release by its `kernels`, or by those that were read from a wheel of its line."""
    build, kernels = build_of(version), kernels or kernels_like(version)
    toolkit = choose_toolkit(version, cuda) if cuda else toolkit_for(card, build.toolkits)
    cudnn = build.cudnn_with(toolkit)
    support = kernels.support(card.architecture)
    if support == Support.NONE:
        return Assessment(toolkit, cudnn, support, _why_no_code(kernels, card))
    if problem := _driver_problem(card, kernels, toolkit):
        return Assessment(toolkit, cudnn, Support.NONE, problem, needs_newer_driver=True)

    ptx_only = 0
    if kernels.rests_on_ptx(card.architecture):
        ptx_only = kernels.count(card.architecture)[Support.PTX]
    if support == Support.PTX:
        why = f"no code for {card.architecture / 10}: compiling takes minutes, and may fail"
    elif ptx_only:
        support = Support.PARTLY
        why = f"{kernels.describe_ptx(card.architecture)}, compiled at their first use"
    else:
        why = f"the wheel has code for {card.architecture / 10}"
    cudnn_knows_the_card = Version(cudnn) >= _first_for(card, _FIRST_CUDNN)
    if not cudnn_knows_the_card:
        why += f"; cuDNN {cudnn} is older than the card"
    if toolkit == "10.0" and card.architecture >= 80:
        why += f"; large products are known to fail ({_ISSUES}/44832)"
    return Assessment(toolkit, cudnn, support, why, cudnn_knows_the_card, ptx_only)


def _why_no_code(kernels: Kernels, card: Card) -> str:
    oldest = min(kernels.architectures(ptx=False))
    if card.architecture < oldest:
        return f"it needs capability {oldest / 10}, not {card.architecture / 10}"
    return (
        f"{kernels.count(card.architecture)[Support.NONE]:,} of {len(kernels.fat_binaries):,} fat "
        f"binaries have neither code nor PTX that a card of {card.architecture / 10} can load"
    )


def _driver_problem(card: Card, kernels: Kernels, toolkit: str) -> str | None:
    """Say which driver the stack needs, for its PTX or its libraries, if this one is older."""
    major, minor = Version(toolkit).release
    needed = (major, minor)
    # From 11 on, libraries run on any driver of their major version, if they have native code.
    if major >= 11 and kernels.support(card.architecture) == Support.NATIVE:
        needed = (major, 0)
    ptx = kernels.ptx_version_for(card.architecture)
    if ptx and drivers.cuda_for_ptx(ptx) > needed:
        return kernels.driver_problem(card)
    if card.driver_cuda >= needed:
        return None
    known = "{}.{}".format(*card.driver_cuda)
    return f"driver {card.driver} knows CUDA up to {known}: {drivers.advice_for(needed)}"
