"""How the corpus is divided: into shards, and into the samples that CI runs."""

import subprocess

import pytest
from corpus_sample import sample
from hypothesis import given
from hypothesis import strategies as st
from packaging.version import Version
from support import result, write, write_case

from tfrepro.corpus import list_cases, measured
from tfrepro.corpus.durations import durations
from tfrepro.results.resume import Shard


@given(st.dictionaries(st.text(max_size=3), st.floats(0.01, 100), min_size=1), st.integers(1, 6))
def test_shards_cover_everything_once_and_differ_by_at_most_one_case(costs, count):
    shares = [Shard(number + 1, count).share_of(costs) for number in range(count)]
    assert sorted(name for share in shares for name in share) == sorted(costs)
    loads = [sum(costs[name] for name in share) for share in shares]
    assert max(loads) - min(loads) <= max(costs.values()) + 1e-6
    assert Shard(1, count).share_of(dict(reversed(costs.items()))) == shares[0]


@pytest.fixture
def corpus(tmp_path):
    for number in range(6):
        write_case(tmp_path / f"mine{number}", "", "def test_a(): pass")
    seconds = {"2.0.0": 1, "2.5.0": 10}
    found = [result(f"mine{n}", r, seconds=s) for n in range(5) for r, s in seconds.items()]
    measured.record([*found, result("mine0", "2.9.0", seconds=60)], tmp_path)
    return tmp_path


@pytest.mark.parametrize(
    ("release", "first", "unmeasured"),
    [("1.0.0", 1, 1), ("2.4.1", 1, 1), ("2.5.0", 10, 10), (None, 60, 20)],
)
def test_a_cost_is_that_of_the_nearest_release_before(corpus, release, first, unmeasured):
    found = durations(list_cases(corpus), release and Version(release))
    assert (found["mine0"], found["mine5"]) == pytest.approx((first, unmeasured), abs=0.1)


def test_the_sample_rotates_and_has_every_changed_case(corpus, monkeypatch):
    def commit():
        who = ["-c", "user.name=a", "-c", "user.email=a@example.org"]
        for words in (["init", "-q"], ["add", "."], ["commit", "-q", "--allow-empty", "-m", "a"]):
            subprocess.run(["git", *who, *words], cwd=corpus, check=True)
        return sample(corpus, "2.5.0", seconds=21)

    monkeypatch.delenv("CORPUS_BASE", raising=False)
    assert len(sample(corpus, "2.5.0", seconds=21)) == 2  # outside a repository
    assert sorted(commit() + commit() + commit()) == [f"mine{number}" for number in range(6)]

    write(corpus / "mine3/repro.py", "import tensorflow")
    write_case(corpus / "mine6", "", "def test_a(): pass")
    assert {"mine3", "mine6"} <= set(sample(corpus, "2.5.0", seconds=1))
    commit()
    assert {"mine3", "mine6"} <= set(sample(corpus, "2.5.0", seconds=1))
    commit()
    assert len(sample(corpus, "2.5.0", seconds=1)) <= 1
    monkeypatch.setenv("CORPUS_BASE", "HEAD~2")
    assert {"mine3", "mine6"} <= set(sample(corpus, "2.5.0", seconds=1))
