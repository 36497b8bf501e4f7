"""The table and the tolerances: right answers pass, and wrong ones do not."""

import numpy as np
import pytest
from support import needs

from tfrepro.fuzz.bench import Bench, Computed, FuzzedRelease
from tfrepro.fuzz.campaign import draw_batch
from tfrepro.fuzz.dtypes import numpy_type, widened
from tfrepro.fuzz.ops import OPS
from tfrepro.fuzz.oracles import Oracle, is_refusal
from tfrepro.fuzz.program import Gradient, Input, OpCall, Program, label, walk
from tfrepro.fuzz.reference import Undefined
from tfrepro.fuzz.setups import Execution
from tfrepro.fuzz.strategies import programs

INF, NAN = np.inf, np.nan


def chain(values, *steps, dtype="float32", order=0):
    """Each step is an op's name, or that with its attributes. A second operand is the input."""
    statements, last = [], "x0"
    for number, step in enumerate(steps, 1):
        name, attributes = (step, {}) if isinstance(step, str) else step
        op = OPS[name]
        operands = (last, "x0")[: 1 + ("{1}" in op.code)]
        result = attributes.get("dtype") or op.result_for(dtype)
        statements.append(OpCall(last := f"t{number}", result, op, operands, attributes))
    gradient = Gradient("x0", order, weighted=False) if order else None
    return Program(
        (Input("x0", np.array(values, numpy_type(dtype))),), tuple(statements), (last,), gradient
    )


def passes(program, answer, witness=None):
    dtype = Oracle(program).expected[0].dtype
    seen = None if witness is None else Computed([np.array(witness, dtype)])
    return Oracle(program, seen).accepts(Computed([np.array(answer, dtype)]))


SUM = ("reduce_sum", {"axis": None, "keep": False})


@pytest.mark.parametrize(
    ("dtype", "right", "wrong"),
    [
        ("bfloat16", 0.02, 0.8),
        ("float16", 2e-3, 0.1),
        ("float32", 5e-7, 2e-5),
        ("float64", 1e-15, 1e-13),
        ("complex64", 5e-7j, 5e-5j),
        ("complex128", 1e-15, -1e-13j),
    ],
)
def test_the_tolerance_follows_the_type(dtype, right, wrong):
    program = chain(1, "exp", dtype=dtype)
    assert passes(program, np.e * (1 + right))
    assert not passes(program, np.e * (1 + wrong))


def test_the_tolerance_follows_the_conditioning():
    assert passes(chain([1e4, 1, -1e4], SUM), 1.001)
    assert not passes(chain([0.5, 1, -0.5], SUM), 1.001)


def test_a_pixel_that_cancels_against_its_reflection_leaves_its_rounding():
    program = chain([[[[-0.001], [-100]], [[1], [1]]]], "sobel_edges")
    assert passes(program, np.full([1, 2, 2, 1, 2], 2e-5))
    assert not passes(program, np.full([1, 2, 2, 1, 2], 2e-3))


def test_a_comparison_that_rounding_decides_may_go_either_way():
    close_call = chain([0.7, 3], "log", "exp", "equal")
    assert passes(close_call, [True, False])
    assert passes(close_call, [False, True])
    assert not passes(chain([0.7, 3], "negative", "negative", "equal"), [False, True])


def test_nan_may_be_kept_or_skipped_where_that_is_left_open():
    program = chain([6, NAN, 1], ("segment_max", {"ids": [0, 0, 0], "count": 1}))
    assert [passes(program, [each]) for each in (NAN, 6, 1, INF)] == [True, True, False, False]
    assert not passes(chain([NAN], "exp"), [0])


@pytest.mark.parametrize(("exponent", "limit"), [(0.5, INF), (-0.5, 0)])
def test_a_half_power_may_be_taken_as_a_root(exponent, limit):
    program = chain([-INF], ("power", {"exponent": exponent}))
    assert [passes(program, [each]) for each in (limit, NAN, -INF)] == [True, True, False]


def test_the_sign_of_a_zero_is_left_open():
    assert passes(chain([0], "reciprocal"), [-INF])
    assert not passes(chain([INF], "exp"), [-INF])


@pytest.mark.parametrize(
    "program",
    [
        chain([1, NAN], ("argmax", {"axis": 0})),
        chain([INF], ("cast", {"dtype": "int32"})),
        chain([0], "floordiv", dtype="int32"),
        chain([0], "log", dtype="complex64"),
        chain([1] * 300, SUM, dtype="bfloat16"),
        chain([b"\xc3"], "upper", dtype="string"),
        chain([-1], "digamma"),
        chain([3e38, 3e38, -3e38], SUM),
    ],
    ids=repr,
)
def test_what_is_undefined_is_never_asked(program):
    with pytest.raises(Undefined):
        Oracle(program)


