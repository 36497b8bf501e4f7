"""What a campaign draws, and how it groups it. Nothing here runs TensorFlow."""

import random
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from packaging.version import Version

from tfrepro.corpus import find_case
from tfrepro.corpus.lookup import entry_of
from tfrepro.fuzz import patterns
from tfrepro.fuzz.builder import Grammar
from tfrepro.fuzz.neighbours import neighbouring_values
from tfrepro.fuzz.ops import OPS, named
from tfrepro.fuzz.patterns import KEPT_NEAR_A_FINDING, BugPattern
from tfrepro.fuzz.pipelines import PLAINEST, Pipeline
from tfrepro.fuzz.program import Input, OpCall, Program
from tfrepro.fuzz.render import render
from tfrepro.fuzz.schedule import ModeSchedule
from tfrepro.fuzz.setups import CARRIERS, MODES, Dialect, Execution
from tfrepro.fuzz.sharing import GROUP_SIZE, Groups
from tfrepro.fuzz.steering import LAG, Steering

ROTA = ModeSchedule(list(MODES), thrifty=True)
DTYPES = ["float32", "float64", "int32", "int64"]
PLAIN = {"control_flow": False, "orders": [0]}
FEW_OPS = Grammar(named(["abs", "negative", "square", "sign", "add"]), DTYPES, 2, **PLAIN)
NEAR_ABS = BugPattern((frozenset({"abs"}),), frozenset(MODES), KEPT_NEAR_A_FINDING)

seeds = st.integers(0, 10**6)


def holds(pattern, planned):
    return pattern.holds(planned.program, planned.setups)


def campaign(seed, *, ahead, batches=LAG + 4, size=5, finds=True):
    """Batches that are drawn up to `ahead` of the last that was judged. `abs` is the bug."""
    steering, drawn = Steering(FEW_OPS, ROTA, seed), []
    for number in range(batches):
        if number >= ahead:
            failed = [each for each in drawn[number - ahead] if holds(NEAR_ABS, each)]
            steering.learn([NEAR_ABS for _ in failed if finds])
        drawn.append(steering.draw(size))
    return drawn


def texts(batches):
    planned = (each for batch in batches for each in batch)
    return [render(each.program, each.setups[-1], Dialect()) for each in planned]


@settings(max_examples=5)
@given(seeds, st.integers(2, LAG))
def test_a_seed_gives_the_same_programs_however_many_batches_run_at_once(seed, ahead):
    assert texts(campaign(seed, ahead=1)) == texts(campaign(seed, ahead=ahead))


@settings(max_examples=3)
@given(seeds)
def test_a_finding_thins_out_its_kind_of_program_after_the_lag(seed):
    found, unfound = (campaign(seed, ahead=1, size=25, finds=finds) for finds in (True, False))
    assert texts(found[:LAG]) == texts(unfound[:LAG])
    with_, without = (
        sum(holds(NEAR_ABS, each) for batch in drawn[LAG:] for each in batch)
        for drawn in (found, unfound)
    )
    assert with_ < without / 2


def test_a_campaign_whose_every_program_is_known_still_goes_on():
    only_abs = Grammar(named(["abs"]), DTYPES, 2, **PLAIN)
    assert len(Steering(only_abs, ROTA, 1, [NEAR_ABS]).draw(20)) == 20


@settings(max_examples=3)
@given(seeds)
def test_steering_tries_more_pairs(seed):
    ops = [op for op in OPS.values() if op.code.count("{") == 1 and op.has_reference][:25]
    grammar, tried = Grammar(ops, DTYPES[:2], 4, **PLAIN), {}
    for steers in (False, True):
        steering = Steering(grammar, ROTA, seed, steers=steers)
        tried[steers] = {pair for each in steering.draw(150) for pair in each.pairs()}
    assert len(tried[True]) > 1.05 * len(tried[False])


@settings(max_examples=3)
@given(seeds)
def test_a_bulky_op_is_tried_in_each_type_and_then_seldom(seed):
    grammar = Grammar(named(["repeat", "tile", "reshape", "roll"]), DTYPES, 2, **PLAIN)
    steering = Steering(grammar, ModeSchedule(["eager"]), seed)
    steering.draw(60)
    assert {("repeat", "type", dtype) for dtype in DTYPES} <= steering.tried
    later = Counter(s.op.name for each in steering.draw(400) for s in each.program.statements)
    assert 0 < later["repeat"] < later["tile"] / 2


def test_the_carrying_modes_take_a_modest_share():
    chance = random.Random(1)
    chosen = [ROTA.choose_mode(chance) for _ in range(1000)]
    assert set(chosen) == set(MODES) - {"eager"}
    assert 100 < sum(mode in CARRIERS for mode in chosen) < 250


def one_call(op, value, kind="fed", **attributes):
    given = Input("x0", np.asarray(value), kind)
    call = OpCall("t1", attributes.get("dtype", given.dtype), OPS[op], ("x0",), attributes)
    return Program((given,), (call,), ("t1",))


WHOLE = {"axis": None, "keep": False}


@pytest.mark.parametrize(
    ("case", "release", "program", "mode", "is_near"),
    [
        ("fuzz1", "2.22.0", one_call("gelu", np.float64(1)), "eager", True),
        ("fuzz1", "2.22.0", one_call("gelu", np.float32(1)), "eager", False),
        ("fuzz1", "2.3.0", one_call("gelu", np.float64(1)), "eager", False),
        ("tf119990", "2.22.0", one_call("reduce_max", [np.nan], **WHOLE), "xla", True),
        ("tf119990", "2.22.0", one_call("reduce_max", [np.nan], **WHOLE), "function", False),
        ("tf119990", "2.22.0", one_call("reduce_max", [1.0], **WHOLE), "xla", False),
        ("tf33878", "2.22.0", one_call("sigmoid", [1.0]), "eager", False),  # it states too little
    ],
)
def test_a_case_claims_only_the_programs_that_meet_its_terms(case, release, program, mode, is_near):
    known = patterns.of_cases([entry_of(find_case(case))], Version(release), list(OPS.values()))
    assert any(each.holds(program, [Execution(mode)]) for each in known) == is_near


def test_programs_with_an_equal_constant_never_share_a_graph():
    groups = Groups()
    twins = [one_call("abs", [2.0], "constant") for _ in range(2)]
    others = [one_call("abs", [2.0]) for _ in range(GROUP_SIZE - 1)]
    *_, filled = map(groups.add, twins + others)
    assert (filled, groups.unfilled()) == ([twins[0], *others], [[twins[1]]])


def test_neighbours_differ_and_are_valid():
    assert neighbouring_values(one_call("abs", [1.0, 2.0]))["x0"].tolist() == [2, 1]
    assert neighbouring_values(one_call("abs", [1.0, 2.0], "constant")) == {}
    assert neighbouring_values(one_call("cast", 126.0, dtype="int8")) == {"x0": 125}


@settings(max_examples=30)
@given(st.randoms(use_true_random=True))
def test_a_pipeline_gives_elements_and_shrinks_to_the_plainest(chance):
    pipeline = Pipeline.draw(chance)
    while simpler := list(pipeline.simpler()):
        assert pipeline.judged_place < len(pipeline.order)
        pipeline = simpler[-1]
    assert pipeline == PLAINEST
