"""What every case must keep to. Nothing here runs TensorFlow."""

import ast
import re
import runpy
import subprocess
import sys

import pytest
from support import ROOT, needs

from tfrepro.corpus import list_cases
from tfrepro.corpus.concerns import concerns_of, observed_in
from tfrepro.corpus.gpu_status import GpuStatus, gpu_status_of
from tfrepro.corpus.measured import measured_results, stored_results
from tfrepro.releases import select
from tfrepro.results import read_results
from tfrepro.source.script import Source
from tfrepro.targets.case_runner import marks_of_tests

CASES = list_cases()
FOR_A_GPU = [case for case in CASES if case.needs_a_gpu]
each_case = pytest.mark.parametrize("case", CASES, ids=lambda case: case.id)


def text_of_tests(case):
    return "".join(path.read_text() for path in case.test_files)


def imports_of(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module.split(".")[0]


@each_case
def test_a_case_keeps_to_the_conventions(case):
    files = {path.name for path in case.folder.iterdir()} - {
        "__pycache__",
        "causes.jsonl",
        "issue.md",
    }
    assert files == {"repro.py", "observed.json", "measured.jsonl", f"test_{case.id}.py"}
    assert case.marks.report["apis"]
    assert concerns_of(case).trigger
    assert observed_in(case), "run `tfrepro diagnose ID --record` on a release that it affects"
    assert case.area
    assert case.url.startswith("https://") if case.url else "fuzzing" in case.description
    assert case.upstream in (("open", "closed", "merged") if case.url else (None,))
    assert 0 < len(case.title.removesuffix(" (an intended change)")) <= 100
    assert "Workaround:" in case.description

    repro, tests = Source(case.repro), text_of_tests(case)
    assert set(imports_of(repro.tree)) <= {*sys.stdlib_module_names, "numpy", "tensorflow"}
    assert 'if __name__ == "__main__":' in repro.text
    assert "tensorflow" not in set(imports_of(ast.parse(tests)))
    assert "mark.affects(" in tests
    assert "mark.control" in tests
    assert "@given" in tests or "parametrize" in tests


@needs("1.0.1")
def test_every_repro_compiles_on_python_3_6(old):
    assert old.environment.python_version.startswith("3.6.")
    program = "import sys\nfor path in sys.argv[1:]: compile(open(path, 'rb').read(), path, 'exec')"
    paths = [case.repro for case in CASES]
    subprocess.run([old.environment.python, "-c", program, *paths], check=True)


@pytest.fixture(scope="module")
def stored():
    return stored_results()


@pytest.fixture(scope="module")
def marks():
    return marks_of_tests(CASES)


@needs("1.0.1")
def test_every_case_was_measured_on_the_baseline_and_showed_its_bug(stored):
    measured = {(result.target, result.release) for result in stored}
    newest = max(result.setup.version for result in stored)
    baseline = [str(each) for each in select("baseline", offline=True) if each.version <= newest]
    assert {(case.id, release) for case in CASES for release in baseline} <= measured
    on_a_cpu = [result for result in stored if result.setup.device == "cpu"]
    showed = {result.target for result in on_a_cpu if result.verdict == "reproduced"}
    assert showed == {case.id for case in CASES if not case.needs_a_gpu}


@pytest.mark.parametrize("case", FOR_A_GPU, ids=lambda case: case.id)
def test_a_case_for_a_gpu_passes_on_a_cpu_and_claims_only_what_a_card_showed(case, marks):
    on_a_cpu = [result for result in measured_results(case) if result.setup.device == "cpu"]
    assert {result.verdict for result in on_a_cpu} - {"untestable"} == {"clean"}
    assert case.marks.has_range_on("gpu") == (gpu_status_of(case) == GpuStatus.SEEN)
    # A test without a mark would make the case clean on a card, whatever became of the others.
    own = {name: mark for name, mark in marks.items() if name.startswith(f"{case.id}::")}
    tests = {name: mark.on("gpu") for name, mark in own.items() if not mark.control}
    assert tests
    assert [name for name, found in tests.items() if not any(m.symptom for m in found)] == []


@each_case
def test_the_shipped_results_are_of_the_case_as_it_is(case):
    assert {each.fingerprint for each in read_results(case.folder / "measured.jsonl")} == {
        case.fingerprint
    }


def test_the_shipped_results_fit_the_marks_and_claim_no_gpu(stored, marks):
    judged = [r for r in stored if r.verdict.is_decided or r.verdict == "error"]
    assert [(r.name, r.release) for r in judged if not marks[r.name].fit(r)] == []
    assert [r.name for r in judged if r.control != marks[r.name].is_control("cpu")] == []
    assert {result.setup.device for result in stored} == {"cpu"}


def test_the_shipped_results_name_no_folder(stored):
    assert not [result.summary for result in stored if re.search("tfrepro|/home/", result.summary)]


def test_the_manual_lists_the_corpus_as_it_is():
    script = runpy.run_path(ROOT / "scripts" / "describe_corpus.py")
    is_current = script["PAGE"].read_text().endswith(script["described"](CASES))
    assert is_current, "run scripts/describe_corpus.py"


@pytest.mark.parametrize("case", [c for c in CASES if not c.url], ids=lambda case: case.id)
def test_the_log_of_a_stored_report_fits_its_script(case):
    report = (case.folder / "issue.md").read_text()
    script = re.search(r"(?s)```python\n(.*?)\n```", report)[1].splitlines()
    frames = re.findall(r'File "repro.py", line (\d+), in .*\n +(?!File )(\S.*)', report)
    assert frames
    assert [script[int(line) - 1].strip() for line, _ in frames] == [code for _, code in frames]
