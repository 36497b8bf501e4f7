"""Where each variable of a script is bound and used."""

import ast
import builtins
import functools
from collections import defaultdict
from collections.abc import Callable, Iterator

Variable = tuple[ast.AST, str]  # its scope, and its name

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
DEFINITIONS = (*FUNCTIONS, ast.ClassDef)
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_PREDEFINED = {*dir(builtins), "__file__", "__class__", "__builtins__", "__annotations__"} - {"_"}


def statements_in(node: ast.AST) -> list[ast.stmt]:
    """List the statements in a node: outer ones first, and `node` too if it is one."""
    return [inner for inner in ast.walk(node) if isinstance(inner, ast.stmt)]


def own_nodes(node: ast.AST) -> Iterator[ast.AST]:
    """Give a statement and its expressions, without the statements in its blocks."""
    yield node
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.stmt):
            yield from own_nodes(child)


def root_of(node: ast.AST) -> ast.AST:
    """Give the node that an expression starts from: in `a.b(c)[d]`, that of `a`."""
    while isinstance(node, ast.Attribute | ast.Subscript | ast.Call):
        node = node.func if isinstance(node, ast.Call) else node.value
    return node


def _name_bound_by(node: ast.AST) -> str | None:
    match node:
        case ast.Name(id=name, ctx=ast.Store()) | ast.arg(arg=name):
            return name
        case ast.alias():
            return node.asname or node.name.partition(".")[0]
    named = (*DEFINITIONS, ast.ExceptHandler, ast.MatchAs, ast.MatchStar)
    return node.name if isinstance(node, named) else None


class Names:
    """The variables of a module, by scope."""

    def __init__(self, tree: ast.Module) -> None:
        self.tree = tree
        self.parent: dict[ast.AST, ast.AST] = {}
        for node in ast.walk(tree):
            for child in ast.iter_child_nodes(node):
                self.parent[child] = node
        self.variable: dict[ast.AST, Variable] = {}  # of each node that binds or uses one
        self.bindings: dict[Variable, list[ast.AST]] = defaultdict(list)
        self.uses: dict[Variable, list[ast.Name]] = defaultdict(list)
        # Those of statements are kept, since a long chain of `elif` is as deep as it is long.
        self._scopes: dict[ast.AST, ast.AST] = {}
        for node in self.parent:
            if isinstance(node, ast.stmt):
                self._scopes[node] = self.scope_of(node)
        binders = [(node, name) for node in self.parent if (name := _name_bound_by(node))]
        self._local = {(self.scope_of(node), name) for node, name in binders}
        for node in self.parent:
            if isinstance(node, ast.Global | ast.Nonlocal):
                self._local -= {(self.scope_of(node), name) for name in node.names}
        for node, name in binders:
            self.bindings[self._resolve(node, name)].append(node)
        for node in self.parent:
            if isinstance(node, ast.Name) and self._is_read(node):
                self.uses[self._resolve(node, node.id)].append(node)

    def _is_read(self, node: ast.Name) -> bool:
        return isinstance(self.parent[node], ast.AugAssign) or not isinstance(node.ctx, ast.Store)

    def _resolve(self, node: ast.AST, name: str) -> Variable:
        scope = self.scope_of(node)
        while scope is not self.tree and (scope, name) not in self._local:
            scope = self.scope_of(scope)
            while isinstance(scope, ast.ClassDef):  # a method does not see its class's names
                scope = self.scope_of(scope)
        self.variable[node] = (scope, name)
        return scope, name

    def ancestors(self, node: ast.AST) -> Iterator[ast.AST]:
        while node in self.parent:
            yield (node := self.parent[node])

    def scope_of(self, node: ast.AST) -> ast.AST:
        """Decorators, defaults and base classes belong to the scope outside."""
        child = node
        while child in self.parent and child not in self._scopes:
            outer = self.parent[child]
            if isinstance(outer, (*DEFINITIONS, ast.Lambda)):
                in_body = isinstance(child, ast.stmt) or child is outer.body
                if in_body or isinstance(node, ast.arg):
                    return outer
            elif isinstance(outer, _COMPREHENSIONS):
                return outer
            child = outer
        return self._scopes.get(child, self.tree)

    def inside(self, is_outer: Callable[[ast.AST], object]) -> set[ast.AST]:
        """Collect the nodes that have such a node above them."""
        outers, found = set(filter(is_outer, (self.tree, *self.parent))), set()
        for node, parent in self.parent.items():  # outer ones come first
            if parent in outers or parent in found:
                found.add(node)
        return found

    def statement_of(self, node: ast.AST) -> ast.stmt:
        while not isinstance(node, ast.stmt):
            node = self.parent[node]
        return node

    def read_by(self, statement: ast.stmt) -> set[Variable]:
        names = (node for node in own_nodes(statement) if isinstance(node, ast.Name))
        return {self.variable[name] for name in names if self._is_read(name)}

    @functools.cached_property
    def defined(self) -> set[str]:
        """The global names that it binds."""
        return {name for (scope, name), by in self.bindings.items() if scope is self.tree and by}

    @functools.cached_property
    def undefined(self) -> set[str]:
        """The names that it reads and never binds, unless by `import *`."""
        return {
            name for scope, name in self.uses if not self.bindings.get((scope, name))
        } - _PREDEFINED

    def module_of(self, node: ast.AST) -> str | None:
        """Name the package that an expression such as `tf.nn.relu(x)` starts from, if any."""
        variable = self.variable.get(root_of(node))
        return self._modules.get(variable) if variable else None

    @functools.cached_property
    def _modules(self) -> dict[Variable, str]:
        found: dict[Variable, str] = {}
        for variable, binders in self.bindings.items():
            for binder in binders:
                if isinstance(binder, ast.alias):
                    module = getattr(self.parent[binder], "module", None) or binder.name
                    found.setdefault(variable, module.partition(".")[0])
        return found

    def alias_of(self, *modules: str) -> str | None:
        """Give the name under which the script imports one of these modules."""
        for statement in self.tree.body:
            for alias in statement.names if isinstance(statement, ast.Import) else ():
                if alias.name in modules:
                    return alias.asname or alias.name
        return None
