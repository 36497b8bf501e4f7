"""Whole commands, as an ordinary user on machines that allow more and less."""

import json
import subprocess
import sys

import pytest
from support import OLD, ROOT, command, linux_only, need, real, write

from tfrepro.containment import Means

pytestmark = [linux_only, real]

NEEDS = {"ordinary": Means.NAMESPACES, "docker": Means.LANDLOCK}
# A pass simplifies `out` to ROOT. Should nothing contain that, it takes this test's folder alone.
DELETING = """
    import os, shutil
    import tensorflow as tf
    ROOT = {root!r}
    out = os.path.join(ROOT, "export")
    shutil.rmtree(out, ignore_errors=True)
    with open("shape.txt", "w") as file:
        file.write("4")
    tf.reshape(tf.zeros(6), (2, int(open("shape.txt").read())))
"""
REPORT = """
    It fails on TensorFlow {release}:

    ```python
    import os
    import tensorflow as tf
    assert not os.path.exists({private!r}) or not os.system("! cat {private}")
    tf.reshape(tf.zeros(6), (2, 4))
    ```

    ```
    ValueError: Cannot reshape a tensor with 6 elements to shape [2,4] (8 elements)
    ```
"""


def on(machine, *arguments, cwd):
    if machine in NEEDS:
        need(NEEDS[machine])
    line = [sys.executable, ROOT / "tests/restricted.py", machine, *command(*arguments)]
    return subprocess.run(line, capture_output=True, text=True, cwd=cwd)


@pytest.mark.parametrize(("machine", "means"), [*NEEDS.items(), ("bare", Means.NOTHING)])
def test_doctor_names_the_means(machine, means, tmp_path):
    found = json.loads(on(machine, "doctor", "--json", cwd=tmp_path).stdout)
    assert (found["containment"], bool(found["no_sandbox"])) == (means, machine == "bare")


@pytest.mark.parametrize("machine", NEEDS)
def test_minimize_deletes_nothing_even_where_it_may_write(machine, tmp_path):
    precious = write(tmp_path / "root/precious.txt", "mine")
    write(tmp_path / "job/a.py", DELETING.format(root=str(precious.parent)))
    flags = ["--tf", OLD, "--writable", tmp_path]
    finished = on(machine, "minimize", "job/a.py", *flags, cwd=tmp_path)
    assert finished.returncode == 0, finished.stderr
    assert precious.read_text() == "mine"
    assert not (tmp_path / "job/shape.txt").exists()
    assert on(machine, "run", "a_minimal.py", "--tf", OLD, cwd=tmp_path).returncode == 1


@pytest.mark.parametrize("machine", NEEDS)
def test_a_stranger_s_report_is_contained(machine, tmp_path):
    private = str(write(tmp_path / "private.txt", "mine"))
    write(tmp_path / "report.md", REPORT.format(release=OLD, private=private))

    def verdict(*flags):
        finished = on(machine, "triage", "report.md", "--quick", "--json", *flags, cwd=tmp_path)
        return json.loads(finished.stdout)["verdict"]

    assert verdict() == "reproduced"
    assert verdict("--trust") != "reproduced"


@pytest.mark.parametrize(
    "words", [["triage", "a.py"], ["minimize", "a.py"], ["run", "a.py", "--sandbox"]]
)
def test_what_nothing_can_contain_does_not_run(words, tmp_path):
    code = f"import tensorflow as tf\nopen({str(tmp_path / 'ran')!r}, 'w')\ntf.reshape([1], [2])"
    write(tmp_path / "a.py", code)
    finished = on("bare", *words, "--tf", OLD, cwd=tmp_path)
    said = " ".join((finished.stdout + finished.stderr).split())
    assert (finished.returncode, "Nothing here can contain" in said) == (128, True)
    assert not (tmp_path / "ran").exists()


def test_where_nothing_contains_it_one_s_own_or_trusted_code_runs(tmp_path):
    write(tmp_path / "log.txt", "old")
    write(tmp_path / "a.py", "import tensorflow as tf\nopen('log.txt', 'w')\ntf.reshape([1], [2])")
    assert on("bare", "run", "a.py", "--tf", OLD, cwd=tmp_path).returncode == 1
    assert on("bare", "minimize", "a.py", "--tf", OLD, "--trust", cwd=tmp_path).returncode == 0
    assert (tmp_path / "log.txt").read_text() == "old"


@pytest.mark.parametrize("machine", NEEDS)
@pytest.mark.parametrize("target", [["case"], ["case/repro.py"], ["--", "python", "case/repro.py"]])
def test_an_imported_case_is_contained_by_default(machine, target, tmp_path, tmp_path_factory):
    private = str(write(tmp_path_factory.mktemp("private") / "a.txt", "mine"))
    write(tmp_path / "report.md", REPORT.format(release=OLD, private=private))
    assert on(machine, "import", "report.md", "-o", "case", cwd=tmp_path).returncode == 0

    def symptom(*flags):
        finished = on(machine, "run", "--tf", OLD, "--json", *flags, *target, cwd=tmp_path)
        return json.loads(finished.stdout)["results"][0]["symptom"].partition(":")[0]

    assert (symptom(), symptom("--trust")) == ("ValueError", "AssertionError")


@pytest.mark.parametrize("machine", [*NEEDS, "bare"])
def test_a_build_leaves_nothing_or_does_not_run(machine, tmp_path):
    setup = f"""
        import contextlib, setuptools
        with contextlib.suppress(OSError):
            open({str(tmp_path / "built")!r}, "w")
        setuptools.setup(name="shop", version="1", py_modules=[])
        """
    write(tmp_path / "shop/setup.py", setup)
    write(tmp_path / "shop/a.py", "import tensorflow")
    flags = ["--tf", OLD, "-r", "setup.py"]
    finished = on(machine, "run", *flags, "--", "python", "a.py", cwd=tmp_path / "shop")
    assert finished.returncode == (2 if machine == "bare" else 0), finished.stderr
    assert not (tmp_path / "built").exists()
