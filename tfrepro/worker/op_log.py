"""Notes the types of the ops that a trial runs eagerly, or puts into a graph."""

from typing import Any, Set

from . import entrances, hooks

XLA = "XLA"  # stands among the ops once a function has been traced to be compiled

_unreported: Set[str] = set()


def start() -> None:
    """Begin, once TensorFlow is imported."""
    entrances.FAST_EAGER_OP.listen(hooks.before(_eager_op))
    entrances.SLOW_EAGER_OP.listen(hooks.before(_eager_op))
    entrances.NEW_NATIVE_OP.listen(hooks.before(_graph_op))


def take() -> Set[str]:
    found = set(_unreported)
    _unreported.difference_update(found)
    return found


def _eager_op(*args: Any) -> None:
    op = entrances.type_of_eager_op(args)
    if op.isalnum():  # and not the call of a function
        _unreported.add(op)


def _graph_op(graph: Any = None, node: Any = None, *_: Any) -> None:
    _unreported.add(getattr(node, "op", ""))
    while graph is not None:
        if "XLA" in type(getattr(graph, "_control_flow_context", None)).__name__:
            _unreported.add(XLA)
        graph = getattr(graph, "outer_graph", None)
