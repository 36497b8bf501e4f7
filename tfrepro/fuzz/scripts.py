"""Writes a finding as a script that needs nothing but TensorFlow, and fails under plain Python."""

import itertools
import json
import re
import textwrap
from pathlib import Path

import numpy as np

from tfrepro.fuzz.dtypes import name_of
from tfrepro.fuzz.ops.op import Array
from tfrepro.fuzz.oracles import Fault, Oracle
from tfrepro.fuzz.program import Program, walk
from tfrepro.fuzz.render import Code, number
from tfrepro.fuzz.setups import Execution
from tfrepro.fuzz.tolerance import Allowed
from tfrepro.output import files
from tfrepro.source.rewriting import formatted

IMPORTS = "import numpy as np\nimport tensorflow as tf\n"
_IMPORT = re.compile(r"(?m)^import (\w+)\n")
# Of numbers only: a line may not be broken inside a string.
_LONG_ARRAY = re.compile(
    r"(?<=np\.array\()\[(?:[-+.,()\[\] \dej]|np\.inf|np\.nan|True|False){60,}\](?=, )"
)
_WIDTH = 88
_LONGEST_SHOWN = 12  # elements of an output
_SYMPTOMS = {"crash": r"^(SIG|Exit)", "hang": r"^(Timeout|OutOfMemory)"}
COMPLAINTS = {
    "value": "gives a wrong value",
    "disagreement": "gives another value",
    "shape": "gives a wrong shape or type",
    "static shape": "has a false static shape",
    "exception": "raises an error",
    "crash": "crashes",
    "hang": "never ends",
}


def assemble(
    title: str, story: str, setup: Execution, body: str, modules: tuple[str, ...] = ()
) -> str:
    """Put a finding's script together.

    `title` and `story` are our own words, with no message of TensorFlow's in them.
    """
    modules += tuple(_IMPORT.findall(body))
    body = _IMPORT.sub("", body)
    parts = [f'"""{title}.\n\n{textwrap.fill(story, 100)}\n"""']
    parts += [
        "\n".join(f"import {name}" for name in sorted({*modules, *["os"][: len(setup.variables)]}))
    ]
    parts += [f'os.environ["{name}"] = "{value}"' for name, value in setup.variables.items()]
    gap = "\n\n" if body.startswith(("def ", "@")) else "\n"
    parts += [IMPORTS + gap + body.strip() + "\n"]
    return re.sub(r"\n{4,}", "\n\n\n", "\n\n".join(filter(None, parts)))


def save_script(folder: Path, stem: str, text: str) -> Path:
    """Write a script beside any earlier one of that name, and never over it."""
    for copy in itertools.count(1):
        path = folder / (f"{stem}.py" if copy == 1 else f"{stem}_{copy}.py")
        try:
            path.touch(exist_ok=False)
        except FileExistsError:
            if path.is_file() and path.read_bytes() == files.scrubbed(path.name, text.encode()):
                break
        else:
            files.write_script(path, text.encode())
            break
    return path


def symptom_of(fault: Fault) -> str:
    """Give the pattern for the way in which the fault's script must fail."""
    if fault.kind == "exception":
        return "^" + re.escape(fault.error)
    return _SYMPTOMS.get(fault.kind, "^AssertionError")


def renumbered(body: str, program: Program) -> str:
    """Number the names anew, since shrinking leaves gaps and turns results into inputs."""
    names = {given.name: f"x{number}" for number, given in enumerate(program.inputs)}
    names |= {
        statement.name: f"t{number}" for number, statement in enumerate(walk(program.statements))
    }
    return re.sub(r"\b[xt]\d+(?=_|\b)", lambda name: names.get(name[0], f"x_{name[0]}"), body)


def tidied(text: str) -> str:
    """Format a script, but keep arrays dense, where the formatter would give each number a line."""
    arrays: list[str] = []

    def hide(array: re.Match[str]) -> str:
        arrays.append(array[0])
        return "_" * _WIDTH  # too long for any line, so it gets one of its own

    def restore(place: re.Match[str]) -> str:
        first, rest = place[1], place[1] + "    "
        return textwrap.fill(arrays.pop(0), _WIDTH, initial_indent=first, subsequent_indent=rest)

    hidden = _LONG_ARRAY.sub(hide, text)
    return re.sub(rf"(?m)^( *)_{{{_WIDTH}}}", restore, formatted(hidden.encode()).decode())


def checking(code: Code, fault: Fault, oracle: Oracle) -> str:
    """Write the program, and the assertion that it fails."""
    lines = [code.prepare, f"results = {code.step}", f"found = results[{fault.output}]"]
    if fault.kind == "static shape":
        lines += [
            f"claimed = {code.static_shapes}[{fault.output}]",
            'assert claimed.is_compatible_with(found.shape), f"{claimed} is really {found.shape}"',
        ]
    elif fault.kind in ("value", "disagreement"):
        lines += _value_check(oracle.allowed[fault.output], fault.element)
    elif fault.kind != "crash":
        best = oracle.expected[fault.output]
        lines += [
            f'expected = ({best.shape}, "{name_of(best)}")',
            "got = (found.shape, tf.as_dtype(found.dtype).name)",
            'assert got == expected, f"got {got} for {expected}"',
        ]
    return "\n".join(lines)


def _value_check(allowed: Allowed, element: tuple[int, ...]) -> list[str]:
    low, high, best = allowed.low[element], allowed.high[element], allowed.value[element]
    tests = []
    if low == high:
        tests += [f"value == {number(low)}"]
    elif np.iscomplexobj(best):
        for part, ends in {"real": (low.real, high.real), "imag": (low.imag, high.imag)}.items():
            tests += ["{1} <= value.{0} <= {2}".format(part, *_short_bounds(*map(float, ends)))]
        tests = [" and ".join(tests)]
    elif low < high:
        low, high = _short_bounds(float(low), float(high))
        tests += [f"{number(low)} <= float(value) <= {number(high)}"]
    tests += ["np.isnan(value)"] if allowed.nan[element] else []
    index = ", ".join(map(str, element)) or "()"
    message = json.dumps(f" for {best!s}" + (f" at [{index}]" if element else ""))
    lines = [
        f"value = found[{index}]",
        f'assert {" or ".join(tests)}, f"got {{value!s}}" {message}',
    ]
    return _whole(allowed.value) + lines


def _whole(best: Array) -> list[str]:
    if not 1 < best.size <= _LONGEST_SHOWN or (best != best).any():
        return []
    shown = np.array2string(best, separator=", ", max_line_width=1000)
    return [f"# It should be {' '.join(shown.split())}."]


def _short_bounds(low: float, high: float) -> tuple[float, float]:
    """Round outwards, by much less than the width."""
    width = high - low
    if not np.isfinite(width):
        return low, high
    digits = 2 - int(np.floor(np.log10(width)))
    return min(low, round(low - width / 50, digits)), max(high, round(high + width / 50, digits))
