"""Tells the failures that TensorFlow is not to blame for, and names what was missing."""

import ast
import itertools
import re
import sys
from collections.abc import Iterable, Iterator
from dataclasses import replace

from tfrepro.model.symptom import NEVER_CALLED, UNDECIDED, Symptom
from tfrepro.source.script import Source

ADVICE = {
    NEVER_CALLED: "TensorFlow was never called, so it is not to blame",
    "api": "it is written for another release",
    "argument": "it needs a command-line argument (give it a default)",
    "descriptors": "the script closed a descriptor or a stream that was still in use",
    "device": "it needs a GPU or another device that is not there (see --device)",
    "eager mode": "it needs eager mode, which is off before TensorFlow 2.0",
    "file": "an input file is missing (keep it beside the script, or give --data)",
    "graph mode": "it needs graph mode, which is off from TensorFlow 2.0",
    "input": "it needs input on stdin, and trials have none",
    "network": "it needs the network, which is out of reach (--sandbox has none)",
    "package": "a module is missing (--with adds packages)",
    "program": "a program that it starts, or the folder to start it in, is missing",
    "python": "it needs a newer Python than this release has",
    "script": "the script itself is at fault",
    "variable": "it needs an environment variable (--env sets them)",
}

_KEPT_AT_EACH_END = 3000
_LONG_WORD = re.compile(r"(?<!\S)(\S{100})\S+(\S{100})")

# Searched in "Name: message".
_MESSAGES = {
    "network": r"URL fetch failure|urlopen error|[Ff]ailure in name resolution|Name or service not "
    r"known|Network is unreachable|Could(n't| not) resolve host|Max retries exceeded with url",
    "device": r"device specification '\S*[GT]PU|assigned to \S*(?i:[GT]PU):\d+ but available|"
    r"[GT]PU:\d+ unknown device|No matching devices found for '\S*[GT]PU|Please provide a TPU|"
    r"Could not satisfy device specification '\S*[GT]PU|Cannot assign .* to .*GPU:\d+ but|"
    r"Op 'Cudnn\w+'.*Registered devices: \[(XLA_)?CPU(, ?XLA_CPU)?\]|only supports? (the )?NHWC",
    "descriptors": r"^OSError: .*Bad file descriptor",
    "input": r"^EOFError: EOF when reading a line",
    "file": r"^(OSError|NotFoundError): .*(No such file or directory|not found\.$|does not exist)|"
    r"No files matched pattern|^ValueError: (File not found|No file or directory found)|"
    r"Failed to find any matching files for|^ValueError: Could not open '|"
    r"^OSError: .*Read-only file system",
    "python": r"^TypeError: ('(type|ABCMeta)' object is not subscriptable|\w+\(\) takes no keyword|"
    r"unsupported operand type\(s\) for \|: '(type|\w*GenericAlias|\w*Meta)' and)|"
    r"^AttributeError: '(str|bytes|int|dict)' object has no attribute '(remove...fix|bit_count)'",
    "program": r"^CalledProcessError: .*exit status 127\b",
    "script": r"^FixtureLookupError",
}
_NEEDS_EAGER = re.compile(
    r"(?i:eager (execution|mode))|'\w*Tensor' object has no attribute 'numpy'|not 'Tensor'|"
    r"Using a `tf.Tensor` as a Python `bool`|'Tensor' object (is not iterable|cannot be interp)|"
    r"Cannot convert a symbolic Tensor|len is not well defined|'Tensor' has no len|"
    r"'\w*Dataset\w*' object is not iterable|^AssertionError: .*Tensor[( ]['\"]\S+:\d|"
    r"passed to Tensor.__format__|^TypeError: ufunc 'isfinite' not supported"
)
_BAD_ARGUMENTS = re.compile(
    r"(?m)^\S+: error: (the following arguments|too few arguments|one of the arguments)|"
    r"^FATAL Flags parsing error|^Error: Missing (argument|option)"
)
_MISSING_NAME = re.compile(
    r"has no attribute '(\w+)'|`[\w.]*?(\w+)` (?:is not available|was removed)"
)
_MISSING_ARGUMENT = re.compile(
    r"(?:unexpected keyword argument|[Kk]eyword argument not understood:?|"
    r"(?:Unrecognized|Unknown|Invalid) keyword arguments?[^:]*:)[^\w]*(\w+)"
)
_OTHER_SIGNATURE = r"(\w+?)(?:_v\d)?\(\) (?:missing \d+ required|takes .* positional|got multiple)"
_OTHER_MODE = r"(\w+)(?:\(\))?`? is not (?:compatible with|supported when) eager execution"


def excused(
    symptom: Symptom,
    source: Source | None,
    *,
    log: str,
    lacks_eager: bool,
    missed: Iterable[str] = (),
) -> Symptom:
    """Fill in `missing` and `excuse` if need be.

    `source` is the failing statement's file, and `missed` what it was seen to fail for want of.
    """
    for missing, excuse in _excuses(symptom, source, log, lacks_eager, missed):
        return replace(symptom, missing=missing, excuse=excuse)
    return symptom


