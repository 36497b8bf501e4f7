"""Upgrade reports, among the early releases. NumPy goes from 1.12 to 1.13 with 1.2.0."""

import json
import re
from xml.etree import ElementTree

import pytest
from support import needs, real, tfrepro, write

from tfrepro.bisect import bisect
from tfrepro.errors import Inconclusive
from tfrepro.upgrade import upgrade

pytestmark = [real, needs("1.0.1", "1.3.0")]

LIBRARY = """
    import numpy
    import tensorflow as tf
    def load(): assert numpy.__version__ < "1.13"
    def build(): tf.__version__ < "1.3" or tf.was_removed
    def predict(): assert tf.__version__ >= "1.1", "<wrong> | `sum`"
"""
TESTS = """
    import os, shop
    def test_load(): shop.load()
    def test_build(): shop.build()
    def test_build_again(): shop.build()
    def test_predict(): shop.predict()
    def test_never(): 1 / 0
    def test_always(): pass
    def test_flaky():
        with open(os.environ["LOG"], "a") as log:
            log.write(shop.tf.__version__ + "\\n")
        assert shop.tf.__version__ < "1.3" or open(os.environ["LOG"]).read().count("1.3") % 2 == 0
"""


def rows(changes):
    keys = ("change", "before", "after", "line", "package")
    return {each["test"].rpartition("::")[2]: tuple(map(each.get, keys)) for each in changes}


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    root, out = tmp_path_factory.mktemp("shop"), tmp_path_factory.mktemp("out")
    write(root / "shop.py", LIBRARY.lstrip("\n"))
    write(root / "test_shop.py", TESTS)
    outputs = [f"-o{out}/report.{suffix}" for suffix in ("md", "xml", "json")]
    log = [f"--env=LOG={out}/log", f"--writable={out}"]
    finished = tfrepro("diff", "1.0.1", "1.3.0", *log, *outputs, "--", "pytest", cwd=root)
    assert finished.returncode == 1, finished.stderr
    return finished, json.loads((out / "report.json").read_text()), out


def test_each_change_has_its_line_release_and_package(report):
    assert rows(report[1]["changes"]) == {
        "test_predict": ("fixed", "1.0.1", "1.1.0", 5, "tensorflow"),
        "test_load": ("introduced", "1.1.0", "1.2.0", 3, "numpy"),
        "test_build": ("introduced", "1.2.1", "1.3.0", 4, "tensorflow"),
        "test_build_again": ("introduced", "1.2.1", "1.3.0", 4, "tensorflow"),
    }
    assert {each["file"] for each in report[1]["changes"]} == {"shop.py"}


def test_what_says_nothing_of_the_upgrade_is_set_apart(report):
    found = report[1]
    assert [each["test"] for each in found["failing_on_both"]] == ["test_shop.py::test_never"]
    assert [(each["test"], each["reason"][:11]) for each in found["undecided"]] == [
        ("test_shop.py::test_flaky", "it is flaky")
    ]
    assert found["unchanged"] == ["test_shop.py::test_always"]


def test_only_what_passed_is_a_way_out(report):
    ways = {each["test"]: each["way_out"] for each in report[1]["changes"] if each["way_out"]}
    assert ways.keys() == {"test_shop.py::test_load"}
    assert re.fullmatch(r"passes with numpy==1\.12\.\d", *ways.values())


def test_all_tests_share_one_search(report):
    visits = re.findall(r"(?m)^([\d.]+): \d+ of", report[0].stderr)
    assert sorted(visits) == ["1.0.1", "1.1.0", "1.2.0", "1.2.1", "1.3.0"]


def test_it_ends_with_the_newest_release_that_will_do(report):
    assert report[1]["newest_unchanged"] == "1.1.0"
    assert report[0].stdout.rstrip().endswith(": 1.1.0.")
    assert len(re.findall(r"shop.py:4 +breaks in 1.3.0 +TensorFlow", report[0].stdout)) == 1


def test_markdown_and_junit_tell_the_same(report):
    table = [line for line in (report[2] / "report.md").read_text().splitlines() if line[:1] == "|"]
    assert [len(re.findall(r"(?<!\\)\|", line)) for line in table] == [7] * 5
    cases = ElementTree.parse(report[2] / "report.xml").iter("testcase")
    failed = [each.get("name") for each in cases if each.find("failure") is not None]
    assert sorted(failed) == ["test_build", "test_build_again", "test_load"]


