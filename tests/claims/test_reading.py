"""From a report's words to its claims. Nothing is run."""

import ast
import itertools
import time

import pytest

from tfrepro.checks.findings import CONTEXT, GUESSED, QUOTED
from tfrepro.claims.claim import ReportLine
from tfrepro.claims.reading import read_claims
from tfrepro.claims.writing import script_of
from tfrepro.errors import UsageError
from tfrepro.intake import import_report
from tfrepro.intake.report import read_report
from tfrepro.source.names import Names

PRINTS = "x = tf.constant([1.0, 2.0])\nprint(tf.math.cumsum(x).numpy())"
CALLS = "tf.raw_ops.Bincount(arr=[1], size=-1, weights=[])"
SIDES = """x = tf.constant([1.0])
def f(x):
    return tf.exp(x)
print("eager:", f(x))
print("xla:", tf.function(f, jit_compile=True)(x))"""
TRIES = f"try:\n    {CALLS}\nexcept Exception as error:\n    print(error)"
STEPS = "print('before', tf.exp(1.0))\nprint('after', tf.exp(2.0))"
SPLITS = "tf.config.set_logical_device_configuration(cpu, [part, part])"
TWICE = "a = tf.exp(1.0)\nb = tf.exp(1.0)\nprint(a == b)"
LOOP = "for step in range(1000):\n    tf.constant(step)"
TIMES = """import time
for kind in (tf.float32, tf.int32):
    start = time.time()
    tf.ones([9], kind)
    print(kind.name, time.time() - start)"""


@pytest.fixture
def reading(tmp_path):
    def reading(words, code, log=""):
        text = f"{words}\n\n```python\nimport tensorflow as tf\n{code}\n```\n"
        (path := tmp_path / "report.md").write_text(
            text + f"Output:\n```\n{log}\n```\n" * bool(log)
        )
        report = read_report(path)
        return report.reading_of(report.codes[0])

    return reading


def claims_in(found, check=None):
    """List the claims that count, or those of them with this check."""
    claims = (claim for claim in found.claims if claim.check.role != CONTEXT)
    return [claim for claim in claims if check in (None, type(claim.check).__name__)]


