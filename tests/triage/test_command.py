"""Real triages. Most use the early releases, which are small and import quickly."""

import json
import re
import signal
import subprocess

import pytest
from support import NEWEST, command, need_a_sandbox, needs, real, results_of, tfrepro, write

from tfrepro.releases import catalogue
from tfrepro.triage import triage

pytestmark = [real, needs("1.0.1", "1.3.0")]

AS_DESCRIBED = "Thank you for the report. **It behaves as described on TensorFlow 1.0.1.**"
START = "import tensorflow as tf\nrun = tf.Session().run\n"
SUM = "total = run(tf.add(2, 3))\nprint('sum:', total)"
BAD_SHAPE = "tf.reshape(tf.ones([6]), [2, 4])"
CAUGHT = "try:\n    assert run(tf.add(2, 3)) == 6\nexcept AssertionError:\n    print('oh')"
GROWS = "kept = []\nwhile True:\n    kept.append(run(tf.constant(1)) * b'x' * 10**6)"
TIMES = """import time
for name, pause in (("small", 0.002), ("large", 0.05)):
    start = time.time()
    time.sleep(pause)
    print(name, time.time() - start, run(tf.size(1)))"""


def text_of(words, code, log="", release="1.0.1", start=START):
    text = f"TensorFlow version: {release}\n\n{words}\n\n```python\n{start}{code}\n```\n"
    return text + f"\nOutput:\n```\n{log}\n```\n" * bool(log)


@pytest.fixture
def quickly(tmp_path):
    def quickly(text, **options):
        report = write(tmp_path / "report.md", text)
        return triage(report, output=tmp_path / "case", quick=True, trust=True, **options)

    return quickly


@pytest.mark.parametrize(
    ("words", "code", "log", "kind", "verdict"),
    [
        ("It fails.", BAD_SHAPE, "ValueError: Cannot reshape a tensor", "exception", "reproduced"),
        ("It fails.", SUM, "ValueError: Cannot reshape a tensor", "exception", "clean"),
        ("It fails.", BAD_SHAPE, "TypeError: Expected a list here", "exception", "inconclusive"),
        ("It aborts.", "import os\nrun(tf.size(1))\nos.abort()", "", "crash", "reproduced"),
        ("It segfaults.", BAD_SHAPE, "", "crash", "clean"),
        ("It segfaults.", f"type = str = any = 1\n{BAD_SHAPE}", "", "crash", "clean"),
        ("It hangs.", SUM, "", "hang", "inconclusive"),  # no release was seen to hang
        ("It should raise a ValueError.", SUM, "", "should-raise", "reproduced"),
        ("It should raise a ValueError.", BAD_SHAPE, "", "should-raise", "clean"),
        ("It should be 6.", SUM, "sum: 5.0", "value", "reproduced"),
        ("It should be 5.", SUM, "sum: 6", "value", "clean"),
        ("Memory grows and grows.", GROWS, "", "growth", "reproduced"),
        ("The large one is slower than the small one.", TIMES, "", "slow", "reproduced"),
        ("The small one is slower than the large one.", TIMES, "", "slow", "clean"),
        ("Look.", CAUGHT, "", "assertion", "reproduced"),
        ("Is this right?", SUM, "", "none", "inconclusive"),
    ],
)
def test_the_verdict_is_that_of_the_script_under_plain_python(
    quickly, old, words, code, log, kind, verdict
):
    found = quickly(text_of(words, code, log))
    assert (found.claim["kind"], found.verdict, found.release) == (kind, verdict, "1.0.1")
    if verdict != "inconclusive":
        plain = subprocess.run([old.environment.python, found.script], capture_output=True)
        assert (plain.returncode != 0) == (verdict == "reproduced"), plain.stderr


@pytest.mark.parametrize(
    ("code", "lack"),
    [
        ("with tf.device('/gpu:0'):\n    print(run(tf.ones(1) / 0))", "GPU"),
        ("print(run(tf.size(open('mine.csv').read())))", "mine.csv"),
        ("import not_well_known\nprint(run(tf.size(1)))", "not_well_known"),
    ],
)
def test_what_a_script_lacks_is_named(quickly, code, lack):
    found = quickly(text_of("I get NaN.", code))
    assert found.verdict == "untestable"
    assert lack in found.detail
    assert found.packages == []


