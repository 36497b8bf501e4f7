"""Commands on a real release, in a home folder, with secrets given in every way."""

import json
import subprocess
import sys

import pytest
from support import results_of, tfrepro, write, write_case

from tfrepro.storage import cache_folder

TOKEN = "ghp_" + "a1B2" * 9
TELLS = f"""
import os, sys
import tensorflow as tf
def check():
    said = [os.environ["DB_PASS"], {TOKEN!r}, "of-no-form", "\\x1b]0;title\\x07", *sys.argv[1:]]
    print(*said)
    tf.zeros([1], dtype=" ".join([*said, os.path.dirname(os.path.abspath(__file__))]))
"""
PRIVATE = ("given-by-flag", "a1B2", "of-no-form", "hunter22", "\x1b", "u001b")


@pytest.fixture
def home(old, tmp_path):
    (folder := tmp_path / "zq9 home").mkdir()
    return folder


@pytest.fixture
def at_home(old, home):
    """Runs tfrepro in the home folder, with the cache where it was."""

    def run(name, *arguments):
        flags = ["--python", old.environment.python, "--env", "DB_PASS=given-by-flag"]
        variables = {"HOME": home, "TFREPRO_CACHE": cache_folder(), "MY_TOKEN": "of-no-form"}
        finished = tfrepro(name, *flags, *arguments, cwd=home, **variables)
        assert leaks(finished.stdout + finished.stderr) == []
        return finished

    return run


def leaks(text, *more):
    return [word for word in (*PRIVATE, *more) if word in text]


@pytest.mark.parametrize("kind", ["script", "command", "case"])
def test_nothing_private_is_written_and_the_run_resumes(at_home, home, kind):
    script = write(home / "a.py", f"{TELLS}check()")
    target = [script]
    if kind == "command":
        target = ["--", "python", "a.py", "--password", "hunter22", f"--out={home}/x"]
    elif kind == "case":
        tests = "@pytest.mark.affects('>=99', symptom='Type')\ndef test_a(repro): repro.check()"
        target = [write_case(home / "mine1", TELLS, tests)]
    flags = ["--results=r.jsonl", "--resume", "-om.html", "-om.md", "--json"]
    (first,) = results_of(at_home("matrix", *flags, *target))
    assert "SECRET" in first["symptom"]
    (second,) = results_of(at_home("matrix", *flags, *target))
    assert (second["target"], second["rerun"]) == (first["target"], first["rerun"])
    assert (home / "r.jsonl").read_text().count('"kind":"result"') == 1
    for name in ("r.jsonl", "m.html", "m.md"):
        assert leaks((home / name).read_text(), str(home)) == [], name


def test_the_page_of_a_diagnosis_is_scrubbed(at_home, home):
    at_home("diagnose", write(home / "a.py", f"{TELLS}check()"), "-o", "d.html")
    assert leaks((home / "d.html").read_text(), str(home)) == []


def test_a_minimal_script_keeps_only_the_private_path_that_it_needs(at_home, home, old):
    data = write(home / "data" / "type.txt", "no type")
    code = f"import tensorflow as tf\ntf.zeros([1], open({str(data)!r}).read(), {TOKEN!r})  # it\n"
    write(home / "a.py", code)
    for _ in range(2):  # the second run replaces the first one's result
        finished = at_home("minimize", "a.py", "--minutes=0.0001", "--json")
        output = home / json.loads(finished.stdout)["output"]
    assert leaks(output.read_text()) == []
    plain = subprocess.run([old.environment.python, output], capture_output=True, text=True)
    assert "no type" in plain.stderr


def test_pytest_s_output_and_its_junit_file_are_scrubbed(home, old):
    tests = "@pytest.mark.affects('>=99', symptom='Type')\ndef test_a(repro): repro.check()"
    case = write_case(home / "mine1", TELLS, tests)
    flags = [f"--tf-python={old.environment.python}", "--tf-env=DB_PASS=given-by-flag"]
    variables = {"HOME": str(home), "TFREPRO_CACHE": str(cache_folder()), "MY_TOKEN": "of-no-form"}
    line = [sys.executable, "-m", "pytest", case, *flags, "--junitxml=j.xml", "-ra"]
    finished = subprocess.run(line, cwd=home, env=variables, capture_output=True, text=True)
    assert ("SECRET" in finished.stdout, leaks(finished.stdout)) == (True, [])
    assert leaks((home / "j.xml").read_text(), str(home)) == []
