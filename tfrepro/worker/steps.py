"""What is recorded as a step: an eager op, a function's call, a Session's run, or a graph's op."""

import re
import sys
from typing import Any, Callable, Dict, Iterable, List, Optional, Set, Tuple

RANDOM = re.compile(r"Random(?!GetKeyCounter)|Shuffle|TruncatedNormal|Multinomial|Sample|Dropout")
# Their values come from Python, or are another tensor's.
SILENT = ("Const", "Identity", "IdentityN", "NoOp", "Placeholder", "_EagerConst")
VARIABLES = ("Variable", "VariableV2", "VarHandleOp", "ReadVariableOp")


class Step:
    op = ""
    callee = ""  # tells apart the calls that one line makes
    is_call = is_random = False
    seconds = 0.0  # if `run` only hands over what was computed before
    node: Any = None  # the graph's op, if it is one

    def run(self) -> Any:
        raise NotImplementedError

    def inputs(self) -> List[Any]:
        """As arrays, with a variable's value for its handle, and None for what has no value."""
        raise NotImplementedError

    def outputs(self, result: Any) -> List[Any]:
        """Likewise, followed by the variables that it has changed."""
        raise NotImplementedError

    def call(self) -> Optional[Dict[str, Any]]:
        """What a script needs to run it alone."""
        return None

    def open(self, look: str, record: Callable[["Step"], Any]) -> None:
        """Run a call as the steps that it consists of."""

    def portable(self, result: Any) -> Any:
        """The result, for `pretend` in another process."""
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
        """Where a graph's op was made, from the innermost frame outwards."""
        frames = list(self.node.traceback or ()) if self.node else []
        places = ((f.filename, f.lineno) if hasattr(f, "lineno") else f[:2] for f in frames)
        return list(places)[::-1]


def ancestors(ops: Iterable[Any], given: Iterable[str] = ()) -> List[Any]:
    """The ops and all that they need, each after its inputs. `given` names tensors that are fed."""
    fed, seen, found = set(given), set(), []
    pending = [(op, False) for op in sorted(ops, key=lambda op: -op._id)]
    while pending:
        op, is_ready = pending.pop()
        if is_ready:
            found.append(op)
        elif op not in seen:
            seen.add(op)
            needed = [each.op for each in op.inputs if each.name not in fed] + [*op.control_inputs]
            pending += [
                (op, True),
                *((each, False) for each in sorted(needed, key=lambda o: -o._id)),
            ]
    return found


def without_effects(ops: Iterable[Any]) -> List[Any]:
    """Those that can be run again and again, with all that they need."""
    tainted: Set[Any] = set()
    for op in ops:
        kind = definition_of(op.type)
        has_effects = not kind or kind.is_stateful or any(each.is_ref for each in kind.input_arg)
        needed = [each.op for each in op.inputs] + [*op.control_inputs]
        if (has_effects and op.type not in VARIABLES) or tainted.intersection(needed):
            tainted.add(op)
    return [op for op in ops if op not in tainted]


def definition_of(op: str) -> Any:
    """None for a function."""
    registry = sys.modules["tensorflow.python.framework.op_def_registry"]
    return registry.get(op) if hasattr(registry, "get") else registry.get_registered_ops().get(op)


def attributes_of(node: Any) -> Dict[str, Any]:
    """A graph op's attributes, as eager execution takes them."""
    attrs = (node.op_def or definition_of(node.type)).attr
    names = (each.name for each in attrs if each.name in node.node_def.attr)
    return {name: _plain(node.get_attr(name)) for name in names}


def _plain(value: Any) -> Any:
    kind = type(value).__name__
    if isinstance(value, (list, tuple)):
        return list(map(_plain, value))
    if kind == "TensorShapeProto":
        return None if value.unknown_rank else [each.size for each in value.dim]
    if kind == "TensorShape":
        return None if value.ndims is None else [-1 if n is None else n for n in value.as_list()]
    return value.name if kind == "NameAttrList" else getattr(value, "as_datatype_enum", value)


def named(
    op: str, inputs: List[Any], attrs: Dict[str, Any]
) -> Tuple[Dict[str, Any], Dict[str, Any]]:
    """The tensors and the other keywords for `tf.raw_ops`."""
    definition, tensors, rest, inferred = definition_of(op), {}, list(inputs), set()
    for each in definition.input_arg:
        inferred.update([each.type_attr, each.number_attr, each.type_list_attr])
        if each.number_attr or each.type_list_attr:
            count = attrs.get(each.number_attr, len(attrs.get(each.type_list_attr, ())))
            tensors[each.name], rest = rest[:count], rest[count:]
        else:
            tensors[each.name] = rest.pop(0)
    as_dtype, keywords = sys.modules["tensorflow"].as_dtype, {}
    for each in definition.attr:
        if each.name not in inferred and attrs.get(each.name) is not None:
            value = _plain(attrs[each.name])
            if each.type == "type":
                value = as_dtype(value).name
            elif each.type == "list(type)":
                value = [as_dtype(item).name for item in value]
            keywords[each.name] = value
    return tensors, keywords


def described(
    op: str, inputs: List[Any], arrays: List[Any], attrs: Dict[str, Any], mode: str
) -> Optional[Dict[str, Any]]:
    """For `Step.call`. None if it needs more than values: a function, a variable, an iterator."""
    definition = definition_of(op)
    if definition is None or any(each.type in ("func", "tensor") for each in definition.attr):
        return None
    types = [each.dtype.base_dtype.name for each in inputs]
    if any(each is None for each in arrays) or "resource" in types or definition.is_stateful:
        return None
    tensors, keywords = named(op, [{"dtype": t, "value": a} for t, a in zip(types, arrays)], attrs)
    defaults = {each.name: each.default_value for each in definition.attr}
    said = {k: v for k, v in keywords.items() if not _is_default(v, defaults[k])}
    return {"op": op, "tensors": tensors, "keywords": said, "mode": mode}


def _is_default(value: Any, default: Any) -> bool:
    """Such an attribute is left out, since an older release may not know it."""
    field = default.WhichOneof("value")
    return field in ("b", "i", "f", "s") and getattr(default, field) in (value, str(value).encode())
