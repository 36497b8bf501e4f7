"""Sifts a passage, line by line, into code, commands and everything else."""

import ast
import keyword
import re
from dataclasses import dataclass, field

from tfrepro.intake import syntax
from tfrepro.intake.repairs import mend_syntax
from tfrepro.intake.thread import Notes, Passage
from tfrepro.model.tracebacks import has_heading, is_a_pasted_frame
from tfrepro.source.notebook import TIMED
from tfrepro.source.parsing import parse

# Python turns up under any of these labels. The issue form puts `shell` on all that it is given.
_MAY_HOLD_PYTHON = re.compile(
    r"|i?py.*|jupyter|shell.*|(ba|z)?sh|console|terminal|cmd|powershell|te?xt|plain.*|none|code"
    r"|log|tf|tensorflow|keras|markdown|md|ruby"
)
_PROMPT = re.compile(r"\s*(?:>>>(?: |$)|In ?\[[\d *]*\] ?: ?)")
_CONTINUATION = re.compile(r"\s*\.{3,}:?(?: |$)")
# As people type them. These also start quotes and mark output, so what follows them decides.
_TYPED_PROMPT = re.compile(r"\s*(>{1,4}(?!>)|In ?\[\d+\](?! ?:))[ \u00a0]?")
_TYPED_CONTINUATION = re.compile(r"\s*(?:\.{2,}|\u2026):? ?")
# Nobody types a tensor's `repr`, or bare numbers, at a prompt.
_MARKED_OUTPUT = re.compile(r"\s*>>> ?(?=<tf\.|tf\.Tensor\(.*shape=|[-\d\[][-\d\[\]., e]*$)")

_MAGIC = re.compile(r"\s*(?:\w+ *= *)?(?:!(?!=)|%%?[a-z]|get_ipython\(\)\.)")
_SHELL = re.compile(
    r"\s*(?:(?:\([\w.-]+\) )?(?:[\w.-]+@[\w.-]+:\S*[$#]|\$|(?:PS )?[A-Z]:\\[^>]*>) ?\w"
    r"|(?>(?:[A-Z_][A-Z\d_]*=\S* +)*)(?:sudo|pip[\d.]*|python[\d.]*|conda|uv|apt(?:-get)?|git|cd|ls"
    r"|tfrepro|export|docker|bazel|wget|curl|unzip|tar|source|bash|mkdir|cat) +[-\w./~\"'<]"
    r"|nvidia-smi)"
)
_INLINE_SCRIPT = re.compile(r""".{0,200}?\bpython[\d.]* -c (["'])(import [^\\$]*)\1""")
_PRINTED = re.compile(
    r"\s*(?:<?(?:tf\.)?(?:Eager|Sparse|Ragged)?Tensor\(.*(?:shape=|$)(?<!\))|<tf\."
    r"|tf\.Tensor\(|(?:array|TensorShape|TensorSpec|PhysicalDevice|dtype)\(|Out ?\[\d+\]:"
    r"|[\w.]*(?:Error|Exception|Warning)(?::|$)|Killed$|Aborted\b)"
)
_HEADER = re.compile(
    r"(?:async +)?(?:def|class|if|elif|else|for|while|with|try|except|finally|match|case)\b"
)
_STATEMENT = re.compile(
    r"(?:import|from|return|raise|assert|del|global|nonlocal|yield|print|await)\b"
    r"|(?:pass|break|continue)\s*(?:#|$)|@[\w.]+\s*(?:\(|#|$)|[rbfu]?(?:\"\"\"|''')"
    r"|[(\[](?!array\(|tf\.Tensor\(|[A-Z])[^\W\d][^(\n]{0,200}\w\("
    r"|[^\W\d][\w.]*+ ?\(|[^\W\d]\w*+[.\[]\S"
    r"|[(\[*]?[^\W\d][\w.,()\[\]* ]{0,200}?(?:: *[\w.\[\], ]{1,80}?)?(?:[-+*/@|&%]|//|\*\*)?=(?!=)"
)
_WORDS_IN_A_ROW = re.compile(r"(?=(?:\b([^\W\d]\w*+|\d++)|[)\]]) +([^\W\d]\w*+)(?!\"))")
_MOST_UNCLOSED = 20  # each costs a search to the end of the passage


@dataclass
class CodeRun:
    """Consecutive lines of code."""

    lead: str
    lines: list[str] = field(default_factory=list)


