"""The corpus itself, on real releases."""

import functools
import json

import pytest
from support import AVAILABLE, NEWEST, ROOT, needs

import tfrepro
from tfrepro.corpus import find_case, list_cases
from tfrepro.measure import Repro
from tfrepro.results.records import overall
from tfrepro.trials.lab import Lab
from tfrepro.trials.scripts import run_script
from tfrepro.trials.source import Source

FOUNDING = ["tf7755", "tf8569", "sbnet7"]
TIMELINE = ROOT.parent / "shared/traces/matmul_gpu_2017.timeline.json"


def on(*releases):
    return pytest.mark.parametrize("release", [pytest.param(r, marks=needs(r)) for r in releases])


@functools.cache
def whole_corpus(release):
    return tfrepro.run(tf=release)


def assert_as_marked(results):
    odd = [r for r in results if r.verdict == "error" or r.surprise == "contradiction"]
    assert not odd, "\n\n".join(f"{r.detail}\n{r.summary}\n{r.rerun}" for r in odd)


def verdict_of(case, results):
    return overall(result for result in results if result.target == case)


@on("1.15.5", NEWEST)
def test_the_whole_corpus_is_as_marked(release):
    results = whole_corpus(release)
    assert_as_marked(results)
    assert {result.target for result in results} == {case.id for case in list_cases()}
    assert sum(result.verdict == "reproduced" for result in results) >= 20
    assert sum(result.verdict == "inconclusive" for result in results) <= 5


@on("1.0.1", "1.3.0", "1.15.5", NEWEST)
def test_the_founding_cases(release):
    is_old = release in ("1.0.1", "1.3.0")
    results = tfrepro.run(FOUNDING, release) if is_old else whole_corpus(release)
    assert_as_marked(results)
    profiler = "reproduced" if release == "1.0.1" else "clean"
    assert [verdict_of(case, results) for case in FOUNDING] == ["clean", profiler, "reproduced"]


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


def rows_of(timeline):
    events = json.loads(timeline.read_text())["traceEvents"]
    devices = {each["pid"]: each["args"]["name"].split()[0] for each in events if each["ph"] == "M"}
    return [
        (devices[each["pid"]], each["args"]["name"], each["ts"], each["dur"])
        for each in events
        if each["ph"] == "X" and each["name"] == "MatMul"
    ]


@needs("1.0.1", "1.3.0")
@pytest.mark.skipif(not TIMELINE.exists(), reason="no recorded GPU timeline beside the checkout")
@pytest.mark.parametrize(("release", "micros"), [("1.0.1", 115_420), ("1.3.0", 4085)])
def test_a_recorded_gpu_trace_is_billed_like_the_synthetic_one(release, micros):
    source = Source(find_case("tf8569").repro)
    with Lab(AVAILABLE[release]) as lab, lab.folder_for(source) as folder:
        assert Repro(lab, source, folder).replay(rows_of(TIMELINE)) == {"MatMul": micros}
