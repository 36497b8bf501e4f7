"""An exception as plain data."""

import os
import traceback
from typing import Any, Dict

_WORKER = os.path.dirname(__file__)


def describe(error: BaseException) -> Dict[str, Any]:
    trace = error.__traceback__
    while trace and os.path.dirname(trace.tb_frame.f_code.co_filename) == _WORKER:
        trace = trace.tb_next
    try:
        message = str(error)
    except Exception:
        message = "<the exception's __str__ failed>"
    return {
        "types": [kind.__name__ for kind in type(error).__mro__],
        "message": message,
        "traceback": "".join(traceback.format_exception(type(error), error, trace)),
        "frames": [(frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(trace)],
    }
