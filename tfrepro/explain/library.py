"""The Python source of TensorFlow and Keras as one release installs it, and what of it ran."""

import ast
import functools
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from tfrepro.source.names import DEFINITIONS, FUNCTIONS
from tfrepro.source.script import Source

PACKAGES = ("tensorflow", "keras", "tf_keras")
_CORE = "tensorflow_core"  # where 1.15 to 2.1 keep what is imported as tensorflow.python
# These only mirror native code, and mean nothing beside another release's.
_BINDINGS = re.compile(r"(^|\.)(gen_\w+|_?pywrap\w*|\w+_pb2|_api\..*)$")


@dataclass(frozen=True, eq=False)
class Definition:
    """A function, class, constant or import, of a module or of a class."""

    module: "Module"
    key: str  # such as Layer.call, or Layer.dtype#2 for the second of that name
    node: ast.stmt
    alias: ast.alias | None = None  # of an import, the one that binds it

    @property
    def name(self) -> str:
        return self.key.partition("#")[0]

    @property
    def owner(self) -> str:
        return self.name.rpartition(".")[0]

    @property
    def attribute(self) -> str:
        return self.name.rpartition(".")[2]

    @property
    def is_function(self) -> bool:
        return isinstance(self.node, FUNCTIONS)

    @property
    def line(self) -> int:
        """Where it starts, as its code object has it."""
        return min(node.lineno for node in [self.node, *getattr(self.node, "decorator_list", ())])

    @property
    def source(self) -> str:
        if self.alias:
            origin, name = self.imported
            spelled = f"{name} as {self.alias.asname}" if self.alias.asname else name
            return f"from {origin} import {spelled}\n" if origin else f"import {spelled}\n"
        return "".join(
            f"{line}\n" for line in self.module.lines[self.line - 1 : self.node.end_lineno]
        )

    @property
    def imported(self) -> tuple[str, str]:
        """The module that an import takes from, if any, and the name that it takes."""
        assert self.alias
        if not isinstance(self.node, ast.ImportFrom):
            return "", self.alias.name
        parts = self.module.name.split(".")
        if self.module.path.stem == "__init__":
            parts.append("__init__")
        above = parts[: -self.node.level] if self.node.level else []
        return ".".join([*above, *filter(None, [self.node.module])]), self.alias.name

    @functools.cached_property
    def mentions(self) -> list[tuple[str, ...]]:
        """Each `a.b.c` in it. One that starts at a call or an index has "" for its root."""
        return list(dict.fromkeys(_chains(self.node)))


class Module:
    """One file of a release's Python code."""

    def __init__(self, name: str, site: Path, path: Path) -> None:
        self.name, self.path, self.file = name, path, path.relative_to(site).as_posix()
        self.source = Source(path, path.read_bytes())

    @functools.cached_property
    def lines(self) -> list[str]:
        return self.source.text.split("\n")

    @functools.cached_property
    def definitions(self) -> dict[str, Definition]:
        found: dict[str, Definition] = {}
        for name, node, alias in _bindings(self.source.tree.body if self.source.tree else [], ""):
            key, count = name, 1
            while key in found and isinstance(node, FUNCTIONS):  # a setter, or in another branch
                count += 1
                key = f"{name}#{count}"
            # After `f = wrap(f)`, it is still the function that has the code.
            if key not in found or not isinstance(found[key].node, DEFINITIONS):
                found[key] = Definition(self, key, node, alias)
        return found

    @functools.cached_property
    def set_up_by(self) -> list[Definition]:
        """Its own functions that it calls, with no arguments, as it is imported."""
        called = []
        for node in self.source.tree.body if self.source.tree else []:
            match node:
                case ast.Expr(value=ast.Call(func=ast.Name(id=name), args=[], keywords=[])):
                    called.append(name)
        return [self.definitions[name] for name in called if name in self.definitions]

    def functions_at(self, lines: Iterable[int]) -> list[Definition]:
        """List the functions that hold these lines. A nested one is a part of the outer."""
        return [
            definition
            for definition in self.definitions.values()
            if definition.is_function
            and any(definition.line <= n <= (definition.node.end_lineno or 0) for n in lines)
        ]


