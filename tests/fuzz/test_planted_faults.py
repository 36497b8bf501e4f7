"""Each oracle, against an op whose TensorFlow spelling is wrong on purpose."""

import itertools
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from support import AVAILABLE, needs

from tfrepro.fuzz.bench import Bench, FuzzedRelease
from tfrepro.fuzz.builder import Grammar
from tfrepro.fuzz.campaign import CampaignPlan, run_campaign
from tfrepro.fuzz.costs import CostProbe
from tfrepro.fuzz.ops import OPS
from tfrepro.fuzz.oracles import Fault, Oracle
from tfrepro.fuzz.pipelines import MAPS, STAGES, Pipeline, Stage
from tfrepro.fuzz.program import Block, Input, Loop, OpCall, Program
from tfrepro.fuzz.setups import MODES, Dialect, Execution
from tfrepro.fuzz.triage import Campaign, FindingMaker, Suspect
from tfrepro.trials import Options
from tfrepro.trials.lab import Lab

OS = '__import__("os")'


def planted(code, name="planted"):
    """An op that should be the identity."""
    return replace(OPS["identity"], name=name, code=code)


def off_by_one_if(condition):
    return planted(f"tf.identity({{0}}) + int({condition})")


@pytest.fixture
def hunt(tmp_path):
    def hunt(
        labs, *ops, orders=(0,), bystanders=("negative", "add", "reshape"), dtype="float32", **plan
    ):
        table = [*ops, *(OPS[name] for name in bystanders)]
        grammar = Grammar(table, [dtype], max_statements=4, control_flow=False, orders=orders)
        plan = CampaignPlan(grammar=grammar, seed=1, **{"programs": 12, "costs": False} | plan)
        campaign = run_campaign(labs, plan, tmp_path)
        assert campaign.programs == plan.programs
        assert sorted(tmp_path.iterdir()) == sorted(each.script for each in campaign.findings)
        return campaign

    return hunt


def test_a_wrong_value_is_shrunk_grouped_and_fails_under_plain_python(hunt, old):
    (finding,) = hunt([old], planted("tf.minimum({0}, 1.5)"), programs=40).findings
    assert (finding.kind, finding.known) == ("value", None)
    assert finding.title == "planted gives a wrong value in a Session"
    assert finding.count > 1
    text = finding.script.read_text()
    assert not [name for name in ("negative", "tf.add", "reshape", "tfrepro") if name in text]
    assert len(text.splitlines()) < 35
    plain = subprocess.run([old.environment.python, finding.script], capture_output=True, text=True)
    assert plain.returncode == 1
    assert "AssertionError: got 1.5 for" in plain.stderr

    finding.script.write_text(text.replace("tf.minimum(x0, 1.5)", "tf.identity(x0)"))
    subprocess.run([old.environment.python, finding.script], check=True, capture_output=True)


@pytest.mark.parametrize(
    ("dtype", "code"),
    [("complex64", "tf.math.conj({0})"), ("bfloat16", "{0} + 1"), ("string", '{0} + "!"')],
)
def test_a_script_holds_and_checks_values_of_each_kind(hunt, newest, dtype, code):
    campaign = hunt([newest], planted(code), bystanders=(), dtype=dtype, modes=["eager"])
    (finding,) = campaign.findings
    assert finding.symptom.startswith("AssertionError: got")
    assert campaign.unconfirmed == 0


def test_a_wrong_shape(hunt, old):
    (finding,) = hunt([old], planted("tf.expand_dims({0}, 0)"), bystanders=()).findings
    assert finding.kind == "shape"


def test_a_false_static_shape(hunt, old):
    hidden = "tf.py_func(lambda x: x, [{0}], tf.float32)"
    lying = planted(f"(lambda y: (y.set_shape([7]), y)[1])({hidden})")
    (finding,) = hunt([old], lying, bystanders=(), modes=["session-unoptimised"]).findings
    assert finding.kind == "static shape"
    assert "(7,) is really" in finding.symptom


