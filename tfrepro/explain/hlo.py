"""Reads XLA's dump: the modules that it compiled, and the passes that changed each."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

_FILE = re.compile(r"(?ms)\*\*\* Begin (module_\d+)\.([^\n]*) \*\*\*\n(.*?)^\*\*\* End ")
_STEP = re.compile(r"\.\d{4}\.([^.]+)\.after_([^.]+)\.before_([^.]+)\.txt$")
_NO_PASS = ("pipeline-start", "pipeline-end")
# These name the files of this machine, and the compiler does without them.
_METADATA = re.compile(r', metadata=\{(?:"(?:\\.|[^"\\])*"|[^"{}]|\{[^{}]*\})*\}')
_STACK_TABLES = re.compile(r"(?m)^(FileNames|FunctionNames|FileLocations|StackFrames)\n(\d.*\n)*")


@dataclass
class HloModule:
    """One program that XLA was given."""

    name: str = ""  # which has that of the tf.function in it
    text: str = ""  # before any pass
    passes: list[str] = field(default_factory=list)  # after which it was dumped
    pipelines: list[str] = field(default_factory=list)  # the groups of passes that it entered
    is_optimized: bool = False  # whether it got through all passes

    @property
    def function(self) -> str:
        """Its name without the number of the trace, and what follows that."""
        return re.sub(r"_\d+__.*", "", self.name)


def dumping(*, every_pass: bool = False) -> str:
    """Give the flags for a dump to stdout, which a crash does not lose.

    XLA takes `.*` to mean only the passes that change a module.
    """
    passes = ".+" if every_pass else ".*"
    return f"--xla_dump_to=- --xla_dump_hlo_as_text --xla_dump_hlo_pass_re={passes}"


def modules_in(dump: str) -> list[HloModule]:
    """List the modules of a dump, the smallest first."""
    modules: dict[str, HloModule] = {}
    for number, file, text in _FILE.findall(dump):
        module = modules.setdefault(number, HloModule(name=file.partition(".")[0]))
        if file.endswith("before_optimizations.txt"):
            module.text = _without_origins(text)
        elif "after_optimizations" in file:
            module.is_optimized = True
        elif step := _STEP.search(file):
            pipeline, done, _ = step.groups()
            module.pipelines.append(pipeline)
            if done not in _NO_PASS:
                module.passes.append(done)
    whole = [module for module in modules.values() if module.text]
    return sorted(whole, key=lambda module: module.text.count("\n"))


def passes_of(modules: Iterable[HloModule]) -> tuple[list[str], list[str]]:
    """Give the single passes that changed any module, and the pipelines that did as a whole."""
    changing: list[str] = []
    entered: set[str] = set()
    for module in modules:
        changing += module.passes
        entered.update(module.pipelines)
    changing = list(dict.fromkeys(changing))
    singles = [name for name in changing if name not in entered]
    return singles, [name for name in changing if name in entered]


def last_pass_begun(dump: str) -> str:
    """Name the pass that a dump of every pass breaks off in, if it does."""
    files = _FILE.findall(dump)
    step = _STEP.search(files[-1][1]) if files else None
    return step[3] if step and step[3] not in _NO_PASS else ""


def _without_origins(text: str) -> str:
    plain = _STACK_TABLES.sub("", _METADATA.sub("", text))
    return re.sub(r"\n{3,}", "\n\n", plain).strip() + "\n"
