"""What is recorded as a step: an eager op, a function's call, a Session's run, or a graph's op."""

import re
import sys
from typing import Any, Callable, Dict, Iterable, List, Optional, Set, Tuple

RANDOM = re.compile(r"Random(?!GetKeyCounter)|Shuffle|TruncatedNormal|Multinomial|Sample|Dropout")
# Their values come from Python, or are another tensor's.
SILENT = ("Const", "Identity", "IdentityN", "NoOp", "Placeholder", "_EagerConst")
VARIABLES = ("Variable", "VariableV2", "VarHandleOp", "ReadVariableOp")


class Step:
    """One op or call of a program, which can be run, looked at, and taken apart."""

    op = ""
    callee = ""  # tells apart the calls that one line makes
    is_call = is_random = False
    seconds = 0.0  # if `run` only hands over what was computed before
    node: Any = None  # the graph's op, if it is one

    def run(self) -> Any:
        raise NotImplementedError

    def inputs(self) -> List[Any]:
        """List the inputs as arrays: a variable's value for its handle, and None for no value."""
        raise NotImplementedError

    def outputs(self, result: Any) -> List[Any]:
        """List the outputs as arrays, followed by the variables that the step has changed."""
        raise NotImplementedError

    def call(self) -> Optional[Dict[str, Any]]:
        """Describe what a script needs to run it alone."""
        return None

    def open(self, look: str, record: Callable[["Step"], Any]) -> None:
        """Run a call as the steps that it consists of."""

    def portable(self, result: Any) -> Any:
        """Convert the result, for `pretend` in another process."""
        return None

    def pretend(self, result: Any = None, error: str = "", runs: bool = False) -> Any:
        """End as it did on another release. If it `runs` too, its other effects stay."""
        if error:
            raise getattr(sys.modules["tensorflow"].errors, error)(None, None, "transplanted")
        if runs:
            self.run()
        return self._adopted(result)

    def _adopted(self, result: Any) -> Any:
        return result

    @property
    def scope(self) -> str:
        return str(self.node.name).rpartition("/")[0] if self.node else ""

    def made_at(self) -> List[Tuple[str, int]]:
        """List where a graph's op was made, from the innermost frame outwards."""
        frames = list(self.node.traceback or ()) if self.node else []
        places = ((f.filename, f.lineno) if hasattr(f, "lineno") else f[:2] for f in frames)
        return list(places)[::-1]


def ancestors(ops: Iterable[Any], given: Iterable[str] = ()) -> List[Any]:
    """List the ops and all that they need, each after its inputs. `given` names fed tensors."""
    fed, seen, found = set(given), set(), []
    pending = [(op, False) for op in sorted(ops, key=lambda op: -op._id)]
    while pending:
        op, is_ready = pending.pop()
        if is_ready:
            found.append(op)
        elif op not in seen:
            seen.add(op)
            needed = [tensor.op for tensor in op.inputs if tensor.name not in fed] + [
                *op.control_inputs
            ]
            pending += [
                (op, True),
                *((source, False) for source in sorted(needed, key=lambda o: -o._id)),
            ]
    return found


def without_effects(ops: Iterable[Any]) -> List[Any]:
    """Keep the ops that can be run again and again, with all that they need."""
    tainted: Set[Any] = set()
    for op in ops:
        kind = definition_of(op.type)
        has_effects = (
            not kind or kind.is_stateful or any(argument.is_ref for argument in kind.input_arg)
        )
        needed = [tensor.op for tensor in op.inputs] + [*op.control_inputs]
        if (has_effects and op.type not in VARIABLES) or tainted.intersection(needed):
            tainted.add(op)
    return [op for op in ops if op not in tainted]


def definition_of(op: str) -> Any:
    """Look up an op's definition. A function has none."""
    registry = sys.modules["tensorflow.python.framework.op_def_registry"]
    return registry.get(op) if hasattr(registry, "get") else registry.get_registered_ops().get(op)


def attributes_of(node: Any) -> Dict[str, Any]:
    """Read a graph op's attributes, as eager execution takes them."""
    attrs = (node.op_def or definition_of(node.type)).attr
    names = (attribute.name for attribute in attrs if attribute.name in node.node_def.attr)
    return {name: _plain(node.get_attr(name)) for name in names}


def _plain(value: Any) -> Any:
    kind = type(value).__name__
    if isinstance(value, (list, tuple)):
        return list(map(_plain, value))
    if kind == "TensorShapeProto":
        return None if value.unknown_rank else [axis.size for axis in value.dim]
    if kind == "TensorShape":
        return None if value.ndims is None else [-1 if n is None else n for n in value.as_list()]
    return value.name if kind == "NameAttrList" else getattr(value, "as_datatype_enum", value)


def named(
    op: str, inputs: List[Any], attrs: Dict[str, Any]
) -> Tuple[Dict[str, Any], Dict[str, Any]]:
    """Name the tensors and the other keywords for `tf.raw_ops`."""
    definition, tensors, rest, inferred = definition_of(op), {}, list(inputs), set()
    for argument in definition.input_arg:
        inferred.update([argument.type_attr, argument.number_attr, argument.type_list_attr])
        if argument.number_attr or argument.type_list_attr:
            count = attrs.get(argument.number_attr, len(attrs.get(argument.type_list_attr, ())))
            tensors[argument.name], rest = rest[:count], rest[count:]
        else:
            tensors[argument.name] = rest.pop(0)
    as_dtype, keywords = sys.modules["tensorflow"].as_dtype, {}
    for attribute in definition.attr:
        if attribute.name not in inferred and attrs.get(attribute.name) is not None:
            value = _plain(attrs[attribute.name])
            if attribute.type == "type":
                value = as_dtype(value).name
            elif attribute.type == "list(type)":
                value = [as_dtype(item).name for item in value]
            keywords[attribute.name] = value
    return tensors, keywords


def described(
    op: str, inputs: List[Any], arrays: List[Any], attrs: Dict[str, Any], mode: str
) -> Optional[Dict[str, Any]]:
    """Describe an op for a script, unless it needs a function, a variable or an iterator."""
    definition = definition_of(op)
    if definition is None or any(
        attribute.type in ("func", "tensor") for attribute in definition.attr
    ):
        return None
    types = [tensor.dtype.base_dtype.name for tensor in inputs]
    if any(array is None for array in arrays) or "resource" in types or definition.is_stateful:
        return None
    tensors, keywords = named(op, [{"dtype": t, "value": a} for t, a in zip(types, arrays)], attrs)
    defaults = {attribute.name: attribute.default_value for attribute in definition.attr}
    said = {k: v for k, v in keywords.items() if not _is_default(v, defaults[k])}
    return {"op": op, "tensors": tensors, "keywords": said, "mode": mode}


def _is_default(value: Any, default: Any) -> bool:
    """Say whether an attribute can be left out, since an older release may not know it."""
    field = default.WhichOneof("value")
    return field in ("b", "i", "f", "s") and getattr(default, field) in (value, str(value).encode())
