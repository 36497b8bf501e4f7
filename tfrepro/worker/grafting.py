"""Puts another release's definitions into a running TensorFlow. Every patch starts with a copy."""

import ast
import contextlib
import gc
import importlib
import linecache
import re
import sys
import types
from typing import Any, Dict, Iterator, List, Tuple

_LIBRARIES = ("tensorflow", "keras", "tf_keras")
_live: Dict[Tuple[str, int], List[Any]] = {}  # functions, by file and line


def require(**versions: str) -> None:
    for package, wanted in versions.items():
        found = importlib.import_module(package).__version__
        # One version has several spellings: 2.1.0-rc0 and 2.1.0rc0, 2.5.0-dev1 and 2.5.0.dev1.
        if re.findall(r"\d+|[a-z]+", found) != re.findall(r"\d+|[a-z]+", wanted):
            raise ImportError(f"This patch is for {package} {wanted}, not {found}: remove it.")


def find_functions(*modules: str) -> None:
    """Find theirs, wherever a decorator or a registry has put them."""
    for referrer in gc.get_referrers(*(vars(_module(name)) for name in modules)):
        if type(referrer) is types.FunctionType:
            place = (referrer.__code__.co_filename, referrer.__code__.co_firstlineno)
            _live.setdefault(place, []).append(referrer)


def replace(module: str, name: str, line: int, source: str) -> None:
    """Change the function at that line in place, so that all who hold it get the change."""
    new = _execute(module, name, source, decorated=False)
    for old in _live.get((_module(module).__file__, line), ()):
        if old.__code__.co_name != new.__code__.co_name:
            continue
        if old.__code__.co_freevars != new.__code__.co_freevars:  # only one of them calls super()
            define(module, name, source)
            return
        _swap_closures(old.__code__, new.__code__)
        old.__code__, old.__defaults__ = new.__code__, new.__defaults__
        old.__kwdefaults__ = new.__kwdefaults__


def define(module: str, name: str, source: str) -> None:
    """Run a definition with its decorators, and put it wherever the old one was exported."""
    owner, attribute = _owner(module, name)
    old = vars(owner).get(attribute)
    with _registering_anew():
        new = _execute(module, name, source, decorated=True)
    setattr(owner, attribute, new)
    if callable(old):
        for other in [m for key, m in list(sys.modules.items()) if key.startswith(_LIBRARIES)]:
            names = getattr(other, "__dict__", {})
            if ".gen_" not in names.get("__name__", ""):  # the new one may wrap that very op
                names.update({key: new for key, value in names.items() if value is old})


def provide(module: str, name: str, source: str) -> None:
    """Define what the other definitions use, if this release lacks it."""
    owner, attribute = _owner(module, name)
    if attribute and attribute not in vars(owner):
        with contextlib.suppress(ImportError):  # native code, which may never be called
            define(module, name, source)


def renew(module: str, name: str, source: str) -> None:
    """Give an object that was made at the import the state that its class now gives it."""
    vars(getattr(_module(module), name)).update(vars(_execute(module, name, source, False)))


def remove(module: str, name: str) -> None:
    """Take away a method that overrides another, or a property that would hide an attribute."""
    owner, attribute = _owner(module, name)
    overrides = any(hasattr(base, attribute) for base in owner.__bases__)
    if overrides or attribute.startswith("__") or isinstance(vars(owner)[attribute], property):
        delattr(owner, attribute)


def _module(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ImportError:
        package, _, last = name.rpartition(".")
        sys.modules[name] = created = types.ModuleType(name)
        created.__path__ = []
        setattr(_module(package), last, created)
        return created


def _owner(module: str, name: str) -> Tuple[Any, str]:
    owner = _module(module)
    *classes, attribute = name.split(".")
    for class_name in classes:
        owner = getattr(owner, class_name)
    return owner, attribute


def _execute(module: str, name: str, source: str, decorated: bool) -> Any:
    names, (owner, attribute) = vars(_module(module)), _owner(module, name)
    if "." in name:  # with the class's name for private attributes, and its cell for super()
        header = f"class {name.split('.')[-2]}:\n def _body(__class__):\n"
    else:
        header = "if True:\n" if source.lstrip("\n").startswith(" ") else ""
    file, text = f"<patch {module} {name}>", header + source
    linecache.cache[file] = (len(text), None, text.splitlines(True), file)  # AutoGraph reads it
    tree: Any = ast.parse(text, file)
    for node in ast.walk(tree):  # annotations may name what this release lacks
        if isinstance(node, (ast.arg, ast.FunctionDef)):
            setattr(node, "annotation" if isinstance(node, ast.arg) else "returns", None)
    body = tree.body[0].body[0].body if "." in name else tree.body[0].body if header else tree.body
    if not decorated:
        body[0].decorator_list = []
    if "." not in name:
        made = names if decorated else {}
        exec(compile(tree, file, "exec"), names, made)
        return made[attribute]
    # Decorators, defaults and constants see the class's names, and the method's own code does not.
    outer = [*getattr(body[0], "decorator_list", ()), getattr(body[0], "args", body[0])]
    used = {node.id for part in outer for node in ast.walk(part) if isinstance(node, ast.Name)}
    known = "".join(f"{name} = vars(__class__)[{name!r}]\n" for name in used & set(vars(owner)))
    body[:] = [*ast.parse(known).body, *body, *ast.parse("return locals()").body]
    made = {}
    exec(compile(tree, file, "exec"), names, made)
    found = vars(made.popitem()[1])["_body"](owner)
    return found.get(attribute, found.get(f"_{owner.__name__.lstrip('_')}{attribute}"))


def _swap_closures(old: types.CodeType, new: types.CodeType) -> None:
    """Point the wrappers that a decorator has already made at the new function."""
    inner = {
        constant.co_name: constant
        for constant in new.co_consts
        if isinstance(constant, types.CodeType)
    }
    for code in old.co_consts:
        if isinstance(code, types.CodeType) and code.co_name in inner:
            other = inner[code.co_name]
            _swap_closures(code, other)
            for function in _live.get((code.co_filename, code.co_firstlineno), ()):
                if function.__code__ is code and code.co_freevars == other.co_freevars:
                    function.__code__ = other


@contextlib.contextmanager
def _registering_anew() -> Iterator[None]:
    """Let a gradient be registered again, which TensorFlow otherwise refuses."""
    registry = _module("tensorflow.python.framework.registry").Registry
    register = registry.register

    def replacing(self: Any, candidate: Any, name: Any = None) -> None:
        self._registry.pop(name or candidate.__name__, None)
        register(self, candidate, name)

    registry.register = replacing
    try:
        yield
    finally:
        registry.register = register
