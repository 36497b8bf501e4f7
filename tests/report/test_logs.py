"""What goes from a log, and what stays."""

import pytest

from tfrepro.model.logs import without_noise
from tfrepro.report.logs import readable

OLD, NEW = "2024-03-01 10:00:00.123456: ", "0000 00:00:1766783127.123456   41234 "


@pytest.mark.parametrize(
    "line",
    [
        "W tensorflow/core/platform/cpu_feature_guard.cc:45] The TensorFlow library wasn't",
        f"{OLD}I tensorflow/core/util/port.cc:153] oneDNN custom operations are on.",
        f"{OLD}W tensorflow/compiler/tf2tensorrt/utils/py_utils.cc:38] TF-TRT Warning: Could",
        f"{OLD}I tensorflow/compiler/xla/service/service.cc:176]   StreamExecutor device (0)",
        f"I{NEW}cudart_stub.cc:31] Could not find cuda drivers on your machine",
        f"E{NEW}cuda_dnn.cc:8310] Unable to register cuDNN factory: Attempting to register",
        f"E{NEW}cuda_platform.cc:52] failed call to cuInit: INTERNAL: CUDA error",
        f"E{NEW}cuda_platform.cc:57] failed call to cuInit\n=== Source Location Trace: === \n"
        "external/xla/xla/stream_executor/cuda/cuda_status.cc:50\n",
        "WARNING: All log messages before absl::InitializeLog() is called are written to STDERR",
        "To enable the following instructions: AVX2 FMA, in other operations, rebuild TensorFlow",
    ],
)
def test_start_up_noise_goes(line):
    assert without_noise(f"before\n{line}\nafter") == "before\nafter"


@pytest.mark.parametrize(
    "line",
    [
        f"F{NEW}tensor_shape.cc:45] Check failed: NDIMS == dims() (2 vs. 1)",
        f"{OLD}F tensorflow/core/platform/cpu_feature_guard.cc:37] compiled to use AVX",
        f"{OLD}W tensorflow/core/framework/op_kernel.cc:1841] OP_REQUIRES failed at a.cc:1",
        f"E{NEW}cuda_dnn.cc:454] Could not create cudnn handle: CUDNN_STATUS_INTERNAL_ERROR",
        "oneDNN gives 3, and cuda 4",
        "",
    ],
)
def test_the_rest_stays(line):
    assert without_noise(f"{line}\n") == f"{line}\n"


def test_a_log_loses_our_frames_and_a_terminal_s_codes():
    log = (
        "1/2\r2/2 \x1b[1mdone\x1b[0m\n"
        '  File "/opt/tfrepro/worker/boot.py", line 9, in <module>\n    main()\n'
        '  File "opt/tfrepro/worker/scripts.py", line 3, in execute\n\n'
        '  File "repro.py", line 2, in <module>\n    f()'
    )
    assert readable(log) == '2/2 done\n  File "repro.py", line 2, in <module>\n    f()'


def test_frames_that_autograph_repeats_are_given_once():
    own = 'Traceback (most recent call last):\n  File "repro.py", line 9, in <module>\n    f()\n'
    inner = '  File "/site-packages/tensorflow/cond.py", line 1, in cond\n    assert x\n'
    message = f"AssertionError: in user code:\n\n{inner}\n    AssertionError:"
    assert readable(f"{own}    ^^^\n{inner}{inner}{message}") == f"{own}  ...\n{message}"
    assert readable(f"{own}{inner}AssertionError") == f"{own}{inner}AssertionError"
