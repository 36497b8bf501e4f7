"""Nothing of a stranger's is installed unasked, or runs on the host."""

import shlex
import subprocess
import sys

import pytest
from support import OLD, real, results_of, tfrepro, write, write_case

from tfrepro.corpus.cases import Case, list_cases
from tfrepro.intake import import_report
from tfrepro.report.origin import packages_of
from tfrepro.source.imported import imported_folder_of
from tfrepro.source.script import Source
from tfrepro.targets import resolve_one

SCRIPT = "import tensorflow as tf\nassert tf.ones(1) is not None\n"
PIP_LINE = "!pip install Scipy==1.0 pandas[all] reqeusts"


def leaving(mark):
    return f"open({str(mark)!r}, 'a').write(__file__ + '\\n')\n"


def test_only_well_known_names_are_installed(tmp_path):
    script = write(tmp_path / "a.py", f"# Jupyter: {PIP_LINE}\n{SCRIPT}")
    assert Source(script).requirements == ["Scipy==1.0", "pandas"]
    imported = import_report(
        write(tmp_path / "a.md", f"```\n{PIP_LINE}\n{SCRIPT}```"), tmp_path / "c"
    )
    flags = ["--sandbox", "--tf", "latest", "--with", "Scipy==1.0", "--with", "pandas"]
    assert shlex.split(imported.command)[3:] == flags
    assert "--with reqeusts" in " ".join(imported.todo)
    assert packages_of(resolve_one(imported.folder)) == ["Scipy==1.0", "pandas"]


@real
def test_a_missing_module_names_the_option_to_give(tmp_path):
    code = f"# Jupyter: !pip install not-ours==1.0\nimport not_ours\n{SCRIPT}"
    (result,) = results_of(tfrepro("run", write(tmp_path / "a.py", code), "--tf", OLD, "--json"))
    assert result["verdict"] == "untestable"
    assert result["reason"].endswith("--with not-ours==1.0")


def test_a_case_is_imported_until_its_mark_says_otherwise(tmp_path):
    folder = import_report(write(tmp_path / "a.py", SCRIPT), tmp_path / "case").folder
    (tmp_path / "link.py").symlink_to(folder / "repro.py")
    for path in (folder, folder / "repro.py", folder / "deep/module.py", tmp_path / "link.py"):
        assert imported_folder_of(path) == folder
    assert imported_folder_of(tmp_path / "a.py") is None
    text = (test := folder / "test_case.py").read_text()
    for mark, is_imported in (("", True), (", imported=False", False), (", imported=x", True)):
        test.write_text(text.replace(", imported=True", mark))  # the released version wrote none
        assert Case(folder).is_imported is is_imported
    assert not Case(write_case(tmp_path / "own", "", "def test_a(repro): repro()")).is_imported
    assert not any(case.is_imported for case in list_cases())


def test_modules_that_the_host_would_import_are_not_copied(tmp_path):
    names = ["__init__", "conftest", "pytest", "sitecustomize", "Json", "a_test", "helper"]
    for name in names:
        write(tmp_path / f"{name}.py", "")
    for name in ("pluggy", "org", "test_case", "tools"):
        write(tmp_path / name / "__init__.py", "")
        write(tmp_path / name / "conftest.py", "")
        names.append(name)
    script = write(tmp_path / "bug.py", f"import {', '.join(names)}\n{SCRIPT}")
    files = import_report(script, tmp_path / "case").files
    copied = set(files) - {"repro.py", "test_case.py", "requirements.txt"}
    assert copied == {"helper.py", "tools/__init__.py"}


@real
@pytest.mark.parametrize(
    "command",
    [
        "tfrepro run . --trust",
        "pytest --tf-trust",
        "pytest --tf-trust test_case.py",
        "pytest --tf-trust cases",
        "pytest --tf-trust .. --doctest-modules -o python_files=*.py",
    ],
)
def test_only_our_test_runs_on_the_host(tmp_path, command):
    mark = tmp_path / "ran on the host"
    folder = import_report(write(tmp_path / "a.md", SCRIPT), tmp_path / "cases/case").folder
    for name in (
        "__init__",
        "conftest",
        "helper",
        "socks",
        "hypothesis/__init__",
        "psutil",
        "click",
    ):
        write(folder / f"{name}.py", leaving(mark))
    for name in ("test_case/__init__", "tests/conftest", "tests/test_more", "more_test"):
        write(folder / f"{name}.py", leaving(mark))
    program, *arguments = command.split()
    finished = subprocess.run(
        [sys.executable, "-m", program, *arguments, "--tf", OLD],
        cwd=tmp_path if "cases" in arguments else folder,
        capture_output=True,
        text=True,
    )
    assert not mark.exists(), mark.read_text()
    assert "1 clean" in finished.stdout, finished.stdout + finished.stderr


@pytest.mark.parametrize(
    "lines",
    [
        "x = tf.constant({n})\nprint('value', x)  # expected {n}, but got 0\n",
        "x{m} = x{n} + 1\nprint(x{m})\n",
        "y = tf.ones({n})\nprint(time.time() - start)\n",
    ],
)
def test_the_time_to_import_grows_with_the_script(tmp_path, lines):
    def calls(count):
        """Count Python's calls, which no load on the machine changes."""
        body = "".join(lines.format(n=n, m=n + 1) for n in range(count))
        start = "import time, tensorflow as tf\nx0, start = tf.ones(1), 0\nstart = time.time()\n"
        report = write(tmp_path / f"{count}.md", f"It is wrong.\n```python\n{start}{body}```")
        total = 0

        def count_one(*_):
            nonlocal total
            total += 1

        sys.setprofile(count_one)
        try:
            import_report(report, tmp_path / f"case{count}")
        finally:
            sys.setprofile(None)
        return total

    calls(2)  # what is done once
    assert calls(160) < 4.4 * calls(40)
