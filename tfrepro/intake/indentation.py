"""Gives code back the indentation that a web form took from it.

The only freedom is where each block ends. A beam search goes through the lines, and pays for each
block that it ends, or keeps open, against the signs.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from tfrepro.intake import syntax

_BEAM, MOST_READINGS, _MOST_STATEMENTS = 200, 8, 400
_CONTINUES = {
    "elif": ("if", "elif"),
    "else": ("if", "elif", "for", "while", "except"),
    "except": ("try", "except"),
    "finally": ("try", "except", "else"),
}
_NEEDS = {
    "return": ("def",),
    "yield": ("def",),
    "break": ("for", "while"),
    "continue": ("for", "while"),
}


@dataclass(frozen=True)
class _Statement:
    text: str
    mask: str
    above: tuple[str, ...]  # blank lines and comments
    margin: int  # what is left of its indentation

    @property
    def keyword(self) -> str:
        return re.split(r"\W", self.mask)[0]

    @property
    def opens(self) -> bool:
        return self.mask.rstrip().endswith(":")

    @property
    def words(self) -> set[str]:
        return set(re.findall(r"(?<![\w.])[^\W\d]\w*(?!\w*=[^=].*\))", self.mask))

    @property
    def binds(self) -> set[str]:
        patterns = r"^def \w+\((.*)\)|^for (.*?) in |\bas (\w+)|^([\w, ]+)=(?!=)"
        return set(re.findall(r"\w+", str(re.findall(patterns, self.mask))))


@dataclass(frozen=True)
class _Block:
    header: _Statement
    names: frozenset[str]  # that were bound in it
    last: _Statement | None = None  # of its own statements

    def urge_to_end(self, following: _Statement) -> float:
        """Positive where the statement seems to come after the block, and negative where in it."""
        kind, mask = self.header.keyword, following.mask
        is_apart = "" in following.above
        is_a_method = bool(re.match(r"def \w+\((?:self|cls)\b|@", mask))
        if self.last and self.last.keyword in ("return", "raise", "break", "continue", "pass"):
            return 9
        if following.margin > self.header.margin:
            return -4
        if kind == "class":
            return -3 if is_a_method else 3
        if is_a_method or following.keyword in ("def", "class", "import") or "__main__" in mask:
            return 2
        if kind == "def" and re.split(r"\W+", self.header.mask)[1] in following.words:
            return -3 if mask.startswith("super") else 3
        if tape := re.search(r"(?:Tape|Accumulator)\(.*\) as (\w+)", self.header.mask):
            return 2 if re.search(rf"\b{tape[1]}\.(?:gradient|\w*jacobian|jvp)", mask) else -1.5
        if kind in ("def", "for", "with") and following.words & self.header.binds:
            return -3
        if kind == "def" and following.words & self.names:
            return -2
        if kind in ("if", "elif", "else", "except"):
            return 1
        return 1 if is_apart else -0.5


@dataclass(frozen=True)
class _Reading:
    cost: float = 0
    depths: tuple[int, ...] = ()
    blocks: tuple[_Block, ...] = ()

    def continued(self, statement: _Statement) -> Iterator["_Reading"]:
        is_empty = bool(self.blocks) and self.blocks[-1].last is None
        for depth in [len(self.blocks)] if is_empty else range(len(self.blocks) + 1):
            kept, ended = self.blocks[:depth], self.blocks[depth:]
            if not _may_stand(statement, kept, ended):
                continue
            is_forced = is_empty or statement.keyword in _CONTINUES
            cost: float = 0
            if not is_forced:
                cost += sum(max(0, block.urge_to_end(statement)) for block in kept)
                cost += sum(max(0, -block.urge_to_end(statement)) for block in ended)
            grown = [replace(block, names=block.names | statement.binds) for block in kept]
            if grown:
                grown[-1] = replace(grown[-1], last=statement)
            if statement.opens:
                grown.append(_Block(statement, frozenset(statement.binds)))
            yield _Reading(self.cost + cost, (*self.depths, depth), tuple(grown))


def _may_stand(statement: _Statement, kept: tuple[_Block, ...], ended: tuple[_Block, ...]) -> bool:
    kinds = [block.header.keyword for block in ended]
    if statement.keyword in _CONTINUES:
        return bool(kinds) and kinds[0] in _CONTINUES[statement.keyword] and "try" not in kinds[1:]
    needed = _NEEDS.get(statement.keyword)
    return "try" not in kinds and (not needed or any(b.header.keyword in needed for b in kept))


def readings_of(code: str) -> list[str]:
    """Give the ways to indent code that lacks it, the likeliest first. None if that is no cure."""
    if not re.search(r"indent|outside function", syntax.syntax_error(code) or ""):
        return []
    statements, beam = list(_statements(code)), [_Reading()]
    if len(statements) > _MOST_STATEMENTS:
        return []
    for statement in statements:
        longer = (extended for reading in beam for extended in reading.continued(statement))
        beam = sorted(longer, key=lambda reading: reading.cost)[:_BEAM]
    texts = [_text(statements, reading) for reading in beam]
    texts = [text for text in texts if not syntax.syntax_error(text)]
    # A name that a function binds is lost to whatever is put after the function.
    lacks = {text: len(syntax.names_of(text).undefined) for text in texts}
    return [text for text in texts if lacks[text] == min(lacks.values())][:MOST_READINGS]


def _statements(code: str) -> Iterator[_Statement]:
    mask, start = syntax.masked(code + "\n"), 0
    above: list[str] = []
    for end in (found.start() for found in re.finditer(r"(?<!\\)\n", mask)):
        if syntax.open_brackets(mask[start:end]) > 0:
            continue
        text, piece, start = code[start:end], mask[start:end].strip(), end + 1
        if piece:
            yield _Statement(text.lstrip(), piece, tuple(above), len(text) - len(text.lstrip()))
        above = [] if piece else [*above, text.strip()]


def _text(statements: list[_Statement], reading: _Reading) -> str:
    return "".join(
        f"{'    ' * depth if line else ''}{line}\n"
        for statement, depth in zip(statements, reading.depths, strict=True)
        for line in (*statement.above, statement.text)
    )
