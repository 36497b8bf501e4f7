"""A Session's runs, as steps. A run opens by fetching the tensors on the way to its results."""

import contextlib
import sys
import time
from typing import Any, Callable, Dict, Iterator, List, Optional

import numpy as np

from . import entrances, steps

Record = Callable[[steps.Step], Any]

_run: Any = None  # TensorFlow's own
_MOST_OPS_IN_PLACE = 500  # each runs all before it


def listen(watch: Record) -> None:
    def remembering(original: Any) -> Any:
        global _run
        _run = original
        return run

    def run(self: Any, fetches: Any, feed_dict: Any = None, *args: Any, **kwargs: Any) -> Any:
        return watch(SessionRun(self, fetches, dict(feed_dict or {}), args, kwargs))

    def through_run(original: Any) -> Any:
        def make_callable(self: Any, options: Any) -> Any:
            if options.tensor_connection:
                return original(self, options)
            fetches = [list(options.fetch), list(options.target)]
            return lambda *values, **_: run(self, fetches, dict(zip(options.feed, values)))[0]

        return make_callable

    entrances.SESSION_RUN.listen(remembering)
    entrances.MAKE_CALLABLE.listen(through_run)


def leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, dict):
        value = [value[key] for key in sorted(value, key=str)]
    elif hasattr(value, "indices") and hasattr(value, "values"):  # sparse, or slices
        value = [value.indices, value.values]
    if isinstance(value, (list, tuple)):
        yield from (leaf for item in value for leaf in leaves(item))
    elif value is not None:
        yield value


def _array(value: Any) -> Any:
    return np.array(value, object if isinstance(value, (bytes, str)) else None)


class SessionRun(steps.Step):
    """One call of `Session.run`."""

    op, is_call = "Session.run", True

    def __init__(self, session: Any, fetches: Any, feeds: Dict[Any, Any], *more: Any) -> None:
        self._session, self._fetches, self._feeds, self._more = session, fetches, feeds, more
        self._fed: Dict[str, Any] = {}
        self._held: Dict[str, Any] = {}  # the variables, by the tensors that read them
        self._ops: List[Any] = []

    def run(self) -> Any:
        return _run(self._session, self._fetches, self._feeds, *self._more[0], **self._more[1])

    def inputs(self) -> List[Any]:
        find = self._session.graph.as_graph_element
        with contextlib.suppress(TypeError, ValueError, KeyError):  # `run` will say what is wrong
            for key, value in self._feeds.items():
                is_whole = len(list(leaves(key))) == 1
                for tensor, part in zip(leaves(key), [value] if is_whole else leaves(value)):
                    self._fed[find(tensor).name] = np.array(part, find(tensor).dtype.as_numpy_dtype)
            wanted = list(map(find, leaves(self._fetches)))
            self.callee = " ".join(element.name for element in wanted)[:200]
            self._ops = steps.ancestors(
                [getattr(element, "op", element) for element in wanted], self._fed
            )
        self._held = self._read_variables()
        return [*self._fed.values(), *self._held.values()]

    def outputs(self, result: Any) -> List[Any]:
        now = self._read_variables()
        changed = [new for name, new in now.items() if not np.array_equal(new, self._held[name])]
        return [*map(_array, leaves(result)), *changed]

    def _read_variables(self) -> Dict[str, Any]:
        readers = [op for op in self._ops if op.type in ("Variable", "VariableV2")]
        for handle in (op.outputs[0] for op in self._ops if op.type == "VarHandleOp"):
            reads = (op for op in handle.consumers() if op.type == "ReadVariableOp")
            readers += [op for op in reads if _can_fetch(op) and not op.control_inputs][:1]
        names = [op.outputs[0].name for op in readers]
        values = self._fetch(names) if names else []
        values = values or [(self._fetch([name]) or [None])[0] for name in names]
        return dict(zip(names, values))

    def _fetch(self, names: List[str]) -> List[Any]:
        try:
            return list(map(_array, _run(self._session, names)))
        except sys.modules["tensorflow"].errors.OpError:
            return []  # one has no value yet

    def portable(self, result: Any) -> Any:
        return result

    def open(self, look: str, record: Record) -> None:
        self.inputs()
        values = {**self._held, **self._fed}
        for op in self._ops:  # an update would change these in place before they are fetched
            if op.type == "Identity" and op.inputs[0].name in self._held:
                values[op.outputs[0].name] = self._held[op.inputs[0].name]
        ops = steps.without_effects(self._ops) if look == "in place" else self._ops
        ops = [op for op in ops if _can_fetch(op) and op.outputs[0].name not in values]
        if look != "in place":
            tensors = [tensor.name for op in ops for tensor in op.outputs]
            fetched = _run(self._session, [tensors, self._fetches], self._feeds)[0]
            values.update(zip(tensors, map(_array, fetched)))
        repeatable = set(steps.without_effects(self._ops) if look == "timed" else ())
        for op in ops[:_MOST_OPS_IN_PLACE] if look == "in place" else ops:
            step = _GraphOp(op, self._session, self._feeds, values)
            step.seconds = step.time() if op in repeatable else 1e-9
            if op.type in steps.SILENT:
                step.run()
            else:
                record(step)


def _can_fetch(op: Any) -> bool:
    """Say whether a Session can fetch an op: it is in no branch or loop, and gives no handle."""
    is_inside = op._control_flow_context is not None or op.type in ("Switch", "RefSwitch")
    types = [output.dtype.name for output in op.outputs]
    has_values = types and not any(t in ("variant", "resource") or "_ref" in t for t in types)
    return bool(has_values and not is_inside and op.graph.is_fetchable(op))


class _GraphOp(steps.Step):
    def __init__(
        self, op: Any, session: Any, feeds: Dict[Any, Any], values: Dict[str, Any]
    ) -> None:
        self.node, self.op, self._session, self._feeds = op, op.type, session, feeds
        self._values = values  # of the graph's tensors, as far as they are known
        draws = op.graph.get_operations() if op.type.startswith("Iterator") else [op]
        self.is_random = any("Shuffle" in draw.type for draw in draws)
        self.is_random |= bool(steps.RANDOM.search(op.type))

    def run(self) -> Any:
        names = [output.name for output in self.node.outputs]
        if names[0] not in self._values:
            self._values.update(zip(names, map(_array, _run(self._session, names, self._feeds))))
        return [self._values[name] for name in names]

    def time(self) -> float:
        known = (tensor for tensor in self.node.inputs if self.node.graph.is_feedable(tensor))
        feeds = {
            tensor: self._values[tensor.name] for tensor in known if tensor.name in self._values
        }
        seconds = []
        for _ in range(3):
            started = time.perf_counter()
            _run(self._session, list(self.node.outputs), {**self._feeds, **feeds})
            seconds.append(time.perf_counter() - started)
        return min(seconds)

    def inputs(self) -> List[Any]:
        return [self._values.get(tensor.name) for tensor in self.node.inputs]

    def outputs(self, result: Any) -> List[Any]:
        return list(result)

    def call(self) -> Optional[Dict[str, Any]]:
        attrs = steps.attributes_of(self.node)
        return steps.described(self.op, list(self.node.inputs), self.inputs(), attrs, "session")
