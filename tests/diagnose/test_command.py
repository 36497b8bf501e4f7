"""`diagnose` on real releases. benchmarks/diagnose.py runs every program, on any release."""

import json
import re
from pathlib import Path

import pytest
from support import OLD, needs, real, results_of, tfrepro, write

from tfrepro.corpus import find_case
from tfrepro.corpus.gpu_status import gpu_status_of
from tfrepro.diagnose import diagnose
from tfrepro.diagnose.session import judge
from tfrepro.diagnose.watching import watch
from tfrepro.errors import UsageError
from tfrepro.source.script import Source
from tfrepro.targets import Script

HERE = Path(__file__).parent
GROWING = """
    import tensorflow as tf

    def train(steps):
        x = tf.constant(1.0)
        with tf.Session() as session:
            for _ in range(steps):
                session.run(x + 1)
"""
CUMPROD = """
    import tensorflow as tf
    x = tf.placeholder(tf.float32, [3])
    gradient = tf.gradients(tf.cumprod({}), x)
    tf.Session().run({}, {{x: {}}})
"""


def examined(path, lab, seconds=None):
    return judge(watch(Script(Source(path)), lab, seconds, fresh=False))


def check_program(name, lab):
    """A line that must be found says so, as `# kind: words of the finding`. No other may be."""
    (path,) = HERE.glob(f"*/{name}.py")
    lines = enumerate(path.read_text().splitlines(), 1)
    marks = ((n, re.search(r"  # (?!noqa)([a-z-]+): (.*)", text)) for n, text in lines)
    expected = {(mark[1], number): mark[2] for number, mark in marks if mark}
    found = examined(path, lab)
    said = {(f.kind, f.line): f"{f.evidence} {f.advice} {f.case}" for f in found.findings}
    assert said.keys() == expected.keys()
    assert [words for place, words in expected.items() if words not in said[place]] == []
    assert found.exit_code == bool(expected)


@needs("1.0.1")
@pytest.mark.parametrize(
    "name",
    [
        "op_in_a_session_loop",
        "keeps_graphs",
        "keeps_files",
        "session_layers_in_a_loop",
        "session_loads_weights",
        "graph_for_each_fold",
    ],
)
def test_sessions(old, name):
    check_program(name, old)


@pytest.mark.parametrize(
    "name",
    [
        "python_value",
        "new_shapes",
        "new_objects",
        "function_in_a_loop",
        "compiled_for_each_value",
        "keeps_tensors",
        "predicts_rows",
        "reads_elements",
        "waits_for_input",
        "waits_and_then_works",
        "waits_at_an_epoch_s_end",
        "step_waits_at_an_epoch_s_end",
        "session_waits_at_an_epoch_s_end",
        "replay_buffer",
        "caches_an_epoch",
    ],
)
def test_eager_code_and_keras(newest, name):
    check_program(name, newest)


@needs("1.0.1")
@pytest.mark.parametrize(
    ("case", "kind", "code"),
    [
        ("tf39435", "graph-growth", "global_variables_initializer()"),
        ("tf10822", "leak", "session.run(output)"),
        ("tf18292", "leak", "tf.Graph()"),
    ],
)
def test_a_case_is_found_from_its_plain_script(old, case, kind, code):
    script = find_case(case).repro
    (found,) = examined(script, old).findings
    assert (found.kind, found.case) == (kind, case)
    assert code in script.read_text().splitlines()[found.line - 1]


@needs("1.0.1")
def test_time_goes_forward_though_a_leak_is_looked_into(old):
    (record,) = watch(Script(Source(find_case("tf10822").repro)), old, fresh=False).records
    assert any(line.blamed for line in record.lines)
    for line in record.lines:
        times = [point.time for point in line.points]
        assert times == sorted(times)


@needs("1.0.1")
@pytest.mark.parametrize(
    ("operand", "fetch", "values", "possible", "status"),
    [
        ("x", "gradient", [2, 0, 3], [False], 1),
        ("x", "gradient", [2, 1, 3], [], 0),
        ("x", "x", [2, 0, 3], [], 0),  # the gradient is built, and never run
        ("x - 1", "gradient", [2, 1, 3], [True], 0),
    ],
)
def test_a_known_bug_needs_its_condition(old, tmp_path, operand, fetch, values, possible, status):
    found = examined(write(tmp_path / "a.py", CUMPROD.format(operand, fetch, values)), old)
    assert [(each.case, each.line, each.possible) for each in found.findings] == [
        ("tf3862", 4, each) for each in possible
    ]
    assert found.exit_code == status


