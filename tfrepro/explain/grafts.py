"""What differs between two releases in the Python that ran, and what each difference needs."""

import ast
import difflib
import functools
import re
import textwrap
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from tfrepro.explain.library import Definition, Library, Module
from tfrepro.source.names import DEFINITIONS

# Decorators that publish or document a function, and do not change what it does.
_COSMETIC = re.compile(r"export|deprecat|doc_controls|add_dispatch_support|__doc__|abstractmethod")


@dataclass(frozen=True)
class Piece:
    """One call in a patch. See worker/grafting.py for what each does."""

    how: Literal["replace", "define", "provide", "renew", "remove"]
    module: str
    name: str
    source: str = ""
    line: int = 0
    origin: Module | None = None


@dataclass(frozen=True, eq=False)
class Graft:
    """A definition that differs. One of the two releases may lack it."""

    good: Definition | None
    bad: Definition | None
    home: Module  # of the bad release

    @property
    def definition(self) -> Definition:
        found = self.bad or self.good
        assert found
        return found

    @property
    def name(self) -> str:
        return self.definition.name

    @functools.cached_property
    def words(self) -> list[set[str]]:
        """The words of the good release's text, and those of the bad one's."""
        texts = [side.source if side else "" for side in (self.good, self.bad)]
        return [set(re.findall(r"\w+", text)) for text in texts]

    def reversed(self) -> "Graft":
        return Graft(self.bad, self.good, self.good.module if self.good else self.home)

    def diff(self, bad: str, good: str) -> str:
        """Show the change from the bad release's text to the good one's."""
        sides = [textwrap.dedent(side.source) if side else "" for side in (self.bad, self.good)]
        old, new = (text.splitlines() for text in sides)
        labels = (f"{self.name} in {bad}", f"{self.name} in {good}")
        return "\n".join(difflib.unified_diff(old, new, *labels, lineterm=""))


