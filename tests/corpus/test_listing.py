"""`list` answers from a cache, which must never be behind the files."""

import json
import os

import pytest
from support import in_process, result, tfrepro, write_case

from tfrepro.corpus import listing, measured
from tfrepro.corpus.listing import CaseFilter, choose_cases
from tfrepro.results import write_results

TEST = '@pytest.mark.affects("<2.1")\ndef test_a(repro): repro.check(2)\n'


@pytest.fixture
def corpus(tmp_path, monkeypatch):
    """A corpus with one case that 2.0.0 has, and that is in the cache."""
    monkeypatch.setenv("TFREPRO_CACHE", str(tmp_path / "cache"))
    folder = tmp_path / "corpus"
    write_case(folder / "mine1", "def check(n): assert n", TEST)
    measured.record([result("mine1", "2.0.0", "reproduced")], folder)
    assert affected(folder) == ["mine1"]
    return folder


def affected(corpus):
    return [case.id for case in choose_cases(CaseFilter(affects="2.0.0"), corpus).cases]


def test_a_case_that_has_not_changed_is_not_read_again(corpus, monkeypatch):
    monkeypatch.delattr(measured, "current_results")
    monkeypatch.delattr(listing, "gpu_status_of")
    assert affected(corpus) == ["mine1"]


def test_a_new_result_counts_at_once(corpus):
    measured.record([result("mine1", "2.0.0", "clean", time="2999-01-01T00:00:00Z")], corpus)
    assert affected(corpus) == []


def test_a_new_case_and_a_shared_file_count_at_once(corpus):
    write_case(corpus / "mine2", "", TEST)
    assert affected(corpus) == ["mine1"]
    write_results(corpus / "results.jsonl.gz", [result("mine2", "2.0.0", "reproduced")])
    assert affected(corpus) == ["mine1", "mine2"]


def test_an_edit_that_keeps_size_and_date_is_noticed_and_warned_of_every_time(corpus):
    script = corpus / "mine1/repro.py"
    before = script.stat()
    script.write_text(script.read_text().replace("assert n", "assert 1"))
    os.utime(script, ns=(before.st_atime_ns, before.st_mtime_ns))
    for _ in range(2):
        finished = tfrepro("list", "--affects", "2.0.0", "--corpus", corpus)
        assert finished.stdout == "No case matches.\n"
        assert finished.stderr.count("mine1 has changed since it was measured") == 1


def test_diff_says_the_same_from_the_cache_as_from_the_results(corpus):
    measured.record([result("mine1", "2.1.0")], corpus)
    removed = [result("mine0", "2.0.0"), result("mine0", "2.1.0", "reproduced")]
    write_results(corpus / "results.jsonl.gz", removed)
    line = ["diff", "2.0.0", "2.1.0", "--corpus", corpus, "--json"]
    answer = json.loads(in_process(*line))
    assert [change["change"] for change in answer["changes"]] == ["introduced", "fixed"]
    assert answer == json.loads(in_process(*line, "--results", corpus))


def test_a_damaged_cache_is_built_again(corpus):
    stored = list(corpus.parent.glob("cache/lookup/*.json"))
    assert stored
    for path in stored:
        path.write_text('{"cut off')
    assert affected(corpus) == ["mine1"]
