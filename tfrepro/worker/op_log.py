"""Notes the types of the ops that a trial runs eagerly, or puts into a graph."""

import sys
from typing import Any, Callable, Set

XLA = "XLA"  # stands among the ops once a function has been traced to be compiled

_unreported: Set[str] = set()


def start() -> None:
    """Begin, once TensorFlow is imported. A release may lack any of these entrances."""
    for bindings in ("tensorflow.python.pywrap_tfe", "tensorflow.python.pywrap_tensorflow"):
        _listen(bindings, "TFE_Py_FastPathExecute", _eager_op)
        _listen(bindings, "TFE_Py_Execute", _eager_op)
    _listen("tensorflow.python.framework.ops", "_create_c_op", _graph_op)


def take() -> Set[str]:
    found = set(_unreported)
    _unreported.difference_update(found)
    return found


def _listen(module: str, name: str, note: Callable[..., None]) -> None:
    original = getattr(sys.modules.get(module), name, None)

    def listening(*args: Any, **kwargs: Any) -> Any:
        note(*args)
        return original(*args, **kwargs)  # type: ignore[misc]

    if original:
        setattr(sys.modules[module], name, listening)


def _eager_op(*args: Any) -> None:
    # The op's type follows the context, and in some releases the device's name.
    _unreported.update([each for each in args[1:3] if isinstance(each, str) and each.isalnum()][:1])


def _graph_op(graph: Any = None, node: Any = None, *_: Any) -> None:
    _unreported.add(getattr(node, "op", ""))
    while graph is not None:
        if "XLA" in type(getattr(graph, "_control_flow_context", None)).__name__:
            _unreported.add(XLA)
        graph = getattr(graph, "outer_graph", None)
