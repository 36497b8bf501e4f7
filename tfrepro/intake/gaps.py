"""What a script still lacks before it can run."""

import ast
import functools
import re
import sys
from collections.abc import Collection

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tfrepro.intake import syntax
from tfrepro.intake.thread import Notes, listed, quoted
from tfrepro.source.packages import WELL_KNOWN
from tfrepro.source.parsing import parse
from tfrepro.source.pip_lines import Installs

_COME_WITH_TENSORFLOW = {"absl", "google", "h5py", "keras", "numpy", "six", "tensorflow"}
_PATH = re.compile(
    r"(?i)(?:/(?:content|home|users|data|mnt|kaggle|path)/|[a-z]:[\\/]|~/).*"
    r"|[\w./\\ -]*\w\.(?:csv|tsv|txt|json|np[yz]|h5|hdf5|keras|pb|pbtxt|tflite|onnx|ckpt|pkl|pickle"
    r"|tfrecords?|mat|png|jpe?g|gif|bmp|wav|mp[34]|zip|gz|parquet|xlsx?|bin|dat)"
)
_VARIABLE = re.compile(r"\b((?:TF|XLA|CUDA|OMP|KERAS|ONEDNN)_[A-Z\d_]+)[= ]([\w=.,/-]+)")
_FETCH = re.compile(r"[!$ ]*(?:wget|curl|gdown|git clone|unzip|tar|gsutil|%%(?:write)?file)\b")
_WRITES = re.compile(
    r"(?i)^(?!load|read|from)\w*(?:save|write|dump|export)|^to_|Checkpoint|get_file"
)
_WRITING_MODE = re.compile(r"[wax][bt+]*")


def note_gaps(code: str, notes: Notes) -> None:
    if problem := syntax.syntax_error(code):
        notes.left(f"Mend repro.py, which does not parse ({problem}).")
    if undefined := sorted(syntax.names_of(code).undefined):
        if re.search(r"(?m)^from \S+ import \*", code):
            notes.left(f"Define {listed(undefined)}, unless `import *` does.")
        else:
            notes.left(f"Define {listed(undefined)}: used, but never defined.")
    if files := _files_read(code):
        notes.left(f"It reads {listed(files)}: pass data with --data, or make it in the script.")


def top_modules(code: str) -> list[str]:
    return list(dict.fromkeys(name.partition(".")[0] for name in syntax.imported_modules(code)))


def packages_for(codes: list[str], asked: list[Requirement], keras: str | None) -> list[str]:
    """List the well-known packages that the scripts import, in the report's versions."""
    modules = {name for code in codes for name in top_modules(code)}
    names = [
        name for module, name in WELL_KNOWN.items() if module in modules - _COME_WITH_TENSORFLOW
    ]
    wanted = {name: name for name in names}
    for package in asked:
        if (name := canonicalize_name(package.name)) in (*names, "keras", "numpy"):
            wanted[name] = f"{name}{package.specifier}"
    # Until Keras 3, `tf.keras` had the version that TensorFlow gave it.
    if keras and ("keras" in modules or (keras >= "3" and "keras" in codes[0])):
        wanted["keras"] = f"keras=={keras}.*" if keras.count(".") == 1 else f"keras=={keras}"
    return list(wanted.values())


def needed_packages(
    code: str, packages: list[Requirement], local: Collection[str], notes: Notes
) -> list[str]:
    """Name those of the `packages` that the code imports."""
    installed = [canonicalize_name(package.name) for package in packages]
    needed, unknown = [], []
    for module in top_modules(code):
        if module in sys.stdlib_module_names or module in local or module in _COME_WITH_TENSORFLOW:
            continue
        name = canonicalize_name(WELL_KNOWN.get(module, module))
        if name in installed:
            needed.append(str(name))
        else:
            unknown.append(module)  # a guess at its package could install a stranger's
    if unknown:
        notes.left(f"It imports {listed(unknown)}: add the packages with --with, or do without.")
    if re.search(r"\bgoogle(?:\.| import )colab\b", syntax.masked(code)):
        notes.left("It imports `google.colab`, which exists only on Colab: take that out.")
    return needed


def _files_read(code: str) -> list[str]:
    tree = parse(code)
    nodes = list(ast.walk(tree)) if tree else []
    assigned: dict[str, ast.expr] = {}
    for node in nodes:
        if isinstance(node, ast.Assign):
            targets = [target.id for target in node.targets if isinstance(target, ast.Name)]
            assigned |= dict.fromkeys(targets, node.value)

    @functools.cache
    def strings_of(name: str) -> set[str]:
        return _strings_in(assigned[name])

    @functools.cache
    def holds_a_mode(name: str) -> bool:
        return any(map(_WRITING_MODE.fullmatch, strings_of(name)))

    written, written_names = set(), set()
    for node in nodes:
        if isinstance(node, ast.Call):
            function = getattr(node.func, "attr", None) or getattr(node.func, "id", "")
            opens = function in ("open", "GFile", "File")
            if opens or function == "print" or _WRITES.search(function):
                strings = _strings_in(node)
                names = {n.id for n in ast.walk(node) if isinstance(n, ast.Name)} & assigned.keys()
                has_a_mode = any(map(_WRITING_MODE.fullmatch, strings))
                if not opens or has_a_mode or any(map(holds_a_mode, names)):
                    written |= strings
                    written_names |= names
    for name in written_names:
        written |= strings_of(name)
    constants = [node.value for node in nodes if isinstance(node, ast.Constant)]
    paths = [c for c in constants if isinstance(c, str) and len(c) < 300 and _PATH.fullmatch(c)]
    return [path for path in dict.fromkeys(paths) if path not in written]


def _strings_in(node: ast.AST) -> set[str]:
    constants = (part.value for part in ast.walk(node) if isinstance(part, ast.Constant))
    return {value for value in constants if isinstance(value, str)}


def note_commands(commands: list[str], installs: Installs, notes: Notes) -> None:
    """Say what a report's shell commands did, since the commands themselves are never kept."""
    for command in commands:
        for name, value in _VARIABLE.findall(command[:2000]):
            notes.left(f"The report sets a variable: pass {quoted(f'--env {name}={value}', 200)}.")
        if _FETCH.match(command):
            notes.left(f"The report makes files with {quoted(command)}: pass them with --data.")
    if installs.packages:
        notes.changed(f"Moved {listed(list(map(str, installs.packages)))} to requirements.txt.")
    if refused := installs.refused:
        notes.left(f"Only plain packages are taken from pip lines: look into {listed(refused)}.")