def test_what_the_cpu_prints_is_no_answer_about_a_gpu(quickly):
    assert quickly(text_of("On a GPU it gives 5 instead of 6.", SUM)).verdict == "untestable"


@pytest.mark.parametrize(
    ("argument", "verdict"), [("n", "reproduced"), ("tf.constant(n)", "inconclusive")]
)
def test_a_complaint_of_retracing_is_heard_in_the_log(quickly, argument, verdict):
    code = f"f = tf.function(lambda x: tf.add(x, 1))\nfor n in range(9):\n    f({argument})"
    text = text_of("", code, release=NEWEST, start="import tensorflow as tf\n")
    assert quickly(f"# add triggers retracing\n\n{text}").verdict == verdict


def test_a_claim_names_no_folder_of_this_machine(quickly):
    code = "tf.py_function(lambda: tf.reshape([1], [2]), [], tf.int32)"
    code = f"list(tf.data.Dataset.range(1).map(lambda _: {code}))"
    found = quickly(text_of("I get an error.", code, "", NEWEST, "import tensorflow as tf\n"))
    assert found.verdict == "reproduced"
    assert not re.search('File "|tfrepro', found.claim["text"])


@pytest.mark.parametrize(("printed", "verdict"), [("5", "reproduced"), ("7", "untestable")])
def test_a_script_for_another_backend_is_tried_on_tensorflow_s(quickly, printed, verdict):
    start = "import os\nos.environ['KERAS_BACKEND'] = 'jax'\nimport keras\n"
    code = "print('sum:', int(keras.ops.add(2, 3)))"
    assert quickly(text_of("Wrong.", code, f"sum: {printed}", NEWEST, start)).verdict == verdict


def test_another_framework_is_not_needed_for_comparison(quickly):
    code = f"import torch\ntheirs = torch.add(2, 4)\n{SUM}\nprint('torch:', theirs)"
    assert quickly(text_of("Wrong.", code, "sum: 5\ntorch: tensor(6)")).verdict == "reproduced"


def test_the_user_may_settle_what_the_words_do_not(quickly):
    found = quickly(text_of("Is this right?", SUM), claim="total == 6")
    assert (found.verdict, found.claim["kind"]) == ("reproduced", "expression")


def test_the_block_that_behaves_as_reported_is_chosen(quickly):
    first = f"```\n{START}{SUM}\n```\n\n"
    found = quickly(first + text_of("And:", BAD_SHAPE, "ValueError: Cannot reshape a tensor"))
    assert found.verdict == "reproduced"
    assert "tf.add" not in found.script.read_text()


def test_the_indentation_that_behaves_as_reported_is_chosen(quickly):
    code = f"for size in []:\nx = tf.ones(size)\n{BAD_SHAPE}"
    found = quickly(text_of("It fails.", code, "ValueError: Cannot reshape a tensor"))
    assert found.verdict == "reproduced"
    assert f"\n    x = tf.ones(size)\n{BAD_SHAPE}" in found.script.read_text()


def test_a_notebook_needs_neither_display_nor_print(quickly):
    sources = {"markdown": "With TensorFlow 1.0.1 this gives 5 instead of 6."}
    sources["code"] = f"{START}display(tf.__name__)\nrun(tf.add(2, 3))"
    cells = [{"cell_type": kind, "source": text, "metadata": {}} for kind, text in sources.items()]
    found = quickly(
        json.dumps({"nbformat": 4, "nbformat_minor": 0, "metadata": {}, "cells": cells})
    )
    assert found.verdict == "reproduced"


def test_other_values_than_eagerly_are_evidence(quickly):
    code = """f = tf.function(lambda x: (x + 1e8) - 1e8, jit_compile=True)
print(f(tf.constant(1.0)).numpy())"""
    found = quickly(text_of("Odd.", code, release=NEWEST, start="import tensorflow as tf\n"))
    assert found.verdict == "reproduced"
    assert found.claim["text"] == "it prints `1.0`, and eagerly `0.0`"


