"""The verdict table, seen through real pytest runs."""

import os
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from packaging.version import Version
from support import OLD, real, result, results_of, tfrepro, write, write_case

from tfrepro.corpus import Case
from tfrepro.corpus.marks import Affects, Marks
from tfrepro.model import Verdict
from tfrepro.model.runspec import FLAGS
from tfrepro.plugin.judge import weigh
from tfrepro.results import read_results, write_results

REPRO = """
    import os, time

    def check(right):
        assert right, "wrong value"

    def crash():
        os.abort()

    def misuse():
        raise KeyError("oops")

    def missing():
        tf.no_such_op()

    def variable(name):
        return os.environ.get(name)

    def append(text):
        with open("shared.txt", "a+") as file:
            file.write(text)
            file.seek(0)
            return file.read()
"""

TESTS = """
    from hypothesis import example, given, strategies as st
    from tfrepro.errors import Inconclusive
    from tfrepro.trials import Reproduced, Symptom

    affects, needs = pytest.mark.affects, pytest.mark.needs
    here = affects("<0.1", ">=0.12", symptom="wrong value")

    def test_clean(repro): repro.check(True)
    @here
    def test_known(repro): repro.check(False)
    @here
    def test_fixed(repro): repro.check(True)
    @affects("<0.1")
    def test_regression(repro): repro.check(False)
    @here
    def test_other_symptom(repro): repro.crash()
    def test_unmarked_crash(repro): repro.crash()
    def test_stray_exception(repro): repro.misuse()
    def test_broken_host(repro): 1 / 0
    def test_missing_api(repro): repro.missing()
    @needs(tf=">=99")
    def test_needs(repro): repro.crash()
    @here
    def test_undecided(): raise Inconclusive("1.1x")
    @pytest.mark.control
    def test_failing_control(repro): repro.check(False)
    @affects(">=0.12", flaky=True)
    def test_flaky(repro): repro.check(True)
    @affects("<0.1", depends_on="the CPU")
    def test_other_machine(repro): repro.check(False)
    @affects(">=0.12", device="gpu")
    def test_gpu_only(repro): repro.check(True)
    @affects(">=0.12", when={"size": [2, 3]})
    @pytest.mark.parametrize("size", [1, 2])
    def test_when(repro, size): repro.check(size == 1)
    @affects("1.0")
    def test_bad_mark(repro): pass
    @pytest.mark.env(PLANTED="1")
    def test_env(repro): assert repro.variable("PLANTED") == "1"
    def test_folder(repro): assert [repro.append("a"), repro.append("b")] == ["a", "ab"]
    @pytest.mark.slow
    def test_slow(repro): repro.check(True)

    @here
    @example(size=1)
    @given(size=st.integers(0, 1000))
    def test_examples(repro, size): repro.check(size < 7)

    tries = []
    @given(size=st.integers())
    def test_noise(size):
        tries.append(size)
        if len(tries) == 3:
            raise Reproduced(Symptom("bound", "TooSlow", "1.3x", noisy=True))

    seen = []
    @pytest.mark.examples(3)
    @given(size=st.integers())
    def test_limit(size, request):
        seen.append(size)
        assert len(seen) <= 3 or request.config.getoption("--tf-thorough")
"""

EXPECTED = {
    "test_clean": ("clean", "passed"),
    "test_known": ("reproduced", "xfail"),
    "test_fixed": ("clean", "failed"),
    "test_regression": ("reproduced", "failed"),
    "test_other_symptom": ("error", "failed"),
    "test_unmarked_crash": ("reproduced", "failed"),
    "test_stray_exception": ("error", "failed"),
    "test_broken_host": ("error", "failed"),
    "test_missing_api": ("untestable", "skipped"),
    "test_needs": ("untestable", "skipped"),
    "test_undecided": ("inconclusive", "skipped"),
    "test_failing_control": ("error", "failed"),
    "test_flaky": ("clean", "passed"),
    "test_other_machine": ("reproduced", "xfail"),
    "test_gpu_only": ("clean", "passed"),
    "test_when[1]": ("clean", "passed"),
    "test_when[2]": ("reproduced", "xfail"),
    "test_bad_mark": ("error", "failed"),
    "test_env": ("clean", "passed"),
    "test_folder": ("clean", "passed"),
    "test_examples": ("reproduced", "xfail"),
    "test_noise": ("inconclusive", "skipped"),
    "test_limit": ("clean", "passed"),
}


def run_pytest(folder, *arguments):
    variables = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST")}
    line = [sys.executable, "-m", "pytest", "--strict-markers", *map(str, arguments)]
    return subprocess.run(line, cwd=folder, env=variables, capture_output=True, text=True)


@pytest.fixture
def case(tmp_path):
    return write_case(tmp_path / "mine1", REPRO, TESTS)


def outcome_of(element):
    if (skipped := element.find("skipped")) is not None:
        return "xfail" if skipped.get("type") == "pytest.xfail" else "skipped"
    return "failed" if {"failure", "error"} & {child.tag for child in element} else "passed"