@dataclass
class Sifted:
    """The lines of a passage, sorted into code, commands and the rest."""

    runs: list[CodeRun] = field(default_factory=list)
    commands: list[str] = field(default_factory=list)  # for a shell or for IPython
    rest: list[str] = field(default_factory=list)  # output and prose
    timed: list[str] = field(default_factory=list)  # the statements after `%timeit`
    has_prompts: bool = False


def sift(passage: Passage) -> Sifted:
    lines = passage.text.rstrip().split("\n")
    if passage.language == "commands":
        return Sifted(commands=lines)
    is_pytest_log = passage.fenced and re.search(r"(?m)^> {3}.*\nE {3}", passage.text)
    if is_pytest_log or not _MAY_HOLD_PYTHON.fullmatch(passage.language):
        return Sifted(rest=lines)
    if passage.fenced and is_all_code(passage.text):
        return Sifted([CodeRun(passage.lead, lines)])
    return _Sieve(passage, _with_real_prompts(lines, passage.fenced)).sift()


def _with_real_prompts(lines: list[str], fenced: bool) -> list[str]:
    """Write `>>> ` for the prompts that were typed by hand, such as `>> ` and `>>>x`."""
    marks = _typed_prompts(lines, fenced)
    mended, is_a_quote = [], False
    for line in lines:
        typed = None if _PROMPT.match(line) else _TYPED_PROMPT.match(line)
        if output := _MARKED_OUTPUT.match(line):
            mended.append(line[output.end() :])
            continue
        if typed is None or typed[1].partition("[")[0] not in marks:
            mended.append(line)
            continue
        rest = line[typed.end() :]
        is_a_quote |= has_heading(rest)  # nobody types a traceback
        is_a_command = _SHELL.match(rest[:300]) and not parse(rest.strip())
        if is_a_quote or is_a_command or _PRINTED.match(rest[:300]):
            mended.append(rest)
        elif fenced or _is_a_step(rest) or parse(rest.strip()) or _indent(rest):
            mended.append(f">>> {rest}")
        else:
            mended.append(line)
    return mended


def _typed_prompts(lines: list[str], fenced: bool) -> set[str]:
    """Find the marks that have code after them. Below bare code, they point at its output."""
    marks = set()
    for line in lines:
        if _PROMPT.match(line):
            marks.add(">>>")
        elif typed := _TYPED_PROMPT.match(line):
            mark = typed[1].partition("[")[0]
            if mark not in marks and _is_a_step(line[typed.end() :]):
                marks.add(mark)
        elif has_heading(line) or (fenced and not marks and _is_a_step(line)):
            break
    return marks


def _is_a_step(line: str) -> bool:
    """Say whether a line starts a statement that someone would type, and nothing would print."""
    start = line[:300].strip()
    if _PRINTED.match(start) or not (_STATEMENT.match(start) or _HEADER.match(start)):
        return False
    acts = re.match(r"(?:import|from|print|for|def|with|class) ", start) or re.search("[=(]", start)
    return bool(acts) and (_parses(start) or (_is_unfinished(start) and not _reads_as_prose(start)))


def is_all_code(text: str) -> bool:
    """Say whether a text is only code. To parse is not enough: `ValueError: bad` does."""
    code = mend_syntax(text, Notes())
    if not (tree := parse(code)):
        return False
    lines = code.split("\n")
    return not any(
        (isinstance(node, ast.AnnAssign) and not node.value)
        or (isinstance(node, ast.Expr) and (_PRINTED.match(line) or _SHELL.match(line)))
        for node in tree.body
        for line in [lines[node.lineno - 1][:300]]
    )


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _is_unfinished(code: str) -> bool:
    mask = syntax.masked(code + "\n")  # an open long string swallows the line end
    return syntax.open_brackets(mask) > 0 or not mask.endswith("\n") or mask.endswith("\\\n")


def _goes_on(statement: list[str], line: str) -> bool:
    """Say whether the dots that start a line are a prompt, and neither output nor an Ellipsis."""
    code = "\n".join(statement)
    if _is_unfinished(code):
        return not re.match(r"\s*\.{3}\s*[,\])]", line)
    mask = syntax.masked(code + "\n")
    return mask[: _end_of_logical_line(mask)].rstrip().endswith(":")


def _end_of_logical_line(mask: str) -> int | None:
    depth = offset = 0
    for piece in mask.split("\n")[:-1]:
        depth += syntax.open_brackets(piece)
        offset += len(piece) + 1
        if depth <= 0 and not piece.endswith("\\"):
            return offset - 1
    return None


