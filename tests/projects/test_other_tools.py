"""A project under `report`, `matrix`, `bisect --package` and `pytest --tf`."""

import json
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from support import CALLS_TENSORFLOW, in_process, needs, real, tfrepro, write_case

from tfrepro.bisect import bisect
from tfrepro.errors import UsageError

pytestmark = [real, needs("1.0.1", "1.3.0")]

SHOP = """
    import tensorflow as tf
    def total():
        with tf.Session() as session:
            return session.run(tf.reshape(tf.ones(3), [int(open("size.txt").read())]))
"""


@pytest.mark.parametrize("words", ["pytest", "python -m shop.main", "shop-total", "sh total.sh"])
def test_a_report_shows_the_bug_without_the_project(project, old, tmp_path, words):
    root = project(
        {
            "src/shop/__init__.py": SHOP,
            "src/shop/main.py": "import shop\nshop.total()",
            "tests/test_a.py": "import shop\ndef test_fine(): pass\ndef test_a(): shop.total()",
            "pyproject.toml": '[project]\nname = "shop"\nscripts = {shop-total = "shop:total"}',
            "total.sh": "python -m shop.main",
            "size.txt": "2",
            "customers.csv": "never read",
        }
    )
    out = tmp_path / "out"
    flags = ["--no-nightly", "--attach-data", "-o", out]
    finished = tfrepro("report", "--tf", "1.0.1", *flags, "--", *words.split())
    assert finished.returncode == 0, finished.stderr
    assert "tf.reshape" in (out / "issue.md").read_text().partition("\n")[0]
    assert not list(out.rglob("customers.csv"))

    shutil.rmtree(root)
    python = old.with_packages(["pytest"]).environment.python
    again = subprocess.run([python, "repro.py"], cwd=out, capture_output=True, text=True)
    assert "Cannot reshape a tensor with 3 elements" in again.stdout + again.stderr


def test_a_report_keeps_the_project_s_data_back_unless_asked(project, tmp_path):
    main = "import shop\nshop.total()"
    project({"src/shop/__init__.py": SHOP, "src/shop/main.py": main, "size.txt": "2"})
    flags = ["--no-nightly", "--no-explain", "-o", tmp_path / "out"]
    finished = tfrepro("report", "--tf", "1.0.1", *flags, "--", "python", "-m", "shop.main")
    assert "size.txt" in finished.stdout
    assert list((tmp_path / "out").rglob("main.py"))
    assert not list((tmp_path / "out").rglob("size.txt"))


def test_a_command_s_output_is_compared(project):
    project({"src/shop/main.py": "import shop, sys\nprint(shop.tf.__version__ < sys.argv[1])"})
    words = ["--on", "output", "--json", "--", "python", "-m", "shop.main", "1.2"]
    found = json.loads(in_process("bisect", "--good", "1.1.0", "--bad", "1.2.0", *words))
    assert [(each["before"], each["after"]) for each in found["boundaries"]] == [("1.1.0", "1.2.0")]
    assert "True" in in_process("matrix", "--tf", "1.1.0,1.2.0", *words)


def test_a_pure_python_package_is_an_axis(project):
    project({"main.py": CALLS_TENSORFLOW + "import six\nassert hasattr(six, 'ensure_str')"})
    found = bisect("main.py", "1.16", "1.10.0", package="Six", tf="1.0.1")
    (boundary,) = found.boundaries
    assert (boundary.before, boundary.after, boundary.change) == ("1.11.0", "1.12.0", "fixed")
    assert "--tf 1.0.1 --package six" in found.command


def test_blame_goes_on_into_the_package(project):
    project({"main.py": CALLS_TENSORFLOW + "import numpy\nassert not hasattr(numpy, 'isin')"})
    (boundary,) = bisect("main.py", "1.1.0", "1.2.0", blame=True).boundaries
    (inner,) = boundary.within
    assert (inner.package, inner.before, inner.after) == ("numpy", "1.12.1", "1.13.0")
    assert inner.compare == "https://github.com/numpy/numpy/compare/v1.12.1...v1.13.0"


@pytest.mark.parametrize(
    ("package", "good", "cause"),
    [("no-such-package-at-all", "1", "check the name"), ("six", "99", "it has 1.")],
)
def test_an_unknown_package_or_version_is_refused(project, package, good, cause):
    project({"main.py": "import tensorflow"})
    with pytest.raises(UsageError, match=cause):
        bisect("main.py", good, "1.10.0", package=package, tf="1.0.1")


def test_pytest_sends_ordinary_tests_beside_cases(project):
    tests = """
        import os, pytest, shop
        def test_old(release): assert release < "1.2"
        def test_crash(): os.abort()
        class TestKind:
            @pytest.mark.parametrize("n", [1])
            def test_each(self, n): pass
        @pytest.mark.nightly
        def test_left_out(): 1 / 0
    """
    conftest = (
        "import pytest, tensorflow as tf\n@pytest.fixture\ndef release(): return tf.__version__"
    )
    root = project(
        {
            "pytest.ini": "[pytest]\nmarkers = nightly",
            "tests/conftest.py": conftest,
            "tests/test_a.py": tests,
            "test_host.py": "def test_here(): pass",
        }
    )
    write_case(root / "cases/ours1", "def one(): return 1", "def test_case(repro): repro.one()")
    words = ["--tf", "1.0.1,1.3.0", "-m", "not nightly", "--junitxml", "out.xml"]
    finished = subprocess.run([sys.executable, "-m", "pytest", *words], capture_output=True)

    cases = ElementTree.parse(root / "out.xml").iter("testcase")
    assert {each.get("name"): each.find("failure") is None for each in cases} == {
        "test_here": True,
        **{f"test_case[{release}]": True for release in ("1.0.1", "1.3.0")},
        **{f"test_each[{release}-1]": True for release in ("1.0.1", "1.3.0")},
        **{f"test_crash[{release}]": False for release in ("1.0.1", "1.3.0")},
        "test_old[1.0.1]": True,
        "test_old[1.3.0]": False,
    }, finished.stdout.decode()
    assert finished.returncode == 1


def test_a_report_accuses_no_call_that_did_not_fail(project, tmp_path):
    project({"main.py": "import numpy, tensorflow as tf\ndef f(x): tf.sigmoid(x)\nnumpy.gone"})
    words = ["--tf", "1.0.1", "--no-nightly", "-o", tmp_path / "out"]
    refused = tfrepro("report", *words, "--", "python", "main.py")
    assert (refused.returncode, (tmp_path / "out").exists()) == (125, False)
    assert "Nothing shows that TensorFlow is to blame" in refused.stderr
    printed = in_process("report", *words, "--expect", "gone", "--", "python", "main.py")
    assert "Title: The script raises AttributeError" in printed


@pytest.mark.parametrize(("check", "status"), [("1 == 2", 1), ("1 == 1", 0)])
def test_a_matrix_is_not_green_while_a_test_fails(project, check, status):
    project({"tests/test_a.py": f"def test_fine(): pass\ndef test_a(): assert {check}"})
    finished = tfrepro("matrix", "--tf", "1.0.1", "--", "pytest")
    assert finished.returncode == status
    assert ("failing tests on 1.0.1" in finished.stderr) == bool(status)
