"""What can be told of Python source, even of source that does not parse."""

import ast
import builtins
import functools
import re
import symtable
import warnings
from dataclasses import dataclass

SINGLE_CURLY, DOUBLE_CURLY = "\u2018\u2019", "\u201c\u201d\u201e"

# The standard tokenizer gives up on the very text that has to be mended here.
STRING_OR_COMMENT = re.compile(
    rf"""
    (?=[\#"'{SINGLE_CURLY}{DOUBLE_CURLY}]) (?:
      (?P<comment>\#[^\n]*)
    | (?P<long>\"\"\"(?:\\.|[^\\])*?(?:\"\"\"|\Z) | '''(?:\\.|[^\\])*?(?:'''|\Z))
    | (?P<short>"(?:\\.|[^\\"\n])*+" | '(?:\\.|[^\\'\n])*+')
    | (?P<curly>
          [{DOUBLE_CURLY}]{{3}}.{{0,5000}}?[{DOUBLE_CURLY}]{{3}}
        | ["{DOUBLE_CURLY}][^"{DOUBLE_CURLY}\n]*+["{DOUBLE_CURLY}]
        | ['{SINGLE_CURLY}][^'{SINGLE_CURLY}\n]*+['{SINGLE_CURLY}]
      )
    )
    """,
    re.VERBOSE | re.DOTALL,
)
UNPARSABLE = (SyntaxError, ValueError, RecursionError, MemoryError)
_ALWAYS_DEFINED = {*vars(builtins), "__file__", "__builtins__", "__annotations__"} - {"_"}


@functools.lru_cache(maxsize=4)  # each repair asks again
def masked(code: str) -> str:
    """The same length, with each string as a row of quotes and each comment as spaces."""
    return STRING_OR_COMMENT.sub(lambda m: (" " if m["comment"] else '"') * len(m[0]), code)


def open_brackets(mask: str) -> int:
    return sum(map(mask.count, "([{")) - sum(map(mask.count, ")]}"))


def parse(code: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(code)
    except UNPARSABLE:
        return None


def syntax_error(code: str) -> str | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(code, "repro.py", "exec", dont_inherit=True)
    except SyntaxError as error:
        return f"line {error.lineno}: {error.msg}"
    except UNPARSABLE:
        return "it is nested too deeply"
    return None


def is_program(code: str) -> bool:
    """Printed values often parse too, but they import, define and call nothing."""
    doing = r"(?m)^[ \t]*(?:import|from|def|class|assert|raise) |[\w\])]\(|\btf\.\w"
    return bool(re.search(doing, masked(code)))


def imported_modules(code: str) -> list[str]:
    """Dotted names, in order of appearance."""
    found = []
    for node in ast.walk(tree) if (tree := parse(code)) else ():
        if isinstance(node, ast.Import):
            found += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            found.append(node.module)
    return list(dict.fromkeys(found))


@dataclass(frozen=True)
class Names:
    defined: frozenset[str] = frozenset()
    undefined: frozenset[str] = frozenset()


def names_of(code: str) -> Names:
    """The global names that it binds, and those that it reads and never binds."""
    try:
        with warnings.catch_warnings(action="ignore"):
            module = symtable.symtable(code, "repro.py", "exec")
    except UNPARSABLE:
        return Names()
    defined, read, scopes = set(), set(), [module]
    while scopes:
        scope = scopes.pop()
        scopes += scope.get_children()
        for symbol in scope.get_symbols():
            # `is_global` alone takes the locals of a function that is called "top" for globals.
            if scope is module or symbol.is_declared_global() or not symbol.is_local():
                if symbol.is_assigned() or symbol.is_imported():
                    defined.add(symbol.get_name())
                if symbol.is_referenced() and not symbol.is_free():
                    read.add(symbol.get_name())
    return Names(frozenset(defined), frozenset(read - defined - _ALWAYS_DEFINED))
