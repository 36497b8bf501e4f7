import numpy as np
import pytest
from transfer.tuning import fine_tune


@pytest.mark.parametrize("unfreeze", [False, True], ids=["head", "all"])
def test_statistics_survive(backbone, gestures, unfreeze):
    norm = backbone.get_layer("block1_bn")
    before = norm.moving_mean.numpy()
    model = fine_tune(backbone, *gestures, unfreeze=unfreeze)
    assert model.output_shape == (None, 3)
    assert np.allclose(norm.moving_mean.numpy(), before), "fine-tuning moved the statistics"