COMPLAINTS = [
    ("It fails.", CALLS, "ValueError: size must not be negative", "Raises", {"role": QUOTED}),
    ("This kills Python.", CALLS, "Segmentation fault (core dumped)", "Crashes", {"role": QUOTED}),
    ("It aborts, and should raise a ValueError.", CALLS, "", "Crashes", {}),
    ("It crashes.", CALLS, "", "Crashes", {"may_be_an_error": True}),
    ("Crash.", TRIES, "", "Crashes", {}),
    ("The call never returns.", CALLS, "", "Hangs", {"recording": {"patience": 10}}),
    ("It should raise a ValueError.", CALLS, "", "Accepts", {"asked": ["ValueError"]}),
    ("A negative size is silently accepted.", CALLS, "", "Accepts", {"candidates": [CALLS]}),
    ("Debería lanzar un ValueError.", CALLS, "", "Accepts", {"asked": ["ValueError"]}),
    ("# No check of size\nIt may crash. I expect an error.", CALLS, "", "Accepts", {}),
    ("A warning or error is expected.", CALLS, "", "Accepts", {}),
    ("It gives a cryptic error.", CALLS, "KeyError: no such key", "Raises",
     {"wants_another": True}),
    ("It would be good to have an error.", CALLS, "", "Accepts", {}),
    ("I get [1, 2] instead of [1, 3].", PRINTS, "", "Gives",
     {"wrong": ["[1, 2]"], "right": ["[1, 3]"]}),
    ("The sum comes out as NaN.", PRINTS, "", "Gives", {"wrong": ["nan"]}),
    ("See below.", f"{PRINTS}  # should be [1. 3.]", "", "Gives", {"right": ["[1. 3.]"]}),
    ("Wrong.", f"{PRINTS}  # 3.5  (delta is reset to 1.0)", "", "Prints", {"logged": ["3.5"]}),
    ("Wrong.", f"{PRINTS}  # 3.5 (should be 6.0)", "", "Gives",
     {"wrong": ["3.5"], "right": ["6.0"]}),
    ("# Wrong result: NaN", PRINTS, "AttributeError: not of this script", "Gives",
     {"wrong": ["nan"]}),
    ("It raises NaN for inf.", "print(tf.sigmoid(np.inf))", "", "Gives", {"wrong": ["nan"]}),
    ("Wrong sum.", PRINTS, "[1. 2.]", "Prints", {"logged": ["[1. 2.]"]}),
    ("Lost.", PRINTS, "(3,)\n<unknown>", "Prints", {"logged": ["(3,)\n<unknown>"]}),
    ("Wrong.", "tf.exp(0.)  # <tf.Tensor: shape=(), numpy=2.0>", "", "Prints",
     {"logged": ["<tf.Tensor: shape=(), numpy=2.0>"]}),
    ("XLA gives another result.", SIDES, "", "Disagrees", {}),
    ("They should give the same result.", TWICE, "", "Disagrees", {}),
    ("The same values give different results.", TWICE, "", "Disagrees", {"differ": True}),
    ("They differ.", STEPS, "", "Disagrees", {"differ": True}),
    ("Memory keeps growing.", LOOP, "", "Grows", {"quantity": "memory"}),
    ("It leaks.", CALLS, "", "Grows", {"recording": {"loops": [], "again": CALLS}}),
    ("Each step is slower than the last.", LOOP, "", "Grows", {"quantity": "time"}),
    ("int32 is 9x slower than float32.", TIMES, "", "Slower", {"factor": 3, "fast": "float32"}),
    ("Muito estranho.", f"{TIMES}\n{TIMES}", "", "Slower", {"factor": 1.5}),
    ("I get an error.", TRIES, "", "Fails", {"role": GUESSED}),
    ("They are inconsistent.", f"{TRIES}\n{TRIES}", "ValueError: bad", "Raises",
     {"on_one_side": True}),
    ("The assertion fails, as they are equal.", f"{TWICE}\nassert a != b", "", "OwnCheckFails", {}),
    ("Look.", "assert tf.add(1, 1) == 2", "", "OwnCheckFails", {}),
    ("Look.", "if tf.add(1, 1) != 2:\n    print('BUG')", "", "Announces", {"alarms": ["BUG"]}),
    ("# The Jacobian triggers retracing", LOOP, "", "Logs", {}),
    ("# A needless warning", CALLS, "WARNING:tensorflow:the size is very odd", "Logs", {}),
]  # fmt: skip
IDLE = ["I am stuck, please help.", "Thanks for the speedy work.", "My memory may fail me."]


@pytest.mark.parametrize(("words", "code", "log", "check", "facts"), COMPLAINTS)
def test_each_kind_of_complaint_gets_its_check(reading, words, code, log, check, facts):
    found = reading(words, code, log)
    claims = claims_in(found, check)
    assert facts in [{name: getattr(claim.check, name) for name in facts} for claim in claims]
    ast.parse(script_of(found), feature_version=(3, 6))


@pytest.mark.parametrize("idle", IDLE)
def test_an_idle_sentence_takes_no_claim_away(reading, idle):
    def checks(*report):
        return {type(claim.check) for claim in claims_in(reading(*report))}

    for words, code, log, *_ in COMPLAINTS:
        assert checks(words, code, log) <= checks(f"{words}\n\n{idle}", code, log), words


@pytest.mark.parametrize(
    ("words", "code", "check"),
    [
        ("Мы ждём здесь ValueError.", CALLS, "Accepts"),
        ("I expect an error below 1e-9.", CALLS, "Accepts"),
        ("It should not raise an error.", CALLS, "Accepts"),
        ("Both calls give the same output.", TWICE, "Disagrees"),
        ("The seed has no effect.", TWICE, "Disagrees"),
        ("It does not crash or hang.", PRINTS, "Crashes"),
        ("It raises NaN for inf.", PRINTS, "Fails"),
    ],
)
def test_words_that_only_sound_like_a_complaint_make_no_claim(reading, words, code, check):
    assert claims_in(reading(words, code), check) == []


