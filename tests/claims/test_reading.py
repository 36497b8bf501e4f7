"""From a report's words to its claim. Nothing is run."""

import ast

import pytest

from tfrepro.errors import UsageError
from tfrepro.intake import import_report
from tfrepro.intake.report import read_report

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
        return report.readings_of(report.codes[0])[0]

    return reading


@pytest.mark.parametrize(
    ("words", "code", "log", "kind", "check"),
    [
        ("It fails.", CALLS, "ValueError: size must not be negative", "exception", ""),
        ("This kills Python.", CALLS, "Segmentation fault (core dumped)", "crash", "MayRefuse()"),
        ("It aborts, and should raise a ValueError.", CALLS, "", "crash", "MayRefuse()"),
        ("The call never returns.", CALLS, "", "hang", "MayRefuse(seconds=10)"),
        ("It should raise a ValueError.", CALLS, "", "should-raise", "ShouldRaise('ValueError')"),
        ("A negative size is silently accepted.", CALLS, "", "should-raise", "ShouldRaise()"),
        ("I get [1, 2] instead of [1, 3].", PRINTS, "", "value",
         "Prints(wrong=['[1, 2]'], right=['[1, 3]'])"),
        ("The sum comes out as NaN.", PRINTS, "", "value", "Prints(wrong=['nan'])"),
        ("See below.", f"{PRINTS}  # should be [1. 3.]", "", "value", "Prints(right=['[1. 3.]'])"),
        ("Wrong.", f"{PRINTS}  # 3.5  (delta is reset to 1.0)", "", "value",
         "Prints(wrong=['3.5'])"),
        ("Wrong.", f"{PRINTS}  # 3.5 (should be 6.0)", "", "value",
         "Prints(wrong=['3.5'], right=['6.0'])"),
        ("Wrong sum.", PRINTS, "[1. 2.]", "value", "Prints(logged=['[1. 2.]'])"),
        ("XLA gives another result.", SIDES, "", "agreement", "Agree()"),
        ("Memory keeps growing.", LOOP, "", "growth", "Steady('memory')"),
        ("Each step is slower than the last.", LOOP, "", "growth", "Steady('time')"),
        ("int32 is 9x slower than float32.", TIMES, "", "slow",
         "NotSlower(3.0, slow='int32 slower x', fast='float32')"),
        ("Debería lanzar un ValueError.", CALLS, "", "should-raise", "ShouldRaise('ValueError')"),
        ("Мы ждём здесь ValueError.", CALLS, "", "none", ""),
        ("# No check of size\nIt may crash. I expect an error.", CALLS, "", "should-raise",
         "ShouldRaise()"),
        ("I expect an error below 1e-9.", CALLS, "", "none", ""),
        ("Muito estranho.", f"{TIMES}\n{TIMES}", "", "slow", "NotSlower(1.5)"),
        ("It crashes.", CALLS, "", "crash", ""),
        ("Crash.", TRIES, "", "crash", "MayRefuse()"),
        ("I get an error.", TRIES, "", "exception", "Raises('')"),
        ("They are inconsistent.", f"{TRIES}\n{TRIES}", "Error: bad", "agreement", "FareAlike('')"),
        ("# Wrong result: NaN", PRINTS, "AttributeError: not of this script", "value",
         "Prints(wrong=['nan'])"),
        ("It raises NaN for inf.", "print(tf.sigmoid(np.inf))", "", "value",
         "Prints(wrong=['nan'])"),
        ("Lost.", PRINTS, "(3,)\n<unknown>", "value", "Prints(logged=['(3,)', '<unknown>'])"),
        ("It would be good to have an error.", CALLS, "", "should-raise", "ShouldRaise()"),
        ("Wrong.", "tf.exp(0.)  # <tf.Tensor: shape=(), numpy=2.0>", "", "value",
         "Prints(wrong=['<tf.Tensor: shape=(), numpy=2.0>'])"),
        ("Wrong.", STEPS, "", "none", ""),
        ("Both calls give the same output.", TWICE, "", "none", ""),
        ("The seed has no effect.", TWICE, "", "none", ""),
        ("The assertion fails, as they are equal.", f"{TWICE}\nassert a != b", "", "assertion", ""),
        ("They should give the same result.", TWICE, "", "agreement", "Agree()"),
        ("The same values give different results.", TWICE, "", "agreement", "Agree()"),
        ("They differ.", STEPS, "", "agreement", "Agree()"),
        ("Look.", "assert tf.add(1, 1) == 2", "", "assertion", ""),
        ("# The Jacobian triggers retracing", LOOP, "", "value", "Retraces()"),
        ("Is this right?", PRINTS, "", "none", ""),
        ("It does not crash or hang.", PRINTS, "", "none", ""),
    ],
)  # fmt: skip
def test_each_kind_of_complaint_gets_its_check(reading, words, code, log, kind, check):
    found = reading(words, code, log)
    assert (found.claim.kind, str(found.claim.check or "")) == (kind, check)
    ast.parse(found.script, feature_version=(3, 6))


def test_the_claim_keeps_the_words_that_it_came_from(reading):
    claim = reading("Hello. The call never returns. Thanks.", CALLS).claim
    assert claim.words == "The call never returns."


def test_the_claim_spells_truth_as_python_does(reading):
    claim = reading("It outputs True instead of False.", PRINTS).claim
    assert claim.text == "it prints `True`, and should print `False`"


def test_an_error_that_is_not_named_cannot_make_a_report_clean(reading):
    assert reading("# An additional error message", PRINTS).claim.doubt


def test_a_remark_on_a_print_is_about_the_line_before(reading):
    code = "print(tf.ones(-1))\ny = tf.exp(-1)\nprint(y)  # TypeError: negative"
    claim = reading("`ones` lacks checking.", code).claim
    assert "y = tf.exp(-1)" in claim.contrasts
    assert claim.needs_a_witness


def test_a_line_that_raises_for_contrast_is_not_the_bug(reading):
    code = "tf.zeros([-1])  # raises ValueError, as it should\ntf.ones([-1])  # is accepted"
    found = reading("`ones` should raise too.", code, "ValueError: Dimension -1 must be >= 0")
    assert found.claim.statements == ("tf.ones([-1])",)
    assert "try:  # it raises on purpose\n        tf.zeros([-1])" in found.script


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
    claim = reading(words, code).claim
    if need:
        assert claim.doubt.text.startswith(f"it needs {need}")
        assert claim.lacks_hardware
        assert claim.doubt.needs_a_gpu == need.startswith("a GPU")
    else:
        assert claim.doubt is None


def test_a_strangers_text_enters_the_script_only_as_text(reading):
    log = "y: 1 '''\"\"\"); __import__('os').abort() #\\"
    found = reading("Wrong.", "print('y:', tf.ones(1))", log)
    called = {ast.unparse(n.func) for n in ast.walk(ast.parse(found.script)) if type(n) is ast.Call}
    assert "abort" in found.script
    assert "__import__" not in called


def test_the_reporters_comments_and_long_strings_stay(reading):
    code = 'text = """a\nb"""  # two lines\nprint(tf.strings.length(text))'
    script = reading("It prints 2, and should print 3.", code).script
    assert '    text = """a\nb"""  # two lines' in script


def test_a_claim_of_the_users_must_be_an_expression(tmp_path):
    (report := tmp_path / "r.md").write_text(f"```\nimport tensorflow as tf\n{PRINTS}\n```")
    with pytest.raises(UsageError, match="no Python expression"):
        import_report(report, tmp_path / "a", claim="x = 1")
    assert import_report(report, tmp_path / "b", claim="x[0] == 1").claim["kind"] == "expression"
