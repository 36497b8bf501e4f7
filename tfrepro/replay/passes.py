"""Passes over a plan's steps. Each yields changes, the boldest first."""

import ast
import re
from collections.abc import Iterator
from typing import Any

from tfrepro.replay.code import constants_in, is_a_call_of, parsed, steps_in
from tfrepro.replay.data import Datum
from tfrepro.replay.plan import Change, Plan
from tfrepro.replay.record import PROGRAM, Seen, Step
from tfrepro.shrinking.structure import chunks
from tfrepro.source.parsing import expression_tree
from tfrepro.source.rewriting import removal, rewritten

_UPDATES = re.compile(r"\.(assign\w*|apply_gradients)\(")  # of a variable
_FEW_VALUES = 64  # of the user's, that may be spelled out to save steps


def start_deeper(plan: Plan) -> Iterator[Change]:
    """Leave out the outermost calls, and make their callback's steps directly."""
    for depth in range(len(plan.chain) - 1, 0, -1):
        opened = {step.scope for step in plan.chain[: depth + 1] if step.scope}
        yield {"chain": plan.chain[depth:], "opened": plan.opened | opened}


def drop_effects(plan: Plan) -> Iterator[Change]:
    selection = plan.selection
    made = [step.id for step in selection.steps if step.id in plan.effects]
    for chunk in chunks(made):
        yield {"effects": frozenset(made).difference(chunk)}
    restored = sorted(plan.restored & selection.code.keys())
    for chunk in chunks(restored):
        yield {"restored": frozenset(restored).difference(chunk)}
    yield {"warms_up": False}
    yield {"sets_variables": False}
    yield {"follows_plain_values": False}


def drop_methods(plan: Plan) -> Iterator[Change]:
    scopes = {step.scope for step in plan.chain}
    methods = [
        (owner, name)
        for owner, members in plan.selection.members.items()
        for name, member in members.items()
        if name and not (member.scope and member.scope.id in scopes)
    ]
    for chunk in chunks(methods):
        yield {"dropped": plan.dropped.union(chunk)}
    for owner, members in plan.selection.members.items():
        if not members and plan.record.steps[owner].kind == "instance":
            yield {"bare": plan.bare | {owner}}
    for owner in plan.gathered & plan.selection.members.keys():
        yield {"gathered": plan.gathered - {owner}}


def skip_constructors(plan: Plan) -> Iterator[Change]:
    """Make an object of the library's own class, with what the project's passed on to that."""
    record = plan.record
    for step in plan.selection.steps:
        call = re.fullmatch(
            r"_super\(_v(\d+)\)\.__init__\((.*)\)", plan.replaced.get(step.id, step.code or "")
        )
        owner = call and record.steps[int(call[1])]
        if not (call and owner and owner.of_class):
            continue
        bases: Any = expression_tree(record.steps[owner.of_class].code or "")
        code = f"{ast.unparse(bases.elts[0])}({call[2]})"
        change: dict[str, Any] = {"replaced": {**plan.replaced, owner.id: code}}
        change["effects"] = plan.effects - {step.id}
        if step is plan.target:
            change["chain"] = record.chain_to(owner)[-1:]
        yield change


def _replaceable(plan: Plan) -> list[Step]:
    """List the steps whose results are worked out, from the last to the first."""
    selection = plan.selection
    return [
        step
        for step in reversed(selection.steps)
        if not (step in plan.chain or step.error or step.id in selection.data)
        and selection.code[step.id]
    ]


def spell_out_results(plan: Plan) -> Iterator[Change]:
    """Put a made-up value in a step's place, or else the one that it gave."""
    for step in _replaceable(plan):
        if code := step.literal or step.stand_in:
            yield {"replaced": {**plan.replaced, step.id: code}}
        elif step.seen:
            for datum in _stand_ins(plan, step):
                yield {"data": {**plan.data, step.id: datum}}


def drop_updates(plan: Plan) -> Iterator[Change]:
    """Start a variable with the value that it had in the end, or a made-up one, and leave it so."""
    steps = plan.record.steps
    others = frozenset(each for each in plan.effects if not _UPDATES.search(steps[each].code or ""))
    for step in plan.selection.steps:
        if step.seen and step.seen.kind == "variable" and step not in plan.chain:
            last = plan.datum_for(step)
            for datum in last.made_up("zeros"), last:
                yield {"data": {**plan.data, step.id: datum}, "effects": others}


def _stand_ins(plan: Plan, step: Step) -> Iterator[Datum]:
    recorded = plan.datum_for(step)
    seen = recorded.seen
    if seen.kind == "input" and plan.selection.home_of(step) != PROGRAM:
        return
    yield recorded.made_up("ones")
    if recorded.own_count and recorded.own_count <= max(_FEW_VALUES, plan.own_count):
        yield recorded
    if seen.kind == "symbolic" and plan.selection.home_of(step) == PROGRAM:
        yield Datum(Seen("input", seen.shape, seen.dtype))