def test_gradients_are_checked_where_smooth_and_not_at_a_kink():
    assert passes(chain([2, -1], "square", order=1), [4, -2])
    assert not passes(chain([2, -1], "square", order=1), [4, -2.1])
    assert passes(chain([2, -1], "square", order=2), [2, 2])
    assert not passes(chain([2, -1], "square", order=2), [2, 0])
    assert not passes(chain([1], "relu", order=1), [0])
    assert passes(chain([0], "relu", order=1), [0])
    assert passes(chain([0], "square", "sqrt", "square", order=1), [NAN])  # the chain rule's doing


def test_either_side_of_a_branch_cut_is_right():
    assert passes(chain([-4], "sqrt", dtype="complex64"), [-2j])
    assert not passes(chain([-3 + 4j], "sqrt", dtype="complex64"), [-1 - 2j])


def test_a_complex_gradient_is_the_conjugate_of_the_derivative():
    assert passes(chain([1 + 2j], "square", dtype="complex128", order=1), [2 - 4j])
    assert not passes(chain([1 + 2j], "square", dtype="complex128", order=1), [2 + 4j])
    assert passes(chain([1j], "exp", dtype="complex128", order=2), [np.exp(-1j)])
    assert not passes(chain([1j], "exp", dtype="complex128", order=2), [np.exp(1j)])


def test_an_op_that_declares_no_gradient_is_not_asked_for_one():
    colour = [[[0.1, 0.5, 0.7]]]
    assert passes(chain(colour, "hsv_to_rgb", order=1), np.zeros([1, 1, 3]))
    assert not passes(chain(colour, "rgb_to_hsv", order=1), np.zeros([1, 1, 3]))


def test_strings_must_be_equal():
    program = chain([b" a ", b""], "strip", dtype="string")
    assert passes(program, [b"a", b""])
    assert not passes(program, [b"a ", b""])


def test_an_output_is_taken_as_a_trial_sends_it():
    lone = Oracle(chain(b"a", "identity", dtype="string"))
    assert lone.accepts(Computed([np.asarray(b"a")]))
    coarse = Oracle(chain([1], "identity", dtype="bfloat16"))
    assert coarse.accepts(Computed([np.float32([1])]))
    assert coarse.fault_in(Computed([np.float32([1.0001])])).kind == "shape"


def test_a_witness_judges_where_there_is_no_reference():
    program = chain([2], "digamma")
    assert passes(program, [0.42279], witness=[0.42278])
    assert not passes(program, [0.425], witness=[0.42278])
    assert not passes(program, [NAN], witness=[0.42278])
    assert not passes(program, 0.42278)  # its shape needs no witness
    hashed = chain([b"a"], ("to_hash_bucket", {"buckets": 7}), dtype="string")
    assert not passes(hashed, [3], witness=[4])


def faults_on(lab, mode, drawn):
    """And the programs that ran."""
    subject = FuzzedRelease.survey(lab, list(OPS.values()))
    faults, ran = {}, []
    with Bench(subject) as bench:
        for program in drawn([name for name, op in OPS.items() if subject.has(op)]):
            outcome = bench.run(program, Execution(mode, subject.onednn_settings[0]))
            ran += [] if is_refusal(outcome) else [program]
            if fault := Oracle(program).fault_in(outcome):
                faults[repr(program)] = fault.text
    return faults, ran


def each_op_alone(names):
    for name in names:
        for kinds in (("float32", "int32", "bool"), ("complex64",), ("bfloat16",), ("string",)):
            if dtypes := [each for each in kinds if each in OPS[name].dtypes][:1]:
                alone = programs(
                    ops=[name], dtypes=dtypes, max_statements=1, control_flow=False, orders=[0]
                )
                tame = (p for p in draw_batch(alone, name, 5) if all(map(is_tame, p.inputs)))
                tame = (p for p in tame if name != "stft" or Oracle(p).expected[0].size)  # a bug
                yield from list(tame)[: 2 if len(kinds) > 1 else 1]


def is_tame(given):
    """So that these tests are about the table, and not about the bugs of a release."""
    if given.dtype == "string":
        return given.value.size
    return given.value.size and np.isfinite(widened(given.value)).all()


def test_every_reference_agrees_with_the_newest_release(newest):
    faults, ran = faults_on(newest, "eager", each_op_alone)
    assert faults == {}
    assert {label(program.statements[0]) for program in ran} == set(OPS)


@needs("1.0.1")
def test_loops_and_gradients_run_on_the_oldest_release_under_their_old_names(old):
    def drawn(names):
        assert len(names) >= 80
        assert "roll" not in names
        ops = ["ceil", "add", "negative", "diag_part", "multiply", "reduce_sum"]
        batch = draw_batch(programs(ops=ops, dtypes=["float32"], orders=[0]), "loops", 120)
        smooth = programs(ops=ops, dtypes=["float64"], orders=[1], control_flow=False)
        batch += draw_batch(smooth, "gradients", 15)
        return [program for program in batch if all(map(is_tame, program.inputs))]

    faults, ran = faults_on(old, "session", drawn)
    assert faults == {}
    labels = {label(each) for program in ran for each in walk(program.statements)}
    assert {"ceil", "diag_part", "cond", "while_loop", "TensorArray"} <= labels
