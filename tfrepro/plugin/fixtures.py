"""The fixtures of a case's tests."""

from collections.abc import Iterator

import pytest
from packaging.version import Version

from tfrepro.envs.cards import Card
from tfrepro.errors import UsageError
from tfrepro.measure import Expect, Repro
from tfrepro.plugin.collection import lab_of, marks_of
from tfrepro.source.script import Source
from tfrepro.trials.lab import Lab
from tfrepro.worker.gpu import EXTENDS_TF32_OVERRIDE, TF32_OVERRIDE


def _lab(request: pytest.FixtureRequest) -> Lab:
    if lab := lab_of(request.node):
        return lab
    raise UsageError(
        f"`{request.fixturename}` is for cases: keep repro.py beside the test, "
        "and add `pytestmark = pytest.mark.report(URL)`."
    )


@pytest.fixture
def repro(request: pytest.FixtureRequest) -> Iterator[Repro]:
    """Give the functions of the case's repro.py, each run in a trial on the release under test."""
    lab, source = _lab(request), Source(request.path.with_name("repro.py"))
    variables = marks_of(request.node).variables
    if lab.options.device == "gpu":
        # From Ampere on, float32 products keep 10 bits. A case would take that for its bug.
        override = lab.options.variables.get(TF32_OVERRIDE, "0")
        variables = {TF32_OVERRIDE: override, EXTENDS_TF32_OVERRIDE: "1"} | variables
    with lab.workspace(source, shared=True) as workspace:
        yield Repro(lab, workspace, variables)


@pytest.fixture
def expect() -> Expect:
    """Give assertions on time, growth and repeatability."""
    return Expect()


@pytest.fixture
def release(request: pytest.FixtureRequest) -> Version:
    """Give the version of the TensorFlow under test."""
    return _lab(request).version


@pytest.fixture
def card(request: pytest.FixtureRequest) -> Card | None:
    """Give the GPU under test, or None on a CPU."""
    return _lab(request).card


@pytest.fixture
def device(request: pytest.FixtureRequest) -> str:
    """Give the device under test: "cpu" or "gpu"."""
    return _lab(request).options.device