@pytest.mark.parametrize(
    ("order", "code"),
    [
        (1, "2 * {0} - tf.stop_gradient({0})"),
        (2, "{0} + tf.square({0} - tf.stop_gradient({0}))"),
    ],
)
def test_a_wrong_gradient(hunt, old, order, code):
    (finding,) = hunt([old], planted(code), orders=[order], bystanders=["tanh"]).findings
    assert finding.title.startswith(["The gradient of planted", "The second gradient"][order - 1])


def test_the_campaign_goes_on_after_crashes_and_errors(hunt, old):
    crashing, raising = planted(f"{OS}.abort()", "crashing"), planted("{0} + int('x')", "raising")
    campaign = hunt([old], crashing, raising)
    symptoms = {each.kind: each.symptom.partition(":")[0] for each in campaign.findings}
    assert symptoms == {"crash": "SIGABRT", "exception": "ValueError"}


def test_a_hang(hunt, old):
    hanging = planted('__import__("time").sleep(60)')
    with Lab(old.subject, Options(timeout=1)) as lab:
        campaign = hunt([lab], hanging, bystanders=(), programs=1, modes=["session"])
    (finding,) = campaign.findings
    assert (finding.kind, finding.symptom) == ("hang", "Timeout: no end after 1 s")


def test_a_refusal_is_no_finding(hunt, old):
    campaign = hunt([old], planted("tf.sqrt(tf.cast({0}, tf.bool))"))
    assert campaign.unsupported > 0
    assert campaign.findings == []


def test_a_failure_that_needs_an_earlier_program_is_not_confirmed(hunt, old):
    calls = 'vars(np).setdefault("calls", [])'
    wearing_out = off_by_one_if(f"{calls}.append(0) or len({calls}) == 9")
    campaign = hunt([old], wearing_out, bystanders=())
    assert (campaign.findings, campaign.unconfirmed) == ([], 1)


@needs("1.0.1", "1.3.0")
def test_one_release_against_another(hunt, old):
    changed = off_by_one_if('tf.__version__ == "1.3.0"')
    always_wrong = planted("tf.identity({0}) + 1", "always_wrong")
    with Lab(AVAILABLE["1.3.0"]) as other:
        (finding,) = hunt([old, other], changed, always_wrong, programs=20).findings
    assert finding.release == "1.3.0"
    assert "It works on 1.0.1." in " ".join(finding.script.read_text().split())


UNOPTIMISED = 'tf.config.optimizer.get_experimental_options().get("disable_meta_optimizer")'
IN_FUNCTION = "tf.inside_function()"
COMPILED = "tf.__internal__.get_enclosing_xla_context() is not None"


@pytest.mark.parametrize(
    ("condition", "mode", "wrong", "right"),
    [
        (
            f"{IN_FUNCTION} and not {UNOPTIMISED}",
            "function",
            "in tf.function",
            {"eagerly", "in tf.function without the optimiser"},
        ),
        (COMPILED, "xla", "under XLA", {"eagerly", "in tf.function"}),
        (
            f'{OS}.environ.get("TF_ENABLE_ONEDNN_OPTS") == "1"',
            "eager",
            "eagerly with oneDNN",
            {"eagerly without oneDNN"},
        ),
    ],
    ids=["optimiser", "xla", "onednn"],
)
def test_a_fault_of_one_setup_is_placed_there(hunt, newest, condition, mode, wrong, right):
    op = off_by_one_if(condition)
    (finding,) = hunt([newest], op, bystanders=(), modes=[mode], programs=4, batch=2).findings
    assert finding.wrong[0] == wrong
    assert right <= set(finding.right)


def stack_has(function):
    return f'"{function}" in [f.name for f in __import__("traceback").extract_stack()]'


