"""Decides which blocks of a report form one script, and which script shows the bug."""

import functools
import re
from dataclasses import dataclass, field

from tfrepro.intake import syntax
from tfrepro.intake.line_sorting import Sifted
from tfrepro.intake.repairs import lacking_in, mend_syntax
from tfrepro.intake.thread import Notes, Passage
from tfrepro.source.names import Names
from tfrepro.source.parsing import parse

_WORKAROUND = re.compile(r"(?i)work[- ]?around|\b(?:a|the|my|possible) fix\b|fixe[sd] it|solution")
_WORKS = re.compile(r"(?i)\bworks\b|\bworking\b|\b(?:is|runs) fine\b|\bno error\b|\bsucceeds\b")
_FAILS = re.compile(r"(?i)\bfail|crash|(?<!no )error|\bnot\b|n't\b|raise|wrong|reproduc|\bbut\b")
_OUTPUT = re.compile(r"(?i)(?:output|prints?|results?|logs?|gives|i get)\W*(?:is\W*)?$")
# Values as NumPy and TensorFlow show them, which is also Python.
_REPR = re.compile(
    r"(?>(?:[\s\d.,:+\-()\[\]{}]|'\w*'|np\.[a-z]+\d+|array|nan|inf|None|True|False)+)"
)
_TENSORFLOW = r"(?:tensorflow|tf_keras|keras)\b"


@dataclass(frozen=True)
class Snippet:
    """A block of code in a report, with the words that lead up to it."""

    code: str  # as it was pasted, less prompts and output
    passage: Passage
    sifted: Sifted
    lead: str

    @functools.cached_property
    def _mended(self) -> str:
        return mend_syntax(self.code, Notes())

    @functools.cached_property
    def names(self) -> Names:
        return syntax.names_of(self._mended)

    @functools.cached_property
    def lacks(self) -> set[str]:
        return lacking_in(self.names)

    @functools.cached_property
    def is_program(self) -> bool:
        return syntax.is_program(self._mended)

    @functools.cached_property
    def imports_tensorflow(self) -> bool:
        return bool(re.search(rf"(?m)^(?:import|from) +{_TENSORFLOW}", self._mended))

    @property
    def uses_tensorflow(self) -> bool:
        return bool(re.search(rf"\btf\.|\b{_TENSORFLOW}", self.code))

    @functools.cached_property
    def _steps(self) -> list[str]:
        """The statements of its top level that do more than import."""
        mask = syntax.masked(self._mended)
        return re.findall(r"(?m)(?:^|(?<=;) *+)(?!import |from )([^\s;][^;\n]*)", mask)

    @property
    def only_imports(self) -> bool:
        return not self._steps

    @property
    def only_shows_versions(self) -> bool:
        showing = r"(?:print\(.*)?[\w.]*\.(?:__version__|\w*VERSION)\b"
        return bool(self._steps) and all(re.match(showing, step) for step in self._steps)

    @property
    def only_lists_names(self) -> bool:
        is_typed = self.sifted.has_prompts or self.imports_tensorflow
        names = (re.fullmatch(r"(?:tf|keras|tensorflow)\.[\w.]+ *", step) for step in self._steps)
        return bool(self._steps) and all(names) and not is_typed

    @property
    def file_name(self) -> str | None:
        """The name of its file without .py, if the text above it gives one."""
        named = re.search(r"\b(\w+)\.py\b", self.lead)
        return named[1] if named else None

    @property
    def is_workaround(self) -> bool:
        said = f"{self.passage.heading} {self.lead}"
        return bool(_WORKAROUND.search(said)) and not _FAILS.search(self.lead)

    @property
    def is_said_to_work(self) -> bool:
        clause = re.split(r"[.;] ", self.lead)[-1]
        return self.is_workaround or (bool(_WORKS.search(clause)) and not _FAILS.search(clause))

    @property
    def is_output(self) -> bool:
        announced = self.passage.in_log_section or _OUTPUT.search(self.lead)
        is_code = self.passage.language.startswith("py") or self.sifted.has_prompts
        is_a_repr = not is_code and bool(_REPR.fullmatch(self.code))
        return is_a_repr or (bool(announced) and not (is_code or self.uses_tensorflow))


