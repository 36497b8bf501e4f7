"""What rewritten code calls. Each tap takes the number of its site first."""

import ast
import itertools
import operator
import sys
import types
from typing import Any, Iterator, Optional

from . import callbacks, calling, definitions, sorting, steps
from .members import Watched
from .performing import begin, fail, perform
from .rewriting import Site, is_of_the_library, sites
from .steps import Code, Scope, code_of, here, open_call
from .writing import Writer, library_name

_OPERATORS = {
    "Add": ("{} + {}", operator.add, operator.iadd),
    "Sub": ("{} - {}", operator.sub, operator.isub),
    "Mult": ("{} * {}", operator.mul, operator.imul),
    "MatMult": ("{} @ {}", operator.matmul, operator.imatmul),
    "Div": ("{} / {}", operator.truediv, operator.itruediv),
    "FloorDiv": ("{} // {}", operator.floordiv, operator.ifloordiv),
    "Mod": ("{} % {}", operator.mod, operator.imod),
    "Pow": ("{} ** {}", operator.pow, operator.ipow),
    "LShift": ("{} << {}", operator.lshift, operator.ilshift),
    "RShift": ("{} >> {}", operator.rshift, operator.irshift),
    "BitOr": ("{} | {}", operator.or_, operator.ior),
    "BitXor": ("{} ^ {}", operator.xor, operator.ixor),
    "BitAnd": ("{} & {}", operator.and_, operator.iand),
    "UAdd": ("+{}", operator.pos, None),
    "USub": ("-{}", operator.neg, None),
    "Invert": ("~{}", operator.invert, None),
    "Not": ("not {}", operator.not_, None),
    "Eq": ("{} == {}", operator.eq, None),
    "NotEq": ("{} != {}", operator.ne, None),
    "Lt": ("{} < {}", operator.lt, None),
    "LtE": ("{} <= {}", operator.le, None),
    "Gt": ("{} > {}", operator.gt, None),
    "GtE": ("{} >= {}", operator.ge, None),
    "Is": ("{} is {}", operator.is_, None),
    "IsNot": ("{} is not {}", operator.is_not, None),
    "In": ("{} in {}", lambda item, items: item in items, None),
    "NotIn": ("{} not in {}", lambda item, items: item not in items, None),
}
_FORMS = {name: form for name, (form, _, _) in _OPERATORS.items()}
_FUNCTIONS: Any = {name: function for name, (_, function, _) in _OPERATORS.items()}
_FUNCTIONS.update({f"{name}=": in_place for name, (_, _, in_place) in _OPERATORS.items()})


def _is_followed(value: Any) -> bool:
    return code_of(value) is not None or sorting.is_the_library_s(value)


def on(site: int, value: Any) -> Any:
    """Tap an access to an attribute or an item."""
    subject = value.__self__ if type(value) is super else value  # type: ignore[attr-defined]
    if not _is_followed(subject) or open_call():
        return value
    if isinstance(value, type) and sorting.owner_of_class(value) == sorting.PROJECT:
        return value
    return Watched(sites[site], value)


def callee(site: int, function: Any) -> Any:
    return function if open_call() else calling.watched(sites[site], function)


def operate(number: int, *operands: Any) -> Any:
    site = sites[number]
    function = _FUNCTIONS[site.node]
    for index, operand in enumerate(operands):
        if index not in site.constants and _is_followed(operand) and not open_call():
            break
    else:
        return function(*operands)
    is_library = any(map(sorting.is_the_library_s, operands))
    writer = Writer(follows_plain_values=not is_library)
    texts = [
        writer.write(each, is_constant=at in site.constants) for at, each in enumerate(operands)
    ]
    text = _FORMS[site.node.rstrip("=")].format(*texts)
    if site.node == "Eq" and type(operands[1]).__module__.startswith("_pytest."):
        text = _approximately(texts[0], operands[1], writer)
    step = begin("read", writer.code(text), site)
    step.facts["is_shown"] = site.node == "Mod" and isinstance(operands[0], str)
    return perform(step, lambda: function(*operands), is_library=is_library)


def _approximately(actual: str, approx: Any, writer: Writer) -> str:
    """Spell a comparison with pytest.approx in NumPy's words."""
    expected = writer.write(approx.expected)
    relative = approx.rel or (0 if approx.abs else 1e-6)
    tolerances = f"rtol={relative}, atol={approx.abs or 1e-12}"
    return f"{library_name('numpy', 'allclose').text}({actual}, {expected}, {tolerances})"


def checked(site: int, value: Any) -> Any:
    """Tap the test of an `assert`."""
    known = None if open_call() else code_of(value)
    if known and known.refs:
        step = begin("check", Code(f"assert {known.text}", known.refs), sites[site])
        value = perform(step, lambda: bool(value), is_library=False)
        step.facts["has_failed"] = not value
    return value


