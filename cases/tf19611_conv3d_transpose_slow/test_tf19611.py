import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/19611",
        area="math",
        upstream="open",
        apis=["tf.nn.conv3d_transpose"],
        trigger="it runs on a CPU without oneDNN",
    ),
    pytest.mark.needs(device="cpu"),
    pytest.mark.env(TF_ENABLE_ONEDNN_OPTS="0"),
]


@pytest.mark.affects(">=0.12", symptom="TooSlow")
@pytest.mark.parametrize(("batch", "side"), [(16, 14), pytest.param(4, 20, marks=pytest.mark.slow)])
def test_as_fast_as_the_product(repro, expect, batch, side):
    convolution, product = (repro.upsample.workload(flag, batch, side) for flag in (False, True))
    expect.not_slower(convolution, than=product, factor=5, agree=1e-4)


@pytest.mark.control
def test_product_equals_numpy(repro):
    repro.check_matmul()
