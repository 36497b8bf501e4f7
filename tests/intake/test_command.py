import json
import subprocess
from pathlib import Path

import pytest
from support import OLD, command, needs, real, results_of, tfrepro, write

from tfrepro.errors import UsageError
from tfrepro.intake import import_report
from tfrepro.intake.folder import write_files
from tfrepro.report import report

SAMPLES = Path(__file__).with_name("samples")


@needs("1.0.1")
@real
def test_the_case_shows_the_reported_error_on_the_reported_release(tmp_path):
    finished = tfrepro("import", SAMPLES / "old_template.md", "-o", "my bug.1", cwd=tmp_path)
    assert "Turned Python 2 print statements into calls." in finished.stdout
    assert finished.stdout.endswith("tfrepro run 'my bug.1' --sandbox --tf 1.0.1\n")
    ran = tfrepro("run", "my bug.1", "--tf", "1.0.1", "--json", cwd=tmp_path)
    [result] = results_of(ran)
    assert (ran.returncode, result["verdict"], result["expected"]) == (1, *["reproduced"] * 2)
    assert result["symptom"].startswith("ValueError: Cannot reshape")


@real
def test_a_report_of_tfrepro_imports_unchanged(tmp_path):
    script = """\
        import tensorflow as tf
        print("KeyError: only printed\\n```python\\nf(1)\\n```")
        tf.ones(1).get_shape().assert_has_rank(2)
        """
    written = tmp_path / "report"
    report(write(tmp_path / "bug.py", script), OLD, written, nightly=False)
    result = import_report(written / "issue.md", tmp_path / "case")
    assert (result.folder / "repro.py").read_text() == (written / "repro.py").read_text()
    assert (result.release, result.changes, result.todo) == (OLD, [], [])
    assert result.error.startswith("ValueError: Shape")


@real
def test_verdicts_of_imported_cases(tmp_path):
    script = "import tensorflow as tf\n{}\n"
    reports = {
        "any_failure": script.format("tf.ones(1).get_shape().assert_has_rank(2)"),
        "another_failure": script.format("[tf.ones(1)][1]\nValueError: bad size"),
        "lacks_a_package": script.format("!pip install tqdm\nimport tqdm"),
        "passes": script.format("tf.ones(1)\nValueError: bad size"),
    }
    for name, text in reports.items():
        import_report(write(tmp_path / f"{name}.md", text), tmp_path / "corpus" / name)
    results = results_of(tfrepro("run", tmp_path / "corpus", "--tf", OLD, "--json"))
    assert {result["target"]: result["verdict"] for result in results} == {
        "any_failure": "reproduced",
        "another_failure": "error",
        "lacks_a_package": "untestable",
        "passes": "clean",
    }
    assert "contradiction" not in {result.get("surprise") for result in results}


def test_stdin_is_read_and_not_run(tmp_path):
    report = "```\nopen('ran', 'w')\n!touch ran\n```\nValueError: \x1b]0;title\x07 [red]\n"
    finished = subprocess.run(
        command("import", "-", "-o", "case", "--json"),
        input=report.encode("utf-16"),
        capture_output=True,
        cwd=tmp_path,
    )
    document = json.loads(finished.stdout)
    assert document["files"] == ["repro.py", "test_case.py"]
    assert document["error"] == "ValueError: [red]"
    assert not list(tmp_path.rglob("ran"))


def test_a_refusal_is_one_line(tmp_path):
    finished = tfrepro("import", "missing.md", "-o", "case", cwd=tmp_path)
    assert (finished.returncode, finished.stdout) == (2, "")
    assert finished.stderr == (
        "tfrepro: Cannot read missing.md (No such file or directory): check the path.\n"
    )


@pytest.mark.parametrize("destination", ["taken", "taken/repro.py", "taken/repro.py/below"])
def test_nothing_is_overwritten(tmp_path, destination):
    mine = write(tmp_path / "taken" / "repro.py", "mine")
    with pytest.raises(UsageError, match="with -o"):
        import_report(SAMPLES / "form.md", tmp_path / destination)
    assert (mine.read_text(), list(mine.parent.iterdir())) == ("mine", [mine])


def test_an_empty_folder_is_used(tmp_path):
    import_report(SAMPLES / "form.md", tmp_path)
    assert (tmp_path / "repro.py").is_file()


def test_a_failed_write_leaves_nothing(tmp_path):
    with pytest.raises(OSError, match="too long"):
        write_files(tmp_path / "a" / "b", {"repro.py": b"", "x" * 999: b""})
    assert list(tmp_path.iterdir()) == []