def test_one_break_of_a_command_does_not_hide_the_next(project):
    project({"src/shop/__init__.py": LIBRARY, "main.py": "import shop\nshop.build()\nshop.load()"})
    found = upgrade("1.0.1", "1.3.0", ["python", "main.py"])
    assert [(each.change, each.after, each.line, each.package) for each in found.changes] == [
        ("introduced", "1.2.0", 3, "numpy"),
        ("introduced", "1.3.0", 4, "tensorflow"),
    ]
    found = bisect(["python", "main.py"], "1.0.1", "1.3.0")
    assert [each.after for each in found.boundaries] == ["1.2.0", "1.3.0"]


def test_a_file_that_no_longer_imports_breaks_its_tests(project):
    start = "import shop\nif shop.tf.__version__ >= '1.1': import came_with_the_old_one\n"
    project({"test_a.py": start + "def test_a(): pass\ndef test_b(): pass"})
    found = upgrade("1.0.1", "1.1.0", ["pytest"])
    assert [(each.test, each.change, each.line) for each in found.changes] == [
        ("test_a.py::test_a", "introduced", 2),
        ("test_a.py::test_b", "introduced", 2),
    ]


def test_a_way_out_that_breaks_another_test_says_so(project):
    tests = """
        import numpy, shop
        def test_load(): shop.load()
        def test_other(): assert (shop.tf.__version__ < "1.2") == (numpy.__version__ < "1.13")
    """
    project({"src/shop/__init__.py": LIBRARY, "test_a.py": tests})
    (change,) = upgrade("1.1.0", "1.2.0", ["pytest"]).changes
    assert change.way_out.endswith(", but then test_a.py::test_other fails")


def test_a_way_back_is_a_move_too(project):
    project({"src/shop/__init__.py": LIBRARY, "test_a.py": "from shop import predict as test_a"})
    found = upgrade("1.2.0", "1.0.1", ["pytest"])
    assert rows(found.to_json()["changes"]) == {
        "test_a": ("introduced", "1.1.0", "1.0.1", 5, "tensorflow")
    }
    assert found.newest_unchanged == "1.1.0"


def test_a_slower_test_is_found_but_not_the_one_that_pays_for_the_start(project):
    tests = """
        import functools, time, shop
        def work(): time.sleep(0.01 if shop.tf.__version__ < "1.1" else 0.2)
        start = functools.lru_cache()(work)
        def test_first(): start()
        def test_alike(): start()
        def test_slower(): work()
    """
    project({"test_a.py": tests})
    assert upgrade("1.0.1", "1.1.0", ["pytest"]).exit_code == 0
    found = upgrade("1.0.1", "1.1.0", ["pytest"], on="time")
    assert [(c.test, c.is_slowdown) for c in found.changes] == [("test_a.py::test_slower", True)]
    assert (found.unchanged, found.exit_code) == (
        ["test_a.py::test_first", "test_a.py::test_alike"],
        1,
    )


def test_nothing_is_claimed_where_nothing_ran(project):
    project({"test_a.py": "import no_such_package\ndef test_a(): pass"})
    with pytest.raises(Inconclusive, match="no_such_package"):
        upgrade("1.0.1", "1.1.0", ["pytest"])


def test_a_bisection_of_tests_sets_apart_what_always_fails(project):
    tests = "from shop import build as test_build\ndef test_never(): 1 / 0"
    project({"src/shop/__init__.py": LIBRARY, "test_a.py": tests})
    found = bisect(["pytest"], "1.2.0", "1.3.0")
    assert [(each.before, each.after) for each in found.boundaries] == [("1.2.1", "1.3.0")]
    assert "test_a.py::test_never" in found.notes[0]


@needs("2.15.1", "2.22.0")
def test_a_silent_bug_is_listed_only_if_its_op_ran(project):
    tests = """
        import tensorflow as tf
        def test_gate(): tf.sigmoid(tf.ones(3))
        def test_sum(): tf.ones(3) + 1
    """
    project({"test_a.py": tests})
    ran, did_not = (upgrade("2.15.1", "2.22.0", ["pytest", "-k", k]) for k in ("gate", "sum"))
    assert [(each.case, each.ops) for each in ran.silent_bugs] == [("tf33878", ["Sigmoid"])]
    assert (did_not.silent_bugs, did_not.newest_unchanged) == ([], "2.22.0")