def test_a_fault_of_a_carrying_mode_is_placed_there(hunt, newest):
    op = off_by_one_if(stack_has("compute"))
    (finding,) = hunt([newest], op, bystanders=(), modes=["dataset"], programs=2).findings
    assert finding.wrong == ["in a tf.data pipeline"]
    assert {MODES[mode] for mode in MODES if mode != "dataset"} == set(finding.right)
    stages = [line for line in finding.script.read_text().splitlines() if "  dataset = " in line]
    assert stages[1:] == ["    dataset = dataset.map(compute)"]


def test_each_stage_of_a_pipeline_gives_the_order_that_it_states(newest, monkeypatch):
    inputs = (Input("x0", np.arange(3, dtype="float32")),)
    program = Program(inputs, (OpCall("t1", "float32", OPS["negative"], ("x0",)),), ("t1",))
    pipelines = [
        Pipeline((stage,), way, (stage,), fused=number % 2 == 0)
        for number, (stage, way) in enumerate(zip(STAGES, itertools.cycle(MAPS)))
    ]
    monkeypatch.setitem(STAGES, "losing", Stage("dataset.skip(1)"))
    with Bench(FuzzedRelease.survey(newest, [])) as bench:
        *faults, lost = (
            Oracle(program).fault_in(bench.run(program, Execution("dataset", pipeline=each)))
            for each in (*pipelines, Pipeline(after=("losing",)))
        )
    assert faults == [None] * len(pipelines)
    assert "the elements came in the order [1, 2, 3, 4]" in lost.text


def test_a_shared_graph_shows_a_bug_of_the_optimiser_and_survives_a_bad_member(newest):
    """The bug is fuzz6: "not greater" becomes "less or equal", which is wrong for NaN."""

    def not_greater(value, last=OPS["logical_not"]):
        inputs = (Input("x0", np.float32([value])), Input("x1", np.float32([0])))
        calls = (
            OpCall("t2", "bool", OPS["greater"], ("x0", "x1")),
            OpCall("t3", "bool", last, ("t2",)),
        )
        return Program(inputs, calls, ("t3",))

    def kinds(programs):
        outcomes = bench.run_together(programs, Execution("function"))
        faults = [Oracle(p).fault_in(o) for p, o in zip(programs, outcomes, strict=True)]
        return [fault and fault.kind for fault in faults]

    sound = [not_greater(1), not_greater(np.nan), not_greater(-1)]
    raising = not_greater(1, planted("{0} + int('x')"))
    crashing = not_greater(1, planted(f"{OS}.abort()"))
    with Bench(FuzzedRelease.survey(newest, [])) as bench:
        assert kinds(sound) == [None, "value", None]
        assert kinds([raising, *sound]) == ["exception", None, "value", None]
        assert kinds([crashing, *sound]) == ["crash", None, "value", None]


def test_an_op_without_a_reference_answers_to_its_eager_run(hunt, newest):
    op = replace(OPS["digamma"], code=f"tf.math.digamma({{0}}) + 10 * int({IN_FUNCTION})")
    modes = ["eager", "function"]
    (finding,) = hunt([newest], op, bystanders=(), modes=modes, programs=3).findings
    assert (finding.kind, finding.wrong[0]) == ("disagreement", "in tf.function")
    assert "eagerly" in finding.right


def test_an_op_without_a_reference_answers_to_its_run_without_onednn(hunt, newest):
    is_on = f'{OS}.environ.get("TF_ENABLE_ONEDNN_OPTS") == "1"'
    op = replace(OPS["digamma"], code=f"tf.math.digamma({{0}}) + 10 * int({is_on})")
    (finding,) = hunt([newest], op, bystanders=(), modes=["eager"], programs=4, batch=2).findings
    assert (finding.kind, finding.wrong[0]) == ("disagreement", "eagerly with oneDNN")
    assert "eagerly without oneDNN" in finding.right


