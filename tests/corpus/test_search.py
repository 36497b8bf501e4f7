"""Finding cases by a message, an API or words. Nothing here runs TensorFlow."""

import json
import re
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st
from packaging.version import Version
from support import command, in_process, write, write_case

from tfrepro.corpus.lookup import entries_of
from tfrepro.corpus.matching import FailingScript, KnownBugs
from tfrepro.corpus.search import LONGEST_TEXT, index_of, search
from tfrepro.errors import UsageError
from tfrepro.model.older_results import symptom_in

ENTRIES = entries_of()
INDEX = index_of(ENTRIES)

LOG = """\x1b[31m2026-01-01 I profiler_session.cc:104] Profiler session initializing.\r
Traceback (most recent call last):\r
  File "C:\\work\\flow.py", line 31, in <module>\r
    grads = tape.gradient(loss, model.trainable_variables)\r
tensorflow.python.framework.errors_impl.InvalidArgumentError: {{function_node \
__wrapped__MatrixInverse_device_/job:localhost/CPU:0}} Input is not invertible. [Op:MatrixInverse]\r
"""


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("Input is not invertible", "tf122823"),
        (LOG, "tf122823"),
        ("MatrixInverse", "tf122823"),  # an op that only running the case shows
        ("InvalidArgumentError: Requires delta != 0: 0", "fuzz8"),
        ("gradient of tf.math.cumprod", "tf3862"),
        ("cumprod gradient complex64 incorrect", "fuzz18"),  # it says only "complex"
        ("sqrtm gradient complex128", "fuzz21"),
        ("model.predict is slow in a loop", "tf40261"),
        ("my training gets slower every step", "sbnet7"),
        ("TF61885", "tf61885"),
        ("nondeterministic segment sum on the GPU", "tf39751"),  # known by its marks alone
        ("bincount: Check failed: work_element_count > 0 (0 vs. 0)", "tf59087"),
        (
            "WARNING:tensorflow:5 out of the last 5 calls to <function f at 0x7f97602a8dd0> "
            "triggered tf.function retracing. Tracing is expensive",
            "tf32157",
        ),
    ],
)
def test_the_right_case_comes_first(text, first):
    assert INDEX.rank(text)[0] == first


def test_plain_words_find_their_kind_and_no_other():
    leaks = {each.id for each in ENTRIES if "leak" in each.concerns.finding}
    assert set(INDEX.rank("memory leak")) == leaks


@pytest.mark.parametrize(
    "text",
    [
        "chocolate cake recipe",
        "how do I format my disk",
        "the of and",
        "ModuleNotFoundError: No module named 'pandas'",
        "AttributeError: 'NoneType' object has no attribute 'shape'",
        "TypeError: object of type 'int' has no len()",
        "ValueError: Dimensions must be equal, but are 3 and 4 for '{{node MatMul}} = MatMul()'",
        LOG.partition("tensorflow.python")[0] + "KeyError: 'loss'",
    ],
)
def test_what_matches_nothing_gets_no_match(text):
    assert INDEX.rank(text) == []


RAISED = [(e.id, m) for e in ENTRIES for m in e.messages if re.match(r"(?!Assertion)\w+Error", m)]


@given(st.sampled_from(RAISED), st.integers(0, 999), st.sampled_from(["", LOG.split("tensorf")[0]]))
def test_a_message_is_found_whatever_its_numbers_and_its_traceback(raised, number, above):
    case, message = raised
    assert INDEX.rank(above + re.sub(r"\b\d+\b", str(number), message))[0] == case


def test_the_command_reads_stdin_and_says_by_its_status_whether_it_found_any():
    def piped(data):
        return subprocess.run(command("search", "-", "--json"), input=data, capture_output=True)

    found = piped(b"\xff" + LOG.encode())
    best = json.loads(found.stdout)["cases"][0]
    assert (found.returncode, best["id"], best["affects"]) == (0, "tf122823", ["0.12.1..2.21.0"])
    assert best["workaround"] == "for a small matrix, write the determinant out."
    nothing = piped(b"chocolate cake")
    assert (nothing.returncode, json.loads(nothing.stdout)) == (1, {"cases": []})


def test_list_looks_at_messages_too():
    assert "tf122823" in in_process("list", "Input is not invertible")


@pytest.mark.parametrize(
    ("text", "cause"),
    [(" \n", "nothing to search"), ("x" * (LONGEST_TEXT + 1), "end of the log")],
    ids=["empty", "long"],
)
def test_text_that_cannot_be_searched_is_refused(text, cause):
    with pytest.raises(UsageError, match=cause):
        search(text)


def test_an_edited_case_is_found_as_it_is_now(tmp_path):
    case = write_case(tmp_path / "ours1", "", "def test_a(repro): ...")
    assert search("quantize", tmp_path) == []
    write(case / "repro.py", '"""quantize rounds down."""\nimport tensorflow as tf\ntf.quantize\n')
    assert [each.concerns.apis for each in search("quantize", tmp_path)] == [["tf.quantize"]]
    write(case / "test_ours1.py", 'pytestmark = pytest.mark.report(None, when={"mode": "fast"})')
    with pytest.raises(UsageError, match=r"ours1 is malformed.*mode"):
        search("quantize", tmp_path)


SINGULAR = "InvalidArgumentError: Input is not invertible. [Op:MatrixInverse]"
WRONG = "AssertionError: wrong"


@pytest.mark.parametrize(
    ("script", "symptom", "release", "case"),
    [
        ("tape.gradient(tf.linalg.det(x), x)", SINGULAR, "2.21.0", "tf122823"),
        ("tape.gradient(tf.linalg.det(x), x)", SINGULAR, "2.22.0", None),  # which fixed it
        ("tf.linalg.inv(x)", SINGULAR, "2.21.0", None),  # rightly so
        ("tape.gradient(tf.math.cumprod(x), x)", WRONG, "2.21.0", "tf3862"),
        ("tf.math.cumprod(x)", WRONG, "2.21.0", None),
        ("tf.function(lambda x: tf.argmin(tf.nn.relu(x)))", WRONG, "2.21.0", "tf116436"),
        ("tf.argmin(tf.nn.relu(x))", WRONG, "2.21.0", None),  # eagerly
        ("tf.reduce_mean(tf.cast(x, tf.float32))", WRONG, "2.22.0", None),
        ("tf.sigmoid(tf.constant(1.0))", WRONG, "2.22.0", None),
    ],
)
def test_a_failure_is_a_case_s_only_with_its_api_trigger_and_release(
    script, symptom, release, case
):
    found = KnownBugs(entries_of(), Version(release)).likeliest(
        FailingScript(script, symptom_in(symptom))
    )
    assert (found and found.id) == case
