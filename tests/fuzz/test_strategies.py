"""The programs that are drawn. Nothing here runs TensorFlow."""

import ast
import collections
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import find, given, settings

from tfrepro.errors import UsageError
from tfrepro.fuzz import check_outputs, source_of
from tfrepro.fuzz.builder import Grammar
from tfrepro.fuzz.campaign import draw_batch
from tfrepro.fuzz.dtypes import COMPLEX, DTYPES
from tfrepro.fuzz.ops import OPS
from tfrepro.fuzz.program import Cond, Loop, OpCall, blocks_of, label, operands_of, walk
from tfrepro.fuzz.reference import evaluate, outputs_of
from tfrepro.fuzz.setups import MODES
from tfrepro.fuzz.strategies import programs, programs_of, shapes, tensors, trip_counts


@pytest.fixture(scope="module")
def drawn():
    return draw_batch(programs(), "variety", 2000)


def statements_of(drawn, kind):
    return [(p, each) for p in drawn for each in walk(p.statements) if isinstance(each, kind)]


def test_every_op_of_the_table_is_drawn(drawn):
    assert len(OPS) >= 250
    seen = {call.op.name for _, call in statements_of(drawn, OpCall)}
    for name in OPS.keys() - seen:
        assert name in repr(draw_batch(programs(ops=[name], control_flow=False), name, 1))
    assert len(seen) > 0.9 * len(OPS)


def test_inputs_have_every_kind_type_and_awkward_value(drawn):
    inputs = [given for program in drawn for given in program.inputs]
    assert {given.kind for given in inputs} == {"fed", "constant", "variable"}
    assert {given.dtype for given in inputs} == set(DTYPES)
    assert {0, 1} <= {size for given in inputs for size in given.value.shape}
    assert any(given.unknown for given in inputs)
    floats = np.concatenate([g.value.ravel() for g in inputs if g.value.dtype == "float32"])
    assert {0, np.inf, -np.inf} <= set(floats)
    assert np.isnan(floats).any()


def test_graphs_share_subexpressions_and_broadcast(drawn):
    def shares(program):
        reads = collections.Counter(n for s in program.statements for n in set(operands_of(s)))
        return any(reads[statement.name] > 1 for statement in program.statements)

    def broadcasts(program):
        values = evaluate(program)
        adds = [each for each in program.statements if label(each) in ("add", "less", "multiply")]
        return any(len({values[name].shape for name in add.operands}) > 1 for add in adds)

    assert any(map(shares, drawn))
    assert any(map(broadcasts, drawn))


def test_control_flow_nests_and_is_differentiated(drawn):
    loops = statements_of(drawn, Loop)
    assert {0, 1, 2, 8} <= {int(program.input(loop.trips).value) for program, loop in loops}
    assert {label(loop) for _, loop in loops} == {"while_loop", "unrolled loop", "TensorArray"}
    assert any(loop.rows for _, loop in loops)
    assert {program.order for program, _ in loops} == {0, 1, 2}
    nestings = {
        (type(outer), type(inner))
        for _, outer in statements_of(drawn, Loop | Cond)
        for block in blocks_of(outer).values()
        for inner in block.statements
    }
    assert {(Loop, Loop), (Loop, Cond), (Cond, Loop)} <= nestings


def test_an_op_with_no_reference_stands_alone(drawn):
    lacking = [
        program for program, call in statements_of(drawn, OpCall) if not call.op.has_reference
    ]
    assert len(lacking) > 20
    assert {len(list(walk(program.statements))) for program in lacking} == {1}


def test_a_release_is_spared_the_ops_and_types_that_it_is_too_old_for():
    grammar = Grammar([OPS["cast"], OPS["ragged_cumsum"]], DTYPES, orders=[0])
    assert grammar.on((2, 12, 0)) == replace(grammar, dtypes=list(DTYPES))
    old = draw_batch(programs_of(grammar.on((1, 0, 1))), "old", 200)
    calls = [call for _, call in statements_of(old, OpCall)]
    assert {call.dtype for call in calls} == set(DTYPES) - {"bfloat16", *COMPLEX, "string"}
    assert "ragged_cumsum" not in map(label, calls)


def test_a_key_decides_the_batch():
    first, again, other = (
        list(map(source_of, draw_batch(programs(), key, 20))) for key in ("a", "a", "b")
    )
    assert first == again
    assert not set(first) & set(other)


@settings(max_examples=40)
@given(programs())
def test_every_program_is_python_3_6_in_every_mode(program):
    for mode in MODES:
        tree = ast.parse(source_of(program, mode), feature_version=(3, 6))
        assert ast.unparse(tree.body[-1]).startswith("found = ")


@settings(max_examples=30)
@given(programs(ops=["relu", "add"], dtypes=["int8"], control_flow=False, max_statements=3))
def test_arguments_narrow_the_programs(program):
    assert 1 <= len(program.statements) <= 3
    assert {label(each) for each in program.statements} <= {"relu", "add"}
    right = outputs_of(program, evaluate(program))
    assert {each.dtype.name for each in right} == {"int8"}
    check_outputs(program, right)
    if right[0].size:
        with pytest.raises(AssertionError, match=r"got -?\d+ for"):
            check_outputs(program, [right[0] ^ np.int8(1), *right[1:]])


def test_hypothesis_can_shrink_what_is_drawn():
    smallest = find(tensors("int32", shapes(1, 2)), lambda x: (x < 0).any())
    assert smallest[smallest != 0].tolist() == [-1]  # how far the shape shrinks is up to hypothesis
    assert find(trip_counts(100), lambda trips: trips > 40) == 41


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: programs(ops=["rleu"]), "no op 'rleu'"),
        (lambda: programs(ops=[]), "at least one"),
        (lambda: programs(ops=["tanh"], dtypes=["int32"]), "None of these ops suits"),
        (lambda: programs(orders=[3]), "0, 1 and 2"),
        (lambda: programs(max_statements=0), "1 or more"),
        (lambda: tensors("uint4"), "not a type"),
        (lambda: tensors("bool", [-1]), "not a shape"),
        (lambda: shapes(3, 2), "No rank"),
        (lambda: trip_counts(-1), "0 or more"),
    ],
)
def test_bad_arguments_are_named(make, message):
    with pytest.raises(UsageError, match=message):
        make()