@needs("1.0.1", "1.3.0")
def test_an_op_without_a_reference_answers_to_the_other_release(hunt, old):
    changed = replace(OPS["digamma"], code='tf.digamma({0}) + 10 * int(tf.__version__ == "1.3.0")')
    with Lab(AVAILABLE["1.3.0"]) as other:
        (finding,) = hunt([old, other], changed, bystanders=(), programs=3).findings
    assert finding.kind == "disagreement"
    assert "is not what it gives on 1.3.0." in " ".join(finding.script.read_text().split())


def test_findings_do_not_depend_on_the_number_of_jobs(hunt, old):
    op = planted("tf.minimum({0}, 1.5)")
    one, three = (hunt([old], op, programs=60, batch=4, jobs=jobs) for jobs in (1, 3))
    assert one.findings == three.findings
    assert one.findings[0].count > 1


def test_a_fault_off_the_cpu_is_placed_there(old, tmp_path):
    """The GPU oracle without a GPU: the op is wrong unless it is pinned to the CPU."""
    unpinned = off_by_one_if("not tf.identity({0}).device")
    inputs = (Input("x0", np.zeros(2, "float32")),)
    program = Program(inputs, (OpCall("t1", "float32", unpinned, ("x0",)),), ("t1",))
    subject = FuzzedRelease(old, Dialect(old.version, on_gpu=True))
    campaign = Campaign(str(old.version), seed=0)
    suspect = Suspect(program, Execution("session"), Fault("value", "got 1 for 0"))
    FindingMaker(subject, None, campaign, tmp_path, []).look_into(suspect)
    assert [each.right for each in campaign.findings] == [["in a Session on the CPU"]]


def cost_findings(lab, folder, code, *, unrolled, repeated=False):
    inputs = (Input("x0", np.ones(2, "float32")), Input("x1", np.array(3, "int32")))
    body = Block((OpCall("t3", "float32", planted(code), ("t2_value",)),), "t3")
    program = Program(inputs, (Loop("t2", "float32", "x0", "x1", body, unrolled),), ("t2",))
    campaign = Campaign(str(lab.version), seed=0)
    triage = FindingMaker(FuzzedRelease.survey(lab, []), None, campaign, folder, [])
    triage.probe_cost(CostProbe(program, Execution("session"), repeated))
    return [each.title.partition(" loop ")[2] or each.title for each in campaign.findings]


def at_run_time(work):
    """`pile` is a list that grows by one on each trip."""
    function = f"lambda x, pile=[]: (pile.append(0), {work}, x)[2]"
    return f"tf.py_func({function}, [{{0}}], tf.float32)"


# A shared machine's speed can swing twofold within one probe, so each of these three faults is
# planted to measure some three times its probe's bound, or more.
def test_time_that_outgrows_the_depth(old, tmp_path):
    steep = "(sum(range(len({0}.graph.get_operations()) ** 3 // 8)), tf.identity({0}))[1]"
    (title,) = cost_findings(old, tmp_path, steep, unrolled=True)
    assert title == "takes time that outgrows its depth in a Session"


def test_memory_that_outgrows_the_trip_count(old, tmp_path):
    hoarding = at_run_time("pile.__setitem__(-1, np.ones(len(pile) * 3 % 14400))")
    (title,) = cost_findings(old, tmp_path, hoarding, unrolled=False)
    assert title.endswith("takes memory that outgrows its trip count in a Session")


def test_a_step_that_slows_down(old, tmp_path):
    ageing = at_run_time("sum(range(len(pile) ** 3 // 200))")
    (title,) = cost_findings(old, tmp_path, ageing, unrolled=True, repeated=True)
    assert title == "slows down with repetition in a Session"


def test_a_healthy_loop_passes_every_probe_of_cost(hunt, old):
    campaign = hunt([old], programs=3, batch=1, costs=True)
    assert (campaign.cost_probes, campaign.findings, campaign.unconfirmed) == (3, [], 0)