@dataclass
class Assembly:
    """A script that is put together from a report's blocks."""

    blocks: list[Snippet] = field(default_factory=list)
    defined: set[str] = field(default_factory=set)
    lacks: set[str] = field(default_factory=set)
    acts: bool = False  # it does more than import
    imports_tensorflow: bool = False

    def add(self, block: Snippet) -> None:
        self.blocks.append(block)
        self.defined |= block.names.defined
        self.lacks = (self.lacks - block.names.defined) | (block.lacks - self.defined)
        self.acts |= block.is_program and not block.only_imports
        self.imports_tensorflow |= block.imports_tensorflow

    @property
    def is_suspect(self) -> bool:
        """Whether it may be the one that shows the bug."""
        return self.acts and not all(
            block.is_said_to_work or block.only_imports for block in self.blocks
        )

    @property
    def code(self) -> str:
        parts: list[str] = []
        files: set[str | None] = set()
        for block in self.blocks:
            # What it takes from an earlier block's file is in this very file now.
            lines = block.code.split("\n")
            parts.append("\n".join(line for line in lines if _module_of(line) not in files))
            files.add(block.file_name)
        return "\n\n".join(parts) + "\n"


def _module_of(line: str) -> str:
    plain_import = re.fullmatch(r"from (\w+) import (?!.* as )[\w, *]+", line)
    return plain_import[1] if plain_import else ""


def blocks_of(passage: Passage, sifted: Sifted) -> list[Snippet]:
    return [
        Snippet("\n".join(run.lines).strip("\n"), passage, sifted, run.lead) for run in sifted.runs
    ]


def one_script(blocks: list[Snippet]) -> list[Assembly]:
    """Join all the blocks, as a notebook's cells belong together whatever they hold."""
    script = Assembly()
    for block in blocks:
        if block.code.strip():
            script.add(block)
    return [script] if any(block.is_program for block in blocks) else []


def scripts_of(blocks: list[Snippet]) -> list[Assembly]:
    """Join the blocks into scripts. The likeliest to show the bug comes first."""
    wanted = {name for block in blocks for name in block.lacks}
    scripts: list[Assembly] = []
    asides: list[Assembly] = []
    for block in blocks:
        is_idle = block.is_output or block.only_shows_versions or not block.is_program
        is_idle |= block.only_lists_names and len(blocks) > 1
        if is_idle and not block.names.defined & wanted:
            continue
        if not scripts or _starts_anew(block, scripts[-1]):
            scripts.append(Assembly())
        elif _is_aside(block, scripts[-1], wanted):
            asides.append(Assembly())
            asides[-1].add(block)
            continue
        scripts[-1].add(block)
    ranked = sorted(filter(_is_substantial, scripts), key=_promise, reverse=True)
    return ranked and ranked + list(filter(_is_substantial, asides))


def _starts_anew(block: Snippet, script: Assembly) -> bool:
    if not script.acts or block.lacks & script.defined or block.names.defined & script.lacks:
        return False
    if set(syntax.imported_modules(block.code)) & {
        earlier.file_name for earlier in script.blocks[-9:]
    }:
        return False
    enters_code_section = block.passage.in_code_section and not any(
        earlier.passage.in_code_section for earlier in script.blocks[-1:]
    )
    if block.imports_tensorflow:
        return script.imports_tensorflow or enters_code_section or bool(script.lacks)
    return enters_code_section and not script.imports_tensorflow


def _is_aside(block: Snippet, script: Assembly, wanted: set[str]) -> bool:
    """Say whether a block is a workaround, a line quoted again, or TensorFlow's own source."""
    if not script.acts or block.names.defined & (wanted - script.defined):
        return False
    if block.is_workaround:
        return True
    last = script.blocks[-1].passage
    if last.in_code_section and not block.passage.in_code_section:
        return not block.lacks & script.defined or block.code in script.code
    connected = block.uses_tensorflow or block.names.undefined & script.defined
    return bool(block.lacks) and not connected


def _is_substantial(script: Assembly) -> bool:
    """Say whether it is a program, and no stray line of prose or of a log that parses."""
    return any(
        block.is_program and (block.uses_tensorflow or (block.passage.fenced and parse(block.code)))
        for block in script.blocks
    )


def _promise(script: Assembly) -> tuple[bool, ...]:
    return (
        any(block.uses_tensorflow for block in script.blocks),
        script.acts,
        script.is_suspect,
        any(block.passage.in_code_section for block in script.blocks),
        not script.lacks,
    )
