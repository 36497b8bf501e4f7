"""Lays a selection out as a script: statements in order, inside their blocks and functions."""

import ast
import copy
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from tfrepro.replay.code import is_a_call_of, step_named_by, steps_in, transformed
from tfrepro.replay.gathered import definition
from tfrepro.replay.imports import with_imports
from tfrepro.replay.naming import with_plain_names
from tfrepro.replay.record import PROGRAM, Scope, Step
from tfrepro.replay.selection import DEFINITIONS, Member, Selection
from tfrepro.replay.tidying import tidied, without_twin_classes
from tfrepro.source.parsing import expression_tree, syntax_tree

if TYPE_CHECKING:
    from tfrepro.replay.plan import Plan

_RUNS_A_MODEL = r"= {}(\(|\.(fit|predict|evaluate|\w+_on_batch)\()"
_MOST_YIELDED = 1000  # a generator that got further is taken for an endless one


def script_of(plan: "Plan", selection: Selection) -> ast.Module:
    layout = _Layout(plan, selection)
    tree = ast.Module(layout.block_of(PROGRAM), [])
    variables = plan.record.variables if plan.sets_variables else {}
    tree = with_imports(tidied(tree), variables)
    return without_twin_classes(with_plain_names(ast.fix_missing_locations(tree)))


def _statements(code: str) -> list[ast.stmt]:
    return syntax_tree(code).body


