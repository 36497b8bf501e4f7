"""What a script still lacks before it can run."""

import ast
import re
import sys
from collections.abc import Collection

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tfrepro.intake import syntax
from tfrepro.intake.thread import Notes, listed, quoted
from tfrepro.source.pip_lines import Installs

_COME_WITH_TENSORFLOW = {"absl", "google", "h5py", "keras", "numpy", "six", "tensorflow"}
_PACKAGE_OF_MODULE = {
    "PIL": "pillow",
    "cv2": "opencv-python",
    "skimage": "scikit-image",
    "sklearn": "scikit-learn",
    "yaml": "pyyaml",
}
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


def hides_errors(code: str) -> bool:
    """Whether it has an `except` that lets the script go on to succeed."""
    tree = syntax.parse(code)
    handlers = [n for n in ast.walk(tree) if isinstance(n, ast.ExceptHandler)] if tree else []
    return any(not re.search(r"\b(raise|assert|exit)\b", ast.unparse(each)) for each in handlers)


def needed_packages(
    code: str, packages: list[Requirement], local: Collection[str], notes: Notes
) -> list[str]:
    """The names of those `packages` that it imports."""
    installed = [canonicalize_name(package.name) for package in packages]
    modules = syntax.imported_modules(code)
    needed, unknown = [], []
    for module in dict.fromkeys(name.partition(".")[0] for name in modules):
        if module in sys.stdlib_module_names or module in local:
            continue
        name = canonicalize_name(_PACKAGE_OF_MODULE.get(module, module))
        if name in installed:
            needed.append(str(name))
        elif module not in _COME_WITH_TENSORFLOW:
            unknown.append(module)  # a guess at its package could install a stranger's
    if unknown:
        notes.left(f"It imports {listed(unknown)}: add the packages with --with, or do without.")
    if re.search(r"\bgoogle(?:\.| import )colab\b", syntax.masked(code)):
        notes.left("It imports `google.colab`, which exists only on Colab: take that out.")
    return needed


def _files_read(code: str) -> list[str]:
    tree = syntax.parse(code)
    nodes = list(ast.walk(tree)) if tree else []
    assigned = {
        target.id: node.value
        for node in nodes
        if isinstance(node, ast.Assign)
        for target in node.targets
        if isinstance(target, ast.Name)
    }

    def strings_in(argument: ast.AST) -> list[str]:
        parts = list(ast.walk(argument))
        for name in {part.id for part in parts if isinstance(part, ast.Name)} & assigned.keys():
            parts += ast.walk(assigned[name])
        return [p.value for p in parts if isinstance(p, ast.Constant) and isinstance(p.value, str)]

    written = set()
    for node in nodes:
        if isinstance(node, ast.Call):
            name = getattr(node.func, "attr", None) or getattr(node.func, "id", "")
            if _WRITES.search(name) or name in ("open", "GFile", "File", "print"):
                strings = strings_in(node)
                modes = [text for text in strings if re.fullmatch(r"[wax][bt+]*", text)]
                if modes or name not in ("open", "GFile", "File"):
                    written.update(strings)
    constants = [node.value for node in nodes if isinstance(node, ast.Constant)]
    paths = [c for c in constants if isinstance(c, str) and len(c) < 300 and _PATH.fullmatch(c)]
    return [path for path in dict.fromkeys(paths) if path not in written]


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