@pytest.mark.parametrize("parallel", [[], ["-n", "2"]])
@real
def test_the_verdict_table(case, tmp_path, parallel):
    stored, junit = tmp_path / "results.jsonl", tmp_path / "junit.xml"
    finished = run_pytest(
        tmp_path, "--tf", OLD, f"--tf-results={stored}", f"--junitxml={junit}", *parallel
    )

    outcomes = {
        each.get("name").replace(f"[{OLD}]", "").replace(f"{OLD}-", ""): outcome_of(each)
        for each in ElementTree.parse(junit).iter("testcase")
    }
    results = {each.test: each for each in read_results(stored)}
    assert {test: (each.verdict, outcomes[test]) for test, each in results.items()} == EXPECTED
    assert finished.returncode == 1
    assert "5 errors" in finished.stdout
    assert 'repro.py", line 7, in check' in finished.stdout
    assert f"Rerun: tfrepro run {case}::test_regression --tf {OLD}" in finished.stdout
    assert "fixed, so update the range" in finished.stdout
    assert "the bug is flaky" in finished.stdout
    assert results["test_gpu_only"].control  # so it cannot make its case clean
    assert results["test_known"].setup.pins["numpy"]


@real
def test_thorough_shrinks_and_noise_is_no_flaky_error(case):
    targets = [f"{case}::test_examples", f"{case}::test_noise"]
    shrunk, noise = results_of(tfrepro("run", *targets, "--tf", OLD, "--thorough", "--json"))
    assert (shrunk["verdict"], shrunk["example"]) == ("reproduced", "size=7")
    assert noise["verdict"] == "inconclusive"


@real
def test_examples_repeat_from_run_to_run(case):
    runs = [tfrepro("run", f"{case}::test_examples", "--tf", OLD, "--json") for _ in range(2)]
    first, second = (results_of(run)[0]["example"] for run in runs)
    assert first == second is not None


@real
def test_selection_and_a_run_that_tests_nothing(case):
    assert "1 passed" in run_pytest(case, "--tf", OLD, "-m", "slow").stdout
    nothing = run_pytest(case, "--tf", OLD, "-k", "needs or missing")
    assert (nothing.returncode, "Nothing could be tested" in nothing.stdout) == (5, True)


@pytest.mark.parametrize(
    ("ranges", "release", "surprise"),
    [
        (None, "2.15.1", "contradiction"),
        (None, "1.15.4", "contradiction"),
        (">=2.16", "2.15.1", "warning"),  # the regression may have been backported
        ("<2.15", "2.15.1", "contradiction"),
        (">=2.16", "2.14.1", "contradiction"),
        (">=2.16", "2.15.0", "contradiction"),
        ("<1.15", "1.15.2", "warning"),  # 1.15.5 stands for its line
        ("<1.15", "1.15.3", "contradiction"),  # it was measured
        ("<1.15", "1.15.4", "contradiction"),
    ],
)
def test_a_patch_release_excuses_a_surprise_only_beside_a_boundary(case, ranges, release, surprise):
    write_results(case / "measured.jsonl", [result("mine1", "1.15.3")])
    marks = Marks(affects=[Affects((ranges,))] if ranges else [])
    assert weigh(Verdict.REPRODUCED, marks, Case(case), Version(release), "cpu")[1] == surprise


def test_every_option_is_a_flag_of_pytest(pytestconfig):
    assert {f"tf_{flag.name}".replace("-", "_") for flag in FLAGS.values()} <= vars(
        pytestconfig.option
    ).keys()


def test_two_cases_with_one_id_are_refused(tmp_path):
    for name in ("mine1_a", "mine1_b"):
        write_case(tmp_path / name, "", "def test_it(): pass")
    for finished in (run_pytest(tmp_path, "--tf", OLD), tfrepro("list", "--corpus", tmp_path)):
        assert finished.returncode in (2, 4)
        assert "both have the id mine1" in finished.stderr


def test_in_an_unrelated_project_the_plugin_does_nothing(tmp_path):
    write(
        tmp_path / "conftest.py",
        """
        def pytest_addoption(parser):
            for flag in ("--device", "--env", "--timeout", "--python", "--thorough"):
                parser.addoption(flag)
        """,
    )
    write(tmp_path / "repro.py", "")
    write(
        tmp_path / "test_mine.py",
        """
        import sys, pytest
        def test_it(request):
            loaded = {name for name in sys.modules if name.startswith("tfrepro")}
            assert loaded == {"tfrepro", "tfrepro.plugin"}
            with pytest.raises(pytest.FixtureLookupError):
                request.getfixturevalue("expect")
        """,
    )
    finished = run_pytest(tmp_path, "-q")
    assert finished.returncode == 0, finished.stdout
    assert "verdicts" not in finished.stdout


@real
def test_with_jobs_the_timed_tests_come_last(tmp_path):
    timed = """
        def check(expect): expect.no_slow_start
        def test_direct(expect): expect.not_slower
        def test_through_a_helper(expect):
            check(expect)
        def test_counting(repro, expect): expect.steady
    """
    untimed = "@pytest.mark.parametrize('n', range(12))\ndef test_plain(n): pass"
    cases = [write_case(tmp_path / f"mine{n}", "", t) for n, t in enumerate([timed, untimed])]
    stored = tmp_path / "results.jsonl"
    tfrepro("run", *cases, "--tf", OLD, "--jobs", 2, "--results", stored)
    tests = [each.test for each in read_results(stored)]
    # The other job may still hold the two tests that it was dealt.
    assert {"test_direct", "test_through_a_helper"} <= set(tests[-4:])
    assert len(tests) == 15
