"""Compiles a module so that its calls, attributes and operators pass through `taps`.

Nearly every tap hands back what it was given, or a stand-in for it, and the program's own frame
then does the work. No line moves, so tracebacks are as they were.
"""

import ast
import copy
import re
from typing import Any, Dict, Iterator, List, Set, Union

from .. import owners

TAPS = "_tfrepro_taps"  # a builtin, so that no module gains a global

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
_COMPILES_BYTECODE = re.compile(r"(attr|id)='(n?jit|g?u?vectorize)'")  # which taps would upset


class Site:
    """A place in the source, and what its syntax says."""

    def __init__(self, file: str, line: int) -> None:
        self.file, self.line = file, line
        self.is_discarded = False  # a call that is a statement, and so is made for its effect
        self.is_called = False  # an attribute that is called at once
        self.has_splat = False  # a call with **
        self.is_method = False
        self.constants: Set[Union[int, str]] = set()  # the operands that are spelled out
        self.node: Any = None  # an operator, an import, or a function's parameters
        self.runs = 0
        self.cost = 0.0


sites: List[Site] = []
sources: Dict[str, bytes] = {}  # of each file that was rewritten


def compiled(source: Any, file: str) -> Any:
    sources[file] = source
    tree = _Rewriter(file).visit(ast.parse(source, file))
    return compile(ast.fix_missing_locations(tree), file, "exec", dont_inherit=True)


def parameters_of(arguments: ast.arguments) -> List[ast.arg]:
    """List a function's parameters, in the order in which they are written."""
    positional = [*getattr(arguments, "posonlyargs", ()), *arguments.args]
    others = [arguments.vararg, *arguments.kwonlyargs, arguments.kwarg]
    return positional + [parameter for parameter in others if parameter]


def is_of_the_library(module: str) -> bool:
    return module.partition(".")[0] in owners.LIBRARIES


def _is_constant(node: Any) -> bool:
    kind = type(node).__name__
    if kind in ("UnaryOp", "Index"):
        return _is_constant(node.operand if kind == "UnaryOp" else node.value)
    if kind in ("List", "Tuple"):
        return all(map(_is_constant, node.elts))
    return kind in ("Constant", "Num", "Str", "Bytes", "NameConstant")


def _is_a_plain_path(node: ast.AST) -> bool:
    """Tell whether evaluating it twice does no harm."""
    return not any(isinstance(inner, (ast.Call, *_FUNCTIONS)) for inner in ast.walk(node))


def _own_nodes(function: ast.AST) -> Iterator[ast.AST]:
    for child in ast.iter_child_nodes(function):
        if not isinstance(child, _FUNCTIONS):
            yield child
            yield from _own_nodes(child)


def _is_a_generator(function: ast.AST) -> bool:
    return any(isinstance(node, (ast.Yield, ast.YieldFrom)) for node in _own_nodes(function))


