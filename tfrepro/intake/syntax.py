"""What can be told of Python source, even of source that does not parse."""

import ast
import functools
import re

from tfrepro.source.names import Names
from tfrepro.source.parsing import check_syntax, parse

SINGLE_CURLY, DOUBLE_CURLY = "\u2018\u2019", "\u201c\u201d\u201e"

# The standard tokenizer gives up on the very text that has to be mended here.
STRING_OR_COMMENT = re.compile(
    rf"""
    (?=[\#"'{SINGLE_CURLY}{DOUBLE_CURLY}]) (?:
      (?P<comment>\#[^\n]*)
    | (?P<long>\"\"\"(?:\\.|[^\\])*?(?:\"\"\"|\Z) | '''(?:\\.|[^\\])*?(?:'''|\Z))
    | (?P<short>"(?>(?:\\.|[^\\"\n])*)" | '(?>(?:\\.|[^\\'\n])*)')
    | (?P<curly>
          [{DOUBLE_CURLY}]{{3}}.{{0,5000}}?[{DOUBLE_CURLY}]{{3}}
        | ["{DOUBLE_CURLY}][^"{DOUBLE_CURLY}\n]*+["{DOUBLE_CURLY}]
        | ['{SINGLE_CURLY}][^'{SINGLE_CURLY}\n]*+['{SINGLE_CURLY}]
      )
    )
    """,
    re.VERBOSE | re.DOTALL,
)


@functools.lru_cache(maxsize=4)  # each repair asks again
def masked(code: str) -> str:
    """Turn each string into a row of quotes and each comment into spaces, of equal length."""
    return STRING_OR_COMMENT.sub(lambda m: (" " if m["comment"] else '"') * len(m[0]), code)


def open_brackets(mask: str) -> int:
    return sum(map(mask.count, "([{")) - sum(map(mask.count, ")]}"))


def syntax_error(code: str) -> str | None:
    try:
        check_syntax(code)
    except SyntaxError as error:
        return f"line {error.lineno}: {error.msg}"
    except (ValueError, RecursionError, MemoryError):
        return "it is nested too deeply"
    return None


def is_program(code: str) -> bool:
    """Say whether the code imports, defines or calls something. Printed values do not."""
    doing = r"(?m)^[ \t]*(?:import|from|def|class|assert|raise) |[\w\])]\(|\btf\.\w"
    return bool(re.search(doing, masked(code)))


def imported_modules(code: str) -> list[str]:
    """List the dotted names of the modules that the code imports."""
    found = []
    for node in ast.walk(tree) if (tree := parse(code)) else ():
        if isinstance(node, ast.Import):
            found += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            found.append(node.module)
    return list(dict.fromkeys(found))


@functools.lru_cache(maxsize=2)
def names_of(code: str) -> Names:
    """Find a script's names. One that does not parse has none."""
    return Names(parse(code) or ast.Module([], []))