class LibraryDifferences:
    """The grafts between two releases' libraries, and the pieces of a patch for them."""

    def __init__(self, good: Library, bad: Library) -> None:
        self._good, self._bad = good, bad
        self._changed = [name for name in sorted({*good.ran, *bad.ran}) if self._differs(name)]
        self._pieces: dict[Graft, list[Piece]] = {}

    def _differs(self, name: str) -> bool:
        good, bad = self._good.module(name), self._bad.module(name)
        return (good and good.source.content) != (bad and bad.source.content)

    @functools.cached_property
    def grafts(self) -> list[Graft]:
        found: dict[tuple[str, str], Graft] = {}
        for graft in (*self._functions(), *self._made_at_import()):
            found.setdefault((graft.home.name, graft.definition.key), graft)
        return list(found.values())

    def _ran(self, library: Library) -> list[Definition]:
        return [function for name in self._changed for function in library.functions_that_ran(name)]

    def _functions(self) -> Iterator[Graft]:
        for good in self._ran(self._good):
            home = self._home_of(good)
            if home and (not good.owner or good.owner in home.definitions):
                bad = home.definitions.get(good.key)
                if bad is None or (_can_stand_for_a_function(bad) and _differ(good, bad)):
                    yield Graft(good, bad, home)
        for bad in self._ran(self._bad):
            donor = self._good.module(bad.module.name)
            other = donor.definitions.get(bad.key) if donor else None
            if other and _can_stand_for_a_function(other) and _differ(other, bad):
                yield Graft(other, bad, bad.module)
            elif not (other or bad.owner) and (op := self._good.binding(bad.module.name, bad.name)):
                yield Graft(op, bad, bad.module)
            elif donor and not other and bad.owner in donor.definitions and "#" not in bad.key:
                yield Graft(None, bad, bad.module)

    def _made_at_import(self) -> Iterator[Graft]:
        """Give the changed constants that what ran mentions, and their constructors."""
        ran = (*self._ran(self._good), *self._ran(self._bad))
        used = {name for function in ran for chain in function.mentions for name in chain}
        for name in self._changed:
            home = self._bad.module(name)
            for bad in home.definitions.values() if home else ():
                is_used = bad.attribute in used or _set_ups_with(bad)
                good = self._good.find(name, bad.key) if is_used else None
                is_constant = good and _is_constant(good) and _is_constant(bad)
                if good and is_constant and _differ(good, bad):
                    yield Graft(good, bad, bad.module)
                elif good and is_constant:
                    new, old = _constructor_of(good), _constructor_of(bad)
                    if new and old and _differ(new, old):
                        yield Graft(new, old, bad.module)

    @functools.cached_property
    def _only_in_bad(self) -> dict[str, list[Module]]:
        """By name, the classes and functions that the good release does not have in that place."""
        found = defaultdict(list)
        for module in filter(None, map(self._bad.module, self._changed)):
            for name, definition in module.definitions.items():
                there = self._good.find(module.name, name)
                is_gone = there is None or not isinstance(there.node, DEFINITIONS)
                if is_gone and "." not in name and isinstance(definition.node, DEFINITIONS):
                    found[name].append(module)
        return found

    def _moved_to(self, good: Definition) -> Module | None:
        """Find the same class or function in the bad release, if it is in another file."""
        outermost = good.name.partition(".")[0]
        there = self._bad.find(good.module.name, outermost)
        if there and isinstance(there.node, DEFINITIONS):
            return None
        homes = self._only_in_bad.get(outermost, [])
        alike = [home for home in homes if home.path.name == good.module.path.name]
        return (alike or homes)[0] if len(alike or homes) == 1 else None

    def _home_of(self, good: Definition) -> Module | None:
        return self._moved_to(good) or self._bad.module(good.module.name)

    def pieces(self, grafts: Iterable[Graft]) -> list[Piece]:
        """List all that a patch of these grafts needs, helpers first."""
        found = dict.fromkeys(piece for graft in grafts for piece in self.pieces_of(graft))
        defined = {
            (piece.module, piece.name): piece
            for piece in found
            if piece.how == "define" and not re.search(r"@\w+\.(sett|delet)er", piece.source)
        }
        # A new function goes where another first needs it.
        helpers = (defined.get((p.module, p.name), p) for p in found if p.how == "provide")
        return list(
            dict.fromkeys([*helpers, *(piece for piece in found if piece.how != "provide")])
        )

    def pieces_of(self, graft: Graft) -> list[Piece]:
        if graft not in self._pieces:
            self._pieces[graft] = list(self._find_pieces(graft))
        return self._pieces[graft]

    def _find_pieces(self, graft: Graft) -> Iterator[Piece]:
        good, bad, home = graft.good, graft.bad, graft.home.name
        if good is None:
            yield Piece("remove", home, graft.name)
            return
        if good.key != good.name:  # a setter needs its property
            yield from self._provide(good.module.definitions[good.name], home, set())
        yield from self._needs(good, home, {(home, good.key)})
        if bad and bad.is_function and good.is_function and _decorators(good) == _decorators(bad):
            yield Piece("replace", home, good.name, good.source, bad.line, good.module)
        else:
            again = "".join(f"{set_up.name}()\n" for set_up in (_set_ups_with(bad) if bad else ()))
            yield Piece("define", home, good.name, good.source + again, origin=good.module)
        for constant in graft.home.definitions.values() if good.attribute == "__init__" else ():
            if bad and _constructor_of(constant) is bad:
                yield Piece("renew", home, constant.name, constant.source)

    def _needs(self, user: Definition, home: str, seen: set[tuple[str, str]]) -> Iterator[Piece]:
        """Give what a definition mentions and the bad release lacks, dependencies first."""
        for chain in user.mentions:
            yield from self._follow(user.module, home, chain, seen)
            for attribute in chain[1:]:  # the class of an object is not known, so go by the name
                own = user.module.definitions.get(f"{user.owner}.{attribute}")
                methods = [own] if own and chain[0] in ("self", "cls") else []
                for method in methods or self._new_methods.get(attribute, []):
                    host = self._home_of(method)
                    if host and method.owner in host.definitions:
                        yield from self._provide(method, host.name, seen)

    @functools.cached_property
    def _new_methods(self) -> dict[str, list[Definition]]:
        found = defaultdict(list)
        for graft in self.grafts:
            if graft.good and graft.good.owner and not graft.bad:
                found[graft.good.attribute].append(graft.good)
        return found

    def _follow(
        self, module: Module, home: str, chain: tuple[str, ...], seen: set[tuple[str, str]]
    ) -> Iterator[Piece]:
        """Follow `a.b.c` through the good release's modules, and through the bad one's beside."""
        if not chain or not (good := module.definitions.get(chain[0])):
            return
        bad = self._bad.find(home, chain[0])
        if good.alias and (inner := self._good.module(_target(good))):
            inner_home = _target(bad) if bad and bad.alias else inner.name
            if not bad and not self._bad.module(inner.name):
                yield Piece("provide", inner.name, "")
            yield from self._provide(good, home, seen)
            yield from self._follow(inner, inner_home, chain[1:], seen)
        else:
            yield from self._provide(good, home, seen)

    def _provide(self, good: Definition, home: str, seen: set[tuple[str, str]]) -> Iterator[Piece]:
        if (home, good.key) in seen or self._bad.find(home, good.key):
            return
        seen.add((home, good.key))
        moved = None if good.owner or good.alias else self._moved_to(good)
        if moved and moved.name != home:
            yield Piece("provide", home, good.name, f"from {moved.name} import {good.name}\n")
            return
        if not good.alias:
            yield from self._needs(good, home, seen)
        elif origin := self._good.module(good.imported[0]):
            yield from self._follow(origin, origin.name, good.imported[1:], seen)
        yield Piece("provide", home, good.name, good.source, origin=good.module)


