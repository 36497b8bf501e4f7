"""Real bisections, among the early releases, which are small and import quickly."""

import json
import signal
import subprocess

import pytest
from support import CALLS_TENSORFLOW, command, needs, real, tfrepro, write

pytestmark = [real, needs("1.0.1", "1.3.0")]

ENDS = ("--good", "1.3.0", "--bad", "1.0.1")
START = CALLS_TENSORFLOW + "early = tf.__version__ < '1.2'\n"


def bisect(tmp_path, body, *arguments):
    script = write(tmp_path / "my script.py", START + body)
    finished = tfrepro("bisect", script, *arguments, "--json")
    assert finished.stdout, finished.stderr
    found = json.loads(finished.stdout)
    assert finished.returncode == (0 if found["boundaries"] else 125)
    return found


def boundaries(found):
    keys = ("before", "after", "change", "untestable")
    return [tuple(each[key] for key in keys) for each in found["boundaries"]]


def test_a_case_s_fix_is_found_and_ready_to_paste():
    target = "tf8569::test_every_product_takes_a_possible_time[64]"
    finished = tfrepro("bisect", target, *ENDS)
    assert finished.returncode == 0, finished.stderr
    for text in (
        "fixed in 1.2.0",
        "- 1.1.0 (2017-04-",
        "given 0 us",
        "https://github.com/tensorflow/tensorflow/compare/v1.1.0...v1.2.0",
        '@pytest.mark.affects(">=1.0.1,<1.2")',
        "assumes no other change",
        f"tfrepro bisect '{target}' --good 1.3.0 --bad 1.0.1",
    ):
        assert text in finished.stdout
    assert "more step" in finished.stderr


def test_a_release_that_fails_elsewhere_has_boundaries_of_its_own(tmp_path):
    body = "assert tf.__version__ != '1.1.0'\nassert not early\n"
    found = bisect(tmp_path, body, *ENDS)
    assert boundaries(found) == [
        ("1.0.1", "1.1.0", "changed", []),
        ("1.1.0", "1.2.0", "fixed", []),
    ]
    assert found["probes"] == 4


def test_a_flaky_bug_is_noticed(tmp_path):
    # Every second trial, so that the test itself is not flaky.
    count = str(tmp_path / "count")
    body = f"file = open({count!r}, 'a')\nfile.write('x')\nassert not early or file.tell() % 2\n"
    found = bisect(tmp_path, body, *ENDS, "--writable", tmp_path)
    assert boundaries(found) == [("1.1.0", "1.2.0", "fixed", [])]
    assert "flaky" in found["notes"][0]


@pytest.mark.parametrize(
    ("on", "body", "change"),
    [
        ("output", "print(object(), tf.__version__, 0.5 if early else 0.25)", "changed"),
        ("time", "import time\ntime.sleep(0.1 * early)", "fixed"),
        ("memory", "data = b'x' * (10**8 * (not early))", "introduced"),
    ],
)
def test_other_changes_than_a_failure(tmp_path, on, body, change):
    found = bisect(tmp_path, body, "--good", "1.0.1", "--bad", "1.2.0", "--on", on)
    assert boundaries(found) == [("1.1.0", "1.2.0", change, [])]


@pytest.mark.parametrize(
    ("body", "on", "message"),
    [
        ("pass", "symptom", "it passes on every"),
        ("assert 0", "symptom", "it fails on every"),
        ("tf.no_such_thing", "symptom", "untestable"),
        ("import random\nprint(random.random())", "output", "seed its random numbers"),
        ("import random, time\ntime.sleep(random.random() / 100)", "time", "behaves alike"),
    ],
)
def test_no_boundary_is_explained(tmp_path, body, on, message):
    found = bisect(tmp_path, body, *ENDS, "--on", on)
    assert found["boundaries"] == []
    assert message in found["notes"][0]


def test_a_script_that_does_not_parse_is_refused(tmp_path):
    finished = tfrepro("bisect", write(tmp_path / "a.py", "print 'x'"))
    assert finished.returncode == 2
    assert "does not parse" in finished.stderr


def test_blame_names_numpy(tmp_path):
    body = "import numpy\nassert numpy.__version__ < '1.13'\n"
    (found,) = bisect(tmp_path, body, "--good", "1.1.0", "--bad", "1.2.0", "--blame")["boundaries"]
    assert found["blamed"] == ["numpy"]