@needs("1.0.1")
def test_the_driver_is_blamed_if_its_cache_grows_during_a_slow_first_run(old, tmp_path):
    """No card is used: a py_func stalls and writes where the driver would."""
    code = """
        import os, time, tensorflow as tf
        cache = os.path.expanduser("~/.nv/ComputeCache")
        def stall():
            os.makedirs(cache)
            with open(cache + "/kernel", "wb") as file:
                file.write(bytes(3000000))
            time.sleep(3.1)
            return 0.0
        tf.Session().run(tf.py_func(stall, [], [tf.float64]))
    """
    (found,) = examined(write(tmp_path / "a.py", code), old).findings
    assert (found.kind, found.line, found.case) == ("slow-start", 10, "tf7755")
    assert found.gpu_status == gpu_status_of(find_case("tf7755"))
    assert "grew by 3 MB" in found.evidence


@real
@needs("1.0.1")
def test_an_endless_command_is_stopped_with_a_full_answer(tmp_path):
    write(tmp_path / "pkg" / "loop.py", GROWING)
    write(tmp_path / "main.py", "import sys, pkg.loop\npkg.loop.train(int(sys.argv[1]))")
    words = ["--tf", OLD, "--seconds", 1, "--json", "--", "python", "main.py", 10**9]
    finished = tfrepro("diagnose", *words, cwd=tmp_path)
    answer = json.loads(finished.stdout)
    (found,) = answer["findings"]
    assert (found["kind"], found["file"], found["line"]) == ("graph-growth", "pkg/loop.py", 8)
    assert (finished.returncode, answer["stopped"], found["case"]) == (1, True, "sbnet7")
    assert answer["start"]["import"] > 0.05


@needs("1.0.1")
@pytest.mark.parametrize(
    ("code", "doubt"),
    [
        ("import tensorflow as tf\ntf.constant(1)\n1 / 0", "a.py:3: ZeroDivisionError"),
        ("import tensorflow as tf\nprint(1)", "No call of TensorFlow"),
        (
            "import multiprocessing as m, tensorflow as tf\ntf.constant(0)\n"
            "m.Process(target=lambda: [tf.constant(n) for n in range(9)]).start()",
            "A child process called TensorFlow",
        ),
    ],
)
def test_no_finding_says_nothing_unless_the_program_ran(old, tmp_path, code, doubt):
    found = examined(write(tmp_path / "a.py", code), old)
    assert (found.findings, found.exit_code) == ([], 125)
    assert doubt in found.doubt


@needs("1.0.1")
def test_a_crash_loses_no_finding(old, tmp_path):
    code = f"{GROWING}\n    train(20)\n    import os, time\n    time.sleep(1.5)\n    os.abort()"
    found = examined(write(tmp_path / "a.py", code), old)
    assert [each.kind for each in found.findings] == ["graph-growth"]
    assert "SIGABRT" in found.doubt


@real
@needs("1.0.1")
def test_run_and_diagnose_name_the_case_behind_a_failure(old, tmp_path):
    code = """
        import tensorflow as tf
        x = tf.ones([2, 2])
        tf.Session().run(tf.gradients(tf.matrix_determinant(x), x))
    """
    script = write(tmp_path / "a.py", code)
    assert results_of(tfrepro("run", script, "--tf", OLD, "--json"))[0]["case"] == "tf122823"
    assert [(f.case, f.line) for f in examined(script, old).findings] == [("tf122823", 4)]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"seconds": 0}, "above 0"),
        ({"seconds": float("nan")}, "above 0"),
        ({"output": "run.json"}, "ends in .html"),
        ({"output": "nowhere/run.html"}, "does not exist"),
        ({"record": True}, "name a case"),
    ],
)
def test_a_wrong_request_is_refused_before_anything_runs(tmp_path, arguments, cause):
    with pytest.raises(UsageError, match=cause):
        diagnose(write(tmp_path / "a.py", "import tensorflow"), OLD, **arguments)
