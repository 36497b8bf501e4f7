import pytest
from packaging.version import Version

from tfrepro.corpus.lookup import entries_of
from tfrepro.corpus.matching import KnownBugs, ScriptHistory
from tfrepro.experiments import Boundary
from tfrepro.model import Verdict
from tfrepro.triage.reply import PostedRun, summary_of


def seen(text):
    release, verdict = text.split()
    return PostedRun(release, Verdict(verdict), "", "")


def boundary(change, after, *untestable):
    unused = dict.fromkeys(["before", "sides", "compare", "backport_of", "differences", "swaps"])
    return Boundary(after=after, change=change, untestable=untestable, inconclusive=[], **unused)


@pytest.mark.parametrize(
    ("first", "latest", "showing", "boundaries", "summary"),
    [
        ("2.9 reproduced", None, ["2.9"], [], "Reproduces on 2.9."),
        ("2.9 untestable", None, [], [], "Cannot be tested on 2.9."),
        ("2.9 clean", "2.9 clean", [], [], "Does not reproduce on 2.9."),
        ("2.9 reproduced", "3.0 clean", ["2.4", "2.9"], [("introduced", "2.4"), ("fixed", "3.0")],
         "Reproduces on 2.9; introduced in 2.4; fixed in 3.0."),
        ("2.9 reproduced", "3.0 reproduced", ["2.0", "2.9", "3.0"], [],
         "Reproduces as far back as 2.0; still does on 3.0, the newest."),
        ("2.9 reproduced", "3.0 inconclusive", ["2.9"], [("introduced", "2.9", "2.8")],
         "Reproduces on 2.9; introduced in 2.8 or 2.9; is undecided on 3.0."),
        ("2.9 clean", "3.0 clean", ["2.8"], [("fixed", "2.9")],
         "Does not reproduce on 2.9; reproduces on 2.8; fixed in 2.9."),
    ],
)  # fmt: skip
def test_the_summary_says_what_was_seen(first, latest, showing, boundaries, summary):
    found = [boundary(*each) for each in boundaries]
    assert summary_of(seen(first), latest and seen(latest), showing, found) == summary


def test_a_duplicate_has_the_same_calls_the_same_trouble_and_the_same_history():
    def found(kind, shows):
        script = "tf.function(lambda x: tf.argmin(tf.nn.relu(x)))"
        history = {Version(release): does for release, does in shows.items()}
        cases = KnownBugs(entries_of()).matching(
            ScriptHistory(script, "Another index", kind, history)
        )[:1]
        return [case.id for case in cases]

    assert found("agreement", {"2.21.0": True, "2.22.0": False}) == ["tf116436"]
    assert found("agreement", {"2.21.0": True, "2.22.0": True}) == []
    assert found("crash", {"2.21.0": True, "2.22.0": False}) == []


@pytest.mark.parametrize(("dtype", "is_found"), [("float16", True), ("int32", False)])
def test_a_duplicate_has_the_type_that_the_bug_needs(dtype, is_found):
    script = f"tf.reduce_mean(tf.ones([70000], tf.{dtype}))"
    shows = {Version("2.13.0"): True}
    cases = KnownBugs(entries_of()).matching(
        ScriptHistory(script, "The mean is wrong", "value", shows)
    )[:1]
    assert ("tf115732" in [case.id for case in cases]) is is_found