def shown(site: int, value: Any) -> Any:
    """Tap a value in an f-string."""
    known = None if open_call() else code_of(value)
    if known and known.refs:
        begin("opaque", Code("format", known.refs), sites[site]).facts["is_shown"] = True
    return value


def items(site: int, iterable: Any) -> Any:
    """Tap a loop. The items of a list need none, since they are known one by one."""
    if open_call() or isinstance(iterable, (list, tuple, dict)):
        return iterable
    if not sorting.is_the_library_s(iterable):
        return iterable
    if "__iter__" in definitions.members_of(type(iterable)):
        return iterable
    return _items_of(sites[site], iterable)


def _items_of(site: Site, iterable: Any) -> Iterator[Any]:
    writer = Writer()
    name = writer.write(iterable)
    is_a_dataset = hasattr(iterable, "skip")
    iterator: Any = None

    def advance() -> Any:
        nonlocal iterator
        iterator = iter(iterable) if iterator is None else iterator
        return next(iterator)

    for index in itertools.count():
        text = f"next(iter({name}))" if index == 0 else f"list({name})[{index}]"
        if is_a_dataset and index:
            text = f"next(iter({name}.skip({index})))"
        step = begin("read", writer.code(text), site)
        step.facts["loop"] = f"for _ in {name}: pass"
        try:
            item = perform(step, advance, is_library=True)
        except StopIteration:
            return
        yield item


def entering(site: int, manager: Any) -> Any:
    """Tap a `with` statement."""
    known = None if open_call() else code_of(manager)
    if not (known and known.refs and known.refs[0].kind == "call"):
        return manager
    return _Block(sites[site], manager, known)


class _Block:
    def __init__(self, site: Site, manager: Any, code: Code) -> None:
        self._manager, self._step = manager, begin("with", code, site)

    def __enter__(self) -> Any:
        result = perform(self._step, self._manager.__enter__, is_library=True)
        here.blocks.append(self._step)
        return result

    def __exit__(self, *error: Any) -> Any:
        if self._step in here.blocks:
            here.blocks.remove(self._step)
        return self._manager.__exit__(*error)


class Running:
    """Spans a function's body. Only a call from the library opens a scope."""

    def __init__(self, site: int, *values: Any) -> None:
        self._scope = _enter(site, values, sys._getframe(1))

    def __enter__(self) -> None:
        pass

    def __exit__(self, error: Any, *_: Any) -> None:
        if self._scope:
            callbacks.leave(self._scope, has_raised=error is not None)


def _enter(site: int, values: Any, frame: types.FrameType) -> Optional[Scope]:
    caller = open_call()
    if caller is None:
        return None
    scope = callbacks.enter(sites[site], frame.f_code, values, caller)
    scope.frame = id(frame)
    return scope


def returned(site: int, value: Any) -> Any:
    scope = here.scopes[-1]
    if scope.frame == id(sys._getframe(1)):
        callbacks.note_result(scope, value)
    return value


def entered(site: int, *values: Any) -> Optional[Scope]:
    """Tap the start of a lambda."""
    return _enter(site, values, sys._getframe(1))


def left(site: int, scope: Optional[Scope], value: Any) -> Any:
    """Tap the end of a lambda."""
    if scope:
        callbacks.note_result(scope, value)
        callbacks.leave(scope, has_raised=False)
    return value


def yielded(site: int, value: Any) -> Any:
    code = sys._getframe(1).f_code
    if definitions.is_a_given_generator(code):
        writer = Writer()
        definitions.yields[code] = writer.code(writer.write(value))
        definitions.yield_counts[code] += 1
    return value


class Importing:
    """Spans an import from the library, and learns the names that it gives."""

    def __init__(self, site: int) -> None:
        self._site, self._frame = sites[site], sys._getframe(1)

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: Any, error: Any, _: Any) -> None:
        statement = self._site.node
        module = getattr(statement, "module", "")
        aliases = [alias for alias in statement.names if is_of_the_library(module or alias.name)]
        if error is None:
            for alias in aliases:
                self._learn(module, alias)
        elif not open_call():
            listed = ", ".join(alias.name for alias in aliases)
            text = f"from {module} import {listed}" if module else f"import {listed}"
            fail(begin("store", Code(text), self._site), error)

    def _learn(self, module: str, alias: ast.alias) -> None:
        if not module:
            path = alias.name if alias.asname else alias.name.partition(".")[0]
            found = {"": self._frame.f_locals.get(alias.asname or path)}
            module = path
        elif alias.name == "*":
            found = {k: v for k, v in vars(sys.modules[module]).items() if not k.startswith("_")}
        else:
            found = {alias.name: self._frame.f_locals.get(alias.asname or alias.name)}
        for name, value in found.items():
            if not sorting.is_plain(value):
                steps.names.add(value, library_name(module, name))
