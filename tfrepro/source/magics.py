"""Says in Python what a magic of Jupyter's does, and which of the rest could not show a bug."""

import re
import shlex

REPEAT = "for _round in range(2):  # %timeit"  # a second call may fail where the first did not

# Those that only measure the code that follows them, with the options that take a value.
_MEASURING = {"time": "", "timeit": "nrp", "prun": "lsTD", "memit": "rti"}
_MEASURING |= {"lprun": "fmTDu", "mprun": "fT"}
_CALL = re.compile(r"(?:(?P<target>\w[\w, ]*)= *)?%(?P<name>\w+)(?P<rest>(?s: .*|))")
_OPTION = re.compile(r" +(?:--[a-z-]+|-([a-zA-Z])([\d.]*))(?= |$)")
_SETS = re.compile(r"%(?:set_)?env +(\w+)[= ] *(.*)")
_PYTHON = re.compile(r"! *(?:python[\d.]*|\{sys\.executable\}) +(?:-u +)?(.*)")
_NEEDS_A_SHELL = re.compile(r"[;&|<>$`{}*?~#]")

_HARMLESS_MAGICS = {
    *("aimport", "autoreload", "autosave", "cat", "cd", "clear", "colors", "conda", "config"),
    *("cp", "env", "gui", "history", "load_ext", "ls", "lsmagic", "mamba", "matplotlib", "mkdir"),
    *("mv", "pdb", "pinfo", "pip", "precision", "pwd", "pylab", "reload_ext", "reset", "rm"),
    *("tensorboard", "tensorflow_version", "watermark", "who", "whos", "xmode"),
    *("html", "javascript", "js", "latex", "markdown", "svg", "capture", "time"),
}
# These fetch, install, move or show something. What follows may miss it, and then says so.
_HARMLESS_PROGRAM = re.compile(
    r"(sudo +)?(pip[\d.]*|(python[\d.]*|\{sys\.executable\}) +(-m +pip|-V|--version)|uv +pip|"
    r"conda +(install|list)|mamba +install|apt|apt-get|dpkg|wget|curl|gdown|git|gsutil|kaggle|"
    r"unzip|tar|gunzip|zip|ls|cd|pwd|cat|head|tail|grep|wc|echo|mkdir|rm|cp|mv|ln|touch|chmod|"
    r"du|df|free|uname|lscpu|lsb_release|which|date|tree|nvidia-smi|nvcc +(-V|--version))(\s|$)"
)


def as_python(line: str) -> list[str] | None:
    """Translate a line without its indentation. Give None for one that is not to be run."""
    if sets := _SETS.fullmatch(line):
        return [f"import os; os.environ[{sets[1]!r}] = {sets[2].strip()!r}"]
    if python := _PYTHON.fullmatch(line):
        return _python_command(python[1])
    if not (call := _CALL.fullmatch(line)):
        return None
    if call["name"] == "run":
        return _run(call["rest"])
    if call["name"] not in _MEASURING or not (code := after_options(call["name"], call["rest"])):
        return None
    if code.startswith(("%", "!")):
        return as_python(code)
    if call["name"] == "timeit":
        return [REPEAT, f"    {code}"]
    if call["name"] == "time" and call["target"]:
        return [f"{call['target']}= {code}"]
    return [code]


def is_measuring(name: str) -> bool:
    return name in _MEASURING


def after_options(name: str, arguments: str) -> str:
    """Give the code that follows the options of a measuring magic."""
    while option := _OPTION.match(arguments):
        arguments = arguments[option.end() :]
        if option[1] and option[1] in _MEASURING[name] and not option[2]:
            arguments = " " + arguments.lstrip().partition(" ")[2]
    return arguments.strip()


def in_a_new_python(words: list[str]) -> list[str]:
    """Jupyter would go on after a failure. A script has to stop, for the failure to count."""
    return [
        "import subprocess as _subprocess, sys as _sys",
        f"_subprocess.run([_sys.executable, {', '.join(map(repr, words))}], check=True)",
    ]


def could_show_a_bug(line: str) -> bool:
    """Judge a magic or a shell command that was not run."""
    line = re.sub(r"^\w[\w, ]*= *(?=[!%])", "", line.strip())
    if line.startswith("%"):
        name, _, rest = line.lstrip("%").partition(" ")
        return name not in _HARMLESS_MAGICS or (name == "time" and bool(rest.strip()))
    if not line or line.startswith(("?", "#")) or re.fullmatch(r"[\w.]+\?+", line):
        return False
    if re.search(r"\$\(|`", line):
        return True
    unquoted = re.sub(r"""'[^']*'|"[^"]*"|\d?>&\d|&>""", "", line.lstrip("!"))
    commands = filter(None, map(str.strip, re.split(r"[;&|]", unquoted)))
    return not all(map(_HARMLESS_PROGRAM.match, commands))


def _python_command(arguments: str) -> list[str] | None:
    """Take a file or `-c`, and nothing that installs or needs a shell."""
    words = _words(arguments)
    if words[:1] == ["-c"] and words[1:]:
        return in_a_new_python(words)
    return in_a_new_python(words) if _starts_with_a_script(words) else None


def _run(arguments: str) -> list[str] | None:
    words = _words(arguments)
    shares_names = words[:1] == ["-i"]
    if words[:1] in (["-i"], ["-t"]):
        words = words[1:]
    if not _starts_with_a_script(words):
        return None
    given = "globals()" if shares_names else "{}"
    return [
        "import runpy as _runpy, sys as _sys",
        f"_sys.argv[1:] = {words[1:]!r}",
        "try:",
        f"    globals().update(_runpy.run_path({words[0]!r}, {given}, '__main__'))",
        "except SystemExit as _stop:",
        "    if _stop.code:",
        "        raise",
    ]


def _words(arguments: str) -> list[str]:
    """Split as a shell would. Give nothing if it, or Jupyter, would do more than split."""
    outside_quotes = re.sub(r"""'[^']*'|"[^"]*\"""", "", arguments)
    if _NEEDS_A_SHELL.search(outside_quotes) or re.search(r"[$`]|\{\w", arguments):
        return []
    try:
        return shlex.split(arguments)
    except ValueError:
        return []


def _starts_with_a_script(words: list[str]) -> bool:
    return bool(words) and words[0].endswith(".py") and not words[0].endswith("setup.py")
