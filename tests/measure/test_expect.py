"""Each assertion on real trials with planted faults. The effects are far beyond any noise."""

import contextlib
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import linux_only, write

from tfrepro.errors import Inconclusive, UsageError
from tfrepro.measure import Expect, Repro
from tfrepro.measure.repro import warmed_timer
from tfrepro.measure.sequential import Budget
from tfrepro.source.script import Source
from tfrepro.trials import Reproduced

WORKLOADS = """
    import itertools, os, threading, time
    import numpy as np
    import tensorflow as tf

    def nap(seconds, answer=1):
        return lambda: time.sleep(seconds) or answer

    def naps(schedule):
        steps, plan = itertools.count(), eval(schedule)
        return lambda: time.sleep(plan(next(steps)))

    def draw(seed):
        return np.random.RandomState(seed).rand

    def make(quantity, keep):
        kept, graph = [], tf.Graph()
        def node():
            with (graph if keep else tf.Graph()).as_default():
                return tf.no_op()
        def thread():
            started = threading.Thread(target=time.sleep, args=[60 * keep], daemon=True)
            started.start()
            keep or started.join()
        def trace():
            function = tf.function(lambda: 1, autograph=False) if keep else shared
            function()
        shared = quantity == "traces" and tf.function(lambda: 1, autograph=False)
        maker = dict(graph_nodes=node, threads=thread, traces=trace, objects=list, result=list,
                     descriptors=lambda: open(os.devnull), rss=lambda: np.ones(20000))[quantity]
        def step():
            kept.append(maker())
            keep or kept.clear()
            return len(kept)
        return step

    def tensors(keep):
        kept = []
        return lambda: kept.append(tf.fill([8], 1.0)) or keep or kept.clear()

    def echo(value):
        return value, tf.constant([1.5], tf.bfloat16)
"""


@pytest.fixture
def repro_on(tmp_path):
    source = Source(write(tmp_path / "repro.py", WORKLOADS))
    with contextlib.ExitStack() as stack:
        yield lambda lab: Repro(lab, stack.enter_context(lab.workspace(source, shared=True)))


@pytest.fixture
def repro(repro_on, old):
    return repro_on(old)


def test_not_slower(repro):
    slow, fast, expect = repro.nap.workload(0.05), repro.nap.workload(0), Expect()
    expect.not_slower(fast, than=slow, factor=1, agree=0)
    with pytest.raises(Reproduced, match=r"TooSlow: [\d.]+ ms against .*x \(.* to .* rounds\)"):
        expect.not_slower(slow, than=fast, factor=3)
    with pytest.raises(AssertionError, match="different answers"):
        expect.not_slower(fast, than=repro.nap.workload(0, answer=2), factor=3, agree=0)
    with pytest.raises(Inconclusive, match="5 rounds"):
        Expect(Budget(rounds=5)).not_slower(slow, than=fast, factor=3)


def test_a_slow_start_needs_both_the_ratio_and_the_floor(repro):
    starts_slowly = repro.naps.workload("lambda step: 0.05 * (step == 0)")
    with pytest.raises(Reproduced, match="SlowStart"):
        Expect().no_slow_start(starts_slowly, factor=5, floor=0.01)
    Expect().no_slow_start(starts_slowly, factor=5, floor=5)
    Expect().no_slow_start(repro.nap.workload(0.01), factor=20, floor=0.001)


def test_a_glaring_slow_start_is_decided_by_two_starts(repro):
    expect, stalls = Expect(), repro.naps.workload("lambda step: 1.05 * (step == 0)")
    with pytest.raises(Reproduced, match=r"SlowStart.*, 2 rounds"):
        expect.no_slow_start(stalls, factor=5, floor=0.1)


def test_one_stall_is_no_slow_start(repro):
    once = "lambda step: 0 if os.path.exists('mark') else os.mkdir('mark') or 1.05"
    Expect().no_slow_start(repro.naps.workload(once), factor=5, floor=0.1)


def test_repeatable(repro):
    Expect().repeatable(repro.draw.workload(1))
    with pytest.raises(Reproduced, match="Unrepeatable: run 2 against run 1"):
        Expect().repeatable(repro.draw.workload(None))
    with pytest.raises(Inconclusive, match="2 of 5"):
        Expect(Budget(seconds=0)).repeatable(repro.draw.workload(1))


@linux_only
@pytest.mark.parametrize(
    "quantity", ["graph_nodes", "threads", "descriptors", "objects", "rss", "traces", "result"]
)
def test_steady(repro_on, newest, quantity):
    make = repro_on(newest).make
    Expect().steady(make.workload(quantity, keep=False), quantity, steps=48)
    with pytest.raises(Reproduced, match=f"Growth: {quantity}"):
        Expect().steady(make.workload(quantity, keep=True), quantity, steps=48)


def test_device_memory_sees_a_leak_of_the_smallest_tensors(repro_on, newest):
    counting = {"TF_CPU_ALLOCATOR_USE_BFC": "true", "TF_ENABLE_ONEDNN_OPTS": "0"}
    tensors = repro_on(newest).using(env=counting).tensors
    Expect().steady(tensors.workload(keep=False), "device_memory", steps=16)
    with pytest.raises(Reproduced, match=r"Growth: device_memory .*: 256 B a step"):
        Expect().steady(tensors.workload(keep=True), "device_memory", steps=16)


def test_device_memory_is_untestable_where_tensors_are_not_counted(repro_on, newest, old):
    for lab, reason in ((newest, "TF_CPU_ALLOCATOR_USE_BFC"), (old, "before TensorFlow 2.5")):
        with pytest.raises(Reproduced, match=f"SkipTest: device_memory cannot be .*{reason}"):
            Expect().steady(repro_on(lab).tensors.workload(keep=True), "device_memory", steps=16)


def test_a_trial_waits_for_a_test_that_is_alone(repro):
    with ThreadPoolExecutor() as pool:
        with Expect().alone():
            other = pool.submit(Expect().repeatable, repro.draw.workload(1), runs=2)
            Expect().repeatable(repro.draw.workload(1), runs=6)
            assert not other.done()
        other.result()


def test_time_tells_a_slope_from_a_jump_and_a_warm_up(repro):
    def judge(schedule):
        Expect().steady(repro.naps.workload(f"lambda step: {schedule}"), "time", steps=60, factor=2)

    with pytest.raises(Reproduced, match="Growth: after 60 steps"):
        judge("0.0004 * step")
    judge("0.02 if step > 25 else 0.002")
    judge("0.02 if step < 5 else 0.004")


def test_tensors_come_back_as_arrays(repro_on, newest):
    value, tensor = repro_on(newest).echo({(1, 2): b"x"})
    assert (value, tensor.tolist()) == ({(1, 2): b"x"}, [1.5])


def test_mistakes_are_named(repro):
    with pytest.raises(AttributeError, match="defines no function 'napp'"):
        repro.napp()
    with pytest.raises(UsageError, match="cannot be measured"):
        Expect().steady(repro.nap.workload(0), "ram", steps=5)


def test_samples_lengthen_when_a_comparison_drags_on(repro):
    with repro.nap.workload(0)._started() as trial:
        sample = warmed_timer(trial)
        for _ in range(60):
            sample()
        started = time.perf_counter()
        step = sample()
        assert time.perf_counter() - started >= 0.032 > step
