"""The corpus itself, on real releases."""

import functools
import re

import pytest
from corpus_sample import sample
from support import NEWEST, ROOT, needs, real
from support import tfrepro as command

import tfrepro
from tfrepro.corpus import list_cases
from tfrepro.corpus.measured import stored_results
from tfrepro.model import overall
from tfrepro.source.script import Source
from tfrepro.trials.scripts import run_script

FOUNDING = ["tf7755", "tf8569", "sbnet7"]
SAMPLE_SECONDS = 25

pytestmark = real


def on(*releases):
    return pytest.mark.parametrize("release", [pytest.param(r, marks=needs(r)) for r in releases])


@functools.cache
def whole_corpus(release):
    return tfrepro.run(tf=release, jobs=2)


def assert_as_marked(results):
    odd = [r for r in results if r.verdict == "error" or r.surprise == "contradiction"]
    assert not odd, "\n\n".join(f"{r.detail}\n{r.summary}\n{r.rerun}" for r in odd)


def verdict_of(case, results):
    return overall(result for result in results if result.target == case)


@pytest.mark.whole_corpus
@on("1.15.5", NEWEST)
def test_the_whole_corpus_is_as_marked(release):
    assert_as_measured([case.id for case in list_cases()], release, whole_corpus(release))


def test_the_changed_cases_and_a_rotating_share_are_as_marked():
    chosen = sample(ROOT / "cases", NEWEST, SAMPLE_SECONDS)
    assert_as_measured(chosen, NEWEST, tfrepro.run(chosen, NEWEST))


def assert_as_measured(chosen, release, results):
    assert_as_marked(results)
    assert {result.target for result in results} == set(chosen)
    decided = {result.name for result in results if result.verdict.is_decided}
    undecided = {result.name for result in results if result.verdict == "inconclusive"}
    stored = [r for r in stored_results() if r.release == release and r.target in chosen]
    ran = {result.name for result in results}  # the stored ones include slow tests
    assert {r.name for r in stored if r.verdict.is_decided} & ran <= decided | undecided
    assert len(undecided) <= max(1, 0.02 * len(results))


@on("1.0.1", NEWEST)
def test_the_founding_cases_in_brief(release):
    untimed = "values or 64 or synthetic or gpu_start or (size and reported)"
    finished = command("matrix", *FOUNDING, "--tf", release, "--brief", "-k", untimed)
    assert finished.returncode == 0, finished.stdout
    verdicts = re.findall(rf"(?m)^  {release} +(\w+)", finished.stdout)
    assert verdicts == ["reproduced", "untestable", "reproduced" if release == "1.0.1" else "clean"]
    assert (
        "tf7755: The variable initializer of a tiny model takes half a minute." in finished.stdout
    )


@pytest.mark.whole_corpus
@on("1.0.1", "1.3.0", "1.15.5", NEWEST)
def test_the_founding_cases(release):
    is_old = release in ("1.0.1", "1.3.0")
    results = tfrepro.run(FOUNDING, release) if is_old else whole_corpus(release)
    assert_as_marked(results)
    profiler = "reproduced" if release == "1.0.1" else "clean"
    assert [verdict_of(case, results) for case in FOUNDING] == [
        "untestable",
        profiler,
        "reproduced",
    ]


@pytest.mark.whole_corpus
@pytest.mark.parametrize("case", list_cases(), ids=lambda case: case.id)
def test_the_script_alone_shows_what_the_tests_show(case, newest):
    results = [result for result in whole_corpus(NEWEST) if result.target == case.id]
    verdict = overall(results)
    if not verdict.is_decided:
        pytest.skip(f"{verdict} on {NEWEST}")
    run = run_script(newest, Source(case.repro))
    figures = [figure for result in results for figure in result.figures]
    if any("subject" in figure or figure.get("quantity") == "rss" for figure in figures):
        # Time and RSS need statistics, so the script may leave the judgement to its reader.
        assert run.verdict == verdict or (run.verdict == "clean" and run.stdout)
    else:
        assert run.verdict == verdict, run.stderr