@pytest.mark.parametrize(("words", "code"), [("Is this right?", PRINTS), ("Wrong.", STEPS)])
def test_a_report_that_says_nothing_leaves_only_what_the_script_may_show(reading, words, code):
    assert {claim.words for claim in reading(words, code).claims} <= {"the script", "the run"}


def test_the_claim_keeps_the_words_that_it_came_from(reading):
    (claim,) = claims_in(reading("Hello. The call never returns. Thanks.", CALLS), "Hangs")
    assert claim.words == "The call never returns."


def test_the_claim_spells_truth_as_python_does(reading):
    claim = reading("It outputs True instead of False.", PRINTS).claims[0]
    assert claim.text == "it prints `True`, and should print `False`"


def test_an_error_that_is_not_named_is_only_a_guess(reading):
    (claim,) = claims_in(reading("# An additional error message", PRINTS), "Fails")
    assert claim.check.role == GUESSED


def test_an_error_in_a_remark_is_no_complaint_beside_a_lacking_check(reading):
    code = "print(tf.ones(-1))\ny = tf.exp(-1)\nprint(y)  # TypeError: negative"
    found = reading("`ones` lacks checking.", code)
    assert claims_in(found, "Accepts")
    assert not claims_in(found, "Raises")


def test_a_line_that_raises_for_contrast_is_not_the_bug(reading):
    code = "tf.zeros([-1])  # raises ValueError, as it should\ntf.ones([-1])  # is accepted"
    found = reading("`ones` should raise too.", code, "ValueError: Dimension -1 must be >= 0")
    (claim,) = claims_in(found, "Accepts")
    assert claim.check.at == ["tf.ones([-1])"]
    assert all(claim.check.ignoring == ["tf.zeros([-1])"] for claim in found.claims)


@pytest.mark.parametrize(
    ("words", "log"),
    [
        ("It takes 1" + "0" * 400 + " seconds, and is slow.", ""),
        ("It is 1" + "0" * 400 + "x slower.", ""),
        ("It prints 1.5e999999, and should print [].", "1e999 -1e-999"),
        ("# A warning (about `*`)", "WARNING:tensorflow:a (warning [about * some+ odd \\ words"),
    ],
)
def test_odd_figures_and_signs_give_a_script_whose_names_are_all_defined(reading, words, log):
    assert not Names(ast.parse(script_of(reading(words, PRINTS, log)))).undefined