def _target(definition: Definition) -> str:
    """Give the dotted name of what an import binds."""
    origin, name = definition.imported
    is_whole = origin or (definition.alias and definition.alias.asname)
    return f"{origin}.{name}".lstrip(".") if is_whole else name.partition(".")[0]


def _is_constant(definition: Definition) -> bool:
    return isinstance(definition.node, ast.Assign | ast.AnnAssign)


def _set_ups_with(constant: Definition) -> list[Definition]:
    """List what derives from a constant at the import, such as a date of compatibility."""
    set_ups = constant.module.set_up_by if _is_constant(constant) else []
    return [set_up for set_up in set_ups if any(c[0] == constant.name for c in set_up.mentions)]


def _constructor_of(definition: Definition) -> Definition | None:
    """Find the constructor of a module's object, if its class is in that module too."""
    match definition.node:
        case ast.Assign(value=ast.Call(func=ast.Name(id=name))) if not definition.owner:
            return definition.module.definitions.get(f"{name}.__init__")
    return None


def _can_stand_for_a_function(definition: Definition) -> bool:
    return definition.is_function or _is_constant(definition)


def _decorators(definition: Definition) -> list[str]:
    spelled = map(ast.unparse, getattr(definition.node, "decorator_list", ()))
    return [text for text in spelled if not _COSMETIC.search(text.partition("(")[0])]


def _differ(one: Definition, other: Definition) -> bool:
    return one.source != other.source and _essence(one) != _essence(other)


def _essence(definition: Definition) -> object:
    return _decorators(definition), _shape(getattr(definition.node, "value", definition.node), True)


def _shape(node: object, is_outermost: bool = False) -> object:
    """Reduce a syntax tree, leaving out docstrings, annotations and how super() is spelled."""
    match node:
        case list():
            return [shape for child in node if (shape := _shape(child)) != ()]
        case ast.Expr(value=ast.Constant()):
            return ()
        case ast.Call(func=ast.Name(id="super")):
            return "super"
        case ast.AST():
            left_out = ["annotation", "returns", "kind"]
            if is_outermost:
                left_out.append("decorator_list")
            fields = (value for name, value in ast.iter_fields(node) if name not in left_out)
            return type(node).__name__, *map(_shape, fields)
    return repr(node)
