"""Tells the failures that TensorFlow is not to blame for, and names what was missing."""

import ast
import itertools
import re
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from tfrepro.model import Missing, Symptom
from tfrepro.source.script import Source

_ADVICE = {
    Missing.WORK: "TensorFlow was never called, so it is not to blame",
    Missing.API: "it is written for another release",
    Missing.ARGUMENT: "it needs a command-line argument{default}",
    Missing.DESCRIPTORS: "{subject} closed a descriptor or a stream that was still in use",
    Missing.DEVICE: "it needs a GPU or another device that is not there (see --device)",
    Missing.EAGER_MODE: "it needs eager mode, which is off before TensorFlow 2.0",
    Missing.FILE: "an input file is missing (keep it beside the script, or give --data)",
    Missing.GRAPH_MODE: "it needs graph mode, which is off from TensorFlow 2.0",
    Missing.INPUT: "it needs input on stdin, and trials have none",
    Missing.NETWORK: "it needs the network, which is out of reach (--sandbox has none)",
    Missing.PACKAGE: "a module is missing ({adding} packages)",
    Missing.PROGRAM: "a program that it starts, or the folder to start it in, is missing",
    Missing.PYTHON: "it needs a newer Python than this release has",
    Missing.SCRIPT: "{subject} itself is at fault",
    Missing.VARIABLE: "it needs an environment variable (--env sets them)",
}

_KEPT_AT_EACH_END = 3000
_LONG_WORD = re.compile(r"(?<!\S)(\S{100})\S+(\S{100})")

