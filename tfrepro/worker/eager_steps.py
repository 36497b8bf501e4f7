"""Eager ops and the calls of functions, as steps. A call opens by running its graph's ops."""

import contextlib
import sys
from typing import Any, Callable, Dict, List, Optional

import numpy as np

from . import entrances, steps

Record = Callable[[steps.Step], Any]

_execute: Any = None  # TensorFlow's own
_CALLS = ("PartitionedCall", "StatefulPartitionedCall")
_NOT_WORTH_COMPILING = ("Shape", "ShapeN", "Reshape", "Pack", "BroadcastGradientArgs", "Size")
_MOST_OPS_IN_PLACE = 200  # each runs all before it


def listen(watch: Record) -> None:
    def remembering(original: Any) -> Any:
        global _execute
        _execute = original
        return execute

    def execute(op_name: Any, num_outputs: int, inputs: Any, attrs: Any, *a: Any, **k: Any) -> Any:
        op = op_name.decode() if isinstance(op_name, bytes) else op_name
        given = dict(zip(attrs[::2], attrs[1::2])) if attrs else {}
        if op in steps.SILENT or not all(hasattr(tensor, "numpy") for tensor in inputs):
            return _execute(op_name, num_outputs, inputs, attrs, *a, **k)
        return watch(EagerOp(op, num_outputs, list(inputs), given))

    def take_the_slow_path(*_: Any) -> None:
        """Refuse the op, so that it comes to `execute`, where its inputs have become tensors."""
        raise sys.modules["tensorflow.python.eager.core"]._FallbackException("watched")

    entrances.EXECUTE.listen(remembering)
    entrances.FAST_EAGER_OP.listen(lambda _: take_the_slow_path)


def _run(op: str, count: int, inputs: List[Any], attrs: Dict[str, Any]) -> Any:
    context = sys.modules["tensorflow.python.eager.context"].context()
    flat = tuple(part for pair in attrs.items() for part in pair)
    return _execute(op, count, inputs, flat or None, context)


class EagerOp(steps.Step):
    """An op, or the call of a function, that runs eagerly."""

    def __init__(
        self, op: str, count: int, tensors: List[Any], attrs: Dict[str, Any], node: Any = None
    ) -> None:
        self._name, self._count, self._tensors, self._attrs = op, count, tensors, attrs
        self.node, self.is_call = node, op in _CALLS or steps.definition_of(op) is None
        self.op = "tf.function" if self.is_call else op
        self.callee = op.rstrip("0123456789")  # each trace has a number of its own
        self.compiled = False  # by XLA
        self._before: List[Any] = []

    def run(self) -> Any:
        if self.compiled:
            tensors, keywords = steps.named(self.op, self._tensors, self._attrs)
            op = getattr(sys.modules["tensorflow"].raw_ops, self.op)
            return _flat(_function(lambda given: op(**given, **keywords), compiled=True)(tensors))
        result = _run(self._name, self._count, self._tensors, self._attrs)
        self._tag([*(result or ())])
        return result

    def _tag(self, made: List[Any]) -> None:
        """Remember a variable's type, and which datasets and iterators draw random numbers."""
        graphs = (getattr(value, "graph", None) for value in self._attrs.values())
        ops = [self.op, *(op.type for graph in graphs if graph for op in graph.get_operations())]
        self.is_random = not self.is_call and (
            any(map(steps.RANDOM.search, ops))
            or any(getattr(tensor, "_is_random", False) for tensor in self._tensors)
        )
        with contextlib.suppress(AttributeError):
            if self.op == "VarHandleOp":
                made[0]._held_type = self._attrs["dtype"]
            iterators = self._tensors[1:] if self.op == "MakeIterator" else []
            for tensor in made + iterators:
                if tensor.dtype.name in ("variant", "resource") and self.is_random:
                    tensor._is_random = True

    def inputs(self) -> List[Any]:
        if self.op == "AssignVariableOp":  # whose old value does not matter
            self._before = [None, *map(_value, self._tensors[1:])]
        else:
            self._before = list(map(_value, self._tensors))
        return self._before

    def outputs(self, result: Any) -> List[Any]:
        held = zip(self._tensors, self._before) if self.is_call or not self._count else ()
        now = ((_value(tensor), old) for tensor, old in held if hasattr(tensor, "_held_type"))
        changed = [new for new, old in now if not np.array_equal(new, old)]
        return [None if t.dtype.name == "resource" else _value(t) for t in result or ()] + changed

    def call(self) -> Optional[Dict[str, Any]]:
        mode = "xla" if self.compiled else "eager"
        return steps.described(self._name, self._tensors, self.inputs(), self._attrs, mode)

    def portable(self, result: Any) -> Any:
        return [[tensor.dtype.name, _value(tensor)] for tensor in result or ()]

    def _adopted(self, result: Any) -> Any:
        return [sys.modules["tensorflow"].constant(value, dtype) for dtype, value in result]

    def open(self, look: str, record: Record) -> None:
        frame: Any = sys._getframe()
        while not hasattr(_graph_of(frame.f_locals.get("self")), "outputs"):
            frame = frame.f_back
        function = frame.f_locals["self"]
        if look == "in place":
            _run_in_place(_graph_of(function), self._tensors, _is_compiled(function), record)
        else:
            _interpret(function, self._tensors, False, record)