def test_by_default_it_reads_stdin_in_a_sandbox(tmp_path):
    need_a_sandbox()
    outside = write(tmp_path / "outside", "mine")
    code = f"try:\n    exit(open({str(outside)!r}).read())\nexcept OSError:\n    pass\n{SUM}"
    finished = subprocess.run(
        command("triage", "-", "--quick", "--json"),
        input=text_of("It prints 5 instead of 6.", code),
        capture_output=True,
        text=True,
        cwd=tmp_path,
    )
    found = json.loads(finished.stdout)
    assert (finished.returncode, found["verdict"], found["latest"]) == (1, "reproduced", None)
    assert found["claim"]["words"] == "It prints 5 instead of 6."
    assert (tmp_path / found["reply"]).read_text().startswith(AS_DESCRIBED)


def test_ctrl_c_keeps_the_verdict(tmp_path):
    token = "ghp_" + "a1B2" * 9
    waits = "import time\ntime.sleep(0 if tf.__version__ == '1.0.1' else 300)\n"
    start = f"import tensorflow as tf\n{waits}run = tf.Session().run\nprint({token!r})\n"
    report = write(tmp_path / "r.md", text_of("It prints 5 instead of 6.", SUM, start=start))
    line = command("triage", report, "--trust", "-o", tmp_path / "case")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(line, text=True, **pipes) as running:
        assert any("Trying the newest" in said for said in running.stderr)
        running.send_signal(signal.SIGINT)
        shown = running.communicate(timeout=60)[0]
    assert (running.returncode, "1.0.1: reproduced" in shown) == (130, True)
    assert (tmp_path / "case/reply.md").read_text().startswith(AS_DESCRIBED)
    assert not any(token in path.read_text() for path in (tmp_path / "case").iterdir())


def test_an_imported_script_that_checks_nothing_is_never_clean(tmp_path):
    report, case = write(tmp_path / "r.md", text_of("Is this right?", SUM)), tmp_path / "case"
    assert tfrepro("import", report, "-o", case).returncode == 0
    results = results_of(tfrepro("run", case, case / "repro.py", "--tf", "1.0.1", "--json"))
    assert [each["verdict"] for each in results] == ["inconclusive"] * 2
    found = tfrepro("bisect", case, "--good", "1.0.1", "--bad", "1.3.0", "--json")
    assert found.returncode == 125
    assert "clean" not in [each["verdict"] for each in json.loads(found.stdout)["tried"]]
    by_output = tfrepro("matrix", case / "repro.py", "--tf", "1.0.1,1.3.0", "--on", "output")
    assert "sum: 5" in by_output.stdout


def test_a_whole_triage_ends_in_a_case_and_a_reply(tmp_path, monkeypatch):
    wheels = [wheel for each in catalogue.shipped() for wheel in each.wheels]
    early = [each for each in wheels if str(each.version) in ("1.0.1", "1.1.0", "1.2.0", "1.3.0")]
    monkeypatch.setattr(catalogue, "known", lambda: catalogue._group(early))
    monkeypatch.setattr(catalogue, "refresh", lambda **_: None)
    code = "unused = tf.ones(3)\nprint(run(unused))\nrun(tf.pad([1], [[1, 1]], constant_values=2))"
    log = "TypeError: pad() got an unexpected keyword argument 'constant_values'"
    report = write(tmp_path / "r.md", text_of("It fails.", code, log))

    found = triage(report, output=tmp_path / "case", trust=True)

    assert found.summary == "Reproduces as far back as 1.0.1; fixed in 1.3.0."
    assert (found.latest.release, found.latest.verdict) == ("1.3.0", "clean")
    assert "unused" not in found.minimal.read_text()
    assert found.minimal.read_text().strip() in found.reply.read_text()
    results = results_of(tfrepro("run", tmp_path / "case", "--tf", "1.2.0,1.3.0", "--json"))
    assert [each["verdict"] for each in results] == ["reproduced", "clean"]
