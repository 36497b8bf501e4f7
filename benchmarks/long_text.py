"""A huge word or line in a message or a log must take no longer to judge than to read.

    python benchmarks/long_text.py

Exits with 1 if a shape of 400,000 characters takes over 3 s. Quadratic time would be minutes.
"""

import sys
import time
from pathlib import Path

from tfrepro.source.script import Source
from tfrepro.trials import commands, judging, stack_faults, symptoms
from tfrepro.trials.lab import Lab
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


def seconds_to_judge(piece: str, workspace: Workspace) -> float:
    text = piece * (400_000 // len(piece))
    frames = [(str(workspace.script), 1, "<module>")]
    started = time.process_time()
    for name in ("TypeError", "AttributeError", "OSError", "SystemExit", "ImportError"):
        for message in (text, f"in user code:\n{text}"):
            raised = Raised([name], message, frames, text, lacks_eager=True)
            symptom = symptoms.of_exception(raised, workspace, text)
    run = judging.EndedRun(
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
    return time.process_time() - started


if __name__ == "__main__":
    source = Source(Path("a.py"), b"f()", alone=True)
    with Lab(Path(sys.executable)) as lab, lab.workspace(source) as workspace:
        seconds, piece = max((seconds_to_judge(piece, workspace), piece) for piece in PIECES)
    print(f"The slowest of {len(PIECES)} shapes, {piece!r} repeated, takes {seconds:.2f} s.")
    sys.exit(seconds > 3)