# Searched in "Name: message".
_MESSAGES = {
    Missing.NETWORK: r"URL fetch failure|urlopen error|[Ff]ailure in name resolution|"
    r"Name or service not known|Network is unreachable|Could(n't| not) resolve host|"
    r"Max retries exceeded with url",
    Missing.DEVICE: r"device specification '\S*[GT]PU|assigned to \S*(?i:[GT]PU):\d+ but available|"
    r"[GT]PU:\d+ unknown device|No matching devices found for '\S*[GT]PU|Please provide a TPU|"
    r"Could not satisfy device specification '\S*[GT]PU|Cannot assign .* to .*GPU:\d+ but|"
    r"Op 'Cudnn\w+'.*Registered devices: \[(XLA_)?CPU(, ?XLA_CPU)?\]|only supports? (the )?NHWC",
    Missing.DESCRIPTORS: r"^OSError: .*Bad file descriptor",
    Missing.INPUT: r"^EOFError: EOF when reading a line",
    Missing.FILE: r"^(OSError|NotFoundError): .*"
    r"(No such file or directory|not found\.$|does not exist)|"
    r"No files matched pattern|^ValueError: (File not found|No file or directory found)|"
    r"Failed to find any matching files for|^ValueError: Could not open '|"
    r"^OSError: .*Read-only file system",
    Missing.PYTHON: r"^TypeError: ('(type|ABCMeta)' object is not subscriptable|"
    r"\w+\(\) takes no keyword|"
    r"unsupported operand type\(s\) for \|: '(type|\w*GenericAlias|\w*Meta)' and)|"
    r"^AttributeError: '(str|bytes|int|dict)' object has no attribute '(remove...fix|bit_count)'",
    Missing.PROGRAM: r"^CalledProcessError: .*exit status 127\b",
    Missing.SCRIPT: r"^FixtureLookupError",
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


@dataclass(frozen=True)
class Advice:
    """The words of excuses, which differ between a script and a project."""

    subject: str = "the script"
    adding: str = "--with adds"  # goes before "packages"
    default: str = " (give it a default)"  # follows "argument"

    def on(self, missing: str) -> str:
        """Say what is missing, and what to do about it. A trial may name any kind of thing."""
        if missing not in _ADVICE:
            return "it needs more"
        return _ADVICE[Missing(missing)].format_map(vars(self))


def excused(
    symptom: Symptom,
    source: Source | None,
    *,
    log: str,
    lacks_eager: bool,
    advice: Advice,
    missed: Iterable[str] = (),
) -> Symptom:
    """Fill in `missing` and `excuse` if need be.

    `source` is the failing statement's file, and `missed` what it was seen to fail for want of.
    """
    for missing, excuse in _excuses(symptom, source, log, lacks_eager, missed, advice):
        return replace(symptom, missing=missing, excuse=excuse)
    return symptom


def _excuses(
    symptom: Symptom,
    source: Source | None,
    log: str,
    lacks_eager: bool,
    missed: Iterable[str],
    advice: Advice,
) -> Iterator[tuple[Missing, str]]:
    """Give what may be missing, with its sentence. The likeliest comes first."""
    bases, seen = set(symptom.bases), symptom.gist or symptom.name
    seen = str(symptom) if seen.isdigit() else seen  # a bare status says nothing
    if symptom.name == "Inconclusive" and "SystemExit" in bases:  # a claim's check
        yield Missing.EVIDENCE, symptom.message
    if "SkipTest" in bases:
        yield Missing.SKIP, symptom.message or f"{advice.subject} skipped itself"
    if "SyntaxError" in bases and not symptom.raiser:
        yield (
            Missing.PYTHON,
            f"this Python cannot parse {advice.subject}, and may be too old: {seen}",
        )
    if bases & {"SystemExit", "Exit"} and (complaint := _BAD_ARGUMENTS.search(log)):
        line = log[complaint.start() :].partition("\n")[0]
        yield Missing.ARGUMENT, f"{advice.on(Missing.ARGUMENT)}: {line}"
    for missing in itertools.chain(_missing(symptom, source, lacks_eager), missed):
        if missing in _ADVICE:
            yield Missing(missing), f"{advice.on(missing)}: {seen}"
    for api in _missing_api(symptom):
        yield Missing.API, f"this release lacks {api}: {seen}"


def _missing(symptom: Symptom, source: Source | None, lacks_eager: bool) -> Iterator[Missing]:
    bases, text = set(symptom.bases), f"{symptom.name}: {_ends_of(symptom.headline)}"
    if lacks_eager and (_NEEDS_EAGER.search(text) or _compares_a_symbolic_tensor(symptom, source)):
        yield Missing.EAGER_MODE
    if any(_calls(symptom, name) for name in re.findall(_OTHER_MODE, text)):
        yield Missing.GRAPH_MODE
    if bases & {"ImportError", "AttributeError"} and _is_in_a_newer_python(
        f"{text} {symptom.statement}"
    ):
        yield Missing.PYTHON
    if bases & {"ImportError", "DistributionNotFound"}:
        yield Missing.PACKAGE
    if "FileNotFoundError" in bases:
        yield Missing.PROGRAM if symptom.raiser.startswith("subprocess") else Missing.FILE
    if bases & {"ConnectionRefusedError", "URLError", "gaierror"}:
        yield Missing.NETWORK
    yield from (missing for missing, pattern in _MESSAGES.items() if re.search(pattern, text))
    if text == "SystemExit: 2" and symptom.raiser.startswith(("argparse", "optparse", "click/")):
        yield Missing.ARGUMENT
    if symptom.name == "SystemExit" and symptom.raiser == "absl/app.py:usage":
        yield Missing.ARGUMENT
    if "EOFError" in bases and symptom.raiser.startswith("getpass"):
        yield Missing.INPUT
    if "NameError" in bases and symptom.raised_by_script:
        yield Missing.SCRIPT
    if source and "closed file" in text and re.search(r"std(out|err)\.close\(", source.text):
        yield Missing.DESCRIPTORS


def _ends_of(message: str) -> str:
    """Cut a message to what the tables need. Some of their patterns take quadratic time."""
    message = _LONG_WORD.sub(r"\1...\2", message)
    if len(message) <= 2 * _KEPT_AT_EACH_END:
        return message
    return f"{message[:_KEPT_AT_EACH_END]} ... {message[-_KEPT_AT_EACH_END:]}"


def _is_in_a_newer_python(text: str) -> bool:
    """Say whether our own Python may have what was asked of a standard module."""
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
    """Say whether it is like `assert tf.add(1, 1) == 2`, which is always false in a graph."""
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