def _excuses(
    symptom: Symptom, source: Source | None, log: str, lacks_eager: bool, missed: Iterable[str]
) -> Iterator[tuple[str, str]]:
    """Give what may be missing, with its sentence. The likeliest comes first."""
    bases, seen = set(symptom.bases), str(symptom).partition(": ")[2] or symptom.name
    seen = str(symptom) if seen.isdigit() else seen  # a bare status says nothing
    if symptom.name == "Inconclusive" and "SystemExit" in bases:  # a claim's check
        yield UNDECIDED, symptom.message
    if "SkipTest" in bases:
        yield "skip", symptom.message or "the script skipped itself"
    if "SyntaxError" in bases and not symptom.raiser:
        yield "python", f"this Python cannot parse the script, and may be too old: {seen}"
    if bases & {"SystemExit", "Exit"} and (complaint := _BAD_ARGUMENTS.search(log)):
        line = log[complaint.start() :].partition("\n")[0]
        yield "argument", f"{ADVICE['argument']}: {line}"
    for missing in itertools.chain(_missing(symptom, source, lacks_eager), missed):
        if missing in ADVICE:
            yield missing, f"{ADVICE[missing]}: {seen}"
    for api in _missing_api(symptom):
        yield "api", f"this release lacks {api}: {seen}"


def _missing(symptom: Symptom, source: Source | None, lacks_eager: bool) -> Iterator[str]:
    bases, text = set(symptom.bases), f"{symptom.name}: {_ends_of(symptom.headline)}"
    if lacks_eager and (_NEEDS_EAGER.search(text) or _compares_a_symbolic_tensor(symptom, source)):
        yield "eager mode"
    if any(_calls(symptom, name) for name in re.findall(_OTHER_MODE, text)):
        yield "graph mode"
    if bases & {"ImportError", "AttributeError"} and _is_in_a_newer_python(
        f"{text} {symptom.statement}"
    ):
        yield "python"
    if bases & {"ImportError", "DistributionNotFound"}:
        yield "package"
    if "FileNotFoundError" in bases:
        yield "program" if symptom.raiser.startswith("subprocess") else "file"
    if bases & {"ConnectionRefusedError", "URLError", "gaierror"}:
        yield "network"
    yield from (missing for missing, pattern in _MESSAGES.items() if re.search(pattern, text))
    if text == "SystemExit: 2" and symptom.raiser.startswith(("argparse", "optparse", "click/")):
        yield "argument"
    if symptom.name == "SystemExit" and symptom.raiser == "absl/app.py:usage":
        yield "argument"
    if "EOFError" in bases and symptom.raiser.startswith("getpass"):
        yield "input"
    if "NameError" in bases and symptom.raised_by_script:
        yield "script"
    if source and "closed file" in text and re.search(r"std(out|err)\.close\(", source.text):
        yield "descriptors"


def _ends_of(message: str) -> str:
    """Cut a message to what the tables need. Some of their patterns take quadratic time."""
    message = _LONG_WORD.sub(r"\1...\2", message)
    if len(message) <= 2 * _KEPT_AT_EACH_END:
        return message
    return f"{message[:_KEPT_AT_EACH_END]} ... {message[-_KEPT_AT_EACH_END:]}"


def _is_in_a_newer_python(text: str) -> bool:
    """Whether our own Python may have what was asked of a standard module."""
    module = re.search(r"(?:No module named|from|^AttributeError: module) '?(\w+)", text)
    if not module or module[1] not in sys.stdlib_module_names - {"distutils", "imp"}:
        return False
    name = re.search(r"(?:attribute|import name) '(\w+)'", text)
    return not name or module[1] not in sys.modules or hasattr(sys.modules[module[1]], name[1])


def _calls(symptom: Symptom, name: str) -> bool:
    return bool(re.search(rf"\b{name}\s*\(", symptom.statement))


def _missing_api(symptom: Symptom) -> Iterator[str]:
    bases, message = symptom.bases, _ends_of(symptom.headline)
    # A None where a tensor belongs, as from a lost gradient, is a finding and no missing API.
    if "AttributeError" in bases and "'NoneType' object" not in message:
        asker = symptom.raiser.partition("/")[0]
        is_a_lookup = re.search(r"(module_wrapper|lazy_loader|deprecation_wrapper)", symptom.raiser)
        from_outside = is_a_lookup or not asker.startswith(("tensorflow", "keras", "tf_keras"))
        of_a_module = re.match(r"module '(tensorflow|keras|numpy)", message) and from_outside
        for name in map("".join, _MISSING_NAME.findall(message)):
            if of_a_module or re.search(rf"\.\s*{name}\b", symptom.statement):
                yield f"`{name}`"
    if {"TypeError", "ValueError"} & set(bases):
        for name in _MISSING_ARGUMENT.findall(message):
            if re.search(rf"\b{name}\s*=(?!=)", symptom.statement):
                yield f"the argument `{name}`"
        for name in re.findall(_OTHER_SIGNATURE, message):
            if _calls(symptom, name):
                yield f"this form of `{name}`"


def _compares_a_symbolic_tensor(symptom: Symptom, source: Source | None) -> bool:
    """Whether it is like `assert tf.add(1, 1) == 2`, which is always false in a graph."""
    if not source or re.search(r"(?i)session|\.eval\(", source.text):
        return False
    match source.statements_at(symptom.line or 0)[-1:]:
        case [ast.Assert(test=ast.Compare(left=left, ops=[ast.Eq()]))]:
            for value in _values_of(left, source) if isinstance(left, ast.Name) else [left]:
                while isinstance(value, ast.BinOp):
                    value = value.left
                is_an_op = isinstance(value, ast.Call) and re.fullmatch(
                    r"tf\.((math|nn|linalg)\.)?(?!get_|is_|as_|executing)[a-z_]+",
                    ast.unparse(value.func),
                )
                if is_an_op:
                    return symptom.name == "AssertionError"
    return False


def _values_of(name: ast.Name, source: Source) -> Iterator[ast.expr]:
    names = source.names
    for binder in names.bindings.get(names.variable[name], ()):
        if isinstance(assignment := names.parent[binder], ast.Assign):
            yield assignment.value