@pytest.mark.parametrize("piece", ["It is 1, ", "should ", "memory ", "each ", "take "])
def test_long_lines_cost_little_more_than_the_same_words_in_short_ones(piece):
    def seconds(width):
        lines = [ReportLine(piece * (width // len(piece)) + ".")] * (28000 // width)
        started = time.process_time()
        read_claims(lines, f"import tensorflow as tf\n{PRINTS}", None)
        return time.process_time() - started

    assert seconds(1400) < 5 * seconds(70)


def test_only_the_start_of_a_huge_report_is_read_for_claims():
    endless = itertools.repeat(ReportLine("step 1: [1. 2.]", is_output=True))
    found = read_claims(endless, f"import tensorflow as tf\n{PRINTS}", None)
    assert len(repr(found.claims)) < 10_000


@pytest.mark.parametrize(
    ("words", "code", "need"),
    [
        ("NaN.", f"with tf.device('/gpu:0'):\n    {CALLS}", "a GPU"),
        ("It crashes on my GPU with a segfault.", CALLS, "a GPU"),
        ("NaN.", "tf.distribute.MirroredStrategy().run(f)", "a GPU for each replica"),
        ("NaN.", f"{SPLITS}\ntf.distribute.MirroredStrategy(['CPU:0', 'CPU:1']).run(f)", None),
        ("It segfaults on Windows.", CALLS, "another platform"),
        ("It aborts when a GPU is not available.", CALLS, None),
        ("CPU and GPU differ.", SIDES, "a GPU"),
        ("### OS platform\n\nWindows 11\n\n### Current behavior?\n\nA segfault.", CALLS, None),
        ("It segfaults on both CPU and GPU.", CALLS, None),
    ],
)
def test_a_pass_here_says_nothing_of_other_hardware(reading, words, code, need):
    doubt = reading(words, code).doubt
    if need:
        assert doubt.text.startswith(f"it needs {need}")
        assert doubt.lacks_hardware
        assert doubt.needs_a_gpu == need.startswith("a GPU")
    else:
        assert doubt is None


def test_a_strangers_text_enters_the_script_only_as_text(reading):
    log = "y: 1 '''\"\"\"); __import__('os').abort() #\\"
    script = script_of(reading("Wrong.", "print('y:', tf.ones(1))", log))
    called = {ast.unparse(n.func) for n in ast.walk(ast.parse(script)) if type(n) is ast.Call}
    assert "abort" in script
    assert "__import__" not in called


def test_the_reporters_comments_and_long_strings_stay(reading):
    code = 'text = """a\nb"""  # two lines\nprint(tf.strings.length(text))'
    script = script_of(reading("It prints 2, and should print 3.", code))
    assert script.endswith(f"\n{code}\n")


def test_a_claim_of_the_users_must_be_an_expression(tmp_path):
    (report := tmp_path / "r.md").write_text(f"```\nimport tensorflow as tf\n{PRINTS}\n```")
    with pytest.raises(UsageError, match="no Python expression"):
        import_report(report, tmp_path / "a", claim="x = 1")
    assert import_report(report, tmp_path / "b", claim="x[0] == 1").claim["kind"] == "expression"


@pytest.mark.parametrize(
    ("words", "code", "check", "is_faint"),
    [
        ("I would expect an error if I had made a mistake.", CALLS, "Accepts", True),
        ("I would expect an error if the size is below zero.", CALLS, "Accepts", False),
        ("# Odd sum\nMemory is tight, so I accumulate.", LOOP, "Grows", True),
        ("# Odd sum\nMemory keeps growing.", LOOP, "Grows", False),
        ("# Odd sum\nI get 5.", f"{PRINTS}  # should be 7", "Gives", True),
        ("# Wrong sum", f"{PRINTS}  # should be 7", "Gives", False),
    ],
)
def test_words_in_passing_make_only_a_faint_claim(reading, words, code, check, is_faint):
    assert claims_in(reading(words, code), check)[0].is_faint == is_faint


def test_two_ways_to_do_one_thing_are_timed_against_each_other(reading):
    forms = ["tf.constant(rows)", "tf.stack(rows)"]
    (claim,) = claims_in(reading("# stack is slow", "\n".join(["rows = [1]", *forms])), "Slower")
    assert claim.check.recording == {"forms": forms}


def test_a_result_may_be_kept_in_a_dictionary(reading):
    code = "found = {}\nfound['sum'] = tf.add(1, 2)\nprint(found)"
    (claim,) = claims_in(reading("I get 4 instead of 3.", code), "Gives")
    assert claim.check.at == ["print(found)"]


def test_an_error_of_another_class_than_the_wanted_one_is_no_contrast(reading):
    words = "A size of zero is accepted, and fails later. It should raise a ValueError."
    (claim,) = claims_in(reading(words, STEPS, "ZeroDivisionError: modulo by zero"), "Accepts")
    assert not claim.check.contrast


def test_nothing_that_is_denied_is_the_right_value(reading):
    words = "# NaN in a sum\n\n### Expected behavior\n\nThe sum does not contain NaNs and Infs."
    assert [claim.check.right for claim in claims_in(reading(words, PRINTS), "Gives")] == [()]


def test_a_number_of_the_prose_may_only_name_one_of_the_noted_results(reading):
    code = "print(tf.exp(1.0))  # 2.71828 = e\nprint(tf.exp(0.0))  # 0.13333"
    found = reading("With another weight one gets 0.13333.", code)
    assert not claims_in(found, "Gives")
    assert claims_in(found, "Prints")[0].check.logged == ["2.71828\n0.13333"]


def test_a_long_number_is_a_result_however_it_is_introduced(reading):
    words = "It outputs a matrix of large values, i.e. `-3.4028235e+38` when NaN is passed."
    assert claims_in(reading(words, PRINTS), "Gives")[0].check.wrong == ["-3.4028235e+38"]
