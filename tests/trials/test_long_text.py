"""A huge word or line in a message or a log takes no longer to judge than to read."""

import time

import pytest

from tfrepro.source.script import Source
from tfrepro.trials import commands, judging, stack_faults, symptoms
from tfrepro.trials.observed import NOTHING
from tfrepro.trials.symptoms import Child, Ending, Raised
from tfrepro.trials.workspace import Workspace

# Each is the start of something that a pattern looks for.
PIECES = [
    *("a", "a.", "a/", "a ", " ", "\n", " \n", '"', "'", "`", "`a.", "1", ": F ", "CU", "cuda"),
    *('  File "', '  File "a.py", line 1\n', "Traceback (most recent call last):\n", "a.py"),
    *("Cannot assign a to ", "Unknown keyword argument ", "a() takes ", "Could not load library '"),
    *("Couldn't open CUDA library ", "CUDA_STATUS_", "CUDNN_STATUS_", "-packages/tensorflow"),
    *("assigned to ", "Op 'CudnnRNN' ", "-packages/tensorflow/ops.py", "ERROR: ", "\\x"),
]


@pytest.mark.parametrize("piece", PIECES)
def test_it_takes_linear_time(tmp_path, piece):
    source = Source(tmp_path / "a.py", b"f()")
    (tmp_path / "scratch").mkdir()
    workspace = Workspace(tmp_path / "scratch", source, [], sandbox=False)
    text = piece * (400_000 // len(piece))
    frames = [(str(workspace.script), 1, "<module>")]
    started = time.process_time()
    for name in ("TypeError", "AttributeError", "OSError", "SystemExit", "ImportError"):
        for message in (text, f"in user code:\n{text}"):
            raised = Raised([name], message, frames, text, lacks_eager=True)
            symptom = symptoms.of_exception(raised, workspace, text)
    run = judging.Run(
        program="script",
        workspace=workspace,
        ending=Ending(1, children=[Child(1, text)]),
        death=symptoms.with_stacks(symptoms.of_exit(-6, text), text, workspace),
        seen=NOTHING,
        stderr=f'File "a.py"\n{text}',
        is_on_a_gpu=False,
        was_printing=False,
        symptom_of=lambda raised: symptom,
    )
    judging.judge(run)
    commands._why_none_ran(text)
    stack_faults.fault_in(text)
    stack_faults.is_out_of_memory(text)
    stack_faults.fall_back_in(f"{text}\nfailed call to cuInit")
    stack_faults.may_be_the_stack_s(symptom)
    assert time.process_time() - started < 10  # where quadratic time is minutes