class _Rewriter(ast.NodeTransformer):
    def __init__(self, file: str) -> None:
        self._file = file
        self._discarded: Set[ast.AST] = set()
        self._called: Set[ast.AST] = set()
        self._methods: Set[ast.AST] = set()

    def _tap(self, name: str, at: Any, *values: ast.expr, **facts: Any) -> ast.expr:
        site = Site(self._file, at.lineno)
        vars(site).update(facts)
        sites.append(site)
        function = ast.Attribute(ast.Name(TAPS, ast.Load()), name, ast.Load())
        # Python puts a method's call on the line where the method's name ends.
        vars(function).update(
            lineno=at.lineno, end_lineno=at.lineno, col_offset=0, end_col_offset=0
        )
        return ast.copy_location(
            ast.Call(function, [ast.Constant(len(sites) - 1), *values], []), at
        )

    def _operation(self, at: Any, operator: str, *operands: ast.expr) -> ast.expr:
        constants = {index for index, operand in enumerate(operands) if _is_constant(operand)}
        values = [self.visit(operand) for operand in operands]
        return self._tap("operate", at, *values, node=operator, constants=constants)

    def visit_Expr(self, node: ast.Expr) -> ast.AST:
        self._discarded.add(node.value)
        return self.generic_visit(node)

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        node.value = self._tap("on", node, self.visit(node.value), is_called=node in self._called)
        return node

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        constants = {0} if _is_constant(node.slice) else set()
        self.generic_visit(node)
        node.value = self._tap("on", node, node.value, constants=constants)
        return node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        given = [*enumerate(node.args), *((word.arg, word.value) for word in node.keywords)]
        facts = {
            "is_discarded": node in self._discarded,
            "has_splat": any(word.arg is None for word in node.keywords),
            "constants": {key for key, value in given if _is_constant(value)},
        }
        self._called.add(node.func)
        self.generic_visit(node)
        node.func = self._tap("callee", node, node.func, **facts)
        return node

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        return self._operation(node, type(node.op).__name__, node.left, node.right)

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        if _is_constant(node):
            return node
        return self._operation(node, type(node.op).__name__, node.operand)

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        if len(node.ops) > 1:
            return self.generic_visit(node)
        return self._operation(node, type(node.ops[0]).__name__, node.left, *node.comparators)

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.AST:
        if not _is_a_plain_path(node.target):
            return self.generic_visit(node)
        before = copy.deepcopy(node.target)
        before.ctx = ast.Load()
        value = self._operation(node, type(node.op).__name__ + "=", before, node.value)
        return ast.copy_location(ast.Assign([self.visit(node.target)], value), node)

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        self.generic_visit(node)
        if len(node.targets) == 1 and isinstance(node.targets[0], (ast.Tuple, ast.List)):
            node.value = self._tap("items", node, node.value)
        return node

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST:
        node.target = self.visit(node.target)
        node.value = node.value and self.visit(node.value)
        return node

    def visit_For(self, node: Any) -> ast.AST:
        self.generic_visit(node)
        node.iter = self._tap("items", node.iter, node.iter)
        return node  # type: ignore[no-any-return]

    visit_comprehension = visit_For

    def visit_With(self, node: ast.With) -> ast.AST:
        self.generic_visit(node)
        for item in node.items:
            item.context_expr = self._tap("entering", node, item.context_expr)
        return node

    def visit_Assert(self, node: ast.Assert) -> ast.AST:
        node.test = self._tap("checked", node, self.visit(node.test))
        return node

    def visit_FormattedValue(self, node: ast.FormattedValue) -> ast.AST:
        node.value = self._tap("shown", node.value, self.visit(node.value))
        return node

    def visit_Return(self, node: ast.Return) -> ast.AST:
        node.value = node.value and self._tap("returned", node, self.visit(node.value))
        return node

    def visit_Yield(self, node: ast.Yield) -> ast.AST:
        node.value = node.value and self._tap("yielded", node, self.visit(node.value))
        return node

    def visit_match_case(self, node: Any) -> Any:
        node.body = [self.visit(statement) for statement in node.body]  # a pattern takes no call
        return node

    def visit_arg(self, node: ast.arg) -> ast.AST:
        return node  # an annotation may be kept as text

    def visit_Import(self, node: Any) -> Any:
        modules = [getattr(node, "module", None) or alias.name for alias in node.names]
        if getattr(node, "level", 0) or not any(map(is_of_the_library, modules)):
            return node
        return self._block(self._tap("Importing", node, node=node), [node])

    visit_ImportFrom = visit_Import

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.AST:
        self._methods.update(node.body)
        self.generic_visit(node)
        self._tap_the_decorators(node)
        return node

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        if any(_COMPILES_BYTECODE.search(ast.dump(each)) for each in node.decorator_list):
            return node
        is_a_generator, returns, node.returns = _is_a_generator(node), node.returns, None
        self.generic_visit(node)
        node.returns = returns
        self._tap_the_decorators(node)
        start = int(ast.get_docstring(node) is not None)
        if node.body[start:] and not is_a_generator:
            node.body[start:] = [self._block(self._entrance("Running", node), node.body[start:])]
        return node

    def visit_Lambda(self, node: ast.Lambda) -> ast.AST:
        self.generic_visit(node)
        node.body = self._tap("left", node, self._entrance("entered", node), node.body)
        return node

    def _entrance(self, tap: str, function: Any) -> ast.expr:
        values = [ast.Name(each.arg, ast.Load()) for each in parameters_of(function.args)]
        is_method = function in self._methods
        return self._tap(tap, function, *values, node=function.args, is_method=is_method)

    def _tap_the_decorators(self, node: Any) -> None:
        node.decorator_list = [self._tap("callee", each, each) for each in node.decorator_list]

    def _block(self, manager: ast.expr, body: List[ast.stmt]) -> ast.stmt:
        return ast.copy_location(ast.With([ast.withitem(manager, None)], body), manager)
