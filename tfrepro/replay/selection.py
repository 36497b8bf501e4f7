"""Works out which steps and definitions a plan needs, and the code of each."""

import ast
import functools
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from tfrepro.replay.code import constants_in, is_a_call_of, parsed, step_named_by, steps_in
from tfrepro.replay.data import Datum
from tfrepro.replay.effects import effects_in
from tfrepro.replay.gathered import as_identity, function_from
from tfrepro.replay.record import PROGRAM, Scope, Step

if TYPE_CHECKING:
    from tfrepro.replay.plan import Plan

DEFINITIONS = ("function", "generator", "class")
_STATEMENTS = ("store", "check")
# The library calls these for its own bookkeeping, and does as well without the project's.
_SELDOM_NEEDED = ("get_config", "__repr__", "__str__", "__hash__", "__eq__", "__setattr__")


@dataclass
class Member:
    """A function or a method, by its trace or by its source."""

    scope: Scope | None = None
    source: ast.FunctionDef | None = None
    returned: ast.expr | None = None
    decorator: ast.expr | None = None


@dataclass
class Selection:
    """All that a plan's target depends on."""

    plan: "Plan"
    code: dict[int, list[ast.stmt]] = field(default_factory=dict)  # of each step that is needed
    data: dict[int, Datum] = field(default_factory=dict)
    members: dict[int, dict[str, Member]] = field(default_factory=dict)  # by definition
    after: dict[int, list[ast.stmt]] = field(default_factory=dict)
    yielded: dict[int, ast.expr] = field(default_factory=dict)
    traced: set[int] = field(default_factory=set)  # the scopes that become functions
    named: set[int] = field(default_factory=set)  # the steps that some code refers to
    own_constants: set[Any] = field(default_factory=set)  # that are as they were recorded
    unknown: set[str] = field(default_factory=set)  # values that no script can have

    def __post_init__(self) -> None:
        plan = self.plan
        self._record, self._pending = plan.record, [step.id for step in plan.chain]
        self._chain_scopes = [self._record.scopes[s.scope] for s in plan.chain if s.scope]
        for number, statement in plan.after.items():
            self.after[number] = parsed(statement, follows_plain_values=False).body
            self._pending.append(number)
        while self._pending:
            while self._pending:
                self._need(self._record.steps[self._pending.pop()])
            self._pending = self._effects_due()

    @functools.cached_property
    def steps(self) -> list[Step]:
        return sorted(map(self._record.steps.__getitem__, self.code), key=lambda step: step.order)

    @property
    def size(self) -> int:
        """Count what a reader has to follow."""
        members = [member for each in self.members.values() for member in each.values()]
        sources = [member.source for member in members if member.source]
        statements = sum(isinstance(n, ast.stmt) for source in sources for n in ast.walk(source))
        worked_out = sum(
            step.id not in self.data and not _is_trivial(self.code[step.id]) for step in self.steps
        )
        extras = len(self.plan.restored & self.code.keys()) * (1 + self.plan.warms_up)
        extras += len(self.members.keys() - self.plan.bare)
        extras += self.plan.sets_variables * len(self._record.variables)
        # Inside a function, a constant is stranger than a step on what the function is given.
        extras += sum(bool(self.home_of(self._record.steps[number])) for number in self.data)
        return 2 * (worked_out + len(members) + statements + extras) + len(self.data)

    @functools.cached_property
    def own_names(self) -> set[str]:
        """The attributes and methods that still have the names that the project gave them."""
        stores = self._record.stores.items()
        names = {name for (_, name), steps in stores if any(s.id in self.code for s in steps)}
        for owner, members in self.members.items():
            names |= members.keys() & self._record.steps[owner].own_methods
        return names - self.plan.renamed

    def home_of(self, step: Step) -> int:
        """Give the scope in whose function a step is written."""
        scope = step.scope
        while scope != PROGRAM and scope not in self.traced:
            scope = self._record.steps[self._record.scopes[scope].caller].scope
        return scope

    def _need(self, step: Step) -> None:
        if step.id in self.code:
            return
        self.code[step.id] = []
        plan = self.plan
        code = plan.replaced.get(step.id, None if step.kind == "opaque" else step.code)
        if step.kind == "parameter" and step.scope in self.traced:
            return
        if step.id in plan.data or (code is None and step.seen):
            self.data[step.id] = plan.data.get(step.id) or plan.datum_for(step)
            self.code[step.id] = parsed(
                self.data[step.id].code(step.name), follows_plain_values=False
            ).body
            return
        if step.kind in (*DEFINITIONS, "instance") and step.id not in plan.replaced:
            self._define(step)
        if step.kind in ("function", "generator"):
            return
        if code is None:
            code = step.literal or f"_unknown({step.code or step.kind!r})"
        is_a_statement = step.kind in _STATEMENTS or code == step.loop
        text = code if is_a_statement else f"{step.name} = {self._forwarded(step, code)}"
        self.code[step.id] = self._read(text, step)
        if step.id in plan.restored:
            self._pending += step.weights

    def _read(self, code: str, reader: Step | None = None) -> list[ast.stmt]:
        tree = parsed(code, follows_plain_values=self.plan.follows_plain_values)
        self._follow(tree, reader)
        return tree.body

    def _expression(self, code: str) -> ast.expr:
        (statement,) = self._read(code)
        assert isinstance(statement, ast.Expr)
        return statement.value

    def _follow(self, tree: ast.AST, reader: Step | None) -> None:
        """Need all that some code refers to, and give it this plan's constants."""
        self._pending += steps_in(tree)
        self.named.update(number for number in steps_in(tree) if not reader or number != reader.id)
        for node in ast.walk(tree):
            if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Load):
                self._pending += self._stores_for(step_named_by(node.value), node.attr, reader)
            elif isinstance(node, ast.Call) and is_a_call_of(node, "_unknown"):
                self.unknown.add(ast.literal_eval(node.args[0]))
            elif isinstance(node, ast.Call) and not self.plan.is_seeded:
                node.keywords = [keyword for keyword in node.keywords if keyword.arg != "seed"]
        if reader is None or reader.kind != "path":
            for constant in constants_in(tree):
                constant.value = self._constant(constant.value)

    def _constant(self, value: Any) -> Any:
        if type(value) is int:
            given = value
            for old, new, _ in self.plan.resizes:
                value = new if value == old else value
            self.own_constants.update([value] if value == given else ())
        elif isinstance(value, str | bytes | float):
            if value in self.plan.constants:
                return self.plan.constants[value]
            self.own_constants.add(value)
        return value

    def _stores_for(self, owner: int | None, name: str, reader: Step | None) -> list[int]:
        """Find the steps that give an object the attribute that is read."""
        stores = self._record.stores.get((owner or 0, name), [])
        if not stores:
            return []
        self._need(self._record.steps[owner or 0])  # which decides what its methods are
        in_methods = [store.id for store in stores if store.scope in self.traced]
        earlier = [store for store in stores if reader is None or store.order < reader.order]
        return in_methods or [(earlier or stores)[-1].id]

    def _forwarded(self, step: Step, code: str) -> str:
        """Skip a list, or an attribute that no method stores, and give what it was to hold."""
        if item := re.fullmatch(r"_v(\d+)\[(\d+)\]", code):
            return self._item_of(self._record.steps[int(item[1])], int(item[2])) or code
        owner, _, name = code.partition(".")
        if not (step.refs and owner == f"_v{step.refs[0]}"):
            return code
        for number in self._stores_for(step.refs[0], name, step)[:1]:
            store = self._record.steps[number]
            if store.scope not in self.traced and store.code:
                return self.plan.replaced.get(number, store.code).partition(" = ")[2]
        return code

    def _item_of(self, whole: Step, index: int) -> str | None:
        """Give the item of a list that is spelled out, so that the others need not be."""
        code = self.plan.replaced.get(whole.id, whole.code)
        if not code or (whole.kind == "parameter" and whole.scope in self.traced):
            return None
        code = self._forwarded(whole, code)
        match parsed(code, follows_plain_values=self.plan.follows_plain_values).body:
            case [ast.Expr(ast.List(items) | ast.Tuple(items))] if index < len(items):
                return ast.unparse(items[index])
        return None

    def _define(self, step: Step) -> None:
        if step.kind == "generator":
            self.yielded[step.id] = self._expression(step.yielded or "None")
            return
        if step.of_class:
            self._pending.append(step.of_class)
        members = self.members[step.id] = {}
        traces = {name: self._record.scopes[scope] for name, scope in step.traces.items()}
        traces |= {scope.name: scope for scope in self._chain_scopes if scope.owner == step.id}
        is_gathered = step.id in self.plan.gathered or (step.kind == "function" and not traces)
        for name in dict.fromkeys(
            [*traces, *(n for n in step.sources if is_gathered or n == "call")]
        ):
            scope = traces.get(name)
            is_left_out = (step.id, name) in self.plan.dropped or (
                name and scope and scope.id in self.plan.opened
            )
            if is_left_out:
                continue
            member = members[name] = Member()
            gathered = step.sources.get(name)
            if gathered and (is_gathered or not scope or scope.needs_source):
                member.source = function_from(gathered, self._record.sources[gathered.file])
            if member.source and not (is_gathered or scope):
                member.source = as_identity(member.source)  # Keras looks at its signature
            if not member.source and scope:
                member.scope = scope
                self.traced.add(scope.id)
        for name, member in members.items():  # only now is it known which scopes are traced
            self._fill(member, step.decorators.get(name))

    def _fill(self, member: Member, decorator: str | None) -> None:
        if decorator:
            member.decorator = self._expression(decorator)
        if member.scope and member.scope.has_raised:  # which the library may have caught
            failed = [step.id for step in self._record.steps_of(member.scope.id) if step.error]
            self._pending += failed[-1:]
        if member.source:
            self._follow(member.source, None)
        elif member.scope and (returned := self._returned_by(member.scope)):
            member.returned = self._expression(returned)

    def _returned_by(self, scope: Scope) -> str | None:
        """Give what a callback returns. One that was cut short has to return something still."""
        if scope.id in self.plan.replaced:
            return self.plan.replaced[scope.id]
        if not scope.has_raised or scope.name in ("__init__", "build"):
            return scope.returned
        last = [step for step in self.plan.chain if step.scope == scope.id]
        gives_a_value = last and last[0].kind not in _STATEMENTS and not last[0].is_discarded
        if self.plan.ending == "value" and gives_a_value:
            return last[0].name
        if self.plan.ending != "nothing" and scope.parameters:
            return f"_v{scope.parameters[0]}"
        return None

    def _effects_due(self) -> list[int]:
        """List the plan's effects that touch what is needed so far."""
        effects = effects_in(self._record)
        objects = frozenset[int]().union(*map(effects.objects_behind, self.code))
        blocks = {block for step in self._needed() for block in step.within}
        due = []
        for number in self.plan.effects - self.code.keys():
            step = self._record.steps[number]
            if not self._is_in_reach(step):
                continue
            if step.kind == "with":
                is_due = number in blocks
            elif step.scope in self.traced and step.is_library and step.is_discarded:
                is_due = True  # a training step may return nothing, and be made of its effects
            else:
                is_due = bool(effects.touched_by(step) & objects) or effects.is_a_setting(step)
            if is_due:
                due.append(number)
        return due

    def _needed(self) -> Iterable[Step]:
        return (self._record.steps[number] for number in self.code if number not in self.data)

    def _is_in_reach(self, step: Step) -> bool:
        """Tell whether a step would run before the target does."""
        if step.scope in self.traced:
            return True
        is_made_directly = step.scope == PROGRAM or step.scope in self.plan.opened
        return is_made_directly and step.order < self.plan.chain[0].order


def _is_trivial(statements: list[ast.stmt]) -> bool:
    """Tell whether it only gives another name to a step or a constant."""
    return not any(
        isinstance(node, ast.Call | ast.Attribute | ast.BinOp | ast.Subscript | ast.Compare)
        for statement in statements
        for node in ast.walk(statement)
    )


def is_seldom_needed(method: str) -> bool:
    return method in _SELDOM_NEEDED
