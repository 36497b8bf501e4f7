import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/11829",
        area="functions",
        upstream="closed",
        apis=["tf.__internal__.decorator.make_decorator"],
        trigger="no decorator_name is given",
    ),
    pytest.mark.needs(tf=">=1.2"),
]


@pytest.mark.affects(">=1.2,<1.4", symptom="TooSlow")
@pytest.mark.parametrize("depth", [50, pytest.param(200, marks=pytest.mark.slow)])
def test_finding_the_name_is_cheap(repro, expect, depth):
    unnamed, named = (repro.decorating.workload(named, depth) for named in (False, True))
    expect.not_slower(unnamed, than=named, factor=50, agree=0)


@pytest.mark.control
def test_given_name_is_kept(repro):
    assert repro.decorator_name(named=True) == "decorate"