class Library:
    """The Python code of one release, with what of it was seen to run."""

    def __init__(self, sites: Iterable[Path]) -> None:
        self._sites = [site for site in sites if site.is_dir()]
        self._modules: dict[str, Module | None] = {}
        self.ran: dict[str, set[int]] = defaultdict(set)  # by module, the lines of its functions
        self.others: set[str] = set()  # the other top-level modules whose code ran

    def note_call(self, file: str, line: int) -> None:
        site = next((folder for folder in self._sites if file.startswith(f"{folder}/")), None)
        if site is None or not file.endswith(".py"):
            return
        top, *rest = Path(file).relative_to(site).with_suffix("").parts
        name = ".".join(["tensorflow" if top == _CORE else top, *rest]).removesuffix(".__init__")
        if top in (*PACKAGES, _CORE):
            self.ran[name].add(line)
        else:
            self.others.add(top)

    def module(self, name: str) -> Module | None:
        """Give the module of this name, if it can give or take a graft."""
        if name not in self._modules:
            is_ours = name.partition(".")[0] in PACKAGES and not _BINDINGS.search(name)
            self._modules[name] = next(self._candidates(name), None) if is_ours else None
        return self._modules[name]

    def _candidates(self, name: str) -> Iterator[Module]:
        path = name.replace(".", "/")
        for site in self._sites:
            for stem in (re.sub(r"^tensorflow(?=/)", _CORE, path), path):
                for file in (site / f"{stem}.py", site / stem / "__init__.py"):
                    if file.is_file():
                        yield Module(name, site, file)

    def find(self, module: str, key: str) -> Definition | None:
        found = self.module(module)
        return found.definitions.get(key) if found else None

    def binding(self, module: str, name: str) -> Definition | None:
        """Make an import of the generated op of that name, from those that the module uses."""
        if not (found := self.module(module)):
            return None
        imports = (binding.imported for binding in found.definitions.values() if binding.alias)
        for origin in (f"{package}.{last}".removesuffix(".*") for package, last in imports):
            files = self._candidates(origin) if ".gen_" in origin else ()
            if any(f"\ndef {name}(" in file.source.text for file in files):
                node = ast.ImportFrom(origin, [alias := ast.alias(name)], 0)
                return Definition(found, name, node, alias)
        return None

    def functions_that_ran(self, module: str) -> list[Definition]:
        found = self.module(module)
        return found.functions_at(self.ran[module]) if found and module in self.ran else []


def _bindings(
    body: list[ast.stmt], prefix: str
) -> Iterator[tuple[str, ast.stmt, ast.alias | None]]:
    for node in body:
        match node:
            case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name):
                yield prefix + name, node, None
            case ast.ClassDef(name=name):
                yield prefix + name, node, None
                yield from _bindings(node.body, f"{prefix}{name}.")
            case ast.Assign(targets=[ast.Name(id=name)]):
                yield prefix + name, node, None
            case ast.AnnAssign(target=ast.Name(id=name), value=ast.expr()):
                yield prefix + name, node, None
            case ast.Import(names=aliases) | ast.ImportFrom(names=aliases):
                for alias in aliases:
                    yield prefix + (alias.asname or alias.name.partition(".")[0]), node, alias
            case ast.If():
                yield from _bindings([*node.body, *node.orelse], prefix)
            case ast.Try() | ast.With():
                yield from _bindings(node.body, prefix)


def _chains(node: ast.AST, tail: tuple[str, ...] = ()) -> Iterator[tuple[str, ...]]:
    if isinstance(node, ast.Attribute):
        yield from _chains(node.value, (node.attr, *tail))
    elif isinstance(node, ast.Name):
        yield (node.id, *tail)
    else:
        if tail:
            yield ("", *tail)
        unused = (getattr(node, "annotation", None), getattr(node, "returns", None))
        for child in ast.iter_child_nodes(node):
            if child not in unused:
                yield from _chains(child)