class _Layout:
    def __init__(self, plan: "Plan", selection: Selection) -> None:
        self._plan, self._selection, self._record = plan, selection, plan.record
        self._by_home: dict[int, list[Step]] = defaultdict(list)
        weights = {number for step in selection.steps for number in step.weights}
        for step in selection.steps:
            if step.id not in weights:
                self._by_home[selection.home_of(step)].append(step)
        self._defined: set[int] = set()
        self._unrestored = set(plan.restored & selection.code.keys())
        # A class that the library is given is that of its latest object.
        self._classes = {s.of_class: s for s in selection.steps if s.id in selection.members}

    def block_of(self, scope: int, owner: int | None = None) -> list[ast.stmt]:
        """Write the statements of a scope. In a method, the `owner` is called self."""
        block: list[ast.stmt] = []
        rest = self._in_order(self._by_home[scope])
        if scope == PROGRAM and self._plan.rounds > 1:
            first = next(at for at, step in enumerate(rest) if self._is_in_the_loop(step))
            self._lay_out(rest[:first], block)
            (loop,) = _statements(f"for _ in range({self._plan.rounds}): pass")
            assert isinstance(loop, ast.For)
            loop.body.clear()
            self._lay_out(rest[first:], loop.body)
            block.append(loop)
        else:
            self._lay_out(rest, block)
        return [self._resolved(statement, owner) for statement in block]

    def _is_in_the_loop(self, step: Step) -> bool:
        is_worked_out = step.site and step.id not in self._selection.data
        return bool(is_worked_out) and step.runs >= self._plan.chain[0].runs

    def _in_order(self, steps: list[Step]) -> list[Step]:
        """Keep the recorded order, but put each step after those that it names."""
        here = {step.id: step for step in steps if step.kind not in DEFINITIONS}
        ordered: dict[int, Step] = {}

        def place(step: Step) -> None:
            del here[step.id]
            for statement in self._selection.code[step.id]:
                for number in steps_in(statement):
                    if number in here:
                        place(here[number])
            ordered[step.id] = step

        for step in steps:
            if step.id in here:
                place(step)
        return list(ordered.values())

    def _lay_out(self, steps: Sequence[Step], block: list[ast.stmt]) -> None:
        open_blocks: list[tuple[int, list[ast.stmt]]] = []
        for step in steps:
            statements = list(self._statements_of(step))
            # A value that is spelled out must not split the block that it falls in.
            if step.site and step.id not in self._selection.data:
                while open_blocks and open_blocks[-1][0] not in step.within:
                    open_blocks.pop()
            body = open_blocks[-1][1] if open_blocks else block
            if step.kind == "with":
                *before, assignment = statements
                assert isinstance(assignment, ast.Assign)
                item = ast.withitem(assignment.value, assignment.targets[0])
                inner: list[ast.stmt] = []
                statements = [*before, ast.With([item], inner)]
                open_blocks.append((step.id, inner))
            body += statements

    def _statements_of(self, step: Step) -> Iterator[ast.stmt]:
        code = copy.deepcopy(self._selection.code[step.id])
        if step.kind == "instance" and step not in self._plan.chain and not self._is_named(step):
            return  # it was needed only for what it held
        if step.kind == "instance" and step.id in self._selection.members:
            if step.id in self._plan.bare:
                name = self._bases_of(step)[0]
            else:
                yield from self._definition_of(step)
                name = expression_tree(self._class_name(step))
            code = [transformed(each, lambda n: _with_callee(n, "_class", name)) for each in code]
        for statement in code:
            yield from self._definitions_for(statement, step)
        yield from self._restoring(step, code)
        if self._plan.caught and step is self._plan.chain[0]:
            code = [self._expecting_an_error(code)]
        yield from code
        yield from copy.deepcopy(self._selection.after.get(step.id, []))

    def _is_named(self, step: Step) -> bool:
        return step.id in self._selection.named or bool(self._selection.members.get(step.id))

    def _expecting_an_error(self, code: list[ast.stmt]) -> ast.stmt:
        error = self._plan.caught
        if self._plan.must_raise:
            manager = expression_tree(f'_library("numpy.testing", "assert_raises")({error})')
            return ast.With([ast.withitem(manager)], code)
        return ast.Try(
            code, [ast.ExceptHandler(expression_tree(error), None, [ast.Pass()])], [], []
        )

    def _restoring(self, step: Step, code: list[ast.stmt]) -> Iterator[ast.stmt]:
        """Give a model its weights, just before it first runs on real values."""
        if self._selection.home_of(step) != PROGRAM or not code:
            return
        text = ast.unparse(ast.fix_missing_locations(code[-1]))
        is_symbolic = step.seen is not None and not step.is_concrete
        for number in sorted(self._unrestored):
            model = self._record.steps[number]
            runs = re.search(_RUNS_A_MODEL.format(model.name), text) and not is_symbolic
            runs_a_function = bool(step.callbacks) and step.is_concrete
            if model.order >= step.order or not (
                runs or runs_a_function or step is self._plan.chain[0]
            ):
                continue
            self._unrestored.remove(number)
            if self._plan.warms_up and f"= {model.name}(" in text:
                yield from _statements(text.partition(" = ")[2])
            yield from self._weights_for(model)

    def _weights_for(self, model: Step) -> Iterator[ast.stmt]:
        data = [self._selection.data[weight] for weight in model.weights]
        fillers = {"own" if datum.own_count else datum.filler for datum in data}
        if fillers in ({"ones"}, {"zeros"}):
            like = f'_library("numpy", "{fillers.pop()}_like")'
            weights = f"[{like}(w) for w in {model.name}.get_weights()]"
        else:
            for weight in model.weights:
                yield from copy.deepcopy(self._selection.code[weight])
            weights = f"[{', '.join(f'_v{weight}' for weight in model.weights)}]"
        yield from _statements(f"{model.name}.set_weights({weights})")

    def _definitions_for(self, code: ast.AST, user: Step) -> Iterator[ast.stmt]:
        """Write the functions and classes that some code names, before their first use."""
        for name in dict.fromkeys(re.findall(r"id='(_[vc]\d+)'", ast.dump(code))):
            step = self._record.steps[int(name[2:])]
            if step.id != user.id and (step.kind in DEFINITIONS or name.startswith("_c")):
                yield from self._definition_of(self._classes.get(step.id, step))

    def _class_name(self, step: Step) -> str:
        return f"_c{self._classes.get(step.id, step).id}"

    def _definition_of(self, step: Step) -> Iterator[ast.stmt]:
        if step.id in self._defined or step.id in self._plan.replaced:
            return
        self._defined.add(step.id)
        if step.kind == "generator":
            found: ast.stmt = self._generator(step)
        elif step.kind == "function":
            member = self._selection.members[step.id].get("", Member())
            found = self._function(step.name, member, None)
        else:
            found = self._class(step)
        yield from self._definitions_for(found, step)
        yield found

    def _generator(self, step: Step) -> ast.stmt:
        value = ast.unparse(self._selection.yielded[step.id])
        loop = f"for _ in range({step.runs})" if step.runs < _MOST_YIELDED else "while True"
        return _statements(f"def {step.name}():\n {loop}: yield {value}")[0]

    def _bases_of(self, step: Step) -> list[ast.expr]:
        (bases,) = copy.deepcopy(self._selection.code[step.of_class or step.id])
        return list(bases.value.elts)  # type: ignore[attr-defined]

    def _class(self, step: Step) -> ast.stmt:
        (found,) = _statements(f"class {self._class_name(step)}: pass")
        assert isinstance(found, ast.ClassDef)
        found.bases = self._bases_of(step)
        members = self._selection.members[step.id]
        methods: list[ast.stmt] = []
        for name, member in members.items():
            settings = member.scope.settings if member.scope and "get_config" in members else []
            methods.append(self._function(self._public(name), member, step.id, settings))
        found.body = methods or found.body
        found.own_name = self._record.steps[step.of_class or step.id].own_name  # type: ignore[attr-defined]
        return found

    def _function(
        self, name: str, member: Member, owner: int | None, settings: Sequence[str] = ()
    ) -> ast.FunctionDef:
        if member.source:
            source = copy.deepcopy(member.source)
            arguments, body = source.args, [self._resolved(each, owner) for each in source.body]
        elif member.scope:
            arguments, body = self._signature(member.scope, settings)
            body += self.block_of(member.scope.id, owner)
            if member.returned:
                body.append(self._resolved(ast.Return(copy.deepcopy(member.returned)), owner))
        else:
            arguments, body = _arguments("*args, **kwargs"), []
        if owner:
            (arguments.posonlyargs or arguments.args).insert(0, ast.arg("self"))
        function = definition(name, arguments, body)
        if member.decorator:
            function.decorator_list = [copy.deepcopy(member.decorator)]
        return function

    def _signature(
        self, scope: Scope, settings: Sequence[str]
    ) -> tuple[ast.arguments, list[ast.stmt]]:
        """Write the parameters under their own names, and then give each its step's."""
        written, aliases = [f"{name}=None" for name in settings], []
        for number in scope.parameters:
            signature = self._record.steps[number].signature
            name = signature.strip("*").partition("=")[0]
            is_optional = scope.name == "__init__" and signature == name
            written.append(f"{name}=None" if is_optional else signature)
            aliases += _statements(f"_v{number} = {name}")
        return _arguments(", ".join(written)), aliases

    def _public(self, name: str) -> str:
        """Mark an attribute or a method that is to get a name of ours."""
        return f"_a_{name}" if name in self._plan.renamed else name

    def _may_be_the_project_s(self, value: ast.expr) -> bool:
        if number := step_named_by(value):
            return self._record.steps[number].kind in ("instance", "class", "read")
        return isinstance(value, ast.Name) and value.id == "self"

    def _resolved(self, statement: ast.stmt, owner: int | None) -> ast.stmt:
        """Spell out `self`, `super()` and the classes."""

        def resolve(node: Any) -> Any:
            if isinstance(node, ast.Attribute) and self._may_be_the_project_s(node.value):
                node.attr = self._public(node.attr)
            if is_a_call_of(node, "_super"):
                is_inside = step_named_by(node.args[0]) == owner
                return expression_tree("super()") if is_inside else node.args[0]
            if is_a_call_of(node, "_unknown"):
                return ast.Constant(None)
            number = step_named_by(node)
            if number and number == owner:
                return ast.Name("self", node.ctx)
            if number and self._record.steps[number].kind == "class":
                return ast.Name(self._class_name(self._record.steps[number]), node.ctx)
            return None

        resolved: ast.stmt = transformed(statement, resolve)
        return resolved


def _arguments(text: str) -> ast.arguments:
    function = expression_tree(f"lambda {text}: 0")
    assert isinstance(function, ast.Lambda)
    return function.args


def _with_callee(node: Any, old: str, new: ast.expr) -> Any:
    return ast.Call(new, node.args, node.keywords) if is_a_call_of(node, old) else None
