"""Commands and pytest selections as targets, on a release that imports quickly."""

import json
import shlex

import pytest
from support import OLD, in_process, need_a_sandbox, real, results_of, tfrepro

pytestmark = real

TRAIN = """
    import sys

    import shop


    def main():
        open("checkpoint", "w").close()
        rate = float(open("rate.txt").read())
        if sys.argv[1:] == ["--epochs", "0"]:
            raise ValueError("no epochs")
        assert rate < float(sys.argv[2]), "it diverges"


    if __name__ == "__main__":
        main()
"""


def run(*words, flags=()):
    printed = in_process("run", "--tf", OLD, "--json", *flags, "--", *words)
    return {each.get("test") or "": each for each in json.loads(printed)["results"]}


def verdicts(results):
    return {test.rpartition("::")[2]: each["verdict"] for test, each in results.items()}


def contents(root):
    return {each: each.is_file() and each.read_bytes() for each in root.rglob("*")}


@pytest.mark.parametrize(
    "start",
    [
        "python -m shop.train",
        "python3 -u src/shop/train.py",
        "python -W ignore -m shop.train",
        "python -c 'from shop.train import main; main()'",
        "shop-train",
        "sh train.sh",
    ],
)
def test_two_failures_of_a_command_stay_two(project, start):
    scripts = '[project]\nname = "shop"\n[project.scripts]\nshop-train = "shop.train:main"\n'
    root = project(
        {"src/shop/train.py": TRAIN, "rate.txt": "2", "pyproject.toml": scripts}
        | {"train.sh": 'python -m shop.train "$@"'}
    )
    before = contents(root)
    seen = [run(*shlex.split(start), "--epochs", epochs)[""] for epochs in "013"]

    assert [(each.get("symptom"), each.get("file"), each.get("line")) for each in seen] == [
        ("ValueError: no epochs", "src/shop/train.py", 10),
        ("AssertionError: it diverges", "src/shop/train.py", 11),
        (None, None, None),
    ]
    assert contents(root) == before


@pytest.mark.parametrize(
    ("code", "verdict", "status"),
    [
        ("shop.tf.no_such_api()", "reproduced", 1),
        ("import tensorflow.no_such_module", "reproduced", 1),
        ("raise ImportError('X is not supported in Keras 3. You can install Y')", "reproduced", 1),
        ("raise ImportError('It requires tf.keras to be Keras version 2')", "reproduced", 1),
        ("raise ImportError('Plots need matplotlib: please install it')", "untestable", 125),
        ("import no_such_package", "untestable", 125),
    ],
)
def test_a_removed_api_is_a_failure_and_a_forgotten_package_is_none(project, code, verdict, status):
    project({"main.py": f"import shop\n{code}\n"})
    finished = tfrepro("run", "--tf", OLD, "--json", "--", "python", "main.py")
    assert (results_of(finished)[0]["verdict"], finished.returncode) == (verdict, status)


@pytest.mark.parametrize("words", ["python -m no_such_module", "no-such-program", "pytest nowhere"])
def test_a_mistyped_command_is_no_bug(project, words):
    finished = tfrepro("run", "--tf", OLD, "--", *words.split())
    assert finished.returncode in (2, 125)
    assert words.split()[-1] in finished.stdout + finished.stderr


def test_each_test_is_a_result_and_a_crash_costs_one(project):
    root = project(
        {
            "pytest.ini": "[pytest]\naddopts = -x\npython_functions = check_*\n",
            "tests/conftest.py": "import pytest\n@pytest.fixture\ndef price(): return 3\n",
            "tests/test_a.py": """
                import os, time, pytest, shop
                def check_fixture(price): assert price == 3
                def check_value(price): assert price == 4
                def check_crash(): os.abort()
                def check_exit(): os._exit(0)
                def check_hang(): time.sleep(600)
                def check_skip(): pytest.skip("not today")
                @pytest.mark.xfail
                def check_known(): 1 / 0
                def check_last(): open("left over", "w").close()
            """,
            "tests/test_b.py": "import os\nos.abort()\n",
            "tests/test_c.py": "import shop\nshop.tf.gone\n",
            "tests/test_d.py": "def check_other_file(): pass\n",
        }
    )
    before = contents(root)
    results = run("pytest", "tests", flags=["--timeout", "3"])

    told = {
        test.rpartition("::")[2]: (each.get("symptom") or each["verdict"]).partition(":")[0]
        for test, each in results.items()
    }
    assert told == {
        "check_fixture": "clean",
        "check_value": "AssertionError",
        "check_crash": "SIGABRT",
        "check_exit": "Exit",
        "check_hang": "Timeout",
        "check_skip": "untestable",
        "check_known": "untestable",
        "check_last": "clean",
        "tests/test_b.py": "SIGABRT",
        "tests/test_c.py": "AttributeError",
        "check_other_file": "clean",
    }
    assert contents(root) == before
    rerun = shlex.split(results["tests/test_a.py::check_value"]["rerun"])
    again = results_of(tfrepro(rerun[1], "--json", *rerun[2:]))
    assert [(each["test"], each["line"]) for each in again] == [("tests/test_a.py::check_value", 3)]