def test_two_breaks_in_a_helper_are_told_apart(tmp_path):
    lib = """
        import numpy, tensorflow as tf
        def main():
            tf.__version__ < "1.3" or tf.was_removed
            assert numpy.__version__ < "1.13"
        """
    write(tmp_path / "lib.py", lib)
    found = bisect(tmp_path, "import lib\nlib.main()", "--good", "1.0.1", "--bad", "1.3.0")
    assert boundaries(found) == [
        ("1.1.0", "1.2.0", "introduced", []),
        ("1.2.1", "1.3.0", "introduced", []),
    ]
    assert [each["sides"][1]["detail"][:8] for each in found["boundaries"]] == [
        "lib.py:5",
        "lib.py:4",
    ]


def test_a_release_without_a_verdict_is_not_called_untestable(tmp_path):
    body = "import random\nprint(random.random() if tf.__version__ == '1.1.0' else early)"
    found = bisect(tmp_path, body, "--good", "1.0.1", "--bad", "1.2.0", "--on", "output")
    assert [each["verdict"] for each in found["tried"]] == ["output 2", "inconclusive", "output 1"]
    assert found["boundaries"][0]["inconclusive"] == ["1.1.0"]


def test_a_difference_in_the_middle_of_a_long_output_is_seen(tmp_path):
    script = write(tmp_path / "a.py", START + "pad = 'words\\n' * 60000\nprint(pad, early, pad)")
    finished = tfrepro("matrix", script, "--tf", "1.0.1,1.3.0", "--on", "output")
    assert "first unlike the first output: False words" in finished.stdout


@pytest.mark.parametrize(("luck", "verdict"), [("True", "reproduced"), ("first", "inconclusive")])
def test_a_slowdown_in_a_matrix_must_show_in_new_workers_too(tmp_path, luck, verdict):
    body = f"""import os, time
if not early:
    log = open({str(tmp_path / "workers")!r}, "a+")
    print(os.getppid(), file=log)
    log.seek(0)
    first = int(log.readline()) == os.getppid()
    time.sleep(0.06 * {luck})
"""
    script = write(tmp_path / "a.py", START + body)
    flags = ["--writable", tmp_path, "--on", "time", "--json"]
    finished = tfrepro("matrix", script, "--tf", "1.0.1,1.3.0", *flags)
    found = json.loads(finished.stdout)["results"][1]
    assert found["verdict"] == verdict
    assert found["rerun"].endswith(f"--tf 1.0.1,1.3.0 --writable {tmp_path} --on time")


def test_an_interrupted_search_resumes(tmp_path):
    log = tmp_path / "log"
    body = f"print(tf.__version__, file=open({str(log)!r}, 'a'))\nassert not early\n"
    script = write(tmp_path / "a.py", START + body)
    arguments = ["bisect", script, *ENDS, "--writable", tmp_path]
    with subprocess.Popen(command(*arguments), stderr=subprocess.PIPE) as first:
        next(line for line in first.stderr if line.startswith(b"1.3.0: clean"))
        first.send_signal(signal.SIGINT)
    log.unlink()
    second = tfrepro(*arguments)
    assert "fixed in 1.2.0" in second.stdout
    assert not {"1.0.1", "1.3.0"} & set(log.read_text().split())


def test_matrix_groups_releases_by_output(tmp_path):
    script = write(tmp_path / "a.py", START + "print(tf.__version__, early)")
    finished = tfrepro("matrix", script, "--tf", "1.0.1,1.1.0,1.3.0", "--on", "output", "--json")
    groups = [group["releases"] for group in json.loads(finished.stdout)["groups"]]
    assert groups == [["1.0.1", "1.1.0"], ["1.3.0"]]


def test_git_bisect_run_finds_the_commit(tmp_path, old, monkeypatch):
    """A module on PYTHONPATH stands for what a commit changes in a source build."""
    repository = tmp_path / "repository"
    body = "import build\nassert tf.Session().run(tf.constant(2) * build.SCALE) == 2\n"
    script = write(tmp_path / "a.py", START + body)
    monkeypatch.setenv("PYTHONPATH", str(repository))

    def git(*arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
        return subprocess.check_output(["git", *identity, *arguments], cwd=repository, text=True)

    contents = ["SCALE = 1", "import missing", "SCALE = 1 + 0", "SCALE = 3", "SCALE = 3 + 0"]
    for number, content in enumerate(contents):
        write(repository / "build.py", content)
        git("init", "-q")
        git("add", "build.py")
        git("commit", "-qm", f"change {number}")
    git("bisect", "start", "HEAD", "HEAD~4")
    git("bisect", "run", *command("run", script, "--python", old.environment.python))
    assert git("log", "-1", "--format=%s", "refs/bisect/bad") == "change 3\n"