def _value(tensor: Any) -> Any:
    if hasattr(tensor, "_held_type"):
        try:
            (tensor,) = _run("ReadVariableOp", 1, [tensor], {"dtype": tensor._held_type})
        except sys.modules["tensorflow"].errors.OpError:
            return None  # it has no value yet
    if tensor.dtype.name in ("variant", "resource"):
        return None
    return np.array(tensor.numpy(), object if tensor.dtype.name == "string" else None)


def _graph_of(function: Any) -> Any:
    return getattr(function, "graph", None)


def _is_compiled(function: Any) -> bool:
    attrs = function.definition.attr
    return "_XlaMustCompile" in attrs and bool(attrs["_XlaMustCompile"].b)


def _function(body: Callable[..., Any], compiled: bool) -> Any:
    tf = sys.modules["tensorflow"]
    is_old = tuple(map(int, tf.__version__.split(".")[:2])) < (2, 5)
    flags = {"experimental_compile" if is_old else "jit_compile": True} if compiled else {}
    return tf.function(body, autograph=False, **flags)


def _flat(result: Any) -> List[Any]:
    return list(sys.modules["tensorflow"].nest.flatten(result))


def _interpret(function: Any, arguments: List[Any], compiled: bool, record: Record) -> List[Any]:
    """Run a function's graph op by op, through its calls, branches and loops."""
    graph, compiled = _graph_of(function), compiled or _is_compiled(function)
    values = {tensor.name: value for tensor, value in zip(graph.inputs, arguments)}

    def call(name: str, given: List[Any]) -> List[Any]:
        outer = graph
        while outer._get_function(name) is None:
            outer = outer.outer_graph
        return _interpret(outer._get_function(name), given, compiled, record)

    effects = [op for op in graph.get_operations() if op.op_def.is_stateful]
    for op in steps.ancestors([output.op for output in graph.outputs] + effects):
        if op.type == "Placeholder":
            continue
        inputs, attrs = [values[tensor.name] for tensor in op.inputs], steps.attributes_of(op)
        if op.type == "Const":
            tf = sys.modules["tensorflow"]
            made = [tf.constant(tf.make_ndarray(attrs["value"]), op.outputs[0].dtype)]
        elif op.type in steps.SILENT:
            made = inputs
        elif op.type in _CALLS or steps.definition_of(op.type) is None:
            made = call(attrs.get("f", op.type), inputs)
        elif op.type in ("If", "StatelessIf"):
            made = call(attrs["then_branch" if inputs[0] else "else_branch"], inputs[1:])
        elif op.type in ("While", "StatelessWhile"):
            made = inputs
            while call(attrs["cond"], made)[0]:
                made = call(attrs["body"], made)
        else:
            step = EagerOp(op.type, len(op.outputs), inputs, attrs, op)
            step.compiled = compiled and _is_worth_compiling(op)
            made = record(step) or []
        values.update({tensor.name: value for tensor, value in zip(op.outputs, made)})
    return [values[output.name] for output in graph.outputs]


def _is_worth_compiling(op: Any) -> bool:
    types = {tensor.dtype.name for tensor in [*op.inputs, *op.outputs]}
    is_plain = not (op.op_def.is_stateful or types & {"variant", "resource", "string"})
    is_exported = hasattr(sys.modules["tensorflow"].raw_ops, op.type)
    return is_plain and is_exported and op.type not in _NOT_WORTH_COMPILING


class _Prefix(EagerOp):
    """One op's result, as the graph that ends there gives it."""

    compute: Callable[[], List[Any]]

    def run(self) -> Any:
        return self.compute()


def _run_in_place(graph: Any, arguments: List[Any], compiled: bool, record: Record) -> None:
    tf = sys.modules["tensorflow"]
    names = [tensor.name for tensor in graph.inputs]
    values = dict(zip(names, arguments))
    ops = steps.without_effects(steps.ancestors(output.op for output in graph.outputs))
    whole = graph.as_graph_def()

    def computing(op: Any) -> Callable[[], List[Any]]:
        part = tf.compat.v1.GraphDef(library=whole.library, versions=whole.versions)
        needed = steps.ancestors([op], names)  # XLA refuses even a placeholder that is unused
        part.node.extend(ancestor.node_def for ancestor in needed)
        present = {tensor.name for ancestor in needed for tensor in ancestor.inputs}
        wanted = [output.name for output in op.outputs]

        def body(*given: Any) -> Any:
            fed = {name: value for name, value in zip(names, given) if name in present}
            return tf.import_graph_def(part, fed, wanted)

        return lambda: _flat(_function(body, compiled)(*arguments))

    computed = [op for op in ops if op.outputs and op.type != "Placeholder"]
    for op in computed[:_MOST_OPS_IN_PLACE]:
        inputs = [values[tensor.name] for tensor in op.inputs]
        step = _Prefix(op.type, len(op.outputs), inputs, steps.attributes_of(op), op)
        step.compute, step.compiled = computing(op), compiled
        made = step.run() if op.type in steps.SILENT else record(step)
        values.update({tensor.name: value for tensor, value in zip(op.outputs, made)})
