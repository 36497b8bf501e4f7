"""What a matrix runs, reuses and concludes, against scripted labs."""

from pathlib import Path

import pytest
from scripted import fails, passes
from support import write

from tfrepro import run
from tfrepro.bugs import Settings
from tfrepro.errors import UsageError
from tfrepro.matrix import Matrix, exit_code, failing_tests
from tfrepro.targets.case_runner import TestChoice

TWO = "2.19.0,2.20.0"
LOG = Path("results.jsonl")


def fixed_in_2_20(trial):
    return fails() if trial.before("2.20") else passes()


def scripts(*names):
    return [
        write(Path(f"{name}.py"), f"import tensorflow as tf\nprint({name!r})") for name in names
    ]


@pytest.mark.parametrize("jobs", [1, 3])
def test_results_come_by_release_and_in_the_order_given(scripted, jobs):
    scripted(fixed_in_2_20)
    results = run(scripts("b", "a"), TWO, jobs=jobs)
    assert [(result.release, Path(result.target).stem, result.verdict) for result in results] == [
        ("2.19.0", "b", "reproduced"),
        ("2.19.0", "a", "reproduced"),
        ("2.20.0", "b", "clean"),
        ("2.20.0", "a", "clean"),
    ]
    assert exit_code(results) == 0  # a known bug is no failure of a matrix


def test_resuming_runs_only_what_has_changed_and_starts_nothing_else(scripted):
    world = scripted(fixed_in_2_20)
    kept, edited = scripts("kept", "edited")
    run([kept, edited], TWO, results=LOG)
    assert "2.20.0" in world.started
    world.runs.clear()
    world.started.clear()
    edited.write_text("print('new')")
    assert len(run([kept, edited], TWO, results=LOG, resume=True)) == 4
    assert [trial.text for trial in world.runs] == ["print('new')"] * 2
    assert not world.started


def test_shards_share_the_scripts_out(scripted):
    scripted(fixed_in_2_20)
    targets = scripts(*"abcdef")
    first, second = (run(targets, "2.20.0", shard=shard) for shard in ("1/2", "2/2"))
    assert sorted(Path(result.target).stem for result in first + second) == list("abcdef")


def test_a_project_s_test_that_fails_anywhere_fails_the_matrix(scripted):
    scripted(lambda trial: {"test_a.py::test_a": fixed_in_2_20(trial)})
    write(Path("test_a.py"), "def test_a(): pass")
    assert exit_code(run([["pytest"]], "2.20.0")) == 0
    results = run([["pytest"]], TWO, keyword="a")
    assert [result.release for result in failing_tests(results)] == ["2.19.0"]
    assert exit_code(results) == 1


def matrix_on(on):
    return Matrix(scripts("a"), None, Settings(on), TestChoice(jobs=2), None)


def test_outputs_are_grouped(scripted):
    scripted(lambda trial: passes(stdout="1\n" if trial.before("2.20") else "2\n"))
    matrix = matrix_on("output")
    results = matrix.run(f"2.18.0,{TWO}", None, None, lambda result: None)
    assert [group["releases"] for group in matrix.groups] == [["2.18.0", "2.19.0"], ["2.20.0"]]
    assert f"2.18.0,{TWO}" in results[0].rerun


def test_a_cost_is_held_against_the_first_release(scripted):
    scripted(lambda trial: passes(seconds=1.0 if trial.before("2.20") else 4.0))
    results = matrix_on("time").run(TWO, None, None, lambda result: None)
    assert [result.verdict for result in results] == ["clean", "reproduced"]
    assert "the time of 2.19.0" in results[1].figures[0]["text"]


def test_a_cost_that_nothing_was_compared_with_has_no_verdict(scripted):
    scripted(fixed_in_2_20)
    results = matrix_on("time").run(TWO, None, LOG, lambda result: None)
    assert [result.verdict for result in results] == ["untestable", "inconclusive"]
    with pytest.raises(UsageError, match="two or more"):
        matrix_on("time").run("2.20.0", None, None, lambda result: None)


@pytest.mark.parametrize(
    ("names", "settings", "choice", "message"),
    [
        (["tf8391"], Settings(expect="Error"), TestChoice(), "--expect is for plain scripts"),
        (["tf8391"], Settings("output"), TestChoice(slow=True), "takes no --slow"),
        ([], Settings("output"), TestChoice(), "needs a target"),
    ],
)
def test_wrong_usage_is_refused_before_anything_runs(names, settings, choice, message):
    with pytest.raises(UsageError, match=message):
        Matrix(names, None, settings, choice, None)


def test_resuming_needs_a_file():
    with pytest.raises(UsageError, match="name it with --results"):
        run(resume=True)