def test_a_broken_conftest_is_the_failure(project):
    project({"conftest.py": "import shop\nshop.tf.gone\n", "test_a.py": "def test_a(): pass"})
    (result,) = run("pytest").values()
    assert (result["verdict"], result["file"], result["line"]) == ("reproduced", "conftest.py", 2)


def test_a_session_that_is_cut_short_is_not_green(project):
    tests = "import pytest\ndef test_a(): pass\ndef test_b(): pytest.exit('x')\ndef test_c(): pass"
    project({"test_a.py": tests})
    finished = tfrepro("run", "--tf", OLD, "--json", "--", "pytest")
    assert [each["verdict"] for each in results_of(finished)] == ["clean", *["inconclusive"] * 2]
    assert finished.returncode == 125


def test_the_project_s_plugins_and_metadata_are_there(project):
    project(
        {
            "requirements.txt": "pytest-mock  # a plugin\npytest-xdist\n-e .\n",
            "pytest.ini": "[pytest]\naddopts = -n 2\n",
            "test_a.py": """
                import pkg_resources
                def test_plugin(mocker): assert mocker.Mock(return_value=1)() == 1
                def test_version(): assert pkg_resources.get_distribution("shop").version == "1.5"
            """,
        }
    )
    (without,) = run("pytest").values()
    assert without["verdict"] == "untestable"
    assert "-r and --with add plugins" in without["reason"]
    found = verdicts(run("pytest", flags=["-r", "requirements.txt"]))
    assert found == {"test_plugin": "clean", "test_version": "clean"}


@pytest.mark.parametrize(
    ("target", "tests"),
    [
        ("tests", ["test_a", "test_b"]),
        ("tests/test_a.py", ["test_a", "test_b"]),
        ("tests/test_a.py::test_b", ["test_b"]),
        ("tests -k test_a.py", ["test_a", "test_b"]),
        ("tests -k test_b", ["test_b"]),
    ],
)
def test_a_selection_needs_no_command(project, target, tests):
    project({"tests/test_a.py": "import shop\ndef test_a(): pass\ndef test_b(): pass\n"})
    results = json.loads(in_process("run", *target.split(), "--tf", OLD, "--json"))["results"]
    assert [each["test"] for each in results] == [f"tests/test_a.py::{test}" for test in tests]


def test_a_notebook_imports_its_project(project):
    cells = ["import shop", "open('../rate.txt').read()", "shop.tf.gone"]
    notebook = {"nbformat": 4, "cells": [{"cell_type": "code", "source": each} for each in cells]}
    project({"notebooks/look.ipynb": json.dumps(notebook), "rate.txt": "2"})
    printed = in_process("run", "notebooks/look.ipynb", "--tf", OLD, "--json")
    (result,) = json.loads(printed)["results"]
    assert result["verdict"] == "reproduced"
    assert "gone" in result["symptom"]
    assert "cell 3" in printed


def test_resuming_sees_an_edit_of_any_file(project, tmp_path):
    project({"test_a.py": "def test_a(): assert open('rate.txt').read() == '2'", "rate.txt": "2"})

    def resumed():
        flags = ["--tf", OLD, "--results", "kept.jsonl", "--resume", "--json"]
        (result,) = json.loads(in_process("matrix", *flags, "--", "pytest"))["results"]
        return result["verdict"], result["time"]

    assert resumed() == resumed()
    project({"rate.txt": "30"})
    assert resumed()[0] == "reproduced"


@pytest.mark.parametrize("flags", [[], ["--sandbox"]])
def test_a_project_writes_by_an_absolute_path_only_where_it_may(project, flags):
    need_a_sandbox()
    root = project({})
    project({"test_a.py": f"import shop\ndef test_a(): open({str(root / 'x')!r}, 'w').close()"})
    assert verdicts(run("pytest", flags=flags)).keys() == {"test_a"}
    assert not (root / "x").exists()
    assert verdicts(run("pytest", flags=[*flags, "--writable", "."])) == {"test_a": "clean"}
    assert (root / "x").exists()


@pytest.mark.parametrize("words", ["pytest", "python -m test_a", "python test_a.py"])
def test_a_spawned_child_finds_the_project(project, words):
    tests = """
        import multiprocessing, shop
        def release(): return shop.tf.__version__
        def test_a():
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                assert pool.apply(release) == release()
        if __name__ == "__main__": test_a()
    """
    project({"test_a.py": tests})
    assert [*verdicts(run(*words.split(), flags=["--timeout", "30"])).values()] == ["clean"]


def test_a_failure_that_main_logs_is_the_symptom(project):
    code = """
        import logging, sys, shop
        def main():
            try: shop.tf.gone
            except Exception: return logging.exception("it failed") or 1
        sys.exit(main())
    """
    project({"main.py": code})
    (result,) = run("python", "main.py").values()
    assert (result["symptom"].partition(":")[0], result["line"]) == ("AttributeError", 3)


def test_a_fixture_of_a_missing_plugin_is_named(project):
    project({"test_a.py": "def test_a(mocker): pass"})
    (result,) = run("pytest").values()
    assert result["verdict"] == "untestable"
    assert result["reason"] == "there is no fixture 'mocker' (-r and --with add plugins)"
