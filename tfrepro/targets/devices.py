"""Refuses to look on a CPU for a bug that needs a GPU."""

from tfrepro.corpus.gpu_status import gpu_status_of
from tfrepro.errors import Untestable
from tfrepro.model import Options
from tfrepro.targets.target import CaseTests, Target


def require_its_device(target: Target, options: Options | None, on: str) -> None:
    """Raise `Untestable` before anything is built. Output and costs can be compared anywhere."""
    if not isinstance(target, CaseTests) or on != "symptom":
        return
    case, is_on_a_gpu = target.case, options is not None and options.device == "gpu"
    if case.needs_a_gpu and not is_on_a_gpu and not case.marks_above(target.test).on("cpu"):
        raise Untestable(
            f"The bug of {case.id} ({gpu_status_of(case)}) cannot show on a CPU, where its tests "
            "are controls: add --device gpu on a machine with a card."
        )