def skip_steps(plan: Plan) -> Iterator[Change]:
    """Use what a step was given in place of what it gave."""
    record, selection = plan.record, plan.selection
    for step in _replaceable(plan):
        if step.kind not in ("call", "read", "instance"):
            continue
        named = dict.fromkeys(steps_in(selection.code[step.id][-1].value))  # type: ignore[attr-defined]
        given = [record.steps[number] for number in named]
        alike = [each for each in given if bool(each.seen) == bool(step.seen) and not each.literal]
        if not step.seen:
            alike = [each for each in alike if each.kind in ("call", "instance", "function")]
        for other in alike[:2]:
            yield {"replaced": {**plan.replaced, step.id: other.name}}
    for members in selection.members.values():
        for member in members.values():
            if member.scope and member.returned:
                parts = [*member.scope.parameters[:1], *steps_in(member.returned)]
                for number in dict.fromkeys(parts):
                    yield {"replaced": {**plan.replaced, member.scope.id: f"_v{number}"}}


def open_callbacks(plan: Plan) -> Iterator[Change]:
    """Make the steps of a layer or a tf.function directly, in place of its call."""
    record = plan.record
    traces = [record.scopes[number] for number in sorted(plan.selection.traced)]
    for step in [plan.target, *_replaceable(plan)]:
        if step.kind != "call":
            continue
        own = [record.scopes[number] for number in step.callbacks]
        # A tf.function is traced once, for all the calls at its site.
        earlier = [scope for scope in traces if record.steps[scope.caller].site == step.site]
        scope = next((each for each in reversed(own or earlier) if not each.needs_source), None)
        if scope is None or scope.id in plan.opened:
            continue
        results = [scope.returned] if scope.returned else []
        if step is plan.target and not plan.after:  # any op of a graph may be the one that fails
            inner = [each for each in plan.selection.steps if each.scope == scope.id]
            results += [each.name for each in inner if each.seen and each.kind == "call"]
        given: dict[int, str] = {}
        call = expression_tree(plan.replaced.get(step.id, step.code or "None"))
        if not own and isinstance(call, ast.Call):
            given = dict(zip(scope.parameters, map(ast.unparse, call.args), strict=False))
        for result in results:
            replaced = {**plan.replaced, **given, step.id: result}
            change = {"replaced": replaced, "opened": plan.opened | {scope.id}}
            if result != scope.returned:  # the script then ends there
                change["effects"] = plan.effects - {each.id for each in record.steps_of(scope.id)}
            if scope.owner and scope.name:  # or another of its traces would take its place
                yield change | {"dropped": plan.dropped | {(scope.owner, scope.name)}}
            yield change


def drop_arguments(plan: Plan) -> Iterator[Change]:
    """Drop a call's keywords, its last arguments, and items of its lists."""
    for step in reversed(plan.selection.steps):
        if step.id in plan.selection.data or not plan.selection.code[step.id]:
            continue
        code = plan.replaced.get(step.id, step.code)
        if not code or step.kind not in ("call", "instance", "store") or code == step.loop:
            continue
        tree = parsed(code, follows_plain_values=plan.follows_plain_values)
        for parts in _droppable(tree):
            text = ast.unparse(ast.fix_missing_locations(rewritten(tree, removal(*parts))))
            yield {"replaced": {**plan.replaced, step.id: text}}


def _droppable(tree: ast.AST) -> Iterator[Any]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Call) and not any(
            is_a_call_of(node, ours) for ours in ("_library", "_unknown", "_super")
        ):
            yield from chunks(node.keywords)
            if len(node.args) > 1:
                yield node.args[-1:]
        elif isinstance(node, ast.List) and len(node.elts) > 1 and steps_in(node):
            yield from list(chunks(node.elts))[1:]
        elif isinstance(node, ast.Dict) and steps_in(node):
            for pairs in chunks(list(zip(node.keys, node.values, strict=True))):
                yield [part for pair in pairs for part in pair]


def shrink_sizes(plan: Plan) -> Iterator[Change]:
    """Make a number smaller wherever it stands, in shapes and in code alike."""
    selection = plan.selection
    sizes = {size for datum in selection.data.values() for size in datum.seen.shape if size}
    for step in selection.steps:
        if step.id not in selection.data:
            constants = [
                c for statement in selection.code[step.id] for c in constants_in(statement)
            ]
            sizes |= {each.value for each in constants if type(each.value) is int}
    for old in sorted((size for size in sizes if size > 1), reverse=True):
        has_own = any(d.own_count and old in d.seen.shape for d in selection.data.values())
        half = (old + 1) // 2
        cuts = [(1, 0), (2, 0), (half, 0), *([(half, old - half)] if has_own else [])]
        for new, start in dict.fromkeys(cuts):
            if new < old:
                data = {n: datum.resized(old, new, start) for n, datum in selection.data.items()}
                yield {"data": data, "resizes": (*plan.resizes, (old, new, start))}