def _reads_as_prose(statement: str) -> bool:
    for pair in _WORDS_IN_A_ROW.findall(syntax.masked(statement[:2000])):
        if not any(keyword.iskeyword(word) or word == "print" for word in pair):
            return True
    return False


def _parses(statement: str) -> bool:
    """Say whether it parses in some place: a header lacks its body, and `else` its `if`."""
    code = mend_syntax(statement.lstrip(), Notes())
    settings = ("{}", "{}\n pass", "{}\ndef f(): pass", "if 1: pass\n{}\n pass")
    return any(parse(setting.replace("{}", code)) for setting in settings) or bool(
        re.match(r"(?:try|finally|else|except\b[\w.,() ]*|(?:match|case) .*) *:\s*(?:#|$)", code)
    )


class _Sieve:
    def __init__(self, passage: Passage, lines: list[str]) -> None:
        self._passage, self._lines = passage, lines
        self._found = Sifted()
        self._run: CodeRun | None = None
        self._lead = passage.lead
        self._held: list[str] = []  # blank lines and comments, which count only before more code
        self._margin = 0  # the indentation of the run's top level
        self._previous = ""  # the run's last statement
        self._in_output = False  # of a prompt, or under "Output:"
        self._in_traceback = False
        self._frame_indent: int | None = None
        self._message_indent: int | None = None  # a message may suggest code, set in under it
        self._unclosed = 0

    def sift(self) -> Sifted:
        position = 0
        while position < len(self._lines):
            position += self._take(position)
        return self._found

    def _take(self, position: int) -> int:
        """Sort what starts at this line, and say how many lines that was."""
        line = self._lines[position]
        head = line[:300].replace("\u00a0", " ")
        if prompt := _PROMPT.match(head):
            return self._take_prompted(position, prompt.end())
        if not line.strip():
            self._in_output &= self._passage.fenced and self._found.has_prompts
            self._held.append("")
            self._found.rest.append("")
        elif self._is_output(head, after_blank=not self._lines[position - 1].strip()):
            self._other(line)
        elif line.lstrip().startswith("#"):
            self._held.append(line)
        elif _MAGIC.match(head) and not TIMED.match(head):
            return self._take_command(position)
        elif statement := self._statement_at(position):
            self._code(statement)
            return len(statement)
        elif _SHELL.match(head):
            return self._take_command(position)
        else:
            self._other(line)
        return 1

    def _is_output(self, line: str, *, after_blank: bool) -> bool:
        if after_blank and re.match(r"(import|from|def|class) \w", line):
            self._in_traceback = False  # it was cut short
        if self._message_indent is not None and _indent(line) > self._message_indent:
            return True
        is_an_error = re.match(r"\s*[\w.]+(?:Error|Exception): ", line)
        self._message_indent = _indent(line) if is_an_error and self._passage.fenced else None
        quoted = self._frame_indent is not None and _indent(line) > self._frame_indent
        if not quoted:
            self._frame_indent = _indent(line) if is_a_pasted_frame(line) else None
        if has_heading(line) and has_heading(syntax.masked(line)):
            self._in_traceback = True
        elif self._in_traceback:
            # Pasting often costs a traceback its indentation, so only the error ends it.
            self._in_traceback = not re.match(r"\s*[\w.]+(: |:?$)", line) or quoted
            return True
        printed = bool(_PRINTED.match(line)) and not self._is_in_suite(line)
        return self._in_output or self._in_traceback or quoted or printed

    def _is_in_suite(self, line: str) -> bool:
        return self._run is not None and bool(self._previous) and _indent(line) > self._margin

    def _take_prompted(self, position: int, width: int) -> int:
        lines = [self._lines[position][width:]]
        for line in (self._lines[n] for n in range(position + 1, len(self._lines))):
            if more := _CONTINUATION.match(line.replace("\u00a0", " ")):
                lines.append(line[more.end() :])
            elif _PROMPT.match(line) or len(lines) > 500:
                break
            elif (more := _TYPED_CONTINUATION.match(line)) and _goes_on(lines, line):
                lines.append(line[more.end() :])
            elif _is_unfinished("\n".join(lines)) or (
                _indent(line) and syntax.masked("\n".join(lines)).partition("\n")[0].endswith(":")
            ):
                lines.append(line)
            else:
                break
        self._found.has_prompts = True
        self._in_traceback, self._frame_indent, self._held = False, None, []
        # After a bare `In [1]:` comes a notebook's cell, and no output.
        self._in_output = bool(lines[0].strip())
        if _MAGIC.match(lines[0]) and not TIMED.match(lines[0]):
            self._found.commands.append(lines[0].strip())
            lines[0] = ""
        text = "\n".join(lines).strip("\n")
        if text.strip() and not re.fullmatch(r"(exit|quit)(\(\))?|[\w.]+\?\??", text.strip()):
            self._code(text.rstrip().split("\n"))
        return len(lines)

    def _take_command(self, position: int) -> int:
        end = position + 1
        while end < len(self._lines) and self._lines[end - 1].endswith("\\"):
            end += 1
        lines = self._lines[position:end]
        self._found.commands.append(" ".join(line.strip().rstrip("\\") for line in lines))
        if inline := _INLINE_SCRIPT.fullmatch(self._found.commands[-1]):
            self._found.runs.append(CodeRun(self._lead, [inline[2]]))
            self._run = None
        elif self._is_in_suite(lines[0]) and _MAGIC.match(lines[0]):
            self._code([lines[0][: _indent(lines[0])] + "pass"])  # it may be all of the suite
        return len(lines)

    def _statement_at(self, position: int) -> list[str] | None:
        line = self._lines[position]
        start = TIMED.sub("", line[:400].replace("\u00a0", " ")).strip().lstrip("\u200b\ufeff")
        is_header, in_suite = _HEADER.match(start), self._is_in_suite(line)
        trusted = self._passage.language.startswith(("py", "ipy")) and self._run is not None
        if not (is_header or in_suite or trusted or _STATEMENT.match(start)):
            return None
        lines = self._whole_statement(position)
        text = TIMED.sub(r"\1", "\n".join(lines), count=1)
        if _parses(text):
            is_phrase = is_header and re.fullmatch(r"(if|with|while) [a-z ]+:", start)
            if is_phrase and _indent(self._next_line(position)) <= _indent(line):
                return None
            acts = (
                is_header
                or re.match(r"\w+ \w|print\b|[rbfu]?[\"']{3}", start)
                or re.search("[=(@]", text)
            )
            is_value = self._passage.fenced and self._run and re.match(r"[^\W\d]\w*[.\[]", start)
            is_shell = _SHELL.match(line[:300])
            return lines if in_suite or ((acts or is_value) and not is_shell) else None
        # Broken code stays, so that the user mends it and no step goes missing unseen.
        looks_like_code = is_header or _STATEMENT.match(start)
        amid_code = self._passage.fenced or (self._run is not None and not self._held)
        is_other = (
            _reads_as_prose(text) or _SHELL.match(line[:300]) or is_a_pasted_frame(line[:300])
        )
        has_symbols = re.search(r"[=(]", start)
        return lines if looks_like_code and amid_code and has_symbols and not is_other else None

    def _next_line(self, position: int) -> str:
        return next((line for line in self._lines[position + 1 : position + 9] if line.strip()), "")

    def _whole_statement(self, position: int) -> list[str]:
        first = self._lines[position]
        if self._unclosed < _MOST_UNCLOSED and _is_unfinished(first):
            for reach in (8, 200, len(self._lines)):  # most end soon, and masking is costly
                text = "\n".join(self._lines[position : position + reach]) + "\n"
                if end := _end_of_logical_line(syntax.masked(text)):
                    return text[:end].split("\n")
            self._unclosed += 1
        return [first]

    def _code(self, statement: list[str]) -> None:
        if TIMED.match(statement[0]):
            self._found.commands.append(statement[0].split()[0])
            self._found.timed.append(TIMED.sub("", "\n".join(statement), count=1))
            statement = [TIMED.sub(r"\1", statement[0], count=1), *statement[1:]]
        indent = _indent(statement[0])
        if self._run is None:
            self._run, self._previous = CodeRun(self._lead), ""
            self._found.runs.append(self._run)
        # Reporters indent some of their code to make Markdown show it, and forget the rest.
        at_top = _indent(self._previous) == self._margin
        opens = syntax.masked(self._previous).rstrip().endswith(":")
        if not self._previous or indent < self._margin or (at_top and not opens):
            self._margin = indent
        lines = [*self._held, *statement]
        self._run.lines += [line[min(self._margin, _indent(line)) :] for line in lines]
        self._held, self._previous = [], "\n".join(statement)

    def _other(self, line: str) -> None:
        self._found.rest.append(line)
        if not self._passage.fenced and not self._in_output:
            self._run, self._held, self._lead = None, [], line[-300:]
        self._in_output |= bool(re.fullmatch(r"(?i)\W{0,4}(output|result)s?\W{0,4}", line))
